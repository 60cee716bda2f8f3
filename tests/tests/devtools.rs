//! A browser that Deskhand launches is operated through DevTools, in the background, and survives its helper processes.
#![cfg(target_os = "linux")]

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use deskhand_tests::*;
use serde_json::{Value, json};

const PAGE: &str = include_str!("../fixtures/devtools.html");
const TITLE: &str = "Application form";

/// Kills the browser when dropped.
struct LaunchedBrowser {
    pid: u32,
    log: EventLog,
    server: FixtureServer,
}

impl LaunchedBrowser {
    /// Returns the browser and its window id, once the page and its frame are read through DevTools.
    fn launch(env: &TestEnvironment, client: &mut McpClient) -> (Self, String) {
        let log_path = env.get_unique_path("log.jsonl");
        let (log, server) = (EventLog::open(&log_path), FixtureServer::start(PAGE, &log_path));
        let command = real_apps::create_chromium_command(env);
        let map_frame_host = |argument: &str| argument.replace("rules=", "rules=MAP frame.test 127.0.0.1, ");
        let arguments = Vec::from_iter(command.get_args().map(|argument| map_frame_host(argument.to_str().unwrap())));
        client.scripted_approvals.push_back(ScriptedApproval::Accept);
        let reply = client
            .call_tool("computer_launch_app", json!({"app": "chromium", "args": arguments, "open": server.url()}));
        let browser = Self { pid: reply.assert_ok().data()["pid"].as_u64().unwrap() as u32, log, server };
        (browser, wait_for_page(client))
    }

    fn get_socket_path(&self, env: &TestEnvironment) -> PathBuf {
        env.get_path(&format!("deskhand/browsers/{}.sock", self.pid))
    }

    /// The processes in the browser's session whose command line contains `argument`.
    fn list_processes(&self, argument: &str) -> Vec<u32> {
        let pids =
            std::fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let is_match = |pid: &u32| {
            let read_file = |name| std::fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap_or_default();
            let status = read_file("stat");
            let session = status.rsplit(") ").next().and_then(|fields| fields.split(' ').nth(3)?.parse().ok());
            session == Some(self.pid) && read_file("cmdline").contains(argument)
        };
        pids.filter(is_match).collect()
    }

    fn kill_processes(&self, argument: &str) {
        for pid in self.list_processes(argument) {
            // A process may have exited since it was listed.
            std::process::Command::new("kill").args(["-KILL", &pid.to_string()]).output().unwrap();
        }
    }

    #[track_caller]
    fn wait_for_input(&mut self, name: &str, value: impl Into<Value>) {
        self.log.wait_for_event(json!({"event": "input", "name": name, "value": value.into()}));
    }
}

impl Drop for LaunchedBrowser {
    fn drop(&mut self) {
        self.kill_processes("");
    }
}

fn wait_for_page(client: &mut McpClient) -> String {
    let window = client.wait_for_window_with(TITLE, "City");
    // Only DevTools gives a date field one node, without its sections.
    wait_until("the page to be read through DevTools", || {
        let text = client.observe_window(&window, json!({"ocr": false})).text;
        text.contains("City") && !text.contains("Month")
    });
    window
}

fn run_in_background(client: &mut McpClient, window: &str, mut action: Value) -> Reply {
    action["delivery"] = "background".into();
    client.run_action(window, action)
}

