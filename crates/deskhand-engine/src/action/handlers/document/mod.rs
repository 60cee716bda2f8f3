//! Writes and selections that go through the document API of an app.

mod cell_paste;
mod grid_paste;
mod name_box_grid;

use std::sync::Arc;

use deskhand_core::document::{
    DocumentCommand, DocumentLocation, DocumentOutline, SheetRange, TextBlock, parse_slide_number,
};
use deskhand_core::text::quote_truncated;
use deskhand_core::{Error, ErrorCode, MouseButton, Result, Role};
use deskhand_policy::{CellWrite, Operation};

use super::require_node;
use super::text::KEY_CHARS;
use crate::action::command::ActionCommand;
use crate::action::dispatcher::OperationPayload;
use crate::action::executor::ActionExecutor;
use crate::action::postcondition::Postcondition;
use crate::action::settle::SettleOptions;
use crate::api::Delivery;
use crate::document::{
    Document, NodeAddress, create_block_node, find_document_root, format_for_comparison, plan_cell_write,
};
use crate::locator::ResolvedTarget;
use crate::snapshot::create_stale_ref_error;
use crate::tree::describe_node;

/// Replacing a longer text needs the user's approval.
const MAX_QUOTED_LENGTH: usize = 2000;

impl ActionExecutor<'_> {
    /// `None`, with nothing sent, if `command` is for another handler.
    pub(super) fn run_document_handler(
        &mut self,
        target: &mut ResolvedTarget,
        command: &ActionCommand,
    ) -> Result<Option<SettleOptions>> {
        use ActionCommand::*;
        if matches!(command, SelectText { .. }) && !target.is_specific() {
            target.index = find_document_root(&target.snapshot).or(target.snapshot.tree.find_focused_index());
        }
        if let SetValue(value) = command
            && value.contains(KEY_CHARS)
            && grid_paste::is_page_grid_cell(target)
        {
            return self.paste_grid_block(target, value).map(Some);
        }
        let (snapshot, node) = (target.snapshot.clone(), target.node().cloned().unwrap_or_default());
        let is_document_node = NodeAddress::from_key(&node.key).is_some();
        let is_whole_document = target.index.is_none() || target.index == find_document_root(&snapshot);
        let may_apply = match command {
            SetValue(_) => {
                node.is_sheet_cell()
                    || (matches!(node.role, Role::TextBox | Role::Group | Role::Heading)
                        && target.find_document().is_some())
            }
            Select(None) => node.is_sheet_cell(),
            // The document's own search does not cross paragraphs.
            SelectText { text, .. } => is_whole_document && target.point.is_none() && !text.contains('\n'),
            _ => false,
        };
        if !is_document_node && !may_apply {
            return Ok(None);
        }
        let selects_target = matches!(command, Select(None) | Focus | ScrollTo)
            || matches!(command, Click { button: MouseButton::Left, count: 1, modifiers, .. } if modifiers.is_empty());
        let Some(document) = self.reader.trees.open_document(&snapshot.window)? else {
            return match (NodeAddress::from_key(&node.key), command) {
                (Some(NodeAddress::Cells(range)), SetValue(value)) => self.paste_by_name_box(target, &range, value),
                (Some(NodeAddress::Cells(range)), _) if selects_target => self.select_by_name_box(target, range.cells),
                (Some(_), _) => Err(create_unsupported_error(&describe_node(&node))),
                (None, _) => return Ok(None),
            }
            .map(Some);
        };
        let is_text = document.outline == DocumentOutline::Text;
        let location = match (target.index, command) {
            (Some(index), _) if is_document_node || !is_text => document.locate_node(&snapshot, index)?,
            (Some(_), SetValue(_)) => self.locate_paragraph_with_objects(target, &document)?,
            _ => None,
        };
        let (operation, command) = match (command, location) {
            (SetValue(value), Some(DocumentLocation::Cells(range))) => {
                return self.write_cells(target, &document, &range, value);
            }
            (SetValue(value), Some(DocumentLocation::Block(name))) => {
                let block = document.read_block(&name)?.ok_or_else(create_stale_ref_error)?;
                return self.write_block(target, block, value);
            }
            (_, Some(DocumentLocation::Block(name)))
                if selects_target && let Some(number) = parse_slide_number(&name) =>
            {
                (Operation::Point, DocumentCommand::SelectSlide(number))
            }
            (_, Some(DocumentLocation::Cells(range))) if selects_target => {
                (Operation::Point, DocumentCommand::SelectCells(range))
            }
            (Select(None) | ScrollTo, Some(DocumentLocation::Block(name))) if is_text => {
                let text = node.value.as_deref().and_then(|text| text.lines().next()).unwrap_or_default().into();
                (Operation::SelectText, DocumentCommand::SelectText { name, text, occurrence: 0 })
            }
            (SelectText { text, occurrence }, location) if is_text => {
                let mut blocks = document.read_blocks()?;
                blocks.retain(|block| {
                    location.is_none() || location == Some(DocumentLocation::Block(block.name.clone()))
                });
                (Operation::SelectText, plan_text_selection(&blocks, text, *occurrence)?)
            }
            // Only the slide in view has nodes whose text can be selected.
            (SelectText { text, .. }, None)
                if !snapshot
                    .nodes()
                    .iter()
                    .any(|node| node.value.as_ref().is_some_and(|value| value.contains(text)))
                    && let Some(block) = document.read_blocks()?.iter().find(|block| block.text.contains(text)) =>
            {
                let message = format!("{} is in \"{}\", which is not in view", quote_truncated(text, 80), block.name);
                let hint =
                    "Use set_value with that name to replace its text. Or select that name, then use select_text.";
                return Err(ErrorCode::NotSupported.error(message).with_hint(hint));
            }
            _ if is_document_node => return Err(create_unsupported_error(&describe_node(&node))),
            _ => return Ok(None),
        };
        self.execute_document_command(target, operation, command)
    }

    /// The block of the paragraph `target`, if it has objects, which the accessibility API would remove. Any other
    /// paragraph in view is edited through that API, which keeps the caret in it.
    fn locate_paragraph_with_objects(
        &self,
        target: &ResolvedTarget,
        document: &Document,
    ) -> Result<Option<DocumentLocation>> {
        let node = require_node(target)?;
        let text =
            self.reader.trees.read_text(target.window(), &node, 0..node.count_value_chars().max(node.name.len()))?;
        let blocks = Vec::from_iter(document.read_blocks()?.into_iter().filter(|block| block.is_displayed_as(&text)));
        match (&blocks[..], blocks.iter().find(|block| !block.runs.is_empty())) {
            (_, None) => Ok(None),
            ([block], _) if !block.text.contains('\n') => Ok(Some(DocumentLocation::Block(block.name.clone()))),
            (_, Some(block)) => Err(ErrorCode::AmbiguousTarget
                .error(format!("{} may have fields, notes or images, which would be lost", describe_node(&node)))
                .with_hint(format!("Give the name of its block, such as \"{}\".", block.name))),
        }
    }

    fn write_block(
        &mut self,
        target: &mut ResolvedTarget,
        block: TextBlock,
        value: &str,
    ) -> Result<Option<SettleOptions>> {
        // The policy judges the replaced text by the target's value, which a shape in the tree lacks.
        let node = create_block_node(&block);
        let key = node.key.clone();
        target.snapshot = self.reader.trees.insert_document_nodes(&target.snapshot, vec![node]);
        target.index = target.snapshot.find_index(&key);
        let command = DocumentCommand::WriteBlock { name: block.name, text: value.into() };
        let options = self.execute_document_command(target, Operation::SetValue(value), command)?;
        if block.lacks_undo && !block.text.is_empty() {
            let previous = quote_truncated(&block.text, MAX_QUOTED_LENGTH);
            self.call.add_warning(format!("the app cannot undo this write; the previous text was {previous}"));
        }
        Ok(options)
    }

    fn write_cells(
        &mut self,
        target: &mut ResolvedTarget,
        document: &Document,
        start: &SheetRange,
        value: &str,
    ) -> Result<Option<SettleOptions>> {
        let Some(workbook) = document.get_workbook() else { return Ok(None) };
        let (range, rows) = plan_cell_write(workbook, start, value)?;
        let written: Vec<String> = rows.iter().flatten().map(format_for_comparison).collect();
        let previous: Vec<String> = document.read_values(&range)?.iter().flatten().map(format_for_comparison).collect();
        let write = CellWrite { range: &range.to_string(), input: value, written: &written, previous: &previous };
        let command = DocumentCommand::WriteCells { range: range.clone(), rows: rows.clone() };
        let options = match self.execute_document_command(target, Operation::WriteCells(&write), command) {
            Err(error) if error.code == ErrorCode::NotSupported && !error.delivery_uncertain => {
                return match self.delivery {
                    Delivery::Background => Err(error.with_hint("Use delivery auto, which pastes the cells.")),
                    _ => self.paste_cells(target, document, workbook, range, rows).map(Some),
                };
            }
            options => options?,
        };
        if target.node().is_some_and(|node| node.is_sheet_cell()) {
            self.record_intended_focus(target);
        }
        Ok(options)
    }

    fn execute_document_command(
        &mut self,
        target: &mut ResolvedTarget,
        operation: Operation,
        command: DocumentCommand,
    ) -> Result<Option<SettleOptions>> {
        self.execute_operation(target, operation, &OperationPayload::Document(&command))?;
        // The app has finished the command when it replies, so there is no reaction to wait for.
        Ok(Some(SettleOptions {
            postcondition: Some(Postcondition::Document(Arc::new(command))),
            ..SettleOptions::default()
        }))
    }
}

