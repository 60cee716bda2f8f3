//! The arguments of one action, and which of them each action accepts.

use deskhand_core::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{check_at_most_one, create_argument_error};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    #[default]
    Click,
    DoubleClick,
    RightClick,
    MiddleClick,
    MouseMove,
    Drag,
    Scroll,
    ScrollTo,
    Type,
    Key,
    SetValue,
    Select,
    SelectText,
    Check,
    Uncheck,
    Expand,
    Collapse,
    Focus,
    Menu,
    Perform,
    OpenUrl,
    ActivateWindow,
    CloseWindow,
    Minimize,
    Maximize,
    Restore,
    MoveWindow,
    ResizeWindow,
    QuitApp,
    MouseDown,
    MouseUp,
    KeyDown,
    KeyUp,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    #[default]
    Auto,
    Background,
    Foreground,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Direction {
    Up,
    Down,
    Left,
    Right,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Edge {
    Before,
    After,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModelPoint {
    pub x: f64,
    pub y: f64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ActionArgs {
    /// mouse_down/up and key_down/up only in a sequence
    pub action: Action,
    pub window_id: Option<String>,
    pub app: Option<String>,
    pub r#ref: Option<String>,
    /// A label, or a cell such as B7
    pub name: Option<String>,
    pub role: Option<String>,
    /// Text in the target's row or card; name may then be a column header
    pub row: Option<String>,
    pub exact: Option<bool>,
    /// Which match, from 0
    pub index: Option<usize>,
    /// Pixels of the last screenshot or bounds shown
    pub x: Option<f64>,
    pub y: Option<f64>,
    pub state_id: Option<String>,
    /// For type, select_text
    #[schemars(length(max = 100_000))]
    pub text: Option<String>,
    /// A chord: ctrl+s, Return
    pub key: Option<String>,
    /// set_value: content, ISO date, file path; select: option; menu: "File > Save As"; perform: action
    #[schemars(length(max = 100_000))]
    pub value: Option<String>,
    #[schemars(range(min = 1, max = 1000))]
    pub count: Option<u32>,
    pub modifiers: Option<Vec<String>>,
    #[schemars(range(max = 20_000))]
    pub hold_ms: Option<u64>,
    #[schemars(range(max = 20_000))]
    pub duration_ms: Option<u64>,
    pub to_ref: Option<String>,
    pub to_name: Option<String>,
    pub to_edge: Option<Edge>,
    pub to_x: Option<f64>,
    pub to_y: Option<f64>,
    pub to_state_id: Option<String>,
    pub path: Option<Vec<ModelPoint>>,
    pub direction: Option<Direction>,
    /// Wheel notches
    #[schemars(range(min = 1, max = 1000))]
    pub amount: Option<u32>,
    /// Type real key codes
    pub keystrokes: Option<bool>,
    #[schemars(range(min = 1, max = 32_000))]
    pub width: Option<i32>,
    #[schemars(range(min = 1, max = 32_000))]
    pub height: Option<i32>,
    pub force: Option<bool>,
    /// background never takes pointer or focus
    pub delivery: Option<Delivery>,
    /// Text that must be at the target first
    pub expect: Option<String>,
    /// Text that must be in the window first
    pub expect_window: Option<String>,
    /// Text that must newly appear after
    pub verify_text: Option<String>,
    pub screenshot: Option<bool>,
    #[schemars(range(min = 1, max = 600_000))]
    pub timeout_ms: Option<u64>,
}

const COMMON_ARGUMENTS: &str =
    "action window_id app state_id delivery expect expect_window verify_text screenshot timeout_ms";
const TARGET_ARGUMENTS: &str = "ref name role row exact index x y";

/// The names of the arguments that go with an action.
pub fn list_action_arguments(action: &str) -> Vec<&'static str> {
    let specific = serde_json::from_value(action.into()).map(Action::list_specific_arguments).unwrap_or_default();
    COMMON_ARGUMENTS.split(' ').chain(specific).collect()
}

impl Action {
    pub fn is_window_command(self) -> bool {
        use Action::*;
        matches!(
            self,
            ActivateWindow | CloseWindow | Minimize | Maximize | Restore | MoveWindow | ResizeWindow | QuitApp
        )
    }

    /// Whether it only presses, or only releases, a key or button.
    pub fn is_press_or_release(self) -> bool {
        matches!(self, Self::MouseDown | Self::MouseUp | Self::KeyDown | Self::KeyUp)
    }

    /// Whether it goes to the focus when it has no target.
    pub fn is_keyboard(self) -> bool {
        matches!(self, Self::Type | Self::Key | Self::KeyDown | Self::KeyUp)
    }

    fn needs_target(self) -> bool {
        !(self.is_window_command()
            || self.is_keyboard()
            || matches!(self, Self::Scroll | Self::Menu | Self::OpenUrl | Self::MouseUp | Self::SelectText))
    }

    fn list_specific_arguments(self) -> Vec<&'static str> {
        let (required, optional) = self.get_argument_names();
        let target =
            if self.is_window_command() || matches!(self, Self::Menu | Self::OpenUrl) { "" } else { TARGET_ARGUMENTS };
        [required, optional, target].into_iter().flat_map(str::split_whitespace).collect()
    }

    /// The required and the optional arguments that are specific to this action.
    pub fn get_argument_names(self) -> (&'static str, &'static str) {
        use Action::*;
        match self {
            Click | DoubleClick | RightClick | MiddleClick => ("", "count modifiers hold_ms"),
            MouseMove => ("", "duration_ms"),
            Drag => ("", "to_ref to_name to_edge to_x to_y to_state_id path duration_ms modifiers hold_ms"),
            Scroll => ("direction", "amount modifiers"),
            Type => ("text", "keystrokes"),
            Key => ("key", "count hold_ms modifiers"),
            KeyDown | KeyUp => ("key", ""),
            SetValue | Menu | Perform | OpenUrl => ("value", ""),
            Select | MouseDown | MouseUp => ("", "value"),
            SelectText => ("text", ""),
            MoveWindow => ("x y", ""),
            ResizeWindow => ("width height", ""),
            QuitApp | CloseWindow => ("", "force"),
            ScrollTo | Check | Uncheck | Expand | Collapse | Focus => ("", ""),
            ActivateWindow | Minimize | Maximize | Restore => ("", ""),
        }
    }
}

impl ActionArgs {
    pub fn has_name(&self) -> bool {
        self.name.is_some() || self.role.is_some()
    }

    pub fn position(&self) -> Option<ModelPoint> {
        Some(ModelPoint { x: self.x?, y: self.y? }).filter(|_| !self.action.is_window_command())
    }

    pub fn has_target(&self) -> bool {
        self.r#ref.is_some() || self.has_name() || self.position().is_some()
    }

    /// Rejects arguments that are missing, that conflict, or that this action would silently ignore.
    pub fn validate(&self) -> Result<()> {
        let action = self.action;
        let (required, _) = action.get_argument_names();
        let specific = action.list_specific_arguments();
        let given = serde_json::json!(self);
        for (name, value) in given.as_object().into_iter().flatten() {
            let is_unset = value.is_null() || *value == false || value.as_array().is_some_and(Vec::is_empty);
            if !is_unset
                && !specific.contains(&name.as_str())
                && !COMMON_ARGUMENTS.split(' ').any(|common| common == name)
            {
                let accepted = if specific.is_empty() { "only a window".to_owned() } else { specific.join(", ") };
                return Err(create_argument_error(format!(
                    "`{name}` does not go with {action}, which takes {accepted}"
                )));
            }
        }
        if let Some(missing) = required.split_whitespace().find(|name| given[name].is_null()) {
            return Err(create_argument_error(format!("{action} needs `{missing}`")));
        }
        for (x, y) in [("x", "y"), ("to_x", "to_y")] {
            if given[x].is_null() != given[y].is_null() {
                return Err(create_argument_error(format!("`{x}` and `{y}` go together")));
            }
        }
        check_at_most_one(&[
            ("ref", self.r#ref.is_some()),
            ("name", self.has_name()),
            ("x", self.position().is_some()),
        ])?;
        if self.row.is_some() && !self.has_name() {
            return Err(create_argument_error("`row` needs `name` or `role`"));
        }
        if action.needs_target() && !self.has_target() {
            return Err(create_argument_error(format!(
                "{action} needs a target: `ref`, `name`, `role`, or `x` and `y`"
            )));
        }
        let ends =
            [("to_ref", self.to_ref.is_some()), ("to_name", self.to_name.is_some()), ("to_x", self.to_x.is_some())];
        let has_path = self.path.as_ref().is_some_and(|path| !path.is_empty());
        if action == Action::Drag && !has_path && ends.iter().all(|(_, given)| !given) {
            return Err(create_argument_error("drag needs an end: `to_ref`, `to_name`, `to_x` and `to_y`, or `path`"));
        }
        check_at_most_one(&ends)
    }
}
