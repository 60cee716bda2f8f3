//! Reads one node, making only the calls that its role requires.

use deskhand_core::*;
use futures_util::join;

use super::children::list_children;
use super::date_editor::refine_date_node;
use super::node_values::fill_role_properties;
use crate::atspi::connection::app_connection::Toolkit;
use crate::atspi::connection::client::Client;
use crate::atspi::connection::object_ref::ObjectRef;
use crate::atspi::node_address::NodePart;
use crate::atspi::read_context::{AncestorContext, Child, InitialProperties, ReadContext, is_clipping_role};
use crate::atspi::role_mapping::{AtspiState, AtspiStateSet, atspi_role, is_named_by_content, map_role};
use crate::atspi::text::{clean_name, is_name_truncated};
use crate::atspi::toolkits::{browser, chromium, gtk4, libreoffice, swing};

/// How far a Qt widget may extend beyond its parent without being scrolled content.
const OVERFLOW_TOLERANCE: i32 = 4;

pub struct VisitResult {
    pub node: Node,
    pub children: Vec<Child>,
    pub child_context: AncestorContext,
    /// Whether the children that the walk excludes count as out of view.
    pub counts_hidden_children: bool,
    /// Whether the app lists the children in creation order instead of reading order.
    pub needs_sorting: bool,
}

/// `None` if `object` no longer exists or the read excludes it.
pub async fn visit_object(
    context: &ReadContext<'_>,
    object: &ObjectRef,
    ancestors: &AncestorContext,
) -> Option<VisitResult> {
    let (client, toolkit) = (context.client, context.client.toolkit);
    let properties = match toolkit {
        Toolkit::Gtk4 if client.is_app_object(object) => {
            gtk4::read_initial_properties(context, object, ancestors).await?
        }
        _ => read_initial_properties(context, object, ancestors).await?,
    };
    if ancestors.depth > 0 && !is_included(context, &properties) {
        return None;
    }
    let mut node = create_node(context, &properties, create_key(client, &properties).await);
    let mut child_context = ancestors.to_child_context(properties.native_role, properties.role, properties.bounds);
    child_context.parent_states = properties.states;
    child_context.is_in_offset_region = properties.is_in_offset_region;
    child_context.is_offscreen = !properties.is_showing;
    child_context.is_disabled |= toolkit == Toolkit::Gtk4 && !properties.states.is_enabled();
    let is_pruned = context.pruned_node == Some(&node.key);
    let (list, ()) = join!(
        async {
            if is_pruned { Default::default() } else { list_children(context, &properties, &child_context).await }
        },
        fill_role_properties(context, &properties, &mut node)
    );
    refine_date_node(client, &properties, &mut node).await;
    if let Some(text) = list.own_text.filter(|_| node.name.is_empty()) {
        node.name = text;
        node.role = if node.role == Role::Group { Role::Text } else { node.role };
    }
    let has_submenu = match toolkit {
        Toolkit::Qt => list.total_count > 0,
        Toolkit::Gtk4 => ancestors.parent_role == Role::MenuBar || properties.states.has(AtspiState::Expandable),
        _ => false,
    };
    if properties.role == Role::MenuItem && has_submenu {
        node.role = Role::Menu;
    }
    // A page without text is a scanned image, which only OCR can read.
    if properties.native_role == atspi_role::PAGE && list.total_count == 0 && !context.options.is_single_node {
        (node.role, node.has_unread_content) = (Role::Canvas, true);
        node.bounds = node.bounds.or(ancestors.clip.filter(|_| properties.is_showing));
    }
    node.table = list.table;
    node.has_unread_content |= list.has_unread_content;
    let is_web = child_context.is_in_web_page;
    let has_scrolled_children = match node.table {
        Some(_) => list.hidden_count > 0 || list.children.iter().any(|child| matches!(child, Child::Object(..))),
        None => {
            child_context.is_in_scrollable
                && !child_context.is_in_dropdown
                && (is_web
                    || !is_named_by_content(node.role) && (node.role != Role::ScrollArea || toolkit == Toolkit::Qt))
        }
    };
    node.hidden_children = if has_scrolled_children { list.hidden_count } else { 0 };
    let is_container = matches!(node.role, Role::Group | Role::Window | Role::Dialog | Role::Alert);
    Some(VisitResult {
        node,
        children: list.children,
        child_context,
        counts_hidden_children: has_scrolled_children && !context.options.offscreen,
        needs_sorting: is_container
            && !is_web
            && toolkit != Toolkit::Gecko
            && properties.native_role != atspi_role::PAGE,
    })
}

