//! Builds the image on a local base image, and runs tasks in a container with the restrictions of the pod.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};

use super::wait_until;
use crate::command::{capture_output, create_command, get_repository_root, run_command};
use crate::install::{find_debian_source, install_ocr_models, install_packages};

pub const BASE_IMAGE: &str = "localhost/deskhand-base";
pub const IMAGE: &str = "localhost/deskhand";
const RESTRICTIONS: &str = "--network none --read-only --cap-drop all --security-opt no-new-privileges --memory 2g";
pub const PAGE: &str = r#"<meta charset="utf-8"><title>Form</title>
<input aria-label="City" oninput="document.title = 'City ' + (localStorage.city = this.value)">
<script>document.title = "City " + (localStorage.city ?? "unset")</script>"#;

/// These options need neither systemd nor a unified cgroup hierarchy.
pub fn create_podman_command(arguments: &str) -> Command {
    let mut command = create_command("podman");
    command
        .args("--runtime runc --cgroup-manager cgroupfs --events-backend file".split(' '))
        .args(arguments.split(' '));
    command
}

pub fn build_image(binary: &Path, output_directory: &Path) -> Result<()> {
    install_packages(&["buildah", "mmdebstrap", "podman", "runc"])?;
    install_ocr_models()?;
    if !create_podman_command("image exists").arg(BASE_IMAGE).status()?.success() {
        let archive = output_directory.join("base.tar");
        let mut bootstrap = create_command("mmdebstrap");
        bootstrap.args(["--quiet", "--variant=minbase", "bookworm"]).arg(&archive).args(find_debian_source("bookworm"));
        run_command(&mut bootstrap)?;
        run_command(create_podman_command("import").arg(archive).arg(BASE_IMAGE))?;
    }
    let context = tempfile::tempdir_in(output_directory)?;
    let models = get_repository_root().join("target/ocr-models");
    run_command(create_command("cp").arg("-rL").arg(models).arg(context.path()))?;
    run_command(create_command("strip").arg("-o").arg(context.path().join("deskhand")).arg(binary))?;
    let build = format!("build --network host --pull=never --layers --build-arg BASE_IMAGE={BASE_IMAGE} --tag {IMAGE}");
    run_command(create_podman_command(&build).args(["--file", "deploy/Containerfile"]).arg(context.path()))
}

/// Dropping it removes the container and its volume.
struct Container(String);

impl Container {
    fn create_exec_command(&self, arguments: &[&str]) -> Command {
        let mut command = create_podman_command("exec");
        command.arg(&self.0).args(arguments);
        command
    }

    /// Runs the CLI in the container, and requires `expected` in its output.
    fn expect_output(&self, arguments: &[&str], expected: &str) -> Result<()> {
        let output = capture_output(self.create_exec_command(&["deskhand"]).args(arguments))?;
        ensure!(output.contains(expected), "`deskhand {}` did not print {expected:?}:\n{output}", arguments.join(" "));
        Ok(())
    }

    fn is_ready(&self) -> Result<bool> {
        let script = r"exec 3<>/dev/tcp/127.0.0.1/8765 && printf 'GET /readyz HTTP/1.0\r\n\r\n' >&3 && head -1 <&3";
        Ok(capture_output(&mut self.create_exec_command(&["bash", "-c", script]))?.contains("200"))
    }

    fn start(&self) -> Result<()> {
        let started_at = Instant::now();
        run_command(create_podman_command("start").arg(&self.0))?;
        wait_until("/readyz", || self.is_ready())?;
        println!("Ready after {} ms, using {}", started_at.elapsed().as_millis(), self.read_memory_usage()?);
        Ok(())
    }

    fn open_page(&self, expected_title: &str) -> Result<()> {
        let launch =
            ["launch", "firefox-esr", "/home/deskhand/form.html", "--desktop", "main", "--timeout-ms", "120000"];
        self.expect_output(&launch, "desktop=main")?;
        wait_until(expected_title, || Ok(self.expect_output(&["windows"], expected_title).is_ok()))
    }

    fn read_memory_usage(&self) -> Result<String> {
        let script =
            r#"cat /proc/[0-9]*/smaps_rollup | awk '/^Pss:/ { sum += $2 } END { printf "%d MB (PSS)", sum / 1024 }'"#;
        capture_output(&mut self.create_exec_command(&["sh", "-c", script]))
    }

    fn wait_for_exit_code(&self, expected: &str) -> Result<()> {
        let exit_code = capture_output(create_podman_command("wait").arg(&self.0))?;
        ensure!(exit_code.trim() == expected, "the container exited with {exit_code}, not {expected}");
        Ok(())
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        create_podman_command("rm --force --volumes").arg(&self.0).output().ok();
    }
}

pub fn test_container() -> Result<()> {
    let container = Container(format!("deskhand-test-{}", std::process::id()));
    // Podman's default ulimits may exceed the hard limits of this process.
    run_command(
        create_podman_command(&format!("create {RESTRICTIONS} --ulimit nofile=8192 --ulimit nproc=8192 --name"))
            .args([&container.0, IMAGE]),
    )?;
    container.start()?;
    run_command(&mut container.create_exec_command(&["sh", "-c", r#"printf %s "$0" > form.html"#, PAGE]))?;
    container.open_page("City unset")?;
    container.expect_output(&["wait", "-w", "firefox", "appears", "City", "--role", "textbox"], "City")?;
    container.expect_output(&["set-value", "-w", "firefox", "--role", "textbox", "City", "北京上海"], "verified")?;
    container.expect_output(&["windows"], "City 北京上海")?;
    println!("With Firefox, it uses {}", container.read_memory_usage()?);
    container.expect_output(&["find", "-w", "firefox", "北京上海", "--source", "ocr"], r#"text "北京上海""#)?;
    println!("With OCR too, it uses {}", container.read_memory_usage()?);

    run_command(create_podman_command("stop --time 30").arg(&container.0))?;
    container.wait_for_exit_code("0")?;
    container.start()?;
    container.open_page("City 北京上海")?;

    let stop_x_server = r#"kill -STOP "$(grep -lx Xvfb /proc/[0-9]*/comm | cut -d/ -f3)""#;
    run_command(&mut container.create_exec_command(&["sh", "-c", stop_x_server]))?;
    ensure!(!container.is_ready()?, "/readyz succeeds although the X server is suspended");
    println!("The container ran its task, ended on SIGTERM, kept its profile, and failed its probe when it hung.");
    Ok(())
}
