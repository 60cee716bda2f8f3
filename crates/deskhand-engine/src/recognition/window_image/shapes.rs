//! Controls that are recognized by their shapes and shades: sliders, and selected rows and cells.

use deskhand_core::{WindowPoint, WindowRect, rect};
use deskhand_vision::transform::{Pixel, luma, pixels};

use super::{DEFAULT_LINE_HEIGHT, MIN_LUMA_CHANGE, VisualField, WindowImage};
use crate::recognition::list_ocr_lines;
use crate::snapshot::WindowSnapshot;

/// The largest gap between two outlines that share a border.
const MAX_BORDER_WIDTH: i32 = 6;
/// A lighter outline is an empty text field, and not the track of a slider.
const MAX_TRACK_LUMA: u8 = 245;
/// A selection changes a color channel of a row by at least this, unlike a hover effect or an editor's current line.
const MIN_SELECTION_CONTRAST: u8 = 32;

/// A horizontal slider.
pub struct VisualSlider {
    pub track: WindowRect,
    pub thumb: WindowPoint,
}

impl VisualSlider {
    /// The region in which the slider shows its number, wherever the thumb is.
    pub fn find_number_region(&self, snapshot: &WindowSnapshot) -> Option<WindowRect> {
        let surroundings = self.track.inflate(2 * DEFAULT_LINE_HEIGHT, DEFAULT_LINE_HEIGHT);
        let lines = list_ocr_lines(snapshot).map(|index| snapshot.node(index));
        let numbers = lines.filter(|line| line.name.parse::<f64>().is_ok()).filter_map(|line| line.bounds);
        let line = numbers.filter(|line| line.intersects(&surroundings)).min_by_key(|line| {
            let is_beside = line.y_range().contains(&self.thumb.y);
            if is_beside { 0 } else { (line.center() - self.thumb).square_length() }
        })?;
        Some(match line.y_range().contains(&self.thumb.y) {
            true => line.inflate(DEFAULT_LINE_HEIGHT, 4),
            false => rect(self.track.min_x(), line.min_y(), self.track.width(), line.height()).inflate(8, 4),
        })
    }
}

impl VisualField {
    pub fn count_lines(&self, snapshot: &WindowSnapshot) -> usize {
        list_line_bounds(snapshot).iter().filter(|line| self.bounds.contains(line.center())).count()
    }

    /// The cell of a table that has its text at `text`, and the nearest other text of its row.
    pub fn for_cell(snapshot: &WindowSnapshot, text: WindowRect) -> (Self, Option<WindowRect>) {
        let mut row = list_line_bounds(snapshot);
        row.retain(|line| line.y_range().contains(&text.center().y) && !line.intersects(&text));
        let next = row.iter().map(|line| line.min_x() - 2).filter(|&start| start > text.max_x()).min();
        let end = next.unwrap_or(i32::MAX).min(text.max_x() + 12 * text.height());
        let bounds = rect(text.min_x() - 3, text.min_y() - 2, end - text.min_x() + 3, text.height() + 4);
        let neighbor = row.into_iter().min_by_key(|line| (line.center().x - text.center().x).abs());
        (Self::new(bounds, false, text.height()), neighbor)
    }
}

impl WindowImage {
    /// The slider beside or below `label`: a run of adjoining outlines without text, of which the short ones that have
    /// another shade are the thumb.
    pub fn find_slider(&self, snapshot: &WindowSnapshot, label: WindowRect) -> Option<VisualSlider> {
        let lines = list_line_bounds(snapshot);
        let mut parts = self.list_outlines();
        parts.retain(|part| {
            part.height() <= 2 * DEFAULT_LINE_HEIGHT && lines.iter().all(|line| !part.contains(line.center()))
        });
        let measure_distance = |part: &WindowRect| (part.center().y - label.center().y).abs();
        let troughs = parts.iter().copied().filter(|part| {
            part.width() >= 3 * part.height()
                && part.max_x() > label.min_x()
                && measure_distance(part) <= 3 * DEFAULT_LINE_HEIGHT
                && luma(self.measure_background(*part)) <= MAX_TRACK_LUMA
        });
        let trough = troughs.min_by_key(|part| (measure_distance(part) / DEFAULT_LINE_HEIGHT, -part.width()))?;
        parts.retain(|part| trough.y_range().contains(&part.center().y));
        parts.sort_by_key(|part| (part.center().x - trough.center().x).abs());
        let track = parts.iter().fold(trough, |track, part| {
            if track.inflate(MAX_BORDER_WIDTH, 0).intersects(part) { track.union(part) } else { track }
        });
        let thumb_parts = parts.into_iter().filter(|part| {
            track.contains_rect(part)
                && part.width() <= 3 * DEFAULT_LINE_HEIGHT
                && self.compare_backgrounds(*part, trough) >= MIN_LUMA_CHANGE
        });
        Some(VisualSlider { track, thumb: thumb_parts.reduce(|a, b| a.union(&b))?.center() })
    }

