//! The time from a physical Esc to the last event that Deskhand injects, by the X server's clock.

use std::time::Duration;

use deskhand_tests::*;
use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xinput::{self, ConnectionExt as _, EventMask, XIEventMask};

use crate::report::Report;
use crate::servers::Server::Deskhand;
use crate::servers::measure_rounds;

const GOAL_MS: f64 = 50.0;

/// Subscribes `user`'s connection to the raw events of all devices.
fn select_raw_events(user: &SimulatedUser) {
    let keys = XIEventMask::RAW_KEY_PRESS | XIEventMask::RAW_KEY_RELEASE;
    let pointer = XIEventMask::RAW_BUTTON_PRESS | XIEventMask::RAW_BUTTON_RELEASE | XIEventMask::RAW_MOTION;
    let mask = EventMask { deviceid: xinput::Device::ALL_MASTER.into(), mask: vec![keys | pointer] };
    user.connection.xinput_xi_select_events(user.root, &[mask]).unwrap().check().unwrap();
}

/// Consumes the queued raw events, and returns the time from the Esc press to the last event of an XTEST device.
fn take_stop_latency(user: &SimulatedUser) -> Duration {
    // The reply also flushes the server's earlier events into the queue.
    let devices = user.connection.xinput_xi_query_device(xinput::Device::ALL).unwrap().reply().unwrap().infos;
    let is_injected = |source: u16| {
        devices.iter().any(|info| info.deviceid == source && String::from_utf8_lossy(&info.name).contains("XTEST"))
    };
    let (mut escape_time, mut last_injection_time) = (None, None);
    while let Some(event) = user.connection.poll_for_event().unwrap() {
        let (source, time) = match event {
            Event::XinputRawKeyPress(key) | Event::XinputRawKeyRelease(key) => (key.sourceid, key.time),
            Event::XinputRawButtonPress(pointer)
            | Event::XinputRawButtonRelease(pointer)
            | Event::XinputRawMotion(pointer) => (pointer.sourceid, pointer.time),
            _ => continue,
        };
        if is_injected(source) {
            last_injection_time = Some(time);
        } else {
            escape_time.get_or_insert(time);
        }
    }
    let latency_ms = last_injection_time.expect("no injected event").saturating_sub(escape_time.expect("no Esc event"));
    Duration::from_millis(latency_ms.into())
}

/// The releases of pressed keys and buttons count as injected events.
pub fn measure_stop_key(report: &mut Report) {
    let env = TestEnvironment::start();
    let (user, mut client) = (SimulatedUser::connect(&env), env.connect_client());
    let (mut app, window) = FixtureApp::open_common(&env, &mut client, Toolkit::Gtk3);
    select_raw_events(&user);
    let han_text: String = ('一'..).take(1300).collect();
    for (description, step, start_event) in [
        (
            "typing",
            json!({"action": "type", "name": "Notes", "text": "abcdefghij".repeat(9000), "keystrokes": true}),
            "text",
        ),
        ("typing Chinese", json!({"action": "type", "name": "Notes", "text": han_text}), "text"),
        ("a drag", json!({"action": "drag", "name": "Pad", "to_name": "Notes", "duration_ms": 20_000}), "down"),
        ("a held key", json!({"action": "key", "name": "Pad", "key": "k", "hold_ms": 10_000}), "key_down"),
    ] {
        let mut max_latency = Duration::ZERO;
        let [median, ..] = measure_rounds(&[Deskhand], |_| {
            app.take_events();
            let arguments = json!({"window_id": window, "steps": [step], "delivery": "foreground"});
            let pending = client.start_call("computer_sequence", arguments);
            app.wait_for_event(json!({"event": start_event}));
            // Input is sent in batches, so vary the phase at which Esc arrives.
            std::thread::sleep(Duration::from_millis(fastrand::u64(..100)));
            user.press_key(keycode::ESCAPE);
            client.wait_for_reply(pending).assert_error_code("USER_ESCAPE");
            let latency = take_stop_latency(&user);
            max_latency = max_latency.max(latency);
            assert_eq!(env.run_cli(&["resume"]).exit_code, 0);
            Ok(latency)
        });
        let name = format!("Esc to the last injected event, during {description}");
        report.add_bounded_row(&format!("{name}, median, ms"), median, GOAL_MS);
        report.add_bounded_row(&format!("{name}, maximum, ms"), Ok(max_latency.as_secs_f64() * 1000.0), GOAL_MS);
    }
}
