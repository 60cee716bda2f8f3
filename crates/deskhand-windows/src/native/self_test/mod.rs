//! The window that the self-test operates. It logs the notifications that its controls send.

mod container_patterns;
mod pattern_controls;
mod state_patterns;
mod text_pattern;

use std::fs::File;
use std::io::Write;
use std::path::Path;

use deskhand_core::{ErrorCode, Result, ResultExt, rect};
use parking_lot::Mutex;
use serde_json::{Value, json};
use windows::Win32::Foundation::{HWND, LPARAM, LRESULT, WPARAM};
use windows::Win32::UI::WindowsAndMessaging::*;

use super::hwnd::{Hwnd, WindowSpec, run_message_loop};
use super::{uia, win32_controls};

static LOG: Mutex<Option<File>> = Mutex::new(None);

fn log_event(event: Value) {
    if let Some(log) = &mut *LOG.lock() {
        log.write_all(format!("{event}\n").as_bytes()).ok();
    }
}

unsafe extern "system" fn window_procedure(window: HWND, message: u32, wparam: WPARAM, lparam: LPARAM) -> LRESULT {
    let control = Hwnd(lparam.0);
    match (message, (wparam.0 >> 16) as u32) {
        (WM_COMMAND, EN_CHANGE) => log_event(
            json!({"event": "text", "name": "Field", "value": win32_controls::read_window_text(control).ok()}),
        ),
        (WM_COMMAND, BN_CLICKED) if control.get_title() == "Press" => {
            log_event(json!({"event": "click", "name": "Press"}))
        }
        (WM_COMMAND, BN_CLICKED) if control.get_title() == "Option" => {
            log_event(
                json!({"event": "toggle", "name": "Option", "value": control.send_message(BM_GETCHECK, 0, 0) == Ok(1)}),
            );
        }
        // SAFETY: no argument is a pointer.
        (WM_DESTROY, _) => unsafe { PostQuitMessage(0) },
        _ => {}
    }
    // SAFETY: the message is forwarded unchanged.
    unsafe { DefWindowProcW(window, message, wparam, lparam) }
}

pub fn run_self_test_window(path: &Path) -> Result<()> {
    *LOG.lock() =
        Some(File::options().create(true).append(true).open(path).or_code(ErrorCode::Internal, "cannot open the log")?);
    // A thread that owns windows must not start the client.
    let has_patterns = uia::is_client_complete();
    let frame = WindowSpec {
        class: "SelfTestFixture",
        title: deskhand_core::SELF_TEST_TITLE,
        style: WS_OVERLAPPEDWINDOW | WS_VISIBLE,
        extended_style: WS_EX_CONTROLPARENT,
        area: rect(120, 120, 480, 280),
        parent: None,
    };
    let window = frame.create(Some(window_procedure))?;
    for (class, title, style, area) in [
        ("Static", "Field", 0, rect(20, 24, 60, 28)),
        ("Edit", "", WS_TABSTOP.0 | WS_BORDER.0 | ES_AUTOHSCROLL as u32, rect(90, 20, 340, 30)),
        ("Button", "Press", WS_TABSTOP.0, rect(90, 70, 140, 36)),
        ("Button", "Option", WS_TABSTOP.0 | BS_AUTOCHECKBOX as u32, rect(90, 126, 140, 30)),
    ] {
        let style = WS_CHILD | WS_VISIBLE | WINDOW_STYLE(style);
        WindowSpec { class, title, style, extended_style: WINDOW_EX_STYLE(0), area, parent: Some(window.raw()) }
            .create(None)?;
    }
    if has_patterns {
        pattern_controls::create_pattern_controls(window)?;
    }
    log_event(json!({"event": "ready", "patterns": has_patterns}));
    // SAFETY: the message comes straight from the queue.
    run_message_loop(|message| unsafe { IsDialogMessageW(window.raw(), message) }.as_bool());
    Ok(())
}
