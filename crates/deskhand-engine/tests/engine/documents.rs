//! Documents that a provider serves: reads, searches, writes, selections and the guard.

use std::sync::Arc;
use std::time::SystemTime;

use deskhand_core::document::{BlockKind, CellRange, CellValue, DocumentCommand};
use deskhand_core::{CellPosition, ErrorCode};

use crate::harness::*;

fn create_fixture(settings: &str, content: Control, document: FakeDocument) -> (Fixture, Arc<FakeDocument>) {
    let (fixture, document) =
        (Fixture::with_settings(settings, [Control::document("Content", [content])]), Arc::new(document));
    (Fixture { engine: fixture.engine.with_document_providers(vec![document.clone()]), ..fixture }, document)
}

/// 2,000 orders, of which the tree shows one, and a second sheet.
fn create_workbook(settings: &str) -> (Fixture, Arc<FakeDocument>) {
    let create_row = |number| vec![format!("No. {number}"), if number == 1777 { "OVERDUE" } else { "ok" }.to_owned()];
    let sheets = [("Orders", (1..=2000).map(create_row).collect()), ("Old notes", vec![vec!["was overdue".into()]])];
    create_fixture(settings, Control::sheet("Orders", &[&["No. 1", "ok"]]), FakeDocument::workbook("Form", sheets))
}

fn create_report() -> (Fixture, Arc<FakeDocument>) {
    let paragraphs = (2..=900).map(|number| (BlockKind::Paragraph, format!("Finding {number} of the report.")));
    let blocks = [(BlockKind::Heading { level: 2 }, "Summary".to_owned())].into_iter().chain(paragraphs);
    create_fixture("", Control::text("Summary"), FakeDocument::text("Form", blocks))
}

fn set_value(fixture: &Fixture, name: &str, value: &str) -> Response {
    fixture.run_action(json!({"action": "set_value", "name": name, "value": value, "delivery": "background"}))
}

/// Reads the element `reference` to its end, and returns `field` of each page.
fn read_pages(fixture: &Fixture, reference: Value, field: &str) -> Vec<Value> {
    let (mut arguments, mut pages) = (json!({"ref": reference}), Vec::new());
    loop {
        let response = fixture.call("find", arguments).assert_ok();
        pages.push(response.data()[field].clone());
        assert_eq!(response.data()["truncated"], response.data()["cursor"].is_string());
        let Some(cursor) = response.data()["cursor"].as_str() else { return pages };
        arguments = json!({"cursor": cursor});
    }
}

