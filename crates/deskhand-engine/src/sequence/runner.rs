//! Runs the steps of a sequence or workflow until one fails or the host's time runs out.

use std::time::{Duration, Instant};

use deskhand_core::{Error, ErrorCode, NodeState, Result};
use deskhand_policy::SIGN_IN_WARNING;

use super::progress::Progress;
use super::{ExecutedStep, ReadArgs, SequenceStep, WaitOutcome, wait_for_condition};
use crate::action::{ActionExecutor, ActionHistory};
use crate::api::{
    EndState, Outcome, PendingSteps, ReadOutput, SequenceOutput, StepDetail, StepError, WaitArgs, WaitCondition,
};
use crate::call::CallerMap;
use crate::locator::{Locator, SequenceState};
use crate::observer::Observer;
use crate::presenter::{Presenter, SnapshotSpan};

/// A step does not start with less than this left of the host's time.
const MIN_STEP_TIME: Duration = Duration::from_secs(8);
/// A call that comes later than this is not a continuation, so its wait starts from zero.
const PENDING_WAIT_LIFETIME: Duration = Duration::from_secs(600);

/// The wait step in which a caller's last run returned `pending`.
pub type PendingWaits = CallerMap<Option<PendingWait>>;

pub struct PendingWait {
    args: WaitArgs,
    elapsed: Duration,
    suspended_at: Instant,
}

#[derive(Clone, Copy)]
pub struct SequenceRunner<'a> {
    pub locator: Locator<'a>,
    pub presenter: Presenter<'a>,
    pub observer: Observer<'a>,
    /// Runs the tool of a find or observe step.
    pub read: &'a dyn Fn(&ReadArgs) -> Result<ReadOutput>,
    pub histories: &'a CallerMap<ActionHistory>,
    pub pending_waits: &'a PendingWaits,
    pub on_executed: &'a dyn Fn(ExecutedStep),
}

