//! `deskhand doctor --self-test`: operates a test window through the engine, and checks each result against the
//! window's event log. The report contains nothing from other windows or the clipboard, so it can go into a bug report.

mod macos;
mod windows;

use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail, ensure};
use deskhand_core::SELF_TEST_TITLE;
use deskhand_engine::CallResponse;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::process::{Child, Command};

use super::{doctor, print_output};
use crate::server::call_runner::CallRunner;

const EVENT_TIMEOUT: Duration = Duration::from_secs(5);
const SAMPLE_TEXT: &str = "Aa1@ 你好 😀";

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CheckStatus {
    Pass,
    Fail,
    /// The check cannot run on this system; `evidence` gives the reason.
    Skip,
}

#[derive(Serialize)]
pub struct CheckResult {
    name: &'static str,
    #[serde(rename = "result")]
    pub status: CheckStatus,
    evidence: String,
    ms: u128,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct SkipReason(String);

struct TestReport {
    checks: Vec<CheckResult>,
    prints_results: bool,
}

impl TestReport {
    async fn run_check(&mut self, name: &'static str, check: impl Future<Output = Result<String>>) -> Result<bool> {
        let start_time = Instant::now();
        let (status, label, evidence) = match check.await {
            Ok(evidence) => (CheckStatus::Pass, "pass", evidence),
            Err(error) if error.is::<SkipReason>() => (CheckStatus::Skip, "skip", error.to_string()),
            Err(error) => (CheckStatus::Fail, "FAIL", format!("{error:#}")),
        };
        let ms = start_time.elapsed().as_millis();
        if self.prints_results {
            print_output(&format!("{label}  {name:<24}{ms:>6} ms  {evidence}"))?;
        }
        self.checks.push(CheckResult { name, status, evidence, ms });
        Ok(status == CheckStatus::Pass)
    }
}

pub async fn run_self_test(runner: &CallRunner, prints_results: bool) -> Result<Vec<CheckResult>> {
    let directory = tempfile::tempdir()?;
    let log_path = directory.path().join("log.jsonl");
    let mut command = Command::new(std::env::current_exe()?);
    command.arg("__fixture").arg(&log_path).stdin(Stdio::null()).stdout(Stdio::null()).kill_on_drop(true);
    let mut fixture = Fixture { runner, process: command.spawn()?, log_path, window_id: Value::Null };
    let mut report = TestReport { checks: Vec::new(), prints_results };
    if prints_results {
        print_output("\nself-test")?;
    }
    if report.run_check("list windows", fixture.find_window()).await? {
        let click_event = json!({"event": "click", "name": "Press"});
        let toggle_event = json!({"event": "toggle", "name": "Option", "value": true});
        let create_text_event = |text: &str| json!({"event": "text", "name": "Field", "value": text});
        let create_background_action = |action, name| json!({"action": action, "name": name, "delivery": "background"});
        let create_foreground_action = |action, name| json!({"action": action, "name": name, "delivery": "foreground"});
        let with_argument = |mut arguments: Value, name: &str, value: &str| {
            arguments[name] = value.into();
            arguments
        };

        report.run_check("read the tree", fixture.read_tree()).await?;
        report.run_check("screenshot", fixture.check_screenshot()).await?;
        if cfg!(target_os = "macos") {
            report.run_check("capture consent", fixture.wait_for_consent()).await?;
        }
        report.run_check("ocr", fixture.check_ocr()).await?;
        for (name, arguments, expected_event) in [
            ("background click", create_background_action("click", "Press"), click_event.clone()),
            ("background check", create_background_action("check", "Option"), toggle_event),
            (
                "background set_value",
                with_argument(create_background_action("set_value", "Field"), "value", "值"),
                create_text_event("值"),
            ),
            ("real click", create_foreground_action("click", "Press"), click_event.clone()),
            ("clear a field", json!({"action": "set_value", "name": "Field", "value": ""}), create_text_event("")),
            (
                "real typing",
                with_argument(create_foreground_action("type", "Field"), "text", &format!("{SAMPLE_TEXT}x")),
                create_text_event(&format!("{SAMPLE_TEXT}x")),
            ),
            (
                "real key",
                json!({"action": "key", "key": "BackSpace", "delivery": "foreground"}),
                create_text_event(SAMPLE_TEXT),
            ),
        ] {
            report.run_check(name, fixture.check_action(arguments, &expected_event)).await?;
        }
        report.run_check("click by coordinates", fixture.click_by_coordinates(&click_event)).await?;
        windows::check_patterns(&mut report, &fixture).await?;
        report.run_check("clipboard", fixture.check_clipboard()).await?;
        report.run_check("close the window", fixture.check_close()).await?;
        if cfg!(target_os = "macos") {
            report.run_check("save a document", fixture.check_document_save(directory.path())).await?;
        }
    }
    Ok(report.checks)
}

struct Fixture<'a> {
    runner: &'a CallRunner,
    process: Child,
    log_path: PathBuf,
    window_id: Value,
}

