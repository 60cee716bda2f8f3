//! Pasting and copying on the user's clipboard, whose content is restored afterwards.

use std::time::Duration;

use deskhand_core::{ClipboardContent, Error, ErrorCode, Result, TextInputMode};
use deskhand_policy::Operation;

use crate::action::dispatcher::{OperationPayload, TemporaryClipboard};
use crate::action::executor::ActionExecutor;
use crate::locator::ResolvedTarget;

/// How long an app may take to request the clipboard, or to fill it.
pub const PASTE_TIMEOUT: Duration = Duration::from_secs(5);

fn create_unavailable_error() -> Error {
    ErrorCode::NotSupported.error(
        "these cells need the clipboard, but its content could not be restored, or blockDestructive refuses to write it",
    )
}

impl ActionExecutor<'_> {
    /// Authorizes `operation`, which enters `text`, and puts that text on the clipboard until the result is dropped.
    /// `None`, with nothing sent, if the clipboard could not be restored or the settings forbid writing it.
    pub(super) fn offer_text(
        &mut self,
        target: &mut ResolvedTarget,
        operation: Operation,
        text: &str,
        html: Option<String>,
    ) -> Result<Option<TemporaryClipboard>> {
        if self.call.settings.block_destructive {
            return Ok(None);
        }
        let operation =
            self.prepare_operation(target, operation, &OperationPayload::Text(text, TextInputMode::Unicode))?;
        TemporaryClipboard::replace(&operation, html, &self.call.deadline())
    }

    /// Pastes the cells in `text` at the focus, and restores the clipboard once `has_arrived` holds. `html` is the same
    /// cells as a table.
    pub(super) fn paste_block(
        &mut self,
        target: &mut ResolvedTarget,
        text: &str,
        html: Option<String>,
        mut has_arrived: impl FnMut() -> Result<bool>,
    ) -> Result<()> {
        let _clipboard =
            self.offer_text(target, Operation::Text(text), text, html)?.ok_or_else(create_unavailable_error)?;
        self.press_chord(target, &"cmd+v".parse()?)?;
        // An app that requests the clipboard after it is restored would paste the user's content.
        self.call.deadline().poll_until(PASTE_TIMEOUT, || Ok(has_arrived().unwrap_or(false).then_some(()))).map(drop)
    }

    /// Copies the selection at the focus, and returns its text.
    pub(super) fn copy_selection(&mut self, target: &mut ResolvedTarget) -> Result<String> {
        let mut clipboard =
            self.offer_text(target, Operation::Point, "", None)?.ok_or_else(create_unavailable_error)?;
        let (deadline, chord) = (self.call.deadline(), "cmd+c".parse()?);
        match clipboard.wait_for_copy(&deadline, PASTE_TIMEOUT, || self.press_chord(target, &chord))? {
            Some(ClipboardContent::Text(text)) => Ok(self.reader.trees.policy.redact_text(&text).into()),
            // Empty cells are offered only in the app's own formats.
            Some(ClipboardContent::Other(_)) => Ok(String::new()),
            _ => Err(ErrorCode::NotSupported.error("the app did not copy its selection as text")),
        }
    }
}
