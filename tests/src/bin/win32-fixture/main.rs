//! The fixtures for Windows: `win32-fixture LOG [KIND]`. `fixtures/README.md` lists the kinds and their events.

#![windows_subsystem = "windows"]

#[cfg(windows)]
mod common;
#[cfg(windows)]
mod devtools;
#[cfg(windows)]
mod edge_cases;
#[cfg(windows)]
mod input_logger;
#[cfg(windows)]
mod input_method;
#[cfg(windows)]
mod provider;
#[cfg(windows)]
mod replay;
#[cfg(windows)]
mod ui;
#[cfg(windows)]
mod window_size;
#[cfg(windows)]
mod wine_marshaling;

#[cfg(windows)]
fn main() {
    match ui::get_argument(2).as_deref() {
        Some("focus-monitor") => input_logger::run_focus_monitor(),
        Some("provider") => provider::run_provider(),
        Some("replay") => replay::run_replay(),
        Some("stub") => edge_cases::run_stub(),
        Some("failing") => std::process::exit(3),
        Some("environment") => edge_cases::run_environment_logger(),
        Some("many-windows") => edge_cases::run_many_windows(),
        Some("table") => edge_cases::run_virtual_table(),
        Some("custom-drawn") => edge_cases::run_custom_drawn(),
        Some("input-method") => input_method::run_input_method(),
        _ => common::run_common(),
    }
}

#[cfg(not(windows))]
fn main() {
    eprintln!("This fixture needs Windows.");
    std::process::exit(1);
}
