//! The tasks of a first day on Windows, and the policy's rules for the same apps.

use deskhand_tests::{ScriptedApproval, TestEnvironment, json, wait_until};

use crate::apps::*;
use crate::replay::Replay;

#[test]
fn notepad_takes_chinese_text_and_its_late_dialog_is_reported() {
    let env = TestEnvironment::start();
    let mut replay = Replay::start(&env, &create_notepad());
    replay.run_action(json!({"action": "type", "name": "Text editor", "text": "你好 😀"})).assert_verified();
    assert_eq!(replay.app.get_text("Text editor"), "你好 😀");

    let apply_to_tooltip = |effect| json!({"do": "apply", "effects": [{"do": effect, "target": "TooltipHost"}]});
    replay.app.send_command(apply_to_tooltip("show"));
    wait_until("the popup is listed as a tooltip", || {
        replay.client.list_windows().iter().any(|window| window["kind"] == "tooltip")
    });
    replay.app.send_command(apply_to_tooltip("hide"));

    let reply =
        replay.run_action(json!({"action": "menu", "value": "File > Save as", "delivery": "foreground"})).assert_ok();
    let dialog = reply.get_array("opened").iter().find(|window| window["title"] == "Save as");
    let dialog = dialog.unwrap_or_else(|| panic!("no dialog in {reply}"))["window_id"].as_str().unwrap();
    replay
        .client
        .run_action(dialog, json!({"action": "set_value", "name": "File name:", "value": "笔记.txt"}))
        .assert_verified();
    replay.client.run_action(dialog, json!({"action": "click", "name": "Save", "role": "button"})).assert_ok();
    assert_eq!(replay.app.get_text("File name:"), "笔记.txt");
    assert_eq!(replay.app.count_events(json!({"event": "click", "name": "Save"})), 1);
}

#[test]
fn calculator_is_operated_by_pattern_and_by_real_clicks_under_its_input_pane() {
    let env = TestEnvironment::start();
    let mut replay = Replay::start(&env, &create_calculator());
    for name in ["Seven", "Multiply by", "Eight"] {
        replay.run_action(json!({"action": "click", "name": name})).assert_ok();
    }
    let equals = json!({"action": "click", "name": "Equals", "delivery": "foreground", "verify_text": "Display is 56"});
    replay.run_action(equals).assert_verified();
    assert_eq!(replay.app.count_events(json!({"event": "click", "source": "pattern"})), 3);
    assert_eq!(replay.app.count_events(json!({"event": "click", "source": "input", "name": "Equals"})), 1);
    assert_ne!(replay.app.count_events(json!({"event": "call", "method": "ElementFromPoint"})), 0);
}

#[test]
fn settings_expander_is_read_and_security_page_is_blocked() {
    let env = TestEnvironment::start();
    let mut replay = Replay::start(&env, &create_settings());
    replay.run_action(json!({"action": "check", "name": "Night light"})).assert_verified();
    assert_eq!(replay.app.get_last_value("toggle", "Night light"), true);
    replay.run_action(json!({"action": "click", "name": "Next page"})).assert_ok();
    assert!(!replay.run_action(json!({"action": "click", "name": "Reset PC"})).is_ok());
    assert!(!replay.observe_window().text.contains("Reset PC"));
    assert_eq!(replay.app.count_events(json!({"event": "click", "name": "Reset PC"})), 0);
}

#[test]
fn explorer_renames_a_file_and_its_commands_are_guarded() {
    let env = TestEnvironment::start();
    let mut replay = Replay::start(&env, &create_explorer(200));
    let observation = replay.observe_window().assert_text_contains("file 7.txt");
    let fields = observation.get_array("elements").iter().filter(|element| element["role"] == "textbox");
    assert_eq!(fields.map(|field| &field["name"]).collect::<Vec<_>>(), ["Address"], "{observation}");
    assert_eq!(observation.data()["truncated"], true, "{observation:#}");

    replay.run_action(json!({"action": "click", "name": "file 3.txt", "role": "listitem"})).assert_ok();
    replay.run_action(json!({"action": "key", "key": "Delete"})).assert_not_sent("APPROVAL_DENIED");
    replay.run_action(json!({"action": "key", "key": "F2"})).assert_ok();
    replay.run_action(json!({"action": "type", "text": "报告.txt\n"})).assert_ok();
    replay.client.find_elements(&replay.window, json!({"name": "报告.txt"})).get_element(json!({"role": "listitem"}));
    assert_eq!(replay.app.get_text("Name"), "报告.txt");
    assert_eq!(replay.app.count_events(json!({"event": "key_down", "value": 46})), 0);

    let create_navigation = |address: &str| json!({"action": "set_value", "name": "Address", "value": address});
    for command in
        ["cmd", "certutil -decode a b", r"C:\windows\system32\notepad", r"C:\Program Files\a.exe", "%ComSpec%"]
    {
        replay.run_action(create_navigation(command)).assert_not_sent("BLOCKED_APP");
    }
    for address in [r"C:\Program Files", "%TEMP%"] {
        replay.run_action(create_navigation(address)).assert_verified();
        assert_eq!(replay.app.get_text("Address"), address);
    }
}

