//! One handler for each kind of control: dates, sliders, editors, cells, files, menus, drags and long lists.

use deskhand_core::{ClipboardContent, DropStatus, rect};

use crate::harness::*;

fn set_value(fixture: &Fixture, name: &str, value: &str) -> Response {
    fixture.run_action(json!({"action": "set_value", "name": name, "value": value}))
}

fn create_page(controls: impl IntoIterator<Item = Control>) -> Fixture {
    Fixture::new([Control::document("Page", controls).with_url("https://example.test/")])
}

fn create_section(name: &str, text: &str) -> Control {
    Control::new(Role::SpinButton, name).with_value(text).with_state(NodeState::Editable)
}

/// Runs `script` on `chord`.
fn create_key_handler(chord: &str, script: impl Fn(&mut DesktopState) + Send + Sync + 'static) -> Control {
    Control::text(chord).with_shortcut(chord).on_activate(script).without_node()
}

#[test]
fn date_sections_are_set_by_name_in_any_order() {
    for names in [["Day Due", "Month Due", "Year Due"], ["日", "月", "年"]] {
        let sections = names.map(|name| create_section(name, ""));
        let fixture = create_page([Control::new(Role::TextBox, "Due").with_children(sections)]);
        for invalid in ["2027-02-30", "09.03.2027", "2027-03", "2027-03-09T10:00"] {
            set_value(&fixture, "Due", invalid).assert_not_sent("INVALID_ARGS").assert_text_contains("2027-03-09");
        }
        set_value(&fixture, "Due", "2027-03-09").assert_verified();
        assert_eq!(names.map(|name| fixture.get_committed_value(name)), ["09", "03", "2027"]);
    }
}

#[test]
fn rejected_date_section_is_a_mismatch() {
    let sections = [create_section("Hours", ""), create_section("Minutes", "").with_input_ignored()];
    let fixture = create_page([Control::new(Role::TextBox, "Start").with_children(sections)]);
    set_value(&fixture, "Start", "14:30").assert_outcome("mismatch").assert_text_contains("expected minute 30");
}

#[test]
fn ambiguous_date_order_is_measured() {
    for (maximums, expected) in [([31, 12], "09/03/2027"), ([12, 31], "03/09/2027")] {
        let increment = create_key_handler("up", move |app| {
            let index = app.events.iter().rev().find_map(|event| match event {
                Event::Native { action: deskhand_core::NativeAction::SelectText(range), .. } => Some(range.start / 3),
                _ => None,
            });
            let (index, text) = (index.unwrap(), app.get_committed_value("Due"));
            let mut numbers: Vec<u32> = text.split('/').map(|number| number.parse().unwrap()).collect();
            numbers[index] = (numbers[index] + 1).min(maximums[index]);
            app.set_value("Due", &format!("{:02}/{:02}/{}", numbers[0], numbers[1], numbers[2]));
        });
        let fixture = Fixture::new([create_section("Due", "01/01/2000"), Control::button("Next"), increment]);
        set_value(&fixture, "Due", "2027-03-09").assert_verified();
        assert_eq!(fixture.get_committed_value("Due"), expected);
    }
}

#[test]
fn date_with_a_short_year_is_not_verified() {
    let fixture = Fixture::new([create_section("Due", "1/31/00"), Control::button("Next")]);
    set_value(&fixture, "Due", "1985-03-09").assert_outcome("sent").assert_text_contains("century");
    assert_eq!(fixture.get_committed_value("Due"), "03/09/85");
}

