use std::collections::HashMap;
use std::sync::Arc;

use deskhand_core::document::*;
use deskhand_core::{CellPosition, ErrorCode, Window};
use parking_lot::Mutex;

use super::{create_collection, create_deadline, create_object, create_record, serve_model};
use crate::{App, OfficeProvider, Variant};

/// One sheet, `Orders`. Like an Excel without dynamic arrays, it has no `Formula2`.
#[derive(Default)]
struct SheetState {
    /// The input and the number format, by address.
    cells: HashMap<String, (String, &'static str)>,
    has_undo_history: bool,
    is_protected: bool,
    selection: Option<CellRange>,
}

type SharedState = Arc<Mutex<SheetState>>;

fn parse_range(address: &str) -> CellRange {
    let (first, last) = address.split_once(':').unwrap_or((address, address));
    CellRange::from_corners(CellPosition::from_address(first).unwrap(), CellPosition::from_address(last).unwrap())
}

fn evaluate_input(input: &str) -> Variant {
    match (input.strip_prefix('\''), input.parse()) {
        (Some(text), _) => text.into(),
        (_, Ok(number)) => Variant::Number(number),
        _ if input == "=1/0" => Variant::Error(2007),
        _ if input.starts_with('=') => Variant::Number(0.1 + 0.2),
        _ => Variant::Empty,
    }
}

/// The cell `C2` hides its formula, column D has no width, and row 3 has no height.
fn create_range(state: &SharedState, cells: CellRange) -> Variant {
    let state = state.clone();
    let list_row = move |row| {
        Vec::from_iter((0..cells.count_columns()).map(|column| cells.get_position(row, column).to_address()))
    };
    let addresses = Vec::from_iter((0..cells.count_rows()).map(list_row));
    create_object(move |member, arguments| {
        let state = &mut *state.lock();
        let get_cell = |address: &String| state.cells.get(address).cloned().unwrap_or((String::new(), "General"));
        let create_table = |convert: fn(&str) -> Variant| {
            let mut rows = Vec::from_iter(
                addresses.iter().map(|row| Vec::from_iter(row.iter().map(|address| convert(&get_cell(address).0)))),
            );
            if cells.count_cells() == 1 { rows[0].remove(0) } else { Variant::Table(rows) }
        };
        let find_uniform = |read: &dyn Fn(&String) -> &'static str| {
            Some(read(&addresses[0][0]))
                .filter(|first| addresses.iter().flatten().all(|address| read(address) == *first))
        };
        let create_count = |count: usize| create_record([("Count", (count as i32).into())]);
        Some(match (member, arguments) {
            ("Row", []) => (cells.first.row as i32 + 1).into(),
            ("Column", []) => (cells.first.column as i32 + 1).into(),
            ("Rows", []) => create_count(cells.count_rows()),
            ("Columns", []) => create_count(cells.count_columns()),
            ("Areas", []) => create_count(1),
            ("Locked", []) => Variant::Boolean(true),
            ("EntireRow", []) => {
                let height = (cells.first.row..=cells.last.row).filter(|&row| row != 2).count() as f64;
                create_record([("Height", Variant::Number(height)), ("Rows", create_count(cells.count_rows()))])
            }
            ("Value2", []) => create_table(evaluate_input),
            ("Formula", []) => create_table(|input| input.strip_prefix('\'').unwrap_or(input).into()),
            ("Text", []) => Variant::Text(format!("date {} ", get_cell(&addresses[0][0]).0)),
            ("NumberFormat" | "NumberFormatLocal", []) => {
                find_uniform(&|address| get_cell(address).1).map_or(Variant::Null, Variant::from)
            }
            ("FormulaHidden", []) => find_uniform(&|address| if address == "C2" { "yes" } else { "no" })
                .map_or(Variant::Null, |flag| Variant::Boolean(flag == "yes")),
            ("ColumnWidth", []) => find_uniform(&|address| if address.starts_with('D') { "0" } else { "8" })
                .map_or(Variant::Null, |width| Variant::Number(width.parse().unwrap())),
            ("Formula=", [Variant::Table(rows)]) => {
                for (address, input) in addresses.iter().flatten().zip(rows.iter().flatten()) {
                    let input = if let Variant::Number(number) = input {
                        number.to_string()
                    } else {
                        input.clone().into_text().ok()?
                    };
                    state.cells.insert(address.clone(), (input, "General"));
                }
                state.has_undo_history = false;
                Variant::Empty
            }
            ("NumberFormat=", [Variant::Text(code)]) if code == "yyyy-mm-dd" => {
                addresses
                    .iter()
                    .flatten()
                    .for_each(|address| state.cells.entry(address.clone()).or_default().1 = "yyyy-mm-dd");
                Variant::Empty
            }
            ("Select", []) => {
                state.selection = Some(cells);
                Variant::Empty
            }
            _ => return None,
        })
    })
}

