//! GTK 4, which sets `Showing` on no widget, names widgets after their class, and virtualizes its lists.

use std::collections::HashMap;

use deskhand_core::Role;
use futures_util::future::join_all;
use futures_util::join;

use crate::atspi::connection::app_connection::Toolkit;
use crate::atspi::connection::client::{Client, CommonProperties};
use crate::atspi::connection::object_ref::ObjectRef;
use crate::atspi::connection::object_ref::interface::{COMPONENT, TEXT, VALUE};
use crate::atspi::coordinate_transform::Extents;
use crate::atspi::read_context::{AncestorContext, CacheItem, InitialProperties, ReadContext};
use crate::atspi::role_mapping::{AtspiState, AtspiStateSet, atspi_role, map_role};

/// The number of rows for which `GtkListView` and `GtkGridView` create widgets. A longer model is virtualized.
const LIST_VIEW_ROW_LIMIT: usize = 200;
const GRID_VIEW_ROW_LIMIT: usize = 30;
const MAX_ICON_SIZE: i32 = 64;

/// Object, app, parent, index, child count, interfaces, name, role, description, states.
type CacheEntry = (ObjectRef, ObjectRef, ObjectRef, i32, i32, Vec<String>, String, u32, String, Vec<u32>);

/// Reads the current properties of every previously queried widget in one call, which is far cheaper than one call for
/// each. The reply has no geometry and no new widgets, so the walk still lists children and decides what is showing.
pub async fn read_cache_items(client: &Client<'_>) -> HashMap<ObjectRef, CacheItem> {
    let cache = ObjectRef::new(&client.app.root.bus_name, "/org/a11y/atspi/cache");
    let entries: Option<Vec<CacheEntry>> = client.call_method(&cache, "org.a11y.atspi.Cache", "GetItems", &()).await;
    let convert_entry = |(object, _, _, _, child_count, _, name, native_role, description, states): CacheEntry| {
        let description = Some(normalize_name(&description, Role::Text).to_owned());
        let common = CommonProperties { name, description, child_count: Some(child_count), ..Default::default() };
        (object, CacheItem { native_role, states: AtspiStateSet::from_words(&states), common })
    };
    entries.into_iter().flatten().map(convert_entry).collect()
}

/// Early GTK 4 names a nameless widget after its class, and repeats a label twice.
pub fn normalize_name(name: &str, role: Role) -> &str {
    let has_class_prefix = |prefix| name.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(char::is_uppercase));
    let is_identifier = name.chars().all(|character| character.is_ascii_alphanumeric());
    let is_camel_case = name.chars().filter(char::is_ascii_uppercase).count() > 1 && name != name.to_uppercase();
    if is_identifier && (has_class_prefix("Gtk") || has_class_prefix("Adw") || role == Role::Group && is_camel_case) {
        return "";
    }
    match name.split_at_checked(name.len() / 2) {
        Some((first, second)) if role != Role::Text && second.strip_prefix(' ') == Some(first) => first,
        _ => name,
    }
}

/// An entry with hidden text has an ordinary role and returns its real text from `GetText`, but masks a line.
pub async fn is_entry_masked(client: &Client<'_>, object: &ObjectRef) -> bool {
    const LINE_GRANULARITY: u32 = 3;
    let line: Option<(String, i32, i32)> =
        client.call_method(object, TEXT, "GetStringAtOffset", &(0, LINE_GRANULARITY)).await;
    line.is_none_or(|(line, ..)| !line.is_empty() && line.chars().all(|character| "●•∙✱*\0".contains(character)))
}

/// The child that has the number of a scroll bar, which early GTK 4 does not expose on the bar itself.
pub async fn find_range(client: &Client<'_>, object: &ObjectRef, role: Role) -> Option<ObjectRef> {
    (client.toolkit == Toolkit::Gtk4 && role == Role::ScrollBar).then_some(())?;
    let range = client.get_child(object, 0).await?;
    client.get_interfaces(&range).await.has(VALUE).then_some(range)
}

/// `Contains` is false for a widget that is unmapped. `None` if it has no size.
async fn read_is_mapped(client: &Client<'_>, object: &ObjectRef, extents: Extents) -> Option<bool> {
    let (x, y) = Some(extents).filter(|extents| extents.is_valid())?.center();
    client.call_method(object, COMPONENT, "Contains", &(x, y, client.coordinate_type())).await
}

/// Whether the view may have items for which GTK exposes no object.
pub async fn has_unexposed_items(
    client: &Client<'_>,
    properties: &InitialProperties<'_>,
    children: &[ObjectRef],
) -> bool {
    let row_limit = match properties.role {
        Role::Table => GRID_VIEW_ROW_LIMIT,
        Role::List => LIST_VIEW_ROW_LIMIT,
        _ => return false,
    };
    let [first, .., last] = children else { return false };
    // Unlike `GtkListBox`, a virtualized view unmaps the items that are out of view.
    let is_mapped = async |child| read_is_mapped(client, child, client.get_extents(child).await?).await;
    children.len() >= row_limit && join!(is_mapped(first), is_mapped(last)) != (Some(true), Some(true))
}

