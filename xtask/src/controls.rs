//! `cargo xtask controls`: installs real web libraries, and runs the ignored tests of `tests/tests/desktop/controls/`.

use anyhow::{Result, ensure};
use serde_json::json;

use crate::command::{create_cargo_command, get_repository_root, run_command};
use crate::install::{DEMO_PACKAGES, TEST_PACKAGES, install_packages};
use crate::plugin;

pub fn run() -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "the browsers need a headless desktop, which only Linux has");
    install_packages(&[DEMO_PACKAGES, TEST_PACKAGES, &["gir1.2-gtksource-4", "gir1.2-gtksource-5"]].concat())?;
    plugin::install_tools()?;

    let manifest = json!({
        "dependencies": {
            "ace-builds": "1.45.2",
            "ag-grid-community": "37.0.0",
            "choices.js": "11.1.0",
            "codemirror": "5.65.21",
            "flatpickr": "4.6.13",
            "jquery": "3.7.1",
            "jquery-ui-dist": "1.13.3",
            "monaco-editor": "0.58.0",
            "select2": "4.0.13",
            "selectric": "1.13.0",
            "sortablejs": "1.15.7",
            "tabulator-tables": "6.7.1",
        },
    });
    let directory = get_repository_root().join("target/web-libraries");
    std::fs::create_dir_all(&directory)?;
    std::fs::write(directory.join("package.json"), manifest.to_string())?;
    let install = ["install", "--no-audit", "--no-fund", "--ignore-scripts"];
    run_command(plugin::create_npm_command().args(install).current_dir(directory))?;

    run_command(&mut create_cargo_command("build --locked --workspace --bin deskhand --test desktop"))?;
    let test = "test --locked --workspace --test desktop -- --ignored --test-threads=1";
    run_command(create_cargo_command(test).arg("controls::"))?;
    run_command(
        create_cargo_command(test)
            .args(["controls::libraries::", "page_controls", "--skip", "firefox", "--skip", "gtk"])
            .env("DESKHAND_TEST_DEVTOOLS", "1"),
    )
}
