//! `cargo xtask deploy`: builds the image of `deploy/`, tests a container of it, and runs the manifests in a cluster.

mod cluster;
mod container;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::command::{create_cargo_command, get_target_directory, run_command};

const WAIT_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Step {
    Image,
    Container,
    Cluster,
}

#[derive(clap::Args)]
pub struct Options {
    /// Run only these steps
    steps: Vec<Step>,
    /// The Linux binary for the image [default: a debug build]
    #[arg(long)]
    binary: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "this task needs Linux");
    let is_selected = |step| options.steps.is_empty() || options.steps.contains(&step);
    let output_directory = get_target_directory().join("deploy");
    std::fs::create_dir_all(&output_directory)?;
    if is_selected(Step::Image) {
        if options.binary.is_none() {
            run_command(&mut create_cargo_command("build --locked --workspace --bin deskhand"))?;
        }
        let binary = options.binary.clone().unwrap_or_else(|| get_target_directory().join("debug/deskhand"));
        container::build_image(&binary, &output_directory)?;
    }
    if is_selected(Step::Container) {
        container::test_container()?;
    }
    if is_selected(Step::Cluster) {
        cluster::test_cluster(&output_directory)?;
    }
    Ok(())
}

fn wait_until(description: &str, mut condition: impl FnMut() -> Result<bool>) -> Result<()> {
    let started_at = Instant::now();
    while !condition()? {
        ensure!(started_at.elapsed() < WAIT_TIMEOUT, "timed out after {WAIT_TIMEOUT:?} waiting for {description}");
        std::thread::sleep(Duration::from_millis(200));
    }
    Ok(())
}
