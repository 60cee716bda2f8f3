//! The dsh plugin: the development tools and tests that it shares with the TypeScript client, and the dsh versions that it is tested in.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::command::{create_cargo_command, create_command, get_repository_root, get_target_directory, run_command};
use crate::compiler::Compiler;
use crate::install::{install_packages, install_python_tools};
use crate::package;

const DSH_VERSIONS: [&str; 2] = ["0.2.1rc2", "0.1.5rc1"];

pub fn create_npm_command() -> Command {
    let mut npm = create_command(if cfg!(windows) { "npm.cmd" } else { "npm" });
    npm.current_dir(get_repository_root().join("plugin")).env("npm_config_update_notifier", "false");
    npm
}

/// Runs `npm ci`, which also installs the Node version for the tests, unless the lock file is unchanged.
pub fn install_tools() -> Result<()> {
    if cfg!(target_os = "linux") && create_npm_command().arg("--version").output().is_err() {
        install_packages(&["npm"])?;
    }
    let directory = get_repository_root().join("plugin");
    let (stamp_file, lock_file) =
        (directory.join("node_modules/.receipt"), std::fs::read(directory.join("package-lock.json"))?);
    if std::fs::read(&stamp_file).ok().as_ref() != Some(&lock_file) {
        run_command(create_npm_command().args(["ci", "--no-audit", "--no-fund"]))?;
        std::fs::write(stamp_file, lock_file)?;
    }
    Ok(())
}

pub fn generate_protocol() -> Result<()> {
    install_tools()?;
    run_command(&mut create_cargo_command("build --locked --package deskhand"))?;
    run_command(create_npm_command().args(["run", "--silent", "generate"]).env("DESKHAND_BIN", get_debug_binary()))
}

pub fn get_debug_binary() -> PathBuf {
    get_target_directory().join("debug/deskhand").with_extension(std::env::consts::EXE_EXTENSION)
}

pub fn install_hosts() -> Result<()> {
    for version in DSH_VERSIONS {
        install_python_tools(&format!("dsh-{version}"), &[&format!("deepseek-harness-runtime-bin=={version}")])?;
    }
    Ok(())
}

/// Requires the debug binary to be built.
pub fn run_tests(compiler: Compiler) -> Result<()> {
    install_tools()?;
    run_command(create_npm_command().args(["run", "--silent", "lint"]))?;
    let binary = get_debug_binary();
    run_command(create_npm_command().args(["test", "--silent"]).env("DESKHAND_BIN", &binary))?;
    if cfg!(target_os = "linux") {
        install_hosts()?;
        package::build_test_plugin(binary)?;
        run_command(&mut compiler.create_command("test --test dsh"))?;
    }
    Ok(())
}
