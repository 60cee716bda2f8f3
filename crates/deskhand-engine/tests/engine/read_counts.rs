//! How many times a call reads the whole window.

use deskhand_core::rect;

use crate::harness::*;

/// A sheet with the focus on A1, in a window that has many other controls.
fn create_sheet_fixture(extra: impl IntoIterator<Item = Control>) -> Fixture {
    let labels = (0..100).map(|index| Control::text(&format!("Label {index}")).with_bounds(rect(700, index, 9, 1)));
    let row: &[&str] = &["", "", ""];
    let fixture = Fixture::new([Control::sheet("Sheet1", &[row; 5])].into_iter().chain(extra).chain(labels));
    fixture.lock_desktop().focus_control("A1");
    fixture
}

fn take_whole_read_count(fixture: &Fixture) -> usize {
    std::mem::take(&mut fixture.lock_desktop().tree_reads).iter().filter(|options| options.root.is_none()).count()
}

#[test]
fn typing_across_cells_reads_the_window_before_and_after() {
    let fixture = create_sheet_fixture([]);
    let response = fixture.run_action(json!({"action": "type", "text": "1\t2\t3\t4\t5\t6\t7\t8\t9\t10\t11\t12\n"}));
    assert_eq!(take_whole_read_count(&fixture), 2);
    assert_eq!(["A1", "B2", "C4"].map(|cell| fixture.get_committed_value(cell)), ["1", "5", "12"]);
    assert!(response.assert_ok().list_values("changes", "value").starts_with(&["1", "2", "3"].map(Value::from)));
}

#[test]
fn batch_of_keys_reads_the_window_before_and_after() {
    let fixture = create_sheet_fixture([]);
    let mut steps = vec![json!({"action": "key", "key": "Tab"}); 8];
    steps.insert(4, json!({"action": "type", "text": "7"}));
    fixture
        .run_sequence(json!(steps))
        .assert_text_contains("6-9 sent: key")
        .assert_text_contains(r#"focus: cell "C3""#);
    assert_eq!((take_whole_read_count(&fixture), fixture.get_committed_value("B2")), (2, "7".into()));
}

#[test]
fn repeated_arrow_key_takes_no_more_reads_than_one() {
    let count_reads = |key_count: usize| {
        let fixture = create_sheet_fixture([]);
        let steps = json!(vec![json!({"action": "key", "key": "Down"}); key_count]);
        fixture.run_sequence(steps).assert_data("completed", key_count);
        fixture.lock_desktop().tree_reads.len()
    };
    assert_eq!(count_reads(8), count_reads(1));
}

#[test]
fn keys_that_leave_the_sheet_are_judged_on_the_whole_window() {
    let fixture = create_sheet_fixture([Control::password_box("Password", "")]);
    fixture.lock_desktop().focus_control("B5");
    let steps = json!([{"action": "key", "key": "Tab"}, {"action": "type", "text": "1\tabc"}]);
    fixture.run_sequence(steps).assert_error_code("PASSWORD_FIELD").assert_text_contains(r#"C5="1""#);
    assert_eq!(fixture.get_committed_value("Password"), "");
}

#[test]
fn shortcut_after_scoped_keys_is_judged_on_a_control_that_appeared_meanwhile() {
    let fixture = create_sheet_fixture([]);
    let delete = Control::button("Delete account").with_shortcut("ctrl+k");
    fixture.lock_desktop().run_after(Duration::from_millis(100), |app| app.append("Form", delete));
    let steps = json!([{"action": "key", "key": "Down"}, {"action": "key", "key": "ctrl+k"}]);
    assert_eq!(fixture.run_sequence(steps).list_values("steps", "outcome"), ["sent", "not_sent"]);
    assert_eq!(fixture.list_activations(), [""; 0]);
}

#[test]
fn misspelled_name_takes_at_most_five_reads_and_suggests_a_closed_menu_item() {
    let menu = Control::menu_bar([Control::menu("Data", [Control::menu_item("AutoFilter")])]);
    let fixture = Fixture::new([menu, Control::check_box("Header", true), Control::button("Quit")]);
    let miss = json!({"action": "click", "name": "Autofiltr"});
    let response = fixture.run_action(miss.clone()).assert_not_sent("ELEMENT_NOT_FOUND");
    assert_eq!(response.envelope["error"]["candidates"][0]["name"], "AutoFilter");
    response.assert_omits("Quit");
    assert_eq!(take_whole_read_count(&fixture), 2);

    // A caller that had not read the window would also receive its observation.
    fixture.call("observe", json!({}));
    take_whole_read_count(&fixture);
    let check = json!({"action": "check", "name": "Header"});
    fixture.run_sequence(json!([check])).assert_verified();
    let check_count = take_whole_read_count(&fixture);
    fixture.run_sequence(json!([check, miss])).assert_error_code("ELEMENT_NOT_FOUND");
    assert_eq!(take_whole_read_count(&fixture) - check_count, 5);
}

fn create_dialog_fixture() -> Fixture {
    let fixture = Fixture::new([Control::text_box("Preview", "")]);
    let fields =
        ["A", "B", "C"].map(|name| Control::text_box(name, "").on_commit(|app| app.set_value("Preview", "new")));
    let controls = fields.into_iter().chain([Control::button("Apply")]);
    fixture.lock_desktop().open_dialog("Form", FakeWindow::modal_dialog("Options", controls));
    fixture
}

#[test]
fn values_in_a_dialog_do_not_read_the_window_behind_it() {
    let count_reads = |names: &[&str]| {
        let fixture = create_dialog_fixture();
        let values = names.iter().map(|name| json!({"action": "set_value", "name": name, "value": "1"}));
        let steps = Vec::from_iter(values.chain([json!({"action": "click", "name": "Apply"})]));
        fixture.run_sequence(json!(steps)).assert_ok().assert_text_contains(r#""Preview""#);
        take_whole_read_count(&fixture)
    };
    assert_eq!(count_reads(&["A", "B", "C"]) - count_reads(&["A"]), 2);
}

#[test]
fn sequence_that_fails_in_a_dialog_reports_the_changes_behind_it() {
    let steps = json!([{"action": "set_value", "name": "A", "value": "1"}, {"action": "click", "name": "Zebra"}]);
    create_dialog_fixture()
        .run_sequence(steps)
        .assert_error_code("ELEMENT_NOT_FOUND")
        .assert_text_contains(r#"= "new""#);
}
