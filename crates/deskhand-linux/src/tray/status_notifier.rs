//! Tray icons of the StatusNotifierItem protocol, and their menus, which follow `com.canonical.dbusmenu`.

use std::collections::HashMap;

use deskhand_core::{Deadline, Error, ErrorCode, Node, NodeKey, NodeState, Result, Role};
use zbus::{OwnedObjectPath, OwnedVariant, Variant};

use super::{KEY_PREFIX, create_key, format_icon_name};
use crate::dbus::{QUERY_TIMEOUT, SessionBus};
use crate::process;

const WATCHER_SERVICE: &str = "org.kde.StatusNotifierWatcher";
const DEFAULT_ITEM_PATH: &str = "/StatusNotifierItem";
const ROOT_ENTRY_ID: i32 = 0;
const MAX_MENU_DEPTH: i32 = 6;

/// The id, the properties and the children of a menu entry. Each child is such a structure too.
type MenuLayout = (i32, HashMap<String, OwnedVariant>, Vec<OwnedVariant>);

#[zbus::proxy(
    interface = "org.kde.StatusNotifierWatcher",
    default_service = "org.kde.StatusNotifierWatcher",
    default_path = "/StatusNotifierWatcher"
)]
trait Watcher {
    #[zbus(property)]
    fn registered_status_notifier_items(&self) -> zbus::Result<Vec<String>>;
}

#[zbus::proxy(interface = "org.kde.StatusNotifierItem", assume_defaults = false)]
trait Item {
    fn activate(&self, x: i32, y: i32) -> zbus::Result<()>;
    #[zbus(property)]
    fn id(&self) -> zbus::Result<String>;
    #[zbus(property)]
    fn title(&self) -> zbus::Result<String>;
    #[zbus(property)]
    fn menu(&self) -> zbus::Result<OwnedObjectPath>;
}

#[zbus::proxy(interface = "com.canonical.dbusmenu", assume_defaults = false)]
trait Menu {
    fn about_to_show(&self, id: i32) -> zbus::Result<bool>;
    fn get_layout(&self, parent_id: i32, depth: i32, properties: &[&str]) -> zbus::Result<(u32, MenuLayout)>;
    fn event(&self, id: i32, event: &str, data: &Variant<'_>, timestamp: u32) -> zbus::Result<()>;
}

pub struct StatusNotifierItem<'a> {
    bus: &'a SessionBus,
    service: String,
    path: String,
}

impl<'a> StatusNotifierItem<'a> {
    /// Empty if no panel shows such icons.
    pub fn list_all(bus: &'a SessionBus, deadline: &Deadline) -> Result<Vec<Self>> {
        let deadline = deadline.with_max_timeout(QUERY_TIMEOUT);
        if bus.find_process_id(WATCHER_SERVICE, &deadline).is_none() {
            return Ok(Vec::new());
        }
        let addresses =
            bus.call(&deadline, async |watcher: WatcherProxy| watcher.registered_status_notifier_items().await)?;
        Ok(addresses.iter().map(|address| Self::from_address(bus, address)).collect())
    }

    /// The item of the node `key`, with the id of the menu entry if the node is one.
    pub fn from_key(bus: &'a SessionBus, key: &NodeKey) -> Option<(Self, Option<i32>)> {
        let id = key.0.strip_prefix(KEY_PREFIX).filter(|id| id.contains('/'))?;
        Some(match id.split_once('#') {
            Some((address, entry_id)) => (Self::from_address(bus, address), Some(entry_id.parse().ok()?)),
            None => (Self::from_address(bus, id), None),
        })
    }

    /// `address` is a bus name, which an object path may follow. GNOME's watcher puts `@` between them.
    fn from_address(bus: &'a SessionBus, address: &str) -> Self {
        let (service, path) = address.find('/').map_or((address, DEFAULT_ITEM_PATH), |offset| address.split_at(offset));
        Self { bus, service: service.trim_end_matches('@').into(), path: path.into() }
    }

    /// The icon, followed by the entries of its menu.
    pub fn read_nodes(&self, deadline: &Deadline) -> Result<Vec<Node>> {
        let deadline = &deadline.with_max_timeout(QUERY_TIMEOUT);
        let title = self.bus.call_object(&self.service, &self.path, deadline, async |item: ItemProxy| {
            match item.title().await {
                Ok(title) if !title.is_empty() => Ok(title),
                _ => item.id().await,
            }
        })?;
        let executable = self.bus.find_process_id(&self.service, deadline).and_then(process::find_executable);
        let app = executable.as_ref().and_then(|path| path.file_name()).unwrap_or_default().to_string_lossy();
        let key = create_key(format_args!("{}{}", self.service, self.path));
        // The policy judges the item by the app in its id.
        let (name, id) = (format_icon_name(&title, &app), Some(app.into_owned()));
        let mut nodes = vec![Node { key, role: Role::MenuItem, name, id, ..Node::default() }];
        // An item need not have a menu.
        match self.call_menu(deadline, async |menu| menu.get_layout(ROOT_ENTRY_ID, MAX_MENU_DEPTH, &[]).await) {
            Ok((_, (_, _, entries))) => append_menu_nodes(entries, 1, &mut nodes),
            Err(_) => deadline.check()?,
        }
        Ok(nodes)
    }

