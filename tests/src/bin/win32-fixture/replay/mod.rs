//! Replays a tree dump: it opens the recorded windows, serves their elements to the fake UI Automation client, and
//! applies real input to them. `fixtures/README.md` specifies the format and the events.

mod effects;
mod input;
mod model;
mod server;

use std::sync::{LazyLock, Mutex, MutexGuard};

pub use effects::apply_effects;
use model::Model;
use serde_json::Value;
use windows::Win32::Foundation::{HANDLE, HWND};
use windows::Win32::System::LibraryLoader::LoadLibraryW;
use windows::Win32::UI::WindowsAndMessaging::*;
use windows::core::{HSTRING, PCWSTR, w};

use crate::ui;

/// It must not be locked during a call that sends a message to a window.
fn lock_model() -> MutexGuard<'static, Model> {
    static MODEL: LazyLock<Mutex<Model>> = LazyLock::new(Mutex::default);
    MODEL.lock().unwrap()
}

/// The fake client finds the server and the elements by these properties.
fn set_window_property(window: HWND, name: PCWSTR, value: usize) {
    // SAFETY: the name is a constant, and the value is never dereferenced.
    unsafe { SetPropW(window, name, Some(HANDLE(value as *mut _))) }.unwrap();
}

fn create_window(class: &str, title: &str, styles: [u32; 2], bounds: [i32; 4], parent: Option<HWND>) -> HWND {
    ui::register_class(class, Some(input::window_procedure));
    let ([x, y, width, height], class, title) = (bounds, HSTRING::from(class), HSTRING::from(title));
    let (style, extended_style) = (WINDOW_STYLE(styles[0]), WINDOW_EX_STYLE(styles[1]));
    // SAFETY: the strings outlive the call.
    unsafe { CreateWindowExW(extended_style, &class, &title, style, x, y, width, height, parent, None, None, None) }
        .unwrap()
}

/// Gives the element at `index` the window `hwnd`, and a child window to each descendant that has a handle.
fn attach_windows(index: usize, hwnd: Option<HWND>, parent: HWND) {
    let (element, bounds) = {
        let model = lock_model();
        (model.elements[index].clone(), model.compute_screen_bounds(index))
    };
    let create_child = || {
        let origin = ui::get_client_origin(parent);
        let bounds = [bounds.origin.x - origin.x, bounds.origin.y - origin.y, bounds.width(), bounds.height()];
        create_window(
            element.get_text("ClassName"),
            element.get_text("Name"),
            [(WS_CHILD | WS_VISIBLE).0, 0],
            bounds,
            Some(parent),
        )
    };
    let hwnd = hwnd.or_else(|| element.has_flag("NativeWindowHandle").then(create_child));
    if let Some(hwnd) = hwnd {
        set_window_property(hwnd, w!("ReplayElement"), index + 1);
        lock_model().elements[index].properties["NativeWindowHandle"] = (hwnd.0 as usize).into();
    }
    element.children.iter().for_each(|&child| attach_windows(child, None, hwnd.unwrap_or(parent)));
}

fn open_window(record: &Value, port: u16) -> HWND {
    let get_number = |value: &Value, default: u32| value.as_u64().map_or(default, |number| number as u32);
    let styles =
        [get_number(&record["style"], WS_OVERLAPPEDWINDOW.0) & !WS_VISIBLE.0, get_number(&record["extended_style"], 0)];
    let bounds = [&record["position"][0], &record["position"][1], &record["size"][0], &record["size"][1]];
    let [class, title] = ["class", "title"].map(|field| record[field].as_str().unwrap());
    let owner = record["owner"].as_str().map(|title| lock_model().find_window(title));
    let window = create_window(class, title, styles, bounds.map(|value| get_number(value, 40) as i32), owner);
    if record["save_bits"] == true {
        // SAFETY: this thread created the window.
        unsafe { SetClassLongW(window, GCL_STYLE, CS_SAVEBITS.0 as i32) };
    }
    set_window_property(window, w!("ReplayPort"), port.into());
    let root = lock_model().add_window(title, window, &record["root"]);
    attach_windows(root, Some(window), window);
    if record["hidden"] != true {
        effects::show_window(window);
    }
    window
}

pub fn run_replay() {
    let dump: Value = serde_json::from_slice(&std::fs::read(ui::get_argument(3).unwrap()).unwrap()).unwrap();
    for name in dump["libraries"].as_array().into_iter().flatten() {
        // SAFETY: the name outlives the call, and the library is the tests' own.
        unsafe { LoadLibraryW(&HSTRING::from(name.as_str().unwrap())) }.unwrap();
    }
    let port = server::start_server();
    let windows: Vec<_> = dump["windows"].as_array().unwrap().iter().map(|record| open_window(record, port)).collect();
    crate::window_size::measure_borders(windows[0]);
    ui::run_fixture(windows[0], None);
}
