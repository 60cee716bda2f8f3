//! The tools, defined once. MCP, the CLI and the plugin all derive from this list.

use serde::Serialize;
use serde_json::Value;

use super::arguments::*;
use super::create_schema;

#[derive(Debug, Clone, Serialize)]
pub struct ToolSpec {
    pub name: &'static str,
    pub description: &'static str,
    pub input_schema: Value,
    pub read_only: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
pub enum Tool {
    #[strum(serialize = "computer_list_windows")]
    ListWindows,
    #[strum(serialize = "computer_observe")]
    Observe,
    #[strum(serialize = "computer_find")]
    Find,
    #[strum(serialize = "computer_action")]
    Action,
    #[strum(serialize = "computer_sequence")]
    Sequence,
    #[strum(serialize = "computer_wait")]
    Wait,
    #[strum(serialize = "computer_launch_app")]
    LaunchApp,
    #[strum(serialize = "computer_clipboard")]
    Clipboard,
    #[strum(serialize = "computer_desktop")]
    Desktop,
    #[strum(serialize = "computer_workflow")]
    Workflow,
    #[strum(serialize = "computer_status")]
    Status,
}

impl Tool {
    pub fn is_read_only(self) -> bool {
        matches!(self, Self::ListWindows | Self::Observe | Self::Find | Self::Wait | Self::Status)
    }

    fn create_spec(self) -> ToolSpec {
        let (input_schema, description) = match self {
            Self::ListWindows => (create_schema::<ListWindowsArgs>(), "List open windows, front to back."),
            Self::Observe => (
                create_schema::<ObserveArgs>(),
                "Read a window's controls and text, with a ref (e12) for each control. A window without a tree is \
                 captured and read by OCR. Defaults to your last window.",
            ),
            Self::Find => (
                create_schema::<FindArgs>(),
                "Search a window, off-screen content too, by name, role, value, image or color. With ref, or a range \
                 as name (A1:D20): read all of it. With only a window: read its document.",
            ),
            Self::Action => (
                create_schema::<ActionArgs>(),
                "Act on a ref, or in window_id on a name, role or x,y. Waits for the app and returns what changed, so \
                 do not observe after. Outcomes: verified (read back), sent (judge by the changes), not_sent; after \
                 mismatch or uncertain, look before retrying. Without a target, type and key go to that window's focus.",
            ),
            Self::Sequence => (
                create_schema::<SequenceArgs>(),
                "Run several actions in one call, stopping at the first failure. Names resolve as each step runs, \
                 also in dialogs and menus opened on the way. optional: true skips an absent target.",
            ),
            Self::Wait => {
                (create_schema::<WaitArgs>(), "Wait for a condition, or just ms. A new dialog ends the wait.")
            }
            Self::LaunchApp => (
                create_schema::<LaunchArgs>(),
                "Start an app or open a file or URL. Returns the new window's controls.",
            ),
            Self::Clipboard => (create_schema::<ClipboardArgs>(), "Read, write or clear the clipboard."),
            Self::Desktop => (
                create_schema::<DesktopArgs>(),
                "Isolated desktops, where you work without touching the user's screen. Start one, then launch \
                 apps with desktop=its name.",
            ),
            Self::Workflow => {
                (create_schema::<WorkflowArgs>(), "Save your last successful actions under a name, and replay them.")
            }
            Self::Status => {
                (create_schema::<StatusArgs>(), "What works on this machine, how to fix the rest, and the policy.")
            }
        };
        ToolSpec { name: self.into(), description, input_schema, read_only: self.is_read_only() }
    }
}

pub fn list_tools() -> Vec<ToolSpec> {
    <Tool as strum::VariantArray>::VARIANTS.iter().map(|tool| tool.create_spec()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_flat(schema: &Value) {
        assert!(schema["type"].is_string(), "{schema}");
        for banned in ["$ref", "$defs", "oneOf", "anyOf", "allOf"] {
            assert!(schema.get(banned).is_none(), "{schema}");
        }
        if schema["type"] == "array" {
            assert_flat(&schema["items"]);
        }
        schema["properties"].as_object().into_iter().flatten().for_each(|(_, property)| assert_flat(property));
    }

    #[test]
    fn schemas_are_flat_objects() {
        for tool in list_tools() {
            assert_eq!(tool.input_schema["type"], "object");
            assert_flat(&tool.input_schema);
        }
    }
}
