//! Scrolls a target into view, or out from under a control that covers it.

use std::time::{Duration, Instant};

use deskhand_core::{InputEvent, NativeAction, NodeState, Result, Role};
use deskhand_policy::Operation;

use super::dispatcher::{InputStep, OperationPayload};
use super::executor::ActionExecutor;
use super::settle::STATE_CHANGE_TIMEOUT;
use crate::desktop::WindowRef;
use crate::locator::ResolvedTarget;
use crate::snapshot::WindowSnapshot;

const FRAME_INTERVAL: Duration = Duration::from_millis(16);
/// How long a layout must stay the same. A scroll animation has no end event, and a busy app skips frames.
const REST_DURATION: Duration = Duration::from_millis(120);
const MAX_SCROLL_COUNT: usize = 60;
const INITIAL_NOTCHES: i32 = 3;
const MAX_NOTCHES: i32 = 100;

/// The sign of a scroll to the right and downwards.
type ScrollDirection = (i32, i32);

/// Detects that successive readings of a position have stopped changing.
struct RestDetector<T> {
    latest: Option<(T, Instant)>,
}

impl<T: PartialEq> RestDetector<T> {
    /// Returns whether `reading`, which has held since `time`, has been the same for [`REST_DURATION`].
    fn add_reading(&mut self, reading: T, time: Instant) -> bool {
        let unchanged = self.latest.take().filter(|(latest, _)| *latest == reading);
        self.latest.insert(unchanged.unwrap_or((reading, time))).1.elapsed() >= REST_DURATION
    }
}

