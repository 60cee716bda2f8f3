//! The supervisor process, which runs on an isolated desktop. Windows, messages and UI Automation do not cross
//! desktops.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use deskhand_core::*;
use interprocess::local_socket::prelude::*;
use interprocess::local_socket::{GenericNamespaced, ListenerOptions, Stream};
use parking_lot::Mutex;
use serde::Serialize;
use windows::Win32::Foundation::HANDLE;
use windows::Win32::System::JobObjects::*;
use windows::Win32::System::Threading::GetCurrentProcess;
use windows::core::{HSTRING, Owned};

use super::posted_input::PostedInput;
use super::{acquire_profile, get_profiles_directory, load_record};
use crate::native::accessibility::create_accessibility;
use crate::native::capture::WindowsCapture;
use crate::native::change_monitor::WindowsChangeMonitor;
use crate::native::hwnd::Hwnd;
use crate::native::launcher::{self, ShellLauncher};
use crate::native::session::{create_capability_status, probe_shared_capabilities};
use crate::native::window_manager::{self, WindowsWindowManager};
use crate::native::{DesktopKind, HresultExt, clipboard, process};
use crate::portable::launch::{build_private_instance_arguments, is_packaged, to_app_name};
use crate::portable::supervisor_protocol::{LaunchResponse, SupervisorCall, SupervisorRequest};

struct Supervisor {
    windows: WindowsWindowManager,
    accessibility: deskhand_backend::CompositeAccessibility,
    capture: WindowsCapture,
    changes: WindowsChangeMonitor,
    launcher: ShellLauncher,
    input: Mutex<PostedInput>,
    profiles_directory: PathBuf,
    last_call_at: Mutex<Instant>,
}

/// Puts this process, and thereby all its descendants, in a job that is terminated when it exits.
fn enter_job(name: &str) -> windows::core::Result<Owned<HANDLE>> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    // SAFETY: the name outlives the call, the size is that of the structure, and the new handle is owned here.
    unsafe {
        let job = Owned::new(CreateJobObjectW(None, &HSTRING::from(name))?);
        SetInformationJobObject(
            *job,
            JobObjectExtendedLimitInformation,
            (&raw const limits).cast(),
            size_of_val(&limits) as u32,
        )?;
        AssignProcessToJobObject(*job, GetCurrentProcess())?;
        Ok(job)
    }
}

pub fn run_supervisor(path: &Path) -> Result<()> {
    let record = load_record(path).ok_or_else(|| ErrorCode::Internal.error("cannot read the desktop's record"))?;
    let _job = enter_job(&record.details.id).map_hresult("cannot create a job")?;
    let profile = acquire_profile(path, &record.desktop)?;
    // By default only this user and administrators can write to a pipe, and every call starts with a write.
    let name = record.details.id.as_str().to_ns_name::<GenericNamespaced>();
    let listener = name
        .and_then(|name| ListenerOptions::new().name(name).create_sync())
        .or_code(ErrorCode::Internal, "cannot listen")?;
    let supervisor = Arc::new(Supervisor {
        windows: WindowsWindowManager::new(DesktopKind::Isolated),
        accessibility: create_accessibility(DesktopKind::Isolated),
        capture: WindowsCapture::new(DesktopKind::Isolated),
        changes: WindowsChangeMonitor::default(),
        launcher: ShellLauncher::new(DesktopKind::Isolated),
        input: Mutex::default(),
        profiles_directory: profile
            .as_ref()
            .map_or_else(|| get_profiles_directory(path), |profile| profile.app_directory.clone()),
        last_call_at: Mutex::new(Instant::now()),
    });
    let server = supervisor.clone();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let server = server.clone();
            std::thread::spawn(move || server.serve_connection(stream));
        }
    });
    let owner = record.desktop.owner_pid.map(process::Process::open_for_waiting);
    let is_in_use = || match &owner {
        Some(owner) => owner.as_ref().is_some_and(process::Process::is_running),
        None => supervisor.last_call_at.lock().elapsed() < record.details.idle_timeout || has_app_window(),
    };
    while is_in_use() {
        std::thread::sleep((record.details.idle_timeout / 4).clamp(Duration::from_millis(50), Duration::from_secs(5)));
    }
    std::fs::remove_file(path).ok();
    std::fs::remove_dir_all(get_profiles_directory(path)).ok();
    Ok(())
}

fn has_app_window() -> bool {
    window_manager::list_windows(DesktopKind::Isolated)
        .iter()
        .any(|window| matches!(window.kind, WindowKind::Window | WindowKind::Dialog))
}

fn encode_response<T: Serialize>(response: Result<T>) -> serde_json::Result<Vec<u8>> {
    serde_json::to_vec(&response).map(|json| [json, vec![b'\n']].concat())
}

fn encode_bitmap_response(mut result: Result<Bitmap>) -> serde_json::Result<Vec<u8>> {
    let pixels = result.as_mut().map(|bitmap| std::mem::take(&mut bitmap.bgra)).unwrap_or_default();
    encode_response(result).map(|line| [line, pixels].concat())
}

