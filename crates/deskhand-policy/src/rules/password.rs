//! Operations that would enter, reveal, select or copy a password.

use std::time::Duration;

use deskhand_core::{
    Chord, ClipboardContent, Error, ErrorCode, Key, NamedKey, Node, NodeState, ReadOptions, Result, Role, WindowKey,
    WindowRect,
};

use super::command::{collect_icon_evidence, is_unlabeled};
use crate::desktop_reader::ignore_absent;
use crate::evaluator::Evaluator;
use crate::matching::icon::ICON_RULES;
use crate::matching::keyword::TokenizedLabel;
use crate::matching::label::LabelRules;
use crate::matching::language::WordList;
use crate::target_context::compute_gap;
use crate::{AuthorizationRequest, Operation, TargetContext};

/// The largest distance between a password field and a "Show" control that belongs to it, in field heights.
const MAX_REVEAL_CONTROL_DISTANCE: i32 = 4;

/// A longer line of clipboard text is not searched for on the screen.
const MAX_PASSWORD_CHARS: usize = 128;
const WINDOW_SCAN_TIMEOUT: Duration = Duration::from_secs(2);

pub fn create_password_error() -> Error {
    ErrorCode::PasswordField.error("the target is a password field").with_hint("Ask the user to enter it themselves.")
}

fn create_reveal_error() -> Error {
    ErrorCode::PasswordField.error("that would reveal a password").with_hint("Leave passwords to the user.")
}

fn is_password(node: &Node) -> bool {
    node.is(NodeState::Password)
}

fn visible_password_fields<'a>(context: TargetContext<'a>) -> impl Iterator<Item = (usize, &'a Node)> {
    context.visible_indices().map(move |index| (index, context.node(index))).filter(|(_, node)| is_password(node))
}

fn has_visual_password(context: TargetContext) -> bool {
    visible_password_fields(context).any(|(_, node)| node.is_visual())
}

pub fn check_focus_is_not_password(context: TargetContext) -> Result<()> {
    let has_focus = context.tree.nodes().iter().any(|node| node.is(NodeState::Focused) && is_password(node));
    if has_focus { Err(create_password_error()) } else { Ok(()) }
}

/// Whether `chord` may be sent to a password field, because it only leaves the field.
pub fn is_leaving_key(chord: &Chord) -> bool {
    use NamedKey::*;
    chord.key.is_modifier() || matches!(chord.key, Key::Named(Tab | Escape | Return | KeypadEnter))
}

fn has_shortcut_modifier(chord: &Chord) -> bool {
    [NamedKey::Primary, NamedKey::Control, NamedKey::Super, NamedKey::Alt].into_iter().any(|key| chord.has(key))
}

/// Whether `chord` would enter, copy or select text in a focused field.
fn is_editing_key(chord: &Chord) -> bool {
    match chord.key {
        Key::Char(c) => !has_shortcut_modifier(chord) || "acvx".contains(c.to_ascii_lowercase()),
        Key::Keypad(_) => true,
        key => matches!(key, Key::Named(NamedKey::Space | NamedKey::Insert | NamedKey::Backspace | NamedKey::Delete)),
    }
}

/// Denies every operation on a password field except a single click, a hover and a key that leaves it.
pub fn check_password_target(evaluator: &Evaluator, context: TargetContext) -> Result<()> {
    use Operation::*;
    let operation = evaluator.request.operation;
    let is_denied = match operation {
        Text(_) | SetValue(_) | Drop | DragStart | Perform(_) | SelectText | MultiClick => true,
        Key(chord) => !is_leaving_key(chord),
        _ => false,
    };
    if is_denied && context.target_nodes().any(is_password) {
        return Err(create_password_error());
    }
    // Toolkits draw the reveal icon inside the trailing end of the field, often without a node.
    let is_on_icon = |bounds: WindowRect| {
        let icon_start = bounds.max_x() - (bounds.height() * 5 / 4).min(bounds.width() / 3);
        context.point.is_some_and(|point| bounds.contains(point) && point.x >= icon_start)
    };
    if matches!(operation, Activate)
        && context
            .target_nodes()
            .any(|node| is_password(node) && node.accepts_text() && node.bounds.is_some_and(is_on_icon))
    {
        return Err(create_reveal_error());
    }
    let is_typing = operation.entered_text().is_some() || matches!(operation, Key(chord) if is_editing_key(chord));
    if is_typing
        && context.targets.is_empty()
        && has_visual_password(context)
        && evaluator.policy.lock_caller_state(evaluator.request.caller).safe_visual_focus != Some(context.window.key)
    {
        return Err(ErrorCode::PasswordField
            .error("the window has a password field and no tree, so the focus may be in that field")
            .with_hint("Click the field that should receive the text first. The user enters the password."));
    }
    Ok(())
}

