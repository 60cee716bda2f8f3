//! The common fixture, built from Win32 controls.

use std::cell::Cell;

use serde_json::{Value, json};
use windows::Win32::Foundation::*;
use windows::Win32::UI::Controls::*;
use windows::Win32::UI::Input::KeyboardAndMouse::{EnableWindow, GetFocus, SetFocus};
use windows::Win32::UI::WindowsAndMessaging::*;
use windows::core::HSTRING;

use crate::ui::{self, find_by_name, get_name, log_event, log_value, send_message};
use crate::window_size;

/// A command's id is its index here plus `FIRST_COMMAND`.
const COMMANDS: [&str; 7] = ["New", "Alpha", "Beta", "Save", "Mark", "Duplicate", "Inspect"];
const FIRST_COMMAND: usize = 100;

thread_local! {
    static PRESS_COUNT: Cell<u32> = const { Cell::new(0) };
    static TOP_ROW: Cell<isize> = const { Cell::new(0) };
    static SELECTION: Cell<isize> = const { Cell::new(0) };
}

fn create_menu(is_popup: bool, items: &[(&str, Option<HMENU>)]) -> HMENU {
    // SAFETY: each label outlives its call.
    unsafe {
        let menu = if is_popup { CreatePopupMenu() } else { CreateMenu() }.unwrap();
        for (label, submenu) in items {
            let id = || FIRST_COMMAND + COMMANDS.iter().position(|command| label.starts_with(command)).unwrap();
            let (flags, id) = submenu.map_or_else(|| (MF_STRING, id()), |submenu| (MF_POPUP, submenu.0 as usize));
            AppendMenuW(menu, flags, id, &HSTRING::from(*label)).unwrap();
        }
        menu
    }
}

/// Subclasses a control to log the events for which it sends no notification.
unsafe extern "system" fn control_procedure(control: HWND, message: u32, wparam: WPARAM, lparam: LPARAM) -> LRESULT {
    let name = get_name(control);
    // SAFETY: the user data is the procedure that `create_control` stored there, and the message is forwarded unchanged.
    let result = unsafe {
        match (message, name) {
            (WM_SETFOCUS, _) => log_event(json!({"event": "focus", "name": name})),
            // Ctrl+A, which the oldest edit control lacks.
            (WM_CHAR, _) if wparam.0 == 1 => return LRESULT(send_message(control, EM_SETSEL, 0, -1)),
            // Simulates a busy app, which reads the clipboard late.
            (WM_PASTE, "Second") => std::thread::sleep(std::time::Duration::from_millis(400)),
            (WM_CONTEXTMENU, "Context") => {
                let popup = create_menu(true, &[("Duplicate", None), ("Inspect", None)]);
                _ = TrackPopupMenu(
                    popup,
                    TPM_LEFTALIGN,
                    (lparam.0 as i16).into(),
                    ((lparam.0 >> 16) as i16).into(),
                    None,
                    find_by_name("Window"),
                    None,
                );
                return LRESULT(0);
            }
            _ => {}
        }
        CallWindowProcW(
            std::mem::transmute::<isize, WNDPROC>(GetWindowLongPtrW(control, GWLP_USERDATA)),
            control,
            message,
            wparam,
            lparam,
        )
    };
    if name == "Rows" && message != LB_GETTOPINDEX {
        let top = send_message(control, LB_GETTOPINDEX, 0, 0);
        if TOP_ROW.replace(top) != top {
            log_value("scroll", name, top);
        }
    }
    if name == "Notes" && matches!(message, EM_SETSEL | WM_KEYDOWN) {
        let selection = send_message(control, EM_GETSEL, 0, 0);
        let range = (selection & 0xffff) as usize..(selection >> 16) as usize;
        if SELECTION.replace(selection) != selection && !range.is_empty() {
            log_value("selection", name, String::from_utf16_lossy(&ui::read_utf16_text(control)[range]));
        }
    }
    result
}

fn create_control(parent: HWND, class: &str, name: &'static str, text: &str, style: i32, area: [i32; 4]) -> HWND {
    let control = ui::create_window(Some(parent), class, name, text, (WS_CHILD | WS_TABSTOP).0 | style as u32, area);
    // SAFETY: `control_procedure` finds the control's own procedure in its user data.
    unsafe {
        SetWindowLongPtrW(control, GWLP_USERDATA, GetWindowLongPtrW(control, GWLP_WNDPROC));
        SetWindowLongPtrW(control, GWLP_WNDPROC, control_procedure as *const () as isize);
    }
    control
}

fn create_labeled_control(
    parent: HWND,
    class: &str,
    name: &'static str,
    style: i32,
    [x, y, width, height]: [i32; 4],
) -> HWND {
    ui::create_window(Some(parent), "Static", "", name, WS_CHILD.0, [x - 75, y + 2, 72, 18]);
    create_control(parent, class, name, if name == "Fixed" { "constant" } else { "" }, style, [x, y, width, height])
}

