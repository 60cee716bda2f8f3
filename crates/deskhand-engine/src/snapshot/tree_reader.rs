//! The only constructor of snapshots that have nodes. It always redacts.

use std::ops::Range;
use std::sync::Arc;

use deskhand_core::{
    CellPosition, ErrorCode, Node, NodeDetails, NodeKey, NodeState, ReadOptions, Result, Role, Tree, WindowRect,
};
use deskhand_policy::{PolicyEngine, RedactedTree};

use super::WindowSnapshot;
use crate::call::CallContext;
use crate::desktop::WindowRef;
use crate::document::mark_unrendered_pages;
use crate::tree::{ElementQuery, has_truncated_text, replace_scope};

/// The most nodes that a read of offscreen content returns.
pub const MAX_SEARCH_NODES: usize = 30_000;

/// The most characters that [`TreeReader::read_long_text`] reads in one snapshot.
const MAX_LONG_TEXT_LENGTH: usize = 4_000_000;

#[derive(Clone, Copy)]
pub struct TreeReader<'a> {
    pub call: &'a CallContext<'a>,
    pub policy: &'a PolicyEngine,
}

impl TreeReader<'_> {
    pub fn read(&self, window: &WindowRef, options: &ReadOptions) -> Result<Arc<WindowSnapshot>> {
        let _span =
            tracing::debug_span!("read", offscreen = options.offscreen, is_subtree = options.root.is_some()).entered();
        self.policy.check_window(window, &window.list.windows)?;
        let start = self.call.now();
        let mut tree = self.read_tree_with_cell_text(window, options)?;
        self.mask_hidden_cells(window, &mut tree.nodes);
        if options.offscreen {
            mark_unrendered_pages(&mut tree);
        }
        let base = WindowSnapshot { read_duration: self.call.now() - start, ..WindowSnapshot::create_empty(window) };
        Ok(self.rebuild(&base, tree, Vec::new()))
    }

    /// `previous`, an earlier snapshot of `window`, with the subtree of the node at `scope` read again. `None` if that
    /// node is gone or no longer contains the focus. See [`WindowSnapshot::fresh_scope`].
    pub fn read_scope(
        &self,
        window: &WindowRef,
        previous: &WindowSnapshot,
        scope: usize,
    ) -> Result<Option<Arc<WindowSnapshot>>> {
        let _span = tracing::debug_span!("read_focus_scope").entered();
        self.policy.check_window(window, &window.list.windows)?;
        let fresh_scope = Some(previous.node(scope).key.clone());
        let options = ReadOptions { root: fresh_scope.clone(), max_cells: 0, ..ReadOptions::default() };
        let mut fresh = match window.desktop().accessibility.read_tree(window, &options, &self.call.deadline()) {
            Err(error) if matches!(error.code, ErrorCode::StaleRef | ErrorCode::NotSupported) => return Ok(None),
            fresh => fresh?,
        };
        if fresh.find_focused_index().is_none() || fresh.nodes.first().map(|root| &root.key) != fresh_scope.as_ref() {
            return Ok(None);
        }
        // A cell that `previous` shows unmasked is not hidden, which saves a request for each key.
        let is_known =
            |node: &Node| previous.find_index(&node.key).is_some_and(|it| previous.node(it).value == node.value);
        if !fresh.nodes.iter().filter(|node| node.is_sheet_cell()).all(is_known) {
            self.mask_hidden_cells(window, &mut fresh.nodes);
        }
        Ok(Some(self.create_partial_snapshot(window, previous, scope, replace_scope(previous, scope, fresh))))
    }

    /// Like [`Self::read_scope`] with no read, for a repetition of the key that `previous` has authorized.
    pub fn keep_scope(&self, window: &WindowRef, previous: &WindowSnapshot, scope: usize) -> Arc<WindowSnapshot> {
        self.create_partial_snapshot(window, previous, scope, previous.tree.clone())
    }

    fn create_partial_snapshot(
        &self,
        window: &WindowRef,
        previous: &WindowSnapshot,
        scope: usize,
        tree: Tree,
    ) -> Arc<WindowSnapshot> {
        let base = WindowSnapshot {
            fresh_scope: Some(previous.node(scope).key.clone()),
            read_duration: previous.read_duration,
            redacted_regions: previous.redacted_regions.clone(),
            ..WindowSnapshot::create_empty(window)
        };
        self.rebuild(&base, tree, Vec::new())
    }

    /// Reads the whole window, in view or not.
    pub fn read_with_offscreen(&self, window: &WindowRef) -> Result<Arc<WindowSnapshot>> {
        self.read_with_virtualized_item(window, None)
    }

    /// Like [`Self::read_with_offscreen`], with the placeholders of [`ReadOptions::item_name`].
    pub fn read_with_virtualized_item(
        &self,
        window: &WindowRef,
        item_name: Option<String>,
    ) -> Result<Arc<WindowSnapshot>> {
        self.read(
            window,
            &ReadOptions { offscreen: true, max_nodes: MAX_SEARCH_NODES, item_name, ..Default::default() },
        )
    }

    /// The characters of the value of `node` in `range`, including those that a tree omits from a long value.
    pub fn read_text(&self, window: &WindowRef, node: &Node, range: Range<usize>) -> Result<String> {
        if node.is(NodeState::Password) {
            return Err(ErrorCode::PasswordField.error("a password field is never read"));
        }
        let text = match node.value_length {
            Some(_) => window.desktop().accessibility.read_text(window, &node.key, range, &self.call.deadline())?,
            None => node.value.as_deref().unwrap_or(&node.name).chars().skip(range.start).take(range.len()).collect(),
        };
        Ok(self.policy.redact_text(&text).into())
    }

    /// `snapshot` with the whole of each long value and plain text. What cannot be read stays marked as truncated.
    pub fn read_long_text(&self, snapshot: Arc<WindowSnapshot>) -> Arc<WindowSnapshot> {
        let is_readable = |node: &Node| has_truncated_text(node) && !node.is(NodeState::Password) && !node.is_visual();
        if !snapshot.nodes().iter().any(is_readable) {
            return snapshot;
        }
        let (window, mut tree, mut limit) = (&snapshot.window, snapshot.tree.clone(), MAX_LONG_TEXT_LENGTH);
        for node in tree.nodes.iter_mut().filter(|node| is_readable(node)) {
            let text = window.desktop().accessibility.read_text(window, &node.key, 0..limit, &self.call.deadline());
            let Some((length, text)) =
                text.ok().map(|text| (text.chars().count(), text)).filter(|&(length, _)| length < limit)
            else {
                continue;
            };
            limit -= length;
            match node.value_length.take() {
                Some(_) => node.value = Some(text),
                None if node.value.is_none() && text.len() >= node.name.len() => {
                    node.name = text;
                    node.has_unread_content &= node.role != Role::Text;
                }
                None => {}
            }
        }
        self.rebuild(&snapshot, tree, snapshot.unrecognized_regions.clone())
    }

    /// The current details of the node `key`.
    pub fn read_details(&self, window: &WindowRef, key: &NodeKey) -> Result<NodeDetails> {
        let mut details = window.desktop().accessibility.read_details(window, key, &self.call.deadline())?;
        details.node.value = details.node.value.map(|value| self.policy.redact_text(&value).into());
        self.mask_hidden_cells(window, std::slice::from_mut(&mut details.node));
        Ok(details)
    }

    /// A snapshot of the window of `base` with `tree` in place of its nodes. What `base` redacts stays redacted.
    pub fn rebuild(
        &self,
        base: &WindowSnapshot,
        tree: Tree,
        unrecognized_regions: Vec<WindowRect>,
    ) -> Arc<WindowSnapshot> {
        let RedactedTree { tree: indexed_tree, blocked_areas: mut redacted_regions } =
            self.call.measure_policy_time(|| self.policy.redact(&base.window, tree));
        redacted_regions.extend(&base.redacted_regions);
        Arc::new(WindowSnapshot {
            window: base.window.clone(),
            indexed_tree,
            redacted_regions,
            unrecognized_regions,
            fresh_scope: base.fresh_scope.clone(),
            read_duration: base.read_duration,
        })
    }

    /// `snapshot` with those of `nodes` that it lacks below the node at `parent`.
    pub fn insert_subtree(&self, snapshot: &WindowSnapshot, parent: usize, nodes: Vec<Node>) -> Arc<WindowSnapshot> {
        let mut tree = snapshot.tree.clone();
        tree.insert_subtree(parent, nodes.into_iter().filter(|node| snapshot.find_index(&node.key).is_none()));
        self.rebuild(snapshot, tree, snapshot.unrecognized_regions.clone())
    }

    /// `snapshot` with the sheet cell whose address is the name in `query`, if the read did not reach that cell.
    pub(super) fn add_addressed_cell(
        &self,
        snapshot: Arc<WindowSnapshot>,
        query: &ElementQuery,
    ) -> Result<Arc<WindowSnapshot>> {
        let position = query.name.as_deref().and_then(|name| CellPosition::from_address(name.trim()));
        let first_cell = snapshot.nodes().iter().position(Node::is_sheet_cell);
        let sheet =
            first_cell.and_then(|cell| snapshot.ancestors(cell).find(|&index| snapshot.node(index).table.is_some()));
        let (Some(position), Some(sheet)) = (position, sheet) else { return Ok(snapshot) };
        let is_read = snapshot.nodes().iter().any(|node| node.cell == Some(position) && node.is_sheet_cell());
        let Node { key, table: size, .. } = snapshot.node(sheet);
        if is_read || !size.is_some_and(|size| position.row < size.rows && position.column < size.columns) {
            return Ok(snapshot);
        }
        let window = &snapshot.window;
        let mut cell = window.desktop().accessibility.read_cell(window, key, position, &self.call.deadline())?;
        self.mask_hidden_cells(window, std::slice::from_mut(&mut cell));
        Ok(self.insert_subtree(&snapshot, sheet, vec![Node { depth: 0, ..cell }]))
    }
}
