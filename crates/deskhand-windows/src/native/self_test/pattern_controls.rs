//! Controls that only UI Automation patterns can operate. Each is a child window with a provider.

use deskhand_core::{Result, rect};
use parking_lot::Mutex;
use serde_json::{Value, json};
use windows::Win32::Foundation::{HWND, LPARAM, LRESULT, WPARAM};
use windows::Win32::System::Variant::VARIANT;
use windows::Win32::UI::Accessibility::*;
use windows::Win32::UI::WindowsAndMessaging::*;
use windows::core::{Error, IUnknown, IUnknownImpl, implement};

use super::log_event;
use crate::native::hwnd::{Hwnd, WindowSpec};

pub type ComResult<T = ()> = windows::core::Result<T>;

pub const GRID: &str = "Grid pattern";
pub const HIDDEN_CELL: &str = "A2";
pub const VIRTUALIZED_ITEM: &str = "VirtualizedItem pattern";

/// The name, type and patterns of each control. An item belongs to the container before it.
const CONTROLS: [(&str, UIA_CONTROLTYPE_ID, &[UIA_PATTERN_ID]); 13] = [
    ("Invoke pattern", UIA_ButtonControlTypeId, &[UIA_InvokePatternId]),
    ("Toggle pattern", UIA_CheckBoxControlTypeId, &[UIA_TogglePatternId]),
    ("SelectionItem pattern", UIA_RadioButtonControlTypeId, &[UIA_SelectionItemPatternId]),
    ("ExpandCollapse pattern", UIA_GroupControlTypeId, &[UIA_ExpandCollapsePatternId]),
    ("Value pattern", UIA_EditControlTypeId, &[UIA_ValuePatternId]),
    ("RangeValue pattern", UIA_SliderControlTypeId, &[UIA_RangeValuePatternId]),
    ("Legacy pattern", UIA_ButtonControlTypeId, &[UIA_LegacyIAccessiblePatternId]),
    ("Text pattern", UIA_EditControlTypeId, &[UIA_TextPatternId]),
    (GRID, UIA_DataGridControlTypeId, &[UIA_GridPatternId]),
    ("A1", UIA_DataItemControlTypeId, &[UIA_GridItemPatternId]),
    (HIDDEN_CELL, UIA_DataItemControlTypeId, &[UIA_GridItemPatternId]),
    ("Scroll pattern", UIA_ListControlTypeId, &[UIA_ScrollPatternId, UIA_ItemContainerPatternId]),
    (VIRTUALIZED_ITEM, UIA_ListItemControlTypeId, &[UIA_VirtualizedItemPatternId, UIA_ScrollItemPatternId]),
];

/// The state of each of [`CONTROLS`].
static VALUES: Mutex<[Value; CONTROLS.len()]> = Mutex::new([const { Value::Null }; CONTROLS.len()]);
/// The window of each of [`CONTROLS`].
static WINDOWS: Mutex<Vec<Hwnd>> = Mutex::new(Vec::new());

/// Implements the methods of a provider interface that Deskhand never calls.
macro_rules! reject_methods {
    ($($name:ident($($argument:ty),*) -> $result:ty;)*) => {$(
        fn $name(&self $(, _: $argument)*) -> ComResult<$result> {
            Err(windows::Win32::Foundation::E_NOTIMPL.into())
        }
    )*};
}
pub(super) use reject_methods;

#[implement(
    IRawElementProviderSimple,
    IInvokeProvider,
    IToggleProvider,
    ISelectionItemProvider,
    IExpandCollapseProvider,
    IValueProvider,
    IRangeValueProvider,
    ILegacyIAccessibleProvider,
    ITextProvider,
    IGridProvider,
    IGridItemProvider,
    IScrollProvider,
    IScrollItemProvider,
    IItemContainerProvider,
    IVirtualizedItemProvider
)]
#[derive(Clone)]
pub struct Provider {
    pub window: Hwnd,
    pub index: usize,
}

impl Provider {
    pub fn get_name(&self) -> &'static str {
        CONTROLS[self.index].0
    }

    pub fn get_value(&self) -> Value {
        VALUES.lock()[self.index].clone()
    }

    pub fn set_value(&self, value: impl Into<Value>) -> ComResult {
        VALUES.lock()[self.index] = value.into();
        log_event(json!({"event": "pattern", "name": self.get_name(), "value": self.get_value()}));
        Ok(())
    }
}

/// The provider of the control `name`.
pub fn create_provider(name: &str) -> ComResult<IRawElementProviderSimple> {
    let index = CONTROLS.iter().position(|control| control.0 == name).ok_or_else(Error::empty)?;
    Ok(Provider { window: *WINDOWS.lock().get(index).ok_or_else(Error::empty)?, index }.into())
}

/// An empty error is returned as `S_OK` with no object.
impl IRawElementProviderSimple_Impl for Provider_Impl {
    fn ProviderOptions(&self) -> ComResult<ProviderOptions> {
        Ok(ProviderOptions_ServerSideProvider)
    }

    fn GetPatternProvider(&self, id: UIA_PATTERN_ID) -> ComResult<IUnknown> {
        if CONTROLS[self.index].2.contains(&id) { Ok(self.to_interface()) } else { Err(Error::empty()) }
    }

    /// The host provider supplies the other properties, including the name.
    fn GetPropertyValue(&self, id: UIA_PROPERTY_ID) -> ComResult<VARIANT> {
        Ok(if id == UIA_ControlTypePropertyId { CONTROLS[self.index].1.0.into() } else { VARIANT::default() })
    }

    fn HostRawElementProvider(&self) -> ComResult<IRawElementProviderSimple> {
        // SAFETY: Windows validates the handle.
        unsafe { UiaHostProviderFromHwnd(self.window.raw()) }
    }
}

unsafe extern "system" fn window_procedure(window: HWND, message: u32, wparam: WPARAM, lparam: LPARAM) -> LRESULT {
    match (message == WM_GETOBJECT).then(|| create_provider(&Hwnd(window.0 as isize).get_title())) {
        // SAFETY: the parameters are forwarded unchanged, and the provider is live.
        Some(Ok(provider)) => unsafe { UiaReturnRawElementProvider(window, wparam, lparam, &provider) },
        // SAFETY: the message is forwarded unchanged.
        _ => unsafe { DefWindowProcW(window, message, wparam, lparam) },
    }
}

pub fn create_pattern_controls(frame: Hwnd) -> Result<()> {
    let (mut container, mut left) = (frame, 20);
    for (title, control_type, _) in CONTROLS {
        let is_item = [UIA_DataItemControlTypeId, UIA_ListItemControlTypeId].contains(&control_type);
        let is_hidden = [HIDDEN_CELL, VIRTUALIZED_ITEM].contains(&title);
        let control = WindowSpec {
            class: "SelfTestPattern",
            title,
            style: WS_CHILD | WS_BORDER | if is_hidden { WINDOW_STYLE(0) } else { WS_VISIBLE },
            extended_style: WINDOW_EX_STYLE(0),
            area: if is_item { rect(2, 2, 28, 12) } else { rect(left, 176, 36, 36) },
            parent: Some(if is_item { container } else { frame }.raw()),
        };
        let window = control.create(Some(window_procedure))?;
        WINDOWS.lock().push(window);
        if !is_item {
            (container, left) = (window, left + 42);
        }
    }
    Ok(())
}
