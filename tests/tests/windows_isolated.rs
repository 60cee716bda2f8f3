//! An isolated Windows desktop. Wine permanently routes input to the newest desktop, so this is a separate binary.

#![cfg(windows)]

use deskhand_tests::windows::{get_fixture_path, is_wine};
use deskhand_tests::{EventLog, McpClient, TestEnvironment, json};

#[test]
fn isolated_desktop_accepts_input_and_outlives_its_engine() {
    let env = TestEnvironment::start();
    let connect_client = || env.connect_client_with("approval = 'never'\nidleTimeoutMs = 30000");
    let call_clipboard =
        |client: &mut McpClient, arguments| client.call_tool("computer_clipboard", arguments).assert_ok();
    let (mut client, path) = (connect_client(), env.get_path("log.jsonl"));
    let mut log = EventLog::open(&path);
    call_clipboard(&mut client, json!({"op": "write", "text": "the user's"}));
    client.call_tool("computer_desktop", json!({"op": "start", "name": "nul"})).assert_ok();
    let launch = json!({"app": get_fixture_path(), "args": [path], "desktop": "nul"});
    let launched = client.call_tool("computer_launch_app", launch).assert_ok();
    assert_eq!(launched.get_array("windows")[0]["desktop"], "nul", "{launched:#}");

    drop(client);
    let mut client = connect_client();
    let window = client.wait_for_window_with("Fixture Win32", "Press");
    client.run_action(&window, json!({"action": "set_value", "name": "Second", "value": "隔离 😀"})).assert_verified();
    log.wait_for_event(json!({"event": "text", "name": "Second", "value": "隔离 😀"}));
    client.run_action(&window, json!({"action": "click", "name": "Press", "delivery": "foreground"})).assert_ok();
    log.wait_for_event(json!({"event": "click", "name": "Press"}));
    client
        .run_action(&window, json!({"action": "type", "name": "Notes", "text": "一\ntwo", "delivery": "foreground"}))
        .assert_verified();
    log.wait_for_event(json!({"event": "text", "name": "Notes", "value": "一\ntwo"}));
    client.run_action(&window, json!({"action": "double_click", "name": "Pad"})).assert_ok();
    log.wait_for_event(json!({"event": "double"}));
    assert!(
        client
            .observe_window(&window, json!({"screenshot": true}))
            .decode_image()
            .pixels()
            .any(|pixel| pixel.0 == [255; 3])
    );

    call_clipboard(&mut client, json!({"op": "write", "text": "private", "desktop": "nul"}));
    client.run_action(&window, json!({"action": "key", "name": "Field", "key": "ctrl+v"})).assert_ok();
    log.wait_for_event(json!({"event": "text", "name": "Field", "value": "private"}));
    // A chord that cannot be delivered must not arrive as its bare letter.
    let reply =
        client.run_action(&window, json!({"action": "key", "key": "ctrl+q"})).assert_error_code("NOT_SUPPORTED");
    client.observe_window(&window, json!({})).get_element(json!({"name": "Field", "value": "private"}));
    assert_ne!(reply.outcome(), "sent");
    // A menu shortcut is sent as its menu command if the menu is readable, which it is not under Wine.
    let save = client.run_action(&window, json!({"action": "key", "key": "ctrl+s"}));
    if is_wine() {
        save.assert_error_code("NOT_SUPPORTED");
    } else {
        log.wait_for_event(json!({"event": "menu", "name": "Save"}));
    }
    client.observe_window(&window, json!({})).get_element(json!({"name": "Field", "value": "private"}));

    // The button that a killed engine held is released without another engine.
    log.take_events();
    let steps = json!([{"action": "mouse_down", "name": "Pad"}, {"action": "wait", "ms": 40000}]);
    let _pending = client.start_call("computer_sequence", json!({"window_id": window, "steps": steps}));
    log.wait_for_event(json!({"event": "down"}));
    client.process.kill_and_wait();
    log.wait_for_event(json!({"event": "up"}));

    let mut client = connect_client();
    client.call_tool("computer_desktop", json!({"op": "stop", "name": "nul"})).assert_ok();
    log.wait_for_event(json!({"event": "close"}));
    assert_eq!(
        client.call_tool("computer_desktop", json!({"op": "list"})).assert_ok().get_array("desktops"),
        [] as [serde_json::Value; 0]
    );
    let text = deskhand_tests::windows::read_clipboard_text();
    assert_eq!(text, "the user's");
}

#[test]
fn launched_app_gets_the_users_environment_without_the_hosts_variables() {
    deskhand_tests::windows::assert_launch_environment(&TestEnvironment::start(), Some("work"));
}

#[test]
fn browser_on_an_isolated_desktop_gets_a_pipe_and_a_private_profile() {
    let env = TestEnvironment::start();
    let program = env.write_file("msedge.exe", std::fs::read(get_fixture_path()).unwrap());
    let (mut client, path) = (env.connect_client_with("approval = 'never'"), env.get_path("log.jsonl"));
    let mut log = EventLog::open(&path);
    client.call_tool("computer_desktop", json!({"op": "start", "name": "web"})).assert_ok();
    client.call_tool("computer_launch_app", json!({"app": program, "args": [path], "desktop": "web"})).assert_ok();
    let pipe = log.wait_for_event(json!({"event": "pipe"}));
    assert_eq!(pipe["arguments"].to_string().matches("--user-data-dir=").count(), 1, "{pipe}");
    let window = client.wait_for_window_with("Fixture Win32", "Press");
    let open_url = json!({"action": "open_url", "value": "https://example.com/report"});
    client.run_action(&window, open_url).assert_ok().assert_text_contains("报告.csv");
    log.wait_for_event(json!({"event": "navigate", "value": "https://example.com/report"}));
    client.call_tool("computer_desktop", json!({"op": "stop", "name": "web"})).assert_ok();
}
