//! The builder of control trees, and the hooks that change a control's behavior.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;
use std::time::Duration;

use deskhand_core::{CellPosition, Chord, NativeAction, Node, NodeState, NodeStates, Role, TableSize, WindowRect};

use crate::DesktopState;

/// An index into the desktop's controls.
pub(crate) type ControlId = usize;
pub(crate) type Script = Arc<dyn Fn(&mut DesktopState) + Send + Sync>;
type ValueFilter = Arc<dyn Fn(&str) -> Option<String> + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct Behavior {
    pub on_activate: Option<Script>,
    pub on_commit: Option<Script>,
    pub edit_filter: Option<ValueFilter>,
    pub commit_filter: Option<ValueFilter>,
    pub defers_commit: bool,
    pub delay: Duration,
    pub revert_delay: Option<Duration>,
    pub ignores_input: bool,
    pub ignores_focus_request: bool,
    pub is_unsupported: Option<fn(&NativeAction) -> bool>,
    pub is_hidden_from_tree: bool,
    pub is_virtualized: bool,
    pub viewport_height: Option<i32>,
}

/// A control and its descendants. Controls are stacked from the top, one per 30-pixel row, unless they have bounds.
#[derive(Clone, Default)]
pub struct Control {
    /// What the tree reports. `value` is the whole displayed text; a read truncates it, and omits a password.
    pub node: Node,
    pub shortcuts: Vec<Chord>,
    pub(crate) behavior: Behavior,
    /// The children, until the control is added to a desktop.
    pub(crate) child_definitions: Vec<Control>,
    pub(crate) children: Vec<ControlId>,
    pub(crate) parent: Option<ControlId>,
    /// The value in the app's model.
    pub(crate) committed_value: String,
    /// The selected characters; if empty, the caret.
    pub(crate) selection: Range<usize>,
    pub(crate) scroll_offset: i32,
}

/// Constructors.
impl Control {
    pub fn new(role: Role, name: &str) -> Self {
        let mut node = Node { role, name: name.into(), ..Node::default() };
        if (role.is_field() || role.is_command() || role.is_item() || role == Role::Tab) && role != Role::MenuItem {
            node.states |= NodeState::Focusable;
        }
        if role.is_item() || role == Role::Tab {
            node.states |= NodeState::Selectable;
        }
        Self { node, ..Self::default() }
    }

    pub fn text(text: &str) -> Self {
        Self::new(Role::Text, text)
    }

    pub fn button(name: &str) -> Self {
        Self::new(Role::Button, name)
    }

    pub fn link(name: &str, url: &str) -> Self {
        Self::new(Role::Link, name).with_url(url)
    }

    /// It commits every edit at once.
    pub fn text_box(name: &str, value: &str) -> Self {
        Self::new(Role::TextBox, name).with_value(value).with_state(NodeState::Editable)
    }

    pub fn text_area(name: &str, value: &str) -> Self {
        Self::text_box(name, value).with_state(NodeState::Multiline)
    }

    pub fn password_box(name: &str, value: &str) -> Self {
        Self::text_box(name, value).with_state(NodeState::Password)
    }

    /// On commit it clamps its text to `range`, and rejects text that is not a number.
    pub fn spin_button(name: &str, value: f64, range: RangeInclusive<f64>) -> Self {
        let clamp = move |text: &str| Some(text.parse::<f64>().ok()?.clamp(*range.start(), *range.end()).to_string());
        let control = Self::new(Role::SpinButton, name).with_value(&value.to_string());
        control.with_state(NodeState::Editable).with_commit_filter(clamp)
    }

    pub fn slider(name: &str, value: f64, range: RangeInclusive<f64>) -> Self {
        let mut control = Self::spin_button(name, value, range);
        control.node.role = Role::Slider;
        control.node.states -= NodeState::Editable;
        control
    }

    /// Its committed value is `true` or `false`.
    pub fn check_box(name: &str, is_checked: bool) -> Self {
        let control = Self { committed_value: is_checked.to_string(), ..Self::new(Role::CheckBox, name) };
        control.with_state(if is_checked {
            NodeState::Checkable | NodeState::Checked
        } else {
            NodeState::Checkable.into()
        })
    }

