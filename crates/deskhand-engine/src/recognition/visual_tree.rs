//! Queries about a tree that has both accessibility nodes and visual nodes.

use deskhand_core::text::normalize_for_matching;
use deskhand_core::{Node, NodeKey, NodeSource, NodeState, Role, Tree, WindowPoint, WindowRect};

use super::{VisualElement, VisualElementKind};
use crate::snapshot::WindowSnapshot;

/// The whole window if it has no tree, else each canvas that covers at least a quarter of it.
pub fn find_opaque_regions(snapshot: &WindowSnapshot) -> Vec<WindowRect> {
    let window = snapshot.window.area();
    let accessible_nodes = || snapshot.nodes().iter().enumerate().filter(|(_, node)| !node.is_visual());
    if accessible_nodes().all(|(_, node)| node.depth == 0 || (node.role == Role::Group && node.name.is_empty())) {
        return if snapshot.tree.truncated { Vec::new() } else { vec![window] };
    }
    let canvases = accessible_nodes().filter(|(_, node)| node.role == Role::Canvas);
    let regions = canvases.filter_map(|(index, _)| snapshot.compute_visible_bounds(index));
    let regions: Vec<_> = regions.filter(|region| region.to_i64().area() * 4 >= window.to_i64().area()).collect();
    // Stacked canvases show one image, which is read once.
    let is_covered = |index: usize, region: &WindowRect| {
        let mut others = regions.iter().enumerate();
        others.any(|(other_index, other)| other.contains_rect(region) && (other != region || other_index < index))
    };
    regions
        .iter()
        .enumerate()
        .filter(|(index, region)| !is_covered(*index, region))
        .map(|(_, region)| *region)
        .collect()
}

/// The cells and texts whose content the tree has, so that OCR would only repeat it. A canvas may paint over them.
pub fn list_accessible_text_regions(snapshot: &WindowSnapshot) -> impl Iterator<Item = WindowRect> {
    let indices = (0..snapshot.nodes().len()).filter(|&index| !snapshot.node(index).is_visual());
    let is_painted = |&index: &usize| matches!(snapshot.node(index).role, Role::Canvas | Role::Image);
    let painted =
        Vec::from_iter(indices.clone().filter(is_painted).filter_map(|it| snapshot.compute_visible_bounds(it)));
    let has_text = |node: &Node| match node.role {
        Role::Cell | Role::Text if !node.is_sheet_cell() => !node.name.is_empty(),
        Role::Cell | Role::TextBox => node.value.as_ref().is_some_and(|value| !value.is_empty()),
        _ => false,
    };
    indices
        .filter(move |&index| snapshot.subtree(index).len() == 1 && has_text(snapshot.node(index)))
        .filter_map(|index| snapshot.compute_visible_bounds(index))
        .filter(move |bounds| !painted.iter().any(|other| other.intersects(bounds)))
}

/// The tree of `snapshot` with `nodes` in place of its visual nodes. Text inside a password field is omitted, and with
/// `omits_duplicates` so is text that an accessibility node already has.
pub fn replace_visual_nodes(snapshot: &WindowSnapshot, nodes: &[Node], omits_duplicates: bool) -> Tree {
    let opaque_regions = find_opaque_regions(snapshot);
    let accessible = (0..snapshot.nodes().len()).filter(|&index| !snapshot.node(index).is_visual());
    let accessible: Vec<_> =
        accessible.filter_map(|index| Some((snapshot.node(index), snapshot.compute_visible_bounds(index)?))).collect();
    let is_kept = |node: &Node| {
        let (center, text) = (node.bounds.unwrap_or_default().center(), normalize_for_matching(&node.name));
        let is_opaque = opaque_regions.iter().any(|region| region.contains(center));
        let has_same_text = |other: &str| {
            let other = normalize_for_matching(other);
            other.contains(&text) || (!other.is_empty() && text.contains(&other))
        };
        let is_duplicate = |other: &Node| {
            // One character on a command is most likely its icon.
            let is_icon = text.chars().count() == 1 && other.role.is_command();
            other.depth > 0
                && (is_icon || has_same_text(&other.name) || other.value.as_deref().is_some_and(has_same_text))
        };
        let mut overlapping = accessible.iter().filter(|(_, bounds)| bounds.contains(center)).map(|(other, _)| *other);
        (is_opaque || !text.is_empty() || node.role == Role::Image)
            && !(omits_duplicates && is_opaque && is_tree_text(node, &accessible))
            && !overlapping
                .any(|other| other.is(NodeState::Password) || (omits_duplicates && !is_opaque && is_duplicate(other)))
    };
    let mut tree = snapshot.tree.clone();
    tree.nodes.retain(|node| !node.is_visual());
    if tree.nodes.is_empty() {
        let key = NodeKey("visual:window".into());
        tree.nodes.push(Node { key, role: Role::Window, source: NodeSource::Visual, ..Node::default() });
    }
    // A text container and its line are kept or omitted together.
    let subtrees = nodes.chunk_by(|_, next| next.depth > 0).filter(|subtree| subtree.iter().take(2).all(is_kept));
    tree.nodes.extend(subtrees.flatten().map(|node| Node { depth: node.depth + 1, ..node.clone() }));
    tree
}

