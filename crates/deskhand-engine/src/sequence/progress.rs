//! What the steps of one run have done so far.

use std::sync::Arc;

use deskhand_core::{Error, ErrorCode};

use super::runner::PendingWait;
use crate::api::{EndState, Outcome, StepDetail, StepOutput};
use crate::presenter::SnapshotSpan;
use crate::snapshot::WindowSnapshot;

#[derive(Default)]
pub struct Progress {
    /// The index of the current step.
    pub index: usize,
    pub steps: Vec<StepOutput>,
    pub span: Option<SnapshotSpan>,
    pub resumed_wait: Option<PendingWait>,
}

impl Progress {
    pub fn extend_span(&mut self, mut next: SnapshotSpan) {
        let serial = next.after.list.connection.serial;
        if let Some(SnapshotSpan { mut before, after, offscreen_targets, .. }) =
            self.span.take().filter(|span| span.before.list.connection.serial == serial)
        {
            before.fill_from(&next.before);
            next.after.fill_from(&after);
            next.before = before;
            next.offscreen_targets.splice(..0, offscreen_targets);
        }
        self.span = Some(next);
    }

    /// Makes the changes of a window start from `snapshot`, which a step has listed.
    pub fn restart_window_span(&mut self, snapshot: Arc<WindowSnapshot>) {
        let id = snapshot.window.id();
        let Some(span) = self.span.as_mut().filter(|span| span.after.get(id).is_some()) else { return };
        span.before.snapshots.retain(|other| other.window.id() != id);
        span.before.snapshots.push(snapshot.clone());
        span.after
            .snapshots
            .iter_mut()
            .filter(|other| other.window.id() == id)
            .for_each(|other| *other = snapshot.clone());
    }

    pub fn add_step(&mut self, outcome: Outcome, detail: StepDetail) {
        let ok = matches!(outcome, Outcome::Verified | Outcome::Sent) || matches!(detail, StepDetail::Skipped { .. });
        self.steps.push(StepOutput { index: self.index, outcome, ok, detail });
    }

    pub fn compute_outcome(&self, error: Option<&Error>, step_count: usize) -> Outcome {
        // The actions and launches that reached the app, or did not need to.
        let is_delivery = |step: &&StepOutput| {
            step.outcome != Outcome::NotSent
                && !matches!(step.detail, StepDetail::Wait { .. } | StepDetail::Find(_) | StepDetail::Observe(_))
        };
        let mut deliveries = self.steps.iter().filter(is_delivery).peekable();
        let (has_delivery, is_complete) = (deliveries.peek().is_some(), self.index == step_count);
        let has_wait = self.steps.iter().any(|step| matches!(step.detail, StepDetail::Wait { .. }));
        match error {
            Some(_) if !has_delivery => Outcome::NotSent,
            Some(error) if error.code == ErrorCode::VerifyFailed => Outcome::Mismatch,
            // Earlier steps were delivered, so the whole is not safe to repeat.
            Some(_) => Outcome::Uncertain,
            None if !is_complete => Outcome::Sent,
            None if !has_delivery && self.steps.iter().any(|step| step.outcome == Outcome::NotSent) => Outcome::NotSent,
            None if (has_delivery || !has_wait) && deliveries.all(|step| step.outcome == Outcome::Verified) => {
                Outcome::Verified
            }
            None => Outcome::Sent,
        }
    }

    /// Removes the observation of each launched window whose later state `end_state` lists in full.
    pub fn remove_superseded_observations(&mut self, end_state: &EndState) {
        let opened = end_state.changes.iter().flat_map(|changes| &changes.opened);
        let listed: Vec<_> =
            opened.filter(|opened| opened.elements.is_some()).map(|opened| opened.window.window_id).collect();
        for step in &mut self.steps {
            if let StepDetail::Launch { result } = &mut step.detail {
                result.observation.take_if(|observation| listed.contains(&observation.window_id));
            }
        }
    }
}