impl Fixture<'_> {
    async fn call_tool(&self, tool: &str, arguments: Value) -> Result<CallResponse> {
        let response = doctor::call_tool(self.runner, &format!("computer_{tool}"), arguments).await;
        let error = &response.envelope["error"];
        let error_fields =
            [&error["code"], &error["message"], &error["hint"]].map(|part| part.as_str().unwrap_or_default());
        match error_fields {
            _ if response.is_ok() => Ok(response),
            [code @ "OCR_UNAVAILABLE", message, hint] => bail!(SkipReason(format!("{code}: {message}. {hint}"))),
            [code, message, hint] => bail!("{code}: {message}. {hint}"),
        }
    }

    async fn call_in_window(&self, tool: &str, mut arguments: Value) -> Result<CallResponse> {
        arguments["window_id"] = self.window_id.clone();
        self.call_tool(tool, arguments).await
    }

    fn read_events(&self) -> Vec<Value> {
        let text = std::fs::read_to_string(&self.log_path).unwrap_or_default();
        text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    async fn find_window(&mut self) -> Result<String> {
        let start_time = Instant::now();
        while start_time.elapsed() < 3 * EVENT_TIMEOUT {
            let listed = self.call_tool("list_windows", json!({"app": SELF_TEST_TITLE})).await?;
            let mut windows = listed.envelope["data"]["windows"].as_array().into_iter().flatten();
            let is_test_window = |entry: &&Value| entry["pid"].is_null() || entry["pid"] == json!(self.process.id());
            if let Some(entry) = windows.find(is_test_window).filter(|_| !self.read_events().is_empty()) {
                self.window_id = entry["window_id"].clone();
                return Ok(format!("{SELF_TEST_TITLE:?} at {}", entry["bounds"]));
            }
            if let Some(status) = self.process.try_wait()? {
                bail!("the test window could not be opened ({status})");
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        bail!("the test window was not listed; its log has {} lines", self.read_events().len())
    }

    async fn read_tree(&self) -> Result<String> {
        let response = self.call_in_window("observe", json!({"ocr": false, "screenshot": false})).await?;
        let elements = response.envelope["data"]["elements"].as_array().context("the reply has no elements")?;
        for (role, name) in [("textbox", "Field"), ("button", "Press"), ("checkbox", "Option")] {
            let is_present = elements.iter().any(|element| element["role"] == role && element["name"] == name);
            ensure!(is_present, "no {role} {name:?} in {:?}", response.text);
        }
        Ok(format!("{} elements, the field, the button and the box among them", elements.len()))
    }

    async fn check_screenshot(&self) -> Result<String> {
        let response = self.call_in_window("observe", json!({"tree": false, "screenshot": true})).await?;
        let screenshot =
            image::load_from_memory(&response.images.first().context("the response has no screenshot")?.png)?
                .into_rgb8();
        let colors: std::collections::HashSet<_> = screenshot.pixels().collect();
        ensure!(colors.len() > 1, "the screenshot has only one color, {colors:?}");
        Ok(format!("{}x{}, {} colors", screenshot.width(), screenshot.height(), colors.len()))
    }

    async fn locate_button(&self, source: &str) -> Result<(Value, Value)> {
        let response = self.call_in_window("find", json!({"name": "Press", "source": source})).await?;
        let data = &response.envelope["data"];
        ensure!(data["matches"][0]["bounds"].is_object(), "the button was not found: {:?}", response.text);
        Ok((data["matches"][0]["bounds"].clone(), data["state_id"].clone()))
    }

    async fn check_ocr(&self) -> Result<String> {
        Ok(format!("read \"Press\" at {}", self.locate_button("ocr").await?.0))
    }

    async fn click_by_coordinates(&self, expected_event: &Value) -> Result<String> {
        let (bounds, state) = self.locate_button("tree").await?;
        let compute_center = |start: &str, length: &str| Some(bounds[start].as_f64()? + bounds[length].as_f64()? / 2.0);
        let (x, y) = (compute_center("x", "width"), compute_center("y", "height"));
        self.check_action(
            json!({"action": "click", "x": x, "y": y, "state_id": state, "delivery": "foreground"}),
            expected_event,
        )
        .await
    }

    async fn check_action(&self, arguments: Value, expected_event: &Value) -> Result<String> {
        self.check_call("action", arguments, expected_event).await
    }

    /// Passes if `expected_event` is the last event that the window logs, and no click is duplicated.
    async fn check_call(&self, tool: &str, arguments: Value, expected_event: &Value) -> Result<String> {
        let previous_count = self.read_events().len();
        let response = self.call_in_window(tool, arguments).await?.envelope;
        let summary = match response["data"]["route"].as_str() {
            Some(route) => format!("{} by {route}", response["outcome"].as_str().unwrap_or("?")),
            None => format!("{tool} succeeded"),
        };
        let start_time = Instant::now();
        loop {
            let events = self.read_events().split_off(previous_count);
            if events.last() == Some(expected_event) {
                let click_count = events.iter().filter(|event| event["event"] == "click").count();
                ensure!(click_count <= 1, "{summary}, but the window got {click_count} clicks");
                return Ok(format!("{summary}; the window logged {expected_event}"));
            }
            ensure!(
                start_time.elapsed() < EVENT_TIMEOUT,
                "{summary}, but the window logged {} and not {expected_event}",
                json!(events)
            );
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    async fn check_clipboard(&self) -> Result<String> {
        let read = || self.call_tool("clipboard", json!({"op": "read"}));
        if read().await?.envelope["data"]["kind"] != "empty" {
            bail!(SkipReason("reading works; writing was not tried, to keep what you have copied".into()));
        }
        self.call_tool("clipboard", json!({"op": "write", "text": SAMPLE_TEXT})).await?;
        let read_result = read().await;
        self.call_tool("clipboard", json!({"op": "clear"})).await?;
        ensure!(
            read_result?.envelope["data"]["text"] == SAMPLE_TEXT,
            "the text read from the clipboard differs from the text written"
        );
        Ok(format!("wrote {SAMPLE_TEXT:?}, read it back and cleared it"))
    }

    async fn check_close(&mut self) -> Result<String> {
        self.call_in_window("action", json!({"action": "close_window"})).await?;
        let exit_status =
            tokio::time::timeout(EVENT_TIMEOUT, self.process.wait()).await.context("its process is still running")?;
        Ok(format!("its process ended ({})", exit_status?))
    }
}
