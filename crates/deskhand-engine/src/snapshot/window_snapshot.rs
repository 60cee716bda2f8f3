//! One read of one window: redacted, labeled and indexed.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use deskhand_core::{IndexedTree, NodeKey, WindowPoint, WindowRect};

use super::{ElementHandle, compute_element_identity};
use crate::api::Completeness;
use crate::desktop::WindowRef;
use crate::tree::assess_completeness;

pub struct WindowSnapshot {
    pub window: WindowRef,
    pub(super) indexed_tree: IndexedTree,
    /// The regions that a screenshot must black out.
    pub redacted_regions: Vec<WindowRect>,
    /// The regions without a tree that OCR could not read either.
    pub unrecognized_regions: Vec<WindowRect>,
    /// If set, only the subtree of this node is current, and of its sheet cells only the focused one. The other nodes
    /// are from an earlier read. Such a snapshot serves only the keys that stay in that subtree, and never a response.
    pub fresh_scope: Option<NodeKey>,
    /// How long the latest read of the whole window took.
    pub read_duration: Duration,
}

impl Deref for WindowSnapshot {
    type Target = IndexedTree;

    fn deref(&self) -> &IndexedTree {
        &self.indexed_tree
    }
}

impl WindowSnapshot {
    /// A snapshot with no nodes, for operations on a whole window, which must work even if the app is frozen.
    pub fn without_tree(window: &WindowRef) -> Arc<Self> {
        Self::with_redactions(window, Vec::new())
    }

    /// A snapshot with no nodes, whose screenshots black out `redacted_regions`.
    pub fn with_redactions(window: &WindowRef, redacted_regions: Vec<WindowRect>) -> Arc<Self> {
        Arc::new(Self { redacted_regions, ..Self::create_empty(window) })
    }

    pub(super) fn create_empty(window: &WindowRef) -> Self {
        Self {
            window: window.clone(),
            indexed_tree: IndexedTree::default(),
            redacted_regions: Vec::new(),
            unrecognized_regions: Vec::new(),
            fresh_scope: None,
            read_duration: Duration::ZERO,
        }
    }

    /// What this read left out of the subtree of `root`, by default of the whole window.
    pub fn assess_completeness(&self, root: Option<usize>) -> Completeness {
        let range = root.map_or(0..self.nodes().len(), |root| self.subtree(root));
        let bounds = root.and_then(|root| self.node(root).bounds);
        let is_in_scope = |region: &WindowRect| bounds.is_none_or(|bounds| bounds.intersects(region));
        assess_completeness(self, range, self.unrecognized_regions.iter().any(is_in_scope))
    }

    /// Whether neither the tree nor OCR has any text, as in a window that is yet to be painted.
    pub fn is_blank(&self) -> bool {
        self.unrecognized_regions.is_empty()
            && self.nodes().iter().skip(1).all(|node| node.name.is_empty() && node.value.is_none())
    }

    pub fn create_handle(&self, index: usize) -> ElementHandle {
        let key = self.node(index).key.clone();
        ElementHandle {
            window: self.window.id(),
            key,
            source: self.node(index).source,
            identity: compute_element_identity(self, index),
        }
    }

    pub fn find_element(&self, handle: &ElementHandle) -> Option<usize> {
        self.find_index(&handle.key).filter(|&index| compute_element_identity(self, index) == handle.identity)
    }

    pub fn find_control_at(&self, point: WindowPoint) -> Option<usize> {
        self.indexed_tree.find_control_at(point, self.window.area())
    }

    pub fn compute_visible_bounds(&self, index: usize) -> Option<WindowRect> {
        self.indexed_tree.compute_visible_bounds(index, self.window.area())
    }
}
