//! Checks verified values again later: at the end of a sequence, and in the caller's next calls.

use std::time::{Duration, Instant};

use deskhand_core::document::DocumentCommand;
use deskhand_core::text::normalize_for_matching;
use deskhand_core::{ErrorCode, NamedKey, Node, NodeKey, NodeState, Result, Role};

use super::command::ActionCommand;
use super::executor::ActionExecutor;
use super::history::ActionHistory;
use super::postcondition::{ControlCondition, Postcondition, Verification, verify_document};
use crate::api::WindowId;
use crate::call::CallerMap;
use crate::document::may_overwrite;
use crate::locator::{DesktopSnapshot, ResolvedTarget, SnapshotReader};
use crate::snapshot::WindowSnapshot;
use crate::tree::describe_node;

/// A value that still holds after this time is no longer checked, unless its field has the focus.
const MONITORING_DURATION: Duration = Duration::from_secs(5);
/// A value that is first checked later than this may have changed for any reason.
const MAX_CHECK_DELAY: Duration = Duration::from_secs(300);
const MAX_MONITORED_VALUES: usize = 200;

#[derive(Clone)]
pub struct VerifiedValue {
    window: WindowId,
    key: NodeKey,
    postcondition: Postcondition,
    control_description: String,
    /// The call that verified it. `None` after a click, which may have changed it on purpose.
    call_id: Option<u64>,
    verified_at: Instant,
}

impl VerifiedValue {
    fn is_in_document(&self) -> bool {
        matches!(self.postcondition, Postcondition::Document(_))
    }

    fn is_typed(&self) -> bool {
        matches!(self.postcondition, Postcondition::Control(_, ControlCondition::Value(_) | ControlCondition::Date(_)))
    }

    fn read_node(&self, reader: &SnapshotReader) -> Option<Node> {
        Some(reader.trees.read_details(&reader.windows.get_window(self.window).ok()?, &self.key).ok()?.node)
    }

    /// Whether the field has turned its text into an item beside it, as a field for recipients or tags does.
    fn has_become_token(&self, reader: &SnapshotReader) -> Option<bool> {
        let Postcondition::Control(key, ControlCondition::Value(expected)) = &self.postcondition else { return None };
        let snapshot = reader.trees.read(&reader.windows.get_window(self.window).ok()?, &Default::default()).ok()?;
        let field = snapshot.find_index(key).filter(|&index| snapshot.node(index).count_value_chars() == 0)?;
        let previous = snapshot.subtree(snapshot.parent(field)?).take_while(|&index| index < field).last()?;
        let text = expected.text.trim();
        // The last part of a token may be its button.
        let mut parts = [previous].into_iter().chain(snapshot.ancestors(previous).take(1)).map(|it| snapshot.node(it));
        let label = normalize_for_matching(&snapshot.node(field).name);
        let is_token = |part: &Node| {
            part.name.strip_prefix(text).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
                && normalize_for_matching(&part.name) != label
        };
        Some(!text.is_empty() && parts.any(is_token))
    }

    /// A message if the value no longer holds. Reads from the app unless `desktop` has the control.
    fn describe_reversion(&self, reader: &SnapshotReader, desktop: Option<&DesktopSnapshot>) -> Option<String> {
        let snapshot = match desktop.and_then(|desktop| desktop.get(self.window)) {
            Some(snapshot) => snapshot.clone(),
            None => WindowSnapshot::without_tree(&reader.windows.get_window(self.window).ok()?),
        };
        reader.windows.check_reachable(&snapshot.window).ok()?;
        let verification = match &self.postcondition {
            Postcondition::Control(key, condition) => condition.verify(&reader.trees, &snapshot, key),
            Postcondition::Document(command) => verify_document(&reader.trees, &snapshot.window, command),
            _ => return None,
        };
        let Verification::Failed(evidence) = verification.ok()? else { return None };
        if self.has_become_token(reader) == Some(true) {
            return None;
        }
        let deadline = reader.call.deadline();
        let last_user_press = snapshot.window.desktop().user_interface.get_user_activity(&deadline).ok();
        let is_user_input = last_user_press
            .and_then(|activity| activity.time_since_last_press)
            .is_some_and(|time| time < deadline.now() - self.verified_at);
        let cause = if is_user_input { ", perhaps by the user" } else { "" };
        Some(format!("{} was changed after it was verified{cause}: {evidence}", self.control_description))
    }
}

/// Warns of each value that an earlier call of this caller verified and that no longer holds.
pub fn warn_of_reverted_values(reader: &SnapshotReader, histories: &CallerMap<ActionHistory>) {
    let (call, now) = (reader.call, reader.call.now());
    let mut values = std::mem::take(&mut histories.lock(call.caller).verified_values);
    values.retain(|value| {
        let age = now.saturating_duration_since(value.verified_at);
        if age >= MAX_CHECK_DELAY {
            return false;
        }
        let Some(message) = value.describe_reversion(reader, None) else {
            // An app may validate a field only when it loses the focus.
            let has_focus = || value.read_node(reader).is_some_and(|node| node.is(NodeState::Focused));
            return (value.call_id.is_some() && age < MONITORING_DURATION) || (!value.is_in_document() && has_focus());
        };
        let is_reset = || value.read_node(reader).is_none_or(|node| node.count_value_chars() == 0);
        if value.call_id.is_some() || !is_reset() {
            call.add_warning(message);
        }
        false
    });
    histories.lock(call.caller).verified_values.extend(values);
}

