//! The toolbars and sidebars around a window's content.

use deskhand_core::{IndexedTree, Node, NodeState, Role, WindowRect};

/// A bar with no more controls than this is short enough to be listed.
const MAX_UNFOLDED_CONTROLS: usize = 4;
const MAX_CONTROLS_BESIDE_LIST: usize = 16;

/// Whether the node at `index` is a toolbar, or a sidebar beside a document, whose controls a response need not list.
pub fn is_foldable(tree: &IndexedTree, index: usize, window: WindowRect) -> bool {
    let (node, content) = (tree.node(index), &tree.nodes()[tree.subtree(index)]);
    let bounds = node.bounds.unwrap_or_default();
    let is_toolbar = node.role == Role::Toolbar && bounds.to_i64().area() * 4 <= window.to_i64().area();
    let is_sidebar = || {
        let is_beside = |document: &Node| {
            let is_apart = |other: WindowRect| {
                2 * other.width() > 3 * bounds.width()
                    && (other.max_x() <= bounds.min_x() || bounds.max_x() <= other.min_x())
            };
            document.role == Role::Document && document.bounds.is_some_and(is_apart)
        };
        matches!(node.role, Role::Group | Role::ScrollArea)
            && bounds.height() * 2 >= window.height()
            && !content.iter().any(|part| part.accepts_text() && part.is(NodeState::Focused))
            && tree.ancestors(index).all(|ancestor| tree.node(ancestor).role != Role::Document)
            && tree.nodes().iter().any(is_beside)
    };
    // A list of folders, files or slides is content, wherever it lies, but a gallery among many controls is not.
    let is_control = |part: &usize| tree.node(*part).role.is_command() && tree.find_row(*part).is_none();
    let is_mostly_controls = tree.subtree(index).filter(is_control).count() > MAX_CONTROLS_BESIDE_LIST;
    let is_content = |part: &Node| {
        matches!(part.role, Role::Document | Role::Dialog | Role::Alert | Role::Table | Role::Tree | Role::Tab)
            || (part.role.is_item()
                && !part.is(NodeState::Offscreen)
                && !(is_mostly_controls && part.role == Role::ListItem && !part.is(NodeState::Focused)))
    };
    (is_toolbar || is_sidebar())
        && !content.iter().any(is_content)
        && content.iter().filter(|part| part.is_interactive()).count() > MAX_UNFOLDED_CONTROLS
}