/// A page whose read-only field opens a calendar at January 2027. It offers no month after April.
fn create_date_picker() -> Fixture {
    fn show_month(app: &mut DesktopState, month: usize) {
        let create_day = |day: i32| {
            let pick = move |app: &mut DesktopState| app.set_value("Due", &format!("{day:02}.{month:02}.2027"));
            Control::link(&day.to_string(), "#")
                .with_bounds(rect(day % 7 * 30, 100 + day / 7 * 20, 30, 20))
                .on_activate(pick)
        };
        let show_next = move |app: &mut DesktopState| {
            app.remove("Calendar");
            show_month(app, (month + 1).min(4));
        };
        let (name, length) = [("January", 31), ("February", 28), ("March", 31), ("April", 30)][month - 1];
        let header = [
            Control::text(&format!("{name} 2027")).with_bounds(rect(0, 70, 150, 20)),
            Control::button("Next").with_bounds(rect(160, 70, 50, 20)).on_activate(show_next),
        ];
        let calendar = Control::group("Calendar", header.into_iter().chain((1..=length).map(create_day)));
        app.append("Page", calendar.with_bounds(rect(0, 60, 220, 150)));
    }
    let field = Control::text_box("Due", "").with_state(NodeState::ReadOnly);
    let page = Control::document("Page", [field]).with_url("https://example.test/").with_bounds(rect(0, 0, 400, 300));
    let fixture = Fixture::new([page]);
    // A fake field has no script for a click, so the calendar opens by a timer.
    fixture.lock_desktop().run_after(Duration::from_millis(500), |app| show_month(app, 1));
    fixture
}

#[test]
fn date_is_picked_in_a_calendar_within_its_range() {
    let fixture = create_date_picker();
    set_value(&fixture, "Due", "2027-03-09").assert_verified();
    assert_eq!(fixture.get_committed_value("Due"), "09.03.2027");

    let fixture = create_date_picker();
    set_value(&fixture, "Due", "2027-06-09").assert_not_sent("ELEMENT_DISABLED");
    assert_eq!(fixture.get_committed_value("Due"), "");
}

#[test]
fn iso_date_is_text_for_a_field_without_a_calendar() {
    let fixture = create_page([Control::text_box("Remark", "none")]);
    set_value(&fixture, "Remark", "2027-03-09").assert_verified();
    assert_eq!(fixture.get_committed_value("Remark"), "2027-03-09");
}

#[test]
fn editor_with_a_hidden_field_is_judged_by_a_copy_of_its_text() {
    // The field shows the pasted text, while the editor keeps `content`.
    let create_editor = |content: &str| {
        let copy = ClipboardContent::Text(content.replace('\n', "\r\n"));
        let field = Control::text_area("Code", "").with_bounds(rect(0, 0, 1, 1));
        let fixture = create_page([field, create_key_handler("cmd+c", move |app| app.clipboard = Some(copy.clone()))]);
        fixture.lock_desktop().clipboard = Some(ClipboardContent::Text("the user's text".into()));
        fixture
    };
    for (content, outcome) in [("a\nb", "verified"), ("old\na\nb", "mismatch")] {
        let fixture = create_editor(content);
        set_value(&fixture, "Code", "a\nb").assert_outcome(outcome);
        assert_eq!(fixture.lock_desktop().clipboard, Some(ClipboardContent::Text("the user's text".into())));
    }
    let fixture = create_editor(&"line\n".repeat(500));
    set_value(&fixture, "Code", "a").assert_outcome("not_sent");
    assert_eq!(fixture.get_committed_value("Code"), "");
}

#[test]
fn item_of_a_clickable_list_is_its_own_target() {
    let items = ["One", "Two", "Three"].map(|name| Control::new(Role::ListItem, name));
    let fixture =
        create_page([Control::new(Role::List, "Steps").with_state(NodeState::Clickable).with_children(items)]);
    fixture.run_action(json!({"action": "click", "name": "One"})).assert_text_contains("click listitem \"One\"");
}

#[test]
fn command_without_a_name_answers_to_its_icon() {
    let mut star = Control::button("").with_id("star");
    star.node.icon = Some("icon fa-bookmark".into());
    let fixture = create_page([star]);
    fixture.run_action(json!({"action": "click", "name": "bookmark"})).assert_ok();
    assert_eq!(fixture.list_activations(), ["star"]);
}

#[test]
fn slider_without_a_native_action_is_moved_by_keys() {
    let fixture = create_page([Control::slider("Level", 20.0, 0.0..=100.0).without_native_actions()]);
    set_value(&fixture, "Level", "65").assert_verified();
    set_value(&fixture, "Level", "120").assert_outcome("mismatch");
    assert_eq!(fixture.get_committed_value("Level"), "100");
}

