//! Lists the children of a node that the read needs, in the cheapest way that its toolkit allows.

use std::collections::HashMap;

use std::collections::HashSet;

use deskhand_core::*;
use futures_util::future::join_all;

use super::{page_lines, table, text_runs};
use crate::atspi::connection::app_connection::Toolkit;
use crate::atspi::connection::client::MatchRule;
use crate::atspi::connection::object_ref::ObjectRef;
use crate::atspi::read_context::{AncestorContext, Child, ChildList, InitialProperties, PrefetchedNode, ReadContext};
use crate::atspi::role_mapping::{AtspiState, atspi_role, is_named_by_content};
use crate::atspi::toolkits::{browser, gtk4, swing};

/// From this child count, filtering in the app is cheaper than reading the state of each child.
const MIN_FILTERED_CHILDREN: i32 = 5;
/// The most children that the ATK bridge lists in one call.
const MAX_LISTED_CHILDREN: i32 = 65_536;
/// The number of children that are read of a node that has more than [`MAX_LISTED_CHILDREN`].
const TRUNCATED_CHILD_COUNT: usize = 1000;
const IN_VIEW_STATES: [AtspiState; 2] = [AtspiState::Showing, AtspiState::Focused];
const PRESENT_STATES: [AtspiState; 3] = [AtspiState::Visible, AtspiState::Showing, AtspiState::Focused];

pub async fn list_children(
    context: &ReadContext<'_>,
    properties: &InitialProperties<'_>,
    child_context: &AncestorContext,
) -> ChildList {
    let InitialProperties { object, ancestors, role, .. } = *properties;
    let (client, options, toolkit) = (context.client, context.options, context.client.toolkit);
    let is_web = child_context.is_in_web_page;
    if is_leaf(role, toolkit, is_web) && properties.native_role != atspi_role::DATE_EDITOR {
        return ChildList::default();
    }
    let is_item_view = matches!(role, Role::Table | Role::Tree | Role::List);
    // Gecko builds its own user interface from HTML too, where a table may have children that are not cells.
    let is_html = is_web || toolkit == Toolkit::Gecko;
    if is_item_view
        && !is_html
        && let Some(list) = table::list_cells(context, properties, child_context).await
    {
        return list;
    }
    if toolkit == Toolkit::Swing
        && role == Role::List
        && !child_context.is_in_dropdown
        && let Some(list) = swing::list_items(context, properties, child_context).await
    {
        return list;
    }
    let is_root = ancestors.depth == 0;
    let needs_content = is_named_by_content(role)
        || is_html && role == Role::Group
        || toolkit == Toolkit::Gtk4 && role == Role::ComboBox;
    if options.is_single_node && is_root && !needs_content {
        return ChildList::default();
    }
    if properties.native_role == atspi_role::PAGE && !is_html {
        let mut list = page_lines::list_lines(context, object, child_context).await;
        let links = list_child_objects(context, properties, child_context).await;
        list.children.extend(links.into_iter().map(|link| Child::Object(link, None)));
        return list;
    }
    let opens_popup = matches!(role, Role::Menu | Role::MenuItem)
        && !is_web
        && toolkit != Toolkit::Gtk4
        && (ancestors.parent_role == Role::Menu
            || ancestors.parent_role == Role::MenuBar && context.window.kind != WindowKind::Menu);
    let skips_popup = opens_popup && !options.offscreen && !context.reads_popups_inline() && !is_root;
    // In Qt, only the child count distinguishes a submenu from a command.
    if skips_popup && toolkit != Toolkit::Qt {
        return ChildList::default();
    }
    let mut objects = list_child_objects(context, properties, child_context).await;
    if object == context.root && options.includes_popups && !options.is_raw && context.window.focused {
        objects.extend(list_context_menus(context).await);
    }
    if toolkit == Toolkit::Swing
        && role == Role::Group
        && context.window.kind != WindowKind::Menu
        && let [child] = &objects[..]
        && swing::is_duplicate_popup(client, child).await
    {
        return ChildList::default();
    }
    let total_count = properties.common.child_count.map_or(objects.len(), |count| count.max(0) as usize);
    if skips_popup {
        return ChildList { total_count, ..ChildList::default() };
    }
    let has_unread_content = match toolkit {
        _ if total_count > MAX_LISTED_CHILDREN as usize => true,
        Toolkit::Gtk4 if role == Role::Canvas => true,
        _ if !is_item_view => false,
        Toolkit::Gtk4 => gtk4::has_unexposed_items(client, properties, &objects).await,
        _ => is_html && browser::has_virtualized_items(client, properties).await,
    };
    let mut hidden_count = if options.offscreen { 0 } else { total_count.saturating_sub(objects.len()) as u32 };
    // A GTK widget that is scrolled away stays visible, unlike one that the app hides.
    let is_gtk_container = matches!(toolkit, Toolkit::Atk | Toolkit::LibreOffice) && role == Role::Group && !is_web;
    if is_gtk_container
        && child_context.is_in_scrollable
        && !options.offscreen
        && (2..=MAX_LISTED_CHILDREN as usize).contains(&total_count)
        && let Some(visible) = client.find_matches(object, MatchRule::ChildrenWithAnyState(&PRESENT_STATES), 0).await
    {
        let visible = HashSet::<_>::from_iter(visible);
        objects.retain(|child| visible.contains(child));
        hidden_count = (visible.len().saturating_sub(objects.len())) as u32;
    }
    let list = ChildList { total_count, hidden_count, has_unread_content, ..ChildList::default() };
    // Only Chromium exposes objects for the text of a page.
    let has_text_runs = match role {
        Role::Table | Role::Row | Role::List | Role::Image => false,
        Role::Group | Role::Cell => is_html,
        _ => is_web,
    };
    if has_text_runs && toolkit != Toolkit::Chromium {
        return text_runs::interleave_runs(context, properties, child_context, objects, list).await;
    }
    ChildList { children: objects.into_iter().map(|object| Child::Object(object, None)).collect(), ..list }
}

