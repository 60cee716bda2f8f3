//! The extent of a sheet's content. It is found with `COUNTA`, because reading `UsedRange` can clear the undo history,
//! and `Find` changes the settings of the user's Find dialog.

use deskhand_core::document::CellRange;
use deskhand_core::{CellPosition, Result, TableSize};

use super::get_cells;
use crate::dispatch::Object;
use crate::session::Session;

/// The factor by which the search for an upper bound advances. Most sheets are small.
const GROWTH_FACTOR: u32 = 16;

pub fn read_max_size(sheet: &Object) -> Result<TableSize> {
    let read_count = |path: &str| sheet.get_integer(path).map(|count| count.unsigned_abs().max(1));
    Ok(TableSize { rows: read_count("Rows.Count")?, columns: read_count("Columns.Count")? })
}

/// From `A1` to the last row and column that have content.
pub fn read_used_cells(session: &Session, sheet: &Object) -> Result<CellRange> {
    let (size, functions) = (read_max_size(sheet)?, session.window.get_object("Application.WorksheetFunction")?);
    let has_content_from = |row: u32, column: u32| -> Result<bool> {
        session.watchdog.report_progress()?;
        let last = CellPosition { row: size.rows - 1, column: size.columns - 1 };
        let cells = get_cells(sheet, CellRange { first: CellPosition { row, column }, last })?;
        Ok(functions.call("CountA", &[cells.into()])?.to_integer()? > 0)
    };
    let last = CellPosition {
        row: find_last_index(size.rows, |row| has_content_from(row, 0))?,
        column: find_last_index(size.columns, |column| has_content_from(0, column))?,
    };
    Ok(CellRange { first: CellPosition { row: 0, column: 0 }, last })
}

/// The greatest index below `count` for which `has_content_from` is true, or 0.
fn find_last_index(count: u32, has_content_from: impl Fn(u32) -> Result<bool>) -> Result<u32> {
    let (mut low, mut high) = (0, GROWTH_FACTOR);
    while high < count && has_content_from(high)? {
        (low, high) = (high, high.saturating_mul(GROWTH_FACTOR));
    }
    high = high.min(count);
    while high - low > 1 {
        let middle = low + (high - low) / 2;
        if has_content_from(middle)? {
            low = middle;
        } else {
            high = middle;
        }
    }
    Ok(low)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn last_index_is_found_for_every_extent() {
        for last in 0..300 {
            assert_eq!(find_last_index(300, |index| Ok(index <= last)), Ok(last));
        }
    }
}
