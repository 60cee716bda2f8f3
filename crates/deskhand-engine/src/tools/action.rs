//! `computer_action`: one action and its result.

use deskhand_core::{ErrorCode, Result};

use super::ToolResult;
use crate::action::ActionExecutor;
use crate::api::{ActionArgs, ActionOutput, DeliveredAction, create_argument_error};
use crate::presenter::{ElementStyle, SnapshotSpan};
use crate::sequence::{ActionStep, ExecutedStep, SequenceRunner};

pub fn run_action(runner: &SequenceRunner, args: ActionArgs) -> Result<ToolResult<ActionOutput>> {
    let (SequenceRunner { locator, presenter, .. }, step) = (runner, ActionStep::try_from(args)?);
    let args = &step.args;
    if args.action.is_press_or_release() {
        return Err(create_argument_error(format!("`action` {} works only inside a sequence", args.action))
            .with_hint("Use computer_sequence."));
    }
    let mut executor = ActionExecutor::new(*locator, runner.histories);
    let result = match executor.execute(&step.request) {
        Err(error) if error.code == ErrorCode::StaleState => {
            let end_state = presenter.create_refreshed_state(
                locator,
                executor.current_window.as_ref(),
                args.screenshot != Some(false),
            );
            return Ok(ToolResult {
                output: ActionOutput { delivery: None, end_state },
                outcome: None,
                error: Some(error),
            });
        }
        result => result?,
    };
    if result.verification_error.is_none() {
        (runner.on_executed)(ExecutedStep::Action(args, &result));
    }
    let window_id = result.target.window().id();
    let delivery = Some(DeliveredAction {
        window_id,
        target: result
            .target
            .index
            .map(|index| presenter.create_element(&result.target.snapshot, index, 0, &ElementStyle::BRIEF)),
        summary: step.summarize(&result),
        have_controls_moved: result.after.has_moved(&result.before),
    });
    let span = SnapshotSpan::from_action(args.action, &result);
    let end_state = presenter.create_action_state(
        locator,
        &span,
        &executor.transients,
        args.screenshot.unwrap_or(args.position().is_some()),
    );
    Ok(ToolResult {
        output: ActionOutput { delivery, end_state },
        outcome: Some(result.outcome),
        error: result.verification_error,
    })
}
