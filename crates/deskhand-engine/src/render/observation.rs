//! The text of `computer_observe` and `computer_find`.

use deskhand_core::text::{quote, quote_truncated};

use super::window::{format_element_reference, format_focus, format_window};
use super::{Render, TextWriter};
use crate::api::{
    ChangeKind, Element, ElementText, FocusedElement, ImageObservation, ImageOrigin, Omission, ReadOutput,
    SearchOutput, TreeCoverage, WindowContent, WindowObservation,
};

/// A focused element that is not within this many first lines is also named before them.
const LEADING_LINE_COUNT: usize = 4;
const MAX_OTHER_WINDOWS: usize = 6;
const MAX_LISTED_ACTIONS: usize = 8;
/// Chromium gives these to every node, and `click`, `right_click` and `scroll` do the same.
const GENERIC_ACTIONS: [&str; 3] = ["doDefault", "showContextMenu", "scroll"];
const MAX_URL_LENGTH: usize = 300;

impl Render for ReadOutput {
    fn render(&mut self, writer: &mut TextWriter) {
        match self {
            Self::Window(output) => output.render(writer),
            Self::Image(output) => output.render(writer),
            Self::Search(output) => output.render(writer),
            Self::Text(output) => output.render(writer),
            Self::Rows(output) => output.render(writer),
            Self::Workbook(overview) => {
                writer.write_omissions(&overview.completeness, "read");
                overview.ranges.iter_mut().for_each(|range| range.render(writer));
            }
            Self::Page(page) => {
                writer.write_omissions(&page.completeness, "read");
                page.listing
                    .iter_mut()
                    .for_each(|(field, listing)| writer.write_page(field, listing, &mut page.completeness));
            }
        }
    }
}

impl Render for WindowObservation {
    fn render(&mut self, writer: &mut TextWriter) {
        let coordinates =
            if self.has_bounds { format!(" {} {}", self.view.state_id, self.view.extent) } else { String::new() };
        writer.append_line(format!("{}{coordinates}", self.label));
        writer.lines.extend(self.modal_dialog.iter().map(|dialog| format!("waiting for {}", dialog.label)));
        writer.lines.extend(self.open_menus.iter().map(|menu| format!("open: {}", menu.label)));
        let (named, unnamed) = self.other_windows.split_at(self.other_windows.len().min(MAX_OTHER_WINDOWS));
        writer.lines.extend(named.iter().map(|other| format!("also open: {}", other.label)));
        writer.lines.extend((!unnamed.is_empty()).then(|| format!("also open: {} more windows", unnamed.len())));
        self.coverage.render(writer);
        self.view.render(writer);
        self.content.render(writer);
    }
}

impl Render for TreeCoverage {
    fn render(&mut self, writer: &mut TextWriter) {
        let reason = self.unavailable_reason.as_ref().map_or(String::new(), |reason| format!(": {reason}"));
        match &self.opaque_regions[..] {
            _ if self.is_window_opaque => writer.append_line(format!("this window has no tree{reason}")),
            [] if reason.is_empty() => {}
            [] => writer.append_line(format!("part of this window has no tree{reason}")),
            regions => writer.lines.extend(regions.iter().map(|region| format!("no tree in {region}{reason}"))),
        }
        writer.lines.extend(self.ocr_failure.clone());
    }
}

impl Render for WindowContent {
    fn render(&mut self, writer: &mut TextWriter) {
        match self {
            Self::Tree { focus, elements, completeness } => {
                // The element's own line says that it is focused, but may come late.
                let is_notable = |focus: &&FocusedElement| {
                    let is_focus = |element: &Element| element.r#ref == focus.element.r#ref;
                    focus.caret.as_ref().is_some_and(|caret| caret.selection.is_some())
                        || elements.0.iter().skip(LEADING_LINE_COUNT).flat_map(|line| &line.elements).any(is_focus)
                };
                writer.lines.extend(focus.iter().filter(is_notable).map(format_focus));
                writer.write_omissions(completeness, "read");
                writer.write_page("elements", elements, completeness);
            }
            Self::Diff { changes, elements } => {
                changes.render(writer);
                writer.lines.extend(changes.is_empty().then(|| "no changes".into()));
                *elements = changes.changes.clone().into();
                elements.retain(|element| element.annotations.change != Some(ChangeKind::Removed));
            }
        }
    }
}

impl Render for ImageObservation {
    fn render(&mut self, writer: &mut TextWriter) {
        writer.append_line(match &self.origin {
            ImageOrigin::Screen { desktop } => format!("screen {desktop}"),
            ImageOrigin::File { path, size } => format!("file {path:?} {size}"),
        });
        self.view.render(writer);
        writer.write_omissions(&self.completeness, "read");
        let window_lines = self.windows.iter().flatten().map(format_window);
        match &mut self.lines {
            Some(lines) => {
                lines.0.splice(..0, window_lines.map(Into::into));
                writer.write_page("lines", lines, &mut self.completeness);
            }
            None => writer.write_text_page(window_lines, &mut self.completeness),
        }
    }
}

impl Render for SearchOutput {
    fn render(&mut self, writer: &mut TextWriter) {
        let (count, state_id) = (self.matches.0.len(), self.view.state_id);
        let suffix = if self.completeness.omissions().contains(&Omission::MatchLimit) { " or more" } else { "" };
        writer.append_line(match self.window_id {
            _ if self.is_image_search => format!("{count}{suffix} found in {state_id} {}", self.view.extent),
            Some(window_id) => format!("{count} found in {window_id} {state_id}"),
            None => format!("{count} found on screen {state_id}"),
        });
        writer.write_omissions(&self.completeness, "searched");
        if let Some(nearest) = &mut self.nearest {
            writer.lines.extend(self.unavailable_reason.iter().map(|reason| format!("no tree: {reason}")));
            writer.lines.extend((!nearest.0.is_empty()).then(|| "nearest:".into()));
            writer.write_page("nearest", nearest, &mut self.completeness);
        }
        for line in &mut self.matches.0 {
            let first_line_end = line.text.find('\n').unwrap_or(line.text.len());
            line.text.insert_str(first_line_end, &String::from_iter(line.elements.iter().map(format_details)));
        }
        writer.write_page("matches", &mut self.matches, &mut self.completeness);
    }
}

impl Render for ElementText {
    fn render(&mut self, writer: &mut TextWriter) {
        writer.append_line(format_element_reference(&self.matches[0]) + &format_details(&self.matches[0]));
        writer.write_omissions(&self.completeness, "read");
        self.details.render(writer);
        writer.append_line(quote(&self.text));
        if let Some(cursor) = self.completeness.cursor() {
            writer.write_cursor(&format!("{} more characters", self.remaining_length), cursor);
        }
    }
}

/// The URL and the actions of an element, which only `computer_find` shows in its text.
fn format_details(element: &Element) -> String {
    let url = element.url.iter().map(|url| format!(" url {}", quote_truncated(url, MAX_URL_LENGTH)));
    let is_specific = |action: &&String| !GENERIC_ACTIONS.iter().any(|prefix| action.starts_with(prefix));
    let actions = element.annotations.actions.iter().flatten().filter(is_specific).take(MAX_LISTED_ACTIONS).enumerate();
    let actions = actions.map(|(index, action)| {
        format!("{} {}", if index == 0 { " actions:" } else { "" }, quote_truncated(action, 30))
    });
    url.chain(actions).collect()
}
