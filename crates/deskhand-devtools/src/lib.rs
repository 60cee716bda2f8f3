//! Reads and operates the pages of Chromium browsers and Electron apps through the DevTools protocol.
//!
//! ```text
//! browser ── pipe, or a WebSocket that the user has allowed ── holder ── owner-only endpoint ── engine
//! ```
//!
//! The browser's frame and dialogs stay with the system's accessibility API, and so does every page that this provider
//! declines or cannot reach.

mod browser;
mod browser_kind;
mod connection;
mod desktop;
mod downloads;
mod endpoint;
mod framing;
mod holder;
mod keyboard;
mod launcher;
mod opt_in;
mod page;
mod provider;
mod session;
mod startup_marker;
mod tab_matching;

use std::path::Path;
use std::sync::Arc;

use deskhand_backend::extend_desktops;
use deskhand_core::Platform;
pub use holder::run_helper_process;

use crate::endpoint::EndpointDirectory;

/// Wraps `platform` so that its desktops launch browsers with a DevTools pipe, and serve their pages through it.
/// The executable must call [`run_helper_process`] first in `main`.
pub fn register_devtools(platform: Arc<dyn Platform>, state_directory: &Path) -> Arc<dyn Platform> {
    // Helper processes have another working directory.
    let state_directory = std::path::absolute(state_directory).unwrap_or_else(|_| state_directory.into());
    let endpoints = EndpointDirectory::new(state_directory.join("browsers"));
    extend_desktops(platform, move |system| desktop::extend_desktop(system, &endpoints))
}
