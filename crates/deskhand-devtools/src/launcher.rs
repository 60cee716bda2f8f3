//! Starts Chromium browsers and Electron apps through the wrapper that gives them a DevTools pipe.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use deskhand_core::{AppLauncher, Deadline, Error, InstalledApp, LaunchFailure, LaunchRequest, Result};
use tempfile::TempPath;

use crate::browser_kind::{BrowserKind, is_electron_app};
use crate::endpoint::EndpointDirectory;
use crate::holder::{BACKGROUND_WRAPPER_ARGUMENT, WRAPPER_ARGUMENT, create_helper_request};
use crate::startup_marker::{StartupStatus, read_status};

/// How long a launch waits for the holder to listen. A slower browser is still served once it responds.
const STARTUP_TIMEOUT: Duration = Duration::from_secs(8);
/// How long the exit status may take to arrive after the holder has seen the pipe close.
const EXIT_STATUS_TIMEOUT: Duration = Duration::from_millis(500);

pub struct PipeLauncher {
    pub system: Arc<dyn AppLauncher>,
    pub endpoints: EndpointDirectory,
}

fn accepts_pipe(program: &Path, arguments: &[String]) -> bool {
    let has_switch = |prefix: &str| arguments.iter().any(|argument| argument.starts_with(prefix));
    !has_switch("--remote-debugging")
        && match BrowserKind::from_program(program) {
            Some(BrowserKind::Chromium) => true,
            // A branded browser refuses the pipe, or may do so, with its default profile.
            Some(_) => has_switch("--user-data-dir="),
            None => is_electron_app(program),
        }
}

/// The switches that `program` needs on Windows to keep its pipe and its page.
fn list_windows_switches(program: &Path) -> &'static [&'static str] {
    match BrowserKind::from_program(program) {
        // Edge would otherwise start a second process, which does not inherit the pipe.
        Some(BrowserKind::Edge) => &["--edge-skip-compat-layer-relaunch"],
        // The system's launcher passes these to browsers only.
        None => &["--force-renderer-accessibility", "--disable-backgrounding-occluded-windows"],
        Some(_) => &[],
    }
}

impl PipeLauncher {
    /// The request that runs `request` through the wrapper, and its startup marker. `None` if it gets no pipe.
    fn wrap_request(&self, request: &LaunchRequest) -> Option<(LaunchRequest, TempPath)> {
        let command_line = self.system.resolve_command_line(request);
        let (program, arguments) = command_line.filter(|(program, arguments)| accepts_pipe(program, arguments))?;
        let marker = self.endpoints.create_directory();
        let marker =
            marker.and_then(|()| tempfile::Builder::new().prefix("starting-").tempfile_in(self.endpoints.path()));
        let marker = marker.inspect_err(|error| tracing::warn!(%error, "cannot create a DevTools endpoint")).ok()?;
        let switches = if cfg!(windows) { list_windows_switches(&program) } else { &[] };
        let mode = if request.background { BACKGROUND_WRAPPER_ARGUMENT } else { WRAPPER_ARGUMENT };
        let wrapper_arguments = [mode, program.to_str()?, marker.path().to_str()?];
        let arguments = wrapper_arguments.iter().chain(switches).copied().chain(arguments.iter().map(String::as_str));
        let wrapped = LaunchRequest { background: request.background, ..create_helper_request(arguments)? };
        Some((wrapped, marker.into_temp_path()))
    }

    /// Waits for the holder of the wrapper `pid`. `Pending` also stands for a launch that a running browser took over.
    fn wait_for_startup(&self, pid: Option<u32>, marker: &Path, deadline: &Deadline) -> Result<StartupStatus> {
        let find_failure = || pid.and_then(|pid| self.system.find_launch_failure(pid));
        let has_finished =
            || Ok((read_status(marker) != StartupStatus::Pending || find_failure().is_some()).then_some(()));
        deadline.poll_until(STARTUP_TIMEOUT.min(deadline.remaining() / 4), has_finished)?;
        if let status @ StartupStatus::Listening(_) = read_status(marker) {
            return Ok(status);
        }
        let failure = deadline.poll_until(EXIT_STATUS_TIMEOUT.min(deadline.remaining() / 4), || Ok(find_failure()))?;
        Ok(failure.map_or(StartupStatus::Pending, |_| StartupStatus::Failed))
    }
}

impl AppLauncher for PipeLauncher {
    fn list_installed_apps(&self, deadline: &Deadline) -> Result<Vec<InstalledApp>> {
        self.system.list_installed_apps(deadline)
    }

    fn is_command_missing(&self, command: &str) -> bool {
        self.system.is_command_missing(command)
    }

    /// An app that rejects the switch, or a sandbox that closes the pipe, is launched again without it.
    fn launch(&self, request: &LaunchRequest, deadline: &Deadline) -> Result<Option<u32>> {
        if let Some((wrapped, marker)) = self.wrap_request(request) {
            match self.system.launch(&wrapped, deadline) {
                Ok(pid) => {
                    match self.wait_for_startup(pid, &marker, deadline).map_err(Error::with_uncertain_delivery)? {
                        StartupStatus::Listening(browser_pid) => return Ok(Some(browser_pid)),
                        StartupStatus::Pending => return Ok(pid),
                        StartupStatus::Failed => {}
                    }
                }
                Err(error) if error.delivery_uncertain => return Err(error),
                Err(error) => tracing::warn!(%error, "cannot start the browser's wrapper"),
            }
        }
        self.system.launch(request, deadline)
    }

    fn resolve_command_line(&self, request: &LaunchRequest) -> Option<(PathBuf, Vec<String>)> {
        self.system.resolve_command_line(request)
    }

    fn find_launch_failure(&self, pid: u32) -> Option<LaunchFailure> {
        self.system.find_launch_failure(pid)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_accepted(command_line: &str) -> bool {
        let words = Vec::from_iter(command_line.split(' ').map(String::from));
        accepts_pipe(Path::new(&words[0]), &words[1..])
    }

    #[test]
    fn branded_browser_gets_a_pipe_only_with_its_own_profile() {
        assert!(is_accepted("/none/chromium") && is_accepted("/none/google-chrome-stable --user-data-dir=/p"));
        for command_line in
            ["/none/google-chrome", "/none/chromedriver --user-data-dir=/p", "/none/chromium --remote-debugging-port=1"]
        {
            assert!(!is_accepted(command_line), "{command_line}");
        }
    }
}
