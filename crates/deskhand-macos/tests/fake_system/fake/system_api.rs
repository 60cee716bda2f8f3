//! The fake [`SystemApi`]. Like the real calls, these return no error when a permission is missing.

use std::cell::RefCell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::AtomicU64;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Weak};
use std::time::Duration;

use deskhand_backend::LaunchMonitor;
use deskhand_core::*;
use deskhand_macos::os::*;
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::element::FakeElement;
use super::state::*;

pub const WALLPAPER_GRAY_LEVEL: u8 = 7;
const MAIN_THREAD_NAME: &str = "fake main";

type FakeMainJob = Box<dyn FnOnce(&FakeMainThread) + Send>;
type DialogListener = Box<dyn Fn(TapEvent)>;
type Listener = Box<dyn Fn(TapEvent) + Send + Sync>;

pub struct SharedState {
    pub state: Mutex<FakeSystemState>,
    pub changed: Condvar,
    listeners: Mutex<Vec<Listener>>,
}

pub struct FakeSystemApi {
    pub shared: Arc<SharedState>,
    main: Sender<FakeMainJob>,
    launch_monitor: LaunchMonitor,
}

struct FakeMainThread {
    shared: Arc<SharedState>,
    dialog_listener: RefCell<Option<DialogListener>>,
}

impl FakeSystemApi {
    pub fn new(state: FakeSystemState) -> Self {
        let shared =
            Arc::new(SharedState { state: Mutex::new(state), changed: Condvar::new(), listeners: Mutex::default() });
        let (main, jobs) = mpsc::channel::<FakeMainJob>();
        let main_shared = shared.clone();
        let run_loop = move || {
            let main = FakeMainThread { shared: main_shared, dialog_listener: RefCell::default() };
            jobs.into_iter().for_each(|job| job(&main));
        };
        std::thread::Builder::new().name(MAIN_THREAD_NAME.into()).spawn(run_loop).unwrap();
        Self { shared, main, launch_monitor: LaunchMonitor::default() }
    }

    pub fn lock_state(&self) -> MutexGuard<'_, FakeSystemState> {
        self.shared.state.lock()
    }

    /// Reports a key or button event to the event tap and the approval dialog. `sender_pid` is 0 for hardware.
    pub fn emit_tap_event(&self, input_code: InputCode, down: bool, position: ScreenPoint, sender_pid: u32) {
        let event = TapEvent { input_code, down: Some(down), is_repeat: false, flags: 0, position, sender_pid };
        if sender_pid == 0 {
            let pressed_codes = &mut self.lock_state().pressed_codes;
            _ = if down { pressed_codes.insert(input_code) } else { pressed_codes.remove(&input_code) };
        }
        self.shared.listeners.lock().iter().for_each(|listener| listener(event));
        self.main
            .send(Box::new(move |main| {
                main.dialog_listener.borrow().iter().for_each(|dialog_listener| dialog_listener(event))
            }))
            .unwrap();
    }

    fn log_event(&self, line: String) {
        self.lock_state().event_log.push(line);
    }
}

fn create_bitmap(size: WindowSize, ratio: f64, gray_level: u8) -> Bitmap {
    let (width, height) = (size.to_f64() * ratio).to_u32().to_tuple();
    Bitmap { width, height, bgra: [gray_level, gray_level, gray_level, 255].repeat((width * height) as usize) }
}

/// The gray level of a window is its number. It has the pixel ratio of its display.
fn render_window(state: &FakeSystemState, id: u32, size: WindowSize) -> Bitmap {
    let bounds = state.windows.iter().find(|info| info.id == id).unwrap().bounds;
    let ratio = state
        .screens
        .iter()
        .find(|screen| screen.bounds.contains(bounds.center()))
        .map_or(1.0, |screen| screen.pixel_ratio);
    let gray_level = if state.granted.contains(&Permission::ScreenRecording) { id as u8 } else { WALLPAPER_GRAY_LEVEL };
    create_bitmap(if bounds.is_empty() { size } else { bounds.size.cast_unit() }, ratio, gray_level)
}

