//! `open_url`, and waiting for the reaction of a web page.

use crate::harness::*;

fn open_browser(app: &str, controls: impl IntoIterator<Item = Control>) -> Fixture {
    let fixture = Fixture::new([]);
    fixture.lock_desktop().close_window("Form");
    fixture.lock_desktop().open_window(FakeWindow::new("Form", controls).with_app(app));
    fixture
}

fn create_page(url: &str, content: impl IntoIterator<Item = Control>) -> Control {
    Control::document("Shop", content).with_url(url)
}

fn create_open_url(url: &str) -> Value {
    json!({"action": "open_url", "value": url})
}

#[test]
fn change_outside_the_page_is_not_its_reaction_to_a_click() {
    let button = Control::button("Details").on_activate(|state| {
        state.append("Tabs", Control::text("Memory usage"));
        state.run_after(Duration::from_millis(200), |state| state.append("Shop", Control::button("Understood")));
    });
    let fixture = open_browser("firefox", [Control::group("Tabs", []), create_page("https://example.com/", [button])]);
    fixture.run_action(json!({"action": "click", "name": "Details"})).assert_text_contains("Understood");
}

#[test]
fn question_about_leaving_a_page_can_be_answered_while_its_navigation_is_pending() {
    let link = Control::button("Next").on_activate(|state| {
        state.set_state("Shop", NodeState::Busy, true);
        state.append("Content", Control::new(Role::Dialog, "Leave site?").with_children([Control::button("Stay")]));
        state.focus_control("Stay");
    });
    let fixture = open_browser("firefox", [Control::group("Content", [create_page("https://example.com/", [link])])]);
    fixture.run_action(json!({"action": "click", "name": "Next"})).assert_text_contains("Stay").assert_omits("loading");
    fixture.run_action(json!({"action": "click", "name": "Stay"})).assert_ok();
}

#[test]
fn url_is_entered_in_the_address_bar_and_its_page_is_awaited() {
    let focus_command =
        Control::button("Location").with_shortcut("cmd+l").on_activate(|state| state.focus_control("Address"));
    let address_bar = Control::text_box("Address", "").on_activate(|state| {
        state.run_after(Duration::from_secs(2), |state| {
            state.remove("Shop");
            state.append("Content", create_page("https://example.com/a%20b", [Control::text("Order history")]));
        });
    });
    let content = Control::group("Content", [create_page("https://example.com/", [])]);
    let fixture = open_browser("firefox", [focus_command, address_bar, content]);
    fixture
        .run_action(create_open_url("https://example.com/a b"))
        .assert_outcome("sent")
        .assert_text_contains("Order history");
    assert_eq!(fixture.get_committed_value("Address"), "https://example.com/a%20b");
}

#[test]
fn open_url_refuses_other_schemes_other_apps_and_a_blocked_page() {
    let fixture = open_browser("firefox", [create_page("https://example.com/", [])]);
    for url in ["example.com", "javascript://%0Aalert(1)", "file:///etc/hosts", "https://example.com/\nx", "https://"] {
        fixture.run_action(create_open_url(url)).assert_not_sent("INVALID_ARGS");
    }
    for (app, page_url, code) in
        [("notes", "https://example.com/", "NOT_SUPPORTED"), ("chromium", "chrome://inspect/", "BLOCKED_APP")]
    {
        let fixture = open_browser(app, [create_page(page_url, [])]);
        fixture.run_action(create_open_url("https://example.com/")).assert_not_sent(code);
    }
}
