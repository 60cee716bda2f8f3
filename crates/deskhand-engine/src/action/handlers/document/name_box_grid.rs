//! Selects, reads and writes the cells of a sheet that exposes none, through its name box and the clipboard.

use deskhand_core::document::{CellRange, CellValue, SheetRange};
use deskhand_core::{ErrorCode, NamedKey, NodeState, Result};
use deskhand_policy::{CellWrite, Operation};

use super::grid_paste::compare_block;
use crate::action::executor::ActionExecutor;
use crate::action::operation::NO_KEYS;
use crate::action::postcondition::{Postcondition, Verification};
use crate::action::settle::{STATE_CHANGE_TIMEOUT, SettleOptions};
use crate::desktop::WindowRef;
use crate::document::{
    create_assumed_workbook, find_name_box, format_for_comparison, format_html_table, format_input, parse_copied_rows,
    plan_cell_write, trim_block,
};
use crate::locator::ResolvedTarget;

impl ActionExecutor<'_> {
    /// The displayed text of `cells` in `window`, which stay selected. The app may omit empty edges and hidden rows.
    pub fn copy_range(&mut self, window: &WindowRef, cells: CellRange) -> Result<Vec<Vec<String>>> {
        let window = self.enter_window(window.clone())?;
        let mut sheet = self.select_range(&ResolvedTarget::at_window(self.reader.read_visible(&window)?), cells)?;
        parse_copied_rows(&self.copy_selection(&mut sheet)?, cells)
    }

    pub(super) fn select_by_name_box(&mut self, target: &ResolvedTarget, cells: CellRange) -> Result<SettleOptions> {
        self.select_range(target, cells)?;
        let evidence = format!("the name box shows {}", cells.first.to_address());
        Ok(SettleOptions::for_postcondition(Postcondition::Observed(Verification::Passed(evidence))))
    }

    /// Pastes `value` at `start`, and copies the cells again to compare them.
    pub(super) fn paste_by_name_box(
        &mut self,
        target: &mut ResolvedTarget,
        start: &SheetRange,
        value: &str,
    ) -> Result<SettleOptions> {
        let workbook = create_assumed_workbook();
        let (SheetRange { cells, .. }, values) = plan_cell_write(&workbook, start, value)?;
        let format_row =
            |row: &Vec<CellValue>| row.iter().map(|cell| format_input(cell, workbook.date_origin)).collect();
        let inputs: Vec<Vec<String>> = values.iter().map(format_row).collect();
        let (mut sheet, previous) = self.run_setup(|executor| -> Result<_> {
            let mut sheet = executor.select_range(target, cells)?;
            let previous = executor.copy_selection(&mut sheet)?;
            Ok((sheet, previous))
        })?;
        let written = Vec::from_iter(values.iter().flatten().map(format_for_comparison));
        let mut previous = Vec::from_iter(previous.split(['\t', '\n']).map(String::from));
        previous.resize(previous.len().max(written.len()), String::new());
        let write = CellWrite { range: &cells.to_string(), input: value, written: &written, previous: &previous };
        self.preauthorize(target, Operation::WriteCells(&write), None)?;

        // The user may have moved the selection while they were asked.
        let (trees, window) = (self.reader.trees, sheet.window().clone());
        let before = trees.read(&window, &Default::default())?;
        if !shows_selection(&ResolvedTarget::at_window(before.clone()), cells) {
            return Err(ErrorCode::FocusLost.error(format!("{cells} is no longer selected")));
        }
        if inputs.iter().flatten().all(String::is_empty) {
            self.press_chord(&mut sheet, &NamedKey::Delete.into())?;
        } else {
            let text = String::from_iter(inputs.iter().map(|row| row.join("\t") + "\n"));
            self.paste_block(&mut sheet, &text, Some(format_html_table(&inputs, &values)), || {
                Ok(trees.read(&window, &Default::default())?.nodes() != before.nodes())
            })?;
        }
        self.reader.refresh_target(&mut sheet)?;
        let verification = match sheet.window().find_modal_dialog() {
            Some(_) => Verification::Inconclusive("the app opened a dialog".into()),
            None => {
                sheet = self.select_range(&sheet, cells)?;
                compare_copy(&inputs, &parse_copied_rows(&self.copy_selection(&mut sheet)?, cells)?)
            }
        };
        Ok(SettleOptions::for_postcondition(Postcondition::Observed(verification)))
    }

    /// Enters the address of `cells` in the name box. Returns the window once the focus is back in its sheet.
    fn select_range(&mut self, target: &ResolvedTarget, cells: CellRange) -> Result<ResolvedTarget> {
        let mut sheet = target.to_window_target();
        self.prepare_operation(&mut sheet, Operation::Point, &NO_KEYS)?;
        let focused = sheet.snapshot.tree.find_focused_index();
        let name_box = find_name_box(&sheet.snapshot)
            .filter(|&index| focused.is_none_or(|it| it == index || !sheet.snapshot.node(it).accepts_text()));
        let Some(index) = name_box else {
            return Err(ErrorCode::NotEditable
                .error("a cell or field is being edited, and its text is not committed yet")
                .with_hint("If the edit is yours, press Return or Escape. Otherwise ask the user."));
        };
        let mut name_box = ResolvedTarget::at_control(sheet.snapshot.clone(), index);
        self.prepare_operation(&mut name_box, Operation::Point, &NO_KEYS)?;
        self.replace_text(&mut name_box, &cells.to_string())?;
        self.press_chord(&mut name_box, &NamedKey::Return.into())?;
        self.lock_history().intended_focus = None;
        let is_selected =
            || self.reader.refresh_target(&mut sheet).map(|()| shows_selection(&sheet, cells).then_some(()));
        let result = self.call.deadline().poll_until(STATE_CHANGE_TIMEOUT, is_selected)?;
        result.map(|()| sheet).ok_or_else(|| ErrorCode::NotSupported.error(format!("the app did not select {cells}")))
    }
}

/// Whether the name box of `window` has accepted the address of `cells`, and given the focus back.
fn shows_selection(window: &ResolvedTarget, cells: CellRange) -> bool {
    let addresses = [cells.first.to_address(), cells.to_string()];
    window.window().find_modal_dialog().is_none()
        && find_name_box(&window.snapshot).map(|index| window.snapshot.node(index)).is_some_and(|name_box| {
            !name_box.is(NodeState::Focused) && name_box.value.as_ref().is_some_and(|value| addresses.contains(value))
        })
}

fn compare_copy(inputs: &[Vec<String>], copied: &[Vec<String>]) -> Verification {
    let (expected, actual) = (trim_block(inputs), trim_block(copied));
    let get_size = |rows: &[Vec<String>]| (rows.len(), rows.first().map_or(0, Vec::len));
    match (get_size(&expected), get_size(&actual)) {
        ((0, _), (0, _)) => Verification::Passed("the cells are empty".into()),
        (expected_size, size) if expected_size == size => compare_block(
            &Vec::from_iter(expected.iter().map(|row| Vec::from_iter(row.iter().map(String::as_str)))),
            &actual.into_iter().map(|row| row.into_iter().map(Some).collect()).collect(),
        ),
        // A formula may display nothing.
        _ if inputs.iter().flatten().any(|input| input.starts_with('=')) => {
            Verification::Inconclusive("the results of the formulas cannot be matched with their cells".into())
        }
        ((row_count, column_count), size) => Verification::Failed(format!(
            "expected {row_count} x {column_count} cells with content, found {} x {}",
            size.0, size.1
        )),
    }
}
