//! The wrapper starts the browser as its child and then is its holder. It exits with the browser's exit code.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::Path;

use windows::Win32::Foundation::{HANDLE, HANDLE_FLAG_INHERIT, INVALID_HANDLE_VALUE, SetHandleInformation};
use windows::Win32::System::Environment::GetCommandLineW;
use windows::Win32::System::Threading::*;
use windows::Win32::UI::WindowsAndMessaging::{SW_SHOWNOACTIVATE, SW_SHOWNORMAL};
use windows::core::{HSTRING, Owned, PWSTR};

use super::{PIPE_SWITCH, run_pipe_holder};

/// `FOPEN | FPIPE`, the C runtime's flags of an open pipe.
const PIPE_DESCRIPTOR_FLAGS: u8 = 0x01 | 0x08;

/// The browser's arguments are taken from the command line of this process, where they are already quoted.
pub fn run_wrapper(program: &OsStr, marker: &Path, _arguments: &[OsString], is_background: bool) -> io::Result<i32> {
    let ((command_reader, command_writer), (event_reader, event_writer)) = (io::pipe()?, io::pipe()?);
    // A browser exits at the end of its command pipe. With a write end of its own, it survives the holder.
    let inherited: [OwnedHandle; 3] = [command_reader.into(), event_writer.into(), command_writer.try_clone()?.into()];
    let browser = start_browser(program, &read_arguments_after(marker)?, inherited, is_background)?;
    // The browser may have exited before it used the pipe, which its exit code explains.
    run_pipe_holder(marker, event_reader, command_writer).ok();
    let mut exit_code = 0;
    // SAFETY: the handle is open, and `exit_code` outlives the call.
    unsafe {
        WaitForSingleObject(*browser, INFINITE);
        GetExitCodeProcess(*browser, &mut exit_code)?;
    }
    Ok(exit_code as i32)
}

/// The part of this process's command line that follows the argument `marker`, whose file name is random.
fn read_arguments_after(marker: &Path) -> io::Result<String> {
    // SAFETY: the system returns a terminated string that lasts as long as the process.
    let command_line = unsafe { String::from_utf16_lossy(GetCommandLineW().as_wide()) };
    let parts = marker.file_name().and_then(OsStr::to_str).and_then(|name| command_line.split_once(name));
    let (_, arguments) = parts.ok_or(io::ErrorKind::InvalidInput)?;
    Ok(arguments.trim_start_matches('"').into())
}

/// The C runtime's table that makes `handles` the descriptors 3 and 4: a count, each one's flags, and each one's handle.
fn encode_descriptor_table(handles: [usize; 2]) -> Vec<u8> {
    let handles = [INVALID_HANDLE_VALUE.0 as usize; 3].into_iter().chain(handles);
    let flags = [0, 0, 0, PIPE_DESCRIPTOR_FLAGS, PIPE_DESCRIPTOR_FLAGS];
    (flags.len() as u32).to_ne_bytes().into_iter().chain(flags).chain(handles.flat_map(usize::to_ne_bytes)).collect()
}

/// Chromium takes the first two of `inherited` from a switch. Versions without that switch use the descriptors 3 and 4.
fn start_browser(
    program: &OsStr,
    arguments: &str,
    inherited: [OwnedHandle; 3],
    is_background: bool,
) -> io::Result<Owned<HANDLE>> {
    for handle in &inherited {
        // SAFETY: the handle is open.
        unsafe { SetHandleInformation(HANDLE(handle.as_raw_handle()), HANDLE_FLAG_INHERIT.0, HANDLE_FLAG_INHERIT) }?;
    }
    let [input, output] = [0, 1].map(|index| inherited[index].as_raw_handle() as usize);
    let command_line =
        format!("\"{}\" {PIPE_SWITCH} --remote-debugging-io-pipes={input},{output}{arguments}\0", program.display());
    let mut command_line = Vec::from_iter(command_line.encode_utf16());
    let mut descriptors = encode_descriptor_table([input, output]);
    let startup = STARTUPINFOW {
        cb: size_of::<STARTUPINFOW>() as u32,
        dwFlags: STARTF_USESHOWWINDOW,
        wShowWindow: if is_background { SW_SHOWNOACTIVATE } else { SW_SHOWNORMAL }.0 as u16,
        cbReserved2: descriptors.len() as u16,
        lpReserved2: descriptors.as_mut_ptr(),
        ..Default::default()
    };
    let (program, command_line) = (HSTRING::from(program), Some(PWSTR(command_line.as_mut_ptr())));
    let mut process = PROCESS_INFORMATION::default();
    // SAFETY: the strings are terminated, every buffer outlives the call, and the returned handles are owned here.
    unsafe {
        CreateProcessW(&program, command_line, None, None, true, DETACHED_PROCESS, None, None, &startup, &mut process)?;
        drop(Owned::new(process.hThread));
        Ok(Owned::new(process.hProcess))
    }
}