#[test]
fn covered_page_is_filled_and_guarded_while_the_user_types() {
    let env = TestEnvironment::start();
    let mut client = env.connect_client();
    let (mut browser, window) = LaunchedBrowser::launch(&env, &mut client);
    let mut monitor = FocusMonitor::start(&env, &mut client);
    client.run_action(&monitor.window, json!({"action": "maximize"})).assert_verified();
    monitor.reset(&mut client);
    let (user, photo) = (SimulatedUser::connect(&env), env.write_file("photo.png", ""));

    let attachment = json!({"action": "set_value", "name": "Photo", "role": "button", "value": photo});
    run_in_background(&mut client, &window, attachment.clone()).assert_not_sent("APPROVAL_DENIED");
    let (prompt, url) = (client.approval_prompts.last().unwrap(), browser.server.url());
    assert!(prompt.contains("photo.png") && prompt.contains(url.split('/').nth(2).unwrap()), "{prompt}");
    client.scripted_approvals.push_back(ScriptedApproval::Accept);
    run_in_background(&mut client, &window, attachment).assert_verified();
    browser.wait_for_input("Photo", "photo.png");

    let fields = json!({
        "Name": "张三 😀 A!", "Phone": "5550123", "Age": "42", "Birthday": "2001-02-03", "Color": "Blue", "News": true, "Large": true,
        "Volume": "70", "Notes": "one\n\ttwo", "Story": "a  b\nc", "City": "北京",
    });
    for (name, value) in fields.as_object().unwrap() {
        user.press_key(keycode::A);
        let action = json!({"action": "set_value", "name": name, "value": value.as_str().unwrap_or("true")});
        run_in_background(&mut client, &window, action).assert_verified();
        browser.wait_for_input(name, value.clone());
    }
    run_in_background(&mut client, &window, json!({"action": "type", "name": "Name", "text": "?\n"})).assert_ok();
    browser.wait_for_input("Name", "张三 😀 A!?");
    browser.log.wait_for_event(json!({"event": "submit"}));

    browser.server.send_command(&json!({"do": "reveal", "serial": 1}));
    browser.log.wait_for_event(json!({"event": "done"}));
    for (action, code) in [
        (json!({"action": "set_value", "name": "Entry", "value": "x"}), "PASSWORD_FIELD"),
        (json!({"action": "set_value", "name": "Birthday", "value": "2001-02-30"}), "INVALID_ARGS"),
        (json!({"action": "click", "name": "Delete"}), "APPROVAL_DENIED"),
        (json!({"action": "key", "name": "Delete", "key": "Return"}), "APPROVAL_DENIED"),
        (json!({"action": "click", "name": "Covered"}), "TARGET_OBSCURED"),
    ] {
        run_in_background(&mut client, &window, action).assert_not_sent(code);
    }
    for (name, id) in [("In shadow", "In shadow"), ("Plain container", "plain"), ("Distant", "Distant")] {
        run_in_background(&mut client, &window, json!({"action": "click", "name": name})).assert_ok();
        browser.log.wait_for_event(json!({"event": "click", "name": id}));
    }
    assert!(!browser.log.read_all().iter().any(|event| event["name"] == "Delete" || event["name"] == "Covered"));
    assert!(!client.transcript.contains("correct-horse") && !client.transcript.contains("forged"));

    let user_events = Vec::from_iter(monitor.take_events().into_iter().map(|event| event["event"].clone()));
    assert_eq!(user_events, vec!["key_down"; fields.as_object().unwrap().len()]);
    assert_eq!(client.list_windows()[0]["window_id"], monitor.window);
}

#[test]
fn page_survives_its_engine_a_dialog_its_renderer_and_its_holder() {
    let env = TestEnvironment::start();
    let mut client = env.connect_client();
    let (mut browser, window) = LaunchedBrowser::launch(&env, &mut client);
    let set_name = |value| json!({"action": "set_value", "name": "Name", "value": value});
    run_in_background(&mut client, &window, set_name("before")).assert_verified();

    client.process.kill_and_wait();
    let mut client = env.connect_client();
    let window = wait_for_page(&mut client);
    client.observe_window(&window, json!({})).get_element(json!({"name": "Name", "value": "before"}));

    client.run_action(&window, json!({"action": "click", "name": "Ask"})).assert_ok();
    let dialog = wait_for("the page's dialog", || {
        let mut ids = client.list_windows().into_iter().map(|window| window["window_id"].as_str().unwrap().to_owned());
        ids.find(|id| client.observe_window(id, json!({})).text.contains("Keep going?"))
    });
    client.run_action(&dialog, json!({"action": "click", "name": "Cancel", "role": "button"})).assert_ok();
    browser.log.wait_for_event(json!({"event": "answer", "value": false}));

    wait_for_page(&mut client);
    let field = client.observe_window(&window, json!({})).get_element(json!({"name": "Name"}))["ref"].clone();
    browser.kill_processes("--type=renderer");
    wait_until("the tab to crash", || client.observe_window(&window, json!({})).text.contains("Aw, Snap"));
    let reply = run_in_background(&mut client, &window, json!({"action": "set_value", "ref": field, "value": "lost"}));
    reply.assert_not_sent("STALE_REF");
    client.run_action(&window, json!({"action": "key", "key": "F5"})).assert_ok();
    wait_for_page(&mut client);
    run_in_background(&mut client, &window, set_name("reloaded")).assert_verified();
    browser.wait_for_input("Name", "reloaded");

    assert_eq!(browser.list_processes("__browser-holder").len(), 1);
    assert!(browser.get_socket_path(&env).exists());
    browser.kill_processes("__browser-holder");
    wait_until("the page to be read through AT-SPI", || {
        client.observe_window(&window, json!({})).text.contains("Month")
    });
    client.run_action(&window, set_name("fallback")).assert_verified().assert_text_contains("by input");
    browser.wait_for_input("Name", "fallback");

    browser.kill_processes("");
    wait_until("the window to close", || client.list_windows().is_empty());
    client.run_action(&window, set_name("closed")).assert_not_sent("WINDOW_NOT_FOUND");
}

