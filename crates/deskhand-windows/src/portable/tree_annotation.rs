//! Marks what a tree from UI Automation does not show: virtualized content and custom-drawn areas.

use std::collections::HashSet;

use deskhand_core::{Node, Role, Tree, WindowRect};

use super::element_properties::{EXCEL_GRID_CLASS, ElementProperties, Pattern, WORD_DOCUMENT_CLASS};

/// `elements` has the properties of each node by index, or `None` for a node that was read by window messages.
pub fn annotate_tree(tree: &mut Tree, window_area: WindowRect, elements: &[Option<&ElementProperties>]) {
    for (index, element) in elements.iter().enumerate() {
        let Some(element) = element else { continue };
        tree.nodes[index].has_unread_content |= has_virtualized_content(tree, index, element);
        if index > 0 && !element.is_web() && is_custom_drawn(tree, index, window_area) {
            tree.nodes[index].role = Role::Canvas;
        }
    }
}

/// Whether the tree has a web document with content.
pub fn has_web_page(tree: &Tree) -> bool {
    let is_populated = |(index, node): (usize, &Node)| {
        node.role == Role::Document && (node.hidden_children > 0 || tree.subtree(index).len() > 1)
    };
    tree.truncated || tree.nodes.iter().enumerate().any(is_populated)
}

/// Whether the tree has more than the window's frame and menus.
pub fn has_content(tree: &Tree) -> bool {
    let is_frame =
        |node: &Node| matches!(node.role, Role::MenuBar | Role::Menu | Role::Group | Role::Canvas | Role::Separator);
    tree.truncated || tree.nodes.iter().skip(1).any(|node| !is_frame(node) || node.hidden_children > 0)
}

/// A virtualized item has no element until it is scrolled into view, so not even an offscreen read returns it.
fn has_virtualized_content(tree: &Tree, index: usize, element: &ElementProperties) -> bool {
    if [EXCEL_GRID_CLASS, WORD_DOCUMENT_CLASS].contains(&element.class.as_str()) {
        return true;
    }
    let is_paged_document = tree.nodes[index].role == Role::Document && !element.is_web();
    let may_virtualize = element.has_pattern(Pattern::ItemContainer) || is_paged_document;
    may_virtualize && element.has_pattern(Pattern::Scroll) && element.is_scrollable
        || element.has_pattern(Pattern::Grid)
            && element.grid_size.0 > count_rows(&tree.nodes[tree.subtree(index)]) as i32
}

/// The number of rows in `subtree` that were read or counted as hidden. Some grids have cells but no row nodes.
fn count_rows(subtree: &[Node]) -> usize {
    let row_count = subtree.iter().filter(|node| node.role.is_item() && node.role != Role::Cell).count();
    let cell_rows: HashSet<_> = subtree.iter().filter_map(|node| Some(node.cell?.row)).collect();
    let containers = subtree.iter().filter(|node| !node.role.is_item());
    row_count.max(cell_rows.len()) + containers.map(|node| node.hidden_children as usize).sum::<usize>()
}

/// UI Automation has no type for a custom-drawn area: it is a large pane with no children and no controls over it.
pub fn is_custom_drawn(tree: &Tree, index: usize, window_area: WindowRect) -> bool {
    let node = &tree.nodes[index];
    let is_large = |area: &WindowRect| area.to_i64().area() * 4 >= window_area.to_i64().area();
    let Some(area) = node.bounds.filter(|area| node.role == Role::Group && is_large(area)) else { return false };
    // Chromium and packaged apps place an empty helper window over their real controls.
    let is_control_inside =
        |other: &Node| other.role != Role::Group && other.bounds.is_some_and(|bounds| area.contains_rect(&bounds));
    node.hidden_children == 0 && tree.subtree(index).len() == 1 && !tree.nodes[1..].iter().any(is_control_inside)
}

#[cfg(test)]
mod tests {
    use deskhand_core::rect;
    use enumset::EnumSet;

