//! Drag and drop: a slow start, a wait for the target to accept, and scrolling in between if the end is out of view.

use std::time::Duration;

use deskhand_core::{Chord, ErrorCode, InputEvent, MouseButton, NamedKey, Result, ScreenPoint};
use deskhand_policy::Operation;
use euclid::vec2;

use super::pointer::{DEFAULT_DRAG_DURATION, MOVE_INTERVAL, build_modifier_steps, interpolate_pointer_path};
use crate::action::command::DragCommand;
use crate::action::dispatcher::{InputStep, OperationPayload};
use crate::action::drop_position::{ExpectedOrder, compute_edge_point, compute_swap_point};
use crate::action::executor::ActionExecutor;
use crate::action::hit_test::Obstruction;
use crate::action::operation::POINTER_MOVE;
use crate::action::postcondition::Postcondition;
use crate::action::scrolling::find_scroll_area;
use crate::action::settle::SettleOptions;
use crate::api::create_argument_error;
use crate::locator::{ResolvedTarget, convert_to_screen};

/// Toolkits start a drag once the pointer has moved by up to 10 pixels.
const DEPARTURE_LENGTH: f64 = 14.0;
const DEPARTURE_DISTANCES: [f64; 4] = [2.0, 6.0, 11.0, DEPARTURE_LENGTH];
/// An app that samples the pointer once per frame would otherwise count the move to the start as part of the drag.
const PRESS_DELAY: Duration = Duration::from_millis(50);
/// Browsers scroll an area while a drag rests within 20 pixels of its edge.
const AUTOSCROLL_MARGIN: i32 = 24;
const MAX_EDGE_SCROLLS: usize = 3;
const MAX_ARRIVALS: usize = 4;
/// How far the end may have moved, in pixels, for the drop to go ahead.
const MAX_DROP_OFFSET: f64 = 3.0;

const PRESS: InputStep = InputStep::Event(InputEvent::ButtonDown(MouseButton::Left));
const RELEASE: InputStep = InputStep::Event(InputEvent::ButtonUp(MouseButton::Left));

/// A plain drag along `path`, for a control that follows the pointer.
pub fn build_drag_steps(path: &[ScreenPoint], duration: Duration) -> Vec<InputStep> {
    let press = [InputStep::Event(InputEvent::Move(path[0])), PRESS, InputStep::Pause(MOVE_INTERVAL)];
    [&press[..], &interpolate_pointer_path(path, duration), &[RELEASE]].concat()
}

