//! Long runs: input is neither lost nor duplicated under load, and resources do not leak.
//!
//! Cargo runs test binaries one at a time, so the CPU load of these tests never affects another test.
#![cfg(target_os = "linux")]

use std::collections::HashMap;
use std::sync::Mutex;

use deskhand_tests::*;
use x11rb::protocol::res::ConnectionExt as _;

/// Serializes the tests of this binary.
static CPU_LOCK: Mutex<()> = Mutex::new(());

#[test]
fn han_characters_arrive_under_load() {
    let _lock = CPU_LOCK.lock();
    let text: String = ('一'..).step_by(7).take(200).chain(" 😀 naïve".chars()).collect();
    for toolkit in [Toolkit::Gtk4, Toolkit::Qt, Toolkit::Chromium, Toolkit::Firefox] {
        let env = TestEnvironment::start();
        let mut client = env.connect_client();
        let (mut app, window) = FixtureApp::open_common(&env, &mut client, toolkit);
        let (before, load) = (env.read_keyboard_state(), start_cpu_load(&env));
        client
            .run_action(&window, json!({"action": "type", "name": "Field", "text": text, "delivery": "foreground"}))
            .assert_ok();
        drop(load);
        assert_eq!(app.get_text("Field"), text, "{toolkit:?}");
        assert!(env.read_keyboard_state() == before, "the keymap changed");
    }
}

#[test]
fn mixed_actions_under_load_arrive_exactly_once() {
    let _lock = CPU_LOCK.lock();
    let env = TestEnvironment::with_screen_size(1600, 900);
    let mut client = env.connect_client();
    let mut apps = [Toolkit::Gtk3, Toolkit::Qt].map(|toolkit| FixtureApp::open_common(&env, &mut client, toolkit));
    let _load = start_cpu_load(&env);

    let mut random = fastrand::Rng::with_seed(7);
    let mut press_counts = [0; 2];
    let mut typed = [String::new(), String::new()];
    let mut checked = HashMap::new();
    for step in 0..read_test_parameter("DESKHAND_TEST_ROUNDS", 50) {
        let app_index = step / 25 % 2;
        let (app, window) = &mut apps[app_index];
        let delivery = if random.bool() { "auto" } else { "foreground" };
        let mut run_action = |mut action: Value| {
            action["delivery"] = delivery.into();
            client.run_action(window, action)
        };
        let word: String = (0..4).map(|_| random.choice("aZ9 /é你好😀".chars().collect::<Vec<_>>()).unwrap()).collect();
        match random.u8(..6) {
            0 => {
                run_action(json!({"action": "click", "name": "Press"})).assert_ok();
                press_counts[app_index] += 1;
            }
            1 => {
                run_action(json!({"action": "type", "name": "Notes", "text": word})).assert_verified();
                typed[app_index] += &word;
            }
            2 => {
                run_action(json!({"action": "set_value", "name": "Field", "value": word})).assert_verified();
                assert_eq!(app.get_text("Field"), word, "step {step}");
            }
            3 => {
                let expected = !checked.get(&app_index).unwrap_or(&false);
                run_action(json!({"action": if expected { "check" } else { "uncheck" }, "name": "Option"}))
                    .assert_verified();
                checked.insert(app_index, expected);
                assert_eq!(app.count_events(json!({"event": "toggle"})), 1, "step {step}");
                assert_eq!(app.get_last_value("toggle", "Option"), expected, "step {step}");
            }
            4 => {
                run_action(json!({"action": "key", "name": "Pad", "key": "k"})).assert_ok();
                app.wait_for_event(json!({"event": "key_up"}));
                assert_eq!(app.count_events(json!({"event": "key_down", "key": "k"})), 1, "step {step}");
            }
            _ => {
                run_action(json!({"action": "click", "name": "Pad"})).assert_ok();
                app.wait_for_event(json!({"event": "up"}));
                assert_eq!(app.count_events(json!({"event": "down"})), 1, "step {step}");
            }
        }
        app.take_events();
        assert_eq!(app.get_text("Notes"), typed[app_index], "step {step}");
        let click_count = app.log.read_all().iter().filter(|event| event["event"] == "click").count();
        assert_eq!(click_count, press_counts[app_index], "step {step}");
    }
}

#[derive(Debug)]
struct ResourceUsage {
    kilobytes: u64,
    file_count: usize,
    x_resource_count: u32,
}

fn read_process_status(pid: u32, field: &str) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    status
        .lines()
        .find_map(|line| line.strip_prefix(field))
        .unwrap()
        .split_whitespace()
        .next()
        .unwrap()
        .parse()
        .unwrap()
}

fn measure_usage(env: &TestEnvironment, pid: u32) -> ResourceUsage {
    let connection = env.desktop().connect().unwrap();
    let clients = connection.res_query_clients().unwrap().reply().unwrap().clients;
    let replies = clients
        .iter()
        .filter_map(|client| connection.res_query_client_resources(client.resource_base).unwrap().reply().ok());
    ResourceUsage {
        kilobytes: read_process_status(pid, "RssAnon:"),
        file_count: std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count(),
        x_resource_count: replies.flat_map(|reply| reply.types).map(|kind| kind.count).sum(),
    }
}

/// Returns the CPU time of process `pid` in clock ticks.
fn read_cpu_time(pid: u32) -> u64 {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    stat.rsplit(") ").next().unwrap().split(' ').skip(11).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
}

#[test]
fn resources_do_not_leak_and_idle_engine_uses_no_cpu() {
    let _lock = CPU_LOCK.lock();
    let call_count = read_test_parameter("DESKHAND_TEST_ROUNDS", 300);
    let env = TestEnvironment::start();
    let mut client = env.connect_client();
    let _app = FixtureApp::start_script(&env, "edge_cases.py", &["unsaved"]);
    let window = client.wait_for_window_with("Edge case", "Press");
    let pid = client.process.id();
    let mut make_calls = |call_count: usize| {
        for _ in 0..call_count / 5 {
            client.list_windows();
            client.observe_window(&window, json!({"screenshot": true})).assert_ok();
            client.find_elements(&window, json!({"name": "Press"})).assert_ok();
            client.run_action(&window, json!({"action": "mouse_move", "name": "Press"})).assert_ok();
            client.run_action(&window, json!({"action": "click", "ref": "e999999"})).assert_error_code("STALE_REF");
        }
    };
    make_calls(150);
    let before = measure_usage(&env, pid);
    make_calls(call_count);
    let after = measure_usage(&env, pid);
    println!("{before:?}, and after {call_count} calls {after:?}");
    assert!(after.kilobytes < before.kilobytes + 6000, "{before:?} then {after:?}");
    assert!(
        after.file_count <= before.file_count + 2 && after.x_resource_count <= before.x_resource_count + 10,
        "{before:?} then {after:?}"
    );

    wait_until("two seconds without processor time", || {
        let start = read_cpu_time(pid);
        std::thread::sleep(std::time::Duration::from_secs(2));
        read_cpu_time(pid) == start
    });
}
