//! Every action, by each delivery route that it has.

use deskhand_core::rect;

use crate::harness::*;

fn create_form() -> Fixture {
    Fixture::new([
        Control::menu_bar([Control::menu("File", [Control::menu_item("Print")])]),
        Control::text_box("Name", "Ada"),
        Control::spin_button("Copies", 1.0, 0.0..=10.0),
        Control::slider("Volume", 0.0, 0.0..=100.0),
        Control::check_box("Urgent", false),
        Control::combo_box("Size", &["Small", "Large"]),
        Control::list("Cities", ["Lyon", "Oslo"]),
        Control::button("Next"),
    ])
}

#[test]
fn value_actions_are_verified_by_every_delivery() {
    for delivery in ["auto", "background", "foreground"] {
        for (mut arguments, label, expected) in [
            (json!({"action": "set_value", "value": "张伟"}), "Name", "张伟"),
            (json!({"action": "set_value", "value": ""}), "Name", ""),
            (json!({"action": "type", "text": " L"}), "Name", "Ada L"),
            (json!({"action": "set_value", "value": "7"}), "Copies", "7"),
            (json!({"action": "set_value", "value": "40"}), "Volume", "40"),
            (json!({"action": "check"}), "Urgent", "true"),
            (json!({"action": "uncheck"}), "Urgent", "false"),
            (json!({"action": "select", "value": "Large"}), "Size", "Large"),
            (json!({"action": "select", "value": "Oslo"}), "Cities", "Oslo"),
        ] {
            let fixture = create_form();
            (arguments["name"], arguments["delivery"]) = (label.into(), delivery.into());
            fixture.run_action(arguments).assert_verified();
            assert_eq!(fixture.get_committed_value(label), expected, "{label} by {delivery}");
        }
    }
}

#[test]
fn commands_activate_only_their_target() {
    for delivery in ["auto", "foreground"] {
        for (mut arguments, expected) in [
            (json!({"action": "click", "name": "Next"}), "Next"),
            (json!({"action": "key", "name": "Next", "key": "Return"}), "Next"),
            (json!({"action": "menu", "value": "File > Print"}), "Print"),
        ] {
            let fixture = create_form();
            arguments["delivery"] = delivery.into();
            fixture.run_action(arguments).assert_ok().assert_outcome("sent");
            assert_eq!(fixture.list_activations().last().map(String::as_str), Some(expected));
        }
    }
}

#[test]
fn actions_that_need_the_pointer_or_keys_are_not_sent_in_the_background() {
    for mut arguments in [
        json!({"action": "double_click", "name": "Lyon"}),
        json!({"action": "right_click", "name": "Lyon"}),
        json!({"action": "middle_click", "name": "Lyon"}),
        json!({"action": "mouse_move", "name": "Lyon"}),
        json!({"action": "drag", "name": "Lyon", "to_name": "Oslo"}),
        json!({"action": "scroll", "direction": "down"}),
        json!({"action": "key", "key": "Down"}),
    ] {
        let fixture = create_form();
        fixture.run_action(arguments.clone()).assert_ok().assert_data("route", "input");
        let event_count = fixture.lock_desktop().events.len();
        arguments["delivery"] = "background".into();
        fixture.run_action(arguments).assert_not_sent("NOT_SUPPORTED");
        assert_eq!(fixture.lock_desktop().events.len(), event_count);
    }
}

#[test]
fn typing_replaces_selected_text() {
    let fixture = Fixture::new([Control::text_box("Title", "one two three"), Control::text_box("Other", "")]);
    fixture.run_action(json!({"action": "focus", "name": "Other"})).assert_verified();
    fixture.run_action(json!({"action": "select_text", "name": "Title", "text": "two"})).assert_verified();
    fixture.run_action(json!({"action": "type", "text": "2"})).assert_verified();
    assert_eq!(fixture.get_committed_value("Title"), "one 2 three");
}

