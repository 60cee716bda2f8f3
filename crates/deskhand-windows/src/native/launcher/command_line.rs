//! The program and the arguments that the shell would run for a request.

use std::path::{Path, PathBuf};

use deskhand_core::{InstalledApp, LaunchRequest, LaunchTarget};
use windows::Win32::Foundation::HANDLE;
use windows::Win32::Security::{GetTokenInformation, TOKEN_ELEVATION_TYPE, TokenElevationType, TokenElevationTypeFull};
use windows::Win32::Storage::FileSystem::SearchPathW;
use windows::Win32::System::Com::{CLSCTX_INPROC_SERVER, CoCreateInstance, IPersistFile, STGM_READ};
use windows::Win32::System::Registry::{HKEY_CURRENT_USER, HKEY_LOCAL_MACHINE, RRF_RT_REG_SZ, RegGetValueW};
use windows::Win32::UI::Shell::{IShellLinkW, ShellLink};
use windows::core::{HSTRING, Interface};

use super::tray;
use crate::native::process;
use crate::portable::launch::{list_accessibility_arguments, to_app_name};
use crate::portable::text::from_wide;

/// The value of `GetCurrentProcessToken`, which is an inline function.
const CURRENT_PROCESS_TOKEN: HANDLE = HANDLE(-4isize as _);
/// In UTF-16 code units.
const MAX_PATH_LENGTH: usize = 1024;

/// Whether the user started this process with "Run as administrator".
fn is_elevated_by_user() -> bool {
    let (mut elevation, size) = (TOKEN_ELEVATION_TYPE::default(), size_of::<TOKEN_ELEVATION_TYPE>() as u32);
    // SAFETY: the size is that of `elevation`.
    let result = unsafe {
        GetTokenInformation(CURRENT_PROCESS_TOKEN, TokenElevationType, Some((&raw mut elevation).cast()), size, &mut 0)
    };
    result.is_ok() && elevation == TokenElevationTypeFull
}

/// Whether Explorer would start the wrapper, and would first ask the user about it as a downloaded program.
fn causes_security_warning() -> bool {
    let zone_stream = std::env::current_exe().map(|path| format!("{}:Zone.Identifier", path.display()));
    process::is_in_kill_on_close_job() && zone_stream.is_ok_and(|stream| std::fs::File::open(stream).is_ok())
}

fn has_no_arguments(shortcut: &str) -> windows::core::Result<bool> {
    let mut arguments = [0; MAX_PATH_LENGTH];
    // SAFETY: the path outlives the call, and the buffer carries its length.
    unsafe {
        let link: IShellLinkW = CoCreateInstance(&ShellLink, None, CLSCTX_INPROC_SERVER)?;
        link.cast::<IPersistFile>()?.Load(&HSTRING::from(shortcut), STGM_READ)?;
        link.GetArguments(&mut arguments)?;
    }
    Ok(from_wide(&arguments).trim().is_empty())
}

/// Looks a name up in App Paths, where browsers register, and then in `PATH`. The working directory is the host's.
fn find_program(command: &str) -> Option<PathBuf> {
    let name = if command.to_lowercase().ends_with(".exe") { command.to_owned() } else { format!("{command}.exe") };
    if Path::new(&name).is_absolute() {
        return Some(name.into());
    }
    let key = HSTRING::from(format!(r"Software\Microsoft\Windows\CurrentVersion\App Paths\{name}"));
    let (mut path, search_path) = ([0u16; MAX_PATH_LENGTH], HSTRING::from(std::env::var_os("PATH")?));
    // SAFETY: the strings outlive the calls, and each call gets the size of `path`.
    let is_found = unsafe {
        [HKEY_CURRENT_USER, HKEY_LOCAL_MACHINE].into_iter().any(|root| {
            let mut size = size_of_val(&path) as u32;
            RegGetValueW(root, &key, None, RRF_RT_REG_SZ, None, Some(path.as_mut_ptr().cast()), Some(&mut size)).is_ok()
        }) || SearchPathW(&search_path, &HSTRING::from(name), None, Some(&mut path), None) != 0
    };
    is_found.then(|| from_wide(&path).trim_matches('"').into())
}

/// Requires a COM apartment. `None` where only the shell or the tray icon has the same effect, and for an elevated
/// process, since a browser then starts again without the elevation and without what it inherited.
pub fn resolve_command_line(request: &LaunchRequest) -> Option<(PathBuf, Vec<String>)> {
    let program = match &request.program {
        LaunchTarget::Installed(InstalledApp { id, executable, .. }) => {
            let is_program = |path: &PathBuf| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("exe"));
            executable.clone().filter(|path| is_program(path) && has_no_arguments(id).unwrap_or(false))?
        }
        LaunchTarget::Command(command) => find_program(command)?,
        LaunchTarget::DefaultHandler => return None,
    };
    let app = to_app_name(program.to_str()?);
    let may_be_in_tray =
        || request.args.is_empty() && request.open.is_none() && !tray::list_main_windows(&app).is_empty();
    let switches = list_accessibility_arguments(&app).iter().map(|&switch| switch.into());
    let arguments = switches.chain(request.args.iter().chain(&request.open).cloned()).collect();
    (!is_elevated_by_user() && !causes_security_warning() && !may_be_in_tray()).then_some((program, arguments))
}
