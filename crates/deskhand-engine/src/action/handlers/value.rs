//! `set_value`: selects the handler for the kind of control, and has those for spin buttons, sheet cells and text.

use std::path::Path;

use deskhand_core::{ErrorCode, NamedKey, NativeAction, NodeKey, NodeState, Result, Role, TextInputMode};
use deskhand_policy::Operation;

use super::date::{is_date_spin_button, list_section_controls};
use super::date_picker::parse_picker_date;
use super::drop_down::find_drop_down;
use super::editor::needs_paste;
use super::file::{find_file_button, is_chooser};
use super::require_node;
use super::text::{KEY_CHARS, retarget_to_inner_field};
use super::visual_form::is_painted;
use crate::action::executor::ActionExecutor;
use crate::action::postcondition::{ControlCondition, ExpectedValue, Postcondition};
use crate::action::settle::{REACTION_TIMEOUT, STATE_CHANGE_TIMEOUT, SettleOptions};
use crate::action::value_comparison::Quantity;
use crate::api::{Delivery, create_argument_error};
use crate::locator::ResolvedTarget;
use crate::tree::describe_node;

impl ActionExecutor<'_> {
    pub(super) fn set_value(&mut self, target: &mut ResolvedTarget, value: &str) -> Result<SettleOptions> {
        retarget_to_inner_field(target);
        if Path::new(value).is_absolute() {
            if is_chooser(target, value) {
                return self.choose_file(&target.window().clone(), value);
            } else if let Some(mut button) = find_file_button(target) {
                return self.set_file_input(&mut button, value);
            }
        }
        self.preauthorize(target, Operation::SetValue(value), None)?;
        if !list_section_controls(target).is_empty() {
            return self.set_section_controls(target, value);
        }
        if let Some(date) = parse_picker_date(target, value)
            && let Some(options) = self.pick_date(target, date)?
        {
            return Ok(options);
        }
        if let Some(options) = self.pick_in_calendar(target, value)? {
            return Ok(options);
        }
        let node = target.node().cloned().unwrap_or_default();
        match (node.role, value.to_lowercase().parse::<bool>()) {
            _ if is_date_spin_button(target, value) => return self.set_text_sections(target, value),
            _ if find_drop_down(target).is_some() => return self.select_option(target, Some(value)),
            (Role::ComboBox, _) if !node.is(NodeState::Editable) => return self.select_option(target, Some(value)),
            (Role::List | Role::TabList, _) => return self.select_option(target, Some(value)),
            (Role::CheckBox | Role::Switch | Role::Radio, Ok(is_checked)) => {
                return self.set_checked(target, is_checked);
            }
            (Role::Slider | Role::ScrollBar, _) => return self.set_slider_value(target, value),
            (Role::TreeItem, _) => {}
            _ => self.check_editable(target)?,
        }
        if self.detect_hidden_input(target)? {
            return self.set_editor_text(target, value);
        }
        if !node.is(NodeState::Multiline) && node.role != Role::Document && !is_painted(target) {
            check_single_line(target, value)?;
        }
        match target.find_enclosing_field(Role::SpinButton) {
            Some(spin_button) => self.set_spin_button_value(target, spin_button, value),
            None if node.is_sheet_cell() || (node.role == Role::Cell && node.is(NodeState::Editable)) => {
                self.set_cell_value(target, value)
            }
            None if matches!(node.role, Role::Cell | Role::TreeItem) => self.edit_cell(target, value),
            None if is_painted(target) => self.set_painted_text(target, value),
            None => {
                let options = expect_value(target, ExpectedValue::new(target, value));
                self.replace_text(target, value).map(|typed_char_count| SettleOptions { typed_char_count, ..options })
            }
        }
    }

    /// The spin button that owns `target`, and the number in its model.
    pub(super) fn read_spin_number(&self, target: &ResolvedTarget) -> Result<Option<(NodeKey, f64)>> {
        let Some(key) =
            target.find_enclosing_field(Role::SpinButton).and_then(|spin_button| Some(spin_button.node()?.key.clone()))
        else {
            return Ok(None);
        };
        Ok(self.reader.trees.read_details(target.window(), &key)?.number.map(|number| (key, number)))
    }

    /// `target` is the spin button itself, or the text box inside it.
    fn set_spin_button_value(
        &mut self,
        target: &mut ResolvedTarget,
        mut spin_button: ResolvedTarget,
        value: &str,
    ) -> Result<SettleOptions> {
        let (current, number) =
            (target.node().and_then(|node| node.value.clone()).unwrap_or_default(), parse_number(target, value));
        let mut expected = ExpectedValue::new(target, value);
        if let Some(number) = number
            && self.try_native_action(&mut spin_button, Operation::SetValue(value), NativeAction::SetNumber(number))?
        {
            self.record_intended_focus(target);
            // A page receives the number as typed text.
            self.step_if_ignored(target, &current, Some(number).filter(|_| target.is_in_page()))?;
            return Ok(expect_value(target, expected));
        }
        // A field drops a decimal separator that its locale does not use, which changes the number.
        let text = match (number, Quantity::parse(&current).is_some_and(|shown| shown.has_decimal_comma)) {
            (Some(number), true) => number.to_string().replace('.', ","),
            (Some(number), false) => number.to_string(),
            (None, _) => value.into(),
        };
        expected.previous_number = self.read_spin_number(target)?;
        let options = expect_value(target, expected);
        self.replace_text(target, &text)?;
        if self.delivery != Delivery::Background {
            self.step_if_ignored(target, &current, number)?;
            self.commit_by_tab(target)?;
        }
        Ok(options)
    }

    /// Steps the spin button `target` to `number`, if it has ignored typed digits and still shows `previous`.
    fn step_if_ignored(&mut self, target: &mut ResolvedTarget, previous: &str, number: Option<f64>) -> Result<()> {
        let key = require_node(target)?.key;
        let has_changed = || {
            let details = self.reader.trees.read_details(target.window(), &key).ok();
            Ok(details.is_none_or(|details| details.node.value.as_deref() != Some(previous)).then_some(()))
        };
        if let Some((number, shown)) = number.zip(Quantity::parse(previous))
            && number != shown.number
            && self.call.deadline().poll_until(STATE_CHANGE_TIMEOUT, has_changed)?.is_none()
        {
            self.step_spin_button(target, number)?;
        }
        Ok(())
    }

    /// Toolkits validate and clamp the text of a field when the focus leaves it.
    pub(super) fn commit_by_tab(&mut self, target: &ResolvedTarget) -> Result<()> {
        let (mut current, field) = (target.clone(), target.create_handle());
        self.follow_focus(&mut current, REACTION_TIMEOUT)?;
        current.index = field.as_ref().and_then(|field| current.snapshot.find_element(field));
        self.press_chord(&mut current, &NamedKey::Tab.into())?;
        let has_left = || self.reader.refresh_target(&mut current).map(|()| (!current.has_focus()).then_some(()));
        self.call.deadline().poll_until(STATE_CHANGE_TIMEOUT, has_left)?;
        self.lock_history().intended_focus = field;
        Ok(())
    }

    fn set_cell_value(&mut self, target: &mut ResolvedTarget, value: &str) -> Result<SettleOptions> {
        // In a sheet, a leading apostrophe forces text, and a formula's cell shows its result.
        let is_sheet_cell = target.node().is_some_and(|node| node.is_sheet_cell());
        let literal = value.strip_prefix('\'').filter(|_| is_sheet_cell).unwrap_or(value);
        let options = match value.starts_with('=') {
            true => SettleOptions::for_postcondition(None),
            false => expect_value(target, ExpectedValue::new(target, literal)),
        };
        // A cell may show the value and yet hold a formula, so it is always written. Typing over a cell replaces it.
        if self.try_native_action(target, Operation::SetValue(value), NativeAction::SetText(value.into()))? {
            self.record_intended_focus(target);
        } else if value.is_empty() {
            self.press_chord(target, &NamedKey::Delete.into())?;
        } else {
            self.send_text(target, &format!("{value}\n"), TextInputMode::Unicode, false)?;
        }
        Ok(options)
    }

    /// Replaces the text of `target`, and returns how many characters were sent as real keys.
    pub(super) fn replace_text(&mut self, target: &mut ResolvedTarget, value: &str) -> Result<usize> {
        let node = target.node().cloned().unwrap_or_default();
        let already_holds = node.value_length.is_none() && node.value.as_deref() == Some(value);
        if already_holds
            || self.try_native_action(target, Operation::SetValue(value), NativeAction::SetText(value.into()))?
        {
            self.record_intended_focus(target);
            return Ok(0);
        }
        // Select-all in a container selects whatever has the focus inside it, such as a list of slides.
        let is_container =
            target.point.is_none() && target.index.is_some_and(|index| target.snapshot.subtree(index).len() > 1);
        if target.accessible_node().is_some() && is_container && !node.accepts_text() && node.role != Role::ComboBox {
            return Err(ErrorCode::NotEditable
                .error(format!("{} has no value to set", describe_node(&node)))
                .with_hint("Target a text field inside it."));
        }
        let is_editor = node.role == Role::TextBox && node.is(NodeState::Multiline) && node.value.is_some();
        if is_editor && needs_paste(value) && self.paste_over_text(target, value)? {
            return Ok(0);
        }
        if value.contains('\t') && target.is_in_page() {
            let message = format!("`value` has a tab, which would move the focus out of {}", describe_node(&node));
            return Err(create_argument_error(message)
                .with_hint("Use spaces, or write the text to the clipboard and paste it."));
        }
        if node.value.as_deref() != Some("") {
            self.press_chord(target, &"cmd+a".parse()?)?;
        }
        if value.is_empty() {
            self.press_chord(target, &NamedKey::Backspace.into())?;
        } else {
            self.send_text(target, value, TextInputMode::Unicode, true)?;
            if is_editor {
                self.correct_typed_text(target, value)?;
            } else if ExpectedValue::new(target, value).may_autocomplete {
                self.dismiss_completion(target, value)?;
            }
        }
        Ok(value.chars().count())
    }
}

pub fn check_single_line(target: &ResolvedTarget, value: &str) -> Result<()> {
    if !value.contains(KEY_CHARS) {
        return Ok(());
    }
    let field = describe_node(&target.node().cloned().unwrap_or_default());
    Err(create_argument_error(format!("`value` has a line break or tab, but {field} holds one line"))
        .with_hint("Use type, which sends them as keys."))
}

pub fn expect_value(target: &ResolvedTarget, expected: ExpectedValue) -> SettleOptions {
    SettleOptions::for_postcondition(
        target
            .accessible_node()
            .map(|node| Postcondition::Control(node.key.clone(), ControlCondition::Value(expected))),
    )
}

/// The number in `value`, unless its unit differs from the one that `target` shows.
pub fn parse_number(target: &ResolvedTarget, value: &str) -> Option<f64> {
    let shown = target.node().and_then(|node| Quantity::parse(node.value.as_deref()?));
    let quantity = Quantity::parse(value)
        .filter(|quantity| quantity.unit.is_empty() || shown.is_some_and(|shown| shown.unit == quantity.unit));
    quantity.map(|quantity| quantity.number).or(value.trim().parse().ok()).filter(|number: &f64| number.is_finite())
}
