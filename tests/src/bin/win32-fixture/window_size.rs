//! Logs the size and the state of a fixture's main window.

use std::cell::Cell;

use serde_json::json;
use windows::Win32::Foundation::{HWND, RECT, WPARAM};
use windows::Win32::Graphics::Dwm::{DWMWA_EXTENDED_FRAME_BOUNDS, DwmGetWindowAttribute};
use windows::Win32::UI::WindowsAndMessaging::{GetWindowRect, SIZE_MINIMIZED};

use crate::ui::log_event;

thread_local! {
    /// The width and height of the window's invisible resize borders.
    static BORDER_SIZE: Cell<(i32, i32)> = const { Cell::new((0, 0)) };
}

fn get_visible_size(window: HWND) -> (i32, i32) {
    let mut edges = RECT::default();
    // SAFETY: writes one RECT.
    unsafe { GetWindowRect(window, &mut edges) }.unwrap();
    (edges.right - edges.left - BORDER_SIZE.get().0, edges.bottom - edges.top - BORDER_SIZE.get().1)
}

pub fn measure_borders(window: HWND) {
    let (mut visible, (width, height)) = (RECT::default(), get_visible_size(window));
    // SAFETY: the size is that of the RECT.
    unsafe {
        DwmGetWindowAttribute(window, DWMWA_EXTENDED_FRAME_BOUNDS, (&raw mut visible).cast(), size_of::<RECT>() as u32)
    }
    .unwrap();
    BORDER_SIZE.set((width - (visible.right - visible.left), height - (visible.bottom - visible.top)));
}

/// Handles `WM_SIZE`.
pub fn log_size(window: HWND, wparam: WPARAM) {
    let (width, height) = get_visible_size(window);
    log_event(match wparam.0 as u32 {
        SIZE_MINIMIZED => json!({"event": "state", "value": "minimized"}),
        _ => json!({"event": "size", "width": width, "height": height}),
    });
}
