//! Tree reads and native actions.

use std::ops::Range;

use deskhand_core::text::truncate_chars;
use deskhand_core::{
    APP_TIMEOUT, Accessibility, CellPosition, Deadline, ErrorCode, NativeAction, Node, NodeDetails, NodeKey, NodeState,
    ReadOptions, Result, Role, Tree, VALUE_LIMIT, Window, WindowPoint, create_unresponsive_error,
};
use parking_lot::MutexGuard;

use super::get_window;
use crate::control::ControlId;
use crate::layout::Placement;
use crate::{DesktopState, Event, FakeDesktop, FakeWindow};

impl FakeDesktop {
    /// Locks the state. For an unresponsive `window`, it waits for [`APP_TIMEOUT`] and fails.
    fn lock_responsive(&self, window: &Window, deadline: &Deadline) -> Result<MutexGuard<'_, DesktopState>> {
        deadline.check()?;
        let is_responsive = get_window(&self.lock(), window)?.is_responsive;
        if !is_responsive {
            deadline.sleep(APP_TIMEOUT)?;
            return Err(create_unresponsive_error());
        }
        Ok(self.lock())
    }
}

fn resolve_key(state: &DesktopState, key: &NodeKey) -> Result<ControlId> {
    let id = key.0.parse().ok().filter(|&id| id < state.controls.len() && state.find_window_index(id).is_some());
    id.ok_or_else(|| ErrorCode::StaleRef.error("the control no longer exists"))
}

fn create_node(state: &DesktopState, window: &FakeWindow, placement: &Placement) -> Node {
    let mut node = state.controls[placement.id].node.clone();
    node.bounds = placement.bounds;
    node.states -= NodeState::Focused;
    node.states.extend((window.focus == Some(placement.id)).then_some(NodeState::Focused));
    node.states.extend(placement.visible_bounds.is_none().then_some(NodeState::Offscreen));
    node.value_length = Some(node.count_value_chars()).filter(|&length| length > VALUE_LIMIT);
    node.has_unread_content |= node.name.chars().count() > VALUE_LIMIT;
    node.name = truncate_chars(&node.name, VALUE_LIMIT).into();
    let is_readable = !node.is(NodeState::Password);
    node.value = node.value.filter(|_| is_readable).map(|value| truncate_chars(&value, VALUE_LIMIT).into());
    node
}

fn read_node(state: &DesktopState, window: &Window, id: ControlId) -> Result<Node> {
    let window = get_window(state, window)?;
    let placement = state.compute_layout(window).into_iter().find(|placement| placement.id == id);
    let placement = placement.unwrap_or(Placement { id, depth: 0, bounds: None, visible_bounds: None });
    Ok(create_node(state, window, &placement))
}

impl Accessibility for FakeDesktop {
    fn read_tree(&self, window: &Window, options: &ReadOptions, deadline: &Deadline) -> Result<Tree> {
        let mut state = self.lock_responsive(window, deadline)?;
        state.tree_reads.push(options.clone());
        let window = get_window(&state, window)?;
        let mut tree = Tree { unavailable_reason: window.tree_unavailable_reason.clone(), ..Tree::default() };
        if tree.unavailable_reason.is_some() {
            return Ok(tree);
        }
        let root = options.root.as_ref().map_or(Ok(window.root), |key| resolve_key(&state, key))?;
        // The included ancestors of the current control, each with its index in `tree`.
        let (mut path, mut cell_count) = (Vec::<(ControlId, usize)>::new(), 0);
        for placement in state.compute_layout(window) {
            let control = &state.controls[placement.id];
            if placement.id != root {
                let Some(depth) = path.iter().position(|&(id, _)| Some(id) == control.parent) else { continue };
                path.truncate(depth + 1);
                let (parent_id, parent) = (path[depth].0, &mut tree.nodes[path[depth].1]);
                let is_out_of_view = placement.visible_bounds.is_none();
                cell_count += usize::from(control.node.is_sheet_cell() && !is_out_of_view);
                let is_past_cell_limit = control.node.is_sheet_cell()
                    && cell_count > options.max_cells
                    && window.focus != Some(placement.id);
                if control.behavior.is_hidden_from_tree {
                    continue;
                } else if is_past_cell_limit || (is_out_of_view && state.controls[parent_id].behavior.is_virtualized) {
                    parent.has_unread_content = true;
                    continue;
                } else if is_out_of_view && !options.offscreen {
                    parent.hidden_children += u32::from(placement.bounds.is_some());
                    continue;
                }
            }
            if tree.nodes.len() == options.max_nodes {
                tree.truncated = true;
                break;
            }
            tree.nodes.push(Node { depth: path.len() as u32, ..create_node(&state, window, &placement) });
            path.push((placement.id, tree.nodes.len() - 1));
        }
        Ok(tree)
    }

