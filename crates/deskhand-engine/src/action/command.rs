//! The typed form of an action's flat arguments.

use std::time::Duration;

use deskhand_core::{Chord, Error, MouseButton, Result, TextInputMode, WindowCommand, point2, size2};

use crate::api::{Action, ActionArgs, Delivery, Direction, Edge, ModelPoint, create_argument_error};
use crate::locator::ResolvedTarget;
use crate::tree::ElementQuery;

const MAX_CLICK_COUNT: u32 = 3;
const DEFAULT_WHEEL_NOTCHES: u32 = 3;
const MAX_MENU_DEPTH: usize = 8;

#[derive(Clone)]
pub struct ActionRequest {
    pub command: ActionCommand,
    pub window_id: Option<String>,
    pub app: Option<String>,
    pub state_id: Option<String>,
    /// `None` for the window as a whole, or its focused control.
    pub target: Option<TargetSelector>,
    pub delivery: Delivery,
    /// Text that must be at the target before the action.
    pub expect: Option<String>,
    /// Text that must be in the window before the action.
    pub expect_window: Option<String>,
    /// Text that must newly appear after the action.
    pub verify_text: Option<String>,
    pub timeout_ms: Option<u64>,
}

#[derive(Clone)]
pub enum TargetSelector {
    Ref(String),
    Name {
        query: ElementQuery,
        match_index: Option<usize>,
    },
    Point {
        point: ModelPoint,
        state_id: Option<String>,
    },
    /// Found beforehand, as by a workflow replay. It is read again once the input lock is held.
    Resolved(ResolvedTarget),
}

/// Which half of a key or button stroke to send.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StrokePhase {
    Press,
    Release,
}

#[derive(Clone)]
pub struct DragCommand {
    pub end: TargetSelector,
    /// The side of the end at which the dragged item is inserted.
    pub edge: Option<Edge>,
    /// The points that the drag passes, in the request's state.
    pub waypoints: Vec<ModelPoint>,
    pub hold: Option<Duration>,
    pub duration: Option<Duration>,
    pub modifiers: Vec<Chord>,
}

#[derive(Clone)]
pub enum ActionCommand {
    Click {
        button: MouseButton,
        count: u32,
        hold: Option<Duration>,
        modifiers: Vec<Chord>,
    },
    Hover {
        duration: Option<Duration>,
    },
    Button {
        button: MouseButton,
        phase: StrokePhase,
    },
    Drag(Box<DragCommand>),
    /// In wheel notches; positive is right and down.
    Scroll {
        right: i32,
        down: i32,
        modifiers: Vec<Chord>,
    },
    Type {
        text: String,
        mode: TextInputMode,
    },
    /// Without a `phase`, whole strokes.
    Key {
        chord: Chord,
        phase: Option<StrokePhase>,
        count: u32,
        hold: Option<Duration>,
    },
    SetValue(String),
    /// Selects an option of the target, or the target itself.
    Select(Option<String>),
    SelectText {
        text: String,
        occurrence: Option<usize>,
    },
    SetChecked(bool),
    SetExpanded(bool),
    Focus,
    ScrollTo,
    Perform(String),
    /// A path that is never empty.
    Menu(Vec<String>),
    /// An `http` or `https` URL.
    OpenUrl(String),
    Window(WindowCommand),
    /// Sends the command to every main window of the app.
    QuitApp(WindowCommand),
}

impl ActionCommand {
    pub fn is_window_command(&self) -> bool {
        matches!(self, Self::Window(_) | Self::QuitApp(_))
    }

    /// Whether it goes to the focused control when it has no target.
    pub fn is_keyboard(&self) -> bool {
        matches!(self, Self::Type { .. } | Self::Key { .. })
    }

    /// Whether a name should match a field before any other control.
    pub fn prefers_field(&self) -> bool {
        matches!(self, Self::Type { .. } | Self::SetValue(_) | Self::Select(_) | Self::SelectText { .. })
    }
}

impl TryFrom<&ActionArgs> for ActionRequest {
    type Error = Error;

