//! Selection of the UI Automation pattern call that has the same effect as the user's input.

use std::ops::Range;

use deskhand_core::{ErrorCode, NativeAction, NodeState, Result, Role};

use super::element_properties::{COLLAPSED, EXCEL_CELL_CLASS, ElementProperties, Pattern};
use super::errors::{create_input_required_error, create_password_error};

#[derive(Debug, Clone, PartialEq)]
pub enum PatternCall {
    Invoke,
    /// The default action of MSAA.
    DoDefaultAction,
    Toggle,
    Select,
    Expand,
    Collapse,
    ScrollIntoView,
    Scroll {
        right: i32,
        down: i32,
    },
    ScrollToItem(String),
    Focus,
    SetValue(String),
    SetNumber(f64),
    SelectText(Range<usize>),
}

static NAMED_CALLS: [(&str, PatternCall); 5] = [
    ("invoke", PatternCall::Invoke),
    ("toggle", PatternCall::Toggle),
    ("select", PatternCall::Select),
    ("expand", PatternCall::Expand),
    ("collapse", PatternCall::Collapse),
];

impl PatternCall {
    fn is_supported_by(&self, element: &ElementProperties) -> bool {
        element.has_pattern(match self {
            Self::Invoke => Pattern::Invoke,
            Self::Toggle => Pattern::Toggle,
            Self::Select => Pattern::SelectionItem,
            Self::Expand | Self::Collapse => Pattern::ExpandCollapse,
            Self::ScrollIntoView => Pattern::ScrollItem,
            Self::Scroll { .. } => Pattern::Scroll,
            Self::ScrollToItem(_) => Pattern::ItemContainer,
            Self::SetValue(_) => Pattern::Value,
            Self::SetNumber(_) => Pattern::RangeValue,
            Self::SelectText(_) => Pattern::Text,
            Self::DoDefaultAction => return !element.default_action.is_empty(),
            Self::Focus => return true,
        })
    }

    /// Whether the provider of `element` activates its window for this call, even with `AutoSetFocus` off.
    pub fn activates_window(&self, element: &ElementProperties) -> bool {
        match (self, element.to_role()) {
            (Self::ScrollIntoView, Role::TreeItem) | (Self::ScrollToItem(_), Role::Tree) => {
                element.framework == "Win32"
            }
            (Self::Expand, Role::Menu | Role::ComboBox) => true,
            _ => false,
        }
    }
}

/// The names that [`NativeAction::Named`] accepts for `element`.
pub fn list_action_names(element: &ElementProperties) -> Vec<String> {
    NAMED_CALLS.iter().filter(|(_, call)| call.is_supported_by(element)).map(|(name, _)| (*name).to_owned()).collect()
}

/// The call that performs `action` on `element`. `has_children` costs a round trip, so it is called only if needed.
pub fn plan_call(
    element: &ElementProperties,
    action: &NativeAction,
    has_children: impl FnOnce() -> bool,
) -> Result<PatternCall> {
    use PatternCall::*;
    let role = element.to_role();
    let (call, states) = (select_call(element, role, action)?, element.compute_states(role));
    // Blink sends no `input` event for `contenteditable`, so the page's own model would not get the text.
    let may_be_content_editable = || !role.is_field() || states.contains(NodeState::Multiline) || has_children();
    let reason = match (&call, element.framework.as_str()) {
        _ if !call.is_supported_by(element) => "the control has no such action",
        (SetValue(_), _) if states.contains(NodeState::Password) => return Err(create_password_error()),
        (SetValue(_), _) if element.is_read_only => return Err(ErrorCode::NotEditable.error("the field is read-only")),
        (SetNumber(_), _) if element.is_number_read_only => {
            return Err(ErrorCode::NotEditable.error("the value is read-only"));
        }
        _ if matches!(action, NativeAction::Named(_)) => return Ok(call),
        (Invoke | DoDefaultAction, "WinForm" | "Qt") => "a dialog opened by UI Automation could not be read",
        (Toggle | Select, "WPF") if matches!(role, Role::Button | Role::CheckBox | Role::Radio) => NO_CLICK_EVENT,
        (Toggle | Select, "Qt") if role != Role::Radio => NO_CLICK_EVENT,
        // A Win32 tab control can change its selection without `TCN_SELCHANGE`, so that the page stays.
        (Select, "Win32" | "WinForm") if role == Role::Tab => NO_CLICK_EVENT,
        // Excel would report the new value without storing it in the cell.
        (SetValue(_), framework) if framework == "Qt" || element.class == EXCEL_CELL_CLASS => NO_EDIT_EVENT,
        (SetValue(_), _) if element.is_web() && may_be_content_editable() => NO_EDIT_EVENT,
        _ => return Ok(call),
    };
    Err(create_input_required_error(reason))
}