impl ActionExecutor<'_> {
    /// For the end of a sequence: `VERIFY_FAILED` if a value that one of its steps verified does not hold in `latest`.
    pub fn verify_sequence_values(&self, latest: &DesktopSnapshot) -> Result<()> {
        let reverted = self.find_reverted_values(latest, None);
        self.lock_history().verified_values.retain(|value| reverted.iter().all(|(key, _)| *key != value.key));
        let messages: Vec<String> = reverted.into_iter().map(|(_, message)| message).collect();
        match messages.is_empty() {
            true => Ok(()),
            false => Err(ErrorCode::VerifyFailed
                .error(messages.join("; "))
                .with_hint("Every step was delivered. Set that value again.")),
        }
    }

    /// The values that this call verified and that do not hold in `desktop`, each with a message. Reading a document is
    /// expensive, so that is skipped if `next_command` only sets another value.
    pub(super) fn find_reverted_values(
        &self,
        desktop: &DesktopSnapshot,
        next_command: Option<&ActionCommand>,
    ) -> Vec<(NodeKey, String)> {
        let skips_documents = matches!(next_command, Some(ActionCommand::SetValue(_)));
        let values: Vec<_> = self
            .lock_history()
            .verified_values
            .iter()
            .filter(|value| value.call_id == Some(self.call.id) && !(skips_documents && value.is_in_document()))
            .cloned()
            .collect();
        values
            .into_iter()
            .filter_map(|value| Some((value.key.clone(), value.describe_reversion(&self.reader, Some(desktop))?)))
            .collect()
    }

    /// Stops monitoring the values that `command` may change on purpose. Warns of those in `reverted`, which did not
    /// hold before it, unless it sets them again.
    pub(super) fn expire_verified_values(
        &self,
        command: &ActionCommand,
        postcondition: Option<&Postcondition>,
        focused: Option<&NodeKey>,
        reverted: Vec<(NodeKey, String)>,
    ) {
        use ActionCommand::*;
        let values = &mut self.lock_history().verified_values;
        let submits = matches!(command, Type { text, .. } if text.contains('\n'));
        match postcondition {
            Some(Postcondition::Control(key, condition)) if is_form_value(condition) && !submits => {
                values.retain(|value| value.key != *key && !value.is_in_document())
            }
            Some(Postcondition::Document(command)) => values.retain(
                |value| !matches!(&value.postcondition, Postcondition::Document(earlier) if may_overwrite(command, earlier)),
            ),
            Some(Postcondition::Observed(_)) if matches!(command, Select(_) | SetValue(_) | SetChecked(_)) => {}
            _ if matches!(command, Hover { .. } | Scroll { .. } | ScrollTo | Focus | SelectText { .. }) => {}
            // A click or a key may submit or reset the form. The focused text field is still to be validated.
            _ => {
                let may_edit = matches!(command, Type { .. })
                    || matches!(command, Key { chord, .. } if chord.key != NamedKey::Tab.into());
                values.retain(|value| {
                    !may_edit && value.is_typed() && Some(&value.key) == focused && reverted.iter().all(|(key, _)| *key != value.key)
                });
                values.iter_mut().for_each(|value| value.call_id = None);
                reverted.into_iter().for_each(|(_, message)| self.call.add_warning(message));
            }
        }
    }

    pub(super) fn record_verified_value(&self, target: &ResolvedTarget, postcondition: Postcondition) {
        let Some(node) = target.node() else { return };
        let (key, is_value) = match &postcondition {
            Postcondition::Control(key, condition) => (key.clone(), is_form_value(condition)),
            Postcondition::Document(command) => (
                node.key.clone(),
                matches!(**command, DocumentCommand::WriteCells { .. } | DocumentCommand::WriteBlock { .. }),
            ),
            _ => return,
        };
        let values = &mut self.lock_history().verified_values;
        // Checking another button of its group unchecks a radio or toggle button.
        let is_exclusive = matches!(node.role, Role::Radio | Role::Button | Role::MenuItem);
        if is_value && !is_exclusive && values.len() < MAX_MONITORED_VALUES {
            let (window, control_description) = (target.window().id(), describe_node(node));
            values.push(VerifiedValue {
                window,
                key,
                postcondition,
                control_description,
                call_id: Some(self.call.id),
                verified_at: self.call.now(),
            });
        }
    }
}

fn is_form_value(condition: &ControlCondition) -> bool {
    matches!(
        condition,
        ControlCondition::Value(_)
            | ControlCondition::Date(_)
            | ControlCondition::Choice(_)
            | ControlCondition::State(NodeState::Checked, _)
    )
}
