//! Connects to a browser in which the user has turned on `chrome://inspect/#remote-debugging`.
//!
//! The browser asks the user about each connection. One holder makes one connection, whose startup marker remains, so
//! the user is asked once for each start of the browser's server, whatever the answer and the number of engines.

mod user_data_directory;

use std::fs::File;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use deskhand_core::{AppLauncher, Deadline, ErrorCode, Result, Window};
use lru::LruCache;
use parking_lot::Mutex;
use serde_json::Value;

use self::user_data_directory::find_user_data_directory;
use crate::browser_kind::BrowserKind;
use crate::endpoint::EndpointDirectory;
use crate::holder::{CONSENT_TIMEOUT, WEBSOCKET_HOLDER_ARGUMENT, create_helper_request};
use crate::startup_marker::{StartupStatus, read_status, write_status};

const MAX_CACHED_BROWSERS: NonZeroUsize = NonZeroUsize::new(16).unwrap();
/// How long one read waits for the user's answer.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
const SERVER_PATH_PREFIX: &str = "/devtools/browser/";

/// The content of the file `DevToolsActivePort`.
#[derive(Debug, PartialEq)]
struct DebuggingServer {
    port: u16,
    /// It is new for each start of the server.
    id: String,
}

impl DebuggingServer {
    fn read(user_data_directory: &Path) -> Option<Self> {
        let text = std::fs::read_to_string(user_data_directory.join("DevToolsActivePort")).ok()?;
        let (port, path) = text.trim().split_once('\n')?;
        let id =
            path.strip_prefix(SERVER_PATH_PREFIX).filter(|id| id.chars().all(|c| c.is_ascii_hexdigit() || c == '-'))?;
        Some(Self { port: port.trim().parse().ok()?, id: id.into() })
    }
}

/// `--remote-debugging-port` writes `DevToolsActivePort` too, and its server asks nobody.
fn has_opted_in(user_data_directory: &Path) -> bool {
    let state = std::fs::read(user_data_directory.join("Local State")).unwrap_or_default();
    serde_json::from_slice(&state)
        .is_ok_and(|state: Value| state["devtools"]["remote_debugging"]["user-enabled"] == true)
}

/// A holder that was killed while it waited has left its marker empty.
fn is_awaiting_answer(marker: &Path) -> bool {
    let age = marker.metadata().and_then(|metadata| metadata.modified()).ok().and_then(|time| time.elapsed().ok());
    read_status(marker) == StartupStatus::Pending && age.is_none_or(|age| age < CONSENT_TIMEOUT)
}

pub struct ConsentRequester {
    launcher: Arc<dyn AppLauncher>,
    endpoints: EndpointDirectory,
    /// By process id.
    user_data_directories: Mutex<LruCache<u32, PathBuf>>,
}

impl ConsentRequester {
    pub fn new(launcher: Arc<dyn AppLauncher>, endpoints: EndpointDirectory) -> Self {
        Self { launcher, endpoints, user_data_directories: Mutex::new(LruCache::new(MAX_CACHED_BROWSERS)) }
    }

    /// Makes the browser of `window` ask the user, if it has opted in and has not asked yet. Fails while the question is
    /// open, so that the agent cannot answer it, in whatever language it is.
    pub fn wait_for_answer(&self, window: &Window, deadline: &Deadline) -> Result<()> {
        let Some(marker) = self.request_consent(window, deadline) else { return Ok(()) };
        let is_answered = || Ok((!is_awaiting_answer(&marker)).then_some(()));
        deadline.poll_until(ANSWER_TIMEOUT.min(deadline.remaining() / 4), is_answered)?.ok_or_else(|| {
            ErrorCode::UserBusy
                .error("the browser is asking the user whether to allow remote debugging")
                .with_hint("Ask the user to answer in the browser, then retry. Either answer lets you continue.")
        })
    }

    /// Returns the marker of the request, which may be an earlier one.
    fn request_consent(&self, window: &Window, deadline: &Deadline) -> Option<PathBuf> {
        let (pid, kind) = (window.pid?, BrowserKind::from_program(window.executable.as_deref()?)?);
        let find_directory = || find_user_data_directory(pid, kind).ok_or(());
        let directory = self.user_data_directories.lock().try_get_or_insert(pid, find_directory).ok()?.clone();
        let server = DebuggingServer::read(&directory)?;
        let marker = self.endpoints.path().join(format!("consent-{}", server.id));
        let needs_request = !marker.exists() && has_opted_in(&directory) && self.endpoints.connect(pid).is_err();
        // Of several engines, only one creates the marker.
        if needs_request && self.endpoints.create_directory().and_then(|()| File::create_new(&marker)).is_ok() {
            let (port, path) = (server.port.to_string(), format!("{SERVER_PATH_PREFIX}{}", server.id));
            let request = marker
                .to_str()
                .and_then(|marker| create_helper_request([WEBSOCKET_HOLDER_ARGUMENT, marker, &port, &path]));
            if request.is_none_or(|request| self.launcher.launch(&request, deadline).is_err()) {
                write_status(&marker, None);
            }
        }
        Some(marker)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn server_needs_a_port_and_a_plain_id() {
        let directory = tempfile::tempdir().unwrap();
        let read_server = |text: &str| {
            std::fs::write(directory.path().join("DevToolsActivePort"), text).unwrap();
            DebuggingServer::read(directory.path())
        };
        assert_eq!(
            read_server("9222\r\n/devtools/browser/0a-f\n"),
            Some(DebuggingServer { port: 9222, id: "0a-f".into() })
        );
        for text in ["", "9222", "99999\n/devtools/browser/0a", "9222\n/devtools/browser/../x"] {
            assert_eq!(read_server(text), None, "{text:?}");
        }
    }

    #[test]
    fn only_the_users_setting_is_an_opt_in() {
        let directory = tempfile::tempdir().unwrap();
        assert!(!has_opted_in(directory.path()));
        for is_enabled in [false, true] {
            let state = serde_json::json!({"devtools": {"remote_debugging": {"user-enabled": is_enabled}}});
            std::fs::write(directory.path().join("Local State"), state.to_string()).unwrap();
            assert_eq!(has_opted_in(directory.path()), is_enabled);
        }
    }
}
