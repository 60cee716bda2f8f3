//! Polls a window, or the window list, until a condition holds.

use std::time::{Duration, Instant};

use deskhand_core::{Error, ErrorCode, Result, WindowKind};

use super::wait_notification::{describe_notification, find_notification};
use super::wait_subject::{WaitSubject, has_subject, is_state_condition};
use crate::api::{WaitArgs, WaitCondition, WindowId, check_at_most_one, create_argument_error, parse_role};
use crate::desktop::{WindowRef, create_window_gone_error};
use crate::locator::{DesktopSnapshot, Locator, SequenceState};
use crate::presenter::{Presenter, SnapshotSpan};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
/// A window that has not changed for this long is idle.
const IDLE_DURATION: Duration = Duration::from_millis(500);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(10);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(250);

pub enum WaitOutcome {
    Met(String),
    /// A dialog opened before the condition held.
    Interrupted(String),
    /// The host's time ran out.
    Pending {
        elapsed: Duration,
        remaining: Duration,
    },
    Expired(Error),
}

pub struct WaitResult {
    pub outcome: WaitOutcome,
    /// The window that was watched or the notification that was found.
    pub window: Option<WindowRef>,
    /// The snapshots of the watched window, before and after.
    pub span: Option<SnapshotSpan>,
}

pub fn validate_wait(args: &WaitArgs) -> Result<()> {
    check_at_most_one(&[("ms", args.ms.is_some()), ("until", args.until.is_some())])?;
    check_at_most_one(&[("ref", args.r#ref.is_some()), ("name", args.name.is_some())])?;
    match args.until {
        None if args.ms.is_none() && !has_subject(args) => Err(create_argument_error("a wait needs `until` or `ms`")),
        Some(WaitCondition::Value) if args.value.is_none() => Err(create_argument_error("until value needs `value`")),
        Some(WaitCondition::Notification)
            if args.window_id.is_some() || args.r#ref.is_some() || args.role.is_some() =>
        {
            Err(create_argument_error("until notification takes `name`, not `window_id`, `ref` or `role`"))
        }
        Some(until) if (until == WaitCondition::Appears || is_state_condition(until)) && !has_subject(args) => {
            Err(create_argument_error(format!("until {until} needs `ref`, `name`, `role` or `value`")))
        }
        _ => args.role.as_deref().map(parse_role).transpose().map(drop),
    }
}

/// Waits as `args` describe. `elapsed` is the time that earlier calls have already spent on this wait.
pub fn wait_for_condition(
    locator: &Locator,
    presenter: &Presenter,
    args: &WaitArgs,
    sequence: &SequenceState,
    elapsed: Duration,
) -> Result<WaitResult> {
    use WaitCondition::{Appears, Gone, Notification, Unlocked, Window};
    locator.call.restart_deadline(None);
    let condition = args.until.or(args.ms.is_none().then_some(Appears));
    let names_window =
        args.window_id.is_some() || args.r#ref.is_some() || (args.app.is_some() && condition != Some(Window));
    let watches_window = !matches!(condition, Some(Unlocked | Notification))
        && (names_window || !matches!(condition, None | Some(Window)));
    let resolve_scope = || -> Result<_> {
        let handle = args.r#ref.as_deref().map(|text| locator.elements.get_handle("ref", text)).transpose()?;
        let implied = handle.as_ref().map(|handle| handle.window);
        let window = watches_window
            .then(|| locator.find_window_to_read(args.window_id.as_deref(), args.app.as_deref(), implied));
        Ok((handle, window.transpose()?))
    };
    let (handle, window) = match resolve_scope() {
        Err(error)
            if matches!(error.code, ErrorCode::StaleRef | ErrorCode::WindowNotFound)
                && condition == Some(Gone)
                && names_window =>
        {
            return Ok(WaitResult { outcome: WaitOutcome::Met("it is gone".into()), window: None, span: None });
        }
        scope => scope?,
    };
    let initial_windows = if condition == Some(Window) { locator.windows.list_all_windows()? } else { Vec::new() };
    let before =
        window.as_ref().map(|window| read_initial_snapshot(locator, presenter, window, sequence)).transpose()?;
    let mut wait = Wait {
        locator,
        args,
        condition,
        subject: WaitSubject::new(args, handle, sequence, before.as_ref())?,
        notification: None,
        initial_window_ids: initial_windows.iter().map(WindowRef::id).collect(),
        span: before
            .zip(window.as_ref())
            .map(|(before, window)| SnapshotSpan::new(before.clone(), before, window.id())),
    };
    let outcome = wait.poll_condition(window.as_ref(), elapsed)?;
    Ok(WaitResult { outcome, window: window.or(wait.notification), span: wait.span })
}

/// A call's first step starts from what the caller last received, so that it reports a change between two calls.
fn read_initial_snapshot(
    locator: &Locator,
    presenter: &Presenter,
    window: &WindowRef,
    sequence: &SequenceState,
) -> Result<DesktopSnapshot> {
    let read_window = |window: WindowRef| {
        let baseline = presenter.get_baseline(window.id()).filter(|_| sequence.is_first_step());
        baseline.map_or_else(|| locator.reader.read_visible(&window), Ok)
    };
    let windows =
        sequence.list_search_windows(window).into_iter().rev().filter(|window| !locator.windows.is_blocked(window));
    Ok(DesktopSnapshot::new(&locator.reader, window.list.clone(), windows.map(read_window).collect::<Result<_>>()?))
}

struct Wait<'a> {
    locator: &'a Locator<'a>,
    args: &'a WaitArgs,
    /// `None` for a fixed delay.
    condition: Option<WaitCondition>,
    subject: WaitSubject,
    initial_window_ids: Vec<WindowId>,
    notification: Option<WindowRef>,
    span: Option<SnapshotSpan>,
}

impl Wait<'_> {
    fn poll_condition(&mut self, window: Option<&WindowRef>, previously_elapsed: Duration) -> Result<WaitOutcome> {
        let Locator { call, windows, reader, .. } = self.locator;
        let timeout = self.args.ms.or(self.args.timeout_ms).map_or(DEFAULT_TIMEOUT, Duration::from_millis);
        let start = call.now();
        let get_elapsed = || previously_elapsed + (call.now() - start);
        let (mut last_change, mut last_progress) = (start, None::<Instant>);
        loop {
            call.restart_deadline(None);
            if last_progress.is_none_or(|time| call.now() - time > PROGRESS_INTERVAL) {
                last_progress = Some(call.now());
                call.host.report_progress(get_elapsed().as_millis() as usize, timeout.as_millis() as usize, "waiting");
                self.enable_stop_key(window);
            }
            let is_due = get_elapsed() >= timeout;
            if let Some(span) = &mut self.span {
                match span.before.refresh(reader) {
                    Ok(snapshot) => {
                        last_change = if span.after.has_same_content(&snapshot) { last_change } else { call.now() };
                        span.after = snapshot;
                    }
                    // A busy app is a reason to keep waiting.
                    Err(error) if error.code == ErrorCode::AppUnresponsive && !is_due => {
                        match call.get_remaining_host_time() {
                            Duration::ZERO => {
                                return Ok(WaitOutcome::Pending {
                                    elapsed: get_elapsed(),
                                    remaining: timeout.saturating_sub(get_elapsed()),
                                });
                            }
                            _ => call.deadline().sleep(MIN_POLL_INTERVAL)?,
                        }
                        last_change = call.now();
                        continue;
                    }
                    Err(error) => return Err(error),
                }
            }
            if let Some(evidence) = self.check_condition(call.now() - last_change, is_due)? {
                return Ok(WaitOutcome::Met(evidence));
            }
            let dialog = window.zip(self.span.as_ref()).and_then(|(window, span)| {
                let mut opened = span.after.list.list_missing_from(&window.list).into_iter();
                opened.find(|opened| opened.kind == WindowKind::Dialog && opened.is_same_app(window))
            });
            let (elapsed, remaining) = (get_elapsed(), timeout.saturating_sub(get_elapsed()));
            return Ok(
                match (
                    dialog.map(|dialog| format!("a dialog ended the wait: {}", windows.describe_window(&dialog))),
                    self.condition,
                ) {
                    (Some(evidence), None) => WaitOutcome::Met(evidence),
                    (Some(evidence), Some(_)) => WaitOutcome::Interrupted(evidence),
                    (None, None) if is_due => WaitOutcome::Met(format!("waited {} ms", timeout.as_millis())),
                    (None, Some(condition)) if is_due => {
                        WaitOutcome::Expired(self.create_timeout_error(condition, timeout))
                    }
                    _ if call.get_remaining_host_time().is_zero() => WaitOutcome::Pending { elapsed, remaining },
                    _ => {
                        call.deadline()
                            .sleep((elapsed / 8).clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL).min(remaining))?;
                        continue;
                    }
                },
            );
        }
    }

    /// Shows the overlay, which enables the stop key. A wait also works without them.
    fn enable_stop_key(&self, window: Option<&WindowRef>) {
        let connection = window
            .map_or_else(|| self.locator.windows.connect(None).ok(), |window| Some(window.list.connection.clone()));
        if let Some(real) = connection.filter(|connection| connection.isolated_name().is_none())
            && let Err(error) = self.locator.authorizer.user.begin_work(self.locator.call, &real.desktop, false, None)
        {
            tracing::debug!(%error, "cannot show the overlay during a wait");
        }
    }

    /// The evidence, if the condition holds. `is_due` means that this is the last check.
    fn check_condition(&mut self, unchanged_duration: Duration, is_due: bool) -> Result<Option<String>> {
        let (condition, span) = match (self.condition, &self.span) {
            (None, _) => return Ok(None),
            (Some(WaitCondition::Unlocked), _) => {
                let real = self.locator.windows.connect(None);
                let is_unlocked =
                    real.and_then(|real| real.desktop.session.check_unlocked(&self.locator.call.deadline())).is_ok();
                return Ok(is_unlocked.then(|| "the desktop is unlocked".into()));
            }
            (Some(WaitCondition::Notification), _) => return self.find_awaited_notification(),
            (Some(WaitCondition::Window), _) | (_, None) => return self.find_awaited_window(),
            (Some(condition), Some(span)) => (condition, span),
        };
        match (span.after.list.get(span.window_id), condition) {
            (None, WaitCondition::Gone) => Ok(Some("the window is gone".into())),
            (None, _) => Err(create_window_gone_error(span.window_id)),
            (_, WaitCondition::Idle) => Ok((unchanged_duration >= IDLE_DURATION).then(|| "the window is idle".into())),
            _ if !has_subject(self.args) => Ok(None),
            (Some(window), _) => self.subject.check_condition(self.locator, condition, &window, span, is_due),
        }
    }

    fn find_awaited_window(&self) -> Result<Option<String>> {
        let (windows, args) = (self.locator.windows, self.args);
        let is_awaited = |window: &&WindowRef| match args.name.as_ref().or(args.value.as_ref()).or(args.app.as_ref()) {
            Some(query) => windows.matches_window_query(window, query),
            None => window.is_top_level() && !self.initial_window_ids.contains(&window.id()),
        };
        Ok(windows
            .list_all_windows()?
            .iter()
            .find(is_awaited)
            .map(|window| format!("open: {}", windows.describe_window(window))))
    }

    fn find_awaited_notification(&mut self) -> Result<Option<String>> {
        Ok(find_notification(self.locator, self.args)?.map(|snapshot| {
            self.notification = Some(snapshot.window.clone());
            describe_notification(self.locator, &snapshot)
        }))
    }

    fn create_timeout_error(&self, condition: WaitCondition, timeout: Duration) -> Error {
        if condition == WaitCondition::Notification {
            return ErrorCode::Timeout
                .error(format!("no matching notification was listed within {} ms", timeout.as_millis()))
                .with_hint("Do Not Disturb hides notifications, and Wayland desktops do not list them.");
        }
        let subject = match &self.args.r#ref {
            _ if !has_subject(self.args) => String::new(),
            Some(text) => format!(" for {}", text.trim()),
            None => format!(" for the {}", self.subject.query),
        };
        ErrorCode::Timeout
            .error(format!(
                "`{condition}` did not come true{subject} within {} ms{}",
                timeout.as_millis(),
                self.subject.timeout_reason
            ))
            .with_hint("Observe, or wait again with a longer timeout_ms.")
    }
}
