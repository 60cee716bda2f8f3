//! Code that the fixtures share: the event log, commands on stdin, and window creation.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::Write;
use std::sync::Mutex;

use serde_json::{Value, json};
use windows::Win32::Foundation::*;
use windows::Win32::Graphics::Gdi::*;
use windows::Win32::System::DataExchange::*;
use windows::Win32::System::Ole::CF_BITMAP;
use windows::Win32::UI::HiDpi::*;
use windows::Win32::UI::Input::KeyboardAndMouse::EnableWindow;
use windows::Win32::UI::WindowsAndMessaging::*;
use windows::core::{HSTRING, PCWSTR};

static COMMANDS: Mutex<VecDeque<Value>> = Mutex::new(VecDeque::new());

thread_local! {
    static NAMES: RefCell<Vec<(HWND, &'static str)>> = const { RefCell::new(Vec::new()) };
}

/// The argument at `index`, not counting the switches that a browser gets.
pub fn get_argument(index: usize) -> Option<String> {
    std::env::args().filter(|argument| !argument.starts_with("--")).nth(index)
}

pub fn log_event(event: Value) {
    let file = std::fs::File::options().create(true).append(true).open(get_argument(1).unwrap());
    file.unwrap().write_all(format!("{event}\n").as_bytes()).unwrap();
}

pub fn log_value(event: &str, name: &str, value: impl Into<Value>) {
    log_event(json!({"event": event, "name": name, "value": value.into()}));
}

pub fn get_name(control: HWND) -> &'static str {
    NAMES.with_borrow(|names| names.iter().rfind(|(known, _)| *known == control).map_or("", |(_, name)| name))
}

pub fn find_by_name(name: &str) -> HWND {
    NAMES.with_borrow(|names| {
        names.iter().rfind(|(_, known)| *known == name).map(|(control, _)| *control).unwrap_or_default()
    })
}

pub fn send_message(control: HWND, message: u32, wparam: usize, lparam: isize) -> isize {
    // SAFETY: the fixtures pass pointers only to what outlives the call.
    unsafe { SendMessageW(control, message, Some(WPARAM(wparam)), Some(LPARAM(lparam))) }.0
}

pub fn read_utf16_text(control: HWND) -> Vec<u16> {
    let mut text = vec![0; send_message(control, WM_GETTEXTLENGTH, 0, 0) as usize + 1];
    let length = send_message(control, WM_GETTEXT, text.len(), text.as_mut_ptr() as isize);
    text[..length as usize].to_vec()
}

pub fn read_text(control: HWND) -> String {
    String::from_utf16_lossy(&read_utf16_text(control)).replace("\r\n", "\n")
}

pub fn get_client_origin(window: HWND) -> POINT {
    let mut origin = POINT::default();
    // SAFETY: rewrites one POINT.
    _ = unsafe { ClientToScreen(window, &mut origin) };
    origin
}

pub fn register_class(class: &str, procedure: WNDPROC) {
    let class = HSTRING::from(class);
    // SAFETY: the name outlives the call.
    unsafe {
        if get_argument(2).as_deref() != Some("dpi-unaware") {
            SetProcessDpiAwarenessContext(DPI_AWARENESS_CONTEXT_PER_MONITOR_AWARE_V2).ok();
        }
        RegisterClassW(&WNDCLASSW {
            style: CS_DBLCLKS,
            lpfnWndProc: procedure,
            hCursor: LoadCursorW(None, IDC_ARROW).unwrap(),
            hbrBackground: GetSysColorBrush(COLOR_BTNFACE),
            lpszClassName: PCWSTR(class.as_ptr()),
            ..Default::default()
        });
    }
}

pub fn create_window(
    parent: Option<HWND>,
    class: &str,
    name: &'static str,
    text: &str,
    style: u32,
    [x, y, width, height]: [i32; 4],
) -> HWND {
    let (class, text, style) = (HSTRING::from(class), HSTRING::from(text), WINDOW_STYLE(style) | WS_VISIBLE);
    // SAFETY: the strings outlive the call.
    let window = unsafe {
        CreateWindowExW(WINDOW_EX_STYLE(0), &class, &text, style, x, y, width, height, parent, None, None, None)
    }
    .unwrap();
    NAMES.with_borrow_mut(|names| names.push((window, name)));
    window
}

