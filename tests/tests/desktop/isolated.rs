//! Isolated desktops, while the user works on the real desktop.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use deskhand_tests::*;

use crate::display::{read_clipboard, start_clipboard_owner};

/// Settings that skip the approval that a launch with arguments requires.
pub const NO_APPROVAL: &str = "approval = \"never\"";

/// Stops an isolated desktop on drop, because the desktop outlives its engine.
pub struct DesktopGuard<'a> {
    pub env: &'a TestEnvironment,
    pub name: String,
}

impl<'a> DesktopGuard<'a> {
    fn start(env: &'a TestEnvironment, client: &mut McpClient) -> Self {
        let reply = client.call_tool("computer_desktop", json!({"op": "start"})).assert_verified();
        Self { env, name: reply.get_string("name").to_owned() }
    }

    pub fn launch_app(&self, client: &mut McpClient, mut arguments: Value) -> String {
        arguments["desktop"] = self.name.clone().into();
        arguments["timeout_ms"] = 50_000.into();
        let reply = client.call_tool("computer_launch_app", arguments).assert_ok();
        let window = reply.get_array("windows").first().unwrap_or_else(|| panic!("no window: {reply}"));
        assert_eq!(window["desktop"], *self.name);
        wait_for_idle_process(window["pid"].as_u64().unwrap() as u32);
        window["window_id"].as_str().unwrap().to_owned()
    }

    pub fn stop(&self, client: &mut McpClient, force: bool) -> Reply {
        client.call_tool("computer_desktop", json!({"op": "stop", "name": self.name, "force": force}))
    }

    fn read_record(&self) -> Value {
        serde_json::from_slice(
            &std::fs::read(self.env.get_path(&format!("deskhand/desktops/{}.json", self.name))).unwrap(),
        )
        .unwrap()
    }

    fn get_directory(&self) -> PathBuf {
        self.read_record()["directory"].as_str().unwrap().into()
    }

    /// Returns the ids of the supervisor and all of its descendants.
    pub fn list_processes(&self) -> Vec<u64> {
        let mut found = vec![self.read_record()["supervisor"].as_u64().unwrap()];
        let all_pids: Vec<u64> = std::fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
            .collect();
        let marker = format!("DESKHAND_DESKTOP={}\0", self.get_directory().display());
        let is_marked = |pid: &u64| {
            String::from_utf8_lossy(&std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default())
                .contains(&marker)
        };
        found.extend(all_pids.iter().copied().filter(is_marked));
        while let Some(&child) = all_pids
            .iter()
            .find(|&pid| !found.contains(pid) && get_parent_pid(*pid).is_some_and(|entry| found.contains(&entry)))
        {
            found.push(child);
        }
        found
    }
}

impl Drop for DesktopGuard<'_> {
    fn drop(&mut self) {
        self.env.run_cli(&["resume"]);
        self.stop(&mut self.env.connect_client_with(NO_APPROVAL), true);
    }
}

/// Returns `None` if process `pid` has exited.
pub fn get_parent_pid(pid: u64) -> Option<u64> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let (state, rest) = stat.rsplit_once(") ")?.1.split_once(' ')?;
    (state != "Z").then(|| rest.split(' ').next()?.parse().ok())?
}

fn list_desktop_names(client: &mut McpClient) -> Vec<Value> {
    client
        .call_tool("computer_desktop", json!({"op": "list"}))
        .assert_ok()
        .get_array("desktops")
        .iter()
        .map(|entry| entry["name"].clone())
        .collect()
}

/// Returns the harness's Chromium flags without the profile, which the isolated desktop must provide.
pub fn get_chromium_arguments(env: &TestEnvironment) -> Vec<String> {
    let command = real_apps::create_chromium_command(env);
    let arguments = command.get_args().map(|argument| argument.to_string_lossy().into_owned());
    arguments.filter(|argument| !argument.starts_with("--user-data-dir")).collect()
}

fn edit_file(env: &TestEnvironment, client: &mut McpClient, desktop: &DesktopGuard, text: &str) {
    let file = env.write_file(&format!("{}.txt", desktop.name), "");
    let editor = desktop.launch_app(client, json!({"app": "Mousepad", "open": file}));
    client
        .run_action(&editor, json!({"action": "type", "role": "textbox", "text": text, "delivery": "foreground"}))
        .assert_verified();
    client.run_action(&editor, json!({"action": "key", "key": "ctrl+s"})).assert_ok();
    wait_until("the saved file", || std::fs::read_to_string(&file).unwrap_or_default() == text);
}

