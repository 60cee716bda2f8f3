//! The tasks, one module for each kind of app.

mod database;
mod editors;
mod files;
mod held_out;
mod images;
mod mail;
mod pdf;
mod presentations;
mod spreadsheets;
mod text_documents;
mod toolkits;
mod web;

use std::fmt::Debug;

use anyhow::{Result, ensure};

use super::{Task, Workspace};
use crate::{CommandOutput, Value};

pub const GROUPS: [&[Task]; 12] = [
    spreadsheets::TASKS,
    text_documents::TASKS,
    presentations::TASKS,
    pdf::TASKS,
    mail::TASKS,
    files::TASKS,
    editors::TASKS,
    images::TASKS,
    database::TASKS,
    web::TASKS,
    toolkits::TASKS,
    held_out::TASKS,
];

/// Fails at the first item that differs.
fn compare_lists<A: PartialEq<E> + Debug, E: Debug>(actual: &[A], expected: &[E]) -> Result<()> {
    for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        ensure!(actual == expected, "item {index} is {actual:?}, expected {expected:?}");
    }
    ensure!(actual.len() == expected.len(), "there are {} items, expected {}", actual.len(), expected.len());
    Ok(())
}

/// Checks the lines of a text file.
fn check_lines(workspace: &Workspace, file_name: &str, expected: &[impl AsRef<str>]) -> Result<()> {
    let (content, expected) = (workspace.read_file(file_name)?, Vec::from_iter(expected.iter().map(AsRef::as_ref)));
    compare_lists(&Vec::from_iter(content.trim_end().lines()), &expected)
}

/// Runs the SQL `statements` on an SQLite file, and returns the rows of the last.
fn run_sql(workspace: &Workspace, file_name: &str, statements: &[&str]) -> Result<Vec<Value>> {
    let script = "import json, sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None)
print(json.dumps([database.execute(statement).fetchall() for statement in sys.argv[2:]][-1]))";
    let mut command = workspace.env.create_command("/usr/bin/python3");
    let output = CommandOutput::capture(command.args(["-c", script, file_name]).args(statements));
    ensure!(output.exit_code == 0, "{}", output.stderr);
    Ok(serde_json::from_str(&output.stdout)?)
}
