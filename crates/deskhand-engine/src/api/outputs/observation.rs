//! The outputs of `computer_observe` and `computer_find`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Bounds, Changes, Completeness, ContentDetails, Element, FocusedElement, ImageDimensions, Listing, RowsOutput, View,
    WindowInfo,
};
use crate::api::{ElementId, WindowId};

/// Both tools accept a cursor of either, so they share one output type.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum ReadOutput {
    Window(Box<WindowObservation>),
    Image(ImageObservation),
    Search(SearchOutput),
    Text(Box<ElementText>),
    Rows(Box<RowsOutput>),
    Workbook(super::WorkbookOverview),
    Page(PageOutput),
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct WindowObservation {
    pub window_id: WindowId,
    pub title: String,
    #[serde(skip)]
    pub label: String,
    /// Whether any element has bounds, which need the id and size of the view.
    #[serde(skip)]
    pub has_bounds: bool,
    #[serde(skip)]
    pub modal_dialog: Option<WindowInfo>,
    #[serde(skip)]
    pub open_menus: Vec<WindowInfo>,
    /// The other open windows, if the caller has named none yet.
    #[serde(skip)]
    pub other_windows: Vec<WindowInfo>,
    /// Whether the window, or a large part of it, has no tree.
    pub opaque: bool,
    #[serde(skip)]
    pub coverage: TreeCoverage,
    /// The lines that OCR read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<Vec<OcrLine>>,
    #[serde(flatten)]
    pub view: View,
    /// Absent if only a screenshot was requested.
    #[serde(flatten)]
    pub content: Option<WindowContent>,
}

/// Which parts of a window have no tree.
#[derive(Debug, Default)]
pub struct TreeCoverage {
    pub is_window_opaque: bool,
    pub opaque_regions: Vec<Bounds>,
    pub unavailable_reason: Option<String>,
    pub ocr_failure: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct OcrLine {
    pub text: String,
    pub bounds: Bounds,
    pub r#ref: ElementId,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum WindowContent {
    Tree {
        focus: Option<FocusedElement>,
        elements: Listing,
        #[serde(flatten)]
        completeness: Completeness,
    },
    Diff {
        #[serde(flatten)]
        changes: Changes,
        /// The added and changed elements of `changes`.
        elements: Vec<Element>,
    },
}

/// A whole screen or an image file.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ImageObservation {
    #[serde(skip)]
    pub origin: ImageOrigin,
    /// The windows on a screen, with bounds in the coordinates of the view.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub windows: Option<Vec<WindowInfo>>,
    /// The lines that OCR read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<Listing>,
    /// Empty, in place of `lines`, if OCR did not run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub elements: Option<Listing>,
    #[serde(flatten)]
    pub view: View,
    #[serde(flatten)]
    pub completeness: Completeness,
}

#[derive(Debug)]
pub enum ImageOrigin {
    Screen { desktop: String },
    File { path: PathBuf, size: ImageDimensions },
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct SearchOutput {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window_id: Option<WindowId>,
    /// Whether a bitmap was searched instead of trees.
    #[serde(skip)]
    pub is_image_search: bool,
    #[serde(skip)]
    pub unavailable_reason: Option<String>,
    pub matches: Listing,
    /// The most similar elements, if nothing matched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nearest: Option<Listing>,
    #[serde(flatten)]
    pub view: View,
    #[serde(flatten)]
    pub completeness: Completeness,
}

/// One page of an element's text.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ElementText {
    /// The element, with `text` as its value.
    pub matches: [Element; 1],
    pub text: String,
    /// The number of characters after this page.
    #[serde(skip)]
    pub remaining_length: usize,
    #[serde(flatten)]
    pub details: ContentDetails,
    #[serde(flatten)]
    pub view: View,
    #[serde(flatten)]
    pub completeness: Completeness,
}

/// The continuation of a listing.
#[derive(Debug, Serialize, JsonSchema)]
pub struct PageOutput {
    /// One entry, under the key that the first page had.
    #[serde(flatten)]
    pub listing: BTreeMap<&'static str, Listing>,
    #[serde(flatten)]
    pub completeness: Completeness,
}
