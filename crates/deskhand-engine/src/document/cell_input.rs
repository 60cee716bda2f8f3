//! From the `value` of `set_value` to the cells that it stores. The rules do not depend on the app or its locale.

use deskhand_core::Result;
use deskhand_core::document::formula::{Token, tokenize};
use deskhand_core::document::{CellRange, CellValue, SheetRange, Workbook};
use jiff::civil::Date;

use super::address::check_bounds;
use super::formula_fill::shift_references;
use crate::api::create_argument_error;

/// A spreadsheet's numbers keep no more digits.
const MAX_DIGIT_COUNT: usize = 15;
/// Spreadsheets disagree about the serial number of an earlier date, because Excel counts a February 29, 1900.
const MIN_DATE: Date = Date::constant(1900, 3, 1);
const MAX_WRITTEN_CELLS: usize = 100_000;
/// The most bytes that the input of a filled range may amount to.
const MAX_WRITTEN_BYTES: usize = 16 << 20;

/// The range that `value` fills at `target`, and the value of each of its cells. A block extends from a single cell.
/// In a larger range it must fit exactly, except that one cell or one row is repeated.
pub fn plan_cell_write(
    workbook: &Workbook,
    target: &SheetRange,
    value: &str,
) -> Result<(SheetRange, Vec<Vec<CellValue>>)> {
    let parse_row = |inputs: Vec<&str>| inputs.into_iter().map(|input| parse_input(input, workbook)).collect();
    let block: Vec<Vec<CellValue>> = split_block(value)?.into_iter().map(parse_row).collect();
    let (height, width) = (block.len(), block[0].len());
    let mut cells = target.cells;
    if cells.count_cells() == 1 {
        cells = CellRange { last: cells.get_position(height - 1, width - 1), ..cells };
    }
    let (row_count, column_count) = (cells.count_rows(), cells.count_columns());
    if ![(1, 1), (1, column_count), (row_count, column_count)].contains(&(height, width)) {
        return Err(create_argument_error(format!(
            "`value` has {height} rows x {width} columns, but {cells} has {row_count} x {column_count}"
        )));
    }
    check_bounds(cells, workbook)?;
    let repeat_count = cells.count_cells() / (height * width);
    if cells.count_cells() > MAX_WRITTEN_CELLS || repeat_count.saturating_mul(value.len()) > MAX_WRITTEN_BYTES {
        let message = format!("one write takes at most {MAX_WRITTEN_CELLS} cells and 16 MB, which {cells} exceeds");
        return Err(create_argument_error(message));
    }
    let create_cell = |row: usize, column: usize| match &block[row % height][column % width] {
        CellValue::Formula(formula) if repeat_count > 1 => {
            CellValue::Formula(shift_references(formula, row as u32, (column - column % width) as u32))
        }
        value => value.clone(),
    };
    let rows = (0..row_count).map(|row| (0..column_count).map(|column| create_cell(row, column)).collect());
    Ok((target.with_cells(cells), rows.collect()))
}

/// The cells of each line of `value`. There is at least one, and every line has as many.
pub fn split_block(value: &str) -> Result<Vec<Vec<&str>>> {
    let lines = value.strip_suffix('\n').unwrap_or(value).split('\n');
    let block: Vec<Vec<&str>> = lines.map(|line| line.split('\t').collect()).collect();
    let width = block[0].len();
    if let Some(index) = block.iter().position(|row| row.len() != width) {
        let message = format!("line {} of `value` has {} cells, but line 1 has {width}", index + 1, block[index].len());
        return Err(create_argument_error(message).with_hint("Give every line the same number of tabs."));
    }
    Ok(block)
}

fn parse_input(input: &str, workbook: &Workbook) -> CellValue {
    match input.split_at_checked(1) {
        _ if input.is_empty() || input == "'" => CellValue::Empty,
        Some(("'", text)) => CellValue::Text(text.into()),
        Some(("=", expression)) if !expression.is_empty() => CellValue::Formula(input.into()),
        _ => parse_decimal(input)
            .map(CellValue::Number)
            .or_else(|| parse_date(input, workbook).map(CellValue::Date))
            .unwrap_or_else(|| CellValue::Text(input.into())),
    }
}

fn parse_decimal(input: &str) -> Option<f64> {
    let magnitude = input.strip_prefix('-').unwrap_or(input);
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let has_leading_zero = magnitude.starts_with('0') && magnitude.split('.').next() != Some("0");
    let digit_count = magnitude.trim_start_matches(['0', '.']).replace('.', "").len();
    (magnitude.splitn(2, '.').all(is_digits) && !has_leading_zero && digit_count <= MAX_DIGIT_COUNT)
        .then(|| input.parse().ok())?
}

/// The serial number of `YYYY-MM-DD`.
fn parse_date(input: &str, workbook: &Workbook) -> Option<i32> {
    let [_, _, _, _, b'-', _, _, b'-', _, _] = input.as_bytes() else { return None };
    let date = input.parse::<Date>().ok().filter(|date| *date >= MIN_DATE)?;
    let (year, month, day) = workbook.date_origin;
    i32::try_from(date.duration_since(Date::new(year, month, day).ok()?).as_hours() / 24)
        .ok()
        .filter(|serial| *serial >= 0)
}

/// A text that is equal for two values if they have the same type and meaning. It is empty for an empty cell.
pub fn format_for_comparison(value: &CellValue) -> String {
    match value {
        CellValue::Empty => String::new(),
        CellValue::Text(text) => format!("'{text}"),
        CellValue::Number(number) => format!("{:.*e}", MAX_DIGIT_COUNT - 1, number + 0.0),
        CellValue::Date(serial) => format_for_comparison(&CellValue::Number((*serial).into())),
        // Apps respell a formula: its case, spaces, separators and the quoting of its sheets.
        CellValue::Formula(formula) => {
            let normalize_token = |token| match token {
                Token::String(literal) => literal.to_owned(),
                Token::Symbol(";") => ",".into(),
                Token::Symbol("!") => ".".into(),
                token => token.as_str().trim().trim_matches('\'').replace('$', "").to_uppercase(),
            };
            tokenize(formula).into_iter().map(normalize_token).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use deskhand_core::TableSize;

    use super::*;

    #[test]
    fn input_is_text_unless_it_is_a_plain_decimal_date_or_formula() {
        let max_size = TableSize { rows: 1, columns: 1 };
        let workbook = Workbook { sheets: Vec::new(), active_index: 0, max_size, date_origin: (1899, 12, 30) };
        let texts =
            ["00417", "-01", "1,5", "1e3", "1.", "1.2.3", "+5", " 5", "50%", "1234567890123456", "TRUE", "=", "１２"];
        for text in texts.into_iter().chain(["1900-01-01", "2027-02-30", "2027-1-2", "20270102x", "1/2", "inf", "文"])
        {
            assert_eq!(parse_input(text, &workbook), CellValue::Text(text.into()));
        }
        for (input, expected) in [
            ("0", CellValue::Number(0.0)),
            ("-0.50", CellValue::Number(-0.5)),
            ("123456789012345", CellValue::Number(123_456_789_012_345.0)),
            ("2027-01-02", CellValue::Date(46_389)),
            ("'12", CellValue::Text("12".into())),
            ("'=A1", CellValue::Text("=A1".into())),
            ("=A1", CellValue::Formula("=A1".into())),
        ] {
            assert_eq!(parse_input(input, &workbook), expected);
        }
    }
}
