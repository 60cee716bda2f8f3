//! Fields, drop-down lists and check boxes of a window without a tree. They are found by label and read back by OCR.

use std::time::Duration;

use deskhand_core::text::{normalize_for_matching, quote_truncated};
use deskhand_core::{Error, ErrorCode, NamedKey, Node, Result, Role, TextInputMode, WindowRect};
use deskhand_policy::Operation;

use super::editor::needs_paste;
use super::require_node;
use super::text::KEY_CHARS;
use super::value::check_single_line;
use crate::action::executor::ActionExecutor;
use crate::action::operation::POINTER_MOVE;
use crate::action::postcondition::{Postcondition, Verification};
use crate::action::settle::{POPUP_TIMEOUT, REACTION_TIMEOUT, STATE_CHANGE_TIMEOUT, SettleOptions};
use crate::locator::ResolvedTarget;
use crate::recognition::{self, VisualField, WindowImage};
use crate::tree::ElementQuery;

/// Toolkits disagree on the chord that selects all, so these are tried until a selection is painted.
pub const SELECT_ALL_CHORDS: [&[&str]; 3] = [&["cmd+a"], &["end", "shift+home"], &["ctrl+end", "ctrl+shift+home"]];
/// A moved caret repaints fewer pixel columns than this, and a selected character more.
const MIN_SELECTION_WIDTH: i32 = 5;
/// How long a click may take to open a list, before Alt+Down is tried.
const LIST_TIMEOUT: Duration = Duration::from_millis(800);

/// Whether only pixels show what `target` is.
pub fn is_painted(target: &ResolvedTarget) -> bool {
    let (snapshot, Some(point)) = (&target.snapshot, target.compute_click_point()) else { return false };
    // OCR finds a name on a canvas of any size.
    let is_on_canvas = |node: &Node| {
        node.role == Role::Canvas && !node.is_visual() && node.bounds.is_some_and(|bounds| bounds.contains(point))
    };
    let is_recognized = target.node().is_some_and(|node| node.is_visual());
    (target.accessible_node().is_none() || target.point.is_some())
        && (recognition::find_opaque_regions(snapshot).iter().any(|region| region.contains(point))
            || (is_recognized && snapshot.nodes().iter().any(is_on_canvas)))
}

