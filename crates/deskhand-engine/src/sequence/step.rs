//! One step, before and after it runs.

use deskhand_core::text::{normalize_for_matching, quote_truncated};
use deskhand_core::{Error, NodeState, Result, Role};
use serde_json::{Map, Value};

use super::validate_wait;
use crate::action::{ActionRequest, ActionResult};
use crate::api::{
    Action, ActionArgs, ActionSummary, FindArgs, LaunchArgs, ObserveArgs, Outcome, WaitArgs, WindowId,
    create_argument_error, parse_arguments,
};
use crate::desktop::WindowRef;
use crate::snapshot::WindowSnapshot;
use crate::tree::{NodeChange, describe_node, diff_trees};

#[derive(Clone)]
pub enum SequenceStep {
    Action(Box<ActionStep>),
    Wait(Box<WaitArgs>),
    Launch(Box<LaunchArgs>),
    Read(Box<ReadStep>),
}

/// A call of `computer_find` or `computer_observe`.
#[derive(Clone)]
pub struct ReadStep {
    pub args: ReadArgs,
    /// The window whose dialogs and content are read, if `args` name none.
    pub default_window_id: Option<String>,
}

#[derive(Clone)]
pub enum ReadArgs {
    Find(FindArgs),
    Observe(ObserveArgs),
}

impl ReadArgs {
    /// Whether the arguments name or imply a window, screen or file.
    pub fn has_source(&self) -> bool {
        match self {
            Self::Find(FindArgs { window_id, app, screen, file, root, cursor, r#ref, .. }) => {
                [window_id, app, screen, file, root, cursor, r#ref].iter().any(|source| source.is_some())
            }
            Self::Observe(ObserveArgs { window_id, app, screen, file, root, cursor, state_id, display, .. }) => {
                [window_id, app, screen, file, root, cursor, state_id].iter().any(|source| source.is_some())
                    || display.is_some()
            }
        }
    }

    pub fn with_window(mut self, id: WindowId) -> Self {
        let (Self::Find(FindArgs { window_id, .. }) | Self::Observe(ObserveArgs { window_id, .. })) = &mut self;
        *window_id = Some(id.to_string());
        self
    }

    pub fn max_tokens(&self) -> Option<usize> {
        let (Self::Find(FindArgs { max_tokens, .. }) | Self::Observe(ObserveArgs { max_tokens, .. })) = self;
        *max_tokens
    }

    pub fn set_max_tokens(&mut self, limit: usize) {
        let (Self::Find(FindArgs { max_tokens, .. }) | Self::Observe(ObserveArgs { max_tokens, .. })) = self;
        *max_tokens = Some(limit);
    }
}

#[derive(Clone)]
pub struct ActionStep {
    /// As the caller gave them, for the summary and the workflow recorder.
    pub args: ActionArgs,
    pub request: ActionRequest,
}

/// A step that succeeded.
pub enum ExecutedStep<'a> {
    Action(&'a ActionArgs, &'a ActionResult),
    /// With the window that was watched.
    Wait(&'a WaitArgs, Option<&'a WindowRef>),
    Launch(&'a LaunchArgs),
}

impl SequenceStep {
    /// Parses and validates the arguments of the tool that `action` names, by default `computer_action`.
    pub fn parse(mut arguments: Map<String, Value>) -> Result<Self> {
        let action = arguments.get("action").and_then(Value::as_str).unwrap_or_default().to_lowercase();
        let mut take_tool_arguments = || {
            arguments.remove("action");
            Value::Object(std::mem::take(&mut arguments))
        };
        let create_read = |args| Self::Read(ReadStep { args, default_window_id: None }.into());
        Ok(match action.as_str() {
            "wait" => {
                let args = parse_arguments(take_tool_arguments())?;
                validate_wait(&args)?;
                Self::Wait(args.into())
            }
            "launch" => match parse_arguments(take_tool_arguments())? {
                LaunchArgs { app: None, open: None, .. } => {
                    return Err(create_argument_error("launch needs `app` or `open`"));
                }
                args => Self::Launch(args.into()),
            },
            "find" => create_read(ReadArgs::Find(parse_arguments(take_tool_arguments())?)),
            "observe" => create_read(ReadArgs::Observe(parse_arguments(take_tool_arguments())?)),
            _ => Self::Action(ActionStep::try_from(parse_arguments::<ActionArgs>(arguments.into())?)?.into()),
        })
    }

    /// Makes `window_id` its window, unless it names or implies one.
    pub fn set_default_window(&mut self, window_id: &str) {
        let (has_window, own_id) = match self {
            Self::Action(step) => (
                step.args.app.is_some() || step.args.r#ref.is_some() || step.args.state_id.is_some(),
                &mut step.request.window_id,
            ),
            Self::Wait(args) => (args.app.is_some() || args.r#ref.is_some(), &mut args.window_id),
            Self::Read(step) => (step.args.has_source(), &mut step.default_window_id),
            Self::Launch(_) => return,
        };
        if !has_window {
            own_id.get_or_insert_with(|| window_id.into());
        }
    }
}

impl TryFrom<ActionArgs> for ActionStep {
    type Error = Error;

    fn try_from(args: ActionArgs) -> Result<Self> {
        Ok(Self { request: ActionRequest::try_from(&args)?, args })
    }
}

impl ActionStep {
    pub fn summarize(&self, result: &ActionResult) -> ActionSummary {
        let (args, target) = (&self.args, result.target.node());
        let mut parts = vec![args.action.to_string()];
        let menu_path = args.value.as_deref().filter(|_| args.action == Action::Menu);
        parts.extend(args.key.as_deref().or(menu_path).map(|text| quote_truncated(text, 80)));
        parts.extend(target.map(describe_node));
        parts.extend(
            result.drag_end.as_ref().and_then(|end| end.node()).map(|end| format!("to {}", describe_node(end))),
        );
        parts.extend(result.route.map(|route| format!("by {route}")));
        let has_given_name = args
            .name
            .as_deref()
            .zip(target)
            .is_none_or(|(name, node)| normalize_for_matching(name) == normalize_for_matching(&node.name));
        let changes_target = |change: &NodeChange, after: &WindowSnapshot| {
            matches!(change, NodeChange::Changed { .. })
                && target.is_some_and(|node| node.key == after.node(change.index()).key)
        };
        let is_in_changes = || {
            result
                .after
                .pair_with(&result.before)
                .any(|(before, after)| diff_trees(before, after).iter().any(|change| changes_target(change, after)))
        };
        // A button such as Save is enabled and disabled again within a sequence, which the net changes do not show.
        let has_become_disabled = target.filter(|node| node.role == Role::Button).is_some_and(|button| {
            let mut nodes = result.after.snapshots.iter().flat_map(|snapshot| snapshot.nodes());
            nodes.any(|node| node.key == button.key && node.is(NodeState::Disabled))
        });
        let is_unexplained = has_become_disabled && result.evidence.is_empty();
        ActionSummary {
            route: result.route.map_or("none".into(), |route| route.to_string()),
            evidence: if is_unexplained { "it is now disabled".into() } else { result.evidence.clone() },
            outcome: result.outcome,
            description: parts.join(" "),
            is_redundant: result.outcome == Outcome::Verified
                && args.verify_text.is_none()
                && has_given_name
                && is_in_changes(),
        }
    }
}
