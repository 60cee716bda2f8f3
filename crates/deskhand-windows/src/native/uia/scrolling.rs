//! Scrolling a container without the wheel: by a distance, or to a virtualized item.

use std::cmp::Ordering;

use deskhand_backend::WatchdogHandle;
use deskhand_core::Result;
use windows::Win32::UI::Accessibility::*;

use super::Element;
use crate::native::HresultExt;

/// The default of Windows for one wheel notch.
const LINES_PER_NOTCH: u32 = 3;

impl Element {
    pub(super) fn scroll_by_notches(&self, right: i32, down: i32, watchdog: &WatchdogHandle) -> Result<()> {
        let pattern = self.get_pattern::<IUIAutomationScrollPattern>(UIA_ScrollPatternId)?;
        let count_lines = |notches: i32| notches.unsigned_abs().saturating_mul(LINES_PER_NOTCH);
        for line in 0..count_lines(right).max(count_lines(down)) {
            let [horizontal, vertical] = [right, down].map(|notches| match notches.cmp(&0) {
                Ordering::Less if line < count_lines(notches) => ScrollAmount_SmallDecrement,
                Ordering::Greater if line < count_lines(notches) => ScrollAmount_SmallIncrement,
                _ => ScrollAmount_NoAmount,
            });
            watchdog.commit()?;
            // SAFETY: the pattern is live.
            match unsafe { pattern.Scroll(horizontal, vertical) } {
                // A provider may reject a scroll past the end, where the wheel does nothing.
                Err(_) if line > 0 => break,
                result => result.map_hresult("cannot scroll the control")?,
            }
        }
        Ok(())
    }

    /// The item of that name, or its placeholder. `NOT_SUPPORTED` if the container has none.
    pub fn find_item(&self, name: &str) -> Result<Self> {
        let container = self.get_pattern::<IUIAutomationItemContainerPattern>(UIA_ItemContainerPatternId)?;
        // SAFETY: the pattern is live, and the variant outlives the call.
        let item = unsafe { container.FindItemByProperty(None, UIA_NamePropertyId, &name.into()) };
        Ok(Self::new(item.map_hresult("cannot find the item")?, "item"))
    }

    pub(super) fn scroll_to_item(&self, name: &str, watchdog: &WatchdogHandle) -> Result<()> {
        let item = self.find_item(name)?;
        watchdog.commit()?;
        // An item that is not a placeholder may lack this pattern.
        if let Ok(placeholder) = item.get_pattern::<IUIAutomationVirtualizedItemPattern>(UIA_VirtualizedItemPatternId) {
            // SAFETY: the pattern is live.
            unsafe { placeholder.Realize() }.map_hresult("cannot realize the item")?;
        }
        // SAFETY: the pattern is live.
        unsafe { item.get_pattern::<IUIAutomationScrollItemPattern>(UIA_ScrollItemPatternId)?.ScrollIntoView() }
            .map_hresult("cannot scroll to the item")
    }
}
