//! Adds the tray icons to the tree of a panel, under the names of their apps. A panel's own tree omits XEmbed icons,
//! which are windows of other processes, and rarely names the others.

mod status_notifier;

use std::ops::Range;
use std::sync::Arc;

use deskhand_core::*;

use self::status_notifier::StatusNotifierItem;
use crate::dbus::SessionBus;

const KEY_PREFIX: &str = "tray:";
/// A shell window whose shorter side is longer is the desktop's background.
const MAX_PANEL_THICKNESS: i32 = 200;

/// Lists the XEmbed icons in a panel.
pub type EmbeddedIconSource = Box<dyn Fn(&Window, &Deadline) -> Result<Vec<Window>> + Send + Sync>;

pub struct TrayAccessibility {
    pub system: Arc<dyn Accessibility>,
    pub bus: Arc<SessionBus>,
    pub embedded_icons: Option<EmbeddedIconSource>,
}

fn create_key(id: impl std::fmt::Display) -> NodeKey {
    NodeKey(format!("{KEY_PREFIX}{id}").into())
}

fn is_tray_key(key: &NodeKey) -> bool {
    key.0.starts_with(KEY_PREFIX)
}

fn is_panel(window: &Window) -> bool {
    window.kind == WindowKind::Shell && window.size.width.min(window.size.height) <= MAX_PANEL_THICKNESS
}

/// `title`, with `app` unless it contains that.
fn format_icon_name(title: &str, app: &str) -> String {
    match title.trim() {
        "" => app.into(),
        title if title.to_lowercase().contains(&app.to_lowercase()) => title.into(),
        title => format!("{title} ({app})"),
    }
}

fn create_stale_error() -> Error {
    ErrorCode::StaleRef.error("the tray icon or its menu item no longer exists")
}

impl TrayAccessibility {
    fn list_embedded_nodes(&self, panel: &Window, deadline: &Deadline) -> Result<Vec<Node>> {
        let Some(list_icons) = self.embedded_icons.as_ref().filter(|_| is_panel(panel)) else { return Ok(Vec::new()) };
        let to_node = |icon: Window| {
            Some(Node {
                key: create_key(icon.key.0),
                role: Role::Button,
                name: format_icon_name(&icon.title, &icon.app),
                bounds: Some(WindowRect::new(panel.from_screen(icon.position?)?, icon.size)),
                ..Node::default()
            })
        };
        Ok(list_icons(panel, deadline)?.into_iter().filter_map(to_node).collect())
    }

    /// A menu bar with the icons of `panel` and their menus, or nothing without icons.
    fn read_tray(&self, panel: &Window, deadline: &Deadline) -> Result<Tree> {
        let bar = Node { key: create_key("bar"), role: Role::MenuBar, name: "Tray".into(), ..Node::default() };
        let mut tree = Tree { nodes: vec![bar], ..Tree::default() };
        tree.insert_subtree(0, self.list_embedded_nodes(panel, deadline)?);
        let items = StatusNotifierItem::list_all(&self.bus, deadline);
        tree.nodes[0].has_unread_content = items.is_err();
        for item in items.unwrap_or_default() {
            match item.read_nodes(deadline) {
                Ok(nodes) => tree.insert_subtree(0, nodes),
                Err(_) => tree.nodes[0].has_unread_content = true,
            }
        }
        deadline.check()?;
        Ok(if tree.nodes.len() > 1 || tree.nodes[0].has_unread_content { tree } else { Tree::default() })
    }

    /// The subtree of the tray's node `key`, with that node at depth 0.
    fn read_subtree(&self, panel: &Window, key: &NodeKey, deadline: &Deadline) -> Result<Vec<Node>> {
        let tray = self.read_tray(panel, deadline)?;
        let index = tray.find_index(key).ok_or_else(create_stale_error)?;
        let outdent = |node: &Node| Node { depth: node.depth - tray.nodes[index].depth, ..node.clone() };
        Ok(tray.nodes[tray.subtree(index)].iter().map(outdent).collect())
    }
}

