//! The shell calls that start an app. They require a single-threaded apartment.

use deskhand_core::{ErrorCode, InstalledApp, LaunchRequest, LaunchTarget, Result, text};
use windows::Win32::System::Com::{CLSCTX_LOCAL_SERVER, CoCreateInstance, IDispatch, IServiceProvider};
use windows::Win32::System::Variant::VARIANT;
use windows::Win32::UI::Shell::*;
use windows::Win32::UI::WindowsAndMessaging::{SW_HIDE, SW_SHOWNOACTIVATE, SW_SHOWNORMAL};
use windows::core::{BSTR, HSTRING, Interface, Owned, PCWSTR, w};

use super::installed_apps::find_default_handler;
use crate::native::HresultExt;
use crate::native::process::Process;
use crate::portable::launch::{build_command_line, is_packaged, list_accessibility_arguments, to_app_name};

struct ShellCommand {
    /// A program, shortcut, document, URL or app id.
    file: String,
    arguments: String,
    show_command: i32,
    /// Whether it starts a helper process of Deskhand.
    is_helper: bool,
}

impl ShellCommand {
    fn from_request(request: &LaunchRequest) -> Result<Self> {
        let (file, document) = match (&request.program, &request.open) {
            (LaunchTarget::Installed(InstalledApp { id: file, .. }) | LaunchTarget::Command(file), open) => {
                (file, open)
            }
            (LaunchTarget::DefaultHandler, Some(open)) => (open, &None),
            (LaunchTarget::DefaultHandler, None) => {
                return Err(ErrorCode::InvalidArgs.error("there is nothing to open"));
            }
        };
        let app = match &request.program {
            LaunchTarget::Installed(app) => app.executable.as_ref().map(|path| to_app_name(&path.to_string_lossy())),
            LaunchTarget::Command(command) => Some(to_app_name(command)),
            LaunchTarget::DefaultHandler => None,
        };
        let switches = list_accessibility_arguments(&app.unwrap_or_default()).iter().copied();
        // Deskhand is a console program, and its helper processes must show no console window.
        let is_helper = request.args.first().is_some_and(|mode| mode.starts_with("__"))
            && to_app_name(file) == to_app_name(&std::env::current_exe().unwrap_or_default().to_string_lossy());
        let show_command = if request.background { SW_SHOWNOACTIVATE } else { SW_SHOWNORMAL };
        Ok(Self {
            file: file.clone(),
            arguments: build_command_line(switches.chain(request.args.iter().chain(document).map(String::as_str))),
            show_command: if is_helper { SW_HIDE.0 } else { show_command.0 },
            is_helper,
        })
    }

    fn describe_failure(&self) -> String {
        format!("cannot start {}", text::quote(&self.file))
    }
}

/// Returns the app's process, if the shell reports one.
pub fn start_app(request: &LaunchRequest) -> Result<Option<Process>> {
    let command = ShellCommand::from_request(request)?;
    let result = match is_packaged(&command.file) {
        true => activate_packaged_app(&command, request).map(Process::open_for_waiting),
        false => execute_command(&command),
    };
    result.map_hresult(&command.describe_failure())
}

/// The system starts a packaged app, so it inherits nothing from this process.
fn activate_packaged_app(command: &ShellCommand, request: &LaunchRequest) -> windows::core::Result<u32> {
    let id = HSTRING::from(&command.file);
    // SAFETY: the strings outlive the calls, and each object is live.
    unsafe {
        let manager: IApplicationActivationManager =
            CoCreateInstance(&ApplicationActivationManager, None, CLSCTX_LOCAL_SERVER)?;
        let activate_for_document = |open: &String| {
            let item: IShellItem = SHCreateItemFromParsingName(&HSTRING::from(open), None)?;
            let items: IShellItemArray = SHCreateShellItemArrayFromShellItem(&item)?;
            match std::path::Path::new(open).is_absolute() {
                true => manager.ActivateForFile(&id, &items, w!("open")),
                false => manager.ActivateForProtocol(&id, &items),
            }
        };
        // A UWP app opens a document only by the file or protocol contract. A packaged desktop app has neither.
        match request.open.as_ref().filter(|_| request.args.is_empty()).map(activate_for_document) {
            Some(Ok(pid)) => Ok(pid),
            _ => manager.ActivateApplication(&id, &HSTRING::from(&command.arguments), AO_NOERRORUI),
        }
    }
}

/// The app inherits no handles from this process.
fn execute_command(command: &ShellCommand) -> windows::core::Result<Option<Process>> {
    let (file, arguments) = (HSTRING::from(&command.file), HSTRING::from(&command.arguments));
    // This executable is already running, so the shell need not ask whether to trust it.
    let zone_flag = if command.is_helper { SEE_MASK_NOZONECHECKS } else { 0 };
    let mut info = SHELLEXECUTEINFOW {
        cbSize: size_of::<SHELLEXECUTEINFOW>() as u32,
        fMask: SEE_MASK_NOCLOSEPROCESS | SEE_MASK_NOASYNC | SEE_MASK_FLAG_NO_UI | zone_flag,
        lpFile: PCWSTR(file.as_ptr()),
        lpParameters: if arguments.is_empty() { PCWSTR::null() } else { PCWSTR(arguments.as_ptr()) },
        nShow: command.show_command,
        ..Default::default()
    };
    // SAFETY: the strings outlive the call, and the process handle, if there is one, is owned here.
    unsafe {
        ShellExecuteExW(&mut info)?;
        Ok((!info.hProcess.is_invalid()).then(|| Process::from_handle(Owned::new(info.hProcess))))
    }
}

/// The automation object of the Explorer process that shows the desktop.
fn find_explorer() -> windows::core::Result<IShellDispatch2> {
    let empty = VARIANT::default();
    // SAFETY: each object is live, and the variants outlive the call.
    unsafe {
        let windows: IShellWindows = CoCreateInstance(&ShellWindows, None, CLSCTX_LOCAL_SERVER)?;
        let desktop = windows.FindWindowSW(&empty, &empty, SWC_DESKTOP, &mut 0, SWFO_NEEDDISPATCH)?;
        let browser: IShellBrowser = desktop.cast::<IServiceProvider>()?.QueryService(&SID_STopLevelBrowser)?;
        let view: IDispatch = browser.QueryActiveShellView()?.GetItemObject(SVGIO_BACKGROUND)?;
        view.cast::<IShellFolderViewDual>()?.Application()?.cast()
    }
}

/// Has Explorer start the app as its own child, as the Start menu does. It reports neither a process nor a failure.
/// Returns `Ok(false)`, with nothing started, if Explorer is not running or the request does not suit it.
pub fn start_app_through_explorer(request: &LaunchRequest) -> Result<bool> {
    let command = ShellCommand::from_request(request)?;
    // For a document without a handler, Explorer would show the user a dialog.
    let lacks_handler =
        request.program == LaunchTarget::DefaultHandler && find_default_handler(&command.file).is_none();
    let Some(Ok(explorer)) = (!is_packaged(&command.file) && !lacks_handler).then(find_explorer) else {
        return Ok(false);
    };
    let [arguments, directory, verb] = [command.arguments.as_str(), "", ""].map(VARIANT::from);
    // SAFETY: the object is live, and the arguments outlive the call.
    unsafe {
        explorer.ShellExecute(&BSTR::from(&command.file), &arguments, &directory, &verb, &command.show_command.into())
    }
    .map_action_hresult(&command.describe_failure())?;
    Ok(true)
}
