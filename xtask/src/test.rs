//! `cargo xtask test`: formatting, lints, layers and tests.

use anyhow::Result;

use crate::command::{create_cargo_command, create_command, run_command};
use crate::compiler::Compiler;
use crate::install::{DEMO_PACKAGES, TEST_PACKAGES, install_ocr_models, install_packages, install_python_tools};
use crate::test_output::run_test_command;
use crate::{check_layers, plugin, sdk};

const RUFF: &str = "ruff==0.17.8";

#[derive(clap::Args)]
pub struct Options {
    /// Run only the Rust tests whose names contain one of these, and no linter; `dsh` runs the plugin's
    filters: Vec<String>,
}

pub fn run(options: &Options) -> Result<()> {
    if cfg!(target_os = "linux") {
        install_packages(&[DEMO_PACKAGES, TEST_PACKAGES].concat())?;
        install_ocr_models()?;
    }
    let is_full_run = options.filters.is_empty();
    let compiler = if is_full_run { Compiler::Clippy } else { Compiler::Rustc };
    // The tests run the binary, which `cargo test` alone would not build.
    if is_full_run {
        check_sources()?;
        run_command(&mut compiler.create_command("build --all-targets"))?;
        // `--all-targets` omits the tests that do not run by default, and overrides `--test`.
        run_command(&mut compiler.create_command("build --test=dsh --test=sdk --test=clients --test=portals"))?;
    } else {
        run_command(&mut compiler.create_command("build --bins --tests"))?;
    }
    run_test_command(compiler.create_command("test --tests --no-fail-fast").arg("--").args(&options.filters))?;
    if is_full_run || options.filters.iter().any(|filter| filter == "dsh") {
        plugin::run_tests(compiler)?;
    }
    if is_full_run {
        sdk::run_tests(compiler)?;
    }
    Ok(())
}

fn check_sources() -> Result<()> {
    run_command(&mut create_cargo_command("fmt --all --check"))?;
    check_layers::run()?;
    let ruff = install_python_tools("ruff", &[RUFF])?.join("ruff");
    run_command(create_command(&ruff).args(["format", "--check"]))?;
    run_command(create_command(&ruff).arg("check"))
}
