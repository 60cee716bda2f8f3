//! The nodes of one window, from UI Automation or from window messages, whichever serves each control better.

use std::time::Instant;

use deskhand_backend::{ChildList, ChildNode, TreeSource, WatchdogHandle};
use deskhand_core::*;

use crate::native::hwnd::Hwnd;
use crate::native::uia::{self, Element};
use crate::native::win32_controls;
use crate::portable::control_classes::{ControlAddress, ControlClass};
use crate::portable::fetch_plan::{FetchMethod, FetchPlan};
use crate::portable::window_classification::WS_CAPTION;

/// The number of columns that are read of a LibreOffice spreadsheet.
const SHEET_COLUMN_LIMIT: u32 = 12;

#[derive(Clone)]
pub enum NodeHandle {
    Element(Element),
    Control(ControlAddress),
}

impl NodeHandle {
    pub fn read_node(&self, window: &Window) -> Result<Node> {
        match self {
            Self::Element(element) => Ok(element.to_node(window)),
            Self::Control(address) => win32_controls::read_node(window, *address),
        }
    }

    pub fn as_element(&self) -> Option<&Element> {
        if let Self::Element(element) = self { Some(element) } else { None }
    }

    /// The Win32 control behind an element, if its messages perform `action` better than a pattern does.
    pub fn select_for_action(self, action: &NativeAction) -> Self {
        use NativeAction::*;
        let Some(control) = self.as_element().and_then(Element::get_hwnd) else { return self };
        match (win32_controls::get_control_class(control), action) {
            (ControlClass::Button, Press | Select)
            | (ControlClass::Trackbar, SetNumber(_))
            | (ControlClass::Edit | ControlClass::RichEdit, SetText(_) | InsertText(_) | SelectText(_)) => {
                Self::Control(ControlAddress::Control(control.0))
            }
            _ => self,
        }
    }
}

pub struct WindowTreeSource<'a> {
    pub window: &'a Window,
    pub options: &'a ReadOptions,
    pub watchdog: &'a WatchdogHandle,
    pub expires_at: Instant,
    pub fetch_plan: &'a FetchPlan,
}

/// A child, with its node if listing has already read it.
type Child = (Option<Node>, NodeHandle);

impl WindowTreeSource<'_> {
    fn list_control_children(&self, address: ControlAddress) -> Result<ChildList<Child>> {
        let ChildList { children, hidden_count, has_unread_content } =
            win32_controls::read_children(self.window, address, self.options, self.watchdog)?;
        let children = children.into_iter().map(|(node, address)| (Some(node), NodeHandle::Control(address))).collect();
        Ok(ChildList { children, hidden_count, has_unread_content })
    }

    /// LibreOffice lists every cell of a sheet as a child, and hangs if they are all requested.
    fn list_sheet_cells(&self, sheet: &Element, size: Option<TableSize>) -> Result<ChildList<Child>> {
        let TableSize { rows, columns } = size.unwrap_or(TableSize { rows: 0, columns: 0 });
        let positions = (0..rows)
            .flat_map(|row| (0..columns.min(SHEET_COLUMN_LIMIT)).map(move |column| CellPosition { row, column }));
        let read_cell = |position| {
            self.watchdog.report_progress()?;
            Ok((None, NodeHandle::Element(sheet.read_cell(position)?)))
        };
        let children = positions.take(self.options.max_cells).map(read_cell).collect::<Result<_>>()?;
        Ok(ChildList { children, hidden_count: 0, has_unread_content: true })
    }

    fn list_element_children(&self, element: &Element) -> Result<ChildList<Child>> {
        let menu_bar = element.get_hwnd().and_then(win32_controls::menus::find_menu_bar).map(ControlAddress::MenuBar);
        // Dialogs are listed as windows of their own.
        let is_dialog = |hwnd: Hwnd| {
            hwnd.get_parent().is_none() && hwnd.key() != self.window.key && hwnd.get_style() & WS_CAPTION == WS_CAPTION
        };
        let is_included = |child: &Element| {
            let is_duplicate =
                menu_bar.is_some() && child.properties.to_role() == Role::MenuBar && child.get_hwnd().is_none();
            !child.properties.is_system_title_bar() && !is_duplicate && !child.get_hwnd().is_some_and(is_dialog)
        };
        let (children, hidden_count) = self.fetch_children(element)?;
        let elements = children.into_iter().filter(is_included).map(NodeHandle::Element);
        let handles = menu_bar.map(NodeHandle::Control).into_iter().chain(elements);
        Ok(ChildList {
            children: handles.map(|handle| (None, handle)).collect(),
            hidden_count,
            has_unread_content: false,
        })
    }

    /// The children of `element`, and the number of offscreen children that were filtered out.
    fn fetch_children(&self, element: &Element) -> Result<(Vec<Element>, u32)> {
        // The subtree of a disabled window includes its modal dialog.
        let is_bounded = |element: &Element| {
            self.fetch_plan.get(&element.key) == Some(&FetchMethod::Subtree)
                && element.get_hwnd().is_none_or(Hwnd::is_enabled)
        };
        // Every element of a minimized window is offscreen.
        let includes_offscreen = self.options.offscreen || self.window.minimized;
        let (mut children, hidden_count) = match self.fetch_plan.get(&element.key) {
            _ if is_bounded(element) => return Ok((element.list_children_with_descendants()?, 0)),
            Some(FetchMethod::VisibleChildren) if !includes_offscreen => element.list_visible_children()?,
            _ => (element.list_children()?, 0),
        };
        self.watchdog.report_progress()?;
        // If the provider rejects the batch, each subtree is requested by itself.
        element.prefetch_subtrees(&mut children, includes_offscreen, is_bounded).ok();
        Ok((children, hidden_count))
    }
}

impl TreeSource for WindowTreeSource<'_> {
    type Child = Child;
    type Handle = NodeHandle;

    fn list_children(&mut self, node: &Node, handle: &NodeHandle) -> Result<ChildList<Child>> {
        self.watchdog.report_progress()?;
        let element = match handle {
            NodeHandle::Control(address) => return self.list_control_children(*address),
            NodeHandle::Element(element) if element.properties.is_leaf() => return Ok(Vec::new().into()),
            NodeHandle::Element(element) => element,
        };
        if let Some(list) = element.get_hwnd().filter(|&list| win32_controls::should_read_by_messages(list)) {
            let mut items = self.list_control_children(ControlAddress::Control(list.0))?;
            // An editable combo box, such as a dialog's file name, has a field in addition to its items.
            if let Some(field) = win32_controls::edits::find_edit_control(list).filter(|field| field.is_visible()) {
                items.children.insert(0, (None, NodeHandle::Element(uia::get_window_element(field)?)));
            }
            return Ok(items);
        }
        if element.properties.is_libreoffice_sheet(&self.window.class) {
            self.list_sheet_cells(element, node.table)
        } else {
            self.list_element_children(element)
        }
    }

    fn read_child(&mut self, (node, handle): Child) -> Result<ChildNode<NodeHandle>> {
        Ok(ChildNode::Node(node.map_or_else(|| handle.read_node(self.window), Ok)?, handle))
    }

    fn is_timed_out(&self) -> bool {
        Instant::now() > self.expires_at
    }
}
