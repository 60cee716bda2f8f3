//! Editors that paint their own text and take keys through a hidden field, as Monaco, Ace and CodeMirror 5 do. That
//! field holds at most a part of the text, so the text is written and read through the clipboard.

use std::time::Duration;

use deskhand_core::text::quote_truncated;
use deskhand_core::{ClipboardContent, NativeAction, NodeState, Result, Role, TextInputMode};
use deskhand_policy::Operation;

use super::clipboard_transfer::PASTE_TIMEOUT;
use super::keyboard::build_chord_steps;
use super::require_node;
use super::visual_form::expect_observed;
use crate::action::dispatcher::OperationPayload;
use crate::action::executor::ActionExecutor;
use crate::action::postcondition::{Verification, describe_mismatch};
use crate::action::settle::{STATE_CHANGE_TIMEOUT, SettleOptions};
use crate::api::Delivery;
use crate::locator::ResolvedTarget;
use crate::tree::is_hidden_input;

const COPY_INTERVAL: Duration = Duration::from_millis(100);

#[derive(PartialEq)]
pub enum CopyResult {
    /// The clipboard's content could not have been restored, so no key was sent.
    Unavailable,
    /// An empty editor may copy nothing.
    Nothing,
    Text(String),
}

impl CopyResult {
    /// Compares a copy of all text of an editor with `value`.
    pub fn verify(&self, value: &str) -> Verification {
        match self {
            Self::Text(text) => Verification::from_bool(
                is_copy_of(text, value),
                format!("a copy of all its text reads {}", quote_truncated(value, 60)),
                describe_mismatch(value, text),
            ),
            _ => Verification::Inconclusive("the editor's text cannot be read back".into()),
        }
    }
}

impl ActionExecutor<'_> {
    /// Whether `target` is the hidden field of an editor. Unlike an ordinary text area, that cannot be scrolled into view.
    pub(super) fn detect_hidden_input(&mut self, target: &mut ResolvedTarget) -> Result<bool> {
        let is_text_area =
            target.accessible_node().is_some_and(|node| node.role == Role::TextBox && node.is(NodeState::Multiline));
        if target.index.is_some_and(|index| is_hidden_input(&target.snapshot, index)) {
            return Ok(true);
        }
        Ok(is_text_area
            && target.is_in_page()
            && target.compute_clickable_bounds().is_none()
            && !self.scroll_natively(target)?)
    }

    pub(super) fn set_editor_text(&mut self, editor: &mut ResolvedTarget, value: &str) -> Result<SettleOptions> {
        let may_use_clipboard = self.delivery != Delivery::Background && !self.call.settings.block_destructive;
        let previous = match may_use_clipboard {
            true => {
                self.run_setup(|executor| executor.copy_after_chords(editor, value, &["cmd+a"], STATE_CHANGE_TIMEOUT))?
            }
            false => CopyResult::Unavailable,
        };
        let current = if previous == CopyResult::Unavailable {
            self.enter_unreadable_text(editor, value).map(|()| previous)?
        } else {
            let current = self.paste_and_copy(editor, previous, value);
            // Otherwise the next key would replace the selection.
            let deselection = self.run_setup(|executor| executor.press_real_chords(editor, &["right"]));
            current.and_then(|current| deselection.map(|()| current))?
        };
        Ok(expect_observed(current.verify(value)))
    }

    fn paste_and_copy(&mut self, editor: &mut ResolvedTarget, previous: CopyResult, value: &str) -> Result<CopyResult> {
        if let CopyResult::Text(text) = &previous {
            self.authorize_replacement(editor, text, value)?;
        }
        let (chord, timeout) =
            if value.is_empty() { ("backspace", STATE_CHANGE_TIMEOUT) } else { ("cmd+v", PASTE_TIMEOUT) };
        let mut current = self.copy_after_chords(editor, value, &["cmd+a", chord, "cmd+a"], timeout)?;
        // An editor may apply a paste asynchronously, after or between the keys that follow it.
        let end = self.call.now() + PASTE_TIMEOUT;
        while matches!(&current, CopyResult::Text(text) if !is_copy_of(text, value)) && self.call.now() < end {
            self.call.deadline().sleep(COPY_INTERVAL)?;
            let earlier = std::mem::replace(&mut current, self.copy_after_chords(editor, value, &["cmd+a"], timeout)?);
            if current == earlier && current != previous {
                break;
            }
        }
        Ok(current)
    }

    fn enter_unreadable_text(&mut self, editor: &mut ResolvedTarget, value: &str) -> Result<()> {
        if !self.try_native_action(editor, Operation::SetValue(value), NativeAction::SetText(value.into()))? {
            self.press_real_chords(editor, &["cmd+a", "backspace"])?;
            self.send_text(editor, value, TextInputMode::Unicode, true)?;
        }
        Ok(())
    }

    /// Lets the policy judge the loss of `previous`, which the tree does not contain.
    fn authorize_replacement(&mut self, editor: &ResolvedTarget, previous: &str, value: &str) -> Result<()> {
        let (mut tree, key) = (editor.snapshot.tree.clone(), require_node(editor)?.key);
        if let Some(node) = tree.nodes.iter_mut().find(|node| node.key == key) {
            (node.value, node.value_length) = (Some(previous.into()), None);
        }
        let snapshot = self.reader.trees.rebuild(&editor.snapshot, tree, editor.snapshot.unrecognized_regions.clone());
        let mut revealed = ResolvedTarget { index: snapshot.find_index(&key), ..ResolvedTarget::at_window(snapshot) };
        self.preauthorize(&mut revealed, Operation::SetValue(value), None)
    }

    /// With `value` on the clipboard, presses `chords` and copies the selection. Then restores the clipboard.
    pub(super) fn copy_after_chords(
        &mut self,
        editor: &mut ResolvedTarget,
        value: &str,
        chords: &[&str],
        timeout: Duration,
    ) -> Result<CopyResult> {
        let Some(mut clipboard) = self.offer_text(editor, Operation::SetValue(value), value, None)? else {
            return Ok(CopyResult::Unavailable);
        };
        let (deadline, chords) = (self.call.deadline(), [chords, &["cmd+c"]].concat());
        Ok(match clipboard.wait_for_copy(&deadline, timeout, || self.press_real_chords(editor, &chords))? {
            Some(ClipboardContent::Text(text)) => {
                CopyResult::Text(self.reader.trees.policy.redact_text(&text.replace("\r\n", "\n")).into())
            }
            _ => CopyResult::Nothing,
        })
    }

    /// A key that is sent through the app's own API could overtake a real one.
    fn press_real_chords(&mut self, target: &mut ResolvedTarget, chords: &[&str]) -> Result<()> {
        chords.iter().try_for_each(|chord| {
            let chord = chord.parse()?;
            self.execute_operation(
                target,
                Operation::Key(&chord),
                &OperationPayload::Keys(build_chord_steps(&chord, None)),
            )
        })
    }
}

/// Without a selection, an editor copies the line of the caret with its line break.
fn is_copy_of(copy: &str, value: &str) -> bool {
    copy == value || (value.is_empty() && copy == "\n")
}
