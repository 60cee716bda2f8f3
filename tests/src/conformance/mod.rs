//! The conformance suite: every action on the common fixture, with every delivery, checked against its event log.
//!
//! It uses only the tools, so it runs on any backend that can show the fixture.

mod controls;
mod fixture;
mod pointer;
mod route_matrix;
mod text;
mod windows;

use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};

use self::fixture::{ConformanceFixture, Delivery};
pub use self::route_matrix::RouteMatrix;
use crate::{FixtureApp, McpClient, TestEnvironment, Toolkit};

/// A name and a function. The function runs once for each delivery, so it must be repeatable.
type Case = (&'static str, fn(&mut ConformanceFixture));

/// The cases to exclude on Wayland, with reasons. The Wayland tests cover the routes that work there.
pub const WAYLAND_EXCLUSIONS: &[(&str, &str)] = &[
    ("manage the window", "Wayland does not notify an app that it is minimized"),
    ("`select` in a combo box", "Wayland does not report the position of a popup"),
    ("`menu`", "Wayland does not report the position of a popup"),
    ("`right_click`, then an item", "Wayland does not report the position of a popup"),
];

/// Launches the fixture once, runs every case, and fails with the names of all that failed.
///
/// `DESKHAND_TEST_CASES` selects the cases whose names contain one of its comma-separated substrings.
pub fn run_suite(env: &TestEnvironment, client: McpClient, toolkit: Toolkit) -> RouteMatrix {
    run_suite_excluding(env, client, toolkit, &[])
}

/// Like [`run_suite`], but skips each case in `exclusions` and prints its reason.
pub fn run_suite_excluding(
    env: &TestEnvironment,
    client: McpClient,
    toolkit: Toolkit,
    exclusions: &[(&str, &str)],
) -> RouteMatrix {
    run_suite_on_app(env, client, toolkit, exclusions, || FixtureApp::start_common(env, toolkit))
}

/// Like [`run_suite_excluding`], on the app that `start_app` starts. Its window must have the title of `toolkit`.
pub fn run_suite_on_app(
    env: &TestEnvironment,
    client: McpClient,
    toolkit: Toolkit,
    exclusions: &[(&str, &str)],
    start_app: impl FnOnce() -> FixtureApp,
) -> RouteMatrix {
    let filter = std::env::var("DESKHAND_TEST_CASES").unwrap_or_default();
    let cases = [controls::CASES, text::CASES, pointer::CASES, windows::CASES].concat();
    let mut fixture = ConformanceFixture::new(env, client, toolkit, start_app);
    let mut routes = RouteMatrix::new(toolkit);
    let mut failures = Vec::new();
    for (name, case) in cases.into_iter().filter(|(name, _)| filter.split(',').any(|word| name.contains(word))) {
        if let Some((_, reason)) = exclusions.iter().find(|(excluded, _)| *excluded == name) {
            // A direct write bypasses the test runner's output capture.
            std::io::stderr().write_all(format!("not run: {name}: {reason}\n").as_bytes()).unwrap();
            continue;
        }
        for delivery in [Delivery::Auto, Delivery::Background, Delivery::Foreground] {
            if delivery == Delivery::Foreground && routes.uses_real_input(name) {
                continue;
            }
            fixture.begin_case(delivery);
            match catch_unwind(AssertUnwindSafe(|| case(&mut fixture))) {
                Ok(()) => routes.record_run(name, delivery, &fixture.routes),
                Err(_) => {
                    eprintln!("^ {toolkit:?}: {name}, {delivery:?}\n");
                    failures.push(format!("{name} ({delivery:?})"));
                    fixture.close_popups();
                }
            }
        }
    }
    assert!(failures.is_empty(), "{toolkit:?} failed: {}", failures.join("; "));
    windows::check_close_window(&mut fixture);
    routes
}