impl ActionExecutor<'_> {
    pub(super) fn scroll_into_view(&mut self, target: &mut ResolvedTarget) -> Result<()> {
        if self.scroll_natively(target)? { Ok(()) } else { self.scroll_by_wheel(target) }
    }

    /// Returns whether the target is now in view.
    pub(super) fn scroll_natively(&mut self, target: &mut ResolvedTarget) -> Result<bool> {
        if !self.try_native_setup(target, NativeAction::ScrollIntoView)? {
            return Ok(false);
        }
        let mut rest = RestDetector { latest: None };
        let is_at_rest = || {
            let time = self.refresh_and_get_stable_time(target)?;
            Ok(target.compute_click_point().filter(|&point| rest.add_reading(point, time)))
        };
        Ok(self.call.deadline().poll_until(STATE_CHANGE_TIMEOUT, is_at_rest)?.is_some())
    }

    /// Reads `target` again, and returns since when its layout has held. If the window did not repaint during the read,
    /// that is the start of the read, so that one slow read can show that a scroll has ended.
    fn refresh_and_get_stable_time(&self, target: &mut ResolvedTarget) -> Result<Instant> {
        let get_change_count = |window: &WindowRef| window.desktop().changes.get_change_count(window);
        let (start, initial_count) = (Instant::now(), get_change_count(target.window()));
        self.reader.refresh_target(target)?;
        let is_unchanged = initial_count.is_some() && get_change_count(target.window()) == initial_count;
        Ok(if is_unchanged { start } else { Instant::now() })
    }

    pub(super) fn scroll_by_wheel(&mut self, target: &mut ResolvedTarget) -> Result<()> {
        let (Some(index), Some((mut area, mut direction))) = (target.index, plan_scroll(target)) else {
            return Err(target.create_out_of_view_error());
        };
        let (initial, mut notches) = (target.snapshot.clone(), INITIAL_NOTCHES);
        // An offscreen read is expensive, so the distance is estimated from the visible nodes' indices in `initial`.
        let estimate_distance = |area: &ResolvedTarget| {
            let visible = list_visible_content(&area.snapshot, area.index?);
            let indices: Vec<usize> =
                visible.filter_map(|visible| initial.find_index(&area.snapshot.node(visible).key)).collect();
            Some(index as i32 - *indices.get(indices.len() / 2)? as i32)
        };
        let handle = initial.create_handle(index);
        for _ in 0..MAX_SCROLL_COUNT {
            let previous_distance = estimate_distance(&area);
            if !self.turn_wheel(&mut area, direction.0 * notches, direction.1 * notches)? {
                break;
            }
            if let (Some(previous), Some(distance), 0) = (previous_distance, estimate_distance(&area), direction.0)
                && previous != distance
                && distance != 0
                && area
                    .snapshot
                    .find_element(&handle)
                    .and_then(|index| area.snapshot.compute_visible_bounds(index))
                    .is_none()
            {
                (direction.1, notches) =
                    (distance.signum(), (distance * notches / (previous - distance)).abs().clamp(1, MAX_NOTCHES));
                continue;
            }
            self.reader.refresh_target(target)?;
            if target.compute_click_point().is_some() {
                return Ok(());
            }
            let Some(next) = plan_scroll(target) else { break };
            // Accelerate while the target lies in the same direction, and slow down after passing it.
            notches = if next.1 == direction { (notches * 3 / 2 + 1).min(MAX_NOTCHES) } else { (notches / 3).max(1) };
            (area, direction) = next;
        }
        Err(target.create_out_of_view_error())
    }

    /// Scrolls `target` towards the center of its scroll area, away from the node at `cover`. Returns whether it moved
    /// while the cover did not, as under a fixed bar.
    pub(super) fn scroll_out_from_under(&mut self, target: &mut ResolvedTarget, cover: usize) -> Result<bool> {
        let (Some(mut area), Some(point)) = (find_scroll_area(target), target.compute_click_point()) else {
            return Ok(false);
        };
        let (cover, center) = (target.snapshot.node(cover).clone(), area.compute_click_point().unwrap_or(point));
        if cover.bounds.is_none_or(|bounds| bounds.contains(center)) {
            return Ok(false);
        }
        // One wheel notch can carry the target past the free part of the area, so a native scroll is tried first.
        let down = (point.y - center.y).signum();
        if !self.scroll_to_next_hidden_node(&area, down)? && !self.turn_wheel_to_center(target, &mut area, center.y)? {
            return Ok(false);
        }
        self.reader.refresh_target(target)?;
        let is_cover_fixed = target
            .snapshot
            .find_index(&cover.key)
            .is_none_or(|index| target.snapshot.node(index).bounds == cover.bounds);
        Ok(is_cover_fixed && target.compute_click_point() != Some(point))
    }

    /// Measures how far one notch moves `target`, which is 3 pixels in Swing, then scrolls the remaining distance to
    /// `center_y`. Returns whether `area` scrolled.
    fn turn_wheel_to_center(
        &mut self,
        target: &mut ResolvedTarget,
        area: &mut ResolvedTarget,
        center_y: i32,
    ) -> Result<bool> {
        let Some(before) = target.compute_clickable_bounds() else { return Ok(false) };
        if !self.turn_wheel(area, 0, (before.center().y - center_y).signum())? {
            return Ok(false);
        }
        self.reader.refresh_target(target)?;
        if let Some(after) = target.compute_clickable_bounds() {
            // An edge that the area clips does not move.
            let notch_length = (after.min_y() - before.min_y()).abs().max((after.max_y() - before.max_y()).abs());
            if let Some(notches) = (after.center().y - center_y).checked_div(notch_length).filter(|&count| count != 0) {
                self.turn_wheel(area, 0, notches.clamp(-MAX_NOTCHES, MAX_NOTCHES))?;
            }
        }
        Ok(true)
    }

    /// Scrolls the first node after the visible content of `area` into view, or with a negative `down` the last one
    /// before it. Returns whether there is one and it arrived.
    pub(super) fn scroll_to_next_hidden_node(&mut self, area: &ResolvedTarget, down: i32) -> Result<bool> {
        let Some(handle) = area.create_handle() else { return Ok(false) };
        let snapshot = self.reader.trees.read_with_offscreen(area.window())?;
        let Some(index) = snapshot.find_element(&handle) else { return Ok(false) };
        let leaves: Vec<usize> = snapshot.subtree(index).filter(|&leaf| snapshot.subtree(leaf).len() == 1).collect();
        let is_hidden = |leaf: usize| snapshot.node(leaf).is(NodeState::Offscreen);
        let mut edges = leaves.windows(2).map(|pair| if down > 0 { (pair[0], pair[1]) } else { (pair[1], pair[0]) });
        match edges.find(|&(inner, outer)| !is_hidden(inner) && is_hidden(outer)) {
            Some((_, hidden)) => self.scroll_natively(&mut ResolvedTarget::at_control(snapshot.clone(), hidden)),
            None => Ok(false),
        }
    }

    /// Turns the wheel over `area` and waits for the scroll to end. Returns whether it began.
    pub(super) fn turn_wheel(&mut self, area: &mut ResolvedTarget, right: i32, down: i32) -> Result<bool> {
        let payload = OperationPayload::Pointer(vec![InputStep::Event(InputEvent::Wheel { right, down })]);
        self.execute_setup_operation(area, Operation::Point, &payload)?;
        area.window().desktop().changes.wait_for_input_processed(area.window(), &self.call.deadline())?;
        self.wait_for_scroll(area)
    }

    /// Waits for the end of a scroll that was requested after the snapshot of `area`. Returns whether it began.
    pub(super) fn wait_for_scroll(&self, area: &mut ResolvedTarget) -> Result<bool> {
        let list_layout = |area: &ResolvedTarget| {
            let visible = area.snapshot.nodes().iter().filter(|node| !node.is(NodeState::Offscreen));
            visible.map(|node| (node.key.clone(), node.bounds)).collect::<Vec<_>>()
        };
        let (initial, mut rest, deadline) = (list_layout(area), RestDetector { latest: None }, self.call.deadline());
        let has_ended = || {
            deadline.sleep(FRAME_INTERVAL)?;
            let time = self.refresh_and_get_stable_time(area)?;
            let layout = list_layout(area);
            Ok((layout != initial && rest.add_reading(layout, time)).then_some(()))
        };
        deadline.poll_until(STATE_CHANGE_TIMEOUT, has_ended)?;
        Ok(rest.latest.is_some())
    }
}

