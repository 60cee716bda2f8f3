//! The state of the fake system: apps, windows and controls, and the log of what they received.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Weak;
use std::sync::atomic::AtomicU64;

use deskhand_core::*;
use deskhand_macos::os::*;

pub type ControlId = usize;
pub type Callback = Box<dyn FnMut(&mut FakeSystemState) -> AxResult<()> + Send>;

pub const OWN_PID: u32 = 900;
pub const HOST_PID: u32 = 901;
pub const LATIN: &str = "com.apple.keylayout.ABC";

#[derive(Default)]
pub struct Control {
    pub pid: u32,
    pub window: Option<u32>,
    pub parent: Option<ControlId>,
    pub children: Vec<ControlId>,
    pub values: HashMap<&'static str, Value>,
    pub links: HashMap<&'static str, ControlId>,
    pub settable: Vec<&'static str>,
    pub actions: Vec<&'static str>,
    pub on_press: Option<Callback>,
    /// A press does not return until this is cleared, as under a modal loop.
    pub blocks_on_press: bool,
    pub is_destroyed: bool,
    /// The text that the app would save or submit.
    pub committed_text: String,
    /// Only key events update `committed_text`, as in an `NSTextView`.
    pub ignores_accessibility_edits: bool,
    /// A write to `AXValue` succeeds with no effect unless the control has the focus, as in WebKit.
    pub ignores_unfocused_writes: bool,
}

impl Control {
    pub fn get_text(&self, name: &str) -> &str {
        self.values.get(name).map_or("", Value::as_str)
    }

    pub fn frame(&self) -> ScreenRect {
        match (self.values.get("AXPosition"), self.values.get("AXSize")) {
            (Some(Value::Point(origin)), Some(Value::Size(size))) => ScreenRect::new(*origin, size.cast_unit()),
            _ => ScreenRect::zero(),
        }
    }

