//! Filters out wrappers, decoration and text that only repeats a control's name.

use deskhand_core::{IndexedTree, Node, NodeState, Role};

/// The most characters of a name that a response shows, for anything but plain text.
pub const MAX_NAME_LENGTH: usize = 160;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FilteredNode {
    pub index: usize,
    /// The number of its ancestors that the filter keeps.
    pub depth: u32,
}

/// The nodes that a response lists, in reading order.
pub fn filter_nodes(tree: &IndexedTree) -> Vec<FilteredNode> {
    let count = tree.nodes().len();
    let (mut is_kept, mut kept_descendants) = (vec![false; count], vec![0usize; count]);
    for index in (0..count).rev() {
        is_kept[index] = should_keep_node(tree, index, kept_descendants[index]);
        if let Some(parent) = tree.parent(index) {
            kept_descendants[parent] += kept_descendants[index] + usize::from(is_kept[index]);
        }
    }
    let (mut depths, mut kept_ancestors) = (vec![0; count], vec![None; count]);
    for index in 0..count {
        kept_ancestors[index] =
            tree.parent(index).and_then(|parent| is_kept[parent].then_some(parent).or(kept_ancestors[parent]));
        is_kept[index] &=
            !kept_ancestors[index].is_some_and(|ancestor| is_caption(tree.node(index), tree.node(ancestor)));
        depths[index] = tree.parent(index).map_or(0, |parent| depths[parent] + u32::from(is_kept[parent]));
    }
    (0..count).filter(|&index| is_kept[index]).map(|index| FilteredNode { index, depth: depths[index] }).collect()
}

fn is_caption(node: &Node, ancestor: &Node) -> bool {
    (node.role, ancestor.role) == (Role::Text, Role::Group)
        && node.name == ancestor.name
        && node.value.is_none()
        && !node.is(NodeState::Clickable)
}

/// Whether the node only repeats the name of the control inside it.
fn is_redundant_wrapper(tree: &IndexedTree, index: usize) -> bool {
    let node = tree.node(index);
    let is_plain = node.value.is_none() && !node.is(NodeState::Selected) && !node.is(NodeState::Focused);
    is_plain
        && !node.name.is_empty()
        && tree.find_wrapped_control(index).is_some_and(|control| tree.node(control).name == node.name)
}

fn should_keep_node(tree: &IndexedTree, index: usize, kept_descendants: usize) -> bool {
    use Role::*;
    let node = tree.node(index);
    let has_name = !node.name.trim().is_empty();
    let has_value = node.value.as_deref().is_some_and(|value| !value.is_empty());
    match node.role {
        Window | Dialog if node.depth == 0 => false,
        Separator | ScrollBar => false,
        _ if node.hidden_children > 0 && node.role.is_scrollable() => true,
        Text | Group if kept_descendants == 0 && !has_value && is_part_of_item_name(tree, index) => false,
        Cell if node.is_sheet_cell() => has_value || node.is(NodeState::Focused),
        Group | Toolbar | Cell if is_redundant_wrapper(tree, index) && kept_descendants > 0 => false,
        Cell | ColumnHeader | RowHeader => (has_name || has_value) && !repeats_neighbor(tree, index),
        Text | Image | Heading | Tooltip => has_value || (has_name && !repeats_neighbor(tree, index)),
        Row => node.is(NodeState::Selected) || (has_name && kept_descendants == 0),
        Menu | MenuItem | Tab
            if !has_name && (node.role == Menu || kept_descendants > 0 || node.is(NodeState::Disabled)) =>
        {
            false
        }
        TabList | Toolbar if kept_descendants == 1 && !has_name => false,
        _ if node.is_interactive() => true,
        ListItem => (has_name && !repeats_neighbor(tree, index)) || kept_descendants > 1,
        Group | ScrollArea | Window => {
            has_value || (has_name && kept_descendants != 1 && !repeats_neighbor(tree, index))
        }
        ProgressBar | Terminal => true,
        _ => kept_descendants > 0 || has_name || has_value,
    }
}

/// Whether the name of the node is one of the comma-separated parts of its item's name, as in a list of messages.
fn is_part_of_item_name(tree: &IndexedTree, index: usize) -> bool {
    let is_item = |node: &&Node| matches!(node.role, Role::ListItem | Role::TreeItem);
    let item = tree.ancestors(index).map(|ancestor| tree.node(ancestor)).find(is_item);
    let item = item.filter(|item| item.name.contains(", ") && item.name.chars().count() <= MAX_NAME_LENGTH);
    item.is_some_and(|item| format!(", {}, ", item.name).contains(&format!(", {}, ", tree.node(index).name.trim())))
}

/// Whether its parent, or the field that it labels, already has the same text.
fn repeats_neighbor(tree: &IndexedTree, index: usize) -> bool {
    let name = tree.node(index).name.trim();
    let has_same_text = |other: &Node| other.name.trim() == name || other.value.as_deref() == Some(name);
    let mut kept_ancestors = tree.ancestors(index).take(3).map(|ancestor| tree.node(ancestor));
    let nearby = &tree.nodes()[index.saturating_sub(3)..tree.nodes().len().min(index + 5)];
    let is_labelled = |other: &Node| {
        (other.role.is_field() || matches!(other.role, Role::CheckBox | Role::Radio | Role::Switch))
            && other.name.trim().trim_end_matches([':', '：']) == name.trim_end_matches([':', '：'])
    };
    kept_ancestors.any(|ancestor| {
        ancestor.depth > 0 && !matches!(ancestor.role, Role::Group | Role::Row) && has_same_text(ancestor)
    }) || (tree.node(index).role == Role::Text && nearby.iter().any(is_labelled))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::{describe_node, parse_test_tree};

    #[test]
    fn wrappers_and_repeated_labels_are_removed() {
        let window = parse_test_tree(
            "window W\n group\n  toolbar Tools\n   button\n    text Go\n   separator\n  text Name:\n  textbox Name\n text Hi",
        );
        let lines: Vec<_> = filter_nodes(&window).iter().map(|kept| (kept.index, kept.depth)).collect();
        assert_eq!(lines, [(2, 0), (3, 1), (7, 0), (8, 0)]);
    }

    #[test]
    fn name_appears_only_once() {
        let describe_all = |lines: &str| {
            let window = parse_test_tree(lines);
            filter_nodes(&window).iter().map(|kept| describe_node(window.node(kept.index))).collect::<Vec<_>>()
        };
        let frame = "window W\n group Date\n  text Date\n  checkbox Short";
        assert_eq!(describe_all(frame), [r#"group "Date""#, r#"checkbox "Short""#]);
        assert_eq!(describe_all("window W\n group Font\n  textbox\n  button"), [r#"textbox "Font""#, "button"]);
        assert_eq!(describe_all("window W\n cell Choose\n  link Choose"), [r#"link "Choose""#]);
    }
}
