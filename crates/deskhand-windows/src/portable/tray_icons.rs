//! Recognizes the icons of the notification area in the taskbar's tree.

use super::control_types::BUTTON;
use super::element_properties::ElementProperties;

/// The taskbar, and the overflow windows of Windows 10 and 11.
pub const ICON_HOST_CLASSES: [&str; 3] =
    ["Shell_TrayWnd", "NotifyIconOverflowWindow", "TopLevelWindowForOverflowXamlIsland"];

const OVERFLOW_BUTTON_NAMES: [&str; 3] = ["hidden icons", "隐藏的图标", "隱藏的圖示"];

/// An icon is a toolbar button on Windows 10, and has a fixed automation id on Windows 11.
pub fn is_tray_icon(element: &ElementProperties, parent: &ElementProperties) -> bool {
    element.control_type == BUTTON && (parent.class == "ToolbarWindow32" || element.automation_id == "NotifyItemIcon")
}

/// Whether it is the button of Windows 11 that shows the hidden icons, which have no elements until then. Only its name
/// distinguishes it from the input indicator.
pub fn is_overflow_button(element: &ElementProperties) -> bool {
    let name = element.name.to_lowercase();
    element.automation_id == "SystemTrayIcon" && OVERFLOW_BUTTON_NAMES.iter().any(|part| name.contains(part))
}

/// Whether `tooltip` starts with the whole of one of `app_names`. An account or a status often follows it.
pub fn is_icon_of_app(tooltip: &str, app_names: &[String]) -> bool {
    let tooltip = tooltip.trim_start().to_lowercase();
    app_names.iter().filter(|name| !name.is_empty()).any(|name| {
        tooltip.strip_prefix(&name.to_lowercase()).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tooltip_must_start_with_a_whole_app_name() {
        let names = ["", "微信", "qq"].map(String::from);
        for (tooltip, expected) in [
            ("微信", true),
            (" QQ: 张三\r\n在线", true),
            ("企业微信", false),
            ("微信输入法", false),
            ("QQMusic", false),
            ("", false),
        ] {
            assert_eq!(is_icon_of_app(tooltip, &names), expected, "{tooltip}");
        }
    }
}
