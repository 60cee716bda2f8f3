//! Test environments, clients, fixture apps and polling.

#[cfg(target_os = "linux")]
pub mod agent_harness;
mod child_guard;
#[cfg(target_os = "linux")]
pub mod dsh;
mod environment;
mod event_log;
mod fixture_app;
mod fixture_server;
mod focus_monitor;
mod http_client;
#[cfg(target_os = "linux")]
mod inline_fixture;
mod live_view;
mod mcp_client;
mod ocr_images;
mod polling;
mod process_activity;
pub mod real_apps;
mod reply;
pub mod sample_documents;
#[cfg(target_os = "linux")]
mod simulated_user;
#[cfg(target_os = "linux")]
mod sway;
mod tool_calls;

pub use child_guard::ChildGuard;
pub use environment::{
    CommandOutput, TestEnvironment, get_binary_path, get_ocr_model_directory, get_repository_root, read_test_parameter,
};
pub use event_log::{EventLog, matches_pattern};
pub use fixture_app::{FixtureApp, Toolkit};
pub use fixture_server::FixtureServer;
pub use focus_monitor::FocusMonitor;
pub use http_client::{HttpResponse, send_http_request};
pub use live_view::LiveView;
pub use mcp_client::{McpClient, PendingRequest, ScriptedApproval};
pub use ocr_images::generate_ocr_images;
pub use polling::{DEFAULT_TIMEOUT, poll_until, wait_for, wait_until};
pub use process_activity::{start_cpu_load, wait_for_idle_process};
pub use reply::{Reply, truncate_chars};
#[cfg(target_os = "linux")]
pub use simulated_user::{SimulatedUser, keycode};
#[cfg(target_os = "linux")]
pub use sway::SwayEnvironment;
