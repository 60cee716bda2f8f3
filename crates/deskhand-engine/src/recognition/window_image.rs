//! The pixels of a window, for what neither a tree nor the OCR of a whole window shows: the outlines of fields, their
//! exact content, check marks and repaints.

mod shapes;

use std::time::Duration;

use deskhand_core::{ImageRect, Result, WindowPoint, WindowRect, point2, rect, size2};
use deskhand_vision::transform::{luma, pad_bitmap, pixels};
use deskhand_vision::{OcrMode, find_check_box, find_outlines, has_check_mark, resize};
use euclid::vec2;

pub use self::shapes::VisualSlider;
use self::shapes::list_line_bounds;
use super::Recognizer;
use crate::capture::Screenshot;
use crate::snapshot::WindowSnapshot;

/// The assumed height of a line of text where none is known, in screen units.
const DEFAULT_LINE_HEIGHT: i32 = 16;
/// The largest gaps between a label and its field, in line heights.
const MAX_HORIZONTAL_GAP: i32 = 20;
const MAX_VERTICAL_GAP: i32 = 2;
/// A smaller difference in luma is a hover effect.
const MIN_LUMA_CHANGE: u8 = 16;
/// OCR misses text that is small or touches the edge, so a region is enlarged and padded.
const OCR_SCALE: i32 = 2;
const OCR_PADDING: i32 = 24;
const FRAME_INTERVAL: Duration = Duration::from_millis(80);
const REST_TIMEOUT: Duration = Duration::from_secs(1);

pub struct WindowImage(Screenshot);

pub struct VisualField {
    pub bounds: WindowRect,
    /// If false, `bounds` is only the surroundings of a text or a point.
    pub is_outlined: bool,
    pub is_multiline: bool,
    pub line_height: i32,
}

impl VisualField {
    pub fn new(bounds: WindowRect, is_outlined: bool, line_height: i32) -> Self {
        let line_height = line_height.max(DEFAULT_LINE_HEIGHT).min(bounds.height());
        Self { bounds, is_outlined, is_multiline: bounds.height() > 3 * line_height, line_height }
    }

    /// The part of `window` in which an app paints this field's list, if that is not a window of its own.
    pub fn compute_list_region(&self, window: WindowRect) -> WindowRect {
        let top = self.bounds.max_y();
        rect(self.bounds.min_x(), top, self.bounds.width(), window.max_y() - top).inflate(self.line_height, 0)
    }
}

impl Recognizer<'_> {
    pub fn capture_image(&self, snapshot: &WindowSnapshot) -> Result<WindowImage> {
        self.capture_for_ocr(snapshot).map(WindowImage)
    }

    /// Captures the window once it has processed its input, and `region` has stopped changing.
    pub fn capture_at_rest(&self, snapshot: &WindowSnapshot, region: WindowRect) -> Result<WindowImage> {
        let deadline = self.call.deadline();
        snapshot.window.desktop().changes.wait_for_input_processed(&snapshot.window, &deadline)?;
        let mut latest = self.capture_image(snapshot)?;
        deadline.poll_until(REST_TIMEOUT, || {
            deadline.sleep(FRAME_INTERVAL)?;
            let previous = std::mem::replace(&mut latest, self.capture_image(snapshot)?);
            Ok((latest.measure_changed_area(&previous, region) == 0).then_some(()))
        })?;
        Ok(latest)
    }

    /// The lines of text in `region`, with their bounds. What `snapshot` redacts is not read.
    pub fn read_lines(&self, snapshot: &WindowSnapshot, region: WindowRect) -> Result<Vec<(String, WindowRect)>> {
        let deadline = self.call.deadline();
        let screenshot = Screenshot::capture_window(&snapshot.window, &snapshot.redacted_regions, &deadline)?;
        let Some(region) = region.inflate(-1, -1).intersection(&screenshot.area) else { return Ok(Vec::new()) };
        let (bitmap, transform) = screenshot.crop(region);
        let (size, padding) = (bitmap.size() * OCR_SCALE, vec2(OCR_PADDING, OCR_PADDING));
        let padded = pad_bitmap(&resize(&bitmap, size), padding.to_point(), size + (padding * 2).to_size());
        let ocr = self.state.ocr_loader.load_recognizer(self.call, Duration::MAX)?;
        let lines = ocr.recognize_text(&padded, OcrMode::Accurate, &deadline)?.lines.into_iter();
        let to_source = |bounds: ImageRect| transform.to_source(bounds.translate(-padding) / OCR_SCALE);
        Ok(lines.map(|line| (self.trees.policy.redact_text(&line.text).into(), to_source(line.bounds))).collect())
    }
}

impl WindowImage {
    /// The area of `region` in which this image differs from `other`, in screen units.
    pub fn measure_changed_area(&self, other: &Self, region: WindowRect) -> i32 {
        let (own, other) = (self.0.crop(region).0, other.0.crop(region).0);
        let pairs = pixels(&own).iter().zip(pixels(&other));
        let count = pairs.filter(|(a, b)| luma(**a).abs_diff(luma(**b)) >= MIN_LUMA_CHANGE).count();
        (count as i64 * region.to_i64().area() / pixels(&own).len().max(1) as i64) as i32
    }

