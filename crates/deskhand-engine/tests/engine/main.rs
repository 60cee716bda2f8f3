//! The whole engine on the fake platform, through its public interface. No test needs a display or real time.

mod actions;
mod approvals;
mod batch;
mod clipboard;
mod completeness;
mod controls;
mod desktops;
mod documents;
mod find;
mod golden_text;
mod harness;
mod launch;
mod observe;
mod postconditions;
mod preconditions;
mod read_counts;
mod real_desktop_access;
mod reply_text;
mod rows;
mod sequence;
mod wait;
mod web_pages;
mod workflow;
