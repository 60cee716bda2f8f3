//! Sliders: by the accessibility API, else by arrow keys, else by dragging the thumb. Each step is measured. A spin
//! button that ignores typed digits is stepped in the same way.

use std::time::Duration;

use deskhand_core::{ErrorCode, NamedKey, NativeAction, NodeState, Result, Role, WindowPoint, WindowRect};
use deskhand_policy::Operation;
use euclid::vec2;

use super::drag::build_drag_steps;
use super::require_node;
use super::value::{expect_value, parse_number};
use crate::action::dispatcher::OperationPayload;
use crate::action::executor::ActionExecutor;
use crate::action::operation::POINTER_MOVE;
use crate::action::postcondition::ExpectedValue;
use crate::action::settle::SettleOptions;
use crate::action::value_comparison::Quantity;
use crate::api::{Delivery, create_argument_error};
use crate::locator::{ResolvedTarget, convert_to_screen};
use crate::tree::describe_node;

/// The first batch of arrow keys measures the step, the second covers the distance, and the others correct it.
const MAX_KEY_BATCHES: usize = 4;
/// A longer distance is first covered by the pointer.
const MAX_INITIAL_KEYS: f64 = 200.0;
const MAX_KEYS: f64 = 1000.0;
const MAX_DRAGS: usize = 6;
/// The length of the first drag, which measures the scale.
const PROBE_DISTANCE: f64 = 24.0;
const THUMB_DRAG_DURATION: Duration = Duration::from_millis(60);
const SLIDER_KEYS: Stepper = Stepper::Keys([NamedKey::Left, NamedKey::Right]);
/// The names of the buttons that decrease and increase a number. One of letters may also start a name.
const STEP_BUTTON_NAMES: [&str; 2] = ["- − – ▼ ▾ decre minus 减 減", "+ ＋ ▲ ▴ incre plus 增"];

/// What decreases and what increases a number by one step.
enum Stepper {
    Keys([NamedKey; 2]),
    Buttons(Box<[ResolvedTarget; 2]>),
}

impl ActionExecutor<'_> {
    pub(super) fn set_slider_value(&mut self, target: &mut ResolvedTarget, value: &str) -> Result<SettleOptions> {
        let node = require_node(target)?;
        let number = parse_number(target, value)
            .ok_or_else(|| create_argument_error(format!("`value` must be a number for {}", describe_node(&node))))?;
        let options = expect_value(target, ExpectedValue::new(target, value));
        let payload = OperationPayload::Native(NativeAction::SetNumber(number));
        match self.execute_operation(target, Operation::SetValue(value), &payload) {
            Err(error) if error.code == ErrorCode::NotSupported && !error.delivery_uncertain => {
                self.move_by_real_input(target, number)?
            }
            Err(error) => return Err(error),
            Ok(()) if target.find_document().is_none() => {}
            Ok(()) => {
                // A browser accepts the number for a slider that the page draws itself, and cannot tell the page.
                let is_accepted = read_number(target)? == number || self.wait_for_stable_value(target)?;
                if !is_accepted && self.delivery != Delivery::Background {
                    self.move_by_real_input(target, number)?;
                }
                self.refocus_page_slider(target)?;
            }
        }
        Ok(options)
    }

    /// Chromium publishes a number that a script assigns to a slider, such as a rounded one, only when the slider next
    /// gains or loses the focus.
    fn refocus_page_slider(&mut self, target: &mut ResolvedTarget) -> Result<()> {
        // A window in the background does not show its focus.
        let may_have_focus = target.has_focus() || !target.window().focused;
        let document = target.find_document().and_then(|document| target.snapshot.find_index(&document.key));
        if let Some(index) = document.filter(|_| may_have_focus) {
            let mut document = ResolvedTarget::at_control(target.snapshot.clone(), index);
            self.try_native_setup(&mut document, NativeAction::Focus)?;
        }
        match self.try_native_setup(target, NativeAction::Focus) {
            Err(error) if error.code != ErrorCode::StaleRef => Err(error),
            _ => Ok(()),
        }
    }

    /// Steps with the arrow keys, or if those have no effect with the buttons beside the field.
    pub(super) fn step_spin_button(&mut self, target: &mut ResolvedTarget, number: f64) -> Result<()> {
        self.reader.refresh_target(target)?;
        let (keys, mut step) = (Stepper::Keys([NamedKey::Down, NamedKey::Up]), None);
        self.move_by_steps(target, number, &keys, &mut step, MAX_KEYS)?;
        if let Some(buttons) = find_step_buttons(target).filter(|_| step.is_none()) {
            self.move_by_steps(target, number, &buttons, &mut step, MAX_INITIAL_KEYS)?;
        }
        Ok(())
    }

    fn move_by_real_input(&mut self, target: &mut ResolvedTarget, number: f64) -> Result<()> {
        let (is_focusable, mut step) = (require_node(target)?.is(NodeState::Focusable), None);
        if !(is_focusable && self.move_by_steps(target, number, &SLIDER_KEYS, &mut step, MAX_INITIAL_KEYS)?) {
            self.move_by_pointer(target, number)?;
            if step.is_some() {
                self.move_by_steps(target, number, &SLIDER_KEYS, &mut step, MAX_KEYS)?;
            }
        }
        Ok(())
    }

    /// Returns `false` if `stepper` has no effect, or if more than `max_presses` are needed. `step` is the change that
    /// one increasing press makes, once it is known.
    fn move_by_steps(
        &mut self,
        target: &mut ResolvedTarget,
        number: f64,
        stepper: &Stepper,
        step: &mut Option<f64>,
        max_presses: f64,
    ) -> Result<bool> {
        for _ in 0..MAX_KEY_BATCHES {
            let current = read_number(target)?;
            let presses = step.map_or((number - current).signum(), |step| ((number - current) / step).round());
            if number == current || presses == 0.0 {
                break;
            } else if presses.abs() > max_presses {
                return Ok(false);
            }
            let (direction, count) = (usize::from(presses > 0.0), presses.abs() as u32);
            match stepper {
                Stepper::Keys(keys) => self.send_key(target, &keys[direction].into(), None, count, None).map(drop)?,
                Stepper::Buttons(buttons) => {
                    let mut button = buttons[direction].clone();
                    self.reader.refresh_target(&mut button)?;
                    (0..count).try_for_each(|_| self.press_control(&mut button))?;
                }
            }
            if !self.wait_for_stable_value(target)? {
                return Ok(step.is_some());
            }
            *step = step.or(Some((read_number(target)? - current) / presses));
        }
        Ok(true)
    }

    fn move_by_pointer(&mut self, target: &mut ResolvedTarget, number: f64) -> Result<()> {
        self.prepare_operation(target, Operation::DragStart, &POINTER_MOVE)?;
        let bounds = target.compute_clickable_bounds().ok_or_else(|| target.create_out_of_view_error())?;
        let (is_vertical, area) = (bounds.height() > 3 * bounds.width(), target.window().area());
        approach_by_drags(number, read_number(target)?, bounds.center(), area, is_vertical, |previous_end, end| {
            // If the node is the whole track, its thumb lies where the last drag ended.
            let is_track = target.compute_clickable_bounds() == Some(bounds);
            let start = if is_track { Some(previous_end) } else { target.compute_click_point() };
            let start = start.ok_or_else(|| target.create_out_of_view_error())?;
            self.drag_thumb(target, start, end)?;
            self.wait_for_stable_value(target)?.then(|| read_number(target)).transpose()
        })
    }

    pub(super) fn drag_thumb(
        &mut self,
        slider: &mut ResolvedTarget,
        start: WindowPoint,
        end: WindowPoint,
    ) -> Result<()> {
        let path = [convert_to_screen(slider.window(), start)?, convert_to_screen(slider.window(), end)?];
        let payload = OperationPayload::Pointer(build_drag_steps(&path, THUMB_DRAG_DURATION));
        self.execute_operation(slider, Operation::DragStart, &payload)
    }
}

