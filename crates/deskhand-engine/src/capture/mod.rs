//! Captured bitmaps of windows, screens and files, and their coordinate transforms.

use std::borrow::Cow;

use deskhand_core::{Bitmap, Deadline, ImageRect, ImageSize, Result, WindowRect};
use deskhand_vision as vision;

use crate::desktop::WindowRef;
use crate::tree::{Viewport, scale_rect};

/// A bitmap of a whole window, screen or file.
pub struct Screenshot {
    bitmap: Bitmap,
    /// The extent of the source, in its own units.
    pub area: WindowRect,
    /// `bitmap` at the size given to [`Self::prescale_bitmap`]. Any change of `bitmap` discards it.
    scaled_bitmap: Option<Bitmap>,
}

impl Screenshot {
    pub fn new(bitmap: Bitmap, area: WindowRect) -> Self {
        Self { bitmap, area, scaled_bitmap: None }
    }

    /// Captures `window` with `redacted_regions` blacked out. A screenshot that leaves the engine must come from
    /// `ScreenshotService`, which finds those regions.
    pub fn capture_window(window: &WindowRef, redacted_regions: &[WindowRect], deadline: &Deadline) -> Result<Self> {
        let _span = tracing::debug_span!("capture").entered();
        let bitmap = window.desktop().capture.capture_window(window, deadline)?;
        let mut screenshot = Self::new(bitmap, window.area());
        screenshot.black_out(redacted_regions);
        Ok(screenshot)
    }

    pub fn from_image(bitmap: Bitmap) -> Self {
        let area = WindowRect::from_size(bitmap.size().cast_unit());
        Self::new(bitmap, area)
    }

    pub fn bitmap(&self) -> &Bitmap {
        &self.bitmap
    }

    /// Does in advance the scaling that [`Self::render_viewport`] needs for the whole area at `size`.
    pub fn prescale_bitmap(&mut self, size: ImageSize) {
        self.scaled_bitmap = (size != self.bitmap.size()).then(|| vision::resize(&self.bitmap, size));
    }

    /// Converts `region` from the units of the source to pixels.
    pub fn to_pixels(&self, region: WindowRect) -> ImageRect {
        scale_rect(region, self.area, self.bitmap.size())
    }

    /// The pixels of `region`, and the transform from their coordinates back to the source.
    pub fn crop(&self, region: WindowRect) -> (Cow<'_, Bitmap>, CropTransform) {
        let pixels = self.to_pixels(region);
        let bitmap = if region == self.area {
            Cow::Borrowed(&self.bitmap)
        } else {
            Cow::Owned(vision::crop(&self.bitmap, pixels))
        };
        (bitmap, CropTransform { crop: pixels, bitmap_bounds: self.bitmap.size().into(), source_area: self.area })
    }

    /// Crops and scales the bitmap to `viewport`.
    pub fn render_viewport(&self, viewport: &Viewport) -> Cow<'_, Bitmap> {
        if let Some(scaled) = &self.scaled_bitmap
            && (self.area, scaled.size()) == (viewport.area, viewport.image_size)
        {
            return Cow::Borrowed(scaled);
        }
        let (bitmap, _) = self.crop(viewport.area);
        if bitmap.size() == viewport.image_size {
            bitmap
        } else {
            Cow::Owned(vision::resize(&bitmap, viewport.image_size))
        }
    }

    pub fn black_out(&mut self, regions: &[WindowRect]) {
        for &region in regions {
            let pixels = self.to_pixels(region);
            vision::black_out(self.edit_bitmap(), pixels);
        }
    }

    /// Fills each of `regions` with its background color.
    pub fn erase_regions(&mut self, regions: impl Iterator<Item = WindowRect>) {
        for region in regions {
            let pixels = self.to_pixels(region);
            if !pixels.is_empty() {
                let color = vision::transform::estimate_background(&vision::crop(&self.bitmap, pixels));
                vision::transform::fill(self.edit_bitmap(), pixels, color);
            }
        }
    }

    /// Draws `other` over `region`, but only inside `clip_regions`.
    pub fn paste(&mut self, other: &Screenshot, region: WindowRect, clip_regions: &[WindowRect]) {
        let pixels = self.to_pixels(region);
        let patch = other.render_viewport(&Viewport { area: other.area, image_size: pixels.size, normalized: false });
        for &clip_region in clip_regions {
            if let Some(part) = self.to_pixels(clip_region).intersection(&pixels) {
                self.edit_bitmap().copy_region(&patch, part.translate(-pixels.origin.to_vector()), part.origin);
            }
        }
    }

    fn edit_bitmap(&mut self) -> &mut Bitmap {
        self.scaled_bitmap = None;
        &mut self.bitmap
    }
}

#[derive(Clone, Copy)]
pub struct CropTransform {
    crop: ImageRect,
    bitmap_bounds: ImageRect,
    source_area: WindowRect,
}

impl CropTransform {
    /// Converts `bounds` from the pixels of the crop to the units of the source.
    pub fn to_source(self, bounds: ImageRect) -> WindowRect {
        let bounds = bounds.translate(self.crop.origin.to_vector());
        scale_rect(bounds.cast_unit(), self.bitmap_bounds.cast_unit(), self.source_area.size.cast_unit()).cast_unit()
    }
}

#[cfg(test)]
mod tests {
    use deskhand_core::size2;

    use super::*;

    #[test]
    fn region_blacked_out_after_prescaling_is_black_in_the_viewport() {
        let mut screenshot = Screenshot::from_image(Bitmap { width: 40, height: 20, bgra: vec![u8::MAX; 40 * 20 * 4] });
        let viewport = Viewport { area: screenshot.area, image_size: size2(20, 10), normalized: false };
        screenshot.prescale_bitmap(viewport.image_size);
        assert!(matches!(screenshot.render_viewport(&viewport), Cow::Borrowed(scaled) if scaled.bgra[0] == u8::MAX));
        screenshot.black_out(&[screenshot.area]);
        assert_eq!(screenshot.render_viewport(&viewport).bgra, [0, 0, 0, u8::MAX].repeat(20 * 10));
    }
}
