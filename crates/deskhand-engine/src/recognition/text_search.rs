//! Searching OCR results for a name, and finding a visual element again.

use std::sync::Arc;
use std::time::Duration;

use deskhand_core::text::normalize_for_matching;
use deskhand_core::{Node, Result, Role, WindowRect};
use deskhand_vision::{OcrMode, join_phrases};

use super::VisualElementKind::{Fragment, ImageMatch, Line, Words};
use super::visual_tree::list_accessible_text_regions;
use super::{OcrRegion, Recognizer, VisualElement};
use crate::capture::Screenshot;
use crate::snapshot::{ElementHandle, WindowSnapshot, create_stale_ref_error};
use crate::tree::ElementQuery;

/// The largest distance by which a hover effect moves an element, in screen units.
const MAX_DISPLACEMENT: i32 = 4;

/// The score of whole words, read exactly, inside a longer line.
const WHOLE_WORDS_SCORE: f32 = 0.6;

#[derive(Clone)]
pub struct TextSearchMatch {
    pub element: VisualElement,
    /// The line in which the match starts.
    pub line: VisualElement,
    pub score: f32,
    /// False if the match substitutes a similar character, such as O for 0.
    pub is_exact: bool,
}

impl TextSearchMatch {
    /// Whether an action may target the match. The 7 in "78" is not the button 7.
    pub fn is_actionable(&self) -> bool {
        self.score >= WHOLE_WORDS_SCORE
    }

    pub fn find_index(&self, snapshot: &WindowSnapshot) -> Option<usize> {
        let index = snapshot.find_index(&self.element.to_node().key)?;
        Some(if self.element.kind == Line { snapshot.find_owning_control(index) } else { index })
    }
}

/// The matches in `region`, best first. If the fast mode finds no exact, actionable match, the accurate mode runs too.
pub fn find_text_in_image(
    recognizer: &Recognizer,
    screenshot: &Screenshot,
    region: WindowRect,
    query: &ElementQuery,
) -> Result<(OcrRegion, Vec<TextSearchMatch>)> {
    let run_search = |mode| {
        recognizer.recognize_region(screenshot, region, mode).map(|result| (list_matches(&result, query), result))
    };
    let (mut matches, mut result) = run_search(OcrMode::Fast)?;
    let is_symbol = |element: &VisualElement| element.kind == Line && !element.text.chars().any(char::is_alphanumeric);
    let is_certain = |found: &TextSearchMatch| found.is_actionable() && (found.is_exact || is_symbol(&found.element));
    if (query.name.is_some() || query.value.is_some()) && !matches.iter().any(is_certain) {
        let (accurate_matches, accurate_result) = run_search(OcrMode::Accurate)?;
        if accurate_matches.first().map(|best| best.score) >= matches.first().map(|best| best.score) {
            (matches, result) = (accurate_matches, accurate_result);
        }
    }
    Ok((result, matches))
}

fn list_matches(result: &OcrRegion, query: &ElementQuery) -> Vec<TextSearchMatch> {
    let Some(text) = query.name.as_deref().or(query.value.as_deref()).filter(|_| query.id.is_none()) else {
        return Vec::new();
    };
    let mut matches = Vec::new();
    for text_line in &result.lines {
        let (line, normalized_line) = (result.create_line_element(text_line), normalize_for_matching(&text_line.text));
        if normalized_line == normalize_for_matching(text) {
            let score = if text_line.text == text { 1.0 } else { 0.9 };
            matches.push(TextSearchMatch { element: line.clone(), line, score, is_exact: true });
            continue;
        }
        for part in text_line.find(text) {
            let is_whole_line = normalize_for_matching(&part.text) == normalized_line;
            let score = match (is_whole_line, part.is_whole_words) {
                _ if query.exact => continue,
                (true, _) => 0.8,
                (_, true) if part.is_exact => WHOLE_WORDS_SCORE,
                (_, true) => 0.5,
                _ if part.is_exact => 0.4,
                _ if part.text.chars().count() > 2 => 0.3,
                _ => continue,
            };
            let kind = if part.is_whole_words { Words } else { Fragment };
            let element = if is_whole_line {
                line.clone()
            } else {
                result.create_element(kind, Role::Text, part.bounds, &part.text)
            };
            matches.push(TextSearchMatch { element, line: line.clone(), score, is_exact: part.is_exact });
        }
    }
    if matches.is_empty() && !query.exact {
        // OCR may have split the text into several lines.
        let phrases = join_phrases(&result.lines);
        for part in
            phrases.iter().flat_map(|phrase| phrase.find(text)).filter(|part| part.is_exact && part.is_whole_words)
        {
            let first_line = result.lines.iter().find(|line| line.bounds.intersects(&part.bounds));
            matches.extend(first_line.map(|line| TextSearchMatch {
                element: result.create_element(Words, Role::Text, part.bounds, &part.text),
                line: result.create_line_element(line),
                score: WHOLE_WORDS_SCORE,
                is_exact: true,
            }));
        }
    }
    matches.sort_by(|a, b| b.score.total_cmp(&a.score));
    matches
}

