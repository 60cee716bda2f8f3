//! The state that the functions of one tree read share.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::time::{Duration, Instant};

use deskhand_core::{CellPosition, Node, NodeKey, ReadOptions, Role, TableSize, Window, WindowRect};

use super::connection::app_connection::Toolkit;
use super::connection::client::{Client, CommonProperties};
use super::connection::object_ref::ObjectRef;
use super::coordinate_transform::CoordinateTransform;
use super::role_mapping::{AtspiStateSet, atspi_role, map_role};

/// The depth below the root at which a tree is truncated.
pub const MAX_DEPTH: u32 = 256;
/// The duration after which an offscreen read is truncated.
const OFFSCREEN_READ_TIMEOUT: Duration = Duration::from_secs(12);

#[derive(Debug, Clone, Copy)]
pub struct WalkOptions {
    pub offscreen: bool,
    pub max_nodes: usize,
    pub max_cells: usize,
    pub may_omit_cell_text: bool,
    /// Whether open menus are read as part of the window, because the system does not list them as windows.
    pub includes_popups: bool,
    /// Read only the root and the descendants that provide its name.
    pub is_single_node: bool,
    /// Neither clip nor simplify the tree.
    pub is_raw: bool,
}

impl WalkOptions {
    pub fn for_tree(options: &ReadOptions, includes_popups: bool) -> Self {
        let ReadOptions { offscreen, max_nodes, max_cells, may_omit_cell_text, .. } = *options;
        Self {
            offscreen,
            max_nodes,
            max_cells,
            may_omit_cell_text,
            includes_popups,
            is_single_node: false,
            is_raw: false,
        }
    }

    /// Reads what is in view, apart from spreadsheet cells, with open menus included.
    pub fn for_popup_search() -> Self {
        Self::for_tree(&ReadOptions { max_cells: 0, ..ReadOptions::default() }, true)
    }

    pub fn for_single_node(includes_popups: bool) -> Self {
        Self { is_single_node: true, max_nodes: 200, includes_popups, ..Self::for_popup_search() }
    }
}

/// A node whose properties were read with those of its siblings.
pub struct PrefetchedNode {
    pub common: CommonProperties,
    pub children: Vec<ObjectRef>,
}

/// An entry of GTK 4's `Cache.GetItems` reply.
pub struct CacheItem {
    pub native_role: u32,
    pub states: AtspiStateSet,
    pub common: CommonProperties,
}

pub struct ReadContext<'a> {
    pub client: &'a Client<'a>,
    pub window: &'a Window,
    /// The window's root object.
    pub root: &'a ObjectRef,
    pub transform: CoordinateTransform,
    pub options: WalkOptions,
    /// See [`ReadOptions::pruned_node`].
    pub pruned_node: Option<&'a NodeKey>,
    pub is_truncated: Cell<bool>,
    /// The transform of the region for which [`AncestorContext::is_in_offset_region`] is true.
    pub region_transform: Cell<CoordinateTransform>,
    /// Whether the browser's toolbar shows that a navigation is in progress.
    pub is_navigating: Cell<bool>,
    /// Items that have the focus if no other node reports it.
    pub focus_candidates: RefCell<Vec<NodeKey>>,
    pub prefetched_nodes: RefCell<HashMap<ObjectRef, PrefetchedNode>>,
    pub cache_items: RefCell<HashMap<ObjectRef, CacheItem>>,
    /// Held while the lines of one page are read, so that the timeout applies between pages.
    pub page_lock: futures_util::lock::Mutex<()>,
    started_at: Instant,
}

impl<'a> ReadContext<'a> {
    pub fn new(
        client: &'a Client<'a>,
        window: &'a Window,
        root: &'a ObjectRef,
        transform: CoordinateTransform,
        options: WalkOptions,
    ) -> Self {
        Self {
            client,
            window,
            root,
            transform,
            options,
            pruned_node: None,
            is_truncated: Cell::default(),
            region_transform: Cell::new(transform),
            is_navigating: Cell::default(),
            focus_candidates: RefCell::default(),
            prefetched_nodes: RefCell::default(),
            cache_items: RefCell::default(),
            page_lock: Default::default(),
            started_at: Instant::now(),
        }
    }

    /// Whether open menus are read as part of the window. Swing draws a menu inside its window if it fits.
    pub fn reads_popups_inline(&self) -> bool {
        self.options.includes_popups || self.client.toolkit == Toolkit::Swing
    }

    pub fn has_timed_out(&self) -> bool {
        self.options.offscreen && self.started_at.elapsed() > OFFSCREEN_READ_TIMEOUT
    }

    pub async fn get_bounds(&self, object: &ObjectRef) -> Option<WindowRect> {
        self.transform.to_window(self.client.get_extents(object).await?)
    }