    fn read_details(&self, window: &Window, key: &NodeKey, deadline: &Deadline) -> Result<NodeDetails> {
        let state = self.lock_responsive(window, deadline)?;
        let id = resolve_key(&state, key)?;
        let (control, node) = (&state.controls[id], read_node(&state, window, id)?);
        let selection = Some(control.selection.clone()).filter(|_| node.accepts_text());
        Ok(NodeDetails {
            actions: Vec::from_iter(node.role.is_command().then(|| "click".into())),
            shortcuts: control.shortcuts.clone(),
            caret: selection.as_ref().map(|selection| selection.end),
            selection: selection.filter(|selection| !selection.is_empty()),
            number: control
                .committed_value
                .parse()
                .ok()
                .filter(|_| matches!(node.role, Role::Slider | Role::SpinButton)),
            node,
        })
    }

    fn hit_test(&self, window: &Window, point: WindowPoint, deadline: &Deadline) -> Result<Option<NodeKey>> {
        let state = self.lock_responsive(window, deadline)?;
        let window = get_window(&state, window)?;
        let is_supported = window.supports_hit_test && window.tree_unavailable_reason.is_none();
        Ok(state.find_control_at(window, point).filter(|_| is_supported).map(|id| state.controls[id].node.key.clone()))
    }

    fn read_text(&self, window: &Window, key: &NodeKey, range: Range<usize>, deadline: &Deadline) -> Result<String> {
        let state = self.lock_responsive(window, deadline)?;
        let control = &state.controls[resolve_key(&state, key)?];
        if control.node.is(NodeState::Password) {
            return Err(ErrorCode::PasswordField.error("a password field is never read"));
        }
        Ok(control
            .node
            .value
            .as_ref()
            .unwrap_or(&control.node.name)
            .chars()
            .skip(range.start)
            .take(range.len())
            .collect())
    }

    fn read_cell(&self, window: &Window, table: &NodeKey, position: CellPosition, deadline: &Deadline) -> Result<Node> {
        let state = self.lock_responsive(window, deadline)?;
        let cells = &state.controls[resolve_key(&state, table)?].children;
        let cell = cells.iter().find(|&&id| state.controls[id].node.cell == Some(position));
        read_node(&state, window, *cell.ok_or_else(|| ErrorCode::ElementNotFound.error("the table has no such cell"))?)
    }

    fn perform_action(&self, window: &Window, key: &NodeKey, action: &NativeAction, deadline: &Deadline) -> Result<()> {
        let mut state = self.lock_responsive(window, deadline)?;
        let id = resolve_key(&state, key)?;
        let (control, node) = (&state.controls[id], &state.controls[id].node);
        let is_applicable = match action {
            NativeAction::Press | NativeAction::Named(_) => node.is_interactive() && !node.accepts_text(),
            NativeAction::Focus => node.is(NodeState::Focusable),
            NativeAction::SetText(_) | NativeAction::InsertText(_) => control.is_writable(),
            NativeAction::SetNumber(_) => matches!(node.role, Role::Slider | Role::SpinButton),
            NativeAction::Select => node.is(NodeState::Selectable),
            NativeAction::Expand | NativeAction::Collapse => !control.children.is_empty(),
            NativeAction::ScrollIntoView => true,
            NativeAction::Scroll { .. } | NativeAction::ScrollToItem(_) => false,
            NativeAction::PressKey { .. } | NativeAction::AttachFile(_) | NativeAction::OpenUrl(_) => false,
            NativeAction::SelectText(_) => node.value.is_some(),
        };
        if !is_applicable || control.behavior.is_unsupported.is_some_and(|is_unsupported| is_unsupported(action)) {
            return Err(ErrorCode::NotSupported.error(format!("the control does not support {action:?}")));
        }
        let event = Event::Native { control: control.label(), action: action.clone() };
        state.events.push(event);
        match action.clone() {
            NativeAction::Press | NativeAction::Named(_) | NativeAction::Select => state.activate(id),
            NativeAction::Focus if state.controls[id].behavior.ignores_focus_request => {}
            NativeAction::Focus => state.move_focus(id),
            NativeAction::SetText(text) => state.respond(id, move |state| {
                state.controls[id].select_all();
                state.insert_text(id, &text);
                if state.controls[id].node.role == Role::Cell {
                    state.commit_text(id);
                }
            }),
            NativeAction::InsertText(text) => state.respond(id, move |state| state.insert_text(id, &text)),
            NativeAction::SetNumber(number) => {
                state.respond(id, move |state| state.commit_value(id, &number.to_string()))
            }
            NativeAction::Expand => state.respond(id, move |state| state.set_expanded(id, true)),
            NativeAction::Collapse => state.respond(id, move |state| state.set_expanded(id, false)),
            NativeAction::ScrollIntoView => state.scroll_into_view(id),
            NativeAction::Scroll { .. }
            | NativeAction::ScrollToItem(_)
            | NativeAction::PressKey { .. }
            | NativeAction::AttachFile(_)
            | NativeAction::OpenUrl(_) => unreachable!("it is not applicable"),
            NativeAction::SelectText(range) => state.respond(id, move |state| state.controls[id].selection = range),
        }
        Ok(())
    }

    fn takes_foreground(&self, _: &Window, _: &NodeKey, action: &NativeAction) -> bool {
        action.requires_app_api()
    }
}
