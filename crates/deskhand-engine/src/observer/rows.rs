//! The rows of a sheet, range, table or list, page by page.

use deskhand_core::document::{CellRange, SheetRange};
use deskhand_core::text::truncate_chars;
use deskhand_core::{ErrorCode, Node, Result, Role};

use super::Observer;
use crate::action::ActionExecutor;
use crate::api::{Completeness, Omission, RowsOutput, create_argument_error};
use crate::desktop::WindowRef;
use crate::document::{
    Document, NodeAddress, RangeAddress, collect_rows, create_cells_node, find_document_root, find_name_box,
};
use crate::presenter::ElementStyle;
use crate::render::{Continuation, estimate_tokens, format_row, truncate_to_tokens};
use crate::snapshot::{ElementHandle, WindowSnapshot};

/// An allowance for the lines that precede and follow the rows.
const SURROUNDING_TOKENS: usize = 100;
/// A larger range is cut to the used range, so that a generous address does not return pages of empty cells.
const MAX_UNTRIMMED_CELLS: usize = 2000;
/// The most cells that one page reads through the accessibility API, which takes a request for each.
const MAX_ACCESSIBLE_CELLS: usize = 1000;

/// Which page to read.
#[derive(Debug, Clone, Copy, Default)]
pub struct PageRequest {
    /// In rows, or in characters of a text.
    pub offset: usize,
    pub shows_formulas: bool,
    pub budget: usize,
}

/// The rows from the requested offset on, or at least as many as can fit.
#[derive(Default)]
struct RowSource {
    rows: Vec<Vec<String>>,
    total_row_count: usize,
    range: Option<SheetRange>,
    sheets: Vec<String>,
    completeness: Completeness,
}

