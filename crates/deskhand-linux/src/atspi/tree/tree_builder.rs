//! Sorts the nodes of a walk into reading order, and merges nodes that only repeat their parent.

use std::collections::HashSet;

use deskhand_core::*;

use crate::atspi::role_mapping::is_named_by_content;

/// One node of a walk. Children have higher arena indices than their parent.
#[derive(Default)]
pub struct ArenaNode {
    /// `None` if the object no longer exists or was excluded.
    pub node: Option<Node>,
    pub children: Vec<usize>,
    /// Whether excluded children count as out of view: by row for a table, otherwise individually.
    pub counts_hidden_children: bool,
    /// Whether the app lists the children in creation order instead of reading order.
    pub needs_sorting: bool,
}

pub fn build_nodes(mut arena: Vec<ArenaNode>, should_simplify: bool) -> Vec<Node> {
    // They are removed, but not because they are out of view.
    let mut empty_containers = HashSet::new();
    for index in (0..arena.len()).rev() {
        let ArenaNode { node, mut children, counts_hidden_children, needs_sorting } = std::mem::take(&mut arena[index]);
        let Some(mut node) = node else { continue };
        children.retain(|child| !empty_containers.contains(child));
        let child_count = children.len();
        children.retain(|&child| arena[child].node.is_some());
        match node.table {
            _ if !counts_hidden_children => {}
            Some(size) => {
                let cells = children.iter().filter_map(|&child| arena[child].node.as_ref()?.cell);
                let rows: HashSet<u32> = cells.map(|cell| cell.row).collect();
                node.hidden_children = size.rows.saturating_sub(rows.len() as u32);
            }
            None => node.hidden_children += (child_count - children.len()) as u32,
        }
        if should_simplify {
            if needs_sorting {
                sort_for_reading(&mut children, &arena);
            }
            merge_children(&mut node, &mut children, &mut arena);
            let is_container =
                matches!(node.role, Role::Group | Role::Toolbar | Role::Alert | Role::MenuBar | Role::StatusBar);
            let is_empty = children.is_empty() && !node.has_unread_content;
            if index > 0 && is_container && is_empty && node.bounds.is_none() && !node.is(NodeState::Focused) {
                empty_containers.extend((node.hidden_children == 0).then_some(index));
                continue;
            }
        }
        arena[index] = ArenaNode { node: Some(node), children, counts_hidden_children, needs_sorting };
    }
    let mut nodes = Vec::new();
    let mut pending = vec![(0, 0)];
    while let Some((index, depth)) = pending.pop() {
        let entry = std::mem::take(&mut arena[index]);
        nodes.extend(entry.node.map(|node| Node { depth, ..node }));
        pending.extend(entry.children.iter().rev().map(|&child| (child, depth + 1)));
    }
    nodes
}

/// Top to bottom, and left to right within a row.
fn sort_for_reading(children: &mut Vec<usize>, arena: &[ArenaNode]) {
    let positioned = children.iter().map(|&child| Some((arena[child].node.as_ref()?.bounds?, child)));
    let Some(mut positioned) = positioned.collect::<Option<Vec<_>>>() else { return };
    positioned.sort_by_key(|(bounds, _)| bounds.min_y());
    let mut remaining = &mut positioned[..];
    while let Some(&(first, _)) = remaining.first() {
        let is_in_row = |(bounds, _): &&(WindowRect, usize)| {
            bounds.min_y() + bounds.height().min(first.height()) / 2 <= first.max_y()
        };
        let count = remaining.iter().take_while(is_in_row).count().max(1);
        let (row, later_rows) = remaining.split_at_mut(count);
        row.sort_by_key(|(bounds, _)| bounds.min_x());
        remaining = later_rows;
    }
    *children = positioned.into_iter().map(|(_, child)| child).collect();
}