/// Decides from its states whether the object is showing.
async fn read_initial_properties<'a>(
    context: &ReadContext<'_>,
    object: &'a ObjectRef,
    ancestors: &'a AncestorContext,
) -> Option<InitialProperties<'a>> {
    let (client, is_web) = (context.client, ancestors.is_in_web_page);
    let mut states = client.get_states(object).await?;
    if client.toolkit == Toolkit::Gecko && !is_web && browser::is_boxless_container(client, object, states).await {
        states.insert(AtspiState::Showing);
    }
    // GTK 3 clears `Showing` on a viewport that has scrolled by more than its own size.
    let may_be_scrolled_viewport = client.toolkit == Toolkit::Atk
        && ancestors.parent_role == Role::ScrollArea
        && states.has(AtspiState::Visible)
        && !is_web;
    let may_be_showing = states.has(AtspiState::Showing) || may_be_scrolled_viewport;
    if !may_be_showing && !states.has(AtspiState::Focused) && !context.may_include_hidden(ancestors) {
        return None;
    }
    let prefetched = context.prefetched_nodes.borrow().get(object).map(|node| node.common.clone());
    let (native_role, common) = match prefetched {
        Some(common) => (client.get_native_role(object).await?, common),
        None => client.get_role_and_properties(object).await?,
    };
    // A focusable GTK panel without children draws its own content, as an icon view does.
    let is_custom_drawn = client.toolkit == Toolkit::Atk
        && native_role == atspi_role::PANEL
        && common.child_count == Some(0)
        && states.has(AtspiState::Focusable)
        && !is_web;
    let role = match is_custom_drawn {
        true => Role::Canvas,
        false => refine_role(client.toolkit, native_role, states, ancestors, object == context.root),
    };
    // Firefox reports the open list of an ARIA combo box as a menu, though it is part of the page and not a popup.
    let is_page_list = (client.toolkit, role, ancestors.parent_role) == (Toolkit::Gecko, Role::Menu, Role::ComboBox)
        && is_web
        && may_be_showing
        && client.get_attributes(object).await.contains_key("xml-roles");
    let role = if is_page_list { Role::List } else { role };
    // A wrapper gets the bounds of its content. Requesting its own costs GTK 3 a round trip to the X server.
    let is_wrapper = role == Role::Group
        && common.name.is_empty()
        && common.child_count > Some(0)
        && ancestors.depth > 0
        && !is_web
        && !is_clipping_role(native_role)
        && client.toolkit != Toolkit::Qt
        && !context.options.is_raw;
    let is_in_offset_region = detect_region_boundary(context, object, native_role, ancestors.is_in_offset_region)
        .await
        .unwrap_or(ancestors.is_in_offset_region);
    let bounds = match is_in_offset_region {
        // Evince reports wrong extents for every page but the first, so a page gets the bounds of its lines too.
        _ if is_wrapper || native_role == atspi_role::PAGE && !is_web => None,
        true => context.get_region_bounds(object).await,
        false => context.get_bounds(object).await,
    };
    // Qt reports a scroll area as a plain container, whose content widget overflows it.
    let is_qt_content = client.toolkit == Toolkit::Qt && (role, ancestors.parent_role) == (Role::Group, Role::Group);
    let (native_role, role, bounds) =
        match bounds.zip(ancestors.parent_bounds).filter(|_| is_qt_content && !context.options.is_raw) {
            Some((content, area))
                if !area.inflate(OVERFLOW_TOLERANCE, OVERFLOW_TOLERANCE).contains_rect(&content)
                    && area.intersects(&content) =>
            {
                (atspi_role::VIEWPORT, Role::ScrollArea, area.intersection(&content))
            }
            _ => (native_role, role, bounds),
        };
    // GTK 3 reports every row of a list as showing, and Qt every item view.
    let is_qt_view = client.toolkit == Toolkit::Qt && states.has(AtspiState::ManagesDescendants);
    let needs_bounds = ancestors.cell.is_some() || matches!(role, Role::MenuItem | Role::MenuBar) || is_qt_view;
    let is_in_hidden_parent = ancestors.is_offscreen && (ancestors.is_in_dropdown || !is_web);
    let is_showing = object == context.root
        || (states.has(AtspiState::Showing) || may_be_scrolled_viewport && native_role == atspi_role::VIEWPORT)
            && (bounds.is_some() || !needs_bounds)
            && !is_in_hidden_parent
            && ancestors.intersects_clip(bounds);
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

