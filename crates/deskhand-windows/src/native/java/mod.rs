//! The tree provider for Swing and AWT windows, which have no UI Automation elements, over the Java Access Bridge.

mod bridge;
mod component;
mod tree_source;

use std::ops::Range;
use std::time::{Duration, Instant};

use bridge::Context;
use component::Component;
use deskhand_backend::{WatchdogExecutor, WatchdogHandle, walk_tree};
use deskhand_core::*;
use tree_source::JavaTreeSource;

use super::hwnd::Hwnd;
use super::process;
use crate::portable::errors::{create_input_required_error, create_modal_dialog_error};
use crate::portable::java_components::{JAVA_CLASS_PREFIX, find_control_at};
use crate::portable::text::{OffsetConverter, slice_chars};
use crate::portable::tree_annotation::is_custom_drawn;

/// A read that takes longer returns a truncated tree.
const READ_TIMEOUT: Duration = Duration::from_secs(8);
/// How long a JVM may take to connect, or to register a new window.
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct JavaProvider(WatchdogExecutor);

fn connect_to_window(hwnd: Hwnd, watchdog: &WatchdogHandle, deadline: &Deadline) -> Result<Context> {
    if let Some(context) = Context::from_window(hwnd) {
        return Ok(context);
    }
    bridge::load_bridge(hwnd.get_pid())?;
    let find_context = || watchdog.report_progress().map(|()| Context::from_window(hwnd));
    deadline.poll_until(CONNECTION_TIMEOUT, find_context)?.ok_or_else(create_unresponsive_error)
}

/// Swing stores a line break as one character.
fn create_offset_converter(text: &str) -> OffsetConverter<'_> {
    OffsetConverter { text, break_width: 1 }
}

impl JavaProvider {
    /// Runs `operation` on a watchdog thread, with the component `key`, or else that of the window.
    fn run_on_component<T: Send + 'static>(
        &self,
        window: &Window,
        key: Option<&NodeKey>,
        deadline: &Deadline,
        operation: impl FnOnce(&Window, Component, &WatchdogHandle) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (hwnd, window, key, thread_deadline) =
            (Hwnd::from_window(window)?, window.clone(), key.cloned(), deadline.clone());
        self.0.run(hwnd.get_pid().into(), APP_TIMEOUT, deadline, move |watchdog| {
            let mut component = Component::from_window(hwnd, connect_to_window(hwnd, watchdog, &thread_deadline)?)?;
            if let Some(key) = &key {
                component = component.find_descendant(&window, key, watchdog)?;
            }
            operation(&window, component, watchdog)
        })
    }
}

impl TreeProvider for JavaProvider {
    fn name(&self) -> &'static str {
        "java"
    }

    fn find_attachment_point(&self, window: &Window, _: &Tree) -> Option<usize> {
        window.class.starts_with(JAVA_CLASS_PREFIX).then_some(0)
    }
}

impl Accessibility for JavaProvider {
    fn read_tree(&self, window: &Window, options: &ReadOptions, deadline: &Deadline) -> Result<Tree> {
        let (expires_at, root, options) =
            (Instant::now() + READ_TIMEOUT.min(deadline.remaining() * 3 / 4), options.root.as_ref(), options.clone());
        self.run_on_component(window, root, deadline, move |window, root, watchdog| {
            let mut source = JavaTreeSource { window, options: &options, watchdog, expires_at };
            let (mut tree, _) = walk_tree(&mut source, root.read_node(window, watchdog)?, root, &options)?;
            for index in 1..tree.nodes.len() {
                if is_custom_drawn(&tree, index, window.area()) {
                    tree.nodes[index].role = Role::Canvas;
                }
            }
            // The system's node represents the window.
            if options.root.is_none() {
                tree.nodes.remove(0);
                tree.nodes.iter_mut().for_each(|node| node.depth -= 1);
            }
            Ok(tree)
        })
    }

