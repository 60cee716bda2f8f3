//! The scripted behavior of a replayed app: the `on` field of an element maps each trigger to a list of effects.

use std::time::Duration;

use serde_json::Value;
use windows::Win32::Foundation::HWND;
use windows::Win32::UI::Input::KeyboardAndMouse::EnableWindow;
use windows::Win32::UI::WindowsAndMessaging::*;

use super::lock_model;

/// Applies the effects of `trigger` on the element at `index`, or on its nearest ancestor that has them.
pub fn run_trigger(index: usize, trigger: &str) {
    let effects = lock_model().find_inherited(index, "on", trigger);
    apply_effects(&effects.unwrap_or_default());
}

pub fn apply_effects(effects: &Value) {
    for effect in effects.as_array().into_iter().flatten() {
        let (operation, target) = (effect["do"].as_str().unwrap(), effect["target"].as_str().unwrap());
        if ["set", "focus", "count", "log"].contains(&operation) {
            apply_element_effect(effect, target);
        } else {
            let window = lock_model().find_window(target);
            apply_window_effect(effect, window);
        }
    }
}

fn apply_element_effect(effect: &Value, target: &str) {
    let mut model = lock_model();
    let index = model.find_element(target);
    for (name, value) in effect["properties"].as_object().into_iter().flatten() {
        let source = value["value_of"].as_str().map(|source| model.find_element(source));
        let value = source.map_or(value, |source| &model.elements[source].properties["ValueValue"]).clone();
        model.set_property(index, name, value);
    }
    let element = &model.elements[index];
    match effect["do"].as_str().unwrap() {
        "focus" => model.set_focus(index),
        "count" => {
            let increment = |word: &str| word.parse::<u32>().map_or(word.into(), |count| (count + 1).to_string());
            let name = Vec::from_iter(element.get_text("Name").split(' ').map(increment)).join(" ");
            model.set_property(index, "Name", name.into());
        }
        "log" => {
            model.log_event(effect["event"].as_str().unwrap(), index, element.properties["ValueValue"].clone(), "")
        }
        _ => {}
    }
}

/// A tool window is not activated.
pub fn show_window(window: HWND) {
    // SAFETY: Windows validates the handle.
    unsafe {
        let is_tool_window = GetWindowLongW(window, GWL_EXSTYLE) as u32 & WS_EX_TOOLWINDOW.0 != 0;
        _ = ShowWindow(window, if is_tool_window { SW_SHOWNOACTIVATE } else { SW_SHOW });
    }
}

fn apply_window_effect(effect: &Value, window: HWND) {
    // SAFETY: Windows validates the handles.
    unsafe {
        let owner = GetWindow(window, GW_OWNER).unwrap_or_default();
        match effect["do"].as_str().unwrap() {
            "show" => {
                _ = EnableWindow(owner, effect["modal"] != true);
                let (handle, delay) =
                    (window.0 as usize, Duration::from_millis(effect["delay_ms"].as_u64().unwrap_or(0)));
                std::thread::spawn(move || {
                    std::thread::sleep(delay);
                    show_window(HWND(handle as *mut _));
                });
            }
            "hide" => {
                _ = EnableWindow(owner, true);
                _ = ShowWindow(window, SW_HIDE);
            }
            // Like a provider whose `Invoke` returns only when the modal dialog of `window` has closed.
            "block" => {
                while GetWindowLongW(window, GWL_STYLE) as u32 & WS_DISABLED.0 != 0 {
                    std::thread::sleep(Duration::from_millis(20));
                }
            }
            operation => panic!("unknown effect {operation}"),
        }
    }
}