    use super::*;
    use crate::portable::control_types::*;
    use crate::portable::element_properties::create_element;

    /// Whether `container` is marked when it has `row_count` rows in view and `hidden_children` out of view.
    fn is_marked_unread(container: &ElementProperties, row_count: usize, hidden_children: u32) -> bool {
        let row = Node { role: Role::ListItem, depth: 1, ..Node::default() };
        let nodes = [vec![Node { hidden_children, ..container.to_node() }], vec![row; row_count]].concat();
        let mut tree = Tree { nodes, ..Tree::default() };
        annotate_tree(&mut tree, rect(0, 0, 400, 400), &[Some(container)]);
        tree.nodes[0].has_unread_content
    }

    #[test]
    fn grid_is_unread_if_it_has_more_rows_than_elements() {
        let grid = ElementProperties { grid_size: (40, 4), ..create_element(LIST, Pattern::Grid) };
        assert!(is_marked_unread(&grid, 8, 0));
        assert!(!is_marked_unread(&grid, 8, 32));
        assert!(!is_marked_unread(&grid, 40, 0));
    }

    #[test]
    fn item_container_is_unread_only_if_it_scrolls() {
        let list = create_element(LIST, Pattern::ItemContainer | Pattern::Scroll);
        assert!(!is_marked_unread(&list, 3, 0));
        assert!(is_marked_unread(&ElementProperties { is_scrollable: true, ..list }, 3, 0));
        let plain_list = ElementProperties { is_scrollable: true, ..create_element(LIST, Pattern::Scroll) };
        assert!(!is_marked_unread(&plain_list, 3, 20));
    }

    #[test]
    fn office_content_and_paged_documents_are_unread_but_web_pages_are_not() {
        for (control_type, class) in [(DATA_GRID, EXCEL_GRID_CLASS), (DOCUMENT, WORD_DOCUMENT_CLASS)] {
            let element = ElementProperties { class: class.into(), ..create_element(control_type, EnumSet::empty()) };
            assert!(is_marked_unread(&element, 1, 0), "{class}");
        }
        let document = ElementProperties { is_scrollable: true, ..create_element(DOCUMENT, Pattern::Scroll) };
        assert!(is_marked_unread(&document, 1, 0));
        assert!(!is_marked_unread(&ElementProperties { framework: "Chrome".into(), ..document }, 1, 0));
    }

    #[test]
    fn large_empty_pane_is_a_canvas_unless_it_covers_controls() {
        let (window, pane) = (rect(0, 0, 400, 400), rect(0, 100, 400, 300));
        let compute_role = |pane, button| {
            let create_node = |role, depth, area| Node { role, depth, bounds: Some(area), ..Node::default() };
            let nodes = vec![
                create_node(Role::Window, 0, window),
                create_node(Role::Group, 1, pane),
                create_node(Role::Button, 1, button),
            ];
            let mut tree = Tree { nodes, ..Tree::default() };
            annotate_tree(&mut tree, window, &[Some(&ElementProperties::default()); 3]);
            tree.nodes[1].role
        };
        assert_eq!(compute_role(pane, rect(0, 0, 80, 30)), Role::Canvas);
        assert_eq!(compute_role(pane, rect(0, 200, 80, 30)), Role::Group);
        assert_eq!(compute_role(rect(0, 100, 40, 30), rect(0, 0, 80, 30)), Role::Group);
    }

    #[test]
    fn web_page_requires_a_document_with_children() {
        let create_tree = |roles: &[(Role, u32)]| {
            let nodes = roles.iter().map(|&(role, depth)| Node { role, depth, ..Node::default() }).collect();
            Tree { nodes, ..Tree::default() }
        };
        assert!(has_web_page(&create_tree(&[(Role::Window, 0), (Role::Document, 1), (Role::Text, 2)])));
        assert!(!has_web_page(&create_tree(&[(Role::Window, 0), (Role::Document, 1), (Role::Button, 1)])));
    }
}
