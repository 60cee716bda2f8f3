//! Writes a block of cells through the clipboard, where the app's API cannot.

use std::sync::Arc;

use deskhand_core::document::{
    CellRange, CellValue, DocumentCommand, DocumentLocation, Selection, SheetRange, Workbook,
};
use deskhand_core::{ErrorCode, Result, Role, TextInputMode};
use deskhand_policy::Operation;

use crate::action::dispatcher::OperationPayload;
use crate::action::executor::ActionExecutor;
use crate::action::handlers::clipboard_transfer::PASTE_TIMEOUT;
use crate::action::operation::NO_KEYS;
use crate::action::postcondition::Postcondition;
use crate::action::settle::SettleOptions;
use crate::document::{Document, MAX_TYPED_CELLS, PasteFormatter, ReadBack, read_back};
use crate::locator::ResolvedTarget;

/// The number format that keeps any input as text.
const TEXT_FORMAT: &str = "@";

impl ActionExecutor<'_> {
    /// Selects `range` through the API and pastes `rows`, which the app records as one undo step.
    pub(super) fn paste_cells(
        &mut self,
        target: &mut ResolvedTarget,
        document: &Document,
        workbook: &Workbook,
        range: SheetRange,
        rows: Vec<Vec<CellValue>>,
    ) -> Result<SettleOptions> {
        let formatter = PasteFormatter {
            date_origin: workbook.date_origin,
            locale: document.read_input_locale()?,
            text_columns: find_text_columns(document, &range, &rows),
        };
        let (text, previous) = (formatter.format_rows(&rows)?, document.read_values(&range)?);
        let mut window = ResolvedTarget::at_window(target.snapshot.clone());
        self.prepare_operation(&mut window, Operation::Point, &NO_KEYS)?;
        let command = DocumentCommand::WriteCells { range: range.clone(), rows: rows.clone() };
        if let Some(text) = text {
            self.select_input_cells(&mut window, document, &range)?;
            self.paste_block(&mut window, &text, None, || {
                Ok(document.read_values(&range)? != previous
                    || matches!(read_back(document, &command)?, ReadBack::Equal(_)))
            })?;
        }
        self.type_differing_texts(&mut window, document, &range, &rows)?;
        Ok(SettleOptions::for_postcondition(Postcondition::Document(Arc::new(command))))
    }

    /// Fails unless the next keys would reach `range`.
    fn select_input_cells(
        &mut self,
        window: &mut ResolvedTarget,
        document: &Document,
        range: &SheetRange,
    ) -> Result<()> {
        let command = DocumentCommand::SelectCells(range.clone());
        self.execute_setup_operation(window, Operation::Point, &OperationPayload::Document(&command))?;
        self.reader.refresh_target(window)?;
        let focused = window.snapshot.tree.find_focused_index().map(|index| window.snapshot.node(index));
        if focused.is_some_and(|node| node.role != Role::Cell && node.accepts_text()) {
            return Err(ErrorCode::FocusLost
                .error("a field has the focus, not the sheet")
                .with_hint("Click a cell first."));
        }
        // A merged cell extends the selection.
        match document.read_selection()? {
            Some(Selection::Cells(selection))
                if selection.sheet == range.sheet && selection.cells.first == range.cells.first =>
            {
                Ok(())
            }
            _ => Err(ErrorCode::NotEditable.error(format!("the app did not select {range}"))),
        }
    }

    /// Types each text of `rows` that its cell does not hold, after the apostrophe that prevents its conversion.
    fn type_differing_texts(
        &mut self,
        window: &mut ResolvedTarget,
        document: &Document,
        range: &SheetRange,
        rows: &[Vec<CellValue>],
    ) -> Result<()> {
        let (actual, width) = (document.read_values(range)?, range.cells.count_columns());
        let mut differences = Vec::new();
        for (index, (expected, actual)) in rows.iter().flatten().zip(actual.iter().flatten()).enumerate() {
            if let CellValue::Text(text) = expected
                && expected != actual
            {
                differences.push((get_cell_range(range, index / width, index % width), expected, text));
            }
        }
        differences.truncate(MAX_TYPED_CELLS);
        for (cell, expected, text) in &differences {
            self.select_input_cells(window, document, cell)?;
            self.send_text(window, &format!("'{text}\n"), TextInputMode::Unicode, false)?;
            // The app rejects calls until it has left edit mode.
            let has_arrived = || document.read_values(cell).is_ok_and(|values| values[0][0] == **expected);
            self.call.deadline().poll_until(PASTE_TIMEOUT, || Ok(has_arrived().then_some(())))?;
        }
        if !differences.is_empty() && range.cells.count_cells() > 1 {
            let count = differences.len();
            self.call.add_warning(format!("{count} of the cells were typed, each as an undo step of its own"));
        }
        Ok(())
    }
}

/// For each column of `rows`, whether the last cell that gets a text has [`TEXT_FORMAT`].
fn find_text_columns(document: &Document, range: &SheetRange, rows: &[Vec<CellValue>]) -> Vec<bool> {
    let is_text_column = |column: usize| {
        let row = rows.iter().rposition(|row| matches!(row[column], CellValue::Text(_)))?;
        let properties = document.read_properties(&DocumentLocation::Cells(get_cell_range(range, row, column))).ok()?;
        Some(properties.number_format? == TEXT_FORMAT)
    };
    (0..range.cells.count_columns()).map(|column| is_text_column(column) == Some(true)).collect()
}

/// The cell that lies `row` rows and `column` columns from the first cell of `range`.
fn get_cell_range(range: &SheetRange, row: usize, column: usize) -> SheetRange {
    let position = range.cells.get_position(row, column);
    range.with_cells(CellRange { first: position, last: position })
}
