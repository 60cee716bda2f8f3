//! Clicks, hovering and the wheel.

use std::time::Duration;

use deskhand_core::{Chord, InputEvent, Key, MouseButton, NativeAction, Node, Result, Role, ScreenPoint};
use deskhand_policy::Operation;

use crate::action::command::StrokePhase;
use crate::action::dispatcher::{InputStep, OperationPayload};
use crate::action::executor::ActionExecutor;
use crate::action::operation::POINTER_MOVE;
use crate::action::settle::{POPUP_TIMEOUT, SettleOptions};
use crate::api::Delivery;
use crate::locator::ResolvedTarget;

/// Toolkits start a drag only after several moves.
pub const MOVE_INTERVAL: Duration = Duration::from_millis(12);
pub const DEFAULT_DRAG_DURATION: Duration = Duration::from_millis(150);
/// How long an animated control must keep its position.
const STILL_DURATION: Duration = Duration::from_millis(100);

pub fn build_click_steps(button: MouseButton, count: u32, hold: Option<Duration>) -> Vec<InputStep> {
    let (down, up) = (InputStep::Event(InputEvent::ButtonDown(button)), InputStep::Event(InputEvent::ButtonUp(button)));
    (0..count).flat_map(|_| [Some(down), hold.map(InputStep::Pause), Some(up)]).flatten().collect()
}

impl ActionExecutor<'_> {
    /// One left click, through the accessibility API where that has the same effect.
    pub(super) fn press_control(&mut self, target: &mut ResolvedTarget) -> Result<()> {
        let is_background = self.delivery == Delivery::Background;
        let native_action =
            target.node().filter(|_| target.point.is_none() || is_background).and_then(|node| match node.role {
                role if role.is_command() => Some(NativeAction::Press),
                Role::Tab => Some(NativeAction::Select),
                _ if !is_background => None,
                role if role.is_item() => Some(NativeAction::Select),
                _ if node.accepts_text() => Some(NativeAction::Focus),
                // A native press has no position, and on an image or a canvas the position matters.
                _ => target.point.is_none().then_some(NativeAction::Press),
            });
        if let Some(action) = native_action.filter(|_| self.delivery != Delivery::Foreground) {
            if target.compute_click_point().is_none() && target.node().is_some_and(|node| node.role != Role::MenuItem) {
                self.preauthorize(target, Operation::Activate, None)?;
                if is_background { self.scroll_natively(target).map(drop) } else { self.scroll_into_view(target) }?;
            }
            if self.try_native_action(target, Operation::Activate, action)? {
                return Ok(());
            }
        }
        self.send_left_click(target)
    }

    pub(super) fn send_left_click(&mut self, target: &mut ResolvedTarget) -> Result<()> {
        self.execute_operation(
            target,
            Operation::Activate,
            &OperationPayload::Pointer(build_click_steps(MouseButton::Left, 1, None)),
        )
    }

    pub(super) fn click(
        &mut self,
        target: &mut ResolvedTarget,
        button: MouseButton,
        count: u32,
        hold: Option<Duration>,
        modifiers: &[Chord],
    ) -> Result<SettleOptions> {
        // Any button activates a menu item.
        let is_in_menu =
            !target.window().is_top_level() || target.node().is_some_and(|node| node.role == Role::MenuItem);
        let operation = match button {
            MouseButton::Right if !is_in_menu => Operation::Point,
            MouseButton::Left if count > 1 => Operation::MultiClick,
            _ => Operation::Activate,
        };
        self.wait_until_still(target)?;
        let focuses_field = button == MouseButton::Left && target.node().is_some_and(Node::accepts_text);
        self.authorize_middle_paste(target, button)?;
        if button == MouseButton::Left && count == 1 && hold.is_none() && modifiers.is_empty() {
            self.press_control(target)?;
        } else {
            let steps = self.add_modifiers(target, modifiers, build_click_steps(button, count, hold))?;
            self.execute_operation(target, operation, &OperationPayload::Pointer(steps))?;
        }
        Ok(if focuses_field { SettleOptions::for_focus_change() } else { SettleOptions::for_command(target.node()) })
    }

    /// The previous action may have started an animation in a page, during which a click reaches another element or
    /// is ignored. A target that has not moved since it was read costs one request.
    fn wait_until_still(&mut self, target: &mut ResolvedTarget) -> Result<()> {
        let follows_action =
            self.lock_history().last_delivery.is_some_and(|time| self.call.now() - time < POPUP_TIMEOUT);
        let is_in_page = target.point.is_none() && target.is_in_page();
        let Some(node) = target.accessible_node().filter(|_| follows_action && is_in_page).cloned() else {
            return Ok(());
        };
        let (window, deadline) = (target.window().clone(), self.call.deadline());
        let read_center = || Some(self.reader.trees.read_details(&window, &node.key).ok()?.node.bounds?.center());
        let mut center = read_center();
        if center.is_none() || center == node.bounds.map(|bounds| bounds.center()) {
            return Ok(());
        }
        let is_still = || {
            deadline.sleep(STILL_DURATION)?;
            let previous = std::mem::replace(&mut center, read_center());
            Ok((previous == center).then_some(()))
        };
        deadline.poll_until(POPUP_TIMEOUT, is_still)?;
        self.reader.refresh_target(target)
    }

    pub(super) fn hover(&mut self, target: &mut ResolvedTarget, duration: Option<Duration>) -> Result<SettleOptions> {
        let mut steps = Vec::new();
        if let Some(duration) = duration.or(self.dispatcher.is_dragging().then_some(DEFAULT_DRAG_DURATION)) {
            self.prepare_operation(target, Operation::Point, &POINTER_MOVE)?;
            let start = target.window().desktop().input.get_pointer_position(&self.call.deadline())?;
            steps = interpolate_pointer_path(&[start, target.compute_screen_point()?], duration);
        }
        self.execute_operation(target, Operation::Point, &OperationPayload::Pointer(steps))?;
        Ok(SettleOptions::default())
    }

    pub(super) fn send_button_event(
        &mut self,
        target: &mut ResolvedTarget,
        button: MouseButton,
        phase: StrokePhase,
    ) -> Result<SettleOptions> {
        self.authorize_middle_paste(target, button)?;
        let is_press = phase == StrokePhase::Press;
        let event = if is_press { InputEvent::ButtonDown(button) } else { InputEvent::ButtonUp(button) };
        let payload = OperationPayload::Pointer(vec![InputStep::Event(event)]);
        if !is_press {
            self.prepare_operation(target, Operation::Drop, &payload)?;
        }
        self.execute_operation(target, Operation::Activate, &payload)?;
        Ok(if is_press { SettleOptions::default() } else { SettleOptions::for_command(target.node()) })
    }

    pub(super) fn scroll(
        &mut self,
        target: &mut ResolvedTarget,
        right: i32,
        down: i32,
        modifiers: &[Chord],
    ) -> Result<SettleOptions> {
        if !target.is_specific() {
            let snapshot = &target.snapshot;
            let areas = (0..snapshot.nodes().len()).filter(|&index| snapshot.node(index).role.is_scrollable());
            let largest =
                areas.filter_map(|index| Some((snapshot.compute_visible_bounds(index)?.to_i64().area(), index))).max();
            target.index = largest.map(|(_, index)| index);
        }
        // A page may handle the wheel itself, so the native action is only for when the wheel is ruled out.
        if self.delivery == Delivery::Background
            && modifiers.is_empty()
            && self.try_native_action(target, Operation::Point, NativeAction::Scroll { right, down })?
        {
            return Ok(SettleOptions::for_command(None));
        }
        let steps = self.add_modifiers(target, modifiers, vec![InputStep::Event(InputEvent::Wheel { right, down })])?;
        self.execute_operation(target, Operation::Point, &OperationPayload::Pointer(steps))?;
        Ok(SettleOptions::for_command(None))
    }

    /// On X11 the middle button pastes.
    fn authorize_middle_paste(&mut self, target: &mut ResolvedTarget, button: MouseButton) -> Result<()> {
        if button == MouseButton::Middle && target.node().is_some_and(Node::accepts_text) {
            self.preauthorize(target, Operation::Key(&"shift+insert".parse()?), Some(&POINTER_MOVE))?;
        }
        Ok(())
    }

    /// Authorizes `modifiers`, and returns `steps` with those keys pressed throughout.
    fn add_modifiers(
        &mut self,
        target: &mut ResolvedTarget,
        modifiers: &[Chord],
        steps: Vec<InputStep>,
    ) -> Result<Vec<InputStep>> {
        self.authorize_modifiers(target, modifiers)?;
        let (presses, releases) = build_modifier_steps(modifiers);
        Ok([presses, steps, releases].concat())
    }
}

