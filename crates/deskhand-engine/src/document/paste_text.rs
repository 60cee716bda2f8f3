//! The clipboard text for a block of cells. An app converts it as it does typed input, except that a leading
//! apostrophe stays in the cell. A text that it would convert is therefore omitted, and must be typed.

use deskhand_core::document::formula::{is_function_call, replace_separators, tokenize};
use deskhand_core::document::{CellValue, InputLocale};
use deskhand_core::{ErrorCode, Result};
use jiff::SignedDuration;
use jiff::civil::Date;

/// Each typed cell is an undo step of its own.
pub const MAX_TYPED_CELLS: usize = 20;

pub struct PasteFormatter {
    pub date_origin: (i16, i8, i8),
    pub locale: InputLocale,
    /// For each column of the block, whether it has the number format that keeps any input as text.
    pub text_columns: Vec<bool>,
}

impl PasteFormatter {
    /// `rows` with tabs and line breaks. `None` if every cell is omitted.
    pub fn format_rows(&self, rows: &[Vec<CellValue>]) -> Result<Option<String>> {
        let (mut text, mut omitted_count, mut cell_count) = (String::new(), 0, 0);
        for row in rows {
            for (column, value) in row.iter().enumerate() {
                match self.format_cell(value, self.text_columns[column])? {
                    Some(input) => text.push_str(&input),
                    None => omitted_count += 1,
                }
                text.push(if column + 1 == row.len() { '\n' } else { '\t' });
            }
            cell_count += row.len();
        }
        if omitted_count > MAX_TYPED_CELLS {
            return Err(ErrorCode::NotSupported
                .error(format!("these cells must be pasted, and the app would convert {omitted_count} of their texts"))
                .with_hint(format!("Give them the number format Text, or write {MAX_TYPED_CELLS} at a time.")));
        }
        Ok((omitted_count < cell_count).then_some(text))
    }

    fn format_cell(&self, value: &CellValue, is_text_column: bool) -> Result<Option<String>> {
        Ok(Some(match value {
            CellValue::Text(text) if is_converted(text, is_text_column) => return Ok(None),
            CellValue::Number(number) => replace_separators(&number.to_string(), self.locale),
            CellValue::Formula(formula) => self.format_formula(formula)?,
            value => format_input(value, self.date_origin),
        }))
    }

    fn format_formula(&self, formula: &str) -> Result<String> {
        let tokens = tokenize(formula);
        let has_token = |text: &str| tokens.iter().any(|token| token.as_str() == text);
        let has_function = (0..tokens.len())
            .any(|index| tokens[index].as_str().starts_with(char::is_alphabetic) && is_function_call(&tokens, index));
        if (self.locale.has_translated_functions && has_function)
            || (self.locale != InputLocale::default() && has_token("{"))
        {
            return Err(ErrorCode::NotSupported
                .error("this formula must be pasted, and the app expects it in its own language")
                .with_hint("Select the cells, type the formula in the app's language, and press ctrl+enter."));
        }
        Ok(replace_separators(formula, self.locale))
    }
}

/// What a user would enter for `value` in an American English locale, without the apostrophe that marks text.
pub fn format_input(value: &CellValue, (year, month, day): (i16, i8, i8)) -> String {
    match value {
        CellValue::Empty => String::new(),
        CellValue::Text(text) | CellValue::Formula(text) => text.clone(),
        CellValue::Number(number) => number.to_string(),
        CellValue::Date(serial) => Date::new(year, month, day)
            .and_then(|origin| origin.checked_add(SignedDuration::from_hours(24 * i64::from(*serial))))
            .map_or_else(|_| serial.to_string(), |date| date.to_string()),
    }
}

/// Whether a paste would unquote or evaluate `text`, or read it as a number. What only some locales read as a date, such
/// as `Jan 2`, is found by reading the cells back.
fn is_converted(text: &str, is_text_column: bool) -> bool {
    let has_letter = text.contains(char::is_alphabetic);
    match text.trim_start().chars().next() {
        Some('=' | '"' | '\'') => true,
        Some('+' | '-' | '@') => has_letter || !is_text_column,
        _ => !has_letter && !is_text_column && text.contains(char::is_numeric),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GERMAN: InputLocale =
        InputLocale { decimal_separator: ',', list_separator: ';', has_translated_functions: true };

    fn format_row(locale: InputLocale, is_text_column: bool, row: Vec<CellValue>) -> Result<Option<String>> {
        PasteFormatter { date_origin: (1899, 12, 30), locale, text_columns: vec![is_text_column; row.len()] }
            .format_rows(&[row])
    }

    #[test]
    fn text_is_pasted_unmarked_or_omitted() {
        let format_texts = |is_text_column, texts: &[&str]| {
            let row = texts.iter().map(|text| CellValue::Text((*text).into())).collect();
            format_row(InputLocale::default(), is_text_column, row)
        };
        let texts = ["订单 7", "00417", "=A1", "\"a", "+86 10", "-A1"];
        assert_eq!(format_texts(false, &texts), Ok(Some("订单 7\t\t\t\t\t\n".into())));
        assert_eq!(format_texts(true, &texts), Ok(Some("订单 7\t00417\t\t\t+86 10\t\n".into())));
        assert_eq!(format_texts(false, &["00417"]), Ok(None));
        assert_eq!(format_texts(false, &["01"; MAX_TYPED_CELLS + 1]).unwrap_err().code, ErrorCode::NotSupported);
    }

    #[test]
    fn numbers_and_formulas_follow_the_locale() {
        let formula = CellValue::Formula("=ROUND(A1*1.5,2)&\"1.5,\"".into());
        let row = vec![CellValue::Number(-1.5), CellValue::Date(46_389), formula];
        let locale = InputLocale { has_translated_functions: false, ..GERMAN };
        let expected = "-1,5\t2027-01-02\t=ROUND(A1*1,5;2)&\"1.5,\"\n";
        assert_eq!(format_row(locale, false, row.clone()), Ok(Some(expected.into())));
        assert_eq!(format_row(GERMAN, false, row).unwrap_err().code, ErrorCode::NotSupported);
        let product = vec![CellValue::Formula("=A1*(B1+0.5)".into())];
        assert_eq!(format_row(GERMAN, false, product), Ok(Some("=A1*(B1+0,5)\n".into())));
    }
}
