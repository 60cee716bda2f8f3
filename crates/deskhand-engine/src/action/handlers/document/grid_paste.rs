//! Writes a block of cells to a grid in a web page, which takes it from the clipboard.

use deskhand_core::text::quote_truncated;
use deskhand_core::{ErrorCode, MouseButton, Result, Role};
use deskhand_policy::{CellWrite, Operation};
use jiff::civil::Date;

use crate::action::executor::ActionExecutor;
use crate::action::postcondition::{Postcondition, Verification};
use crate::action::settle::{REACTION_TIMEOUT, SettleOptions};
use crate::action::value_comparison::{Comparison, ValueKind, compare_values};
use crate::api::create_argument_error;
use crate::document::{GridBlock, read_grid_block, split_block};
use crate::locator::ResolvedTarget;
use crate::tree::describe_node;

/// Whether `target` is a cell in a web page that has no field of its own.
pub fn is_page_grid_cell(target: &ResolvedTarget) -> bool {
    let has_field =
        |index| target.snapshot.subtree(index).skip(1).any(|inner| target.snapshot.node(inner).role.is_field());
    target.index.is_some_and(|index| target.snapshot.node(index).role == Role::Cell && !has_field(index))
        && target.find_document().is_some_and(|document| document.url.is_some())
}

impl ActionExecutor<'_> {
    /// Pastes `value`, which has tabs or line breaks, at the cell `target`. The page decides how it converts the text.
    pub(super) fn paste_grid_block(&mut self, target: &mut ResolvedTarget, value: &str) -> Result<SettleOptions> {
        let expected = split_block(value)?;
        let (cell, trees, window) = (super::require_node(target)?, self.reader.trees, target.window().clone());
        let read_block = || -> Result<Option<GridBlock>> {
            let snapshot = trees.read_with_offscreen(&window)?;
            let block = snapshot
                .find_index(&cell.key)
                .and_then(|index| read_grid_block(&snapshot, index, expected.len(), expected[0].len()));
            Ok(block)
        };
        let previous =
            read_block()?.ok_or_else(|| create_argument_error(format!("{} is not in a grid", describe_node(&cell))))?;
        let written = Vec::from_iter(expected.iter().flatten().map(|&text| text.to_owned()));
        let replaced = Vec::from_iter(previous.iter().flatten().map(|text| text.clone().unwrap_or_default()));
        let write = CellWrite { range: &describe_node(&cell), input: value, written: &written, previous: &replaced };
        self.preauthorize(target, Operation::WriteCells(&write), None)?;
        self.run_setup(|executor| executor.click(target, MouseButton::Left, 1, None, &[]))?;
        self.follow_focus(&mut target.clone(), REACTION_TIMEOUT)?;
        self.reader.refresh_target(target)?;
        if !is_page_grid_cell(target) {
            return Err(ErrorCode::NotEditable
                .error(format!("{} opened an editor, which holds one value", describe_node(&cell))));
        }
        let mut latest = None;
        self.paste_block(&mut target.to_window_target(), value, None, || {
            let earlier = std::mem::replace(&mut latest, read_block()?);
            let Some(block) = &latest else { return Ok(true) };
            let is_complete = matches!(compare_block(&expected, block), Verification::Passed(_));
            Ok(is_complete || (*block != previous && earlier == latest))
        })?;
        let verification = match read_block()? {
            Some(block) => compare_block(&expected, &block),
            None => Verification::Inconclusive("the grid was rebuilt, so it could not be read back".into()),
        };
        Ok(SettleOptions::for_postcondition(Postcondition::Observed(verification)))
    }
}

pub(super) fn compare_block(expected: &[Vec<&str>], actual: &GridBlock) -> Verification {
    let mut unverified_count = 0;
    for (index, (expected_text, text)) in expected.iter().flatten().zip(actual.iter().flatten()).enumerate() {
        // A grid displays the result of a formula, and a date in a format of its own.
        let is_converted = |text: &&str| {
            expected_text.starts_with('=') || (text != expected_text && expected_text.parse::<Date>().is_ok())
        };
        let text = text.as_deref().filter(|text| !is_converted(text));
        match text.map(|text| (compare_values(ValueKind::Text, expected_text, text), text)) {
            Some((Comparison::Equal, _)) => {}
            Some((Comparison::Different, text)) => {
                let (line, cell) = (index / expected[0].len() + 1, index % expected[0].len() + 1);
                let [expected_text, text] = [*expected_text, text].map(|text| quote_truncated(text, 60));
                return Verification::Failed(format!(
                    "in cell {cell} of line {line} expected {expected_text}, found {text}"
                ));
            }
            Some((Comparison::Reformatted, _)) | None => unverified_count += 1,
        }
    }
    match unverified_count {
        0 => Verification::Passed(format!("all {} cells were read back", expected.len() * expected[0].len())),
        count => Verification::Inconclusive(format!(
            "{count} of the cells are reformatted, computed or not in the grid's tree"
        )),
    }
}
