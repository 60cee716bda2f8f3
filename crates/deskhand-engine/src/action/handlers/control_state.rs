//! Commands that request a state of a control. Each sends nothing if that state already holds.

use deskhand_core::text::{normalize_for_matching, quote_truncated};
use deskhand_core::{Error, ErrorCode, NamedKey, NativeAction, NodeState, Result, Role};
use deskhand_policy::Operation;

use super::require_node;
use crate::action::dispatcher::{DeliveryRoute, OperationPayload};
use crate::action::executor::ActionExecutor;
use crate::action::operation::NO_KEYS;
use crate::action::postcondition::{ControlCondition, Postcondition};
use crate::action::settle::{REACTION_TIMEOUT, SettleOptions, wait_for_reaction};
use crate::api::{Delivery, create_argument_error};
use crate::locator::ResolvedTarget;
use crate::tree::describe_node;

impl ActionExecutor<'_> {
    pub(super) fn set_checked(&mut self, target: &mut ResolvedTarget, is_checked: bool) -> Result<SettleOptions> {
        let node = require_node(target)?;
        if node.is_visual() {
            return self.set_painted_check_box(target, is_checked);
        }
        if !matches!(node.role, Role::CheckBox | Role::Switch | Role::Radio)
            && !node.is(NodeState::Checkable)
            && !node.is(NodeState::Checked)
        {
            return Err(ErrorCode::NotSupported
                .error(format!("{} cannot be checked", describe_node(&node)))
                .with_hint("Use click."));
        }
        if node.role == Role::Radio && !is_checked && node.is(NodeState::Checked) {
            return Err(ErrorCode::NotSupported
                .error("a radio button cannot be unchecked")
                .with_hint("Check another of its group."));
        }
        if node.is(NodeState::Mixed) {
            // The app decides which state follows the mixed one.
            self.press_control(target)?;
            wait_for_reaction(&self.reader, &target.snapshot, REACTION_TIMEOUT)?;
            self.reader.refresh_target(target)?;
        }
        if require_node(target)?.is(NodeState::Checked) != is_checked {
            self.press_control(target)?;
        }
        Ok(SettleOptions::for_postcondition(Postcondition::for_state(&node, NodeState::Checked, is_checked)))
    }

    pub(super) fn set_expanded(&mut self, target: &mut ResolvedTarget, is_expanded: bool) -> Result<SettleOptions> {
        let node = require_node(target)?;
        let reports_state = node.is(NodeState::Expanded) || node.is(NodeState::Collapsed);
        let has_popup = matches!(node.role, Role::ComboBox | Role::Menu);
        if !reports_state && !has_popup {
            return Err(ErrorCode::NotSupported.error(format!("{} does not expand", describe_node(&node))));
        }
        let was_expanded =
            node.is(NodeState::Expanded) || (has_popup && target.window().list_open_menus().next().is_some());
        let (action, key) = if is_expanded {
            (NativeAction::Expand, NamedKey::Right)
        } else {
            (NativeAction::Collapse, NamedKey::Left)
        };
        if was_expanded != is_expanded && !self.try_native_action(target, Operation::Activate, action)? {
            match node.role {
                _ if has_popup && !is_expanded => {
                    self.press_chord(&mut target.to_window_target(), &NamedKey::Escape.into())
                }
                role if role.is_item() => self.press_chord(target, &key.into()),
                _ => self.press_control(target),
            }?;
        }
        Ok(SettleOptions::for_postcondition(
            reports_state.then(|| Postcondition::for_state(&node, NodeState::Expanded, is_expanded)),
        ))
    }

    pub(super) fn set_focus(&mut self, target: &mut ResolvedTarget) -> Result<SettleOptions> {
        let postcondition =
            target.accessible_node().map(|node| Postcondition::Control(node.key.clone(), ControlCondition::Focused));
        if !(target.window().focused && target.has_focus()) {
            let payload = if self.delivery == Delivery::Background {
                OperationPayload::Native(NativeAction::Focus)
            } else {
                NO_KEYS
            };
            // The control may have received the focus, and its app may have reacted and moved the focus on.
            let mark_delivery =
                |error: Error| if error.code == ErrorCode::FocusLost { error.with_uncertain_delivery() } else { error };
            self.execute_operation(target, Operation::Point, &payload).map_err(mark_delivery)?;
        }
        Ok(SettleOptions::for_postcondition(postcondition))
    }

    pub(super) fn scroll_to(&mut self, target: &mut ResolvedTarget) -> Result<SettleOptions> {
        let node = require_node(target)?;
        if target.compute_click_point().is_none() {
            let is_native = self.scroll_natively(target)?;
            if !is_native {
                self.scroll_by_wheel(target)?;
            }
            self.route = Some(if is_native { DeliveryRoute::Accessibility } else { DeliveryRoute::Input });
        }
        Ok(SettleOptions::for_postcondition(Postcondition::Control(node.key, ControlCondition::InView)))
    }

    pub(super) fn perform_named_action(
        &mut self,
        target: &mut ResolvedTarget,
        requested: &str,
    ) -> Result<SettleOptions> {
        let node = require_node(target)?;
        let available = self.reader.trees.read_details(target.window(), &node.key)?.actions;
        let Some(action) =
            available.iter().find(|action| normalize_for_matching(action) == normalize_for_matching(requested))
        else {
            let names: Vec<String> = available.iter().map(|action| quote_truncated(action, 40)).collect();
            let hint = if names.is_empty() {
                "It has none; use click.".into()
            } else {
                format!("It has: {}.", names.join(", "))
            };
            return Err(create_argument_error(format!(
                "{} has no action {}",
                describe_node(&node),
                quote_truncated(requested, 40)
            ))
            .with_hint(hint));
        };
        self.execute_operation(
            target,
            Operation::Perform(action),
            &OperationPayload::Native(NativeAction::Named(action.clone())),
        )?;
        Ok(SettleOptions::for_command(Some(&node)))
    }
}
