//! Names for controls that their app left nameless.

use super::indexed_tree::MAX_WRAPPER_SIZE;
use crate::{IndexedTree, Node, NodeState, Role, WindowRect};

/// The largest distance between a field and its label, in screen units.
const MAX_LABEL_DISTANCE: i32 = 240;

/// The name that a user would give the node at `index`, if it has none.
pub(super) fn infer_name(tree: &IndexedTree, index: usize) -> Option<String> {
    if !tree.node(index).name.trim().is_empty() {
        return None;
    }
    let source = find_content_label(tree, index).or_else(|| tree.find_adjacent_label(index));
    source.or_else(|| find_named_wrapper(tree, index)).map(|source| tree.node(source).name.clone())
}

fn find_content_label(tree: &IndexedTree, index: usize) -> Option<usize> {
    let node = tree.node(index);
    let is_named_by_content = node.role.is_command()
        || matches!(node.role, Role::Tab | Role::Menu | Role::ColumnHeader | Role::Cell | Role::TreeItem)
        || (node.role == Role::ListItem && node.is(NodeState::Selectable));
    let is_label = |node: &Node| matches!(node.role, Role::Text | Role::Image) && !node.name.trim().is_empty();
    tree.subtree(index).skip(1).take(8).find(|&descendant| is_named_by_content && is_label(tree.node(descendant)))
}

/// LibreOffice names the container of a field or a button instead of the control.
fn find_named_wrapper(tree: &IndexedTree, index: usize) -> Option<usize> {
    let role = tree.node(index).role;
    if !role.is_field() && role != Role::Button {
        return None;
    }
    let wrapper =
        tree.ancestors(index).take(MAX_WRAPPER_SIZE).find(|&ancestor| !tree.node(ancestor).name.is_empty())?;
    let Node { role, depth, .. } = tree.node(wrapper);
    let is_wrapper = matches!(role, Role::Group | Role::Toolbar) && tree.find_wrapped_control(wrapper) == Some(index);
    (is_wrapper && *depth > 0).then_some(wrapper)
}

impl IndexedTree {
    /// The closest text to the left of, or directly above, the field or switch at `index`.
    pub fn find_adjacent_label(&self, index: usize) -> Option<usize> {
        let node = self.node(index);
        let field = node.bounds.filter(|_| node.role.is_field() || node.role == Role::Switch)?;
        let nearby = index.saturating_sub(8)..self.nodes().len().min(self.subtree(index).end + 4);
        let labels = nearby.filter(|&other| {
            matches!(self.node(other).role, Role::Text | Role::RowHeader) && is_label_text(&self.node(other).name)
        });
        let distances =
            labels.filter_map(|label| Some((measure_label_distance(self.node(label).bounds?, field)?, label)));
        distances.min().map(|(_, label)| label)
    }
}

/// A sentence or a number beside a field does not name the field.
fn is_label_text(text: &str) -> bool {
    let text = text.trim();
    text.chars().count() <= 60 && !text.ends_with(['.', '。', '!', '！']) && text.chars().any(char::is_alphabetic)
}

/// The distance from `label` to `field`, if the label lies to its left or directly above it. Left ranks before above.
fn measure_label_distance(label: WindowRect, field: WindowRect) -> Option<i32> {
    let is_same_line = label.y_range().contains(&field.center().y) && label.height() * 3 >= field.height();
    let (horizontal_gap, vertical_gap) = (field.min_x() - label.max_x(), field.min_y() - label.max_y());
    if is_same_line && (-2..MAX_LABEL_DISTANCE).contains(&horizontal_gap) {
        return Some(horizontal_gap);
    }
    let is_left_aligned = (label.min_x() - field.min_x()).abs() < 12;
    (is_left_aligned && (-2..16).contains(&vertical_gap)).then_some(MAX_LABEL_DISTANCE + vertical_gap)
}
