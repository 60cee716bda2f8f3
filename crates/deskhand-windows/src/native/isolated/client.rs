//! The engine's connection to an isolated desktop. Every call is forwarded to the supervisor.

use std::io::{BufRead, BufReader, Read, Write};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use deskhand_backend::{RecoveryProcess, WatchdogExecutor, WatchdogHandle, type_in_batches};
use deskhand_core::*;
use interprocess::local_socket::prelude::*;
use interprocess::local_socket::{GenericNamespaced, Stream};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use super::open_job;
use crate::native::DesktopKind;
use crate::native::launcher::{self, ShellLauncher};
use crate::native::recovery_process::RecoveryTask;
use crate::portable::message_input::track_presses;
use crate::portable::supervisor_protocol::{DesktopRecord, LaunchResponse, SupervisorCall, SupervisorRequest};

/// The number of UTF-16 units typed between two checks of the stop key.
const BATCH_SIZE: usize = 256;

struct SupervisorClient {
    record: DesktopRecord,
    executor: WatchdogExecutor,
    /// The press events of the keys and buttons that this engine holds on the desktop.
    presses: Mutex<Vec<InputEvent>>,
    recovery_process: RecoveryProcess<RecoveryTask>,
}

pub fn connect_desktop(record: DesktopRecord) -> Desktop {
    let client = Arc::new(SupervisorClient {
        record,
        executor: WatchdogExecutor::default(),
        presses: Mutex::default(),
        recovery_process: RecoveryProcess::default(),
    });
    Desktop {
        session: client.clone(),
        windows: client.clone(),
        accessibility: client.clone(),
        input: client.clone(),
        capture: client.clone(),
        changes: client.clone(),
        clipboard: client.clone(),
        apps: client.clone(),
        user_interface: client,
    }
}

fn exchange_messages(pipe: &str, call: &SupervisorCall, watchdog: &WatchdogHandle) -> Result<(String, Vec<u8>)> {
    let context = "the isolated desktop has ended";
    let stream =
        pipe.to_ns_name::<GenericNamespaced>().and_then(Stream::connect).or_code(ErrorCode::NoDesktop, context)?;
    let line = serde_json::to_string(call).or_code(ErrorCode::InvalidArgs, "cannot serialize the request")? + "\n";
    if call.request.has_effect() { watchdog.commit() } else { watchdog.report_progress() }?;
    let (mut stream, mut response, mut pixels) = (BufReader::new(stream), String::new(), Vec::new());
    let transfer = stream
        .get_mut()
        .write_all(line.as_bytes())
        .and_then(|()| stream.read_line(&mut response))
        .and_then(|_| stream.read_to_end(&mut pixels));
    let result = transfer.and_then(|_| {
        if response.is_empty() { Err(std::io::ErrorKind::UnexpectedEof.into()) } else { Ok((response, pixels)) }
    });
    result
        .or_code(ErrorCode::NoDesktop, context)
        .map_err(|error| if call.request.has_effect() { error.with_uncertain_delivery() } else { error })
}

/// Makes the supervisor that serves `pipe_name` release every key and button.
pub fn release_inputs(pipe_name: &str) -> Result<()> {
    let (pipe_name, call) =
        (pipe_name.to_owned(), SupervisorCall { timeout: APP_TIMEOUT, request: SupervisorRequest::ReleaseAll });
    let exchange = move |watchdog: &WatchdogHandle| exchange_messages(&pipe_name, &call, watchdog).map(drop);
    WatchdogExecutor::default().run(0, APP_TIMEOUT, &Deadline::after(APP_TIMEOUT), exchange)
}

impl SupervisorClient {
    fn send_request_for_pixels<T: DeserializeOwned>(
        &self,
        request: SupervisorRequest,
        deadline: &Deadline,
    ) -> Result<(T, Vec<u8>)> {
        let (pipe, call) = (self.record.details.id.clone(), SupervisorCall { timeout: deadline.remaining(), request });
        let (response, pixels) =
            self.executor.run(0, deadline.remaining() + APP_TIMEOUT, deadline, move |watchdog| {
                exchange_messages(&pipe, &call, watchdog)
            })?;
        let response: Result<T> = serde_json::from_str(&response)
            .or_code(ErrorCode::Internal, "the desktop runs another version of Deskhand")
            .map_err(Error::with_uncertain_delivery)?;
        Ok((response?, pixels))
    }

    fn send_request<T: DeserializeOwned>(&self, request: SupervisorRequest, deadline: &Deadline) -> Result<T> {
        self.send_request_for_pixels(request, deadline).map(|(response, _)| response)
    }

