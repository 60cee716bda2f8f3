//! Workbooks, their ranges and the values of their cells.

use crate::{CellPosition, TableSize};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Workbook {
    /// Never empty.
    pub sheets: Vec<Sheet>,
    pub active_index: usize,
    /// The most rows and columns that a sheet can have.
    pub max_size: TableSize,
    /// The year, month and day of the date whose serial number is 0.
    pub date_origin: (i16, i8, i8),
}

impl Workbook {
    pub fn get_active_sheet(&self) -> &Sheet {
        &self.sheets[self.active_index]
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sheet {
    pub name: String,
    /// From `A1` to the last row and column that have content.
    pub used_cells: CellRange,
    /// Whether the sheet or its workbook is protected, so that it may have [`HiddenCells`].
    pub is_protected: bool,
}

/// How an app parses the numbers and formulas that are typed or pasted into it. The default is American English.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct InputLocale {
    pub decimal_separator: char,
    pub list_separator: char,
    pub has_translated_functions: bool,
}

impl Default for InputLocale {
    fn default() -> Self {
        Self { decimal_separator: '.', list_separator: ',', has_translated_functions: false }
    }
}

/// What protection keeps the user from seeing on one sheet.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct HiddenCells {
    pub content: Vec<CellRange>,
    /// Cells that display their result, but not their formula.
    pub formulas: Vec<CellRange>,
}

impl Sheet {
    pub fn get_used_range(&self) -> SheetRange {
        SheetRange { sheet: self.name.clone(), cells: self.used_cells }
    }
}

/// A rectangle of cells, from its top left to its bottom right cell inclusive.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CellRange {
    pub first: CellPosition,
    pub last: CellPosition,
}

impl CellRange {
    pub fn from_corners(a: CellPosition, b: CellPosition) -> Self {
        Self {
            first: CellPosition { row: a.row.min(b.row), column: a.column.min(b.column) },
            last: CellPosition { row: a.row.max(b.row), column: a.column.max(b.column) },
        }
    }

    pub fn count_rows(self) -> usize {
        (self.last.row - self.first.row) as usize + 1
    }

    pub fn count_columns(self) -> usize {
        (self.last.column - self.first.column) as usize + 1
    }

    pub fn count_cells(self) -> usize {
        self.count_rows().saturating_mul(self.count_columns())
    }

    pub fn contains(self, position: CellPosition) -> bool {
        (self.first.row..=self.last.row).contains(&position.row)
            && (self.first.column..=self.last.column).contains(&position.column)
    }

    /// `None` if the ranges share no cell.
    pub fn intersect(self, other: Self) -> Option<Self> {
        let first = CellPosition {
            row: self.first.row.max(other.first.row),
            column: self.first.column.max(other.first.column),
        };
        let last =
            CellPosition { row: self.last.row.min(other.last.row), column: self.last.column.min(other.last.column) };
        (first.row <= last.row && first.column <= last.column).then_some(Self { first, last })
    }

    /// The position that lies `row` rows and `column` columns from the first cell.
    pub fn get_position(self, row: usize, column: usize) -> CellPosition {
        CellPosition {
            row: self.first.row.saturating_add(row as u32),
            column: self.first.column.saturating_add(column as u32),
        }
    }

    /// At most `count` rows, and at least one, from the row at `offset`. `None` if `offset` is past the end.
    pub fn slice_rows(self, offset: usize, count: usize) -> Option<Self> {
        let count = count.max(1).min(self.count_rows().checked_sub(offset)?);
        let last = self.get_position(offset + count.checked_sub(1)?, self.count_columns() - 1);
        Some(Self { first: self.get_position(offset, 0), last })
    }
}

impl std::fmt::Display for CellRange {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.first.to_address())?;
        if self.first == self.last { Ok(()) } else { write!(f, ":{}", self.last.to_address()) }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SheetRange {
    pub sheet: String,
    pub cells: CellRange,
}

impl SheetRange {
    pub fn with_cells(&self, cells: CellRange) -> Self {
        Self { sheet: self.sheet.clone(), cells }
    }
}

/// `Sheet1!A1:B2`, or `'My sheet'!A1:B2`.
impl std::fmt::Display for SheetRange {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.sheet.chars().all(|c| c.is_alphanumeric() || c == '_') {
            true => write!(f, "{}!{}", self.sheet, self.cells),
            false => write!(f, "'{}'!{}", self.sheet.replace('\'', "''"), self.cells),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum CellValue {
    Empty,
    /// Never empty.
    Text(String),
    Number(f64),
    /// Days since [`Workbook::date_origin`], to be displayed as a date.
    Date(i32),
    /// With its `=`, in Excel's English syntax: `,` between arguments and `Sheet2!A1` for another sheet.
    Formula(String),
}

/// The vertical runs of dates in `rows`, which have the shape of `cells`.
pub fn list_date_runs(cells: CellRange, rows: &[Vec<CellValue>]) -> Vec<CellRange> {
    let mut runs: Vec<CellRange> = Vec::new();
    for column in 0..cells.count_columns() {
        for row in (0..rows.len()).filter(|&row| matches!(rows[row][column], CellValue::Date(_))) {
            let position = cells.get_position(row, column);
            match runs.last_mut().filter(|run| (run.last.row + 1, run.last.column) == (position.row, position.column)) {
                Some(run) => run.last = position,
                None => runs.push(CellRange { first: position, last: position }),
            }
        }
    }
    runs
}
