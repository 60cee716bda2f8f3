//! The system calls, and the [`Platform`] that is built from them.

mod accessibility;
mod capture;
mod change_monitor;
mod clipboard;
mod displays;
mod hwnd;
mod input;
mod isolated;
mod java;
mod launcher;
mod process;
mod recovery_process;
mod self_test;
mod session;
mod uia;
mod user_interface;
mod win32_controls;
mod win_events;
mod window_manager;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use deskhand_backend::RECOVERY_ARGUMENT;
use deskhand_core::{Deadline, Desktop, Error, IsolatedDesktop, OperatingSystem, Platform, Result};
pub use process::kill;
pub use self_test::run_self_test_window;
pub use uia::{dump_tree, list_cached_properties};
use windows::Win32::UI::HiDpi::{DPI_AWARENESS_CONTEXT_PER_MONITOR_AWARE_V2, SetProcessDpiAwarenessContext};

use crate::portable::errors;

/// Runs the helper process that the command line names, or else `main`. Returns the exit code.
pub fn run(state_directory: PathBuf, main: impl FnOnce(Arc<dyn Platform>) -> i32 + Send + 'static) -> i32 {
    // SAFETY: no argument is a pointer. From here on, every coordinate in this process is a physical pixel.
    unsafe { SetProcessDpiAwarenessContext(DPI_AWARENESS_CONTEXT_PER_MONITOR_AWARE_V2) }.ok();
    process::disable_stream_inheritance();
    let mut arguments = std::env::args_os().skip(1);
    match arguments.next().as_ref().and_then(|argument| argument.to_str()) {
        Some(isolated::SUPERVISOR_ARGUMENT) => {
            arguments.next().is_none_or(|record_path| isolated::run_supervisor(record_path.as_ref()).is_err()).into()
        }
        Some(launcher::LAUNCH_ARGUMENT) => launcher::run_launch_helper().is_err().into(),
        Some(RECOVERY_ARGUMENT) => recovery_process::run_recovery_helper(),
        _ => {
            // Helper processes have another working directory.
            let state_directory = std::path::absolute(&state_directory).unwrap_or(state_directory);
            main(Arc::new(WindowsPlatform {
                isolated: isolated::DesktopRegistry::new(&state_directory),
                state_directory,
            }))
        }
    }
}

struct WindowsPlatform {
    state_directory: PathBuf,
    isolated: isolated::DesktopRegistry,
}

impl Platform for WindowsPlatform {
    fn operating_system(&self) -> OperatingSystem {
        OperatingSystem::Windows
    }

    fn connect(&self, _: &Deadline) -> Result<Desktop> {
        let input = Arc::new(input::WindowsInput::new(self.state_directory.clone()));
        Ok(Desktop {
            session: Arc::new(session::WindowsSession::new()?),
            windows: Arc::new(window_manager::WindowsWindowManager::new(DesktopKind::Real)),
            accessibility: Arc::new(accessibility::create_accessibility(DesktopKind::Real)),
            capture: Arc::new(capture::WindowsCapture::new(DesktopKind::Real)),
            changes: Arc::new(change_monitor::WindowsChangeMonitor::default()),
            clipboard: Arc::new(clipboard::WindowsClipboard::default()),
            apps: Arc::new(launcher::ShellLauncher::new(DesktopKind::Real)),
            user_interface: Arc::new(user_interface::WindowsUserInterface::new(input.clone())),
            input,
        })
    }

    fn connect_isolated_desktop(&self, name: &str, _: &Deadline) -> Result<Desktop> {
        self.isolated.connect(name)
    }

    fn start_isolated_desktop(
        &self,
        desktop: &IsolatedDesktop,
        idle_timeout: Duration,
        deadline: &Deadline,
    ) -> Result<()> {
        self.isolated.start_desktop(desktop, idle_timeout, deadline)
    }

    fn stop_isolated_desktop(&self, name: &str, deadline: &Deadline) -> Result<()> {
        self.isolated.stop_desktop(name, deadline)
    }

    fn list_isolated_desktops(&self) -> Result<Vec<IsolatedDesktop>> {
        Ok(self.isolated.list_desktops())
    }

    /// Windows requires no permissions.
    fn request_permissions(&self, _: &Deadline) -> Result<()> {
        Ok(())
    }
}

/// The kind of desktop that this process is on. An isolated one has no foreground window and no screen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum DesktopKind {
    Real,
    Isolated,
}

/// Converts a Windows error to an [`Error`] whose message starts with `context`.
trait HresultExt<T> {
    fn map_hresult(self, context: &str) -> Result<T>;
    /// For a request that has an effect.
    fn map_action_hresult(self, context: &str) -> Result<T>;
}

impl<T> HresultExt<T> for windows::core::Result<T> {
    fn map_hresult(self, context: &str) -> Result<T> {
        self.map_err(|error| errors::convert_hresult(error.code().0 as u32, context, &error.message()))
    }

    fn map_action_hresult(self, context: &str) -> Result<T> {
        self.map_err(|error| errors::convert_action_hresult(error.code().0 as u32, context, &error.message()))
    }
}

fn get_last_error(context: &str) -> Error {
    let error = windows::core::Error::from_thread();
    errors::convert_hresult(error.code().0 as u32, context, &error.message())
}

/// Puts every thread that has no apartment of its own into the multithreaded one, for the life of the process.
fn initialize_com() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    // SAFETY: no arguments; the cookie is never released.
    ONCE.call_once(|| drop(unsafe { windows::Win32::System::Com::CoIncrementMTAUsage() }));
}
