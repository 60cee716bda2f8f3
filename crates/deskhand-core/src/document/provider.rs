//! The interface between the engine and an app's document API.

use std::path::PathBuf;

use super::{CellValue, HiddenCells, InputLocale, SheetRange, TextBlock, Workbook};
use crate::{Deadline, Result, Window};

#[derive(Debug, Clone, PartialEq)]
pub enum DocumentOutline {
    Workbook(Workbook),
    Text,
    /// `shapes` has one entry for each shape of the slide in view, back to front: the name of its block, if it has one.
    Presentation {
        shapes: Vec<Option<String>>,
    },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum DocumentLocation {
    Cells(SheetRange),
    /// The [`TextBlock`] of this name.
    Block(String),
    /// The selected text of a text document.
    Selection,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Selection {
    Cells(SheetRange),
    Text(String),
    /// The number of the slide in view, from 1.
    Slide(usize),
}

/// The formatting of a cell or block. A property that is absent or not uniform is `None`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ContentProperties {
    pub number_format: Option<String>,
    pub is_date: bool,
    pub style: Option<String>,
    /// The runs of text that have emphasis, each with a list of `bold`, `italic`, `underline` and `strikethrough`.
    pub emphasis: Vec<(String, Vec<&'static str>)>,
}

/// Everything that a provider can be asked to change. It has no variant for a macro or an arbitrary API call.
#[derive(Debug, Clone, PartialEq)]
pub enum DocumentCommand {
    /// Stores `rows`, which have the shape of `range`, as one undo step and without any input conversion.
    WriteCells {
        range: SheetRange,
        rows: Vec<Vec<CellValue>>,
    },
    /// Replaces the text of the block `name`. `NOT_EDITABLE` if that would remove one of its objects.
    WriteBlock {
        name: String,
        text: String,
    },
    SelectCells(SheetRange),
    /// Shows the slide with this number, from 1.
    SelectSlide(usize),
    /// Selects one occurrence of `text`, counted from 0, in the block `name`.
    SelectText {
        name: String,
        text: String,
        occurrence: usize,
    },
}

/// Every method that takes a deadline returns by it, and returns `NOT_SUPPORTED` if the window has no document that
/// the provider can reach. No method moves the keyboard focus.
pub trait DocumentProvider: Send + Sync {
    /// Whether `window` belongs to an app of this provider. It makes no request.
    fn serves_window(&self, window: &Window) -> bool;
    /// `None` unless the document has been saved to a local file.
    fn read_file_path(&self, window: &Window, deadline: &Deadline) -> Result<Option<PathBuf>>;
    fn read_outline(&self, window: &Window, deadline: &Deadline) -> Result<DocumentOutline>;
    /// The text that each cell displays, by row.
    fn read_displayed_cells(
        &self,
        window: &Window,
        range: &SheetRange,
        deadline: &Deadline,
    ) -> Result<Vec<Vec<String>>>;
    /// What each cell stores, by row. A date is returned as its [`CellValue::Number`].
    fn read_stored_cells(
        &self,
        window: &Window,
        range: &SheetRange,
        deadline: &Deadline,
    ) -> Result<Vec<Vec<CellValue>>>;
    /// What protection hides on `sheet`, by default the active one. The engine masks it in every read.
    fn read_hidden_cells(&self, window: &Window, sheet: Option<&str>, deadline: &Deadline) -> Result<HiddenCells>;
    /// Only a provider whose cells may have to be pasted needs to implement it.
    fn read_input_locale(&self, _window: &Window, _deadline: &Deadline) -> Result<InputLocale> {
        Ok(InputLocale::default())
    }
    /// All text of a text document or presentation, in reading order.
    fn read_blocks(&self, window: &Window, deadline: &Deadline) -> Result<Vec<TextBlock>>;
    fn read_properties(
        &self,
        window: &Window,
        location: &DocumentLocation,
        deadline: &Deadline,
    ) -> Result<ContentProperties>;
    /// `None` unless the selection is one range of cells or of text, or a slide.
    fn read_selection(&self, window: &Window, deadline: &Deadline) -> Result<Option<Selection>>;
    /// `NOT_EDITABLE`, with nothing changed, if the content is protected or read-only, or a cell is being edited.
    /// `NOT_SUPPORTED`, with nothing changed, if the write would clear the app's undo history.
    fn execute_command(&self, window: &Window, command: &DocumentCommand, deadline: &Deadline) -> Result<()>;
}
