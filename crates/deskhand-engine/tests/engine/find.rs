//! `computer_find`.

use crate::harness::*;

#[test]
fn exact_match_ranks_first_and_has_its_actions() {
    let fixture = Fixture::new([Control::button("Save all"), Control::button("Save").with_id("save-button")]);
    let found = fixture.call_in_form("find", json!({"name": "Save"}));
    assert_eq!(found.list_values("matches", "name"), ["Save", "Save all"]);
    assert_eq!(found.list_values("matches", "actions"), [json!(["click"]), Value::Null]);
    assert_eq!(fixture.call_in_form("find", json!({"id": "save-button"})).list_values("matches", "name"), ["Save"]);
    assert_eq!(fixture.call_in_form("find", json!({"name": "Svae"})).list_values("nearest", "name")[0], "Save");
}

#[test]
fn root_limits_the_search() {
    let create_group = |name| Control::group(name, [Control::text_box("City", name), Control::button("Clear")]);
    let fixture = Fixture::new([create_group("Billing"), create_group("Shipping")]);
    let root = fixture.find_ref("Shipping");
    assert_eq!(
        fixture.call("find", json!({"name": "City", "root": root})).list_values("matches", "value"),
        ["Shipping"]
    );
    fixture.lock_desktop().remove("Shipping");
    fixture.call("find", json!({"name": "City", "root": root})).assert_error_code("STALE_REF");
}

#[test]
fn cell_out_of_view_is_found_by_address() {
    let fixture =
        Fixture::new([Control::sheet("Sheet1", &[&["a", "b"], &["c", "d"], &["e", "f"]]).with_visible_rows(1)]);
    assert_eq!(fixture.call_in_form("find", json!({"name": "B3"})).list_values("matches", "value"), ["f"]);
}

#[test]
fn links_and_documents_have_their_url() {
    let page = Control::document("News", [Control::link("Archive", "https://example.test/archive")])
        .with_url("https://example.test/");
    let fixture = Fixture::new([page]);
    assert_eq!(
        fixture.call_in_form("observe", json!({})).list_values("elements", "url"),
        ["https://example.test/", "https://example.test/archive"]
    );
    fixture
        .call_in_form("find", json!({"name": "Archive"}))
        .assert_text_contains(r#"url "https://example.test/archive""#);
    fixture
        .call("find", json!({"ref": fixture.find_ref("News")}))
        .assert_text_contains(r#"url "https://example.test/""#);
}

#[test]
fn pages_of_long_text_join_to_the_whole() {
    let whole: String = (0..1500).map(|number| format!("第{number}行\n")).collect();
    let fixture = Fixture::new([Control::document("Page", [Control::text_area("Notes", &whole)])]);
    for (name, expected) in [("Notes", whole.clone()), ("Page", format!("Page\n\nNotes {whole}"))] {
        let (mut page, mut text) = (fixture.call("find", json!({"ref": fixture.find_ref(name)})), String::new());
        while page.data()["truncated"] == true {
            text += page.data()["text"].as_str().unwrap();
            page = fixture.call("find", json!({"cursor": page.data()["cursor"]})).assert_ok();
        }
        assert_eq!(text + page.data()["text"].as_str().unwrap(), expected);
    }
}

#[test]
fn password_is_neither_read_nor_searched() {
    let fixture = Fixture::new([Control::password_box("PIN", "secret-4711")]);
    fixture.call("find", json!({"ref": fixture.find_ref("PIN")})).assert_error_code("PASSWORD_FIELD");
    fixture.call_in_form("find", json!({"value": "4711"})).assert_text_contains("0 found").assert_omits("secret");
}

#[test]
fn color_search_returns_bounds_in_a_state() {
    let fixture = Fixture::new([Control::button("Open")]);
    fixture.lock_desktop().get_window_mut("Form").info.size = deskhand_core::size2(120, 80);
    let found = fixture.call_in_form("find", json!({"color": "#eeeeee"})).assert_ok();
    assert_eq!(found.list_values("matches", "bounds"), [json!({"x": 0, "y": 0, "width": 120, "height": 80})]);
    assert_eq!(found.list_values("matches", "source"), ["color"]);
}

#[test]
fn window_without_a_document_is_read_as_its_main_list() {
    let list = Control::list("Files", ["a.txt", "b.txt"]).with_bounds(deskhand_core::rect(0, 0, 700, 500));
    let response = Fixture::new([list]).call("find", json!({"app": "form"})).assert_ok();
    assert_eq!(response.envelope["data"]["rows"], json!([["a.txt"], ["b.txt"]]));
}