fn show_dialog(owner: HWND) {
    let dialog = ui::create_window(
        Some(owner),
        "Fixture",
        "Question",
        "Question",
        (WS_POPUP | WS_CAPTION | WS_SYSMENU).0,
        [200, 200, 340, 140],
    );
    let answer =
        create_labeled_control(dialog, "Edit", "Answer", WS_BORDER.0 as i32 | ES_AUTOHSCROLL, [85, 10, 230, 24]);
    create_control(dialog, "Button", "OK", "OK", BS_DEFPUSHBUTTON, [85, 50, 100, 28]);
    create_control(dialog, "Button", "Cancel", "Cancel", 0, [200, 50, 100, 28]);
    // SAFETY: both windows are owned by this thread.
    unsafe { _ = (EnableWindow(owner, false), SetFocus(Some(answer))) };
    ui::run_message_loop(dialog, None);
}

fn close_dialog(value: Value) {
    log_value("dialog", "Question", value);
    // SAFETY: both windows are owned by this thread.
    unsafe { _ = (EnableWindow(find_by_name("Window"), true), DestroyWindow(find_by_name("Question"))) };
}

fn handle_command(window: HWND, id: usize, code: u32, source: HWND) {
    let is_checked = || send_message(source, BM_GETCHECK, 0, 0) == 1;
    match (if source.is_invalid() { "" } else { get_name(source) }, code) {
        ("", _) if id >= FIRST_COMMAND => log_event(json!({"event": "menu", "name": COMMANDS[id - FIRST_COMMAND]})),
        ("", _) if get_name(window) == "Question" => {
            close_dialog(if id == IDOK.0 as usize { ui::read_text(find_by_name("Answer")).into() } else { Value::Null })
        }
        ("", _) if id == IDOK.0 as usize && source.is_invalid() => {
            // SAFETY: no arguments.
            log_event(json!({"event": "activate", "name": get_name(unsafe { GetFocus() })}))
        }
        ("", _) => {}
        (name, EN_CHANGE) => log_value("text", name, ui::read_text(source)),
        ("Color", CBN_SELCHANGE) => {
            log_value("select", "Color", ["Red", "Green", "Blue"][send_message(source, CB_GETCURSEL, 0, 0) as usize])
        }
        ("Rows", LBN_SELCHANGE) => {
            log_value("select", "Rows", format!("Row {}", send_message(source, LB_GETCURSEL, 0, 0) + 1))
        }
        ("OK", BN_CLICKED) => close_dialog(ui::read_text(find_by_name("Answer")).into()),
        ("Cancel", BN_CLICKED) => close_dialog(Value::Null),
        (name @ ("Option" | "Small" | "Large"), BN_CLICKED) => log_value("toggle", name, is_checked()),
        ("Stuck", BN_CLICKED) => {
            send_message(source, BM_SETCHECK, 0, 0);
            log_event(json!({"event": "refused", "name": "Stuck"}));
        }
        (name @ ("Twin 0" | "Twin 1"), BN_CLICKED) => {
            log_event(json!({"event": "click", "name": "Twin", "index": u8::from(name == "Twin 1")}))
        }
        (name, BN_CLICKED) => {
            log_event(json!({"event": "click", "name": name}));
            if name == "Press" {
                PRESS_COUNT.set(PRESS_COUNT.get() + 1);
                send_message(
                    find_by_name("Status"),
                    WM_SETTEXT,
                    0,
                    HSTRING::from(format!("Pressed {} times", PRESS_COUNT.get())).as_ptr() as isize,
                );
            } else if name == "Ask" {
                show_dialog(window);
            }
        }
        _ => {}
    }
}

unsafe extern "system" fn window_procedure(window: HWND, message: u32, wparam: WPARAM, lparam: LPARAM) -> LRESULT {
    let source = HWND(lparam.0 as *mut _);
    match message {
        WM_COMMAND => handle_command(window, wparam.0 & 0xffff, (wparam.0 >> 16) as u32, source),
        WM_HSCROLL if wparam.0 as u32 == TB_ENDTRACK => {
            log_value("value", "Volume", send_message(source, WM_USER, 0, 0))
        }
        WM_SIZE if get_name(window) == "Window" => window_size::log_size(window, wparam),
        WM_CLOSE if get_name(window) == "Question" => close_dialog(Value::Null),
        WM_CLOSE => {
            log_event(json!({"event": "close"}));
            std::process::exit(0);
        }
        // A dialog keeps the focus of its controls across activations.
        // SAFETY: the window is owned by this thread.
        WM_ACTIVATE if wparam.0 & 0xffff == 0 && get_name(window) == "Window" => FOCUS.set(unsafe { GetFocus() }),
        WM_SETFOCUS if get_name(window) == "Window" && !FOCUS.get().is_invalid() && FOCUS.get() != window => {
            // SAFETY: Windows validates the handle.
            _ = unsafe { SetFocus(Some(FOCUS.get())) }
        }
        _ => {}
    }
    // SAFETY: the message is forwarded unchanged.
    unsafe { DefWindowProcW(window, message, wparam, lparam) }
}

