//! Starting apps.
//!
//! `ShellExecuteEx` gives an app the environment, job and working directory of its caller. For the real desktop it is
//! therefore called by a helper process that has those of a launched app. A supervisor already has them.

mod command_line;
pub mod environment;
mod helper_process;
mod installed_apps;
mod shell_execute;
mod tray;

use std::sync::Arc;
use std::time::Duration;

use deskhand_backend::{LaunchMonitor, WatchdogExecutor, WatchdogHandle};
use deskhand_core::*;
pub use helper_process::{LAUNCH_ARGUMENT, run_launch_helper};
pub use installed_apps::{find_default_handler, read_shortcut_target};
use scopeguard::defer;
use windows::Win32::System::Com::{COINIT_APARTMENTTHREADED, COINIT_DISABLE_OLE1DDE, CoInitializeEx, CoUninitialize};

use super::process::Process;
use super::{DesktopKind, HresultExt};
use crate::portable::launch::{format_exit_code, is_packaged};

/// The shell can take this long on a cold start, and minutes on an unreachable network path.
const SHELL_TIMEOUT: Duration = Duration::from_secs(15);
const TRAY_TIMEOUT: Duration = Duration::from_secs(5);
/// Threads that the taskbar blocks do not count against shell calls.
const TRAY_QUEUE_ID: u64 = 1;

pub struct ShellLauncher {
    desktop_kind: DesktopKind,
    executor: WatchdogExecutor,
    monitor: Arc<LaunchMonitor>,
}

/// Runs `operation` in a single-threaded apartment, which shell extensions require. It must return no COM object.
fn run_in_apartment<T>(operation: impl FnOnce() -> Result<T>) -> Result<T> {
    // SAFETY: the reserved argument is null.
    unsafe { CoInitializeEx(None, COINIT_APARTMENTTHREADED | COINIT_DISABLE_OLE1DDE) }
        .ok()
        .map_hresult("cannot initialize COM")?;
    // SAFETY: balances the call above.
    defer! { unsafe { CoUninitialize() } }
    operation()
}

/// Makes the path of a program absolute, since it is started from another working directory.
pub fn resolve_relative_program(mut request: LaunchRequest) -> LaunchRequest {
    if let LaunchTarget::Command(command) = &mut request.program
        && let Some(path) = installed_apps::find_relative_program(command)
    {
        *command = path.to_string_lossy().into_owned();
    }
    request
}

impl ShellLauncher {
    pub fn new(desktop_kind: DesktopKind) -> Self {
        Self { desktop_kind, executor: WatchdogExecutor::default(), monitor: Arc::default() }
    }

    /// Runs a shell call on a watchdog thread.
    pub fn run_shell_call<T: Send + 'static>(
        &self,
        deadline: &Deadline,
        call: impl FnOnce(&WatchdogHandle) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.executor.run(0, SHELL_TIMEOUT, deadline, |watchdog| run_in_apartment(|| call(watchdog)))
    }
}

impl AppLauncher for ShellLauncher {
    fn resolve_command_line(&self, request: &LaunchRequest) -> Option<(std::path::PathBuf, Vec<String>)> {
        let request = resolve_relative_program(request.clone());
        let resolve = move |_: &WatchdogHandle| Ok(command_line::resolve_command_line(&request));
        self.run_shell_call(&Deadline::after(APP_TIMEOUT), resolve).ok()?
    }

    fn is_command_missing(&self, command: &str) -> bool {
        // App ids, URLs, shell names and network paths can be checked only by launching them.
        let is_local_program = !is_packaged(command)
            && command.match_indices(':').all(|(index, _)| index == 1)
            && !command.contains(['"', '%'])
            && ![r"\\", "//", "www."].iter().any(|prefix| command.starts_with(prefix));
        let command = command.to_owned();
        let is_missing = move |_: &WatchdogHandle| Ok(!installed_apps::is_program_found(&command));
        is_local_program && self.run_shell_call(&Deadline::after(APP_TIMEOUT), is_missing).unwrap_or(false)
    }

    fn list_installed_apps(&self, deadline: &Deadline) -> Result<Vec<InstalledApp>> {
        self.run_shell_call(deadline, installed_apps::list_installed_apps)
    }

    fn launch(&self, request: &LaunchRequest, deadline: &Deadline) -> Result<Option<u32>> {
        if self.desktop_kind == DesktopKind::Real {
            let (request, thread_deadline) = (request.clone(), deadline.clone());
            let restore = move |watchdog: &WatchdogHandle| tray::restore_app(&request, watchdog, &thread_deadline);
            // If the taskbar does not respond, the app is started as usual.
            if let Ok(Some(pid)) = self.executor.run(TRAY_QUEUE_ID, TRAY_TIMEOUT, deadline, restore) {
                return Ok(Some(pid));
            }
        }
        let (request, desktop_kind, monitor) = (request.clone(), self.desktop_kind, self.monitor.clone());
        self.run_shell_call(deadline, move |watchdog| {
            let process = match desktop_kind {
                DesktopKind::Real => helper_process::start_app(&resolve_relative_program(request), watchdog)?,
                DesktopKind::Isolated => watchdog.commit().and_then(|()| shell_execute::start_app(&request))?,
            };
            let pid = process.as_ref().map(Process::get_pid);
            if let Some((pid, process)) = pid.zip(process) {
                // The shell does not redirect an app's standard error, so there is no message.
                let to_failure = |code| LaunchFailure { status: format_exit_code(code), message: String::new() };
                monitor.track_process(pid, move || process.wait_for_exit().filter(|&code| code != 0).map(to_failure));
            }
            Ok(pid)
        })
    }

    fn find_launch_failure(&self, pid: u32) -> Option<LaunchFailure> {
        self.monitor.find_failure(pid)
    }
}
