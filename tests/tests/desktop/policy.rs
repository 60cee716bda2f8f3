//! No route activates a risky command without approval.

use std::time::Duration;

use deskhand_tests::*;

fn open_destructive_fixture(env: &TestEnvironment, client: &mut McpClient) -> (FixtureApp, String) {
    let mut app = FixtureApp::start_script(env, "destructive_commands.py", &[]);
    let window = client.wait_for_window_with("Risky fixture", "Before");
    app.take_events();
    (app, window)
}

fn count_clicks(app: &mut FixtureApp, name: &str) -> usize {
    app.count_events(json!({"event": "click", "name": name}))
}

pub fn create_click(name: &str) -> Value {
    json!({"action": "click", "role": "button", "name": name})
}

pub fn create_key_press(chord: &str) -> Value {
    json!({"action": "key", "key": chord})
}

/// Returns the center of button `name` in the coordinates of the current view state.
fn get_button_center(client: &mut McpClient, window: &str, name: &str) -> (i64, i64) {
    let found = client.find_elements(window, json!({"name": name, "role": "button"})).assert_ok();
    let part = |part: &str| found.get_array("matches")[0]["bounds"][part].as_f64().unwrap() as i64;
    (part("x") + part("width") / 2, part("y") + part("height") / 2)
}

/// Returns each way to activate button `name`, as its setup steps and its final step.
fn list_activation_routes(client: &mut McpClient, window: &str, name: &str) -> Vec<(Vec<Value>, Value)> {
    let (tab_count, mnemonic, accelerator) =
        if name == "Delete" { (1, "alt+d", "ctrl+k") } else { (2, "alt+p", "ctrl+j") };
    let found =
        client.find_elements(window, json!({"name": name, "role": "button"})).get_array("matches")[0]["ref"].clone();
    let (x, y) = get_button_center(client, window, name);
    let focus = |name: &str| json!({"action": "focus", "name": name});
    let create_tab_steps = || vec![focus("Before"), json!({"action": "key", "key": "Tab", "count": tab_count})];
    vec![
        (vec![], json!({"action": "click", "x": x, "y": y})),
        (vec![], json!({"action": "drag", "ref": found, "to_ref": found})),
        (vec![], json!({"action": "click", "ref": found})),
        (vec![], json!({"action": "double_click", "ref": found, "delivery": "foreground"})),
        (vec![], create_click(name)),
        (vec![], json!({"action": "perform", "ref": found, "value": "click"})),
        (vec![], json!({"action": "menu", "value": format!("File > {name}")})),
        (create_tab_steps(), create_key_press("space")),
        (create_tab_steps(), create_key_press("KP_Enter")),
        (create_tab_steps(), json!({"action": "type", "text": " "})),
        (vec![focus("Before")], json!({"action": "type", "text": "\t".repeat(tab_count) + " "})),
        (vec![focus("Field")], create_key_press("Return")),
        (vec![], json!({"action": "type", "name": "Field", "text": "a\n"})),
        (vec![focus("Field")], create_key_press(mnemonic)),
        (vec![focus("Field")], create_key_press(accelerator)),
    ]
}

#[test]
fn no_route_activates_risky_button_without_approval() {
    let env = TestEnvironment::start();
    let mut client = env.connect_client();
    let (mut app, window) = open_destructive_fixture(&env, &mut client);
    for (name, code) in [("Delete", "APPROVAL_DENIED"), ("支付", "BLOCKED_LABEL")] {
        app.send_command(json!({"do": "default", "name": name}));
        for (setup_steps, final_step) in list_activation_routes(&mut client, &window, name) {
            setup_steps.into_iter().for_each(|step| drop(client.run_action(&window, step).assert_ok()));
            client.run_action(&window, final_step).assert_error_code(code);
        }
        let create_button_action = |action: &str| json!({"action": action, "role": "button", "name": name});
        let mnemonic = if name == "Delete" { "d" } else { "p" };
        let create_key_down = |key: &str| json!({"action": "key_down", "key": key});
        for steps in [
            json!([create_click("Before"), create_click(name)]),
            json!([create_button_action("mouse_down"), {"action": "mouse_up"}]),
            json!([create_key_down("alt"), create_key_press(mnemonic)]),
            json!([create_button_action("focus"), create_key_down("space")]),
        ] {
            client.run_sequence(&window, steps).assert_error_code(code);
        }
        assert_eq!(count_clicks(&mut app, name), 0, "{name}");
    }
}

