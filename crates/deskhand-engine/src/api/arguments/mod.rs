//! The tools' arguments. Doc comments on fields become the schemas' descriptions, and cost the model tokens.

mod action;

pub use action::*;
use deskhand_core::{Error, ErrorCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub(crate) fn create_argument_error(message: impl Into<String>) -> Error {
    ErrorCode::InvalidArgs.error(message)
}

/// Fails if more than one of `arguments` is marked as given.
pub(crate) fn check_at_most_one(arguments: &[(&str, bool)]) -> Result<(), Error> {
    match arguments.iter().filter(|(_, given)| *given).collect::<Vec<_>>()[..] {
        [(first, _), (second, _), ..] => {
            Err(create_argument_error(format!("`{first}` conflicts with `{second}`; give only one")))
        }
        _ => Ok(()),
    }
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ListWindowsArgs {
    /// Filter by app or title
    pub app: Option<String>,
    pub include: Vec<ListSection>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ListSection {
    Apps,
    Installed,
    Displays,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ObserveArgs {
    pub window_id: Option<String>,
    /// App or title, in place of window_id
    pub app: Option<String>,
    /// A whole desktop: "real" or an isolated one's name
    pub screen: Option<String>,
    pub display: Option<usize>,
    /// An image file
    pub file: Option<String>,
    /// Default true
    pub tree: Option<bool>,
    pub screenshot: Option<bool>,
    pub ocr: Option<bool>,
    /// Only below this ref
    pub root: Option<String>,
    pub depth: Option<u32>,
    pub interactive_only: bool,
    pub offscreen: bool,
    pub bounds: bool,
    /// Only changes since your last read
    pub diff: bool,
    #[schemars(range(min = 1))]
    pub max_tokens: Option<usize>,
    /// Continue a truncated result
    pub cursor: Option<String>,
    /// Zoom on [x,y,w,h]
    pub region: Option<Vec<f64>>,
    pub state_id: Option<String>,
    /// Draw refs on the screenshot
    pub marks: bool,
    pub grid: bool,
    /// A new .png path
    pub save: Option<String>,
    #[schemars(range(min = 1, max = 600_000))]
    pub timeout_ms: Option<u64>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FindArgs {
    pub window_id: Option<String>,
    pub app: Option<String>,
    pub screen: Option<String>,
    pub file: Option<String>,
    pub name: Option<String>,
    pub role: Option<String>,
    pub value: Option<String>,
    pub id: Option<String>,
    /// Tooltip or help text
    pub description: Option<String>,
    pub exact: bool,
    pub root: Option<String>,
    pub source: FindSource,
    /// A template file
    pub image: Option<String>,
    /// #rrggbb
    pub color: Option<String>,
    #[schemars(range(min = 0, max = 1))]
    pub threshold: Option<f32>,
    pub r#ref: Option<String>,
    pub formulas: bool,
    #[schemars(range(min = 1))]
    pub max_tokens: Option<usize>,
    pub cursor: Option<String>,
    #[schemars(range(min = 1, max = 600_000))]
    pub timeout_ms: Option<u64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FindSource {
    #[default]
    Auto,
    Tree,
    Ocr,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
pub struct SequenceArgs {
    pub window_id: Option<String>,
    pub app: Option<String>,
    /// Each has computer_action's arguments, or action wait, find, observe or launch with that tool's
    #[schemars(length(min = 1, max = 200))]
    pub steps: Vec<Map<String, Value>>,
    pub delivery: Option<Delivery>,
    pub screenshot: Option<bool>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct WaitArgs {
    pub window_id: Option<String>,
    pub app: Option<String>,
    pub until: Option<WaitCondition>,
    pub r#ref: Option<String>,
    /// For until=window, its title or app
    pub name: Option<String>,
    pub role: Option<String>,
    pub value: Option<String>,
    #[schemars(range(max = 86_400_000))]
    pub timeout_ms: Option<u64>,
    #[schemars(range(max = 86_400_000))]
    pub ms: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schemars(rename = "Until")]
pub enum WaitCondition {
    Appears,
    Gone,
    Enabled,
    Value,
    Window,
    Idle,
    Unlocked,
    Checked,
    Unchecked,
    Selected,
    Focused,
    Notification,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LaunchArgs {
    /// Name, id or path
    pub app: Option<String>,
    /// A file or URL
    pub open: Option<String>,
    pub args: Vec<String>,
    pub desktop: Option<String>,
    pub delivery: Delivery,
    #[schemars(range(min = 1, max = 600_000))]
    pub timeout_ms: Option<u64>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct ClipboardArgs {
    pub op: ClipboardOp,
    #[schemars(length(max = 10_000_000))]
    pub text: Option<String>,
    pub files: Option<Vec<String>>,
    /// An image file
    pub image: Option<String>,
    pub desktop: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClipboardOp {
    Read,
    Write,
    Clear,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct DesktopArgs {
    pub op: DesktopOp,
    pub name: Option<String>,
    #[schemars(range(min = 320, max = 7680))]
    pub width: Option<u32>,
    #[schemars(range(min = 240, max = 4320))]
    pub height: Option<u32>,
    /// start: keeps logins under this name
    pub profile: Option<String>,
    /// request_user: what the user should do there, e.g. sign in
    pub message: Option<String>,
    /// Stop despite unsaved work
    #[serde(default)]
    pub force: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DesktopOp {
    Start,
    Stop,
    List,
    RequestUser,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct WorkflowArgs {
    pub op: WorkflowOp,
    pub name: Option<String>,
    /// save: typed values to turn into parameters; run: their new values
    #[serde(default)]
    pub params: Vec<Parameter>,
    /// How many recent actions to save
    #[schemars(range(min = 1, max = 200))]
    pub last: Option<usize>,
    #[schemars(length(min = 1, max = 200))]
    pub steps: Option<Vec<Map<String, Value>>>,
    /// run: first step, from 1
    #[schemars(range(min = 1, max = 200))]
    pub from: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WorkflowOp {
    Save,
    List,
    Show,
    Run,
    Remove,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Parameter {
    pub name: String,
    pub value: String,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct StatusArgs {}
