//! The requests that a model sends from its shell, and the socket that carries them.

use std::fs::{self, File};
use std::io::{self, Write};
use std::net::Shutdown;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

use anyhow::{Context, Result};
use deskhand_tests::eval::Task;
use serde::{Deserialize, Serialize};

use crate::report::RESULT_FILE;
use crate::task_run::TaskRun;

const SOCKET_FILE: &str = "socket";
/// A model's shell truncates longer output.
const PAGE_LENGTH: usize = 25_000;

#[derive(clap::Subcommand, Serialize, Deserialize)]
pub enum Request {
    /// Print the current task
    Task,
    /// Print one page of the server's instructions and tools
    Tools {
        #[arg(default_value_t = 1)]
        page: usize,
    },
    /// Call a tool with a JSON object
    Call { tool: String, arguments: String },
    /// End the current task
    Done,
}

pub fn send_request(directory: &Path, request: &Request) -> Result<()> {
    let Ok(mut stream) = UnixStream::connect(directory.join(SOCKET_FILE)) else {
        println!("no tasks are left");
        return Ok(());
    };
    serde_json::to_writer(&stream, request)?;
    stream.shutdown(Shutdown::Write)?;
    io::copy(&mut stream, &mut io::stdout())?;
    Ok(())
}

/// `page` counts from 1.
fn select_page(text: &str, page: usize) -> String {
    let mut remaining = text.chars().skip(page.saturating_sub(1).saturating_mul(PAGE_LENGTH));
    let content = String::from_iter(remaining.by_ref().take(PAGE_LENGTH));
    match remaining.next() {
        Some(_) => format!("{content}\n[continued in `tools {}`]", page + 1),
        None => content,
    }
}

/// Creates `directory` with a script named `desktop`, and answers that script until every task is done.
pub fn serve_tasks(directory: &Path, tasks: &[&'static Task], server_command: &[String]) -> Result<()> {
    fs::create_dir(directory).with_context(|| format!("cannot create {}", directory.display()))?;
    let script_path = directory.canonicalize()?.join("desktop");
    std::os::unix::fs::symlink(std::env::current_exe()?, directory.join("proxy"))?;
    let mut script = File::options().write(true).create_new(true).mode(0o755).open(&script_path)?;
    script.write_all(
        b"#!/bin/sh\ndirectory=$(dirname \"$0\")\nexec \"$directory/proxy\" request \"$directory\" \"$@\"\n",
    )?;
    drop(script);
    let listener = UnixListener::bind(directory.join(SOCKET_FILE))?;
    let mut results = File::create(directory.join(RESULT_FILE))?;
    println!(include_str!("prompt.txt"), script = script_path.display());

    for (index, task) in tasks.iter().enumerate() {
        let mut run = TaskRun::start(task, server_command, directory)?;
        loop {
            let (mut stream, _) = listener.accept()?;
            let request = serde_json::from_reader(&stream)?;
            let response = match &request {
                Request::Task => task.instruction.to_owned(),
                Request::Tools { page } => select_page(&run.describe_server(), *page),
                Request::Call { tool, arguments } => run.call_tool(tool, arguments)?,
                Request::Done => {
                    if index + 1 == tasks.len() {
                        // A later request must find no socket, since nothing would accept its connection.
                        fs::remove_file(directory.join(SOCKET_FILE))?;
                    }
                    writeln!(results, "{}", serde_json::to_string(&run.finish())?)?;
                    writeln!(stream, "Recorded.").ok();
                    break;
                }
            };
            // A model that interrupted its command does not end the run.
            writeln!(stream, "{response}").ok();
        }
    }
    Ok(())
}