/// The command that selects the only occurrence of `text` in `blocks`, or the one at the index `occurrence`.
fn plan_text_selection(blocks: &[TextBlock], text: &str, occurrence: Option<usize>) -> Result<DocumentCommand> {
    let occurrences: Vec<(&TextBlock, usize)> = blocks
        .iter()
        .flat_map(|block| (0..block.text.matches(text).count()).map(move |index| (block, index)))
        .collect();
    let (quoted, count) = (quote_truncated(text, 80), occurrences.len());
    match occurrences.get(occurrence.unwrap_or(0)) {
        Some(_) if occurrence.is_none() && count > 1 => Err(ErrorCode::AmbiguousTarget
            .error(format!("{quoted} occurs {count} times"))
            .with_hint("Give index, or more of the text.")),
        Some(&(block, occurrence)) => {
            Ok(DocumentCommand::SelectText { name: block.name.clone(), text: text.into(), occurrence })
        }
        None if count == 0 => Err(ErrorCode::ElementNotFound.error(format!("the document does not hold {quoted}"))),
        None => Err(ErrorCode::ElementNotFound.error(format!("`index` is too large: {quoted} occurs {count} times"))),
    }
}

fn create_unsupported_error(description: &str) -> Error {
    ErrorCode::NotSupported
        .error(format!("{description} is document content that this action cannot reach"))
        .with_hint("Use set_value. Or select it, and then use a key or menu.")
}