/// Whether a widget without a role draws its own content, as `GtkTreeView` and `GtkIconView` do. Such a widget is
/// focusable, and has no children but its column header buttons.
async fn is_custom_drawn(client: &Client<'_>, object: &ObjectRef, cached: Option<&CacheItem>) -> bool {
    let states = if cached.is_some() { cached.map(|cached| cached.states) } else { client.get_states(object).await };
    if !states.is_some_and(|states| states.has(AtspiState::Focusable)) {
        return false;
    }
    let children = client.get_children(object).await;
    join_all(children.iter().map(|child| client.get_role(child))).await.iter().all(|&role| role == Some(Role::Button))
}

/// Decides from geometry whether the widget is showing. `None` if it no longer exists or is excluded.
pub async fn read_initial_properties<'a>(
    context: &ReadContext<'_>,
    object: &'a ObjectRef,
    ancestors: &'a AncestorContext,
) -> Option<InitialProperties<'a>> {
    let client = context.client;
    let extents = client.get_extents(object).await;
    let bounds = extents.and_then(|extents| context.transform.to_window(extents));
    let may_include_hidden = context.may_include_hidden(ancestors);
    let is_list_child = ancestors.is_in_scrollable && ancestors.parent_role == Role::List;
    if is_list_child && !ancestors.intersects_clip(bounds) && !may_include_hidden {
        return None;
    }
    let cached = context.cache_items.borrow_mut().remove(object);
    let native_role = match &cached {
        Some(cached) => cached.native_role,
        None => client.get_native_role(object).await?,
    };
    let mut role = map_role(native_role);
    let overflows_parent = bounds.zip(ancestors.parent_bounds).is_some_and(|(own, parent)| !parent.contains_rect(&own));
    if role == Role::Group && (overflows_parent || ancestors.depth == 0) {
        const POPUP_LAYER: u32 = 5;
        let is_popover = client.call_method(object, COMPONENT, "GetLayer", &()).await == Some(POPUP_LAYER);
        role = if is_popover { Role::Menu } else { role };
    }
    // Extents exclude padding, so a button that consists of padding alone has a position but no size.
    let is_allocated = bounds.is_some() || extents.is_none_or(|extents| extents.x > 0.0 && role == Role::Button);
    let is_in_view =
        is_allocated && (ancestors.intersects_clip(bounds) || role == Role::Menu) && !ancestors.is_offscreen;
    // The items of a list view have no size while they are out of view, and neither have their descendants.
    let is_scrolled_out = ancestors.is_in_scrollable
        && (matches!(ancestors.parent_role, Role::List | Role::Table)
            || ancestors.is_offscreen && ancestors.parent_bounds.is_none());
    if !is_in_view && ancestors.depth > 0 && !((is_allocated || is_scrolled_out) && may_include_hidden) {
        return None;
    }
    let is_larger_than_icon = bounds.is_some_and(|bounds| bounds.width().min(bounds.height()) > MAX_ICON_SIZE);
    let is_filler = native_role == atspi_role::FILLER;
    if is_filler && role == Role::Group && is_larger_than_icon && is_custom_drawn(client, object, cached.as_ref()).await
    {
        role = Role::Canvas;
    }
    let is_wrapper = is_filler && role != Role::Canvas;
    // An image larger than an icon may be a focusable drawing surface.
    let is_icon =
        role == Role::Image && bounds.is_none_or(|bounds| bounds.width().max(bounds.height()) <= MAX_ICON_SIZE);
    let is_stateless = is_wrapper || is_icon || matches!(role, Role::Text | Role::Separator);
    let states = async {
        match &cached {
            _ if is_stateless && is_allocated => Some(AtspiStateSet::VISIBLE_CONTAINER),
            Some(cached) => Some(cached.states),
            None => client.get_states(object).await,
        }
    };
    let common = async {
        match &cached {
            _ if is_wrapper => Some(CommonProperties::default()),
            Some(cached) => Some(cached.common.clone()),
            None => client.get_common_properties(object).await,
        }
    };
    // A stack page or the row of a list view keeps its extents once it was shown, but is then unmapped.
    let is_row = is_list_child && role == Role::ListItem;
    let is_mapped = async {
        let fills_parent = role == Role::Text && is_in_view && bounds == ancestors.parent_bounds;
        let may_be_page =
            ancestors.parent_role == Role::Group && (matches!(role, Role::Group | Role::ScrollArea) || fills_parent);
        let may_be_unmapped = may_be_page || (is_row && is_in_view) || ancestors.depth == 0;
        read_is_mapped(client, object, extents.filter(|_| may_be_unmapped)?).await
    };
    let (states, common, is_mapped) = join!(states, common, is_mapped);
    if is_mapped == Some(false) && ancestors.depth > 0 && !(is_row && may_include_hidden) {
        return None;
    }
    let is_showing = is_in_view && (is_mapped != Some(false) || object == context.root);
    let (states, mut common) = (states?, common?);
    role = if common.name == "GtkSwitch" { Role::Switch } else { role };
    common.name = normalize_name(&common.name, role).to_owned();
    // A tab's name is generic or contains a mnemonic marker, so its label names it instead.
    if role == Role::Tab && (common.name == "Tab" || common.name.contains('_')) {
        common.name.clear();
    }
    let is_in_offset_region = false;
    Some(InitialProperties {
        object,
        ancestors,
        native_role,
        role,
        states,
        common,
        bounds,
        is_showing,
        is_in_offset_region,
    })
}
