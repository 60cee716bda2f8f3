//! The files through which engines and the live views of one isolated desktop exchange their state.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::time::Duration;

use deskhand_core::{Desktop, ErrorCode, Result, ResultExt};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::takeover::ACTIVE_FILE;
use crate::config::StateDirectory;

const CHANNELS_DIRECTORY: &str = "live-views";
/// Every file of a channel expires sooner than this, except that of an active takeover.
const MAX_FILE_AGE: Duration = Duration::from_secs(24 * 3600);
const HEARTBEAT_FILE: &str = "heartbeat";
/// A visible page sends a heartbeat several times in this interval.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(3);

/// It belongs to one instance of a desktop, so a restarted desktop inherits no state.
#[derive(Clone)]
pub struct LiveViewChannel {
    state_directory: StateDirectory,
    subdirectory: String,
}

impl LiveViewChannel {
    pub fn new(state_directory: &StateDirectory, desktop: &Desktop) -> Self {
        let identity = desktop.session.get_identity();
        let subdirectory = format!("{CHANNELS_DIRECTORY}/{}", utf8_percent_encode(&identity, NON_ALPHANUMERIC));
        Self { state_directory: state_directory.clone(), subdirectory }
    }

    pub fn record_heartbeat(&self) -> Result<()> {
        self.write_file(HEARTBEAT_FILE, &())
    }

    /// Whether a live view is visible in a browser.
    pub(crate) fn has_viewer(&self) -> bool {
        self.is_file_newer_than(HEARTBEAT_FILE, HEARTBEAT_TIMEOUT)
    }

    pub(crate) fn remove_all_files(&self) {
        fs::remove_dir_all(self.get_path("")).ok();
    }

    pub(crate) fn has_file(&self, name: &str) -> bool {
        self.get_path(name).exists()
    }

    pub(crate) fn is_file_newer_than(&self, name: &str, max_age: Duration) -> bool {
        let modified_at = fs::metadata(self.get_path(name)).and_then(|metadata| metadata.modified());
        modified_at.is_ok_and(|time| time.elapsed().unwrap_or_default() < max_age)
    }

    pub(crate) fn read_file<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.get_path(name)).ok()?).ok()
    }

    /// Replaces the file atomically.
    pub(crate) fn write_file(&self, name: &str, content: &impl Serialize) -> Result<()> {
        let directory = self.state_directory.ensure_subdirectory(&self.subdirectory)?;
        let write = || -> std::io::Result<()> {
            let mut file = tempfile::NamedTempFile::new_in(&directory)?;
            file.write_all(&serde_json::to_vec(content)?)?;
            Ok(file.persist(directory.join(name)).map(drop)?)
        };
        write().or_code(ErrorCode::Internal, format_args!("cannot write the live view's file {name}"))
    }

    pub(crate) fn remove_file(&self, name: &str) -> Result<()> {
        match fs::remove_file(self.get_path(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            result => result.or_code(ErrorCode::Internal, format_args!("cannot remove the live view's file {name}")),
        }
    }

    fn get_path(&self, name: &str) -> PathBuf {
        self.state_directory.path().join(&self.subdirectory).join(name)
    }
}

/// Removes the files of desktops that ended without `op=stop`. A channel with an active takeover is kept.
pub(super) fn prune_channels(state_directory: &StateDirectory) {
    for directory in state_directory.list_expired_paths(CHANNELS_DIRECTORY, MAX_FILE_AGE) {
        // The files are listed first, so that a takeover that starts meanwhile is not removed.
        let files = Vec::from_iter(directory.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
        if !files.iter().any(|file| file.ends_with(ACTIVE_FILE)) {
            files.iter().try_for_each(fs::remove_file).and_then(|()| fs::remove_dir(directory)).ok();
        }
    }
}

// Windows cannot open a directory as a `File`.
#[cfg(all(test, unix))]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn prune_keeps_recent_channels_and_active_takeovers() {
        let root = tempfile::tempdir().unwrap();
        let state_directory = StateDirectory::new(root.path());
        let cases = [("expired", HEARTBEAT_FILE, 2), ("recent", HEARTBEAT_FILE, 0), ("active", ACTIVE_FILE, 2)];
        let directories = cases.map(|(name, file, age_factor)| {
            let directory = state_directory.ensure_subdirectory(&format!("{CHANNELS_DIRECTORY}/{name}")).unwrap();
            fs::write(directory.join(file), "null").unwrap();
            fs::File::open(&directory).unwrap().set_modified(SystemTime::now() - age_factor * MAX_FILE_AGE).unwrap();
            directory
        });
        prune_channels(&state_directory);
        assert_eq!(directories.map(|directory| directory.exists()), [false, true, true]);
    }
}