/// Retries while another process has the clipboard open.
fn open_clipboard() {
    // SAFETY: the window is owned by this thread.
    while unsafe { OpenClipboard(Some(find_by_name("Window"))) }.is_err() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}

/// Replaces the clipboard's content with a white bitmap of 16 by 16 pixels.
fn copy_image() {
    open_clipboard();
    // SAFETY: the pixel count matches the size, and the clipboard takes ownership of the bitmap.
    unsafe {
        let bitmap = CreateBitmap(16, 16, 1, 32, Some([u32::MAX; 256].as_ptr().cast()));
        EmptyClipboard().unwrap();
        SetClipboardData(CF_BITMAP.0.into(), Some(HANDLE(bitmap.0))).unwrap();
        CloseClipboard().unwrap();
    }
}

/// Logs the size of the clipboard's `CF_BITMAP`, as an app that pastes it would find it.
fn paste_image() {
    open_clipboard();
    let mut bitmap = BITMAP::default();
    // SAFETY: the clipboard is open, and the size is that of the structure.
    unsafe {
        let handle = HGDIOBJ(GetClipboardData(CF_BITMAP.0.into()).unwrap().0);
        GetObjectW(handle, size_of::<BITMAP>() as i32, Some((&raw mut bitmap).cast()));
        CloseClipboard().unwrap();
    }
    log_value("image", "Window", [bitmap.bmWidth, bitmap.bmHeight]);
}

/// A timer has the lowest priority of all messages, so an acknowledgement is a barrier.
unsafe extern "system" fn execute_next_command(_: HWND, _: u32, _: usize, _: u32) {
    let Some(command) = COMMANDS.lock().unwrap().pop_front() else { return };
    let (control, is_on) = (find_by_name(command["name"].as_str().unwrap_or("?")), command["value"] == true);
    // SAFETY: Windows validates the handle, and the string outlives its call.
    unsafe {
        match command["do"].as_str().unwrap() {
            "rename" => SetWindowTextW(control, &HSTRING::from(command["to"].as_str().unwrap())).unwrap(),
            "show" => _ = ShowWindow(control, if is_on { SW_SHOWNA } else { SW_HIDE }),
            "enable" => _ = EnableWindow(control, is_on),
            "hold_clipboard" => open_clipboard(),
            "apply" => crate::replay::apply_effects(&command["effects"]),
            "copy_image" => copy_image(),
            "paste_image" => paste_image(),
            _ => {}
        }
    }
    log_event(json!({"event": "done", "serial": command["serial"]}));
    std::thread::sleep(std::time::Duration::from_millis(command["ms"].as_u64().unwrap_or(0)));
}

/// Dispatches messages until `window` is destroyed.
pub fn run_message_loop(window: HWND, accelerators: Option<HACCEL>) {
    let mut message = MSG::default();
    // SAFETY: each message is written by Windows and passed back unchanged.
    unsafe {
        while IsWindow(Some(window)).as_bool() && GetMessageW(&mut message, None, 0, 0).0 > 0 {
            let is_accelerator = accelerators.is_some_and(|table| TranslateAcceleratorW(window, table, &message) != 0);
            if !is_accelerator && !IsDialogMessageW(window, &message).as_bool() {
                _ = TranslateMessage(&message);
                DispatchMessageW(&message);
            }
        }
    }
}

pub fn run_fixture(window: HWND, accelerators: Option<HACCEL>) {
    std::thread::spawn(|| {
        for line in std::io::stdin().lines().map_while(Result::ok) {
            COMMANDS.lock().unwrap().push_back(serde_json::from_str(&line).unwrap());
        }
    });
    // SAFETY: the callback has the right signature.
    unsafe { SetTimer(None, 0, 15, Some(execute_next_command)) };
    crate::devtools::serve_pipe_if_given(window);
    log_event(json!({"event": "ready"}));
    run_message_loop(window, accelerators);
}
