//! A live element, with its properties as last fetched.

use std::sync::Arc;

use deskhand_core::*;
use windows::Win32::UI::Accessibility::*;

use super::get_client;
use super::properties::{self, PropertyValue};
use crate::native::HresultExt;
use crate::native::hwnd::{Hwnd, to_window_bounds};
use crate::native::win32_controls::edits;
use crate::portable::control_types;
use crate::portable::element_properties::{ElementProperties, Pattern};
use crate::portable::errors::{create_password_error, create_stale_error};
use crate::portable::pattern_calls::list_action_names;
use crate::portable::property_sets::PropertySet;
use crate::portable::text::{set_node_value, to_lf};

/// The most characters of a document that a tree read fetches to determine its length.
const MAX_DOCUMENT_CHARS: i32 = 200_000;

#[derive(Clone)]
pub struct Element {
    pub(super) raw: IUIAutomationElement,
    pub key: NodeKey,
    pub properties: Arc<ElementProperties>,
    /// Whether its descendants were fetched with it.
    pub(super) has_cached_subtree: bool,
    /// The properties to request for its descendants.
    pub(super) property_set: PropertySet,
}

// SAFETY: elements belong to the multithreaded apartment, which lasts as long as the process.
unsafe impl Send for Element {}

impl Element {
    /// `fallback_key` identifies an element whose provider gives it no runtime id.
    pub(super) fn new(raw: IUIAutomationElement, fallback_key: &str) -> Self {
        let id: Vec<_> = PropertyValue::read_cached(&raw, UIA_RuntimeIdPropertyId)
            .to_integers()
            .iter()
            .map(i32::to_string)
            .collect();
        let key = NodeKey(if id.is_empty() { fallback_key.into() } else { format!("u{}", id.join(".")).into() });
        let properties = properties::read_properties(&raw);
        let property_set = PropertySet::for_provider(&properties);
        Self { key, properties: properties.into(), raw, has_cached_subtree: false, property_set }
    }

    /// Fetches all properties again. A disconnected provider can return empty values instead of an error.
    pub fn refresh(&self) -> Result<Self> {
        // SAFETY: both objects are live.
        let raw = unsafe { self.raw.BuildUpdatedCache(&get_client()?.cache) }.map_hresult("cannot read the control")?;
        let fresh = Self::new(raw, &self.key.0);
        if fresh.key == self.key && fresh.properties.control_type == self.properties.control_type {
            Ok(Self { property_set: self.property_set, ..fresh })
        } else {
            Err(create_stale_error())
        }
    }

    pub fn get_hwnd(&self) -> Option<Hwnd> {
        properties::read_hwnd(&self.raw)
    }

    /// Whether the key is the same in every read, however the element was found.
    pub fn has_runtime_id(&self) -> bool {
        self.key.0.starts_with('u') && !self.key.0.contains('/')
    }

    /// Whether it is a window that contains nothing. The frame of a packaged app has one over the app's controls.
    pub fn is_empty_pane_window(&self) -> bool {
        self.properties.control_type == control_types::PANE
            && self.get_hwnd().is_some()
            && self.list_children().is_ok_and(|children| children.is_empty())
    }

    pub fn to_node(&self, window: &Window) -> Node {
        let mut node = Node { key: self.key.clone(), ..self.properties.to_node() };
        if let [x, y, width, height] =
            PropertyValue::read_cached(&self.raw, UIA_BoundingRectanglePropertyId).to_numbers()[..]
        {
            let bounds = rect(x, y, width, height).round().try_cast::<i32>();
            node.bounds = bounds
                .filter(|bounds| {
                    bounds.origin.x.max(bounds.width()).max(bounds.origin.y).max(bounds.height()) < 1 << 28
                })
                .and_then(|bounds| to_window_bounds(window, bounds));
        }
        if window.minimized {
            node.states.remove(NodeState::Offscreen);
        }
        if self.get_hwnd().is_some_and(edits::is_multiline) {
            node.states |= NodeState::Multiline;
        }
        let has_only_text_pattern =
            node.role == Role::TextBox && node.value.is_none() && self.properties.has_pattern(Pattern::Text);
        if let Some(Ok(text)) = (has_only_text_pattern && !node.is(NodeState::Password))
            .then(|| self.read_document_text(MAX_DOCUMENT_CHARS))
        {
            set_node_value(&mut node, &text);
            // The limit counts UTF-16 units and CRLF pairs, so a text of half that length may already be truncated.
            node.has_unread_content |= node.count_value_chars() >= MAX_DOCUMENT_CHARS as usize / 2;
        }
        node
    }

    /// Empty if the provider reports none.
    pub fn read_current_name(&self) -> String {
        PropertyValue::read_current(&self.raw, UIA_NamePropertyId).to_text()
    }

    /// The whole value, or else the name.
    pub fn read_text(&self) -> Result<String> {
        let node = self.properties.to_node();
        match node.value {
            _ if node.is(NodeState::Password) => Err(create_password_error()),
            Some(_) if self.properties.has_pattern(Pattern::Value) => Ok(to_lf(&self.properties.value)),
            None if node.role == Role::TextBox && self.properties.has_pattern(Pattern::Text) => {
                self.read_document_text(-1)
            }
            value => Ok(value.unwrap_or_else(|| self.properties.name.clone())),
        }
    }

    pub fn read_details(&self, window: &Window) -> NodeDetails {
        let node = self.to_node(window);
        let has_caret =
            node.role == Role::TextBox && !node.is(NodeState::Password) && self.properties.has_pattern(Pattern::Text);
        let selection = has_caret.then(|| self.read_selection().ok()).flatten();
        let keys = [UIA_AccessKeyPropertyId, UIA_AcceleratorKeyPropertyId]
            .map(|id| PropertyValue::read_current(&self.raw, id).to_text());
        NodeDetails {
            node,
            actions: list_action_names(&self.properties),
            shortcuts: keys.iter().filter_map(|chord| chord.to_lowercase().parse().ok()).collect(),
            number: self.properties.has_pattern(Pattern::RangeValue).then_some(self.properties.number),
            caret: selection.as_ref().map(|selection| selection.end),
            selection: selection.filter(|selection| !selection.is_empty()),
        }
    }
}
