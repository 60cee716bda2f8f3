//! The patterns of the self-test's grid and virtualized list. Each has one item that is hidden until it is requested.

use windows::Win32::Foundation::E_INVALIDARG;
use windows::Win32::System::Variant::VARIANT;
use windows::Win32::UI::Accessibility::*;
use windows::Win32::UI::WindowsAndMessaging::{SW_SHOWNA, ShowWindowAsync};
use windows::core::{BOOL, BSTR, Error, Ref};

use super::pattern_controls::{ComResult, GRID, HIDDEN_CELL, Provider_Impl, VIRTUALIZED_ITEM, create_provider};

impl IGridProvider_Impl for Provider_Impl {
    fn GetItem(&self, row: i32, column: i32) -> ComResult<IRawElementProviderSimple> {
        match (row, column) {
            (0, 0) => create_provider("A1"),
            (1, 0) => self.set_value(true).and_then(|()| create_provider(HIDDEN_CELL)),
            _ => Err(E_INVALIDARG.into()),
        }
    }

    fn RowCount(&self) -> ComResult<i32> {
        Ok(2)
    }

    fn ColumnCount(&self) -> ComResult<i32> {
        Ok(1)
    }
}

impl IGridItemProvider_Impl for Provider_Impl {
    fn Row(&self) -> ComResult<i32> {
        Ok((self.get_name() == HIDDEN_CELL).into())
    }

    fn Column(&self) -> ComResult<i32> {
        Ok(0)
    }

    fn RowSpan(&self) -> ComResult<i32> {
        Ok(1)
    }

    fn ColumnSpan(&self) -> ComResult<i32> {
        Ok(1)
    }

    fn ContainingGrid(&self) -> ComResult<IRawElementProviderSimple> {
        create_provider(GRID)
    }
}

impl IScrollProvider_Impl for Provider_Impl {
    fn Scroll(&self, horizontal: ScrollAmount, vertical: ScrollAmount) -> ComResult {
        self.set_value(horizontal == ScrollAmount_NoAmount && vertical == ScrollAmount_SmallIncrement)
    }

    fn SetScrollPercent(&self, _: f64, _: f64) -> ComResult {
        Ok(())
    }

    fn HorizontalScrollPercent(&self) -> ComResult<f64> {
        Ok(UIA_ScrollPatternNoScroll)
    }

    fn VerticalScrollPercent(&self) -> ComResult<f64> {
        Ok(0.0)
    }

    fn HorizontalViewSize(&self) -> ComResult<f64> {
        Ok(100.0)
    }

    fn VerticalViewSize(&self) -> ComResult<f64> {
        Ok(50.0)
    }

    fn HorizontallyScrollable(&self) -> ComResult<BOOL> {
        Ok(false.into())
    }

    fn VerticallyScrollable(&self) -> ComResult<BOOL> {
        Ok(true.into())
    }
}

impl IItemContainerProvider_Impl for Provider_Impl {
    fn FindItemByProperty(
        &self,
        start: Ref<IRawElementProviderSimple>,
        id: UIA_PROPERTY_ID,
        value: &VARIANT,
    ) -> ComResult<IRawElementProviderSimple> {
        let is_item = id == UIA_NamePropertyId && BSTR::try_from(value).is_ok_and(|name| name == VIRTUALIZED_ITEM);
        if start.is_null() && is_item { create_provider(VIRTUALIZED_ITEM) } else { Err(Error::empty()) }
    }
}

impl IVirtualizedItemProvider_Impl for Provider_Impl {
    fn Realize(&self) -> ComResult {
        // SAFETY: Windows validates the handle.
        _ = unsafe { ShowWindowAsync(self.window.raw(), SW_SHOWNA) };
        self.set_value("realized")
    }
}

impl IScrollItemProvider_Impl for Provider_Impl {
    fn ScrollIntoView(&self) -> ComResult {
        self.set_value(!self.get_value().is_null())
    }
}
