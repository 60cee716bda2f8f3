//! The live target of an operation.

use std::sync::Arc;

use deskhand_core::{Error, ErrorCode, Node, NodeState, Result, Role, ScreenPoint, WindowPoint, WindowRect, size2};

use crate::desktop::WindowRef;
use crate::snapshot::{ElementHandle, WindowSnapshot};
use crate::tree::describe_node;

#[derive(Clone)]
pub struct ResolvedTarget {
    pub snapshot: Arc<WindowSnapshot>,
    /// The target node. `None` for the window as a whole, its focus, or a point where no node is known.
    pub index: Option<usize>,
    /// Set when the caller gave coordinates.
    pub point: Option<WindowPoint>,
    /// A point of the node that a hit test confirmed for this snapshot.
    pub confirmed_point: Option<WindowPoint>,
}

impl ResolvedTarget {
    pub fn at_window(snapshot: Arc<WindowSnapshot>) -> Self {
        Self { snapshot, index: None, point: None, confirmed_point: None }
    }

    pub fn at_control(snapshot: Arc<WindowSnapshot>, index: usize) -> Self {
        Self { index: Some(index), ..Self::at_window(snapshot) }
    }

    pub fn at_point(snapshot: Arc<WindowSnapshot>, point: WindowPoint) -> Self {
        Self { index: snapshot.find_control_at(point), point: Some(point), ..Self::at_window(snapshot) }
    }

    /// The window of this target, with no control or point.
    pub fn to_window_target(&self) -> Self {
        Self::at_window(self.snapshot.clone())
    }

    pub fn window(&self) -> &WindowRef {
        &self.snapshot.window
    }

    pub fn node(&self) -> Option<&Node> {
        self.index.map(|index| self.snapshot.node(index))
    }

    /// The target node, unless OCR or image search found it.
    pub fn accessible_node(&self) -> Option<&Node> {
        self.node().filter(|node| !node.is_visual())
    }

    pub fn create_handle(&self) -> Option<ElementHandle> {
        self.index.map(|index| self.snapshot.create_handle(index))
    }

    /// Whether it denotes a control or a point, and not only a window.
    pub fn is_specific(&self) -> bool {
        self.index.is_some() || self.point.is_some()
    }

    /// Whether the node or one of its descendants has the keyboard focus.
    pub fn has_focus(&self) -> bool {
        let focus = self.snapshot.tree.find_focused_index();
        self.index.zip(focus).is_some_and(|(index, focus)| self.snapshot.subtree(index).contains(&focus))
    }

    /// The web document or other document that contains the node.
    pub fn find_document(&self) -> Option<&Node> {
        self.snapshot
            .ancestors(self.index?)
            .map(|index| self.snapshot.node(index))
            .find(|node| node.role == Role::Document)
    }

    pub fn is_in_page(&self) -> bool {
        self.find_document().is_some_and(|document| document.url.is_some())
    }

    /// The node itself if it has `role`, or the spin button or combo box with that role whose inner text box it is.
    pub fn find_enclosing_field(&self, role: Role) -> Option<Self> {
        let mut chain = self.index.into_iter().chain(self.snapshot.ancestors(self.index?).take(2));
        Some(Self::at_control(self.snapshot.clone(), chain.find(|&index| self.snapshot.node(index).role == role)?))
    }

    /// The part of the node that a click operates. `None` while it is out of view.
    pub fn compute_clickable_bounds(&self) -> Option<WindowRect> {
        let (index, node) = (self.index?, self.node()?);
        let bounds = self.snapshot.compute_visible_bounds(index).or_else(|| self.find_global_menu_bounds(index))?;
        // An expander's bounds include its content, and only the top left corner is sure to be its handle.
        let is_expander = node.role == Role::Button && (node.is(NodeState::Expanded) || node.is(NodeState::Collapsed));
        Some(if is_expander { WindowRect::new(bounds.origin, bounds.size.min(size2(48, 20))) } else { bounds })
    }

    /// Where the pointer goes. `None` while the target is out of view.
    pub fn compute_click_point(&self) -> Option<WindowPoint> {
        match (self.point.or(self.confirmed_point), self.index) {
            (Some(point), _) => Some(point),
            (None, Some(_)) => Some(self.compute_clickable_bounds()?.center()),
            (None, None) => Some(self.window().area().center()),
        }
    }

    pub fn compute_screen_point(&self) -> Result<ScreenPoint> {
        convert_to_screen(self.window(), self.compute_click_point().ok_or_else(|| self.create_out_of_view_error())?)
    }

    pub fn create_out_of_view_error(&self) -> Error {
        ErrorCode::TargetObscured
            .error(format!("{} cannot be brought into view", self.node().map_or("the target".into(), describe_node)))
            .with_hint("Open the menu, tab or section that contains it, or scroll.")
    }

    /// A menu bar may lie outside its window, at the top of the screen.
    fn find_global_menu_bounds(&self, index: usize) -> Option<WindowRect> {
        let (bar, entry) = (self.snapshot.node(self.snapshot.parent(index)?), self.snapshot.node(index));
        let is_global = bar.role == Role::MenuBar && !bar.bounds?.intersects(&self.window().area());
        entry.bounds.filter(|_| is_global && !entry.is(NodeState::Offscreen))
    }
}

pub fn convert_to_screen(window: &WindowRef, point: WindowPoint) -> Result<ScreenPoint> {
    window.to_screen(point).ok_or_else(|| {
        ErrorCode::NotSupported
            .error("this desktop does not report the window's position, so the pointer cannot be moved to it")
            .with_hint("Use a ref with delivery auto, or the keyboard.")
    })
}