fn merge_children(node: &mut Node, children: &mut Vec<usize>, arena: &mut [ArenaNode]) {
    if node.bounds.is_none() && node.role == Role::Group {
        let visible = children
            .iter()
            .filter_map(|&child| arena[child].node.as_ref())
            .filter(|child| !child.is(NodeState::Offscreen));
        node.bounds = visible.filter_map(|child| child.bounds).reduce(|union, child| union.union(&child));
    }
    // A menu item and the menu that it opens become one node.
    if let [only_child] = children[..]
        && matches!(node.role, Role::Menu | Role::MenuItem)
        && arena[only_child].node.as_ref().is_some_and(|menu| is_menu_of(menu, node))
        && !arena[only_child].children.is_empty()
    {
        node.role = Role::Menu;
        *children = std::mem::take(&mut arena[only_child].children);
    }
    // Swing wraps the field of a spin button in a panel, which would hide whose value the field edits.
    if let [only_child] = children[..]
        && node.role == Role::SpinButton
        && arena[only_child].node.as_ref().is_some_and(|child| child.role == Role::Group)
    {
        *children = std::mem::take(&mut arena[only_child].children);
    }
    if node.role == Role::TextBox && node.value.is_none() && !node.is(NodeState::Password) {
        join_sections(node, children, arena);
    }
    if node.role == Role::ComboBox && node.value.is_none() {
        // GTK 4 exposes the selected option only as the label of a descendant button.
        let mut descendants = children.iter().flat_map(|&child| arena[child].children.iter().copied().chain([child]));
        let is_named_button = |part: &&Node| part.role == Role::Button && !part.name.is_empty();
        node.value = descendants
            .find_map(|part| arena[part].node.as_ref().filter(is_named_button))
            .map(|button| button.name.clone());
    }
    if !is_named_by_content(node.role) && node.role != Role::Menu || children.is_empty() {
        return;
    }
    let mut words = Vec::new();
    let is_text_only = children.iter().all(|&child| collect_text(child, node.role, arena, &mut words));
    if node.role == Role::Text && !is_text_only {
        // A label that wraps its control. Its text is among its children.
        (node.role, node.name) = (Role::Group, String::new());
        return;
    }
    words.dedup();
    let content = words.join(" ");
    let remove_whitespace = |text: &str| text.split_whitespace().collect::<String>();
    if is_text_only && node.name.is_empty() && node.role != Role::Menu {
        node.name = text::truncate_chars(&content, VALUE_LIMIT).to_owned();
    }
    if is_text_only && remove_whitespace(&node.name).contains(&remove_whitespace(&content)) {
        let has_focus = |&child: &usize| arena[child].node.as_ref().is_some_and(|child| child.is(NodeState::Focused));
        if children.iter().any(has_focus) {
            node.states |= NodeState::Focused;
        }
        children.clear();
        node.hidden_children = 0;
    } else {
        let repeats_name = |entry: &ArenaNode| {
            entry.node.as_ref().is_some_and(|child| child.role == Role::Text && child.name == node.name)
        };
        children.retain(|&child| !(repeats_name(&arena[child]) && arena[child].children.is_empty()));
    }
}

/// Gives a date or time input the text of its sections, and keeps only those and its buttons as children.
fn join_sections(editor: &mut Node, children: &mut Vec<usize>, arena: &[ArenaNode]) {
    let (mut pending, mut controls, mut text) =
        (Vec::from_iter(children.iter().rev().copied()), Vec::new(), String::new());
    while let Some(index) = pending.pop() {
        match &arena[index].node {
            Some(part) if part.role == Role::Text => text += &part.name,
            Some(part) if part.role != Role::Group => {
                if part.value.is_some() && text.ends_with(|c: char| c.is_alphanumeric() || c == ',') {
                    text.push(' ');
                }
                text += part.value.as_deref().unwrap_or_default();
                controls.push(index);
            }
            _ => pending.extend(arena[index].children.iter().rev()),
        }
    }
    if controls.iter().any(|&index| arena[index].node.as_ref().is_some_and(|part| part.role == Role::SpinButton)) {
        (editor.value, *children) = (Some(text), controls);
    }
}

