//! Finds the tab that a window shows. Where the evidence fits several tabs, none is chosen.

use deskhand_core::Window;
use serde::Deserialize;

/// Rounding between screen units and the browser's own. On Windows, the browser's bounds include invisible borders.
const POSITION_TOLERANCE: f64 = if cfg!(windows) { 24.0 } else { 2.0 };

/// The response to `Browser.getWindowForTarget`.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BrowserWindow {
    pub window_id: i64,
    bounds: Bounds,
}

/// In device-independent pixels.
#[derive(Clone, Copy, Deserialize)]
struct Bounds {
    left: f64,
    top: f64,
    width: f64,
    height: f64,
}

impl BrowserWindow {
    pub fn has_bounds_of(&self, window: &Window) -> bool {
        let scale = f64::from(window.size.width) / self.bounds.width;
        let is_near = |own: f64, other: i32| (own - f64::from(other) / scale).abs() <= POSITION_TOLERANCE;
        is_near(self.bounds.height, window.size.height)
            && window.position.is_some_and(|at| is_near(self.bounds.left, at.x) && is_near(self.bounds.top, at.y))
    }
}

pub fn find_single<T>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut items = items.into_iter();
    items.next().filter(|_| items.next().is_none())
}

/// The id of the one among `candidates`, which may repeat, that is `window`. One of them is known to be.
pub fn match_window(candidates: &[BrowserWindow], window: &Window) -> Option<i64> {
    let mut candidates = candidates.to_vec();
    candidates.sort_by_key(|candidate| candidate.window_id);
    candidates.dedup_by_key(|candidate| candidate.window_id);
    let by_bounds = || find_single(candidates.iter().filter(|candidate| candidate.has_bounds_of(window)));
    Some(find_single(&candidates).or_else(by_bounds)?.window_id)
}

#[cfg(test)]
mod tests {
    use deskhand_core::{point2, size2};

    use super::*;

    #[test]
    fn windows_are_distinguished_only_by_unique_bounds() {
        let window = Window { position: Some(point2(20, 20)), size: size2(1600, 1200), ..Window::default() };
        let match_offsets = |offsets: &[(i64, f64)]| {
            let create_candidate = |&(window_id, offset): &(i64, f64)| BrowserWindow {
                window_id,
                bounds: Bounds { left: offset, top: offset, width: 800.0, height: 600.0 },
            };
            match_window(&Vec::from_iter(offsets.iter().map(create_candidate)), &window)
        };
        assert_eq!(match_offsets(&[(1, 50.0), (1, 50.0)]), Some(1));
        assert_eq!(match_offsets(&[(1, 60.0), (2, 10.0), (1, 60.0)]), Some(2));
        assert_eq!(match_offsets(&[(1, 10.0), (2, 10.0)]), None);
    }
}
