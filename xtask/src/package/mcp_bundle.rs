//! The `.mcpb` bundle that Claude Desktop installs. Its manifest cannot select an architecture, so each target has one.

use std::fs;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Binary, PackageBuilder, VERSION};
use crate::command::run_command;
use crate::plugin::create_npm_command;

/// The format's official tool, which validates the manifest before it packs.
const MCPB_PACKAGE: &str = "@anthropic-ai/mcpb@2.1.2";

pub fn build_bundle(builder: &PackageBuilder, binary: &Binary) -> Result<()> {
    let file_name = format!("{}.mcpb", binary.archive_stem());
    let directory = builder.create_staging_directory(&file_name, "docs/mcp.md")?;
    binary.copy_into(&directory)?;

    let (program, node_platform) = (Binary::get_file_name(&binary.target), binary.node_platform()?);
    let (system, _) = node_platform.split_once('-').context("the platform has no architecture")?;
    let manifest = json!({
        "manifest_version": "0.3",
        "name": "deskhand",
        "display_name": "Deskhand",
        "version": VERSION,
        "description": "Lets the agent see and operate desktop apps. It asks before risky steps, and Esc stops it.",
        "author": {"name": "The Deskhand contributors"},
        "license": env!("CARGO_PKG_LICENSE"),
        "server": {
            "type": "binary",
            "entry_point": program,
            "mcp_config": create_server_command(system, program),
        },
        "tools_generated": true,
        "compatibility": {"platforms": [system]},
    });
    fs::write(directory.join("manifest.json"), serde_json::to_string_pretty(&manifest)?)?;
    let mut mcpb = create_npm_command();
    mcpb.args(["exec", "--yes", "--package", MCPB_PACKAGE, "--", "mcpb", "pack"]);
    run_command(mcpb.arg(directory).arg(builder.destination.join(file_name)))
}

/// Claude Desktop on macOS extracts a bundle without its file modes, so a shell makes `program` executable first.
fn create_server_command(system: &str, program: &str) -> Value {
    let path = format!("${{__dirname}}/{program}");
    match system {
        "win32" => json!({"command": path, "args": ["mcp"]}),
        _ => json!({"command": "/bin/sh", "args": ["-c", r#"[ -x "$0" ] || chmod u+x "$0"; exec "$0" mcp"#, path]}),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn server_command_starts_a_program_that_lost_its_file_mode() {
        let directory = tempfile::Builder::new().prefix("Claude Extensions").tempdir().unwrap();
        // A shell writes the file, because a descriptor that another test's child inherits would keep it from running.
        let mut shell = std::process::Command::new("/bin/sh");
        assert!(shell.args(["-c", "echo 'echo $1' >deskhand"]).current_dir(&directory).status().unwrap().success());
        let config = create_server_command("darwin", "deskhand");
        let expand =
            |value: &Value| value.as_str().unwrap().replace("${__dirname}", directory.path().to_str().unwrap());
        let mut server = std::process::Command::new(expand(&config["command"]));
        let output = server.args(config["args"].as_array().unwrap().iter().map(expand)).output().unwrap();
        assert_eq!(output.stdout, b"mcp\n", "{output:?}");
    }
}
