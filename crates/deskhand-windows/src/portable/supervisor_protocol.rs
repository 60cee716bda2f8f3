//! The formats that engines and supervisors of different versions share.
//!
//! One connection carries one call: a line of JSON in each direction, followed by the pixels of any bitmap. A
//! supervisor closes the connection on a request that it does not know.

use std::ops::Range;
use std::time::Duration;

use deskhand_core::*;
use serde::{Deserialize, Serialize};

pub type DesktopRecord = deskhand_backend::DesktopRecord<SupervisorConfig>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SupervisorConfig {
    /// The name of the desktop object, the job and the pipe. It is random, so no other process can create the pipe first.
    pub id: String,
    #[serde(rename = "idle")]
    pub idle_timeout: Duration,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SupervisorCall {
    #[serde(rename = "time_left")]
    pub timeout: Duration,
    pub request: SupervisorRequest,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum SupervisorRequest {
    #[serde(rename = "Abilities")]
    ProbeCapabilities,
    #[serde(rename = "List")]
    ListWindows,
    #[serde(rename = "At")]
    FindWindowAt(ScreenPoint),
    #[serde(rename = "Displays")]
    ListDisplays,
    #[serde(rename = "Command")]
    SendWindowCommand(Window, WindowCommand),
    #[serde(rename = "Read")]
    ReadTree(Window, ReadOptions),
    #[serde(rename = "Details")]
    ReadDetails(Window, NodeKey),
    HitTest(Window, WindowPoint),
    #[serde(rename = "Text")]
    ReadText(Window, NodeKey, Range<usize>),
    #[serde(rename = "Cell")]
    ReadCell(Window, NodeKey, CellPosition),
    #[serde(rename = "Perform")]
    PerformAction(Window, NodeKey, NativeAction),
    CheckReachable(Window),
    #[serde(rename = "Send")]
    SendEvents(Window, Vec<InputEvent>),
    #[serde(rename = "Type")]
    TypeText(Window, String, TextInputMode),
    ReleaseAll,
    #[serde(rename = "Pointer")]
    GetPointerPosition,
    CaptureWindow(Window),
    CaptureScreen(ScreenRect),
    #[serde(rename = "Sync")]
    WaitForInputProcessed(Window),
    ReadClipboard,
    WriteClipboard(ClipboardContent),
    /// The response is a [`LaunchResponse`].
    Launch(LaunchRequest),
    FindLaunchFailure(u32),
    ResolveCommandLine(LaunchRequest),
}

/// The process id, and the app's name, which engines of version 0.1.0 require.
pub type LaunchResponse = (Option<u32>, String);

impl SupervisorRequest {
    pub fn has_effect(&self) -> bool {
        use SupervisorRequest::*;
        matches!(
            self,
            SendWindowCommand(..) | PerformAction(..) | SendEvents(..) | TypeText(..) | WriteClipboard(_) | Launch(_)
        )
    }
}
