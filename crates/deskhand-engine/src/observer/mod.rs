//! The reads that several tools return: a window, an element's text, and the continuation of either.

mod content_details;
mod document_overview;
mod element_text;
mod rows;
mod selected_text;
mod window;

use deskhand_core::{Result, WindowRect};
pub use rows::PageRequest;

use crate::action::ActionHistory;
use crate::api::{PageOutput, ReadOutput, create_argument_error};
use crate::call::CallerMap;
use crate::capture::Screenshot;
use crate::locator::Locator;
use crate::presenter::Presenter;
use crate::render::{Continuation, CursorStore};
use crate::screenshot::ViewState;
use crate::tree::Viewport;

#[derive(Clone, Copy)]
pub struct Observer<'a> {
    pub locator: Locator<'a>,
    pub presenter: Presenter<'a>,
    pub cursors: &'a CursorStore,
    /// For the reads that need input, such as copying a range.
    pub histories: &'a CallerMap<ActionHistory>,
}

impl Observer<'_> {
    /// Continues a response that was truncated.
    pub fn continue_from_cursor(&self, cursor: &str, budget: usize) -> Result<ReadOutput> {
        Ok(match self.cursors.get(self.locator.call.caller, cursor)? {
            Continuation::Listing { field, listing, completeness } => {
                ReadOutput::Page(PageOutput { listing: [(field, listing)].into(), completeness })
            }
            Continuation::Element { element, offset, shows_formulas } => {
                self.read_element(&element, PageRequest { offset, shows_formulas, budget })?
            }
            Continuation::Range { window, address, offset, shows_formulas } => {
                let window = self.locator.find_window_to_read(None, None, Some(window))?;
                let page = self.read_range(&window, &address, PageRequest { offset, shows_formulas, budget })?;
                ReadOutput::Rows(page.ok_or_else(|| create_argument_error("the sheet of `cursor` is gone"))?.into())
            }
        })
    }

    /// The viewport for `region` of `area`. `region` is in the coordinates of `state`, else of an unzoomed screenshot.
    pub fn compute_viewport(
        &self,
        region: Option<&[f64]>,
        state: Option<&ViewState>,
        area: WindowRect,
        screenshot: Option<&Screenshot>,
    ) -> Result<Viewport> {
        let unzoomed = self.locator.screenshots.compute_viewport(area, screenshot);
        let Some(region) = region else { return Ok(unzoomed) };
        let region = state.map_or(unzoomed, |state| state.frame).resolve_region(region)?.intersection(&area);
        let region = region.ok_or_else(|| create_argument_error("`region` lies outside the window as it is now"))?;
        Ok(self.locator.screenshots.compute_viewport(region, screenshot))
    }
}