    pub fn set_attribute(&mut self, name: &'static str, value: Value) -> &mut Self {
        self.values.insert(name, value);
        self
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum CaptureBehavior {
    #[default]
    Normal,
    NoCallback,
    Black,
    /// The bitmap includes an attached sheet.
    WrongSize,
}

#[derive(Default)]
pub struct FakeSystemState {
    pub controls: Vec<Control>,
    pub apps: HashMap<u32, (ProcessInfo, ControlId)>,
    /// Front to back.
    pub windows: Vec<WindowInfo>,
    /// Click-through windows.
    pub click_through: HashSet<u32>,
    pub screens: Vec<Screen>,
    pub login: Option<LoginSession>,
    pub granted: HashSet<Permission>,
    pub frontmost_pid: Option<u32>,
    /// An app that has the keyboard focus without being frontmost.
    pub keyboard_owner: Option<u32>,
    /// An app that the system still reports as focused, although it has lost the keyboard focus.
    pub stale_keyboard_owner: Option<u32>,
    /// The number of the user's button presses.
    pub button_press_count: u32,
    /// Apps that respond to no request.
    pub hung_pids: HashSet<u32>,
    pub capture_behavior: CaptureBehavior,
    pub pointer: ScreenPoint,
    pub pressed_codes: HashSet<InputCode>,
    pub input_source: String,
    /// The characters of the key codes from 0: unmodified, with Shift, with Option, and with Command.
    pub layout: [&'static str; 4],
    /// Runs after each text event.
    pub on_text: Option<Callback>,
    pub pasteboard: (Vec<String>, Option<String>, Vec<PathBuf>),
    pub pasteboard_png: Vec<u8>,
    pub app_directory: Option<PathBuf>,
    /// Whether the engine is responsible for its own permissions, and not the host.
    pub is_own_permission_owner: bool,
    pub is_overlay_hidden: bool,
    pub is_display_sleep_prevented: bool,
    /// The environment of the engine's process.
    pub environment: Vec<(&'static str, &'static str)>,
    /// The names of the variables that the last `open` inherited.
    pub open_tool_variables: Vec<String>,
    /// The state directory that the recovery process would recover if the engine died now.
    pub recovery_task: Option<PathBuf>,
    /// The effects on the apps and the system, in order.
    pub event_log: Vec<String>,
    pub events: Vec<(Event, u64)>,
    pub request_count: usize,
    /// The controls whose `AXChildren` were listed.
    pub children_read: HashSet<ControlId>,
    pub values_read: HashSet<ControlId>,
    /// The observers that were started, by process id.
    pub notification_counters: Vec<(u32, Weak<AtomicU64>)>,
}

pub fn text_value(text: &str) -> Value {
    Value::Text(text.into())
}

impl FakeSystemState {
    pub fn new() -> Self {
        let create_screen = |id, bounds: ScreenRect, pixel_ratio| {
            let visible_bounds = rect(bounds.min_x(), 25, bounds.width(), bounds.height() - 25);
            Screen { id, name: format!("Display {id}"), bounds, visible_bounds, pixel_ratio }
        };
        let mut state = Self {
            screens: vec![create_screen(1, rect(0, 0, 800, 600), 2.0), create_screen(2, rect(-640, 0, 640, 480), 1.0)],
            login: Some(LoginSession { user: 501, on_console: true, ..LoginSession::default() }),
            granted: [Permission::Accessibility, Permission::ScreenRecording].into(),
            input_source: LATIN.into(),
            layout: ["asdfz/5", "ASDFZ?%", "åß∂ƒΩ÷[", "asdfz/5"],
            ..Self::default()
        };
        state.add_app(HOST_PID, "Visual Studio Code", "com.microsoft.VSCode");
        let helper =
            "/Applications/Visual Studio Code.app/Contents/Frameworks/Code Helper.app/Contents/MacOS/Code Helper";
        state.apps.get_mut(&HOST_PID).unwrap().0.executable = Some(helper.into());
        state
    }

    pub fn add_app(&mut self, pid: u32, name: &str, bundle_id: &str) -> ControlId {
        let executable = Some(format!("/Applications/{name}.app/Contents/MacOS/{name}").into());
        let id = self.controls.len();
        self.controls.push(Control { pid, settable: vec!["AXFrontmost"], ..Control::default() });
        self.controls[id].set_attribute("AXRole", text_value("AXApplication"));
        self.apps.insert(
            pid,
            (ProcessInfo { bundle_id: bundle_id.into(), executable, start_time: 1, is_regular: true }, id),
        );
        id
    }

    pub fn add_control(&mut self, parent: ControlId, role: &str, title: &str, frame: ScreenRect) -> ControlId {
        let (id, Control { pid, window, .. }) = (self.controls.len(), &self.controls[parent]);
        let mut control = Control { pid: *pid, window: *window, parent: Some(parent), ..Control::default() };
        control
            .set_attribute("AXRole", text_value(role))
            .set_attribute(if role == "AXStaticText" { "AXValue" } else { "AXTitle" }, text_value(title));
        control
            .set_attribute("AXPosition", Value::Point(frame.origin))
            .set_attribute("AXSize", Value::Size(frame.size.cast_unit()));
        match role {
            "AXButton" | "AXMenuItem" | "AXMenuBarItem" | "AXDockItem" => control.actions = vec!["AXPress"],
            "AXCheckBox" => control.set_attribute("AXValue", Value::Number(0.0)).actions = vec!["AXPress"],
            "AXTextField" | "AXTextArea" => {
                control
                    .set_attribute("AXValue", text_value(""))
                    .set_attribute("AXSelectedTextRange", Value::Range(0..0));
                control.settable = vec!["AXValue", "AXFocused", "AXSelectedText", "AXSelectedTextRange"];
            }
            "AXWindow" => {
                control.actions = vec!["AXRaise"];
                control.settable = vec!["AXMain", "AXMinimized", "AXPosition", "AXSize"];
            }
            _ => {}
        }
        self.controls.push(control);
        self.controls[parent].children.push(id);
        id
    }

    /// Adds a window to the window server, in front of all others.
    pub fn add_server_window(&mut self, pid: u32, title: &str, level: i32, bounds: ScreenRect) -> u32 {
        let id = self.windows.iter().map(|info| info.id).max().unwrap_or(100) + 1;
        self.windows.insert(
            0,
            WindowInfo { id, pid, title: title.into(), level, bounds, on_screen: true, ..WindowInfo::default() },
        );
        id
    }

    /// Opens a window, sheet or menu. All but a menu take the keyboard focus.
    pub fn open_window(&mut self, parent: ControlId, role: &str, title: &str, bounds: ScreenRect) -> ControlId {
        let (id, pid) = (self.add_control(parent, role, title, bounds), self.controls[parent].pid);
        self.controls[id].window =
            Some(self.add_server_window(pid, title, if role == "AXMenu" { 101 } else { 0 }, bounds));
        if role != "AXMenu" {
            self.make_main(id);
            self.frontmost_pid = Some(pid);
        }
        id
    }

    /// The window stays in the window server's list, as off the screen.
    pub fn close_window(&mut self, window: ControlId) {
        self.get_window_info(window).on_screen = false;
        self.remove_control(window);
    }

    pub fn remove_control(&mut self, id: ControlId) {
        self.controls[id].is_destroyed = true;
        self.controls[id].children.clone().into_iter().for_each(|child| self.remove_control(child));
        let parent = self.controls[id].parent.unwrap();
        self.controls[parent].children.retain(|&child| child != id);
    }

    pub fn get_window_info(&mut self, id: ControlId) -> &mut WindowInfo {
        self.windows.iter_mut().find(|info| Some(info.id) == self.controls[id].window).unwrap()
    }

    pub fn get_app_control(&mut self, id: ControlId) -> &mut Control {
        let app = self.apps[&self.controls[id].pid].1;
        &mut self.controls[app]
    }

    pub fn make_main(&mut self, window: ControlId) {
        self.get_app_control(window).links.insert("AXFocusedWindow", window);
    }

    pub fn raise_window(&mut self, window: ControlId) {
        let id = self.controls[window].window;
        self.windows.sort_by_key(|info| (-info.level.max(-1), Some(info.id) != id));
    }

    pub fn set_focus(&mut self, id: ControlId) {
        self.get_app_control(id).links.insert("AXFocusedUIElement", id);
    }

    pub fn find_focused_control(&self, pid: u32) -> Option<ControlId> {
        self.controls[self.apps[&pid].1].links.get("AXFocusedUIElement").copied()
    }

    pub fn find_window_at(&self, point: ScreenPoint, pid: Option<u32>) -> Option<&WindowInfo> {
        let is_hit = |info: &&WindowInfo| {
            info.on_screen && info.bounds.contains(point) && !self.click_through.contains(&info.id)
        };
        self.windows.iter().filter(is_hit).find(|info| pid.is_none_or(|pid| info.pid == pid))
    }

    pub fn find_control_at(&self, point: ScreenPoint, pid: Option<u32>) -> Option<ControlId> {
        let window = Some(self.find_window_at(point, pid)?.id);
        self.controls
            .iter()
            .rposition(|control| control.window == window && !control.is_destroyed && control.frame().contains(point))
    }

    pub fn press_control(&mut self, id: ControlId, operation: &str) -> AxResult<()> {
        let control = &mut self.controls[id];
        self.event_log.push(format!("{operation} {}", control.get_text("AXTitle")));
        if control.get_text("AXRole") == "AXCheckBox" {
            let was_checked = control.values["AXValue"].is_true();
            control.set_attribute("AXValue", Value::Number(f64::from(!was_checked)));
        }
        let Some(mut callback) = control.on_press.take() else { return Ok(()) };
        let result = callback(self);
        self.controls[id].on_press = Some(callback);
        result
    }

    /// Replaces the selection, as typing does.
    pub fn replace_selection(&mut self, id: ControlId, text: &str) {
        let control = &mut self.controls[id];
        let mut units: Vec<u16> = control.get_text("AXValue").encode_utf16().collect();
        let selection = control.values["AXSelectedTextRange"].as_range().unwrap();
        let caret = selection.start + text.encode_utf16().count();
        units.splice(selection, text.encode_utf16());
        control
            .set_attribute("AXValue", text_value(&String::from_utf16_lossy(&units)))
            .set_attribute("AXSelectedTextRange", Value::Range(caret..caret));
        self.event_log.push(format!("edit {}", control.get_text("AXTitle")));
    }

    pub fn is_secure_input(&self) -> bool {
        let focused = self.frontmost_pid.and_then(|pid| self.find_focused_control(pid));
        focused.is_some_and(|id| self.controls[id].get_text("AXSubrole") == "AXSecureTextField")
    }

    fn receive_text(&mut self, text: &str) {
        self.receive_text_in_app(self.keyboard_owner.or(self.frontmost_pid), text);
    }

    pub fn receive_text_in_app(&mut self, pid: Option<u32>, text: &str) {
        if self.input_source != LATIN && text.is_ascii() && pid == self.keyboard_owner.or(self.frontmost_pid) {
            self.event_log.push(format!("composing {text}"));
        } else if let Some(field) = pid.and_then(|pid| self.find_focused_control(pid)) {
            self.replace_selection(field, text);
            self.controls[field].committed_text = self.controls[field].get_text("AXValue").into();
        }
        if let Some(mut callback) = self.on_text.take() {
            callback(self).unwrap();
            self.on_text = Some(callback);
        }
    }

    pub fn receive_event(&mut self, event: &Event, flags: u64) {
        self.events.push((event.clone(), flags));
        match *event {
            Event::Move { to, .. } => self.pointer = to,
            Event::Button { button, down: true, .. } => _ = self.pressed_codes.insert(InputCode::Button(button)),
            Event::Button { button, position, .. } => {
                self.pressed_codes.remove(&InputCode::Button(button));
                match self.find_control_at(position, None) {
                    Some(id) if self.controls[id].settable.contains(&"AXFocused") => self.set_focus(id),
                    Some(id) => _ = self.press_control(id, "click"),
                    None => {}
                }
            }
            Event::Key { code, down: false } => _ = self.pressed_codes.remove(&InputCode::Key(code)),
            Event::Key { code, .. } => {
                self.pressed_codes.insert(InputCode::Key(code));
                let layer = [0, flag::SHIFT, flag::OPTION, flag::COMMAND].iter().position(|&layer| layer == flags);
                match layer.and_then(|layer| self.layout[layer].chars().nth(code.into())) {
                    // Like many apps, this one ignores a modifier flag that had no key event.
                    Some(c) if flags == flag::COMMAND && self.pressed_codes.contains(&InputCode::Key(55)) => {
                        self.event_log.push(format!("cmd+{c}"))
                    }
                    Some(c) => self.receive_text(&c.to_string()),
                    None if code == 36 => self.event_log.push("return".into()),
                    None => {}
                }
            }
            Event::Text { ref units, down: true } => {
                self.receive_text(&String::from_utf16_lossy(&units[..units.len().min(20)]))
            }
            Event::Text { .. } | Event::Wheel { .. } => {}
        }
    }
}
