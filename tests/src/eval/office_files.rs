//! Writes and reads the flat OpenDocument files of the tasks.

use anyhow::{Context, Result};
use roxmltree::{Document, Node};

use crate::sample_documents::build_open_document;

pub type Rows = Vec<Vec<String>>;

/// LibreOffice pads a sheet with runs of empty cells, which are not expanded beyond this length.
const MAX_REPEAT_COUNT: usize = 100;

pub fn create_row<const N: usize>(cells: [&str; N]) -> Vec<String> {
    cells.map(str::to_owned).into()
}

/// A cell is a number unless its text has a leading zero or does not parse.
pub fn build_spreadsheet(sheets: &[(&str, Rows)]) -> String {
    let format_cell = |text: &String| {
        let is_number = text.parse::<f64>().is_ok() && !text.starts_with('0');
        let value =
            if is_number { format!(r#"office:value-type="float" office:value="{text}""#) } else { String::new() };
        format!("<table:table-cell {value}><text:p>{text}</text:p></table:table-cell>")
    };
    let format_row = |row: &Vec<String>| {
        format!("<table:table-row>{}</table:table-row>", String::from_iter(row.iter().map(format_cell)))
    };
    let format_sheet = |(name, rows): &(&str, Rows)| {
        format!(r#"<table:table table:name="{name}">{}</table:table>"#, String::from_iter(rows.iter().map(format_row)))
    };
    build_open_document("spreadsheet", &String::from_iter(sheets.iter().map(format_sheet)))
}

pub fn build_text_document(paragraphs: &[String]) -> String {
    build_open_document("text", &String::from_iter(paragraphs.iter().map(|text| format!("<text:p>{text}</text:p>"))))
}

/// The first line of each slide is its title, and the others are its body.
pub fn build_presentation(slides: &[Vec<&str>]) -> String {
    let format_frame = |(class, style, y, height): (&str, &str, u32, u32), lines: &[&str]| {
        let paragraphs = String::from_iter(lines.iter().map(|text| format!("<text:p>{text}</text:p>")));
        format!(
            r#"<drawing:frame presentation:class="{class}" presentation:style-name="Default-{style}"
               svg-compatible:x="2cm" svg-compatible:y="{y}cm" svg-compatible:width="20cm"
               svg-compatible:height="{height}cm"><drawing:text-box>{paragraphs}</drawing:text-box></drawing:frame>"#
        )
    };
    let format_slide = |lines: &Vec<&str>| {
        let (title, body) = lines.split_at(1);
        let body = if body.is_empty() { String::new() } else { format_frame(("outline", "outline1", 6, 8), body) };
        format!("<drawing:page>{}{body}</drawing:page>", format_frame(("title", "title", 2, 3), title))
    };
    build_open_document("presentation", &String::from_iter(slides.iter().map(format_slide)))
}

#[derive(Debug, PartialEq)]
pub struct Slide {
    pub paragraphs: Vec<String>,
    pub notes: String,
    pub is_hidden: bool,
}

/// A parsed file. Elements and attributes are matched by their local names.
pub struct OfficeFile<'a>(Document<'a>);

fn get_attribute<'a>(element: Node<'a, '_>, name: &str) -> Option<&'a str> {
    element.attributes().find(|attribute| attribute.name() == name).map(|attribute| attribute.value())
}

fn find_elements<'a, 'b>(root: Node<'a, 'b>, name: &'static str) -> impl Iterator<Item = Node<'a, 'b>> {
    root.descendants().filter(move |node| node.tag_name().name() == name)
}

fn get_text(element: Node) -> String {
    element.descendants().filter(Node::is_text).filter_map(|node| node.text()).collect::<String>().trim().to_owned()
}

fn get_repeat_count(element: Node, attribute: &str) -> usize {
    get_attribute(element, attribute).and_then(|count| count.parse().ok()).unwrap_or(1).min(MAX_REPEAT_COUNT)
}

impl<'a> OfficeFile<'a> {
    pub fn parse(xml: &'a str) -> Result<Self> {
        Ok(Self(Document::parse(xml)?))
    }

    fn get_body(&self) -> Node<'_, 'a> {
        find_elements(self.0.root(), "body").last().expect("the file has no body")
    }

    /// The displayed text of each cell, without trailing empty cells and rows.
    pub fn read_sheet(&self, name: &str) -> Result<Rows> {
        let sheet = find_elements(self.get_body(), "table").find(|&sheet| get_attribute(sheet, "name") == Some(name));
        let read_row = |row| {
            let expand = |cell| vec![get_text(cell); get_repeat_count(cell, "number-columns-repeated")];
            let mut cells: Vec<String> = find_elements(row, "table-cell").flat_map(expand).collect();
            while cells.pop_if(|text| text.is_empty()).is_some() {}
            vec![cells; get_repeat_count(row, "number-rows-repeated")]
        };
        let sheet = sheet.with_context(|| format!("there is no sheet named {name}"))?;
        let mut rows: Rows = find_elements(sheet, "table-row").flat_map(read_row).collect();
        while rows.pop_if(|row| row.is_empty()).is_some() {}
        Ok(rows)
    }

    pub fn count_formulas(&self) -> usize {
        find_elements(self.get_body(), "table-cell").filter_map(|cell| get_attribute(cell, "formula")).count()
    }

    /// The paragraphs that are not empty, without headings.
    pub fn read_paragraphs(&self) -> Vec<String> {
        find_elements(self.get_body(), "p").map(get_text).filter(|text| !text.is_empty()).collect()
    }

    pub fn read_headings(&self) -> Vec<String> {
        find_elements(self.get_body(), "h").map(get_text).collect()
    }

    /// The text of each element whose own style is bold.
    pub fn read_bold_text(&self) -> Vec<String> {
        let bold_styles = self.list_styles_with("font-weight", "bold");
        let has_bold_style = |&element: &Node| bold_styles.contains(&get_attribute(element, "style-name"));
        self.get_body().descendants().filter(has_bold_style).map(get_text).collect()
    }

    pub fn read_slides(&self) -> Vec<Slide> {
        let hidden_styles = self.list_styles_with("visibility", "hidden");
        let read_slide = |page: Node| {
            let shapes = page.children().filter(|child| child.tag_name().name() != "notes");
            let paragraphs = shapes.flat_map(|shape| find_elements(shape, "p")).map(get_text);
            Slide {
                paragraphs: paragraphs.filter(|text| !text.is_empty()).collect(),
                notes: find_elements(page, "notes").map(get_text).collect(),
                is_hidden: hidden_styles.contains(&get_attribute(page, "style-name")),
            }
        };
        find_elements(self.get_body(), "page").map(read_slide).collect()
    }

    pub fn has_page_number_in_footer(&self) -> bool {
        find_elements(self.0.root(), "footer").any(|footer| find_elements(footer, "page-number").next().is_some())
    }

    pub fn read_view_setting(&self, name: &str) -> Option<&str> {
        find_elements(self.0.root(), "config-item").find(|&item| get_attribute(item, "name") == Some(name))?.text()
    }

    /// The names of the styles that set `property` to `value`.
    fn list_styles_with(&self, property: &str, value: &str) -> Vec<Option<&str>> {
        let has_value = |style: &Node| style.descendants().any(|node| get_attribute(node, property) == Some(value));
        find_elements(self.0.root(), "style").filter(has_value).map(|style| get_attribute(style, "name")).collect()
    }
}
