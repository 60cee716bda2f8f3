//! The fixture app under test, and the rules that compare a reply with its event log.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{FixtureApp, FocusMonitor, McpClient, Reply, TestEnvironment, Toolkit, matches_pattern};

/// Events that indicate an effect on the app, as opposed to focus changes and pointer motion.
const EFFECT_EVENTS: [&str; 14] = [
    "activate", "click", "close", "dialog", "down", "expand", "key_down", "menu", "refused", "select", "text",
    "toggle", "value", "wheel",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    Auto,
    Background,
    Foreground,
}

pub struct ConformanceFixture {
    pub client: McpClient,
    pub app: FixtureApp,
    pub window: String,
    pub toolkit: Toolkit,
    pub delivery: Delivery,
    /// The route of each action in the current run of a case. `None` means `NOT_SUPPORTED` in the background.
    pub routes: Vec<Option<String>>,
    focus_monitor: FocusMonitor,
    serial: u32,
}

/// The reply to a delivered action, and the events that the app logged for it.
pub struct DeliveredAction {
    pub reply: Reply,
    pub events: Vec<Value>,
}

impl ConformanceFixture {
    pub fn new(
        env: &TestEnvironment,
        mut client: McpClient,
        toolkit: Toolkit,
        start_app: impl FnOnce() -> FixtureApp,
    ) -> Self {
        let focus_monitor = FocusMonitor::start(env, &mut client);
        let mut app = start_app();
        let window = client.wait_for_window_with(toolkit.title(), "Press");
        app.take_events();
        // An action replies after the app has settled, so its events arrive promptly.
        app.log.timeout = Duration::from_secs(20);
        Self { client, app, window, toolkit, delivery: Delivery::Auto, routes: Vec::new(), focus_monitor, serial: 0 }
    }

    pub fn begin_case(&mut self, delivery: Delivery) {
        self.delivery = delivery;
        self.routes.clear();
    }

    /// Closes the menus and dialogs that a failed case left open, so that later cases are unaffected.
    pub fn close_popups(&mut self) {
        let is_popup = |window: &Value| window["kind"] != "window";
        for _ in 0..2 {
            let popup = self.client.list_windows().into_iter().find(is_popup);
            let window = popup.as_ref().and_then(|popup| popup["window_id"].as_str()).unwrap_or(&self.window);
            self.client.run_action(window, json!({"action": "key", "key": "Escape"}));
        }
    }

    /// Returns a new number on each call, so that every run of a case changes a value.
    pub fn generate_unique_value(&mut self) -> u32 {
        self.serial += 1;
        self.serial
    }

    /// Runs `action` with the default delivery, to set up the initial state of a case.
    #[track_caller]
    pub fn run_setup_action(&mut self, action: Value) -> Reply {
        self.client.run_action(&self.window, action).assert_ok()
    }

    /// Runs the action under test, which must cause `effect` exactly once and affect no other control.
    #[track_caller]
    pub fn run_and_expect(&mut self, action: Value, effect: Value) -> Option<DeliveredAction> {
        let delivered = self.deliver_call("computer_action", action, &effect)?;
        assert!(delivered.reply.is_ok(), "{}", delivered.reply);
        delivered.assert_event_count(1, effect);
        Some(delivered)
    }

