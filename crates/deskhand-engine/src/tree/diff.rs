//! What changed between two reads of a window.

use std::collections::{HashMap, HashSet};

use deskhand_core::{IndexedTree, Node, NodeState, NodeStates, Role};

use enumset::enum_set;

use super::rebuild::{find_rebuilt_nodes, find_same_node};
use super::{filter_nodes, get_icon_label};

/// States that follow from the role, and so tell the model nothing.
pub const IMPLIED_STATES: NodeStates = enum_set!(
    NodeState::Focusable
        | NodeState::Editable
        | NodeState::Multiline
        | NodeState::Checkable
        | NodeState::Selectable
        | NodeState::Clickable
);

/// Indices are into the read that has the node.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NodeChange {
    Added(usize),
    Changed { before: usize, after: usize },
    Removed(usize),
}

impl NodeChange {
    /// In the later read, unless the node was removed.
    pub fn index(&self) -> usize {
        let (Self::Added(index) | Self::Changed { after: index, .. } | Self::Removed(index)) = *self;
        index
    }
}

/// The states whose change is reported. The focus is reported separately.
pub fn get_reported_states(node: &Node) -> NodeStates {
    node.states - IMPLIED_STATES - NodeState::Focused - NodeState::Uncertain
}

fn list_visible_nodes(tree: &IndexedTree) -> Vec<usize> {
    let is_in_view = |node: &Node| !node.is(NodeState::Offscreen);
    filter_nodes(tree).iter().map(|kept| kept.index).filter(|&index| is_in_view(tree.node(index))).collect()
}

/// Pairs the nodes that are in view in both of two reads, whether the app has kept or rebuilt them.
struct Counterparts<'a> {
    before: &'a IndexedTree,
    after: &'a IndexedTree,
    rebuilt_as: HashMap<usize, usize>,
    rebuilt_from: HashMap<usize, usize>,
}

impl<'a> Counterparts<'a> {
    fn new(before: &'a IndexedTree, after: &'a IndexedTree) -> Self {
        let rebuilt_as: HashMap<usize, usize> = find_rebuilt_nodes(before, after).into_iter().collect();
        Self { before, after, rebuilt_from: rebuilt_as.iter().map(|(&old, &new)| (new, old)).collect(), rebuilt_as }
    }

    fn find_new(&self, old: usize) -> Option<usize> {
        let kept = find_same_node(self.before, old, self.after);
        kept.filter(|&new| !self.after.node(new).is(NodeState::Offscreen)).or(self.rebuilt_as.get(&old).copied())
    }

    fn find_old(&self, new: usize) -> Option<usize> {
        let kept = find_same_node(self.after, new, self.before);
        kept.filter(|&old| !self.before.node(old).is(NodeState::Offscreen)).or(self.rebuilt_from.get(&new).copied())
    }
}

/// The lists, tables and parts of documents in `after` whose content has another order than in `before`.
pub fn find_reordered_containers(before: &IndexedTree, after: &IndexedTree) -> Vec<usize> {
    let counterparts = Counterparts::new(before, after);
    let is_collection = |node: &Node| matches!(node.role, Role::List | Role::Table | Role::Tree | Role::TabList);
    let pairs = list_visible_nodes(after).into_iter().filter(|&new| !after.node(new).is_sheet_cell());
    let pairs: Vec<_> = pairs.filter_map(|new| Some((counterparts.find_old(new)?, new))).collect();
    let find_container = |window: &[(usize, usize)]| {
        let &[(first_old, first), (second_old, second)] = window else { return None };
        let common = after
            .ancestors(first)
            .find(|&ancestor| first_old > second_old && after.subtree(ancestor).contains(&second))?;
        let mut path = [common].into_iter().chain(after.ancestors(common));
        let owner = path.find(|&index| is_collection(after.node(index)) || after.node(index).role == Role::Document)?;
        Some(if is_collection(after.node(owner)) { owner } else { common })
    };
    let mut containers: Vec<usize> = pairs.windows(2).filter_map(find_container).collect();
    containers.sort_unstable();
    containers.dedup();
    containers
}