    /// Lets the app fill its menu, or the submenu `entry_id`, if it builds that on demand. Not every app implements this.
    pub fn request_menu_update(&self, entry_id: Option<i32>, deadline: &Deadline) {
        let deadline = deadline.with_max_timeout(QUERY_TIMEOUT);
        self.call_menu(&deadline, async |menu| menu.about_to_show(entry_id.unwrap_or(ROOT_ENTRY_ID)).await).ok();
    }

    /// The effect of a left click.
    pub fn activate(&self, deadline: &Deadline) -> Result<()> {
        let activate = async |item: ItemProxy| match item.activate(0, 0).await {
            Err(zbus::Error::MethodError(name, ..)) if name.ends_with(".UnknownMethod") => Ok(false),
            result => result.map(|()| true),
        };
        match self
            .bus
            .call_object(&self.service, &self.path, deadline, activate)
            .map_err(Error::with_uncertain_delivery)?
        {
            true => Ok(()),
            false => Err(ErrorCode::InvalidArgs
                .error("this tray icon has only a menu")
                .with_hint("Use menu, with the icon's name and the item as the path.")),
        }
    }

    pub fn click_menu_entry(&self, entry_id: i32, deadline: &Deadline) -> Result<()> {
        self.call_menu(deadline, async |menu| menu.event(entry_id, "clicked", &Variant::from(0), 0).await)
            .map_err(Error::with_uncertain_delivery)
    }

    fn call_menu<T>(
        &self,
        deadline: &Deadline,
        request: impl AsyncFnOnce(MenuProxy<'static>) -> zbus::Result<T>,
    ) -> Result<T> {
        let path =
            self.bus.call_object(&self.service, &self.path, deadline, async |item: ItemProxy| item.menu().await)?;
        self.bus.call_object(&self.service, path.as_str(), deadline, request)
    }
}

/// Appends `entries` at `depth`, with their submenus. `nodes` begins with the icon.
fn append_menu_nodes(entries: Vec<OwnedVariant>, depth: u32, nodes: &mut Vec<Node>) {
    for (id, properties, children) in entries.into_iter().filter_map(parse_layout) {
        let get_text = |name: &str| properties.get(name).and_then(|value| value.downcast_ref::<&str>().ok());
        let is_false = |name: &str| properties.get(name).is_some_and(|value| matches!(value.downcast_ref(), Ok(false)));
        if is_false("visible") || get_text("type") == Some("separator") {
            continue;
        }
        let is_checkable = get_text("toggle-type").is_some_and(|kind| !kind.is_empty());
        let is_checked = properties.get("toggle-state").is_some_and(|state| matches!(state.downcast_ref(), Ok(1_i32)));
        let is_submenu = get_text("children-display") == Some("submenu");
        let parent = nodes.iter().rfind(|node| node.depth < depth);
        let states = [
            (NodeState::Offscreen, true),
            (NodeState::Disabled, is_false("enabled") || parent.is_some_and(|parent| parent.is(NodeState::Disabled))),
            (NodeState::Checkable, is_checkable),
            (NodeState::Checked, is_checkable && is_checked),
        ];
        // One underscore marks the mnemonic, and two stand for one.
        let label_parts = get_text("label").unwrap_or_default().split("__").map(|part| part.replace('_', ""));
        nodes.push(Node {
            key: NodeKey(format!("{}#{id}", nodes[0].key.0).into()),
            depth,
            role: if is_submenu { Role::Menu } else { Role::MenuItem },
            // It is filled on demand, or lies beyond `MAX_MENU_DEPTH`.
            hidden_children: u32::from(is_submenu && children.is_empty()),
            name: Vec::from_iter(label_parts).join("_"),
            states: states.into_iter().filter_map(|(state, is_set)| is_set.then_some(state)).collect(),
            ..Node::default()
        });
        append_menu_nodes(children, depth + 1, nodes);
    }
}

fn parse_layout(entry: OwnedVariant) -> Option<MenuLayout> {
    Variant::from(entry).downcast().ok()
}