/// `snapshot` with all text that the window shows, and the matches in that text. `omits_duplicates` omits the text that
/// the accessibility tree has. Redacted text never matches.
pub fn find_text_in_window(
    recognizer: &Recognizer,
    snapshot: &WindowSnapshot,
    query: &ElementQuery,
    omits_duplicates: bool,
) -> Result<(Arc<WindowSnapshot>, Vec<TextSearchMatch>)> {
    recognizer.wait_for_models(Duration::MAX)?;
    let mut screenshot = recognizer.capture_for_ocr(snapshot)?;
    if omits_duplicates {
        screenshot.erase_regions(list_accessible_text_regions(snapshot));
    }
    let (result, mut matches) = find_text_in_image(recognizer, &screenshot, screenshot.area, query)?;
    let mut nodes = Vec::new();
    for node in result.create_nodes() {
        let element = VisualElement::from_key(&node.key);
        let parts = matches.iter().filter(|found| found.element.kind != Line && element.as_ref() == Some(&found.line));
        nodes.push(node);
        nodes.extend(parts.map(|found| Node { depth: 2, ..found.element.to_node() }));
    }
    let snapshot = recognizer.merge_nodes(snapshot, nodes, result.unrecognized_regions, omits_duplicates);
    let is_redacted = |found: &TextSearchMatch| {
        let mut centers = [found.element.bounds.center(), found.line.bounds.center()].into_iter();
        centers.any(|center| snapshot.redacted_regions.iter().any(|region| region.contains(center)))
    };
    matches.retain(|found| found.find_index(&snapshot).is_some() && !is_redacted(found));
    Ok((snapshot, matches))
}

fn is_near(bounds: WindowRect, element: &VisualElement) -> bool {
    (bounds.center() - element.bounds.center()).abs().to_array().iter().all(|&offset| offset <= MAX_DISPLACEMENT)
}

/// `snapshot` with the visual element of `handle`. `STALE_REF` if the window no longer shows it at the same position.
pub fn relocate_visual_element(
    recognizer: &Recognizer,
    snapshot: Arc<WindowSnapshot>,
    handle: &ElementHandle,
) -> Result<Arc<WindowSnapshot>> {
    let element = VisualElement::from_key(&handle.key).ok_or_else(create_stale_ref_error)?;
    let screenshot = recognizer.capture_for_ocr(&snapshot)?;
    let relocate = if element.kind == ImageMatch { relocate_image_match } else { relocate_text };
    let mut nodes = relocate(recognizer, &screenshot, &element)?.ok_or_else(create_stale_ref_error)?;
    if nodes.is_empty() {
        let visual_nodes = snapshot.nodes().iter().filter(|node| node.depth > 0 && node.is_visual());
        nodes.extend(visual_nodes.map(|node| Node { depth: node.depth - 1, ..node.clone() }));
    }
    if nodes.iter().all(|node| node.key != handle.key) {
        nodes.push(element.to_node());
    }
    Ok(recognizer.merge_nodes(&snapshot, nodes, snapshot.unrecognized_regions.clone(), false))
}

/// Returns an empty list if the match is still there, because an image search reads no text.
fn relocate_image_match(
    recognizer: &Recognizer,
    screenshot: &Screenshot,
    element: &VisualElement,
) -> Result<Option<Vec<Node>>> {
    let query = recognizer.state.image_queries.lock().get(&element.text).cloned();
    let region = element.bounds.inflate(MAX_DISPLACEMENT, MAX_DISPLACEMENT).intersection(&screenshot.area);
    let Some((query, region)) = query.zip(region) else { return Ok(None) };
    let matches = query.find_matches(screenshot, region, &recognizer.call.deadline())?;
    Ok(matches.iter().any(|&(bounds, _)| is_near(bounds, element)).then(Vec::new))
}

/// Returns the window's visual nodes if `element` is still among them.
fn relocate_text(
    recognizer: &Recognizer,
    screenshot: &Screenshot,
    element: &VisualElement,
) -> Result<Option<Vec<Node>>> {
    for mode in [OcrMode::Fast, OcrMode::Accurate] {
        let result = recognizer.recognize_region(screenshot, screenshot.area, mode)?;
        let nodes = result.create_nodes();
        let is_present = match element.kind {
            // "Item 1" is not present in "Item 12".
            Words | Fragment => {
                join_phrases(&result.lines).iter().flat_map(|line| line.find(&element.text)).any(|part| {
                    part.is_exact
                        && (part.is_whole_words || element.kind == Fragment)
                        && is_near(result.transform.to_source(part.bounds), element)
                })
            }
            _ => {
                nodes.iter().any(|node| node.name == element.text && node.bounds.is_some_and(|it| is_near(it, element)))
            }
        };
        if is_present {
            return Ok(Some(nodes));
        }
    }
    Ok(None)
}
