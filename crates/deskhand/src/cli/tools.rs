//! The commands that call a tool. Flags are derived from the tool's schema; the table adds names, positional arguments
//! and examples.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use clap::{Arg, ArgAction, ArgMatches, Command};
use deskhand_engine::{ToolSpec, list_action_arguments, list_tools};
use serde_json::{Map, Value};

use super::context::{CliContext, UsageError};
use super::positional_arguments::PositionalArgument::{self, *};
use super::positional_arguments::is_id;
use super::{flags, print_output};
use crate::daemon::client;
use crate::server::call_runner::block_on;
use crate::server::json_lines::protocol::ReplyMessage;

static TOOL_CATALOG: LazyLock<Vec<ToolSpec>> = LazyLock::new(list_tools);

const ACTION_TOOL: &str = "computer_action";
const POSITIONALS_ID: &str = "operands";
const WINDOW_FLAG: &str = "window";

pub struct ToolCommand {
    name: &'static str,
    tool: &'static str,
    positionals: &'static [PositionalArgument],
    about: &'static str,
    example: &'static str,
}

const fn define_tool_command(
    name: &'static str,
    tool: &'static str,
    positionals: &'static [PositionalArgument],
    about: &'static str,
    example: &'static str,
) -> ToolCommand {
    ToolCommand { name, tool, positionals, about, example }
}

const fn define_action_command(
    name: &'static str,
    positionals: &'static [PositionalArgument],
    about: &'static str,
    example: &'static str,
) -> ToolCommand {
    define_tool_command(name, ACTION_TOOL, positionals, about, example)
}

