//! Looks up the items of virtualized lists by name, without scrolling them.

use deskhand_backend::WatchdogHandle;
use deskhand_core::{Node, NodeKey, NodeState, Result, Role, Tree};

use super::tree_source::NodeHandle;
use crate::portable::element_properties::{EXCEL_GRID_CLASS, Pattern};
use crate::portable::text::set_node_name;

/// Adds a placeholder to each list of `tree` whose item `name` has no node. `handles` has each node's handle, by index.
/// The lists stay marked as unread, since their other items were not searched.
pub fn insert_placeholders(
    tree: &mut Tree,
    handles: &[NodeHandle],
    name: &str,
    watchdog: &WatchdogHandle,
) -> Result<()> {
    let lowercase_name = name.to_lowercase();
    // An insertion shifts only the nodes after it.
    for (index, handle) in handles.iter().enumerate().rev() {
        let Some(list) = handle.as_element().filter(|list| {
            tree.nodes[index].has_unread_content
                && list.properties.has_pattern(Pattern::ItemContainer)
                && list.properties.class != EXCEL_GRID_CLASS
        }) else {
            continue;
        };
        let list_items = || tree.nodes[tree.subtree(index)].iter().skip(1).filter(|node| node.role.is_item());
        if list_items().any(|item| item.name.to_lowercase() == lowercase_name) {
            continue;
        }
        watchdog.report_progress()?;
        let Ok(item) = list.find_item(name) else { continue };
        // A placeholder may have no properties.
        let name =
            Some(item.read_current_name()).filter(|own| own.to_lowercase() == lowercase_name).unwrap_or(name.into());
        let mut node = Node {
            key: NodeKey::for_virtualized_item(&list.key, &name),
            role: list_items().next().map_or(Role::ListItem, |item| item.role),
            states: NodeState::Offscreen | NodeState::Selectable,
            ..Node::default()
        };
        set_node_name(&mut node, &name);
        tree.insert_subtree(index, [node]);
    }
    Ok(())
}
