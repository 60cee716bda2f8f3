//! OCR and image search for what has no accessibility tree. The results join the window's tree as visual nodes.

mod image_search;
mod ocr_loader;
mod ocr_region;
mod text_search;
mod visual_element;
mod visual_tree;
mod window_image;

use std::sync::Arc;
use std::time::Duration;

use deskhand_core::{Node, Result, WindowKind, WindowRect};
use deskhand_vision::{OcrMode, OcrModelStore};
pub use image_search::ImageQuery;
use ocr_loader::OcrLoader;
pub use ocr_loader::resolve_model_directory;
pub use ocr_region::OcrRegion;
use parking_lot::Mutex;
pub use text_search::{TextSearchMatch, find_text_in_image, find_text_in_window, relocate_visual_element};
pub use visual_element::{VisualElement, VisualElementKind};
use visual_tree::replace_visual_nodes;
pub use visual_tree::{find_opaque_regions, find_visual_receivers, hides_focus, is_same_visual_target, list_ocr_lines};
pub use window_image::{VisualField, VisualSlider, WindowImage};

use crate::call::{BoundedMap, CallContext};
use crate::capture::Screenshot;
use crate::config::{Settings, StateDirectory};
use crate::snapshot::{TreeReader, WindowSnapshot};

/// How long a call that did not request OCR waits for the models to download.
const IMPLICIT_DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(4);

/// The state that outlives a call.
pub struct RecognitionState {
    pub ocr_loader: OcrLoader,
    /// By the id of the view state that each query produced, so that a ref to a match can be checked by a new search.
    pub image_queries: Mutex<BoundedMap<String, ImageQuery, 16>>,
}

impl RecognitionState {
    pub fn new(store: Arc<dyn OcrModelStore>, settings: &Settings, state_directory: &StateDirectory) -> Self {
        Self { ocr_loader: OcrLoader::new(store, settings, state_directory), image_queries: Mutex::default() }
    }
}

#[derive(Clone, Copy)]
pub struct Recognizer<'a> {
    pub call: &'a CallContext<'a>,
    pub state: &'a RecognitionState,
    pub trees: TreeReader<'a>,
}

impl Recognizer<'_> {
    /// Runs OCR on `region` of `screenshot`, after downloading the models if they are missing.
    pub fn recognize_region(&self, screenshot: &Screenshot, region: WindowRect, mode: OcrMode) -> Result<OcrRegion> {
        let _span = tracing::debug_span!("ocr", ?mode).entered();
        let ocr = self.state.ocr_loader.load_recognizer(self.call, Duration::MAX)?;
        OcrRegion::recognize(&*ocr, screenshot, region, mode, &self.call.deadline())
    }

    /// Captures the window without what its accessibility tree redacts. A visual password field stays visible, so that
    /// OCR finds it again and the policy redacts it again.
    fn capture_for_ocr(&self, snapshot: &WindowSnapshot) -> Result<Screenshot> {
        let is_visual =
            |region: &WindowRect| snapshot.nodes().iter().any(|node| node.is_visual() && node.bounds == Some(*region));
        let regions: Vec<_> = snapshot.redacted_regions.iter().copied().filter(|region| !is_visual(region)).collect();
        Screenshot::capture_window(&snapshot.window, &regions, &self.call.deadline())
    }

    /// Whether OCR can run without a download.
    pub fn has_models(&self) -> bool {
        self.state.ocr_loader.has_models()
    }

    fn wait_for_models(&self, timeout: Duration) -> Result<()> {
        self.state.ocr_loader.load_recognizer(self.call, timeout).map(drop)
    }

    /// `snapshot` with `nodes` in place of its visual nodes, redacted. See [`replace_visual_nodes`].
    fn merge_nodes(
        &self,
        snapshot: &WindowSnapshot,
        nodes: Vec<Node>,
        unrecognized_regions: Vec<WindowRect>,
        omits_duplicates: bool,
    ) -> Arc<WindowSnapshot> {
        // Where the accessibility tree has the content, nothing is missing.
        let opaque_regions = find_opaque_regions(snapshot);
        let is_opaque = |region: &WindowRect| opaque_regions.iter().any(|opaque| opaque.contains(region.center()));
        let unrecognized_regions = unrecognized_regions.into_iter().filter(is_opaque).collect();
        self.trees.rebuild(snapshot, replace_visual_nodes(snapshot, &nodes, omits_duplicates), unrecognized_regions)
    }

    fn add_text(
        &self,
        snapshot: &WindowSnapshot,
        screenshot: &Screenshot,
        regions: &[WindowRect],
        mode: OcrMode,
    ) -> Result<Arc<WindowSnapshot>> {
        let (mut nodes, mut unrecognized_regions) = (Vec::new(), Vec::new());
        for &region in regions {
            let result = self.recognize_region(screenshot, region, mode)?;
            nodes.extend(result.create_nodes());
            unrecognized_regions.extend(result.unrecognized_regions);
        }
        Ok(self.merge_nodes(snapshot, nodes, unrecognized_regions, true))
    }

    /// `snapshot` with the text of its opaque regions. If OCR is unavailable, those regions are marked as unrecognized.
    pub fn add_opaque_text(&self, snapshot: Arc<WindowSnapshot>) -> Result<Arc<WindowSnapshot>> {
        let regions = find_opaque_regions(&snapshot);
        if regions.is_empty() || snapshot.window.kind == WindowKind::Tooltip {
            return Ok(snapshot);
        }
        let recognized = self
            .wait_for_models(IMPLICIT_DOWNLOAD_TIMEOUT)
            .and_then(|()| self.add_text(&snapshot, &self.capture_for_ocr(&snapshot)?, &regions, OcrMode::Fast));
        recognized.or_else(|_| {
            self.call.deadline().check()?;
            Ok(self.trees.rebuild(&snapshot, snapshot.tree.clone(), regions))
        })
    }

    /// `snapshot` with all text that the window shows and its tree lacks.
    pub fn add_window_text(&self, snapshot: &WindowSnapshot, mode: OcrMode) -> Result<Arc<WindowSnapshot>> {
        self.wait_for_models(Duration::MAX)?;
        self.add_text(snapshot, &self.capture_for_ocr(snapshot)?, &[snapshot.window.area()], mode)
    }

    /// The regions to black out in `screenshot`: those of `snapshot`, and the password fields that OCR finds where the
    /// tree is missing or truncated.
    pub fn find_redacted_regions(&self, snapshot: &WindowSnapshot, screenshot: &Screenshot) -> Result<Vec<WindowRect>> {
        let regions = if snapshot.tree.truncated { vec![screenshot.area] } else { find_opaque_regions(snapshot) };
        let is_recognized = snapshot.nodes().iter().any(Node::is_visual);
        if regions.is_empty() || is_recognized || self.wait_for_models(IMPLICIT_DOWNLOAD_TIMEOUT).is_err() {
            return Ok(snapshot.redacted_regions.clone());
        }
        Ok(self.add_text(snapshot, screenshot, &regions, OcrMode::Fast)?.redacted_regions.clone())
    }

    /// Why the `unrecognized_regions` of a snapshot were not read.
    pub fn explain_unrecognized_regions(&self, regions: &[WindowRect]) -> String {
        match self.wait_for_models(Duration::ZERO) {
            Err(error) => format!("not read by OCR: {}. {}", error.message, error.hint.unwrap_or_default()),
            Ok(()) => format!(
                "not read by OCR: {} region(s) of text, possibly in an unsupported script. Use a screenshot.",
                regions.len()
            ),
        }
    }
}