impl ActionExecutor<'_> {
    /// `state_id` is the state of the waypoints.
    pub(super) fn drag(
        &mut self,
        start: &mut ResolvedTarget,
        drag: &DragCommand,
        state_id: Option<&str>,
    ) -> Result<SettleOptions> {
        let mut end = self.resolve_selector(&drag.end, start.window(), "to_", |_| true)?;
        if end.window().list.connection.serial != start.window().list.connection.serial {
            return Err(create_argument_error("a drag cannot end on another desktop"));
        }
        let map_waypoint = |&point| {
            let state = self.locator.find_view_state("state_id", state_id, Some(start.window()))?;
            self.locator.map_point_to_screen(&state, point)
        };
        let waypoints: Vec<ScreenPoint> = drag.waypoints.iter().map(map_waypoint).collect::<Result<_>>()?;
        self.drag_end = Some(end.clone());
        self.windows.check_reachable(end.window())?;
        self.preauthorize(&mut end, Operation::Drop, Some(&POINTER_MOVE))?;
        if !matches!(self.confirm_click_point(&mut end), Ok(None)) {
            self.prepare_operation(&mut end, Operation::Drop, &POINTER_MOVE)?;
            self.reader.refresh_target(start)?;
        }
        self.prepare_operation(start, Operation::DragStart, &POINTER_MOVE)?;
        // Bringing the start into view may have moved or covered the end.
        self.reader.refresh_target(&mut end)?;
        self.windows.check_reachable(end.window())?;
        self.authorize_modifiers(start, &drag.modifiers)?;
        let order = drag.edge.and_then(|edge| ExpectedOrder::new(start, &end, edge));
        if end.compute_click_point().is_some() && (drag.edge.is_none() || find_autoscroll_edge(&end).is_none()) {
            self.drag_directly(start, &mut end, drag, &waypoints)?;
        } else {
            self.drag_with_scrolling(start, &mut end, drag)?;
        }
        Ok(SettleOptions { postcondition: order.map(Postcondition::Order), ..SettleOptions::for_focus_change() })
    }

    fn drag_directly(
        &mut self,
        start: &mut ResolvedTarget,
        end: &mut ResolvedTarget,
        drag: &DragCommand,
        waypoints: &[ScreenPoint],
    ) -> Result<()> {
        let end_point = self.confirm_drop_point(start, end, drag)?;
        // A drag that ends inside the control where it began clicks that control.
        let is_click = start
            .node()
            .and_then(|node| node.bounds)
            .zip(start.window().from_screen(end_point))
            .is_none_or(|(bounds, point)| bounds.contains(point));
        let mut path = [&[start.compute_screen_point()?], waypoints, &[end_point]].concat();
        let mut steps = build_departure_steps(path[0], path[1], drag);
        path[0] = move_towards(path[0], path[1], DEPARTURE_LENGTH);
        steps.extend(build_arrival_steps(path, drag));
        steps.extend(build_release_steps(drag));
        let payload = OperationPayload::Pointer(steps);
        if is_click {
            self.preauthorize(start, Operation::Activate, Some(&payload))?;
        }
        self.execute_operation(start, Operation::DragStart, &payload)
    }

    fn drag_with_scrolling(
        &mut self,
        start: &mut ResolvedTarget,
        end: &mut ResolvedTarget,
        drag: &DragCommand,
    ) -> Result<()> {
        let start_point = start.compute_screen_point()?;
        // Near the edge of the area, the app's own scrolling would undo the scroll to the end.
        let area = find_scroll_area(end).ok_or_else(|| end.create_out_of_view_error())?;
        let side = start_point + vec2(100, 0);
        let mut steps = build_departure_steps(start_point, side, drag);
        let path = [move_towards(start_point, side, DEPARTURE_LENGTH), area.compute_screen_point()?];
        steps.extend(interpolate_pointer_path(&path, DEFAULT_DRAG_DURATION));
        self.execute_operation(start, Operation::DragStart, &OperationPayload::Pointer(steps))?;
        let result = self.scroll_and_drop(start, end, drag);
        if result.is_err() {
            // The button is released where it was pressed, and another item lies there now.
            self.press_chord(&mut start.to_window_target(), &NamedKey::Escape.into()).ok();
        }
        result
    }

    fn scroll_and_drop(&mut self, start: &ResolvedTarget, end: &mut ResolvedTarget, drag: &DragCommand) -> Result<()> {
        self.scroll_into_view(end)?;
        for _ in 0..MAX_EDGE_SCROLLS {
            let Some((area, down)) = find_autoscroll_edge(end) else { break };
            if !self.scroll_to_next_hidden_node(&area, down)? {
                break;
            }
            self.reader.refresh_target(end)?;
        }
        // The app may still scroll as the pointer arrives, so the pointer follows the end until that is at rest.
        let mut point = self.confirm_drop_point(start, end, drag)?;
        for _ in 0..MAX_ARRIVALS {
            let pointer = start.window().desktop().input.get_pointer_position(&self.call.deadline())?;
            let arrival = OperationPayload::Pointer(build_arrival_steps(vec![pointer, point], drag));
            self.execute_operation(end, Operation::Drop, &arrival)?;
            self.reader.refresh_target(end)?;
            if end.compute_click_point().is_none() {
                break;
            }
            let previous = std::mem::replace(&mut point, self.confirm_drop_point(start, end, drag)?);
            if (point - previous).to_f64().length() <= MAX_DROP_OFFSET {
                let steps = [vec![InputStep::Event(InputEvent::Move(previous))], build_release_steps(drag)].concat();
                return self.execute_operation(end, Operation::Drop, &OperationPayload::Pointer(steps));
            }
        }
        Err(ErrorCode::TargetObscured.error("the end of the drag kept moving, so the drag was canceled"))
    }

    /// The authorized point of `end` at which the button is released.
    fn confirm_drop_point(
        &mut self,
        start: &ResolvedTarget,
        end: &mut ResolvedTarget,
        drag: &DragCommand,
    ) -> Result<ScreenPoint> {
        if let Some(Obstruction::Window(error) | Obstruction::Control(_, error)) = self.confirm_click_point(end)? {
            return Err(error);
        }
        let point = match drag.edge {
            Some(edge) => compute_edge_point(start, end, edge),
            None => compute_swap_point(start, end),
        };
        let point = point.or(end.compute_click_point());
        let point = point.ok_or_else(|| end.create_out_of_view_error())?;
        end.confirmed_point = Some(point);
        self.preauthorize(end, Operation::Drop, Some(&POINTER_MOVE))?;
        convert_to_screen(end.window(), point)
    }

    pub(super) fn authorize_modifiers(&mut self, target: &mut ResolvedTarget, modifiers: &[Chord]) -> Result<()> {
        modifiers.iter().try_for_each(|chord| self.preauthorize(target, Operation::Key(chord), Some(&POINTER_MOVE)))
    }
}