#[test]
fn number_that_a_page_corrects_late_is_a_mismatch() {
    let round = |app: &mut DesktopState| app.run_after(Duration::from_millis(200), |app| app.set_value("Level", "85"));
    let fixture = create_page([Control::spin_button("Level", 20.0, 0.0..=100.0).on_commit(round)]);
    set_value(&fixture, "Level", "88").assert_outcome("mismatch");
}

#[test]
fn part_of_the_only_exposed_option_is_not_verified() {
    let fixture = Fixture::new([Control::combo_box("Size", &["Large XL"])]);
    let add_option = |app: &mut DesktopState| app.append("Size", Control::new(Role::ListItem, "Large"));
    fixture.lock_desktop().run_after(Duration::from_millis(1), add_option);
    fixture.run_action(json!({"action": "select", "name": "Size", "value": "Large"}));
    let is_click = |event: &Event| matches!(event, Event::MouseDown { control, .. } if control == "Size");
    assert!(fixture.lock_desktop().events.iter().any(is_click), "the list was not opened");
}

#[test]
fn editor_gets_exact_text_and_the_clipboard_is_restored() {
    let indent = |text: &str| Some(if text.ends_with('\n') { format!("{text}  ") } else { text.into() });
    for source in ["if a:\n  b\nc", "a\tb", "line\n".repeat(40).trim_end()] {
        let fixture =
            create_page([Control::text_area("Code", "old").without_native_actions().with_edit_filter(indent)]);
        let original = Some(ClipboardContent::Text("the user's text".into()));
        fixture.lock_desktop().clipboard = original.clone();
        set_value(&fixture, "Code", source).assert_verified();
        assert_eq!(fixture.get_committed_value("Code"), source);
        assert_eq!(fixture.lock_desktop().clipboard, original);
    }
}

#[test]
fn cell_is_typed_into_only_after_its_editor_opens() {
    let open_editor = create_key_handler("f2", |app| {
        let commit =
            |app: &mut DesktopState| app.get_control_mut("state").node.name = app.get_committed_value("Editor");
        let editor = Control::text_box("Editor", "held").with_bounds(rect(0, 0, 300, 30)).on_activate(commit);
        app.append("Form", editor);
        app.focus_control("Editor");
    });
    let create_table =
        || Control::new(Role::Table, "Parts").with_children([Control::new(Role::Cell, "held").with_id("state")]);
    let fixture = Fixture::new([create_table(), open_editor]);
    set_value(&fixture, "held", "done").assert_verified();
    assert_eq!(fixture.lock_desktop().get_control_mut("state").node.name, "done");

    let fixture = Fixture::new([create_table()]);
    set_value(&fixture, "held", "done").assert_not_sent("NOT_EDITABLE");
    assert_eq!(fixture.lock_desktop().events.iter().filter(|event| matches!(event, Event::Key { .. })).count(), 1);
}

#[test]
fn file_is_chosen_even_if_cancel_is_the_default_button() {
    let open_chooser = |app: &mut DesktopState| {
        let accept = |app: &mut DesktopState| {
            app.get_control_mut("input").node.name = format!("Receipt: {}", app.get_committed_value("Location"));
            app.close_window("Pick");
        };
        let controls = [
            Control::text_box("Location", "").with_state(NodeState::Focused),
            Control::button("Cancel").with_state(NodeState::Default),
            Control::button("Open").on_activate(accept),
        ];
        app.open_dialog("Form", FakeWindow::modal_dialog("Pick", controls));
    };
    let fixture = create_page([Control::button("Receipt").with_id("input").on_activate(open_chooser)]);
    let directory = tempfile::tempdir().unwrap();
    set_value(&fixture, "Receipt", directory.path().join("missing/a.txt").to_str().unwrap())
        .assert_not_sent("INVALID_ARGS");
    set_value(&fixture, "Receipt", directory.path().join("my scan.txt").to_str().unwrap()).assert_verified();
    assert_eq!(fixture.list_activations(), ["input", "Open"]);
}

