//! Decides whether a native action has the same effect as user input, and which calls perform it.

use std::ops::Range;

use deskhand_core::*;
use futures_util::join;

use super::executor::{ActionPlan, AtspiCall, EffectDelay, create_unsupported_error};
use crate::atspi::connection::app_connection::Toolkit;
use crate::atspi::connection::client::{Client, InterfaceSet};
use crate::atspi::connection::object_ref::ObjectRef;
use crate::atspi::connection::object_ref::interface::{EDITABLE_TEXT, SELECTION, TEXT, VALUE};
use crate::atspi::node_address::{NodeAddress, NodePart, create_stale_error};
use crate::atspi::read_context::ReadContext;
use crate::atspi::role_mapping::{AtspiState, AtspiStateSet};
use crate::atspi::text::{
    EMBEDDED_OBJECT, convert_index_to_offset, find_name_offset, read_caret_and_selection, read_own_text, to_offset,
};
use crate::atspi::toolkits::{gtk4, swing};
use crate::atspi::tree::details::create_password_error;
use crate::atspi::tree::walker::{read_node, resolve_object};
use crate::atspi::window::root_candidate::{RootCandidate, list_root_candidates};

type CallList = Vec<(ObjectRef, AtspiCall)>;

struct ActionTarget<'a> {
    client: &'a Client<'a>,
    toolkit: Toolkit,
    window: &'a Window,
    object: &'a ObjectRef,
    node: Node,
    states: AtspiStateSet,
    interfaces: InterfaceSet,
    action_names: Vec<String>,
}

pub async fn plan_action(
    context: &ReadContext<'_>,
    address: &NodeAddress,
    action: &NativeAction,
) -> Result<ActionPlan> {
    let (client, window) = (context.client, context.window);
    let object = &resolve_object(client, address).await?;
    let (node, states, interfaces) =
        join!(read_node(context, address), client.get_states(object), client.get_interfaces(object));
    let (node, states) = (node?, states.ok_or_else(create_stale_error)?);
    if matches!(address.part, NodePart::Cell(_) | NodePart::TextRun(_)) {
        return Err(create_unsupported_error("this cell or text cannot be operated"));
    }
    if node.is(NodeState::Disabled) && *action != NativeAction::ScrollIntoView {
        return Err(ErrorCode::ElementDisabled.error("the control is disabled"));
    }
    if context.options.includes_popups && !window.focused {
        check_no_modal_dialog(context).await?;
    }
    let action_names = client.get_action_names(object, &interfaces).await;
    let target =
        ActionTarget { client, toolkit: client.toolkit, window, object, node, states, interfaces, action_names };
    let opens_popup = matches!(target.node.role, Role::Menu | Role::ComboBox) || states.has(AtspiState::HasPopup);
    let is_in_foreground = window.focused || window.kind == WindowKind::Menu;
    let calls = match action {
        NativeAction::Press | NativeAction::Expand if opens_popup && !is_in_foreground => {
            Err(create_unsupported_error(
                "a menu would take the keyboard focus from the foreground window, so it is not opened",
            ))
        }
        NativeAction::Press => target.plan_press().await,
        NativeAction::Named(name) => target.plan_named_action(name),
        NativeAction::Focus => target.plan_focus(),
        NativeAction::SetText(text) => target.plan_set_text(text).await,
        NativeAction::InsertText(text) => target.plan_insert_text(text).await,
        NativeAction::SetNumber(_) if target.is_drawn_by_page().await => {
            Err(create_unsupported_error("the number of a page's own widget cannot be set"))
        }
        NativeAction::SetNumber(number) => target.plan_set_number(*number).await,
        NativeAction::Select => target.plan_select().await,
        NativeAction::Expand => target.plan_set_expanded(true).await,
        NativeAction::Collapse => target.plan_set_expanded(false).await,
        NativeAction::ScrollIntoView => target.plan_scroll(),
        NativeAction::PressKey { .. } | NativeAction::AttachFile(_) | NativeAction::OpenUrl(_) => {
            Err(create_unsupported_error("keys and files need real input"))
        }
        NativeAction::Scroll { .. } | NativeAction::ScrollToItem(_) => {
            Err(create_unsupported_error("a container scrolls only by the wheel"))
        }
        NativeAction::SelectText(range) => target.plan_select_text(range).await,
    }?;
    ActionPlan::new(client, calls)
}