impl Observer<'_> {
    /// The cells at `address`. `None` if `window` shows no sheet.
    pub fn read_range(
        &self,
        window: &WindowRef,
        address: &RangeAddress,
        request: PageRequest,
    ) -> Result<Option<RowsOutput>> {
        let trees = self.locator.reader.trees;
        let document = trees.open_document(window)?;
        let (range, source) = match document.as_ref().and_then(|document| Some((document, document.get_workbook()?))) {
            Some((document, workbook)) => {
                let range = address.resolve(workbook)?;
                (range.clone(), read_sheet_rows(document, range, request)?)
            }
            None => match self.read_accessible_range(window, address, request)? {
                Some(result) => result,
                None => return Ok(None),
            },
        };
        let node = create_cells_node(&range, range.cells.to_string(), None);
        let snapshot = trees.insert_document_nodes(&WindowSnapshot::without_tree(window), vec![node]);
        let continuation = |offset| Continuation::Range {
            window: window.id(),
            address: address.clone(),
            offset,
            shows_formulas: request.shows_formulas,
        };
        Ok(Some(self.create_rows_page(&snapshot, 1, source, request, continuation)))
    }

    /// The rows of the node at `index`, whose ref is `handle`. `None` if it is not a sheet, range, table or list.
    pub(super) fn read_node_rows(
        &self,
        snapshot: &WindowSnapshot,
        index: usize,
        handle: &ElementHandle,
        request: PageRequest,
    ) -> Result<Option<RowsOutput>> {
        let Some(source) = self.find_row_source(snapshot, index, request)? else { return Ok(None) };
        let continuation =
            |offset| Continuation::Element { element: handle.clone(), offset, shows_formulas: request.shows_formulas };
        let page = self.create_rows_page(snapshot, index, source, request, continuation);
        Ok(Some(RowsOutput {
            text: Some(Vec::from_iter(page.rows.iter().map(|row| row.join("\t"))).join("\n")),
            ..page
        }))
    }

    fn find_row_source(
        &self,
        snapshot: &WindowSnapshot,
        index: usize,
        request: PageRequest,
    ) -> Result<Option<RowSource>> {
        let (node, root) = (snapshot.node(index), find_document_root(snapshot));
        let range = match NodeAddress::from_key(&node.key) {
            Some(NodeAddress::Cells(range)) if range.cells.count_cells() > 1 => Some(range),
            _ => None,
        };
        let is_sheet = root == Some(index)
            || (node.role == Role::Table && root.is_some_and(|root| snapshot.are_related(root, index)));
        if (range.is_some() || is_sheet)
            && let Some(document) = self.locator.reader.trees.open_document(&snapshot.window)?
            && let Some(workbook) = document.get_workbook()
        {
            let mut source = read_sheet_rows(
                &document,
                range.unwrap_or_else(|| workbook.get_active_sheet().get_used_range()),
                request,
            )?;
            let has_other_sheets = root == Some(index) && workbook.sheets.len() > 1;
            let container = || "the workbook; name another sheet's range to read it".into();
            source.completeness.extend(has_other_sheets.then(|| Omission::UnreadContent { container: container() }));
            return Ok(Some(source));
        }
        if !matches!(node.role, Role::Table | Role::List | Role::Tree) {
            return Ok(None);
        }
        let subtree = self.read_whole_subtree(snapshot, index)?;
        let rows = if subtree.nodes().is_empty() { Vec::new() } else { collect_rows(&subtree, 0) };
        Ok((!rows.is_empty()).then(|| RowSource {
            total_row_count: rows.len(),
            rows: rows.into_iter().skip(request.offset).collect(),
            completeness: subtree.assess_completeness(None),
            ..RowSource::default()
        }))
    }

    /// Reads a range of the sheet in view cell by cell, for an app that has no document provider.
    fn read_accessible_range(
        &self,
        window: &WindowRef,
        address: &RangeAddress,
        request: PageRequest,
    ) -> Result<Option<(SheetRange, RowSource)>> {
        let trees = self.locator.reader.trees;
        let snapshot = trees.read(window, &Default::default())?;
        let mut ancestors =
            snapshot.nodes().iter().position(Node::is_sheet_cell).into_iter().flat_map(|cell| snapshot.ancestors(cell));
        let Some((sheet, size)) = ancestors.find_map(|index| Some((snapshot.node(index), snapshot.node(index).table?)))
        else {
            return find_name_box(&snapshot).map(|_| self.read_copied_range(window, address, request)).transpose();
        };
        if address.get_sheet_name().is_some() || request.shows_formulas {
            return Err(ErrorCode::NotSupported
                .error("this app exposes only the displayed text of the sheet in view")
                .with_hint("Switch to the sheet, and give a range such as A1:D20 without `formulas`."));
        }
        let range =
            SheetRange { sheet: sheet.name.clone(), cells: address.resolve_cells(size.rows.saturating_sub(1))? };
        let CellRange { last, .. } = range.cells;
        if last.row >= size.rows || last.column >= size.columns || range.cells.count_columns() > MAX_ACCESSIBLE_CELLS {
            return Err(create_argument_error(format!("{} is too large for this sheet", range.cells)));
        }
        let mut source =
            RowSource { total_row_count: range.cells.count_rows(), range: Some(range.clone()), ..RowSource::default() };
        if let Some(page) = range.cells.slice_rows(request.offset, MAX_ACCESSIBLE_CELLS / range.cells.count_columns()) {
            let read_cell = |row, column| {
                let deadline = self.locator.call.deadline();
                let cell = window.desktop().accessibility.read_cell(
                    window,
                    &sheet.key,
                    page.get_position(row, column),
                    &deadline,
                )?;
                let cell = Node { name: String::new(), ..cell };
                trees.read_text(window, &cell, 0..cell.count_value_chars())
            };
            let read_row = |row| (0..page.count_columns()).map(|column| read_cell(row, column)).collect();
            source.rows = (0..page.count_rows()).map(read_row).collect::<Result<_>>()?;
        }
        Ok(Some((range, source)))
    }

    /// Whether the cells of `window` can only be copied, so that even one cell must be read as a range.
    pub fn needs_cell_copy(&self, window: &WindowRef) -> Result<bool> {
        Ok(window.list.connection.find_document_provider(window).is_none()
            && find_name_box(&*self.locator.reader.trees.read(window, &Default::default())?).is_some())
    }

    /// Selects and copies a range, for an app that exposes no cells.
    fn read_copied_range(
        &self,
        window: &WindowRef,
        address: &RangeAddress,
        request: PageRequest,
    ) -> Result<(SheetRange, RowSource)> {
        if request.shows_formulas {
            return Err(ErrorCode::NotSupported
                .error("this app exposes only the displayed text of its cells")
                .with_hint("Select a cell, and read the formula bar."));
        }
        let range = address.resolve_without_provider()?;
        let rows = ActionExecutor::new(self.locator, self.histories).copy_range(window, range.cells)?;
        let size = (rows.len(), rows.first().map_or(0, Vec::len));
        let is_whole_range = size == (range.cells.count_rows(), range.cells.count_columns());
        if !is_whole_range {
            self.locator.call.add_warning(format!(
                "the app copied {} rows x {} columns of {}, without empty edges and hidden rows, so these are not the sheet's row numbers",
                size.0, size.1, range.cells
            ));
        }
        let source = RowSource {
            total_row_count: rows.len(),
            rows: rows.into_iter().skip(request.offset).collect(),
            range: is_whole_range.then(|| range.clone()),
            completeness: Completeness::from_iter((!is_whole_range).then(|| Omission::UnreadContent {
                container: format!("{}, if it has hidden rows or columns", range.cells),
            })),
            ..RowSource::default()
        };
        Ok((range, source))
    }

    /// Keeps the rows that fit the budget, at least one, and gives the others a cursor.
    fn create_rows_page(
        &self,
        snapshot: &WindowSnapshot,
        index: usize,
        source: RowSource,
        request: PageRequest,
        create_continuation: impl FnOnce(usize) -> Continuation,
    ) -> RowsOutput {
        let RowSource { mut rows, total_row_count, range, sheets, mut completeness } = source;
        let header_tokens =
            SURROUNDING_TOKENS + sheets.iter().take(20).map(|sheet| estimate_tokens(sheet)).sum::<usize>();
        let (budget, mut used) = (request.budget.saturating_sub(header_tokens), 0);
        let fitting_count = rows.iter().position(|row| {
            used += estimate_tokens(&format_row(row));
            used > budget
        });
        rows.truncate(fitting_count.unwrap_or(usize::MAX).max(1));
        if fitting_count == Some(0) {
            completeness.extend(shorten_row(&mut rows[0], budget).then_some(Omission::LongText));
        }
        let end = request.offset + rows.len();
        if end < total_row_count {
            completeness.set_cursor(self.cursors.insert(self.locator.call.caller, create_continuation(end)));
        }
        let page = range
            .as_ref()
            .and_then(|range| Some(range.with_cells(range.cells.slice_rows(request.offset, rows.len())?)));
        RowsOutput {
            matches: [self.presenter.create_element(snapshot, index, 0, &ElementStyle::BRIEF)],
            first_row_number: page.as_ref().map_or(request.offset, |page| page.cells.first.row as usize) + 1,
            range: page.map(|page| page.to_string()),
            sheets,
            rows,
            text: None,
            remaining_row_count: total_row_count.saturating_sub(end),
            completeness,
        }
    }
}