#[test]
fn isolated_desktop_does_not_interfere_with_user_running_same_apps() {
    let env = TestEnvironment::start();
    let (user, mut client) = (SimulatedUser::connect(&env), env.connect_client_with(NO_APPROVAL));
    let _editor = env.spawn_app(&mut env.create_command("mousepad"));
    // The Tip of the Day dialog of a new profile would take the user's focus at an unknown time.
    real_apps::write_libreoffice_profile(&env.desktop().directory().join("config/libreoffice/4"));
    let _calc = env.spawn_app(env.create_command("soffice").args(["--calc", "--nologo"]));
    let _browser = env.spawn_app(env.create_command("chromium").args(get_chromium_arguments(&env)).arg("about:blank"));
    for title in ["Mousepad", "LibreOffice Calc", "Chromium"] {
        client.wait_for_window(title);
    }
    let _clipboard = start_clipboard_owner(&env, "UTF8_STRING", b"the user's");
    let mut focus_monitor = FocusMonitor::start(&env, &mut client);
    let desktop = DesktopGuard::start(&env, &mut client);
    focus_monitor.reset(&mut client);
    let (pointer, is_done) = (user.get_pointer_position(), AtomicBool::new(false));

    let key_count = std::thread::scope(|scope| {
        let typing_thread = scope.spawn(|| {
            let press_key = |_: &u32| {
                user.press_key(keycode::A);
                std::thread::sleep(Duration::from_millis(100));
                !is_done.load(Ordering::Relaxed)
            };
            1 + (0..).take_while(press_key).count()
        });
        let work = scope.spawn(|| run_app_tasks(&env, &mut client, &desktop)).join();
        is_done.store(true, Ordering::Relaxed);
        work.map(|()| typing_thread.join().unwrap()).unwrap()
    });
    let events = focus_monitor.take_events();
    assert!(
        events.len() == key_count && events.iter().all(|event| event["key"] == "a"),
        "{key_count} keys, but {events:?}"
    );
    assert_eq!((user.get_pointer_position(), read_clipboard(&env, "UTF8_STRING").as_str()), (pointer, "the user's"));

    let (processes, directory) = (desktop.list_processes(), desktop.get_directory());
    assert!(
        ["chromium/Default", "libreoffice/4/user/config"]
            .iter()
            .all(|profile| directory.join("config").join(profile).exists())
    );
    desktop.stop(&mut client, true).assert_verified();
    assert!(processes.len() > 8 && processes.iter().all(|&pid| get_parent_pid(pid).is_none()) && !directory.exists());
}

fn run_app_tasks(env: &TestEnvironment, client: &mut McpClient, desktop: &DesktopGuard) {
    edit_file(env, client, desktop, tasks::NOTE);
    client
        .call_tool("computer_clipboard", json!({"op": "write", "text": "the agent's", "desktop": desktop.name}))
        .assert_verified();

    let sheet = desktop.launch_app(client, json!({"app": "LibreOffice Calc"}));
    client
        .run_action(&sheet, json!({"action": "type", "name": "A1", "text": "1200\n34\n5.5\n=SUM(A1:A3)\n"}))
        .assert_ok();
    client.find_elements(&sheet, json!({"name": "A4"})).assert_text_contains("1239.5");

    let path = env.get_unique_path("log.jsonl");
    let (mut log, server) =
        (EventLog::open(&path), FixtureServer::start(include_str!("../../fixtures/page.html"), &path));
    let page = desktop
        .launch_app(client, json!({"app": "chromium", "args": get_chromium_arguments(env), "open": server.url()}));
    log.wait_for_event(json!({"event": "ready"}));
    client.call_in_window("computer_wait", &page, json!({"until": "appears", "name": "Field"})).assert_ok();
    client.run_action(&page, json!({"action": "set_value", "name": "Field", "value": "张伟"})).assert_verified();
    log.wait_for_event(json!({"event": "text", "name": "Field", "value": "张伟"}));
}