thread_local! {
    static FOCUS: Cell<HWND> = Cell::default();
}

fn create_controls(window: HWND) {
    let (border, group) = (WS_BORDER.0 as i32, WS_GROUP.0 as i32);
    let fields =
        [("Field", 0), ("Second", 0), ("Digits", ES_NUMBER), ("Fixed", ES_READONLY), ("Password", ES_PASSWORD)];
    for (row, (name, style)) in (0..).zip(fields) {
        create_labeled_control(window, "Edit", name, border | ES_AUTOHSCROLL | style, [85, 8 + 30 * row, 260, 24]);
    }
    create_labeled_control(
        window,
        "Edit",
        "Notes",
        border | ES_MULTILINE | ES_WANTRETURN | ES_AUTOVSCROLL,
        [85, 158, 260, 90],
    );
    let buttons = [
        ("Press", 0),
        ("Twin 0", 0),
        ("Twin 1", 0),
        ("Disabled", WS_DISABLED.0 as i32),
        ("Delete", 0),
        ("支付", 0),
        ("Ask", 0),
        ("Context", 0),
    ];
    let choices = [
        ("Option", BS_AUTOCHECKBOX),
        ("Stuck", BS_AUTOCHECKBOX),
        ("Small", BS_AUTORADIOBUTTON | group),
        ("Large", BS_AUTORADIOBUTTON),
    ];
    for (index, (name, style)) in (0..).zip(buttons.into_iter().chain(choices)) {
        create_control(
            window,
            "Button",
            name,
            name.split(' ').next().unwrap(),
            style,
            [10 + index % 4 * 85, 256 + index / 4 * 34, 80, 28],
        );
    }
    send_message(find_by_name("Small"), BM_SETCHECK, 1, 0);
    let combo_box = create_labeled_control(window, "ComboBox", "Color", CBS_DROPDOWNLIST | group, [85, 362, 140, 120]);
    for name in ["Red", "Green", "Blue"] {
        send_message(combo_box, CB_ADDSTRING, 0, HSTRING::from(name).as_ptr() as isize);
    }
    send_message(combo_box, CB_SETCURSEL, 0, 0);
    create_labeled_control(window, "msctls_trackbar32", "Volume", 0, [85, 396, 260, 28]);
    ui::create_window(Some(window), "Static", "Status", "Pressed 0 times", WS_CHILD.0, [10, 432, 200, 18]);
    let rows = create_labeled_control(
        window,
        "ListBox",
        "Rows",
        border | LBS_NOTIFY | WS_VSCROLL.0 as i32,
        [440, 8, 240, 220],
    );
    for row in 1..=crate::ui::get_argument(3).map_or(200, |count| count.parse().unwrap()) {
        send_message(rows, LB_ADDSTRING, 0, HSTRING::from(format!("Row {row}")).as_ptr() as isize);
    }
    ui::create_window(Some(window), "Pad", "Pad", "Pad", (WS_CHILD | WS_TABSTOP).0, [380, 240, 300, 200]);
}

pub fn run_common() {
    ui::register_class("Fixture", Some(window_procedure));
    ui::register_class("Pad", Some(crate::input_logger::pad_procedure));
    let window =
        ui::create_window(None, "Fixture", "Window", "Fixture Win32", WS_OVERLAPPEDWINDOW.0, [20, 40, 720, 540]);
    let recent = create_menu(true, &[("Alpha", None), ("Beta", None)]);
    let file = create_menu(true, &[("New", None), ("Recent", Some(recent)), ("Save\tCtrl+S", None)]);
    let bar = create_menu(false, &[("&File", Some(file)), ("&Edit", Some(create_menu(true, &[("Mark", None)])))]);
    let save = ACCEL { fVirt: FVIRTKEY | FCONTROL, key: b'S'.into(), cmd: FIRST_COMMAND as u16 + 3 };
    // SAFETY: the window and the menu are owned by this thread.
    let accelerators = unsafe {
        InitCommonControls();
        SetMenu(window, Some(bar)).unwrap();
        CreateAcceleratorTableW(&[save]).unwrap()
    };
    window_size::measure_borders(window);
    create_controls(window);
    ui::run_fixture(window, Some(accelerators));
}
