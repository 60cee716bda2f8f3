//! A tree diff as lines. Added nodes are listed as a tree is, and a change that many controls share takes one line.

use deskhand_core::text::{quote_truncated, truncate_chars};
use deskhand_core::{Node, NodeState, Role};

use super::fold::is_painted_icon;
use super::tree::is_same_row;
use super::{ElementStyle, Presenter};
use crate::api::{ChangeKind, OutputLine};
use crate::snapshot::WindowSnapshot;
use crate::tree::{NodeChange, describe_node, filter_nodes, find_reordered_containers, get_reported_states};

/// The most controls that the line of a shared change names.
const MAX_NAMED_CONTROLS: usize = 6;
/// How many rows of a large edit of a sheet are listed.
const MAX_EDITED_LINES: usize = 6;
const MAX_ORDERED_ROWS: usize = 20;

fn mark_line(change: ChangeKind, mut line: OutputLine) -> OutputLine {
    let marker = match change {
        ChangeKind::Added => "+ ",
        ChangeKind::Changed => "~ ",
        ChangeKind::Removed => "- ",
    };
    line.text.insert_str(0, marker);
    line.elements.iter_mut().for_each(|element| element.annotations.change = Some(change));
    line
}

impl Presenter<'_> {
    pub(super) fn list_node_changes(
        &self,
        before: &WindowSnapshot,
        after: &WindowSnapshot,
        mut changes: Vec<NodeChange>,
        budget: usize,
    ) -> Vec<OutputLine> {
        let style = &ElementStyle::for_budget(budget / 2);
        let create_shared_line = |snapshot: &WindowSnapshot, indices: &[usize], prefix: &str| {
            let (named, unnamed) = indices.split_at(indices.len().min(MAX_NAMED_CONTROLS));
            let mut parts: Vec<String> = named.iter().map(|&index| describe_node(snapshot.node(index))).collect();
            parts.extend((!unnamed.is_empty()).then(|| format!("and {} more", unnamed.len())));
            let elements = named.iter().map(|&index| self.create_element(snapshot, index, 0, style)).collect();
            OutputLine { text: format!("{prefix}{}", parts.join(", ")), elements }
        };
        // The node in `after`, if only `state` changed in it.
        let find_toggled = |change: &NodeChange, state: NodeState| {
            let NodeChange::Changed { before: previous, after: index } = *change else { return None };
            let (previous, node) = (before.node(previous), after.node(index));
            let has_same_text = (&previous.name, &previous.value, previous.value_length)
                == (&node.name, &node.value, node.value_length);
            (has_same_text && get_reported_states(previous) ^ get_reported_states(node) == state).then_some(node)
        };

        // A busy app disables whole toolbars.
        let mut shared_lines = Vec::new();
        for (is_disabled, prefix) in [(true, "disabled: "), (false, "enabled: ")] {
            let is_toggled = |change: &NodeChange| {
                find_toggled(change, NodeState::Disabled)
                    .is_some_and(|node| node.is(NodeState::Disabled) == is_disabled)
            };
            let indices: Vec<usize> =
                changes.iter().filter(|change| is_toggled(change)).map(NodeChange::index).collect();
            if indices.len() > 2 * MAX_NAMED_CONTROLS {
                changes.retain(|change| !is_toggled(change));
                shared_lines.push(mark_line(ChangeKind::Changed, create_shared_line(after, &indices, prefix)));
            }
        }

        let find_selected_cell = |change: &NodeChange| {
            find_toggled(change, NodeState::Selected).filter(|node| node.role == Role::Cell && !node.is_sheet_cell())
        };
        let is_edited_cell = |change: &NodeChange| match *change {
            NodeChange::Changed { before: previous, after: index } => {
                after.node(index).is_sheet_cell() && after.node(index).value != before.node(previous).value
            }
            _ => false,
        };
        let is_same_group = |a: &NodeChange, b: &NodeChange| match (a, b) {
            (NodeChange::Added(_), NodeChange::Added(_)) => true,
            _ if is_edited_cell(a) && is_edited_cell(b) => true,
            _ => find_selected_cell(a)
                .zip(find_selected_cell(b))
                .is_some_and(|(a, b)| is_same_row(a, b) && a.is(NodeState::Selected) == b.is(NodeState::Selected)),
        };
        let (mut lines, mut removed) = (Vec::new(), Vec::new());
        for group in changes.chunk_by(is_same_group) {
            match group[0] {
                NodeChange::Added(_) => {
                    let added = self.list_nodes(after, group.iter().map(NodeChange::index), style, budget);
                    lines.extend(added.into_iter().map(|line| mark_line(ChangeKind::Added, line)));
                }
                NodeChange::Removed(index) => removed.push(index),
                _ if is_edited_cell(&group[0]) => {
                    let mut edited = self.list_nodes(after, group.iter().map(NodeChange::index), style, budget);
                    if edited.len() > 2 * MAX_EDITED_LINES {
                        let elements: Vec<_> =
                            edited.drain(MAX_EDITED_LINES..).flat_map(|line| line.elements).collect();
                        let (count, last) = (elements.len(), &after.node(group[group.len() - 1].index()).name);
                        edited.push(OutputLine {
                            text: format!("and {count} more cells in view, up to {last}"),
                            elements,
                        });
                    }
                    lines.extend(edited.into_iter().map(|line| mark_line(ChangeKind::Changed, line)));
                }
                NodeChange::Changed { before: previous, after: index } => {
                    let difference = describe_previous_state(before.node(previous), after.node(index), style);
                    // The unchanged start of a long value says nothing.
                    let is_late_change =
                        count_common_chars(before.node(previous), after.node(index)) >= style.text_limit;
                    let mut line =
                        self.create_line(after, index, 0, if is_late_change { &ElementStyle::BRIEF } else { style });
                    line.text += &difference;
                    line.text.extend((group.len() > 1).then(|| format!(", and {} more of its row", group.len() - 1)));
                    lines.push(mark_line(ChangeKind::Changed, line));
                }
            }
        }
        lines.extend(shared_lines);
        removed.sort_by_key(|&index| is_painted_icon(before.node(index)));
        lines.extend(
            (!removed.is_empty()).then(|| mark_line(ChangeKind::Removed, create_shared_line(before, &removed, ""))),
        );
        lines
    }

    /// One line for each container whose content is in a new order, with its first rows.
    pub(super) fn list_reorderings(&self, before: &WindowSnapshot, after: &WindowSnapshot) -> Vec<OutputLine> {
        let create_line = |container: usize| {
            let content = filter_nodes(after).into_iter().map(|filtered| filtered.index);
            let content = content.filter(|&index| index != container && after.subtree(container).contains(&index));
            let mut labels: Vec<&str> = content
                .filter(|&index| after.node(index).role != Role::ColumnHeader)
                .map(|index| after.find_row_label(index).unwrap_or(&after.node(index).name))
                .filter(|label| !label.is_empty())
                .collect();
            labels.dedup();
            let mut parts: Vec<_> =
                labels.iter().take(MAX_ORDERED_ROWS).map(|label| quote_truncated(label, 40)).collect();
            parts.extend(
                (labels.len() > MAX_ORDERED_ROWS).then(|| format!("and {} more", labels.len() - MAX_ORDERED_ROWS)),
            );
            let text = format!("new order in {}: {}", describe_node(after.node(container)), parts.join(", "));
            let elements = vec![self.create_element(after, container, 0, &ElementStyle::BRIEF)];
            mark_line(ChangeKind::Changed, OutputLine { text, elements })
        };
        find_reordered_containers(before, after).into_iter().take(MAX_NAMED_CONTROLS).map(create_line).collect()
    }
}

