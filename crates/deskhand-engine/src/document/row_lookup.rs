//! The rows of a sheet or table as records: a cell by its row's text and its column's header, and the row around a cell.

use std::collections::BTreeSet;

use deskhand_core::document::{BlockKind, CellRange, DocumentLocation, SheetRange, TextBlock};
use deskhand_core::text::{normalize, quote_truncated};
use deskhand_core::{CellPosition, ErrorCode, Result};

use super::{ContentQuery, Document, NodeAddress, search_document};
use crate::api::Completeness;

const MAX_LISTED_NAMES: usize = 10;

/// The start of a cell's name, which identifies its table, and its position. In a sheet that start is empty.
type TableCell = (String, CellPosition);

fn locate_block(block: &TextBlock) -> Option<TableCell> {
    let BlockKind::TableCell(position) = block.kind else { return None };
    Some((block.name.strip_suffix(&position.to_address())?.into(), position))
}

impl Document<'_> {
    /// The cells of the active sheet, or of every table, that consist of `text`, and what the search left out.
    fn find_equal_cells(&self, text: &str) -> Result<(Vec<TableCell>, Completeness)> {
        if self.get_workbook().is_none() {
            let (blocks, text) = (self.read_blocks()?, normalize(text));
            let cells =
                blocks.iter().filter_map(|block| locate_block(block).filter(|_| normalize(&block.text) == text));
            return Ok((cells.collect(), Completeness::default()));
        }
        let query = ContentQuery { text, is_exact: true, searches_formulas: false, is_limited_to_active_sheet: true };
        let found = search_document(self, query)?;
        let cells = found.nodes.iter().filter_map(|(node, _)| match NodeAddress::from_key(&node.key)? {
            NodeAddress::Cells(range) => Some((String::new(), range.cells.first)),
            NodeAddress::Block(_) => None,
        });
        Ok((cells.collect(), found.omissions.into_iter().collect()))
    }

    /// The name of the one cell that is below a cell with the text `header`, in a row that has a cell with the text `row`.
    pub fn find_cell_in_row(&self, header: &str, row: &str) -> Result<String> {
        let ((headers, _), (keys, completeness)) = (self.find_equal_cells(header)?, self.find_equal_cells(row)?);
        let pairs = keys.iter().flat_map(|key| headers.iter().map(move |header| (key, header)));
        let pairs = pairs.filter(|((table, key), (other_table, header))| table == other_table && header.row < key.row);
        let cells = BTreeSet::from_iter(pairs.map(|((table, key), (_, header))| (table, key.row, header.column)));
        let format_name = |(table, row, column)| format!("{table}{}", CellPosition { row, column }.to_address());
        let names = Vec::from_iter(cells.into_iter().take(MAX_LISTED_NAMES).map(format_name));
        let [header, row] = [header, row].map(|text| quote_truncated(text, 80));
        Err(match &names[..] {
            [name] => return Ok(name.clone()),
            [] => {
                let missing =
                    if keys.is_empty() { format!("cell {row}") } else { format!("header {header} above {row}") };
                let scope = if self.get_workbook().is_some() { "sheet in view" } else { "document" };
                let message = format!("the {scope} has no {missing}{}", completeness.describe_unsearched());
                ErrorCode::ElementNotFound
                    .error(message)
                    .with_hint("`row` and `name` must each be a cell's whole text.")
            }
            _ => ErrorCode::AmbiguousTarget
                .error(format!("several cells are below {header} in a row with {row}: {}", names.join(", ")))
                .with_hint("Give one of those as name, without row."),
        })
    }

    /// The first row and the own row of the sheet or table that has the cell at `location`, each with at most
    /// `column_count` cells. `None` if that is no cell.
    pub fn read_row_with_header(
        &self,
        location: &DocumentLocation,
        column_count: u32,
    ) -> Result<Option<[Vec<String>; 2]>> {
        let name = match location {
            DocumentLocation::Cells(range) => {
                let [header, own] = [0, range.cells.first.row].map(|row| self.read_used_row(range, row, column_count));
                return Ok(Some([header?, own?]));
            }
            DocumentLocation::Block(name) => name,
            DocumentLocation::Selection => return Ok(None),
        };
        let blocks = self.read_blocks()?;
        let list_texts = |table: &str, row: u32| {
            let is_in_row = |block: &&TextBlock| locate_block(block).is_some_and(|it| it.0 == table && it.1.row == row);
            blocks.iter().filter(is_in_row).take(column_count as usize).map(|block| block.text.clone()).collect()
        };
        let cell = blocks.iter().find(|block| block.name == *name).and_then(locate_block);
        Ok(cell.map(|(table, position)| [0, position.row].map(|row| list_texts(&table, row))))
    }

    fn read_used_row(&self, range: &SheetRange, row: u32, column_count: u32) -> Result<Vec<String>> {
        let sheets = self.get_workbook().map_or(&[][..], |workbook| &workbook.sheets);
        let Some(sheet) = sheets.iter().find(|sheet| sheet.name == range.sheet) else { return Ok(Vec::new()) };
        let last = CellPosition { row, column: sheet.used_cells.last.column.min(column_count - 1) };
        let cells = CellRange { first: CellPosition { row, column: 0 }, last };
        Ok(self.read_rows(&range.with_cells(cells), false)?.concat())
    }
}
