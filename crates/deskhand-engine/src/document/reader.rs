//! The document of one window, as its provider serves it. Every text that it returns is redacted.

use deskhand_core::document::{
    CellRange, CellValue, ContentProperties, DocumentLocation, DocumentOutline, DocumentProvider, HiddenCells,
    InputLocale, Selection, SheetRange, TextBlock, Workbook,
};
use deskhand_core::{ErrorCode, IndexedTree, Result};
use deskhand_policy::PolicyEngine;

use super::hidden_cells::{HIDDEN_CONTENT, HIDDEN_FORMULA, mask_rows, mask_text};
use super::{NodeAddress, find_document_root};
use crate::call::CallContext;
use crate::desktop::WindowRef;

pub struct Document<'a> {
    pub outline: DocumentOutline,
    call: &'a CallContext<'a>,
    policy: &'a PolicyEngine,
    window: &'a WindowRef,
    provider: &'a dyn DocumentProvider,
}

impl<'a> Document<'a> {
    /// `None` if no provider can reach a document in `window`.
    pub fn open(call: &'a CallContext<'a>, policy: &'a PolicyEngine, window: &'a WindowRef) -> Result<Option<Self>> {
        let Some(provider) = window.list.connection.find_document_provider(window) else { return Ok(None) };
        policy.check_window(window, &window.list.windows)?;
        match provider.read_outline(window, &call.deadline()) {
            Err(error) if error.code == ErrorCode::NotSupported => {
                tracing::debug!(%error, "the window has no document provider");
                Ok(None)
            }
            outline => Ok(Some(Self { outline: outline?, call, policy, window, provider })),
        }
    }

    pub fn get_workbook(&self) -> Option<&Workbook> {
        if let DocumentOutline::Workbook(workbook) = &self.outline { Some(workbook) } else { None }
    }

    /// The displayed text of each cell, or with `shows_formulas` the formula of each cell that has one.
    pub fn read_rows(&self, range: &SheetRange, shows_formulas: bool) -> Result<Vec<Vec<String>>> {
        let mut rows = self.provider.read_displayed_cells(self.window, range, &self.call.deadline())?;
        rows.iter_mut().flatten().for_each(|text| self.redact(text));
        mask_rows(&mut rows, range.cells, &self.read_hidden_cells(range)?.content, mask_text);
        if shows_formulas {
            for (text, value) in rows.iter_mut().flatten().zip(self.read_values(range)?.into_iter().flatten()) {
                if let CellValue::Formula(formula) = value {
                    *text = formula;
                }
            }
        }
        Ok(rows)
    }

    /// The displayed text of the first cell of `range`.
    pub fn read_first_cell(&self, range: &SheetRange) -> Result<String> {
        let first = range.with_cells(CellRange { last: range.cells.first, ..range.cells });
        Ok(self.read_rows(&first, false)?.into_iter().flatten().next().unwrap_or_default())
    }

    pub fn read_values(&self, range: &SheetRange) -> Result<Vec<Vec<CellValue>>> {
        let mut rows = self.provider.read_stored_cells(self.window, range, &self.call.deadline())?;
        for value in rows.iter_mut().flatten() {
            if let CellValue::Text(text) | CellValue::Formula(text) = value {
                self.redact(text);
            }
        }
        let hidden = self.read_hidden_cells(range)?;
        mask_rows(&mut rows, range.cells, &hidden.formulas, |value| {
            if let CellValue::Formula(formula) = value {
                *formula = HIDDEN_FORMULA.into();
            }
        });
        mask_rows(&mut rows, range.cells, &hidden.content, |value| {
            if *value != CellValue::Empty {
                *value = CellValue::Text(HIDDEN_CONTENT.into());
            }
        });
        Ok(rows)
    }

    /// The parts of `range` that protection hides.
    pub fn read_hidden_cells(&self, range: &SheetRange) -> Result<HiddenCells> {
        let sheets = self.get_workbook().map_or(&[][..], |workbook| &workbook.sheets);
        if !sheets.iter().any(|sheet| sheet.name == range.sheet && sheet.is_protected) {
            return Ok(HiddenCells::default());
        }
        let hidden = self.provider.read_hidden_cells(self.window, Some(&range.sheet), &self.call.deadline())?;
        let clip =
            |ranges: Vec<CellRange>| ranges.into_iter().filter_map(|cells| cells.intersect(range.cells)).collect();
        Ok(HiddenCells { content: clip(hidden.content), formulas: clip(hidden.formulas) })
    }

