//! The real binary against a fake UI Automation client, which replays models of common apps. It replaces a system
//! class, so `cargo xtask cross` runs these tests under Wine only.

#![cfg(windows)]

mod apps;
mod browser;
mod call_budgets;
mod conformance;
mod java;
mod patterns;
mod replay;
mod tree_dump;
mod walkthroughs;
