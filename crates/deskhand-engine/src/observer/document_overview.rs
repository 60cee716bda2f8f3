//! The document of a window, for a caller who does not know yet which part of it is needed.

use deskhand_core::document::{Sheet, SheetRange};
use deskhand_core::text::quote_truncated;
use deskhand_core::{NodeState, ReadOptions, Result, Role, WindowRect};

use super::{Observer, PageRequest};
use crate::api::{Completeness, Omission, ReadOutput, RowsOutput, WorkbookOverview};
use crate::desktop::WindowRef;
use crate::document::{RangeAddress, find_document_root};
use crate::snapshot::WindowSnapshot;

const MAX_SHEETS: usize = 10;
/// Of a sheet with more cells than this and than fit its budget, only the first and the last rows are read.
const MAX_WHOLE_SHEET_CELLS: usize = 400;
const TOKENS_PER_CELL: usize = 6;
const FIRST_ROW_COUNT: usize = 10;
const LAST_ROW_COUNT: usize = 3;

/// The ranges of `sheet` to show, and what they leave out.
fn select_ranges(sheet: &Sheet, budget: usize) -> (Vec<SheetRange>, Option<Omission>) {
    let used = sheet.get_used_range();
    let tail_offset = used.cells.count_rows().saturating_sub(LAST_ROW_COUNT);
    if used.cells.count_cells() <= MAX_WHOLE_SHEET_CELLS.max(budget / TOKENS_PER_CELL) || tail_offset <= FIRST_ROW_COUNT
    {
        return (vec![used], None);
    }
    let slices = [used.cells.slice_rows(0, FIRST_ROW_COUNT), used.cells.slice_rows(tail_offset, LAST_ROW_COUNT)];
    let container =
        format!("sheet {} (rows {} to {tail_offset})", quote_truncated(&sheet.name, 60), FIRST_ROW_COUNT + 1);
    (
        slices.into_iter().flatten().map(|cells| used.with_cells(cells)).collect(),
        Some(Omission::UnreadContent { container }),
    )
}

/// The text area that fills most of the window.
fn find_editor(snapshot: &WindowSnapshot) -> Option<usize> {
    let is_large = |bounds: WindowRect| bounds.to_i64().area() * 2 > snapshot.window.area().to_i64().area();
    snapshot.nodes().iter().position(|node| node.is(NodeState::Multiline) && node.bounds.is_some_and(is_large))
}

/// The largest table, list or tree in view, such as the files in a file manager.
fn find_main_list(snapshot: &WindowSnapshot) -> Option<usize> {
    let is_list = |&index: &usize| matches!(snapshot.node(index).role, Role::Table | Role::List | Role::Tree);
    let get_area = |index| Some((snapshot.compute_visible_bounds(index)?.to_i64().area(), index));
    let (area, index) = (0..snapshot.nodes().len()).filter(is_list).filter_map(get_area).max()?;
    (area * 4 > snapshot.window.area().to_i64().area()).then_some(index)
}

impl Observer<'_> {
    /// A part of each sheet of a workbook, or the first page of any other document or main list. `None` if `window`
    /// shows none.
    pub fn read_document_overview(&self, window: &WindowRef, request: PageRequest) -> Result<Option<ReadOutput>> {
        let trees = self.locator.reader.trees;
        let document = trees.open_document(window)?;
        let Some(workbook) = document.as_ref().and_then(|document| document.get_workbook()) else {
            let snapshot = trees.read(window, &ReadOptions { max_cells: 0, ..ReadOptions::default() })?;
            let handle = find_document_root(&snapshot)
                .or_else(|| find_editor(&snapshot))
                .or_else(|| find_main_list(&snapshot))
                .map(|index| snapshot.create_handle(index));
            return handle.map(|handle| self.read_element(&handle, request)).transpose();
        };
        let active = workbook.get_active_sheet();
        let sheets = [active].into_iter().chain(workbook.sheets.iter().filter(|sheet| *sheet != active));
        let sheet_budget = request.budget / workbook.sheets.len().clamp(1, MAX_SHEETS);
        let (ranges, omissions): (Vec<_>, Vec<_>) =
            sheets.take(MAX_SHEETS).map(|sheet| select_ranges(sheet, sheet_budget)).unzip();
        let (ranges, mut completeness) = (ranges.concat(), Completeness::from_iter(omissions.into_iter().flatten()));
        let request = PageRequest { budget: request.budget / ranges.len(), ..request };
        let mut parts = Vec::new();
        for address in ranges.iter().filter_map(|range| RangeAddress::parse(&range.to_string())) {
            parts.extend(self.read_range(window, &address, request)?);
        }
        parts.iter_mut().skip(1).for_each(|part| part.sheets.clear());
        let is_truncated =
            |part: &RowsOutput| part.remaining_row_count > 0 || !part.completeness.omissions().is_empty();
        let is_partial = workbook.sheets.len() > MAX_SHEETS || parts.iter().any(is_truncated);
        completeness.extend(is_partial.then(|| Omission::UnreadContent { container: "the workbook".into() }));
        Ok(Some(ReadOutput::Workbook(WorkbookOverview { ranges: parts, completeness })))
    }
}
