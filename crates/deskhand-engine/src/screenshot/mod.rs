//! Screenshots for replies, files and traces: redacted, and sized so that no host scales them again.

mod view_state;

use std::collections::BTreeMap;
use std::sync::Arc;

use deskhand_core::{
    ErrorCode, ImageSize, ReadOptions, Result, Role, ScreenRect, WindowKey, WindowKind, WindowRect, size2,
};
pub use view_state::{ImageSource, ViewState, ViewStateStore, ViewStates};

use crate::call::CallContext;
use crate::capture::Screenshot;
use crate::desktop::{WindowList, WindowRef, WindowService};
use crate::recognition::{Recognizer, find_opaque_regions};
use crate::snapshot::WindowSnapshot;
use crate::tree::Viewport;

/// A zoom enlarges small text by at most this factor. More would only cost tokens.
const MAX_ENLARGEMENT: f64 = 2.0;

#[derive(Clone, Copy)]
pub struct ScreenshotService<'a> {
    pub call: &'a CallContext<'a>,
    pub windows: WindowService<'a>,
    pub recognizer: Recognizer<'a>,
}

/// Whether `snapshot` was read from the root of its window, and so has every region to redact.
fn covers_whole_window(snapshot: &WindowSnapshot) -> bool {
    snapshot.nodes().first().is_some_and(|root| match root.role {
        Role::Window => true,
        Role::Dialog | Role::Alert => snapshot.window.kind == WindowKind::Dialog,
        _ => false,
    })
}

