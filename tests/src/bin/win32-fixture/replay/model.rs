//! The elements of the replayed windows, and how they respond to patterns and input.

use deskhand_core::{ScreenPoint, ScreenRect, rect};
use serde_json::{Value, json};
use windows::Win32::Foundation::{HWND, RECT};
use windows::Win32::UI::Accessibility::NotifyWinEvent;
use windows::Win32::UI::WindowsAndMessaging::*;

use crate::ui;

#[derive(Clone)]
pub struct Element {
    /// Its record in the dump, without its children.
    pub properties: Value,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    /// The handle of its top-level window.
    pub window: usize,
    /// The selected characters of its value.
    pub selection: [usize; 2],
    /// How far its descendants are scrolled up, in pixels.
    scroll_offset: i32,
}

impl Element {
    pub fn has_flag(&self, name: &str) -> bool {
        self.properties[name] == true
    }

    pub fn get_text(&self, name: &str) -> &str {
        self.properties[name].as_str().unwrap_or_default()
    }

    pub fn has_pattern(&self, name: &str) -> bool {
        self.properties["patterns"].as_array().is_some_and(|patterns| patterns.contains(&name.into()))
    }

    pub fn slice_value(&self, [start, end]: [usize; 2]) -> String {
        self.get_text("ValueValue").chars().take(end).skip(start).collect()
    }

    pub fn count_chars(&self) -> usize {
        self.get_text("ValueValue").chars().count()
    }
}

#[derive(Default)]
pub struct Model {
    pub elements: Vec<Element>,
    pub focus: Option<usize>,
    /// The title and the root element of each window.
    windows: Vec<(String, usize)>,
}

impl Model {
    /// Returns the index of the root element.
    pub fn add_window(&mut self, title: &str, window: HWND, root: &Value) -> usize {
        let index = self.add_element(root.clone(), None, window.0 as usize);
        self.windows.push((title.into(), index));
        index
    }

    fn add_element(&mut self, mut properties: Value, parent: Option<usize>, window: usize) -> usize {
        let (index, children) = (self.elements.len(), properties["children"].take());
        self.focus = if properties["HasKeyboardFocus"] == true { Some(index) } else { self.focus };
        let mut element =
            Element { properties, parent, children: Vec::new(), window, selection: [0; 2], scroll_offset: 0 };
        element.selection = [element.count_chars(); 2];
        self.elements.push(element);
        let children = children.as_array().into_iter().flatten();
        self.elements[index].children =
            children.map(|child| self.add_element(child.clone(), Some(index), window)).collect();
        index
    }

    pub fn get_window(&self, index: usize) -> HWND {
        HWND(self.elements[index].window as *mut _)
    }

    pub fn find_window(&self, title: &str) -> HWND {
        self.get_window(self.windows.iter().find(|(known, _)| known == title).expect("unknown window title").1)
    }

    pub fn find_root(&self, window: HWND) -> Option<usize> {
        self.windows.iter().map(|&(_, root)| root).find(|&root| self.get_window(root) == window)
    }

    /// `selector` is an automation id or a name.
    pub fn find_element(&self, selector: &str) -> usize {
        let is_match =
            |element: &Element| ["AutomationId", "Name"].iter().any(|name| element.get_text(name) == selector);
        self.elements.iter().position(is_match).unwrap_or_else(|| panic!("no element matches {selector:?}"))
    }

