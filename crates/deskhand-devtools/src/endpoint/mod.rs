//! The endpoints on which holders listen, one for each browser process.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use interprocess::local_socket::{Listener, Stream};
use tempfile::TempPath;

/// The age after which a file that is no endpoint, such as the marker of a consent request, is deleted.
const MAX_MARKER_AGE: Duration = Duration::from_secs(30 * 24 * 3600);

/// Whoever connects controls the browser, so only the owner may use an endpoint.
#[derive(Clone)]
pub struct EndpointDirectory(PathBuf);

impl EndpointDirectory {
    pub fn new(path: PathBuf) -> Self {
        Self(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    fn get_endpoint_path(&self, browser_pid: u32) -> PathBuf {
        self.0.join(format!("{browser_pid}.{}", os::ENDPOINT_EXTENSION))
    }

    /// Fails if the directory's path is too long for an endpoint.
    pub fn create_directory(&self) -> io::Result<()> {
        os::create_directory(&self.0, &self.get_endpoint_path(u32::MAX))
    }

    /// The endpoint's file is deleted when the returned path is dropped.
    pub fn listen(&self, browser_pid: u32) -> io::Result<(Listener, TempPath)> {
        self.remove_stale_files()?;
        let path = self.get_endpoint_path(browser_pid);
        Ok((os::listen(&path)?, TempPath::try_from_path(path)?))
    }

    pub fn connect(&self, browser_pid: u32) -> io::Result<Stream> {
        connect_or_remove(&self.get_endpoint_path(browser_pid))
    }

    fn remove_stale_files(&self) -> io::Result<()> {
        for entry in self.0.read_dir()?.flatten() {
            let (path, modified_at) = (entry.path(), entry.metadata().and_then(|metadata| metadata.modified()));
            if path.extension().is_some_and(|extension| extension == os::ENDPOINT_EXTENSION) {
                connect_or_remove(&path).ok();
            } else if modified_at.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > MAX_MARKER_AGE)) {
                std::fs::remove_file(path).ok();
            }
        }
        Ok(())
    }
}

/// Deletes the file at `path` if its holder was killed.
fn connect_or_remove(path: &Path) -> io::Result<Stream> {
    os::connect(path).inspect_err(|error| {
        if error.kind() == os::NO_LISTENER_ERROR && path.exists() {
            std::fs::remove_file(path).ok();
        }
    })
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn endpoint_is_owner_only_and_replaces_a_stale_socket() {
        let state_directory = tempfile::tempdir().unwrap();
        let endpoints = EndpointDirectory::new(state_directory.path().join("browsers"));
        endpoints.create_directory().unwrap();
        drop(std::os::unix::net::UnixListener::bind(endpoints.get_endpoint_path(7)).unwrap());
        let (_listener, socket_path) = endpoints.listen(7).unwrap();
        let get_mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!([get_mode(&endpoints.0), get_mode(&socket_path)], [0o700, 0o600]);
    }

    #[test]
    fn directory_that_is_too_long_for_a_socket_is_rejected() {
        let state_directory = tempfile::tempdir().unwrap();
        assert!(EndpointDirectory::new(state_directory.path().join("x".repeat(120))).create_directory().is_err());
    }
}
