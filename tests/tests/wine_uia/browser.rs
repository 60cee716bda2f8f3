//! The DevTools pipe and its holder, with a stand-in for Edge.

use deskhand_tests::windows::get_fixture_path;
use deskhand_tests::{EventLog, TestEnvironment, json, wait_until};
use windows::Win32::System::Diagnostics::ToolHelp::*;
use windows::core::Owned;

use crate::apps::create_edge;
use crate::replay::register_fake_client;

/// Kills the process with this id when dropped.
struct ProcessGuard(u32);

impl Drop for ProcessGuard {
    fn drop(&mut self) {
        deskhand_windows::kill(self.0).ok();
    }
}

fn find_parent_pid(pid: u32) -> u32 {
    let mut entry = PROCESSENTRY32W { dwSize: size_of::<PROCESSENTRY32W>() as u32, ..Default::default() };
    // SAFETY: the snapshot is owned here, and the entry carries its size.
    unsafe {
        let snapshot = Owned::new(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0).unwrap());
        Process32FirstW(*snapshot, &mut entry).unwrap();
        while entry.th32ProcessID != pid {
            Process32NextW(*snapshot, &mut entry).unwrap();
        }
    }
    entry.th32ParentProcessID
}

#[test]
fn launched_browser_is_served_through_its_pipe_and_survives_its_engine_and_its_holder() {
    let env = TestEnvironment::start();
    register_fake_client();
    let program = env.write_file("浏览器 1/msedge.exe", std::fs::read(get_fixture_path()).unwrap());
    let mut dump = create_edge(0);
    dump["windows"][0]["root"]["children"][1]["children"][0]["hidden"] = false.into();
    let (log_path, dump_path) = (env.get_path("log.jsonl"), env.write_file("dump.json", dump.to_string()));
    let mut log = EventLog::open(&log_path);
    let connect_client = || env.connect_client_with("approval = 'never'");
    let mut client = connect_client();
    let quoted_switch = r#"--user-data-dir=C:\a "b" & c\"#;
    let launch = json!({"app": program, "args": [quoted_switch, log_path, "replay", dump_path]});
    let reply = client.call_tool("computer_launch_app", launch).assert_ok();
    let browser = ProcessGuard(reply.data()["pid"].as_u64().unwrap() as u32);
    let pipe = log.wait_for_event(json!({"event": "pipe", "has_descriptors": true}));
    for switch in [
        "--remote-debugging-pipe",
        "--edge-skip-compat-layer-relaunch",
        "--force-renderer-accessibility",
        quoted_switch,
    ] {
        assert!(pipe["arguments"].as_array().unwrap().contains(&switch.into()), "{switch} is not in {pipe}");
    }

    // The text is longer than the buffer of a pipe.
    let (window, text) = (client.wait_for_window_with("Microsoft Edge", "Page field"), "张三".repeat(900));
    let set_field =
        |value: &str| json!({"action": "set_value", "name": "Page field", "value": value, "delivery": "background"});
    client.run_action(&window, set_field(&text)).assert_verified();
    log.wait_for_event(json!({"event": "text", "value": text}));

    client.process.kill_and_wait();
    let mut client = connect_client();
    let window = client.wait_for_window_with("Microsoft Edge", "Page field");
    client.run_action(&window, set_field("second engine")).assert_verified();
    log.wait_for_event(json!({"event": "text", "value": "second engine"}));

    deskhand_windows::kill(find_parent_pid(browser.0)).unwrap();
    wait_until("the page to be read through UI Automation", || {
        client.observe_window(&window, json!({})).text.contains("Full name")
    });
    client.run_action(&window, json!({"action": "check", "name": "Newsletter"})).assert_verified();
    drop(browser);
    wait_until("the window to close", || client.list_windows().iter().all(|it| it["window_id"] != window));
}
