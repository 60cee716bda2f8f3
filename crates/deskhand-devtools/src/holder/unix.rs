//! The wrapper starts the holder and then becomes the browser, so that a launch has the process id, exit status and
//! standard error that it would have without a pipe.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::path::Path;
use std::process::{Command, Stdio};

use super::{PIPE_SWITCH, run_pipe_holder};

pub const HOLDER_ARGUMENT: &str = "__browser-holder";

/// The browser reads commands from this descriptor, and writes to the next one.
const FIRST_PIPE_DESCRIPTOR: RawFd = 3;
const FIRST_UNRESERVED_DESCRIPTOR: RawFd = 10;

/// Returns only on failure.
pub fn run_wrapper(program: &OsStr, marker: &Path, arguments: &[OsString], _is_background: bool) -> io::Result<i32> {
    install_descriptors(start_holder(marker)?)?;
    let mut browser = Command::new(program);
    browser.arg(PIPE_SWITCH).args(arguments);
    #[cfg(target_os = "macos")]
    return Err(super::macos::execute_without_permissions(&browser));
    #[cfg(not(target_os = "macos"))]
    Err(std::os::unix::process::CommandExt::exec(&mut browser))
}

/// The browser's pipe is the standard input and output.
pub fn run_holder(marker: &Path) -> io::Result<()> {
    // `Stdout` would buffer a command until a line ends.
    run_pipe_holder(marker, io::stdin(), File::from(io::stdout().as_fd().try_clone_to_owned()?))
}

/// Returns the descriptors for the browser. The third is a write end of its own command pipe: a browser exits at the end
/// of that pipe, and this way it survives the holder.
fn start_holder(marker: &Path) -> io::Result<[OwnedFd; 3]> {
    let ((command_reader, command_writer), (event_reader, event_writer)) = (io::pipe()?, io::pipe()?);
    let mut holder = Command::new(std::env::current_exe()?);
    holder.arg(HOLDER_ARGUMENT).arg(marker).current_dir("/");
    holder.stdin(event_reader).stdout(command_writer.try_clone()?).stderr(Stdio::null()).spawn()?;
    Ok([command_reader.into(), event_writer.into(), command_writer.into()])
}

/// Makes `descriptors` the inheritable descriptors from [`FIRST_PIPE_DESCRIPTOR`] on.
fn install_descriptors(descriptors: [OwnedFd; 3]) -> io::Result<()> {
    let check = |result| if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) };
    // The originals may occupy the target numbers, so each is closed once it is copied.
    let copies = descriptors.map(|original| {
        // SAFETY: `original` is open, and the call takes no pointer.
        let copy = unsafe { libc::fcntl(original.as_raw_fd(), libc::F_DUPFD_CLOEXEC, FIRST_UNRESERVED_DESCRIPTOR) };
        // SAFETY: the descriptor is new, so nothing else owns it.
        check(copy).map(|copy| unsafe { OwnedFd::from_raw_fd(copy) })
    });
    for (copy, target) in copies.into_iter().zip(FIRST_PIPE_DESCRIPTOR..) {
        let copy = copy?;
        // SAFETY: `copy` is open, and no object in this process owns `target`.
        check(unsafe { libc::dup2(copy.as_raw_fd(), target) })?;
    }
    Ok(())
}
