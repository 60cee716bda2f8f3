//! Each control pattern, and the known irregularities of providers.

use deskhand_tests::{TestEnvironment, Value, json};

use crate::apps::create_explorer;
use crate::replay::{Replay, create_button, create_dump, create_element, create_window};

const E_FAIL: u32 = 0x8000_4005;

fn create_form() -> Value {
    let get_bounds = |row: i32| [20, 50 + 36 * row, 300, 30];
    let open_dialog = json!([{"do": "show", "target": "Details", "modal": true}, {"do": "block", "target": "Form"}]);
    // Windows reports these defaults for the properties of patterns that an element lacks.
    let defaults = json!({"ToggleToggleState": 2, "ValueIsReadOnly": true, "ExpandCollapseExpandCollapseState": 3});
    let children = vec![
        create_element("Button", "Press", "Invoke", get_bounds(0), defaults),
        create_element("Button", "Legacy", "", get_bounds(1), json!({"LegacyIAccessibleDefaultAction": "Press"})),
        create_element("CheckBox", "Option", "Toggle", get_bounds(2), json!({"ToggleToggleState": 0})),
        create_element("RadioButton", "Choice", "SelectionItem", get_bounds(3), json!({})),
        create_element(
            "Group",
            "Section",
            "ExpandCollapse",
            get_bounds(4),
            json!({"ExpandCollapseExpandCollapseState": 0}),
        ),
        create_element("Slider", "Volume", "RangeValue", get_bounds(5), json!({"RangeValueValue": 1.5})),
        create_element("Edit", "Field", "Value Text", get_bounds(6), json!({"ValueValue": "old"})),
        create_element("Edit", "Notes", "Text", get_bounds(7), json!({"ValueValue": "one 😀 two"})),
        create_element("Edit", "Secret", "Value", get_bounds(8), json!({"ValueValue": "hunter2", "IsPassword": true})),
        create_element("Button", "Failing", "Invoke", get_bounds(9), json!({"errors": {"Invoke": E_FAIL}})),
        create_button("Show details", get_bounds(10), open_dialog),
    ];
    let close = vec![create_button("Close", get_bounds(0), json!([{"do": "hide", "target": "Details"}]))];
    let dialog = json!({"owner": "Form", "hidden": true, "size": [400, 200]});
    create_dump(
        "form",
        [
            create_window("Form", "Form", "DirectUI", children, json!({})),
            create_window("Form", "Details", "DirectUI", close, dialog),
        ],
    )
}

#[test]
fn each_pattern_reaches_the_provider_in_the_background() {
    let env = TestEnvironment::start();
    let mut replay = Replay::start(&env, &create_form());
    let observation = replay.observe_window().assert_text_contains("one 😀 two");
    assert_eq!(
        observation.get_element(json!({"name": "Press"}))["states"].as_array().map_or(0, Vec::len),
        0,
        "{observation}"
    );
    observation.get_element(json!({"name": "Volume", "value": "1.5"}));
    for (action, name, value, event, expected_value) in [
        ("click", "Press", None, "click", json!(null)),
        ("click", "Legacy", None, "click", json!(null)),
        ("check", "Option", None, "toggle", json!(true)),
        ("check", "Choice", None, "select", json!(true)),
        ("expand", "Section", None, "expand", json!(true)),
        ("collapse", "Section", None, "expand", json!(false)),
        ("set_value", "Volume", Some("7.5"), "value", json!(7.5)),
        ("set_value", "Field", Some("新 😀"), "text", json!("新 😀")),
        ("set_value", "Field", Some(""), "text", json!("")),
    ] {
        let reply =
            replay.run_action(json!({"action": action, "name": name, "value": value, "delivery": "background"}));
        assert_eq!(reply.outcome(), if action == "click" { "sent" } else { "verified" }, "{reply}");
        let expected_event = json!({"event": event, "name": name, "value": expected_value, "source": "pattern"});
        assert_eq!(replay.app.count_events(expected_event), 1, "{reply}");
    }
    replay.run_action(json!({"action": "select_text", "name": "Notes", "text": "two"})).assert_verified();
    replay.run_action(json!({"action": "type", "text": "二"})).assert_ok();
    assert_eq!(replay.app.get_text("Notes"), "one 😀 二");
    assert!(!replay.client.transcript.contains("hunter2"));
}

#[test]
fn virtualized_list_is_scrolled_and_searched_in_the_background() {
    let env = TestEnvironment::start();
    let mut replay = Replay::start(&env, &create_explorer(200));
    let scroll =
        json!({"action": "scroll", "name": "Items View", "direction": "down", "amount": 2, "delivery": "background"});
    replay.run_action(scroll).assert_ok();
    assert_eq!(replay.app.get_last_value("scroll", "Items View"), 120);
    let found = replay.client.find_elements(&replay.window, json!({"name": "file 90.txt"}));
    let placeholder = found.get_element(json!({"role": "listitem", "name": "file 90.txt"}))["ref"].clone();
    let missing = replay.client.find_elements(&replay.window, json!({"name": "file 900.txt", "source": "tree"}));
    assert_eq!((missing.get_array("matches").len(), &missing.data()["truncated"]), (0, &json!(true)), "{missing:#}");
    assert_eq!(replay.app.get_last_value("scroll", "Items View"), 120);
    replay.run_action(json!({"action": "select", "ref": placeholder, "delivery": "background"})).assert_verified();
    assert_eq!(replay.app.get_last_value("select", "file 90.txt"), true);
    replay.app.take_events();

    let create_selection = |name| json!({"action": "select", "name": name, "delivery": "background"});
    replay.run_action(create_selection("file 150.txt")).assert_verified();
    replay.run_action(create_selection("file 900.txt")).assert_not_sent("ELEMENT_NOT_FOUND");
    assert_eq!(replay.app.count_events(json!({"event": "select"})), 1);
    assert_eq!(replay.app.get_last_value("select", "file 150.txt"), true);
    assert_eq!(replay.app.count_events(json!({"event": "call", "method": "Realize"})), 1);
}

#[test]
fn failing_vanished_and_blocking_providers_are_reported() {
    let env = TestEnvironment::start();
    let mut replay = Replay::start(&env, &create_form());
    let reply = replay.run_action(json!({"action": "click", "name": "Failing"}));
    assert_eq!((reply.is_ok(), reply.outcome()), (false, "uncertain"), "{reply}");

    let button = replay.observe_window().get_element(json!({"name": "Press"}))["ref"].clone();
    replay.set_properties("Press", json!({"hidden": true}));
    replay.run_action(json!({"action": "click", "ref": button})).assert_not_sent("STALE_REF");
    assert_eq!(replay.app.count_events(json!({"event": "click"})), 0);

    let reply = replay.run_action(json!({"action": "click", "name": "Show details"})).assert_ok();
    let dialog = reply.get_array("opened")[0]["window_id"].as_str().unwrap();
    replay.client.run_action(dialog, json!({"action": "click", "name": "Close"})).assert_ok();
    assert_eq!(replay.app.count_events(json!({"event": "click"})), 2);
}