/// Tracks whether the focus is known to be outside the password fields of a window without a tree.
pub fn update_visual_focus(safe_window: &mut Option<WindowKey>, request: &AuthorizationRequest) {
    let Some(context) = request.context.filter(|_| request.uses_real_input) else { return };
    let is_outside_password = match request.operation {
        // A button may load a page that focuses its password field.
        Operation::Activate | Operation::MultiClick => {
            !context.target_nodes().any(|node| is_password(node) || node.role == Role::Button)
        }
        // This chord focuses a browser's address bar.
        Operation::Key(chord) if has_shortcut_modifier(chord) && chord.key == Key::Char('l') => true,
        Operation::Key(chord) if !is_editing_key(chord) && !chord.key.is_modifier() => false,
        _ => return,
    };
    *safe_window = (is_outside_password && has_visual_password(context)).then_some(context.window.key);
}

pub fn check_reveal_control(labels: &LabelRules, context: TargetContext, index: usize) -> Result<()> {
    if is_reveal_control(labels, context, index) { Err(create_reveal_error()) } else { Ok(()) }
}

/// Whether activating the node at `index` would show or copy a password.
pub fn is_reveal_control(labels: &LabelRules, context: TargetContext, index: usize) -> bool {
    let node = context.node(index);
    let is_icon = node.role == Role::Image || (node.role == Role::Group && node.is(NodeState::Clickable));
    let is_control = node.role.is_command() || is_icon;
    if node.accepts_text() {
        // A click on a descendant of a field is attributed to the field.
        let is_embedded_icon = |target: &Node| target.role == Role::Image && is_password(target);
        return is_password(node) && context.target_nodes().any(is_embedded_icon);
    }
    if !is_control && !node.is_visual() && !matches!(node.role, Role::Text | Role::Group) {
        return false;
    }
    let text = context.get_label(index);
    let label = TokenizedLabel::new(&text);
    let verb = labels.list(WordList::Reveal).find(&label).or_else(|| labels.list(WordList::Copy).find(&label));
    if verb.is_some() && labels.is_password_label(&text) {
        return true;
    }
    let is_within = |field_heights: i32| {
        visible_password_fields(context).any(|(field_index, field)| match field.bounds.zip(node.bounds) {
            Some((field, control)) => compute_gap(field, control) < field_heights * field.height(),
            None => field_index.abs_diff(index) <= field_heights as usize,
        })
    };
    if node.role == Role::MenuItem || !is_within(MAX_REVEAL_CONTROL_DISTANCE) {
        return false;
    }
    let evidence = collect_icon_evidence(context, index, &text);
    verb.is_some_and(|verb| label.consists_of(verb) || labels.contains(WordList::RevealObjects, &label))
        || (ICON_RULES.is_reveal_icon(&evidence) && (is_control || !text.is_empty()))
        || (is_control && is_unlabeled(&text) && is_within(1) && !ICON_RULES.is_descriptive(&evidence))
}

/// Reads the open windows if the clipboard text could be a password, so that [`crate::PolicyEngine::redact_text`] knows
/// the passwords that they reveal.
pub fn scan_for_revealed_passwords(evaluator: &Evaluator) -> Result<()> {
    let Evaluator { policy, request, deadline, .. } = evaluator;
    let Some(ClipboardContent::Text(text)) = ignore_absent(request.desktop.read_clipboard(deadline))? else {
        return Ok(());
    };
    // The caller learns nothing from text that it entered itself.
    let is_authored = policy.lock_caller_state(request.caller).authored_text.contains(&text);
    if is_authored || text.trim().contains('\n') || text.chars().nth(MAX_PASSWORD_CHARS).is_some() {
        return Ok(());
    }
    let options = ReadOptions { max_cells: 0, ..ReadOptions::default() };
    let windows = ignore_absent(request.desktop.list_windows(deadline))?.unwrap_or_default();
    for window in windows.iter().filter(|window| policy.check_window(window, &windows).is_ok()) {
        // One unresponsive app must not make the clipboard unreadable.
        if let Ok(tree) = request.desktop.read_tree(window, &options, &deadline.with_max_timeout(WINDOW_SCAN_TIMEOUT)) {
            policy.redact(window, tree);
        }
    }
    deadline.check()
}
