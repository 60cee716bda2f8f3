//! Resolves the windows, refs, names and coordinates in a call's arguments to live windows and controls.

mod coordinate_locator;
mod desktop_snapshot;
mod element_locator;
mod ocr_locator;
mod resolved_target;
mod sequence_state;
mod snapshot_reader;
mod transient_log;
mod window_locator;

use std::cell::RefCell;
use std::sync::Arc;

use deskhand_core::Error;
pub use desktop_snapshot::DesktopSnapshot;
pub use element_locator::{SearchMatch, SearchOptions, SearchPass, SearchScope};
pub use resolved_target::{ResolvedTarget, convert_to_screen};
pub use sequence_state::{FocusInput, STEP_TIMEOUT, SequenceState};
pub use snapshot_reader::SnapshotReader;
pub use transient_log::TransientLog;

use crate::api::WindowId;
use crate::authorization::Authorizer;
use crate::call::{CallContext, CallerMap};
use crate::desktop::{WindowRef, WindowService};
use crate::screenshot::{ScreenshotService, ViewStates};
use crate::snapshot::{ElementRegistry, WindowSnapshot};

const MAX_ELEMENT_CANDIDATES: usize = 12;

/// What a missing or ambiguous target might have meant. A failed call's response lists these.
pub enum Candidate {
    Window(WindowRef),
    Element(Arc<WindowSnapshot>, usize),
}

#[derive(Clone, Copy)]
pub struct Locator<'a> {
    pub call: &'a CallContext<'a>,
    pub windows: WindowService<'a>,
    pub authorizer: Authorizer<'a>,
    pub reader: SnapshotReader<'a>,
    pub screenshots: ScreenshotService<'a>,
    pub view_states: ViewStates<'a>,
    pub elements: &'a ElementRegistry,
    /// The window that each caller last used, which is its default for reads.
    pub last_windows: &'a CallerMap<Option<WindowId>>,
    /// The candidates of the latest failed lookup in this call.
    pub candidates: &'a RefCell<Vec<Candidate>>,
}

impl Locator<'_> {
    /// Records the nodes at `indices` as the candidates for `error`, and returns `error`.
    pub fn attach_candidates(&self, snapshot: &Arc<WindowSnapshot>, indices: &[usize], error: Error) -> Error {
        let indices = indices.iter().take(MAX_ELEMENT_CANDIDATES);
        self.candidates.replace(indices.map(|&index| Candidate::Element(snapshot.clone(), index)).collect());
        error
    }
}