#[rustfmt::skip]
pub const COMMANDS: &[ToolCommand] = &[
    define_tool_command("windows", "computer_list_windows", &[Named("app")], "List the open windows, front to back", "--include displays"),
    define_tool_command("observe", "computer_observe", &[WindowOrRef], "Read a window's controls and text, or take a screenshot", "w3 --screenshot"),
    define_tool_command("find", "computer_find", &[Element], "Search a window, or read one element whole", "-w w3 Save --role button"),
    define_tool_command("launch", "computer_launch_app", &[Named("app"), Named("open")], "Start an app, or open a file or URL", "mousepad notes.txt"),
    define_action_command("click", &[Target], "Click a control or a point", "-w w3 Save"),
    define_action_command("double-click", &[Target], "Click twice", "e41"),
    define_action_command("right-click", &[Target], "Open a context menu", "120,340"),
    define_action_command("middle-click", &[Target], "Click the middle button", "e41"),
    define_action_command("type", &[Target, Named("text")], "Insert text at the caret of the target, or of the focus", "e9 \"你好, world\""),
    define_action_command("key", &[Target, Named("key")], "Press a key or a chord", "-w w3 ctrl+s"),
    define_action_command("set-value", &[Target, Named("value")], "Replace a control's content", "-w w3 Name notes.txt"),
    define_action_command("select", &[Target, Named("value")], "Pick an option of a list or combo box", "-w w3 Country Norway"),
    define_action_command("select-text", &[Target, Named("text")], "Select text inside a control", "e9 world"),
    define_action_command("check", &[Target], "Check a checkbox", "-w w3 \"Word wrap\""),
    define_action_command("uncheck", &[Target], "Uncheck a checkbox", "e12"),
    define_action_command("expand", &[Target], "Open a node or a combo box", "e12"),
    define_action_command("collapse", &[Target], "Close a node or a combo box", "e12"),
    define_action_command("focus", &[Target], "Give a control the keyboard focus", "e9"),
    define_action_command("menu", &[Named("value")], "Pick a menu item by its path", "-w w3 \"File > Save As\""),
    define_action_command("perform", &[Target, Named("value")], "Do one of the actions that `find REF` lists", "e12 increment"),
    define_action_command("open-url", &[Named("value")], "Load a URL in a browser's window", "-w w3 https://example.com/"),
    define_action_command("scroll", &[Target, Named("direction")], "Scroll with the mouse wheel", "-w w3 down --amount 5"),
    define_action_command("scroll-to", &[Target], "Bring a control into view", "e77"),
    define_action_command("mouse-move", &[Target], "Move the pointer, to hover", "e41"),
    define_action_command("drag", &[Target, Destination], "Drag from one position to another", "e41 300,200"),
    define_action_command("activate-window", &[Window], "Bring a window to the front", "w3"),
    define_action_command("close-window", &[Window], "Close a window", "w3"),
    define_action_command("minimize", &[Window], "Minimize a window", "w3"),
    define_action_command("maximize", &[Window], "Maximize a window", "w3"),
    define_action_command("restore", &[Window], "Undo minimize or maximize", "w3"),
    define_action_command("move-window", &[Window, NumberPair("X,Y", "x", "y")], "Move a window", "w3 100,50"),
    define_action_command("resize-window", &[Window, NumberPair("WxH", "width", "height")], "Resize a window", "w3 1200x800"),
    define_action_command("quit-app", &[Window], "Quit a window's app", "mousepad"),
    define_tool_command("sequence", "computer_sequence", &[Named("steps")], "Run several actions, given as JSON (- reads standard input)",
        r#"-w w3 '[{"action": "type", "text": "Hi"}, {"action": "key", "key": "ctrl+s"}]'"#),
    define_tool_command("wait", "computer_wait", &[Condition, Element], "Wait for a condition, or for a time", "-w w3 appears Done --timeout-ms 20000"),
    define_tool_command("clipboard", "computer_clipboard", &[Named("op"), Named("text")], "Read, write or clear the clipboard", "write \"Hello\""),
    define_tool_command("desktop", "computer_desktop", &[Named("op"), Named("name")], "Start, stop or list isolated desktops, or hand one to the user", "start work"),
    define_tool_command("workflow", "computer_workflow", &[Named("op"), Named("name")], "Save recent actions under a name, and replay them", "run report --params month=May"),
    define_tool_command("status", "computer_status", &[], "Show the platform, its capabilities and the policy in force", "--json"),
];

pub fn add_commands(root: Command, needs_flags: impl Fn(&str) -> bool) -> Command {
    COMMANDS.iter().enumerate().fold(root, |root, (order, entry)| {
        let configure_command = |command: Command| {
            let extra = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let extra = extra.split_once('\n').map(|(_, lines)| format!("\n{lines}")).unwrap_or_default();
            let mut command = command
                .about(entry.about)
                .after_help(format!("Example:\n  deskhand {} {}{extra}", entry.name, entry.example))
                .display_order(order);
            if entry.name.contains('-') {
                command = command.alias(entry.action_name());
            }
            if needs_flags(entry.name) { entry.add_flags(command) } else { command }
        };
        match root.find_subcommand(entry.name) {
            Some(_) => root.mut_subcommand(entry.name, |extended| {
                configure_command(extended.subcommand_required(false).args_conflicts_with_subcommands(true))
            }),
            None => root.subcommand(configure_command(Command::new(entry.name))),
        }
    })
}

pub fn find_tool_command(matches: &ArgMatches) -> Option<(&'static ToolCommand, &ArgMatches)> {
    let (name, matches) = matches.subcommand().filter(|(_, matches)| matches.subcommand().is_none())?;
    Some((COMMANDS.iter().find(|command| command.name == name)?, matches))
}

impl ToolCommand {
    fn action_name(&self) -> String {
        self.name.replace('-', "_")
    }

    fn properties(&self) -> &'static Value {
        let spec = TOOL_CATALOG.iter().find(|spec| spec.name == self.tool);
        spec.map_or(&Value::Null, |spec| &spec.input_schema["properties"])
    }

    fn flags(&self) -> impl Iterator<Item = (&'static String, &'static Value)> {
        self.properties().as_object().into_iter().flatten().filter(|(name, _)| *name != "action")
    }

    fn accepts_window(&self) -> bool {
        self.properties().get("window_id").is_some()
    }

    fn add_flags(&self, mut command: Command) -> Command {
        if self.accepts_window() {
            let help = "The window: its id (w3), or an app or part of a title";
            command = command.arg(Arg::new(WINDOW_FLAG).short('w').long(WINDOW_FLAG).value_name("WINDOW").help(help));
        }
        let accepted_names = list_action_arguments(&self.action_name());
        for (name, schema) in self.flags() {
            let is_hidden = self.tool == ACTION_TOOL && !accepted_names.contains(&name.as_str());
            command = command.args(flags::create_flags(name, schema, is_hidden));
        }
        if self.positionals.is_empty() {
            return command;
        }
        let labels: Vec<String> = self.positionals.iter().map(|positional| positional.format_label()).collect();
        let help = |(positional, label): (&PositionalArgument, &String)| {
            format!("{label}: {}", positional.format_help(self.properties()))
        };
        let help = self.positionals.iter().zip(&labels).map(help).collect::<Vec<_>>().join("\n");
        let positionals = Arg::new(POSITIONALS_ID).action(ArgAction::Append).value_name(labels.join("] [")).help(help);
        command.arg(positionals.allow_negative_numbers(true))
    }

    pub fn build_arguments(&self, matches: &ArgMatches) -> Result<Value> {
        let mut arguments = Map::new();
        if self.tool == ACTION_TOOL {
            arguments.insert("action".into(), self.action_name().into());
        }
        for (name, schema) in self.flags() {
            arguments.extend(flags::read_flag(name, schema, matches)?.map(|value| (name.clone(), value)));
        }

        let mut values: Vec<&String> =
            matches.try_get_many(POSITIONALS_ID).ok().flatten().into_iter().flatten().collect();
        let mut window = matches.try_get_one::<String>(WINDOW_FLAG).ok().flatten();
        // `click w3 Save` is `click -w w3 Save`.
        let lacks_window = window.is_none() && !["window_id", "app"].iter().any(|name| arguments.contains_key(*name));
        if self.accepts_window() && lacks_window && values.len() > 1 && is_id('w', values[0]) {
            window = Some(values.remove(0));
        }
        let mut positionals = self.positionals.to_vec();
        if let Some(extra_value) = values.get(positionals.len()) {
            bail!(UsageError(format!(
                "{extra_value:?} is one argument too many; put quotes around text that has spaces"
            )));
        }
        // `type TEXT` and `drag --ref e1 TO` omit the target. `select TARGET` omits the value.
        if let ([Target | Window, last], [_]) = (self.positionals, &values[..]) {
            let has_any = |names: &[&str]| names.iter().any(|name| arguments.contains_key(*name));
            let has_first = has_any(&["ref", "name", "role", "x"]);
            let is_last = match *last {
                Named(name) => !has_any(&[name]) && (has_first || name != "value"),
                NumberPair(_, name, _) => !has_any(&[name]),
                _ => has_first,
            };
            positionals.drain(..usize::from(is_last));
        }
        for (positional, text) in positionals.into_iter().zip(values).chain(window.map(|text| (Window, text))) {
            let Value::Object(parsed) = positional.parse(text, self.properties())? else { continue };
            for (name, value) in parsed {
                if arguments.insert(name.clone(), value).is_some() {
                    bail!(UsageError(format!("{name} is given twice, once as {text:?}")));
                }
            }
        }
        Ok(arguments.into())
    }

    pub fn run(&self, matches: &ArgMatches, context: &CliContext) -> Result<i32> {
        call_and_print(self.tool, self.build_arguments(matches)?, context)
    }
}

