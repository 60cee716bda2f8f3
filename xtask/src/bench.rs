//! `cargo xtask bench`: installs the compared tools and the apps, and runs the benchmark.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::command::{capture_output, create_cargo_command, create_command, get_target_directory, run_command};
use crate::install::{
    DEMO_PACKAGES, RAPIDOCR, TEST_PACKAGES, install_ocr_models, install_packages, install_python_tools,
};
use crate::{package, plugin};

const PEERS: [&str; 2] = ["cua-driver==0.37.0", "xa11y==0.15.4"];
const PLAYWRIGHT_MCP: &str = "@playwright/mcp@0.0.88";
const APP_PACKAGES: &[&str] = &["libatk-adaptor", "libgail-common", "qt6-qpa-plugins", "qt6ct", "thunar"];

#[derive(clap::Args)]
pub struct Options {
    /// Run only the groups of rows whose names contain one of these, such as `tree` or `click`
    groups: Vec<String>,
    /// Measure this binary instead of building one
    #[arg(long)]
    binary: Option<PathBuf>,
    /// How many rounds each median is taken from
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Draw the ratios in this SVG file
    #[arg(long)]
    chart: Option<PathBuf>,
}

pub fn build_distribution_binary() -> Result<PathBuf> {
    run_command(&mut create_cargo_command("build --locked --profile dist"))?;
    Ok(get_target_directory().join("dist/deskhand"))
}

/// Returns the native program, since its Python launcher would add to the start-up time and the memory.
pub fn install_cua_driver() -> Result<PathBuf> {
    let python = install_python_tools("peers", &PEERS)?.join("python");
    let locate_script = "import sysconfig; print(sysconfig.get_path('platlib') + '/cua_driver/bin/cua-driver')";
    Ok(capture_output(create_command(python).args(["-c", locate_script]))?.trim().into())
}

/// Returns the server's script. It needs no browser of its own, since it connects to Debian's Chromium.
fn install_playwright_mcp() -> Result<PathBuf> {
    let directory = get_target_directory().join("playwright-mcp");
    std::fs::create_dir_all(&directory)?;
    let arguments = ["install", "--no-audit", "--no-fund", "--ignore-scripts", PLAYWRIGHT_MCP, "--prefix"];
    run_command(plugin::create_npm_command().args(arguments).arg(&directory))?;
    Ok(directory.join("node_modules/@playwright/mcp/cli.js"))
}

pub fn run(options: &Options) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "the benchmark needs Linux");
    install_packages(&[DEMO_PACKAGES, TEST_PACKAGES, APP_PACKAGES].concat())?;
    let peer_programs = install_python_tools("peers", &PEERS)?;
    let binary = match &options.binary {
        Some(binary) => std::path::absolute(binary)?,
        None => build_distribution_binary()?,
    };
    if options.groups.is_empty() || options.groups.iter().any(|group| "interfaces".contains(group)) {
        plugin::install_hosts()?;
        package::build_test_plugin(binary.clone())?;
    }
    plugin::install_tools()?;
    install_ocr_models()?;
    let mut bench = create_cargo_command("run --package deskhand-tests --features bench --example bench --");
    bench.env("DESKHAND_BIN", binary).env("BENCH_ROUNDS", options.rounds.to_string());
    bench.env("BENCH_CUA_DRIVER", install_cua_driver()?).env("BENCH_XA11Y", peer_programs.join("xa11y"));
    if options.groups.is_empty() || options.groups.iter().any(|group| "ocr".contains(group.as_str())) {
        let rapidocr = install_python_tools("rapidocr", &[RAPIDOCR, "onnxruntime==1.32.0"])?;
        bench.env("BENCH_RAPIDOCR", rapidocr.join("python"));
    }
    if options.groups.is_empty() || options.groups.iter().any(|group| "devtools".contains(group.as_str())) {
        bench.env("BENCH_PLAYWRIGHT_MCP", install_playwright_mcp()?);
    }
    if let Some(chart) = &options.chart {
        bench.env("BENCH_CHART", std::path::absolute(chart)?);
    }
    run_command(bench.args(&options.groups))
}