    /// Whether `field` is one line high and adjoins an outline of its width, as the selected row of a table does.
    pub fn is_selected_row(&self, field: &VisualField) -> bool {
        let surroundings = field.bounds.inflate(0, MAX_BORDER_WIDTH);
        let is_rest_of_table = |other: WindowRect| are_aligned(field.bounds, other) && other.intersects(&surroundings);
        field.is_outlined && !field.is_multiline && self.list_outlines().into_iter().any(is_rest_of_table)
    }

    /// Whether the background around `text` differs from that in `other` as a selected row does from a plain one.
    pub fn has_other_highlight(&self, other: &Self, text: WindowRect) -> bool {
        measure_contrast(self.measure_background(text), other.measure_background(text)) >= MIN_SELECTION_CONTRAST
    }

    /// The index of the only one of `cells` whose background stands out from that of most.
    pub fn find_highlighted(&self, cells: &[WindowRect]) -> Option<usize> {
        let colors: Vec<Pixel> = cells.iter().map(|&cell| self.measure_background(cell)).collect();
        let most_frequent = find_most_frequent(&colors);
        let mut highlighted =
            (0..colors.len()).filter(|&index| measure_contrast(colors[index], most_frequent) >= MIN_SELECTION_CONTRAST);
        highlighted.next().filter(|_| highlighted.next().is_none())
    }

    /// `field` with the part of its list that lies beyond the selected row, which splits the outline of a list.
    pub fn join_list_parts(&self, field: VisualField) -> VisualField {
        let own = field.bounds;
        let is_other_part = |other: &WindowRect| {
            let (top, bottom) = (own.max_y().min(other.max_y()), own.min_y().max(other.min_y()));
            let row = rect(own.min_x(), top, own.width(), bottom - top);
            let margin = rect(own.min_x() - 3 * MAX_BORDER_WIDTH, top, 2 * MAX_BORDER_WIDTH, bottom - top);
            are_aligned(own, *other)
                && (DEFAULT_LINE_HEIGHT / 2..3 * DEFAULT_LINE_HEIGHT).contains(&row.height())
                && self.compare_backgrounds(row, margin) >= MIN_LUMA_CHANGE
        };
        let bounds = self.list_outlines().into_iter().filter(is_other_part).fold(own, |list, part| list.union(&part));
        VisualField::new(bounds, field.is_outlined, field.line_height)
    }

    fn compare_backgrounds(&self, a: WindowRect, b: WindowRect) -> u8 {
        measure_contrast(self.measure_background(a), self.measure_background(b))
    }

    fn measure_background(&self, region: WindowRect) -> Pixel {
        region.intersection(&self.0.area).map(|it| find_most_frequent(pixels(&self.0.crop(it).0))).unwrap_or_default()
    }
}

fn find_most_frequent(colors: &[Pixel]) -> Pixel {
    let mut colors = colors.to_vec();
    colors.sort_unstable();
    colors.chunk_by(|a, b| a == b).max_by_key(|run| run.len()).map(|run| run[0]).unwrap_or_default()
}

/// The largest difference in a color channel.
fn measure_contrast(a: Pixel, b: Pixel) -> u8 {
    a.into_iter().zip(b).take(3).map(|(a, b)| a.abs_diff(b)).max().unwrap_or_default()
}

/// Whether two outlines have the same left and right sides.
fn are_aligned(a: WindowRect, b: WindowRect) -> bool {
    a != b && (a.min_x() - b.min_x()).abs().max((a.max_x() - b.max_x()).abs()) <= MAX_BORDER_WIDTH
}

pub fn list_line_bounds(snapshot: &WindowSnapshot) -> Vec<WindowRect> {
    list_ocr_lines(snapshot).filter_map(|index| snapshot.node(index).bounds).collect()
}