fn list_visible_content(snapshot: &WindowSnapshot, area: usize) -> impl Iterator<Item = usize> {
    snapshot.subtree(area).filter(|&index| {
        snapshot.subtree(index).len() == 1
            && !matches!(snapshot.node(index).role, Role::ColumnHeader | Role::ScrollBar)
            && snapshot.compute_visible_bounds(index).is_some()
    })
}

/// The innermost visible scrollable ancestor of `target`.
pub(super) fn find_scroll_area(target: &ResolvedTarget) -> Option<ResolvedTarget> {
    let snapshot = &target.snapshot;
    // A web page's scrollable container has no role of its own, and is known by the children that it hides.
    let is_area = |&index: &usize| {
        let node = snapshot.node(index);
        let visible = snapshot.compute_visible_bounds(index);
        let clips_children = node.hidden_children > 0 && node.depth > 0 && visible == node.bounds;
        visible.is_some() && (node.role.is_scrollable() || clips_children)
    };
    Some(ResolvedTarget::at_control(snapshot.clone(), snapshot.ancestors(target.index?).find(is_area)?))
}

/// The scroll area that contains `target`, and the direction in which the target lies.
fn plan_scroll(target: &ResolvedTarget) -> Option<(ResolvedTarget, ScrollDirection)> {
    let area = find_scroll_area(target)?;
    let view = area.compute_clickable_bounds()?;
    let direction = match target.node()?.bounds.map(|bounds| bounds.center()).filter(|&center| !view.contains(center)) {
        Some(center) if view.y_range().contains(&center.y) => ((center.x - view.center().x).signum(), 0),
        Some(center) => (0, (center.y - view.center().y).signum()),
        None => (0, if target.index? < list_visible_content(&target.snapshot, area.index?).next()? { -1 } else { 1 }),
    };
    Some((area, direction))
}