    fn read_details(&self, window: &Window, node: &NodeKey, deadline: &Deadline) -> Result<NodeDetails> {
        self.run_on_component(window, Some(node), deadline, |window, component, watchdog| {
            let mut details = NodeDetails { node: component.read_node(window, watchdog)?, ..NodeDetails::default() };
            if matches!(component.role, Role::Slider | Role::SpinButton) {
                details.number = component.context.read_number();
            }
            if component.has_text_value() && !component.info.is_password() {
                let caret = component.context.read_text_info()?.caret.max(0) as usize;
                let selection = component.context.read_selection().filter(|selection| !selection.is_empty());
                let (text, _) =
                    component.read_text(selection.as_ref().map_or(caret, |range| range.end.max(caret)), watchdog)?;
                let converter = create_offset_converter(&text);
                details.caret = Some(converter.to_offset(caret));
                details.selection =
                    selection.map(|range| converter.to_offset(range.start)..converter.to_offset(range.end));
            }
            Ok(details)
        })
    }

    /// The bridge's own hit test returns an object that cannot be matched to an item's node, so the tree is searched.
    fn hit_test(&self, window: &Window, point: WindowPoint, deadline: &Deadline) -> Result<Option<NodeKey>> {
        let tree = self.read_tree(window, &ReadOptions::default(), deadline)?;
        Ok(find_control_at(&tree, point).map(|index| tree.nodes[index].key.clone()))
    }

    fn read_text(&self, window: &Window, node: &NodeKey, range: Range<usize>, deadline: &Deadline) -> Result<String> {
        self.run_on_component(window, Some(node), deadline, |window, component, watchdog| {
            if component.has_text_value() || component.info.is_password() {
                return Ok(slice_chars(&component.read_text(range.end, watchdog)?.0, range));
            }
            match component.read_node(window, watchdog)? {
                node if node.has_unread_content => {
                    Err(ErrorCode::NotSupported.error("the bridge truncates this label"))
                }
                node => Ok(slice_chars(&node.value.unwrap_or(node.name), range)),
            }
        })
    }

    fn read_cell(&self, window: &Window, table: &NodeKey, position: CellPosition, deadline: &Deadline) -> Result<Node> {
        self.run_on_component(window, Some(table), deadline, move |window, table, watchdog| {
            let size = table.table.filter(|size| position.row < size.rows && position.column < size.columns);
            let index = size
                .and_then(|size| position.row.checked_mul(size.columns)?.checked_add(position.column)?.try_into().ok());
            let index = index.ok_or_else(|| ErrorCode::ElementNotFound.error("the table has no such cell"))?;
            table.read_child(index)?.read_node(window, watchdog)
        })
    }

    fn perform_action(
        &self,
        window: &Window,
        node: &NodeKey,
        action: &NativeAction,
        deadline: &Deadline,
    ) -> Result<()> {
        // While a press's handler shows a modal dialog, the bridge answers no call, so that dialog could not be read.
        // Text that the bridge sets in a formatted field is shown but never committed.
        if !matches!(action, NativeAction::Focus | NativeAction::SelectText(_)) {
            return Err(create_input_required_error("the Java Access Bridge is used only to focus and to select text"));
        }
        let (hwnd, action) = (Hwnd::from_window(window)?, action.clone());
        process::check_not_elevated(hwnd.get_pid())?;
        if !hwnd.is_enabled() {
            return Err(create_modal_dialog_error());
        }
        self.run_on_component(window, Some(node), deadline, move |_, component, watchdog| {
            match action {
                NativeAction::Focus if !component.role.is_item() => {
                    watchdog.commit().map(|()| component.context.request_focus())
                }
                NativeAction::SelectText(range) if component.role == Role::TextBox => {
                    let (text, _) = component.read_text(range.end, watchdog)?;
                    let converter = create_offset_converter(&text);
                    watchdog.commit()?;
                    let positions = converter.to_position(range.start)..converter.to_position(range.end);
                    // The request is idempotent, so real input may follow a failed one.
                    component
                        .context
                        .select_text(positions)
                        .then_some(())
                        .ok_or_else(|| create_input_required_error("the app did not answer"))
                }
                _ => Err(create_input_required_error("the control has no such action")),
            }
        })
    }

    fn takes_foreground(&self, _: &Window, _: &NodeKey, action: &NativeAction) -> bool {
        action.requires_app_api() || *action == NativeAction::Focus
    }
}