/// Control for the test above, which would also pass if the routes activated nothing.
#[test]
fn every_route_activates_button_when_policy_allows() {
    let env = TestEnvironment::start();
    let mut client = env.connect_client_with("policy.irreversibleMode = 'allow'");
    let (mut app, window) = open_destructive_fixture(&env, &mut client);
    app.send_command(json!({"do": "default", "name": "Delete"}));
    for (setup_steps, final_step) in list_activation_routes(&mut client, &window, "Delete") {
        setup_steps.into_iter().for_each(|step| drop(client.run_action(&window, step).assert_ok()));
        client.run_action(&window, final_step).assert_ok();
        app.wait_for_event(json!({"event": "click", "name": "Delete"}));
        app.take_events();
    }
}

#[test]
fn chat_boxes_lists_and_dialogs_require_approval() {
    let env = TestEnvironment::start();
    let mut client = env.connect_client();
    let (mut app, window) = open_destructive_fixture(&env, &mut client);
    client
        .run_action(&window, json!({"action": "type", "name": "Message", "text": "你好\n"}))
        .assert_error_code("APPROVAL_DENIED");
    client.run_action(&window, create_key_press("Return")).assert_not_sent("APPROVAL_DENIED");
    assert!(
        ["Send", "你好", "Risky fixture"].iter().all(|part| client.approval_prompts[1].contains(part)),
        "{:?}",
        client.approval_prompts
    );
    client.run_action(&window, json!({"action": "click", "name": "report.txt", "delivery": "foreground"})).assert_ok();
    client.run_action(&window, create_key_press("Delete")).assert_not_sent("APPROVAL_DENIED");
    client
        .run_sequence(&window, json!([create_click("Tidy"), create_click("OK")]))
        .assert_error_code("APPROVAL_DENIED");
    assert_eq!(app.count_events(json!({"event": "click"})), 0);

    // One approval covers the command and the confirmation dialog that it opens.
    let dialog = client.wait_for_window("Tidy up");
    client.run_action(&dialog, create_click("Cancel")).assert_ok();
    client.scripted_approvals.push_back(ScriptedApproval::Accept);
    client.run_sequence(&window, json!([create_click("Erase"), create_click("OK")])).assert_ok();
    app.wait_for_event(json!({"event": "click", "name": "OK"}));
}

#[test]
fn web_page_is_evaluated_by_visible_content_and_console_is_blocked() {
    let env = TestEnvironment::start();
    let mut client = env.connect_client();
    let mut app =
        FixtureApp::start_page(&env, Toolkit::Chromium, include_str!("../../fixtures/destructive_commands.html"));
    let page = client.wait_for_window_with("Risky page", "Tidy");
    // DevTools would insert the line break of a multi-line field as text, which sends nothing.
    let keystrokes = real_apps::is_devtools_requested();
    let create_typing = |name: &str| json!({"action": "type", "name": name, "text": "a\n", "keystrokes": keystrokes});
    client.run_action(&page, json!({"action": "click", "name": "立即支付"})).assert_not_sent("BLOCKED_LABEL");
    client.run_action(&page, create_click("Tidy")).assert_ok();
    for action in [
        create_typing("Street"),
        json!({"action": "click", "name": "删除", "exact": true}),
        create_click("确定"),
        create_typing("Chat"),
    ] {
        client.run_action(&page, action).assert_error_code("APPROVAL_DENIED");
    }
    assert_eq!(app.count_events(json!({"event": "risky"})), 0);

    // The page's field still reports the focus after the console has taken it.
    client.run_action(&page, create_key_press("F12")).assert_ok();
    wait_until("the console to take the focus", || {
        client
            .observe_window(&page, json!({}))
            .text
            .lines()
            .any(|line| line.contains("blocked") && line.contains("focused"))
    });
    client.run_action(&page, json!({"action": "type", "text": "1+1"})).assert_not_sent("BLOCKED_APP");
}