/// `Some(true)` if `object` starts a region with its own coordinates, whose transform is then stored in `context`.
/// `Some(false)` if it is a GTK widget inside such a region.
pub async fn detect_region_boundary(
    context: &ReadContext<'_>,
    object: &ObjectRef,
    native_role: u32,
    may_be_in_region: bool,
) -> Option<bool> {
    let transform = match (context.client.toolkit, native_role) {
        (Toolkit::LibreOffice, atspi_role::ROOT_PANE) => {
            libreoffice::compute_pane_transform(context, object).await.unwrap_or(context.transform)
        }
        (Toolkit::LibreOffice, _) if may_be_in_region && native_role != atspi_role::PARAGRAPH => {
            let may_be_gtk = matches!(map_role(native_role), Role::Group | Role::ScrollArea);
            return (may_be_gtk && context.client.get_attributes(object).await.contains_key("toolkit"))
                .then_some(false);
        }
        (Toolkit::Chromium, atspi_role::DOCUMENT_WEB) if context.transform.scale != 1.0 => {
            chromium::compute_page_transform(context, object).await?
        }
        _ => return None,
    };
    context.region_transform.set(transform);
    Some(true)
}

fn refine_role(
    toolkit: Toolkit,
    native_role: u32,
    states: AtspiStateSet,
    ancestors: &AncestorContext,
    is_root: bool,
) -> Role {
    let (is_web, is_editable) = (ancestors.is_in_web_page, states.has(AtspiState::Editable));
    match map_role(native_role) {
        Role::TextBox if native_role == atspi_role::TEXT && is_web && !is_editable => Role::Text,
        // An editable region of a web page, or a word processor's paragraph.
        Role::Group if is_web && is_editable && states.has(AtspiState::Focusable) => Role::TextBox,
        Role::Group if native_role == atspi_role::PARAGRAPH && !is_web && toolkit != Toolkit::Gecko => Role::TextBox,
        Role::Text if native_role == atspi_role::LABEL && toolkit == Toolkit::Swing => {
            swing::map_item_role(ancestors.parent_role).unwrap_or(Role::Text)
        }
        Role::Image if states.has(AtspiState::Selectable) && !is_web => Role::ListItem,
        Role::Window if !is_root => Role::Group,
        Role::Dialog if !is_root && native_role != atspi_role::DIALOG => Role::Group,
        Role::Document if native_role == atspi_role::DOCUMENT_FRAME && is_web => Role::Group,
        role => role,
    }
}

