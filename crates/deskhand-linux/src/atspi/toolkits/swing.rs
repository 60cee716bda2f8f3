//! Swing, through the Java ATK wrapper. It exposes the items of lists, trees and tables as labels, and creates a new
//! object for each of them on every call.

use std::hash::{DefaultHasher, Hash, Hasher};

use deskhand_core::{NodeKey, Role, VALUE_LIMIT};
use futures_util::future::join_all;
use futures_util::join;

use crate::atspi::connection::client::{Client, CommonProperties};
use crate::atspi::connection::object_ref::ObjectRef;
use crate::atspi::connection::object_ref::interface::SELECTION;
use crate::atspi::node_address::NodePart;
use crate::atspi::read_context::{
    AncestorContext, Child, ChildList, InitialProperties, MAX_DEPTH, PrefetchedNode, ReadContext,
};
use crate::atspi::role_mapping::atspi_role;
use crate::atspi::text::read_own_text;

/// The most options that are searched for the selected one.
const MAX_OPTIONS: i32 = 2000;
/// A combo box's list is inside a viewport, a scroll pane and a popup menu.
const OPTION_LIST_DEPTH: usize = 4;
/// The most items of one list that are read. The wrapper needs several milliseconds for each, and answers nothing else
/// while it filters a long list.
const MAX_LIST_ITEMS: i32 = 200;

/// The role of an item whose parent has `parent_role`. A nested tree item's parent is a label until it is mapped too.
pub fn map_item_role(parent_role: Role) -> Option<Role> {
    match parent_role {
        Role::List => Some(Role::ListItem),
        Role::Table => Some(Role::Cell),
        Role::Tree | Role::TreeItem | Role::Text => Some(Role::TreeItem),
        _ => None,
    }
}

/// A menu's entry is positioned relative to the item that opens the menu, instead of the popup that holds it.
pub fn has_unreliable_extents(role: Role, parent_role: Role) -> bool {
    matches!(role, Role::Menu | Role::MenuItem) && parent_role == Role::Menu
}

/// Whether `child` is the popup of a combo box or menu, which exposes the same content as its own descendants.
pub async fn is_duplicate_popup(client: &Client<'_>, child: &ObjectRef) -> bool {
    let has_other_owner = async {
        client.get_native_role(child).await.filter(|&role| role == atspi_role::POPUP_MENU)?;
        let (combo_box, first_entry) =
            join!(client.find_ancestor(child, Role::ComboBox, 1), client.get_child(child, 0));
        Some(combo_box.is_some() || client.get_parent(&first_entry?).await? != *child)
    };
    has_other_owner.await == Some(true)
}

/// The items of a long list, from the first one in view. `None` if the list is short.
pub async fn list_items(
    context: &ReadContext<'_>,
    properties: &InitialProperties<'_>,
    child_context: &AncestorContext,
) -> Option<ChildList> {
    let (client, list, options) = (context.client, properties.object, context.options);
    let total_count = properties.common.child_count.filter(|&count| count > MAX_LIST_ITEMS)?;
    let find_index_at = async |point| {
        client.get_index_in_parent(&client.get_object_at_point(list, context.transform.to_app(point)).await?).await
    };
    let find_visible_range = async {
        let view = child_context.clip.or(properties.bounds).filter(|_| properties.is_showing)?.inflate(-2, -2);
        let (first, last) = join!(find_index_at(view.min()), find_index_at(view.max()));
        Some(first?..last.map_or(total_count, |last| last + 1))
    };
    let visible = if options.is_single_node { 0..0 } else { find_visible_range.await.unwrap_or(0..MAX_LIST_ITEMS) };
    let limit = total_count.min(visible.start + MAX_LIST_ITEMS);
    let range =
        visible.start..if options.offscreen && !options.is_single_node { limit } else { limit.min(visible.end) };
    context.is_truncated.update(|is_truncated| is_truncated || options.offscreen && !options.is_single_node);
    let items = join_all(range.clone().map(|index| client.get_child(list, index))).await;
    Some(ChildList {
        children: items.into_iter().flatten().map(|item| Child::Object(item, None)).collect(),
        total_count: total_count as usize,
        hidden_count: total_count as u32 - range.len() as u32,
        has_unread_content: options.offscreen,
        ..ChildList::default()
    })
}

