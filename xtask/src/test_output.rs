//! Runs Rust tests, and summarizes their failures in the returned error.
//!
//! The output of later test binaries follows a failure, and a CI service may keep only the end of the log.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use crate::command::format_command_line;

const MAX_SUMMARY_LINE_COUNT: usize = 80;
const MAX_LINE_LENGTH: usize = 400;
/// A process that a test leaked can keep the pipe open, so its end is not awaited.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);
/// A longer time without output means that a test is blocked.
const OUTPUT_TIMEOUT: Duration = Duration::from_secs(900);

/// Prints and runs `command`. If it fails, the error contains the start of each failed test's output.
pub fn run_test_command(command: &mut Command) -> Result<()> {
    let command_line = format_command_line(command);
    eprintln!("$ {command_line}");
    let mut child = command.stdout(Stdio::piped()).spawn().with_context(|| format!("cannot run `{command_line}`"))?;
    let (stdout, (sender, receiver)) = (child.stdout.take().expect("stdout is piped"), mpsc::channel());
    std::thread::spawn(move || {
        for line in BufReader::new(stdout).split(b'\n').map_while(Result::ok) {
            let line = String::from_utf8_lossy(&line).trim_end().to_owned();
            writeln!(std::io::stdout(), "{line}").ok();
            sender.send(line).ok();
        }
    });
    // A test with a raised round count may take hours.
    let timeout = if std::env::var_os("DESKHAND_TEST_ROUNDS").is_some() { Duration::MAX } else { OUTPUT_TIMEOUT };
    let (mut lines, mut last_output) = (Vec::new(), Instant::now());
    let status = loop {
        if let Ok(line) = receiver.recv_timeout(DRAIN_TIMEOUT) {
            lines.push(line);
            last_output = Instant::now();
        } else if let Some(status) = child.try_wait()? {
            break status;
        } else if last_output.elapsed() > timeout {
            child.kill()?;
            bail!("`{command_line}` printed nothing for {timeout:?}; still running: {:?}", list_running_tests(&lines));
        }
    };
    ensure!(status.success(), "`{command_line}` failed ({status})\n{}", summarize_failures(&lines));
    Ok(())
}

/// The tests that the runner has reported as slow, and not as finished.
fn list_running_tests(lines: &[String]) -> Vec<&str> {
    let slow = lines.iter().filter_map(|line| line.strip_prefix("test ")?.split_once(" has been running"));
    let is_finished = |name: &str| lines.iter().any(|line| line.starts_with(&format!("test {name} ... ")));
    slow.map(|(name, _)| name).filter(|name| !is_finished(name)).collect()
}

/// The test runner prints the captured output of each failed test under `---- NAME stdout ----`.
fn summarize_failures(lines: &[String]) -> String {
    let is_header = |line: &str| line.starts_with("---- ") && line.ends_with(" stdout ----");
    let sections = lines.chunk_by(|_, next| !is_header(next) && next != "failures:");
    let sections = Vec::from_iter(sections.filter(|section| is_header(&section[0])));
    let max_line_count = (MAX_SUMMARY_LINE_COUNT / sections.len().max(1)).max(2);
    let summary = sections.into_iter().flat_map(|section| {
        let output = section[1..].iter().filter(|line| !line.is_empty());
        section[..1].iter().chain(output).take(max_line_count)
    });
    summary.flat_map(|line| line.chars().take(MAX_LINE_LENGTH).chain(['\n'])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slow_test_that_has_finished_is_not_running() {
        let output =
            "test a has been running for over 60 seconds\ntest b has been running for over 60 seconds\ntest a ... ok";
        assert_eq!(list_running_tests(&Vec::from_iter(output.lines().map(str::to_owned))), ["b"]);
    }

    #[test]
    fn summary_has_the_start_of_each_failure_and_no_other_output() {
        let format_run = |name: &str, message: &str| {
            format!(
                "test {name} ... FAILED\n\nfailures:\n\n---- {name} stdout ----\n\n{message}\nfailures:\n    {name}\n"
            )
        };
        let output =
            format_run("first", &"long\n".repeat(500)) + &format_run("second", "short\n") + "test third ... ok";
        assert_eq!(
            summarize_failures(&Vec::from_iter(output.lines().map(str::to_owned))),
            format!("---- first stdout ----\n{}---- second stdout ----\nshort\n", "long\n".repeat(39))
        );
    }
}