    pub fn list_ancestors(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.elements[index].parent, |&ancestor| self.elements[ancestor].parent)
    }

    pub fn find_scroll_container(&self, index: usize) -> Option<usize> {
        self.list_ancestors(index).find(|&ancestor| self.elements[ancestor].has_pattern("Scroll"))
    }

    pub fn compute_screen_bounds(&self, index: usize) -> ScreenRect {
        let mut frame = RECT::default();
        // SAFETY: writes one RECT, and sends no message.
        unsafe { GetWindowRect(self.get_window(index), &mut frame) }.unwrap();
        let scroll_offset: i32 = self.list_ancestors(index).map(|ancestor| self.elements[ancestor].scroll_offset).sum();
        let recorded = &self.elements[index].properties["BoundingRectangle"];
        let [x, y, width, height] = [0, 1, 2, 3].map(|part| recorded[part].as_f64().unwrap_or(0.0) as i32);
        rect(frame.left + x, frame.top + y - scroll_offset, width, height)
    }

    pub fn is_offscreen(&self, index: usize) -> bool {
        let is_outside =
            |container| !self.compute_screen_bounds(container).intersects(&self.compute_screen_bounds(index));
        self.elements[index].has_flag("IsOffscreen") || self.find_scroll_container(index).is_some_and(is_outside)
    }

    pub fn is_virtualized(&self, index: usize) -> bool {
        self.elements[index].parent.is_some_and(|parent| self.elements[parent].has_flag("virtualized"))
            && self.is_offscreen(index)
    }

    /// The children that exist in the app.
    pub fn list_children(&self, index: usize) -> impl DoubleEndedIterator<Item = usize> {
        let children = self.elements[index].children.iter().copied();
        children.filter(|&child| !self.elements[child].has_flag("hidden") && !self.is_virtualized(child))
    }

    /// The deepest element at `point` below `index` that meets `is_accepted`. Later siblings are in front.
    pub fn find_element_at(
        &self,
        index: usize,
        point: ScreenPoint,
        is_accepted: fn(&Element) -> bool,
    ) -> Option<usize> {
        let is_hit = |&child: &usize| self.compute_screen_bounds(child).contains(point) && !self.is_offscreen(child);
        let mut hits = self.list_children(index).rev().filter(is_hit);
        let descendant = hits.find_map(|child| self.find_element_at(child, point, is_accepted));
        descendant.or(is_accepted(&self.elements[index]).then_some(index))
    }

    /// The entry `key` of the map `field`, in the element at `index` or else its nearest ancestor that has it.
    pub fn find_inherited(&self, index: usize, field: &str, key: &str) -> Option<Value> {
        let mut path = [index].into_iter().chain(self.list_ancestors(index));
        path.find_map(|owner| self.elements[owner].properties[field].get(key).cloned())
    }

    /// The element's `events` can suppress the event, or replace its fields.
    pub fn log_event(&self, event: &str, index: usize, value: Value, source: &str) {
        let name = self.elements[index].get_text("Name");
        let mut record = json!({"event": event, "name": name, "value": value, "source": source});
        if let Value::Object(fields) = self.find_inherited(index, "events", event).unwrap_or(json!({})) {
            record.as_object_mut().unwrap().extend(fields);
            ui::log_event(record);
        }
    }

    fn raise_win_event(&self, event: u32, index: usize) {
        // SAFETY: no argument is a pointer.
        unsafe { NotifyWinEvent(event, self.get_window(index), OBJID_CLIENT.0, -1 - index as i32) };
    }

    pub fn set_property(&mut self, index: usize, name: &str, value: Value) {
        self.elements[index].properties[name] = value;
        if name == "ValueValue" {
            self.elements[index].selection = [self.elements[index].count_chars(); 2];
        }
        self.raise_win_event(EVENT_OBJECT_STATECHANGE, index);
    }

    /// Typing replaces the content of an element with `selects_on_focus`, such as a spreadsheet cell.
    pub fn set_focus(&mut self, index: usize) {
        self.focus = Some(index);
        self.log_event("focus", index, Value::Null, "");
        if self.elements[index].has_flag("selects_on_focus") {
            self.elements[index].selection = [0, self.elements[index].count_chars()];
        }
        self.scroll_into_view(index);
        self.raise_win_event(EVENT_OBJECT_FOCUS, index);
    }

    pub fn toggle(&mut self, index: usize, source: &str) {
        let is_checked = self.elements[index].properties["ToggleToggleState"] != 1;
        if !self.elements[index].has_flag("rejects_toggle") {
            self.set_property(index, "ToggleToggleState", i32::from(is_checked).into());
        }
        self.log_event("toggle", index, is_checked.into(), source);
    }

    pub fn set_expanded(&mut self, index: usize, is_expanded: bool, source: &str) {
        self.set_property(index, "ExpandCollapseExpandCollapseState", i32::from(is_expanded).into());
        self.log_event("expand", index, is_expanded.into(), source);
    }

    pub fn select(&mut self, index: usize, source: &str) {
        let siblings = self.elements[index].parent.map(|parent| self.elements[parent].children.clone());
        for sibling in siblings.into_iter().flatten() {
            self.elements[sibling].properties["SelectionItemIsSelected"] = false.into();
        }
        self.set_property(index, "SelectionItemIsSelected", true.into());
        self.log_event("select", index, true.into(), source);
    }

    pub fn replace_selection(&mut self, index: usize, replacement: &str, source: &str) {
        let (element, [start, end]) = (&self.elements[index], self.elements[index].selection);
        let replacement = replacement.replace(|c: char| element.has_flag("digits_only") && !c.is_ascii_digit(), "");
        let chars = || element.get_text("ValueValue").chars();
        let text: String = chars().take(start).chain(replacement.chars()).chain(chars().skip(end)).collect();
        self.set_property(index, "ValueValue", text.as_str().into());
        self.elements[index].selection = [start + replacement.chars().count(); 2];
        self.log_event("text", index, text.into(), source);
    }

    pub fn scroll_container(&mut self, container: usize, distance: i32) {
        let bottoms = self.elements[container].children.iter().map(|&child| self.compute_screen_bounds(child).max_y());
        let overflow = bottoms.max().unwrap_or(0) - self.compute_screen_bounds(container).max_y();
        let offset = &mut self.elements[container].scroll_offset;
        *offset = (*offset + distance.min(overflow)).max(0);
        self.log_event("scroll", container, self.elements[container].scroll_offset.into(), "");
        self.raise_win_event(EVENT_OBJECT_REORDER, container);
    }

    pub fn scroll_into_view(&mut self, index: usize) {
        if let Some(container) = self.find_scroll_container(index).filter(|_| self.is_offscreen(index)) {
            let distance = self.compute_screen_bounds(index).min_y() - self.compute_screen_bounds(container).min_y();
            self.scroll_container(container, distance);
        }
    }
}
