//! Whether the user or the agents control an isolated desktop.
//!
//! The user has control from a request or a takeover until they hand back. A takeover outlasts a crash of the live
//! view, because a password may be on the screen.

use std::time::Duration;

use deskhand_core::{Error, ErrorCode, Result};
use serde::{Deserialize, Serialize};

use super::LiveViewChannel;

pub(super) const ACTIVE_FILE: &str = "takeover";
const REQUEST_FILE: &str = "request";
const RESPONSE_FILE: &str = "response";
/// A request expires this long after its last call, unless the user has taken over.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(15 * 60);
/// How long a response waits for the call that repeats a pending request.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(2 * 60);

#[derive(Serialize, Deserialize)]
pub(crate) struct TakeoverResponse {
    pub message: String,
    pub is_declined: bool,
}

#[derive(Clone)]
pub struct Takeover(pub LiveViewChannel);

pub(crate) fn create_takeover_error(desktop_name: &str) -> Error {
    ErrorCode::UserBusy
        .error(format!("the user has control of the desktop {desktop_name}"))
        .with_hint("Call computer_desktop with op=request_user to wait until they hand it back.")
}

impl Takeover {
    /// Whether the user has taken over and not yet handed back.
    pub fn is_active(&self) -> bool {
        self.0.has_file(ACTIVE_FILE)
    }

    /// The message of the agent's open request.
    pub fn get_request(&self) -> Option<String> {
        self.has_request().then(|| self.0.read_file(REQUEST_FILE))?
    }

    /// Returns control to the agents. Without an active takeover, this declines the open request.
    pub fn hand_back(&self) -> Result<()> {
        if let Some(message) = self.get_request() {
            self.0.write_file(RESPONSE_FILE, &TakeoverResponse { message, is_declined: !self.is_active() })?;
        }
        self.withdraw_request()?;
        self.0.remove_file(ACTIVE_FILE)
    }

    pub(crate) fn activate(&self) -> Result<()> {
        self.0.write_file(ACTIVE_FILE, &())
    }

    pub(crate) fn blocks_agents(&self) -> bool {
        self.has_request() || self.is_active()
    }

    pub(crate) fn post_request(&self, message: &str) -> Result<()> {
        self.0.write_file(REQUEST_FILE, &message)
    }

    pub(crate) fn withdraw_request(&self) -> Result<()> {
        self.0.remove_file(REQUEST_FILE)
    }

    /// Removes the response to the last request, and returns it unless it has expired.
    pub(crate) fn take_response(&self) -> Option<TakeoverResponse> {
        let response =
            self.0.is_file_newer_than(RESPONSE_FILE, RESPONSE_TIMEOUT).then(|| self.0.read_file(RESPONSE_FILE));
        self.0.remove_file(RESPONSE_FILE).ok();
        response?
    }

    fn has_request(&self) -> bool {
        self.0.is_file_newer_than(REQUEST_FILE, REQUEST_TIMEOUT) || (self.is_active() && self.0.has_file(REQUEST_FILE))
    }
}
