//! The one path of an action:
//!
//! ```text
//! command → locate → authorize → prepare → authorize again → dispatch → settle → verify
//! ```
//!
//! Single calls, sequences and workflows all use [`ActionExecutor::execute`]. A handler breaks a command into primitive
//! operations, and the dispatcher sends an operation only in its authorized form.

mod command;
mod date_condition;
mod date_time;
mod dialog_close;
#[expect(clippy::disallowed_methods, reason = "it is the only module that sends anything to an app")]
mod dispatcher;
mod document_write_run;
mod drop_position;
mod executor;
mod expectations;
mod focus;
mod handlers;
mod history;
mod hit_test;
mod list_search;
mod navigation;
mod operation;
mod postcondition;
mod preconditions;
mod read_scope;
mod scroll_bar;
mod scrolling;
mod settle;
mod settle_detector;
mod target_resolution;
mod value_comparison;
mod verified_values;
mod virtualized_item;

pub use command::{ActionCommand, ActionRequest, TargetSelector};
pub use dispatcher::{close_window, launch_app, restore_focus, write_clipboard};
pub use executor::{ActionExecutor, ActionResult};
pub use history::ActionHistory;
pub use verified_values::warn_of_reverted_values;
