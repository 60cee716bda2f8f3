//! The text of a sheet's visible cells from its document provider: one request, instead of two for each cell.

use deskhand_core::document::{CellRange, SheetRange};
use deskhand_core::text::truncate_chars;
use deskhand_core::{CellPosition, Node, ReadOptions, Result, Tree, VALUE_LIMIT};

use super::TreeReader;
use crate::desktop::WindowRef;

impl TreeReader<'_> {
    /// The tree of `window`, not yet redacted. If the provider fails, the accessibility API reads the cells too.
    pub(super) fn read_tree_with_cell_text(&self, window: &WindowRef, options: &ReadOptions) -> Result<Tree> {
        let read_tree = |may_omit_cell_text| {
            let options = ReadOptions { may_omit_cell_text, ..options.clone() };
            window.desktop().accessibility.read_tree(window, &options, &self.call.deadline())
        };
        let mut tree = read_tree(window.list.connection.find_document_provider(window).is_some())?;
        match self.fill_cell_text(window, &mut tree.nodes) {
            Some(()) => Ok(tree),
            None => read_tree(false),
        }
    }

    /// Sets the value of each cell whose text the backend left out. `None` if the provider cannot read them.
    fn fill_cell_text(&self, window: &WindowRef, nodes: &mut [Node]) -> Option<()> {
        let is_omitted = |node: &&mut Node| node.is_sheet_cell() && node.has_unread_content && node.value.is_none();
        let cells = Vec::from_iter(nodes.iter_mut().filter(is_omitted).filter_map(|node| Some((node.cell?, node))));
        let extend = |CellRange { first, last }, CellPosition { row, column }| CellRange {
            first: CellPosition { row: first.row.min(row), column: first.column.min(column) },
            last: CellPosition { row: last.row.max(row), column: last.column.max(column) },
        };
        let Some(&(first, _)) = cells.first() else { return Some(()) };
        let bounds = cells.iter().map(|&(position, _)| position).fold(CellRange { first, last: first }, extend);
        let document = self.open_document(window).ok()??;
        let sheet = document.get_workbook()?.get_active_sheet().name.clone();
        let rows = document.read_rows(&SheetRange { sheet, cells: bounds }, false).ok()?;
        for (position, node) in cells {
            let row = rows.get((position.row - bounds.first.row) as usize)?;
            let text = row.get((position.column - bounds.first.column) as usize)?;
            node.value = Some(truncate_chars(text, VALUE_LIMIT).into());
            node.value_length = Some(text.chars().count()).filter(|&length| length > VALUE_LIMIT);
            node.has_unread_content = false;
        }
        Some(())
    }
}
