//! A desktop at one moment: its windows, and the trees of those that an action concerns.

use std::ops::Range;
use std::sync::Arc;

use deskhand_core::{ErrorCode, Node, NodeKey, NodeState, Result, Role, WindowKind};

use super::SnapshotReader;
use crate::api::WindowId;
use crate::desktop::{WindowList, WindowRef};
use crate::recognition::find_opaque_regions;
use crate::snapshot::WindowSnapshot;
use crate::tree::{NodeChange, diff_trees, find_confirming_lines, find_focus_scope, find_reordered_containers};

/// The most newly opened windows whose trees are read.
const MAX_OPENED_WINDOWS: usize = 3;

#[derive(Clone)]
pub struct DesktopSnapshot {
    pub list: Arc<WindowList>,
    pub snapshots: Vec<Arc<WindowSnapshot>>,
    pub caret: Option<CaretState>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CaretState {
    pub offset: Option<usize>,
    pub selection: Option<Range<usize>>,
}

impl DesktopSnapshot {
    /// Combines `snapshots`, and reads the caret of the focused field.
    pub fn new(reader: &SnapshotReader, list: Arc<WindowList>, snapshots: Vec<Arc<WindowSnapshot>>) -> Self {
        let mut desktop = Self { list, snapshots, caret: None };
        desktop.caret = desktop.find_focus().and_then(|(snapshot, index)| {
            let has_caret =
                |node: &&Node| node.accepts_text() && !node.is(NodeState::Password) && !node.is_sheet_cell();
            let node = Some(snapshot.node(index)).filter(has_caret)?;
            let details = reader.trees.read_details(&snapshot.window, &node.key).ok()?;
            Some(CaretState { offset: details.caret, selection: details.selection.filter(|range| !range.is_empty()) })
        });
        desktop
    }

    /// Reads only the scope of the focus again. Like [`Self::refresh`] if there is none, if the focus has left it, or
    /// if a window has opened or closed.
    pub fn refresh_focus_scope(&self, reader: &SnapshotReader) -> Result<Self> {
        self.refresh_partly(reader, |window, previous, scope| reader.trees.read_scope(window, previous, scope))
    }

    /// Like [`Self::refresh_focus_scope`], but it keeps the nodes of the scope too.
    pub fn refresh_window_list(&self, reader: &SnapshotReader) -> Result<Self> {
        self.refresh_partly(reader, |window, previous, scope| {
            Ok(Some(reader.trees.keep_scope(window, previous, scope)))
        })
    }

    fn refresh_partly(
        &self,
        reader: &SnapshotReader,
        read_scope: impl Fn(&WindowRef, &WindowSnapshot, usize) -> Result<Option<Arc<WindowSnapshot>>>,
    ) -> Result<Self> {
        let list = reader.windows.list_windows(&self.list.connection)?;
        if let [previous] = &self.snapshots[..]
            && let Some(scope) = find_focus_scope(previous).filter(|_| find_opaque_regions(previous).is_empty())
            && let Some(window) = list.get(previous.window.id()).filter(|window| window.focused)
            && list.list_missing_from(&self.list).is_empty()
            && self.list.list_missing_from(&list).is_empty()
            && let Some(snapshot) = read_scope(&window, previous, scope)?
        {
            return Ok(Self::new(reader, list, vec![snapshot]));
        }
        self.read_windows(reader, list)
    }

    /// Whether a window was only partly read. See [`WindowSnapshot::fresh_scope`].
    pub fn is_partial(&self) -> bool {
        self.snapshots.iter().any(|snapshot| snapshot.fresh_scope.is_some())
    }

    /// Reads the same windows again, and those that have opened since.
    pub fn refresh(&self, reader: &SnapshotReader) -> Result<Self> {
        self.read_windows(reader, reader.windows.list_windows(&self.list.connection)?)
    }

    fn read_windows(&self, reader: &SnapshotReader, list: Arc<WindowList>) -> Result<Self> {
        let known = self.snapshots.iter().filter_map(|snapshot| list.get(snapshot.window.id()));
        let opened = list.list_missing_from(&self.list).into_iter().filter(|window| !reader.windows.is_blocked(window));
        let mut snapshots = Vec::new();
        for window in known.chain(opened.take(MAX_OPENED_WINDOWS)) {
            match reader.read_visible(&window) {
                Ok(snapshot) => snapshots.push(snapshot),
                Err(error)
                    if error.code == ErrorCode::AppUnresponsive
                        && snapshots.is_empty()
                        && self.get(window.id()).is_some() =>
                {
                    return Err(error);
                }
                // It has closed or become blocked, which the window list shows.
                Err(_) => reader.call.deadline().check()?,
            }
        }
        Ok(Self::new(reader, list, snapshots))
    }

    pub fn get(&self, id: WindowId) -> Option<&Arc<WindowSnapshot>> {
        self.snapshots.iter().find(|snapshot| snapshot.window.id() == id)
    }

    /// Adds the trees that only `other` has.
    pub fn fill_from(&mut self, other: &Self) {
        let is_missing = |id: WindowId| self.list.get(id).is_some() && self.get(id).is_none();
        let missing: Vec<_> =
            other.snapshots.iter().filter(|snapshot| is_missing(snapshot.window.id())).cloned().collect();
        self.snapshots.extend(missing);
    }

