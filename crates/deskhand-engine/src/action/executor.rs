//! Runs one action from its request to its outcome.

use std::cell::RefCell;
use std::ops::Range;
use std::time::Duration;

use deskhand_core::text::quote_truncated;
use deskhand_core::{Error, ErrorCode, Result, StackingOrderGuard, WindowRect, size2};
use deskhand_policy::UNKNOWN_FOCUS_WARNING;
use deskhand_vision::encode_png;
use parking_lot::MappedMutexGuard;

use super::command::{ActionCommand, ActionRequest};
use super::dialog_close::DialogClose;
use super::dispatcher::{DeliveryRoute, InputDispatcher, restore_focus};
use super::document_write_run::is_addressed_write;
use super::history::ActionHistory;
use super::hit_test::CachedHit;
use super::navigation::{Navigation, PageReaction};
use super::postcondition::{Postcondition, Verification};
use super::settle::{SettleOptions, SettleResult, wait_until_settled};
use crate::api::{Delivery, Outcome};
use crate::call::{CallContext, CallerMap};
use crate::desktop::{DesktopConnection, WindowRef, WindowService};
use crate::locator::{DesktopSnapshot, Locator, ResolvedTarget, SequenceState, SnapshotReader, TransientLog};
use crate::snapshot::ElementHandle;
use crate::user::InputLock;

/// Acquiring an uncontended lock takes far less than this.
const UNCONTENDED_LOCK_TIME: Duration = Duration::from_millis(2);
/// How long `verify_text` is awaited, unless the request has a `timeout_ms`.
const DEFAULT_CONFIRMATION_TIMEOUT: Duration = Duration::from_secs(4);
/// The side length of the mark around a point in a trace's screenshot.
const POINT_MARK_SIZE: i32 = 16;

/// An action that reached the app, or did not need to.
pub struct ActionResult {
    /// The target as it was resolved, before anything was sent.
    pub initial_target: ResolvedTarget,
    pub target: ResolvedTarget,
    pub drag_end: Option<ResolvedTarget>,
    pub outcome: Outcome,
    /// `None` if the requested state already held.
    pub route: Option<DeliveryRoute>,
    pub evidence: String,
    /// Why the outcome is `mismatch`.
    pub verification_error: Option<Error>,
    pub before: DesktopSnapshot,
    pub after: DesktopSnapshot,
}

/// Executes the actions of one call. Dropping it releases any pressed input and the input lock.
pub struct ActionExecutor<'a> {
    pub sequence: SequenceState,
    /// The target's name in each later step of the sequence, so that one approval can cover them.
    pub upcoming_targets: Vec<String>,
    /// What the windows showed while this call's actions settled.
    pub transients: TransientLog,
    /// The window of the current action, once it is known.
    pub current_window: Option<WindowRef>,
    pub(super) call: &'a CallContext<'a>,
    pub(super) windows: WindowService<'a>,
    pub(super) reader: SnapshotReader<'a>,
    pub(super) locator: Locator<'a>,
    pub(super) delivery: Delivery,
    /// How the current action has reached the app, if it has.
    pub(super) route: Option<DeliveryRoute>,
    /// Whether the current action activated its window on purpose.
    pub(super) has_activated: bool,
    /// What the caller's previous action selected.
    pub(super) selected_text: Option<(ElementHandle, Range<usize>)>,
    pub(super) drag_end: Option<ResolvedTarget>,
    pub(super) cached_hit: RefCell<Option<CachedHit>>,
    // Declared before the lock, so that input is released while the lock is still held.
    pub(super) dispatcher: InputDispatcher,
    /// With the serial of its connection.
    input_lock: Option<(u64, InputLock)>,
    histories: &'a CallerMap<ActionHistory>,
}

impl<'a> ActionExecutor<'a> {
    pub fn new(locator: Locator<'a>, histories: &'a CallerMap<ActionHistory>) -> Self {
        Self {
            sequence: SequenceState::default(),
            upcoming_targets: Vec::new(),
            transients: TransientLog::default(),
            current_window: None,
            call: locator.call,
            windows: locator.windows,
            reader: locator.reader,
            locator,
            delivery: Delivery::default(),
            route: None,
            has_activated: false,
            selected_text: None,
            drag_end: None,
            cached_hit: RefCell::default(),
            dispatcher: InputDispatcher::default(),
            input_lock: None,
            histories,
        }
    }

    pub fn execute(&mut self, request: &ActionRequest) -> Result<ActionResult> {
        self.call.restart_deadline(request.timeout_ms);
        (self.delivery, self.route, self.has_activated, self.drag_end) = (request.delivery, None, false, None);
        self.selected_text = self.lock_history().selected_text.take();
        let had_focus_warning = self.call.has_warning(UNKNOWN_FOCUS_WARNING);
        let result = self.run_action(request);
        let is_read_back = |result: &ActionResult| result.outcome == Outcome::Verified && request.verify_text.is_none();
        if !had_focus_warning && result.as_ref().is_ok_and(is_read_back) {
            self.call.remove_warning(UNKNOWN_FOCUS_WARNING);
        }
        if result.is_err() || !self.has_pressed_input() {
            self.release_input();
        }
        let is_delivered = self.route.is_some() || result.as_ref().is_err_and(|error| error.delivery_uncertain);
        if is_delivered {
            self.lock_history().last_delivery = Some(self.call.now());
        }
        result.map_err(|error| {
            if !is_delivered {
                return error;
            }
            // A delivery that failed midway may explain any later change.
            self.lock_history().verified_values.clear();
            error.with_uncertain_delivery()
        })
    }

