//! Assembles Deskhand for the current operating system, and exposes the engine as a CLI, an MCP server and a
//! JSON Lines server.
//!
//! To embed the engine, call [`run_with_native_platform`] first in `main`, build an [`Engine`] with [`EngineBuilder`],
//! and pass it [`CallRequest`]s. A [`Host`] answers the policy's questions. This is `examples/list_windows.rs`:
//!
//! ```no_run
#![doc = include_str!("../examples/list_windows.rs")]
//! ```

mod cli;
mod daemon;
mod engine_builder;
mod logging;
mod os;
mod server;

pub use cli::run_cli;
pub use deskhand_core::{CancellationToken, Deadline};
pub use deskhand_engine::{
    ApprovalPrompt, ApprovalResponse, CallRequest, CallResponse, Engine, Host, ImageLimits, Settings, StateDirectory,
    list_tools,
};
#[cfg(target_os = "linux")]
use deskhand_linux as native;
#[cfg(target_os = "macos")]
use deskhand_macos as native;
#[cfg(target_os = "windows")]
use deskhand_windows as native;
pub use engine_builder::EngineBuilder;
pub use logging::init_logging;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Call this from `main`, on the main thread. Deskhand starts helper processes by running the current executable again;
/// in such a process, this runs the helper and does not call `main`.
pub fn run_with_native_platform(
    state_directory: std::path::PathBuf,
    main: impl FnOnce(std::sync::Arc<dyn deskhand_core::Platform>) -> i32 + Send + 'static,
) -> i32 {
    if let Some(exit_code) = deskhand_devtools::run_helper_process() {
        return exit_code;
    }
    native::run(state_directory, main)
}

/// `DESKHAND_HOME`, or the user's default state directory. Only its owner can read what is created in it.
pub fn locate_state_directory() -> StateDirectory {
    StateDirectory::locate(os::create_private_directory_builder)
}