impl SystemApi for FakeSystemApi {
    fn get_login_session(&self) -> Option<LoginSession> {
        let state = self.lock_state();
        Some(LoginSession {
            secure_input_pid: state.frontmost_pid.filter(|_| state.is_secure_input()),
            ..state.login.clone()?
        })
    }

    fn is_granted(&self, permission: Permission) -> bool {
        self.lock_state().granted.contains(&permission)
    }

    fn request_permission(&self, permission: Permission) {
        self.log_event(format!("prompt {permission:?}"));
    }

    fn get_own_pid(&self) -> u32 {
        OWN_PID
    }

    fn get_responsible_pid(&self) -> u32 {
        if self.lock_state().is_own_permission_owner { OWN_PID } else { HOST_PID }
    }

    fn queue_on_main_thread(&self, job: MainJob) {
        self.main.send(Box::new(move |main| job(main))).unwrap();
    }

    fn get_process(&self, pid: u32) -> Option<ProcessInfo> {
        self.lock_state().apps.get(&pid).map(|app| app.0.clone())
    }

    fn get_frontmost_pid(&self) -> Option<u32> {
        self.lock_state().frontmost_pid
    }

    /// Has no effect, as for a background process since macOS 14.
    fn activate_app(&self, _: u32) {}

    fn kill_process(&self, pid: u32) -> Result<()> {
        self.lock_state().windows.retain(|info| info.pid != pid);
        Ok(())
    }

    fn read_bundle(&self, path: &Path) -> Option<InstalledApp> {
        let (id, name) = std::fs::read_to_string(path.join("id"))
            .ok()?
            .split_once(' ')
            .map(|(id, name)| (id.into(), name.into()))?;
        Some(InstalledApp { id, name, executable: Some(path.join("Contents/MacOS/main")), ..InstalledApp::default() })
    }

    /// The fake property lists are JSON files.
    fn read_plist_strings(&self, path: &Path, key_paths: &[Vec<&str>]) -> Vec<String> {
        let plist: serde_json::Value =
            std::fs::read(path).map_or(().into(), |json| serde_json::from_slice(&json).unwrap());
        let find_string = |keys: &Vec<&str>| Some(keys.iter().fold(&plist, |value, key| &value[key]).as_str()?.into());
        key_paths.iter().filter_map(find_string).collect()
    }

    fn list_preferred_languages(&self) -> Vec<String> {
        vec!["de-DE".into(), "pt-BR".into()]
    }

    fn list_app_locations(&self) -> Vec<PathBuf> {
        Vec::from_iter(self.lock_state().app_directory.clone())
    }

    fn list_environment(&self) -> Vec<(OsString, OsString)> {
        self.lock_state().environment.iter().map(|(name, value)| (name.into(), value.into())).collect()
    }

    fn run_open_tool(&self, command: &mut Command, _: &Deadline) -> Result<()> {
        let args: Vec<_> = command.get_args().map(|argument| argument.to_string_lossy()).collect();
        self.lock_state().open_tool_variables =
            command.get_envs().map(|(name, _)| name.display().to_string()).collect();
        self.log_event(format!("open {}", args.join("|")));
        Ok(())
    }

    fn spawn_process(&self, command: &mut Command) -> std::io::Result<u32> {
        self.launch_monitor.spawn(command)
    }

    fn find_launch_failure(&self, pid: u32) -> Option<LaunchFailure> {
        self.launch_monitor.find_failure(pid)
    }

    fn list_windows(&self) -> Vec<WindowInfo> {
        let mut windows = self.lock_state().windows.clone();
        windows.sort_by_key(|info| !info.on_screen);
        if !self.is_granted(Permission::ScreenRecording) {
            windows.iter_mut().filter(|info| info.pid != OWN_PID).for_each(|info| info.title.clear());
        }
        windows
    }

    fn create_app_element(&self, pid: u32) -> Element {
        Element(Arc::new(FakeElement(self.shared.clone(), self.lock_state().apps[&pid].1)))
    }

