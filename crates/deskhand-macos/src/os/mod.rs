//! The system calls of the backend, in plain data. Positions are points from the top left of the main display.

mod element;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Weak;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use deskhand_core::*;
pub use element::*;
use serde::{Deserialize, Serialize};

/// The window level of the overlay. No system window has it, so it identifies the overlay of any Deskhand process.
pub const OVERLAY_LEVEL: i32 = 1017;

/// The calls that are safe on any thread.
pub trait SystemApi: Send + Sync {
    /// `None` outside a graphical login session, for example over SSH.
    fn get_login_session(&self) -> Option<LoginSession>;
    /// Never prompts. A running process may still get `false` after the permission is granted.
    fn is_granted(&self, permission: Permission) -> bool;
    /// Prompts the user, and returns without waiting for the response.
    fn request_permission(&self, permission: Permission);
    fn get_own_pid(&self) -> u32;
    /// The process that permissions are granted to, such as the terminal that started this one.
    fn get_responsible_pid(&self) -> u32;
    /// Queues a job for the main thread's run loop.
    fn queue_on_main_thread(&self, job: MainJob);

    fn get_process(&self, pid: u32) -> Option<ProcessInfo>;
    fn get_frontmost_pid(&self) -> Option<u32>;
    /// Unhides the app and requests its activation. The system may decline.
    fn activate_app(&self, pid: u32);
    fn kill_process(&self, pid: u32) -> Result<()>;
    fn read_bundle(&self, path: &Path) -> Option<InstalledApp>;
    /// The strings at `key_paths` in the property list or strings file `path`, in order. Missing ones are skipped.
    fn read_plist_strings(&self, path: &Path, key_paths: &[Vec<&str>]) -> Vec<String>;
    /// The user's languages as BCP 47 tags, such as `zh-Hans-CN`.
    fn list_preferred_languages(&self) -> Vec<String>;
    /// The directories that contain apps, and the paths of apps outside them.
    fn list_app_locations(&self) -> Vec<PathBuf>;
    /// The environment variables of this process.
    fn list_environment(&self) -> Vec<(OsString, OsString)>;
    /// Runs `command`, which is the `open` tool, until it exits. The error contains its stderr.
    fn run_open_tool(&self, command: &mut Command, deadline: &Deadline) -> Result<()>;
    /// Starts `command` in a process group of its own, with none of this process's streams.
    fn spawn_process(&self, command: &mut Command) -> std::io::Result<u32>;
    /// `Some` once a process from [`Self::spawn_process`] has exited unsuccessfully.
    fn find_launch_failure(&self, pid: u32) -> Option<LaunchFailure>;

    /// Every window of the login session: those on the screen first, front to back.
    fn list_windows(&self) -> Vec<WindowInfo>;
    fn create_app_element(&self, pid: u32) -> Element;
    /// The app that has the keyboard focus, which need not be the frontmost. It blocks like an [`AxObject`]. While a
    /// Chromium app with accessibility disabled has the focus, the result may be the previously focused app.
    fn get_keyboard_pid(&self) -> Option<u32>;
    /// Increments `counter` at each of the notifications `names` of the app, until it is dropped. It does not block.
    fn count_notifications(&self, pid: u32, names: &'static [&'static str], counter: Weak<AtomicU64>);

    /// `on_complete` may never be called. Without the permission the bitmap may show only the wallpaper.
    fn start_capture(&self, target: CaptureTarget, on_complete: Box<dyn FnOnce(Result<Bitmap>) + Send>);
    /// Captures with the `screencapture` tool, which cannot exclude a window from an area.
    fn capture_with_tool(&self, target: ToolCaptureTarget, deadline: &Deadline) -> Result<Bitmap>;

    fn post_event(&self, event: &Event, flags: u64) -> Result<()>;
    /// Posts to one app, frontmost or not. Chromium and UIKit apps may ignore it.
    fn post_event_to_process(&self, pid: u32, event: &Event) -> Result<()>;
    /// With `Some`, a helper process calls [`crate::MacPlatform::recover_input`] for that state directory if this
    /// process dies. `None` cancels that.
    fn set_recovery_task(&self, state_directory: Option<&Path>);
    fn get_pointer_position(&self) -> Option<ScreenPoint>;
    /// The number of mouse button presses that the system has counted.
    fn count_button_presses(&self) -> u32;
    fn is_down(&self, input_code: InputCode) -> bool;
    /// Calls `on_event`, on a dedicated thread, for every later key and button event. Secure input hides key events.
    fn install_event_tap(&self, on_event: Box<dyn Fn(TapEvent) + Send + Sync>) -> Result<()>;

    fn read_pasteboard_types(&self) -> Vec<String>;
    /// This and the next two methods block until the app that owns the content supplies it.
    fn read_pasteboard_text(&self) -> Option<String>;
    fn read_pasteboard_files(&self) -> Vec<PathBuf>;
    fn read_pasteboard_png(&self) -> Option<Vec<u8>>;
    /// Replaces the content with the text and the files.
    fn write_pasteboard(&self, text: Option<&str>, files: &[PathBuf]) -> Result<()>;
    /// Replaces the content with the image.
    fn write_pasteboard_png(&self, png: &[u8]) -> Result<()>;
}

