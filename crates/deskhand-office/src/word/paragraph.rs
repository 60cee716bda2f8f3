//! One paragraph of WordprocessingML.

use std::collections::HashMap;

use deskhand_core::document::{BlockKind, ContentProperties, RunKind, TextRun};
use roxmltree::{Document, Node};

const EMPHASIS_ELEMENTS: [(&str, &str); 4] =
    [("b", "bold"), ("i", "italic"), ("u", "underline"), ("strike", "strikethrough")];
/// The outline level of body text.
const BODY_LEVEL: u8 = 9;
/// A longer chain of base styles is a cycle.
const MAX_STYLE_DEPTH: usize = 16;

/// What the paragraphs of a package refer to.
pub struct Definitions<'a, 'i> {
    /// By element name and id: styles, numberings and abstract numberings.
    elements: HashMap<(&'a str, &'a str), Node<'a, 'i>>,
    /// The block name of each note and comment, by element name and id.
    anchor_names: HashMap<(&'a str, &'a str), String>,
    /// The last number at each level of each list.
    counters: HashMap<&'a str, [u32; BODY_LEVEL as usize]>,
}

impl<'a, 'i> Definitions<'a, 'i> {
    pub fn new(package: &'a Document<'i>, asides: &[(Node<'a, 'i>, String)]) -> Self {
        let create_key = |node: Node<'a, 'i>, id| Some((node.tag_name().name(), get_attribute(node, id)?));
        let elements = package.descendants().filter_map(|node| {
            let key = ["styleId", "numId", "abstractNumId"].into_iter().find_map(|id| create_key(node, id))?;
            Some((key, node))
        });
        let anchor_names = asides.iter().filter_map(|(node, name)| Some((create_key(*node, "id")?, name.clone())));
        Self { elements: elements.collect(), anchor_names: anchor_names.collect(), counters: HashMap::new() }
    }

    /// The property `tag` in the `group` of `element`, which is `pPr` or `rPr`, or else in that of its style.
    fn find_property(&self, element: Node<'a, 'i>, group: &str, tag: &str) -> Option<Node<'a, 'i>> {
        let styles = std::iter::successors(self.find_style(element, group), |style| {
            self.elements.get(&("style", get_value(*style, "basedOn")?)).copied()
        });
        [element]
            .into_iter()
            .chain(styles.take(MAX_STYLE_DEPTH))
            .find_map(|owner| find_child(find_child(owner, group)?, tag))
    }

    fn find_style(&self, element: Node<'a, 'i>, group: &str) -> Option<Node<'a, 'i>> {
        let id = get_value(find_child(element, group)?, if group == "pPr" { "pStyle" } else { "rStyle" })?;
        self.elements.get(&("style", id)).copied()
    }

    fn has_run_property(&self, paragraph: Node<'a, 'i>, run: Node<'a, 'i>, tag: &str) -> bool {
        let inherited = || self.find_property(self.find_style(paragraph, "pPr")?, "rPr", tag);
        let property = self.find_property(run, "rPr", tag).or_else(inherited);
        property.is_some_and(|property| !matches!(get_attribute(property, "val"), Some("0" | "false" | "none" | "off")))
    }

    /// The list item that `paragraph` is. Every numbered list counts in Arabic numerals.
    fn count_list_item(&mut self, paragraph: Node<'a, 'i>) -> Option<BlockKind> {
        let numbering = self.find_property(paragraph, "pPr", "numPr")?;
        let (id, level_text) =
            (get_value(numbering, "numId").filter(|id| *id != "0")?, get_value(numbering, "ilvl").unwrap_or("0"));
        let level: u8 = level_text.parse().ok().filter(|&level| level < BODY_LEVEL)?;
        let definition = self.elements.get(&("num", id)).and_then(|list| {
            let levels = self.elements.get(&("abstractNum", get_value(*list, "abstractNumId")?))?;
            levels.children().find(|child| get_attribute(*child, "ilvl") == Some(level_text))
        });
        let Some(definition) = definition.filter(|&definition| get_value(definition, "numFmt") != Some("bullet"))
        else {
            return Some(BlockKind::ListItem { level, label: String::new() });
        };
        let counters = &mut self.counters.entry(id).or_default()[usize::from(level)..];
        let count = counters[0];
        counters.fill(0);
        counters[0] = count + 1;
        let start = get_value(definition, "start").and_then(|start| start.parse().ok()).unwrap_or(1_u32);
        Some(BlockKind::ListItem { level, label: format!("{}.", start.saturating_add(count)) })
    }
}

