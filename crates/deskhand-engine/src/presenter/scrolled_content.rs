//! The content that came into view only because a step's target had to be scrolled to, which is not a result of it.

use std::collections::BTreeMap;

use deskhand_core::{Node, NodeState, Role};

use super::{ElementStyle, Presenter};
use crate::api::OutputLine;
use crate::locator::ResolvedTarget;
use crate::render::format_element_reference;
use crate::snapshot::WindowSnapshot;
use crate::tree::{NodeChange, find_scroll_container};

/// Fewer nodes are shorter as a listing.
const MIN_FOLDED_NODES: usize = 4;
const MAX_COMPARED_SIBLINGS: usize = 8;

/// The node of `earlier` that is the node at `index` of `current`, or that an app has rebuilt as it in the same parent.
fn find_earlier_node<'a>(earlier: &'a WindowSnapshot, current: &WindowSnapshot, index: usize) -> Option<&'a Node> {
    let node = current.node(index);
    let find_in_parent = || {
        let siblings = earlier.subtree(earlier.find_index(&current.node(current.parent(index)?).key)?);
        earlier.nodes()[siblings]
            .iter()
            .take(MAX_COMPARED_SIBLINGS)
            .find(|other| !node.name.is_empty() && other.name == node.name)
    };
    earlier.find_index(&node.key).map(|index| earlier.node(index)).or_else(find_in_parent)
}

/// The container that has scrolled the node at `index` into view, if one of `targets` explains that.
fn find_scrolled_container(targets: &[&ResolvedTarget], current: &WindowSnapshot, index: usize) -> Option<usize> {
    let (node, container) = (current.node(index), find_scroll_container(current, current.parent(index)?)?);
    let row = current.find_row(index).unwrap_or_else(|| current.subtree(index));
    let is_of_interest = |other: usize| {
        let other = current.node(other);
        !other.states.is_disjoint(NodeState::Focused | NodeState::Selected)
            || matches!(other.role, Role::Alert | Role::Dialog | Role::StatusBar | Role::ColumnHeader)
            || targets.iter().any(|target| target.node().is_some_and(|target| target.key == other.key))
    };
    let earlier = targets.iter().find_map(|target| find_earlier_node(&target.snapshot, current, index));
    let is_unchanged = match earlier {
        Some(earlier) => {
            (&earlier.name, &earlier.value, earlier.states - NodeState::Offscreen)
                == (&node.name, &node.value, node.states)
        }
        // A virtualized container had no node for it.
        None => targets.iter().any(|target| {
            let was_around_target = |earlier| target.index.is_some_and(|it| target.snapshot.are_related(earlier, it));
            let earlier = target.snapshot.find_index(&current.node(container).key).filter(|&it| was_around_target(it));
            earlier
                .is_some_and(|it| target.snapshot.node(it).has_unread_content && target.snapshot.node(it).url.is_none())
        }),
    };
    (is_unchanged && !row.into_iter().any(is_of_interest)).then_some(container)
}

impl Presenter<'_> {
    /// Removes such content and what it replaced from `changes`, and returns one line for each of its containers.
    pub(super) fn fold_scrolled_content(
        &self,
        targets: &[ResolvedTarget],
        previous: &WindowSnapshot,
        current: &WindowSnapshot,
        changes: &mut Vec<NodeChange>,
    ) -> Vec<OutputLine> {
        let targets = Vec::from_iter(targets.iter().filter(|target| target.window().id() == current.window.id()));
        let mut folded = BTreeMap::<usize, Vec<usize>>::new();
        for change in changes.iter().filter(|_| !targets.is_empty()) {
            if let NodeChange::Added(index) = *change
                && let Some(container) = find_scrolled_container(&targets, current, index)
            {
                folded.entry(container).or_default().push(index);
            }
        }
        folded.retain(|_, indices| indices.len() >= MIN_FOLDED_NODES);
        let is_folded = |index| folded.values().any(|indices| indices.binary_search(&index).is_ok());
        let is_scrolled_away = |index| {
            let container = previous.parent(index).and_then(|parent| find_scroll_container(previous, parent));
            container
                .and_then(|it| current.find_index(&previous.node(it).key))
                .is_some_and(|it| folded.contains_key(&it))
        };
        changes.retain(|change| match *change {
            NodeChange::Added(index) => !is_folded(index),
            NodeChange::Removed(index) => !is_scrolled_away(index),
            NodeChange::Changed { .. } => true,
        });
        let create_line = |(container, indices): (&usize, &Vec<usize>)| {
            let container = self.create_element(current, *container, 0, &ElementStyle::BRIEF);
            let (name, count) = (format_element_reference(&container), indices.len());
            format!("{name} ({count} more came into view: root={})", container.r#ref).into()
        };
        folded.iter().map(create_line).collect()
    }
}