    fn count_notifications(&self, pid: u32, _: &'static [&'static str], counter: Weak<AtomicU64>) {
        self.lock_state().notification_counters.push((pid, counter));
    }

    fn get_keyboard_pid(&self) -> Option<u32> {
        let state = self.lock_state();
        state.keyboard_owner.or(state.stale_keyboard_owner).or(state.frontmost_pid)
    }

    fn start_capture(&self, target: CaptureTarget, on_complete: Box<dyn FnOnce(Result<Bitmap>) + Send>) {
        let mut state = self.lock_state();
        state.event_log.push("capture".into());
        let bitmap = match (target, state.capture_behavior) {
            (_, CaptureBehavior::NoCallback) => return std::mem::forget(on_complete),
            (CaptureTarget::Window { size, .. }, CaptureBehavior::Black) => create_bitmap(size, 2.0, 0),
            (CaptureTarget::Window { size, .. }, CaptureBehavior::WrongSize) => {
                create_bitmap(size + size2(0, 60), 2.0, 1)
            }
            (CaptureTarget::Window { id, size }, CaptureBehavior::Normal) => render_window(&state, id, size),
            // The gray level of a display is its number, or 255 if the overlay is not excluded.
            (CaptureTarget::Display { id, area, excluded_windows }, _) => {
                let screen = state.screens.iter().find(|screen| screen.id == id).unwrap();
                assert!(ScreenRect::from_size(screen.bounds.size).contains_rect(&area));
                let excludes_overlay =
                    state.windows.iter().all(|info| info.level != OVERLAY_LEVEL || excluded_windows.contains(&info.id));
                create_bitmap(area.size.cast_unit(), screen.pixel_ratio, if excludes_overlay { id as u8 } else { 255 })
            }
        };
        on_complete(Ok(bitmap));
    }

    fn capture_with_tool(&self, target: ToolCaptureTarget, _: &Deadline) -> Result<Bitmap> {
        let state = self.lock_state();
        let shows_overlay = !state.is_overlay_hidden && state.windows.iter().any(|info| info.level == OVERLAY_LEVEL);
        Ok(match target {
            ToolCaptureTarget::Window(id) => render_window(&state, id, WindowSize::zero()),
            ToolCaptureTarget::Area(area) => {
                let screen = state.screens.iter().find(|screen| screen.bounds.contains_rect(&area)).unwrap();
                let gray_level = if shows_overlay { 255 } else { screen.id as u8 };
                create_bitmap(area.size.cast_unit(), screen.pixel_ratio, gray_level)
            }
        })
    }

    fn post_event(&self, event: &Event, flags: u64) -> Result<()> {
        if self.is_granted(Permission::Accessibility) {
            self.lock_state().receive_event(event, flags);
            if let Event::Key { code, down } = *event {
                self.emit_tap_event(InputCode::Key(code), down, ScreenPoint::zero(), OWN_PID);
            }
        }
        Ok(())
    }

    fn post_event_to_process(&self, pid: u32, event: &Event) -> Result<()> {
        if let Event::Text { units, down: true } = event {
            self.lock_state().receive_text_in_app(Some(pid), &String::from_utf16_lossy(&units[..units.len().min(20)]));
        }
        Ok(())
    }

    fn set_recovery_task(&self, state_directory: Option<&Path>) {
        self.lock_state().recovery_task = state_directory.map(Into::into);
    }

    fn get_pointer_position(&self) -> Option<ScreenPoint> {
        Some(self.lock_state().pointer)
    }

    fn count_button_presses(&self) -> u32 {
        self.lock_state().button_press_count
    }

    fn is_down(&self, input_code: InputCode) -> bool {
        self.lock_state().pressed_codes.contains(&input_code)
    }

    fn install_event_tap(&self, on_event: Listener) -> Result<()> {
        self.shared.listeners.lock().push(on_event);
        Ok(())
    }

    fn read_pasteboard_types(&self) -> Vec<String> {
        self.lock_state().pasteboard.0.clone()
    }

    fn read_pasteboard_text(&self) -> Option<String> {
        self.log_event("pasteboard read".into());
        self.lock_state().pasteboard.1.clone()
    }

    fn read_pasteboard_files(&self) -> Vec<PathBuf> {
        self.lock_state().pasteboard.2.clone()
    }

    fn read_pasteboard_png(&self) -> Option<Vec<u8>> {
        let state = self.lock_state();
        let has_image = state.pasteboard.0.iter().any(|name| ["public.png", "public.tiff"].contains(&name.as_str()));
        has_image.then(|| state.pasteboard_png.clone())
    }

    fn write_pasteboard_png(&self, png: &[u8]) -> Result<()> {
        let mut state = self.lock_state();
        (state.pasteboard, state.pasteboard_png) = ((vec!["public.png".into()], None, Vec::new()), png.into());
        Ok(())
    }

    fn write_pasteboard(&self, text: Option<&str>, files: &[PathBuf]) -> Result<()> {
        let types = text.map(|_| "public.utf8-plain-text").into_iter().chain(files.first().map(|_| "public.file-url"));
        self.lock_state().pasteboard = (types.map(Into::into).collect(), text.map(Into::into), files.into());
        Ok(())
    }
}

