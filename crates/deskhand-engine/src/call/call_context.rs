//! What every layer may know about the current call.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use deskhand_core::{Clock, Deadline};

use crate::api::{CallRequest, Host, ImageLimits};
use crate::config::Settings;
use crate::trace::Span;

/// The upper bound of `max_tokens`.
const MAX_RESPONSE_TOKENS: usize = 10_000;
/// The budget of a caller that accepts whole results. It only bounds memory.
const WHOLE_RESPONSE_TOKENS: usize = 2_000_000;

/// Hosts abandon a call after a minute, so longer work returns `pending` after this time.
const HOST_TIMEOUT: Duration = Duration::from_secs(50);

pub struct CallContext<'a> {
    /// Unique within the engine.
    pub id: u64,
    pub caller: &'a str,
    pub host: &'a dyn Host,
    pub image_limits: ImageLimits,
    pub settings: &'a Settings,
    pub trace: RefCell<Span>,
    /// For comparisons with the modification times of files.
    pub system_start_time: SystemTime,
    deadline: RefCell<Deadline>,
    started_at: Instant,
    warnings: RefCell<Vec<String>>,
}

impl<'a> CallContext<'a> {
    pub fn new(id: u64, request: &CallRequest<'a>, settings: &'a Settings, clock: Arc<dyn Clock>, span: Span) -> Self {
        let timeout = Duration::from_millis(settings.request_timeout_ms);
        Self {
            id,
            caller: request.caller,
            host: request.host,
            image_limits: request.image_limits,
            settings,
            trace: span.into(),
            system_start_time: SystemTime::now(),
            started_at: clock.now(),
            deadline: Deadline::with_clock(timeout, request.cancellation.clone(), clock).into(),
            warnings: RefCell::default(),
        }
    }

    /// The deadline of the current step.
    pub fn deadline(&self) -> Deadline {
        self.deadline.borrow().clone()
    }

    /// The time on the engine's clock. Use it instead of `Instant::now`, so that tests can simulate time.
    pub fn now(&self) -> Instant {
        self.deadline.borrow().now()
    }

    /// Sets the deadline to `timeout_ms` from now, by default `requestTimeoutMs`.
    pub fn restart_deadline(&self, timeout_ms: Option<u64>) {
        let timeout = Duration::from_millis(timeout_ms.unwrap_or(self.settings.request_timeout_ms));
        self.deadline.replace_with(|deadline| deadline.restart(timeout));
    }

    pub fn extend_deadline(&self, duration: Duration) {
        self.deadline.borrow_mut().extend(duration);
    }

    /// The time left before the call must return `pending`. It never runs out for a caller of whole results.
    pub fn get_remaining_host_time(&self) -> Duration {
        if self.host.accepts_whole_results() {
            return HOST_TIMEOUT;
        }
        HOST_TIMEOUT.saturating_sub(self.now() - self.started_at)
    }

    pub fn resolve_token_budget(&self, max_tokens: Option<usize>) -> usize {
        if self.host.accepts_whole_results() {
            return max_tokens.unwrap_or(usize::MAX).min(WHOLE_RESPONSE_TOKENS);
        }
        max_tokens.unwrap_or(self.settings.max_tokens).min(MAX_RESPONSE_TOKENS)
    }

    /// Adds `warning` to the response, unless it is already there.
    pub fn add_warning(&self, warning: impl Into<String>) {
        let (warning, mut warnings) = (warning.into(), self.warnings.borrow_mut());
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    pub fn has_warning(&self, warning: &str) -> bool {
        self.warnings.borrow().iter().any(|other| other == warning)
    }

    pub fn remove_warning(&self, warning: &str) {
        self.warnings.borrow_mut().retain(|other| other != warning);
    }

    pub fn take_warnings(&self) -> Vec<String> {
        self.warnings.take()
    }

    /// Runs `work`, and adds its duration to the policy's time in the trace.
    pub fn measure_policy_time<T>(&self, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.trace.borrow_mut().policy_time += start.elapsed();
        result
    }
}
