//! What a read of a tree left out.

use std::collections::BTreeMap;
use std::ops::Range;

use deskhand_core::{IndexedTree, Node, NodeState, Role, VALUE_LIMIT};

use super::describe_node;
use crate::api::{Completeness, Omission};

/// Backends trim a name after truncating it, so a truncated name can be this much shorter than [`VALUE_LIMIT`].
const MAX_TRIMMED_LENGTH: usize = 8;

/// A text area whose shorter side is at most this long, in screen units, cannot show its text.
const MAX_HIDDEN_INPUT_SIZE: i32 = 6;

/// Whether the node at `index` is the hidden field through which a page's code editor takes keys. Its value is at most a
/// part of the editor's text.
pub fn is_hidden_input(tree: &IndexedTree, index: usize) -> bool {
    let node = tree.node(index);
    // Firefox may report the text area as one line. A real field of one line may be narrow, but is never flat.
    let is_too_small = match node.is(NodeState::Multiline) {
        true => node.bounds.is_none_or(|bounds| bounds.width().min(bounds.height()) <= MAX_HIDDEN_INPUT_SIZE),
        false => node.bounds.is_some_and(|bounds| bounds.width().max(bounds.height()) <= MAX_HIDDEN_INPUT_SIZE),
    };
    node.role == Role::TextBox
        && is_too_small
        && node.states.is_disjoint(NodeState::Offscreen | NodeState::Password)
        && tree.ancestors(index).any(|ancestor| tree.node(ancestor).url.is_some())
}

/// Whether `node` has only the start of its value, or of the plain text in its name.
pub fn has_truncated_text(node: &Node) -> bool {
    let truncated_lengths = VALUE_LIMIT - MAX_TRIMMED_LENGTH..=VALUE_LIMIT;
    node.value_length.is_some()
        || (node.role == Role::Text && node.has_unread_content)
        || truncated_lengths.contains(&node.name.chars().count())
}

/// The closest node, from `index` upwards, that scrolls. `None` inside a menu or combo box, whose items are hidden
/// because it is closed and are not content of the window.
pub fn find_scroll_container(tree: &IndexedTree, index: usize) -> Option<usize> {
    let list_path = || [index].into_iter().chain(tree.ancestors(index));
    let is_popup = |ancestor: usize| matches!(tree.node(ancestor).role, Role::MenuBar | Role::Menu | Role::ComboBox);
    list_path().find(|&ancestor| tree.node(ancestor).role.is_scrollable()).filter(|_| !list_path().any(is_popup))
}

/// What the nodes in `range` leave out. `has_unrecognized_regions` means that OCR could not read part of the window.
pub fn assess_completeness(tree: &IndexedTree, range: Range<usize>, has_unrecognized_regions: bool) -> Completeness {
    // For each container, its count of hidden children; `None` if it has content that was not even counted.
    let mut containers: BTreeMap<usize, Option<u32>> = BTreeMap::new();
    for index in range.clone() {
        let node = tree.node(index);
        if is_hidden_input(tree, index) {
            containers.insert(index, None);
        } else if node.has_unread_content && node.role != Role::Text {
            containers.insert(find_scroll_container(tree, index).unwrap_or(index), None);
        } else if let Some(container) = (node.hidden_children > 0).then(|| find_scroll_container(tree, index)).flatten()
        {
            let count = containers.entry(container).or_insert(Some(0));
            *count = count.map(|count| count.saturating_add(node.hidden_children));
        }
    }
    let lacks_tree = tree.tree.unavailable_reason.is_some() && !tree.nodes().iter().any(Node::is_visual);
    let mut completeness = Completeness::default();
    completeness.extend(tree.tree.truncated.then_some(Omission::ReadLimit));
    completeness.extend((has_unrecognized_regions || lacks_tree).then_some(Omission::Unrecognized));
    completeness.extend(tree.nodes()[range].iter().any(has_truncated_text).then_some(Omission::LongText));
    completeness.extend(containers.into_iter().map(|(index, count)| match (describe_node(tree.node(index)), count) {
        (container, Some(count)) => Omission::OutOfView { container, count },
        (container, None) => Omission::UnreadContent { container },
    }));
    completeness
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::parse_test_tree;

    fn describe(edit: impl FnOnce(&mut [Node]), range: Range<usize>) -> Option<String> {
        let mut tree =
            parse_test_tree("window W\n document Page\n  group\n  combobox Size\n   list\n group\n text Note");
        edit(&mut tree.tree.nodes);
        assess_completeness(&tree, range, false).describe_omissions()
    }

    #[test]
    fn hidden_children_add_up_in_their_scroll_container() {
        let edit = |nodes: &mut [Node]| (nodes[1].hidden_children, nodes[2].hidden_children) = (2, 3);
        assert_eq!(describe(edit, 0..7).unwrap(), r#"5 out of view in document "Page""#);
    }

    #[test]
    fn closed_popups_and_hidden_panes_are_not_omissions() {
        assert_eq!(describe(|nodes| nodes[3..6].iter_mut().for_each(|node| node.hidden_children = 4), 0..7), None);
    }

    #[test]
    fn uncounted_content_takes_precedence_over_a_count() {
        let edit = |nodes: &mut [Node]| (nodes[1].has_unread_content, nodes[2].hidden_children) = (true, 3);
        assert_eq!(describe(edit, 0..7).unwrap(), r#"the rest of document "Page""#);
    }

    #[test]
    fn only_nodes_in_range_count() {
        let edit = |nodes: &mut [Node]| nodes[6].name = "x".repeat(VALUE_LIMIT);
        assert_eq!(describe(edit, 0..7).unwrap(), "the end of long text");
        assert_eq!(describe(edit, 1..5), None);
    }
}
