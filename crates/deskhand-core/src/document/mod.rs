//! The content of an open document, as an app's own API serves it: all of it, in view or not, saved or not.

pub mod formula;
mod provider;
mod sheet;
mod slide;
mod text_block;
mod text_edit;
mod text_run;

pub use provider::{
    ContentProperties, DocumentCommand, DocumentLocation, DocumentOutline, DocumentProvider, Selection,
};
pub use sheet::{CellRange, CellValue, HiddenCells, InputLocale, Sheet, SheetRange, Workbook, list_date_runs};
pub use slide::{ShapeKind, SlideNamer, find_layout_index, parse_slide_number};
pub use text_block::{BlockKind, TextBlock};
pub use text_edit::{EditSpan, TextEdit, find_changed_range, plan_text_edits};
pub use text_run::{RunKind, TextRun};