impl SequenceRunner<'_> {
    /// Adds the number of the step at `index` to the message of `error`.
    pub fn locate_error(index: usize, step_count: usize, error: Error) -> Error {
        Error { message: format!("step {} of {step_count}: {}", index + 1, error.message), ..error }
    }

    /// Runs the steps from `first_index`. `target_names` has an entry for every step, and `create_step` makes a step
    /// just before it runs, and may mark it as optional in its state. Returns what was done, and the error that ended the run.
    pub fn run_steps(
        &self,
        target_names: &[String],
        first_index: usize,
        has_screenshot: bool,
        mut create_step: impl FnMut(&mut SequenceState, usize) -> Result<SequenceStep>,
    ) -> (SequenceOutput, Option<Error>) {
        let (call, step_count) = (self.locator.call, target_names.len());
        let mut executor = ActionExecutor::new(self.locator, self.histories);
        let resumed_wait = self
            .pending_waits
            .lock(call.caller)
            .take()
            .filter(|wait| call.now() - wait.suspended_at < PENDING_WAIT_LIFETIME);
        let (mut progress, mut error) = (Progress { index: first_index, resumed_wait, ..Progress::default() }, None);
        for index in first_index..step_count {
            if index > first_index && call.get_remaining_host_time() < MIN_STEP_TIME && !executor.has_pressed_input() {
                break;
            }
            call.host.report_progress(index, step_count, &format!("step {} of {step_count}", index + 1));
            executor.upcoming_targets = target_names[index + 1..].to_vec();
            executor.sequence.has_targeted_next_step = target_names.get(index + 1).is_some_and(|name| !name.is_empty());
            executor.sequence.is_step_optional = false;
            executor.sequence.follows_skipped_step =
                progress.steps.last().is_some_and(|step| matches!(step.detail, StepDetail::Skipped { .. }));
            // A failed action releases pressed input, on which the later steps depend.
            let may_skip = !executor.has_pressed_input();
            match create_step(&mut executor.sequence, index)
                .and_then(|step| self.run_step(&mut executor, &step, &mut progress))
            {
                Ok(true) => progress.index += 1,
                Ok(false) => break,
                Err(cause) if executor.sequence.is_step_optional && may_skip && is_absent_target(&cause) => {
                    executor.sequence.clear_cache();
                    self.locator.candidates.take();
                    progress.add_step(Outcome::NotSent, StepDetail::Skipped { skipped: true, reason: cause.message });
                    progress.index += 1;
                }
                Err(cause) => {
                    // An action that ends in a mismatch has added itself.
                    if progress.steps.last().is_none_or(|step| step.index != index) {
                        let error = StepError { code: cause.code, message: cause.message.clone() };
                        progress.add_step(Outcome::from_error(&cause), StepDetail::Failure { error });
                    }
                    error = Some(Self::locate_error(index, step_count, cause));
                    break;
                }
            }
            progress.resumed_wait = None;
            if let Some(span) = &progress.span {
                executor.sequence.initial_windows = Some(span.before.list.clone());
            }
        }
        executor.release_input();
        call.restart_deadline(None);
        let is_pending = error.is_none() && progress.index < step_count;
        // A search may have seen a later state than the last action did.
        let ends_with_search = progress.steps.last().is_some_and(|step| matches!(step.detail, StepDetail::Find(_)));
        let is_outdated =
            ends_with_search || executor.sequence.has_unread_document_write || executor.sequence.unread_owner.is_some();
        if let Some(span) = progress.span.take_if(|span| span.after.is_partial() || is_outdated) {
            match span.after.refresh(&self.locator.reader) {
                Ok(after) => progress.span = Some(SnapshotSpan { after, ..span }),
                Err(cause) => call.add_warning(format!("the changes could not be read: {cause}")),
            }
        }
        let end_state = match &progress.span {
            Some(span) => {
                match executor.verify_sequence_values(&span.after) {
                    Err(reverted) if error.is_some() || is_pending => call.add_warning(reverted.message),
                    result => error = error.or(result.err()),
                }
                self.remove_outdated_warnings(span);
                self.presenter.create_action_state(&self.locator, span, &executor.transients, has_screenshot)
            }
            None if error.as_ref().is_some_and(|error| error.code == ErrorCode::StaleState) => {
                self.presenter.create_refreshed_state(&self.locator, executor.current_window.as_ref(), true)
            }
            None => EndState::default(),
        };
        progress.remove_superseded_observations(&end_state);
        let output = SequenceOutput {
            outcome: progress.compute_outcome(error.as_ref(), step_count),
            steps: progress.steps,
            completed: progress.index,
            step_count,
            has_failed: error.is_some(),
            pending: is_pending.then_some(PendingSteps {
                pending: true,
                next_step: progress.index,
                is_workflow: false,
            }),
            end_state,
        };
        (output, error)
    }

    /// Returns false if the step is a wait that continues in another call.
    fn run_step(&self, executor: &mut ActionExecutor, step: &SequenceStep, progress: &mut Progress) -> Result<bool> {
        let _span = tracing::debug_span!("step", number = progress.index + 1).entered();
        let call = self.locator.call;
        match step {
            SequenceStep::Action(step) => {
                let result = executor.execute(&step.request)?;
                progress.add_step(
                    result.outcome,
                    StepDetail::Action { action: step.args.action, summary: step.summarize(&result) },
                );
                if result.verification_error.is_none() {
                    (self.on_executed)(ExecutedStep::Action(&step.args, &result));
                }
                progress.extend_span(SnapshotSpan::from_action(step.args.action, &result));
                return result.verification_error.map_or(Ok(true), Err);
            }
            SequenceStep::Wait(args) => {
                let elapsed = progress
                    .resumed_wait
                    .take()
                    .filter(|wait| wait.args == **args)
                    .map_or(Duration::ZERO, |wait| wait.elapsed);
                let result = wait_for_condition(&self.locator, &self.presenter, args, &executor.sequence, elapsed)?;
                result.span.into_iter().for_each(|span| progress.extend_span(span));
                if args.until == Some(WaitCondition::Notification) {
                    executor.sequence.record_launch(result.window.as_ref());
                }
                match result.outcome {
                    WaitOutcome::Met(evidence) => {
                        progress.add_step(
                            if args.until.is_some() { Outcome::Verified } else { Outcome::Sent },
                            StepDetail::Wait { evidence },
                        );
                        (self.on_executed)(ExecutedStep::Wait(args, result.window.as_ref()));
                    }
                    WaitOutcome::Pending { elapsed, .. } => {
                        *self.pending_waits.lock(call.caller) =
                            Some(PendingWait { args: WaitArgs::clone(args), elapsed, suspended_at: call.now() });
                        return Ok(false);
                    }
                    WaitOutcome::Interrupted(evidence) => return Err(ErrorCode::ExpectFailed.error(evidence)),
                    WaitOutcome::Expired(error) if executor.sequence.is_step_optional => {
                        progress
                            .add_step(Outcome::NotSent, StepDetail::Skipped { skipped: true, reason: error.message });
                    }
                    WaitOutcome::Expired(error) => return Err(error),
                }
            }
            SequenceStep::Launch(args) => {
                executor.release_input();
                let (output, window) = self.launch_and_observe(args)?;
                executor.sequence.record_launch(window.as_ref());
                progress.add_step(Outcome::Sent, StepDetail::Launch { result: output.into() });
            }
            SequenceStep::Read(step) => {
                let detail = self.run_read_step(step, &executor.sequence)?;
                if let Some(snapshot) = self.find_listed_snapshot(step, &detail) {
                    progress.restart_window_span(snapshot);
                }
                progress.add_step(Outcome::Verified, detail);
            }
        }
        executor.sequence.clear_cache();
        Ok(true)
    }

    /// Removes an earlier step's warning about a sign-in page, if the steps have left that page.
    fn remove_outdated_warnings(&self, span: &SnapshotSpan) {
        let mut nodes = span.after.snapshots.iter().flat_map(|snapshot| snapshot.nodes());
        let has_password_field = nodes.any(|node| node.is(NodeState::Password) && !node.is(NodeState::Offscreen));
        if !has_password_field {
            self.locator.call.remove_warning(SIGN_IN_WARNING);
        }
    }
}

/// Whether `error` means that the target of a step does not exist, and that nothing was sent.
fn is_absent_target(error: &Error) -> bool {
    use ErrorCode::*;
    matches!(error.code, ElementNotFound | WindowNotFound | StaleRef | AppNotFound) && !error.delivery_uncertain
}
