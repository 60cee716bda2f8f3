//! Typing and selecting text.

use deskhand_core::text::quote_truncated;
use deskhand_core::{Chord, ErrorCode, NamedKey, NativeAction, Node, NodeState, Result, Role, TextInputMode};
use deskhand_policy::Operation;

use super::editor::is_too_long_to_type;
use super::keyboard::{add_progress, get_reaction_timeout};
use super::require_node;
use crate::action::dispatcher::OperationPayload;
use crate::action::executor::ActionExecutor;
use crate::action::operation::NO_KEYS;
use crate::action::postcondition::{ControlCondition, ExpectedValue, Postcondition, Verification};
use crate::action::settle::{REACTION_TIMEOUT, SettleOptions};
use crate::api::{Delivery, create_argument_error};
use crate::locator::ResolvedTarget;
use crate::tree::{describe_node, is_sheet_focused};

/// The characters that are sent as the Return and Tab keys.
pub const KEY_CHARS: [char; 2] = ['\n', '\t'];
/// The longest text that select_text searches.
const MAX_SEARCHED_CHARS: usize = 16_000_000;

impl ActionExecutor<'_> {
    pub(super) fn type_text(
        &mut self,
        target: &mut ResolvedTarget,
        text: &str,
        mode: TextInputMode,
    ) -> Result<SettleOptions> {
        let (operation, payload) = (Operation::Text(text), OperationPayload::Text(text, mode));
        retarget_to_inner_field(target);
        self.preauthorize(target, operation, None)?;
        self.check_editable(target)?;
        if !target.is_specific() {
            self.retarget_to_focus(target, operation, &payload)?;
        }
        let field = target.node().filter(|node| node.accepts_text() && node.role != Role::Cell).cloned();
        let is_one_insertion =
            field.as_ref().is_some_and(|field| field.is(NodeState::Multiline) || !text.contains(KEY_CHARS));
        if is_one_insertion && mode == TextInputMode::Unicode && target.point.is_none() {
            let postcondition = self.create_insertion_postcondition(target, text)?;
            if self.try_native_action(target, operation, NativeAction::InsertText(text.into()))? {
                self.record_intended_focus(target);
                return Ok(SettleOptions::for_postcondition(postcondition));
            }
        }
        if !self.accepts_native_typing(target, mode) {
            self.prepare_operation(target, operation, &payload)?;
        }
        let postcondition = if is_one_insertion { self.create_insertion_postcondition(target, text)? } else { None };
        let may_paste = is_one_insertion
            && mode == TextInputMode::Unicode
            && is_too_long_to_type(text)
            && field.as_ref().is_some_and(|field| field.value.is_some())
            && !self.accepts_native_typing(target, mode);
        let last_target = if may_paste && self.paste_into_field(target, operation, text)? {
            target.clone()
        } else {
            let (current, remaining) = self.open_type_ahead_field(target, text, mode)?;
            self.send_text(&current, remaining, mode, false)?
        };
        // In a word processor each paragraph is a control of its own, and in a page Tab leaves the field.
        let focused_key =
            last_target.snapshot.tree.find_focused_index().map(|index| &last_target.snapshot.node(index).key);
        let has_stayed = focused_key == field.as_ref().map(|field| &field.key);
        let is_verifiable = !text.contains(KEY_CHARS) || (has_stayed && !text.ends_with('\t'));
        let postcondition = postcondition.filter(|_| is_verifiable).or_else(|| describe_unsuitable_focus(target));
        Ok(SettleOptions { typed_char_count: text.chars().count(), ..SettleOptions::for_postcondition(postcondition) })
    }

    pub(super) fn select_text(
        &mut self,
        target: &mut ResolvedTarget,
        query: &str,
        occurrence: Option<usize>,
    ) -> Result<SettleOptions> {
        retarget_to_inner_field(target);
        self.retarget_to_paragraph(target, query)?;
        let node = require_node(target)?;
        let text = self.reader.trees.read_text(target.window(), &node, 0..MAX_SEARCHED_CHARS)?;
        let mut offsets = text.match_indices(query).map(|(offset, _)| offset);
        if occurrence.is_none() && offsets.clone().nth(1).is_some() {
            let message = format!("{} occurs {} times", quote_truncated(query, 80), offsets.count());
            return Err(ErrorCode::AmbiguousTarget.error(message).with_hint("Give index, or more of the text."));
        }
        let offset = offsets.nth(occurrence.unwrap_or(0)).ok_or_else(|| {
            let scope =
                if node.has_unread_content || node.hidden_children > 0 { " in the part that is in view" } else { "" };
            ErrorCode::ElementNotFound.error(format!(
                "{} does not hold {}{scope}",
                describe_node(&node),
                quote_truncated(query, 80)
            ))
        })?;
        let start = text[..offset].chars().count();
        let range = start..start + query.chars().count();
        if self.delivery == Delivery::Foreground {
            self.prepare_operation(target, Operation::SelectText, &NO_KEYS)?;
        }
        self.execute_operation(
            target,
            Operation::SelectText,
            &OperationPayload::Native(NativeAction::SelectText(range.clone())),
        )?;
        self.record_intended_focus(target);
        self.lock_history().selected_text = target.create_handle().map(|handle| (handle, range.clone()));
        Ok(SettleOptions::for_postcondition(Postcondition::Control(node.key, ControlCondition::Selection(range))))
    }

    /// Types `text` by real keys, and returns the target of its last part. With `must_keep_focus`, it stops if a Tab
    /// moves the focus out of `target`.
    pub(super) fn send_text(
        &mut self,
        target: &ResolvedTarget,
        text: &str,
        mode: TextInputMode,
        must_keep_focus: bool,
    ) -> Result<ResolvedTarget> {
        let (total, mut sent_count, mut current) = (text.chars().count(), 0, target.clone());
        let parts = text
            .split_inclusive(KEY_CHARS)
            .flat_map(|part| <[&str; 2]>::from(part.split_at(part.trim_end_matches(KEY_CHARS).len())));
        let mut previous_part = None::<&str>;
        for part in parts.filter(|part| !part.is_empty()) {
            let mut send_part = || {
                // The previous part may have enabled a Send button or moved the focus, which the policy must see.
                // In a sheet, Tab after a cell's text runs no command, wherever it arrives.
                let ends_cell = part == "\t" && is_sheet_focused(&current.snapshot);
                if let Some(previous) = previous_part.filter(|previous| !ends_cell || previous.contains(KEY_CHARS)) {
                    self.follow_focus(
                        &mut current,
                        convert_to_chord(previous).as_ref().map_or(REACTION_TIMEOUT, get_reaction_timeout),
                    )?;
                    let index = target.node().and_then(|node| current.snapshot.find_index(&node.key));
                    if must_keep_focus && previous == "\t" && !(ResolvedTarget { index, ..current.clone() }).has_focus()
                    {
                        return Err(ErrorCode::FocusLost.error("the tab in `value` moved the focus out of the field"));
                    }
                }
                match convert_to_chord(part) {
                    Some(chord) => self.press_chord(&mut current, &chord),
                    None if self.try_native_text(&current, part, mode)? => Ok(()),
                    None => {
                        self.execute_operation(&mut current, Operation::Text(part), &OperationPayload::Text(part, mode))
                    }
                }
            };
            send_part().map_err(|error| add_progress(error, sent_count, total, "characters"))?;
            (sent_count, previous_part) = (sent_count + part.chars().count(), Some(part));
        }
        Ok(current)
    }

    /// The first character typed into a list may open a field, which drops or overwrites keys until it is ready. Sends
    /// that character alone, and returns the target and the text that remain.
    fn open_type_ahead_field<'t>(
        &mut self,
        target: &ResolvedTarget,
        text: &'t str,
        mode: TextInputMode,
    ) -> Result<(ResolvedTarget, &'t str)> {
        let receiver =
            target.index.or(target.snapshot.tree.find_focused_index()).map(|index| target.snapshot.node(index));
        let is_list = |node: &Node| node.role.is_item() || matches!(node.role, Role::List | Role::Table | Role::Tree);
        let has_sheet = target.snapshot.nodes().iter().any(Node::is_sheet_cell);
        let (first, remaining) = text.split_at(text.chars().next().map_or(0, char::len_utf8));
        if !receiver.is_some_and(is_list) || has_sheet || remaining.is_empty() || first.contains(KEY_CHARS) {
            return Ok((target.clone(), text));
        }
        let mut current = self.send_text(target, first, mode, false)?;
        // One reaction shows the field, and a second one may move the focus or the selection.
        self.follow_focus(&mut current, REACTION_TIMEOUT)?;
        self.follow_focus(&mut current, REACTION_TIMEOUT)?;
        Ok((current, remaining))
    }

    /// Fails for a named target that accepts no text, and while pressed modifiers would turn text into shortcuts.
    pub(super) fn check_editable(&self, target: &ResolvedTarget) -> Result<()> {
        if self.dispatcher.list_pressed_modifiers().any(|modifier| modifier != NamedKey::Shift) {
            return Err(
                create_argument_error("text cannot be typed while a modifier is held").with_hint("Use key_up first.")
            );
        }
        let Some(node) = target.accessible_node() else { return Ok(()) };
        let may_accept_keys =
            matches!(node.role, Role::Cell | Role::Canvas | Role::Document | Role::ComboBox | Role::Terminal)
                || (target.point.is_some() && !node.is_interactive());
        if may_accept_keys || (node.accepts_text() && (!node.is(NodeState::ReadOnly) || node.is(NodeState::Disabled))) {
            return Ok(());
        }
        let error = ErrorCode::NotEditable.error(format!("{} takes no text", describe_node(node)));
        Err(match node.role == Role::TextBox {
            true => {
                error.with_hint("It is read-only. If a click on it opens a calendar, use set_value with an ISO date.")
            }
            false => error,
        })
    }

    /// Expects `text` in place of the selection of `target`. `None` if its value cannot be read.
    fn create_insertion_postcondition(&self, target: &ResolvedTarget, text: &str) -> Result<Option<Postcondition>> {
        let Some(node) = target.node() else { return Ok(None) };
        let details = self.reader.trees.read_details(target.window(), &node.key)?;
        let Some(previous) = &details.node.value else { return Ok(None) };
        let replaced = self.compute_replaced_range(target, &details);
        let mut expected =
            ExpectedValue { previous_number: self.read_spin_number(target)?, ..ExpectedValue::new(target, text) };
        if let Some(length) = details.node.value_length {
            (expected.prefix_length, expected.suffix_length) = (replaced.start, length.saturating_sub(replaced.end));
        } else {
            expected.text = previous
                .chars()
                .take(replaced.start)
                .chain(text.chars())
                .chain(previous.chars().skip(replaced.end))
                .collect();
            expected.insertion = Some((text.into(), previous.clone()));
        }
        Ok(Some(Postcondition::Control(node.key.clone(), ControlCondition::Value(expected))))
    }

    /// Targets the focused field. An inactive window may not report its focus until it is activated.
    fn retarget_to_focus(
        &mut self,
        target: &mut ResolvedTarget,
        operation: Operation,
        payload: &OperationPayload,
    ) -> Result<()> {
        let snapshot = target.snapshot.clone();
        if snapshot.tree.find_focused_index().is_none() {
            let fields: Vec<usize> =
                (0..snapshot.nodes().len()).filter(|&index| snapshot.node(index).accepts_text()).collect();
            if let (&[only], Delivery::Background) = (&fields[..], self.delivery) {
                target.index = Some(only);
                return Ok(());
            }
            if !snapshot.window.focused {
                self.prepare_operation(target, operation, payload)?;
            }
        }
        let is_writable = |node: &Node| node.accepts_text() && !node.is(NodeState::ReadOnly) && node.role != Role::Cell;
        target.index =
            target.snapshot.tree.find_focused_index().filter(|&index| is_writable(target.snapshot.node(index)));
        Ok(())
    }

    /// Targets the paragraph that contains `query`, since a word processor's document has its text only in those.
    fn retarget_to_paragraph(&self, target: &mut ResolvedTarget, query: &str) -> Result<()> {
        let snapshot = target.snapshot.clone();
        let contains_query =
            |index: &usize| snapshot.node(*index).value.as_deref().is_some_and(|value| value.contains(query));
        let Some(document) =
            target.index.filter(|index| snapshot.node(*index).role == Role::Document && !contains_query(index))
        else {
            return Ok(());
        };
        let paragraphs = snapshot.subtree(document).filter(|&index| snapshot.node(index).accepts_text());
        match paragraphs.filter(contains_query).collect::<Vec<_>>()[..] {
            [] => {}
            [paragraph] => target.index = Some(paragraph),
            ref several => {
                let error = ErrorCode::AmbiguousTarget.error(format!(
                    "{} paragraphs hold {}",
                    several.len(),
                    quote_truncated(query, 80)
                ));
                return Err(self.locator.attach_candidates(&snapshot, several, error.with_hint("Give one's ref.")));
            }
        }
        Ok(())
    }
}

/// Targets the text box inside a combo box or spin button, if it has one.
pub fn retarget_to_inner_field(target: &mut ResolvedTarget) {
    let snapshot = &target.snapshot;
    if let Some(index) =
        target.index.filter(|&index| matches!(snapshot.node(index).role, Role::ComboBox | Role::SpinButton))
    {
        target.index =
            snapshot.subtree(index).skip(1).find(|&inner| snapshot.node(inner).role == Role::TextBox).or(Some(index));
    }
}

/// Evidence that untargeted text went to a control that usually ignores it.
fn describe_unsuitable_focus(target: &ResolvedTarget) -> Option<Postcondition> {
    use Role::*;
    let focused = target.snapshot.node(target.snapshot.tree.find_focused_index().filter(|_| !target.is_specific())?);
    let evidence = format!("the focus was on {}, which is not a text field", describe_node(focused));
    matches!(focused.role, Tab | TabList | Button | CheckBox | Radio | Link)
        .then_some(Postcondition::Observed(Verification::Inconclusive(evidence)))
}

fn convert_to_chord(part: &str) -> Option<Chord> {
    match part {
        "\n" => Some(NamedKey::Return.into()),
        "\t" => Some(NamedKey::Tab.into()),
        _ => None,
    }
}