impl FakeMainThread {
    fn lock_state(&self) -> MutexGuard<'_, FakeSystemState> {
        assert_eq!(std::thread::current().name(), Some(MAIN_THREAD_NAME), "this call crashes off the main thread");
        self.shared.state.lock()
    }
}

impl MainThread for FakeMainThread {
    fn list_screens(&self) -> Vec<Screen> {
        self.lock_state().screens.clone()
    }

    fn find_window_at(&self, point: ScreenPoint) -> Option<u32> {
        self.lock_state().find_window_at(point, None).map(|info| info.id)
    }

    fn get_double_click_interval(&self) -> Duration {
        Duration::from_secs(60)
    }

    fn is_secure_input(&self) -> bool {
        self.lock_state().is_secure_input()
    }

    fn read_layout(&self, flags: u64) -> Vec<(u16, char)> {
        let layer = [0, flag::SHIFT, flag::OPTION, flag::COMMAND].iter().position(|&layer| layer == flags);
        (0..).zip(layer.map_or("", |layer| self.lock_state().layout[layer]).chars()).collect()
    }

    fn get_input_method(&self) -> Option<String> {
        Some(self.lock_state().input_source.clone()).filter(|source| source != LATIN)
    }

    fn select_input_source(&self, id: Option<&str>) -> bool {
        self.lock_state().input_source = id.unwrap_or(LATIN).into();
        true
    }

    fn show_overlay(&self, layer: OverlayLayer, sprites: &[Sprite]) -> Result<()> {
        let (mut state, title) = (self.lock_state(), format!("{layer:?}"));
        state.windows.retain(|info| (info.level, &info.title) != (OVERLAY_LEVEL, &title));
        for sprite in sprites {
            let id = state.add_server_window(OWN_PID, &title, OVERLAY_LEVEL, sprite.area);
            state.click_through.insert(id);
        }
        Ok(())
    }

    fn set_overlay_hidden(&self, is_hidden: bool) {
        self.lock_state().is_overlay_hidden = is_hidden;
    }

    fn set_display_sleep_prevented(&self, is_prevented: bool) {
        self.lock_state().is_display_sleep_prevented = is_prevented;
    }

    fn open_approval_dialog(&self, title: &str, sprite: &Sprite, on_event: Box<dyn Fn(TapEvent)>) -> Result<u32> {
        self.dialog_listener.replace(Some(on_event));
        let mut state = self.lock_state();
        let id = state.add_server_window(OWN_PID, title, 1000, sprite.area);
        state.click_through.remove(&id);
        Ok(id)
    }

    fn close_approval_dialog(&self, window: u32) {
        self.dialog_listener.take();
        self.lock_state().windows.retain(|info| info.id != window);
    }
}