fn create_sheet(state: &SharedState) -> Variant {
    let state = state.clone();
    create_object(move |member, arguments| {
        Some(match (member, arguments) {
            ("Name", []) => "Orders".into(),
            ("Visible", []) => Variant::Integer(-1),
            ("Activate", []) => Variant::Empty,
            ("ProtectContents", []) => Variant::Boolean(state.lock().is_protected),
            ("Rows" | "Columns", []) => create_record([("Count", 20.into())]),
            ("UsedRange", []) => {
                state.lock().has_undo_history = false;
                create_range(&state, parse_range("B2:D3"))
            }
            ("Range", [Variant::Text(address)]) => create_range(&state, parse_range(address)),
            ("Parent", []) => {
                let (sheet, list) =
                    (create_sheet(&state), create_collection(vec![create_sheet(&state)]).into_object().ok()?);
                let sheets = create_object(move |member, arguments| match arguments {
                    [Variant::Text(name)] => (name == "Orders").then(|| sheet.clone()),
                    _ => list.call(member, arguments).ok(),
                });
                create_record([
                    ("Worksheets", sheets),
                    ("Date1904", Variant::Boolean(false)),
                    ("ReadOnly", Variant::Boolean(false)),
                ])
            }
            _ => return None,
        })
    })
}

fn create_window(state: &SharedState) -> Variant {
    let (has_history, selection) = {
        let state = state.lock();
        (state.has_undo_history, state.selection.unwrap_or(parse_range("A1")))
    };
    let application = create_object(move |member, arguments| match (member, arguments) {
        ("CommandBars", []) => Some(create_record([("GetEnabledMso", Variant::Boolean(has_history))])),
        ("International", [Variant::Integer(3)]) => Some(",".into()),
        ("International", [Variant::Integer(34)]) => Some(Variant::Boolean(true)),
        // `D1:D3` is filled. A row has a height of 1 unless it is hidden.
        ("WorksheetFunction", []) => Some(create_object(|member, arguments| match (member, arguments) {
            ("Subtotal", [Variant::Integer(103), Variant::Object(rows)]) => rows.get("Height").ok(),
            ("CountA", [Variant::Object(range)]) => match (range.get_integer("Row"), range.get_integer("Column")) {
                (Ok(row), Ok(column)) => Some(i32::from(row <= 3 && column <= 4).into()),
                _ => range.get("Rows.Count").ok(),
            },
            _ => None,
        })),
        ("Text", [Variant::Object(range), Variant::Text(_)]) => {
            let format = |value: Variant| Variant::Text(format!("date {}", value.to_integer().unwrap()));
            Some(Variant::Table(
                range
                    .get("Value2")
                    .ok()?
                    .into_rows()
                    .into_iter()
                    .map(|row| row.into_iter().map(format).collect())
                    .collect(),
            ))
        }
        _ => None,
    });
    create_record([
        ("ActiveSheet", create_sheet(state)),
        ("Application", application),
        ("RangeSelection", create_range(state, selection)),
    ])
}

fn serve_workbook() -> (SharedState, OfficeProvider, Window) {
    let state = SharedState::default();
    let served = state.clone();
    let (provider, window) = serve_model(App::Excel, move || create_window(&served));
    (state, provider, window)
}

