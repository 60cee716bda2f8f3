//! The native [`SystemApi`]. It converts values and forwards calls, and contains no logic.

mod capture;
mod convert;
mod element;
mod events;
mod image;
mod keyboard;
mod main_thread;
mod observer;
mod panels;
mod pasteboard;
mod processes;
mod self_test;
mod window_server;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Weak;
use std::sync::atomic::AtomicU64;

use deskhand_backend::{LaunchMonitor, RecoveryProcess};
use deskhand_core::*;
pub use main_thread::run;
use objc2::rc::autoreleasepool;
use objc2_core_graphics::{CGPreflightScreenCaptureAccess, CGRequestScreenCaptureAccess};
use objc2_foundation::NSLocale;
pub use processes::find_responsible_app_pid;
pub use self_test::run_self_test_window;

use crate::os::*;

#[derive(Default)]
struct NativeSystemApi {
    launch_monitor: LaunchMonitor,
    recovery_process: RecoveryProcess<PathBuf>,
}

/// Threads that Rust starts have no autorelease pool, and would keep every temporary object until they end.
fn with_autorelease_pool<T>(call: impl FnOnce() -> T) -> T {
    autoreleasepool(|_| call())
}

impl SystemApi for NativeSystemApi {
    fn get_login_session(&self) -> Option<LoginSession> {
        window_server::get_login_session()
    }

    fn is_granted(&self, permission: Permission) -> bool {
        match permission {
            Permission::Accessibility => element::is_trusted(),
            Permission::ScreenRecording => CGPreflightScreenCaptureAccess(),
        }
    }

    fn request_permission(&self, permission: Permission) {
        match permission {
            Permission::Accessibility => element::request_trust(),
            Permission::ScreenRecording => _ = CGRequestScreenCaptureAccess(),
        }
    }

    fn get_own_pid(&self) -> u32 {
        std::process::id()
    }

    fn get_responsible_pid(&self) -> u32 {
        processes::get_responsible_pid()
    }

    fn queue_on_main_thread(&self, job: MainJob) {
        main_thread::queue_job(move |marker| job(&main_thread::NativeMainThread(marker)));
    }

    fn get_process(&self, pid: u32) -> Option<ProcessInfo> {
        with_autorelease_pool(|| processes::read_process_info(pid))
    }

    fn get_frontmost_pid(&self) -> Option<u32> {
        with_autorelease_pool(processes::get_frontmost_pid)
    }

    fn activate_app(&self, pid: u32) {
        with_autorelease_pool(|| processes::activate_app(pid));
    }

    fn kill_process(&self, pid: u32) -> Result<()> {
        processes::kill_process(pid)
    }

    fn read_bundle(&self, path: &Path) -> Option<InstalledApp> {
        with_autorelease_pool(|| processes::read_bundle(path))
    }

    fn read_plist_strings(&self, path: &Path, key_paths: &[Vec<&str>]) -> Vec<String> {
        with_autorelease_pool(|| processes::read_plist_strings(path, key_paths).unwrap_or_default())
    }

    fn list_preferred_languages(&self) -> Vec<String> {
        with_autorelease_pool(|| {
            NSLocale::preferredLanguages().iter().map(|tag| convert::from_ns_string(&tag)).collect()
        })
    }

    fn list_app_locations(&self) -> Vec<PathBuf> {
        let system_locations = [
            "/Applications",
            "/System/Applications",
            "/System/Library/CoreServices/Applications",
            "/System/Library/CoreServices/Finder.app",
        ];
        system_locations
            .into_iter()
            .map(PathBuf::from)
            .chain(dirs::home_dir().map(|home| home.join("Applications")))
            .collect()
    }

    fn list_environment(&self) -> Vec<(OsString, OsString)> {
        std::env::vars_os().collect()
    }

    fn run_open_tool(&self, command: &mut Command, deadline: &Deadline) -> Result<()> {
        processes::run_tool(command, ErrorCode::AppNotFound, deadline)
    }

    fn spawn_process(&self, command: &mut Command) -> std::io::Result<u32> {
        self.launch_monitor.spawn(command.process_group(0))
    }

    fn find_launch_failure(&self, pid: u32) -> Option<LaunchFailure> {
        self.launch_monitor.find_failure(pid)
    }

    fn list_windows(&self) -> Vec<WindowInfo> {
        window_server::list_windows()
    }

    fn create_app_element(&self, pid: u32) -> Element {
        element::create_app_element(pid)
    }

    fn count_notifications(&self, pid: u32, names: &'static [&'static str], counter: Weak<AtomicU64>) {
        observer::count_notifications(pid, names, counter);
    }

    fn get_keyboard_pid(&self) -> Option<u32> {
        element::get_keyboard_pid()
    }

    fn start_capture(&self, target: CaptureTarget, on_complete: Box<dyn FnOnce(Result<Bitmap>) + Send>) {
        with_autorelease_pool(|| capture::start_capture(target, on_complete));
    }

    fn capture_with_tool(&self, target: ToolCaptureTarget, deadline: &Deadline) -> Result<Bitmap> {
        with_autorelease_pool(|| capture::capture_with_tool(target, deadline))
    }

    fn post_event(&self, event: &Event, flags: u64) -> Result<()> {
        events::post_event(event, flags, None)
    }

    fn post_event_to_process(&self, pid: u32, event: &Event) -> Result<()> {
        events::post_event(event, 0, Some(pid))
    }

    fn set_recovery_task(&self, state_directory: Option<&Path>) {
        match state_directory {
            Some(directory) => self.recovery_process.arm(&directory.to_owned()),
            None => self.recovery_process.disarm(),
        }
    }

    fn get_pointer_position(&self) -> Option<ScreenPoint> {
        events::get_pointer_position()
    }

    fn count_button_presses(&self) -> u32 {
        events::count_button_presses()
    }

    fn is_down(&self, input_code: InputCode) -> bool {
        events::is_down(input_code)
    }

    fn install_event_tap(&self, on_event: Box<dyn Fn(TapEvent) + Send + Sync>) -> Result<()> {
        events::install_event_tap(on_event)
    }

    fn read_pasteboard_types(&self) -> Vec<String> {
        pasteboard::with_pasteboard(pasteboard::read_types)
    }

    fn read_pasteboard_text(&self) -> Option<String> {
        pasteboard::with_pasteboard(pasteboard::read_text)
    }

    fn read_pasteboard_files(&self) -> Vec<PathBuf> {
        pasteboard::with_pasteboard(pasteboard::read_files)
    }

    fn read_pasteboard_png(&self) -> Option<Vec<u8>> {
        pasteboard::with_pasteboard(pasteboard::read_png)
    }

    fn write_pasteboard_png(&self, png: &[u8]) -> Result<()> {
        pasteboard::with_pasteboard(|pasteboard| pasteboard::write_png(pasteboard, png))
    }

    fn write_pasteboard(&self, text: Option<&str>, files: &[PathBuf]) -> Result<()> {
        pasteboard::with_pasteboard(|pasteboard| pasteboard::write_content(pasteboard, text, files))
    }
}
