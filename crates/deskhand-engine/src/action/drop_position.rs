//! Dropping before or after an item: where to release the button, and whether the order shows the result.

use deskhand_core::text::quote_truncated;
use deskhand_core::{Role, WindowPoint, WindowRect, point2};
use euclid::vec2;

use super::postcondition::Verification;
use crate::api::{Edge, WindowId};
use crate::locator::{DesktopSnapshot, ResolvedTarget};
use crate::snapshot::WindowSnapshot;

/// The names of the dragged item and of the one beside which it must lie. A list may rebuild its items on a drop.
#[derive(Clone)]
pub struct ExpectedOrder {
    window: WindowId,
    role: Role,
    dragged: String,
    anchor: String,
    edge: Edge,
}

/// The visible items of one list, in the order of their positions.
struct ItemLine {
    items: Vec<(usize, WindowRect)>,
    is_horizontal: bool,
}

impl ItemLine {
    /// The nodes like the one at `anchor` that share its column, or else its row.
    fn around(snapshot: &WindowSnapshot, anchor: usize) -> Option<Self> {
        let (node, own) = (snapshot.node(anchor), snapshot.compute_visible_bounds(anchor)?);
        let is_peer =
            |&index: &usize| (snapshot.node(index).role, snapshot.node(index).depth) == (node.role, node.depth);
        let list_items = |container: usize, is_horizontal: bool| {
            let peers = snapshot.subtree(container).filter(is_peer);
            let mut items: Vec<_> =
                peers.filter_map(|index| Some((index, snapshot.compute_visible_bounds(index)?))).collect();
            items.retain(|(_, bounds)| match is_horizontal {
                true => bounds.y_range().contains(&own.center().y),
                false => bounds.min_x() < own.max_x() && own.min_x() < bounds.max_x(),
            });
            items.sort_by_key(|(_, bounds)| if is_horizontal { bounds.min_x() } else { bounds.min_y() });
            Self { items, is_horizontal }
        };
        // The cells of a row are the columns of one item.
        let axes: &[bool] = if node.role == Role::Cell { &[false] } else { &[false, true] };
        let mut lines =
            snapshot.ancestors(anchor).flat_map(|container| axes.iter().map(move |&axis| (container, axis)));
        let line =
            lines.find_map(|(container, axis)| Some(list_items(container, axis)).filter(|line| line.items.len() > 1));
        Some(line.unwrap_or(Self { items: vec![(anchor, own)], is_horizontal: false }))
    }

    /// The nodes like the one at `anchor` in its list, row by row, for a list that wraps its items.
    fn from_grid(snapshot: &WindowSnapshot, anchor: usize) -> Option<Self> {
        let node = snapshot.node(anchor);
        let list = snapshot.ancestors(anchor).find(|&ancestor| snapshot.node(ancestor).role == Role::List)?;
        let is_peer =
            |&index: &usize| (snapshot.node(index).role, snapshot.node(index).depth) == (node.role, node.depth);
        let peers = snapshot.subtree(list).filter(is_peer);
        let mut items: Vec<_> =
            peers.filter_map(|index| Some((index, snapshot.compute_visible_bounds(index)?))).collect();
        items.sort_by_key(|(_, bounds)| (bounds.min_y(), bounds.min_x()));
        Some(Self { items, is_horizontal: true })
    }

    fn find_position(&self, snapshot: &WindowSnapshot, name: &str) -> Option<usize> {
        self.items.iter().position(|(index, _)| snapshot.node(*index).name == name)
    }
}