    /// Calls `tool`, waits for `effect`, and asserts that no other control changed.
    ///
    /// Returns `None` for `NOT_SUPPORTED` in the background, which the route matrix then checks.
    #[track_caller]
    pub fn deliver_call(&mut self, tool: &str, arguments: Value, effect: &Value) -> Option<DeliveredAction> {
        let reply = self.call_tool(tool, arguments);
        if self.delivery == Delivery::Background && reply.error_code() == "NOT_SUPPORTED" {
            self.assert_no_effect(reply.assert_not_sent("NOT_SUPPORTED"));
            self.routes.push(None);
            return None;
        }
        assert!(reply.outcome() != "not_sent", "{reply}");
        let _context = ReplyPanicLogger(&reply);
        self.app.wait_for_event(effect.clone());
        let events = self.app.take_events();
        // Checking the radio button `Large` also unchecks `Small`.
        let side_effect = json!({"event": "toggle", "name": "Small", "value": false});
        let is_expected =
            |event: &Value| event["name"] == effect["name"] || (effect["name"] == "Large" && *event == side_effect);
        let stray_events: Vec<_> = events.iter().filter(|event| is_effect(event) && !is_expected(event)).collect();
        assert!(stray_events.is_empty(), "the action also caused {}", json!(stray_events));
        let first_step = reply.get_array("steps").first().unwrap_or(reply.data());
        self.routes.push(Some(first_step["route"].as_str().expect("the reply has no route").to_owned()));
        Some(DeliveredAction { reply: reply.clone(), events })
    }

    /// Calls `tool` with the current delivery. In the background, the focus monitor must log nothing.
    #[track_caller]
    pub fn call_tool(&mut self, tool: &str, mut arguments: Value) -> Reply {
        arguments["delivery"] = format!("{:?}", self.delivery).to_lowercase().into();
        if self.delivery == Delivery::Background {
            self.focus_monitor.reset(&mut self.client);
        }
        self.app.take_events();
        let window = arguments["window_id"].as_str().unwrap_or(&self.window).to_owned();
        let reply = self.client.call_in_window(tool, &window, arguments);
        if self.delivery == Delivery::Background {
            self.app.synchronize();
            let user_events = self.focus_monitor.take_events();
            assert!(user_events.is_empty(), "the focus monitor logged {}: {reply}", json!(user_events));
        }
        reply
    }

    #[track_caller]
    pub fn run_action(&mut self, action: Value) -> Reply {
        self.call_tool("computer_action", action)
    }

    /// Asserts that the app logged no effect since the call started.
    #[track_caller]
    pub fn assert_no_effect(&mut self, reply: Reply) -> Reply {
        let effects: Vec<_> = self.app.take_events().into_iter().filter(is_effect).collect();
        assert!(effects.is_empty(), "the app logged {}: {reply}", json!(effects));
        reply
    }

    /// Asserts that `action` fails with `code` and has no effect.
    ///
    /// `NOT_SUPPORTED` is accepted only if a valid action of the same case failed with it.
    #[track_caller]
    pub fn assert_refused(&mut self, action: Value, code: &str) -> Reply {
        let reply = self.run_action(action);
        let is_unsupported = self.routes.contains(&None) && reply.error_code() == "NOT_SUPPORTED";
        self.assert_no_effect(reply.assert_not_sent(if is_unsupported { "NOT_SUPPORTED" } else { code }))
    }

    /// Returns the id of the window that `reply` reports as opened. For a web page, returns the page's window.
    #[track_caller]
    pub fn get_opened_window(&self, reply: &Reply) -> String {
        if self.toolkit.is_browser() {
            return self.window.clone();
        }
        let Some(id) = reply.get_array("opened").first().and_then(|window| window["window_id"].as_str()) else {
            panic!("no window is reported as opened: {reply:#}")
        };
        id.to_owned()
    }
}

impl DeliveredAction {
    #[track_caller]
    pub fn assert_event_count(&self, expected_count: usize, pattern: Value) -> Vec<&Value> {
        let found: Vec<_> = self.events.iter().filter(|event| matches_pattern(event, &pattern)).collect();
        assert!(
            found.len() == expected_count,
            "expected {expected_count} of {pattern} in {}: {}",
            json!(self.events),
            self.reply
        );
        found
    }

    #[track_caller]
    pub fn assert_outcome(self, outcome: &str) -> Self {
        assert!(self.reply.outcome() == outcome, "expected {outcome}: {}", self.reply);
        self
    }
}

fn is_effect(event: &Value) -> bool {
    EFFECT_EVENTS.iter().any(|effect| event["event"] == *effect)
}

struct ReplyPanicLogger<'a>(&'a Reply);

impl Drop for ReplyPanicLogger<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.0);
        }
    }
}
