//! The benchmark of `cargo xtask bench`: Deskhand and its peers on the same windows, in one run.
//!
//! Arguments select groups by name. A peer whose `BENCH_*` variable is unset is skipped.
//! To add rows, write a function like those in `GROUPS`, in a file of its own.

mod actions;
mod browser_tools;
mod chart;
mod client_libraries;
mod desktops;
mod documents;
mod full_windows;
mod interfaces;
mod observation;
mod ocr;
mod overheads;
mod report;
mod servers;
mod startup;
mod stop_key;
mod wayland;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use report::Report;

type Group = (&'static str, fn(&mut Report));

const GROUPS: &[Group] = &[
    ("start", startup::measure_startup),
    ("tools", startup::measure_other_tools),
    ("interfaces", interfaces::measure_interfaces),
    ("sdk", client_libraries::measure_client_overhead),
    ("tree-gtk3", observation::measure_gtk3),
    ("tree-gtk4", observation::measure_gtk4),
    ("tree-mousepad", observation::measure_mousepad),
    ("tree-thunar", observation::measure_thunar),
    ("tree-qt5", observation::measure_qt5),
    ("tree-qt6", observation::measure_qt6),
    ("tree-chromium", observation::measure_chromium),
    ("tree-firefox", observation::measure_firefox),
    ("tree-calc", observation::measure_calc),
    ("tree-writer", observation::measure_writer),
    ("devtools", browser_tools::measure_browser_tools),
    ("documents", documents::measure_documents),
    ("screenshot", observation::measure_screenshots),
    ("ocr", ocr::measure_ocr),
    ("click", actions::measure_clicks),
    ("typing", actions::measure_typing),
    ("form", actions::measure_form),
    ("full-sheet", |report| full_windows::measure_window(report, &full_windows::SHEET)),
    ("full-document", |report| full_windows::measure_window(report, &full_windows::DOCUMENT)),
    ("full-mailbox", |report| full_windows::measure_window(report, &full_windows::MAILBOX)),
    ("full-gimp", |report| full_windows::measure_window(report, &full_windows::GIMP)),
    ("stop-key", stop_key::measure_stop_key),
    ("isolated", desktops::measure_isolated_desktop),
    ("wayland", wayland::measure_sway),
    ("policy", overheads::measure_policy),
    ("trace", overheads::measure_tracing),
];

fn main() -> ExitCode {
    let filters: Vec<String> = std::env::args().skip(1).collect();
    let is_selected = |name: &str| filters.is_empty() || filters.iter().any(|filter| name.contains(filter));
    let groups: Vec<_> = GROUPS.iter().filter(|(name, _)| is_selected(name)).collect();
    if groups.is_empty() {
        eprintln!(
            "No group matches {filters:?}. The groups are: {}",
            GROUPS.iter().map(|group| group.0).collect::<Vec<_>>().join(", ")
        );
        return ExitCode::FAILURE;
    }
    let mut report = Report::start();
    let failed_groups: Vec<_> =
        groups.iter().filter(|(_, group)| catch_unwind(AssertUnwindSafe(|| group(&mut report))).is_err()).collect();
    if let Some(path) = std::env::var_os("BENCH_CHART") {
        std::fs::write(path, chart::draw_chart(&report.rows)).unwrap();
    }
    for (name, _) in &failed_groups {
        eprintln!("The group {name} did not finish.");
    }
    ExitCode::from(u8::from(!failed_groups.is_empty() || report.rows.iter().any(|row| row.deskhand.is_err())))
}