const NO_CLICK_EVENT: &str = "the app would receive no click event";
const NO_EDIT_EVENT: &str = "the app would receive no edit event";

fn select_call(element: &ElementProperties, role: Role, action: &NativeAction) -> Result<PatternCall> {
    Ok(match action {
        NativeAction::Press => match role {
            // Invoking an item opens it, as a double click does.
            _ if role.is_item() => {
                return Err(create_input_required_error("a click on an item does more than select it"));
            }
            Role::Tab | Role::Radio => PatternCall::Select,
            Role::Menu | Role::ComboBox if element.expand_state == COLLAPSED => PatternCall::Expand,
            Role::TextBox | Role::Text => PatternCall::Toggle,
            _ if element.has_pattern(Pattern::Invoke) => PatternCall::Invoke,
            // Older controls offer nothing else. In a browser it may act on an ancestor.
            Role::Button | Role::Link | Role::MenuItem if element.patterns.is_empty() && !element.is_web() => {
                PatternCall::DoDefaultAction
            }
            _ => PatternCall::Toggle,
        },
        NativeAction::Named(name) => match NAMED_CALLS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            Some((_, call)) => call.clone(),
            None => return Err(create_input_required_error("the control has no action of that name")),
        },
        NativeAction::Focus => PatternCall::Focus,
        NativeAction::SetText(text) => PatternCall::SetValue(text.clone()),
        NativeAction::InsertText(_) => return Err(create_input_required_error("UI Automation cannot insert text")),
        NativeAction::SetNumber(number) => PatternCall::SetNumber(*number),
        NativeAction::Select => PatternCall::Select,
        NativeAction::Expand => PatternCall::Expand,
        NativeAction::Collapse => PatternCall::Collapse,
        NativeAction::ScrollIntoView => PatternCall::ScrollIntoView,
        NativeAction::Scroll { right, down } => PatternCall::Scroll { right: *right, down: *down },
        NativeAction::PressKey { .. } | NativeAction::AttachFile(_) | NativeAction::OpenUrl(_) => {
            return Err(create_input_required_error("no pattern accepts keys or files"));
        }
        NativeAction::ScrollToItem(name) => PatternCall::ScrollToItem(name.clone()),
        NativeAction::SelectText(range) => PatternCall::SelectText(range.clone()),
    })
}

#[cfg(test)]
mod tests {
    use enumset::EnumSet;

    use super::*;
    use crate::portable::control_types::*;
    use crate::portable::element_properties::create_element;

    fn create_in_framework(
        framework: &str,
        control_type: i32,
        patterns: impl Into<EnumSet<Pattern>>,
    ) -> ElementProperties {
        ElementProperties { framework: framework.into(), ..create_element(control_type, patterns) }
    }

    fn plan_set_text(element: &ElementProperties, has_children: bool) -> Result<PatternCall, ErrorCode> {
        plan_call(element, &NativeAction::SetText("x".into()), || has_children).map_err(|error| error.code)
    }