    fn request_bitmap(&self, request: SupervisorRequest, deadline: &Deadline) -> Result<Bitmap> {
        let (bitmap, bgra): (Bitmap, _) = self.send_request_for_pixels(request, deadline)?;
        let is_complete = bgra.len() == bitmap.width as usize * bitmap.height as usize * 4;
        if is_complete {
            Ok(Bitmap { bgra, ..bitmap })
        } else {
            Err(ErrorCode::CaptureFailed.error("the supervisor sent an incomplete bitmap"))
        }
    }
}

impl DesktopSession for SupervisorClient {
    fn get_identity(&self) -> String {
        self.record.details.id.clone()
    }

    fn is_connected(&self) -> bool {
        open_job(&self.record).is_some()
    }

    fn check_unlocked(&self, _: &Deadline) -> Result<()> {
        Ok(())
    }

    fn probe_capabilities(&self, deadline: &Deadline) -> Vec<CapabilityStatus> {
        self.send_request(SupervisorRequest::ProbeCapabilities, deadline)
            .unwrap_or_else(|error| vec![CapabilityStatus { name: "windows".into(), result: Err(error) }])
    }
}

impl WindowManager for SupervisorClient {
    fn list_windows(&self, deadline: &Deadline) -> Result<Vec<Window>> {
        self.send_request(SupervisorRequest::ListWindows, deadline)
    }

    fn find_window_at(&self, point: ScreenPoint, deadline: &Deadline) -> Result<Option<WindowKey>> {
        self.send_request(SupervisorRequest::FindWindowAt(point), deadline)
    }

    fn list_displays(&self, deadline: &Deadline) -> Result<Vec<Display>> {
        self.send_request(SupervisorRequest::ListDisplays, deadline)
    }

    fn send_window_command(&self, window: &Window, command: WindowCommand, deadline: &Deadline) -> Result<()> {
        self.send_request(SupervisorRequest::SendWindowCommand(window.clone(), command), deadline)
    }

    /// No user sees the stacking order of an isolated desktop.
    fn preserve_stacking_order(&self, _: &Window, _: &Deadline) -> Result<StackingOrderGuard> {
        Ok(Box::new(()))
    }
}

impl Accessibility for SupervisorClient {
    fn read_tree(&self, window: &Window, options: &ReadOptions, deadline: &Deadline) -> Result<Tree> {
        self.send_request(SupervisorRequest::ReadTree(window.clone(), options.clone()), deadline)
    }

    fn read_details(&self, window: &Window, node: &NodeKey, deadline: &Deadline) -> Result<NodeDetails> {
        self.send_request(SupervisorRequest::ReadDetails(window.clone(), node.clone()), deadline)
    }

    fn hit_test(&self, window: &Window, point: WindowPoint, deadline: &Deadline) -> Result<Option<NodeKey>> {
        self.send_request(SupervisorRequest::HitTest(window.clone(), point), deadline)
    }

    fn read_text(&self, window: &Window, node: &NodeKey, range: Range<usize>, deadline: &Deadline) -> Result<String> {
        self.send_request(SupervisorRequest::ReadText(window.clone(), node.clone(), range), deadline)
    }

    fn read_cell(&self, window: &Window, table: &NodeKey, position: CellPosition, deadline: &Deadline) -> Result<Node> {
        self.send_request(SupervisorRequest::ReadCell(window.clone(), table.clone(), position), deadline)
    }

    fn perform_action(
        &self,
        window: &Window,
        node: &NodeKey,
        action: &NativeAction,
        deadline: &Deadline,
    ) -> Result<()> {
        self.send_request(SupervisorRequest::PerformAction(window.clone(), node.clone(), action.clone()), deadline)
    }

    fn takes_foreground(&self, _: &Window, _: &NodeKey, action: &NativeAction) -> bool {
        action.requires_app_api()
    }
}

impl InputInjector for SupervisorClient {
    fn check_reachable(&self, window: &Window, deadline: &Deadline) -> Result<()> {
        self.send_request(SupervisorRequest::CheckReachable(window.clone()), deadline)
    }

    fn send_events(&self, window: &Window, events: &[InputEvent], deadline: &Deadline) -> Result<()> {
        let mut presses = self.presses.lock();
        track_presses(&mut presses, events);
        if !presses.is_empty() {
            self.recovery_process.arm(&RecoveryTask::IsolatedDesktop { pipe_name: self.record.details.id.clone() });
        }
        self.send_request::<()>(SupervisorRequest::SendEvents(window.clone(), events.to_vec()), deadline)?;
        if presses.is_empty() {
            self.recovery_process.disarm();
        }
        Ok(())
    }

