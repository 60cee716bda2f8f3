//! The text for windows, screenshots and changes.

use deskhand_core::WindowKind;
use deskhand_core::text::quote_truncated;

use super::{Render, TextWriter};
use crate::api::{Caret, Changes, Element, EndState, FocusedElement, View, WindowInfo};

const MAX_CLOSED_WINDOWS: usize = 10;
const MAX_SELECTED_TEXT_LENGTH: usize = 200;

/// A window with its bounds and focus, as window lists show it.
pub(super) fn format_window(window: &WindowInfo) -> String {
    let bounds = window.bounds.filter(|_| !window.minimized).map_or(String::new(), |bounds| format!(" {bounds}"));
    format!("{}{bounds}{}", window.label, if window.focused { " focused" } else { "" })
}

/// `button "Save" e12`
pub fn format_element_reference(Element { role, name, r#ref, .. }: &Element) -> String {
    if name.is_empty() { format!("{role} {ref}") } else { format!("{role} {} {ref}", quote_truncated(name, 60)) }
}

pub(super) fn format_focus(focus: &FocusedElement) -> String {
    let caret = match &focus.caret {
        Some(Caret { selection: Some(range), selected_text: Some(text), .. }) => {
            format!(", characters {range:?} selected: {}", quote_truncated(text, MAX_SELECTED_TEXT_LENGTH))
        }
        Some(Caret { selection: Some(range), .. }) => format!(", characters {range:?} selected"),
        Some(Caret { offset: Some(offset), .. }) => format!(", caret at {offset}"),
        _ => String::new(),
    };
    format!("focus: {}{caret}", format_element_reference(&focus.element))
}

impl Render for View {
    fn render(&mut self, writer: &mut TextWriter) {
        writer.lines.extend(self.saved.iter().map(|path| format!("saved {path:?}")));
        let Some(image) = self.image.take() else { return };
        if writer.call.image_limits.text_only {
            return writer.append_line("no picture, as this model reads only text: use refs, ocr or bounds");
        }
        let range = if writer.call.settings.normalized_coordinates { ", coordinates 0-1000" } else { "" };
        let zoom = if self.is_zoomed { ", zoomed: its coordinates need this state_id" } else { "" };
        writer.append_line(format!("picture {} {}x{}{range}{zoom}", self.state_id, image.width, image.height));
        writer.images.push(image);
    }
}

impl Render for Changes {
    fn render(&mut self, writer: &mut TextWriter) {
        let closed = self.closed.iter().filter(|window| window.kind != WindowKind::Tooltip).take(MAX_CLOSED_WINDOWS);
        writer.lines.extend(closed.map(|window| format!("closed {}", window.label)));
        writer.lines.extend(self.transient.iter().map(|phrase| format!("meanwhile {phrase}")));
        writer.write_omissions(&self.completeness, "read");
        // A new window matters more than the changes behind it.
        let budget = writer.budget;
        writer.budget /= if self.opened.is_empty() { 1 } else { 3 };
        writer.write_page("changes", &mut self.changes, &mut self.completeness);
        writer.budget = budget;
        for opened in &mut self.opened {
            writer.append_line(format!("opened {}", opened.window.label));
            if let Some(elements) = &mut opened.elements {
                writer.write_page("elements", elements, &mut self.completeness);
            }
        }
        writer.lines.extend(self.focus.as_ref().filter(|_| self.has_focus_changed).map(format_focus));
    }
}

impl Render for EndState {
    fn render(&mut self, writer: &mut TextWriter) {
        self.changes.render(writer);
        writer.lines.extend(self.refreshed.iter().map(|window| window.label.clone()));
        let has_image = self.view.as_ref().is_some_and(|view| view.image.is_some());
        writer.lines.extend(self.other_window.filter(|_| has_image).map(|id| format!("the picture is of {id}")));
        self.view.render(writer);
        self.observation.iter_mut().for_each(|observation| observation.render(writer));
    }
}
