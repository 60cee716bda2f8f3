//! The safety policy. It evaluates the live target of each operation, and denies the operation, requires the user's
//! approval, or issues a [`Permit`]. It also removes passwords and blocked panes from trees.

mod approval_cache;
mod approval_request;
mod authored_text;
mod desktop_reader;
mod evaluator;
mod finding;
mod matching;
mod operation;
mod policy_engine;
mod redaction;
mod rules;
mod secret_detection;
mod settings;
mod target_context;

pub use approval_request::{APPROVAL_DIALOG_TITLE, ApprovalRequest, StepApprovalKey};
pub use desktop_reader::{DesktopReader, NullDesktopReader, SheetExtent};
pub use matching::app_kind::is_app_kind;
pub use operation::{AuthorizationRequest, Operation};
pub use policy_engine::{Permit, PolicyDecision, PolicyEngine};
pub use redaction::RedactedTree;
pub use rules::cell_write::CellWrite;
pub use rules::launch::parse_url_scheme;
pub use rules::text::{SIGN_IN_WARNING, UNKNOWN_FOCUS_WARNING};
pub use secret_detection::{contains_credential, find_personal_number};
pub use settings::{ApprovalMode, IrreversibleMode, PolicyConfig, PolicySettings, RealDesktopAccess};
pub use target_context::TargetContext;

/// Whether `window` belongs to a web browser. An app that only embeds one, such as an Electron app, does not count.
pub fn is_browser_window(window: &deskhand_core::Window) -> bool {
    matching::app::APP_RULES.browsers.matches_window(window)
}
