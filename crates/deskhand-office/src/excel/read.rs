//! Reads of cells.

use deskhand_core::document::{CellRange, CellValue, ContentProperties, SheetRange};
use deskhand_core::{CellPosition, ErrorCode, Result};

use super::partition::partition_range;
use super::{get_cells, get_sheet, is_date_format, read_formulas};
use crate::dispatch::{Object, Variant};
use crate::session::{Session, read_emphasis};

/// The values of `XlCVError`.
const ERROR_NAMES: [(u16, &str); 9] = [
    (2000, "#NULL!"),
    (2007, "#DIV/0!"),
    (2015, "#VALUE!"),
    (2023, "#REF!"),
    (2029, "#NAME?"),
    (2036, "#NUM!"),
    (2042, "#N/A"),
    (2045, "#SPILL!"),
    (2050, "#CALC!"),
];

/// `Range.Text` serves one cell, so values are read in bulk, and numbers are formatted for each range of one format.
pub fn read_displayed_cells(session: &Session, range: &SheetRange) -> Result<Vec<Vec<String>>> {
    let sheet = get_sheet(session, &range.sheet)?;
    let values = check_shape(get_cells(&sheet, range.cells)?.get("Value2")?, range.cells)?;
    let mut rows = Vec::from_iter(values.iter().map(|row| Vec::from_iter(row.iter().map(format_value))));
    let get_offset = |cell: CellPosition| {
        ((cell.row - range.cells.first.row) as usize, (cell.column - range.cells.first.column) as usize)
    };
    let is_number = |&cell: &CellPosition| {
        let (row, column) = get_offset(cell);
        matches!(values[row][column], Variant::Number(_) | Variant::Integer(_))
    };
    for (part, format) in partition_range(session, &sheet, range.cells, |cells| cells.get("NumberFormat"))? {
        let width = part.count_columns();
        let numbers = Vec::from_iter(
            (0..part.count_cells()).map(|index| part.get_position(index / width, index % width)).filter(is_number),
        );
        if numbers.is_empty() || matches!(&format, Variant::Text(code) if code == "General") {
            continue;
        }
        let formatted = format_range(session, &sheet, part, numbers[0]).ok().flatten();
        for cell in numbers {
            session.watchdog.report_progress()?;
            let text = match &formatted {
                Some(texts) => format_value(
                    &texts[(cell.row - part.first.row) as usize][(cell.column - part.first.column) as usize],
                ),
                None => read_cell_text(&sheet, cell)?,
            };
            // A column that is too narrow displays only `#`.
            if text.is_empty() || text.contains(|c| c != '#') {
                let (row, column) = get_offset(cell);
                rows[row][column] = text.trim().into();
            }
        }
    }
    Ok(rows)
}

/// The values of `part` in its number format. `None` unless that agrees with the text that the cell `sample` displays.
fn format_range(
    session: &Session,
    sheet: &Object,
    part: CellRange,
    sample: CellPosition,
) -> Result<Option<Vec<Vec<Variant>>>> {
    let cells = get_cells(sheet, part)?;
    let format = cells.get_text("NumberFormatLocal")?;
    let texts = session.window.get_object("Application")?.call("Text", &[cells.into(), Variant::Text(format)])?;
    let texts = check_shape(texts, part)?;
    let actual =
        format_value(&texts[(sample.row - part.first.row) as usize][(sample.column - part.first.column) as usize]);
    let displayed = read_cell_text(sheet, sample)?;
    // A narrow or hidden column displays only `#`, or nothing.
    Ok((actual.trim() == displayed.trim() || displayed.chars().all(|c| c == '#')).then_some(texts))
}

fn read_cell_text(sheet: &Object, cell: CellPosition) -> Result<String> {
    get_cells(sheet, CellRange { first: cell, last: cell })?.get_text("Text")
}

fn format_value(value: &Variant) -> String {
    match value {
        Variant::Text(text) => text.clone(),
        Variant::Boolean(flag) => flag.to_string().to_uppercase(),
        Variant::Integer(number) => number.to_string(),
        // Excel displays at most 15 significant digits.
        Variant::Number(number) => format!("{number:.14e}").parse().unwrap_or(*number).to_string(),
        Variant::Error(code) => {
            ERROR_NAMES.iter().find(|(known, _)| known == code).map_or("#ERROR", |(_, name)| name).into()
        }
        Variant::Empty | Variant::Null | Variant::Object(_) | Variant::Table(_) => String::new(),
    }
}

fn check_shape(array: Variant, cells: CellRange) -> Result<Vec<Vec<Variant>>> {
    Some(array.into_rows())
        .filter(|rows| rows.len() == cells.count_rows() && rows.iter().all(|row| row.len() == cells.count_columns()))
        .ok_or_else(|| {
            ErrorCode::NotSupported.error(format!("the object model returned an array of another size than {cells}"))
        })
}

pub fn read_stored_cells(session: &Session, range: &SheetRange) -> Result<Vec<Vec<CellValue>>> {
    let cells = get_cells(&get_sheet(session, &range.sheet)?, range.cells)?;
    let inputs = check_shape(read_formulas(&cells)?.1, range.cells)?;
    let values = check_shape(cells.get("Value2")?, range.cells)?;
    let convert_cell = |(input, value): (Variant, Variant)| match (format_value(&input), value) {
        (input, Variant::Text(text)) if text == input && !text.is_empty() => CellValue::Text(text),
        (input, _) if input.starts_with('=') => CellValue::Formula(input),
        (_, Variant::Number(number)) => CellValue::Number(number),
        (_, Variant::Integer(number)) => CellValue::Number(number.into()),
        // A Boolean or an error constant equals the formula that has only that constant.
        (_, value @ (Variant::Boolean(_) | Variant::Error(_))) => {
            CellValue::Formula(format!("={}", format_value(&value)))
        }
        (_, value) => {
            Some(format_value(&value)).filter(|text| !text.is_empty()).map_or(CellValue::Empty, CellValue::Text)
        }
    };
    let convert_row = |(inputs, values): (Vec<_>, Vec<_>)| inputs.into_iter().zip(values).map(convert_cell).collect();
    Ok(inputs.into_iter().zip(values).map(convert_row).collect())
}

/// The properties of the first cell of `range`.
pub fn read_properties(session: &Session, range: &SheetRange) -> Result<ContentProperties> {
    let cell = get_cells(&get_sheet(session, &range.sheet)?, CellRange { last: range.cells.first, ..range.cells })?;
    let (number_format, styles) = (cell.get_text("NumberFormat")?, read_emphasis(&cell.get_object("Font")?));
    Ok(ContentProperties {
        is_date: is_date_format(&number_format),
        number_format: Some(number_format),
        style: cell.get_text("Style.Name").ok(),
        emphasis: if styles.is_empty() { Vec::new() } else { vec![(cell.get_text("Text")?, styles)] },
    })
}
