//! A page through DevTools: Deskhand, Playwright MCP and cua-driver's browser tools, each alone with its own Chromium.

use std::process::Stdio;
use std::time::Duration;

use deskhand_tests::*;

use crate::report::{Measurement, Report, create_missing_measurement};
use crate::servers::{Server, Timing, check_reply, count_tokens, measure_rounds};

const TITLE: &str = "Long page";
const FIELD_NAMES: [&str; 10] =
    ["Given name", "Family name", "Street", "City", "Region", "Postcode", "Country", "Company", "Job title", "Team"];
const TASK_NAMES: [&str; 3] = ["read", "search", "form of ten fields"];
const GOAL: f64 = 2.0;

#[derive(Clone, Copy, PartialEq)]
enum Tool {
    Deskhand,
    Playwright,
    Cua,
}

/// The time and the tokens of each task.
type Results = [[Measurement; 2]; 3];

/// A form, and `row_count` rows of four elements.
fn create_page(row_count: usize) -> String {
    let fields = String::from_iter(FIELD_NAMES.map(|name| format!("<label>{name} <input autocomplete=off></label> ")));
    let create_row = |index| {
        format!("<p><a href='#{index}'>Link {index}</a> <input aria-label='Field {index}'> <button>Go {index}</button>")
    };
    let report =
        "commands.report = () => logEvent('values', '', {value: [...document.forms[0]].map((it) => it.value)})";
    let rows = String::from_iter((0..row_count).map(create_row));
    format!(
        "<!doctype html><title>{TITLE}</title><script src=/event_log.js></script><script>{report}</script><form>{fields}</form>{rows}"
    )
}

struct Session {
    tool: Tool,
    client: McpClient,
    /// The arguments by which `tool` finds the page.
    page_arguments: Value,
    _browser: ChildGuard,
}

impl Session {
    /// `None` for a peer that is not installed.
    fn start(tool: Tool, env: &TestEnvironment, url: &str, log: &mut EventLog) -> Option<Self> {
        let profile = env.get_path("profile");
        let (mut server, mut browser) = match tool {
            Tool::Deskhand => (Server::Deskhand.create_command(env), real_apps::create_devtools_chromium_command(env)),
            Tool::Playwright => {
                let mut server = env.create_command("node");
                server
                    .arg(std::env::var_os("BENCH_PLAYWRIGHT_MCP")?)
                    .current_dir(env.get_path(""))
                    .stderr(Stdio::null());
                (server, real_apps::create_chromium_command(env))
            }
            Tool::Cua => {
                let mut server = Server::Cua.is_installed().then(|| Server::Cua.create_command(env))?;
                server.args(["--grant", "existing-profile"]);
                (server, real_apps::create_chromium_command(env))
            }
        };
        if tool != Tool::Deskhand {
            // The peers do not need the browser's accessibility tree, which slows a large page.
            browser
                .arg("--remote-debugging-port=0")
                .env_remove("ACCESSIBILITY_ENABLED")
                .arg("--disable-renderer-accessibility");
        }
        let browser = env.spawn_app(browser.arg(format!("--user-data-dir={}", profile.display())).arg(url));
        log.wait_for_event(json!({"event": "ready"}));
        if tool == Tool::Playwright {
            let port_file = std::fs::read_to_string(profile.join("DevToolsActivePort")).unwrap();
            server.arg(format!("--cdp-endpoint=http://127.0.0.1:{}", port_file.lines().next().unwrap()));
        }
        let mut client = McpClient::connect(&mut server);
        client.ignore_non_json_lines = tool != Tool::Deskhand;
        let page_arguments = match tool {
            Tool::Deskhand => json!({"window_id": client.wait_for_window_with(TITLE, "City")}),
            Tool::Playwright => json!({}),
            Tool::Cua => bind_cua_tab(&mut client),
        };
        Some(Self { tool, client, page_arguments, _browser: browser })
    }

    fn call_tool(&mut self, name: &str, mut arguments: Value) -> Reply {
        arguments.as_object_mut().unwrap().extend(self.page_arguments.as_object().unwrap().clone());
        let mut reply = self.client.call_tool(name, arguments);
        // cua-driver's text is only a summary of its structured snapshot.
        if name == "get_browser_state" {
            reply.text = reply.envelope.to_string();
        }
        reply
    }

    fn read_page(&mut self) -> Reply {
        match self.tool {
            Tool::Deskhand => self.call_tool("computer_observe", json!({})),
            Tool::Playwright => self.call_tool("browser_snapshot", json!({})),
            // Its faster format has no labels and no text.
            Tool::Cua => self.call_tool("get_browser_state", json!({"snapshot_format": "semantic_v2"})),
        }
    }

    fn search_page(&mut self, text: &str) -> Reply {
        match self.tool {
            Tool::Deskhand => self.call_tool("computer_find", json!({"name": text})),
            Tool::Playwright => self.call_tool("browser_find", json!({"text": text})),
            Tool::Cua => self.call_tool("get_browser_state", json!({"snapshot_format": "semantic_v2", "query": text})),
        }
    }

