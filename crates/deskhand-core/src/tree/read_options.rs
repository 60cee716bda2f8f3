//! The scope and limits of one tree read.

use serde::{Deserialize, Serialize};

use crate::NodeKey;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReadOptions {
    /// Read the subtree of this node instead of the whole window. `STALE_REF` if the node no longer exists.
    pub root: Option<NodeKey>,
    /// Also read what is scrolled out of view, and the items of closed menus and lists, as
    /// [`crate::NodeState::Offscreen`].
    pub offscreen: bool,
    pub max_nodes: usize,
    /// The most cells to read of one spreadsheet, from its visible top left. The focused cell is always read.
    pub max_cells: usize,
    /// Whether the caller has a faster source for the text of spreadsheet cells. A backend may then leave a cell's text
    /// out, and marks that cell with `has_unread_content`.
    #[serde(default)]
    pub may_omit_cell_text: bool,
    /// A node whose descendants the caller discards. A backend may skip them to save time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pruned_node: Option<NodeKey>,
    /// A virtualized list that can look up an item without scrolling also returns its item of exactly this name, as a
    /// placeholder node with the key [`NodeKey::for_virtualized_item`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub item_name: Option<String>,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self {
            root: None,
            offscreen: false,
            max_nodes: 5000,
            max_cells: 2000,
            may_omit_cell_text: false,
            pruned_node: None,
            item_name: None,
        }
    }
}
