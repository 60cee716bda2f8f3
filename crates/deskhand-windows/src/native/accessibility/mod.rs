//! One accessibility tree from two sources: UI Automation, and the window messages of Win32 controls.

mod tree_source;
mod virtualized_items;
mod window_reader;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use deskhand_backend::{CompositeAccessibility, ElementCache, WatchdogExecutor, WatchdogHandle};
use deskhand_core::*;
use parking_lot::Mutex;
use tree_source::NodeHandle;
use window_reader::{WindowReader, WindowState};

use super::hwnd::Hwnd;
use super::java::JavaProvider;
use super::uia::{self, Element};
use super::{DesktopKind, process, win32_controls, window_manager};
use crate::portable::control_classes::ControlAddress;
use crate::portable::errors::{create_modal_dialog_error, create_stale_error};
use crate::portable::text::slice_chars;
use crate::portable::window_classification;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum ReadMethod {
    Uia,
    Messages,
}

impl ReadMethod {
    fn for_key(key: &NodeKey) -> Self {
        if ControlAddress::from_key(key).is_some() { Self::Messages } else { Self::Uia }
    }

    /// The executor's id for the app of `window`. Threads that UI Automation blocks do not count against messages.
    fn to_queue_id(self, window: Hwnd) -> u64 {
        u64::from(window.get_pid()) | u64::from(self == Self::Uia) << 32
    }
}

/// The handle of the node `key`, with its current properties.
fn find_handle(elements: &ElementCache<Element>, window: &Window, key: &NodeKey) -> Result<NodeHandle> {
    if key.parse_virtualized_item().is_some() {
        let error = ErrorCode::StaleRef.error("the item is virtualized, so it has no content until it is in view");
        return Err(error.with_hint("Use scroll_to, then observe."));
    }
    match ControlAddress::from_key(key) {
        Some(address) => Ok(NodeHandle::Control(address)),
        None => elements.get(window.key, key).ok_or_else(create_stale_error)?.refresh().map(NodeHandle::Element),
    }
}

fn store_elements<'a>(cache: &ElementCache<Element>, window: &Window, elements: impl IntoIterator<Item = &'a Element>) {
    cache.retain_windows(|key| Hwnd::from_key(key).exists());
    for element in elements {
        cache.insert(window.key, element.key.clone(), element.clone());
    }
}

/// The accessibility of a desktop. It includes the Java provider, which must run on that desktop.
pub fn create_accessibility(desktop_kind: DesktopKind) -> CompositeAccessibility {
    CompositeAccessibility::new(
        Arc::new(WindowsAccessibility::new(desktop_kind)),
        vec![Arc::new(JavaProvider::default())],
    )
}

pub struct WindowsAccessibility {
    desktop_kind: DesktopKind,
    elements: Arc<ElementCache<Element>>,
    window_states: Mutex<HashMap<WindowKey, WindowState>>,
    executor: WatchdogExecutor,
}

impl WindowsAccessibility {
    pub fn new(desktop_kind: DesktopKind) -> Self {
        Self { desktop_kind, elements: Arc::default(), window_states: Mutex::default(), executor: Default::default() }
    }

    fn with_state<T>(&self, window: &Window, access: impl FnOnce(&mut WindowState) -> T) -> T {
        let mut states = self.window_states.lock();
        states.retain(|&key, _| Hwnd::from_key(key).exists());
        access(states.entry(window.key).or_default())
    }

    /// Runs `operation` on a watchdog thread, with the handle of the node `key`.
    fn run_on_node<T: Send + 'static>(
        &self,
        window: &Window,
        key: &NodeKey,
        deadline: &Deadline,
        operation: impl FnOnce(&Window, NodeHandle) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let queue_id = ReadMethod::for_key(key).to_queue_id(Hwnd::from_window(window)?);
        let (elements, window, key) = (self.elements.clone(), window.clone(), key.clone());
        self.executor
            .run(queue_id, APP_TIMEOUT, deadline, move |_| operation(&window, find_handle(&elements, &window, &key)?))
    }
}

impl Accessibility for WindowsAccessibility {
    fn read_tree(&self, window: &Window, options: &ReadOptions, deadline: &Deadline) -> Result<Tree> {
        let reader = WindowReader { accessibility: self, hwnd: Hwnd::from_window(window)?, window, options, deadline };
        match &options.root {
            Some(root) => reader.read_subtree(ReadMethod::for_key(root)),
            None => reader.read_window(),
        }
    }

