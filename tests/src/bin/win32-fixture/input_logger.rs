//! Windows that log raw input: the pad, and the focus monitor, which represents the user's own window.

use serde_json::json;
use windows::Win32::Foundation::*;
use windows::Win32::UI::Input::KeyboardAndMouse::*;
use windows::Win32::UI::WindowsAndMessaging::*;

use crate::ui::{self, log_event};

pub fn list_pressed_modifiers() -> Vec<&'static str> {
    // SAFETY: no argument is a pointer.
    let is_down = |key: VIRTUAL_KEY| unsafe { GetKeyState(key.0.into()) } < 0;
    [(VK_CONTROL, "ctrl"), (VK_MENU, "alt"), (VK_SHIFT, "shift")]
        .into_iter()
        .filter(|(key, _)| is_down(*key))
        .map(|(_, name)| name)
        .collect()
}

/// Logs `message` as input to the pad `name`, and returns whether it is an input message.
pub fn log_input(name: &str, message: u32, wparam: WPARAM, lparam: LPARAM) -> bool {
    let (x, y, notch_count) = (lparam.0 as i16, (lparam.0 >> 16) as i16, (wparam.0 >> 16) as i16 / 120);
    match message {
        WM_LBUTTONDOWN..=WM_MBUTTONDBLCLK => {
            let (button, phase) = ([1, 3, 2][(message - WM_LBUTTONDOWN) as usize / 3], (message - WM_LBUTTONDOWN) % 3);
            // SAFETY: no arguments.
            let (event, time) = (if phase == 1 { "up" } else { "down" }, unsafe { GetMessageTime() });
            log_event(
                json!({"event": event, "name": name, "button": button, "x": x, "y": y, "modifiers": list_pressed_modifiers(), "time": time}),
            );
            if phase == 2 {
                log_event(json!({"event": "double", "name": name}));
            }
        }
        // Windows repeats the last move whenever any window changes.
        WM_MOUSEMOVE if LAST_MOVE.replace(lparam.0) != lparam.0 => {
            log_event(json!({"event": "move", "name": name, "x": x, "y": y}))
        }
        WM_MOUSEWHEEL => log_event(json!({"event": "wheel", "name": name, "right": 0, "down": -notch_count})),
        WM_MOUSEHWHEEL => log_event(json!({"event": "wheel", "name": name, "right": notch_count, "down": 0})),
        WM_KEYDOWN | WM_KEYUP => {
            let event = if message == WM_KEYUP { "key_up" } else { "key_down" };
            let key = (wparam.0 as u8 as char).to_ascii_lowercase();
            log_event(
                json!({"event": event, "name": name, "key": key, "code": wparam.0, "modifiers": list_pressed_modifiers()}),
            );
        }
        _ => return false,
    }
    true
}

pub unsafe extern "system" fn pad_procedure(window: HWND, message: u32, wparam: WPARAM, lparam: LPARAM) -> LRESULT {
    let name = ui::get_name(window);
    // SAFETY: no argument is a pointer, and the message is forwarded unchanged.
    unsafe {
        match message {
            WM_LBUTTONDOWN..=WM_MBUTTONDBLCLK => _ = SetFocus(Some(window)),
            WM_SETFOCUS => log_event(json!({"event": "focus", "name": name})),
            WM_GETDLGCODE => return LRESULT(DLGC_WANTALLKEYS as isize | DLGC_WANTCHARS as isize),
            _ => {}
        }
        if log_input(name, message, wparam, lparam) {
            LRESULT(0)
        } else {
            DefWindowProcW(window, message, wparam, lparam)
        }
    }
}

thread_local! {
    static LAST_MOVE: std::cell::Cell<isize> = const { std::cell::Cell::new(-1) };
}

unsafe extern "system" fn frame_procedure(window: HWND, message: u32, wparam: WPARAM, lparam: LPARAM) -> LRESULT {
    // SAFETY: the message is forwarded unchanged.
    unsafe {
        match message {
            WM_ACTIVATE => log_event(json!({"event": "active", "value": wparam.0 & 0xffff != 0})),
            WM_KEYDOWN if wparam.0 != usize::from(VK_NONAME.0) => {
                log_event(json!({"event": "key_down", "code": wparam.0}))
            }
            _ => {}
        }
        DefWindowProcW(window, message, wparam, lparam)
    }
}

unsafe extern "system" fn mouse_hook(code: i32, wparam: WPARAM, lparam: LPARAM) -> LRESULT {
    // SAFETY: the parameter points to the event, which is forwarded unchanged.
    unsafe {
        let mut surface_bounds = RECT::default();
        GetWindowRect(ui::find_by_name("Surface"), &mut surface_bounds).ok();
        let event = *(lparam.0 as *const MSLLHOOKSTRUCT);
        let is_outside = !windows::Win32::Graphics::Gdi::PtInRect(&surface_bounds, event.pt).as_bool();
        if is_outside && event.flags & LLMHF_INJECTED != 0 && LAST_MOVE.replace(-1) != -1 {
            log_event(json!({"event": "leave"}));
        }
        CallNextHookEx(None, code, wparam, lparam)
    }
}

pub fn run_focus_monitor() {
    ui::register_class("FocusMonitor", Some(frame_procedure));
    ui::register_class("Pad", Some(pad_procedure));
    // SAFETY: no argument is a pointer.
    let left = unsafe { GetSystemMetrics(SM_CXSCREEN) } - 140;
    let window =
        ui::create_window(None, "FocusMonitor", "Window", "Focus monitor", WS_CAPTION.0, [left, 300, 136, 160]);
    ui::create_window(Some(window), "Pad", "Surface", "Surface", WS_CHILD.0, [0, 0, 80, 130]);
    // SAFETY: the procedure has the right signature.
    unsafe { SetWindowsHookExW(WH_MOUSE_LL, Some(mouse_hook), None, 0) }.unwrap();
    ui::run_fixture(window, None);
}
