//! The lookup by OCR of a name that no tree has.

use std::sync::Arc;

use deskhand_core::Result;
use deskhand_core::text::quote_truncated;

use super::Locator;
use crate::document::find_document_root;
use crate::recognition;
use crate::snapshot::WindowSnapshot;
use crate::tree::{ElementQuery, is_misread, is_misspelling, may_have_painted_text, retain_if_any_match};

impl Locator<'_> {
    /// Whether OCR may find what the tree of `visible` lacks. In a window that has a tree, a name that is close to that
    /// of a control is a misspelling. A text search has no rows.
    pub fn can_ocr_find(&self, visible: &WindowSnapshot, query: &ElementQuery) -> bool {
        let is_misspelled = |name: &String| visible.nodes().iter().any(|node| is_misspelling(&node.name, name));
        // Around its document, an office app paints only rulers and previews, which take seconds to read.
        let is_office_window = visible.window.list.connection.find_document_provider(&visible.window).is_some();
        let scope = find_document_root(visible)
            .filter(|_| is_office_window)
            .map_or(0..visible.nodes().len(), |document| visible.subtree(document));
        let may_be_painted =
            || may_have_painted_text(visible, scope) && !query.name.as_ref().is_some_and(is_misspelled);
        query.row.is_none() && (!recognition::find_opaque_regions(visible).is_empty() || may_be_painted())
    }

    /// `visible` with its OCR text, and the best matches in that. With `accepts_misread`, the only line that differs
    /// from the name by a misread letter matches too, with a warning.
    pub fn find_by_ocr(
        &self,
        visible: Arc<WindowSnapshot>,
        query: &ElementQuery,
        accepts_misread: bool,
    ) -> Result<(Arc<WindowSnapshot>, Vec<usize>)> {
        if !self.can_ocr_find(&visible, query) {
            return Ok((visible, Vec::new()));
        }
        let (snapshot, mut matches) =
            match recognition::find_text_in_window(&self.reader.recognizer, &visible, query, true) {
                Err(error) if !recognition::find_opaque_regions(&visible).is_empty() => return Err(error),
                result => result.unwrap_or((visible, Vec::new())),
            };
        matches.retain(recognition::TextSearchMatch::is_actionable);
        let best = matches.iter().take_while(|found| found.score == matches[0].score);
        let mut indices: Vec<usize> = best.filter_map(|found| found.find_index(&snapshot)).collect();
        retain_if_any_match(&mut indices, |&index| snapshot.node(index).is_interactive());
        if let Some(name) = query.name.as_deref().filter(|_| indices.is_empty() && accepts_misread) {
            let lines = recognition::list_ocr_lines(&snapshot);
            if let [line] = lines.filter(|&line| is_misread(&snapshot.node(line).name, name)).collect::<Vec<_>>()[..] {
                let [read, name] = [&snapshot.node(line).name, name].map(|text| quote_truncated(text, 80));
                self.call.add_warning(format!("OCR read {read}, which was taken for {name}"));
                indices.push(snapshot.find_owning_control(line));
            }
        }
        Ok((snapshot, indices))
    }
}
