//! Recognizes the controls that an app has destroyed and created again.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use deskhand_core::{IndexedTree, Node, NodeState, Role};

/// How many nodes on each side of a control may say what it acts on.
const CONTEXT_RADIUS: usize = 12;

/// The node of `to` with the key and the identity of the node at `index` of `from`.
pub fn find_same_node(from: &IndexedTree, index: usize, to: &IndexedTree) -> Option<usize> {
    to.find_index(&from.node(index).key).filter(|&other| to.compute_identity(other) == from.compute_identity(index))
}

/// A hash of the role, name, row and column of the node, and of the containers and the page that it is in.
fn compute_signature(tree: &IndexedTree, index: usize) -> u64 {
    let (node, mut hasher) = (tree.node(index), DefaultHasher::new());
    (node.role, &node.name, &node.id, &node.url, node.cell.map(|cell| cell.column)).hash(&mut hasher);
    tree.find_row_label(index).hash(&mut hasher);
    for ancestor in tree.ancestors(index).map(|ancestor| tree.node(ancestor)).filter(|ancestor| ancestor.depth > 0) {
        // The name of a document is its title, which changes with its state.
        let name = Some(&ancestor.name).filter(|_| ancestor.role != Role::Document);
        (ancestor.role, name, &ancestor.url).hash(&mut hasher);
    }
    hasher.finish()
}

/// The index of each signature, or `None` if several nodes have it.
fn index_by_signature(tree: &IndexedTree) -> HashMap<u64, Option<usize>> {
    let mut indices = HashMap::new();
    for index in (0..tree.nodes().len()).filter(|&index| is_rebuildable(tree.node(index))) {
        indices.entry(compute_signature(tree, index)).and_modify(|found| *found = None).or_insert(Some(index));
    }
    indices
}

/// Visual nodes and sheet cells have their content or position as their key.
fn is_rebuildable(node: &Node) -> bool {
    node.depth > 0 && !node.is_visual() && !node.is_sheet_cell() && !node.is(NodeState::Offscreen)
}

/// The index in `before` and in `after` of each control that was replaced by an equal one. A control that has a
/// duplicate in either tree is never paired, since the replacement could be the duplicate's.
pub fn find_rebuilt_nodes(before: &IndexedTree, after: &IndexedTree) -> Vec<(usize, usize)> {
    let is_replaced = |from: &IndexedTree, index: usize, to: &IndexedTree| {
        is_rebuildable(from.node(index)) && find_same_node(from, index, to).is_none()
    };
    if !(0..before.nodes().len()).any(|index| is_replaced(before, index, after)) {
        return Vec::new();
    }
    let is_scrolled = |tree: &IndexedTree, index: usize| {
        let mut ancestors = tree.ancestors(index).map(|ancestor| tree.node(ancestor));
        ancestors.any(|ancestor| {
            // A page's scroll container has no role of its own.
            (ancestor.role.is_scrollable() || ancestor.role == Role::Group)
                && (ancestor.hidden_children > 0 || ancestor.has_unread_content)
        })
    };
    let new_indices = index_by_signature(after);
    let find_pair = |(signature, old): (u64, Option<usize>)| {
        let (old, new) = (old?, (*new_indices.get(&signature)?)?);
        // Outside a row, an equal control that has scrolled into view is another one.
        let is_unmoved = || {
            before.node(old).bounds == after.node(new).bounds
                && list_context_texts(before, old) == list_context_texts(after, new)
        };
        let is_same_control = before.find_row_label(old).is_some()
            || !(is_scrolled(before, old) || is_scrolled(after, new))
            || is_unmoved();
        (is_same_control && is_replaced(before, old, after) && is_replaced(after, new, before)).then_some((old, new))
    };
    let mut pairs: Vec<_> = index_by_signature(before).into_iter().filter_map(find_pair).collect();
    pairs.sort_unstable();
    pairs
}

/// The texts around the node at `index`, which tell a reader what it acts on. A row says that by itself.
pub fn list_context_texts(tree: &IndexedTree, index: usize) -> Vec<&str> {
    let nearby = &tree.nodes()[index.saturating_sub(CONTEXT_RADIUS)..tree.nodes().len().min(index + CONTEXT_RADIUS)];
    let is_context =
        |node: &&Node| matches!(node.role, Role::Text | Role::Heading) && tree.find_row_label(index).is_none();
    nearby.iter().filter(is_context).map(|node| node.name.as_str()).collect()
}