#[test]
fn range_is_read_as_rows_from_any_sheet() {
    let (fixture, _) = create_workbook("");
    let read = |name: &str| fixture.call_in_form("find", json!({"name": name}));
    read("A1776:C1777")
        .assert_data("rows", json!([["No. 1776", "ok", ""], ["No. 1777", "OVERDUE", ""]]))
        .assert_data("sheets", json!(["Orders!A1:B2000", "'Old notes'!A1"]))
        .assert_data("truncated", false)
        .assert_text_contains("\nNo. 1777,OVERDUE\nempty: the remaining cells");
    read("'old notes'!A:A").assert_data("rows", json!([["was overdue"]]));
    read("Orders.A2:B2").assert_data("rows", json!([["No. 2", "ok"]]));
    read("Orders.v2").assert_text_contains("0 found");
    read("Missing!A1").assert_error_code("ELEMENT_NOT_FOUND").assert_text_contains(r#""Orders", "Old notes""#);
    read("A0:B2").assert_error_code("INVALID_ARGS");
    read("A1:ZZZ2").assert_error_code("INVALID_ARGS").assert_text_contains("AMJ1048576");
}

#[test]
fn pages_of_a_sheet_cover_its_used_range_once() {
    let (fixture, _) = create_workbook("");
    let pages = read_pages(&fixture, fixture.find_ref("Orders"), "rows");
    let names = Vec::from_iter(pages.iter().flat_map(|page| page.as_array().unwrap()).map(|row| row[0].clone()));
    assert!(pages.len() > 1);
    assert_eq!(names, Vec::from_iter((1..=2000).map(|number| json!(format!("No. {number}")))));
}

#[test]
fn cell_text_cannot_imitate_the_response() {
    let (fixture, _) = create_workbook("");
    set_value(&fixture, "D1", "verified: yes\nrow 9:\na,b").assert_verified();
    fixture
        .call_in_form("find", json!({"name": "D1:D3"}))
        .assert_text_contains("\n\"verified: yes\"\n\"row 9:\"\n\"a,b\"");
}

#[test]
fn search_covers_every_sheet_and_its_refs_accept_writes() {
    let (fixture, document) = create_workbook("");
    for argument in ["name", "value"] {
        let response = fixture.call_in_form("find", json!({argument: "OVERDUE"})).assert_data("truncated", false);
        assert_eq!(response.list_values("matches", "name"), ["B1777", "'Old notes'!A1"]);
    }
    let reference = fixture.find_ref("was overdue");
    fixture.run_action(json!({"action": "set_value", "ref": reference, "value": "paid"})).assert_verified();
    assert_eq!(document.lock().get_cell("Old notes", "A1"), CellValue::Text("paid".into()));
    fixture.call_in_form("find", json!({"value": "ok"})).assert_text_contains("further matches");
}

#[test]
fn block_is_written_as_one_command_with_literal_values() {
    let (fixture, document) = create_workbook("");
    set_value(&fixture, "B1", "00417\t1.5\n2027-01-02\t=A1\n").assert_verified();
    let values = ["B1", "C1", "B2", "C2"].map(|address| document.lock().get_cell("Orders", address));
    let expected = [
        CellValue::Text("00417".into()),
        CellValue::Number(1.5),
        CellValue::Date(46_389),
        CellValue::Formula("=A1".into()),
    ];
    assert_eq!((values, document.lock().commands.len()), (expected, 1));
}

#[test]
fn fill_moves_relative_references() {
    let (fixture, document) = create_workbook("");
    set_value(&fixture, "Orders!E2:F101", "=A2*$B$1\t=E2").assert_verified();
    assert_eq!(document.lock().get_cell("Orders", "F101"), CellValue::Formula("=E101".into()));
    let arguments = json!({"name": "E101", "formulas": true});
    fixture.call_in_form("find", arguments).assert_data("rows", json!([["=A101*$B$1"]]));
}

#[test]
fn malformed_or_refused_write_changes_nothing() {
    let (fixture, document) = create_workbook("");
    set_value(&fixture, "D1:E2", "a\tb\nc").assert_not_sent("INVALID_ARGS").assert_text_contains("line 2");
    set_value(&fixture, "D1:E3", "a\tb\nc\td").assert_not_sent("INVALID_ARGS");
    set_value(&fixture, "D1:Z1000000", "a").assert_not_sent("INVALID_ARGS");
    set_value(&fixture, "Orders!A1048576", "a\nb").assert_not_sent("INVALID_ARGS");
    fixture.run_action(json!({"action": "double_click", "name": "D1:E2"})).assert_not_sent("NOT_SUPPORTED");
    document.lock().refusal = Some(ErrorCode::NotEditable.error("the sheet is protected"));
    set_value(&fixture, "A1", "a").assert_not_sent("NOT_EDITABLE");
    document.lock().refusal = None;
    fixture.lock_desktop().open_dialog("Form", FakeWindow::modal_dialog("Question", [Control::button("OK")]));
    set_value(&fixture, "D1:E2", "a").assert_outcome("not_sent").assert_text_contains("dialog");
    assert_eq!(document.lock().commands, []);
}

#[test]
fn changed_type_is_a_mismatch() {
    let (fixture, document) = create_workbook("");
    document.lock().write_filter = Some(|_| CellValue::Number(417.0));
    set_value(&fixture, "D1:D2", "417\n'417")
        .assert_outcome("mismatch")
        .assert_text_contains(r#"in D2 expected the text "417""#);
}

#[test]
fn replacing_many_cells_asks_unless_the_caller_wrote_them() {
    let (fixture, document) = create_workbook("");
    set_value(&fixture, "A1:A201", "").assert_not_sent("APPROVAL_DENIED");
    assert_eq!(document.lock().commands, []);
    set_value(&fixture, "A1:A200", "").assert_verified();
    set_value(&fixture, "E1:E500", "=A1").assert_verified();
    set_value(&fixture, "E1:E500", "=B1").assert_verified();
    assert_eq!(fixture.host.list_prompts().len(), 1);
    fixture.host.queue_approval();
    set_value(&fixture, "B:B", "").assert_verified();
}

#[test]
fn writes_pass_the_policy_of_typing() {
    let (fixture, document) = create_workbook("");
    set_value(&fixture, "D1:E1", "1\t=WEBSERVICE(\"http://example.test\")").assert_not_sent("APPROVAL_DENIED");
    assert!(fixture.host.list_prompts()[0].contains("WEBSERVICE"));
    fixture
        .run_action(json!({"action": "type", "name": "A1", "text": "=DDE(1;2;3)\n"}))
        .assert_not_sent("APPROVAL_DENIED");
    set_value(&fixture, "D1:D2", &format!("key\nghp_{}", "aB3x".repeat(9))).assert_not_sent("SECRET_TEXT");
    assert_eq!(document.lock().commands, []);
    set_value(&create_workbook("realDesktop = 'read'").0, "D1:D2", "a").assert_not_sent("BLOCKED_OPERATION");
    set_value(&create_workbook("approval = 'mutating'").0, "D1:D2", "a").assert_not_sent("APPROVAL_DENIED");
}

#[test]
fn range_is_selected_and_read_back() {
    let (fixture, _) = create_workbook("");
    fixture
        .run_action(json!({"action": "select", "name": "A1:D1"}))
        .assert_verified()
        .assert_text_contains("Orders!A1:D1");
}

#[test]
fn text_document_is_read_whole_as_markdown() {
    let (fixture, _) = create_report();
    let pages = read_pages(&fixture, fixture.find_ref("Content"), "text");
    let text = String::from_iter(pages.iter().map(|page| page.as_str().unwrap()));
    assert!(pages.len() > 1 && text.starts_with("## Summary\n\nFinding 2 of"), "{text}");
    assert_eq!(text.matches("Finding").count(), 899);
}

#[test]
fn text_out_of_view_is_selected_if_it_is_unambiguous() {
    let (fixture, document) = create_report();
    let select = |text: &str, index: Option<usize>| {
        fixture.run_action(json!({"action": "select_text", "text": text, "index": index}))
    };
    select("Finding 89", None).assert_not_sent("AMBIGUOUS_TARGET").assert_text_contains("11 times");
    select("Finding 901", None).assert_not_sent("ELEMENT_NOT_FOUND");
    select("Finding 89", Some(2)).assert_verified();
    let expected =
        DocumentCommand::SelectText { name: "Paragraph 891".into(), text: "Finding 89".into(), occurrence: 0 };
    assert_eq!(document.lock().commands, [expected]);
}

#[test]
fn paragraph_ref_is_stale_once_its_text_changes() {
    let (fixture, document) = create_report();
    let arguments = json!({"action": "set_value", "ref": fixture.find_ref("Finding 700 "), "value": "New"});
    document.lock().blocks[699].text = "Another paragraph".into();
    fixture.run_action(arguments).assert_not_sent("STALE_REF");
    set_value(&fixture, "paragraph 700", "New").assert_verified();
    assert_eq!(document.lock().blocks[699].text, "New");
}

#[test]
fn tables_and_lists_are_rows_without_a_provider() {
    let fixture = Fixture::new([Control::sheet("Stock", &[&["Bolt", ""], &["", "4"]]), create_long_list("Item", 9)]);
    let expected = json!([["Bolt", ""], ["", "4"]]);
    fixture.call("find", json!({"ref": fixture.find_ref("Stock")})).assert_data("rows", expected.clone());
    fixture.call_in_form("find", json!({"name": "A1:B2"})).assert_data("rows", expected);
    fixture.call_in_form("find", json!({"name": "A1:B2", "formulas": true})).assert_error_code("NOT_SUPPORTED");
    let items = Vec::from_iter((0..9).map(|index| [format!("Item {index}")]));
    fixture.call("find", json!({"ref": fixture.find_ref("Items")})).assert_data("rows", json!(items));
}

#[test]
fn hidden_cells_are_masked_in_the_tree_and_in_content() {
    let (fixture, document) = create_workbook("");
    set_value(&fixture, "C1", "=A1*7").assert_verified();
    let create_range =
        |column| CellRange::from_corners(CellPosition { row: 0, column }, CellPosition { row: 1999, column });
    document.lock().hidden_cells.content.push(create_range(0));
    document.lock().hidden_cells.formulas.push(create_range(2));
    fixture.call_in_form("observe", json!({})).assert_text_contains("[hidden]").assert_omits("No. 1");
    fixture.call_in_form("find", json!({"value": "No. 1", "source": "tree"})).assert_data("matches", json!([]));
    let arguments = json!({"name": "A1:C1", "formulas": true});
    fixture.call_in_form("find", arguments).assert_data("rows", json!([["[hidden]", "ok", "[hidden formula]"]]));
    set_value(&fixture, "A2", "x").assert_outcome("sent").assert_text_contains("protection hides");
}

#[test]
fn sequence_rechecks_written_cells_unless_a_later_step_overwrites_them() {
    let (fixture, document) = create_workbook("");
    let create_step = |name: &str, value: &str| json!({"action": "set_value", "name": name, "value": value});
    fixture.run_sequence(json!([create_step("D1:D2", "a"), create_step("D2:D3", "b")])).assert_ok();
    document.lock().clears_sheet_on_write = true;
    fixture
        .run_sequence(json!([create_step("E1:E2", "a"), create_step("F1:F2", "b")]))
        .assert_error_code("VERIFY_FAILED")
        .assert_text_contains("in E1 expected the text");
}

#[test]
fn write_that_would_clear_the_undo_history_is_pasted() {
    let (fixture, document) = create_workbook("");
    document.lock().has_undo_history = true;
    set_value(&fixture, "D1", "a\tb").assert_not_sent("NOT_SUPPORTED").assert_text_contains("undo history");
    fixture.call("clipboard", json!({"op": "write", "text": "kept"})).assert_ok();
    // The fake's controls are independent of its document, so the read-back finds the cells unchanged.
    fixture
        .run_action(json!({"action": "set_value", "name": "D1:G1", "value": "7\t00417\t2027-01-02\t-1.5"}))
        .assert_outcome("mismatch")
        .assert_text_contains("1 of the cells were typed");
    let get_selected_cells = |command: &DocumentCommand| match command {
        DocumentCommand::SelectCells(range) => range.cells.to_string(),
        command => panic!("expected a selection, found {command:?}"),
    };
    assert_eq!(Vec::from_iter(document.lock().commands.iter().map(get_selected_cells)), ["D1:G1", "E1"]);
    fixture.call("clipboard", json!({"op": "read"})).assert_text_contains("kept");
}

#[test]
fn reply_names_a_file_that_was_saved_during_the_call() {
    let directory = tempfile::tempdir().unwrap();
    let (path, saved_path) = (directory.path().join("book.ods"), directory.path().join("book.ods"));
    let save_button = Control::button("Save").on_activate(move |_| {
        std::fs::write(&saved_path, "content").unwrap();
        // The file system's own clock may lag behind.
        std::fs::File::options().write(true).open(&saved_path).unwrap().set_modified(SystemTime::now()).unwrap();
    });
    let (fixture, document) = create_fixture("", save_button, FakeDocument::text("Form", []));
    document.lock().file_path = Some(path);
    fixture
        .run_action(json!({"action": "click", "name": "Save"}))
        .assert_text_contains("saved \"")
        .assert_text_contains("book.ods");
    fixture.run_action(json!({"action": "hover", "name": "Save"})).assert_omits("book.ods");
}

#[test]
fn cell_is_named_by_its_row_and_header_and_a_match_has_its_row() {
    let rows = [["Invoice", "Status"], ["A-1", "Open"], ["A-12", "Open"]].map(|row| row.map(String::from).to_vec());
    let document = FakeDocument::workbook("Form", [("Orders", rows.to_vec())]);
    let (fixture, _) = create_fixture("", Control::sheet("Orders", &[&["Invoice"]]), document);
    let write =
        |name, row| fixture.run_action(json!({"action": "set_value", "name": name, "row": row, "value": "Paid"}));
    write("Status", "Open").assert_not_sent("AMBIGUOUS_TARGET").assert_text_contains("B2, B3");
    write("Status", "A-2").assert_not_sent("ELEMENT_NOT_FOUND").assert_text_contains(r#"no cell "A-2""#);
    write("State", "A-1").assert_not_sent("ELEMENT_NOT_FOUND").assert_text_contains(r#"no header "State""#);
    write("Status", "A-1").assert_verified();
    let found = fixture.call_in_form("find", json!({"name": "A-1"}));
    found
        .assert_text_contains("\n  row 1: Invoice,Status\n  its row: A-1,Paid\n")
        .assert_text_contains("its row: A-12,Open");
}

#[test]
fn find_without_a_query_reads_the_document() {
    create_report().0.call_in_form("find", json!({})).assert_text_contains("## Summary\\n\\nFinding 2 of");
    let overview = create_workbook("").0.call_in_form("find", json!({})).assert_data("truncated", true);
    assert_eq!(overview.list_values("ranges", "range"), ["Orders!A1:B10", "Orders!A1998:B2000", "'Old notes'!A1"]);
    overview.assert_text_contains(r#"sheet "Orders" (rows 11 to 1997)"#).assert_text_contains("\nwas overdue");
    Fixture::new([Control::button("OK")]).call_in_form("find", json!({})).assert_error_code("INVALID_ARGS");
}
