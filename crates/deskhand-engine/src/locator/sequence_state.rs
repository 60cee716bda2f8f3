//! What the steps of one call share.

use std::sync::Arc;
use std::time::Duration;

use deskhand_core::{NodeKey, Result, WindowKind};

use super::{DesktopSnapshot, SnapshotReader};
use crate::api::WindowId;
use crate::desktop::{WindowList, WindowRef};
use crate::snapshot::WindowSnapshot;

/// How long a step waits for a control that the previous step should show or enable.
pub const STEP_TIMEOUT: Duration = Duration::from_millis(1500);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FocusInput {
    Text,
    Key,
    /// The key of the current step.
    SameKey,
}

#[derive(Default)]
pub struct SequenceState {
    /// The windows at the start of the call. `None` during the first step.
    pub initial_windows: Option<Arc<WindowList>>,
    /// Whether the current step is skipped if its target is absent.
    pub is_step_optional: bool,
    /// Whether an optional step has already timed out since the last step that was not skipped.
    pub follows_skipped_step: bool,
    /// What the next step sends to the focus, if that is all it does. The current step then need not read the window.
    pub next_input: Option<FocusInput>,
    /// Whether the next step is an action with a name, a ref or a menu path.
    pub has_targeted_next_step: bool,
    /// The window behind a dialog, if a step did not read it afterwards. Its cached snapshot may be outdated.
    pub unread_owner: Option<WindowId>,
    /// After a launch step or a wait for a notification, the window that opened, if any.
    pub launched_window: Option<Option<WindowId>>,
    /// Whether a document was written through its API after the last read of its window. Only another such write may
    /// use the cache then.
    pub has_unread_document_write: bool,
    /// The lists that were too long to be read whole by the latest search for a name that found nothing.
    pub unsearched_lists: Vec<NodeKey>,
    /// Snapshots after which no input has been sent.
    cached_snapshots: Vec<Arc<WindowSnapshot>>,
}

impl SequenceState {
    pub fn is_first_step(&self) -> bool {
        self.initial_windows.is_none()
    }

    /// How long the current step waits for its target to appear.
    pub fn get_lookup_timeout(&self) -> Duration {
        let has_waited = self.is_step_optional && self.follows_skipped_step;
        if self.is_first_step() || has_waited { Duration::ZERO } else { STEP_TIMEOUT }
    }

    pub fn record_launch(&mut self, window: Option<&WindowRef>) {
        self.launched_window = Some(window.map(WindowRef::id));
        self.initial_windows = self.initial_windows.take().or(window.map(|window| window.list.clone()));
    }

    /// The cached snapshot of `window`, which may be partial, unless the window list has changed.
    pub fn get_cached(&self, window: &WindowRef) -> Option<&Arc<WindowSnapshot>> {
        self.find_snapshot(window).filter(|_| self.unread_owner != Some(window.id()))
    }

    /// The outdated snapshot of `window`, if that is [`Self::unread_owner`].
    pub fn get_unread_owner(&self, window: &WindowRef) -> Option<&Arc<WindowSnapshot>> {
        self.find_snapshot(window).filter(|_| self.unread_owner == Some(window.id()))
    }

    fn find_snapshot(&self, window: &WindowRef) -> Option<&Arc<WindowSnapshot>> {
        let is_current = |cached: &&Arc<WindowSnapshot>| {
            cached.window.id() == window.id() && cached.window.list.windows == window.list.windows
        };
        self.cached_snapshots.iter().rfind(is_current)
    }

    /// The whole visible part of `window`, from the cache if it has that.
    pub fn read_visible(&mut self, reader: &SnapshotReader, window: &WindowRef) -> Result<Arc<WindowSnapshot>> {
        if let Some(cached) = self.get_cached(window).filter(|cached| cached.fresh_scope.is_none()) {
            return Ok(cached.clone());
        }
        let snapshot = reader.read_visible(window)?;
        self.cached_snapshots.push(snapshot.clone());
        Ok(snapshot)
    }

    /// Caches the window snapshots of `snapshot`, so that the next step does not read them again.
    pub fn cache_snapshots(&mut self, snapshot: &DesktopSnapshot) {
        self.cached_snapshots = snapshot.snapshots.clone();
    }

    pub fn clear_cache(&mut self) {
        self.cached_snapshots.clear();
    }

    /// Whether `window` opened during this call.
    pub fn is_new_window(&self, window: &WindowRef) -> bool {
        self.initial_windows.as_ref().is_some_and(|initial| initial.get(window.id()).is_none())
    }

    /// The windows in which a name is searched: the open menus and dialogs of `window`, innermost first, then `window`.
    pub fn list_search_windows(&self, window: &WindowRef) -> Vec<WindowRef> {
        let modal = window.find_modal_dialog().map(|dialog| dialog.id());
        let is_popup = |other: &WindowRef| {
            let is_menu_or_new = other.kind == WindowKind::Menu || (other.is_top_level() && self.is_new_window(other));
            other.id() != window.id() && (Some(other.id()) == modal || (is_menu_or_new && other.is_same_app(window)))
        };
        window.list.iter().filter(is_popup).chain([window.clone()]).collect()
    }
}