    /// The first option is chosen. A click opens the options in a popup window.
    pub fn combo_box(name: &str, options: &[&str]) -> Self {
        let items = options.iter().map(|option| Self::new(Role::ListItem, option));
        Self::new(Role::ComboBox, name).with_value(options[0]).with_state(NodeState::Collapsed).with_children(items)
    }

    /// Its committed value is the name of the selected item.
    pub fn list(name: &str, items: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self::new(Role::List, name)
            .with_children(items.into_iter().map(|item| Self::new(Role::ListItem, item.as_ref())))
    }

    pub fn menu_bar(menus: impl IntoIterator<Item = Self>) -> Self {
        Self::new(Role::MenuBar, "").with_children(menus)
    }

    /// A click opens `items` in a popup window.
    pub fn menu(name: &str, items: impl IntoIterator<Item = Self>) -> Self {
        Self::new(Role::Menu, name).with_children(items)
    }

    pub fn menu_item(name: &str) -> Self {
        Self::new(Role::MenuItem, name)
    }

    /// The first tab is selected. Only the selected tab's children are shown.
    pub fn tab_list(name: &str, tabs: impl IntoIterator<Item = Self>) -> Self {
        let mut control = Self::new(Role::TabList, name).with_children(tabs);
        control.child_definitions[0].node.states |= NodeState::Selected;
        control
    }

    pub fn tab(name: &str, page: impl IntoIterator<Item = Self>) -> Self {
        Self::new(Role::Tab, name).with_children(page)
    }

    pub fn group(name: &str, children: impl IntoIterator<Item = Self>) -> Self {
        Self::new(Role::Group, name).with_children(children)
    }

    pub fn document(name: &str, children: impl IntoIterator<Item = Self>) -> Self {
        Self::new(Role::Document, name).with_children(children)
    }

    pub fn scroll_area(name: &str, visible_row_count: i32, children: impl IntoIterator<Item = Self>) -> Self {
        Self::new(Role::ScrollArea, name).with_children(children).with_visible_rows(visible_row_count)
    }

    /// A spreadsheet, whose cells are named `A1` and so on. It is virtualized, but `read_cell` reads any cell.
    pub fn sheet(name: &str, rows: &[&[&str]]) -> Self {
        let mut sheet = Self::new(Role::Table, name).with_virtualized_children();
        sheet.node.table = Some(TableSize { rows: rows.len() as u32, columns: rows[0].len() as u32 });
        for (row, values) in (0..).zip(rows) {
            for (column, value) in (0..).zip(*values) {
                let position = CellPosition { row, column };
                let mut cell = Self::new(Role::Cell, &position.to_address()).with_value(value).with_deferred_commit();
                cell.node.cell = Some(position);
                sheet.child_definitions.push(cell.with_state(NodeState::Editable));
            }
        }
        sheet
    }
}

/// Properties.
impl Control {
    pub fn with_children(mut self, children: impl IntoIterator<Item = Self>) -> Self {
        self.child_definitions.extend(children);
        self
    }

    /// Sets the displayed and the committed value, and puts the caret at its end.
    pub fn with_value(mut self, value: &str) -> Self {
        self.set_text(value);
        self.committed_value = value.into();
        self
    }

    /// `NodeState::Focused` gives it its window's initial focus.
    pub fn with_state(mut self, states: impl Into<NodeStates>) -> Self {
        self.node.states |= states.into();
        self
    }

    pub fn with_id(mut self, id: &str) -> Self {
        self.node.id = Some(id.into());
        self
    }

    pub fn with_description(mut self, description: &str) -> Self {
        self.node.description = Some(description.into());
        self
    }

    pub fn with_url(mut self, url: &str) -> Self {
        self.node.url = Some(url.into());
        self
    }

    /// Fixes it in its window, where it does not scroll and covers the controls that precede it: an overlay.
    pub fn with_bounds(mut self, bounds: WindowRect) -> Self {
        self.node.bounds = Some(bounds);
        self
    }

    /// `chord`, such as `ctrl+s`, activates it.
    pub fn with_shortcut(mut self, chord: &str) -> Self {
        self.shortcuts.push(chord.parse().expect("`chord` must be a valid chord"));
        self
    }