    fn try_from(args: &ActionArgs) -> Result<Self> {
        args.validate()?;
        let target = if let Some(text) = &args.r#ref {
            Some(TargetSelector::Ref(text.clone()))
        } else if args.has_name() {
            let query = ElementQuery::new(args.name.as_deref(), args.role.as_deref(), args.exact == Some(true))?;
            let query = ElementQuery { row: args.row.clone(), ..query };
            // For select_text, `index` counts occurrences of the text.
            Some(TargetSelector::Name { query, match_index: args.index.filter(|_| args.action != Action::SelectText) })
        } else {
            args.position().map(|point| TargetSelector::Point { point, state_id: args.state_id.clone() })
        };
        let ActionArgs { window_id, app, state_id, expect, expect_window, verify_text, timeout_ms, .. } = args.clone();
        let (command, delivery) = (parse_command(args)?, args.delivery.unwrap_or_default());
        Ok(Self { command, window_id, app, state_id, target, delivery, expect, expect_window, verify_text, timeout_ms })
    }
}

fn parse_command(args: &ActionArgs) -> Result<ActionCommand> {
    use ActionCommand as Command;
    let hold = args.hold_ms.filter(|&ms| ms > 0).map(Duration::from_millis);
    let duration = args.duration_ms.map(Duration::from_millis);
    let (text, value) = (|| require("text", args.text.as_deref()), || require("value", args.value.as_deref()));
    let close = if args.force == Some(true) { WindowCommand::Kill } else { WindowCommand::Close };
    let click = |button, default_count| match args.count.unwrap_or(default_count) {
        count @ ..=MAX_CLICK_COUNT => Ok(Command::Click { button, count, hold, modifiers: parse_modifiers(args)? }),
        _ => Err(create_argument_error(format!("`count` of a click is at most {MAX_CLICK_COUNT}"))
            .with_hint("Use a sequence for more.")),
    };
    let key = |phase| {
        let names: Vec<&str> = args.modifiers.iter().flatten().chain(&args.key).map(String::as_str).collect();
        names.join("+").parse().map(|chord| Command::Key { chord, phase, count: args.count.unwrap_or(1), hold })
    };
    Ok(match args.action {
        Action::Click => click(MouseButton::Left, 1)?,
        Action::DoubleClick => click(MouseButton::Left, 2)?,
        Action::RightClick => click(MouseButton::Right, 1)?,
        Action::MiddleClick => click(MouseButton::Middle, 1)?,
        Action::MouseMove => Command::Hover { duration },
        Action::MouseDown => Command::Button { button: parse_button(args)?, phase: StrokePhase::Press },
        Action::MouseUp => Command::Button { button: parse_button(args)?, phase: StrokePhase::Release },
        Action::Drag => {
            let mut waypoints = args.path.clone().unwrap_or_default();
            let (end, hold) = (parse_drag_end(args, &mut waypoints)?, args.hold_ms.map(Duration::from_millis));
            if args.to_edge.is_some() && matches!(end, TargetSelector::Point { .. }) {
                return Err(create_argument_error("`to_edge` needs `to_ref` or `to_name`"));
            }
            let (edge, modifiers) = (args.to_edge, parse_modifiers(args)?);
            Command::Drag(Box::new(DragCommand { end, edge, waypoints, hold, duration, modifiers }))
        }
        Action::Scroll => {
            let notches = args.amount.unwrap_or(DEFAULT_WHEEL_NOTCHES) as i32;
            let (right, down) = match require("direction", args.direction)? {
                Direction::Up => (0, -notches),
                Direction::Down => (0, notches),
                Direction::Left => (-notches, 0),
                Direction::Right => (notches, 0),
            };
            Command::Scroll { right, down, modifiers: parse_modifiers(args)? }
        }
        Action::Type => {
            let mode = if args.keystrokes == Some(true) { TextInputMode::Keystrokes } else { TextInputMode::Unicode };
            Command::Type { text: parse_text("text", text()?)?, mode }
        }
        Action::Key => key(None)?,
        Action::KeyDown => key(Some(StrokePhase::Press))?,
        Action::KeyUp => key(Some(StrokePhase::Release))?,
        Action::SetValue => Command::SetValue(parse_text("value", value()?)?),
        Action::Select => Command::Select(args.value.clone()),
        Action::SelectText => Command::SelectText { text: text()?.into(), occurrence: args.index },
        Action::Check | Action::Uncheck => Command::SetChecked(args.action == Action::Check),
        Action::Expand | Action::Collapse => Command::SetExpanded(args.action == Action::Expand),
        Action::Focus => Command::Focus,
        Action::ScrollTo => Command::ScrollTo,
        Action::Perform => Command::Perform(value()?.into()),
        Action::Menu => Command::Menu(parse_menu_path(value()?)?),
        Action::OpenUrl => Command::OpenUrl(parse_web_url(value()?)?),
        Action::ActivateWindow => Command::Window(WindowCommand::Activate),
        Action::Minimize => Command::Window(WindowCommand::Minimize),
        Action::Maximize => Command::Window(WindowCommand::Maximize),
        Action::Restore => Command::Window(WindowCommand::Restore),
        Action::MoveWindow => {
            Command::Window(WindowCommand::Move(point2(require("x", args.x)?, require("y", args.y)?).round().to_i32()))
        }
        Action::ResizeWindow => Command::Window(WindowCommand::Resize(size2(
            require("width", args.width)?,
            require("height", args.height)?,
        ))),
        Action::CloseWindow => Command::Window(close),
        Action::QuitApp => Command::QuitApp(close),
    })
}

