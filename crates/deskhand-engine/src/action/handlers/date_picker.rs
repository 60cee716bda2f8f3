//! Calendars in a window, and fields that open one. The text of such a field has a format of its own or is read-only,
//! so the day is clicked.

use std::sync::Arc;
use std::time::Duration;

use deskhand_core::{Error, ErrorCode, InputEvent, NativeAction, NodeState, ReadOptions, Result, Role, TextInputMode};
use deskhand_policy::Operation;
use deskhand_vision::OcrMode;

use super::calendar::{Calendar, MIN_MONTH_LENGTH, YearMonth};
use super::require_node;
use super::visual_form::expect_observed;
use crate::action::date_condition::ExpectedDate;
use crate::action::date_time::{DateTimeValue, split_month};
use crate::action::dispatcher::{InputStep, OperationPayload};
use crate::action::executor::ActionExecutor;
use crate::action::operation::NO_KEYS;
use crate::action::postcondition::{ControlCondition, Postcondition, Verification};
use crate::action::settle::{POPUP_TIMEOUT, STATE_CHANGE_TIMEOUT, SettleOptions};
use crate::api::Delivery;
use crate::locator::ResolvedTarget;
use crate::snapshot::WindowSnapshot;
use crate::tree::describe_node;

/// How long an editable field may take to open a calendar. Most have none, and get the text after this.
const EDITABLE_FIELD_TIMEOUT: Duration = Duration::from_millis(600);
/// With this many days in view, a calendar that the window clips is read whole.
const MIN_VISIBLE_DAYS: usize = 5;
/// The largest distance from a field to its calendar, in screen units.
const MAX_CALENDAR_DISTANCE: i32 = 400;

/// A calendar with the snapshot that its indices refer to.
struct OpenCalendar {
    snapshot: Arc<WindowSnapshot>,
    calendar: Calendar,
}

impl OpenCalendar {
    fn create_target(&self, index: usize) -> ResolvedTarget {
        ResolvedTarget::at_control(self.snapshot.clone(), index)
    }

    /// `None` if the calendar lacks or disables `day`.
    fn find_day(&self, day: u32) -> Option<ResolvedTarget> {
        let index = *self.calendar.days.get(day as usize - 1)?;
        (!self.snapshot.node(index).is(NodeState::Disabled)).then(|| self.create_target(index))
    }
}

/// The year, month and day in `value`, if it is an ISO date and `target` is a field of a page that may not take it as text.
pub fn parse_picker_date(target: &ResolvedTarget, value: &str) -> Option<[u32; 3]> {
    let node = target.accessible_node().filter(|node| matches!(node.role, Role::TextBox | Role::ComboBox))?;
    let shows_iso_date = node.value.as_deref().and_then(DateTimeValue::parse).is_some();
    let is_candidate = !node.is(NodeState::Multiline)
        && target.is_in_page()
        && (node.is(NodeState::ReadOnly) || (node.accepts_text() && !shows_iso_date));
    DateTimeValue::parse(value).filter(|_| is_candidate)?.to_date()
}