#[test]
fn firefox_opens_in_isolated_desktop_while_running_on_real_desktop() {
    let env = TestEnvironment::start();
    let mut client = env.connect_client();
    let desktop = DesktopGuard::start(&env, &mut client);
    // Both get the harness's preferences, which keep Firefox off the network.
    let command = real_apps::create_firefox_command(&env);
    let profile = command.get_args().skip_while(|argument| *argument != "--profile").nth(1).unwrap();
    let preferences = PathBuf::from(profile).join("user.js");
    for directory in [env.desktop().directory(), &desktop.get_directory()] {
        std::fs::copy(&preferences, directory.join("firefox/user.js")).unwrap();
    }
    let _outside = env.spawn_app(env.create_command("firefox-esr").arg("about:blank"));
    client.wait_for_window("Firefox");
    desktop.launch_app(
        &mut client,
        json!({"app": "firefox-esr", "open": env.write_file("page.html", "<title>Inside</title>")}),
    );
    client.wait_for_window("Inside");
    let mut windows = client.list_windows();
    windows.retain(|window| window["desktop"] != *desktop.name);
    assert!(matches!(&windows[..], [only] if !only["title"].to_string().contains("Inside")), "{windows:?}");
}

#[test]
fn unsaved_work_survives_engine_restart_and_unforced_stop() {
    let env = TestEnvironment::without_display();
    let mut client = env.connect_client();
    let desktop = DesktopGuard::start(&env, &mut client);
    let editor = desktop.launch_app(&mut client, json!({"app": "mousepad"}));
    client.run_action(&editor, json!({"action": "type", "role": "textbox", "text": "unsaved"})).assert_verified();
    client.process.kill_and_wait();

    let mut client = env.connect_client();
    let editor = client.wait_for_window("Mousepad");
    client.observe_window(&editor, json!({})).assert_text_contains("unsaved");
    desktop.stop(&mut client, false).assert_error_code("VERIFY_FAILED").assert_text_contains("Save");
    desktop.stop(&mut client, true).assert_not_sent("APPROVAL_DENIED");
    assert_eq!(list_desktop_names(&mut client), [desktop.name.as_str()]);

    let (question, processes) = (client.wait_for_window("Save Changes"), desktop.list_processes());
    client.scripted_approvals.push_back(ScriptedApproval::Accept);
    client.run_action(&question, json!({"action": "click", "name": "Don't Save"})).assert_ok();
    desktop.stop(&mut client, false).assert_verified();
    assert!(list_desktop_names(&mut client).is_empty() && processes.iter().all(|&pid| get_parent_pid(pid).is_none()));
}

#[test]
fn desktop_is_owner_only_and_exits_when_idle_or_killed() {
    let env = TestEnvironment::without_display();
    let mut client = env.connect_client();
    for name in ["real", "../up", "a b"] {
        client.call_tool("computer_desktop", json!({"op": "start", "name": name})).assert_not_sent("INVALID_ARGS");
    }
    let desktop = DesktopGuard::start(&env, &mut client);
    client.call_tool("computer_desktop", json!({"op": "start", "name": desktop.name})).assert_not_sent("INVALID_ARGS");
    let (record, directory, processes) = (desktop.read_record(), desktop.get_directory(), desktop.list_processes());
    let display = record["access"]["endpoint"]["display"].as_str().unwrap();
    let query = |authority: PathBuf| {
        CommandOutput::capture(
            env.create_command("setxkbmap").args(["-query", "-display", display]).env("XAUTHORITY", authority),
        )
        .exit_code
    };
    assert_eq!(query(directory.join("Xauthority")), 0);
    assert_ne!(query(env.get_path("no-cookie")), 0);
    for secret in [&directory, &env.get_path(&format!("deskhand/desktops/{}.json", desktop.name))] {
        assert_eq!(secret.metadata().unwrap().permissions().mode() & 0o077, 0);
    }
    ChildGuard::send_signal(processes[0] as u32, "KILL");
    wait_until("the end of a desktop without its supervisor", || {
        list_desktop_names(&mut client).is_empty() && processes.iter().all(|&pid| get_parent_pid(pid).is_none())
    });
    assert!(!directory.exists());

    // The timeout also runs while Mousepad starts.
    let mut client = env.connect_client_with("idleTimeoutMs = 8000");
    let busy = DesktopGuard::start(&env, &mut client);
    busy.launch_app(&mut client, json!({"app": "mousepad"}));
    let _idle = DesktopGuard::start(&env, &mut client);
    wait_until("the idle desktop's end", || list_desktop_names(&mut client) == [busy.name.as_str()]);
}