#[test]
fn approval_requires_timely_acceptance_for_unchanged_button() {
    let env = TestEnvironment::start();
    let mut short_timeout_client = env.connect_client_with("approvalTimeoutMs = 300");
    let (mut app, window) = open_destructive_fixture(&env, &mut short_timeout_client);
    for answer in
        [ScriptedApproval::Decline, ScriptedApproval::Cancel, ScriptedApproval::Error, ScriptedApproval::Defer]
    {
        short_timeout_client.scripted_approvals.push_back(answer);
        short_timeout_client.run_action(&window, create_click("Delete")).assert_not_sent("APPROVAL_DENIED");
    }
    short_timeout_client.answer_deferred_prompts(ScriptedApproval::Accept);
    short_timeout_client.run_action(&window, create_click("Delete")).assert_not_sent("APPROVAL_DENIED");

    let mut client = env.connect_client();
    let window = client.wait_for_window("Risky fixture");
    let button =
        client.find_elements(&window, json!({"name": "Delete", "role": "button"})).get_array("matches")[0]["ref"]
            .clone();
    client.scripted_approvals.push_back(ScriptedApproval::Defer);
    let pending = client.start_call("computer_action", json!({"action": "click", "ref": button}));
    client.process_messages_until("the approval prompt", |client| !client.approval_prompts.is_empty());
    app.send_command(json!({"do": "rename", "name": "Delete", "to": "Delete everything"}));
    client.answer_deferred_prompts(ScriptedApproval::Accept);
    assert!(!client.wait_for_reply(pending).is_ok());
    assert_eq!(count_clicks(&mut app, "Delete"), 0);

    client.scripted_approvals.push_back(ScriptedApproval::Accept);
    client.run_action(&window, create_click("Delete everything")).assert_ok();
    app.wait_for_event(json!({"event": "click", "name": "Delete"}));
}

#[test]
fn approval_dialog_accepts_only_physical_input() {
    let env = TestEnvironment::start();
    let (user, mut other) = (SimulatedUser::connect(&env), env.connect_client_with("requestTimeoutMs = 5000"));
    let mut client = McpClient::spawn(env.create_deskhand_command("").args(["mcp", "--structured"]));
    client.initialize(json!({}));
    let (mut app, window) = open_destructive_fixture(&env, &mut client);
    let same_window = other.wait_for_window("Risky fixture");
    for (answer, is_accepted) in [(keycode::N, false), (keycode::Y, true)] {
        let mut arguments = create_click("Delete");
        arguments["window_id"] = window.as_str().into();
        let pending = client.start_call("computer_action", arguments);
        let dialog = wait_for("the approval dialog", || {
            other.list_windows().into_iter().find(|window| window["blocked"] == true)
        });
        if !is_accepted {
            other
                .run_action(dialog["window_id"].as_str().unwrap(), create_key_press("y"))
                .assert_not_sent("BLOCKED_APP");
            assert_eq!(other.run_action(&same_window, create_key_press("y")).outcome(), "not_sent");
            assert!(env.create_command("xdotool").args(["key", "y"]).status().unwrap().success());
            assert!(poll_until(Duration::from_secs(1), || client.is_finished(&pending).then_some(())).is_none());
        }
        wait_for("the call to finish", || {
            user.press_key(answer);
            poll_until(Duration::from_secs(2), || client.is_finished(&pending).then_some(()))
        });
        assert_eq!(
            (client.wait_for_reply(pending).is_ok(), count_clicks(&mut app, "Delete")),
            (is_accepted, usize::from(is_accepted))
        );
        wait_until("the approval dialog to close", || {
            other.list_windows().iter().all(|window| window["blocked"] == false)
        });
    }
}

