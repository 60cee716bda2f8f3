//! Maps AT-SPI roles and states to Deskhand's. Roles are matched by number, since their names differ by toolkit.

use deskhand_core::{NodeState, NodeStates, Role};

/// The AT-SPI role numbers that need special handling.
pub mod atspi_role {
    pub const ALERT: u32 = 2;
    pub const CHECK_MENU_ITEM: u32 = 8;
    pub const DATE_EDITOR: u32 = 12;
    pub const DIALOG: u32 = 16;
    pub const FILE_CHOOSER: u32 = 19;
    pub const FILLER: u32 = 20;
    pub const INTERNAL_FRAME: u32 = 28;
    pub const LABEL: u32 = 29;
    pub const LIST_ITEM: u32 = 32;
    pub const MENU_ITEM: u32 = 35;
    pub const PANEL: u32 = 39;
    pub const PASSWORD: u32 = 40;
    pub const POPUP_MENU: u32 = 41;
    pub const RADIO_MENU_ITEM: u32 = 45;
    pub const ROOT_PANE: u32 = 46;
    pub const SCROLL_BAR: u32 = 48;
    pub const TEXT: u32 = 61;
    pub const TOGGLE_BUTTON: u32 = 62;
    pub const TOOL_BAR: u32 = 63;
    pub const TOOLTIP: u32 = 64;
    pub const VIEWPORT: u32 = 68;
    pub const WINDOW: u32 = 69;
    pub const PARAGRAPH: u32 = 73;
    pub const APPLICATION: u32 = 75;
    pub const EMBEDDED: u32 = 78;
    pub const DOCUMENT_FRAME: u32 = 82;
    pub const PAGE: u32 = 84;
    pub const TABLE_ROW: u32 = 90;
    pub const TREE_ITEM: u32 = 91;
    pub const SPREADSHEET: u32 = 92;
    pub const DOCUMENT_TEXT: u32 = 94;
    pub const DOCUMENT_WEB: u32 = 95;
    pub const STATIC: u32 = 116;
}

pub fn map_role(native_role: u32) -> Role {
    match native_role {
        23 | 69 => Role::Window,
        9 | 16 | 19 | 22 => Role::Dialog,
        2 | 101 | 102 => Role::Alert,
        82 | 92..=96 => Role::Document,
        63 => Role::Toolbar,
        54 => Role::StatusBar,
        34 => Role::MenuBar,
        33 | 41 => Role::Menu,
        8 | 35 | 45 | 59 => Role::MenuItem,
        43 | 62 | 129 => Role::Button,
        7 => Role::CheckBox,
        44 => Role::Radio,
        130 => Role::Switch,
        88 => Role::Link,
        12 | 40 | 61 | 77 | 79 => Role::TextBox,
        52 => Role::SpinButton,
        11 => Role::ComboBox,
        15 | 51 => Role::Slider,
        42 | 103 => Role::ProgressBar,
        48 => Role::ScrollBar,
        49 => Role::ScrollArea,
        38 => Role::TabList,
        37 => Role::Tab,
        31 | 98 | 121 => Role::List,
        32 => Role::ListItem,
        65 => Role::Tree,
        91 => Role::TreeItem,
        55 | 66 => Role::Table,
        90 => Role::Row,
        56 => Role::Cell,
        10 | 57 => Role::ColumnHeader,
        47 | 58 => Role::RowHeader,
        83 => Role::Heading,
        1 | 29 | 81 | 116 => Role::Text,
        3 | 13 | 26 | 27 | 80 | 100 => Role::Image,
        6 | 18 | 107 => Role::Canvas,
        60 => Role::Terminal,
        64 => Role::Tooltip,
        50 => Role::Separator,
        _ => Role::Group,
    }
}

/// Whether `role` is a single control whose name comes from the text and images that it contains.
pub fn is_named_by_content(role: Role) -> bool {
    use Role::*;
    matches!(role, Button | CheckBox | Radio | Switch | Link | MenuItem | Tab | Heading | Tooltip | Text)
        || matches!(role, ListItem | TreeItem | Cell | ColumnHeader | RowHeader)
}