#[test]
fn scroll_to_brings_a_row_into_view() {
    let fixture = Fixture::new([create_long_list("Row", 20)]);
    fixture.run_action(json!({"action": "scroll_to", "name": "Row 15"})).assert_verified();
    fixture.call_in_form("observe", json!({})).assert_text_contains("Row 15");
}

#[test]
fn expand_and_collapse_open_and_close_a_popup() {
    let fixture = create_form();
    let count_windows = || fixture.lock_desktop().list_window_titles().len();
    let reference = fixture.find_ref("Size");
    fixture.call("action", json!({"action": "expand", "ref": reference})).assert_ok();
    assert_eq!(count_windows(), 2);
    fixture.call("action", json!({"action": "collapse", "ref": reference})).assert_ok();
    assert_eq!(count_windows(), 1);
}

#[test]
fn perform_runs_only_an_action_that_the_control_has() {
    let fixture = create_form();
    fixture
        .run_action(json!({"action": "perform", "name": "Next", "value": "explode"}))
        .assert_not_sent("INVALID_ARGS");
    let action = fixture.call_in_form("find", json!({"name": "Next"})).data()["matches"][0]["actions"][0].clone();
    fixture.run_action(json!({"action": "perform", "name": "Next", "value": action})).assert_ok();
    assert_eq!(fixture.list_activations(), ["Next"]);
}

#[test]
fn press_and_release_steps_form_one_stroke() {
    let fixture = Fixture::new([
        Control::button("Zoom").with_shortcut("ctrl+m"),
        Control::button("Next").with_bounds(rect(0, 100, 80, 30)),
    ]);
    let steps = json!([
        {"action": "mouse_down", "name": "Next"},
        {"action": "mouse_up"},
        {"action": "key_down", "key": "ctrl"},
        {"action": "key", "key": "m"},
        {"action": "key_up", "key": "ctrl"},
    ]);
    fixture.run_sequence(steps).assert_ok();
    assert_eq!(fixture.list_activations(), ["Next", "Zoom"]);
}

#[test]
fn window_commands_are_verified() {
    let fixture = create_form();
    for arguments in [
        json!({"action": "move_window", "x": 30, "y": 40}),
        json!({"action": "resize_window", "width": 500, "height": 400}),
        json!({"action": "maximize"}),
        json!({"action": "restore"}),
        json!({"action": "minimize"}),
        json!({"action": "activate_window"}),
    ] {
        fixture.run_action(arguments).assert_verified().assert_data("route", "window");
    }
    for action in ["close_window", "quit_app"] {
        let fixture = create_form();
        fixture.run_action(json!({"action": action})).assert_verified();
        assert_eq!(fixture.lock_desktop().list_window_titles(), [""; 0]);
    }
}

#[test]
fn text_that_is_still_queued_at_the_deadline_is_not_a_mismatch() {
    let fixture = Fixture::new([Control::text_box("Note", "").without_native_actions()]);
    fixture.lock_desktop().get_window_mut("Form").key_delay = Duration::from_secs(2);
    fixture
        .run_action(json!({"action": "type", "name": "Note", "text": "abcdef", "timeout_ms": 5500}))
        .assert_error_code("TIMEOUT")
        .assert_text_contains("still processing");
}

#[test]
fn menu_path_presses_a_button_only_by_its_whole_name_and_then_is_not_safe_to_repeat() {
    let fixture = Fixture::new([Control::button("New Message")]);
    let run = |path: &str| fixture.run_action(json!({"action": "menu", "value": path}));
    run("Message > Move To").assert_not_sent("ELEMENT_NOT_FOUND");
    assert_eq!(fixture.list_activations(), [""; 0]);
    run("New Message > Move To").assert_error_code("ELEMENT_NOT_FOUND").assert_outcome("uncertain");
    assert_eq!(fixture.list_activations(), ["New Message"]);
}
