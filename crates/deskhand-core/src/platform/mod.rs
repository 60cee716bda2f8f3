//! The interface between the engine and an operating system.
//!
//! Calls are synchronous, may come from any thread, and return by their deadline whatever the app does. What a
//! backend cannot do is `NOT_SUPPORTED` with the reason. An error that follows any effect on the app sets
//! [`crate::Error::delivery_uncertain`].

mod accessibility;
mod capture;
mod change_monitor;
mod clipboard;
mod desktop;
mod input;
mod launcher;
mod user_interface;
mod window_manager;

use std::time::Duration;

pub use accessibility::{Accessibility, NativeAction, TreeProvider};
pub use capture::ScreenCapture;
pub use change_monitor::{ChangeMonitor, DropStatus};
pub use clipboard::{Clipboard, ClipboardContent, MAX_CLIPBOARD_BACKUP_BYTES};
pub use desktop::{CapabilityStatus, Desktop, DesktopSession, IsolatedDesktop};
pub use input::{InputEvent, InputInjector, MouseButton, TextInputMode};
pub use launcher::AppLauncher;
use serde::{Deserialize, Serialize};
pub use user_interface::{ApprovalDialog, ApprovalDialogEvent, OverlayLayer, UserActivity, UserInterface};
pub use window_manager::{StackingOrderGuard, WindowManager};

use crate::{Deadline, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum OperatingSystem {
    Linux,
    Windows,
    MacOs,
}

/// The title of the window that each backend opens for the self-test.
pub const SELF_TEST_TITLE: &str = "Self-test fixture";

/// One operating system. Creating it has no side effects and needs no display.
pub trait Platform: Send + Sync {
    fn operating_system(&self) -> OperatingSystem;
    /// Connects to the user's desktop. The engine keeps the connection while [`DesktopSession::is_connected`].
    fn connect(&self, deadline: &Deadline) -> Result<Desktop>;
    /// Connects to a running isolated desktop, whichever engine started it.
    fn connect_isolated_desktop(&self, name: &str, deadline: &Deadline) -> Result<Desktop>;
    /// Returns once the desktop can manage a window. It outlives this process, and exits after `idle_timeout` with no app.
    fn start_isolated_desktop(
        &self,
        desktop: &IsolatedDesktop,
        idle_timeout: Duration,
        deadline: &Deadline,
    ) -> Result<()>;
    /// Terminates the desktop and every process on it.
    fn stop_isolated_desktop(&self, name: &str, deadline: &Deadline) -> Result<()>;
    fn list_isolated_desktops(&self) -> Result<Vec<IsolatedDesktop>>;
    /// Makes the system prompt the user for the missing permissions.
    fn request_permissions(&self, deadline: &Deadline) -> Result<()>;
}