/// The length of the common prefix of the values of two nodes.
fn count_common_chars(previous: &Node, node: &Node) -> usize {
    let [old_value, new_value] = [previous, node].map(|node| node.value.as_deref().unwrap_or_default().chars());
    old_value.zip(new_value).take_while(|(a, b)| a == b).count()
}

/// The part of a change that the line of `node` does not show.
fn describe_previous_state(previous: &Node, node: &Node, style: &ElementStyle) -> String {
    let describe_removed_state = |state: NodeState| match state {
        NodeState::Disabled => Some("enabled".into()),
        NodeState::Expanded if node.is(NodeState::Collapsed) => None,
        NodeState::Collapsed if node.is(NodeState::Expanded) => None,
        state => Some(format!("not {state}")),
    };
    let mut parts: Vec<String> =
        (get_reported_states(previous) - node.states).iter().filter_map(describe_removed_state).collect();
    let [old_value, new_value] = [previous, node].map(|node| node.value.as_deref().unwrap_or_default());
    parts.extend((new_value.is_empty() && !old_value.is_empty()).then(|| "now empty".into()));
    let common_length = count_common_chars(previous, node);
    if common_length >= style.text_limit && old_value != new_value {
        let start = truncate_chars(new_value, common_length.saturating_sub(20)).len();
        parts.push(format!("changed at …{}", quote_truncated(&new_value[start..], 80)));
    }
    if previous.name != node.name && !previous.name.is_empty() {
        parts.push(format!("was {}", quote_truncated(&previous.name, 40)));
    }
    if parts.is_empty() { String::new() } else { format!(" ({})", parts.join(", ")) }
}
