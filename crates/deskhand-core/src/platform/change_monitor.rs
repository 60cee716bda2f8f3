//! Notifications that a window may have changed.

use std::time::Duration;

use crate::{Deadline, Result, Window};

/// The answer of the control under the pointer to a drag that is in progress.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum DropStatus {
    /// The system does not report it, or the app implements the drag by itself.
    #[default]
    Unknown,
    Refused,
    Accepted,
}

/// Tells the engine when to read again. The engine learns what changed only by reading.
pub trait ChangeMonitor: Send + Sync {
    /// Returns once the app has processed the input sent so far, as far as the system can tell.
    fn wait_for_input_processed(&self, window: &Window, deadline: &Deadline) -> Result<()>;
    /// A count that grows whenever `window` repaints or any window opens, closes or takes the focus; carets and
    /// spinners are ignored. The first call starts monitoring. `None` where the system has no such notification.
    fn get_change_count(&self, window: &Window) -> Option<u64>;
    /// Returns once the change count differs from `known_count`, or after `timeout`. Without a count, it sleeps.
    fn wait_for_change(&self, window: &Window, known_count: u64, timeout: Duration, deadline: &Deadline) -> Result<()>;
    /// It makes no request to the app, and may lag behind the pointer.
    fn get_drop_status(&self) -> DropStatus {
        DropStatus::Unknown
    }
}
