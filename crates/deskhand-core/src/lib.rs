//! Plain data and the platform traits. Nothing here calls an operating system.

mod app;
mod bitmap;
mod clock;
mod deadline;
pub mod document;
mod error;
mod geometry;
mod key;
mod platform;
pub mod text;
mod tree;
mod window;

pub use app::{InstalledApp, LaunchFailure, LaunchRequest, LaunchTarget};
pub use bitmap::{Bitmap, Sprite};
pub use clock::{Clock, SystemClock};
pub use deadline::{APP_TIMEOUT, CHECK_INTERVAL, CancellationToken, Deadline, compute_poll_interval};
pub use error::{Error, ErrorCode, Result, ResultExt, create_unresponsive_error};
pub use geometry::{
    ImagePoint, ImageRect, ImageSize, ImageSpace, ScreenPoint, ScreenRect, ScreenSpace, WindowPoint, WindowRect,
    WindowSize, WindowSpace, point2, rect, size2,
};
pub use key::{Chord, Key, NamedKey};
pub use platform::{
    Accessibility, AppLauncher, ApprovalDialog, ApprovalDialogEvent, CapabilityStatus, ChangeMonitor, Clipboard,
    ClipboardContent, Desktop, DesktopSession, DropStatus, InputEvent, InputInjector, IsolatedDesktop,
    MAX_CLIPBOARD_BACKUP_BYTES, MouseButton, NativeAction, OperatingSystem, OverlayLayer, Platform, SELF_TEST_TITLE,
    ScreenCapture, StackingOrderGuard, TextInputMode, TreeProvider, UserActivity, UserInterface, WindowManager,
};
pub use tree::{
    CellPosition, IndexedTree, Node, NodeDetails, NodeKey, NodeSource, NodeState, NodeStates, ReadOptions,
    RedactionReason, Role, TableSize, Tree, VALUE_LIMIT,
};
pub use window::{Display, Window, WindowCommand, WindowKey, WindowKind};
