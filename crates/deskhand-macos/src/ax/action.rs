//! Native actions, which are supported only where they have the same effect as the user's input.

use deskhand_core::*;

use super::client::{Ancestor, AxClient};
use super::node_reader::{AncestorContext, AttributeBatch};
use super::role_mapping::to_action_name;
use super::text;
use super::text_editing::{ReplacedRange, write_text};
use crate::os::{Element, Value};

pub struct ActionTarget<'a> {
    pub client: &'a AxClient<'a>,
    pub attributes: AttributeBatch,
    pub ancestry: AncestorContext,
    /// The element, followed by its ancestors.
    pub ancestors: Vec<Ancestor>,
    /// The window's element.
    pub root: Element,
}

pub fn create_unsupported_error(reason: &str) -> Error {
    ErrorCode::NotSupported.error(reason)
}

impl ActionTarget<'_> {
    pub fn perform(&self, action: &NativeAction) -> Result<()> {
        if self.attributes.is_disabled() && *action != NativeAction::ScrollIntoView {
            let hint = "Menu commands that act on a document are enabled only while their app is frontmost.";
            let error = ErrorCode::ElementDisabled.error("the control is disabled");
            let is_background_menu =
                self.ancestry.in_menu_bar && self.client.context.os.get_frontmost_pid() != Some(self.client.pid);
            return Err(if is_background_menu { error.with_hint(hint) } else { error });
        }
        let is_write =
            matches!(action, NativeAction::SetText(_) | NativeAction::InsertText(_) | NativeAction::SetNumber(_));
        if self.attributes.is_password() && (is_write || matches!(action, NativeAction::SelectText(_))) {
            return Err(ErrorCode::PasswordField.error("this is a password field"));
        }
        match action {
            NativeAction::Press if self.is_text() => {
                Err(create_unsupported_error("only a real click places the caret"))
            }
            NativeAction::Press => self.invoke_action("AXPress"),
            NativeAction::Named(name) => {
                let actions = self.client.list_actions(&self.attributes.element)?;
                let action = actions.iter().find(|action| to_action_name(action).eq_ignore_ascii_case(name));
                self.invoke_action(action.ok_or_else(|| create_unsupported_error("the control has no such action"))?)
            }
            NativeAction::Focus => self.set_if_settable("AXFocused", Value::Bool(true)),
            NativeAction::SetText(content) => write_text(self, content, ReplacedRange::WholeText),
            NativeAction::InsertText(content) => write_text(self, content, ReplacedRange::Selection),
            NativeAction::SetNumber(_) if self.is_text() => {
                Err(create_unsupported_error("the control accepts text, not a number"))
            }
            NativeAction::SetNumber(number) => self.set_if_settable("AXValue", Value::Number(*number)),
            NativeAction::Select => self.select_item(),
            NativeAction::Expand => self.set_expanded(true),
            NativeAction::Collapse => self.set_expanded(false),
            NativeAction::ScrollIntoView => self.scroll_into_view(),
            NativeAction::PressKey { .. } | NativeAction::AttachFile(_) | NativeAction::OpenUrl(_) => {
                Err(create_unsupported_error("keys and files need real input"))
            }
            NativeAction::Scroll { .. } | NativeAction::ScrollToItem(_) => {
                Err(create_unsupported_error("a container scrolls only by the wheel"))
            }
            NativeAction::SelectText(range) => self.set_if_settable(
                "AXSelectedTextRange",
                Value::Range(text::to_unit_range(self.client, &self.attributes, range)?),
            ),
        }
    }

    pub fn is_text(&self) -> bool {
        matches!(self.attributes.role(), "AXTextField" | "AXTextArea" | "AXComboBox") || self.attributes.is_password()
    }

    fn supports_action(&self, action: &str) -> Result<bool> {
        Ok(self.client.list_actions(&self.attributes.element)?.iter().any(|supported| supported == action))
    }

    pub fn is_settable(&self, name: &'static str) -> Result<bool> {
        self.client.is_settable(&self.attributes.element, name)
    }

    /// Apps report success for actions that they do not support, so support is checked first.
    fn invoke_action(&self, action: &str) -> Result<()> {
        if !self.supports_action(action)? {
            return Err(create_unsupported_error(&format!("the control does not support {action}")));
        }
        if self.ancestry.in_menu_bar {
            self.direct_menu_bar_to_window()?;
        }
        self.client.perform_action(&self.attributes.element, action)
    }

    /// Apps report success for attributes that are not settable, so that is checked first.
    pub fn set_if_settable(&self, name: &'static str, value: Value) -> Result<()> {
        if !self.is_settable(name)? {
            return Err(create_unsupported_error(&format!("{name} of the control is not settable")));
        }
        self.client.set_attribute(&self.attributes.element, name, value)
    }

    /// A menu command goes to the app's main window, whichever window it was read from.
    fn direct_menu_bar_to_window(&self) -> Result<()> {
        let client = self.client;
        let is_target_window = || {
            let [focused, main] = client.read_attributes(&client.app, ["AXFocusedWindow", "AXMainWindow"])?;
            Ok(focused.into_element().or(main.into_element()).as_ref() == Some(&self.root))
        };
        // In the frontmost app, setting `AXMain` would move the keyboard focus.
        if !is_target_window()?
            && client.context.os.get_frontmost_pid() != Some(client.pid)
            && client.is_settable(&self.root, "AXMain")?
        {
            client.set_attribute(&self.root, "AXMain", Value::Bool(true))?;
        }
        let create_error = || {
            create_unsupported_error("the menu bar now acts on another of the app's windows")
                .with_hint("Use activate_window first.")
        };
        is_target_window()?.then_some(()).ok_or_else(create_error)
    }

    fn select_item(&self) -> Result<()> {
        if matches!(self.attributes.role(), "AXRadioButton" | "AXMenuItem") {
            return self.invoke_action("AXPress");
        }
        // Setting an item's `AXSelected` may add it to the selection, whereas a click replaces the selection.
        let row = self.ancestors.iter().take(2).position(|ancestor| ancestor.role == "AXRow");
        let selection_attribute = if row.is_some() { "AXSelectedRows" } else { "AXSelectedChildren" };
        if let [item, container, ..] = &self.ancestors[row.unwrap_or(0)..]
            && self.client.is_settable(&container.element, selection_attribute)?
        {
            return self.client.set_attribute(
                &container.element,
                selection_attribute,
                Value::List(vec![Value::Element(item.element.clone())]),
            );
        }
        self.set_if_settable("AXSelected", Value::Bool(true))
    }

    fn set_expanded(&self, expanded: bool) -> Result<()> {
        for name in ["AXDisclosing", "AXExpanded"] {
            if self.is_settable(name)? && !self.ancestry.in_web {
                return self.set_if_settable(name, Value::Bool(expanded));
            }
        }
        let is_expanded = match self.attributes.role() {
            "AXDisclosureTriangle" => self.client.read_attribute(&self.attributes.element, "AXValue")?.as_bool(),
            "AXPopUpButton" | "AXMenuButton" | "AXMenuBarItem" if expanded => {
                Some(self.attributes.get("AXExpanded").is_true())
            }
            "AXButton" => self.attributes.get("AXExpanded").as_bool(),
            _ => None,
        };
        match is_expanded {
            Some(is_expanded) if is_expanded == expanded => Ok(()),
            Some(_) => self.invoke_action("AXPress"),
            None => Err(create_unsupported_error("the control cannot be expanded or collapsed directly")),
        }
    }

    /// AppKit's rows have no scroll action, so the scroll bar is set to the value that centers the row.
    fn scroll_into_view(&self) -> Result<()> {
        if self.supports_action("AXScrollToVisible")? {
            return self.client.perform_action(&self.attributes.element, "AXScrollToVisible");
        }
        let create_error = || create_unsupported_error("the control cannot be scrolled to directly");
        let pair = self.ancestors.windows(2).find(|pair| pair[1].role == "AXScrollArea").ok_or_else(create_error)?;
        let ((item, content), viewport) =
            self.attributes.frame().zip(pair[0].frame).zip(pair[1].frame).ok_or_else(create_error)?;
        let scroll_bar = self
            .client
            .read_attribute(&pair[1].element, "AXVerticalScrollBar")?
            .into_element()
            .ok_or_else(create_error)?;
        let scroll_range = content.height() - viewport.height();
        if scroll_range <= 0 || !self.client.is_settable(&scroll_bar, "AXValue")? {
            return Err(create_error());
        }
        let offset = item.center().y - content.min_y() - viewport.height() / 2;
        self.client.set_attribute(
            &scroll_bar,
            "AXValue",
            Value::Number((f64::from(offset) / f64::from(scroll_range)).clamp(0.0, 1.0)),
        )
    }
}
