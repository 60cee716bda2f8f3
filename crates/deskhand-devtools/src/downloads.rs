//! The downloads of one browser, which its windows list as text nodes outside the page.

use std::time::Instant;

use deskhand_core::{Deadline, Node, NodeKey, NodeSource, Result, Role};
use serde_json::{Value, json};

use crate::connection::Connection;

const MAX_LISTED_DOWNLOADS: usize = 5;
/// No key of a backend or a provider starts with this.
pub const KEY_PREFIX: &str = "\u{1e}download:";

struct Download {
    id: String,
    file_name: String,
    started_at: Instant,
    /// The text of its node once it has ended.
    result: Option<String>,
}

#[derive(Default)]
pub struct DownloadList(Vec<Download>);

impl DownloadList {
    pub fn record_start(&mut self, params: &Value) {
        let [id, file_name] =
            ["guid", "suggestedFilename"].map(|field| params[field].as_str().unwrap_or_default().into());
        self.0.drain(..self.0.len().saturating_sub(MAX_LISTED_DOWNLOADS - 1));
        self.0.push(Download { id, file_name, started_at: Instant::now(), result: None });
    }

    pub fn record_progress(&mut self, params: &Value) {
        let Some(download) = self.0.iter_mut().find(|download| params["guid"] == *download.id) else { return };
        download.result = match params["state"].as_str() {
            // An older browser reports no path.
            Some("completed") => {
                Some(format!("Downloaded {}", params["filePath"].as_str().unwrap_or(&download.file_name)))
            }
            Some("canceled") => Some(format!("Download failed or was canceled: {}", download.file_name)),
            _ => None,
        };
    }

    pub fn has_unfinished_since(&self, time: Instant) -> bool {
        self.0.iter().any(|download| download.started_at >= time && download.result.is_none())
    }

    /// Children of a window's root.
    pub fn list_nodes(&self) -> Vec<Node> {
        let create_node = |download: &Download| Node {
            key: NodeKey(format!("{KEY_PREFIX}{}", download.id).into()),
            role: Role::Text,
            name: download.result.clone().unwrap_or_else(|| format!("Download in progress: {}", download.file_name)),
            depth: 1,
            source: NodeSource::Provider,
            ..Node::default()
        };
        self.0.iter().map(create_node).collect()
    }
}

/// The request for download events also replaces the download delegate of one browser context, which bypasses the
/// browser's own checks. It therefore names a temporary context; the events of all contexts follow.
pub fn enable_download_events(connection: &Connection, deadline: &Deadline) -> Result<()> {
    let call = |method, params| connection.call(&connection.browser_session, method, params, deadline);
    let id = call("Target.createBrowserContext", json!({"disposeOnDetach": true}))?["browserContextId"].take();
    let result = call(
        "Browser.setDownloadBehavior",
        json!({"behavior": "default", "browserContextId": id, "eventsEnabled": true}),
    );
    connection.send(&connection.browser_session, "Target.disposeBrowserContext", json!({"browserContextId": id}));
    result.map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn latest_downloads_are_listed_with_their_state() {
        let (mut downloads, start) = (DownloadList::default(), Instant::now());
        for id in ["a", "b", "c", "d", "e", "f"] {
            downloads.record_start(&json!({"guid": id, "suggestedFilename": id}));
        }
        downloads.record_progress(&json!({"guid": "b", "state": "completed", "filePath": "/d/b (1)"}));
        downloads.record_progress(&json!({"guid": "c", "state": "canceled"}));
        downloads.record_progress(&json!({"guid": "d", "state": "inProgress"}));
        let names = Vec::from_iter(downloads.list_nodes().into_iter().map(|node| node.name));
        assert_eq!(
            names[..3],
            ["Downloaded /d/b (1)", "Download failed or was canceled: c", "Download in progress: d"]
        );
        assert!(names.len() == MAX_LISTED_DOWNLOADS && downloads.has_unfinished_since(start));
    }
}