    /// Returns the reply of each call. The peers address fields by the refs of a read, which is not measured.
    fn fill_form(&mut self, values: &[String; 10]) -> Vec<Reply> {
        let (snapshot, fields) = (self.read_page(), FIELD_NAMES.iter().zip(values));
        match self.tool {
            Tool::Deskhand => {
                let steps = fields.map(|(name, value)| json!({"action": "set_value", "name": name, "value": value}));
                vec![self.call_tool("computer_sequence", json!({"steps": Vec::from_iter(steps)}))]
            }
            Tool::Playwright => {
                let fields = fields.map(|(name, value)| {
                    let line =
                        snapshot.text.lines().find(|line| line.contains(&format!("textbox \"{name}\""))).unwrap();
                    let target = line.split("[ref=").nth(1).and_then(|rest| rest.split(']').next()).unwrap();
                    json!({"name": name, "target": target, "type": "textbox", "value": value})
                });
                vec![self.call_tool("browser_fill_form", json!({"fields": Vec::from_iter(fields)}))]
            }
            Tool::Cua => Vec::from_iter(fields.map(|(name, value)| {
                let field =
                    snapshot.envelope["refs"].as_array().unwrap().iter().find(|it| it["name"] == *name).unwrap();
                self.call_tool("browser_type", json!({"ref": field["ref"], "text": value, "replace": true}))
            })),
        }
    }
}

fn bind_cua_tab(client: &mut McpClient) -> Value {
    let window = wait_for("the browser's window", || {
        let windows = client.call_tool("list_windows", json!({})).envelope["windows"].take();
        windows
            .as_array()?
            .iter()
            .find(|it| it["title"].as_str().is_some_and(|title| title.starts_with(TITLE)))
            .cloned()
    });
    let mut arguments = json!({"pid": window["pid"], "window_id": window["window_id"], "session": "bench"});
    let binding_arguments = arguments.clone();
    arguments["strategy"] = json!({"kind": "existing_profile"});
    client.call_tool("browser_prepare", arguments);
    let binding = client.call_tool("get_browser_state", binding_arguments).envelope;
    json!({"target_id": binding["target_id"], "tab_id": binding["tabs"][0]["tab_id"], "session": "bench"})
}

/// The median time of the calls of a round, whose replies must contain `expected_texts`, and their tokens.
fn measure_task(expected_texts: &[&str], mut round: impl FnMut() -> Result<Vec<Reply>, String>) -> [Measurement; 2] {
    let mut token_count = 0.0;
    let [time, ..] = measure_rounds(&[Server::Deskhand], |_| -> Timing {
        let replies = round()?;
        token_count = replies.iter().map(|reply| count_tokens(&reply.text)).sum();
        replies.iter().map(|reply| check_reply(reply, expected_texts)).sum::<Result<Duration, _>>()
    });
    [time.clone(), time.map(|_| token_count)]
}

fn measure_tool(tool: Tool, row_count: usize) -> Option<Results> {
    let env = TestEnvironment::with_screen_size(1920, 1080);
    let log_path = env.get_path("log.jsonl");
    let (mut log, server) = (EventLog::open(&log_path), FixtureServer::start(&create_page(row_count), &log_path));
    let mut session = Session::start(tool, &env, &server.url(), &mut log)?;
    let (last_button, mut round) = (format!("Go {}", row_count - 1), 0);
    let read = measure_task(&["Team", "Link 5", "Go 9"], || Ok(vec![session.read_page()]));
    if read[0].is_err() {
        return Some([read.clone(), read.clone(), read]);
    }
    let search = measure_task(&[&last_button], || Ok(vec![session.search_page(&last_button)]));
    let form = measure_task(&[], || {
        round += 1;
        let values = FIELD_NAMES.map(|name| format!("{name} {round}"));
        let replies = session.fill_form(&values);
        server.send_command(&json!({"do": "report", "serial": round}));
        log.wait_for_event(json!({"event": "done", "serial": round}));
        let is_filled = log.read_all().iter().any(|event| event["value"] == json!(values));
        is_filled.then_some(replies).ok_or("wrong text".into())
    });
    Some([read, search, form])
}

/// The peer of each task is the faster one, for its tokens too.
pub fn measure_browser_tools(report: &mut Report) {
    for (size, row_count) in [("2,000", 500), ("20,000", 5000)] {
        // A peer may exceed the client's timeout on the large page.
        let [deskhand, playwright, cua] = [Tool::Deskhand, Tool::Playwright, Tool::Cua]
            .map(|tool| std::panic::catch_unwind(|| measure_tool(tool, row_count)).ok().flatten());
        let deskhand = deskhand.expect("Deskhand did not finish");
        for (task, task_name) in TASK_NAMES.iter().enumerate() {
            let [playwright, cua] = [&playwright, &cua].map(|results| {
                results.as_ref().map_or_else(|| [(); 2].map(|()| create_missing_measurement()), |it| it[task].clone())
            });
            let is_playwright_faster =
                playwright[0].as_ref().is_ok_and(|time| cua[0].as_ref().ok().is_none_or(|other| time < other));
            for (index, unit) in ["ms", "tokens"].iter().enumerate() {
                let (name, own) = (format!("DevTools, {size} elements, {task_name}, {unit}"), &deskhand[task][index]);
                let measurements = [own.clone(), cua[index].clone(), create_missing_measurement()];
                report.add_row(&name, measurements, Some(GOAL).filter(|_| !is_playwright_faster));
                if let (Ok(own), Ok(peer)) = (own, &playwright[index]) {
                    report.add_comparison_row(&name, *own, "Playwright MCP", *peer, GOAL);
                }
            }
        }
    }
}
