//! The part of a window that keys act on, which can be read again without the rest.

use std::collections::HashSet;

use deskhand_core::{IndexedTree, Node, NodeState, Role, Tree};

/// A read of only the scope is worth its risk of a second read if it skips at least this many nodes.
const MIN_SKIPPED_NODES: usize = 80;

/// The app's own document around the focus, else the innermost list, tree or table, else the focused field. `None` if
/// that is most of the window.
pub fn find_focus_scope(tree: &IndexedTree) -> Option<usize> {
    let focus = tree.tree.find_focused_index()?;
    let find_enclosing = |is_match: fn(&Node) -> bool| {
        [focus].into_iter().chain(tree.ancestors(focus)).find(|&index| is_match(tree.node(index)))
    };
    let is_in_web_page = find_enclosing(|node| node.role == Role::Document && node.url.is_some()).is_some();
    let scope = find_enclosing(|node| node.role == Role::Document)
        .filter(|_| !is_in_web_page)
        .or_else(|| find_enclosing(|node| matches!(node.role, Role::List | Role::Tree | Role::Table)))
        .or(Some(focus).filter(|&focus| tree.node(focus).accepts_text()))?;
    let nodes = &tree.nodes()[tree.subtree(scope)];
    let skipped_count = tree.nodes().len() - nodes.iter().filter(|node| !node.is_sheet_cell()).count();
    (skipped_count >= MIN_SKIPPED_NODES && nodes.iter().all(|node| node.redaction.is_none())).then_some(scope)
}

/// Whether the focus is in a sheet, or in a text of the app's own document, so that typed text stays in `scope`.
pub fn is_editing_in_scope(tree: &IndexedTree, scope: usize) -> bool {
    tree.tree.find_focused_index().is_some_and(|focus| {
        let is_paragraph = tree.node(scope).role == Role::Document && focus != scope && tree.node(focus).accepts_text();
        tree.subtree(scope).contains(&focus) && (is_paragraph || is_sheet_focused(tree))
    })
}

pub fn is_sheet_focused(tree: &IndexedTree) -> bool {
    let focus = tree.tree.find_focused_index();
    focus.is_some_and(|focus| tree.nodes()[tree.subtree(focus)].iter().take(2).any(Node::is_sheet_cell))
}

/// `tree` with `fresh` in place of the subtree of `scope`. The sheet cells that `fresh` lacks are kept, without the focus.
pub fn replace_scope(tree: &IndexedTree, scope: usize, mut fresh: Tree) -> Tree {
    let (range, depth) = (tree.subtree(scope), tree.node(scope).depth);
    for table in range.clone().filter(|&index| tree.node(index).table.is_some()) {
        let Some(fresh_table) = fresh.find_index(&tree.node(table).key) else { continue };
        let fresh_cells = fresh.nodes[fresh.subtree(fresh_table)].iter().filter(|node| node.is_sheet_cell());
        let fresh_addresses: HashSet<String> = fresh_cells.map(|node| node.name.clone()).collect();
        let cells = tree.nodes()[tree.subtree(table)].iter();
        let kept = cells.filter(|node| node.is_sheet_cell() && !fresh_addresses.contains(&node.name));
        fresh.insert_subtree(
            fresh_table,
            kept.map(|node| Node { depth: 0, states: node.states - NodeState::Focused, ..node.clone() }),
        );
    }
    let mut merged = Tree { truncated: tree.tree.truncated || fresh.truncated, ..tree.tree.clone() };
    merged.nodes.splice(range, fresh.nodes.into_iter().map(|node| Node { depth: node.depth + depth, ..node }));
    merged
}
