//! Spreadsheet addresses: `B7`, `A1:D20`, `A:C`, and each of those after `Sheet2!` or `'My sheet'!`.

use std::sync::LazyLock;

use deskhand_core::document::{CellRange, SheetRange, Workbook};
use deskhand_core::text::quote_truncated;
use deskhand_core::{CellPosition, ErrorCode, Result};
use regex::Regex;

use super::name_box::{ASSUMED_SHEET_NAME, create_assumed_workbook};
use crate::api::create_argument_error;

const MAX_LISTED_SHEETS: usize = 20;

/// It also matches an invalid address such as `A0:B`, so that the caller gets an error instead of no match.
static ADDRESS_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:(.+)([!.]))?(\$?[A-Za-z]{1,3}\$?[0-9]*)(?::(\$?[A-Za-z]{0,4}\$?[0-9]*))?$")
        .expect("the pattern is valid")
});

/// A name that has the syntax of an address.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RangeAddress {
    sheet: Option<String>,
    start: String,
    end: Option<String>,
}

impl RangeAddress {
    pub fn parse(name: &str) -> Option<Self> {
        let captures = ADDRESS_PATTERN.captures(name.trim())?;
        let unquote = |sheet: &str| match sheet.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
            Some(quoted) => quoted.replace("''", "'"),
            None => sheet.into(),
        };
        let get_corner = |group| captures.get(group).map(|corner| corner.as_str().replace('$', ""));
        let address = Self {
            sheet: captures.get(1).map(|sheet| unquote(sheet.as_str())),
            start: get_corner(3)?,
            end: get_corner(4),
        };
        // `Sum` and `Sum:` are labels.
        let has_end = address.end.as_ref().is_some_and(|end| !end.is_empty());
        let has_row = address.start.contains(|c: char| c.is_ascii_digit());
        // LibreOffice writes `Sheet2.A1:D20`, but `report.v2` is text.
        let has_dot = captures.get(2).is_some_and(|separator| separator.as_str() == ".");
        let is_text = has_dot && !(has_end && has_row);
        (!is_text && (has_end || has_row)).then_some(address)
    }

    /// Whether it is one cell without a sheet, which is also the name of that cell in the accessibility tree.
    pub fn is_plain_cell(&self) -> bool {
        self.sheet.is_none() && self.end.is_none()
    }

    pub fn get_sheet_name(&self) -> Option<&str> {
        self.sheet.as_deref()
    }

    /// Whole columns end at `last_used_row`.
    pub fn resolve_cells(&self, last_used_row: u32) -> Result<CellRange> {
        let (start, end) = (&self.start, self.end.as_ref().unwrap_or(&self.start));
        let corners = match [start, end].iter().all(|corner| corner.chars().all(char::is_alphabetic)) {
            true => [format!("{start}1"), format!("{end}{}", u64::from(last_used_row) + 1)],
            false => [start.clone(), end.clone()],
        };
        match corners.map(|corner| CellPosition::from_address(&corner)) {
            [Some(first), Some(last)] => Ok(CellRange::from_corners(first, last)),
            _ => Err(create_argument_error(format!(
                "{} is not a valid range",
                quote_truncated(&format!("{start}:{end}"), 60)
            ))
            .with_hint("Write it as A1:D20, A:C or Sheet2!A1:D20.")),
        }
    }

    /// The range on the sheet in view of an app that has only a name box.
    pub fn resolve_without_provider(&self) -> Result<SheetRange> {
        if self.sheet.as_ref().is_some_and(|name| name != ASSUMED_SHEET_NAME) {
            return Err(ErrorCode::NotSupported
                .error("in this app only the sheet in view can be addressed")
                .with_hint("Switch to the sheet, and give a range such as A1:D20."));
        }
        self.resolve(&create_assumed_workbook())
    }

    pub fn resolve(&self, workbook: &Workbook) -> Result<SheetRange> {
        let sheet = match &self.sheet {
            None => workbook.get_active_sheet(),
            Some(name) => {
                workbook.sheets.iter().find(|sheet| sheet.name.to_lowercase() == name.to_lowercase()).ok_or_else(
                    || {
                        let sheets = workbook.sheets.iter().take(MAX_LISTED_SHEETS);
                        let names = Vec::from_iter(sheets.map(|sheet| quote_truncated(&sheet.name, 40))).join(", ");
                        ErrorCode::ElementNotFound
                            .error(format!("no sheet is named {}; the sheets are {names}", quote_truncated(name, 40)))
                    },
                )?
            }
        };
        let cells = self.resolve_cells(sheet.used_cells.last.row)?;
        check_bounds(cells, workbook).map(|()| SheetRange { sheet: sheet.name.clone(), cells })
    }
}

pub fn check_bounds(cells: CellRange, workbook: &Workbook) -> Result<()> {
    let last = CellPosition { row: workbook.max_size.rows - 1, column: workbook.max_size.columns - 1 };
    if cells.last.row > last.row || cells.last.column > last.column {
        return Err(create_argument_error(format!(
            "{cells} extends past the sheet, which ends at {}",
            last.to_address()
        )));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(name: &str) -> Option<Result<String>> {
        RangeAddress::parse(name).map(|address| address.resolve_cells(8).map(|cells| cells.to_string()))
    }

    #[test]
    fn addresses_are_normalized() {
        for (name, expected) in [("b7", "B7"), (" $D$20:a1", "A1:D20"), ("A:C", "A1:C9"), ("数据!A1:A1", "A1")] {
            assert_eq!(resolve(name), Some(Ok(expected.into())));
        }
    }

    #[test]
    fn labels_are_not_addresses_and_malformed_ranges_are_errors() {
        for label in ["Sum", "Sum:", "Save all", "Hello!", "Go!Now", "10:30"] {
            assert_eq!(resolve(label), None, "{label}");
        }
        for malformed in ["A0:B2", "A1:B", "A1:", "A1:ABCD1", "A1:B99999999999"] {
            assert_eq!(resolve(malformed).unwrap().unwrap_err().code, ErrorCode::InvalidArgs, "{malformed}");
        }
    }

    proptest::proptest! {
        #[test]
        fn formatted_range_parses_to_itself(sheet in "[a' !.文]{1,6}", rows: [u16; 2], columns: [u8; 2]) {
            let [first, last] = [0, 1].map(|index| CellPosition { row: rows[index].into(), column: columns[index].into() });
            let range = SheetRange { sheet, cells: CellRange::from_corners(first, last) };
            let address = RangeAddress::parse(&range.to_string()).unwrap();
            assert_eq!((address.get_sheet_name(), address.resolve_cells(0)), (Some(&*range.sheet), Ok(range.cells)));
        }
    }
}
