//! Writes of cells. Any write through Excel's object model clears the undo history, and cannot itself be undone.

use deskhand_core::document::formula::replace_separators;
use deskhand_core::document::{CellValue, InputLocale, SheetRange, list_date_runs};
use deskhand_core::{ErrorCode, Result};

use super::{get_cells, get_sheet, is_date_format, read_formulas};
use crate::dispatch::{Object, Variant};
use crate::session::{Session, check_writable};

/// Writes only where that loses nothing: to empty cells, while there is nothing to undo or redo.
pub fn write_cells(session: &Session, range: &SheetRange, rows: &[Vec<CellValue>]) -> Result<()> {
    let sheet = get_sheet(session, &range.sheet)?;
    check_writable(&sheet.get_object("Parent")?)?;
    let cells = get_cells(&sheet, range.cells)?;
    if sheet.get_flag("ProtectContents")? && cells.get("Locked")?.to_integer() != Ok(0) {
        return Err(ErrorCode::NotEditable
            .error(format!("the sheet is protected, and {} has locked cells", range.cells))
            .with_hint("Ask the user to unprotect it."));
    }
    if session.window.get_integer("SelectedSheets.Count").is_ok_and(|count| count > 1) {
        return Err(ErrorCode::NotEditable
            .error("several sheets are grouped, so input would change all of them")
            .with_hint("Ungroup the sheets."));
    }
    // A cell that an array spills into has a value but no formula.
    if !cells.get("Value2")?.into_rows().iter().flatten().all(|value| matches!(value, Variant::Empty)) {
        return Err(ErrorCode::NotSupported.error("replacing cells through the app's API could not be undone"));
    }
    // An app that does not report its history may have one.
    if has_history(&session.window).unwrap_or(true) {
        return Err(ErrorCode::NotSupported.error("a write through the app's API would clear its undo history"));
    }
    let inputs = Variant::Table(rows.iter().map(|row| row.iter().map(convert_to_input).collect()).collect());
    let (property, _) = read_formulas(&cells)?;
    session.send_change(|| cells.set(property, inputs))?;
    let format_dates = || {
        for run in list_date_runs(range.cells, rows) {
            let run = get_cells(&sheet, run)?;
            if !run.get_text("NumberFormat").is_ok_and(|code| is_date_format(&code)) {
                run.set("NumberFormat", "yyyy-mm-dd")?;
            }
        }
        Ok(())
    };
    format_dates().map_err(deskhand_core::Error::with_uncertain_delivery)
}

fn has_history(window: &Object) -> Result<bool> {
    let commands = window.get_object("Application.CommandBars")?;
    let is_enabled =
        |command: &str| commands.call("GetEnabledMso", &[command.into()])?.to_integer().map(|flag| flag != 0);
    Ok(is_enabled("Undo")? || is_enabled("Redo")?)
}

/// The input that stores `value`. A call with the English locale id parses a formula as in American English.
fn convert_to_input(value: &CellValue) -> Variant {
    match value {
        CellValue::Empty => Variant::Empty,
        CellValue::Text(text) => Variant::Text(format!("'{text}")),
        CellValue::Number(number) => Variant::Number(*number),
        CellValue::Date(serial) => Variant::Number((*serial).into()),
        CellValue::Formula(formula) => Variant::Text(replace_separators(formula, InputLocale::default())),
    }
}