/// The scroll area of a page at whose top (-1) or bottom (1) `end` lies, where a resting drag would scroll that area.
fn find_autoscroll_edge(end: &ResolvedTarget) -> Option<(ResolvedTarget, i32)> {
    let area = find_scroll_area(end).filter(|_| end.find_document().is_some())?;
    let (view, bounds) = (area.compute_clickable_bounds()?, end.compute_clickable_bounds()?);
    let is_at_top = bounds.min_y() < view.min_y() + AUTOSCROLL_MARGIN;
    let is_at_bottom = bounds.max_y() > view.max_y() - AUTOSCROLL_MARGIN;
    let can_scroll = area.node()?.hidden_children > 0;
    (can_scroll && is_at_top != is_at_bottom).then_some((area, if is_at_top { -1 } else { 1 }))
}

/// The point at `distance` from `from` in the direction of `to`, and at most halfway there.
fn move_towards(from: ScreenPoint, to: ScreenPoint, distance: f64) -> ScreenPoint {
    let length = (to - from).to_f64().length().max(1.0);
    from.to_f64().lerp(to.to_f64(), (distance / length).min(0.5)).round().to_i32()
}

fn build_departure_steps(start: ScreenPoint, next: ScreenPoint, drag: &DragCommand) -> Vec<InputStep> {
    let (mut steps, _) = build_modifier_steps(&drag.modifiers);
    steps.extend([InputStep::Pause(PRESS_DELAY), PRESS, InputStep::Pause(drag.hold.unwrap_or(MOVE_INTERVAL))]);
    steps.extend(DEPARTURE_DISTANCES.into_iter().flat_map(|distance| {
        let point = move_towards(start, next, distance);
        [InputStep::Event(InputEvent::Move(point)), InputStep::Pause(2 * MOVE_INTERVAL), InputStep::WaitUntilProcessed]
    }));
    steps
}

/// `path` has at least two points, and begins at the pointer.
fn build_arrival_steps(mut path: Vec<ScreenPoint>, drag: &DragCommand) -> Vec<InputStep> {
    let last = path.len() - 1;
    let (previous, end) = (path[last - 1], path[last]);
    path[last] = move_towards(end, previous, 2.0);
    let mut steps = interpolate_pointer_path(&path, drag.duration.unwrap_or(DEFAULT_DRAG_DURATION));
    steps.push(InputStep::WaitForDropTarget([move_towards(end, previous, 1.0), end]));
    steps
}

fn build_release_steps(drag: &DragCommand) -> Vec<InputStep> {
    [vec![RELEASE], build_modifier_steps(&drag.modifiers).1].concat()
}