#[derive(clap::Args)]
pub struct CallArguments {
    /// The tool's name, with or without computer_
    tool: String,
    /// Its arguments as a JSON object; - reads standard input
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
}

pub fn run_call(CallArguments { tool, arguments }: CallArguments, context: &CliContext) -> Result<i32> {
    let tool = if tool.starts_with("computer_") { tool } else { format!("computer_{tool}") };
    call_and_print(&tool, flags::parse_json_argument(&arguments)?, context)
}

fn call_and_print(tool: &str, arguments: Value, context: &CliContext) -> Result<i32> {
    let ReplyMessage { mut envelope, mut text, images, .. } = block_on(client::call_tool(tool, arguments, context))?;
    for image in images {
        let Some(path) = image.path else { continue };
        text += &format!("\npicture: {}", path.display());
        let screenshot = &mut envelope["data"]["screenshot"];
        if screenshot.is_null() {
            *screenshot = serde_json::json!({"width": image.width, "height": image.height});
        }
        screenshot["path"] = path.to_string_lossy().into();
    }
    print_output(&if context.json { envelope.to_string() } else { text })?;
    Ok(i32::from(envelope["ok"] != true))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse_command_line(line: &str) -> Result<Value> {
        let values = shlex::split(&format!("deskhand {line}")).unwrap();
        let values = flags::join_boolean_values(values.into_iter().map(Into::into));
        let matches = crate::cli::build_root_command(|_| true).try_get_matches_from(values)?;
        let (command, matches) = find_tool_command(&matches).unwrap();
        command.build_arguments(matches)
    }

    #[test]
    fn positionals_and_flags_become_tool_arguments() {
        for (line, expected) in [
            ("click e41 --count 3", json!({"action": "click", "ref": "e41", "count": 3})),
            ("click 10,20.5", json!({"action": "click", "x": 10, "y": 20.5})),
            ("double_click -w w3 E4", json!({"action": "double_click", "window_id": "w3", "name": "E4"})),
            ("type -w 记事本 e41", json!({"action": "type", "app": "记事本", "text": "e41"})),
            ("type e9 --text --x", json!({"action": "type", "ref": "e9", "text": "--x"})),
            ("set-value e9 --json ''", json!({"action": "set_value", "ref": "e9", "value": ""})),
            ("set-value --name Age -5", json!({"action": "set_value", "name": "Age", "value": "-5"})),
            ("select e9", json!({"action": "select", "ref": "e9"})),
            (
                "drag e1 --path 1,2 --path 3,4",
                json!({"action": "drag", "ref": "e1", "path": [{"x": 1, "y": 2}, {"x": 3, "y": 4}]}),
            ),
            (
                "resize-window -w w3 640x480",
                json!({"action": "resize_window", "window_id": "w3", "width": 640, "height": 480}),
            ),
            (
                "observe --no-tree --region 1,2,3,4 w3",
                json!({"window_id": "w3", "tree": false, "region": [1, 2, 3, 4]}),
            ),
            (
                "type w3 hi --screenshot false",
                json!({"action": "type", "window_id": "w3", "text": "hi", "screenshot": false}),
            ),
            (
                "type -w a --exact -- w3 true",
                json!({"action": "type", "app": "a", "exact": true, "name": "w3", "text": "true"}),
            ),
            ("move-window w3 1,2", json!({"action": "move_window", "window_id": "w3", "x": 1, "y": 2})),
            ("wait 500", json!({"ms": 500})),
            ("launch gimp --args -n --args a,b", json!({"app": "gimp", "args": ["-n", "a,b"]})),
            (
                "workflow save a --params 'q=1,b=2'",
                json!({"op": "save", "name": "a", "params": [{"name": "q", "value": "1,b=2"}]}),
            ),
        ] {
            assert_eq!(parse_command_line(line).unwrap(), expected, "{line}");
        }
    }

    #[test]
    fn usage_errors_state_the_cause() {
        for (line, expected_text) in
            [("click Save As", "quotes"), ("click e1 --ref e2", "twice"), ("click --x left", "number")]
        {
            assert!(parse_command_line(line).unwrap_err().to_string().contains(expected_text), "{line}");
        }
    }

    #[test]
    fn every_tool_and_action_has_a_command_except_press_and_release() {
        assert!(TOOL_CATALOG.iter().all(|spec| COMMANDS.iter().any(|command| command.tool == spec.name)));
        let click = COMMANDS.iter().find(|command| command.tool == ACTION_TOOL).unwrap();
        for action in flags::list_choices(&click.properties()["action"]) {
            let is_press_or_release = action.ends_with("_down") || action.ends_with("_up");
            assert_eq!(
                COMMANDS.iter().any(|command| command.action_name() == action),
                !is_press_or_release,
                "{action}"
            );
        }
    }
}
