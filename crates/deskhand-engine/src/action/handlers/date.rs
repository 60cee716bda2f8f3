//! Date and time editors. Their sections are either controls of their own, as in browsers, or ranges of one text.

use deskhand_core::text::quote_truncated;
use deskhand_core::{ErrorCode, NamedKey, NativeAction, Node, Result, Role, TextInputMode};
use deskhand_policy::Operation;

use super::require_node;
use crate::action::date_condition::{ExpectedDate, read_section_number};
use crate::action::date_time::{
    DAY_MONTH_YEAR, DatePart, DateTimeValue, TextSection, YEAR_MONTH_DAY, infer_date_order, parse_day_period,
    split_sections,
};
use crate::action::dispatcher::OperationPayload;
use crate::action::executor::ActionExecutor;
use crate::action::operation::NO_KEYS;
use crate::action::postcondition::{ControlCondition, Postcondition};
use crate::action::settle::SettleOptions;
use crate::api::create_argument_error;
use crate::locator::ResolvedTarget;
use crate::tree::describe_node;

/// The largest subtree that is one editor, with its separators and its button.
const MAX_EDITOR_NODES: usize = 30;

/// The controls that edit one part each of the date or time in `editor`. Empty for any other control.
pub fn list_section_controls(editor: &ResolvedTarget) -> Vec<(DatePart, ResolvedTarget)> {
    let (snapshot, label) = (&editor.snapshot, editor.node().map_or("", |node| &node.name));
    let subtree = editor.index.map(|index| snapshot.subtree(index)).filter(|nodes| nodes.len() <= MAX_EDITOR_NODES);
    let fields = subtree.unwrap_or_default().skip(1).filter(|&index| snapshot.node(index).role.is_field());
    let sections = fields.map(|index| {
        let name = &snapshot.node(index).name;
        let own_name = name.strip_suffix(label).or(name.strip_prefix(label)).filter(|rest| !rest.is_empty());
        Some((
            DatePart::from_section_name(own_name.unwrap_or(name))?,
            ResolvedTarget::at_control(snapshot.clone(), index),
        ))
    });
    let mut sections = sections.collect::<Option<Vec<_>>>().filter(|sections| sections.len() > 1).unwrap_or_default();
    sections.sort_by_key(|(part, _)| *part);
    sections
}

/// Whether `target` is a spin button that shows a date or time, and `value` is meant as one in ISO form.
pub fn is_date_spin_button(target: &ResolvedTarget, value: &str) -> bool {
    let text = target.node().and_then(|node| node.value.as_deref()).unwrap_or_default();
    target.find_enclosing_field(Role::SpinButton).is_some()
        && split_sections(text, YEAR_MONTH_DAY).is_some()
        && DateTimeValue::parse(value).is_some()
}

