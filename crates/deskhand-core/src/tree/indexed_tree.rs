//! Navigation and geometry queries over a tree.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use super::label_inference::infer_name;
use crate::{Node, NodeKey, NodeState, Role, Tree, WindowPoint, WindowRect};

/// The most levels between a control and its row.
const MAX_ROW_DISTANCE: usize = 6;

/// The most nodes in a container that only wraps one control, the container included.
pub(super) const MAX_WRAPPER_SIZE: usize = 12;

/// A tree whose parents, subtrees and keys are found in constant time.
#[derive(Default)]
pub struct IndexedTree {
    pub tree: Tree,
    parents: Vec<Option<usize>>,
    subtree_ends: Vec<usize>,
    indices: HashMap<NodeKey, usize>,
}

impl IndexedTree {
    /// Indexes `tree`, and infers the names of nameless controls from their content and neighbors.
    pub fn new(tree: Tree) -> Self {
        let count = tree.nodes.len();
        let (mut parents, mut subtree_ends, mut stack) =
            (Vec::with_capacity(count), vec![count; count], Vec::<usize>::new());
        for (index, node) in tree.nodes.iter().enumerate() {
            while let Some(closed) = stack.pop_if(|ancestor| tree.nodes[*ancestor].depth >= node.depth) {
                subtree_ends[closed] = index;
            }
            parents.push(stack.last().copied());
            stack.push(index);
        }
        let indices = tree.nodes.iter().enumerate().map(|(index, node)| (node.key.clone(), index)).collect();
        let mut indexed = Self { tree, parents, subtree_ends, indices };
        for index in 0..count {
            if let Some(label) = infer_name(&indexed, index) {
                indexed.tree.nodes[index].name = label;
            }
        }
        indexed
    }

    pub fn nodes(&self) -> &[Node] {
        &self.tree.nodes
    }

    pub fn node(&self, index: usize) -> &Node {
        &self.tree.nodes[index]
    }

    pub fn find_index(&self, key: &NodeKey) -> Option<usize> {
        self.indices.get(key).copied()
    }

    pub fn parent(&self, index: usize) -> Option<usize> {
        self.parents[index]
    }

    pub fn ancestors(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.parent(index), |&ancestor| self.parent(ancestor))
    }

    /// The indices of a node and its descendants.
    pub fn subtree(&self, index: usize) -> Range<usize> {
        index..self.subtree_ends[index]
    }

    /// Whether `a` and `b` are the same node, or one is an ancestor of the other.
    pub fn are_related(&self, a: usize, b: usize) -> bool {
        self.subtree(a).contains(&b) || self.subtree(b).contains(&a)
    }

    /// The text of the list item or table row that contains the node.
    pub fn find_row_label(&self, index: usize) -> Option<&str> {
        if self.node(index).is_sheet_cell() {
            return Some(&self.node(index).name);
        }
        let row = self.find_row(index)?;
        let mut named = row.take(16).map(|descendant| self.node(descendant)).filter(|node| !node.name.is_empty());
        named.find(|node| !node.role.is_command() || node.role == Role::Link).map(|node| node.name.as_str())
    }

    /// The indices of the list item or table row that contains the node.
    pub fn find_row(&self, index: usize) -> Option<Range<usize>> {
        let mut chain = [index].into_iter().chain(self.ancestors(index)).take(MAX_ROW_DISTANCE);
        let item = chain.find(|&ancestor| self.node(ancestor).role.is_item() || self.node(ancestor).cell.is_some())?;
        let row = self.parent(item).filter(|&parent| self.node(parent).role == Role::Row);
        Some(row.map_or_else(|| self.find_row_range(item), |row| self.subtree(row)))
    }

    /// The nodes of a row that has no node of its own; for anything but a cell, its subtree.
    fn find_row_range(&self, item: usize) -> Range<usize> {
        let Some(position) = self.node(item).cell else { return self.subtree(item) };
        let is_outside_row = |&other: &usize| {
            let node = self.node(other);
            node.depth <= self.node(item).depth && node.cell.is_none_or(|cell| cell.row != position.row)
        };
        let next_index =
            |other: usize| if self.parent(item) == Some(other) { other + 1 } else { self.subtree_ends[other] };
        let start = (0..item).rev().find(is_outside_row).map_or(0, next_index);
        start..(item..self.nodes().len()).find(is_outside_row).unwrap_or(self.nodes().len())
    }

    /// A hash that changes when a toolkit reuses the control for another row's data.
    pub fn compute_identity(&self, index: usize) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.node(index).role, self.find_row_label(index)).hash(&mut hasher);
        hasher.finish()
    }

    /// The part of a node that is not clipped by its scrollable ancestors or by `window`.
    pub fn compute_visible_bounds(&self, index: usize, window: WindowRect) -> Option<WindowRect> {
        let node = self.node(index);
        let bounds = node.bounds.filter(|_| !node.is(NodeState::Offscreen))?.intersection(&window)?;
        // A menu is not clipped by its ancestors.
        let ancestors = self
            .ancestors(index)
            .map(|ancestor| self.node(ancestor))
            .take_while(|ancestor| ancestor.role != Role::Menu);
        // In a web page, a list that hides nothing may let its content overflow, as a submenu does.
        let is_in_page = || self.ancestors(index).any(|ancestor| self.node(ancestor).url.is_some());
        let may_overflow = |node: &Node| {
            node.role == Role::List && node.hidden_children == 0 && !node.has_unread_content && is_in_page()
        };
        let clips = ancestors.filter(|ancestor| ancestor.role.is_scrollable() && !may_overflow(ancestor));
        let clips = clips.filter_map(|ancestor| ancestor.bounds);
        clips.filter(|clip| !clip.is_empty()).try_fold(bounds, |part, clip| part.intersection(&clip))
    }

    /// The smallest node at a point, or the control that it is a part of.
    pub fn find_control_at(&self, point: WindowPoint, window: WindowRect) -> Option<usize> {
        let candidates = (0..self.nodes().len()).rev().filter_map(|index| {
            let bounds = self.node(index).bounds.filter(|bounds| bounds.contains(point))?;
            self.compute_visible_bounds(index, window)?.contains(point).then_some((bounds.to_i64().area(), index))
        });
        candidates.min_by_key(|&(area, _)| area).map(|(_, index)| self.find_owning_control(index))
    }

    /// The control whose text or icon this node is; else the node itself.
    pub fn find_owning_control(&self, index: usize) -> usize {
        // A list may listen for the clicks of all its items, which are still separate targets.
        let is_collection = |ancestor: usize| matches!(self.node(ancestor).role, Role::List | Role::Table | Role::Tree);
        let ancestors = self.ancestors(index).take_while(|&ancestor| !is_collection(ancestor));
        let mut chain = [index].into_iter().chain(ancestors).take(4);
        chain.find(|&ancestor| self.node(ancestor).is_interactive()).unwrap_or(index)
    }

    /// The first control in `wrapper`, if that container is small enough to be only its wrapper.
    pub fn find_wrapped_control(&self, wrapper: usize) -> Option<usize> {
        let subtree = Some(self.subtree(wrapper)).filter(|subtree| subtree.len() <= MAX_WRAPPER_SIZE)?;
        let mut controls = subtree.skip(1).filter(|&descendant| self.node(descendant).is_interactive());
        // A field may have a button that opens its list.
        controls.next().filter(|_| controls.count() <= 1)
    }
}