/// Whether a node of `role` can be merged into the control that contains it.
pub fn is_mergeable(role: Role) -> bool {
    matches!(role, Role::Text | Role::Image | Role::Group)
}

fn is_menu_of(menu: &Node, item: &Node) -> bool {
    menu.role == Role::Menu
        && (menu.name.is_empty()
            || text::normalize_for_matching(&menu.name) == text::normalize_for_matching(&item.name))
}

/// Appends the text of the subtree at `index` to `words`. Returns false if it holds anything but text and images.
fn collect_text<'a>(index: usize, owner: Role, arena: &'a [ArenaNode], words: &mut Vec<&'a str>) -> bool {
    let Some(node) = &arena[index].node else { return true };
    // GTK 3 exposes each icon and text of a cell as a nested cell.
    let is_part = is_mergeable(node.role) || node.role == Role::Cell && owner == Role::Cell;
    let children = &arena[index].children;
    if children.is_empty() && !node.name.is_empty() {
        words.push(&node.name);
    }
    is_part && !node.is(NodeState::Clickable) && children.iter().all(|&child| collect_text(child, owner, arena, words))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_simplified(nodes: &[(Role, &str, &[usize])]) -> Vec<(u32, Role, String)> {
        let create_entry = |&(role, name, children): &(Role, &str, &[usize])| ArenaNode {
            node: Some(Node { role, name: name.into(), ..Node::default() }),
            children: children.to_vec(),
            ..ArenaNode::default()
        };
        build_nodes(nodes.iter().map(create_entry).collect(), true)
            .into_iter()
            .map(|node| (node.depth, node.role, node.name))
            .collect()
    }

    #[test]
    fn text_that_repeats_its_parent_is_merged() {
        let link = [(Role::Link, "Read more", &[1, 2][..]), (Role::Text, "Read", &[]), (Role::Text, "more", &[])];
        assert_eq!(build_simplified(&link), [(0, Role::Link, "Read more".into())]);
        let cell = [(Role::Cell, "", &[1, 2][..]), (Role::Cell, "", &[]), (Role::Cell, "a.txt", &[])];
        assert_eq!(build_simplified(&cell), [(0, Role::Cell, "a.txt".into())]);
    }

    #[test]
    fn controls_and_different_text_are_kept() {
        assert_eq!(build_simplified(&[(Role::Button, "Close", &[1]), (Role::Text, "Delete all", &[])]).len(), 2);
        assert_eq!(build_simplified(&[(Role::ListItem, "Tea", &[1]), (Role::Button, "Tea", &[])]).len(), 2);
    }

    #[test]
    fn table_counts_rows_without_a_retained_cell_as_hidden() {
        let table = Node { role: Role::Table, table: Some(TableSize { rows: 5, columns: 2 }), ..Node::default() };
        let create_cell = |row, column| ArenaNode {
            node: Some(Node { role: Role::Cell, cell: Some(CellPosition { row, column }), ..Node::default() }),
            ..ArenaNode::default()
        };
        let root = ArenaNode {
            node: Some(table),
            children: vec![1, 2, 3, 4],
            counts_hidden_children: true,
            needs_sorting: false,
        };
        let arena = vec![root, create_cell(0, 0), create_cell(0, 1), create_cell(1, 0), ArenaNode::default()];
        assert_eq!(build_nodes(arena, true)[0].hidden_children, 3);
    }

    #[test]
    fn field_of_a_spin_button_is_its_direct_child() {
        let spinner = [(Role::SpinButton, "", &[1][..]), (Role::Group, "", &[2]), (Role::TextBox, "", &[])];
        assert_eq!(build_simplified(&spinner), [(0, Role::SpinButton, "".into()), (1, Role::TextBox, "".into())]);
    }

    #[test]
    fn menu_item_is_merged_with_its_menu() {
        let menu = [(Role::MenuItem, "File", &[1][..]), (Role::Menu, "File", &[2]), (Role::MenuItem, "Open", &[])];
        assert_eq!(build_simplified(&menu), [(0, Role::Menu, "File".into()), (1, Role::MenuItem, "Open".into())]);
    }
}
