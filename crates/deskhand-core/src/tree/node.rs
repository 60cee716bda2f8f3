//! One node of an accessibility tree.

use std::ops::Range;
use std::sync::Arc;

use enumset::{EnumSet, EnumSetType};
use serde::{Deserialize, Serialize};

use crate::{CellPosition, Role, WindowRect};

/// A backend's identifier of a live control: equal for the same control in every read, and unique on its desktop.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct NodeKey(pub Arc<str>);

/// It separates the key of a list from the name of its virtualized item. No backend uses this character.
const ITEM_SEPARATOR: char = '\u{1e}';

impl NodeKey {
    /// The key of the placeholder for the item `name` of the virtualized `list`. See [`crate::ReadOptions::item_name`].
    pub fn for_virtualized_item(list: &NodeKey, name: &str) -> Self {
        Self(format!("{}{ITEM_SEPARATOR}{name}", list.0).into())
    }

    /// The key of the list and the name of the item, if this is the key of a placeholder.
    pub fn parse_virtualized_item(&self) -> Option<(NodeKey, &str)> {
        self.0.split_once(ITEM_SEPARATOR).map(|(list, name)| (NodeKey(list.into()), name))
    }
}

#[derive(Debug, Hash, EnumSetType, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[enumset(serialize_repr = "list")]
pub enum NodeState {
    Focused,
    Disabled,
    /// Also a pressed toggle button.
    Checked,
    Mixed,
    Selected,
    Expanded,
    Collapsed,
    /// The button that Return presses.
    Default,
    ReadOnly,
    Required,
    Invalid,
    Busy,
    Modal,
    /// The backend never reads such a field's content.
    Password,
    /// Scrolled out of view, or inside a closed menu or list.
    Offscreen,
    Focusable,
    Editable,
    Multiline,
    Checkable,
    Selectable,
    /// It has a default action, whatever its role.
    Clickable,
    /// OCR read its name with low confidence, so it may be an icon.
    Uncertain,
}

pub type NodeStates = EnumSet<NodeState>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct TableSize {
    pub rows: u32,
    pub columns: u32,
}

/// The most characters of a name or value that a tree holds. [`crate::Accessibility::read_text`] reads the rest.
pub const VALUE_LIMIT: usize = 2000;

/// The origin of a node, which determines what can operate on it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum NodeSource {
    /// The system's accessibility API.
    #[default]
    Accessibility,
    /// An app's own API, through a [`crate::TreeProvider`].
    Provider,
    /// OCR or image search. Only real input can operate on such a node.
    Visual,
}

/// Why the policy replaced a pane with a placeholder node.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum RedactionReason {
    Terminal,
    BrowserConsole,
    AiAgent,
    SensitivePage,
    SecuritySettings,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Node {
    pub key: NodeKey,
    pub source: NodeSource,
    /// 0 for the root of a read.
    pub depth: u32,
    pub role: Role,
    /// Its own name, else that of the label tied to it, else its placeholder or tooltip.
    /// A spreadsheet cell's name is its address (`B7`), and its displayed text is its value.
    pub name: String,
    /// A field's text, a combo box's choice, a slider's number. `None` where there is none or it cannot be read.
    pub value: Option<String>,
    /// The character count of the whole value, when `value` holds only its start.
    pub value_length: Option<usize>,
    /// Its tooltip or help text. A backend may omit it unless the read has [`crate::ReadOptions::offscreen`].
    pub description: Option<String>,
    /// The automation id that the app's developer gave it, where reading that is cheap.
    pub id: Option<String>,
    /// The name of its icon, such as `user-trash-symbolic`, where the toolkit exposes it.
    pub icon: Option<String>,
    /// The address of a web document, or the target of a link where reading that is cheap.
    pub url: Option<String>,
    pub states: NodeStates,
    pub bounds: Option<WindowRect>,
    pub cell: Option<CellPosition>,
    pub table: Option<TableSize>,
    /// How many direct children the read omitted because they are out of view. An offscreen read includes them.
    pub hidden_children: u32,
    /// Whether the app may hold content below this node that the read omitted and did not count in `hidden_children`:
    /// virtualized rows, other pages, or cells past [`crate::ReadOptions::max_cells`].
    pub has_unread_content: bool,
    /// Set on the placeholder of a blocked pane.
    pub redaction: Option<RedactionReason>,
}

impl Node {
    pub fn is(&self, state: NodeState) -> bool {
        self.states.contains(state)
    }

    pub fn is_visual(&self) -> bool {
        self.source == NodeSource::Visual
    }

    pub fn is_interactive(&self) -> bool {
        use Role::*;
        self.role.is_field()
            || self.role.is_command()
            || matches!(self.role, Menu | Tab | TreeItem | Cell | ColumnHeader | Canvas)
            || (self.role == ListItem && self.is(NodeState::Selectable))
            || self.is(NodeState::Editable)
            || (self.is(NodeState::Clickable) && !self.name.is_empty())
    }

    pub fn accepts_text(&self) -> bool {
        matches!(self.role, Role::TextBox | Role::SpinButton) || self.is(NodeState::Editable)
    }

    /// Whether it is a spreadsheet cell, which is named by its address.
    pub fn is_sheet_cell(&self) -> bool {
        self.role == Role::Cell && self.cell.is_some() && CellPosition::from_address(&self.name) == self.cell
    }

    /// The character count of the whole value.
    pub fn count_value_chars(&self) -> usize {
        self.value_length.unwrap_or_else(|| self.value.as_deref().unwrap_or_default().chars().count())
    }
}

/// The properties that are too expensive to read for every node. Offsets count characters.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NodeDetails {
    pub node: Node,
    /// The names that [`crate::NativeAction::Named`] accepts.
    pub actions: Vec<String>,
    /// Its mnemonic and accelerator.
    pub shortcuts: Vec<crate::Chord>,
    pub caret: Option<usize>,
    pub selection: Option<Range<usize>>,
    /// The number in the model of a slider or spin button. It differs from the text until the app commits an edit.
    pub number: Option<f64>,
}
