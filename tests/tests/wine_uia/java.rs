//! The Java Access Bridge provider, against a stand-in for the bridge's client library.

use deskhand_tests::{TestEnvironment, Value, json, wait_until};

use crate::replay::*;

fn create_component(role: &str, name: &str, bounds: [i32; 4], fields: Value) -> Value {
    merge_fields(create_element("Button", name, "", bounds, fields), json!({"java_role": role}))
}

fn create_swing_app(libraries: &[&str]) -> Value {
    let get_bounds = |row: i32| [20, 50 + 40 * row, 300, 30];
    let create_field = |role, name, row, text: &str| {
        create_component(role, name, get_bounds(row), json!({"java_states": "editable,focusable", "ValueValue": text}))
    };
    let create_row =
        |index: i32| create_component("label", &format!("Row {index}"), [400, 50 + 20 * index, 200, 20], json!({}));
    let list = create_component(
        "list",
        "Rows",
        [400, 50, 200, 8000],
        json!({"children": Vec::from_iter((0..400).map(create_row))}),
    );
    let viewport = create_component("viewport", "", [400, 50, 200, 60], json!({"children": [list]}));
    let cells = ["Paint", "Sand"].map(|name| create_component("label", name, [0; 4], json!({})));
    let table = json!({"GridRowCount": 2, "GridColumnCount": 1, "java_selected_index": 1, "children": cells});
    let children = vec![
        create_field("text", "Field", 0, "old"),
        create_field("text", "Notes", 1, &("长".repeat(5000) + " end")),
        create_field("password text", "Key", 2, "hunter2"),
        create_component("check box", "Option", get_bounds(3), json!({"patterns": ["Toggle"]})),
        create_component("scroll pane", "", [400, 50, 200, 60], json!({"children": [viewport]})),
        create_component("table", "Tasks", [400, 200, 200, 40], table),
        create_component("push button", "First", get_bounds(4), json!({})),
        create_component("push button", "Second", get_bounds(5), json!({})),
    ];
    let mut window = create_window("SunAwtFrame", "Swing", "Win32", children, json!({}));
    window["root"]["opaque"] = true.into();
    merge_fields(create_dump("javaw", [window]), json!({"libraries": libraries}))
}

#[test]
fn swing_window_is_read_and_operated_without_exposing_its_password() {
    let env = TestEnvironment::start();
    let mut replay = Replay::start(&env, &create_swing_app(&["javaaccessbridge.dll", "WindowsAccessBridge-64.dll"]));
    // Loading the library can outlast one read.
    wait_until("the bridge to connect", || replay.observe_window().text.contains("Row 2"));
    let observation = replay.observe_window().assert_text_contains("Row 2").assert_text_contains("397");
    assert_eq!(replay.app.count_events(json!({"event": "call", "name": "Row 333"})), 0);
    observation.get_element(json!({"role": "cell", "name": "Sand", "states": ["selected"]}));
    let [notes, button] = ["Notes", "First"].map(|name| observation.get_element(json!({"name": name}))["ref"].clone());
    replay
        .client
        .find_elements(&replay.window, json!({"ref": notes, "max_tokens": 10_000}))
        .assert_text_contains("长 end");

    replay.set_properties("First", json!({"hidden": true}));
    replay.run_action(json!({"action": "click", "ref": button})).assert_not_sent("STALE_REF");
    replay.run_action(json!({"action": "set_value", "name": "Field", "value": "值"})).assert_verified();
    assert_eq!(replay.app.get_text("Field"), "值");
    replay.run_action(json!({"action": "check", "name": "Option"})).assert_verified();
    assert_eq!(replay.app.count_events(json!({"event": "toggle", "source": "input"})), 1);
    assert_eq!(replay.app.count_events(json!({"event": "click", "name": "Second"})), 0);

    replay.run_action(json!({"action": "set_value", "name": "Key", "value": "x"})).assert_not_sent("PASSWORD_FIELD");
    assert_eq!(replay.app.count_events(json!({"event": "call", "method": "GetJavaText", "name": "Key"})), 0);
    assert!(!replay.client.transcript.contains("hunter2"));

    replay.set_properties("Field", json!({"unresponsive": true}));
    let observation = replay.observe_window().assert_text_contains("did not answer");
    assert_eq!(observation.data()["truncated"], true, "{observation:#}");
}

#[test]
fn app_without_the_bridge_says_how_to_enable_it() {
    let env = TestEnvironment::start();
    Replay::start(&env, &create_swing_app(&[])).observe_window().assert_text_contains("--enable-accessibility");
}