impl ActionExecutor<'_> {
    pub(super) fn set_painted_text(&mut self, target: &mut ResolvedTarget, value: &str) -> Result<SettleOptions> {
        let (image, field, mut inside) = self.locate_field(target, Operation::SetValue(value))?;
        let text = get_text_bounds(target).ok();
        if let Some((number, label)) = value.trim().parse::<f64>().ok().filter(|number| number.is_finite()).zip(text)
            && let Some(slider) = image.find_slider(&target.snapshot, label)
            && (!field.is_outlined || field.bounds.intersects(&slider.track))
        {
            return self.set_painted_slider(target, &slider, number);
        }
        if !field.is_multiline {
            check_single_line(target, value)?;
        }
        self.run_setup(|executor| executor.send_left_click(&mut inside))?;
        let mut window = inside.to_window_target();
        let clicked = self.reader.recognizer.capture_at_rest(&window.snapshot, field.bounds)?;
        // A click selects a row of a table, where typed text would start a search.
        let is_entry = field.is_outlined && !field.is_multiline && field.count_lines(&target.snapshot) <= 1;
        let is_cell = |text: &WindowRect| {
            !is_entry && (clicked.has_other_highlight(&image, *text) || image.is_selected_row(&field))
        };
        // In a row that was already selected, the click has opened the editor.
        if let Some(text) = text.filter(|text| field.bounds.contains(text.center()))
            && (is_cell(&text) || self.find_accessible_editor(target, text)?.is_some())
        {
            check_single_line(target, value)?;
            return self.edit_painted_cell(target, text, value);
        }
        let select_all = self.run_setup(|executor| executor.select_painted_text(&mut window, &field, &clicked))?;
        // If the click missed, the keys would go to the field that had the focus before.
        if select_all.is_none() && !field.is_outlined && target.point.is_none() {
            let message =
                format!("no field was found at or beside {}", quote_truncated(&require_node(target)?.name, 60));
            return Err(ErrorCode::NotEditable.error(message).with_hint("Give the field's x and y."));
        }
        match value {
            _ if field.is_multiline && (value.contains(KEY_CHARS) || needs_paste(value)) => {
                return self.set_painted_editor(&mut window, select_all, value);
            }
            "" => self.press_chord(&mut window, &NamedKey::Backspace.into())?,
            _ => self.send_text(&window, value, TextInputMode::Unicode, false).map(drop)?,
        }
        self.read_field_back(&window, &field, value)
    }

    pub(super) fn select_painted_option(&mut self, target: &mut ResolvedTarget, option: &str) -> Result<SettleOptions> {
        let (image, field, mut inside) = self.locate_field(target, Operation::Point)?;
        let field = image.join_list_parts(field);
        let lines = self.reader.recognizer.read_lines(&inside.snapshot, field.bounds)?;
        // A tall field is a list that is always open.
        match (find_line(&lines, option), field.is_multiline) {
            (Some(_), false) => return self.read_field_back(&inside, &field, option),
            (None, false) => {}
            (bounds, true) => {
                let mut item = match bounds {
                    Some(bounds) => ResolvedTarget::at_point(inside.snapshot.clone(), bounds.center()),
                    None => self
                        .scroll_to_painted_option(&inside, field.bounds, option)?
                        .ok_or_else(|| create_missing_option_error(option, &lines))?,
                };
                return self.send_left_click(&mut item).map(|()| SettleOptions::for_command(None));
            }
        }
        self.run_setup(|executor| executor.send_left_click(&mut inside))?;
        let is_shown = self.wait_for_painted_option(&inside, &field, option, LIST_TIMEOUT)?.is_ok();
        if is_shown || self.windows.get_window(inside.window().id())?.list_open_menus().next().is_some() {
            self.click_painted_option(&inside, &field, option, Duration::ZERO)?;
        } else {
            // A click in an editable combo box only sets the caret.
            let chord = "alt+down".parse()?;
            self.run_setup(|executor| executor.press_chord(&mut inside.to_window_target(), &chord))?;
            self.click_painted_option(&inside, &field, option, POPUP_TIMEOUT)?;
        }
        self.read_field_back(&inside, &field, option)
    }

    /// Clicks `option` in the open list of `field`.
    pub(super) fn click_painted_option(
        &mut self,
        owner: &ResolvedTarget,
        field: &VisualField,
        option: &str,
        timeout: Duration,
    ) -> Result<()> {
        let mut item = self.wait_for_painted_option(owner, field, option, timeout)?;
        if item.is_err()
            && let Some(menu) = self.windows.get_window(owner.window().id())?.list_open_menus().next()
        {
            let list = ResolvedTarget::at_window(self.reader.read_visible(&menu)?);
            item = self.scroll_to_painted_option(&list, menu.area(), option)?.map_or(item, Ok);
        }
        let mut item = item.inspect_err(|_| self.close_menus(owner.window()))?;
        self.send_left_click(&mut item)
    }

    fn scroll_to_painted_option(
        &mut self,
        list: &ResolvedTarget,
        region: WindowRect,
        option: &str,
    ) -> Result<Option<ResolvedTarget>> {
        self.scan_painted_list(list, region, &ElementQuery { exact: true, ..ElementQuery::named(option) })
    }

    pub(super) fn set_painted_check_box(
        &mut self,
        target: &mut ResolvedTarget,
        is_checked: bool,
    ) -> Result<SettleOptions> {
        self.prepare_operation(target, Operation::Activate, &POINTER_MOVE)?;
        let (recognizer, label) = (self.reader.recognizer, get_text_bounds(target)?);
        let image = recognizer.capture_image(&target.snapshot)?;
        let bounds = image.find_check_box(label).ok_or_else(|| {
            ErrorCode::NotSupported.error("no check box was found beside that text").with_hint("Use click.")
        })?;
        let state = if is_checked { "checked" } else { "unchecked" };
        if image.is_checked(bounds) == is_checked {
            return Ok(expect_observed(Verification::Inconclusive(format!("it already looks {state}"))));
        }
        self.send_left_click(&mut ResolvedTarget { confirmed_point: Some(bounds.center()), ..target.clone() })?;
        let has_toggled = || {
            Ok((recognizer.capture_at_rest(&target.snapshot, bounds)?.is_checked(bounds) == is_checked).then_some(()))
        };
        let holds = self.call.deadline().poll_until(STATE_CHANGE_TIMEOUT, has_toggled)?.is_some();
        Ok(expect_observed(Verification::from_bool(
            holds,
            format!("it now looks {state}"),
            format!("it does not look {state}"),
        )))
    }

    /// The image of the window, the field that `target` lies in or labels, and a target inside it for which `operation` is authorized.
    fn locate_field(
        &mut self,
        target: &mut ResolvedTarget,
        operation: Operation,
    ) -> Result<(WindowImage, VisualField, ResolvedTarget)> {
        self.prepare_operation(target, Operation::Point, &POINTER_MOVE)?;
        let image = self.reader.recognizer.capture_image(&target.snapshot)?;
        let field = match target.point {
            Some(point) => image.find_field_at(point),
            None => image.find_labeled_field(&target.snapshot, get_text_bounds(target)?, &require_node(target)?.name),
        };
        // The center of a table lies in another row than the text.
        let text = get_text_bounds(target).ok().map(|text| text.center());
        let point = target.point.or(text.filter(|&text| field.is_outlined && field.bounds.contains(text)));
        let mut inside = ResolvedTarget::at_point(target.snapshot.clone(), point.unwrap_or(field.bounds.center()));
        self.preauthorize(&mut inside, operation, Some(&POINTER_MOVE))?;
        Ok((image, field, inside))
    }

    /// Returns the chords after which a selection appeared, which it does not in an empty field.
    fn select_painted_text(
        &mut self,
        window: &mut ResolvedTarget,
        field: &VisualField,
        baseline: &WindowImage,
    ) -> Result<Option<&'static [&'static str]>> {
        let recognizer = self.reader.recognizer;
        for chords in SELECT_ALL_CHORDS {
            // Home and End would select only one line of several.
            if field.is_multiline && chords[0] == "end" {
                continue;
            }
            chords.iter().try_for_each(|chord| self.press_chord(window, &chord.parse()?))?;
            let has_selection = || {
                let area = recognizer.capture_image(&window.snapshot)?.measure_changed_area(baseline, field.bounds);
                Ok((area > MIN_SELECTION_WIDTH * field.line_height).then_some(()))
            };
            if self.call.deadline().poll_until(REACTION_TIMEOUT, has_selection)?.is_some() {
                return Ok(Some(chords));
            }
        }
        // A disabled field leaves the focus where it was, and the text there is selected now.
        let area = recognizer.capture_image(&window.snapshot)?.measure_changed_area(baseline, window.window().area());
        if field.is_outlined && area > MIN_SELECTION_WIDTH * field.line_height {
            return Err(ErrorCode::FocusLost
                .error("the field shows no selection, and another part of the window changed")
                .with_hint("It may be disabled. If it is empty, click it and use type."));
        }
        Ok(None)
    }

    /// Searches the open menu, or without one the area below `field`. The inner error lists the options that were read.
    fn wait_for_painted_option(
        &self,
        owner: &ResolvedTarget,
        field: &VisualField,
        option: &str,
        timeout: Duration,
    ) -> Result<Result<ResolvedTarget>> {
        let mut lines = Vec::new();
        let item = self.call.deadline().poll_until(timeout, || {
            let window = self.windows.get_window(owner.window().id())?;
            let menu = window.list_open_menus().next();
            let snapshot = self.reader.read_visible(menu.as_ref().unwrap_or(&window))?;
            let region = menu.as_ref().map_or(field.compute_list_region(window.area()), |menu| menu.area());
            lines = self.reader.recognizer.read_lines(&snapshot, region)?;
            // Text that was there before the click belongs to another control.
            let is_new = |(text, bounds): &(String, WindowRect)| {
                !owner
                    .snapshot
                    .nodes()
                    .iter()
                    .any(|node| node.name == *text && node.bounds.is_some_and(|own| own.intersects(bounds)))
            };
            lines.retain(|line| menu.is_some() || is_new(line));
            Ok(find_line(&lines, option).map(|bounds| ResolvedTarget::at_point(snapshot, bounds.center())))
        })?;
        Ok(item.ok_or_else(|| create_missing_option_error(option, &lines)))
    }

    /// Reads repeatedly, since the app may be slow and a blinking caret may be read as a character.
    pub(super) fn read_field_back(
        &self,
        target: &ResolvedTarget,
        field: &VisualField,
        expected: &str,
    ) -> Result<SettleOptions> {
        let (mut actual, mut is_clipped) = (String::new(), false);
        let remove_spaces = |text: &str| text.replace(char::is_whitespace, "");
        let is_equal = self.call.deadline().poll_until(STATE_CHANGE_TIMEOUT, || {
            // The window may have closed, or have become unreadable.
            let Ok(snapshot) = self.reader.reread_visible(target.window()) else { return Ok(Some(false)) };
            let mut lines = self.reader.recognizer.read_lines(&snapshot, field.bounds)?;
            is_clipped = lines.iter().any(|(_, line)| line.width() + 3 * line.height() > field.bounds.width());
            // The arrow of a drop-down list may be read as a line of its own.
            if !field.is_multiline && find_line(&lines, expected).is_some() {
                lines.truncate(1);
            }
            actual = lines.into_iter().map(|(text, _)| text).collect::<Vec<_>>().join(" ");
            Ok((remove_spaces(&actual) == remove_spaces(expected)).then_some(true))
        })?;
        let evidence = format!("OCR reads {}", quote_truncated(&actual, 60));
        // OCR omits and confuses single characters, so only a larger difference is a mismatch.
        let may_be_misread =
            actual.is_empty() || strsim::levenshtein(&actual, expected) <= 1 + expected.chars().count() / 8;
        Ok(expect_observed(match is_equal {
            Some(true) if !expected.is_empty() => Verification::Passed(evidence),
            None if field.is_outlined && !is_clipped && !may_be_misread => {
                Verification::Failed(format!("expected {}, {evidence}", quote_truncated(expected, 60)))
            }
            _ => Verification::Inconclusive(evidence),
        }))
    }
}

