//! Chooses which properties a cache request fetches, since a provider spends time even on those that it leaves empty.

use super::element_properties::ElementProperties;

/// The classes of Office's own providers, which are slow to answer for MSAA properties.
const OFFICE_CLASS_PREFIXES: [&str; 2] = ["NetUI", "XLSpreadsheet"];
const BROWSER_CLASS_PREFIXES: [&str; 2] = ["Chrome_", "Mozilla"];

/// Each set includes the previous one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum PropertySet {
    Common,
    /// Adds the state and the default action of MSAA.
    Legacy,
    /// Adds the ARIA role and properties.
    Web,
}

impl PropertySet {
    pub const ALL: [Self; 3] = [Self::Common, Self::Legacy, Self::Web];

    /// The smallest set that contains the property `name`, such as `AriaRole`.
    pub fn for_property(name: &str) -> Self {
        match name {
            _ if name.starts_with("Aria") => Self::Web,
            _ if name.starts_with("LegacyIAccessible") => Self::Legacy,
            _ => Self::Common,
        }
    }

    /// The set that the provider of `element` fills. An unknown framework gets every property.
    pub fn for_provider(element: &ElementProperties) -> Self {
        match element.framework.as_str() {
            _ if element.is_web() || has_class_prefix(element, BROWSER_CLASS_PREFIXES) => Self::Web,
            _ if has_class_prefix(element, OFFICE_CLASS_PREFIXES) => Self::Common,
            "XAML" | "WPF" => Self::Common,
            "Win32" | "WinForm" | "DirectUI" | "Qt" => Self::Legacy,
            _ => Self::Web,
        }
    }

    /// The set for `child`, where `self` is that of `parent`. A child has its parent's provider unless it has a window
    /// or a framework of its own.
    pub fn for_child(self, parent: &ElementProperties, child: &ElementProperties, has_window: bool) -> Self {
        let has_own_framework = !child.framework.is_empty() && child.framework != parent.framework;
        if has_window || has_own_framework || has_class_prefix(child, OFFICE_CLASS_PREFIXES) && self != Self::Web {
            Self::for_provider(child)
        } else {
            self
        }
    }
}

fn has_class_prefix(element: &ElementProperties, prefixes: [&str; 2]) -> bool {
    prefixes.iter().any(|prefix| element.class.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::PropertySet::*;
    use super::*;

    fn create_element(framework: &str, class: &str) -> ElementProperties {
        ElementProperties { framework: framework.into(), class: class.into(), ..ElementProperties::default() }
    }

    #[test]
    fn child_inherits_the_set_unless_it_has_another_provider() {
        let parent = create_element("Win32", "");
        for (parent_set, framework, class, has_window, expected) in [
            (Legacy, "Win32", "", false, Legacy),
            (Legacy, "XAML", "", false, Common),
            (Legacy, "Win32", "XLSpreadsheetGrid", false, Common),
            (Common, "Win32", "", false, Common),
            (Common, "Win32", "Edit", true, Legacy),
            (Common, "Chrome", "NetUI", false, Web),
            (Legacy, "Win32", "Chrome_RenderWidgetHostHWND", true, Web),
            (Web, "", "", false, Web),
            (Legacy, "InternetExplorer", "", false, Web),
        ] {
            let actual = parent_set.for_child(&parent, &create_element(framework, class), has_window);
            assert_eq!(actual, expected, "{framework} {class}");
        }
    }
}
