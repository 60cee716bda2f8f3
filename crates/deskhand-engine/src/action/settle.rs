//! Samples an app after an action until the [`SettleDetector`] finds it settled.

use std::sync::Arc;
use std::time::Duration;

use deskhand_core::{ErrorCode, Node, Result, compute_poll_interval};

use super::dialog_close::DialogClose;
use super::navigation::{Navigation, PageReaction, is_loading, is_navigating};
use super::postcondition::{Postcondition, Verification};
use super::read_scope::ReadScope;
use super::settle_detector::{REPAINT_IDLE_INTERVAL, SettleCriteria, SettleDecision, SettleDetector, SettleSample};
use crate::desktop::WindowRef;
use crate::locator::{DesktopSnapshot, SnapshotReader, TransientLog};
use crate::recognition;
use crate::snapshot::WindowSnapshot;
use crate::tree::{find_focus_scope, is_editing_in_scope};

/// How long to wait for a reaction that may never come.
pub const REACTION_TIMEOUT: Duration = Duration::from_millis(300);
/// How long an app may take to report an expected focus change or scroll.
pub const STATE_CHANGE_TIMEOUT: Duration = Duration::from_millis(1500);
/// How long to wait for an expected dialog or menu.
pub const POPUP_TIMEOUT: Duration = Duration::from_secs(2);
/// A read that takes longer than this is not started while the window repaints.
const SLOW_READ_DURATION: Duration = Duration::from_millis(100);
/// The part of the deadline that is reserved for the response.
const RESPONSE_RESERVE: Duration = Duration::from_millis(200);

/// What a handler expects of the app.
#[derive(Default)]
pub struct SettleOptions {
    pub postcondition: Option<Postcondition>,
    pub reaction_timeout: Duration,
    /// Whether a moved focus or caret is a result in itself.
    pub counts_focus_change: bool,
    pub typed_char_count: usize,
    pub stop_when_verified: bool,
    /// `verify_text`, and how long to wait for it.
    pub confirmation: Option<(String, Duration)>,
    pub navigation: Option<Navigation>,
    pub page_reaction: Option<PageReaction>,
    pub dialog_close: Option<DialogClose>,
    pub read_scope: ReadScope,
}

impl SettleOptions {
    pub fn for_focus_change() -> Self {
        Self { reaction_timeout: REACTION_TIMEOUT, counts_focus_change: true, ..Self::default() }
    }

    pub fn for_postcondition(postcondition: impl Into<Option<Postcondition>>) -> Self {
        Self { postcondition: postcondition.into(), reaction_timeout: REACTION_TIMEOUT, ..Self::default() }
    }

    /// After pressing `command`. An ellipsis in its name announces a dialog.
    pub fn for_command(command: Option<&Node>) -> Self {
        let opens_dialog = command.is_some_and(|node| node.name.contains('…') || node.name.contains("..."));
        Self { reaction_timeout: if opens_dialog { POPUP_TIMEOUT } else { REACTION_TIMEOUT }, ..Self::default() }
    }
}

pub struct SettleResult {
    pub snapshot: DesktopSnapshot,
    pub verification: Verification,
    /// The line that met `verify_text`.
    pub confirmation: Option<String>,
    /// What the app had not finished when the wait timed out.
    pub is_navigating: bool,
    pub is_consuming_text: bool,
}