impl ActionExecutor<'_> {
    /// Picks `date` in the calendar of `field`. `None`, with nothing delivered, if the field opens no calendar.
    pub(super) fn pick_date(&mut self, field: &mut ResolvedTarget, date: [u32; 3]) -> Result<Option<SettleOptions>> {
        let (node, month) = (require_node(field)?, YearMonth::new(date[0], date[1]));
        let Some(open) = self.run_setup(|executor| executor.open_calendar(field, month))? else { return Ok(None) };
        let open = self.run_setup(|executor| executor.navigate_to_month(field, open, month));
        let day = open.and_then(|open| open.find_day(date[2]).ok_or_else(|| create_range_error(field)));
        let mut day = day.inspect_err(|_| self.close_page_popup(field))?;
        self.press_control(&mut day)?;
        let expected = ExpectedDate::Picked { date, previous_text: node.value.unwrap_or_default() };
        Ok(Some(SettleOptions::for_postcondition(Postcondition::Control(node.key, ControlCondition::Date(expected)))))
    }

    /// Picks the ISO date `value` in the calendar that `target` is or lies in. `None`, with nothing sent, if there is none.
    pub(super) fn pick_in_calendar(
        &mut self,
        target: &mut ResolvedTarget,
        value: &str,
    ) -> Result<Option<SettleOptions>> {
        let is_candidate = target.accessible_node().is_some_and(|node| !node.role.is_field() && !node.is_sheet_cell());
        let Some(date) = DateTimeValue::parse(value).filter(|_| is_candidate).and_then(|it| it.to_date()) else {
            return Ok(None);
        };
        let (month, point) = (YearMonth::new(date[0], date[1]), target.compute_click_point());
        let is_target = |open: &OpenCalendar| point.is_some_and(|point| open.calendar.contains(&open.snapshot, point));
        let Some(open) = self.read_calendar(target, month, None)?.filter(is_target) else { return Ok(None) };
        let open = self.navigate_to_month(target, open, month)?;
        self.send_left_click(&mut open.find_day(date[2]).ok_or_else(|| create_range_error(target))?)?;
        let get_text_bounds = |&day: &usize| open.snapshot.node(open.snapshot.subtree(day).end - 1).bounds;
        let days: Vec<_> = open.calendar.days.iter().map(|day| get_text_bounds(day).unwrap_or_default()).collect();
        let is_selected = || {
            // A calendar in a popup closes on the click.
            let Ok(image) = self.reader.recognizer.capture_image(&open.snapshot) else { return Ok(Some(false)) };
            Ok((image.find_highlighted(&days) == Some(date[2] as usize - 1)).then_some(true))
        };
        Ok(Some(expect_observed(match self.call.deadline().poll_until(STATE_CHANGE_TIMEOUT, is_selected)? {
            Some(true) => Verification::Passed(format!("the calendar highlights {value}")),
            _ => Verification::Inconclusive("the day was clicked, and the selection cannot be read back".into()),
        })))
    }

    fn open_calendar(&mut self, field: &mut ResolvedTarget, month: YearMonth) -> Result<Option<OpenCalendar>> {
        // A calendar that was open before may be that of another field.
        let known = (!field.has_focus()).then(|| field.snapshot.clone());
        let is_read_only = require_node(field)?.is(NodeState::ReadOnly);
        if is_read_only || field.has_focus() {
            if !self.try_native_action(field, Operation::Activate, NativeAction::Press)? {
                self.send_left_click(field)?;
            }
        } else if self.delivery == Delivery::Background || self.accepts_native_typing(field, TextInputMode::Unicode) {
            self.try_native_setup(field, NativeAction::Focus)?;
        } else {
            self.prepare_operation(field, Operation::Point, &NO_KEYS)?;
        }
        let timeout = if is_read_only { POPUP_TIMEOUT } else { EDITABLE_FIELD_TIMEOUT };
        self.call.deadline().poll_until(timeout, || self.read_calendar(field, month, known.as_deref()))
    }

    /// The calendar beside `field` that `known` lacks. Of several months, the one closest to `month`.
    fn read_calendar(
        &self,
        field: &mut ResolvedTarget,
        month: YearMonth,
        known: Option<&WindowSnapshot>,
    ) -> Result<Option<OpenCalendar>> {
        self.reader.refresh_target(field)?;
        let surroundings =
            require_node(field)?.bounds.unwrap_or_default().inflate(MAX_CALENDAR_DISTANCE, MAX_CALENDAR_DISTANCE);
        let find = |snapshot: &Arc<WindowSnapshot>, min_day_count| {
            let calendars = Calendar::find_all(snapshot, min_day_count).into_iter().filter(|calendar| {
                let first = snapshot.node(calendar.days[0]);
                known.is_none_or(|known| known.find_index(&first.key).is_none())
                    && first.bounds.is_none_or(|bounds| surroundings.intersects(&bounds))
            });
            let calendar = calendars.min_by_key(|calendar| calendar.shown.0.abs_diff(month.0))?;
            Some(OpenCalendar { snapshot: snapshot.clone(), calendar })
        };
        if is_painted_calendar(field) {
            let recognize = |mode| self.reader.recognizer.add_window_text(&field.snapshot, mode);
            return Ok(match find(&recognize(OcrMode::Fast)?, MIN_MONTH_LENGTH) {
                None => find(&recognize(OcrMode::Accurate)?, MIN_MONTH_LENGTH),
                open => open,
            });
        }
        Ok(match find(&field.snapshot, MIN_VISIBLE_DAYS) {
            Some(open) if open.calendar.days.len() < open.calendar.shown.count_days() => {
                find(&self.reader.trees.read_with_offscreen(field.window())?, MIN_MONTH_LENGTH)
            }
            open => open,
        })
    }

    /// Every step must bring the calendar closer to `month`: by the year, or within that year by the month.
    fn navigate_to_month(
        &mut self,
        field: &mut ResolvedTarget,
        mut open: OpenCalendar,
        month: YearMonth,
    ) -> Result<OpenCalendar> {
        let measure_distance = |shown: YearMonth| (shown.year().abs_diff(month.year()), shown.0.abs_diff(month.0));
        while open.calendar.shown != month {
            let distance = measure_distance(open.calendar.shown);
            if !self.step_towards_month(field, &open, month)? {
                return Err(ErrorCode::NotSupported
                    .error(format!(
                        "the calendar of {} names no control that changes its month",
                        describe_node(&require_node(field)?)
                    ))
                    .with_hint("Click the field, and operate the calendar step by step."));
            }
            let read_closer = || {
                let open = self.read_calendar(field, month, None)?;
                Ok(open.filter(|open| measure_distance(open.calendar.shown) < distance))
            };
            open = self
                .call
                .deadline()
                .poll_until(POPUP_TIMEOUT, read_closer)?
                .ok_or_else(|| create_range_error(field))?;
        }
        Ok(open)
    }

    /// Returns `false` if the header has no control for that.
    fn step_towards_month(&mut self, field: &ResolvedTarget, open: &OpenCalendar, month: YearMonth) -> Result<bool> {
        let (OpenCalendar { snapshot, calendar }, offset) = (open, month.0 - open.calendar.shown.0);
        let is_same_year = calendar.shown.year() == month.year();
        if let Some(index) = calendar.find_year_field(snapshot).filter(|_| !is_same_year) {
            return self.set_value(&mut open.create_target(index), &month.year().to_string()).map(|_| true);
        }
        if let Some(index) = calendar.find_month_field(snapshot).filter(|_| is_same_year) {
            let options =
                ReadOptions { root: Some(snapshot.node(index).key.clone()), offscreen: true, ..ReadOptions::default() };
            let list = self.reader.trees.read(&snapshot.window, &options)?;
            if let Some(option) = list.nodes().iter().find(|node| split_month(&node.name).0 == Some(month.month())) {
                return self.select_option(&mut open.create_target(index), Some(&option.name)).map(|_| true);
            }
        }
        let year_button = calendar.find_step_button(snapshot, offset > 0, true).filter(|_| offset.abs() >= 12);
        match year_button.or_else(|| calendar.find_step_button(snapshot, offset > 0, false)) {
            Some(index) => self.press_control(&mut open.create_target(index)).map(|()| true),
            None if field.is_in_page() => Ok(false),
            None => {
                // The calendars of desktop toolkits move by one month for each notch of the wheel.
                let payload =
                    OperationPayload::Pointer(vec![InputStep::Event(InputEvent::Wheel { right: 0, down: offset })]);
                let grid = calendar.compute_grid_bounds(snapshot).unwrap_or_default();
                let mut days = ResolvedTarget::at_point(field.snapshot.clone(), grid.center());
                self.execute_operation(&mut days, Operation::Point, &payload)?;
                self.reader.recognizer.capture_at_rest(snapshot, grid).map(|_| true)
            }
        }
    }
}

/// Whether `target` takes the focus and has no children, so that only OCR can read a calendar in it.
fn is_painted_calendar(target: &ResolvedTarget) -> bool {
    target.index.is_some_and(|index| target.snapshot.subtree(index).len() == 1)
        && target
            .node()
            .is_some_and(|node| matches!(node.role, Role::Group | Role::Canvas) && node.is(NodeState::Focusable))
}

fn create_range_error(field: &ResolvedTarget) -> Error {
    let field = field.node().map(describe_node).unwrap_or_default();
    ErrorCode::ElementDisabled.error(format!("the calendar of {field} does not offer the date in `value`"))
}
