//! What the protection of a sheet or workbook keeps the user from seeing.

use deskhand_core::document::{CellRange, HiddenCells};
use deskhand_core::{CellPosition, Result};

use super::get_sheet;
use super::partition::partition_range;
use super::used_range::read_used_cells;
use crate::dispatch::{Object, Variant};
use crate::session::Session;

/// `xlSheetHidden` and `xlSheetVeryHidden`. No command of the user interface shows a sheet that has the second.
const SHEET_HIDDEN: i32 = 0;
const SHEET_VERY_HIDDEN: i32 = 2;
/// The function number with which `SUBTOTAL` counts the filled cells of visible rows.
const COUNT_VISIBLE_CELLS: i32 = 103;

pub fn read_hidden_cells(session: &Session, sheet_name: Option<&str>) -> Result<HiddenCells> {
    let sheet = sheet_name.map_or_else(|| session.window.get_object("ActiveSheet"), |name| get_sheet(session, name))?;
    let mut hidden = HiddenCells::default();
    if is_sheet_concealed(&sheet)? {
        hidden.content.push(read_used_cells(session, &sheet)?);
    } else if sheet.get_flag("ProtectContents")? {
        let used = read_used_cells(session, &sheet)?;
        hidden.formulas = find_ranges(session, &sheet, used, |range| range.get("FormulaHidden"))?;
        // Without `FormulaHidden`, the formula bar shows what the number format hides.
        for &cells in &hidden.formulas {
            hidden.content.extend(find_ranges(session, &sheet, cells, has_blank_format)?);
        }
        let first_row = CellRange { last: CellPosition { row: 0, ..used.last }, ..used };
        for cells in find_ranges(session, &sheet, first_row, has_hidden_columns)? {
            hidden.content.push(CellRange { last: CellPosition { row: used.last.row, ..cells.last }, ..cells });
        }
        let first_column = CellRange { last: CellPosition { column: 0, ..used.last }, ..used };
        let functions = session.window.get_object("Application.WorksheetFunction")?;
        for cells in find_ranges(session, &sheet, first_column, |range| has_hidden_rows(&functions, range))? {
            hidden.content.push(CellRange { last: CellPosition { column: used.last.column, ..cells.last }, ..cells });
        }
    }
    Ok(hidden)
}

/// Whether the sheet is hidden, and the user cannot show it.
pub fn is_sheet_concealed(sheet: &Object) -> Result<bool> {
    let visibility = sheet.get_integer("Visible")?;
    Ok(visibility == SHEET_VERY_HIDDEN || (visibility == SHEET_HIDDEN && sheet.get_flag("Parent.ProtectStructure")?))
}

/// The parts of `cells` for which `read_flag` is true, or still undecided at the request limit.
fn find_ranges(
    session: &Session,
    sheet: &Object,
    cells: CellRange,
    read_flag: impl Fn(&Object) -> Result<Variant>,
) -> Result<Vec<CellRange>> {
    let parts = partition_range(session, sheet, cells, read_flag)?.into_iter();
    Ok(parts.filter(|(_, flag)| flag.is_true() || matches!(flag, Variant::Null)).map(|(cells, _)| cells).collect())
}

/// Whether the number format displays nothing, as `;;;` does.
fn has_blank_format(range: &Object) -> Result<Variant> {
    Ok(match range.get("NumberFormat")? {
        Variant::Text(code) => Variant::Boolean(code.chars().all(|c| matches!(c, ';' | '"' | ' '))),
        _ => Variant::Null,
    })
}

fn has_hidden_columns(range: &Object) -> Result<Variant> {
    Ok(match range.get("ColumnWidth")? {
        Variant::Null => Variant::Null,
        width => Variant::Boolean(is_zero(&width)),
    })
}

/// `RowHeight` cannot tell: for rows of different heights it may return that of the first.
fn has_hidden_rows(functions: &Object, range: &Object) -> Result<Variant> {
    let rows = range.get_object("EntireRow")?;
    let is_hidden = is_zero(&rows.get("Height")?);
    if is_hidden || rows.get_integer("Rows.Count")? == 1 {
        return Ok(Variant::Boolean(is_hidden));
    }
    let visible_count = functions.call("Subtotal", &[COUNT_VISIBLE_CELLS.into(), rows.clone().into()])?.to_integer()?;
    let filled_count = functions.call("CountA", &[rows.into()])?.to_integer()?;
    Ok(if visible_count == filled_count { Variant::Boolean(false) } else { Variant::Null })
}

fn is_zero(size: &Variant) -> bool {
    matches!(size, Variant::Number(0.0) | Variant::Integer(0))
}
