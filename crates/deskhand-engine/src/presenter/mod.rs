//! Converts snapshots to the typed parts of outputs, and assigns the refs and states that those name.

mod changes;
mod element;
mod fold;
mod node_changes;
mod order;
mod saved_files;
mod scrolled_content;
mod sheet;
mod tree;
mod view;
mod visual_element;

use std::sync::Arc;

pub use changes::SnapshotSpan;
use deskhand_core::text::truncate_chars;
pub use element::ElementStyle;
pub use tree::TreeSelection;
pub use view::ScreenshotOptions;
pub use visual_element::annotate_text_match;

use crate::api::{Bounds, CandidateInfo, WindowId, WindowInfo};
use crate::call::{BoundedMap, CallContext, CallerMap};
use crate::desktop::{WindowRef, WindowService};
use crate::locator::Candidate;
use crate::screenshot::{ScreenshotService, ViewStates};
use crate::snapshot::{ElementRegistry, WindowSnapshot};

const BASELINES_PER_CALLER: usize = 8;
const MAX_TITLE_LENGTH: usize = 500;

/// The snapshot of each window that a caller last received. Diffs and waits start from it.
pub type Baselines = CallerMap<BoundedMap<WindowId, Arc<WindowSnapshot>, BASELINES_PER_CALLER>>;

#[derive(Clone, Copy)]
pub struct Presenter<'a> {
    pub call: &'a CallContext<'a>,
    pub windows: WindowService<'a>,
    pub elements: &'a ElementRegistry,
    pub screenshots: ScreenshotService<'a>,
    pub view_states: ViewStates<'a>,
    pub baselines: &'a Baselines,
}

impl Presenter<'_> {
    pub fn create_window_info(&self, window: &WindowRef) -> WindowInfo {
        let blocked = self.windows.is_blocked(window);
        WindowInfo {
            window_id: window.id(),
            title: if blocked { "" } else { truncate_chars(&window.title, MAX_TITLE_LENGTH) }.into(),
            app: window.app.clone(),
            pid: window.pid,
            kind: window.kind,
            bounds: window.bounds().map(Bounds::from),
            focused: window.focused,
            minimized: window.minimized,
            blocked,
            desktop: window.list.connection.name.clone(),
            label: self.windows.describe_window(window),
        }
    }

    pub fn create_candidate_info(&self, candidate: &Candidate) -> CandidateInfo {
        match candidate {
            Candidate::Window(window) => CandidateInfo::Window(self.create_window_info(window)),
            Candidate::Element(snapshot, index) => {
                let mut line = self.create_located_line(snapshot, *index, &ElementStyle::BRIEF);
                CandidateInfo::Element { element: line.elements.remove(0).into(), line: line.text }
            }
        }
    }

    pub fn get_baseline(&self, id: WindowId) -> Option<Arc<WindowSnapshot>> {
        self.baselines.lock(self.call.caller).get(&id).cloned()
    }

    pub fn set_baseline(&self, snapshot: &Arc<WindowSnapshot>) {
        self.baselines.lock(self.call.caller).put(snapshot.window.id(), snapshot.clone());
    }
}