impl ScreenshotService<'_> {
    /// Captures the window of `snapshot`, which may hold all, part or none of the window's tree. Passwords and blocked
    /// panes are black.
    pub fn capture_window(&self, snapshot: &WindowSnapshot) -> Result<Screenshot> {
        let (window, deadline) = (&snapshot.window, self.call.deadline());
        if covers_whole_window(snapshot) {
            let mut screenshot = Screenshot::capture_window(window, &[], &deadline)?;
            self.redact_screenshot(snapshot, &mut screenshot)?;
            return Ok(screenshot);
        }
        let limits = self.get_size_limits();
        let capture = || -> Result<Screenshot> {
            let mut screenshot = Screenshot::capture_window(window, &snapshot.redacted_regions, &deadline)?;
            screenshot.prescale_bitmap(limits.fit_size(screenshot.bitmap().size(), 1.0));
            Ok(screenshot)
        };
        // Reading the tree is mostly waiting for the app, so capture and scaling run during it.
        let (fresh, screenshot) = std::thread::scope(|scope| {
            let capture = scope.spawn(capture);
            (self.read_redactions(window), capture.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let (fresh, mut screenshot) = (fresh?, screenshot?);
        self.redact_screenshot(&fresh, &mut screenshot)?;
        Ok(screenshot)
    }

    /// Blacks out what `snapshot` redacts, and the passwords that only OCR finds. Returns those regions.
    fn redact_screenshot(&self, snapshot: &WindowSnapshot, screenshot: &mut Screenshot) -> Result<Vec<WindowRect>> {
        screenshot.black_out(&snapshot.redacted_regions);
        let regions = self.recognizer.find_redacted_regions(snapshot, screenshot)?;
        screenshot.black_out(&regions);
        Ok(regions)
    }

    /// A window can be captured even if its app does not respond or the accessibility permission is missing. Its snapshot
    /// then has no nodes, so OCR looks for its passwords.
    fn read_redactions(&self, window: &WindowRef) -> Result<Arc<WindowSnapshot>> {
        let trees = self.recognizer.trees;
        trees.read(window, &ReadOptions { max_cells: 0, ..ReadOptions::default() }).or_else(|error| {
            if !matches!(error.code, ErrorCode::AppUnresponsive | ErrorCode::PermissionDenied) {
                return Err(error);
            }
            Ok(WindowSnapshot::with_redactions(window, trees.policy.predict_blocked_areas(window)))
        })
    }

    /// The bounds of each visible window, and whether it is blocked.
    fn list_window_bounds(&self, list: &Arc<WindowList>) -> BTreeMap<WindowKey, (Option<ScreenRect>, bool)> {
        let visible = list.iter().filter(|window| !window.minimized && window.kind != WindowKind::Tooltip);
        visible.map(|window| (window.key, (window.bounds(), self.windows.is_blocked(&window)))).collect()
    }

    /// The regions to black out in `window`, and its redacted screenshot if finding them required one.
    fn find_window_redactions(&self, window: &WindowRef) -> Result<(Vec<WindowRect>, Option<Screenshot>)> {
        let snapshot = self.read_redactions(window)?;
        if !snapshot.tree.truncated && find_opaque_regions(&snapshot).is_empty() {
            return Ok((snapshot.redacted_regions.clone(), None));
        }
        // A menu or tooltip may close before it is captured.
        let Ok(mut screenshot) = Screenshot::capture_window(window, &[], &self.call.deadline()) else {
            return Ok((snapshot.redacted_regions.clone(), None));
        };
        Ok((self.redact_screenshot(&snapshot, &mut screenshot)?, Some(screenshot)))
    }

    pub fn capture_screen(&self, list: &Arc<WindowList>, bounds: ScreenRect) -> Result<Screenshot> {
        let deadline = self.call.deadline();
        let bitmap = list.connection.desktop.capture.capture_screen(bounds, &deadline)?;
        // `list` determines what is blacked out, and the capture may have waited for consent or an animation.
        if self.list_window_bounds(list) != self.list_window_bounds(&self.windows.list_windows(&list.connection)?) {
            return Err(ErrorCode::CaptureFailed
                .error("the windows changed during the capture")
                .with_hint("Try again."));
        }
        let mut screenshot = Screenshot::new(bitmap, WindowRect::from_size(bounds.size.cast_unit()));
        let mut black_regions: Vec<WindowRect> = Vec::new();
        let is_on_screen =
            |window: &WindowRef| !window.minimized && window.bounds().is_none_or(|it| it.intersects(&bounds));
        for window in list.iter().rev().filter(is_on_screen) {
            let redactions = self.find_window_redactions(&window).ok();
            deadline.check()?;
            let is_readable = redactions.is_some();
            let (regions, window_screenshot) = redactions.unwrap_or_else(|| (vec![window.with_title_bar()], None));
            let Some(window_bounds) = window.bounds() else {
                if regions.is_empty() {
                    continue;
                }
                return Err(ErrorCode::BlockedApp
                    .error("a blocked window or a password field is open, and the system does not report its position")
                    .with_hint("Observe single windows."));
            };
            let target = window_bounds.translate(-bounds.origin.to_vector()).cast_unit();
            // A window in front of a black region is restored from its own capture, which has no translucent shadow.
            // Its transparent parts are black in that capture, so nothing outside the black regions is replaced.
            if is_readable
                && black_regions.iter().any(|region| region.intersects(&target))
                && let Some(front) =
                    window_screenshot.or_else(|| Screenshot::capture_window(&window, &regions, &deadline).ok())
            {
                screenshot.paste(&front, target, &black_regions);
            }
            let regions: Vec<_> = regions.iter().map(|region| region.translate(target.origin.to_vector())).collect();
            screenshot.black_out(&regions);
            black_regions.extend(regions);
        }
        Ok(screenshot)
    }

    /// The viewport for an image of `area`, which is a region of `screenshot` if there is one.
    pub fn compute_viewport(&self, area: WindowRect, screenshot: Option<&Screenshot>) -> Viewport {
        let pixels: ImageSize = screenshot.map_or(area.size.cast_unit(), |screenshot| screenshot.to_pixels(area).size);
        let is_zoomed = screenshot.is_some_and(|screenshot| screenshot.area != area);
        let image_size = self.get_size_limits().fit_size(pixels, if is_zoomed { MAX_ENLARGEMENT } else { 1.0 });
        Viewport { area, image_size, normalized: self.call.settings.normalized_coordinates }
    }

    fn get_size_limits(&self) -> SizeLimits {
        let settings = self.call.settings;
        SizeLimits {
            max_width: settings.screenshot_max_width,
            max_height: settings.screenshot_max_height,
            max_pixels: settings.screenshot_max_pixels.min(self.call.image_limits.max_pixels.unwrap_or(u32::MAX)),
        }
    }
}

struct SizeLimits {
    max_width: u32,
    max_height: u32,
    max_pixels: u32,
}

impl SizeLimits {
    /// The largest size within the limits that has the aspect ratio of `size`, and is at most `max_scale` times it.
    fn fit_size(&self, size: ImageSize, max_scale: f64) -> ImageSize {
        let size = size.max(size2(1, 1)).to_f64();
        let scale = max_scale
            .min(f64::from(self.max_width) / size.width)
            .min(f64::from(self.max_height) / size.height)
            .min((f64::from(self.max_pixels) / size.area()).sqrt());
        (size * scale).floor().to_i32().max(size2(1, 1))
    }
}
