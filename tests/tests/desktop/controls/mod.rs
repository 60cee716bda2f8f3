//! Each kind of control on the toolkits that have it, judged by the app's own log.

mod libraries;
mod toolkits;

use deskhand_tests::*;

use crate::display::{read_clipboard, start_clipboard_owner};

const SOURCE_CODE: &str = "if a(1):\n    b = 1\nc = 2";

struct ControlsFixture<'a> {
    client: &'a mut McpClient,
    app: FixtureApp,
    window: String,
    file_path: String,
}

fn create_receipt(env: &TestEnvironment) -> String {
    env.write_file("my receipt.txt", "").display().to_string()
}

impl<'a> ControlsFixture<'a> {
    /// Waits until the window `title` shows `element_name`.
    fn new(env: &TestEnvironment, client: &'a mut McpClient, app: FixtureApp, title: &str, element_name: &str) -> Self {
        let window = client.wait_for_window_with(title, element_name);
        Self { client, app, window, file_path: create_receipt(env) }
    }

    /// Like [`Self::new`], for a window without a tree.
    fn new_painted(env: &TestEnvironment, client: &'a mut McpClient, script: &str, title: &str, text: &str) -> Self {
        let (app, window) = (FixtureApp::start_script(env, script, &[]), client.wait_for_window(title));
        let condition = json!({"until": "appears", "name": text, "timeout_ms": 60_000});
        client.call_in_window("computer_wait", &window, condition).assert_ok();
        Self { client, app, window, file_path: create_receipt(env) }
    }

    #[track_caller]
    fn run_action(&mut self, mut arguments: Value) -> Reply {
        arguments["timeout_ms"] = 90_000.into();
        self.client.run_action(&self.window, arguments).assert_ok()
    }

    /// Runs an action, and waits until the app logs `expected` as the value of `control`.
    #[track_caller]
    fn assert_logs_value(&mut self, arguments: Value, control: &str, expected: impl Into<Value>) -> Reply {
        let (reply, expected) = (self.run_action(arguments), expected.into());
        self.app.wait_for_event(json!({"event": "value", "name": control, "value": expected}));
        assert_eq!(self.app.get_last_value("value", control), expected, "{reply}");
        reply
    }

    #[track_caller]
    fn assert_sets_value(&mut self, name: &str, value: impl Into<Value>) {
        let value: Value = value.into();
        let text = value.as_str().map_or(value.to_string(), String::from);
        self.assert_logs_value(json!({"action": "set_value", "name": name, "value": text}), name, value)
            .assert_verified();
    }

    #[track_caller]
    fn assert_edits_cell(&mut self) {
        self.assert_logs_value(json!({"action": "set_value", "name": "waiting", "value": "paid"}), "Status", "paid");
    }

    #[track_caller]
    fn assert_selects_in_cell(&mut self) {
        self.assert_logs_value(json!({"action": "set_value", "name": "low", "value": "high"}), "Status", "high");
    }

    #[track_caller]
    fn assert_reads_tooltip(&mut self, name: &str, text: &str) {
        let reply = self.run_action(json!({"action": "mouse_move", "name": name}));
        // On a loaded machine the tooltip may appear after the reply.
        if !reply.text.contains(&format!("its tooltip reads \"{text}\"")) {
            wait_until(&format!("the tooltip after {reply}"), || {
                let tooltip = self
                    .client
                    .list_windows()
                    .into_iter()
                    .find(|window| window["kind"] == "tooltip" || window["kind"] == "menu");
                tooltip.is_some_and(|tooltip| {
                    self.client.observe_window(tooltip["window_id"].as_str().unwrap(), json!({})).text.contains(text)
                })
            });
        }
    }

    #[track_caller]
    fn assert_chooses_file(&mut self, name: &str) {
        let arguments = json!({"action": "set_value", "name": name, "value": self.file_path});
        self.assert_logs_value(arguments, "Receipt", "my receipt.txt");
    }
}

fn open_page<'a>(env: &TestEnvironment, client: &'a mut McpClient, browser: Toolkit) -> ControlsFixture<'a> {
    let app = FixtureApp::start_page(env, browser, include_str!("../../../fixtures/controls/page.html"));
    ControlsFixture::new(env, client, app, "Controls Web", "Balance")
}