    fn read_details(&self, window: &Window, node: &NodeKey, deadline: &Deadline) -> Result<NodeDetails> {
        self.run_on_node(window, node, deadline, |window, handle| match handle {
            NodeHandle::Control(address) => win32_controls::read_details(window, address),
            NodeHandle::Element(element) => {
                let mut details = element.read_details(window);
                // A Win32 edit control may lack the text pattern.
                let edit = element.get_hwnd().filter(|&edit| win32_controls::get_control_class(edit).is_edit());
                if let Some(edit) = edit.filter(|_| details.caret.is_none()) {
                    let control =
                        win32_controls::read_details(window, ControlAddress::Control(edit.0)).unwrap_or_default();
                    (details.caret, details.selection) = (control.caret, control.selection);
                }
                Ok(details)
            }
        })
    }

    fn hit_test(&self, window: &Window, point: WindowPoint, deadline: &Deadline) -> Result<Option<NodeKey>> {
        let (hwnd, desktop_kind, elements) = (Hwnd::from_window(window)?, self.desktop_kind, self.elements.clone());
        let method = self.with_state(window, |state| state.last_method).unwrap_or(ReadMethod::Uia);
        let Some(screen_point) = window.to_screen(point) else { return Ok(None) };
        let window = window.clone();
        self.executor.run(method.to_queue_id(hwnd), APP_TIMEOUT, deadline, move |watchdog| {
            let is_in_menu_bar =
                win32_controls::menus::find_menu_bar(hwnd).is_some() && !hwnd.get_client_area().contains(screen_point);
            if method == ReadMethod::Messages
                || is_in_menu_bar
                || win32_controls::should_read_by_messages(hwnd.find_descendant_at(screen_point))
            {
                // A tree from UI Automation has only the items and menus under their Win32 keys.
                let is_in_tree = |address: &ControlAddress| {
                    method == ReadMethod::Messages || !matches!(address, ControlAddress::Control(_))
                };
                return Ok(win32_controls::hit_test(&window, point, watchdog)?
                    .filter(is_in_tree)
                    .map(ControlAddress::to_key));
            }
            // UI Automation hit-tests the screen, not a window.
            let is_uncovered = window_manager::find_window_at(desktop_kind, screen_point) == Some(hwnd);
            let hit = is_uncovered.then(|| uia::find_element_at(screen_point).ok()).flatten();
            let hit = hit.filter(|hit| hit.has_runtime_id() && !hit.is_empty_pane_window());
            store_elements(&elements, &window, &hit);
            Ok(hit.map(|hit| hit.key))
        })
    }

    fn read_text(&self, window: &Window, node: &NodeKey, range: Range<usize>, deadline: &Deadline) -> Result<String> {
        self.run_on_node(window, node, deadline, |window, handle| match handle {
            NodeHandle::Control(address) => win32_controls::read_text(window, address, range),
            NodeHandle::Element(element) => Ok(slice_chars(&element.read_text()?, range)),
        })
    }

    fn read_cell(&self, window: &Window, table: &NodeKey, position: CellPosition, deadline: &Deadline) -> Result<Node> {
        let elements = self.elements.clone();
        self.run_on_node(window, table, deadline, move |window, handle| {
            let table = handle.as_element().ok_or_else(|| ErrorCode::NotSupported.error("this is not a table"))?;
            let cell = table.read_cell(position)?;
            store_elements(&elements, window, [&cell]);
            Ok(cell.to_node(window))
        })
    }

    fn perform_action(
        &self,
        window: &Window,
        node: &NodeKey,
        action: &NativeAction,
        deadline: &Deadline,
    ) -> Result<()> {
        let hwnd = Hwnd::from_window(window)?;
        process::check_not_elevated(window.pid.unwrap_or(hwnd.get_pid()))?;
        if !hwnd.is_enabled() {
            return Err(create_modal_dialog_error());
        }
        let may_activate = self.desktop_kind == DesktopKind::Isolated
            || Hwnd::get_foreground().is_some_and(|foreground| foreground.get_thread_id() == hwnd.get_thread_id());
        let (elements, window, key, action) = (self.elements.clone(), window.clone(), node.clone(), action.clone());
        let perform =
            move |watchdog: &WatchdogHandle| match find_handle(&elements, &window, &key)?.select_for_action(&action) {
                NodeHandle::Control(address) => win32_controls::perform_action(&window, address, &action, watchdog),
                NodeHandle::Element(element) => element.perform_action(&action, may_activate, watchdog),
            };
        // The call can block for as long as the dialog or menu that it opens is shown.
        let was_in_menu = hwnd.is_in_menu();
        let detect_modal_loop =
            || (!hwnd.is_enabled() && hwnd.exists() || hwnd.is_in_menu() && !was_in_menu).then_some(());
        self.executor.run_until(
            ReadMethod::for_key(node).to_queue_id(hwnd),
            APP_TIMEOUT,
            deadline,
            perform,
            detect_modal_loop,
        )
    }

    fn takes_foreground(&self, window: &Window, _: &NodeKey, action: &NativeAction) -> bool {
        action.requires_app_api()
            || (self.desktop_kind == DesktopKind::Real
                && window_classification::takes_foreground(&window.class, action))
    }
}
