//! The properties that are cached with an element, and their decoding.

use deskhand_core::NodeState;
use serde_json::Value;
use windows::Win32::System::Ole::{SafeArrayGetElement, SafeArrayGetLBound};
use windows::Win32::System::Variant::*;
use windows::Win32::UI::Accessibility::*;

use crate::native::hwnd::Hwnd;
use crate::portable::element_properties::{ElementProperties, Pattern};

/// A property's id, and the name of its constant.
type Property = (UIA_PROPERTY_ID, &'static str);

macro_rules! property {
    ($id:ident) => {
        ($id, stringify!($id))
    };
}

const PATTERNS: [(Property, Pattern); 12] = [
    (property!(UIA_IsInvokePatternAvailablePropertyId), Pattern::Invoke),
    (property!(UIA_IsTogglePatternAvailablePropertyId), Pattern::Toggle),
    (property!(UIA_IsValuePatternAvailablePropertyId), Pattern::Value),
    (property!(UIA_IsRangeValuePatternAvailablePropertyId), Pattern::RangeValue),
    (property!(UIA_IsSelectionItemPatternAvailablePropertyId), Pattern::SelectionItem),
    (property!(UIA_IsExpandCollapsePatternAvailablePropertyId), Pattern::ExpandCollapse),
    (property!(UIA_IsScrollItemPatternAvailablePropertyId), Pattern::ScrollItem),
    (property!(UIA_IsScrollPatternAvailablePropertyId), Pattern::Scroll),
    (property!(UIA_IsTextPatternAvailablePropertyId), Pattern::Text),
    (property!(UIA_IsGridPatternAvailablePropertyId), Pattern::Grid),
    (property!(UIA_IsGridItemPatternAvailablePropertyId), Pattern::GridItem),
    (property!(UIA_IsItemContainerPatternAvailablePropertyId), Pattern::ItemContainer),
];

/// Each state, with its property and the value that sets it.
const STATES: [(Property, bool, NodeState); 6] = [
    (property!(UIA_HasKeyboardFocusPropertyId), true, NodeState::Focused),
    (property!(UIA_IsKeyboardFocusablePropertyId), true, NodeState::Focusable),
    (property!(UIA_IsEnabledPropertyId), false, NodeState::Disabled),
    (property!(UIA_IsOffscreenPropertyId), true, NodeState::Offscreen),
    (property!(UIA_IsPasswordPropertyId), true, NodeState::Password),
    (property!(UIA_IsRequiredForFormPropertyId), true, NodeState::Required),
];

const OTHER_PROPERTIES: [Property; 28] = [
    property!(UIA_RuntimeIdPropertyId),
    property!(UIA_BoundingRectanglePropertyId),
    property!(UIA_NativeWindowHandlePropertyId),
    property!(UIA_ControlTypePropertyId),
    property!(UIA_NamePropertyId),
    property!(UIA_HelpTextPropertyId),
    property!(UIA_AutomationIdPropertyId),
    property!(UIA_ClassNamePropertyId),
    property!(UIA_FrameworkIdPropertyId),
    property!(UIA_AriaRolePropertyId),
    property!(UIA_AriaPropertiesPropertyId),
    property!(UIA_LegacyIAccessibleDefaultActionPropertyId),
    property!(UIA_LegacyIAccessibleStatePropertyId),
    property!(UIA_ValueValuePropertyId),
    property!(UIA_ValueIsReadOnlyPropertyId),
    property!(UIA_RangeValueValuePropertyId),
    property!(UIA_RangeValueIsReadOnlyPropertyId),
    property!(UIA_ToggleToggleStatePropertyId),
    property!(UIA_ExpandCollapseExpandCollapseStatePropertyId),
    property!(UIA_SelectionItemIsSelectedPropertyId),
    property!(UIA_GridRowCountPropertyId),
    property!(UIA_GridColumnCountPropertyId),
    property!(UIA_GridItemRowPropertyId),
    property!(UIA_GridItemColumnPropertyId),
    property!(UIA_ScrollHorizontallyScrollablePropertyId),
    property!(UIA_ScrollVerticallyScrollablePropertyId),
    property!(UIA_HeadingLevelPropertyId),
    property!(UIA_IsDialogPropertyId),
];

/// The id and the name, such as `IsEnabled`, of each property that is fetched with an element.
pub fn list_cached_properties() -> impl Iterator<Item = (UIA_PROPERTY_ID, &'static str)> {
    let properties =
        OTHER_PROPERTIES.into_iter().chain(PATTERNS.map(|entry| entry.0)).chain(STATES.map(|entry| entry.0));
    properties.map(|(id, constant)| (id, constant.trim_start_matches("UIA_").trim_end_matches("PropertyId")))
}

/// A property's value. An unsupported property is empty or a marker object, and converts to the default of every type.
pub struct PropertyValue(pub VARIANT);

impl PropertyValue {
    pub fn read_cached(element: &IUIAutomationElement, id: UIA_PROPERTY_ID) -> Self {
        // SAFETY: the element is live, and this makes no call to the app.
        Self(unsafe { element.GetCachedPropertyValueEx(id, true) }.unwrap_or_default())
    }

    pub fn read_current(element: &IUIAutomationElement, id: UIA_PROPERTY_ID) -> Self {
        // SAFETY: the element is live.
        Self(unsafe { element.GetCurrentPropertyValueEx(id, true) }.unwrap_or_default())
    }

    /// `id` is one of the `Is*PatternAvailable` properties, which providers leave to their default value.
    pub fn is_pattern_available(element: &IUIAutomationElement, id: UIA_PROPERTY_ID) -> bool {
        // SAFETY: the element is live, and this makes no call to the app.
        Self(unsafe { element.GetCachedPropertyValueEx(id, false) }.unwrap_or_default()).to_bool() == Some(true)
    }

    fn as_type(&self, kind: VARENUM) -> Option<&VARIANT_0_0_0> {
        // SAFETY: every variant but a decimal, which is never asked for, has this layout.
        (self.0.vt() == kind).then(|| unsafe { &self.0.Anonymous.Anonymous.Anonymous })
    }

    pub fn to_text(&self) -> String {
        // SAFETY: the tag names this field.
        self.as_type(VT_BSTR).map(|value| String::from_utf16_lossy(unsafe { &value.bstrVal })).unwrap_or_default()
    }

    pub fn to_integer(&self) -> i32 {
        // SAFETY: the tag names this field.
        self.as_type(VT_I4).map_or(0, |value| unsafe { value.lVal })
    }

    fn to_number(&self) -> f64 {
        // SAFETY: the tag names this field.
        self.as_type(VT_R8).map_or(0.0, |value| unsafe { value.dblVal })
    }

    fn to_bool(&self) -> Option<bool> {
        // SAFETY: the tag names this field.
        self.as_type(VT_BOOL).map(|value| unsafe { value.boolVal }.as_bool())
    }

    /// `None` unless it is a number, a Boolean or a non-empty string.
    pub fn to_json(&self) -> Option<Value> {
        match self.0.vt() {
            VT_BSTR => Some(self.to_text()).filter(|text| !text.is_empty()).map(Value::from),
            VT_I4 => Some(self.to_integer().into()),
            VT_R8 => Some(self.to_number().into()),
            _ => self.to_bool().map(Value::from),
        }
    }

    /// `T` must be the type that `kind` names.
    fn to_array<T: Default>(&self, kind: VARENUM) -> Option<Vec<T>> {
        // SAFETY: the tag names this field and the type of its elements; an index past the end is an error.
        unsafe {
            let array = self.as_type(VARENUM(VT_ARRAY.0 | kind.0))?.parray;
            let element = |index: i32| {
                let mut element = T::default();
                SafeArrayGetElement(array, &index, (&raw mut element).cast()).ok().map(|()| element)
            };
            Some((SafeArrayGetLBound(array, 1).ok()?..).map_while(element).collect())
        }
    }

    pub fn to_integers(&self) -> Vec<i32> {
        self.to_array(VT_I4).unwrap_or_default()
    }

    pub fn to_numbers(&self) -> Vec<f64> {
        self.to_array(VT_R8).unwrap_or_default()
    }
}

pub fn read_hwnd(element: &IUIAutomationElement) -> Option<Hwnd> {
    let handle = PropertyValue::read_cached(element, UIA_NativeWindowHandlePropertyId).to_integer();
    (handle != 0).then_some(Hwnd(handle as isize))
}

pub fn read_properties(element: &IUIAutomationElement) -> ElementProperties {
    let read_value = |id| PropertyValue::read_cached(element, id);
    let states: enumset::EnumSet<_> = STATES
        .into_iter()
        .filter(|&((id, _), expected, _)| read_value(id).to_bool() == Some(expected))
        .map(|(.., state)| state)
        .collect();
    ElementProperties {
        control_type: read_value(UIA_ControlTypePropertyId).to_integer(),
        name: read_value(UIA_NamePropertyId).to_text(),
        help_text: read_value(UIA_HelpTextPropertyId).to_text(),
        automation_id: read_value(UIA_AutomationIdPropertyId).to_text(),
        class: read_value(UIA_ClassNamePropertyId).to_text(),
        framework: read_value(UIA_FrameworkIdPropertyId).to_text(),
        aria_role: read_value(UIA_AriaRolePropertyId).to_text(),
        aria_properties: read_value(UIA_AriaPropertiesPropertyId).to_text(),
        default_action: read_value(UIA_LegacyIAccessibleDefaultActionPropertyId).to_text(),
        heading_level: read_value(UIA_HeadingLevelPropertyId).to_integer(),
        is_dialog: read_value(UIA_IsDialogPropertyId).to_bool() == Some(true),
        has_child_windows: read_hwnd(element).is_some_and(|hwnd| hwnd.list_children().next().is_some()),
        is_scrollable: [UIA_ScrollHorizontallyScrollablePropertyId, UIA_ScrollVerticallyScrollablePropertyId]
            .into_iter()
            .any(|id| read_value(id).to_bool() == Some(true)),
        legacy_state: read_value(UIA_LegacyIAccessibleStatePropertyId).to_integer(),
        patterns: PATTERNS
            .into_iter()
            .filter(|&((id, _), _)| PropertyValue::is_pattern_available(element, id))
            .map(|(_, pattern)| pattern)
            .collect(),
        value: if states.contains(NodeState::Password) {
            String::new()
        } else {
            read_value(UIA_ValueValuePropertyId).to_text()
        },
        is_read_only: read_value(UIA_ValueIsReadOnlyPropertyId).to_bool() == Some(true),
        number: read_value(UIA_RangeValueValuePropertyId).to_number(),
        is_number_read_only: read_value(UIA_RangeValueIsReadOnlyPropertyId).to_bool() == Some(true),
        toggle_state: read_value(UIA_ToggleToggleStatePropertyId).to_integer(),
        expand_state: read_value(UIA_ExpandCollapseExpandCollapseStatePropertyId).to_integer(),
        is_selected: read_value(UIA_SelectionItemIsSelectedPropertyId).to_bool() == Some(true),
        grid_size: (
            read_value(UIA_GridRowCountPropertyId).to_integer(),
            read_value(UIA_GridColumnCountPropertyId).to_integer(),
        ),
        grid_index: (
            read_value(UIA_GridItemRowPropertyId).to_integer(),
            read_value(UIA_GridItemColumnPropertyId).to_integer(),
        ),
        states,
    }
}