    pub fn find_field_at(&self, point: WindowPoint) -> VisualField {
        let outline =
            self.list_outlines().into_iter().filter(|outline| outline.contains(point)).min_by_key(WindowRect::area);
        let surroundings =
            WindowRect::new(point, size2(0, 0)).inflate(20 * DEFAULT_LINE_HEIGHT, 2 * DEFAULT_LINE_HEIGHT);
        VisualField::new(outline.unwrap_or(surroundings), outline.is_some(), DEFAULT_LINE_HEIGHT)
    }

    /// The field that contains `text`, which lies at `bounds`, or else the one that it labels.
    pub fn find_labeled_field(&self, snapshot: &WindowSnapshot, bounds: WindowRect, text: &str) -> VisualField {
        let lines = list_line_bounds(snapshot);
        select_field(&self.list_outlines(), &lines, bounds, text.trim_end().ends_with([':', '：']))
    }

    /// The check box or radio button to the left of the text at `label`. OCR may have taken it into that text.
    pub fn find_check_box(&self, label: WindowRect) -> Option<WindowRect> {
        let height = label.height();
        let region = rect(label.min_x() - 3 * height, label.min_y() - height / 2, 5 * height, 2 * height);
        let (bitmap, transform) = self.0.crop(region.intersection(&self.0.area)?);
        let text_start = self.0.to_pixels(label).min_x() - self.0.to_pixels(region).min_x().max(0);
        find_check_box(&bitmap, text_start).map(|bounds| transform.to_source(bounds))
    }

    pub fn is_checked(&self, check_box: WindowRect) -> bool {
        has_check_mark(self.0.bitmap(), self.0.to_pixels(check_box))
    }

    fn list_outlines(&self) -> Vec<WindowRect> {
        let (bitmap, transform) = self.0.crop(self.0.area);
        find_outlines(&bitmap).into_iter().map(|outline| transform.to_source(outline)).collect()
    }
}

/// The field for the text at `text`, among `outlines` and the `lines` of text. A label is never inside its field.
fn select_field(outlines: &[WindowRect], lines: &[WindowRect], text: WindowRect, is_label: bool) -> VisualField {
    let height = text.height().min(2 * DEFAULT_LINE_HEIGHT);
    // If OCR joins a label and its value into one line, that line is taller than the field, and the label's end is inexact.
    let fields = || {
        outlines.iter().copied().filter(|outline| outline.height() >= height * 2 / 3 && outline.width() >= 2 * height)
    };
    let enclosing =
        fields().filter(|outline| outline.contains(text.center()) && !is_label).min_by_key(WindowRect::area);
    let is_beside = |other: &WindowRect| {
        other.y_range().contains(&text.center().y)
            && (-height / 2..MAX_HORIZONTAL_GAP * height).contains(&(other.min_x() - text.max_x()))
    };
    let is_below = |other: &WindowRect| {
        (-2..MAX_VERTICAL_GAP * height).contains(&(other.min_y() - text.max_y()))
            && (other.min_x() - text.min_x()).abs() < 2 * height
    };
    let next_line = lines.iter().copied().filter(is_beside).min_by_key(WindowRect::min_x);
    // Text between the two is the label of that field.
    let beside = fields().filter(is_beside).min_by_key(WindowRect::min_x);
    let beside = beside.filter(|field| next_line.is_none_or(|line| line.center().x > field.min_x()));
    let is_one_line = |outline: &WindowRect| outline.height() <= 3 * height;
    let is_pane = |outline: &WindowRect| fields().any(|inner| inner != *outline && outline.contains_rect(&inner));
    let labeled = beside.or(fields().filter(is_below).min_by_key(WindowRect::min_y));
    match enclosing.filter(is_one_line).or(labeled).or(enclosing.filter(|outline| !is_pane(outline))) {
        Some(outline) => VisualField::new(outline, true, height),
        None => {
            let line = next_line.filter(|_| is_label).unwrap_or(text);
            let origin = point2(line.min_x() - 2, line.min_y() - height / 4);
            VisualField::new(WindowRect::new(origin, line.size + size2(6 * height, height / 2)), false, height)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn field_encloses_its_value_or_follows_its_label() {
        let (pane, beside, below) = (rect(0, 0, 600, 400), rect(100, 10, 200, 22), rect(20, 120, 200, 22));
        let (label, value, heading, unrelated) =
            (rect(20, 14, 40, 14), rect(104, 14, 30, 14), rect(20, 100, 50, 14), rect(20, 300, 50, 14));
        let select = |text| {
            let field = select_field(&[pane, beside, below], &[label, value, heading, unrelated], text, false);
            field.is_outlined.then_some(field.bounds)
        };
        assert_eq!([label, value, heading, unrelated].map(select), [Some(beside), Some(beside), Some(below), None]);
    }

    #[test]
    fn label_that_is_joined_with_its_value_selects_the_nearest_field() {
        let (entry, unit) = (rect(88, 108, 75, 18), rect(187, 103, 54, 26));
        let lines = [rect(28, 104, 97, 25), rect(192, 112, 18, 13)];
        assert_eq!(select_field(&[entry, unit], &lines, rect(28, 104, 50, 25), false).bounds, entry);
    }

    #[test]
    fn field_of_another_label_is_not_selected() {
        let (first, second) = (rect(20, 14, 40, 14), rect(100, 14, 40, 14));
        assert!(!select_field(&[rect(160, 10, 100, 22)], &[first, second], first, false).is_outlined);
    }
}
