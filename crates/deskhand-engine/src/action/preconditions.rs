//! What real input needs first: an operable target in an active window, and either the focus or a confirmed point.

use std::time::Duration;

use deskhand_core::{Deadline, ErrorCode, NodeState, Result};
use deskhand_policy::Operation;

use super::dispatcher::{AuthorizedOperation, OperationPayload, activate_target_window};
use super::executor::ActionExecutor;
use super::hit_test::Obstruction;
use crate::locator::ResolvedTarget;
use crate::recognition;
use crate::tree::describe_node;

/// How long a window may take to report its focus, or to be raised, after its activation.
const ACTIVATION_EFFECT_TIMEOUT: Duration = Duration::from_millis(400);

/// The result of one step towards the preconditions.
pub enum Preparation {
    Ready,
    /// The target now has a confirmed point, for which the operation must be authorized again.
    PointConfirmed,
    /// The window must be read again, and the operation authorized again.
    WindowChanged,
}

/// Fails for what the user could not do either. `payload` is `None` while the route is undecided.
pub fn check_operable(
    target: &ResolvedTarget,
    operation: Operation,
    payload: Option<&OperationPayload>,
    deadline: &Deadline,
) -> Result<()> {
    let window = target.window();
    if matches!(payload, Some(OperationPayload::Window(_))) {
        return Ok(());
    }
    if let Some(dialog) = window.find_modal_dialog() {
        return Err(ErrorCode::TargetObscured
            .error(format!("the modal dialog {} blocks input to {}", dialog.id(), window.id()))
            .with_hint(format!("Observe {} and answer it first.", dialog.id())));
    }
    let only_points = matches!(operation, Operation::Point | Operation::SelectText);
    if let Some(node) = target.node().filter(|node| node.is(NodeState::Disabled) && !only_points)
        && (target.point.is_none() || node.is_interactive())
    {
        return Err(ErrorCode::ElementDisabled.error(format!("{} is disabled", describe_node(node))));
    }
    match payload {
        None | Some(OperationPayload::Native(_) | OperationPayload::Document(_)) => Ok(()),
        Some(_) => window.desktop().input.check_reachable(window, deadline),
    }
}

impl ActionExecutor<'_> {
    /// Takes the next step towards the preconditions of `operation`, which is real input.
    pub(super) fn prepare_target(
        &mut self,
        target: &mut ResolvedTarget,
        operation: &AuthorizedOperation,
    ) -> Result<Preparation> {
        let _span = tracing::debug_span!("prepare").entered();
        let (window, is_keyboard) = (target.window().clone(), operation.payload().1.is_keyboard());
        // Activation would close an open menu, or end a drag.
        let has_menu = window.list_open_menus().next().is_some();
        let may_activate = window.is_top_level() && !has_menu && !self.dispatcher.is_dragging();
        let is_inactive = !window.focused || window.minimized;
        let is_other_app_focused = window.list.iter().any(|other| other.focused && !other.is_same_app(&window));
        if is_inactive && (may_activate || (is_keyboard && (!has_menu || is_other_app_focused))) {
            self.activate_window(operation)?;
            if is_keyboard && !target.is_specific() && recognition::find_opaque_regions(&target.snapshot).is_empty() {
                // The policy must know which control receives the keys, and browsers report that late.
                let find_focus = || Ok(self.reader.read_visible(&window)?.tree.find_focused_index());
                self.call.deadline().poll_until(ACTIVATION_EFFECT_TIMEOUT, find_focus)?;
            }
            return Ok(Preparation::WindowChanged);
        }
        if is_keyboard {
            return Ok(if self.move_focus(target)? { Preparation::WindowChanged } else { Preparation::Ready });
        }
        if target.compute_click_point().is_none() {
            return self.scroll_into_view(target).map(|()| Preparation::WindowChanged);
        }
        let previous_point = target.confirmed_point;
        match self.confirm_click_point(target)? {
            None if target.confirmed_point == previous_point => return Ok(Preparation::Ready),
            None => return Ok(Preparation::PointConfirmed),
            Some(Obstruction::Window(error)) if !may_activate => return Err(error),
            Some(Obstruction::Window(error)) => {
                self.activate_window(operation)?;
                let is_raised =
                    || Ok((!matches!(self.confirm_click_point(target)?, Some(Obstruction::Window(_)))).then_some(()));
                self.call.deadline().poll_until(ACTIVATION_EFFECT_TIMEOUT, is_raised)?.ok_or(error)?;
            }
            Some(Obstruction::Control(cover, error)) => {
                if !self.scroll_out_from_under(target, cover)? {
                    return Err(error);
                }
            }
        }
        Ok(Preparation::WindowChanged)
    }

    fn activate_window(&mut self, operation: &AuthorizedOperation) -> Result<()> {
        self.has_activated = true;
        activate_target_window(&self.windows, operation)
    }
}
