//! A toolbar, a sidebar, or the icons of a window without a tree, as one line.

use deskhand_core::text::quote_truncated;
use deskhand_core::{Node, NodeState, Role};

use super::element::format_properties;
use super::tree::Entry;
use super::{ElementStyle, Presenter};
use crate::api::OutputLine;
use crate::snapshot::WindowSnapshot;

/// A bar with at most this many controls names all of them.
const MAX_NAMED_CONTROLS: usize = 16;
/// The most controls with a state that the line of a bar shows.
const MAX_STATEFUL_CONTROLS: usize = 10;

/// Whether `node` shows something about the document: a value, a mode, the focus or a message.
fn has_state(node: &Node) -> bool {
    node.value.as_deref().is_some_and(|value| !value.is_empty())
        || node.is(NodeState::Focused)
        || node.is(NodeState::Checked)
        || node.accepts_text()
        || node.role == Role::Text
}

/// Whether `node` is an icon that OCR found, which has no name or a doubtful one.
pub(super) fn is_painted_icon(node: &Node) -> bool {
    node.is_visual() && (node.is(NodeState::Uncertain) || (node.role == Role::Button && node.name.is_empty()))
}

impl Presenter<'_> {
    pub(super) fn create_icons_line(
        &self,
        snapshot: &WindowSnapshot,
        icons: &[Entry],
        style: &ElementStyle,
    ) -> OutputLine {
        OutputLine {
            text: format!("{} icons or unclear texts (observe with bounds=true lists them)", icons.len()),
            elements: icons.iter().map(|icon| self.create_element(snapshot, icon.index, icon.depth, style)).collect(),
        }
    }

    /// The line of `bar`. Its elements include all of `content`, of which its text shows only the most telling.
    pub(super) fn create_folded_line(
        &self,
        snapshot: &WindowSnapshot,
        bar: &Entry,
        content: &[Entry],
        style: &ElementStyle,
    ) -> OutputLine {
        let mut line = self.create_line(snapshot, bar.index, bar.depth, style);
        let (mut parts, mut stateful_count) = (Vec::new(), 0);
        for entry in content {
            let (node, element) =
                (snapshot.node(entry.index), self.create_element(snapshot, entry.index, entry.depth, style));
            if has_state(node) && (stateful_count < MAX_STATEFUL_CONTROLS || node.is(NodeState::Focused)) {
                let needs_ref = node.role.is_field() || (node.name.is_empty() && node.role != Role::Text);
                let role = if needs_ref { format!("{} ", node.role) } else { String::new() };
                parts.push(role + &format_properties(node, &element, needs_ref));
                stateful_count += 1;
            } else if content.len() <= MAX_NAMED_CONTROLS && !node.name.is_empty() {
                let state = if node.is(NodeState::Disabled) { " disabled" } else { "" };
                parts.push(quote_truncated(&node.name, 40) + state);
            }
            line.elements.push(element);
        }
        let folded_count = content.len() - parts.len();
        parts.extend((folded_count > 0).then(|| format!("{folded_count} more: root={}", line.elements[0].r#ref)));
        line.text += &format!(" ({})", parts.join(", "));
        line
    }
}
