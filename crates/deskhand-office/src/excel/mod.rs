//! Excel: the sheets of a workbook, and its selection.

mod partition;
mod protection;
mod read;
mod used_range;
mod write;

use deskhand_core::document::{CellRange, InputLocale, Selection, Sheet, SheetRange, Workbook};
use deskhand_core::{CellPosition, ErrorCode, Result};
use protection::is_sheet_concealed;
pub use protection::read_hidden_cells;
pub use read::{read_displayed_cells, read_properties, read_stored_cells};
use used_range::{read_max_size, read_used_cells};
pub use write::write_cells;

use crate::dispatch::{Object, Variant};
use crate::session::Session;

/// `xlDecimalSeparator`, `xlListSeparator` and `xlNonEnglishFunctions`.
const DECIMAL_SEPARATOR: i32 = 3;
const LIST_SEPARATOR: i32 = 5;
const NON_ENGLISH_FUNCTIONS: i32 = 34;

pub fn read_workbook(session: &Session) -> Result<Workbook> {
    let active = session.window.get_object("ActiveSheet")?;
    let (workbook, mut sheets) = (active.get_object("Parent")?, Vec::new());
    for sheet in workbook.list_items("Worksheets")? {
        session.watchdog.report_progress()?;
        let is_protected = sheet.get_flag("ProtectContents")? || is_sheet_concealed(&sheet)?;
        sheets.push(Sheet {
            name: sheet.get_text("Name")?,
            used_cells: read_used_cells(session, &sheet)?,
            is_protected,
        });
    }
    let active_name = active.get_text("Name")?;
    let active_index = sheets.iter().position(|sheet| sheet.name == active_name);
    Ok(Workbook {
        active_index: active_index.ok_or_else(|| ErrorCode::NotSupported.error("the sheet in view is a chart"))?,
        sheets,
        max_size: read_max_size(&active)?,
        date_origin: if workbook.get_flag("Date1904")? { (1904, 1, 1) } else { (1899, 12, 30) },
    })
}

/// A setting that the app does not report has its default.
pub fn read_input_locale(session: &Session) -> Result<InputLocale> {
    let (application, default) = (session.window.get_object("Application")?, InputLocale::default());
    let read_setting = |index: i32| application.call("International", &[index.into()]).ok();
    let read_separator = |index: i32| -> Option<char> { read_setting(index)?.into_text().ok()?.parse().ok() };
    Ok(InputLocale {
        decimal_separator: read_separator(DECIMAL_SEPARATOR).unwrap_or(default.decimal_separator),
        list_separator: read_separator(LIST_SEPARATOR).unwrap_or(default.list_separator),
        has_translated_functions: read_setting(NON_ENGLISH_FUNCTIONS).is_some_and(|flag| flag.is_true()),
    })
}

pub fn read_selection(session: &Session) -> Result<Option<Selection>> {
    let sheet = session.window.get_text("ActiveSheet.Name")?;
    let selection = session.window.get_object("RangeSelection")?;
    let cells = (selection.get_integer("Areas.Count")? == 1).then(|| read_extent(&selection)).transpose()?;
    Ok(cells.map(|cells| Selection::Cells(SheetRange { sheet, cells })))
}

pub fn select_cells(session: &Session, range: &SheetRange) -> Result<()> {
    let sheet = get_sheet(session, &range.sheet)?;
    let cells = get_cells(&sheet, range.cells)?;
    session.send_change(|| sheet.call("Activate", &[]).and_then(|_| cells.call("Select", &[])))
}

fn get_sheet(session: &Session, name: &str) -> Result<Object> {
    session.window.get_object("ActiveSheet.Parent.Worksheets")?.get_item(name)
}

fn get_cells(sheet: &Object, cells: CellRange) -> Result<Object> {
    sheet.call("Range", &[Variant::Text(cells.to_string())])?.into_object()
}

fn read_extent(range: &Object) -> Result<CellRange> {
    let read_offset = |path| range.get_integer(path).map(|number| number.unsigned_abs().saturating_sub(1));
    let first = CellPosition { row: read_offset("Row")?, column: read_offset("Column")? };
    let last = CellPosition {
        row: first.row + read_offset("Rows.Count")?,
        column: first.column + read_offset("Columns.Count")?,
    };
    Ok(CellRange { first, last })
}

/// The property that holds the formulas of `cells`, and its value. In an Excel that has dynamic arrays, `Formula`
/// changes the meaning of a formula that returns one.
fn read_formulas(cells: &Object) -> Result<(&'static str, Variant)> {
    cells.get("Formula2").map(|formulas| ("Formula2", formulas)).or_else(|_| Ok(("Formula", cells.get("Formula")?)))
}

/// Whether the number format `code` displays a date.
fn is_date_format(code: &str) -> bool {
    let outside_quotes = code.split('"').step_by(2).flat_map(|part| part.split(['[', ']']).step_by(2));
    outside_quotes.into_iter().any(|part| part.contains(['d', 'D', 'y', 'Y']))
}
