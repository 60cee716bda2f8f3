//! A tree as a listing: similar siblings share a line, and a table has one line for each row.

use deskhand_core::text::quote_truncated;
use deskhand_core::{Node, NodeState, Role, WindowRect};

use super::element::format_properties;
use super::fold::is_painted_icon;
use super::order::order_lines;
use super::sheet::list_sheet_lines;
use super::{ElementStyle, Presenter};
use crate::api::{Completeness, Element, Listing, Omission, OutputLine};
use crate::render::estimate_tokens;
use crate::snapshot::WindowSnapshot;
use crate::tree::{filter_nodes, is_foldable};

const MAX_INDENT: u32 = 8;
const MAX_ELEMENTS_PER_LINE: usize = 12;
const MAX_LISTED_ICONS: usize = 8;

/// Which part of a tree to list.
#[derive(Debug, Clone, Copy, Default)]
pub struct TreeSelection {
    pub root: Option<usize>,
    pub max_depth: Option<u32>,
    pub interactive_only: bool,
    pub region: Option<WindowRect>,
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub index: usize,
    /// Counting only the ancestors that are listed.
    pub depth: u32,
    /// The number of its descendants that lie below `max_depth`.
    omitted_count: usize,
}

impl Presenter<'_> {
    /// The most important lines come first, so that they fit `budget` tokens.
    pub fn list_tree(
        &self,
        snapshot: &WindowSnapshot,
        selection: TreeSelection,
        style: &ElementStyle,
        budget: usize,
    ) -> (Listing, Completeness) {
        let range = selection.root.map_or(0..snapshot.nodes().len(), |root| snapshot.subtree(root));
        let is_selected = |&index: &usize| {
            let is_in_region =
                |region| snapshot.compute_visible_bounds(index).is_some_and(|bounds| bounds.intersects(&region));
            range.contains(&index)
                && (!selection.interactive_only || snapshot.node(index).is_interactive())
                && selection.region.is_none_or(is_in_region)
        };
        let indices = filter_nodes(snapshot).into_iter().map(|filtered| filtered.index).filter(is_selected);
        let entries = create_entries(snapshot, indices, selection.max_depth);
        let is_overview = selection.root.is_none() && selection.region.is_none();
        let folds =
            is_overview && !selection.interactive_only && selection.max_depth.is_none() && !style.has_all_bounds;
        let mut lines = self.create_lines(snapshot, &entries, style, budget, folds);
        order_lines(snapshot, &mut lines, budget);
        let mut completeness = snapshot.assess_completeness(selection.root);
        let mut elements = lines.iter().flat_map(|(_, line)| &line.elements);
        let has_long_text = elements.any(|element| element.is_name_truncated || element.value_length.is_some());
        completeness.extend(has_long_text.then_some(Omission::LongText));
        completeness.extend(entries.iter().any(|entry| entry.omitted_count > 0).then_some(Omission::Depth));
        (lines.into_iter().map(|(_, line)| line).collect(), completeness)
    }

    /// The lines of the nodes at `indices`, which are in reading order.
    pub(super) fn list_nodes(
        &self,
        snapshot: &WindowSnapshot,
        indices: impl Iterator<Item = usize>,
        style: &ElementStyle,
        budget: usize,
    ) -> Vec<OutputLine> {
        let lines = self.create_lines(snapshot, &create_entries(snapshot, indices, None), style, budget, true);
        lines.into_iter().map(|(_, line)| line).collect()
    }

    /// Each line, with the index of its first node. With `folds`, a toolbar or sidebar takes one line.
    fn create_lines(
        &self,
        snapshot: &WindowSnapshot,
        entries: &[Entry],
        style: &ElementStyle,
        budget: usize,
        folds: bool,
    ) -> Vec<(usize, OutputLine)> {
        let is_icon = |entry: &Entry| folds && is_painted_icon(snapshot.node(entry.index));
        let has_many_icons = entries.iter().filter(|entry| is_icon(entry)).count() > MAX_LISTED_ICONS;
        let (icons, entries): (Vec<Entry>, Vec<Entry>) =
            entries.iter().partition(|entry| has_many_icons && is_icon(entry));
        let (mut lines, mut position) = (Vec::<(usize, OutputLine)>::new(), 0);
        // The previous entry, if the last line can take its siblings.
        let mut sibling = None::<&Entry>;
        // The content of the last list item that was listed whole.
        let mut item_content: &[Entry] = &[];
        while let Some(entry @ &Entry { index, depth, omitted_count }) = entries.get(position) {
            let (node, following) = (snapshot.node(index), &entries[position + 1..]);
            let content = &following[..following.iter().take_while(|next| next.depth > depth).count()];
            let previous = sibling.take().filter(|previous| previous.depth == depth);
            let new_lines = if node.is_sheet_cell() {
                let is_cell = |cell: &&Entry| cell.depth == depth && snapshot.node(cell.index).is_sheet_cell();
                let create_cell = |cell: &Entry| {
                    Some((snapshot.node(cell.index).cell?, self.create_element(snapshot, cell.index, depth, style)))
                };
                let cells: Vec<_> = entries[position..].iter().take_while(is_cell).filter_map(create_cell).collect();
                position += cells.len();
                list_sheet_lines(&cells, budget / 4)
            } else if folds && !content.is_empty() && is_foldable(snapshot, index, snapshot.window.area()) {
                position += 1 + content.len();
                vec![self.create_folded_line(snapshot, entry, content, style)]
            } else if let ([field], Role::Cell, true) = (content, node.role, folds)
                && snapshot.node(field.index).role == Role::TextBox
            {
                // A word processor's cell has its text in a paragraph.
                position += 2;
                sibling = Some(entry);
                let mut line = self.create_line(snapshot, field.index, field.depth, style);
                line.elements.insert(0, self.create_element(snapshot, index, depth, style));
                line.text = format!("{} {}", quote_truncated(&node.name, 40), line.text);
                let is_continuation =
                    previous.is_some_and(|it| choose_separator(snapshot.node(it.index), node).is_some());
                match lines.last_mut().filter(|(_, row)| is_continuation && estimate_tokens(&row.text) < budget / 4) {
                    Some((_, row)) => {
                        row.text += &format!(" | {}", line.text);
                        row.elements.extend(line.elements);
                        continue;
                    }
                    None => vec![OutputLine { text: format!("cell {}", line.text), ..line }],
                }
            } else if folds && repeats_buttons(snapshot, item_content, entry, content) {
                position += 1 + content.len();
                let mut line = self.create_line(snapshot, index, depth, style);
                line.text += " (same buttons)";
                line.elements
                    .extend(content.iter().map(|part| self.create_element(snapshot, part.index, part.depth, style)));
                vec![line]
            } else {
                position += 1;
                if node.role == Role::ListItem {
                    item_content = content;
                }
                sibling = Some(entry).filter(|_| omitted_count == 0);
                let separator = previous
                    .filter(|_| omitted_count == 0 && content.is_empty() && !style.has_all_bounds)
                    .and_then(|previous| choose_separator(snapshot.node(previous.index), node));
                // A long row is split, so that even a small budget makes progress.
                if let (Some(separator), Some((_, line))) = (separator, lines.last_mut())
                    && line.elements.len() < MAX_ELEMENTS_PER_LINE
                    && estimate_tokens(&line.text) < budget / 4
                {
                    let element = self.create_element(snapshot, index, depth, style);
                    // The first element of the line says that all of it is out of view.
                    let shown = Element { states: element.states - NodeState::Offscreen, ..element.clone() };
                    line.text += &format!("{separator}{}", format_properties(node, &shown, node.role != Role::Cell));
                    line.elements.push(element);
                    continue;
                }
                let mut line = self.create_line(snapshot, index, depth, style);
                if omitted_count > 0 {
                    line.text += &format!(" ({omitted_count} more below: root={})", line.elements[0].r#ref);
                }
                vec![line]
            };
            let indent = " ".repeat(depth.min(MAX_INDENT) as usize);
            let add_indent = |line: OutputLine| (index, OutputLine { text: format!("{indent}{}", line.text), ..line });
            lines.extend(new_lines.into_iter().map(add_indent));
        }
        lines.extend(icons.last().map(|last| (last.index, self.create_icons_line(snapshot, &icons, style))));
        lines
    }
}