/// Moves a thumb at `origin` from the number `initial` to `number`, within `limits`. The range is unknown, so each drag
/// ends where the last two samples of offset and number predict. `drag` receives the previous and the next end, and
/// returns the new number, if there is one.
pub fn approach_by_drags(
    number: f64,
    initial: f64,
    origin: WindowPoint,
    limits: WindowRect,
    is_vertical: bool,
    mut drag: impl FnMut(WindowPoint, WindowPoint) -> Result<Option<f64>>,
) -> Result<()> {
    let get_point = |offset: f64| -> WindowPoint {
        let shift = if is_vertical { vec2(0, -offset as i32) } else { vec2(offset as i32, 0) };
        (origin + shift).clamp(limits.min(), limits.max() - vec2(1, 1))
    };
    let (mut previous, mut offset) = ((0.0, initial), PROBE_DISTANCE.copysign(number - initial));
    for _ in 0..MAX_DRAGS {
        if previous.1 == number {
            break;
        }
        let Some(current) = drag(get_point(previous.0), get_point(offset))? else { break };
        let next = (offset + (number - current) * (offset - previous.0) / (current - previous.1)).round();
        if next == offset || !next.is_finite() {
            break;
        }
        (previous, offset) = ((offset, current), next.clamp(-1e5, 1e5));
    }
    Ok(())
}

/// The two step buttons that adjoin `field`.
fn find_step_buttons(field: &ResolvedTarget) -> Option<Stepper> {
    let (snapshot, bounds) = (&field.snapshot, field.compute_clickable_bounds()?);
    let surroundings = bounds.inflate(bounds.height(), 0);
    let find_button = |names: &str| {
        let index = snapshot.nodes().iter().position(|node| {
            let name = node.name.to_lowercase();
            node.role == Role::Button
                && node.bounds.is_some_and(|button| button.intersects(&surroundings))
                && names
                    .split(' ')
                    .any(|it| name == it || (it.starts_with(char::is_alphabetic) && name.starts_with(it)))
        })?;
        Some(ResolvedTarget::at_control(snapshot.clone(), index))
    };
    Some(Stepper::Buttons(Box::new([find_button(STEP_BUTTON_NAMES[0])?, find_button(STEP_BUTTON_NAMES[1])?])))
}

fn read_number(target: &ResolvedTarget) -> Result<f64> {
    let quantity = target.node().and_then(|node| Quantity::parse(node.value.as_deref()?));
    let create_error = || ErrorCode::NotSupported.error("the slider's number cannot be read").with_hint("Use drag.");
    quantity.map(|quantity| quantity.number).ok_or_else(create_error)
}