/// `initial_change_count` is the change count of `window` from before the action.
pub fn wait_until_settled(
    reader: &SnapshotReader,
    window: &WindowRef,
    before: &DesktopSnapshot,
    initial_change_count: Option<u64>,
    options: &SettleOptions,
    transients: &mut TransientLog,
) -> Result<SettleResult> {
    let _span = tracing::debug_span!("settle").entered();
    let (deadline, monitor, postcondition) =
        (reader.call.deadline(), &window.desktop().changes, options.postcondition.as_ref());
    let is_opaque =
        before.get(window.id()).is_some_and(|snapshot| !recognition::find_opaque_regions(snapshot).is_empty());
    let mut detector = SettleDetector::new(SettleCriteria {
        reaction_timeout: options.reaction_timeout,
        postcondition_timeout: postcondition.map(Postcondition::compute_timeout).unwrap_or_default(),
        hold_duration: postcondition.map(Postcondition::get_hold_duration).unwrap_or_default(),
        confirmation_timeout: options.confirmation.as_ref().map(|(_, timeout)| *timeout),
        typed_char_count: options.typed_char_count,
        is_opaque,
        stop_when_verified: options.stop_when_verified,
    });
    let (start, mut previous_count, mut previous) = (deadline.now(), initial_change_count, None::<DesktopSnapshot>);
    let mut read_scope = options.read_scope;
    loop {
        let is_open = previous.as_ref().is_none_or(|previous| previous.list.get(window.id()).is_some());
        if is_open && !postcondition.is_some_and(Postcondition::is_about_windows) {
            wait_for_input_processed(reader, window)?;
        }
        if is_open && read_scope == ReadScope::Window {
            let reaction_timeout = options.reaction_timeout.saturating_sub(deadline.now() - start);
            wait_for_repaints(reader, before.get(window.id()), initial_change_count, reaction_timeout)?;
        }
        let (started_at, count_before_read) = (deadline.now() - start, monitor.get_change_count(window));
        let snapshot = match read_scope {
            ReadScope::Window => before.refresh(reader)?,
            ReadScope::Nothing => before.refresh_window_list(reader)?,
            _ => before.refresh_focus_scope(reader)?,
        };
        let verification =
            postcondition.map(|postcondition| postcondition.verify(&reader.trees, window, &snapshot)).transpose()?;
        let confirmation =
            options.confirmation.as_ref().and_then(|(text, _)| snapshot.find_new_confirmation(text, before));
        let count = monitor.get_change_count(window);
        transients.record_sample(before, &snapshot);
        let has_opaque_repaint = is_opaque && count != initial_change_count;
        let has_focus_changed =
            snapshot.find_focused_key() != before.find_focused_key() || snapshot.caret != before.caret;
        let postcondition_holds = verification.as_ref().and_then(Verification::to_bool);
        let may_be_unpublished =
            postcondition_holds == Some(false) && snapshot.get(window.id()).is_some_and(|it| is_loading(it));
        let awaits_page = started_at < options.reaction_timeout
            && options.page_reaction.as_ref().is_some_and(|reaction| reaction.is_pending(before, &snapshot));
        let sample = SettleSample {
            started_at,
            finished_at: deadline.now() - start,
            postcondition_holds,
            is_confirmed: confirmation.is_some(),
            has_significant_changes: !awaits_page && snapshot.has_significant_changes(before),
            has_moved: !awaits_page && snapshot.has_moved(before),
            has_other_reaction: has_opaque_repaint || (options.counts_focus_change && has_focus_changed),
            is_same_content: previous.as_ref().is_some_and(|previous| previous.has_same_content(&snapshot)),
            has_repainted: count != previous_count,
            has_focused_text_changed: previous
                .as_ref()
                .is_some_and(|previous| get_focused_text(previous) != get_focused_text(&snapshot)),
            is_consistent: (count.is_some() && count == count_before_read)
                || (read_scope == ReadScope::FocusUntilReaction && snapshot.is_partial()),
            is_incomplete: is_incomplete(window, before, &snapshot)
                || options.dialog_close.as_ref().is_some_and(|close| close.is_pending(before, &snapshot)),
            is_navigating: may_be_unpublished || is_navigating(options.navigation.as_ref(), before, &snapshot),
        };
        let decision = detector.record_sample(&sample);
        tracing::trace!(?sample, ?decision);
        let interval = compute_poll_interval(sample.finished_at);
        let read_duration = before.get(window.id()).filter(|_| snapshot.is_partial()).map(|it| it.read_duration);
        let is_finished = decision == SettleDecision::Settled
            || (read_scope == ReadScope::Nothing && snapshot.is_partial())
            || deadline.remaining()
                < RESPONSE_RESERVE + (sample.finished_at - started_at) + read_duration.unwrap_or_default();
        if !snapshot.is_partial() || (is_finished && read_scope == ReadScope::FocusThenWindow) {
            read_scope = ReadScope::Window;
        }
        if is_finished && (!snapshot.is_partial() || read_scope != ReadScope::Window) {
            let evidence = if has_opaque_repaint { "the window repainted" } else { "" };
            return Ok(SettleResult {
                snapshot,
                verification: verification.unwrap_or(Verification::Inconclusive(evidence.into())),
                confirmation,
                is_navigating: sample.is_navigating,
                // Typed text that is incomplete at the deadline may still be queued, which is not a mismatch.
                is_consuming_text: decision == SettleDecision::ConsumingText
                    || (decision == SettleDecision::Waiting
                        && options.typed_char_count > 0
                        && sample.postcondition_holds == Some(false)),
            });
        }
        // A window that keeps repainting is polled, so that reads do not starve its app.
        match count.filter(|_| !sample.has_repainted) {
            Some(count) => monitor.wait_for_change(window, count, interval, &deadline)?,
            None => deadline.sleep(interval)?,
        }
        (previous_count, previous) = (count, Some(snapshot));
    }
}

