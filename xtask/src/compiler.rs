//! Cargo commands for the whole workspace, which lint it while they compile it or only compile it.

use std::process::Command;

use crate::command::create_cargo_command;

/// Windows cannot replace the running `xtask.exe`, which a workspace build would relink.
const WORKSPACE: &str = if cfg!(windows) { "--workspace --exclude xtask" } else { "--workspace" };

/// Commands share their artifacts only if they use the same compiler.
#[derive(Clone, Copy)]
pub enum Compiler {
    Rustc,
    /// A separate `cargo clippy` would check every crate and dependency a second time.
    Clippy,
}

impl Compiler {
    /// `arguments` start with the subcommand, and are split at spaces.
    pub fn create_command(self, arguments: &str) -> Command {
        let mut cargo = create_cargo_command(&format!("{arguments} --locked {WORKSPACE}"));
        if let Self::Clippy = self {
            enable_clippy(&mut cargo).args(cfg!(target_os = "linux").then_some("--features=deskhand-tests/bench"));
        }
        cargo
    }
}

/// Makes `cargo` compile the workspace's crates with Clippy, and fail on a warning.
pub fn enable_clippy(cargo: &mut Command) -> &mut Command {
    cargo.env("RUSTC_WORKSPACE_WRAPPER", "clippy-driver").env("CLIPPY_ARGS", "-Dwarnings")
}