pub fn diff_trees(before: &IndexedTree, after: &IndexedTree) -> Vec<NodeChange> {
    let (old, new) = (list_visible_nodes(before), list_visible_nodes(after));
    let counterparts = Counterparts::new(before, after);
    let get_content = |node: &Node| {
        (node.name.clone(), node.value.clone().unwrap_or_default(), node.value_length, get_icon_label(node))
    };
    let differs =
        |a: &Node, b: &Node| get_content(a) != get_content(b) || get_reported_states(a) != get_reported_states(b);
    let removed: Vec<usize> = old.iter().copied().filter(|&index| counterparts.find_new(index).is_none()).collect();
    // Rebuilt text has no ref to keep, so it is unchanged even if it has a duplicate.
    let mut removed_text: HashMap<&str, Vec<usize>> = HashMap::new();
    for &index in removed.iter().filter(|&&index| before.node(index).role == Role::Text) {
        removed_text.entry(&before.node(index).name).or_default().push(index);
    }
    let (mut changes, mut rebuilt) = (Vec::new(), HashSet::new());
    // A cell that was emptied is no longer shown, but that is a change.
    let mut present = new;
    present.extend(old.iter().filter_map(|&index| counterparts.find_new(index)));
    present.sort_unstable();
    present.dedup();
    for index in present {
        let node = after.node(index);
        match counterparts.find_old(index) {
            Some(previous) if differs(before.node(previous), node) => {
                changes.push(NodeChange::Changed { before: previous, after: index })
            }
            Some(_) => {}
            None => {
                match removed_text.get_mut(node.name.as_str()).filter(|_| node.role == Role::Text).and_then(Vec::pop) {
                    Some(same) => drop(rebuilt.insert(same)),
                    None => changes.push(NodeChange::Added(index)),
                }
            }
        }
    }
    // Which cells of a sheet were read says nothing about the sheet.
    let is_reported = |index: &usize| !rebuilt.contains(index) && !before.node(*index).is_sheet_cell();
    changes.extend(removed.into_iter().filter(is_reported).map(NodeChange::Removed));
    changes
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use deskhand_core::{CellPosition, NodeKey, Tree};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::NodeChange::{Added, Changed, Removed};
    use super::*;
    use crate::tree::parse_test_tree;

    /// The changes in the tree of `lines` when `setup` applies to both reads and `edit` only to the second.
    fn diff_after(lines: &str, setup: impl Fn(&mut [Node]), edit: impl FnOnce(&mut Vec<Node>)) -> Vec<NodeChange> {
        let mut before = parse_test_tree(lines).tree;
        setup(&mut before.nodes);
        let mut after = before.clone();
        edit(&mut after.nodes);
        diff_trees(&IndexedTree::new(before), &IndexedTree::new(after))
    }

    #[test]
    fn rebuilt_control_is_unchanged_unless_it_has_a_duplicate() {
        let rebuild = |nodes: &mut Vec<Node>| {
            nodes[1..].iter_mut().for_each(|node| node.key = NodeKey(format!("new {}", node.key.0).into()))
        };
        assert_eq!(diff_after("window W\n text Total\n button Go", |_| {}, rebuild), []);
        let changes = diff_after("window W\n button Go\n button Go", |_| {}, rebuild);
        assert_eq!(changes, [Added(1), Added(2), Removed(1), Removed(2)]);
        let rebuild_one_of_two = |nodes: &mut Vec<Node>| {
            nodes.pop();
            rebuild(nodes);
        };
        assert_eq!(diff_after("window W\n text Same\n text Same", |_| {}, rebuild_one_of_two), [Removed(1)]);
    }

    #[test]
    fn reused_row_replaces_its_controls() {
        let reuse_row = |nodes: &mut Vec<Node>| nodes[1].name = "Bob".into();
        let changes = diff_after("list L\n listitem Ann\n  button Call", |_| {}, reuse_row);
        assert_eq!(changes, [Added(1), Added(2), Removed(1), Removed(2)]);
    }

    #[test]
    fn only_nodes_in_view_are_compared() {
        let scroll = |nodes: &mut Vec<Node>| {
            nodes[1..3].iter_mut().for_each(|node| node.states ^= NodeState::Offscreen);
            nodes[3].name = "Renamed".into();
        };
        let hide_last_two =
            |nodes: &mut [Node]| nodes[2..].iter_mut().for_each(|node| node.states |= NodeState::Offscreen);
        assert_eq!(
            diff_after("window W\n button A\n button B\n button C", hide_last_two, scroll),
            [Added(2), Removed(1)]
        );
    }

    #[test]
    fn emptied_sheet_cell_is_changed_and_unread_one_is_not_removed() {
        let fill_cells = |nodes: &mut [Node]| {
            nodes[1..]
                .iter_mut()
                .for_each(|node| (node.cell, node.value) = (CellPosition::from_address(&node.name), Some("7".into())));
        };
        let edit = |nodes: &mut Vec<Node>| {
            nodes[1].value = None;
            nodes.pop();
        };
        assert_eq!(diff_after("table T\n cell A1\n cell A2", fill_cells, edit), [Changed { before: 1, after: 1 }]);
    }

    #[test]
    fn focus_is_not_a_change_but_length_of_long_value_is() {
        let edit =
            |nodes: &mut Vec<Node>| (nodes[1].states, nodes[2].value_length) = (NodeState::Focused.into(), Some(3000));
        assert_eq!(diff_after("window W\n textbox A\n textbox B", |_| {}, edit), [Changed { before: 2, after: 2 }]);
    }

    fn create_buttons(names: &BTreeMap<u8, String>) -> IndexedTree {
        let button = |(key, name): (&u8, &String)| Node {
            key: NodeKey(key.to_string().into()),
            role: Role::Button,
            name: name.clone(),
            ..Node::default()
        };
        IndexedTree::new(Tree { nodes: names.iter().map(button).collect(), ..Tree::default() })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), ..ProptestConfig::default() })]
        #[test]
        fn applying_changes_to_old_tree_gives_new_tree(
            old in prop::collection::btree_map(0..12u8, "[ab]", 0..12),
            new in prop::collection::btree_map(0..12u8, "[ab]", 0..12),
        ) {
            let (before, after) = (create_buttons(&old), create_buttons(&new));
            let key = |node: &Node| node.key.0.parse::<u8>().unwrap();
            let mut patched = old.clone();
            for change in diff_trees(&before, &after) {
                match change {
                    NodeChange::Removed(index) => prop_assert!(patched.remove(&key(before.node(index))).is_some()),
                    NodeChange::Added(index) | NodeChange::Changed { after: index, .. } => {
                        let node = after.node(index);
                        prop_assert_ne!(patched.insert(key(node), node.name.clone()), Some(node.name.clone()));
                    }
                }
            }
            prop_assert_eq!(patched, new);
        }
    }
}