/// The tree of a panel that has none. Its parts on both sides of the icons in `tray` are canvases, which OCR reads.
fn create_painted_tree(panel: &Window, tray: &[Node]) -> Tree {
    let (area, is_horizontal) = (panel.area(), panel.size.width >= panel.size.height);
    let parts = match tray.iter().filter_map(|node| node.bounds).reduce(|a, b| a.union(&b)) {
        None => vec![area],
        Some(icons) if is_horizontal => [(0, icons.min_x()), (icons.max_x(), area.width())]
            .map(|(start, end)| rect(start, 0, end - start, area.height()))
            .into(),
        Some(icons) => [(0, icons.min_y()), (icons.max_y(), area.height())]
            .map(|(start, end)| rect(0, start, area.width(), end - start))
            .into(),
    };
    let root = Node { key: create_key("panel"), role: Role::Window, bounds: Some(area), ..Node::default() };
    let canvases = parts.into_iter().enumerate().filter(|(_, bounds)| !bounds.is_empty()).map(|(index, bounds)| {
        let key = create_key(format_args!("canvas{index}"));
        Node { key, role: Role::Canvas, depth: 1, bounds: Some(bounds), ..Node::default() }
    });
    Tree { nodes: [root].into_iter().chain(canvases).collect(), ..Tree::default() }
}

/// Removes the items of menus from `nodes`, unless `options` asks for them.
fn apply_read_options(nodes: Vec<Node>, options: &ReadOptions) -> Vec<Node> {
    let mut kept: Vec<Node> = Vec::new();
    for node in nodes {
        match kept.last_mut().filter(|_| node.is(NodeState::Offscreen) && !options.offscreen) {
            Some(parent) => parent.hidden_children += u32::from(node.depth == parent.depth + 1),
            None => kept.push(node),
        }
    }
    kept
}

impl Accessibility for TrayAccessibility {
    fn read_tree(&self, window: &Window, options: &ReadOptions, deadline: &Deadline) -> Result<Tree> {
        if let Some(key) = options.root.as_ref().filter(|key| is_tray_key(key)) {
            if let Some((item, entry_id)) = StatusNotifierItem::from_key(&self.bus, key) {
                item.request_menu_update(entry_id, deadline);
            }
            let nodes = apply_read_options(self.read_subtree(window, key, deadline)?, options);
            return Ok(Tree { nodes, ..Tree::default() });
        }
        let mut tree = self.system.read_tree(window, options, deadline)?;
        if options.root.is_some() || !is_panel(window) {
            return Ok(tree);
        }
        let tray = apply_read_options(self.read_tray(window, deadline)?.nodes, options);
        if tray.is_empty() {
            return Ok(tree);
        }
        if tree.nodes.iter().skip(1).all(|node| node.role == Role::Group && node.name.is_empty()) {
            tree = create_painted_tree(window, &tray);
        }
        tree.insert_subtree(0, tray);
        Ok(tree)
    }

    fn read_details(&self, window: &Window, node: &NodeKey, deadline: &Deadline) -> Result<NodeDetails> {
        if !is_tray_key(node) {
            return self.system.read_details(window, node, deadline);
        }
        let tree = self.read_tree(window, &ReadOptions { offscreen: true, ..ReadOptions::default() }, deadline)?;
        let node = tree.nodes.into_iter().find(|other| other.key == *node).ok_or_else(create_stale_error)?;
        Ok(NodeDetails { node: Node { depth: 0, ..node }, ..NodeDetails::default() })
    }

    fn hit_test(&self, window: &Window, point: WindowPoint, deadline: &Deadline) -> Result<Option<NodeKey>> {
        let mut icons = self.list_embedded_nodes(window, deadline)?.into_iter();
        match icons.find(|icon| icon.bounds.is_some_and(|bounds| bounds.contains(point))) {
            Some(icon) => Ok(Some(icon.key)),
            None => self.system.hit_test(window, point, deadline),
        }
    }

    fn read_text(&self, window: &Window, node: &NodeKey, range: Range<usize>, deadline: &Deadline) -> Result<String> {
        if is_tray_key(node) { Ok(String::new()) } else { self.system.read_text(window, node, range, deadline) }
    }

    fn read_cell(&self, window: &Window, table: &NodeKey, position: CellPosition, deadline: &Deadline) -> Result<Node> {
        self.system.read_cell(window, table, position, deadline)
    }

    fn perform_action(
        &self,
        window: &Window,
        node: &NodeKey,
        action: &NativeAction,
        deadline: &Deadline,
    ) -> Result<()> {
        match (StatusNotifierItem::from_key(&self.bus, node), action) {
            (Some((item, None)), NativeAction::Press) => item.activate(deadline),
            (Some((item, Some(entry_id))), NativeAction::Press) => item.click_menu_entry(entry_id, deadline),
            _ if is_tray_key(node) => Err(ErrorCode::NotSupported.error("a tray icon needs real input for that")),
            _ => self.system.perform_action(window, node, action, deadline),
        }
    }

    fn takes_foreground(&self, window: &Window, node: &NodeKey, action: &NativeAction) -> bool {
        self.system.takes_foreground(window, node, action)
    }
}