fn create_sheet_range(address: &str) -> SheetRange {
    SheetRange { sheet: "Orders".into(), cells: parse_range(address) }
}

#[test]
fn written_cells_are_literal_and_read_back_as_displayed() {
    use CellValue::*;
    let ((state, provider, window), deadline, range) =
        (serve_workbook(), create_deadline(), create_sheet_range("A1:D2"));
    let mut rows = vec![
        vec![Text("00417".into()), Date(46_389), Formula("=1/0".into()), Text("=发票 😀".into())],
        vec![Number(1.5), Date(46_390), Formula("=0.1+0.2".into()), Empty],
    ];
    let command = DocumentCommand::WriteCells { range: range.clone(), rows: rows.clone() };
    provider.execute_command(&window, &command, &deadline).unwrap();
    assert_eq!(state.lock().cells["A2"], ("1.5".into(), "General"));
    assert_eq!(
        provider.read_displayed_cells(&window, &range, &deadline).unwrap(),
        [["00417", "date 46389", "#DIV/0!", "=发票 😀"], ["1.5", "date 46390", "0.3", ""]]
    );
    (rows[0][1], rows[1][1]) = (Number(46_389.0), Number(46_390.0));
    assert_eq!(provider.read_stored_cells(&window, &range, &deadline).unwrap(), rows);
    provider.execute_command(&window, &DocumentCommand::SelectCells(range.clone()), &deadline).unwrap();
    assert_eq!(provider.read_selection(&window, &deadline), Ok(Some(Selection::Cells(range))));
}

#[test]
fn write_that_would_lose_history_or_content_is_refused() {
    let (state, provider, window) = serve_workbook();
    let write_cell = |address| {
        let command = DocumentCommand::WriteCells {
            range: create_sheet_range(address),
            rows: vec![vec![CellValue::Number(1.0)]],
        };
        let error = provider.execute_command(&window, &command, &create_deadline()).unwrap_err();
        (error.code, error.delivery_uncertain)
    };
    state.lock().cells.insert("A1".into(), ("7".into(), "General"));
    assert_eq!(write_cell("A1"), (ErrorCode::NotSupported, false));
    state.lock().has_undo_history = true;
    assert_eq!(write_cell("A2"), (ErrorCode::NotSupported, false));
    state.lock().is_protected = true;
    assert_eq!(write_cell("A2"), (ErrorCode::NotEditable, false));
    let state = state.lock();
    assert_eq!((state.has_undo_history, state.cells.len(), state.cells["A1"].0.as_str()), (true, 1, "7"));
}

#[test]
fn protected_sheet_reports_its_hidden_formulas_formats_columns_and_rows() {
    let ((state, provider, window), deadline) = (serve_workbook(), create_deadline());
    assert_eq!(provider.read_hidden_cells(&window, None, &deadline), Ok(HiddenCells::default()));
    state.lock().is_protected = true;
    state.lock().has_undo_history = true;
    let Ok(DocumentOutline::Workbook(workbook)) = provider.read_outline(&window, &deadline) else {
        panic!("no workbook")
    };
    assert_eq!(
        workbook.sheets,
        [Sheet { name: "Orders".into(), used_cells: parse_range("A1:D3"), is_protected: true }]
    );
    state.lock().cells.insert("C2".into(), ("'secret".into(), ";;;"));
    let expected =
        HiddenCells { content: ["C2", "D1:D3", "A3:D3"].map(parse_range).to_vec(), formulas: vec![parse_range("C2")] };
    assert_eq!(provider.read_hidden_cells(&window, Some("Orders"), &deadline), Ok(expected));
    assert!(state.lock().has_undo_history);
}

#[test]
fn input_locale_has_the_settings_that_the_app_reports() {
    let (_, provider, window) = serve_workbook();
    let expected = InputLocale { decimal_separator: ',', has_translated_functions: true, ..InputLocale::default() };
    assert_eq!(provider.read_input_locale(&window, &create_deadline()), Ok(expected));
}