fn require<T>(argument: &str, value: Option<T>) -> Result<T> {
    value.ok_or_else(|| create_argument_error(format!("`{argument}` is required")))
}

/// Converts each line break to `\n`, and rejects control characters other than that and the tab.
fn parse_text(argument: &str, text: &str) -> Result<String> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    match text.chars().find(|&c| c.is_control() && !matches!(c, '\n' | '\t')) {
        Some(c) => Err(create_argument_error(format!("`{argument}` has the control character {c:?}"))
            .with_hint("Use the key action.")),
        None => Ok(text),
    }
}

fn parse_modifiers(args: &ActionArgs) -> Result<Vec<Chord>> {
    let parse_modifier = |name: &String| match name.parse::<Chord>()? {
        chord if chord.key.is_modifier() => Ok(chord),
        chord => Err(create_argument_error(format!("`modifiers` takes ctrl, shift, alt and cmd, not {chord}"))),
    };
    args.modifiers.iter().flatten().map(parse_modifier).collect()
}

fn parse_button(args: &ActionArgs) -> Result<MouseButton> {
    match args.value.as_deref().map(str::to_lowercase).as_deref() {
        None | Some("left") => Ok(MouseButton::Left),
        Some("middle") => Ok(MouseButton::Middle),
        Some("right") => Ok(MouseButton::Right),
        Some(_) => Err(create_argument_error("`value` must be the button: left, middle or right")),
    }
}

/// Without another end, the last of `waypoints` is removed and becomes the end.
fn parse_drag_end(args: &ActionArgs, waypoints: &mut Vec<ModelPoint>) -> Result<TargetSelector> {
    if let Some(text) = &args.to_ref {
        return Ok(TargetSelector::Ref(text.clone()));
    }
    if let Some(name) = &args.to_name {
        let query = ElementQuery { exact: args.exact == Some(true), ..ElementQuery::named(name) };
        return Ok(TargetSelector::Name { query, match_index: None });
    }
    let point = args.to_x.zip(args.to_y).map(|(x, y)| ModelPoint { x, y }).or_else(|| waypoints.pop());
    Ok(TargetSelector::Point {
        point: require("to_x", point)?,
        state_id: args.to_state_id.clone().or(args.state_id.clone()),
    })
}

fn parse_web_url(url: &str) -> Result<String> {
    let url = url.trim();
    let is_web_url =
        |(scheme, rest): (&str, &str)| matches!(&*scheme.to_lowercase(), "http" | "https") && !rest.is_empty();
    if url.contains(char::is_control) || !url.split_once("://").is_some_and(is_web_url) {
        return Err(create_argument_error("`value` must be one URL that starts with http:// or https://")
            .with_hint("computer_launch_app opens files and other URLs."));
    }
    Ok(url.replace(' ', "%20"))
}

fn parse_menu_path(path: &str) -> Result<Vec<String>> {
    let path = path.replace("->", ">");
    let names: Vec<String> =
        path.split(['>', '→', '›', '＞']).map(str::trim).filter(|name| !name.is_empty()).map(Into::into).collect();
    if !(1..=MAX_MENU_DEPTH).contains(&names.len()) {
        return Err(create_argument_error("`value` must be a menu path such as \"File > Save As\""));
    }
    Ok(names)
}
