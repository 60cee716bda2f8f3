//! An endpoint is an owner-only named pipe. A file has its random name, so that no other process can create it first.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use interprocess::ConnectWaitMode;
use interprocess::local_socket::prelude::*;
use interprocess::local_socket::{GenericNamespaced, Listener, ListenerOptions, Stream};
use interprocess::os::windows::local_socket::ListenerOptionsExt;
use interprocess::os::windows::named_pipe::pipe_mode::Bytes;
use interprocess::os::windows::named_pipe::{DuplexPipeStream, local_socket};
use interprocess::os::windows::security_descriptor::SecurityDescriptor;

pub const ENDPOINT_EXTENSION: &str = "pipe";
pub const NO_LISTENER_ERROR: io::ErrorKind = io::ErrorKind::NotFound;
const CONNECT_TIMEOUT: Duration = Duration::from_millis(500);

/// The directory inherits the access rights of the state directory.
pub fn create_directory(directory: &Path, _longest_endpoint: &Path) -> io::Result<()> {
    std::fs::create_dir_all(directory)
}

pub fn listen(path: &Path) -> io::Result<Listener> {
    let pipe_name = format!("deskhand-browser-{}", uuid::Uuid::new_v4().simple());
    // Denies network logons, and allows only the owner.
    let owner_only = SecurityDescriptor::deserialize(widestring::u16cstr!("D:P(D;;GA;;;NU)(A;;GA;;;OW)"))?;
    let name = pipe_name.as_str().to_ns_name::<GenericNamespaced>()?;
    let listener = ListenerOptions::new().name(name).security_descriptor(owner_only).create_sync()?;
    // An engine must not read a partial name.
    let mut file = tempfile::NamedTempFile::new_in(path.parent().ok_or(io::ErrorKind::InvalidInput)?)?;
    file.write_all(pipe_name.as_bytes())?;
    file.into_temp_path().persist(path)?;
    Ok(listener)
}

pub fn connect(path: &Path) -> io::Result<Stream> {
    let pipe_path = format!(r"\\.\pipe\{}", std::fs::read_to_string(path)?);
    // `Stream::connect` would wait for a suspended holder without a timeout.
    let pipe = DuplexPipeStream::<Bytes>::connect_by_path_with_wait_mode(
        pipe_path,
        ConnectWaitMode::Timeout(CONNECT_TIMEOUT),
    )?;
    Ok(local_socket::Stream::from(pipe).into())
}