#[derive(Debug, Clone, Copy)]
pub enum AtspiState {
    Active = 1,
    Busy = 3,
    Checked = 4,
    Collapsed = 5,
    Defunct = 6,
    Editable = 7,
    Enabled = 8,
    Expandable = 9,
    Expanded = 10,
    Focusable = 11,
    Focused = 12,
    Horizontal = 14,
    Modal = 16,
    Multiline = 17,
    Multiselectable = 18,
    Pressed = 20,
    Selectable = 22,
    Selected = 23,
    Sensitive = 24,
    Showing = 25,
    Visible = 30,
    ManagesDescendants = 31,
    Indeterminate = 32,
    Required = 33,
    InvalidEntry = 36,
    SupportsAutocompletion = 37,
    Default = 39,
    Checkable = 41,
    HasPopup = 42,
    ReadOnly = 43,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct AtspiStateSet(u64);

impl AtspiStateSet {
    /// The states of a visible container.
    pub const VISIBLE_CONTAINER: Self = Self(1 << AtspiState::Sensitive as u8 | 1 << AtspiState::Visible as u8);

    pub fn from_words(words: &[u32]) -> Self {
        Self(words.iter().take(2).rev().fold(0, |bits, &word| bits << 32 | u64::from(word)))
    }

    pub fn insert(&mut self, state: AtspiState) {
        self.0 |= 1 << state as u8;
    }

    pub fn has(self, state: AtspiState) -> bool {
        self.0 >> state as u8 & 1 == 1
    }

    /// GTK 4 sets only `Sensitive`, GTK 3 clears `Enabled` on a mixed checkbox, and Chromium clears both on a
    /// read-only field.
    pub fn is_enabled(self) -> bool {
        self.has(AtspiState::Sensitive)
            || self.has(AtspiState::Enabled)
            || self.has(AtspiState::ReadOnly) && self.has(AtspiState::Focusable)
    }

    pub fn is_editable(self) -> bool {
        self.has(AtspiState::Editable) && !self.has(AtspiState::ReadOnly)
    }

    pub fn to_node_states(self, native_role: u32, role: Role) -> NodeStates {
        let is_expander = native_role == atspi_role::TOGGLE_BUTTON && self.has(AtspiState::Expandable);
        let is_toggle = native_role == atspi_role::TOGGLE_BUTTON && !is_expander;
        let is_checkable = is_toggle
            || matches!(role, Role::CheckBox | Role::Radio | Role::Switch)
            || matches!(native_role, atspi_role::CHECK_MENU_ITEM | atspi_role::RADIO_MENU_ITEM);
        let is_field = matches!(role, Role::TextBox | Role::SpinButton | Role::ComboBox);
        let is_expanded = self.has(AtspiState::Expanded);
        [
            (NodeState::Focused, self.has(AtspiState::Focused)),
            (NodeState::Disabled, !self.is_enabled()),
            (
                NodeState::Checked,
                self.has(AtspiState::Checked) && !is_expander || is_toggle && self.has(AtspiState::Pressed),
            ),
            (NodeState::Mixed, self.has(AtspiState::Indeterminate) && is_checkable),
            (NodeState::Selected, self.has(AtspiState::Selected)),
            (NodeState::Expanded, is_expanded),
            (
                NodeState::Collapsed,
                !is_expanded && (self.has(AtspiState::Expandable) || self.has(AtspiState::Collapsed)),
            ),
            (NodeState::Default, self.has(AtspiState::Default)),
            (NodeState::ReadOnly, role == Role::TextBox && !self.is_editable() && self.is_enabled()),
            (NodeState::Required, self.has(AtspiState::Required)),
            (NodeState::Invalid, self.has(AtspiState::InvalidEntry)),
            (NodeState::Busy, self.has(AtspiState::Busy)),
            (NodeState::Modal, self.has(AtspiState::Modal)),
            (NodeState::Password, native_role == atspi_role::PASSWORD),
            (NodeState::Focusable, self.has(AtspiState::Focusable)),
            (NodeState::Editable, is_field && self.is_editable()),
            (NodeState::Multiline, role == Role::TextBox && self.has(AtspiState::Multiline)),
            (NodeState::Checkable, is_checkable || self.has(AtspiState::Checkable)),
            (NodeState::Selectable, self.has(AtspiState::Selectable)),
        ]
        .into_iter()
        .filter_map(|(state, is_set)| is_set.then_some(state))
        .collect()
    }
}