/// Before a slow read of the window of `snapshot`: waits up to `reaction_timeout` for its first repaint since
/// `initial_count`, and then for a pause in its repaints, so that one read is enough. Neither wait exceeds that read.
fn wait_for_repaints(
    reader: &SnapshotReader,
    snapshot: Option<&Arc<WindowSnapshot>>,
    initial_count: Option<u64>,
    reaction_timeout: Duration,
) -> Result<()> {
    let Some((snapshot, initial_count)) =
        snapshot.filter(|snapshot| snapshot.read_duration > SLOW_READ_DURATION).zip(initial_count)
    else {
        return Ok(());
    };
    let (window, deadline) = (&snapshot.window, reader.call.deadline());
    let (monitor, limit) = (&window.desktop().changes, snapshot.read_duration.min(deadline.remaining() / 8));
    monitor.wait_for_change(window, initial_count, reaction_timeout.min(limit), &deadline)?;
    let (end, mut known_count) = (deadline.now() + limit.min(REACTION_TIMEOUT), initial_count);
    while let Some(count) = monitor.get_change_count(window).filter(|&it| it != known_count && deadline.now() < end) {
        known_count = count;
        monitor.wait_for_change(window, count, REPAINT_IDLE_INTERVAL, &deadline)?;
    }
    Ok(())
}

/// Between the operations of one action: the first snapshot in which the window of `snapshot` has reacted.
pub fn wait_for_reaction(
    reader: &SnapshotReader,
    snapshot: &Arc<WindowSnapshot>,
    timeout: Duration,
) -> Result<DesktopSnapshot> {
    poll_for_reaction(reader, snapshot, timeout, DesktopSnapshot::refresh)
}

/// Like [`wait_for_reaction`], after a key. While a document is edited, the result is a read of only that.
pub fn wait_for_key_reaction(
    reader: &SnapshotReader,
    snapshot: &Arc<WindowSnapshot>,
    timeout: Duration,
) -> Result<DesktopSnapshot> {
    match find_focus_scope(snapshot).filter(|&scope| is_editing_in_scope(snapshot, scope)) {
        Some(_) => poll_for_reaction(reader, snapshot, timeout, DesktopSnapshot::refresh_focus_scope),
        None => wait_for_reaction(reader, snapshot, timeout),
    }
}

fn poll_for_reaction(
    reader: &SnapshotReader,
    snapshot: &Arc<WindowSnapshot>,
    timeout: Duration,
    refresh: fn(&DesktopSnapshot, &SnapshotReader) -> Result<DesktopSnapshot>,
) -> Result<DesktopSnapshot> {
    let window = &snapshot.window;
    let before = DesktopSnapshot { list: window.list.clone(), snapshots: vec![snapshot.clone()], caret: None };
    let has_reacted = |after: &DesktopSnapshot| {
        after.has_significant_changes(&before) || after.find_focused_key() != before.find_focused_key()
    };
    let timeout = if recognition::find_opaque_regions(snapshot).is_empty() {
        timeout
    } else {
        timeout.min(REPAINT_IDLE_INTERVAL)
    };
    wait_for_input_processed(reader, window)?;
    match reader
        .call
        .deadline()
        .poll_until(timeout, || refresh(&before, reader).map(|it| Some(it).filter(has_reacted)))?
    {
        Some(after)
            if after.list.list_missing_from(&before.list).is_empty() && !is_navigating(None, &before, &after) =>
        {
            Ok(after)
        }
        Some(_) => {
            wait_until_settled(reader, window, &before, None, &SettleOptions::default(), &mut TransientLog::default())
                .map(|settled| settled.snapshot)
        }
        None => refresh(&before, reader),
    }
}

/// A window that closes in response to the input has processed it too.
fn wait_for_input_processed(reader: &SnapshotReader, window: &WindowRef) -> Result<()> {
    let _span = tracing::debug_span!("wait_for_input").entered();
    let deadline = reader.call.deadline();
    window.desktop().changes.wait_for_input_processed(window, &deadline).or_else(|error| match error.code {
        ErrorCode::AppUnresponsive if reader.windows.get_window(window.id()).is_ok() => Err(error),
        _ => deadline.check(),
    })
}

fn get_focused_text(snapshot: &DesktopSnapshot) -> Option<(Option<&str>, Option<usize>)> {
    snapshot.find_focused_node().map(|node| (node.value.as_deref(), node.value_length))
}

/// A new window that is blank, or a window without a tree in an app that has one, is still opening or already closing.
fn is_incomplete(window: &WindowRef, before: &DesktopSnapshot, after: &DesktopSnapshot) -> bool {
    let has_tree =
        |snapshot: &Arc<WindowSnapshot>| snapshot.nodes().iter().filter(|node| !node.is_visual()).count() > 1;
    let expects_tree =
        |current: &Arc<WindowSnapshot>| before.get(current.window.id()).map_or(current.window.is_top_level(), has_tree);
    let lacks_tree = |current: &Arc<WindowSnapshot>| {
        current.window.is_same_app(window) && expects_tree(current) && !has_tree(current)
    };
    let awaits_focus = |opened: &WindowRef| opened.modal && !opened.focused && window.focused;
    let awaits_paint =
        |opened: &WindowRef| opened.is_top_level() && after.get(opened.id()).is_some_and(|it| it.is_blank());
    (before.snapshots.iter().any(has_tree) && after.snapshots.iter().any(lacks_tree))
        || after.list.list_missing_from(&before.list).iter().any(|opened| awaits_focus(opened) || awaits_paint(opened))
}