/// The presses and the releases of `modifiers`.
pub fn build_modifier_steps(modifiers: &[Chord]) -> (Vec<InputStep>, Vec<InputStep>) {
    let keys: Vec<Key> = modifiers.iter().flat_map(Chord::keys).collect();
    let presses = keys.iter().map(|&key| InputStep::Event(InputEvent::KeyDown(key)));
    let releases = keys.iter().rev().map(|&key| InputStep::Event(InputEvent::KeyUp(key)));
    (presses.collect(), releases.collect())
}

/// Evenly spaced moves through every point of `path` after its first.
pub fn interpolate_pointer_path(path: &[ScreenPoint], duration: Duration) -> Vec<InputStep> {
    let segment_count = path.len().saturating_sub(1).max(1) as u32;
    let moves_per_segment = (duration.div_duration_f64(MOVE_INTERVAL * segment_count) as u32).max(3);
    let interpolate = |segment: &[ScreenPoint], step: u32| {
        segment[0].to_f64().lerp(segment[1].to_f64(), f64::from(step) / f64::from(moves_per_segment)).round().to_i32()
    };
    let points =
        path.windows(2).flat_map(|segment| (1..=moves_per_segment).map(move |step| interpolate(segment, step)));
    let pause = InputStep::Pause(duration / (segment_count * moves_per_segment));
    points.flat_map(|point| [InputStep::Event(InputEvent::Move(point)), pause]).collect()
}
