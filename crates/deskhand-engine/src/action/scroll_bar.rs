//! Long scrolls by the value of a scroll bar. That takes one request, and GTK 4 loses its position in a burst of notches.

use deskhand_core::{NativeAction, Result, Role};

use super::executor::ActionExecutor;
use crate::locator::ResolvedTarget;

/// The largest gap between an area and its scroll bar.
const MAX_GAP: i32 = 24;

pub(super) struct ScrollBar {
    target: ResolvedTarget,
    /// In the toolkit's own unit, such as pixels or rows.
    pub value: f64,
}

impl ScrollBar {
    /// The vertical scroll bar in or beside `area`.
    pub fn find(area: &ResolvedTarget) -> Option<Self> {
        let (snapshot, view) = (&area.snapshot, area.compute_clickable_bounds()?);
        let scope = snapshot.subtree(snapshot.ancestors(area.index?).take(2).last()?);
        scope.filter(|&index| snapshot.node(index).role == Role::ScrollBar).find_map(|index| {
            let (node, bounds) = (snapshot.node(index), snapshot.node(index).bounds?);
            let is_own = bounds.height() > bounds.width()
                && (bounds.center().x - view.max_x()).abs() <= MAX_GAP
                && view.y_range().contains(&bounds.center().y);
            let value = node.value.as_ref().filter(|_| is_own)?.parse().ok()?;
            Some(Self { target: ResolvedTarget::at_control(snapshot.clone(), index), value })
        })
    }
}

impl ActionExecutor<'_> {
    /// Adds `distance` to the value of the scroll bar of `area`. Returns whether `area` scrolled.
    pub(super) fn move_scroll_bar(&mut self, area: &mut ResolvedTarget, distance: f64) -> Result<bool> {
        let Some(mut bar) = ScrollBar::find(area) else { return Ok(false) };
        let action = NativeAction::SetNumber((bar.value + distance).round().max(0.0));
        Ok(self.try_native_setup(&mut bar.target, action)? && self.wait_for_scroll(area)?)
    }
}
