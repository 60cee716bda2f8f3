//! The patterns of the self-test's controls that press a control or change its state.

use windows::Win32::System::Com::SAFEARRAY;
use windows::Win32::UI::Accessibility::*;
use windows::core::{BOOL, BSTR, Error, PCWSTR};

use super::pattern_controls::{ComResult, Provider_Impl, reject_methods};

impl IInvokeProvider_Impl for Provider_Impl {
    fn Invoke(&self) -> ComResult {
        self.set_value(true)
    }
}

impl IToggleProvider_Impl for Provider_Impl {
    fn Toggle(&self) -> ComResult {
        self.set_value(self.get_value() != true)
    }

    fn ToggleState(&self) -> ComResult<ToggleState> {
        Ok(if self.get_value() == true { ToggleState_On } else { ToggleState_Off })
    }
}

impl ISelectionItemProvider_Impl for Provider_Impl {
    fn Select(&self) -> ComResult {
        self.set_value(true)
    }

    fn AddToSelection(&self) -> ComResult {
        self.set_value(true)
    }

    fn RemoveFromSelection(&self) -> ComResult {
        self.set_value(false)
    }

    fn IsSelected(&self) -> ComResult<BOOL> {
        Ok((self.get_value() == true).into())
    }

    fn SelectionContainer(&self) -> ComResult<IRawElementProviderSimple> {
        Err(Error::empty())
    }
}

impl IExpandCollapseProvider_Impl for Provider_Impl {
    fn Expand(&self) -> ComResult {
        self.set_value(true)
    }

    fn Collapse(&self) -> ComResult {
        self.set_value(false)
    }

    fn ExpandCollapseState(&self) -> ComResult<ExpandCollapseState> {
        Ok(if self.get_value() == true { ExpandCollapseState_Expanded } else { ExpandCollapseState_Collapsed })
    }
}

impl IValueProvider_Impl for Provider_Impl {
    fn SetValue(&self, value: &PCWSTR) -> ComResult {
        // SAFETY: UI Automation passes a terminated string.
        self.set_value(unsafe { value.to_string() }?)
    }

    fn Value(&self) -> ComResult<BSTR> {
        Ok(self.get_value().as_str().unwrap_or_default().into())
    }

    fn IsReadOnly(&self) -> ComResult<BOOL> {
        Ok(false.into())
    }
}

impl IRangeValueProvider_Impl for Provider_Impl {
    fn SetValue(&self, value: f64) -> ComResult {
        self.set_value(value)
    }

    fn Value(&self) -> ComResult<f64> {
        Ok(self.get_value().as_f64().unwrap_or_default())
    }

    fn IsReadOnly(&self) -> ComResult<BOOL> {
        Ok(false.into())
    }

    fn Maximum(&self) -> ComResult<f64> {
        Ok(10.0)
    }

    fn Minimum(&self) -> ComResult<f64> {
        Ok(0.0)
    }

    fn LargeChange(&self) -> ComResult<f64> {
        Ok(1.0)
    }

    fn SmallChange(&self) -> ComResult<f64> {
        Ok(0.5)
    }
}

impl ILegacyIAccessibleProvider_Impl for Provider_Impl {
    fn DoDefaultAction(&self) -> ComResult {
        self.set_value(true)
    }

    fn DefaultAction(&self) -> ComResult<BSTR> {
        Ok("Press".into())
    }

    fn State(&self) -> ComResult<u32> {
        Ok(0)
    }

    reject_methods! {
        Select(i32) -> ();
        SetValue(&PCWSTR) -> ();
        GetIAccessible() -> IAccessible;
        ChildId() -> i32;
        Name() -> BSTR;
        Value() -> BSTR;
        Description() -> BSTR;
        Role() -> u32;
        Help() -> BSTR;
        KeyboardShortcut() -> BSTR;
        GetSelection() -> *mut SAFEARRAY;
    }
}
