//! `computer_sequence`: several actions, waits, launches and reads in one call.

use deskhand_core::{Error, ErrorCode, Result, WindowKind};
use deskhand_policy::Operation;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::ToolResult;
use crate::api::{Action, SequenceArgs, SequenceOutput, WindowId, create_argument_error, parse_arguments};
use crate::call::CallContext;
use crate::desktop::WindowRef;
use crate::locator::FocusInput;
use crate::sequence::{SequenceRunner, SequenceStep};

/// The most steps with a result of their own, which share the largest token budget of one response.
const MAX_RESULT_STEPS: usize = 20;

/// The arguments that every kind of step accepts.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct StepOptions {
    optional: bool,
}

fn parse_step(mut arguments: Map<String, Value>) -> Result<(SequenceStep, StepOptions)> {
    let options = parse_arguments(json!({"optional": arguments.remove("optional")}))?;
    Ok((SequenceStep::parse(arguments)?, options))
}

/// Limits the `max_tokens` of each read step to its share of one response.
fn divide_token_budget(call: &CallContext, steps: &mut [SequenceStep]) -> Result<()> {
    let result_count =
        steps.iter().filter(|step| matches!(step, SequenceStep::Read(_) | SequenceStep::Launch(_))).count();
    if result_count > MAX_RESULT_STEPS {
        return Err(create_argument_error(format!(
            "`steps` has {result_count} find, observe and launch steps; the limit is {MAX_RESULT_STEPS}"
        )));
    }
    for step in steps {
        if let SequenceStep::Read(step) = step {
            let share = call.resolve_token_budget(Some(usize::MAX)) / result_count;
            step.args.set_max_tokens(call.resolve_token_budget(step.args.max_tokens()).min(share));
        }
    }
    Ok(())
}

/// What the second of `steps` sends to the focus, if it does nothing else.
fn classify_next_input(steps: &[SequenceStep]) -> Option<FocusInput> {
    let [SequenceStep::Action(current), SequenceStep::Action(next), ..] = steps else { return None };
    Some(match next.request.get_focus_operation()? {
        Operation::Text(_) => FocusInput::Text,
        _ if current.args == next.args => FocusInput::SameKey,
        _ => FocusInput::Key,
    })
}

fn has_ref_or_menu_target(step: &SequenceStep) -> bool {
    matches!(step, SequenceStep::Action(step) if step.args.r#ref.is_some() || step.args.action == Action::Menu)
}

/// `window`, or the window that opened it if it is a dialog that has closed.
fn find_open_window(runner: &SequenceRunner, window: &WindowRef) -> WindowId {
    let find_owner_if_closed = |current: &WindowRef| {
        let is_closed =
            || runner.locator.windows.get_window(current.id()).is_err_and(|it| it.code == ErrorCode::WindowNotFound);
        current.find_owner().filter(|_| current.kind == WindowKind::Dialog && is_closed())
    };
    let chain = std::iter::successors(Some(window.clone()), find_owner_if_closed).take(window.list.windows.len());
    chain.last().map_or(window.id(), |open| open.id())
}

pub fn run_sequence(runner: &SequenceRunner, args: SequenceArgs) -> Result<ToolResult<SequenceOutput>> {
    let step_count = args.steps.len();
    let parsed =
        args.steps.into_iter().enumerate().map(|(index, step)| {
            parse_step(step).map_err(|error| SequenceRunner::locate_error(index, step_count, error))
        });
    let (mut steps, options): (Vec<_>, Vec<_>) = parsed.collect::<Result<_>>()?;
    divide_token_budget(runner.locator.call, &mut steps)?;
    // `app` is resolved once, because it may become ambiguous when a dialog opens.
    let window = runner.locator.find_named_window(args.window_id.as_deref(), args.app.as_deref(), None)?;
    let (mut target_names, mut uses_coordinates) = (vec![String::new(); step_count], false);
    for (step, target_name) in steps.iter_mut().zip(&mut target_names) {
        match step {
            SequenceStep::Action(step) => {
                step.request.delivery = step.args.delivery.or(args.delivery).unwrap_or_default();
                *target_name = step.args.name.clone().unwrap_or_default();
                uses_coordinates |= step.args.position().is_some();
            }
            SequenceStep::Launch(step) if step.delivery == Default::default() => {
                step.delivery = args.delivery.unwrap_or_default();
            }
            _ => {}
        }
    }
    let (mut output, error) =
        runner.run_steps(&target_names, 0, args.screenshot.unwrap_or(uses_coordinates), |state, index| {
            state.is_step_optional = options[index].optional;
            state.next_input = classify_next_input(&steps[index..]);
            state.has_targeted_next_step |= steps.get(index + 1).is_some_and(has_ref_or_menu_target);
            let mut step = steps[index].clone();
            // The steps after a launch that opened no window must not go to the previous app.
            let find_default = || window.as_ref().map(|window| find_open_window(runner, window));
            if let Some(id) = state.launched_window.unwrap_or_else(find_default) {
                step.set_default_window(&id.to_string());
            }
            Ok(step)
        });
    runner.observer.observe_after_miss(error.as_ref(), &mut output.end_state);
    let add_hint = |error: Error| match error.code {
        ErrorCode::WindowNotFound => {
            error.with_hint("A step after its window has closed needs a window_id of its own.")
        }
        _ => error,
    };
    Ok(ToolResult { outcome: Some(output.outcome), output, error: error.map(add_hint) })
}
