//! Applies real input to the elements of a replayed window.

use std::cell::RefCell;

use deskhand_core::{ScreenPoint, point2};
use serde_json::Value;
use windows::Win32::Foundation::*;
use windows::Win32::UI::Input::KeyboardAndMouse::{VIRTUAL_KEY, VK_DELETE, VK_END, VK_LEFT};
use windows::Win32::UI::WindowsAndMessaging::*;

use super::effects::run_trigger;
use super::lock_model;
use super::model::Element;
use crate::input_logger::{list_pressed_modifiers, log_input};
use crate::{ui, window_size};

const SOURCE: &str = "input";
const WHEEL_NOTCH_HEIGHT: i32 = 60;
/// The character that Ctrl+A types.
const SELECT_ALL: &str = "\u{1}";
const BACKSPACE: &str = "\u{8}";

thread_local! {
    /// The UTF-16 units of an incomplete character.
    static PENDING_UNITS: RefCell<Vec<u16>> = const { RefCell::new(Vec::new()) };
}

fn handle_click(root: usize, point: ScreenPoint) {
    let mut model = lock_model();
    let is_interactive = |element: &Element| {
        element.has_flag("IsKeyboardFocusable") || element.has_pattern("Invoke") || element.properties["on"].is_object()
    };
    let Some(index) = model.find_element_at(root, point, is_interactive) else { return };
    model.log_event("click", index, Value::Null, SOURCE);
    if model.elements[index].has_flag("IsKeyboardFocusable") {
        model.set_focus(index);
    }
    if model.elements[index].has_pattern("Toggle") {
        model.toggle(index, SOURCE);
    }
    if model.elements[index].has_pattern("SelectionItem") {
        model.select(index, SOURCE);
    }
    if model.elements[index].has_pattern("ExpandCollapse") && model.elements[index].properties["on"].is_null() {
        let is_expanded = model.elements[index].properties["ExpandCollapseExpandCollapseState"] == 1;
        model.set_expanded(index, !is_expanded, SOURCE);
    }
    drop(model);
    run_trigger(index, "click");
}

fn handle_right_click(root: usize, point: ScreenPoint) {
    let index = lock_model().find_element_at(root, point, |_| true);
    index.into_iter().for_each(|index| run_trigger(index, "right_click"));
}

/// Logs `message` if it is addressed to an element with `logs_input`. `point` is the position of a pointer message.
fn log_raw_input(root: usize, message: u32, wparam: WPARAM, point: ScreenPoint) {
    let (model, is_logger) = (lock_model(), |element: &Element| element.has_flag("logs_input"));
    let index = match message {
        WM_KEYDOWN | WM_KEYUP => model.focus.filter(|&index| is_logger(&model.elements[index])),
        _ => model.find_element_at(root, point, is_logger),
    };
    if let Some(index) = index {
        let offset = point - model.compute_screen_bounds(index).origin;
        log_input(
            model.elements[index].get_text("Name"),
            message,
            wparam,
            LPARAM((offset.y << 16 | offset.x) as isize),
        );
    }
}

fn handle_wheel(root: usize, point: ScreenPoint, delta: i32) {
    let mut model = lock_model();
    if let Some(container) = model.find_element_at(root, point, |element| element.has_pattern("Scroll")) {
        model.scroll_container(container, -delta * WHEEL_NOTCH_HEIGHT / WHEEL_DELTA as i32);
    }
}

fn handle_key(code: usize) {
    let Some(index) = lock_model().focus else { return };
    let mut model = lock_model();
    model.log_event("key_down", index, code.into(), SOURCE);
    let element = &mut model.elements[index];
    let [start, end] = element.selection;
    match VIRTUAL_KEY(code as u16) {
        VK_END => element.selection = [element.count_chars(); 2],
        VK_LEFT => element.selection = [start.saturating_sub(usize::from(start == end)); 2],
        VK_DELETE if start < end => model.replace_selection(index, "", SOURCE),
        _ => {}
    }
    drop(model);
    let prefix = if list_pressed_modifiers().contains(&"ctrl") { "ctrl_" } else { "" };
    run_trigger(index, &format!("key_{prefix}{code}"));
}

fn handle_character(unit: u16) {
    PENDING_UNITS.with_borrow_mut(|units| units.push(unit));
    let Ok(text) = PENDING_UNITS.with_borrow(|units| String::from_utf16(units)) else { return };
    PENDING_UNITS.take();
    let mut model = lock_model();
    let Some(index) = model.focus else { return };
    let element = &mut model.elements[index];
    match (text.as_str(), element.selection) {
        _ if element.has_flag("logs_input") => {}
        ("\r" | "\n", _) if element.get_text("ControlType") == "Document" => {
            model.replace_selection(index, "\n", SOURCE)
        }
        (SELECT_ALL, _) => element.selection = [0, element.count_chars()],
        (BACKSPACE, [start, end]) => {
            element.selection[0] = start.saturating_sub(usize::from(start == end));
            model.replace_selection(index, "", SOURCE);
        }
        _ if text.contains(char::is_control) => {}
        _ => {
            model.replace_selection(index, &text, SOURCE);
            drop(model);
            run_trigger(index, "text");
        }
    }
}

pub unsafe extern "system" fn window_procedure(window: HWND, message: u32, wparam: WPARAM, lparam: LPARAM) -> LRESULT {
    let find_root = || lock_model().find_root(window);
    let mut point: ScreenPoint = point2((lparam.0 as i16).into(), ((lparam.0 >> 16) as i16).into());
    if (WM_MOUSEMOVE..=WM_MBUTTONDBLCLK).contains(&message) {
        let origin = ui::get_client_origin(window);
        point = point2(point.x + origin.x, point.y + origin.y);
    }
    if matches!(message, WM_MOUSEMOVE..=WM_MOUSEHWHEEL | WM_KEYDOWN | WM_KEYUP) {
        find_root().into_iter().for_each(|root| log_raw_input(root, message, wparam, point));
    }
    match message {
        // The top-level window handles the input of its child windows.
        WM_NCHITTEST if find_root().is_none() => return LRESULT(HTTRANSPARENT as isize),
        // The dialog manager would consume Return and Tab.
        WM_GETDLGCODE => return LRESULT(DLGC_WANTALLKEYS as isize | DLGC_WANTCHARS as isize),
        WM_LBUTTONUP => find_root().into_iter().for_each(|root| handle_click(root, point)),
        WM_RBUTTONUP => find_root().into_iter().for_each(|root| handle_right_click(root, point)),
        // The root of the first window is the first element.
        WM_SIZE if find_root() == Some(0) => window_size::log_size(window, wparam),
        WM_MOUSEWHEEL => {
            find_root().into_iter().for_each(|root| handle_wheel(root, point, ((wparam.0 >> 16) as i16).into()))
        }
        WM_KEYDOWN => handle_key(wparam.0),
        WM_CHAR => handle_character(wparam.0 as u16),
        _ => {}
    }
    // SAFETY: the message is forwarded unchanged.
    unsafe { DefWindowProcW(window, message, wparam, lparam) }
}