    pub fn read_input_locale(&self) -> Result<InputLocale> {
        self.provider.read_input_locale(self.window, &self.call.deadline())
    }

    /// Empty for a workbook.
    pub fn read_blocks(&self) -> Result<Vec<TextBlock>> {
        if self.get_workbook().is_some() {
            return Ok(Vec::new());
        }
        let mut blocks = self.provider.read_blocks(self.window, &self.call.deadline())?;
        for block in &mut blocks {
            self.redact(&mut block.text);
            block.runs.iter_mut().for_each(|run| self.redact(&mut run.text));
        }
        Ok(blocks)
    }

    /// The name of a slide denotes its title.
    pub fn read_block(&self, name: &str) -> Result<Option<TextBlock>> {
        let names = [name.to_owned(), format!("{name} title")];
        Ok(self.read_blocks()?.into_iter().find(|block| names.iter().any(|name| block.name.eq_ignore_ascii_case(name))))
    }

    pub fn read_properties(&self, location: &DocumentLocation) -> Result<ContentProperties> {
        let mut properties = self.provider.read_properties(self.window, location, &self.call.deadline())?;
        properties.emphasis.iter_mut().for_each(|(text, _)| self.redact(text));
        if let DocumentLocation::Cells(range) = location
            && !self.read_hidden_cells(range)?.content.is_empty()
        {
            properties.emphasis.clear();
        }
        Ok(properties)
    }

    pub fn read_selection(&self) -> Result<Option<Selection>> {
        let mut selection = self.provider.read_selection(self.window, &self.call.deadline())?;
        if let Some(Selection::Text(text)) = &mut selection {
            self.redact(text);
        }
        Ok(selection)
    }

    /// The cells or the block that the node at `index` shows, if that is certain.
    pub fn locate_node(&self, tree: &IndexedTree, index: usize) -> Result<Option<DocumentLocation>> {
        let node = tree.node(index);
        match NodeAddress::from_key(&node.key) {
            Some(NodeAddress::Cells(range)) => return Ok(Some(DocumentLocation::Cells(range))),
            Some(NodeAddress::Block(name)) => return Ok(Some(DocumentLocation::Block(name))),
            None => {}
        }
        let root = find_document_root(tree).filter(|&root| root != index && tree.subtree(root).contains(&index));
        Ok(match (&self.outline, root) {
            (DocumentOutline::Workbook(workbook), _) => node.cell.filter(|_| node.is_sheet_cell()).map(|position| {
                let sheet = workbook.get_active_sheet().name.clone();
                DocumentLocation::Cells(SheetRange { sheet, cells: CellRange { first: position, last: position } })
            }),
            (_, None) => None,
            (DocumentOutline::Text, _) => {
                let text = node.value.as_ref().unwrap_or(&node.name);
                let mut equal = self.read_blocks()?.into_iter().filter(|block| block.is_displayed_as(text));
                equal.next().filter(|_| equal.next().is_none()).map(|block| DocumentLocation::Block(block.name))
            }
            // The first child is the slide itself, and the shapes follow.
            (DocumentOutline::Presentation { shapes }, Some(root)) => {
                let children = tree.subtree(root).filter(|&child| tree.parent(child) == Some(root));
                let children = Vec::from_iter(
                    children.filter(|&child| NodeAddress::from_key(&tree.node(child).key).is_none()).skip(1),
                );
                // A paragraph stands for its shape only if the shape has no other.
                let is_target =
                    |&shape: &usize| shape == index || (shape + 1 == index && tree.subtree(shape).len() == 2);
                let position = children.iter().position(is_target).filter(|_| children.len() == shapes.len());
                position.and_then(|position| shapes[position].clone()).map(DocumentLocation::Block)
            }
        })
    }

    fn redact(&self, text: &mut String) {
        if let std::borrow::Cow::Owned(redacted) = self.policy.redact_text(text) {
            *text = redacted;
        }
    }
}