fn open_swing<'a>(env: &TestEnvironment, client: &'a mut McpClient) -> ControlsFixture<'a> {
    let app = FixtureApp::start_swing(env, "Controls", include_str!("../../../fixtures/controls/Controls.java"));
    ControlsFixture::new(env, client, app, "Controls Swing", "Due")
}

fn assert_web_controls_work(browser: Toolkit) {
    let env = TestEnvironment::start().with_ocr();
    let mut client = env.connect_client();
    let mut page = open_page(&env, &mut client, browser);
    page.assert_sets_value("Meeting", "2027-02-09T13:05");
    let selection = json!({"action": "select_text", "name": "quick brown", "text": "brown fox"});
    page.assert_logs_value(selection, "selection", "brown fox");
    page.assert_sets_value("Volume", 17);
    page.assert_sets_value("Balance", 41);
    for (value, rounded) in [("88", 85), ("86", 85), ("12", 10)] {
        let arguments = json!({"action": "set_value", "name": "Zoom", "value": value});
        page.client.run_action(&page.window, arguments).assert_text_contains(&format!("found \"{rounded}\""));
        page.app.wait_for_event(json!({"event": "value", "name": "Zoom", "value": rounded}));
    }
    page.assert_sets_value("Zoom", 40);
    let _clipboard_owner = start_clipboard_owner(&env, "text/html", b"<b>copied</b>");
    page.assert_sets_value("Script", SOURCE_CODE);
    assert_eq!(read_clipboard(&env, "text/html"), "<b>copied</b>");
    page.assert_edits_cell();
    page.assert_logs_value(json!({"action": "select", "name": "Region", "value": "Job 1"}), "Region", "Job 1")
        .assert_verified();
    page.assert_logs_value(json!({"action": "click", "name": "Archive"}), "Archive", true);
    let drag = json!({"action": "drag", "name": "Job 2", "to_name": "Job 3", "to_edge": "after"});
    page.assert_logs_value(drag, "Queue", "1,3,2,4,5,6,7,8,9,10,11,12").assert_verified();
    page.run_action(json!({"action": "click", "name": "Bin 215"}));
    page.app.wait_for_event(json!({"event": "click", "name": "Bin 215"}));
    page.run_action(json!({"action": "menu", "value": "Catalog > Music > Jazz"}));
    page.app.wait_for_event(json!({"event": "click", "name": "Jazz"}));
    assert_eq!(page.app.count_events(json!({"event": "click"})), 2);
    let address = json!({"action": "set_value", "name": "address", "value": "example.test/a"});
    page.run_action(address).assert_verified();
}

#[test]
fn controls_work_in_chromium() {
    assert_web_controls_work(Toolkit::Chromium);
}

#[test]
fn controls_work_in_firefox() {
    assert_web_controls_work(Toolkit::Firefox);
}

#[test]
fn controls_work_in_qt_gtk_and_swing() {
    let env = TestEnvironment::start();
    let mut client = env.connect_client();

    let app = FixtureApp::start_script(&env, "controls/qt_controls.py", &[]);
    let mut qt = ControlsFixture::new(&env, &mut client, app, "Controls Qt", "Due");
    qt.assert_sets_value("Due", "2027-03-09");
    qt.assert_sets_value("Alarm", "14:30");
    qt.assert_sets_value("Expiry", "2027-11-09");
    qt.assert_sets_value("Script", SOURCE_CODE);
    qt.assert_edits_cell();
    qt.assert_logs_value(json!({"action": "set_value", "name": "Drafts", "value": "Sent"}), "Folder", "Sent");
    qt.assert_reads_tooltip("Browse", "Picks a file");
    qt.assert_chooses_file("Browse");
    drop(qt);

    let app = FixtureApp::start_script(&env, "controls/gtk_controls.py", &["3.0"]);
    let mut gtk = ControlsFixture::new(&env, &mut client, app, "Controls GTK", "waiting");
    gtk.assert_edits_cell();
    gtk.assert_selects_in_cell();
    gtk.run_action(json!({"action": "click", "name": "Browse"}));
    gtk.window = gtk.client.wait_for_window_with("Pick", "Files");
    gtk.assert_chooses_file("Files");
    drop(gtk);

    let mut swing = open_swing(&env, &mut client);
    swing.assert_sets_value("Due", "2027-03-09");
    swing.assert_sets_value("Volume", 17);
    swing.assert_edits_cell();
    swing.assert_selects_in_cell();
    swing.assert_chooses_file("Browse");
}

