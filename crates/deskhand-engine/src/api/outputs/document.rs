//! The parts of the output of `computer_find` that only documents have.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Completeness, Element};

/// One page of a sheet, range, table or list.
#[derive(Debug, Serialize, JsonSchema)]
pub struct RowsOutput {
    pub matches: [Element; 1],
    /// The address of `rows`, if they are cells of a sheet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub range: Option<String>,
    /// The used range of every sheet.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sheets: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// `rows` with tabs and line breaks between their cells, if a ref was read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// The number of the first row, from 1.
    #[serde(skip)]
    pub first_row_number: usize,
    /// The number of rows after this page.
    #[serde(skip)]
    pub remaining_row_count: usize,
    #[serde(flatten)]
    pub completeness: Completeness,
}

/// Each small sheet of a workbook whole, and the first and last rows of each large one.
#[derive(Debug, Serialize, JsonSchema)]
pub struct WorkbookOverview {
    pub ranges: Vec<RowsOutput>,
    #[serde(flatten)]
    pub completeness: Completeness,
}

/// What a document provider knows of a cell, paragraph or document beyond its text.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct ContentDetails {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub formula: Option<String>,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub cell_type: Option<CellType>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub number_format: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub style: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub emphasis: Vec<EmphasizedText>,
    /// The start of the text that is selected in a document.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selection: Option<String>,
}

#[derive(Debug, Clone, Copy, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CellType {
    Empty,
    Text,
    Number,
    Date,
    Formula,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct EmphasizedText {
    pub text: String,
    /// Any of `bold`, `italic`, `underline` and `strikethrough`.
    pub styles: Vec<&'static str>,
}