fn is_included(context: &ReadContext<'_>, properties: &InitialProperties<'_>) -> bool {
    let InitialProperties { ancestors, role, states, .. } = *properties;
    let (toolkit, options, is_web) = (context.client.toolkit, context.options, ancestors.is_in_web_page);
    let is_popup = match ancestors.parent_role {
        Role::ComboBox => role == Role::Menu || role == Role::List && !is_web,
        Role::Menu | Role::MenuBar | Role::MenuItem => false,
        _ => role == Role::Menu && !is_web && context.window.kind != WindowKind::Menu,
    };
    // GTK 4 reports a popover's content as if it covered its parent, where a click would hit another control.
    if toolkit == Toolkit::Gtk4 && role == Role::Menu && !options.includes_popups {
        return false;
    }
    // Chromium reports the selected option of a closed list as showing, although the list is not.
    if role == Role::MenuItem && ancestors.parent_role == Role::Document && states.has(AtspiState::Selectable) {
        return false;
    }
    if properties.is_showing {
        return !is_popup || context.reads_popups_inline() || options.offscreen;
    }
    let can_become_visible = match toolkit {
        _ if role == Role::ScrollBar => false,
        _ if ancestors.parent_role == Role::ComboBox => is_popup,
        // Qt clears `Visible` throughout a closed menu, and gives no size to the items that stay hidden.
        Toolkit::Qt if ancestors.is_in_dropdown => role != Role::MenuItem || properties.bounds.is_some(),
        Toolkit::Qt if ancestors.cell.is_some() => properties.bounds.is_some(),
        Toolkit::Chromium | Toolkit::Gecko if ancestors.is_in_dropdown && is_web => true,
        // Swing clears `Visible` on an item that is out of view, and gives no role to a collapsed item's children.
        Toolkit::Swing if role == Role::TreeItem || role == Role::ListItem && !ancestors.is_in_dropdown => true,
        _ => states.has(AtspiState::Visible),
    };
    let is_background_tab = role == Role::Document && !is_web;
    let has_focus = states.has(AtspiState::Focused) && !ancestors.is_in_dropdown && ancestors.is_in_scrollable;
    let provides_root_name = options.is_single_node && ancestors.is_offscreen;
    let is_requested = options.offscreen && (ancestors.is_in_scrollable || ancestors.is_in_dropdown);
    can_become_visible && !is_background_tab && (has_focus || provides_root_name || is_requested)
}

/// Whether the bounds that the app reports are unreliable. Without screen coordinates, the compositor positions popups.
fn has_unknown_position(context: &ReadContext<'_>, properties: &InitialProperties<'_>) -> bool {
    let InitialProperties { ancestors, role, .. } = *properties;
    if context.client.toolkit == Toolkit::Swing && swing::has_unreliable_extents(role, ancestors.parent_role) {
        return true;
    }
    let is_in_combo_box = ancestors.parent_role == Role::ComboBox;
    let is_combo_box_part = is_in_combo_box && matches!(role, Role::TextBox | Role::Button | Role::Group);
    let is_popup =
        role == Role::Menu && ancestors.parent_role != Role::MenuBar || properties.native_role == atspi_role::WINDOW;
    let is_page_content =
        ancestors.is_in_web_page && !is_in_combo_box && !properties.states.has(AtspiState::Selectable);
    context.options.includes_popups
        && !context.options.is_raw
        && !is_page_content
        && (ancestors.is_in_dropdown && !is_combo_box_part || is_popup)
}

/// Whether `toolkit` creates a new object for a cell of a view with `view_role` on every call.
pub fn has_transient_cells(toolkit: Toolkit, view_role: Role) -> bool {
    matches!((toolkit, view_role), (Toolkit::Qt, Role::Tree) | (Toolkit::Swing, Role::Table))
}

async fn create_key(client: &Client<'_>, properties: &InitialProperties<'_>) -> NodeKey {
    let InitialProperties { object, ancestors, .. } = *properties;
    let relative_key = match ancestors.cell {
        Some(position) if has_transient_cells(client.toolkit, ancestors.parent_role) => {
            let table = match &properties.common.parent {
                Some(table) => Some(table.clone()),
                None => client.get_parent(object).await,
            };
            table.map(|table| NodePart::Cell(position).to_key(&table))
        }
        None if client.toolkit == Toolkit::Swing && swing::map_item_role(ancestors.parent_role).is_some() => {
            swing::create_item_key(client, object, &properties.common.name).await
        }
        _ => None,
    };
    relative_key.unwrap_or_else(|| NodePart::Whole.to_key(object))
}

