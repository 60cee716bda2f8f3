//! Detects that a confirmed dialog has yet to close, so that the response shows the window behind it.

use deskhand_core::{NamedKey, NodeState, Role};

use super::command::ActionCommand;
use crate::api::WindowId;
use crate::locator::{DesktopSnapshot, ResolvedTarget};
use crate::tree::{NodeChange, diff_trees};

pub struct DialogClose {
    dialog: WindowId,
}

impl DialogClose {
    /// `Some` if `command` presses the default button of a modal dialog, by a click or by Return in a field.
    pub fn predict(target: &ResolvedTarget, command: &ActionCommand) -> Option<Self> {
        let node = target.snapshot.node(target.index.or(target.snapshot.tree.find_focused_index())?);
        let is_default_button = node.role == Role::Button && node.is(NodeState::Default);
        let confirms = match command {
            ActionCommand::Click { .. } => is_default_button,
            ActionCommand::Key { chord, .. } if *chord == NamedKey::Return.into() => {
                is_default_button || (node.role.is_field() && !node.is(NodeState::Multiline))
            }
            _ => false,
        };
        (confirms && target.window().modal).then(|| Self { dialog: target.window().id() })
    }

    /// Whether the dialog is still open, and has not responded with a window, a message or another page.
    pub fn is_pending(&self, before: &DesktopSnapshot, after: &DesktopSnapshot) -> bool {
        let Some((previous, current)) = before.get(self.dialog).zip(after.get(self.dialog)) else { return false };
        let is_response = |change: &NodeChange| match *change {
            NodeChange::Added(_) => true,
            NodeChange::Changed { before, after } => previous.node(before).name != current.node(after).name,
            NodeChange::Removed(_) => false,
        };
        after.list.list_missing_from(&before.list).is_empty() && !diff_trees(previous, current).iter().any(is_response)
    }
}
