//! Reads a property of many cells in few calls, by bisecting a range until the property is uniform in each part.

use std::collections::VecDeque;

use deskhand_core::Result;
use deskhand_core::document::CellRange;

use super::get_cells;
use crate::dispatch::{Object, Variant};
use crate::session::Session;

/// The most ranges that one [`partition_range`] requests.
const MAX_PARTITION_REQUESTS: usize = 400;

/// Divides `cells` into ranges for which `read_property` is not `Null`. A range that remains at the request limit has
/// `Null`.
pub fn partition_range(
    session: &Session,
    sheet: &Object,
    cells: CellRange,
    read_property: impl Fn(&Object) -> Result<Variant>,
) -> Result<Vec<(CellRange, Variant)>> {
    let (mut pending, mut parts) = (VecDeque::from([cells]), Vec::new());
    for _ in 0..MAX_PARTITION_REQUESTS {
        let Some(cells) = pending.pop_front() else { break };
        session.watchdog.report_progress()?;
        match read_property(&get_cells(sheet, cells)?)? {
            Variant::Null if cells.count_cells() > 1 => pending.extend(bisect_range(cells)),
            value => parts.push((cells, value)),
        }
    }
    parts.extend(pending.into_iter().map(|cells| (cells, Variant::Null)));
    Ok(parts)
}

/// Columns are separated first, since the cells of one column tend to share their format.
fn bisect_range(cells: CellRange) -> [CellRange; 2] {
    let (rows, columns) = (cells.count_rows(), cells.count_columns());
    let (last, first) = match columns {
        1 => (cells.get_position(rows / 2 - 1, 0), cells.get_position(rows / 2, 0)),
        _ => (cells.get_position(rows - 1, columns / 2 - 1), cells.get_position(0, columns / 2)),
    };
    [CellRange { last, ..cells }, CellRange { first, ..cells }]
}