#[test]
fn many_desktops_run_concurrently() {
    let concurrent_task_count = read_test_parameter("DESKHAND_TEST_CONCURRENT_TASKS", 8);
    let env = &TestEnvironment::without_display();
    let run_task = |number: usize| {
        let mut client = env.connect_client();
        let desktop = DesktopGuard::start(env, &mut client);
        edit_file(env, &mut client, &desktop, &format!("第{number}号 desktop"));
        (client, desktop)
    };
    let numbers = Vec::from_iter(0..read_test_parameter("DESKHAND_TEST_DESKTOPS", concurrent_task_count));
    let mut agents = Vec::new();
    for batch in numbers.chunks(concurrent_task_count) {
        std::thread::scope(|scope| {
            let tasks = Vec::from_iter(batch.iter().map(|&number| scope.spawn(move || run_task(number))));
            agents.extend(tasks.into_iter().map(|task| task.join().unwrap()));
        });
    }
    assert_eq!(list_desktop_names(&mut agents[0].0).len(), numbers.len());
    for batch in agents.chunks_mut(concurrent_task_count) {
        std::thread::scope(|scope| {
            for (client, desktop) in batch {
                scope.spawn(move || desktop.stop(client, false).assert_verified());
            }
        });
    }
}

#[test]
fn app_that_escapes_to_real_desktop_is_reported() {
    let env = TestEnvironment::start();
    let mut client = env.connect_client_with(NO_APPROVAL);
    let desktop = DesktopGuard::start(&env, &mut client);
    let (display, authority) = (env.desktop().display(), env.desktop().directory().join("Xauthority"));
    let script =
        format!("#!/bin/sh\nDISPLAY={display} XAUTHORITY={} exec featherpad --standalone\n", authority.display());
    let program = env.write_file("escaping-app", script);
    std::fs::set_permissions(&program, std::fs::Permissions::from_mode(0o700)).unwrap();
    let reply = client.call_tool("computer_launch_app", json!({"app": program, "desktop": desktop.name}));
    assert_eq!(reply.assert_text_contains("escaped").outcome(), "uncertain");
}

#[test]
fn live_view_shows_desktop_and_stop_button_stops_agent() {
    let env = TestEnvironment::start();
    let (user, mut client) = (SimulatedUser::connect(&env), env.connect_client_with(NO_APPROVAL));
    let desktop = DesktopGuard::start(&env, &mut client);
    let LiveView { process: mut viewer, url } = LiveView::start(&env, &desktop.name);
    let invalid_url = format!("{}x/", url.trim_end_matches('/'));
    assert!(url.starts_with("http://127.0.0.1:"));
    for (file, method) in [("", "GET"), ("frame", "POST"), ("stop", "POST")] {
        assert_eq!(send_http_request(method, &format!("{invalid_url}{file}"), &[], "").unwrap().status, 404);
    }

    let _browser = env.spawn_app(real_apps::create_chromium_command(&env).arg(&url));
    let find_pixel = |color: [u8; 3]| {
        let mut points = (100..700).step_by(12).flat_map(|y| (20..900).step_by(24).map(move |x| (x, y)));
        points.find(|&(x, y)| user.get_screen_pixel(x, y).0 == color)
    };
    let wait_for_stop_button = || wait_for("the Stop button", || find_pixel([0xdc, 0x26, 0x26]));
    wait_for_stop_button();
    let display = desktop.read_record()["access"]["endpoint"]["display"].clone();
    let _backdrop = FixtureApp::start_script_with(&env, "solid_windows.py", |command| {
        command.env("DISPLAY", display.as_str().unwrap()).env("XAUTHORITY", desktop.get_directory().join("Xauthority"));
        command.env("NO_AT_BRIDGE", "1").arg("<b>Backdrop:lime:0:0:1280:800")
    });
    let backdrop = client.wait_for_window("<b>Backdrop");
    wait_for("the new window on the page", || find_pixel([0, 255, 0]));
    client.run_action(&backdrop, json!({"action": "key", "key": "F5"})).assert_ok();
    let state = send_http_request("GET", &format!("{url}state"), &[], "").unwrap().parse_json();
    assert!(matches_pattern(&state["actions"][0], &json!({"verb": "key", "window": "<b>Backdrop"})), "{state}");

    let page = client.wait_for_window("Chromium");
    assert!(!client.observe_window(&page, json!({})).text.contains("Latest actions"), "the agent can read the viewer");

    let (x, y) = wait_for_stop_button();
    user.click_at(x, y);
    wait_until("the stop", || client.call_tool("computer_list_windows", json!({})).error_code() == "USER_ESCAPE");
    drop(desktop);
    assert!(wait_for("the viewer's end", || viewer.try_wait().unwrap()).success());
}
