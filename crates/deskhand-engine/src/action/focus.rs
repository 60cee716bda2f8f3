//! Moves the keyboard focus to a target, and confirms that it arrived.

use std::ops::Range;
use std::time::Duration;

use deskhand_core::{Chord, ErrorCode, MouseButton, NativeAction, Node, NodeDetails, NodeState, Result, Role};
use deskhand_policy::Operation;

use super::dispatcher::OperationPayload;
use super::executor::ActionExecutor;
use super::handlers::build_click_steps;
use super::settle::{REACTION_TIMEOUT, STATE_CHANGE_TIMEOUT, wait_for_reaction};
use crate::locator::ResolvedTarget;
use crate::tree::describe_node;

const MAX_TAB_STOPS: usize = 60;

impl ActionExecutor<'_> {
    /// Gives `target` the focus, keeping its caret and selection. Returns `false` if it already had the focus.
    pub(super) fn move_focus(&mut self, target: &mut ResolvedTarget) -> Result<bool> {
        let node = target.accessible_node().filter(|node| target.point.is_none() || node.is_interactive()).cloned();
        if !target.is_specific() || (node.is_some() && target.has_focus()) {
            return Ok(false);
        }
        let (window, click) =
            (target.window().clone(), OperationPayload::Pointer(build_click_steps(MouseButton::Left, 1, None)));
        let Some(node) = node else {
            self.execute_setup_operation(target, Operation::Activate, &click)?;
            window.desktop().changes.wait_for_input_processed(&window, &self.call.deadline())?;
            *target = target.to_window_target();
            return Ok(true);
        };
        let details = self.reader.trees.read_details(&window, &node.key)?;
        let is_surface = matches!(node.role, Role::Canvas | Role::Document)
            || (node.role == Role::Image && node.is(NodeState::Focusable) && !node.is(NodeState::Clickable));
        let has_arrived = if self.try_native_setup(target, NativeAction::Focus)? && self.wait_for_focus(target)? {
            true
        } else if node.accepts_text() || node.role.is_item() || is_surface {
            self.execute_setup_operation(target, Operation::Activate, &click)?;
            self.wait_for_focus(target)?
        } else {
            self.move_focus_by_tab(target)?
        };
        if !has_arrived {
            return Err(ErrorCode::FocusLost
                .error(format!("{} did not take the focus", describe_node(&node)))
                .with_hint("Click it."));
        }
        if !target.has_focus() {
            *target = target.to_window_target();
        } else if node.accepts_text() && node.role != Role::Cell && node.count_value_chars() > 0 {
            // Toolkits select all of a field that gains the focus, and typing would then replace it.
            let range = self.compute_replaced_range(target, &details);
            self.try_native_setup(target, NativeAction::SelectText(range))?;
        }
        Ok(true)
    }

    /// The characters of `target` that typing would replace.
    pub(super) fn compute_replaced_range(&self, target: &ResolvedTarget, details: &NodeDetails) -> Range<usize> {
        let remembered = self.selected_text.clone().filter(|(field, _)| Some(field) == target.create_handle().as_ref());
        let caret = details.caret.unwrap_or(details.node.count_value_chars());
        details.selection.clone().or(remembered.map(|(_, range)| range)).unwrap_or(caret..caret)
    }

    /// Makes the caller's next keys go to `target`, which was filled without taking the focus.
    pub(super) fn record_intended_focus(&self, target: &ResolvedTarget) {
        self.lock_history().intended_focus = target.create_handle().filter(|_| !target.has_focus());
    }

    fn wait_for_focus(&self, target: &mut ResolvedTarget) -> Result<bool> {
        // Qt's lists never report the focus, so a selected item counts if no other node is focused.
        let is_selected_item = |target: &ResolvedTarget| {
            target.snapshot.tree.find_focused_index().is_none()
                && target.node().is_some_and(|node| node.role.is_item() && node.is(NodeState::Selected))
        };
        let end = self.call.now() + STATE_CHANGE_TIMEOUT;
        let condition = || {
            self.reader.refresh_target(target)?;
            if target.has_focus() || is_selected_item(target) {
                return Ok(Some(()));
            }
            self.poll_leaf_for_focus(target, end.saturating_duration_since(self.call.now())).map(|()| None)
        };
        Ok(self.call.deadline().poll_until(STATE_CHANGE_TIMEOUT, condition)?.is_some())
    }

    /// Waits up to `timeout` until `target` is focused or unreadable, without reading its window. Returns at once for
    /// a container or an item, whose focus another node may report.
    fn poll_leaf_for_focus(&self, target: &ResolvedTarget, timeout: Duration) -> Result<()> {
        let is_leaf = target.index.is_some_and(|index| target.snapshot.subtree(index).len() == 1);
        let Some(node) = target.accessible_node().filter(|node| is_leaf && !node.role.is_item()) else { return Ok(()) };
        let condition = || {
            let details = self.reader.trees.read_details(target.window(), &node.key).ok();
            Ok(details.is_none_or(|details| details.node.is(NodeState::Focused)).then_some(()))
        };
        self.call.deadline().poll_until(timeout, condition).map(drop)
    }

    /// For a control that a click would activate. Returns whether the focus arrived.
    fn move_focus_by_tab(&mut self, target: &mut ResolvedTarget) -> Result<bool> {
        let (mut visited, shift) = (Vec::new(), if is_closer_backwards(target) { "shift+" } else { "" });
        while visited.len() < MAX_TAB_STOPS && !target.has_focus() {
            let focused = target.snapshot.tree.find_focused_index().map(|index| target.snapshot.node(index));
            let stop = focused.map(|node| node.key.clone());
            if stop.is_some() && visited.contains(&stop) {
                break;
            }
            visited.push(stop);
            // A text area would insert a plain Tab.
            let consumes_tab = focused.is_some_and(|node| node.is(NodeState::Multiline) && node.accepts_text());
            let chord: Chord = format!("{shift}{}tab", if consumes_tab { "ctrl+" } else { "" }).parse()?;
            let mut window = target.to_window_target();
            self.run_setup(|executor| executor.press_chord(&mut window, &chord))?;
            wait_for_reaction(&self.reader, &window.snapshot, REACTION_TIMEOUT)?;
            self.reader.refresh_target(target)?;
        }
        Ok(target.has_focus())
    }
}

/// The focus order is a cycle, and in one direction every row of a long list may be a tab stop.
fn is_closer_backwards(target: &ResolvedTarget) -> bool {
    let (nodes, from, to) =
        (target.snapshot.nodes(), target.snapshot.tree.find_focused_index().unwrap_or(0), target.index.unwrap_or(0));
    let count_stops = |nodes: &[Node]| -> u64 {
        nodes.iter().map(|node| u64::from(node.is_interactive()) + u64::from(node.hidden_children)).sum()
    };
    let is_direct_path_shorter = count_stops(&nodes[from.min(to)..from.max(to)]) * 2 <= count_stops(nodes);
    is_direct_path_shorter == (to < from)
}