fn create_entries(
    snapshot: &WindowSnapshot,
    indices: impl Iterator<Item = usize>,
    max_depth: Option<u32>,
) -> Vec<Entry> {
    let (mut entries, mut ancestors) = (Vec::<Entry>::new(), Vec::<usize>::new());
    for index in indices {
        while ancestors.pop_if(|ancestor| !snapshot.subtree(*ancestor).contains(&index)).is_some() {}
        let depth = ancestors.len() as u32;
        ancestors.push(index);
        match entries.last_mut() {
            Some(ancestor) if max_depth.is_some_and(|max_depth| depth >= max_depth.max(1)) => {
                ancestor.omitted_count += 1
            }
            _ => entries.push(Entry { index, depth, omitted_count: 0 }),
        }
    }
    entries
}

/// Whether `item` is a list item whose `content` is only buttons, equal to those of a previous item of its list.
fn repeats_buttons(snapshot: &WindowSnapshot, previous_content: &[Entry], item: &Entry, content: &[Entry]) -> bool {
    let find_list = |entry: &Entry| snapshot.ancestors(entry.index).find(|&it| snapshot.node(it).role.is_scrollable());
    let is_equal = |(previous, part): (&Entry, &Entry)| {
        let (a, b) = (snapshot.node(previous.index), snapshot.node(part.index));
        b.role == Role::Button
            && !b.name.is_empty()
            && (a.role, &a.name, &a.value, a.states) == (b.role, &b.name, &b.value, b.states)
            && find_list(previous) == find_list(part)
    };
    snapshot.node(item.index).role == Role::ListItem
        && !content.is_empty()
        && previous_content.len() == content.len()
        && previous_content.iter().zip(content).all(is_equal)
}

pub(super) fn is_same_row(previous: &Node, node: &Node) -> bool {
    match (previous.cell, node.cell) {
        (Some(a), Some(b)) => a.row == b.row,
        _ => previous.bounds.zip(node.bounds).is_some_and(|(a, b)| a.y_range().contains(&b.center().y)),
    }
}

/// The text between two siblings, if they can share a line.
fn choose_separator(previous: &Node, node: &Node) -> Option<&'static str> {
    let has_no_value = |node: &Node| node.value.as_deref().is_none_or(str::is_empty);
    match node.role {
        role if role != previous.role || node.is_visual() => None,
        _ if previous.is(NodeState::Offscreen) != node.is(NodeState::Offscreen) => None,
        Role::Cell => is_same_row(previous, node).then_some(" | "),
        Role::Text => is_same_row(previous, node).then_some(" "),
        Role::Menu | Role::Tab | Role::ColumnHeader | Role::ListItem => Some(", "),
        role => (role.is_command() && has_no_value(previous) && has_no_value(node)).then_some(", "),
    }
}