/// The bounds of the text of `target`, without the margin or outline around it.
fn get_text_bounds(target: &ResolvedTarget) -> Result<WindowRect> {
    let line = target.index.and_then(|index| target.snapshot.subtree(index).take(2).next_back());
    line.and_then(|line| target.snapshot.node(line).bounds).ok_or_else(|| target.create_out_of_view_error())
}

fn find_line(lines: &[(String, WindowRect)], text: &str) -> Option<WindowRect> {
    lines
        .iter()
        .find(|(line, _)| normalize_for_matching(line) == normalize_for_matching(text))
        .map(|(_, bounds)| *bounds)
}

fn create_missing_option_error(option: &str, lines: &[(String, WindowRect)]) -> Error {
    let names: Vec<String> = lines.iter().take(40).map(|(text, _)| quote_truncated(text, 40)).collect();
    let error = ErrorCode::ElementNotFound.error(format!("the list shows no option {}", quote_truncated(option, 80)));
    if names.is_empty() { error } else { error.with_hint(format!("In view are: {}.", names.join(", "))) }
}

pub fn expect_observed(verification: Verification) -> SettleOptions {
    SettleOptions {
        reaction_timeout: Duration::ZERO,
        ..SettleOptions::for_postcondition(Postcondition::Observed(verification))
    }
}
