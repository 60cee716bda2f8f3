//! `deskhand doctor`: probes each capability. It runs its own engine, so it also works when the daemon does not.

mod accessibility;
mod tree_dump;

use std::time::Duration;

use anyhow::Result;
use deskhand_core::Deadline;
use deskhand_engine::CallResponse;
use serde_json::{Value, json};

use super::context::CliContext;
use super::{print_output, self_test};
use crate::server::call_runner::{CallEvent, CallRunner, ToolCall};

const PERMISSION_TIMEOUT: Duration = Duration::from_secs(120);

/// If one of these is unavailable, the exit code is 1.
const ESSENTIAL_CAPABILITIES: [&str; 4] = ["windows", "tree", "capture", "input"];

#[derive(clap::Args)]
pub struct Arguments {
    /// Trigger the system's prompts for missing permissions
    #[arg(long)]
    request: bool,
    /// Keep accessibility on for the browsers, Electron apps and Java apps that you start
    #[arg(long)]
    enable_accessibility: bool,
    /// Open a window and test each capability on it. Do not use the mouse or keyboard meanwhile
    #[arg(long)]
    self_test: bool,
    /// Print the UI Automation properties of a window, named by its app or title, with its text masked (Windows)
    #[arg(long, value_name = "WINDOW", conflicts_with_all = ["request", "self_test"])]
    dump_tree: Option<String>,
    /// Keep the window's text in that dump
    #[arg(long, requires = "dump_tree")]
    include_text: bool,
}

pub fn run(arguments: Arguments, context: &CliContext) -> Result<i32> {
    let engine = context.create_engine(context.load_settings()?);
    if let Some(query) = &arguments.dump_tree {
        return tree_dump::print_tree_dump(&engine, query, arguments.include_text);
    }
    let runner = CallRunner::new(engine);
    if arguments.enable_accessibility {
        let description = accessibility::enable_accessibility()?;
        if !context.json {
            print_output(&description)?;
        }
    }
    if arguments.request {
        context.platform.request_permissions(&Deadline::after(PERMISSION_TIMEOUT))?;
    }
    Ok(runner.run_server(run_checks(&runner, arguments.self_test, context))?.unwrap_or(1))
}

async fn run_checks(runner: &CallRunner, with_self_test: bool, context: &CliContext) -> Result<i32> {
    let CallResponse { mut envelope, text, .. } = call_tool(runner, "computer_status", json!({})).await;
    let capabilities = envelope["data"]["abilities"].as_array().cloned().unwrap_or_default();
    let is_available =
        |name| capabilities.iter().any(|capability| capability["name"] == name && capability["works"] == true);
    let mut is_healthy = ESSENTIAL_CAPABILITIES.into_iter().all(is_available);
    if !context.json {
        let file = runner.engine().settings().source.as_ref();
        let file = file.map_or("the defaults".into(), |file| file.to_string_lossy());
        print_output(&format!(
            "{text}\nsettings: {file}\nstate directory: {}",
            context.state_directory.path().display()
        ))?;
    }
    if with_self_test {
        let checks = self_test::run_self_test(runner, !context.json).await?;
        is_healthy = checks.iter().all(|check| check.status != self_test::CheckStatus::Fail);
        envelope["data"]["self_test"] = json!(checks);
    }
    if context.json {
        print_output(&envelope.to_string())?;
    }
    Ok(i32::from(!is_healthy))
}

pub async fn call_tool(runner: &CallRunner, tool: &str, arguments: Value) -> CallResponse {
    let (caller, tool) = ("doctor".to_owned(), tool.to_owned());
    let mut call_handle = runner.start_call(ToolCall { caller, tool, arguments, ..ToolCall::default() });
    loop {
        if let CallEvent::Finished(response) = call_handle.next_event().await {
            return response;
        }
    }
}
