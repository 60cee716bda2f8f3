//! Windows, their screenshots, and what changed in them.

use std::path::PathBuf;

use deskhand_core::WindowKind;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Bounds, Completeness, Element, FocusedElement, Listing};
use crate::api::{EncodedImage, StateId, WindowId};

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct WindowInfo {
    pub window_id: WindowId,
    /// Empty for a blocked window.
    pub title: String,
    pub app: String,
    pub pid: Option<u32>,
    #[schemars(with = "String")]
    pub kind: WindowKind,
    pub bounds: Option<Bounds>,
    pub focused: bool,
    pub minimized: bool,
    pub blocked: bool,
    pub desktop: String,
    /// As error messages name it: `w3 dialog "Save As" mousepad`.
    #[serde(skip)]
    pub label: String,
}

/// What an ambiguous or missing target might have meant.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum CandidateInfo {
    Window(WindowInfo),
    Element {
        #[serde(flatten)]
        element: Box<Element>,
        #[serde(skip)]
        line: String,
    },
}

/// A coordinate system, and its screenshot if one was taken.
#[derive(Debug, Serialize, JsonSchema)]
pub struct View {
    pub state_id: StateId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub screenshot: Option<ImageDimensions>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved: Option<PathBuf>,
    /// The range of the model's coordinates.
    #[serde(skip)]
    pub extent: ImageDimensions,
    /// `None` if the screenshot was taken only to be saved or recognized.
    #[serde(skip)]
    pub image: Option<EncodedImage>,
    #[serde(skip)]
    pub is_zoomed: bool,
}

#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
pub struct ImageDimensions {
    pub width: u32,
    pub height: u32,
}

impl std::fmt::Display for ImageDimensions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

/// The difference between two snapshots of a desktop.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Changes {
    pub closed: Vec<WindowInfo>,
    pub changes: Listing,
    pub opened: Vec<OpenedWindow>,
    /// The titles and messages that appeared and disappeared again: `w3 showed "Saved"`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub transient: Vec<String>,
    pub focus: Option<FocusedElement>,
    /// Whether the focus or selection is new, or the caret is all that changed.
    #[serde(skip)]
    pub has_focus_changed: bool,
    #[serde(flatten)]
    pub completeness: Completeness,
}

impl Changes {
    /// Whether nothing changed. A tooltip that closed does not count.
    pub fn is_empty(&self) -> bool {
        self.closed.iter().all(|window| window.kind == WindowKind::Tooltip)
            && self.changes.0.is_empty()
            && self.opened.is_empty()
            && self.transient.is_empty()
            && !self.has_focus_changed
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct OpenedWindow {
    #[serde(flatten)]
    pub window: WindowInfo,
    /// Absent if the window was not read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub elements: Option<Listing>,
}

/// The window in which work continues after an action, a sequence or a wait.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct EndState {
    #[serde(flatten)]
    pub changes: Option<Changes>,
    #[serde(flatten)]
    pub view: Option<View>,
    /// The window that `view` shows, if it is not the one that was acted in.
    #[serde(skip)]
    pub other_window: Option<WindowId>,
    /// After `STALE_STATE`: the window that `view` shows.
    #[serde(flatten)]
    pub refreshed: Option<RefreshedWindow>,
    /// After a target was not found in a window that the caller had not read: that window.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observation: Option<Box<super::WindowObservation>>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct RefreshedWindow {
    pub window_id: WindowId,
    #[serde(skip)]
    pub label: String,
}