    pub async fn get_region_bounds(&self, object: &ObjectRef) -> Option<WindowRect> {
        self.region_transform.get().to_window(self.client.get_extents(object).await?)
    }

    /// From the parent of `object` up to the window's root.
    pub async fn list_ancestors(&self, object: &ObjectRef) -> Vec<ObjectRef> {
        let mut path = vec![object.clone()];
        while let Some(last) = path.last().filter(|&last| last != self.root && path.len() < MAX_DEPTH as usize)
            && let Some(parent) = self.client.get_parent(last).await.filter(|parent| !path.contains(parent))
        {
            path.push(parent);
        }
        path.split_off(1)
    }

    /// Whether a node with these `ancestors` can be included although it is not showing.
    pub fn may_include_hidden(&self, ancestors: &AncestorContext) -> bool {
        ancestors.depth == 0
            || self.options.offscreen && (ancestors.is_in_scrollable || ancestors.is_in_dropdown)
            || self.options.is_single_node
    }
}

/// What a node inherits from its ancestors.
#[derive(Debug, Clone, Copy, Default)]
pub struct AncestorContext {
    pub depth: u32,
    pub parent_role: Role,
    pub parent_states: AtspiStateSet,
    pub parent_bounds: Option<WindowRect>,
    /// The part of the window in which the node can be visible.
    pub clip: Option<WindowRect>,
    pub is_in_web_page: bool,
    pub is_in_scrollable: bool,
    /// Inside a menu or a combo box.
    pub is_in_dropdown: bool,
    pub is_offscreen: bool,
    /// Inside a disabled GTK 4 widget, whose descendants do not report that they are disabled.
    pub is_disabled: bool,
    /// Inside a region whose coordinates need [`ReadContext::region_transform`].
    pub is_in_offset_region: bool,
    pub is_in_file_chooser: bool,
    pub cell: Option<CellPosition>,
}

impl AncestorContext {
    pub fn to_child_context(self, native_role: u32, role: Role, bounds: Option<WindowRect>) -> Self {
        let is_dropdown = matches!(role, Role::Menu | Role::MenuItem | Role::ComboBox);
        // In a web page, the content of a list or table may overflow it.
        let is_clipping = is_clipping_role(native_role) && (!self.is_in_web_page || role == Role::Document);
        let clip = match (self.clip, bounds) {
            _ if is_dropdown && !self.is_in_web_page && self.depth > 0 => None,
            (Some(outer), Some(own)) if is_clipping => Some(outer.intersection(&own).unwrap_or_default()),
            (outer, _) => outer,
        };
        Self {
            depth: self.depth + 1,
            parent_role: role,
            parent_bounds: bounds,
            clip,
            is_in_web_page: self.is_in_web_page || native_role == atspi_role::DOCUMENT_WEB,
            is_in_scrollable: self.is_in_scrollable || is_clipping,
            is_in_dropdown: self.is_in_dropdown || is_dropdown,
            is_in_file_chooser: self.is_in_file_chooser || native_role == atspi_role::FILE_CHOOSER,
            cell: None,
            ..self
        }
    }

    /// The visible part of `bounds`, or all of it if no part is visible.
    pub fn clip_bounds(&self, bounds: WindowRect) -> WindowRect {
        self.clip.and_then(|clip| clip.intersection(&bounds)).unwrap_or(bounds)
    }

    /// True if `bounds` or the clip rectangle is unknown.
    pub fn intersects_clip(&self, bounds: Option<WindowRect>) -> bool {
        bounds.zip(self.clip).is_none_or(|(bounds, clip)| clip.intersects(&bounds))
    }
}

pub fn is_clipping_role(native_role: u32) -> bool {
    native_role == atspi_role::VIEWPORT
        || matches!(map_role(native_role), Role::ScrollArea | Role::Document | Role::Table | Role::Tree | Role::List)
}

/// The properties that are read first, and determine which others are read.
pub struct InitialProperties<'a> {
    pub object: &'a ObjectRef,
    pub ancestors: &'a AncestorContext,
    pub native_role: u32,
    pub role: Role,
    pub states: AtspiStateSet,
    pub common: CommonProperties,
    pub bounds: Option<WindowRect>,
    pub is_showing: bool,
    pub is_in_offset_region: bool,
}

pub enum Child {
    /// An object that is still to be read, with its position if it is a table cell.
    Object(ObjectRef, Option<CellPosition>),
    /// A leaf that is already read.
    Node(Box<Node>),
}

#[derive(Default)]
pub struct ChildList {
    pub children: Vec<Child>,
    /// The child count that the app reports, or 0 if it was not read.
    pub total_count: usize,
    pub hidden_count: u32,
    pub has_unread_content: bool,
    pub table: Option<TableSize>,
    /// The parent's own text, if it has no children.
    pub own_text: Option<String>,
}