    /// Makes it scroll. Children out of view are counted in `hidden_children`, and an offscreen read returns them.
    pub fn with_visible_rows(mut self, row_count: i32) -> Self {
        self.behavior.viewport_height = Some(row_count * crate::layout::ROW_HEIGHT);
        self
    }

    /// No read returns the children that are out of view; `has_unread_content` is set instead.
    pub fn with_virtualized_children(mut self) -> Self {
        self.behavior.is_virtualized = true;
        self
    }

    /// It receives clicks, but no tree contains it.
    pub fn without_node(mut self) -> Self {
        self.behavior.is_hidden_from_tree = true;
        self
    }
}

/// Behavior.
impl Control {
    /// Runs `script` after a click, a native press, its shortcut, or Return while it has the focus.
    pub fn on_activate(mut self, script: impl Fn(&mut DesktopState) + Send + Sync + 'static) -> Self {
        self.behavior.on_activate = Some(Arc::new(script));
        self
    }

    /// `NativeAction::Focus` succeeds without moving the focus.
    pub fn with_ignored_focus_request(mut self) -> Self {
        self.behavior.ignores_focus_request = true;
        self
    }

    pub fn on_commit(mut self, script: impl Fn(&mut DesktopState) + Send + Sync + 'static) -> Self {
        self.behavior.on_commit = Some(Arc::new(script));
        self
    }

    /// Rewrites the text after every edit, as an input mask does. `None` rejects the edit.
    pub fn with_edit_filter(mut self, filter: impl Fn(&str) -> Option<String> + Send + Sync + 'static) -> Self {
        self.behavior.edit_filter = Some(Arc::new(filter));
        self
    }

    /// Defers the commit, and then rewrites the value, as clamping or completion does. `None` restores the old value.
    pub fn with_commit_filter(mut self, filter: impl Fn(&str) -> Option<String> + Send + Sync + 'static) -> Self {
        self.behavior.commit_filter = Some(Arc::new(filter));
        self.with_deferred_commit()
    }

    /// Edited text is committed only on Return or on loss of the focus. `SetNumber` still commits at once.
    pub fn with_deferred_commit(mut self) -> Self {
        self.behavior.defers_commit = true;
        self
    }

    /// Edits and activations take effect after `delay`.
    pub fn with_delay(mut self, delay: Duration) -> Self {
        self.behavior.delay = delay;
        self
    }

    /// The previous value returns `delay` after each commit.
    pub fn with_revert_after(mut self, delay: Duration) -> Self {
        self.behavior.revert_delay = Some(delay);
        self
    }

    /// Edits and activations are accepted and have no effect.
    pub fn with_input_ignored(mut self) -> Self {
        self.behavior.ignores_input = true;
        self
    }

    /// The native actions that match `is_unsupported` fail with `NOT_SUPPORTED`.
    pub fn without_native_action(mut self, is_unsupported: fn(&NativeAction) -> bool) -> Self {
        self.behavior.is_unsupported = Some(is_unsupported);
        self
    }

    pub fn without_native_actions(self) -> Self {
        self.without_native_action(|_| true)
    }
}

impl Control {
    /// The name by which scripts and events refer to it.
    pub(crate) fn label(&self) -> String {
        self.node.id.clone().unwrap_or_else(|| self.node.name.clone())
    }

    pub(crate) fn displayed_text(&self) -> &str {
        self.node.value.as_deref().unwrap_or_default()
    }

    pub(crate) fn set_text(&mut self, text: &str) {
        let length = text.chars().count();
        (self.node.value, self.selection) = (Some(text.into()), length..length);
    }

    pub(crate) fn select_all(&mut self) {
        self.selection = 0..self.displayed_text().chars().count();
    }

    pub(crate) fn set_state(&mut self, state: NodeState, is_set: bool) {
        self.node.states = if is_set { self.node.states | state } else { self.node.states - state };
    }

    pub(crate) fn has_popup(&self) -> bool {
        matches!(self.node.role, Role::Menu | Role::ComboBox)
    }

    pub(crate) fn is_writable(&self) -> bool {
        self.node.accepts_text() && !self.node.is(NodeState::ReadOnly)
    }
}