pub type MainJob = Box<dyn FnOnce(&dyn MainThread) + Send>;

/// The calls that crash on any other thread. Only [`SystemApi::queue_on_main_thread`] provides an instance.
pub trait MainThread {
    /// The main display first.
    fn list_screens(&self) -> Vec<Screen>;
    /// The window that a click would reach, skipping click-through windows.
    fn find_window_at(&self, point: ScreenPoint) -> Option<u32>;
    fn get_double_click_interval(&self) -> Duration;
    fn is_secure_input(&self) -> bool;
    /// The character of each key code on the current layout with the modifier `flags`. Dead keys are omitted.
    fn read_layout(&self, flags: u64) -> Vec<(u16, char)>;
    /// The id of the current input source, if that is an input method and not a plain layout.
    fn get_input_method(&self) -> Option<String>;
    /// Selects the input source `id`, or for `None` the last used Latin layout. Returns false if the system refused.
    fn select_input_source(&self, id: Option<&str>) -> bool;
    fn show_overlay(&self, layer: OverlayLayer, sprites: &[Sprite]) -> Result<()>;
    /// Makes this process's overlay windows transparent, or visible again.
    fn set_overlay_hidden(&self, is_hidden: bool);
    /// Suspends or resumes the idle timer that turns off the display and locks the screen.
    fn set_display_sleep_prevented(&self, is_prevented: bool);
    /// Returns the window number. `on_event` receives the dialog's key presses and clicks.
    fn open_approval_dialog(&self, title: &str, sprite: &Sprite, on_event: Box<dyn Fn(TapEvent)>) -> Result<u32>;
    fn close_approval_dialog(&self, window: u32);
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Permission {
    Accessibility,
    ScreenRecording,
}

#[derive(Debug, Clone, Default)]
pub struct LoginSession {
    pub user: u32,
    pub locked: bool,
    /// False while another user has the screen.
    pub on_console: bool,
    /// The process that enabled secure input. The system sometimes reports the wrong one.
    pub secure_input_pid: Option<u32>,
}

#[derive(Debug, Clone, Default)]
pub struct ProcessInfo {
    pub bundle_id: String,
    pub executable: Option<PathBuf>,
    /// Together with the pid, it identifies a process across pid reuse.
    pub start_time: u64,
    /// Whether it has a Dock icon and a menu bar.
    pub is_regular: bool,
}

/// The window server's record of a window. A closed window may stay listed as off the screen.
#[derive(Debug, Clone, Default)]
pub struct WindowInfo {
    pub id: u32,
    pub pid: u32,
    pub owner_name: String,
    /// Empty without the Screen Recording permission.
    pub title: String,
    pub level: i32,
    pub bounds: ScreenRect,
    pub on_screen: bool,
    pub transparent: bool,
}

#[derive(Debug, Clone)]
pub struct Screen {
    pub id: u32,
    pub name: String,
    pub bounds: ScreenRect,
    /// The bounds without the menu bar and the Dock.
    pub visible_bounds: ScreenRect,
    pub pixel_ratio: f64,
}

#[derive(Debug, Clone)]
pub enum CaptureTarget {
    /// `size` is used if the system reports the window's frame as empty.
    Window { id: u32, size: WindowSize },
    /// `area` is relative to the display's top left.
    Display { id: u32, area: ScreenRect, excluded_windows: Vec<u32> },
}

#[derive(Debug, Clone, Copy)]
pub enum ToolCaptureTarget {
    Window(u32),
    Area(ScreenRect),
}

/// A key or mouse button. The serialized form is part of the input journal format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum InputCode {
    /// A virtual key code.
    Key(u16),
    Button(MouseButton),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    Move {
        to: ScreenPoint,
        /// The system does not compute the delta, and starts no drag without it.
        delta: (i32, i32),
        /// The button that is down, and the number of its press.
        dragging: Option<(MouseButton, u32)>,
    },
    Button {
        button: MouseButton,
        down: bool,
        position: ScreenPoint,
        click_count: u32,
        /// Since macOS 26, a press, its drags and its release must share a number above those of all earlier presses.
        number: u32,
    },
    /// In lines.
    Wheel {
        up: i32,
        left: i32,
        position: ScreenPoint,
    },
    Key {
        code: u16,
        down: bool,
    },
    /// The system keeps only the first 20 units.
    Text {
        units: Vec<u16>,
        down: bool,
    },
}

/// A press or release of a key or button.
#[derive(Debug, Clone, Copy)]
pub struct TapEvent {
    pub input_code: InputCode,
    /// `None` for a modifier, whose state is in `flags`.
    pub down: Option<bool>,
    pub is_repeat: bool,
    pub flags: u64,
    pub position: ScreenPoint,
    /// The process that posted it; 0 for hardware.
    pub sender_pid: u32,
}

/// The bits of `CGEventFlags`.
pub mod flag {
    pub const SHIFT: u64 = 1 << 17;
    pub const CONTROL: u64 = 1 << 18;
    pub const OPTION: u64 = 1 << 19;
    pub const COMMAND: u64 = 1 << 20;
    pub const KEYPAD: u64 = 1 << 21;
    pub const FUNCTION: u64 = 1 << 23;
}
