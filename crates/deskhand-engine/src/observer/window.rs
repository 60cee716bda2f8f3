//! One window, as a tree and as a screenshot.

use std::path::Path;
use std::sync::Arc;

use deskhand_core::{Error, ErrorCode, Node, ReadOptions, Result, WindowRect};
use deskhand_vision::OcrMode;

use super::Observer;
use crate::api::{Bounds, EndState, ObserveArgs, OcrLine, Omission, TreeCoverage, WindowContent, WindowObservation};
use crate::desktop::WindowRef;
use crate::locator::DesktopSnapshot;
use crate::presenter::{ElementStyle, ScreenshotOptions, SnapshotSpan, TreeSelection};
use crate::recognition;
use crate::screenshot::{ImageSource, ViewState};
use crate::snapshot::{MAX_SEARCH_NODES, WindowSnapshot};
use crate::tree::{Viewport, filter_nodes};

/// The most entries of `lines`, which is not paged.
const MAX_OCR_LINES: usize = 500;

impl Observer<'_> {
    /// Observes `window` with the default arguments. A failure is only a warning.
    pub fn try_observe_window(&self, window: &WindowRef) -> Option<WindowObservation> {
        let args = ObserveArgs { window_id: Some(window.id().to_string()), ..ObserveArgs::default() };
        let warn = |error: &_| self.locator.call.add_warning(format!("{} could not be read: {error}", window.id()));
        self.observe_window(&args, None).inspect_err(warn).ok()
    }

    /// After `error` from a step whose target was absent or unsuitable: its window, if the caller has never received it and
    /// `end_state` lists no window. So acting without a first read costs no more calls than reading first.
    pub fn observe_after_miss(&self, error: Option<&Error>, end_state: &mut EndState) {
        use ErrorCode::*;
        let is_miss = error.is_some_and(|error| {
            matches!(
                error.code,
                ElementNotFound | AmbiguousTarget | ExpectFailed | NotEditable | TargetObscured | InvalidArgs
            )
        });
        let lists_window = end_state.changes.iter().flat_map(|changes| &changes.opened).any(|it| it.elements.is_some());
        let id = self.locator.get_last_window().filter(|_| is_miss && !lists_window);
        let window = id.and_then(|id| self.locator.windows.get_window(id).ok());
        let window = window.map(|window| window.find_modal_dialog().unwrap_or(window));
        let unseen = window.filter(|window| self.presenter.get_baseline(window.id()).is_none());
        end_state.observation = unseen.and_then(|window| self.try_observe_window(&window)).map(Box::new);
    }

    /// `state` is the state of a window to which `args.region` refers.
    pub fn observe_window(&self, args: &ObserveArgs, state: Option<Arc<ViewState>>) -> Result<WindowObservation> {
        let Self { locator, presenter, .. } = self;
        let root = args.root.as_deref().map(|text| locator.elements.get_handle("root", text)).transpose()?;
        let implied = root.as_ref().map(|root| root.window).or(state.as_ref().and_then(|state| state.window_id()));
        let is_first_read = args.window_id.is_none() && args.app.is_none() && locator.get_last_window().is_none();
        let window = locator.find_window_to_read(args.window_id.as_deref(), args.app.as_deref(), implied)?;
        let has_tree = args.tree != Some(false);
        let (mut snapshot, opaque_regions) = self.read_snapshot(&window, args)?;
        let shows_whole_tree = has_tree && root.is_none() && args.region.is_none() && !args.interactive_only;
        locator.elements.rebind_refs(&snapshot, shows_whole_tree);
        let mut selection = TreeSelection {
            max_depth: args.depth,
            interactive_only: args.interactive_only,
            ..TreeSelection::default()
        };
        if let Some(text) = &args.root {
            let root = locator.elements.get_handle("root", text)?;
            let (located, index) = locator.reader.relocate_element(snapshot, &root)?;
            (snapshot, selection.root) = (located, Some(index));
        }

        let snapshot = locator.reader.trees.apply_used_size(snapshot);
        let has_content = has_tree || args.ocr == Some(true);
        let is_implied = args.region.is_some() || args.marks || args.grid || (!has_content && args.save.is_none());
        let is_requested = args.screenshot.unwrap_or(is_implied);
        let is_sent = is_requested || (args.screenshot.is_none() && !opaque_regions.is_empty());
        let screenshot = match is_requested || args.save.is_some() {
            true => Some(locator.screenshots.capture_window(&snapshot)?),
            false => is_sent.then(|| presenter.try_capture(&snapshot)).flatten(),
        };
        let state = state.or_else(|| {
            locator.view_states.find_default(Some(window.id())).filter(|state| state.window_id().is_some())
        });
        let viewport =
            self.compute_viewport(args.region.as_deref(), state.as_deref(), window.area(), screenshot.as_ref())?;
        selection.region = args.region.as_ref().map(|_| viewport.area);
        let state = locator.view_states.create(ImageSource::Window(snapshot.clone()), viewport, args.region.is_some());
        let has_bounds = args.bounds || snapshot.nodes().iter().any(Node::is_visual);
        let lines = self.list_ocr_lines(&snapshot, viewport);
        let view = match &screenshot {
            Some(screenshot) => {
                let marks = if args.marks { self.list_marks(&snapshot) } else { Vec::new() };
                let options = ScreenshotOptions {
                    marks,
                    has_grid: args.grid,
                    save_path: args.save.as_deref().map(Path::new),
                    is_withheld: !is_sent,
                };
                presenter.create_screenshot_view(state, screenshot, options)?
            }
            None => presenter.create_view(state, has_bounds),
        };
        let open_menus = window.list_open_menus().filter(|menu| menu.id() != window.id());
        let other_windows =
            window.list.iter().filter(|other| is_first_read && other.is_top_level() && other.id() != window.id());
        Ok(WindowObservation {
            window_id: window.id(),
            title: window.title.clone(),
            label: locator.windows.describe_window(&window),
            has_bounds,
            modal_dialog: window.find_modal_dialog().map(|dialog| presenter.create_window_info(&dialog)),
            open_menus: open_menus.map(|menu| presenter.create_window_info(&menu)).collect(),
            other_windows: other_windows.map(|other| presenter.create_window_info(&other)).collect(),
            opaque: !opaque_regions.is_empty(),
            coverage: TreeCoverage {
                is_window_opaque: opaque_regions == [window.area()],
                opaque_regions: opaque_regions.iter().map(|&region| viewport.to_model(region).into()).collect(),
                unavailable_reason: snapshot.tree.unavailable_reason.clone(),
                ocr_failure: (!snapshot.unrecognized_regions.is_empty())
                    .then(|| locator.reader.recognizer.explain_unrecognized_regions(&snapshot.unrecognized_regions)),
            },
            lines: Some(lines).filter(|lines| !lines.is_empty() || !opaque_regions.is_empty()),
            view,
            content: has_content
                .then(|| self.create_content(&snapshot, args, selection, viewport, !opaque_regions.is_empty())),
        })
    }

    /// The nodes that `args` ask for, from the tree and by OCR, and the regions that have no tree.
    fn read_snapshot(&self, window: &WindowRef, args: &ObserveArgs) -> Result<(Arc<WindowSnapshot>, Vec<WindowRect>)> {
        let (trees, recognizer) = (self.locator.reader.trees, &self.locator.reader.recognizer);
        let has_tree = args.tree != Some(false);
        let snapshot = if has_tree || args.marks {
            let defaults = ReadOptions::default();
            let max_nodes = if args.offscreen { MAX_SEARCH_NODES } else { defaults.max_nodes };
            let max_cells = if args.interactive_only { 0 } else { defaults.max_cells };
            trees.read(window, &ReadOptions { offscreen: args.offscreen, max_nodes, max_cells, ..defaults })?
        } else if args.ocr == Some(true) {
            let redacted = trees.read(window, &ReadOptions { max_cells: 0, ..ReadOptions::default() })?;
            WindowSnapshot::with_redactions(window, redacted.redacted_regions.clone())
        } else {
            WindowSnapshot::without_tree(window)
        };
        let opaque_regions = if has_tree { recognition::find_opaque_regions(&snapshot) } else { Vec::new() };
        let snapshot = match args.ocr {
            Some(true) => recognizer.add_window_text(&snapshot, OcrMode::Fast)?,
            None if has_tree => recognizer.add_opaque_text(snapshot)?,
            _ => snapshot,
        };
        Ok((snapshot, opaque_regions))
    }

    fn create_content(
        &self,
        snapshot: &Arc<WindowSnapshot>,
        args: &ObserveArgs,
        selection: TreeSelection,
        viewport: Viewport,
        is_opaque: bool,
    ) -> WindowContent {
        let (presenter, list) = (self.presenter, &snapshot.window.list);
        let budget = presenter.call.resolve_token_budget(args.max_tokens);
        let desktop = DesktopSnapshot::new(&self.locator.reader, list.clone(), vec![snapshot.clone()]);
        let baseline = presenter.get_baseline(snapshot.window.id()).filter(|_| args.diff);
        presenter.set_baseline(snapshot);
        let skipped_ocr = (is_opaque && args.ocr == Some(false)).then_some(Omission::Unrecognized);
        if let Some(baseline) = baseline {
            let before = DesktopSnapshot { snapshots: vec![baseline], ..desktop.clone() };
            let mut changes =
                presenter.create_changes(&SnapshotSpan::new(before, desktop, snapshot.window.id()), budget);
            changes
                .completeness
                .extend(snapshot.assess_completeness(None).omissions().iter().cloned().chain(skipped_ocr));
            return WindowContent::Diff { changes, elements: Vec::new() };
        }
        let mut focus = presenter.find_focused_element(&desktop);
        if let Some(caret) = focus.as_mut().and_then(|focus| focus.caret.as_mut()) {
            caret.selected_text = self.read_selected_text(&desktop);
        }
        let style =
            ElementStyle { viewport: Some(viewport), has_all_bounds: args.bounds, ..ElementStyle::for_budget(budget) };
        let (elements, mut completeness) = presenter.list_tree(snapshot, selection, &style, budget);
        completeness.extend(skipped_ocr);
        WindowContent::Tree { focus, elements, completeness }
    }

    fn list_ocr_lines(&self, snapshot: &WindowSnapshot, viewport: Viewport) -> Vec<OcrLine> {
        let create_line = |index: usize| {
            let bounds = snapshot.compute_visible_bounds(index).filter(|bounds| bounds.intersects(&viewport.area))?;
            let r#ref =
                self.locator.elements.get_or_create_id(snapshot.create_handle(snapshot.find_owning_control(index)));
            Some(OcrLine {
                text: snapshot.node(index).name.clone(),
                bounds: Bounds::from(viewport.to_model(bounds)),
                r#ref,
            })
        };
        recognition::list_ocr_lines(snapshot).filter_map(create_line).take(MAX_OCR_LINES).collect()
    }

    /// The ref and bounds of each control that `marks` labels.
    fn list_marks(&self, snapshot: &WindowSnapshot) -> Vec<(String, WindowRect)> {
        let is_marked = |node: &Node| (node.is_interactive() && !node.is_sheet_cell()) || node.is_visual();
        let create_mark = |index: usize| {
            let bounds = snapshot.compute_visible_bounds(index).filter(|_| is_marked(snapshot.node(index)))?;
            Some((self.locator.elements.get_or_create_id(snapshot.create_handle(index)).to_string(), bounds))
        };
        filter_nodes(snapshot).iter().filter_map(|filtered| create_mark(filtered.index)).collect()
    }
}