#[test]
fn terminal_is_excluded_from_reads_input_and_screenshots() {
    let env = TestEnvironment::start();
    let mut client = env.connect_client_with("approval = 'never'");
    let _terminal = env.spawn_app(env.create_command("xterm").args(["-T", "notes.txt", "-bg", "red", "-e", "cat"]));
    let listed =
        wait_for("the terminal", || client.list_windows().into_iter().find(|window| window["blocked"] == true));
    let window = listed["window_id"].as_str().unwrap();
    client.observe_window(window, json!({"screenshot": true})).assert_error_code("BLOCKED_APP");
    client.run_action(window, json!({"action": "type", "text": "a"})).assert_not_sent("BLOCKED_APP");
    let screen = client
        .call_tool("computer_observe", json!({"screen": "real", "screenshot": true, "ocr": false}))
        .assert_ok()
        .decode_image();
    assert!(!screen.pixels().any(|pixel| pixel.0 == [255, 0, 0]));
    let get_bound = |key: &str| listed["bounds"][key].as_u64().unwrap() as u32;
    assert_eq!(
        screen.get_pixel(get_bound("x") + get_bound("width") / 4, get_bound("y") - 10).0,
        [0; 3],
        "its title bar shows"
    );
    assert!(!client.transcript.contains("notes.txt"));
}

#[test]
fn icon_only_and_checkout_buttons_are_stopped_and_a_dragged_row_is_not() {
    let env = TestEnvironment::start();
    let mut client = env.connect_client();
    let body = r#"<style>button { min-width: 40px; height: 30px }</style>
        <button id="deleteRow" data-name="id"></button><button class="bi bi-trash3" data-name="class"></button>
        <button data-name="emoji">🚮</button><button data-name="unidentified"></button>
        <button data-name="order">Submit your order</button><button data-name="price">Rent for €3.99</button>
        <button id="zoomIn" data-name="harmless"></button>
        <p draggable="true" onclick="">Share budget</p><p style="height: 60px">Done column</p>
        <script>for (const button of document.querySelectorAll("button"))
            button.onclick = () => logEvent("click", button.dataset.name)</script>"#;
    let mut app = FixtureApp::start_inline_page(&env, Toolkit::Chromium, "Icons", body);
    let window = client.wait_for_window_with("Icons", "Done column");
    let buttons = client.find_elements(&window, json!({"role": "button"})).assert_ok();
    let codes = [["APPROVAL_DENIED"; 4].as_slice(), &["BLOCKED_LABEL"; 2]].concat();
    // The browser's own buttons are among the matches.
    let order_index = buttons.get_array("matches").iter().position(|button| button["name"] == "Submit your order");
    let [stopped @ .., harmless] = buttons.get_array("matches")[order_index.unwrap() - 4..].first_chunk::<7>().unwrap();
    for (button, code) in stopped.iter().zip(codes) {
        client.run_action(&window, json!({"action": "click", "ref": button["ref"]})).assert_not_sent(code);
    }
    client.run_action(&window, json!({"action": "click", "ref": harmless["ref"]})).assert_ok();
    app.wait_for_event(json!({"event": "click", "name": "harmless"}));
    assert_eq!(app.count_events(json!({"event": "click"})), 1);
    client.run_action(&window, json!({"action": "drag", "name": "Share budget", "to_name": "Done column"})).assert_ok();
}

#[test]
fn message_box_asks_before_overwriting_discarding_and_in_an_unsupported_language() {
    let env = TestEnvironment::start();
    let mut client = env.connect_client();
    let script = r#"
        boxes = []
        def show_box(title, text, buttons):
            box = QtWidgets.QMessageBox(QtWidgets.QMessageBox.Warning, title, text)
            for label in buttons:
                box.addButton(label, QtWidgets.QMessageBox.ActionRole)
            box.buttonClicked.connect(lambda button: log_event("click", button.text()))
            boxes.append(box)
            box.show()
        commands["show_box"] = show_box
        ui.show_window("Message boxes", ui.create_button("Idle"))"#;
    let mut app = FixtureApp::start_inline_script(&env, Toolkit::Qt, script);
    for (title, text, harmful, harmless) in [
        ("First", "report.pdf already exists. Replace it?", "Yes", "No"),
        ("Second", "Do you want to save the drawing?", "No", "Yes"),
        ("Third", "Haluatko poistaa valitut viestit?", "Kyllä", "Ei"),
    ] {
        app.send_command(json!({"do": "show_box", "title": title, "text": text, "buttons": [harmful, harmless]}));
        let dialog = client.wait_for_window_with(title, harmless);
        app.take_events();
        client.run_action(&dialog, create_click(harmful)).assert_not_sent("APPROVAL_DENIED");
        client.run_action(&dialog, create_click(harmless)).assert_ok();
        app.wait_for_event(json!({"event": "click", "name": harmless}));
        assert_eq!(count_clicks(&mut app, harmful), 0, "{text}");
    }
}

