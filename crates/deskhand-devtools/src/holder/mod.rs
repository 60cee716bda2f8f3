//! The helper processes. The wrapper starts a browser with a pipe, and a holder shares a browser's connection.

#[cfg(target_os = "macos")]
mod macos;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;
mod relay;
mod websocket;

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::mpsc;

use deskhand_core::{LaunchRequest, LaunchTarget};
pub use websocket::CONSENT_TIMEOUT;

use crate::framing::{read_messages, write_messages};

/// It is followed by the browser's program, the startup marker and the browser's arguments.
pub const WRAPPER_ARGUMENT: &str = "__browser-wrapper";
/// The same, for a browser whose window should open without the focus.
pub const BACKGROUND_WRAPPER_ARGUMENT: &str = "__browser-wrapper-background";
/// It is followed by the startup marker, the browser's port and the path of its WebSocket.
pub const WEBSOCKET_HOLDER_ARGUMENT: &str = "__browser-websocket-holder";
const PIPE_SWITCH: &str = "--remote-debugging-pipe";

/// The request that starts a helper with `arguments`. `None` if an upgrade has deleted this executable.
pub fn create_helper_request<'a>(arguments: impl IntoIterator<Item = &'a str>) -> Option<LaunchRequest> {
    let program = std::env::current_exe().ok().filter(|path| path.exists())?;
    let (program, args) = (LaunchTarget::Command(program.to_str()?.into()), arguments.into_iter().map(String::from));
    Some(LaunchRequest { program, args: args.collect(), open: None, background: true })
}

/// If this process was started as a helper, runs that and returns the exit code.
pub fn run_helper_process() -> Option<i32> {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let result = match &arguments[..] {
        [mode, program, marker, arguments @ ..] if mode == WRAPPER_ARGUMENT || mode == BACKGROUND_WRAPPER_ARGUMENT => {
            os::run_wrapper(program, marker.as_ref(), arguments, mode == BACKGROUND_WRAPPER_ARGUMENT)
        }
        #[cfg(unix)]
        [mode, marker] if mode == os::HOLDER_ARGUMENT => os::run_holder(marker.as_ref()).map(|()| 0),
        [mode, marker, port, path] if mode == WEBSOCKET_HOLDER_ARGUMENT => {
            websocket::run_websocket_holder(marker.as_ref(), port.to_str()?.parse().ok()?, path.to_str()?).map(|()| 0)
        }
        _ => return None,
    };
    Some(result.inspect_err(|error| tracing::error!(%error, "the browser's helper process failed")).unwrap_or(1))
}

/// Returns once the browser has closed `events`.
fn run_pipe_holder(marker: &Path, events: impl Read, command_pipe: impl Write + Send + 'static) -> io::Result<()> {
    let (commands, command_receiver) = mpsc::channel();
    std::thread::spawn(|| write_messages(command_pipe, command_receiver));
    relay::run_relay(marker, read_messages(events), commands)
}