#[test]
fn page_menu_is_clicked_open_and_ignores_a_link_outside_it() {
    let open_menu = |app: &mut DesktopState| app.append("Page", Control::link("Saws", "#").with_id("in menu"));
    let fixture = create_page([Control::link("Saws", "#"), Control::link("Tools", "#").on_activate(open_menu)]);
    fixture.run_action(json!({"action": "menu", "value": "Tools > Saws"})).assert_ok();
    assert_eq!(fixture.list_activations(), ["Tools", "in menu"]);
}

#[test]
fn drop_at_an_edge_is_judged_by_the_order() {
    let fixture = Fixture::new([create_long_list("Job", 3)]);
    let drag = |to_name, edge| {
        fixture.run_action(json!({"action": "drag", "name": "Job 0", "to_name": to_name, "to_edge": edge}))
    };
    // The fake list never reorders its items.
    drag("Job 2", "after").assert_outcome("mismatch").assert_text_contains("not directly after");
    let lower_edge = fixture.lock_desktop().pointer.y;
    drag("Job 2", "before").assert_outcome("mismatch");
    assert!(lower_edge - fixture.lock_desktop().pointer.y > 20);
    drag("Job 1", "before").assert_verified();
}

#[test]
fn drop_waits_until_the_target_accepts() {
    let fixture = Fixture::new([create_long_list("Job", 3)]);
    fixture.lock_desktop().drop_status = DropStatus::Refused;
    fixture.lock_desktop().run_after(Duration::from_secs(2), |app| {
        assert!(!app.pressed_buttons.is_empty(), "the button was released while the drop was refused");
        app.drop_status = DropStatus::Accepted;
    });
    fixture.run_action(json!({"action": "drag", "name": "Job 0", "to_name": "Job 2"})).assert_ok();
    assert_eq!(fixture.lock_desktop().drop_status, DropStatus::Accepted);
}

#[test]
fn drag_scrolls_to_an_end_that_is_out_of_view() {
    let fixture = Fixture::new([create_long_list("Job", 30)]);
    fixture.run_action(json!({"action": "drag", "name": "Job 0", "to_name": "Job 25"})).assert_ok();
    assert!(
        fixture.lock_desktop().events.contains(&Event::Dropped { source: "Job 0".into(), control: "Job 25".into() })
    );
}

#[test]
fn virtualized_list_is_scrolled_to_a_name_in_either_direction() {
    let numbered = (0..300).map(|number| format!("Part {number}")).collect();
    let unordered =
        "Oslo Lima Bern Riga Rome Doha Suva Kyiv Baku Apia Male Lome".split(' ').map(String::from).collect();
    for (items, names) in [(numbered, ["Part 280", "Part 8"]), (unordered, ["Male", "Lima"])] {
        let items: Vec<String> = items;
        let fixture = Fixture::new([Control::list("Items", items).with_visible_rows(4).with_virtualized_children()]);
        for name in names {
            fixture.run_action(json!({"action": "click", "name": name, "exact": true})).assert_ok();
        }
        let missing = fixture.run_action(json!({"action": "click", "name": "Part 999"}));
        missing.assert_not_sent("ELEMENT_NOT_FOUND").assert_text_contains("was scrolled");
        assert_eq!(fixture.list_activations(), names);
    }
}

#[test]
fn tray_menu_of_a_blocked_app_is_neither_read_nor_run() {
    let create_icon =
        |title: &str, app: &str| Control::menu(title, [Control::menu_item(&format!("Copy from {app}"))]).with_id(app);
    let fixture =
        Fixture::new([Control::menu_bar([create_icon("Vault", "keepassxc"), create_icon("Syncer", "syncer")])]);
    fixture.lock_desktop().get_window_mut("Form").info.kind = deskhand_core::WindowKind::Shell;
    fixture
        .call_in_form("find", json!({"name": "Copy"}))
        .assert_text_contains("1 found")
        .assert_omits("from keepassxc");
    for path in ["Vault > Copy from keepassxc", "blocked > Copy from keepassxc"] {
        fixture.run_action(json!({"action": "menu", "value": path})).assert_outcome("not_sent");
    }
    fixture.run_action(json!({"action": "menu", "value": "Syncer > Copy from syncer"})).assert_ok();
    assert_eq!(fixture.list_activations(), ["Copy from syncer"]);
}
