//! Reads a date or time back from the sections of its editor.

use deskhand_core::text::quote_truncated;
use deskhand_core::{Node, NodeKey, Result};

use super::date_time::{DatePart, DateTimeValue, parse_day_period, split_month, split_sections};
use super::postcondition::Verification;
use crate::desktop::WindowRef;
use crate::snapshot::TreeReader;

#[derive(Clone)]
pub enum ExpectedDate {
    /// The number of each section control, or `None` for an empty one.
    Controls(Vec<(DatePart, NodeKey, Option<u32>)>),
    /// The value that the editor's text must denote, with its date in `order`.
    Text { order: [DatePart; 3], date: DateTimeValue },
    /// The year, month and day that were clicked in a calendar. The field's text has an unknown format.
    Picked { date: [u32; 3], previous_text: String },
}

impl ExpectedDate {
    pub fn verify(&self, trees: &TreeReader, window: &WindowRef, editor: &Node) -> Result<Verification> {
        let text = editor.value.as_deref().unwrap_or_default();
        // Each part, with its expected and its actual number.
        let (mut numbers, mut hides_century) = (Vec::new(), false);
        match self {
            Self::Picked { date, previous_text } => return Ok(verify_picked_date(*date, previous_text, text)),
            Self::Controls(sections) => {
                for (part, key, expected) in sections {
                    numbers.push((*part, *expected, read_section_number(trees, window, key, *part)?));
                }
            }
            Self::Text { order, date } => {
                let Some(sections) = split_sections(text, *order) else {
                    return Ok(Verification::Failed(format!("found {}", quote_truncated(text, 60))));
                };
                let is_twelve_hour = sections.iter().any(|section| section.part == DatePart::DayPeriod);
                for section in sections {
                    let is_short_year = section.part == DatePart::Year && section.text.len() <= 2;
                    let expected = date.get_number(section.part, is_twelve_hour);
                    let expected = expected.map(|number| if is_short_year { number % 100 } else { number });
                    numbers.push((section.part, expected, Some(section.number)));
                    hides_century |= is_short_year;
                }
            }
        }
        let format = |part, number| match (part, number) {
            (_, None) => format!("no {part}"),
            (DatePart::DayPeriod, Some(index)) => if index == 0 { "AM" } else { "PM" }.into(),
            (_, Some(number)) => format!("{part} {number}"),
        };
        let actual: Vec<String> = numbers.iter().map(|&(part, _, actual)| format(part, actual)).collect();
        let actual = actual.join(", ");
        Ok(match numbers.iter().find(|(_, expected, actual)| expected != actual) {
            Some(&(part, expected, _)) => {
                Verification::Failed(format!("expected {}, found {actual}", format(part, expected)))
            }
            None if hides_century => {
                Verification::Inconclusive(format!("it has {actual}, and does not show the century"))
            }
            None => Verification::Passed(format!("it has {actual}")),
        })
    }
}

fn verify_picked_date([year, month, day]: [u32; 3], previous_text: &str, text: &str) -> Verification {
    let (named_month, numbers) = split_month(text);
    let is_year = |number: u32| number == year || number == year % 100;
    let (is_match, is_ambiguous) = match (named_month, &numbers[..]) {
        (Some(named), &[first, second, ..]) => {
            (named == month && ((first == day && is_year(second)) || (is_year(first) && second == day)), false)
        }
        (None, &[first, second, third, ..]) => {
            let is_year_last = is_year(third) && [(day, month), (month, day)].contains(&(first, second));
            (
                is_year_last || (is_year(first) && (second, third) == (month, day)),
                is_year_last && day <= 12 && day != month,
            )
        }
        _ => (false, !text.is_empty()),
    };
    let quoted = quote_truncated(text, 60);
    match (is_match, is_ambiguous) {
        (true, _) if !is_ambiguous || text != previous_text => Verification::Passed(format!("it reads {quoted}")),
        (_, true) => Verification::Inconclusive(format!("the day was clicked, and the field reads {quoted}")),
        _ => Verification::Failed(format!("expected {year}-{month:02}-{day:02}, found {quoted}")),
    }
}

/// The number in the section control `key`, or `None` while it is empty.
pub fn read_section_number(
    trees: &TreeReader,
    window: &WindowRef,
    key: &NodeKey,
    part: DatePart,
) -> Result<Option<u32>> {
    let details = trees.read_details(window, key)?;
    let text = details.node.value.unwrap_or_default();
    let model_number = details.number.filter(|&number| number >= 1.0).map(|number| number as u32);
    Ok(match part {
        DatePart::DayPeriod => {
            parse_day_period(&text).map(|(index, _)| index).or(model_number.map(|number| number - 1))
        }
        // A month may be shown by its name.
        DatePart::Month => text.trim().parse().ok().or(model_number),
        _ => text.trim().parse().ok(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn picked_date_is_verified_in_any_format() {
        let verify = |previous_text, text| verify_picked_date([2027, 3, 9], previous_text, text).to_bool();
        for text in ["2027-03-09", "09.03.2027", "3/9/27", "March 9, 2027 12:00", "2027年3月9日"] {
            assert_eq!(verify("", text), Some(true), "{text}");
        }
        for text in ["", "2027-09-03", "April 9, 2027", "09.03.2028"] {
            assert_eq!(verify("", text), Some(false), "{text}");
        }
        assert_eq!(verify("", "Tomorrow"), None);
        // It may be the 3rd of September, with the clicked day refused.
        assert_eq!(verify("03/09/2027", "03/09/2027"), None);
    }
}