pub fn find_child<'a, 'i>(parent: Node<'a, 'i>, tag: &str) -> Option<Node<'a, 'i>> {
    parent.children().find(|child| child.has_tag_name(tag))
}

/// The attribute `name` in any namespace.
pub fn get_attribute<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    node.attributes().find(|attribute| attribute.name() == name).map(|attribute| attribute.value())
}

pub fn get_value<'a>(parent: Node<'a, '_>, tag: &str) -> Option<&'a str> {
    get_attribute(find_child(parent, tag)?, "val")
}

pub fn parse_paragraph<'a, 'i>(
    paragraph: Node<'a, 'i>,
    definitions: &mut Definitions<'a, 'i>,
) -> (BlockKind, Vec<TextRun>, ContentProperties) {
    let outline_level = definitions
        .find_property(paragraph, "pPr", "outlineLvl")
        .and_then(|level| get_attribute(level, "val")?.parse().ok());
    // A numbered heading restarts the levels below it.
    let list_item = definitions.count_list_item(paragraph);
    let kind = match outline_level {
        Some(level @ 0..BODY_LEVEL) => BlockKind::Heading { level: level + 1 },
        _ => list_item.unwrap_or(BlockKind::Paragraph),
    };
    let style = definitions.find_style(paragraph, "pPr").and_then(|style| get_value(style, "name")).map(str::to_owned);
    let (mut runs, mut properties, mut field_depth) =
        (Vec::<TextRun>::new(), ContentProperties { style, ..Default::default() }, 0);
    // The runs of a text box have a paragraph of their own.
    let is_own_run = |node: &Node| {
        node.has_tag_name("r") && node.ancestors().find(|ancestor| ancestor.has_tag_name("p")) == Some(paragraph)
    };
    let mut previous_styles = Vec::new();
    for run in paragraph.descendants().filter(is_own_run) {
        let is_within = |tags: &[&str]| run.ancestors().any(|ancestor| tags.contains(&ancestor.tag_name().name()));
        // A phonetic guide is displayed above the text.
        if is_within(&["rt"]) {
            continue;
        }
        let mut run_text = String::new();
        for child in run.children() {
            // Word stores an emoji as a symbol whose fallback is its text.
            let child = find_child(child, "Fallback").and_then(|fallback| find_child(fallback, "t")).unwrap_or(child);
            let tag = child.tag_name().name();
            let text_kind = match () {
                () if is_within(&["del", "moveFrom"]) => RunKind::Deleted,
                () if definitions.has_run_property(paragraph, run, "vanish") => RunKind::Hidden,
                () if field_depth > 0 || is_within(&["fldSimple", "oMath"]) => RunKind::Field,
                () => RunKind::Text,
            };
            let next = match tag {
                "t" | "delText" => TextRun::new(text_kind, child.text().unwrap_or_default()),
                "tab" => TextRun::new(text_kind, "\t"),
                "br" | "cr" => TextRun::new(text_kind, "\n"),
                "noBreakHyphen" => TextRun::new(text_kind, "\u{2011}"),
                "drawing" | "pict" | "object" | "AlternateContent" | "sym" => {
                    TextRun::new(RunKind::Anchor("object".into()), "")
                }
                "footnoteReference" | "endnoteReference" | "commentReference" => {
                    let key = (tag.trim_end_matches("Reference"), get_attribute(child, "id").unwrap_or_default());
                    let name = definitions.anchor_names.get(&key).map_or("object", String::as_str);
                    TextRun::new(RunKind::Anchor(name.into()), "")
                }
                _ => {
                    let field_mark = get_attribute(child, "fldCharType");
                    field_depth += i32::from(field_mark == Some("begin")) - i32::from(field_mark == Some("end"));
                    continue;
                }
            };
            run_text += &next.text;
            match runs.last_mut().filter(|last| last.kind == next.kind && !matches!(next.kind, RunKind::Anchor(_))) {
                Some(last) => last.text += &next.text,
                None => runs.push(next),
            }
        }
        let styles = EMPHASIS_ELEMENTS.iter().filter(|(tag, _)| definitions.has_run_property(paragraph, run, tag));
        let styles = Vec::from_iter(styles.map(|(_, name)| *name));
        match properties.emphasis.last_mut() {
            _ if styles.is_empty() || run_text.is_empty() => {}
            Some((text, last_styles)) if styles == previous_styles && styles == *last_styles => *text += &run_text,
            _ => properties.emphasis.push((run_text, styles.clone())),
        }
        previous_styles = styles;
    }
    (kind, runs, properties)
}
