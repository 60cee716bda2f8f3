//! The file in the endpoint directory through which a starting holder reports to engines. It is empty until then.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StartupStatus {
    Pending,
    /// With the process id of the browser.
    Listening(u32),
    Failed,
}

pub fn read_status(marker: &Path) -> StartupStatus {
    match std::fs::read_to_string(marker).as_deref() {
        Ok("") => StartupStatus::Pending,
        text => text.ok().and_then(|text| text.parse().ok()).map_or(StartupStatus::Failed, StartupStatus::Listening),
    }
}

/// `browser_pid` is `None` for a failure. Does not create `marker`, which a launch deletes once it stops waiting.
pub fn write_status(marker: &Path, browser_pid: Option<u32>) {
    let text = browser_pid.map_or("failed".into(), |pid| pid.to_string());
    let result = File::options().write(true).open(marker).and_then(|mut file| file.write_all(text.as_bytes()));
    if let Some(error) = result.err().filter(|error| error.kind() != io::ErrorKind::NotFound) {
        tracing::warn!(%error, "cannot write the startup marker");
    }
}
