//! Exact text in fields that alter what is typed: by indentation, closing brackets, autocorrection or completion.

use std::time::Duration;

use deskhand_core::{NamedKey, Result};
use deskhand_policy::Operation;

use super::clipboard_transfer::PASTE_TIMEOUT;
use super::require_node;
use crate::action::executor::ActionExecutor;
use crate::action::settle::STATE_CHANGE_TIMEOUT;
use crate::locator::ResolvedTarget;

/// Each typed line break is authorized on a new read of the window, so text with more lines is pasted.
const MAX_TYPED_LINES: usize = 8;
/// Longer text would take most of the default timeout to type. Characters outside ASCII are slower, and count more.
const MAX_TYPED_BYTES: usize = 4000;
/// How long a value must stay the same to count as final.
const VALUE_REST_DURATION: Duration = Duration::from_millis(120);

/// Whether typing `text` would be slow, or would move the focus.
pub fn needs_paste(text: &str) -> bool {
    text.contains('\t') || text.lines().count() > MAX_TYPED_LINES || is_too_long_to_type(text)
}

pub fn is_too_long_to_type(text: &str) -> bool {
    text.len() > MAX_TYPED_BYTES
}

impl ActionExecutor<'_> {
    /// Replaces the text of `target` through the clipboard, and restores that. Returns `false`, with nothing sent, if
    /// the clipboard's content could not be restored or the settings forbid writing it.
    pub(super) fn paste_over_text(&mut self, target: &mut ResolvedTarget, text: &str) -> Result<bool> {
        self.paste_into_field(target, Operation::SetValue(text), text)
    }

    /// Like [`Self::paste_over_text`], but only `Operation::SetValue` replaces more than the selection.
    pub(super) fn paste_into_field(
        &mut self,
        target: &mut ResolvedTarget,
        operation: Operation,
        text: &str,
    ) -> Result<bool> {
        let Some(_clipboard) = self.offer_text(target, operation, text, None)? else { return Ok(false) };
        if matches!(operation, Operation::SetValue(_)) {
            self.press_chord(target, &"cmd+a".parse()?)?;
        }
        self.press_chord(target, &"cmd+v".parse()?)?;
        // An app that requests the clipboard after it is restored would paste the user's content.
        self.wait_for_value_change(target, PASTE_TIMEOUT)?;
        Ok(true)
    }

    /// After `text` was typed into the multi-line field `target`, pastes it if the field holds something else.
    pub(super) fn correct_typed_text(&mut self, target: &mut ResolvedTarget, text: &str) -> Result<()> {
        if !self.wait_for_stable_value(target)? || self.reader.refresh_target(target).is_err() {
            return Ok(());
        }
        let actual = self.reader.trees.read_text(target.window(), &require_node(target)?, 0..2 * text.len() + 1)?;
        // A prefix means that keys are still queued, or that the field has a length limit.
        if target.has_focus() && !text.starts_with(actual.replace('\r', "\n").trim_end_matches('\n')) {
            self.paste_over_text(target, text)?;
        }
        Ok(())
    }

    /// Deletes the selected text that an inline completion has appended to `typed`.
    pub(super) fn dismiss_completion(&mut self, target: &mut ResolvedTarget, typed: &str) -> Result<()> {
        self.wait_for_stable_value(target)?;
        let Ok(details) = self.reader.trees.read_details(target.window(), &require_node(target)?.key) else {
            return Ok(());
        };
        if details.selection == Some(typed.chars().count()..details.node.count_value_chars()) {
            self.press_chord(target, &NamedKey::Delete.into())?;
        }
        Ok(())
    }

    /// Waits until the value of `target` has changed and come to rest, and returns whether it changed.
    pub(super) fn wait_for_stable_value(&self, target: &mut ResolvedTarget) -> Result<bool> {
        self.wait_for_value_change(target, STATE_CHANGE_TIMEOUT)
    }

    /// Reads `target` again if it changed. A control that no longer exists counts as unchanged.
    fn wait_for_value_change(&self, target: &mut ResolvedTarget, timeout: Duration) -> Result<bool> {
        let (node, deadline) = (require_node(target)?, self.call.deadline());
        let initial = (node.value, node.value_length);
        let (mut latest, mut changed_at) = (initial.clone(), deadline.now());
        loop {
            let Ok(details) = self.reader.trees.read_details(target.window(), &node.key) else {
                return deadline.check().map(|()| false);
            };
            let current = (details.node.value, details.node.value_length);
            if current != latest {
                (latest, changed_at) = (current, deadline.now());
            } else if deadline.now() - changed_at >= if latest == initial { timeout } else { VALUE_REST_DURATION } {
                break;
            }
            deadline.sleep(VALUE_REST_DURATION / 4)?;
        }
        Ok(latest != initial && self.reader.refresh_target(target).is_ok())
    }
}
