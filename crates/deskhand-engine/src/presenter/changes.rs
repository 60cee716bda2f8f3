//! What changed between two snapshots of a desktop, so that the model need not observe again.

use std::collections::BTreeSet;
use std::sync::Arc;

use deskhand_core::text::{quote, quote_truncated};
use deskhand_core::{Node, NodeKey, Role};

use super::saved_files::list_saved_files;
use super::{ElementStyle, Presenter, TreeSelection};
use crate::action::ActionResult;
use crate::api::{
    Action, Caret, Changes, Completeness, EndState, FocusedElement, Listing, OpenedWindow, RefreshedWindow, WindowId,
};
use crate::desktop::WindowRef;
use crate::locator::{DesktopSnapshot, Locator, ResolvedTarget, TransientLog};
use crate::snapshot::WindowSnapshot;
use crate::tree::{NodeChange, diff_trees, find_rebuilt_nodes, find_scroll_container};

const MAX_OPENED_WINDOWS: usize = 10;

/// The snapshots before and after one or more steps.
#[derive(Clone)]
pub struct SnapshotSpan {
    pub before: DesktopSnapshot,
    pub after: DesktopSnapshot,
    /// The window of the last step.
    pub window_id: WindowId,
    /// The targets that may have been scrolled into view on the way, as they were resolved.
    pub offscreen_targets: Vec<ResolvedTarget>,
}

impl SnapshotSpan {
    pub fn new(before: DesktopSnapshot, after: DesktopSnapshot, window_id: WindowId) -> Self {
        Self { before, after, window_id, offscreen_targets: Vec::new() }
    }

    /// The span of an action. A caller who asks for a scroll expects what it brings into view.
    pub fn from_action(action: Action, result: &ActionResult) -> Self {
        let is_out_of_view = |target: &&ResolvedTarget| {
            target.index.is_some_and(|index| target.snapshot.compute_visible_bounds(index).is_none())
        };
        let offscreen_target = match action {
            Action::Scroll | Action::ScrollTo => None,
            Action::SelectText => Some(&result.target),
            _ => Some(&result.initial_target).filter(is_out_of_view),
        };
        Self {
            offscreen_targets: offscreen_target.into_iter().cloned().collect(),
            ..Self::new(result.before.clone(), result.after.clone(), result.target.window().id())
        }
    }
}

/// The lists and tables to which `changes` add rows. Those rows must not look like all that they have.
fn list_refilled_lists(current: &WindowSnapshot, changes: &[NodeChange]) -> BTreeSet<usize> {
    let find_list = |change: &NodeChange| {
        let NodeChange::Added(index) = *change else { return None };
        let is_row = current.node(index).role.is_item() && !current.node(index).is_sheet_cell();
        find_scroll_container(current, index).filter(|&list| is_row && current.node(list).role != Role::Document)
    };
    changes.iter().filter_map(find_list).collect()
}

