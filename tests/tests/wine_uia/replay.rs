//! Builds tree dumps, and runs them in the `replay` fixture.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Once;

use deskhand_tests::windows::get_fixture_path;
use deskhand_tests::{FixtureApp, McpClient, Reply, TestEnvironment, Value, json};

const AUTOMATION_CLASS_KEY: &str = r"HKCR\CLSID\{E22AD333-B25F-460C-83D0-0581107395C9}\InprocServer32";

pub const WS_POPUP: u32 = 0x8000_0000;
pub const WS_CAPTION: u32 = 0x00c0_0000;
pub const WS_EX_TRANSPARENT: u32 = 0x20;
pub const WS_EX_TOOLWINDOW: u32 = 0x80;

pub fn create_effect(operation: &str, target: &str) -> Value {
    json!({"do": operation, "target": target})
}

pub fn create_set_effect(target: &str, properties: Value) -> Value {
    json!({"do": "set", "target": target, "properties": properties})
}

pub fn merge_fields(mut object: Value, fields: Value) -> Value {
    object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    object
}

/// `patterns` is separated by spaces, `bounds` is relative to the window, and `fields` are further fields of the record.
pub fn create_element(control_type: &str, name: &str, patterns: &str, bounds: [i32; 4], fields: Value) -> Value {
    let patterns: Vec<_> = patterns.split_whitespace().collect();
    let is_focusable = ["Button", "CheckBox", "DataItem", "Edit", "ListItem"].contains(&control_type);
    let element = json!({
        "ControlType": control_type, "Name": name, "patterns": patterns, "BoundingRectangle": bounds,
        "IsKeyboardFocusable": is_focusable,
    });
    merge_fields(element, fields)
}

pub fn create_button(name: &str, bounds: [i32; 4], effects: Value) -> Value {
    create_element("Button", name, "Invoke", bounds, json!({"on": {"click": effects}}))
}

fn set_default_framework(element: &mut Value, framework: &str) {
    let framework = element["FrameworkId"].as_str().unwrap_or(framework).to_owned();
    let children = element.get_mut("children").and_then(Value::as_array_mut);
    children.into_iter().flatten().for_each(|child| set_default_framework(child, &framework));
    element["FrameworkId"] = framework.into();
}

/// A window of 800 by 600 pixels. Elements inherit `framework`, or that of their nearest ancestor that has one.
pub fn create_window(class: &str, title: &str, framework: &str, children: Vec<Value>, fields: Value) -> Value {
    let mut root =
        create_element("Window", title, "", [0, 0, 800, 600], json!({"ClassName": class, "children": children}));
    set_default_framework(&mut root, framework);
    merge_fields(json!({"class": class, "title": title, "size": [800, 600], "root": root}), fields)
}

/// A dump of `windows`, which belong to the program `app`.
pub fn create_dump(app: &str, windows: impl IntoIterator<Item = Value>) -> Value {
    let windows: Vec<_> = windows.into_iter().map(|window| merge_fields(window, json!({"app": app}))).collect();
    json!({"version": 1, "windows": windows})
}

fn get_fake_library_path() -> PathBuf {
    get_fixture_path().with_file_name("examples").join("fake_uia.dll")
}

/// An engine that has already started UI Automation keeps its client.
pub fn register_fake_client() {
    static REGISTRATION: Once = Once::new();
    REGISTRATION.call_once(write_class_registration);
}

fn write_class_registration() {
    assert!(std::env::var_os("DESKHAND_WINE").is_some(), "only `cargo xtask cross` provides a disposable registry");
    let library = get_fake_library_path();
    assert!(library.exists(), "{} is missing", library.display());
    let output = Command::new("reg").args(["add", AUTOMATION_CLASS_KEY, "/f", "/ve", "/d"]).arg(library).output();
    assert!(output.as_ref().unwrap().status.success(), "{output:?}");
}

/// Returns the app and the path of its program.
pub fn start_replayed_app(env: &TestEnvironment, dump: &Value) -> (FixtureApp, PathBuf) {
    register_fake_client();
    let (directory, first_window) = (env.get_unique_path("app"), &dump["windows"][0]);
    // The policy matches the program's name.
    let program = directory.join(first_window["app"].as_str().unwrap()).with_extension("exe");
    let [log_path, dump_path] = ["log.jsonl", "dump.json"].map(|name| directory.join(name));
    std::fs::create_dir(&directory).unwrap();
    std::fs::copy(get_fixture_path(), &program).unwrap();
    std::fs::write(&dump_path, dump.to_string()).unwrap();
    for name in dump["libraries"].as_array().into_iter().flatten() {
        std::fs::copy(get_fake_library_path(), directory.join(name.as_str().unwrap())).unwrap();
    }
    let mut command = env.create_command(&program);
    let app = FixtureApp::start_process(env, command.arg(&log_path).arg("replay").arg(dump_path), &log_path);
    (app, program)
}

/// A replayed app, and a client with an engine of its own.
pub struct Replay {
    pub client: McpClient,
    pub app: FixtureApp,
    /// The id of the first window of the dump.
    pub window: String,
    pub program: PathBuf,
}

impl Replay {
    pub fn start(env: &TestEnvironment, dump: &Value) -> Self {
        let (app, program) = start_replayed_app(env, dump);
        let mut client = env.connect_client();
        let window = client.wait_for_window(dump["windows"][0]["title"].as_str().unwrap());
        Self { client, app, window, program }
    }

    #[track_caller]
    pub fn observe_window(&mut self) -> Reply {
        self.client.observe_window(&self.window, json!({}))
    }

    /// Returns once the app has processed the action's input.
    #[track_caller]
    pub fn run_action(&mut self, arguments: Value) -> Reply {
        let reply = self.client.run_action(&self.window, arguments);
        self.app.synchronize();
        reply
    }

    /// Changes properties of the element `target`, as the app itself would.
    pub fn set_properties(&mut self, target: &str, properties: Value) {
        let effects = json!([{"do": "set", "target": target, "properties": properties}]);
        self.app.send_command(json!({"do": "apply", "effects": effects}));
    }
}
