//! The OCR result for one region of a window, screen or file, and its nodes.

use deskhand_core::{Deadline, ImageRect, Node, NodeState, NodeStates, Result, Role, WindowRect};
use deskhand_vision::{OcrMode, OcrResult, TextLine, TextRecognizer, find_outlines};

use super::{VisualElement, VisualElementKind};
use crate::capture::{CropTransform, Screenshot};

const MAX_UNLABELED_SHAPES: usize = 80;
/// More adjoining fields of one size than this are the cells of a grid.
const MAX_EQUAL_FIELDS: usize = 8;

/// Icons, rulers and thumbnails are read as text with less confidence than this.
const TEXT_CONFIDENCE: f32 = 0.8;
const SHORT_TEXT_CONFIDENCE: f32 = 0.9;
const CJK_WORD_CONFIDENCE: f32 = 0.97;

fn count_cjk_chars(line: &TextLine) -> usize {
    line.text.chars().filter(|&character| character >= '\u{2e80}').count()
}

/// Whether `line` may be a misread graphic. Many icons resemble a Chinese character, which is implausible in a region
/// without Chinese words. A lone digit has a low confidence even when it is right.
fn is_uncertain(line: &TextLine, has_cjk_words: bool) -> bool {
    let min_confidence = match line.character_count() {
        _ if line.text.chars().all(|character| character.is_ascii_digit()) => return false,
        _ if count_cjk_chars(line) > 0 && !has_cjk_words => CJK_WORD_CONFIDENCE,
        ..=2 => SHORT_TEXT_CONFIDENCE,
        _ => TEXT_CONFIDENCE,
    };
    line.confidence < min_confidence
}

/// Splits `line` at the sides of the cells that it crosses. OCR joins the texts of adjacent cells.
fn split_into_cells(line: TextLine, outlines: &[ImageRect]) -> Vec<TextLine> {
    let bounds = line.bounds;
    let is_cell = |outline: &&ImageRect| {
        outline.intersects(&bounds)
            && outline.width() >= 2 * outline.height()
            && outline.height() < 3 * bounds.height()
            && outline.min_y() <= bounds.min_y() + 2
            && outline.max_y() >= bounds.max_y() - 2
    };
    let sides = outlines.iter().filter(is_cell).flat_map(|cell| [cell.min_x() - 1, cell.max_x()]);
    sides.fold(vec![line], |parts, x| {
        let split = |part: TextLine| match part.bounds.inflate(-1, 0).x_range().contains(&x) {
            true => part.split_at_rule(x),
            false => vec![part],
        };
        parts.into_iter().flat_map(split).collect()
    })
}

pub struct OcrRegion {
    /// In the pixels of the region; `transform` converts them.
    pub lines: Vec<TextLine>,
    pub transform: CropTransform,
    /// The text that OCR detected and could not read, in the units of the source.
    pub unrecognized_regions: Vec<WindowRect>,
    icons: Vec<ImageRect>,
    outlines: Vec<ImageRect>,
}

impl OcrRegion {
    pub(super) fn recognize(
        ocr: &dyn TextRecognizer,
        screenshot: &Screenshot,
        region: WindowRect,
        mode: OcrMode,
        deadline: &Deadline,
    ) -> Result<Self> {
        let (bitmap, transform) = screenshot.crop(region);
        let OcrResult { lines, icons, unrecognized_regions } = ocr.recognize_text(&bitmap, mode, deadline)?;
        let unrecognized_regions = unrecognized_regions.into_iter().map(|bounds| transform.to_source(bounds)).collect();
        let outlines = find_outlines(&bitmap);
        let lines = lines.into_iter().flat_map(|line| split_into_cells(line, &outlines)).collect();
        Ok(Self { lines, transform, unrecognized_regions, icons, outlines })
    }

    pub(super) fn create_element(
        &self,
        kind: VisualElementKind,
        role: Role,
        pixels: ImageRect,
        text: &str,
    ) -> VisualElement {
        VisualElement::new(kind, role, self.transform.to_source(pixels), text)
    }

    pub fn create_line_element(&self, line: &TextLine) -> VisualElement {
        self.create_element(VisualElementKind::Line, Role::Text, line.bounds, &line.text)
    }