fn create_node(context: &ReadContext<'_>, properties: &InitialProperties<'_>, key: NodeKey) -> Node {
    let InitialProperties { ancestors, role, is_showing, ref common, .. } = *properties;
    let toolkit = context.client.toolkit;
    let mut states = properties.states.to_node_states(properties.native_role, role);
    // Its list of completions is closed. Firefox sets this state on every field of a page, where it means nothing.
    let may_complete = role == Role::TextBox && properties.states.has(AtspiState::SupportsAutocompletion);
    if may_complete && !ancestors.is_in_web_page && !states.contains(NodeState::Expanded) {
        states |= NodeState::Collapsed;
    }
    let is_item = matches!(role, Role::Cell | Role::ListItem | Role::TreeItem | Role::Tab);
    // Qt reports the current item as focused even when its view does not have the focus.
    let is_focus_unconfirmed = toolkit == Toolkit::Qt && is_item && !ancestors.parent_states.has(AtspiState::Focused);
    if (is_focus_unconfirmed || ancestors.is_in_dropdown && !is_showing) && states.remove(NodeState::Focused) {
        // Qt 5 reports no focus states at all for the view.
        if is_showing
            && is_focus_unconfirmed
            && role != Role::Tab
            && !ancestors.parent_states.has(AtspiState::Focusable)
        {
            context.focus_candidates.borrow_mut().push(key.clone());
        }
    }
    // Swing reports the focus on a table, and its current cell as active.
    let is_current_cell = toolkit == Toolkit::Swing && role == Role::Cell && properties.states.has(AtspiState::Active);
    if is_current_cell && ancestors.parent_states.has(AtspiState::Focused) {
        states |= NodeState::Focused;
    }
    if matches!(role, Role::Menu | Role::MenuItem) && !ancestors.is_in_web_page {
        // The highlighted item is the one that Return activates.
        if states.remove(NodeState::Selected) && is_showing && ancestors.parent_role == Role::Menu {
            states |= NodeState::Focused;
        }
        states -= NodeState::Selectable;
    }
    if ancestors.is_disabled {
        states |= NodeState::Disabled;
    }
    if toolkit == Toolkit::Gtk4 && properties.states.has(AtspiState::Pressed) {
        states |= NodeState::Checked | NodeState::Checkable;
    }
    // A web document without a size is a placeholder for a page that is loading.
    if properties.native_role == atspi_role::DOCUMENT_WEB && properties.bounds.is_none() {
        states |= NodeState::Busy;
    }
    if matches!(role, Role::Group | Role::Text | Role::Image | Role::Separator | Role::Window | Role::Document) {
        states -= NodeState::Disabled;
    }
    let is_root = properties.object == context.root && !context.options.is_raw;
    if !is_showing && !is_root {
        states |= NodeState::Offscreen;
    }
    Node {
        key,
        role,
        // GTK's file chooser names its layout containers, as in "PathBar Layer".
        name: if ancestors.is_in_file_chooser && role == Role::Group {
            String::new()
        } else {
            clean_name(&common.name)
        },
        id: Some(common.accessible_id.clone()).filter(|id| !id.is_empty()),
        states,
        bounds: match properties.bounds {
            _ if is_root => Some(context.window.area()),
            _ if has_unknown_position(context, properties) => None,
            Some(bounds) if is_showing => Some(ancestors.clip_bounds(bounds)),
            _ if ancestors.is_in_dropdown => None,
            bounds => bounds,
        },
        cell: ancestors.cell.filter(|_| role != Role::ListItem),
        has_unread_content: is_name_truncated(&common.name),
        ..Node::default()
    }
}
