//! `computer_sequence`.

use deskhand_core::CancellationToken;

use crate::harness::*;

fn create_click(name: &str) -> Value {
    json!({"action": "click", "name": name})
}

fn create_set_value(name: &str, value: &str) -> Value {
    json!({"action": "set_value", "name": name, "value": value})
}

#[test]
fn invalid_step_prevents_every_step() {
    let fixture = Fixture::new([Control::button("Next")]);
    let steps = json!([create_click("Next"), {"action": "key", "key": "ctrl+Escpe"}]);
    fixture.run_sequence(steps).assert_not_sent("INVALID_ARGS").assert_text_contains("step 2 of 2");
    assert_eq!(fixture.list_activations(), [""; 0]);
}

#[test]
fn failure_stops_the_sequence_and_makes_it_unsafe_to_repeat() {
    let fixture = Fixture::new([Control::button("First"), Control::button("Last")]);
    let failed = fixture.run_sequence(json!([create_click("First"), create_click("Zebra"), create_click("Last")]));
    let failed = failed.assert_error_code("ELEMENT_NOT_FOUND").assert_outcome("uncertain").assert_data("completed", 1);
    assert_eq!(failed.list_values("steps", "outcome"), ["sent", "not_sent"]);
    assert_eq!(fixture.list_activations(), ["First"]);
}

