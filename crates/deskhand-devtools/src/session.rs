//! What the events of one DevTools session have shown about its target.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::downloads::DownloadList;

/// A response whose body pauses for this long counts as complete. A body that the page never reads has no end event.
const BODY_IDLE_INTERVAL: Duration = Duration::from_millis(300);

/// A `fetch` or `XMLHttpRequest` that has not ended.
pub struct Fetch {
    /// Without its query.
    url: String,
    started_at: Instant,
    /// When the latest part of the response arrived.
    received_at: Option<Instant>,
}

impl Fetch {
    fn is_pending(&self) -> bool {
        self.received_at.is_none_or(|time| time.elapsed() < BODY_IDLE_INTERVAL)
    }
}

#[derive(Default)]
pub struct SessionState {
    pub target_id: String,
    /// For a frame in another process, the session of its page, which receives the events about dialogs.
    pub page_session: Option<String>,
    /// An open `alert`, `confirm` or `prompt` blocks the renderer.
    pub has_dialog: bool,
    pub has_crashed: bool,
    pub is_loading: bool,
    /// The request that was sent after a timeout. Until its response arrives, the renderer counts as unresponsive.
    pub overdue_request: Option<u32>,
    /// Whether `Network.enable` is in effect.
    pub reports_requests: bool,
    /// By request id.
    pub fetches: HashMap<String, Fetch>,
    /// Whether one of `fetches` has started since the latest wait for them ended.
    pub has_unawaited_fetch: bool,
    /// URLs whose response once took too long to wait for, such as those of long polls.
    pub slow_urls: HashSet<String>,
    /// Only the browser's session has any.
    pub downloads: DownloadList,
}

impl SessionState {
    pub fn record_event(&mut self, method: &str, params: &Value) {
        let get_text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        match method {
            "Page.javascriptDialogOpening" => self.has_dialog = true,
            "Page.javascriptDialogClosed" => self.has_dialog = false,
            "Inspector.targetCrashed" => self.has_crashed = true,
            "Page.frameStartedLoading" | "Page.frameStoppedLoading" if params["frameId"] == *self.target_id => {
                self.is_loading = method == "Page.frameStartedLoading";
            }
            "Network.requestWillBeSent" if params["type"] == "Fetch" || params["type"] == "XHR" => {
                let mut url = get_text(&params["request"]["url"]);
                url.truncate(url.find('?').unwrap_or(url.len()));
                if !self.slow_urls.contains(&url) {
                    let fetch = Fetch { url, started_at: Instant::now(), received_at: None };
                    self.fetches.insert(get_text(&params["requestId"]), fetch);
                    self.has_unawaited_fetch = true;
                }
            }
            "Network.responseReceived" | "Network.dataReceived" => {
                self.fetches
                    .entry(get_text(&params["requestId"]))
                    .and_modify(|it| it.received_at = Some(Instant::now()));
            }
            "Network.loadingFailed" | "Network.loadingFinished" => {
                drop(self.fetches.remove(&get_text(&params["requestId"])))
            }
            "Browser.downloadWillBegin" => self.downloads.record_start(params),
            "Browser.downloadProgress" => self.downloads.record_progress(params),
            _ => {}
        }
    }

    pub fn has_pending_fetch(&self) -> bool {
        self.fetches.values().any(Fetch::is_pending)
    }

    /// Stops waiting for the current fetches, and for later ones of each URL that has been pending for `slow_duration`.
    pub fn abandon_fetches(&mut self, slow_duration: Duration) {
        let fetches = self.fetches.drain().map(|(_, fetch)| fetch);
        let slow_fetches = fetches.filter(|fetch| fetch.is_pending() && fetch.started_at.elapsed() >= slow_duration);
        self.slow_urls.extend(slow_fetches.map(|fetch| fetch.url));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn fetch_is_pending_until_it_ends_unless_its_url_was_abandoned() {
        let mut state = SessionState::default();
        let start_request = |state: &mut SessionState, kind: &str, url: &str| {
            let params = json!({"requestId": "1", "type": kind, "request": {"url": url}});
            state.record_event("Network.requestWillBeSent", &params);
            state.has_pending_fetch()
        };
        assert!(!start_request(&mut state, "Image", "/image") && start_request(&mut state, "XHR", "/data"));
        state.record_event("Network.loadingFailed", &json!({"requestId": "1"}));
        assert!(!state.has_pending_fetch() && start_request(&mut state, "Fetch", "/poll?t=1"));
        state.abandon_fetches(Duration::ZERO);
        assert!(!start_request(&mut state, "Fetch", "/poll?t=2") && start_request(&mut state, "Fetch", "/data"));
    }
}
