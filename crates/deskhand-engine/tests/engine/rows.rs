//! The `row` argument, and the rows that searches and changes show.

use crate::harness::*;

/// 40 tickets, of which three are in view. Those numbered 3 and 33 are urgent.
fn create_tickets() -> Fixture {
    let create_row = |number: usize| {
        let texts = [number.to_string(), if number % 30 == 3 { "Urgent" } else { "Normal" }.into()];
        let cells = texts.map(|text| Control::new(Role::Cell, &text));
        let edit = Control::button("Edit").with_id(&format!("edit {number}")).without_native_actions();
        Control::new(Role::Row, "").with_children(cells.into_iter().chain([edit]))
    };
    Fixture::new([Control::new(Role::Table, "Tickets").with_children((1..=40).map(create_row)).with_visible_rows(12)])
}

#[test]
fn row_selects_one_of_many_equal_controls() {
    let fixture = create_tickets();
    let click = |row: &str| fixture.run_action(json!({"action": "click", "name": "Edit", "row": row}));
    click("Urgent").assert_not_sent("AMBIGUOUS_TARGET").assert_text_contains(r#"in row "33""#);
    click("Urg").assert_not_sent("ELEMENT_NOT_FOUND").assert_text_contains(r#"in a row with "Urg""#);
    fixture.run_action(json!({"action": "key", "key": "Down", "row": "3"})).assert_not_sent("INVALID_ARGS");
    click("3").assert_ok();
    click("33").assert_ok();
    assert_eq!(fixture.list_activations(), ["edit 3", "edit 33"]);
}

#[test]
fn match_in_a_table_has_its_row() {
    let found = create_tickets().call_in_form("find", json!({"name": "Urgent"}));
    found.assert_text_contains("\n  its row: 3,Urgent\n").assert_text_contains("\n  its row: 33,Urgent");
}

#[test]
fn rows_that_only_scrolled_into_view_take_one_line_unless_the_scroll_was_requested() {
    let run = |action: &str| create_tickets().run_action(json!({"action": action, "name": "Edit", "row": "33"}));
    let clicked =
        run("click").assert_text_contains(r#"table "Tickets" e"#).assert_text_contains(" more came into view: root=");
    let clicked = clicked.assert_text_contains(r#"+ cell "33""#);
    assert!(!clicked.text.contains(r#"+ cell "32""#), "{}", clicked.text);
    run("scroll_to").assert_text_contains(r#"+ cell "32""#);
}

#[test]
fn items_list_neither_the_parts_of_their_names_nor_the_same_buttons_again() {
    let create_item = |sender: &str, star: &str| {
        let content = [Control::text(sender), Control::text("Hello"), Control::button(star)];
        Control::new(Role::ListItem, &format!("{sender}, Hello, Unread")).with_children(content)
    };
    let items = [create_item("Ada", "Star"), create_item("Bob", "Star"), create_item("Cy", "Unstar")];
    let response = Fixture::new([Control::new(Role::List, "Inbox").with_children(items)]).call("observe", json!({}));
    let expected = [
        r#" listitem "Ada, Hello, Unread" e2"#,
        r#"  button "Star" e3"#,
        r#" listitem "Bob, Hello, Unread" e4 (same buttons)"#,
        r#" listitem "Cy, Hello, Unread" e6"#,
        r#"  button "Unstar" e7"#,
    ];
    assert_eq!(Vec::from_iter(response.text.lines().skip(2)), expected);
}

#[test]
fn new_rows_say_that_more_are_out_of_view() {
    let query = Control::button("Query").on_activate(|app| {
        (0..9).for_each(|number| app.append("Results", Control::new(Role::ListItem, &format!("Result {number}"))));
    });
    let fixture = Fixture::new([query, create_long_list("Result", 0)]);
    let response = fixture.run_action(json!({"action": "click", "name": "Query"}));
    response.assert_data("truncated", true).assert_text_contains(r#"6 out of view in list "Results""#);
}