/// Reads only the name and the child count of `cell`. `GetAll` would wait for the event thread once for each property.
pub async fn prefetch_cell(context: &ReadContext<'_>, table: &ObjectRef, cell: &ObjectRef) {
    if let (Some(name), Some(0)) = join!(context.client.get_name(cell), context.client.get_child_count(cell)) {
        let common = CommonProperties {
            name,
            description: Some(String::new()),
            child_count: Some(0),
            parent: Some(table.clone()),
            ..CommonProperties::default()
        };
        context.prefetched_nodes.borrow_mut().insert(cell.clone(), PrefetchedNode { common, children: Vec::new() });
    }
}

fn hash_name(name: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);
    hasher.finish()
}

/// The key of a list or tree item, relative to the list or tree.
pub async fn create_item_key(client: &Client<'_>, item: &ObjectRef, name: &str) -> Option<NodeKey> {
    let (mut object, mut index_path) = (item.clone(), Vec::new());
    for _ in 0..MAX_DEPTH {
        let (index, parent) = join!(client.get_index_in_parent(&object), client.get_parent(&object));
        index_path.insert(0, index?);
        object = parent?;
        if matches!(client.get_role(&object).await?, Role::List | Role::Tree) {
            return Some(NodePart::Item { index_path, name_hash: hash_name(name) }.to_key(&object));
        }
    }
    None
}

/// `None` if the item at `index_path` is missing or has another name.
pub async fn resolve_item(
    client: &Client<'_>,
    container: &ObjectRef,
    index_path: &[i32],
    name_hash: u64,
) -> Option<ObjectRef> {
    let mut object = container.clone();
    for &index in index_path {
        object = client.get_child(&object, index).await?;
    }
    (hash_name(&client.get_name(&object).await?) == name_hash).then_some(object)
}

/// Whether `field` is the editor of a combo box or a spinner.
pub async fn is_embedded_editor(client: &Client<'_>, field: &ObjectRef) -> bool {
    let (combo_box, spinner) =
        join!(client.find_ancestor(field, Role::ComboBox, 1), client.find_ancestor(field, Role::SpinButton, 2));
    combo_box.or(spinner).is_some()
}

pub async fn find_owning_combo_box(client: &Client<'_>, list: &ObjectRef) -> Option<ObjectRef> {
    client.find_ancestor(list, Role::ComboBox, OPTION_LIST_DEPTH).await
}

/// `GetSelectedChild` and the name give the highlighted option. Only `IsChildSelected` reflects the app's model.
pub async fn read_combo_box_value(client: &Client<'_>, combo_box: &ObjectRef) -> Option<String> {
    if let Some(editor) = client.get_children(combo_box).await.get(1) {
        return Some(read_own_text(client, editor, 0..VALUE_LIMIT).await?.text);
    }
    let is_selected =
        async |index: i32| client.call_method(combo_box, SELECTION, "IsChildSelected", &index).await == Some(true);
    if let Some(highlighted) = client.get_selected_child(combo_box).await
        && is_selected(client.get_index_in_parent(&highlighted).await?).await
    {
        return client.get_name(&highlighted).await;
    }
    let mut list = combo_box.clone();
    for _ in 0..OPTION_LIST_DEPTH {
        list = client.get_child(&list, 0).await?;
    }
    let option_count = client.get_child_count(&list).await?.min(MAX_OPTIONS);
    let index = join_all((0..option_count).map(&is_selected)).await.into_iter().position(|is_selected| is_selected)?;
    client.get_name(&client.get_child(&list, index as i32).await?).await
}
