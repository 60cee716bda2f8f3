//! Sheets that expose no cells, and are reached through their name box and the clipboard.

use deskhand_core::document::{CellRange, CellValue, Sheet, Workbook};
use deskhand_core::{CellPosition, ErrorCode, IndexedTree, Node, Result, Role, TableSize};

/// The size of the smallest sheets in use. A name box defines a name from an address that lies past its sheet.
const ASSUMED_SIZE: TableSize = TableSize { rows: 1 << 16, columns: 1 << 8 };
/// Stands for the name of the sheet, which is unknown.
pub const ASSUMED_SHEET_NAME: &str = "sheet in view";

/// The field that shows the active cell's address: the first of the two text boxes of a toolbar, whose second one, the
/// formula bar, is wider. `None` if the window exposes its cells, or has no canvas that could paint them.
pub fn find_name_box(tree: &IndexedTree) -> Option<usize> {
    let nodes = tree.nodes();
    if nodes.iter().any(Node::is_sheet_cell) || !nodes.iter().any(|node| node.role == Role::Canvas && !node.is_visual())
    {
        return None;
    }
    let get_width = |index: usize| nodes[index].bounds.map_or(0, |bounds| bounds.width());
    (0..nodes.len()).filter(|&index| nodes[index].role == Role::Toolbar).find_map(|toolbar| {
        let fields = Vec::from_iter(tree.subtree(toolbar).filter(|&index| nodes[index].role == Role::TextBox));
        let &[name_box, formula_bar] = &fields[..] else { return None };
        let value = nodes[name_box].value.as_deref()?;
        let is_address = value.split(':').all(|corner| CellPosition::from_address(corner).is_some());
        (is_address && get_width(formula_bar) > 2 * get_width(name_box)).then_some(name_box)
    })
}

/// What addresses and values are resolved against when the app cannot be asked.
pub fn create_assumed_workbook() -> Workbook {
    let last = CellPosition { row: ASSUMED_SIZE.rows - 1, column: ASSUMED_SIZE.columns - 1 };
    let used_cells = CellRange { first: CellPosition { row: 0, column: 0 }, last };
    Workbook {
        sheets: vec![Sheet { name: ASSUMED_SHEET_NAME.into(), used_cells, is_protected: false }],
        active_index: 0,
        max_size: ASSUMED_SIZE,
        date_origin: (1899, 12, 30),
    }
}

/// The cells in the `text` that an app copied from `cells`. An app may omit empty edges and hidden rows.
pub fn parse_copied_rows(text: &str, cells: CellRange) -> Result<Vec<Vec<String>>> {
    let rows: Vec<Vec<String>> = text.lines().map(|line| line.split('\t').map(String::from).collect()).collect();
    let column_count = rows.first().map_or(0, Vec::len);
    if rows.len() > cells.count_rows()
        || column_count > cells.count_columns()
        || rows.iter().any(|row| row.len() != column_count)
    {
        return Err(ErrorCode::NotSupported
            .error(format!("a cell in {cells} has a tab or line break, so its copy cannot be split into cells"))
            .with_hint("Read a range without that cell. To read the cell, select it and read the formula bar."));
    }
    Ok(rows)
}

/// `rows` without the empty rows and columns at its edges.
pub fn trim_block<T: AsRef<str> + Clone>(rows: &[Vec<T>]) -> Vec<Vec<T>> {
    let is_filled = |cell: &T| !cell.as_ref().is_empty();
    let first_column = rows.iter().filter_map(|row| row.iter().position(is_filled)).min();
    let last_column = rows.iter().filter_map(|row| row.iter().rposition(is_filled)).max();
    let first_row = rows.iter().position(|row| row.iter().any(is_filled));
    let last_row = rows.iter().rposition(|row| row.iter().any(is_filled));
    match (first_row.zip(last_row), first_column.zip(last_column)) {
        (Some((top, bottom)), Some((left, right))) => {
            rows[top..=bottom].iter().map(|row| row[left..=right].to_vec()).collect()
        }
        _ => Vec::new(),
    }
}

/// A table of `inputs`, which an app pastes without its dialog for importing text. Each of `values` that is text gets
/// the apostrophe that prevents its conversion.
pub fn format_html_table(inputs: &[Vec<String>], values: &[Vec<CellValue>]) -> String {
    let format_cell = |(input, value): (&String, &CellValue)| {
        let prefix = if matches!(value, CellValue::Text(_)) { "'" } else { "" };
        format!("<td>{prefix}{}</td>", input.replace('&', "&amp;").replace('<', "&lt;"))
    };
    let format_row = |(inputs, values): (&Vec<String>, &Vec<CellValue>)| {
        format!("<tr>{}</tr>", String::from_iter(inputs.iter().zip(values).map(format_cell)))
    };
    let rows = String::from_iter(inputs.iter().zip(values).map(format_row));
    format!(r#"<html><head><meta charset="utf-8"></head><body><table>{rows}</table></body></html>"#)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copy_with_a_separator_inside_a_cell_is_refused() {
        let cells = CellRange { first: CellPosition { row: 0, column: 0 }, last: CellPosition { row: 2, column: 1 } };
        assert_eq!(parse_copied_rows("a\tb\r\n\tc\r\n", cells).unwrap(), [["a", "b"], ["", "c"]]);
        for text in ["a\tb\nc\n", "a\tb\tc", "a\nb\nc\nd"] {
            assert_eq!(parse_copied_rows(text, cells).unwrap_err().code, ErrorCode::NotSupported, "{text:?}");
        }
    }

    #[test]
    fn only_empty_edges_are_trimmed() {
        let rows = [vec!["", "", ""], vec!["", "a", ""], vec!["", "", ""], vec!["", "", "b"]];
        assert_eq!(trim_block(&rows), [["a", ""], ["", ""], ["", "b"]]);
        assert!(trim_block(&rows[..1]).is_empty());
    }

    #[test]
    fn markup_in_a_cell_stays_text() {
        let html = format_html_table(&[vec!["<b>&".into()]], &[vec![CellValue::Text("<b>&".into())]]);
        assert!(html.contains("<tr><td>'&lt;b>&amp;</td></tr>"), "{html}");
    }
}
