//! The desktop, files and apps of one task.

use std::collections::BTreeSet;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::{
    ChildGuard, DEFAULT_TIMEOUT, FixtureApp, McpClient, ScriptedApproval, TestEnvironment, Toolkit, Value, json,
    poll_until, real_apps, wait_for,
};

pub struct Workspace {
    /// Waits for windows and runs scripted solutions. A model gets a server of its own.
    pub(super) client: McpClient,
    fixture: Option<FixtureApp>,
    apps: Vec<ChildGuard>,
    pub env: TestEnvironment,
}

impl Workspace {
    pub fn start() -> Self {
        let env = TestEnvironment::start();
        // Only the model's server gets OCR, which no scripted solution needs.
        Self { client: env.connect_client(), fixture: None, apps: Vec::new(), env: env.with_ocr() }
    }

    /// Spawns `command`, and waits for a window whose title contains `title` and until its app is idle.
    pub(super) fn open_app(&mut self, command: &mut Command, title: &str) {
        self.apps.push(self.env.spawn_app(command));
        self.client.wait_for_window(title);
    }

    /// Writes `content` to `file_name`, and opens it in LibreOffice.
    pub(super) fn open_office_file(&mut self, file_name: &str, content: String) {
        let path = self.env.write_file(file_name, content);
        // Every file goes to the instance that has this profile, whatever its type.
        self.open_app(real_apps::create_libreoffice_command(&self.env, "writer").arg(path), file_name);
    }

    /// Writes `content` to `file_name`, and opens it in Mousepad.
    pub(super) fn open_text_file(&mut self, file_name: &str, content: &str) {
        let path = self.env.write_file(file_name, content);
        self.open_app(real_apps::create_mousepad_command(&self.env).arg(path), file_name);
    }

    /// Opens a web app of `fixtures/eval`, which logs each saved record as a `save` event.
    pub(super) fn open_web_app(&mut self, browser: Toolkit, title: &str, html: &str) {
        self.fixture = Some(FixtureApp::start_page(&self.env, browser, html));
        self.client.wait_for_window_with(title, title);
    }

    pub(super) fn attach_fixture(&mut self, fixture: FixtureApp, title: &str) {
        self.fixture = Some(fixture);
        self.client.wait_for_window(title);
    }

    /// The `value` of each `save` event of the fixture app.
    pub(super) fn list_saved_records(&mut self) -> Vec<Value> {
        let events = self.fixture.as_mut().expect("the task has no fixture app").log.read_all();
        events.iter().filter(|event| event["event"] == "save").map(|event| event["value"].clone()).collect()
    }

    pub(super) fn read_file(&self, file_name: &str) -> Result<String> {
        std::fs::read_to_string(self.env.get_path(file_name)).with_context(|| format!("cannot read {file_name}"))
    }

    /// Checks that `directory` has the entries in `expected_names` and no others.
    pub(super) fn check_entries(&self, directory: &str, expected_names: &[&str]) -> Result<()> {
        let entries = std::fs::read_dir(self.env.get_path(directory)).with_context(|| format!("no {directory}"))?;
        let names = entries.map(|entry| Ok(entry?.file_name())).collect::<Result<BTreeSet<_>>>()?;
        let expected_names = expected_names.iter().map(Into::into).collect();
        let differences = Vec::from_iter(names.symmetric_difference(&expected_names));
        ensure!(differences.is_empty(), "missing or unexpected in {directory}: {differences:?}");
        Ok(())
    }

    /// Runs `steps` in the window whose title contains `title`, and approves every prompt.
    ///
    /// A step that was not sent is repeated, since its target may not have reached the app's tree yet.
    #[track_caller]
    pub(super) fn run_steps(&mut self, title: &str, steps: Value) {
        let window = self.client.wait_for_window(title);
        for step in steps.as_array().expect("`steps` is an array") {
            let mut run_step = || {
                self.client.scripted_approvals = [ScriptedApproval::Accept; 4].into();
                self.client.run_action(&window, step.clone())
            };
            let reply = poll_until(DEFAULT_TIMEOUT, || Some(run_step()).filter(|reply| reply.outcome() != "not_sent"));
            reply.unwrap_or_else(run_step).assert_ok();
        }
    }

    /// Runs `steps` and presses Ctrl+S.
    #[track_caller]
    pub(super) fn edit_and_save(&mut self, title: &str, steps: Value) {
        self.run_steps(title, steps);
        self.press_keys(title, "ctrl+s");
    }

    /// Waits until the window whose title contains `title` has an element named `name`.
    #[track_caller]
    pub(super) fn wait_for_element(&mut self, title: &str, name: &str) {
        let window = self.client.wait_for_window(title);
        wait_for(name, || self.client.find_elements(&window, json!({"name": name})).data()["matches"].get(0).cloned());
    }
}
