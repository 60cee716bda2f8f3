//! Actions, each checked against the app's event log.

use std::time::{Duration, Instant};

use deskhand_tests::*;

use crate::observation::read_tree;
use crate::report::{Measurement, Report};
use crate::servers::Server::{self, *};
use crate::servers::{BenchmarkServers, Target, check_reply};

const TYPING_TIMEOUT: Duration = Duration::from_secs(5);

/// A peer's click is timed with the read that it needs in order to see the change.
pub fn measure_click_and_read(
    servers: &mut BenchmarkServers,
    app: &mut FixtureApp,
    target: &Target,
) -> [Measurement; 3] {
    servers.measure_servers(&Server::ALL, |server, client| {
        let press_count = app.count_events(json!({"event": "click"}));
        let change = format!("Pressed {} times", press_count + 1);
        // An agent always reads the window before it acts.
        let observation = read_tree(server, client, target);
        let clicked = match server {
            Deskhand => {
                return check_reply(
                    &client.run_action(&target.id, json!({"action": "click", "name": "Press"})),
                    &[&change],
                );
            }
            Cua => {
                let line =
                    observation.text.lines().find(|line| line.contains("button \"Press\"")).ok_or("no button")?;
                let token = format!(
                    "{}:{}",
                    observation.envelope["snapshot_id"].as_str().unwrap(),
                    line.split(['[', ']']).nth(1).unwrap()
                );
                client.call_tool("click", target.add_cua_arguments(json!({"element_token": token})))
            }
            Xa11y => client.call_tool(
                "action",
                json!({"pid": target.pid, "action": "press", "selector": r#"button[name="Press"]"#}),
            ),
        };
        Ok(check_reply(&clicked, &[])? + check_reply(&read_tree(server, client, target), &[&change])?)
    })
}

pub fn measure_clicks(report: &mut Report) {
    for toolkit in [Toolkit::Gtk3, Toolkit::Qt, Toolkit::Chromium] {
        let mut servers = BenchmarkServers::start();
        let mut app = FixtureApp::start_common(&servers.env, toolkit);
        let target = servers.wait_for_target("Fixture", "Press");
        let measurements = measure_click_and_read(&mut servers, &mut app, &target);
        report.add_row(&format!("Click and see the change, {toolkit:?}, ms"), measurements, Some(8.0));
        if toolkit == Toolkit::Gtk3 {
            let memory = servers.measure_once(|server, client| {
                let (tool, arguments) = match server {
                    Deskhand => ("computer_observe", json!({"window_id": target.id, "screenshot": true})),
                    Cua => ("get_window_state", target.add_cua_arguments(json!({}))),
                    Xa11y => ("screenshot", target.bounds.clone()),
                };
                client.call_tool(tool, arguments).decode_image();
                read_resident_megabytes(client.process.id())
            });
            report.add_row("Memory after those clicks and a screenshot, MB", memory, Some(1.0));
        }
    }
}

/// Returns the resident memory of process `pid` and its descendants.
fn read_resident_megabytes(pid: u32) -> f64 {
    let read = |file: &str| std::fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default();
    let pages: f64 = read("statm").split(' ').nth(1).map_or(0.0, |pages| pages.parse().unwrap());
    let children = read(&format!("task/{pid}/children"));
    pages * 4096e-6
        + children.split_whitespace().map(|child| read_resident_megabytes(child.parse().unwrap())).sum::<f64>()
}

/// Measures the time until the reply has arrived and the app has logged the text.
pub fn measure_keystrokes(servers: &mut BenchmarkServers, app: &mut FixtureApp, target: &Target) -> [Measurement; 3] {
    servers
        .get_deskhand_client()
        .run_action(&target.id, json!({"action": "click", "name": "Notes", "delivery": "foreground"}))
        .assert_ok();
    let text = "The quick brown fox jumps over 13 dogs. ".repeat(5);
    servers.measure_servers(&[Deskhand, Cua], |server, client| {
        let expected = json!({"event": "text", "value": app.get_text("Notes") + &text});
        let start = Instant::now();
        let reply = match server {
            Deskhand => client.run_action(&target.id, json!({"action": "type", "text": text, "keystrokes": true})),
            _ => client
                .call_tool("type_text", target.add_cua_arguments(json!({"text": text, "delivery_mode": "foreground"}))),
        };
        let replied = check_reply(&reply, &[])?;
        match app.log.find_event(&expected) {
            Some(_) => Ok(replied),
            None => poll_until(TYPING_TIMEOUT, || app.log.find_event(&expected))
                .map(|_| start.elapsed())
                .ok_or("wrong text".to_owned()),
        }
    })
}

pub fn measure_typing(report: &mut Report) {
    let mut servers = BenchmarkServers::start();
    let mut app = FixtureApp::start_common(&servers.env, Toolkit::Gtk3);
    let target = servers.wait_for_target("Fixture", "Press");
    let measurements = measure_keystrokes(&mut servers, &mut app, &target);
    report.add_row("200 characters by real keys, ms", measurements, Some(5.0));

    let text = String::from_iter(('一'..).take(1250).map(|character| format!("{character}ab ")));
    for delivery in ["background", "foreground"] {
        let [duration, ..] = servers.measure_servers(&[Deskhand], |_, client| {
            client.run_action(&target.id, json!({"action": "set_value", "name": "Notes", "value": ""})).assert_ok();
            let action = json!({"action": "type", "name": "Notes", "text": text, "delivery": delivery});
            check_reply(&client.run_action(&target.id, action), &["verified"])
        });
        report.add_deskhand_row(&format!("5,000 Chinese and Latin characters, {delivery}, ms"), duration);
    }
}

pub fn measure_form(report: &mut Report) {
    let mut servers = BenchmarkServers::start();
    let mut app = FixtureApp::start_script(&servers.env, "form.py", &[]);
    let target = servers.wait_for_target("Form", "City");
    let names =
        ["Given name", "Family name", "Street", "City", "Region", "Postcode", "Country", "Company", "Title", "Team"];
    let mut round = 0;
    let measurements = servers.measure_servers(&[Deskhand, Cua], |server, client| {
        round += 1;
        let value = |name: &str| format!("{name} {round}");
        let reply = match server {
            Deskhand => client.run_sequence(
                &target.id,
                json!(names.map(|name| json!({"action": "set_value", "name": name, "value": value(name)}))),
            ),
            _ => {
                let steps =
                    names.map(|name| json!({"set_value": {"role": "textfield", "name": name, "value": value(name)}}));
                client.call_tool("run_steps", target.add_cua_arguments(json!({"steps": steps, "observe": {}})))
            }
        };
        let time = check_reply(&reply, &[])?;
        names.iter().all(|name| app.get_text(name) == value(name)).then_some(time).ok_or("wrong text".to_owned())
    });
    report.add_row("A form of ten fields in one call, ms", measurements, Some(5.0));
}