#[test]
fn reply_has_late_results_and_downloads_and_follows_tabs_and_urls() {
    let env = TestEnvironment::start();
    let mut client = env.connect_client();
    let (mut browser, window) = LaunchedBrowser::launch(&env, &mut client);
    let click = |name: &str| json!({"action": "click", "name": name, "exact": true});
    let mut real_click = click("Load");
    real_click["delivery"] = "foreground".into();
    client.run_action(&window, real_click).assert_text_contains("All parts arrived");
    let monitor = FocusMonitor::start(&env, &mut client);
    run_in_background(&mut client, &window, click("Show notice")).assert_text_contains("Understood");
    run_in_background(&mut client, &window, click("Understood")).assert_ok();

    let open_url = |path: &str| json!({"action": "open_url", "value": format!("{}{path}", browser.server.url())});
    run_in_background(&mut client, &window, open_url("next")).assert_ok().assert_text_contains("Birthday");
    browser.log.wait_for_event(json!({"event": "load", "name": "/next"}));
    assert_eq!(client.list_windows()[0]["window_id"], monitor.window);
    let script_url = json!({"action": "open_url", "value": "javascript://%0Aalert(1)"});
    client.run_action(&window, script_url).assert_not_sent("INVALID_ARGS");

    let set_name = |value| json!({"action": "set_value", "name": "Name", "value": value});
    run_in_background(&mut client, &window, set_name("first tab")).assert_verified();
    client.run_action(&window, click("Second tab")).assert_ok();
    browser.log.wait_for_event(json!({"event": "load", "name": "/second"}));
    wait_until("the second tab to be read through DevTools", || {
        let text = client.observe_window(&window, json!({"ocr": false})).text;
        text.contains("Birthday") && !text.contains("Month") && !text.contains("first tab")
    });
    run_in_background(&mut client, &window, set_name("second tab")).assert_verified();
    let first_tab = json!({"action": "click", "role": "tab", "index": 0});
    run_in_background(&mut client, &window, first_tab).assert_ok();
    client.wait_for_window_text(TITLE, "first tab");

    run_in_background(&mut client, &window, click("Report")).assert_ok();
    let path = env.get_path("Downloads/报告.html");
    client.wait_for_window_text(TITLE, &format!("Downloaded {}", path.display()));
    assert_eq!(std::fs::read_to_string(path).unwrap(), PAGE);
}

#[test]
fn users_browser_is_served_once_the_user_has_opted_in_and_allowed_it() {
    let env = TestEnvironment::start();
    let log_path = env.get_path("log.jsonl");
    let (mut log, server) = (EventLog::open(&log_path), FixtureServer::start(PAGE, &log_path));
    let state = json!({"devtools": {"remote_debugging": {"user-enabled": true}}});
    let profile = env.write_file("profile/Local State", state.to_string()).with_file_name("");
    let mut command = real_apps::create_chromium_command(&env);
    let _browser = env.spawn_app(command.arg(format!("--user-data-dir={}", profile.display())).arg(server.url()));
    // An engine without DevTools acts as the user.
    let mut user = env.connect_client_with("browserDevtools = false");
    let users_window = user.wait_for_window_with(TITLE, "Birthday");
    wait_until("the browser's server to start", || profile.join("DevToolsActivePort").exists());

    let mut client = env.connect_client();
    let mut window = client.wait_for_window(TITLE);
    let allow = json!({"action": "click", "name": "Allow", "role": "button", "exact": true, "timeout_ms": 8000});
    client.run_action(&window, allow).assert_not_sent("USER_BUSY");
    user.wait_for_window_text(TITLE, "Allow remote debugging?");
    // The dialog ignores a click that follows its opening too closely.
    wait_until("the user's answer to be taken", || {
        user.scripted_approvals.push_back(ScriptedApproval::Accept);
        user.run_action(&users_window, json!({"action": "click", "name": "Allow", "role": "button", "exact": true}));
        !user.observe_window(&users_window, json!({})).text.contains("Allow remote debugging?")
    });
    let set_name = |value| json!({"action": "set_value", "name": "Name", "value": value});
    for value in ["first engine", "second engine"] {
        run_in_background(&mut client, &window, set_name(value)).assert_verified();
        log.wait_for_event(json!({"event": "input", "name": "Name", "value": value}));
        client.process.kill_and_wait();
        client = env.connect_client();
        window = client.wait_for_window(TITLE);
    }
}

#[test]
fn browser_that_rejects_the_pipe_is_launched_again_without_it() {
    let env = TestEnvironment::start();
    let script = r#"#!/bin/sh
echo "$*" >> "$0.log"
case "$1" in --remote-debugging-pipe) exit 1 ;; *) exit 2 ;; esac
"#;
    let program = env.write_file("chromium", script);
    std::fs::set_permissions(&program, std::fs::Permissions::from_mode(0o755)).unwrap();
    let mut client = env.connect_client_with("approval = 'never'");
    client
        .call_tool("computer_launch_app", json!({"app": program, "args": ["--flag"]}))
        .assert_text_contains("exit status: 2");
    let command_lines = std::fs::read_to_string(env.get_path("chromium.log")).unwrap();
    assert_eq!(command_lines, "--remote-debugging-pipe --flag\n--flag\n");
}