/// Whether the OCR `line` only repeats texts among `accessible`, which lie over or under a transparent canvas.
fn is_tree_text(line: &Node, accessible: &[(&Node, WindowRect)]) -> bool {
    let bounds = line.bounds.unwrap_or_default();
    let texts = accessible.iter().filter(|(node, own)| node.role == Role::Text && own.intersects(&bounds));
    let Some(covered) = texts.clone().map(|(_, own)| *own).reduce(|a, b| a.union(&b)) else { return false };
    let known: String = texts.map(|(node, _)| node.name.as_str()).collect();
    let (words, margin) = (line.name.split_whitespace(), bounds.height() / 2);
    // OCR misreads a word now and then, and a timer may have changed between the two reads.
    covered.inflate(margin, margin).contains_rect(&bounds)
        && 2 * words.clone().filter(|word| known.contains(word)).count() >= words.count().max(1)
}

/// The indices of the lines that OCR read, in reading order. The text of a password field is not among them.
pub fn list_ocr_lines(snapshot: &WindowSnapshot) -> impl Iterator<Item = usize> {
    let is_line = |node: &Node| {
        !node.name.is_empty() && VisualElement::from_key(&node.key).is_some_and(|it| it.kind == VisualElementKind::Line)
    };
    (0..snapshot.nodes().len()).filter(move |&index| is_line(snapshot.node(index)))
}

/// Every node that a click at `point` may be meant for, if a visual node is there. Visual nodes overlap, and one must
/// not hide another, or an accessibility node, from the policy.
pub fn find_visual_receivers(snapshot: &WindowSnapshot, point: WindowPoint) -> Vec<usize> {
    let get_bounds = |index: usize| snapshot.compute_visible_bounds(index);
    let at_point = (0..snapshot.nodes().len()).filter(|&index| get_bounds(index).is_some_and(|it| it.contains(point)));
    let (mut receivers, accessible): (Vec<_>, Vec<_>) = at_point.partition(|&index| snapshot.node(index).is_visual());
    if !receivers.is_empty() {
        let smallest = accessible.into_iter().rev().min_by_key(|&index| get_bounds(index).map(|it| it.to_i64().area()));
        receivers.retain(|&index| snapshot.node(index).depth == 1);
        receivers.extend(smallest.map(|index| snapshot.find_owning_control(index)));
    }
    receivers
}

/// Whether the node does not identify the receiver of keys, because it is visual or contains an opaque region.
pub fn hides_focus(snapshot: &WindowSnapshot, index: usize) -> bool {
    let node = snapshot.node(index);
    node.is_visual()
        || (matches!(node.role, Role::Canvas | Role::Group | Role::Window) && !find_opaque_regions(snapshot).is_empty())
}

/// Whether `current`, from a plain read, is consistent with the visual node `previous` at the same point. A plain read
/// has no nodes for parts of a line, for image matches, or for text on an accessibility node.
pub fn is_same_visual_target(previous: &Node, current: &Node) -> bool {
    match VisualElement::from_key(&previous.key).map(|element| element.kind) {
        Some(VisualElementKind::ImageMatch) => true,
        _ if !current.is_visual() => previous.name.is_empty() || (current.depth > 0 && current.role != Role::Canvas),
        Some(VisualElementKind::Words | VisualElementKind::Fragment) => {
            normalize_for_matching(&current.name).contains(&normalize_for_matching(&previous.name))
        }
        _ => previous.name == current.name,
    }
}