    fn type_text(&self, window: &Window, text: &str, mode: TextInputMode, deadline: &Deadline) -> Result<()> {
        type_in_batches(text, BATCH_SIZE, |batch| {
            self.send_request(SupervisorRequest::TypeText(window.clone(), batch.into(), mode), deadline)
        })
    }

    fn release_all(&self) {
        if release_inputs(&self.record.details.id).is_ok() {
            self.presses.lock().clear();
            self.recovery_process.disarm();
        }
    }

    fn get_pointer_position(&self, deadline: &Deadline) -> Result<ScreenPoint> {
        self.send_request(SupervisorRequest::GetPointerPosition, deadline)
    }
}

impl ScreenCapture for SupervisorClient {
    fn capture_window(&self, window: &Window, deadline: &Deadline) -> Result<Bitmap> {
        self.request_bitmap(SupervisorRequest::CaptureWindow(window.clone()), deadline)
    }

    fn capture_screen(&self, area: ScreenRect, deadline: &Deadline) -> Result<Bitmap> {
        self.request_bitmap(SupervisorRequest::CaptureScreen(area), deadline)
    }
}

impl ChangeMonitor for SupervisorClient {
    fn wait_for_input_processed(&self, window: &Window, deadline: &Deadline) -> Result<()> {
        self.send_request(SupervisorRequest::WaitForInputProcessed(window.clone()), deadline)
    }

    fn get_change_count(&self, _: &Window) -> Option<u64> {
        None
    }

    fn wait_for_change(&self, _: &Window, _: u64, timeout: Duration, deadline: &Deadline) -> Result<()> {
        deadline.sleep(timeout)
    }
}

impl Clipboard for SupervisorClient {
    fn read(&self, deadline: &Deadline) -> Result<ClipboardContent> {
        self.send_request(SupervisorRequest::ReadClipboard, deadline)
    }

    /// The desktop's private clipboard has only one format at a time.
    fn create_backup(&self, deadline: &Deadline) -> Result<Option<ClipboardContent>> {
        Clipboard::read(self, deadline).map(Some)
    }

    fn write(&self, content: &ClipboardContent, deadline: &Deadline) -> Result<()> {
        self.send_request(SupervisorRequest::WriteClipboard(content.clone()), deadline)
    }
}

impl AppLauncher for SupervisorClient {
    fn resolve_command_line(&self, request: &LaunchRequest) -> Option<(std::path::PathBuf, Vec<String>)> {
        let request = SupervisorRequest::ResolveCommandLine(launcher::resolve_relative_program(request.clone()));
        self.send_request(request, &Deadline::after(APP_TIMEOUT * 2)).ok()?
    }

    fn list_installed_apps(&self, deadline: &Deadline) -> Result<Vec<InstalledApp>> {
        ShellLauncher::new(DesktopKind::Isolated).list_installed_apps(deadline)
    }

    fn is_command_missing(&self, command: &str) -> bool {
        ShellLauncher::new(DesktopKind::Isolated).is_command_missing(command)
    }

    fn launch(&self, request: &LaunchRequest, deadline: &Deadline) -> Result<Option<u32>> {
        let request = SupervisorRequest::Launch(launcher::resolve_relative_program(request.clone()));
        self.send_request(request, deadline).map(|(pid, _): LaunchResponse| pid)
    }

    fn find_launch_failure(&self, pid: u32) -> Option<LaunchFailure> {
        self.send_request(SupervisorRequest::FindLaunchFailure(pid), &Deadline::after(APP_TIMEOUT)).ok()?
    }
}

fn create_no_user_error() -> Error {
    ErrorCode::NotSupported.error("an isolated desktop has no user")
}

impl UserInterface for SupervisorClient {
    fn watch_stop_key(&self, _: Box<dyn Fn() + Send + Sync>) -> Result<String> {
        Err(create_no_user_error())
    }

    fn get_user_activity(&self, _: &Deadline) -> Result<UserActivity> {
        Ok(UserActivity::default())
    }

    fn show_overlay(&self, _: OverlayLayer, _: &[Sprite]) -> Result<()> {
        Err(create_no_user_error())
    }

    fn open_approval_dialog(&self, _: &str, _: &Sprite) -> Result<Box<dyn ApprovalDialog>> {
        Err(create_no_user_error())
    }
}