    #[test]
    fn read_only_and_password_values_are_rejected_without_a_call() {
        let bar = ElementProperties { is_number_read_only: true, ..create_element(PROGRESS_BAR, Pattern::RangeValue) };
        assert_eq!(plan_call(&bar, &NativeAction::SetNumber(1.0), || false).unwrap_err().code, ErrorCode::NotEditable);
        let field = create_element(EDIT, Pattern::Value);
        let read_only = ElementProperties { is_read_only: true, ..field.clone() };
        assert_eq!(plan_set_text(&read_only, false), Err(ErrorCode::NotEditable));
        let password = ElementProperties { states: NodeState::Password.into(), ..field };
        assert_eq!(plan_set_text(&password, false), Err(ErrorCode::PasswordField));
    }

    #[test]
    fn value_that_would_bypass_the_app_requires_typing() {
        let [native, web, qt] = ["WPF", "Chrome", "Qt"].map(|name| create_in_framework(name, EDIT, Pattern::Value));
        for field in [&native, &web] {
            assert_eq!(plan_set_text(field, false), Ok(PatternCall::SetValue("x".into())));
        }
        for (field, has_children) in [
            (ElementProperties { class: EXCEL_CELL_CLASS.into(), ..native }, false),
            (qt, false),
            (ElementProperties { aria_properties: "multiline=true".into(), ..web.clone() }, false),
            (ElementProperties { control_type: PANE, ..web.clone() }, false),
            (web, true),
        ] {
            assert_eq!(plan_set_text(&field, has_children), Err(ErrorCode::NotSupported), "{field:?}");
        }
    }

    #[test]
    fn press_is_planned_only_where_it_equals_a_click() {
        for (element, expected) in [
            (create_in_framework("XAML", BUTTON, Pattern::Invoke), Some(PatternCall::Invoke)),
            (create_in_framework("Chrome", CHECK_BOX, Pattern::Toggle), Some(PatternCall::Toggle)),
            (create_in_framework("WPF", TAB_ITEM, Pattern::SelectionItem), Some(PatternCall::Select)),
            (create_in_framework("Win32", TAB_ITEM, Pattern::SelectionItem), None),
            (create_in_framework("WPF", CHECK_BOX, Pattern::Toggle), None),
            (create_in_framework("WinForm", MENU_ITEM, Pattern::Invoke), None),
            (create_in_framework("DirectUI", LIST_ITEM, Pattern::Invoke | Pattern::SelectionItem), None),
            (create_in_framework("Win32", PANE, EnumSet::empty()), None),
        ] {
            assert_eq!(plan_call(&element, &NativeAction::Press, || false).ok(), expected, "{element:?}");
        }
    }

    #[test]
    fn default_action_presses_only_a_native_command_without_patterns() {
        for (framework, control_type, default_action, expected) in [
            ("Win32", BUTTON, "Press", Some(PatternCall::DoDefaultAction)),
            ("Win32", BUTTON, "", None),
            ("Win32", LIST_ITEM, "Double Click", None),
            ("Chrome", BUTTON, "click ancestor", None),
        ] {
            let element = create_in_framework(framework, control_type, EnumSet::empty());
            let element = ElementProperties { default_action: default_action.into(), ..element };
            assert_eq!(plan_call(&element, &NativeAction::Press, || false).ok(), expected, "{element:?}");
        }
    }

    #[test]
    fn only_popups_and_win32_tree_scrolling_activate_the_window() {
        let [win32_item, wpf_item] =
            ["Win32", "WPF"].map(|name| create_in_framework(name, TREE_ITEM, Pattern::ScrollItem));
        assert!(PatternCall::ScrollIntoView.activates_window(&win32_item));
        assert!(!PatternCall::ScrollIntoView.activates_window(&wpf_item));
        assert!(!PatternCall::Expand.activates_window(&win32_item));
        assert!(PatternCall::Expand.activates_window(&create_element(COMBO_BOX, Pattern::ExpandCollapse)));
    }
}