#[test]
fn form_without_a_tree_is_filled_by_its_labels() {
    let env = TestEnvironment::start().with_ocr();
    let mut client = env.connect_client();
    let mut form =
        ControlsFixture::new_painted(&env, &mut client, "controls/tk_controls.py", "Controls Tk", "Rush order");
    form.assert_sets_value("Street", "Oak Lane");
    form.assert_sets_value("Floor", "7");
    form.assert_logs_value(json!({"action": "select", "name": "Color", "value": "Blue"}), "Color", "Blue");
    form.assert_logs_value(json!({"action": "check", "name": "Gift wrap"}), "Gift", "1").assert_verified();
    form.assert_logs_value(json!({"action": "uncheck", "name": "Rush order"}), "Rush", "0").assert_verified();
}

#[test]
fn tray_icons_are_operated_by_their_apps_names() {
    let env = TestEnvironment::start();
    let mut client = env.connect_client();
    let _panel = env.spawn_app(&mut env.create_command("trayer"));
    let mut embedded = FixtureApp::start_script(&env, "controls/tray_icons.py", &[]);
    embedded.wait_for_event(json!({"event": "watching"}));
    let statements = r#"
        ui.app.setApplicationName("Syncer")
        menu = QtWidgets.QMenu()
        menu.addMenu("&Network").addAction("Pause", lambda: log_event("click", "Pause"))
        icon = QtWidgets.QSystemTrayIcon(ui.app.style().standardIcon(QtWidgets.QStyle.SP_DirIcon))
        icon.activated.connect(lambda: log_event("click", "Syncer"))
        icon.setContextMenu(menu)
        icon.show()"#;
    let mut notifier = FixtureApp::start_inline_script(&env, Toolkit::Qt, statements);
    let panel = wait_for("both icons in the panel", || {
        let panel = client.list_windows().into_iter().find(|window| window["kind"] == "shell")?;
        let panel = panel["window_id"].as_str()?.to_owned();
        let text = client.observe_window(&panel, json!({})).text;
        (text.contains("Mail Checker") && text.contains("Syncer")).then_some(panel)
    });
    client.run_action(&panel, json!({"action": "menu", "value": "Syncer > Quit"})).assert_not_sent("ELEMENT_NOT_FOUND");
    client.run_action(&panel, json!({"action": "menu", "value": "Syncer > Network > Pause"})).assert_ok();
    notifier.wait_for_event(json!({"event": "click", "name": "Pause"}));
    client.run_action(&panel, json!({"action": "click", "name": "Syncer"})).assert_ok();
    notifier.wait_for_event(json!({"event": "click", "name": "Syncer"}));
    assert_eq!(notifier.count_events(json!({"event": "click"})), 2);
    client.run_action(&panel, json!({"action": "click", "name": "Mail Checker"})).assert_ok();
    embedded.wait_for_event(json!({"event": "click", "name": "Mail Checker"}));
}

#[test]
fn doctor_keeps_accessibility_enabled() {
    let mut env = TestEnvironment::start();
    let directory = env.get_path("config");
    env.set_variable("XDG_CONFIG_HOME", &directory);
    let output = env.run_cli(&["doctor", "--enable-accessibility"]);
    assert_eq!(output.exit_code, 0, "{}", output.stderr);
    let content = std::fs::read_to_string(directory.join("environment.d/90-deskhand-accessibility.conf")).unwrap();
    assert!(content.lines().any(|line| line == "ACCESSIBILITY_ENABLED=1"), "{content}");
    assert!(
        content.lines().any(|line| line.starts_with("JAVA_TOOL_OPTIONS=") && line.contains("AtkWrapper")),
        "{content}"
    );
}
