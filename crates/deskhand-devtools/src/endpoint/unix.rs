//! An endpoint is a socket in a directory that only its owner can enter.

use std::fs::{DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::os::unix::net::SocketAddr;
use std::path::Path;

use interprocess::local_socket::prelude::*;
use interprocess::local_socket::{GenericFilePath, Listener, ListenerOptions, Stream};

pub const ENDPOINT_EXTENSION: &str = "sock";
pub const NO_LISTENER_ERROR: io::ErrorKind = io::ErrorKind::ConnectionRefused;

pub fn create_directory(directory: &Path, longest_endpoint: &Path) -> io::Result<()> {
    SocketAddr::from_pathname(longest_endpoint)?;
    DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
    std::fs::set_permissions(directory, Permissions::from_mode(0o700))
}

pub fn listen(path: &Path) -> io::Result<Listener> {
    let listener = ListenerOptions::new().name(path.to_fs_name::<GenericFilePath>()?).create_sync()?;
    std::fs::set_permissions(path, Permissions::from_mode(0o600)).map(|()| listener)
}

pub fn connect(path: &Path) -> io::Result<Stream> {
    Stream::connect(path.to_fs_name::<GenericFilePath>()?)
}
