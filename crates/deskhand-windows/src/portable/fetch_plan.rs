//! Chooses how the next read of a window fetches each container, from the shape of the previous read.
//!
//! By default a read fetches one level per call, which can stop at any node. A subtree request needs one call for all
//! levels, but can be neither limited nor canceled, so it is used only where the previous read saw every descendant.

use std::collections::HashMap;

use deskhand_core::{Node, NodeKey, Role, Tree};

use super::control_classes::ControlClass;
use super::element_properties::ElementProperties;

const MAX_SUBTREE_NODE_COUNT: usize = 2000;
/// Filtering costs a second call, which counts the offscreen children without fetching their properties.
const MIN_FILTERED_CHILD_COUNT: u32 = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FetchMethod {
    /// All descendants, in one call, which siblings can share.
    Subtree,
    /// The children that are in view or focused, filtered by the provider.
    VisibleChildren,
}

pub type FetchPlan = HashMap<NodeKey, FetchMethod>;

/// `elements` has the properties of each node by index, or `None` for a node that was read by window messages.
pub fn plan_fetches(tree: &Tree, elements: &[Option<&ElementProperties>]) -> FetchPlan {
    let (nodes, parents) = (&tree.nodes, list_parent_indices(&tree.nodes));
    let (mut sizes, mut is_bounded) = (vec![1; nodes.len()], vec![true; nodes.len()]);
    let mut plan = FetchPlan::new();
    for (index, node) in nodes.iter().enumerate().rev() {
        let is_web = elements[index].is_some_and(ElementProperties::is_web);
        // Outside its pages and bars, any pane of a browser can receive a page.
        let may_receive_page = is_web
            && node.role == Role::Group
            && !std::iter::successors(parents[index], |&ancestor| parents[ancestor])
                .any(|ancestor| matches!(nodes[ancestor].role, Role::Document | Role::Toolbar | Role::TabList));
        is_bounded[index] &= node.hidden_children == 0
            && !node.has_unread_content
            && sizes[index] <= MAX_SUBTREE_NODE_COUNT
            && !may_receive_page
            && !elements[index].is_some_and(is_win32_list);
        if node.hidden_children >= MIN_FILTERED_CHILD_COUNT {
            plan.insert(node.key.clone(), FetchMethod::VisibleChildren);
        } else if is_bounded[index] && (sizes[index] > 1 || !node.role.is_scrollable()) {
            // An empty list or document is usually about to be filled.
            plan.insert(node.key.clone(), FetchMethod::Subtree);
        }
        if let Some(parent) = parents[index] {
            sizes[parent] += sizes[index];
            // Navigation replaces a web document with one of unknown size.
            is_bounded[parent] &= is_bounded[index] && !(is_web && node.role == Role::Document);
        }
    }
    plan
}

/// Such a list has an element for each of its items, which may be millions by the next read.
fn is_win32_list(element: &ElementProperties) -> bool {
    use ControlClass::*;
    matches!(ControlClass::from_name(&element.class), ComboBox | ListBox | ListView)
}

fn list_parent_indices(nodes: &[Node]) -> Vec<Option<usize>> {
    let mut ancestors = Vec::new();
    let find_parent = |(index, node): (usize, &Node)| {
        ancestors.truncate(node.depth as usize);
        let parent = ancestors.last().copied();
        ancestors.push(index);
        parent
    };
    nodes.iter().enumerate().map(find_parent).collect()
}

#[cfg(test)]
mod tests {
    use super::FetchMethod::*;
    use super::*;

    fn create_node(depth: u32, role: Role) -> Node {
        Node { depth, role, ..Node::default() }
    }

    /// The method for each of `nodes`, which all have the properties `element`.
    fn list_methods(mut nodes: Vec<Node>, element: &ElementProperties) -> Vec<Option<FetchMethod>> {
        for (index, node) in nodes.iter_mut().enumerate() {
            node.key = NodeKey(index.to_string().into());
        }
        let tree = Tree { nodes, ..Tree::default() };
        let plan = plan_fetches(&tree, &vec![Some(element); tree.nodes.len()]);
        tree.nodes.iter().map(|node| plan.get(&node.key).copied()).collect()
    }

    #[test]
    fn subtree_is_requested_only_where_every_descendant_was_read() {
        let list = create_node(1, Role::List);
        for (list, expected_root, expected_list) in [
            (list.clone(), Some(Subtree), Some(Subtree)),
            (Node { hidden_children: 1, ..list.clone() }, None, None),
            (Node { has_unread_content: true, ..list.clone() }, None, None),
            (Node { hidden_children: MIN_FILTERED_CHILD_COUNT, ..list }, None, Some(VisibleChildren)),
        ] {
            let [root, item, toolbar, button] =
                [(0, Role::Window), (2, Role::ListItem), (1, Role::Toolbar), (2, Role::Button)]
                    .map(|(depth, role)| create_node(depth, role));
            let methods = list_methods(vec![root, list, item, toolbar, button], &ElementProperties::default());
            assert_eq!(methods, [expected_root, expected_list, Some(Subtree), Some(Subtree), Some(Subtree)]);
        }
    }

    #[test]
    fn large_subtree_and_win32_list_are_fetched_by_level() {
        let create_list = |count| [vec![create_node(0, Role::List)], vec![create_node(1, Role::Text); count]].concat();
        assert_eq!(list_methods(create_list(MAX_SUBTREE_NODE_COUNT), &ElementProperties::default())[0], None);
        let list_view = ElementProperties { class: "SysListView32".into(), ..ElementProperties::default() };
        assert_eq!(list_methods(create_list(2), &list_view)[0], None);
    }

    #[test]
    fn subtree_request_never_includes_a_future_web_page() {
        let web = ElementProperties { framework: "Chrome".into(), ..ElementProperties::default() };
        let create_nodes =
            |outline: &[(u32, Role)]| outline.iter().map(|&(depth, role)| create_node(depth, role)).collect();
        let loaded = create_nodes(&[(0, Role::Window), (1, Role::Document), (2, Role::Group), (3, Role::Text)]);
        assert_eq!(list_methods(loaded, &web), [None, Some(Subtree), Some(Subtree), Some(Subtree)]);
        let empty = create_nodes(&[(0, Role::Window), (1, Role::Toolbar), (2, Role::Group), (1, Role::Group)]);
        assert_eq!(list_methods(empty, &web), [None, Some(Subtree), Some(Subtree), None]);
        assert_eq!(list_methods(create_nodes(&[(0, Role::Window), (1, Role::Document)]), &web), [None, None]);
    }
}
