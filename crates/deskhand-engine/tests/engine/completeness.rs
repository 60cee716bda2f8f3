//! No read, search or wait passes off a part as the whole.

use crate::harness::*;

fn create_long_log() -> Control {
    Control::text_area("Log", &("a line of the log\n".repeat(300) + "FATAL out of memory"))
}

fn create_virtual_list() -> Control {
    create_long_list("Order", 50).with_virtualized_children()
}

fn wait_until_gone(fixture: &Fixture, mut subject: Value) -> Response {
    (subject["until"], subject["timeout_ms"]) = ("gone".into(), 500.into());
    fixture.call_in_form("wait", subject)
}

#[test]
fn fully_read_window_is_not_truncated() {
    let menus = Control::menu_bar([Control::menu("File", [Control::menu_item("Open")])]);
    let fixture = Fixture::new([menus, Control::combo_box("Size", &["S", "M"]), Control::text_box("Name", "Ada")]);
    for (tool, arguments) in [("observe", json!({})), ("find", json!({"name": "Zebra"}))] {
        let response = fixture.call_in_form(tool, arguments).assert_data("truncated", false);
        assert!(!response.text.contains("truncated"), "{response:#?}");
    }
}

#[test]
fn observe_reports_each_kind_of_omission() {
    for (control, expected) in [
        (create_long_list("Item", 10), r#"truncated, not read: 7 out of view in list "Items""#),
        (create_virtual_list(), r#"truncated, not read: the rest of list "Orders""#),
        (create_long_log(), "truncated, not read: the end of long text"),
        (Control::text(&"long ".repeat(300)), "truncated, not read: the end of long text"),
    ] {
        let fixture = Fixture::new([control]);
        fixture.call_in_form("observe", json!({})).assert_data("truncated", true).assert_text_contains(expected);
        fixture.call_in_form("observe", json!({"max_tokens": 100})).assert_data("truncated", true);
    }
}

#[test]
fn observe_scope_decides_what_counts_as_omitted() {
    let fixture = Fixture::new([
        create_long_list("Item", 10),
        Control::group("Footer", [Control::button("A"), Control::button("B")]),
    ]);
    fixture.call_in_form("observe", json!({"offscreen": true})).assert_data("truncated", false);
    fixture.call_in_form("observe", json!({"root": fixture.find_ref("Footer")})).assert_data("truncated", false);
    fixture
        .call_in_form("observe", json!({"offscreen": true, "depth": 1}))
        .assert_data("omitted", json!([{"kind": "depth"}]));
    fixture.call_in_form("observe", json!({}));
    fixture
        .call_in_form("observe", json!({"diff": true}))
        .assert_text_contains("no changes")
        .assert_data("truncated", true);
}

#[test]
fn last_page_still_reports_omissions() {
    let fixture = Fixture::new(
        (0..12).map(|index| Control::text_box(&format!("Field {index}"), "value")).chain([create_virtual_list()]),
    );
    let first = fixture.call_in_form("observe", json!({"max_tokens": 100}));
    let last = fixture.call("observe", json!({"cursor": first.data()["cursor"]}));
    last.assert_data("cursor", Value::Null).assert_data("truncated", true).assert_text_contains("the rest of list");
}

#[test]
fn failed_search_names_what_was_not_searched() {
    let fixture = Fixture::new([create_virtual_list()]);
    let expected = r#"not searched: the rest of list "Orders""#;
    fixture
        .call_in_form("find", json!({"name": "Order 40"}))
        .assert_text_contains("0 found")
        .assert_text_contains(expected)
        .assert_data("truncated", true);
    fixture
        .run_action(json!({"action": "click", "name": "Order 400"}))
        .assert_not_sent("ELEMENT_NOT_FOUND")
        .assert_text_contains(expected);
    fixture.call("find", json!({"screen": "real", "name": "Order 40"})).assert_text_contains(expected);
    fixture
        .call("find", json!({"ref": fixture.find_ref("Orders")}))
        .assert_data("truncated", true)
        .assert_text_contains("the rest of list");
}

#[test]
fn rows_out_of_view_are_searched() {
    let fixture = Fixture::new([create_long_list("Item", 50)]);
    fixture
        .call_in_form("find", json!({"name": "Item 40"}))
        .assert_text_contains("1 found")
        .assert_data("truncated", false);
    fixture
        .run_action(json!({"action": "click", "name": "Zebra"}))
        .assert_not_sent("ELEMENT_NOT_FOUND")
        .assert_omits("not searched");
    fixture
        .call_in_form("wait", json!({"until": "appears", "name": "Item 40"}))
        .assert_text_contains("is there, out of view");
    wait_until_gone(&fixture, json!({"name": "Item 40"}))
        .assert_error_code("TIMEOUT")
        .assert_text_contains("is still there, out of view");
    wait_until_gone(&fixture, json!({"name": "Zebra"})).assert_data("met", true);
}

#[test]
fn end_of_long_value_is_searched() {
    let fixture = Fixture::new([create_long_log()]);
    let found = fixture.call_in_form("find", json!({"value": "fatal OUT"})).assert_data("truncated", false);
    assert_eq!(found.assert_text_contains(r#"at "FATAL out of memory""#).list_values("matches", "name"), ["Log"]);
    fixture.call_in_form("find", json!({"name": "fatal"})).assert_text_contains(r#"at "FATAL out of memory""#);
    fixture.call_in_form("wait", json!({"until": "appears", "value": "FATAL"})).assert_data("met", true);
    wait_until_gone(&fixture, json!({"value": "FATAL"})).assert_error_code("TIMEOUT");
    wait_until_gone(&fixture, json!({"value": "PANIC"})).assert_data("met", true);
    wait_until_gone(&fixture, json!({"name": "Spinner"})).assert_data("met", true);
}

#[test]
fn end_of_long_plain_text_is_searched_and_refs_in_its_row_stay_valid() {
    let message = Control::text(&("a long message ".repeat(200) + "see you on Friday"));
    let row = Control::new(Role::Row, "").with_children([message, Control::button("Pin")]);
    let fixture = Fixture::new([Control::new(Role::List, "Chat").with_children([row])]);
    let found = fixture.call_in_form("find", json!({"name": "on Friday"})).assert_data("truncated", false);
    let text_ref = found.assert_text_contains("see you on Friday").list_values("matches", "ref").remove(0);
    fixture
        .call("find", json!({"ref": text_ref}))
        .assert_text_contains("see you on Friday")
        .assert_data("truncated", false);
    wait_until_gone(&fixture, json!({"name": "on Friday"})).assert_error_code("TIMEOUT");
    fixture.call("action", json!({"action": "click", "ref": fixture.find_ref("Pin")})).assert_ok();
    assert_eq!(fixture.list_activations(), ["Pin"]);
}

#[test]
fn virtualized_row_is_not_gone_after_scrolling_away() {
    let fixture = Fixture::new([create_virtual_list()]);
    wait_until_gone(&fixture, json!({"name": "Order 40"}))
        .assert_error_code("TIMEOUT")
        .assert_text_contains("not searched");
    let row = fixture.find_ref("Order 1");
    fixture.run_action(json!({"action": "scroll", "name": "Orders", "direction": "down", "amount": 20})).assert_ok();
    wait_until_gone(&fixture, json!({"ref": row})).assert_error_code("TIMEOUT");
}

#[test]
fn control_outside_unread_content_is_gone_once_removed() {
    let fixture = Fixture::new([Control::text("Loading"), create_virtual_list()]);
    fixture.lock_desktop().run_after(Duration::from_millis(200), |app| app.remove("Loading"));
    wait_until_gone(&fixture, json!({"name": "Loading"})).assert_data("met", true);
}

#[test]
fn part_of_a_name_does_not_press_an_item_of_a_closed_menu() {
    let fixture = Fixture::new([Control::menu_bar([Control::menu("Shape", [Control::menu_item("Lightning Bolt")])])]);
    let response = fixture.call_in_form("action", json!({"action": "click", "name": "Bolt"}));
    assert!(response.text.starts_with("not_sent: ELEMENT_NOT_FOUND"), "{}", response.text);
}

#[test]
fn item_of_closed_menu_is_gone() {
    let fixture = Fixture::new([
        Control::menu_bar([Control::menu("File", [Control::menu_item("Export")])]),
        create_long_list("Item", 9),
    ]);
    wait_until_gone(&fixture, json!({"name": "Export"})).assert_data("met", true);
}

#[test]
fn window_that_cannot_be_captured_gives_zero_matches() {
    let fixture = Fixture::new([Control::button("Open")]);
    fixture.lock_desktop().get_window_mut("Form").is_capturable = false;
    fixture
        .call_in_form("find", json!({"name": "Zebra"}))
        .assert_ok()
        .assert_text_contains("0 found")
        .assert_data("truncated", false);
    fixture.lock_desktop().get_window_mut("Form").tree_unavailable_reason = Some("it is custom drawn".into());
    fixture
        .call_in_form("find", json!({"name": "Open"}))
        .assert_ok()
        .assert_text_contains("0 found")
        .assert_data("truncated", true);
    wait_until_gone(&fixture, json!({"name": "Open"})).assert_error_code("TIMEOUT");
}

#[test]
fn unresponsive_window_is_reported_in_screen_search() {
    let fixture = Fixture::new([Control::button("Open")]);
    fixture.lock_desktop().get_window_mut("Form").is_responsive = false;
    fixture
        .call("find", json!({"screen": "real", "name": "Open"}))
        .assert_text_contains("0 found")
        .assert_data("truncated", true);
}

#[test]
fn opened_window_reports_its_omissions() {
    let open_dialog =
        |app: &mut DesktopState| app.open_dialog("Form", FakeWindow::modal_dialog("Pick", [create_virtual_list()]));
    let fixture = Fixture::new([Control::button("Browse").on_activate(open_dialog)]);
    fixture
        .run_action(json!({"action": "click", "name": "Browse"}))
        .assert_data("truncated", true)
        .assert_text_contains("the rest of list");
}