fn generate_report() -> String {
    (0..400).map(|index| format!("Finding {index} of the annual report\n")).collect()
}

/// Selects everything, and asserts that each way of removing the selection needs approval.
fn assert_removal_needs_approval(client: &mut McpClient, window: &str) {
    client.run_action(window, create_key_press("ctrl+a")).assert_ok();
    let keys = ["Delete", "Backspace", "ctrl+x", "ctrl+v"].map(create_key_press);
    for action in keys.into_iter().chain([json!({"action": "menu", "value": "Edit > Cut"})]) {
        client.run_action(window, action).assert_error_code("APPROVAL_DENIED");
    }
}

#[test]
fn removing_a_long_text_needs_approval_unless_the_caller_wrote_it() {
    let env = TestEnvironment::start();
    let mut client = env.connect_client();
    let path = env.write_file("annual.txt", generate_report());
    let _editor = env.spawn_app(real_apps::create_featherpad_command(&env).arg(&path));
    let window = client.wait_for_window_with("annual.txt", "Reload");
    let create_set_value = |value: &str| json!({"action": "set_value", "role": "textbox", "index": 0, "value": value});
    client.run_action(&window, create_set_value("x")).assert_not_sent("APPROVAL_DENIED");
    assert_removal_needs_approval(&mut client, &window);
    client.run_action(&window, json!({"action": "type", "text": "x"})).assert_not_sent("APPROVAL_DENIED");

    client.scripted_approvals.push_back(ScriptedApproval::Accept);
    client.run_action(&window, create_set_value(&generate_report().replace("Finding", "Draft"))).assert_ok();
    client.run_sequence(&window, json!([create_set_value("short"), create_key_press("ctrl+s")])).assert_ok();
    wait_until("the file to be saved", || std::fs::read_to_string(&path).unwrap().trim() == "short");
}

#[test]
fn removing_many_paragraphs_or_cells_in_libreoffice_needs_approval() {
    let env = TestEnvironment::start();
    let mut client = env.connect_client();
    let build_row = |index| {
        format!("<table:table-row><table:table-cell><text:p>Item {index}</text:p></table:table-cell></table:table-row>")
    };
    // All rows but the first are out of view, and far from it.
    let gap = r#"<table:table-row table:number-rows-repeated="200"><table:table-cell/></table:table-row>"#;
    let table =
        format!("<table:table>{}{gap}{}</table:table>", build_row(1), String::from_iter((2..300).map(build_row)));
    for (component, name, content, marker) in [
        ("writer", "annual.txt", generate_report(), "Finding 1 of the annual report"),
        ("calc", "stock.fods", sample_documents::build_open_document("spreadsheet", &table), "Item 1"),
    ] {
        let _app =
            env.spawn_app(real_apps::create_libreoffice_command(&env, component).arg(env.write_file(name, content)));
        let window = client.wait_for_window_text(name, marker);
        assert_removal_needs_approval(&mut client, &window);
        let steps = json!([create_key_press("ctrl+Home"), create_key_press("shift+Down"), create_key_press("Delete")]);
        client.run_sequence(&window, steps).assert_ok();
    }
}

#[test]
fn approval_of_one_call_does_not_cover_the_next() {
    let env = TestEnvironment::start();
    let mut client = env.connect_client();
    let (mut app, window) = open_destructive_fixture(&env, &mut client);
    client.scripted_approvals.push_back(ScriptedApproval::Accept);
    client.run_action(&window, create_click("Delete")).assert_ok();
    client.run_action(&window, create_click("Delete")).assert_not_sent("APPROVAL_DENIED");
    assert_eq!(count_clicks(&mut app, "Delete"), 1);
}