    /// The focused control, preferring the window that has the keyboard focus.
    pub fn find_focus(&self) -> Option<(&Arc<WindowSnapshot>, usize)> {
        let focused =
            self.snapshots.iter().filter_map(|snapshot| Some((snapshot, snapshot.tree.find_focused_index()?)));
        focused.min_by_key(|(snapshot, _)| !snapshot.window.focused)
    }

    pub fn find_focused_node(&self) -> Option<&Node> {
        self.find_focus().map(|(snapshot, index)| snapshot.node(index))
    }

    pub fn find_focused_key(&self) -> Option<&NodeKey> {
        self.find_focused_node().map(|node| &node.key)
    }

    pub fn selection(&self) -> Option<&Range<usize>> {
        self.caret.as_ref()?.selection.as_ref()
    }

    /// The snapshot in `before` and the one in `self`, of each window that both have.
    pub fn pair_with<'a>(
        &'a self,
        before: &'a Self,
    ) -> impl Iterator<Item = (&'a Arc<WindowSnapshot>, &'a Arc<WindowSnapshot>)> {
        self.snapshots.iter().filter_map(|current| Some((before.get(current.window.id())?, current)))
    }

    /// Whether an action has had a result. A closing menu, a tooltip or a running progress bar is not one.
    pub fn has_significant_changes(&self, before: &Self) -> bool {
        let is_transient =
            |node: &Node| matches!(node.role, Role::Menu | Role::MenuItem | Role::ProgressBar | Role::Tooltip);
        let has_changed = |(previous, current): (&Arc<WindowSnapshot>, &Arc<WindowSnapshot>)| {
            previous.window.title != current.window.title
                || !find_reordered_containers(previous, current).is_empty()
                || diff_trees(previous, current).into_iter().any(|change| match change {
                    NodeChange::Added(_) => true,
                    NodeChange::Changed { after, .. } => {
                        let node = current.node(after);
                        !is_transient(node) || (node.role == Role::MenuItem && node.is(NodeState::Selected))
                    }
                    NodeChange::Removed(index) => !is_transient(previous.node(index)),
                })
        };
        self.list.list_missing_from(&before.list).iter().any(|opened| opened.kind != WindowKind::Tooltip)
            || before.list.list_missing_from(&self.list).iter().any(WindowRef::is_top_level)
            || self.pair_with(before).any(has_changed)
    }

    /// Whether controls have moved, as in a scroll.
    pub fn has_moved(&self, before: &Self) -> bool {
        let get_origin = |node: &Node| node.bounds.map(|bounds| bounds.origin);
        self.pair_with(before).any(|(previous, current)| {
            let has_moved = |node: &Node| {
                previous.find_index(&node.key).is_some_and(|index| get_origin(previous.node(index)) != get_origin(node))
            };
            current.nodes().iter().any(has_moved)
        })
    }

    /// Whether both have the same windows and nodes, progress bars aside.
    pub fn has_same_content(&self, other: &Self) -> bool {
        let is_stable = |node: &&Node| node.role != Role::ProgressBar;
        self.list.windows == other.list.windows
            && self.snapshots.len() == other.snapshots.len()
            && self
                .pair_with(other)
                .all(|(a, b)| a.nodes().iter().filter(is_stable).eq(b.nodes().iter().filter(is_stable)))
    }

    /// A line that confirms `text` and that `before` did not show.
    pub fn find_new_confirmation(&self, text: &str, before: &Self) -> Option<String> {
        let list_node_lines = |node: &Node| {
            let name = Some(node.name.as_str()).filter(|name| node.value.as_deref() != Some(name));
            [name, node.value.as_deref()]
                .into_iter()
                .flatten()
                .flat_map(|shown| find_confirming_lines(shown, text))
                .collect::<Vec<_>>()
        };
        // `current` without one instance of each line of `previous`, if it has more lines.
        let find_added = |mut current: Vec<String>, previous: Vec<String>| {
            current.sort_by_key(|line| previous.contains(line));
            (current.len() > previous.len()).then(|| current.swap_remove(0))
        };
        self.snapshots.iter().find_map(|current| {
            let list_all_lines =
                |snapshot: &WindowSnapshot| snapshot.nodes().iter().flat_map(list_node_lines).collect::<Vec<_>>();
            let title_lines = find_confirming_lines(&current.window.title, text);
            let Some(previous) = before.get(current.window.id()) else {
                let is_new = before.list.get(current.window.id()).is_none();
                return list_all_lines(current).into_iter().chain(title_lines).find(|_| is_new);
            };
            let in_title = find_added(title_lines, find_confirming_lines(&previous.window.title, text));
            // If OCR did not run before, the text may have been there already.
            if !previous.unrecognized_regions.is_empty() && !previous.nodes().iter().any(Node::is_visual) {
                return in_title;
            }
            let find_in_node = |node: &Node| {
                find_added(list_node_lines(node), list_node_lines(previous.node(previous.find_index(&node.key)?)))
            };
            let in_changed_node = || current.nodes().iter().find_map(find_in_node);
            find_added(list_all_lines(current), list_all_lines(previous)).or_else(in_changed_node).or(in_title)
        })
    }
}
