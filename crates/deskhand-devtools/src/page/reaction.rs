//! Waits for what input has started in a page: its requests, its downloads, and the animation of an overlay.

use std::time::{Duration, Instant};

use deskhand_core::{APP_TIMEOUT, Deadline, Result};
use serde_json::json;

use super::Page;
use crate::session::SessionState;

/// Measured from the latest input.
const REACTION_TIMEOUT: Duration = Duration::from_secs(5);
/// Input that follows other input within this time belongs to the same action, as a release does to its press.
const SAME_ACTION_INTERVAL: Duration = Duration::from_millis(100);
/// After this time without input, the browser stops reporting requests.
const MONITORING_DURATION: Duration = Duration::from_secs(30);

impl Page {
    /// The page's own session first.
    fn list_sessions(&self) -> Vec<String> {
        [&self.session].into_iter().chain(self.state.lock().frame_sessions.values()).cloned().collect()
    }

    /// Runs `access` on each session of this page, and returns the sessions for which it is true.
    fn select_sessions(&self, access: impl Fn(&mut SessionState) -> bool) -> Vec<String> {
        let mut sessions = self.list_sessions();
        sessions.retain(|session| self.connection.access_session(session, &access) == Some(true));
        sessions
    }

    /// Must precede any input, real or not. Earlier requests are not awaited.
    pub fn prepare_for_input(&self, deadline: &Deadline) {
        let previous_input_at = self.state.lock().last_input_at.replace(Instant::now());
        let is_new_action = previous_input_at.is_none_or(|time| time.elapsed() > SAME_ACTION_INTERVAL);
        let start_reporting = |session: &mut SessionState| {
            if is_new_action {
                session.fetches.clear();
                session.has_unawaited_fetch = false;
            }
            !std::mem::replace(&mut session.reports_requests, true)
        };
        for session in self.select_sessions(start_reporting) {
            // A limit of 1 keeps request and response bodies in the page. 0 would mean no limit.
            let limits = json!({"maxTotalBufferSize": 1, "maxResourceBufferSize": 1, "maxPostDataSize": 1});
            if self.connection.call(&session, "Network.enable", limits, deadline).is_err() {
                self.connection.access_session(&session, |session| session.reports_requests = false);
            }
        }
    }

    pub(super) fn stop_idle_monitoring(&self) {
        if self.state.lock().last_input_at.take_if(|time| time.elapsed() > MONITORING_DURATION).is_some() {
            for session in self.select_sessions(|session| std::mem::take(&mut session.reports_requests)) {
                self.connection.send(&session, "Network.disable", json!({}));
            }
        }
    }

    /// Returns at once while the page navigates or shows a dialog, which the engine sees in its tree.
    pub fn wait_for_reaction(&self, deadline: &Deadline) -> Result<()> {
        let Some(input_at) = self.state.lock().last_input_at else { return Ok(()) };
        let Some(timeout) = REACTION_TIMEOUT.checked_sub(input_at.elapsed()) else { return Ok(()) };
        let connection = &self.connection;
        let has_pending_request = || {
            let has_download = |browser: &mut SessionState| browser.downloads.has_unfinished_since(input_at);
            connection.access_session(&connection.browser_session, has_download) == Some(true)
                || !self.select_sessions(|session| session.has_pending_fetch()).is_empty()
        };
        let mut was_busy = false;
        let has_finished = || {
            if connection.access_session(&self.session, |it| it.is_loading || it.has_dialog) != Some(false) {
                return Ok(Some(()));
            }
            // The events about a request precede the response to any later call, so the second check is current.
            was_busy = self.take_unawaited_fetch()
                || has_pending_request()
                || self.has_overlay_animation(was_busy, deadline)
                || self.take_unawaited_fetch()
                || has_pending_request();
            Ok((!was_busy).then_some(()))
        };
        if deadline.poll_until(timeout.min(deadline.remaining() / 2), has_finished)?.is_none() {
            for session in self.list_sessions() {
                connection.access_session(&session, |session| session.abandon_fetches(REACTION_TIMEOUT / 2));
            }
        }
        self.state.lock().has_waited = true;
        Ok(())
    }

    fn take_unawaited_fetch(&self) -> bool {
        !self.select_sessions(|session| std::mem::take(&mut session.has_unawaited_fetch)).is_empty()
    }

    /// For the end of a read: whether a request has started since the wait before it. Real input can reach the page
    /// after that wait.
    pub(super) fn has_late_reaction(&self) -> bool {
        let has_waited = std::mem::take(&mut self.state.lock().has_waited);
        has_waited && !self.select_sessions(|session| session.has_unawaited_fetch).is_empty()
    }

    /// With `awaits_rendering`, an idle page gets one more frame in which to show a response or to start its next animation.
    fn has_overlay_animation(&self, awaits_rendering: bool, deadline: &Deadline) -> bool {
        let Some(frame) = self.state.lock().frames.get(&self.target_id).cloned() else { return false };
        let is_animating = || frame.call_function("hasOverlayAnimation", json!([]), deadline).unwrap_or(false);
        let wait_for_rendering =
            || frame.call_api_method("waitForRendering", json!({"awaitPromise": true}), APP_TIMEOUT, deadline);
        is_animating() || (awaits_rendering && wait_for_rendering().is_ok() && is_animating())
    }
}