    /// Each line as the child of its container, followed by the shapes without text.
    pub fn create_nodes(&self) -> Vec<Node> {
        let mut nodes = Vec::new();
        let is_cjk_word = |line: &TextLine| line.confidence >= CJK_WORD_CONFIDENCE && count_cjk_chars(line) > 1;
        let has_cjk_words = self.lines.iter().any(is_cjk_word);
        for line in &self.lines {
            let (role, bounds) = self.find_container(line);
            let states = NodeStates::from_iter(is_uncertain(line, has_cjk_words).then_some(NodeState::Uncertain));
            let container = self.create_element(VisualElementKind::TextContainer, role, bounds, &line.text);
            nodes.push(Node { states, ..container.to_node() });
            nodes.push(Node { depth: 1, states, ..self.create_line_element(line).to_node() });
        }
        let is_empty = |outline: &&ImageRect| {
            self.lines.iter().all(|line| !line.bounds.intersects(outline))
                && !self.outlines.iter().any(|inner| inner != *outline && outline.contains_rect(inner))
        };
        let empty_outlines: Vec<ImageRect> = self.outlines.iter().filter(is_empty).copied().collect();
        let icons = self.icons.iter().filter(|icon| empty_outlines.iter().all(|outline| !outline.intersects(icon)));
        let outlines = empty_outlines.iter().filter_map(|&bounds| {
            let has_button_shape = bounds.height() <= 80 && bounds.width() <= 3 * bounds.height();
            let is_grid_cell = || {
                let mut others = self.outlines.iter().filter(|it| it.size == bounds.size && **it != bounds);
                others.clone().count() >= MAX_EQUAL_FIELDS && others.any(|it| it.inflate(3, 3).intersects(&bounds))
            };
            match has_button_shape {
                true => Some((Role::Button, bounds)),
                false => (!is_grid_cell()).then_some((Role::Canvas, bounds)),
            }
        });
        let shapes = outlines.chain(icons.map(|&icon| (Role::Button, icon))).take(MAX_UNLABELED_SHAPES);
        nodes.extend(
            shapes.map(|(role, bounds)| {
                self.create_element(VisualElementKind::UnlabeledShape, role, bounds, "").to_node()
            }),
        );
        nodes
    }

    /// The smallest outline that contains only `line`, else a margin. An outline with short, centered text is a button.
    fn find_container(&self, line: &TextLine) -> (Role, ImageRect) {
        let height = line.bounds.height();
        let enclosing = self.outlines.iter().filter(|outline| outline.inflate(2, 2).contains_rect(&line.bounds));
        let has_one_line = |outline: &&ImageRect| {
            self.lines.iter().filter(|other| outline.contains(other.bounds.center())).count() == 1
        };
        match enclosing.min_by_key(|outline| outline.area()).filter(has_one_line) {
            Some(&outline) if outline.height() <= (8 * height).max(90) => {
                let offset = (outline.center() - line.bounds.center()).abs();
                let is_centered = offset.x <= 2 + outline.width() / 10 && offset.y <= 2 + outline.height() / 5;
                (if is_centered && line.text.chars().count() <= 24 { Role::Button } else { Role::Group }, outline)
            }
            _ => (Role::Group, line.bounds.inflate(height * 3 / 4, height * 2 / 5)),
        }
    }
}

#[cfg(test)]
mod tests {
    use deskhand_core::rect;

    use super::*;

    #[test]
    fn misread_graphics_are_uncertain_and_digits_are_not() {
        for (text, confidence, has_cjk_words, expected) in [
            ("Cancel", 0.85, false, false),
            ("2,1111,|29", 0.55, false, true),
            ("1", 0.64, false, false),
            ("V", 0.85, false, true),
            ("只", 0.96, false, true),
            ("是", 0.96, true, false),
        ] {
            let characters = Vec::from_iter(text.chars().map(|character| (character, 0.0)));
            let line = TextLine::new(rect(0, 0, 40, 16), &characters, confidence);
            assert_eq!(is_uncertain(&line, has_cjk_words), expected, "{text}");
        }
    }
}
