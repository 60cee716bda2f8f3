//! Pure functions over trees: queries, filtering, diffs and coordinate transforms.

mod chrome;
mod completeness;
mod diff;
mod filter;
mod focus_scope;
mod painted_text;
mod query;
mod rebuild;
mod row;
mod text_match;
mod viewport;

pub use chrome::is_foldable;
pub use completeness::{assess_completeness, find_scroll_container, has_truncated_text, is_hidden_input};
use deskhand_core::Node;
use deskhand_core::text::quote_truncated;
pub use diff::{IMPLIED_STATES, NodeChange, diff_trees, find_reordered_containers, get_reported_states};
pub use filter::{MAX_NAME_LENGTH, filter_nodes};
pub use focus_scope::{find_focus_scope, is_editing_in_scope, is_sheet_focused, replace_scope};
pub use painted_text::{is_misread, is_misspelling, may_have_painted_text};
pub use query::{ElementQuery, MatchQuality, retain_if_any_match};
pub use rebuild::{find_rebuilt_nodes, list_context_texts};
pub use row::list_row_cells;
pub use text_match::{count_occurrences, count_occurrences_in_node, find_confirming_lines};
pub use viewport::{Viewport, scale_rect};

/// A control as a message names it: `button "Save"`.
pub fn describe_node(node: &Node) -> String {
    if node.name.is_empty() {
        node.role.to_string()
    } else {
        format!("{} {}", node.role, quote_truncated(&node.name, 60))
    }
}

/// For a command without a name, what its app calls it: its id and the name of its icon.
pub fn get_icon_label(node: &Node) -> Option<String> {
    let parts = Vec::from_iter([node.id.as_deref(), node.icon.as_deref()].into_iter().flatten());
    (node.name.is_empty() && node.role.is_command() && !parts.is_empty()).then(|| parts.join(" "))
}

/// Parses one node from each line, as `role name`, indented by one space for each level.
#[cfg(test)]
pub fn parse_test_tree(lines: &str) -> deskhand_core::IndexedTree {
    use deskhand_core::{IndexedTree, NodeKey, Tree};
    let parse_node = |(index, line): (usize, &str)| {
        let (role, name) = line.trim_start().split_once(' ').unwrap_or((line.trim_start(), ""));
        let depth = (line.len() - line.trim_start().len()) as u32;
        let key = NodeKey(index.to_string().into());
        Node { key, depth, role: role.parse().unwrap(), name: name.into(), ..Node::default() }
    };
    IndexedTree::new(Tree { nodes: lines.lines().enumerate().map(parse_node).collect(), ..Tree::default() })
}