fn is_leaf(role: Role, toolkit: Toolkit, is_web: bool) -> bool {
    match role {
        Role::Separator | Role::ScrollBar | Role::Slider | Role::ProgressBar | Role::Terminal => true,
        Role::Text | Role::Image => !is_web && toolkit != Toolkit::Atk,
        Role::TextBox | Role::SpinButton => is_web || toolkit == Toolkit::Qt,
        Role::CheckBox | Role::Radio | Role::Cell | Role::ListItem | Role::TreeItem | Role::Tab => {
            toolkit == Toolkit::Qt
        }
        _ => false,
    }
}

/// Context menus are children of the app, not of a window.
async fn list_context_menus(context: &ReadContext<'_>) -> Vec<ObjectRef> {
    let frames = context.client.get_children(&context.client.app.root).await;
    let menus = frames.into_iter().filter(|frame| frame != context.root).map(async |frame| {
        matches!(context.client.get_native_role(&frame).await?, atspi_role::WINDOW | atspi_role::POPUP_MENU)
            .then_some(frame)
    });
    join_all(menus).await.into_iter().flatten().collect()
}

async fn list_child_objects(
    context: &ReadContext<'_>,
    properties: &InitialProperties<'_>,
    child_context: &AncestorContext,
) -> Vec<ObjectRef> {
    let (client, options, object) = (context.client, context.options, properties.object);
    if let Some(prefetched) = context.prefetched_nodes.borrow_mut().get_mut(object) {
        return std::mem::take(&mut prefetched.children);
    }
    let Some(count) = properties.common.child_count else { return client.get_children(object).await };
    if count <= 0 {
        return Vec::new();
    }
    let includes_hidden = options.offscreen && (child_context.is_in_scrollable || child_context.is_in_dropdown)
        || options.is_single_node && !properties.is_showing;
    if client.toolkit.uses_atk_bridge() && client.is_app_object(object) && !includes_hidden {
        let showing = if child_context.is_in_web_page && !options.is_single_node {
            prefetch_showing_nodes(context, object).await
        } else if (MIN_FILTERED_CHILDREN..=MAX_LISTED_CHILDREN).contains(&count) {
            // See [`browser::is_boxless_container`].
            let may_be_boxless = client.toolkit == Toolkit::Gecko && !child_context.is_in_scrollable;
            let states: &[AtspiState] = if may_be_boxless { &PRESENT_STATES } else { &IN_VIEW_STATES };
            client.find_matches(object, MatchRule::ChildrenWithAnyState(states), 0).await
        } else {
            None
        };
        if let Some(showing) = showing {
            return showing;
        }
    }
    if count <= MAX_LISTED_CHILDREN {
        return client.get_children(object).await;
    }
    context.is_truncated.set(true);
    let indices = 0..options.max_nodes.min(TRUNCATED_CHILD_COUNT) as i32;
    join_all(indices.map(|index| client.get_child(object, index))).await.into_iter().flatten().collect()
}

/// Queries the browser for every showing descendant of `root`, and returns the top level. A walk would miss a
/// fixed-position element whose parent is out of view.
async fn prefetch_showing_nodes(context: &ReadContext<'_>, root: &ObjectRef) -> Option<Vec<ObjectRef>> {
    let rule = MatchRule::DescendantsWithAnyState(&IN_VIEW_STATES);
    let objects = context.client.find_matches(root, rule, context.options.max_nodes.saturating_add(1)).await?;
    let properties = join_all(objects.iter().map(|object| context.client.get_common_properties(object))).await;
    let mut nodes: HashMap<ObjectRef, PrefetchedNode> = HashMap::new();
    let mut top_level = Vec::new();
    for (object, common) in objects.into_iter().zip(properties) {
        let Some(common) = common else { continue };
        match common.parent.as_ref().and_then(|parent| nodes.get_mut(parent)) {
            Some(parent) => parent.children.push(object.clone()),
            None => top_level.push(object.clone()),
        }
        nodes.insert(object, PrefetchedNode { common, children: Vec::new() });
    }
    context.prefetched_nodes.borrow_mut().extend(nodes);
    Some(top_level)
}
