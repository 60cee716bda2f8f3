//! The blocks of a Word document, from its flat Open XML package.

use std::ops::RangeInclusive;

use deskhand_core::document::{BlockKind, ContentProperties, RunKind, TextBlock, TextRun};
use deskhand_core::{CellPosition, ErrorCode, Result, ResultExt};
use roxmltree::{Document, Node};

use super::paragraph::{Definitions, find_child, get_attribute, get_value, parse_paragraph};

/// The elements that hold text outside the main flow, and the labels of their blocks.
const ASIDE_ELEMENTS: [(&str, &str); 6] = [
    ("footnote", "Footnote"),
    ("endnote", "Endnote"),
    ("txbxContent", "Frame"),
    ("hdr", "Header"),
    ("ftr", "Footer"),
    ("comment", "Comment"),
];

pub struct ParsedBlock {
    pub block: TextBlock,
    pub properties: ContentProperties,
    /// Its numbers in `Document.Paragraphs`. `None` outside the main text.
    pub paragraph_numbers: Option<RangeInclusive<i32>>,
}

pub fn parse_package(xml: &str) -> Result<Vec<ParsedBlock>> {
    let package = Document::parse(xml).or_code(ErrorCode::NotSupported, "the app returned invalid XML")?;
    let body = package.descendants().find(|node| node.has_tag_name("body"));
    let body = body.ok_or_else(|| ErrorCode::NotSupported.error("the app returned a document without a body"))?;
    let mut asides = Vec::new();
    for (tag, label) in ASIDE_ELEMENTS {
        // A note with a type is a separator, a fallback repeats a drawing, and `footnotePr` only lists separators.
        let is_content = |node: &Node| {
            node.has_tag_name(tag)
                && get_attribute(*node, "type").is_none()
                && !node.ancestors().any(|ancestor| ["Fallback", "settings"].contains(&ancestor.tag_name().name()))
        };
        asides.extend(
            package.descendants().filter(is_content).zip(1..).map(|(node, number)| (node, format!("{label} {number}"))),
        );
    }
    let mut parser = BodyParser { definitions: Definitions::new(&package, &asides), blocks: Vec::new(), position: 0 };
    parser.parse_body(body);
    for (node, name) in asides {
        let parsed = ParsedBlock { paragraph_numbers: None, ..parser.parse_container(node, name, BlockKind::Aside) };
        parser.blocks.extend(Some(parsed).filter(|parsed| !parsed.block.text.trim().is_empty()));
    }
    Ok(parser.blocks)
}

/// The elements named one of `tags` below `parent`, also within wrappers such as a content control.
fn list_elements<'a, 'i>(parent: Node<'a, 'i>, tags: &[&str]) -> Vec<Node<'a, 'i>> {
    let (mut elements, mut pending) = (Vec::new(), Vec::from_iter(parent.children().rev()));
    while let Some(node) = pending.pop() {
        match tags.contains(&node.tag_name().name()) {
            true => elements.push(node),
            false => pending.extend(node.children().rev()),
        }
    }
    elements
}

/// The number in the property `tag` of the `group` of `element`, or 0.
fn read_count(element: Node, group: &str, tag: &str) -> u8 {
    find_child(element, group).and_then(|properties| get_value(properties, tag)?.parse().ok()).unwrap_or(0)
}

fn format_cell_name(table_number: usize, position: CellPosition) -> String {
    format!("Table {table_number} {}", position.to_address())
}

struct BodyParser<'a, 'i> {
    definitions: Definitions<'a, 'i>,
    blocks: Vec<ParsedBlock>,
    /// How many of `Document.Paragraphs` precede the next element. The end of a table row is one of them.
    position: i32,
}

impl<'a, 'i> BodyParser<'a, 'i> {
    fn parse_body(&mut self, body: Node<'a, 'i>) {
        let (mut paragraph_count, mut table_count) = (0, 0);
        for element in list_elements(body, &["p", "tbl"]) {
            if element.has_tag_name("tbl") {
                table_count += 1;
                self.parse_table(element, table_count);
                continue;
            }
            (paragraph_count, self.position) = (paragraph_count + 1, self.position + 1);
            let (kind, runs, properties) = parse_paragraph(element, &mut self.definitions);
            let block = TextBlock::from_runs(format!("Paragraph {paragraph_count}"), kind, runs);
            self.blocks.push(ParsedBlock { block, properties, paragraph_numbers: Some(self.position..=self.position) });
        }
    }

    fn parse_table(&mut self, table: Node<'a, 'i>, number: usize) {
        for (row_element, row) in list_elements(table, &["tr"]).into_iter().zip(0..) {
            let mut column = 0;
            self.add_covered_cells(number, row, &mut column, read_count(row_element, "trPr", "gridBefore"));
            for cell in list_elements(row_element, &["tc"]) {
                let (position, start) = (CellPosition { row, column }, self.position);
                let mut parsed =
                    self.parse_container(cell, format_cell_name(number, position), BlockKind::TableCell(position));
                // A cell that continues the one above it has no paragraph in the object model.
                let merge = find_child(cell, "tcPr").and_then(|properties| find_child(properties, "vMerge"));
                if merge.is_some_and(|merge| get_attribute(merge, "val") != Some("restart")) {
                    (self.position, parsed.paragraph_numbers) = (start, None);
                }
                self.blocks.push(parsed);
                column += 1;
                self.add_covered_cells(
                    number,
                    row,
                    &mut column,
                    read_count(cell, "tcPr", "gridSpan").saturating_sub(1),
                );
            }
            self.position += 1;
        }
    }

    /// Adds `count` empty cells from `column`, so that the cells after a merged one stay under their headers.
    fn add_covered_cells(&mut self, table_number: usize, row: u32, column: &mut u32, count: u8) {
        for _ in 0..count {
            let position = CellPosition { row, column: *column };
            let block =
                TextBlock::new(format_cell_name(table_number, position), BlockKind::TableCell(position), String::new());
            self.blocks.push(ParsedBlock { block, properties: ContentProperties::default(), paragraph_numbers: None });
            *column += 1;
        }
    }

    fn parse_container(&mut self, container: Node<'a, 'i>, name: String, kind: BlockKind) -> ParsedBlock {
        let (mut runs, mut properties, first) = (Vec::new(), ContentProperties::default(), self.position + 1);
        for (index, paragraph) in list_elements(container, &["p"]).into_iter().enumerate() {
            let (_, own_runs, own) = parse_paragraph(paragraph, &mut self.definitions);
            runs.extend((index > 0).then(|| TextRun::new(RunKind::ParagraphBreak, "\n")).into_iter().chain(own_runs));
            properties.style = properties.style.or(own.style);
            properties.emphasis.extend(own.emphasis);
            self.position += 1;
        }
        self.position += container.descendants().filter(|node| node.has_tag_name("tr")).count() as i32;
        ParsedBlock {
            block: TextBlock::from_runs(name, kind, runs),
            properties,
            paragraph_numbers: Some(first..=self.position),
        }
    }
}