/// The point at which a drop of `start` inserts it at `edge` of `end`.
pub fn compute_edge_point(start: &ResolvedTarget, end: &ResolvedTarget, edge: Edge) -> Option<WindowPoint> {
    let (snapshot, index) = (&end.snapshot, end.index?);
    let line = ItemLine::around(snapshot, index)?;
    let position = line.items.iter().position(|(item, _)| *item == index)?;
    let origin = start.node().and_then(|node| line.find_position(snapshot, &node.name));
    // A page's list may swap an item as soon as the pointer enters it, so the pointer stops in the item before it.
    let (position, edge) = match (origin.filter(|_| end.find_document().is_some()), edge) {
        (Some(origin), Edge::Before) if origin < position => (position - 1, Edge::After),
        (Some(origin), Edge::After) if origin > position => (position + 1, Edge::Before),
        _ => (position, edge),
    };
    let (item, visible) = line.items[position];
    // The text of an item has a margin to the item's edge.
    let mut enclosing = snapshot.ancestors(item).take(2).filter(|_| !snapshot.node(item).role.is_item());
    let row = enclosing.find(|&ancestor| snapshot.node(ancestor).role.is_item());
    let bounds = row.and_then(|row| snapshot.compute_visible_bounds(row)).unwrap_or(visible);
    let select = |min: i32, max: i32| {
        let inset = ((max - min) / 8).max(1);
        if edge == Edge::Before { min + inset } else { max - 1 - inset }
    };
    Some(match line.is_horizontal {
        true => point2(select(bounds.min_x(), bounds.max_x()), visible.center().y),
        false => point2(visible.center().x, select(bounds.min_y(), bounds.max_y())),
    })
}

/// For two items of one list in a page, a point just past the center of `end`. A sortable list moves the dragged item
/// only once the pointer has crossed that center.
pub fn compute_swap_point(start: &ResolvedTarget, end: &ResolvedTarget) -> Option<WindowPoint> {
    let (from, to) = (start.accessible_node()?, end.accessible_node()?);
    let (bounds, origin) = (end.compute_clickable_bounds()?, from.bounds?.center());
    let is_peer = (from.role, from.depth) == (to.role, to.depth) && end.find_document().is_some();
    // A hit test may have chosen another point, since something covers the center.
    let is_at_center = end.point.is_none() && end.compute_click_point() == Some(bounds.center());
    let direction = bounds.center() - origin;
    let shift = vec2(direction.x.signum() * bounds.width() / 8, direction.y.signum() * bounds.height() / 8);
    (is_peer && is_at_center).then(|| bounds.center() + shift)
}

impl ExpectedOrder {
    /// `None` unless both items have a name.
    pub fn new(start: &ResolvedTarget, end: &ResolvedTarget, edge: Edge) -> Option<Self> {
        let (dragged, anchor) = (start.accessible_node()?.name.clone(), end.accessible_node()?.name.clone());
        let (window, role) = (end.window().id(), end.node()?.role);
        (!dragged.is_empty() && !anchor.is_empty()).then_some(Self { window, role, dragged, anchor, edge })
    }

    pub fn verify(&self, after: &DesktopSnapshot) -> Verification {
        let find_positions = || {
            let snapshot = after.get(self.window)?;
            let mut anchors = (0..snapshot.nodes().len())
                .filter(|&index| snapshot.node(index).role == self.role && snapshot.node(index).name == self.anchor);
            let anchor = anchors.next().filter(|_| anchors.next().is_none())?;
            let find_in = |line: ItemLine| {
                line.find_position(snapshot, &self.dragged).zip(line.find_position(snapshot, &self.anchor))
            };
            find_in(ItemLine::around(snapshot, anchor)?).or_else(|| find_in(ItemLine::from_grid(snapshot, anchor)?))
        };
        let Some((dragged, anchor)) = find_positions() else {
            return Verification::Inconclusive("the two items are not in view in one list".into());
        };
        let holds = if self.edge == Edge::Before { dragged + 1 == anchor } else { anchor + 1 == dragged };
        let relation = format!("directly {} {}", self.edge, quote_truncated(&self.anchor, 60));
        Verification::from_bool(holds, format!("it is {relation}"), format!("it is not {relation}"))
    }
}
