//! The steps that return a result: find, observe and launch.

use std::sync::Arc;

use deskhand_core::Result;

use super::launch::launch_app;
use super::step::ReadStep;
use super::{ExecutedStep, ReadArgs, SequenceRunner};
use crate::api::{LaunchArgs, LaunchOutput, ReadOutput, ReadResult, StepDetail};
use crate::desktop::WindowRef;
use crate::locator::SequenceState;
use crate::snapshot::WindowSnapshot;

fn is_empty_search(output: &ReadOutput) -> bool {
    matches!(output, ReadOutput::Search(search) if search.matches.0.is_empty())
}

impl SequenceRunner<'_> {
    /// Starts an app, and observes its main window. Also returns that window.
    pub fn launch_and_observe(&self, args: &LaunchArgs) -> Result<(LaunchOutput, Option<WindowRef>)> {
        let result = launch_app(&self.locator, args)?;
        (self.on_executed)(ExecutedStep::Launch(args));
        let window = result.windows.first().cloned();
        window.iter().for_each(|window| self.locator.set_last_window(window.id()));
        let output = LaunchOutput {
            pid: result.pid,
            windows: result.windows.iter().map(|window| self.presenter.create_window_info(window)).collect(),
            observation: window.as_ref().and_then(|window| self.observer.try_observe_window(window)),
        };
        Ok((output, window))
    }

    pub(super) fn run_read_step(&self, step: &ReadStep, state: &SequenceState) -> Result<StepDetail> {
        let call = self.locator.call;
        call.restart_deadline(None);
        let output = match self.locator.find_named_window(step.default_window_id.as_deref(), None, None)? {
            Some(window) => self.read_window_and_dialogs(&step.args, &window, state)?,
            None => (self.read)(&step.args)?,
        };
        let result = ReadResult { result: output.into(), budget: call.resolve_token_budget(step.args.max_tokens()) };
        Ok(match step.args {
            ReadArgs::Find(_) => StepDetail::Find(result),
            ReadArgs::Observe(_) => StepDetail::Observe(result),
        })
    }

    /// The snapshot of the window that `step` has listed whole, with the result `detail`.
    pub(super) fn find_listed_snapshot(&self, step: &ReadStep, detail: &StepDetail) -> Option<Arc<WindowSnapshot>> {
        let (ReadArgs::Observe(args), StepDetail::Observe(read)) = (&step.args, detail) else { return None };
        let ReadOutput::Window(observation) = &*read.result else { return None };
        let is_partial = args.root.is_some() || args.region.is_some() || args.depth.is_some() || args.interactive_only;
        self.presenter
            .get_baseline(observation.window_id)
            .filter(|_| !is_partial && args.tree != Some(false) && !args.diff)
    }

    /// Reads the innermost dialog or menu of `window`. A search without a match continues in the windows behind it,
    /// and is repeated while the previous step may still produce one.
    fn read_window_and_dialogs(
        &self,
        args: &ReadArgs,
        window: &WindowRef,
        state: &SequenceState,
    ) -> Result<ReadOutput> {
        let Self { locator, .. } = self;
        let (start, timeout) = (locator.call.now(), state.get_lookup_timeout());
        loop {
            let window = locator.windows.get_window(window.id())?;
            let change_count = window.desktop().changes.get_change_count(&window);
            let mut popups = state.list_search_windows(&window);
            popups.retain(|other| other.id() != window.id() && !locator.windows.is_blocked(other));
            for popup in popups {
                let output = (self.read)(&args.clone().with_window(popup.id()))?;
                if !is_empty_search(&output) {
                    return Ok(output);
                }
            }
            let output = (self.read)(&args.clone().with_window(window.id()))?;
            if !is_empty_search(&output) || locator.call.now() - start >= timeout {
                return Ok(output);
            }
            locator.reader.wait_before_retry(&window, change_count, start, timeout)?;
        }
    }
}