impl ActionExecutor<'_> {
    /// An empty `value` clears the editor.
    pub(super) fn set_section_controls(&mut self, editor: &mut ResolvedTarget, value: &str) -> Result<SettleOptions> {
        let (node, sections) = (require_node(editor)?, list_section_controls(editor));
        let parts: Vec<DatePart> = sections.iter().map(|(part, _)| *part).collect();
        let date = (!value.is_empty()).then(|| parse_date(&node, value, &parts)).transpose()?;
        let (is_twelve_hour, mut expected) = (parts.contains(&DatePart::DayPeriod), Vec::new());
        for (part, mut section) in sections {
            self.reader.refresh_target(&mut section)?;
            let number = date.as_ref().and_then(|date| date.get_number(part, is_twelve_hour));
            let key = require_node(&section)?.key;
            match number {
                _ if read_section_number(&self.reader.trees, section.window(), &key, part)? == number => {}
                None => self.press_chord(&mut section, &NamedKey::Backspace.into())?,
                Some(_) if part == DatePart::DayPeriod => self.cycle_day_period(&mut section, number)?,
                Some(number) => self.type_section(&section, &format_number(number, part == DatePart::Year))?,
            }
            expected.push((part, key, number));
        }
        Ok(expect_date(node, ExpectedDate::Controls(expected)))
    }

    pub(super) fn set_text_sections(&mut self, editor: &mut ResolvedTarget, value: &str) -> Result<SettleOptions> {
        let node = require_node(editor)?;
        let parts: Vec<DatePart> = read_sections(editor, YEAR_MONTH_DAY)?.iter().map(|section| section.part).collect();
        let date = parse_date(&node, value, &parts)?;
        self.prepare_operation(editor, Operation::SetValue(value), &NO_KEYS)?;
        let order = self.determine_date_order(editor)?;
        let mut parts: Vec<DatePart> = read_sections(editor, order)?.iter().map(|section| section.part).collect();
        parts.sort();
        for &part in &parts {
            let Some(section) = read_sections(editor, order)?.into_iter().find(|section| section.part == part) else {
                continue;
            };
            let number = date.get_number(part, parts.contains(&DatePart::DayPeriod)).unwrap_or(section.number);
            let text = match parse_day_period(&section.text) {
                Some((_, words)) => words[number as usize].to_uppercase(),
                None if part == DatePart::Year && section.text.len() == 4 => format_number(number, true),
                None => format_number(number % 100, false),
            };
            if number != section.number && text != section.text {
                self.select_section(editor, &section)?;
                if section.is_month_name() {
                    // The arrow keys need no name in the editor's language.
                    let key = if number > section.number { NamedKey::Up } else { NamedKey::Down };
                    self.send_key(editor, &key.into(), None, number.abs_diff(section.number), None)?;
                } else {
                    self.type_section(editor, &text)?;
                }
                self.wait_for_stable_value(editor)?;
            }
        }
        // Return would also press the default button. Tab commits only when it leaves the last section.
        if let Some(last) = read_sections(editor, order)?.last() {
            self.select_section(editor, last)?;
        }
        self.commit_by_tab(editor)?;
        Ok(expect_date(node, ExpectedDate::Text { order, date }))
    }

    /// A date such as 01/02/2003 does not show its order, so sections are incremented until one exceeds 12.
    fn determine_date_order(&mut self, editor: &mut ResolvedTarget) -> Result<[DatePart; 3]> {
        let initial = require_node(editor)?.value.unwrap_or_default();
        // After 32 increments, a first section with a year of two digits would have exceeded 31.
        for (part, minimum) in [(DatePart::Day, 13), (DatePart::Month, 13), (DatePart::Day, 32)] {
            if let Some(order) = infer_date_order(&require_node(editor)?.value.unwrap_or_default()) {
                return Ok(order);
            }
            let sections = read_sections(editor, DAY_MONTH_YEAR)?;
            let Some(section) = sections.iter().find(|section| section.part == part) else { break };
            let exceeds_months = sections.iter().any(|section| section.part == DatePart::Day && section.number > 12);
            if exceeds_months != (minimum == 32) {
                continue;
            }
            self.select_section(editor, section)?;
            self.send_key(editor, &NamedKey::Up.into(), None, minimum - section.number, None)?;
            self.wait_for_stable_value(editor)?;
            if minimum == 32 {
                return Ok(infer_date_order(&require_node(editor)?.value.unwrap_or_default()).unwrap_or(DAY_MONTH_YEAR));
            }
        }
        let message = format!("the order of day and month in {} cannot be determined", quote_truncated(&initial, 40));
        infer_date_order(&require_node(editor)?.value.unwrap_or_default()).ok_or_else(|| {
            ErrorCode::NotSupported.error(message).with_hint("Check its value, and give it in the format shown.")
        })
    }

    fn select_section(&mut self, editor: &mut ResolvedTarget, section: &TextSection) -> Result<()> {
        self.prepare_operation(editor, Operation::SelectText, &NO_KEYS)?;
        let payload = OperationPayload::Native(NativeAction::SelectText(section.range.clone()));
        self.execute_setup_operation(editor, Operation::SelectText, &payload)
    }

    fn type_section(&mut self, section: &ResolvedTarget, text: &str) -> Result<()> {
        let window = self.send_text(section, text, TextInputMode::Unicode, false)?.window().clone();
        window.desktop().changes.wait_for_input_processed(&window, &self.call.deadline())
    }

    /// The word for AM or PM depends on the locale, but Up always steps through both.
    fn cycle_day_period(&mut self, section: &mut ResolvedTarget, expected: Option<u32>) -> Result<()> {
        let key = require_node(section)?.key;
        for _ in 0..2 {
            self.press_chord(section, &NamedKey::Up.into())?;
            self.wait_for_stable_value(section)?;
            if read_section_number(&self.reader.trees, section.window(), &key, DatePart::DayPeriod)? == expected {
                break;
            }
        }
        Ok(())
    }
}

fn read_sections(editor: &ResolvedTarget, order: [DatePart; 3]) -> Result<Vec<TextSection>> {
    let text = require_node(editor)?.value.unwrap_or_default();
    split_sections(&text, order).ok_or_else(|| {
        ErrorCode::VerifyFailed
            .error(format!("the editor shows {}, which is no date or time", quote_truncated(&text, 40)))
    })
}

/// `value`, if it has exactly the `parts` of `editor`.
fn parse_date(editor: &Node, value: &str, parts: &[DatePart]) -> Result<DateTimeValue> {
    let pieces = [
        (DatePart::Year, "2027"),
        (DatePart::Month, "-03"),
        (DatePart::Day, "-09"),
        (DatePart::Week, "-W10"),
        (DatePart::Hour, "T14:30"),
    ];
    let example: String = pieces.iter().filter(|(part, _)| parts.contains(part)).map(|(_, piece)| *piece).collect();
    let fits = |date: &DateTimeValue| {
        date.find_lost_part(parts).is_none() && parts.iter().all(|&part| date.get_number(part, false).is_some())
    };
    DateTimeValue::parse(value).filter(fits).ok_or_else(|| {
        let (editor, example) = (describe_node(editor), example.trim_start_matches('T'));
        create_argument_error(format!("`value` for {editor} must be a valid ISO value of the form {example}"))
    })
}

/// A section that receives all its digits does not wait for more.
fn format_number(number: u32, is_full_year: bool) -> String {
    format!("{number:0width$}", width = if is_full_year { 4 } else { 2 })
}

fn expect_date(editor: Node, expected: ExpectedDate) -> SettleOptions {
    SettleOptions::for_postcondition(Postcondition::Control(editor.key, ControlCondition::Date(expected)))
}
