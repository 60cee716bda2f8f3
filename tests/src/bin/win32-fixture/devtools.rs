//! A stand-in for a browser's end of the DevTools pipe. It has one page with one field, and runs no script: it answers
//! each function of Deskhand's script by name.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::windows::io::FromRawHandle;

use serde_json::{Value, json};
use windows::Win32::Foundation::{HWND, RECT};
use windows::Win32::UI::WindowsAndMessaging::GetWindowRect;

use crate::ui;

const URL: &str = "https://example.com/";
const CONTROL_MODIFIER: u8 = 2;

unsafe extern "C" {
    fn _get_osfhandle(descriptor: i32) -> isize;
}

struct Browser {
    output: File,
    title: String,
    bounds: RECT,
    session_count: u32,
    /// The browser session of the latest engine.
    browser_session: Value,
    key_prefix: String,
    text: String,
}

/// Takes the pipe from `--remote-debugging-io-pipes`, as Chromium does, and exits at its end, as Chromium does.
pub fn serve_pipe_if_given(window: HWND) {
    let switch = std::env::args().find_map(|it| Some(it.strip_prefix("--remote-debugging-io-pipes=")?.to_owned()));
    let Some(switch) = switch else { return };
    let handles: Vec<isize> = switch.split(',').map(|handle| handle.parse().unwrap()).collect();
    let mut bounds = RECT::default();
    // SAFETY: the parent has passed both handles on, nothing else here uses them, and `bounds` outlives the call.
    let (descriptor_handles, [input, output]) = unsafe {
        GetWindowRect(window, &mut bounds).unwrap();
        (
            [3, 4].map(|descriptor| _get_osfhandle(descriptor)),
            [0, 1].map(|index| File::from_raw_handle(handles[index] as _)),
        )
    };
    let arguments = Vec::from_iter(std::env::args().skip(1));
    ui::log_event(json!({"event": "pipe", "has_descriptors": handles == descriptor_handles, "arguments": arguments}));
    let (title, key_prefix, text) = (ui::read_text(window), String::new(), String::new());
    let mut browser =
        Browser { output, title, bounds, session_count: 0, browser_session: Value::Null, key_prefix, text };
    std::thread::spawn(move || {
        for message in BufReader::new(input).split(0).map_while(Result::ok) {
            let request: Value = serde_json::from_slice(&message).unwrap();
            let result = browser.handle_request(&request);
            browser.send_message(json!({"id": request["id"], "sessionId": request["sessionId"], "result": result}));
        }
        std::process::exit(0);
    });
}

impl Browser {
    fn send_message(&mut self, message: Value) {
        self.output.write_all(format!("{message}\0").as_bytes()).ok();
    }

    fn send_browser_event(&mut self, method: &str, params: Value) {
        self.send_message(json!({"sessionId": self.browser_session, "method": method, "params": params}));
    }

    fn create_session(&mut self) -> Value {
        self.session_count += 1;
        json!({"sessionId": self.session_count.to_string()})
    }

    fn handle_request(&mut self, request: &Value) -> Value {
        let (params, RECT { left, top, right, bottom }) = (&request["params"], self.bounds);
        match request["method"].as_str().unwrap() {
            "SystemInfo.getProcessInfo" => json!({"processInfo": [{"type": "browser", "id": std::process::id()}]}),
            "Target.attachToBrowserTarget" => {
                let session = self.create_session();
                self.browser_session = session["sessionId"].clone();
                session
            }
            "Target.attachToTarget" => {
                let session = self.create_session();
                self.send_browser_event("Target.attachedToTarget", session.clone());
                session
            }
            "Target.getTargets" => {
                json!({"targetInfos": [{"type": "page", "targetId": "page", "url": URL, "title": self.title}]})
            }
            "Browser.getWindowForTarget" => {
                json!({"windowId": 1, "bounds": {"left": left, "top": top, "width": right - left, "height": bottom - top}})
            }
            "Page.createIsolatedWorld" => json!({"executionContextId": 1}),
            "Runtime.callFunctionOn" if params["objectId"].is_null() => {
                self.key_prefix = params["arguments"][0]["value"].as_str().unwrap().into();
                json!({"result": {"objectId": "script"}})
            }
            "Runtime.callFunctionOn" => {
                let value = self.call_function(params["arguments"][0]["value"].as_str().unwrap_or_default());
                json!({"result": {"value": json!({"value": value}).to_string()}})
            }
            "Input.dispatchKeyEvent" | "Input.insertText" => {
                // Select-all is always followed by the text that replaces the selection.
                if params["modifiers"] == CONTROL_MODIFIER {
                    self.text.clear();
                }
                self.text += params["text"].as_str().unwrap();
                ui::log_value("text", "Page field", self.text.as_str());
                json!({})
            }
            "Page.navigate" => {
                ui::log_event(json!({"event": "navigate", "value": params["url"]}));
                self.send_browser_event(
                    "Browser.downloadWillBegin",
                    json!({"guid": "1", "suggestedFilename": "报告.csv"}),
                );
                let progress = json!({"guid": "1", "state": "completed", "filePath": r"C:\Downloads\报告.csv"});
                self.send_browser_event("Browser.downloadProgress", progress);
                json!({"errorText": "net::ERR_ABORTED"})
            }
            _ => json!({}),
        }
    }

    fn call_function(&self, name: &str) -> Value {
        let create_node = |depth: u32, role: &str, name: &str, states: &[&str]| {
            let bounds = json!({"origin": [20, 110], "size": [300, 30]});
            json!({"key": format!("{}.{depth}", self.key_prefix), "depth": depth, "role": role, "name": name, "states": states, "bounds": bounds})
        };
        let mut document = create_node(0, "document", "Form", &[]);
        let mut field = create_node(1, "textbox", "Page field", &["editable", "focusable", "focused"]);
        (document["url"], field["value"]) = (URL.into(), self.text.as_str().into());
        match name {
            "readTree" => json!({"nodes": [document, field], "frames": [], "isTruncated": false, "needsProbe": false}),
            "readDetails" => json!({"node": field, "actions": []}),
            "prepareEntry" => "field".into(),
            "isVisible" | "hasFocus" => true.into(),
            "acceptsInsertion" | "hasOverlayAnimation" => false.into(),
            _ => Value::Null,
        }
    }
}