/// Resolves the program, so that a single-instance app can be given a private profile. Returns the app's name too.
fn confine_launch(mut request: LaunchRequest, profiles_directory: &Path) -> Result<(LaunchRequest, String)> {
    let program = match &request.program {
        LaunchTarget::Installed(app) => {
            Some(app.executable.as_ref().map_or(app.id.clone(), |path| path.to_string_lossy().into_owned()))
        }
        LaunchTarget::Command(command) if command.to_lowercase().ends_with(".lnk") => {
            launcher::read_shortcut_target(command.as_ref()).map(|path| path.to_string_lossy().into_owned())
        }
        LaunchTarget::Command(command) => Some(command.clone()),
        LaunchTarget::DefaultHandler => request.open.as_deref().and_then(launcher::find_default_handler),
    };
    let Some(program) = program.filter(|program| !is_packaged(program) && !program.contains("\\WindowsApps\\")) else {
        let error = ErrorCode::NotSupported.error("this app, like all Store apps, would open on the user's desktop");
        return Err(error.with_hint("Name a desktop program, or use the real desktop with background delivery."));
    };
    let app = to_app_name(&program);
    let arguments = build_private_instance_arguments(&app, &profiles_directory.to_string_lossy());
    if !arguments.is_empty() {
        std::fs::create_dir_all(profiles_directory.join(&app))
            .or_code(ErrorCode::Internal, "cannot create a profile")?;
        request.args.splice(..0, arguments);
        request.program = LaunchTarget::Command(program);
    }
    Ok((LaunchRequest { background: false, ..request }, app))
}

impl Supervisor {
    fn serve_connection(&self, stream: Stream) -> std::io::Result<()> {
        let (mut stream, mut request) = (BufReader::new(stream), String::new());
        stream.read_line(&mut request)?;
        *self.last_call_at.lock() = Instant::now();
        let SupervisorCall { timeout, request } = serde_json::from_str(&request)?;
        stream.get_mut().write_all(&self.handle_request(request, &Deadline::after(timeout))?)
    }

    fn confine_request(&self, request: LaunchRequest, deadline: &Deadline) -> Result<(LaunchRequest, String)> {
        let profiles_directory = self.profiles_directory.clone();
        self.launcher.run_shell_call(deadline, move |_| confine_launch(request, &profiles_directory))
    }

    fn launch_app(&self, request: LaunchRequest, deadline: &Deadline) -> Result<LaunchResponse> {
        let (request, app) = self.confine_request(request, deadline)?;
        Ok((self.launcher.launch(&request, deadline)?, app))
    }

    fn handle_request(&self, request: SupervisorRequest, deadline: &Deadline) -> serde_json::Result<Vec<u8>> {
        use SupervisorRequest::*;
        match request {
            ProbeCapabilities => {
                let isolated_only = [
                    ("capture", "PrintWindow"),
                    ("input", "posted messages; few chords"),
                    ("clipboard", "private; apps do not see it"),
                ];
                encode_response(Ok([
                    probe_shared_capabilities(deadline),
                    isolated_only.map(|(name, mechanism)| create_capability_status(name, Ok(mechanism.into()))).into(),
                ]
                .concat()))
            }
            ListWindows => encode_response(self.windows.list_windows(deadline)),
            FindWindowAt(point) => encode_response(self.windows.find_window_at(point, deadline)),
            ListDisplays => encode_response(self.windows.list_displays(deadline)),
            SendWindowCommand(window, command) => {
                encode_response(self.windows.send_window_command(&window, command, deadline))
            }
            ReadTree(window, options) => encode_response(self.accessibility.read_tree(&window, &options, deadline)),
            ReadDetails(window, node) => encode_response(self.accessibility.read_details(&window, &node, deadline)),
            HitTest(window, point) => encode_response(self.accessibility.hit_test(&window, point, deadline)),
            ReadText(window, node, range) => {
                encode_response(self.accessibility.read_text(&window, &node, range, deadline))
            }
            ReadCell(window, table, position) => {
                encode_response(self.accessibility.read_cell(&window, &table, position, deadline))
            }
            PerformAction(window, node, action) => {
                encode_response(self.accessibility.perform_action(&window, &node, &action, deadline))
            }
            CheckReachable(window) => {
                encode_response(Hwnd::from_window(&window).and_then(|hwnd| {
                    process::check_not_elevated(hwnd.get_pid()).and_then(|()| hwnd.check_responsive())
                }))
            }
            SendEvents(window, events) => encode_response(self.input.lock().send_events(&window, &events)),
            TypeText(window, text, mode) => encode_response(self.input.lock().type_text(&window, &text, mode)),
            ReleaseAll => encode_response(self.input.lock().release_all()),
            GetPointerPosition => encode_response(Ok(self.input.lock().pointer)),
            CaptureWindow(window) => encode_bitmap_response(self.capture.capture_window(&window, deadline)),
            CaptureScreen(area) => encode_bitmap_response(self.capture.capture_screen(area, deadline)),
            WaitForInputProcessed(window) => encode_response(self.changes.wait_for_input_processed(&window, deadline)),
            ReadClipboard => {
                encode_response(Ok(self.input.lock().clipboard.clone().unwrap_or(ClipboardContent::Empty)))
            }
            WriteClipboard(content) => encode_response(match content {
                ClipboardContent::Empty
                | ClipboardContent::Text(_)
                | ClipboardContent::Files(_)
                | ClipboardContent::Image(_) => {
                    self.input.lock().clipboard = Some(content);
                    Ok(())
                }
                _ => Err(clipboard::create_unsupported_content_error()),
            }),
            Launch(request) => encode_response(self.launch_app(request, deadline)),
            ResolveCommandLine(request) => encode_response(
                self.confine_request(request, deadline)
                    .map(|(request, _)| self.launcher.resolve_command_line(&request)),
            ),
            FindLaunchFailure(pid) => encode_response(Ok(self.launcher.find_launch_failure(pid))),
        }
    }
}