fn read_sheet_rows(document: &Document, mut range: SheetRange, request: PageRequest) -> Result<RowSource> {
    let sheets = document.get_workbook().map_or(&[][..], |workbook| &workbook.sheets);
    if let Some(sheet) =
        sheets.iter().find(|sheet| sheet.name == range.sheet && range.cells.count_cells() > MAX_UNTRIMMED_CELLS)
    {
        let (CellRange { first, last }, used) = (&mut range.cells, sheet.used_cells.last);
        (last.row, last.column) = (used.row.clamp(first.row, last.row), used.column.clamp(first.column, last.column));
    }
    // A cell costs about a token or more, so no further rows can fit.
    let page = range.cells.slice_rows(request.offset, request.budget / range.cells.count_columns());
    Ok(RowSource {
        rows: page
            .map_or(Ok(Vec::new()), |page| document.read_rows(&range.with_cells(page), request.shows_formulas))?,
        total_row_count: range.cells.count_rows(),
        range: Some(range),
        sheets: sheets.iter().filter(|_| request.offset == 0).map(|sheet| sheet.get_used_range().to_string()).collect(),
        completeness: Completeness::default(),
    })
}

/// Cuts `row` to `budget` tokens, and returns whether any text was lost.
fn shorten_row(row: &mut Vec<String>, budget: usize) -> bool {
    let joined = row.join(",");
    let mut remaining_chars = truncate_to_tokens(&joined, budget).chars().count();
    let is_shortened = remaining_chars < joined.chars().count();
    row.retain_mut(|cell| {
        let is_kept = remaining_chars > 0 || !is_shortened;
        cell.truncate(truncate_chars(cell, remaining_chars).len());
        remaining_chars = remaining_chars.saturating_sub(cell.chars().count() + 1);
        is_kept
    });
    is_shortened
}