/// For desktops that do not report which windows are modal, where the engine cannot make this check.
async fn check_no_modal_dialog(context: &ReadContext<'_>) -> Result<()> {
    let mut modal_frames = list_root_candidates(context.client).await;
    modal_frames.retain(|frame: &RootCandidate| frame.is_showing && frame.states.has(AtspiState::Modal));
    if modal_frames.is_empty() || modal_frames.iter().any(|frame| frame.object == *context.root) {
        return Ok(());
    }
    Err(ErrorCode::TargetObscured.error("a modal dialog blocks input to this window").with_hint("Answer it first."))
}

impl ActionTarget<'_> {
    fn plan_call(&self, call: AtspiCall) -> Result<CallList> {
        Ok(vec![(self.object.clone(), call)])
    }

    /// Plans the first of `names` that the control has.
    fn plan_first_action(&self, names: &[&str]) -> Option<Result<CallList>> {
        let index =
            names.iter().find_map(|name| self.action_names.iter().position(|own| own.eq_ignore_ascii_case(name)))?;
        let is_button = matches!(self.node.role, Role::Button | Role::CheckBox | Role::Radio | Role::Link);
        let delay = match self.toolkit {
            Toolkit::Qt if is_button => EffectDelay::UntilReleased,
            Toolkit::Gtk4 if is_button && self.action_names[index] == "click" => EffectDelay::PressAnimation,
            _ => EffectDelay::None,
        };
        Some(self.plan_call(AtspiCall::DoAction { index: index as i32, delay }))
    }

    fn plan_named_action(&self, name: &str) -> Result<CallList> {
        self.plan_first_action(&[name]).unwrap_or_else(|| {
            let message = format!("the control has no action {}", text::quote_truncated(name, 60));
            Err(ErrorCode::InvalidArgs.error(message).with_hint(format!("It has: {}.", self.action_names.join(", "))))
        })
    }

    async fn plan_press(&self) -> Result<CallList> {
        use Role::*;
        let is_showing = !self.node.is(NodeState::Offscreen);
        let names: &[&str] = match self.node.role {
            // The default action of a field is Return, and that of a row is a double click.
            TextBox | SpinButton | Slider | ScrollBar | Text | Terminal => &[],
            Tab if self.action_names.is_empty() => return self.plan_select().await,
            // The last is the only action of a tab in the browser's own frame.
            Tab if self.toolkit == Toolkit::Chromium => &["click", "press", "select", "doDefault"],
            Menu | ComboBox if self.toolkit == Toolkit::Qt => &["ShowMenu"],
            Menu | ComboBox if !is_showing => &[],
            // Qt would leave the menu open.
            MenuItem if self.toolkit == Toolkit::Qt && is_showing => &[],
            // Qt's `Toggle` changes the check state without emitting a click.
            _ if self.toolkit == Toolkit::Qt => &["Press"],
            // Firefox ignores `select` on an option of a closed list, and Chromium leaves an open list open.
            MenuItem | ListItem | TreeItem if self.toolkit.is_browser() => match (self.toolkit, self.window.kind) {
                (Toolkit::Gecko, _) if self.node.role == MenuItem && !is_showing => &["click"],
                (Toolkit::Chromium, WindowKind::Menu) => &["click", "press"],
                _ => &["click", "press", "select"],
            },
            Group | Image if self.node.is(NodeState::Clickable) => &["click"],
            Button | CheckBox | Radio | Switch | Link | MenuItem | Menu | ComboBox | Tab | ColumnHeader => {
                &["click", "press", "jump", "check", "uncheck", "toggle", "switch", "open", "select", "activate"]
            }
            _ => &[],
        };
        self.plan_first_action(names).unwrap_or_else(|| Err(create_unsupported_error("this control cannot be clicked")))
    }

    fn plan_focus(&self) -> Result<CallList> {
        if self.toolkit == Toolkit::Gtk4 || !self.states.has(AtspiState::Focusable) {
            return Err(create_unsupported_error("this control cannot be focused"));
        }
        self.plan_call(AtspiCall::GrabFocus)
    }

    async fn check_text_input(&self, text: &str) -> Result<()> {
        if self.node.is(NodeState::Password) {
            return Err(ErrorCode::PasswordField.error("a password field is never typed into"));
        }
        if self.node.is(NodeState::ReadOnly) {
            return Err(ErrorCode::NotEditable.error("the field is read-only"));
        }
        let is_multiline = self.node.is(NodeState::Multiline);
        let matches_user_input = match self.toolkit {
            // A spin button displays the new text without committing its value.
            _ if self.node.role != Role::TextBox => false,
            // LibreOffice does not notify its own handlers, and Firefox reports success and does nothing.
            Toolkit::LibreOffice | Toolkit::Chromium | Toolkit::Gecko => false,
            // Qt bypasses the validator of a line edit, and does not emit `textEdited`.
            Toolkit::Qt => is_multiline,
            // The editor of a spinner or combo box does not commit, and characters outside the BMP are corrupted.
            Toolkit::Swing => {
                text.chars().all(|character| character.len_utf16() == 1)
                    && !swing::is_embedded_editor(self.client, self.object).await
            }
            _ => true,
        };
        if !matches_user_input || !self.interfaces.has(EDITABLE_TEXT) {
            return Err(create_unsupported_error("this control's text cannot be changed"));
        }
        if text.contains('\0') || text.contains('\n') && !is_multiline {
            return Err(create_unsupported_error("a NUL character or line break cannot be entered in this field"));
        }
        Ok(())
    }

    async fn plan_set_text(&self, text: &str) -> Result<CallList> {
        if self.node.role == Role::SpinButton
            && let Ok(number) = text.trim().parse()
        {
            return self.plan_set_number(number).await;
        }
        self.check_text_input(text).await?;
        self.plan_call(AtspiCall::SetText(text.into()))
    }

    async fn plan_insert_text(&self, text: &str) -> Result<CallList> {
        self.check_text_input(text).await?;
        let (caret, selection) = read_caret_and_selection(self.client, self.object).await;
        let offset = selection.as_ref().map(|range| range.start).or(caret);
        let offset = offset.ok_or_else(|| create_unsupported_error("the caret position cannot be read"))?;
        let unit_count = text.encode_utf16().count();
        // The length argument counts UTF-16 code units in Qt, and bytes in other toolkits.
        let length = to_offset(if self.toolkit == Toolkit::Qt { unit_count } else { text.len() });
        let end_offset = offset + if self.toolkit.uses_utf16_offsets() { unit_count } else { text.chars().count() };
        let deletion =
            selection.map(|range| AtspiCall::DeleteText { start: to_offset(range.start), end: to_offset(range.end) });
        let insertion = AtspiCall::InsertText { offset: to_offset(offset), text: text.into(), length };
        let calls = deletion.into_iter().chain([insertion, AtspiCall::SetCaret(to_offset(end_offset))]);
        Ok(calls.map(|call| (self.object.clone(), call)).collect())
    }

    /// Whether it is an ARIA widget, whose state only the page's scripts can change.
    async fn is_drawn_by_page(&self) -> bool {
        self.toolkit.is_browser()
            && self.client.get_attributes(self.object).await.get("tag").is_some_and(|tag| tag != "input")
    }

    async fn plan_set_number(&self, number: f64) -> Result<CallList> {
        // Swing reports success and does nothing.
        let matches_user_input = matches!(self.node.role, Role::Slider | Role::SpinButton | Role::ScrollBar)
            && !matches!(self.toolkit, Toolkit::LibreOffice | Toolkit::Swing)
            && !(self.toolkit.is_browser() && self.node.role == Role::SpinButton);
        let range = gtk4::find_range(self.client, self.object, self.node.role).await;
        if !matches_user_input || !(self.interfaces.has(VALUE) || range.is_some()) || !number.is_finite() {
            return Err(create_unsupported_error("this control's number cannot be set"));
        }
        Ok(vec![(range.unwrap_or_else(|| self.object.clone()), AtspiCall::SetNumber(number))])
    }

    async fn plan_select(&self) -> Result<CallList> {
        let create_error = || create_unsupported_error("this item cannot be selected");
        let (client, role) = (self.client, self.node.role);
        match self.toolkit {
            _ if role == Role::Radio || role == Role::Tab && !self.action_names.is_empty() => {
                return Box::pin(self.plan_press()).await;
            }
            toolkit if toolkit.is_browser() && self.node.is(NodeState::Selected) => return Ok(Vec::new()),
            toolkit if toolkit.is_browser() => return Box::pin(self.plan_press()).await,
            // Qt would highlight the item without making it the current one.
            Toolkit::Qt => return Err(create_error()),
            Toolkit::LibreOffice if role != Role::Tab => return Err(create_error()),
            Toolkit::Swing if !matches!(role, Role::Tab | Role::ListItem) => return Err(create_error()),
            _ => {}
        }
        let (parent, index) = join!(client.get_parent(self.object), client.get_index_in_parent(self.object));
        let (parent, index) = parent.zip(index).ok_or_else(create_error)?;
        let container = match (self.toolkit, role) {
            // Swing's combo box would first notify the app of a null selection, and its list would only highlight.
            (Toolkit::Swing, _) => swing::find_owning_combo_box(client, &parent).await.is_none().then_some(parent),
            // Selecting in a menu only highlights the item, but a closed combo box takes the index of its menu's item.
            (_, Role::MenuItem) if self.node.is(NodeState::Offscreen) => {
                client.find_ancestor(&parent, Role::ComboBox, 1).await
            }
            (_, Role::MenuItem) => None,
            _ => Some(parent),
        };
        let container = container.ok_or_else(create_error)?;
        let (interfaces, is_multiselectable) =
            join!(client.get_interfaces(&container), client.has_state(&container, AtspiState::Multiselectable));
        if !interfaces.has(SELECTION) {
            return Err(create_error());
        }
        let calls = match self.node.cell {
            Some(position) => vec![AtspiCall::ClearSelection, AtspiCall::SelectRow(position.row as i32)],
            None if is_multiselectable => vec![AtspiCall::ClearSelection, AtspiCall::SelectChild(index)],
            None => vec![AtspiCall::SelectChild(index)],
        };
        Ok(calls.into_iter().map(|call| (container.clone(), call)).collect())
    }

    async fn plan_set_expanded(&self, should_expand: bool) -> Result<CallList> {
        if self.node.is(if should_expand { NodeState::Expanded } else { NodeState::Collapsed }) {
            return Ok(Vec::new());
        }
        let is_state_known = self.node.is(NodeState::Expanded) || self.node.is(NodeState::Collapsed);
        let names = ["expand or contract", "toggleexpand", if should_expand { "expand" } else { "collapse" }];
        match self.plan_first_action(&names) {
            Some(calls) if is_state_known => calls,
            _ if matches!(self.node.role, Role::Menu | Role::ComboBox) && should_expand => self.plan_press().await,
            _ if self.node.role == Role::Button && is_state_known => self.plan_press().await,
            _ => Err(create_unsupported_error("this control cannot be expanded or collapsed")),
        }
    }

    /// Only browsers implement `ScrollTo`. GTK 3 accepts the call and ignores it.
    fn plan_scroll(&self) -> Result<CallList> {
        if !self.toolkit.is_browser() {
            return Err(create_unsupported_error("this control cannot be scrolled to"));
        }
        self.plan_call(AtspiCall::ScrollTo)
    }

    async fn plan_select_text(&self, range: &Range<usize>) -> Result<CallList> {
        let (client, object) = (self.client, self.object);
        if self.node.is(NodeState::Password) {
            return Err(create_password_error());
        }
        let create_error = || create_unsupported_error("this control's text cannot be selected");
        let is_page_text = self.toolkit.is_browser() && matches!(self.node.role, Role::Text | Role::Heading);
        if !self.interfaces.has(TEXT) || (self.node.value.is_none() && !is_page_text) {
            return Err(create_error());
        }
        let offset = if is_page_text { find_name_offset(client, object, &self.node.name).await } else { Some(0) };
        let range = offset.map(|offset| range.start + offset..range.end + offset).ok_or_else(create_error)?;
        // A rich editor's offsets count its children, not their text.
        if self.toolkit.is_browser()
            && read_own_text(client, object, 0..VALUE_LIMIT).await.is_none_or(|own| own.text.contains(EMBEDDED_OBJECT))
        {
            return Err(create_error());
        }
        let (start, end, (_, previous_selection)) = join!(
            convert_index_to_offset(client, object, range.start),
            convert_index_to_offset(client, object, range.end),
            read_caret_and_selection(client, object),
        );
        let (start, end) = start.zip(end).ok_or_else(create_error)?;
        self.plan_call(match previous_selection {
            _ if range.is_empty() => AtspiCall::SetCaret(start),
            None if self.toolkit != Toolkit::Qt => AtspiCall::AddTextSelection { start, end },
            _ => AtspiCall::SetTextSelection { start, end },
        })
    }
}
