//! Real input goes out only when it will reach its target.

use deskhand_core::rect;

use crate::harness::*;

fn click_by_pointer(fixture: &Fixture, name: &str) -> Response {
    fixture.run_action(json!({"action": "click", "name": name, "exact": true, "delivery": "foreground"}))
}

#[test]
fn partly_covered_control_is_clicked_at_a_free_point_without_a_prompt() {
    let target = Control::button("Open").with_bounds(rect(0, 100, 200, 40));
    let fixture = Fixture::new([target, Control::button("Delete all").with_bounds(rect(70, 90, 60, 60))]);
    click_by_pointer(&fixture, "Open").assert_ok();
    assert_eq!(fixture.list_activations(), ["Open"]);
    assert_eq!(fixture.host.list_prompts(), [""; 0]);
}

#[test]
fn covered_control_is_not_clicked() {
    let target = Control::button("Open").with_bounds(rect(20, 100, 100, 30));
    let fixture = Fixture::new([target, Control::button("Accept").with_bounds(rect(0, 80, 300, 80))]);
    click_by_pointer(&fixture, "Open").assert_not_sent("TARGET_OBSCURED").assert_text_contains("Accept");
    assert_eq!(fixture.list_activations(), [""; 0]);
}

#[test]
fn control_beyond_the_screen_edge_is_clicked_only_where_it_shows() {
    let buttons = [("Near", 0), ("Far", 200)].map(|(name, x)| Control::button(name).with_bounds(rect(x, 100, 200, 30)));
    let fixture = Fixture::new(buttons);
    fixture.run_action(json!({"action": "move_window", "x": 1240, "y": 0})).assert_verified();
    click_by_pointer(&fixture, "Far").assert_not_sent("TARGET_OBSCURED");
    click_by_pointer(&fixture, "Near").assert_ok();
    assert_eq!(fixture.list_activations(), ["Near"]);
}

#[test]
fn step_waits_for_the_navigation_of_the_previous_step() {
    // Longer than the wait after the click, so that the next step must wait too.
    for seconds in [2, 14] {
        let load = move |app: &mut DesktopState| {
            app.navigate("Page", Duration::from_secs(seconds), [Control::text_box("Name", "").with_id("new")]);
        };
        let content = [Control::button("Continue").on_activate(load), Control::text_box("Name", "").with_id("old")];
        let fixture = Fixture::new([Control::document("Page", content)]);
        let steps =
            json!([{"action": "click", "name": "Continue"}, {"action": "set_value", "name": "Name", "value": "Ann"}]);
        fixture.run_sequence(steps).assert_ok();
        assert_eq!(fixture.get_committed_value("new"), "Ann");
    }
}

#[test]
fn link_is_awaited_in_a_browser_that_shows_no_sign_of_loading() {
    let load = |app: &mut DesktopState| {
        app.run_after(Duration::from_secs(3), |app| app.append("Page", Control::text("Inbox")))
    };
    let link = Control::link("Mail", "https://example.test/mail").on_activate(load);
    let fixture = Fixture::new([Control::document("Page", [link]).with_url("https://example.test/")]);
    fixture.run_action(json!({"action": "click", "name": "Mail"})).assert_text_contains("Inbox");
}

#[test]
fn keys_without_a_target_follow_the_dialog_that_was_last_clicked() {
    let fixture = Fixture::new([Control::text_box("Body", "").with_state(NodeState::Focused)]);
    fixture.lock_desktop().open_dialog("Form", FakeWindow::new("Find", [Control::text_box("Query", "")]));
    fixture.lock_desktop().get_window_mut("Find").info.modal = false;
    let reference = fixture.call("find", json!({"app": "Find", "name": "Query"})).data()["matches"][0]["ref"].clone();
    let window_id = fixture.call("list_windows", json!({})).list_values("windows", "window_id")[1].clone();
    let steps = json!([{"action": "click", "ref": reference}, {"action": "type", "text": "abc"}]);
    fixture.call("sequence", json!({"window_id": window_id, "steps": steps})).assert_ok();
    assert_eq!([fixture.get_committed_value("Query"), fixture.get_committed_value("Body")], ["abc", ""]);
}

#[test]
fn tab_in_a_value_is_rejected_before_it_can_leave_a_web_field() {
    let fields = [Control::text_area("Notes", "draft").without_native_actions(), Control::text_box("To", "ann")];
    let fixture = Fixture::new([Control::document("Page", fields).with_url("https://example.test/")]);
    // This content cannot be restored, which rules out a paste.
    fixture.lock_desktop().clipboard = Some(deskhand_core::ClipboardContent::Concealed);
    fixture
        .run_action(json!({"action": "set_value", "name": "Notes", "value": "a\tb"}))
        .assert_not_sent("INVALID_ARGS");
    assert_eq!([fixture.get_committed_value("Notes"), fixture.get_committed_value("To")], ["draft", "ann"]);
}

#[test]
fn waiting_for_the_focus_polls_the_field_and_not_the_window() {
    let count_reads = |field: Control| {
        let fixture = Fixture::new([Control::button("Open"), field]);
        fixture.run_action(json!({"action": "focus", "name": "Field"})).assert_verified();
        fixture.lock_desktop().tree_reads.len()
    };
    let field = Control::text_box("Field", "");
    let (immediate_count, timeout_count) =
        (count_reads(field.clone()), count_reads(field.with_ignored_focus_request()));
    // One read follows the timeout, and the others belong to the click that then moves the focus.
    assert!(timeout_count <= immediate_count + 4, "{timeout_count} reads, and {immediate_count} without the timeout");
}
