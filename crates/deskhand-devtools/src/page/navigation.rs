//! Loads a URL, and recognizes input that has made a page navigate.

use deskhand_core::{Deadline, ErrorCode, Result};
use serde_json::json;

use super::Page;

impl Page {
    /// Returns once the navigation has committed, has become a download, or is held up by a dialog of the page.
    pub fn open_url(&self, url: &str, deadline: &Deadline) -> Result<()> {
        let (params, timeout) = (json!({"url": url, "transitionType": "typed"}), deadline.remaining() / 2);
        let response = self.connection.call_with_timeout(&self.session, "Page.navigate", params, timeout, deadline);
        match response.as_ref().map(|response| response["errorText"].as_str()) {
            Ok(None | Some("" | "net::ERR_ABORTED")) => Ok(()),
            Ok(Some(reason)) => {
                Err(ErrorCode::VerifyFailed.error(format!("the page did not load: {reason}")).with_uncertain_delivery())
            }
            Err(_) => self.interpret_delivery(response.map(drop), deadline),
        }
    }

    /// A request gets no response if the page reacts to it by opening a dialog, navigating or closing.
    pub(super) fn interpret_delivery(&self, result: Result<()>, deadline: &Deadline) -> Result<()> {
        let Err(error) = &result else { return result };
        let session =
            self.connection.access_session(&self.session, |it| (it.has_crashed, it.has_dialog || it.is_loading));
        let has_reacted = match session {
            Some((has_crashed, is_occupied)) => !has_crashed && is_occupied,
            None => self.connection.is_open(),
        };
        if error.delivery_uncertain && has_reacted { deadline.check() } else { result }
    }
}