#[test]
fn edge_reports_a_missing_page_and_its_form_is_filled() {
    let env = TestEnvironment::start();
    let mut replay = Replay::start(&env, &create_edge(3));
    replay.observe_window().assert_text_contains("has not exposed the page");
    replay.set_properties("RootWebArea", json!({"hidden": false}));
    // A status bubble opens first, and must not count as an open menu.
    let steps = json!([
        {"action": "click", "name": "Preview"},
        {"action": "set_value", "name": "Full name", "value": "李明"},
        {"action": "check", "name": "Newsletter"},
        {"action": "set_value", "name": "Comment", "value": "很好"},
    ]);
    replay.client.run_sequence(&replay.window, steps).assert_ok();
    for expected_event in [
        json!({"event": "click", "name": "Preview", "source": "pattern"}),
        json!({"event": "text", "name": "Full name", "value": "李明", "source": "pattern"}),
        json!({"event": "toggle", "name": "Newsletter", "value": true}),
        json!({"event": "text", "name": "Comment", "value": "很好", "source": "input"}),
    ] {
        assert_eq!(replay.app.count_events(expected_event.clone()), 1, "{expected_event}");
    }
    assert_eq!(replay.app.count_events(json!({"event": "key_down", "value": 27})), 0);
}

#[test]
fn excel_cells_are_set_and_read_by_address() {
    let env = TestEnvironment::start();
    let mut replay = Replay::start(&env, &create_excel());
    replay.run_action(json!({"action": "set_value", "name": "B7", "value": "42"})).assert_verified();
    assert_eq!(
        replay.app.count_events(json!({"event": "text", "name": "\"B\" 7", "value": "42", "source": "input"})),
        1
    );
    for (address, value) in [("B7", "42"), ("A35", "Item 35")] {
        replay
            .client
            .find_elements(&replay.window, json!({"name": address}))
            .get_element(json!({"name": address, "value": value}));
    }
}

#[test]
fn chat_app_without_a_tree_is_searched_and_restored_from_the_tray() {
    let env = TestEnvironment::start();
    let mut replay = Replay::start(&env, &create_chat_app());
    // The build for Wine has no OCR, so the policy asks about each action, and about launching by path.
    replay.client.scripted_approvals.extend([ScriptedApproval::Accept; 5]);
    replay.client.observe_window(&replay.window, json!({"screenshot": true})).assert_ok();
    replay.run_action(json!({"action": "click", "x": 100, "y": 75})).assert_ok();
    replay.run_action(json!({"action": "type", "text": "张"})).assert_ok();
    assert_eq!(replay.app.get_text("Search"), "张");
    let popup = replay.client.wait_for_window("Weixin");
    let windows = replay.client.list_windows();
    assert!(windows.iter().any(|window| window["window_id"] == popup && window["kind"] == "menu"), "{windows:?}");
    replay.client.observe_window(&popup, json!({"screenshot": true})).assert_ok();
    replay.client.run_action(&popup, json!({"action": "click", "x": 100, "y": 30})).assert_ok();
    replay.app.wait_for_event(json!({"event": "click", "name": "张三"}));

    // The icon is in the overflow area at first, and is shown the second time.
    for _ in 0..2 {
        replay.app.send_command(json!({"do": "apply", "effects": [{"do": "hide", "target": "微信"}]}));
        let launched = replay.client.call_tool("computer_launch_app", json!({"app": replay.program})).assert_ok();
        assert_eq!(launched.data()["pid"], replay.app.process.id(), "{launched}");
        assert_eq!(launched.get_array("windows")[0]["title"], "微信", "{launched}");
    }
    assert_eq!(replay.app.count_events(json!({"event": "click", "name": "显示隐藏的图标"})), 1);
}
