//! Which steps may be authorized and awaited on a partial read: keys on the focus scope (see
//! [`WindowSnapshot::fresh_scope`]), and values on their dialog.

use deskhand_core::{Key, NamedKey, WindowKind};
use deskhand_policy::Operation;

use super::command::{ActionCommand, ActionRequest};
use super::executor::ActionExecutor;
use crate::desktop::WindowRef;
use crate::locator::{DesktopSnapshot, FocusInput, ResolvedTarget};
use crate::snapshot::WindowSnapshot;
use crate::tree::{find_focus_scope, is_editing_in_scope};

/// What the samples of a wait read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ReadScope {
    #[default]
    Window,
    /// The focus scope until it has settled, and then the window.
    FocusThenWindow,
    Focus,
    /// The focus scope until it has reacted, because the next key needs only a focus that is still in it.
    FocusUntilReaction,
    /// Nothing, because the next step repeats the key. Its authorization covers any number of presses.
    Nothing,
}

impl ActionExecutor<'_> {
    pub(super) fn select_read_scope(&self, target: &ResolvedTarget, request: &ActionRequest) -> ReadScope {
        let operation = request.get_focus_operation().filter(|_| !target.is_specific());
        let operation = operation.filter(|&operation| is_confined_to_focus_scope(&target.snapshot, operation));
        let navigates = matches!(operation, Some(Operation::Key(chord)) if is_navigation_key(chord.key));
        match self.sequence.next_input {
            _ if operation.is_none() => ReadScope::Window,
            None => ReadScope::FocusThenWindow,
            Some(FocusInput::SameKey) if navigates => ReadScope::Nothing,
            Some(FocusInput::Key) if navigates => ReadScope::FocusUntilReaction,
            Some(_) => ReadScope::Focus,
        }
    }

    /// Whether `request` sets a value in the dialog `window`, and a later step reads the window behind it.
    pub(super) fn is_confined_to_dialog(&self, window: &WindowRef, request: &ActionRequest) -> bool {
        use ActionCommand::{Select, SetChecked, SetValue};
        window.kind == WindowKind::Dialog
            && self.sequence.has_targeted_next_step
            && request.verify_text.is_none()
            && matches!(request.command, SetValue(_) | SetChecked(_) | Select(_))
    }

    /// The part of `before` that is read until `request` has settled.
    pub(super) fn select_watched_windows(
        &mut self,
        window: &WindowRef,
        before: &DesktopSnapshot,
        request: &ActionRequest,
    ) -> DesktopSnapshot {
        let mut watched = before.clone();
        self.sequence.unread_owner.take_if(|owner| before.get(*owner).is_some());
        if let Some(owner) = window.find_owner().filter(|_| self.is_confined_to_dialog(window, request)) {
            watched.snapshots.retain(|snapshot| snapshot.window.id() != owner.id());
            self.sequence.unread_owner = Some(owner.id());
        }
        watched
    }
}

fn is_navigation_key(key: Key) -> bool {
    use NamedKey::*;
    matches!(key, Key::Named(Left | Right | Up | Down | PageUp | PageDown | Home | End))
}

impl ActionRequest {
    /// The operation of a request that only sends text or whole keys to the focus, and checks no text elsewhere.
    pub fn get_focus_operation(&self) -> Option<Operation<'_>> {
        match &self.command {
            _ if self.target.is_some() || self.verify_text.is_some() || self.expect_window.is_some() => None,
            ActionCommand::Type { text, .. } => Some(Operation::Text(text)),
            ActionCommand::Key { chord, phase: None, .. } => Some(Operation::Key(chord)),
            _ => None,
        }
    }
}

/// Whether `operation` acts only within the focus scope of `snapshot`: it navigates there, or edits a document. No
/// such operation runs a command outside that scope, so the policy's decision does not depend on the other nodes.
pub fn is_confined_to_focus_scope(snapshot: &WindowSnapshot, operation: Operation) -> bool {
    use NamedKey::*;
    let is_fresh = |&scope: &usize| snapshot.fresh_scope.as_ref().is_none_or(|key| *key == snapshot.node(scope).key);
    find_focus_scope(snapshot).filter(is_fresh).is_some_and(|scope| match operation {
        Operation::Text(_) => is_editing_in_scope(snapshot, scope),
        Operation::Key(chord) if chord.modifiers.iter().all(|&modifier| modifier == Shift) => match chord.key {
            Key::Named(Tab | Return) => is_editing_in_scope(snapshot, scope),
            key => is_navigation_key(key),
        },
        _ => false,
    })
}