impl Presenter<'_> {
    pub fn create_changes(&self, span: &SnapshotSpan, budget: usize) -> Changes {
        let SnapshotSpan { before, after, offscreen_targets, .. } = span;
        let (opened, closed) = (after.list.list_missing_from(&before.list), before.list.list_missing_from(&after.list));
        // The items of a popup also appear in the tree of the window that opened it.
        let is_in_popup = |desktop: &DesktopSnapshot, popups: &[WindowRef], key: &NodeKey| {
            popups.iter().filter_map(|popup| desktop.get(popup.id())).any(|popup| popup.find_index(key).is_some())
        };
        let (mut lines, mut completeness) = (Vec::new(), Completeness::default());
        for (previous, current) in after.pair_with(before) {
            self.elements.rebind_refs(previous, false);
            self.elements.rebind_refs(current, true);
            let mut changes = diff_trees(previous, current);
            changes.retain(|change| match *change {
                NodeChange::Added(index) => !is_in_popup(after, &opened, &current.node(index).key),
                NodeChange::Removed(index) => !is_in_popup(before, &closed, &previous.node(index).key),
                NodeChange::Changed { .. } => true,
            });
            let (id, title) = (current.window.id(), &current.window.title);
            if *title != previous.window.title {
                lines.push(format!("{id} is now titled {}", quote_truncated(title, 120)).into());
            } else if !changes.is_empty() && before.snapshots.len() > 1 {
                lines.push(format!("in {id}:").into());
            }
            for list in list_refilled_lists(current, &changes) {
                completeness.extend(current.assess_completeness(Some(list)).omissions().iter().cloned());
            }
            let scrolled = self.fold_scrolled_content(offscreen_targets, previous, current, &mut changes);
            lines.extend(self.list_node_changes(previous, current, changes, budget));
            lines.extend(scrolled);
            lines.extend(self.list_reorderings(previous, current));
            self.advance_baseline(previous, current);
        }
        let create_opened_window = |window: &WindowRef| {
            // A step has already listed an opened window that has an earlier snapshot.
            let elements = after.get(window.id()).filter(|_| before.get(window.id()).is_none()).map(|snapshot| {
                let (mut listing, tree_completeness) =
                    self.list_tree(snapshot, TreeSelection::default(), &ElementStyle::for_budget(budget), budget);
                listing.0.iter_mut().for_each(|line| line.text.insert(0, ' '));
                completeness.extend(tree_completeness.omissions().iter().cloned());
                self.set_baseline(snapshot);
                listing
            });
            OpenedWindow { window: self.create_window_info(window), elements }
        };
        let mut changes = Changes {
            closed: closed.iter().map(|window| self.create_window_info(window)).collect(),
            changes: Listing(lines),
            opened: opened.iter().take(MAX_OPENED_WINDOWS).map(create_opened_window).collect(),
            focus: self.find_focused_element(after),
            transient: Vec::new(),
            has_focus_changed: false,
            completeness,
        };
        // The tree of a new window already shows its focus.
        let is_in_known_window =
            after.find_focus().is_some_and(|(snapshot, _)| before.get(snapshot.window.id()).is_some());
        let is_focus_rebuilt = || {
            after.find_focus().zip(before.find_focus()).is_some_and(|((current, new), (previous, old))| {
                current.window.id() == previous.window.id()
                    && find_rebuilt_nodes(previous, current).contains(&(old, new))
            })
        };
        let has_moved = (after.find_focused_key() != before.find_focused_key() && !is_focus_rebuilt())
            || after.selection() != before.selection();
        changes.has_focus_changed =
            is_in_known_window && (has_moved || (after.caret != before.caret && changes.is_empty()));
        changes
    }

    /// Makes `current` the baseline, unless the caller has missed changes that led to `previous`.
    fn advance_baseline(&self, previous: &Arc<WindowSnapshot>, current: &Arc<WindowSnapshot>) {
        let baseline = self.get_baseline(current.window.id());
        if baseline
            .is_some_and(|baseline| Arc::ptr_eq(&baseline, previous) || diff_trees(&baseline, previous).is_empty())
        {
            self.set_baseline(current);
        }
    }

    pub fn find_focused_element(&self, desktop: &DesktopSnapshot) -> Option<FocusedElement> {
        let (snapshot, index) = desktop.find_focus()?;
        let caret = desktop.caret.as_ref().map(|caret| Caret {
            offset: caret.offset,
            selection: caret.selection.clone(),
            selected_text: None,
        });
        Some(FocusedElement { element: self.create_element(snapshot, index, 0, &ElementStyle::BRIEF), caret })
    }

    /// The changes in `span`, and a view of the window in which work continues: the same one, its modal dialog, or
    /// the one behind it. That window becomes the caller's default.
    pub fn create_end_state(&self, locator: &Locator, span: &SnapshotSpan, has_screenshot: bool) -> EndState {
        let SnapshotSpan { before, after, window_id, .. } = span;
        // A sheet that has appeared is listed with the size of its used range.
        let apply_used_size = |snapshot: &Arc<WindowSnapshot>| {
            let is_known = |node: &Node| before.snapshots.iter().any(|earlier| earlier.find_index(&node.key).is_some());
            let has_new_table = snapshot.nodes().iter().any(|node| node.table.is_some() && !is_known(node));
            if has_new_table { locator.reader.trees.apply_used_size(snapshot.clone()) } else { snapshot.clone() }
        };
        let sized =
            DesktopSnapshot { snapshots: after.snapshots.iter().map(apply_used_size).collect(), ..after.clone() };
        let changes = Some(
            self.create_changes(&SnapshotSpan { after: sized, ..span.clone() }, self.call.resolve_token_budget(None)),
        );
        let window = after.list.get(*window_id).map(|window| window.find_modal_dialog().unwrap_or(window));
        let window = window.or_else(|| after.snapshots.first().map(|snapshot| snapshot.window.clone()));
        let Some(window) = window.filter(|window| !self.windows.is_blocked(window)) else {
            return EndState { changes, ..EndState::default() };
        };
        locator.set_last_window(window.id());
        let snapshot = after.get(window.id()).cloned().unwrap_or_else(|| WindowSnapshot::without_tree(&window));
        let view = self.create_window_view(&snapshot, has_screenshot && !window.minimized);
        EndState { changes, view, other_window: Some(window.id()).filter(|id| id != window_id), ..EndState::default() }
    }

    /// Like [`Self::create_end_state`], with what `transients` saw come and go.
    pub fn create_action_state(
        &self,
        locator: &Locator,
        span: &SnapshotSpan,
        transients: &TransientLog,
        has_screenshot: bool,
    ) -> EndState {
        let mut state = self.create_end_state(locator, span, has_screenshot);
        if let Some(changes) = &mut state.changes {
            changes.transient = transients.describe_vanished(&span.before, &span.after);
            let saved = list_saved_files(self.call, span).into_iter();
            changes
                .changes
                .0
                .splice(0..0, saved.map(|path| format!("saved {}", quote(&path.to_string_lossy())).into()));
        }
        state
    }

    /// A current view of `window` after `STALE_STATE`, so that the next attempt needs no separate observation.
    pub fn create_refreshed_state(
        &self,
        locator: &Locator,
        window: Option<&WindowRef>,
        has_screenshot: bool,
    ) -> EndState {
        let create_state = || {
            let window = self.windows.get_window(window?.id()).ok()?;
            locator.authorizer.authorize_window_read(&window).ok()?;
            let view = self.create_window_view(&locator.reader.read_visible(&window).ok()?, has_screenshot);
            let refreshed =
                Some(RefreshedWindow { window_id: window.id(), label: self.windows.describe_window(&window) });
            Some(EndState { view, refreshed, ..EndState::default() })
        };
        create_state().unwrap_or_default()
    }
}