#[test]
fn value_that_a_later_step_resets_is_a_mismatch() {
    let model = Control::combo_box("Model", &["None", "Coupe"]).on_commit(|app| app.set_value("Warranty", "false"));
    let fixture = Fixture::new([Control::check_box("Warranty", false), model]);
    let steps =
        json!([{"action": "check", "name": "Warranty"}, {"action": "select", "name": "Model", "value": "Coupe"}]);
    let failed = fixture.run_sequence(steps).assert_error_code("VERIFY_FAILED").assert_outcome("mismatch");
    failed.assert_text_contains(r#"checkbox "Warranty" was changed after it was verified"#).assert_data("completed", 2);
}

#[test]
fn value_that_becomes_a_token_is_not_a_mismatch() {
    let recipients = Control::group("Recipients", [Control::text("nobody"), Control::text_box("To", "")]);
    let subject = Control::text_box("Subject", "").on_commit(|app| {
        app.set_value("To", "");
        app.get_control_mut("nobody").node.name = "sales@example.org".into();
    });
    let steps = json!([create_set_value("To", "sales@example.org"), create_set_value("Subject", "Order")]);
    Fixture::new([recipients, subject]).run_sequence(steps).assert_verified();
}

#[test]
fn label_that_starts_with_a_lost_value_is_not_its_token() {
    for (label, value) in [("1. Quantity", "1"), ("Note", "No")] {
        let field = Control::group("Order", [Control::text(label), Control::text_box(label, "").with_id("field")]);
        let city = Control::text_box("City", "").on_commit(|app| app.set_value("field", ""));
        let steps = json!([create_set_value(label, value), create_set_value("City", "Oslo")]);
        Fixture::new([field, city]).run_sequence(steps).assert_outcome("mismatch");
    }
}

#[test]
fn value_that_is_set_twice_or_submitted_is_not_a_mismatch() {
    let fixture = Fixture::new([
        Control::text_box("Item", ""),
        Control::button("Add").on_activate(|app| app.set_value("Item", "")),
    ]);
    fixture.run_sequence(json!([create_set_value("Item", "a"), create_set_value("Item", "b")])).assert_verified();
    fixture
        .run_sequence(json!([create_set_value("Item", "c"), create_click("Add")]))
        .assert_ok()
        .assert_omits("was changed");
}

#[test]
fn sign_in_warning_is_dropped_after_leaving_the_page() {
    let leave = Control::button("Continue")
        .on_activate(|app| app.navigate("Page", Duration::from_millis(100), [Control::text("Dashboard")]));
    let fixture = Fixture::new([Control::document(
        "Page",
        [Control::text_box("User", ""), Control::password_box("Password", ""), leave],
    )]);
    fixture.run_sequence(json!([create_set_value("User", "ada")])).assert_text_contains("sign-in page");
    fixture
        .run_sequence(json!([create_set_value("User", "grace"), create_click("Continue")]))
        .assert_text_contains("Dashboard")
        .assert_omits("sign-in page");
}

#[test]
fn long_wait_step_ends_when_the_caller_follows_the_response() {
    for (wait, expected_code) in [
        (json!({"action": "wait", "ms": 130_000}), Value::Null),
        (json!({"action": "wait", "until": "appears", "name": "Zebra", "timeout_ms": 130_000}), json!("TIMEOUT")),
    ] {
        let fixture = Fixture::new([Control::button("First"), Control::button("Last")]);
        let steps = [create_click("First"), wait, create_click("Last")];
        fixture
            .run_sequence(json!(steps))
            .assert_data("next_step", 1)
            .assert_text_contains("without the first 1 steps");
        fixture.run_sequence(json!(steps[1..])).assert_data("pending", true).assert_data("next_step", 0);
        assert_eq!(
            fixture.run_sequence(json!(steps[1..])).assert_data("pending", Value::Null).envelope["error"]["code"],
            expected_code
        );
        assert_eq!(fixture.clock().get_elapsed().as_secs(), 130);
        assert_eq!(fixture.list_activations().len(), if expected_code.is_null() { 2 } else { 1 });
    }
}

#[test]
fn different_wait_does_not_inherit_elapsed_time() {
    let fixture = Fixture::new([Control::text("Idle")]);
    fixture.run_sequence(json!([{"action": "wait", "ms": 60_000}])).assert_data("pending", true);
    assert_eq!(fixture.run_sequence(json!([{"action": "wait", "ms": 5000}])).duration, Duration::from_secs(5));
}

#[test]
fn no_step_starts_near_the_host_timeout() {
    let fixture = Fixture::new([Control::button("Next")]);
    fixture
        .run_sequence(json!([{"action": "wait", "ms": 45_000}, create_click("Next")]))
        .assert_ok()
        .assert_data("next_step", 1);
    assert_eq!(fixture.list_activations(), [""; 0]);
}

#[test]
fn cancellation_releases_pressed_input_and_skips_later_steps() {
    let (fixture, cancellation) = (Fixture::new([Control::button("Next")]), CancellationToken::default());
    let steps = json!([{"action": "key_down", "key": "shift"}, {"action": "wait", "ms": 20_000}, create_click("Next")]);
    let (response, ()) = fixture.clock().run_concurrently(
        || fixture.call_as("test", cancellation.clone(), "sequence", json!({"app": "form", "steps": steps})),
        || {
            fixture.clock().sleep(Duration::from_secs(2));
            assert_eq!(fixture.lock_desktop().pressed_keys.len(), 1);
            cancellation.cancel();
        },
    );
    response.assert_error_code("CANCELLED");
    assert_eq!(fixture.list_activations(), [""; 0]);
    assert_eq!(fixture.lock_desktop().pressed_keys, []);
}

fn create_dialog_opener(delay: Duration) -> Control {
    Control::button("Export").on_activate(move |app| {
        app.run_after(delay, |app| {
            let keep = Control::button("Keep").on_activate(|app| app.close_window("Format"));
            app.open_dialog("Form", FakeWindow::modal_dialog("Format", [Control::text("Lossy format"), keep]));
        });
    })
}

#[test]
fn read_steps_return_the_state_between_actions() {
    let fixture = Fixture::new([Control::text_box("Item", "")]);
    let steps = json!([
        create_set_value("Item", "first"),
        {"action": "find", "name": "Item"},
        create_set_value("Item", "second"),
        {"action": "observe"},
    ]);
    let response = fixture.run_sequence(steps).assert_verified().assert_text_contains("2 1 found in w1");
    assert_eq!(response.list_values("steps", "action"), ["set_value", "find", "set_value", "observe"]);
    assert_eq!(response.data()["steps"][1]["result"]["matches"][0]["value"], "first");
    assert_eq!(response.data()["steps"][3]["result"]["elements"][0]["value"], "second");
}

#[test]
fn find_step_waits_for_a_late_dialog_and_continues_behind_it() {
    let fixture = Fixture::new([create_dialog_opener(Duration::from_millis(900))]);
    let steps =
        json!([create_click("Export"), {"action": "find", "name": "Lossy"}, {"action": "find", "name": "Export"}]);
    let response = fixture.run_sequence(steps).assert_ok();
    let window_ids = [1, 2].map(|index| response.data()["steps"][index]["result"]["matches"][0]["window_id"].clone());
    assert_eq!(window_ids, ["w2", "w1"]);
}

#[test]
fn result_of_a_read_step_survives_a_later_failure() {
    let fixture = Fixture::new([Control::text("Total 42")]);
    let failed = fixture.run_sequence(json!([{"action": "find", "name": "Total"}, create_click("Zebra")]));
    assert_eq!(
        failed.assert_not_sent("ELEMENT_NOT_FOUND").data()["steps"][0]["result"]["matches"][0]["name"],
        "Total 42"
    );
}

#[test]
fn too_many_read_steps_are_rejected() {
    let steps = vec![json!({"action": "observe"}); 21];
    Fixture::new([]).run_sequence(json!(steps)).assert_not_sent("INVALID_ARGS").assert_text_contains("limit is 20");
}

#[test]
fn steps_after_a_launch_go_to_its_window() {
    let fixture = Fixture::new([Control::text_box("Body", "").with_id("form body")]);
    let notes = FakeWindow::new("Notes", [Control::text_box("Body", "").with_id("notes body")]);
    fixture.lock_desktop().installed_apps.extend([FakeApp::new("Notes", [notes]), FakeApp::new("Daemon", [])]);
    let create_steps = |app: &str| json!([{"action": "launch", "app": app}, create_set_value("Body", app)]);
    let response = fixture.run_sequence(create_steps("Notes")).assert_ok().assert_text_contains("1 sent: launched");
    assert_eq!(response.data()["steps"][0]["result"]["elements"][0]["name"], "Body");
    fixture.run_sequence(create_steps("Daemon")).assert_error_code("INVALID_ARGS");
    assert_eq!(["form body", "notes body"].map(|id| fixture.get_committed_value(id)), ["", "Notes"]);
}

#[test]
fn optional_step_runs_only_if_its_target_appears() {
    let steps =
        json!([create_click("Export"), {"action": "click", "name": "Keep", "optional": true}, create_click("Done")]);
    let fixture = Fixture::new([create_dialog_opener(Duration::from_millis(900)), Control::button("Done")]);
    fixture.run_sequence(steps.clone()).assert_ok().assert_omits("skipped");
    assert_eq!(fixture.list_activations(), ["Export", "Keep", "Done"]);

    let fixture = Fixture::new([Control::button("Export"), Control::button("Done")]);
    let response =
        fixture.run_sequence(steps).assert_ok().assert_data("completed", 3).assert_text_contains("2 skipped");
    assert_eq!(response.list_values("steps", "skipped"), [Value::Null, true.into(), Value::Null]);
    assert_eq!(fixture.list_activations(), ["Export", "Done"]);
}

#[test]
fn optional_step_fails_if_its_target_exists_and_rejects_it() {
    let fixture = Fixture::new([Control::button("Undo").with_state(NodeState::Disabled)]);
    let create_steps = |name: &str| json!([{"action": "click", "name": name, "optional": true}]);
    fixture.run_sequence(create_steps("Undo")).assert_not_sent("ELEMENT_DISABLED");
    fixture.run_sequence(create_steps("Zebra")).assert_ok().assert_outcome("not_sent");
}

#[test]
fn optional_step_matches_neither_part_of_a_word_nor_a_closed_menu() {
    let menu = Control::menu_bar([Control::menu("File", [Control::menu_item("Close")])]);
    let fixture = Fixture::new([menu, Control::button("Book"), Control::button("Accept all")]);
    let steps = ["OK", "Close", "Accept"].map(|name| json!({"action": "click", "name": name, "optional": true}));
    fixture.run_sequence(json!(steps)).assert_ok();
    assert_eq!(fixture.list_activations(), ["Accept all"]);
}

#[test]
fn miss_returns_the_window_only_if_the_caller_has_not_read_it() {
    let fixture = Fixture::new([Control::button("Next"), Control::text_box("City", "Oslo")]);
    let run = || fixture.run_sequence(json!([create_click("Continue")])).assert_not_sent("ELEMENT_NOT_FOUND");
    let first = run().assert_text_contains(r#"= "Oslo""#);
    assert_eq!(first.data()["observation"]["elements"][1]["name"], "City");
    assert!(run().data().get("observation").is_none());
}

#[test]
fn changes_start_from_the_last_observe_step() {
    let create_button = |name: &'static str| {
        Control::button(name).on_activate(move |app| app.append("Form", Control::text(&format!("After {name}"))))
    };
    let fixture = Fixture::new([create_button("One"), create_button("Two")]);
    let response = fixture.run_sequence(json!([create_click("One"), {"action": "observe"}, create_click("Two")]));
    assert_eq!(response.list_values("changes", "name"), ["After Two"]);
    assert_eq!(response.text.matches("After One").count(), 1, "{}", response.text);
}

#[test]
fn expectation_waits_for_the_previous_step() {
    let select = Control::button("Select").on_activate(|app| {
        app.append("Form", Control::text("Loading"));
        app.run_after(Duration::from_millis(800), |app| app.append("Form", Control::text("Slide 2")));
    });
    let fixture = Fixture::new([select, Control::button("Show")]);
    let run = |text: &str| {
        fixture
            .run_sequence(json!([create_click("Select"), {"action": "click", "name": "Show", "expect_window": text}]))
    };
    run("Slide 2").assert_ok();
    run("Slide 3").assert_error_code("EXPECT_FAILED");
    assert_eq!(fixture.list_activations(), ["Select", "Show", "Select"]);
}

#[test]
fn confirmed_dialog_is_awaited_until_it_closes() {
    let save = Control::button("Save").with_state(NodeState::Default).on_activate(|app| {
        app.set_state("Name", NodeState::Disabled, true);
        app.run_after(Duration::from_millis(600), |app| app.close_window("Save As"));
    });
    let fixture = Fixture::new([Control::text("Body")]);
    let dialog = FakeWindow::modal_dialog("Save As", [Control::text_box("Name", "a.txt"), save]);
    fixture.lock_desktop().open_dialog("Form", dialog);
    fixture.run_sequence(json!([create_click("Save")])).assert_text_contains(r#"closed w1 dialog "Save As""#);
}

#[test]
fn choice_that_a_submit_resets_gives_no_warning() {
    let add = Control::button("Add").on_activate(|app| app.set_value("Category", "Supplies"));
    let fixture = Fixture::new([Control::combo_box("Category", &["Supplies", "Meals"]), add]);
    fixture.lock_desktop().focus_control("Category");
    let steps = json!([{"action": "select", "name": "Category", "value": "Meals"}, create_click("Add")]);
    fixture.run_sequence(steps).assert_ok();
    assert_eq!(fixture.get_committed_value("Category"), "Supplies");
    fixture.call("observe", json!({})).assert_omits("after it was verified");
}

#[test]
fn name_is_not_looked_up_behind_a_new_dialog_that_is_still_blank() {
    let export = Control::button("Export").with_id("outer").on_activate(|app| {
        let mut dialog = FakeWindow::modal_dialog("Options", []);
        dialog.info.modal = false;
        app.open_dialog("Form", dialog);
        let confirm = Control::button("Export").with_id("inner").on_activate(|app| app.close_window("Options"));
        app.run_after(Duration::from_millis(1800), |app| app.append("Options", confirm));
    });
    let fixture = Fixture::new([export]);
    fixture.run_sequence(json!([create_click("Export"), create_click("Export")])).assert_ok();
    assert_eq!(fixture.lock_desktop().list_window_titles(), ["Form"]);
}

#[test]
fn sequence_that_starts_in_a_dialog_continues_in_its_owner() {
    let fixture = Fixture::new([Control::text_box("Title", "")]);
    let confirm = Control::button("Done").on_activate(|app| app.close_window("Options"));
    fixture.lock_desktop().open_dialog("Form", FakeWindow::modal_dialog("Options", [confirm]));
    let steps = json!([create_click("Done"), create_set_value("Title", "Report")]);
    fixture.call("sequence", json!({"app": "Options", "steps": steps})).assert_ok();
    assert_eq!(fixture.get_committed_value("Title"), "Report");
}

#[test]
fn text_typed_at_a_focused_button_names_that_button() {
    let fixture = Fixture::new([Control::button("Run"), Control::text_box("Query", "")]);
    fixture.lock_desktop().focus_control("Run");
    let response = fixture.run_sequence(json!([{"action": "type", "text": "abc"}])).assert_outcome("sent");
    response.assert_text_contains(r#"the focus was on button "Run", which is not a text field"#);
}