    /// Whether an earlier step left a key or button pressed.
    pub fn has_pressed_input(&self) -> bool {
        self.dispatcher.has_pressed_input()
    }

    /// Releases any pressed input, and the input lock.
    pub fn release_input(&mut self) {
        self.dispatcher.release_inputs();
        self.input_lock = None;
    }

    pub(super) fn lock_history(&self) -> MappedMutexGuard<'a, ActionHistory> {
        self.histories.lock(self.call.caller)
    }

    /// Acquires the input lock of `connection`, and returns whether it had to wait.
    pub(super) fn lock_input(&mut self, connection: &DesktopConnection) -> Result<bool> {
        if self.input_lock.as_ref().is_some_and(|(serial, _)| *serial == connection.serial) {
            return Ok(false);
        }
        self.release_input();
        let start = self.call.now();
        let lock = self.locator.authorizer.user.lock_input(&connection.desktop, &self.call.deadline())?;
        self.input_lock = Some((connection.serial, lock));
        Ok(self.call.now() - start > UNCONTENDED_LOCK_TIME)
    }

    fn run_action(&mut self, request: &ActionRequest) -> Result<ActionResult> {
        if self.sequence.has_unread_document_write && !is_addressed_write(request) {
            self.sequence.clear_cache();
        }
        let mut target = self.resolve_target(request)?;
        self.wait_until_enabled(&mut target)?;
        self.wait_for_expectations(&mut target, request)?;
        self.trace_target(&target);
        let (window, initial_target) = (target.window().clone(), target.clone());
        let before = self.read_initial_snapshot(&target, request);
        let read_scope = self.select_read_scope(&target, request);
        let initial_change_count = window.desktop().changes.get_change_count(&window);
        let navigation = Navigation::predict(&self.reader.trees, &target, &request.command);
        let page_reaction = PageReaction::predict(&target, &request.command);
        let dialog_close = DialogClose::predict(&target, &request.command);
        let reverted_values = self.find_reverted_values(&before, Some(&request.command));
        let stacking_guard = self.preserve_stacking_order(&window, &request.command);

        let mut options = SettleOptions {
            navigation,
            page_reaction,
            dialog_close,
            read_scope,
            ..self.run_handler(&mut target, request)?
        };
        self.expire_verified_values(
            &request.command,
            options.postcondition.as_ref(),
            before.find_focused_key(),
            reverted_values,
        );
        if self.route.is_some() {
            self.call.deadline().sleep(Duration::from_millis(self.call.settings.action_delay_ms))?;
        } else {
            options.reaction_timeout = Duration::ZERO;
        }
        let confirmation_timeout = request.timeout_ms.map_or(DEFAULT_CONFIRMATION_TIMEOUT, Duration::from_millis);
        options.confirmation = request.verify_text.clone().map(|text| (text, confirmation_timeout));
        // A step that looks up a name waits for it, and a document's API returns when the app has finished.
        options.stop_when_verified = self.upcoming_targets.first().is_some_and(|name| !name.is_empty())
            || (self.sequence.has_targeted_next_step
                && matches!(options.postcondition, Some(Postcondition::Document(_))));
        let watched = self.select_watched_windows(&window, &before, request);
        let mut settled = match self.verify_write_without_window_read(&window, &before, &options)? {
            Some(settled) => settled,
            None => wait_until_settled(
                &self.reader,
                &window,
                &watched,
                initial_change_count,
                &options,
                &mut self.transients,
            )?,
        };
        if watched.snapshots.len() < before.snapshots.len() {
            settled.snapshot.fill_from(&before);
        }
        if self.route == Some(DeliveryRoute::Accessibility) && !self.has_activated {
            self.handle_focus_change(&window, &settled.snapshot);
        }
        drop(stacking_guard);

        self.record_pending_work(&window, &settled)?;
        if let (Verification::Passed(_), Some(postcondition)) = (&settled.verification, options.postcondition) {
            self.record_verified_value(&target, postcondition);
        }
        let (outcome, evidence) =
            decide_outcome(settled.verification, request.verify_text.as_deref(), settled.confirmation);
        let verification_error = (outcome == Outcome::Mismatch).then(|| {
            ErrorCode::VerifyFailed.error(&evidence).with_hint("It was delivered. Look at the changes before retrying.")
        });
        self.sequence.cache_snapshots(&settled.snapshot);
        let (drag_end, route, after) = (self.drag_end.take(), self.route, settled.snapshot);
        Ok(ActionResult {
            initial_target,
            target,
            drag_end,
            outcome,
            route,
            evidence,
            verification_error,
            before,
            after,
        })
    }

    /// Reads the window of `target`, and the one behind a dialog or menu, where the effects of an action appear.
    fn read_initial_snapshot(&mut self, target: &ResolvedTarget, request: &ActionRequest) -> DesktopSnapshot {
        let window = target.window();
        if target.snapshot.fresh_scope.is_some() {
            return DesktopSnapshot::new(&self.reader, window.list.clone(), vec![target.snapshot.clone()]);
        }
        let needs_trees = !request.command.is_window_command() || request.verify_text.is_some();
        let windows = [window.clone()].into_iter().chain(window.find_owner()).filter(|_| needs_trees);
        let is_confined = self.is_confined_to_dialog(window, request);
        let read_window = |other: WindowRef| match self.sequence.get_unread_owner(&other) {
            Some(outdated) if is_confined && other.id() != window.id() => Some(outdated.clone()),
            _ => self.sequence.read_visible(&self.reader, &other).ok(),
        };
        let snapshots = windows.filter_map(read_window).collect();
        DesktopSnapshot::new(&self.reader, window.list.clone(), snapshots)
    }

    fn preserve_stacking_order(&self, window: &WindowRef, command: &ActionCommand) -> Option<StackingOrderGuard> {
        let is_needed = self.delivery == Delivery::Background && !command.is_window_command() && !window.focused;
        is_needed.then(|| window.desktop().windows.preserve_stacking_order(window, &self.call.deadline()).ok())?
    }

    /// An app may activate itself when it is operated natively. Warns of that, and undoes it for background delivery.
    fn handle_focus_change(&self, window: &WindowRef, after: &DesktopSnapshot) {
        let previous = window.list.iter().find(|other| other.focused).filter(|other| !other.is_same_app(window));
        if let Some(previous) = previous
            && after.list.iter().any(|other| other.focused && other.is_same_app(window))
        {
            let is_restored = self.delivery == Delivery::Background && restore_focus(&self.windows, &previous);
            self.call
                .add_warning(format!("the app took the focus{}", if is_restored { "; it was given back" } else { "" }));
        }
    }

    /// Makes the caller's next action wait for what `window` has not finished. Fails while keys are still queued.
    fn record_pending_work(&self, window: &WindowRef, settled: &SettleResult) -> Result<()> {
        if settled.is_navigating || settled.is_consuming_text {
            self.lock_history().unsettled_window = Some(window.id());
        }
        if settled.is_consuming_text {
            return Err(ErrorCode::Timeout
                .error("the text was sent, and the app was still processing it at the timeout")
                .with_hint("Do not send it again. Wait, then read the field."));
        }
        if settled.is_navigating {
            self.call.add_warning("the page may still be loading");
        }
        Ok(())
    }

    /// For a full trace, records a screenshot of the target's window with the target marked.
    fn trace_target(&self, target: &ResolvedTarget) {
        let (snapshot, screenshots) = (&target.snapshot, &self.locator.screenshots);
        if !self.call.trace.borrow().records_screenshots() || snapshot.window.minimized {
            return;
        }
        let Ok(screenshot) = screenshots.capture_window(snapshot) else { return };
        let around_point = target
            .point
            .map(|point| WindowRect::new(point, size2(0, 0)).inflate(POINT_MARK_SIZE / 2, POINT_MARK_SIZE / 2));
        let bounds = around_point
            .or_else(|| snapshot.compute_visible_bounds(target.index.or(snapshot.tree.find_focused_index())?));
        let size = screenshot.area.size.to_f32();
        let mark = bounds.map(|bounds| bounds.to_f32().scale(1.0 / size.width, 1.0 / size.height));
        let png =
            encode_png(&screenshot.render_viewport(&screenshots.compute_viewport(screenshot.area, Some(&screenshot))));
        let mark = mark.map(|mark| [mark.min_x(), mark.min_y(), mark.width(), mark.height()]);
        self.call.trace.borrow_mut().record_screenshot(&png, mark);
    }
}

/// The outcome and its evidence. `confirmation` is the line that met `verify_text`.
fn decide_outcome(
    verification: Verification,
    verify_text: Option<&str>,
    confirmation: Option<String>,
) -> (Outcome, String) {
    match (verification, verify_text.map(|text| quote_truncated(text, 80)), confirmation) {
        (Verification::Failed(evidence), ..) => (Outcome::Mismatch, evidence),
        (_, Some(text), Some(line)) => {
            (Outcome::Verified, format!("{text} appeared in {}", quote_truncated(&line, 160)))
        }
        (_, Some(text), None) => (Outcome::Mismatch, format!("{text} did not newly appear")),
        (Verification::Passed(evidence), None, _) => (Outcome::Verified, evidence),
        (Verification::Inconclusive(evidence), None, _) => (Outcome::Sent, evidence),
    }
}
