//! The exports of `WindowsAccessBridge-64.dll`, over the elements of the `replay` fixture. Structures are written by
//! the byte offsets of `AccessBridgePackages.h`, independently of the backend's declarations. Offsets into text count
//! characters, so a fixture's text must have no surrogate pairs.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicI64, Ordering};

use serde_json::{Value, json};
use windows::Win32::Foundation::HWND;
use windows::core::BOOL;

use crate::provider::ElementAddress;

/// Bounds are reported as an older JVM reports them on a display of this scale.
const DISPLAY_SCALE: i64 = 2;

/// As in a JVM, each request for an object creates another reference to it.
static REFERENCES: Mutex<BTreeMap<i64, ElementAddress>> = Mutex::new(BTreeMap::new());
static NEXT_REFERENCE: AtomicI64 = AtomicI64::new(1 << 40);

fn create_reference(address: ElementAddress) -> i64 {
    let reference = NEXT_REFERENCE.fetch_add(1, Ordering::Relaxed);
    REFERENCES.lock().unwrap().insert(reference, address);
    reference
}

fn get_address(reference: i64) -> ElementAddress {
    *REFERENCES.lock().unwrap().get(&reference).expect("the reference was released")
}

/// The element's record. `method` distinguishes requests for text in the fixture's log.
fn fetch_record(reference: i64, method: &str) -> Value {
    get_address(reference).call_method(method, json!(null)).unwrap_or_default()
}

fn write_number(structure: *mut u8, offset: usize, number: i64) {
    // SAFETY: the client passes a structure that has this field.
    unsafe { structure.add(offset).cast::<i32>().write(number as i32) }
}

fn write_text(structure: *mut u8, offset: usize, capacity: usize, text: &str) {
    let units: Vec<u16> = text.encode_utf16().take(capacity - 1).chain([0]).collect();
    // SAFETY: the client passes a structure that has this field, of `capacity` units.
    unsafe { structure.add(offset).cast::<u16>().copy_from_nonoverlapping(units.as_ptr(), units.len()) }
}

fn get_text<'a>(record: &'a Value, field: &str) -> &'a str {
    record[field].as_str().unwrap_or_default()
}

#[unsafe(export_name = "Windows_run")]
extern "C" fn start_bridge() {}

#[unsafe(export_name = "releaseJavaObject")]
extern "C" fn release_reference(_vm_id: i32, reference: i64) {
    REFERENCES.lock().unwrap().remove(&reference).expect("the reference was released twice");
}

#[unsafe(export_name = "isSameObject")]
extern "C" fn is_same_object(_vm_id: i32, first: i64, second: i64) -> BOOL {
    (get_address(first) == get_address(second)).into()
}

#[unsafe(export_name = "getAccessibleContextFromHWND")]
extern "C" fn get_window_context(window: HWND, vm_id: &mut i32, reference: &mut i64) -> BOOL {
    ElementAddress::from_window(window)
        .map(|address| (*vm_id, *reference) = (1, create_reference(address)))
        .is_ok()
        .into()
}

#[unsafe(export_name = "getAccessibleContextInfo")]
extern "C" fn get_context_info(_vm_id: i32, reference: i64, info: *mut u8) -> BOOL {
    let record = fetch_record(reference, "GetJavaContext");
    let mut states = format!("enabled,visible,showing,{}", get_text(&record, "java_states"));
    for (field, value, state) in
        [("HasKeyboardFocus", json!(true), ",focused"), ("ToggleToggleState", json!(1), ",checked")]
    {
        states += if record[field] == value { state } else { "" };
    }
    write_text(info, 0, 1024, get_text(&record, "Name"));
    write_text(info, 4608, 256, get_text(&record, "java_role"));
    write_text(info, 5632, 256, &states);
    write_number(info, 6148, record["children"].as_array().map_or(0, Vec::len) as i64);
    let to_unscaled =
        |part: usize| record["BoundingRectangle"][part].as_i64().map_or(-1, |number| number / DISPLAY_SCALE);
    (0..4).for_each(|part| write_number(info, 6152 + 4 * part, to_unscaled(part)));
    write_number(info, 6180, record["ValueValue"].is_string().into());
    record.is_object().into()
}

#[unsafe(export_name = "getAccessibleChildFromContext")]
extern "C" fn get_child(_vm_id: i32, reference: i64, index: i32) -> i64 {
    let record = fetch_record(reference, "GetJavaContext");
    get_address(reference).with_index(&record["children"][index as usize]).map_or(0, create_reference)
}

#[unsafe(export_name = "getAccessibleSelectionFromContext")]
extern "C" fn get_selected_child(vm_id: i32, reference: i64, index: i32) -> i64 {
    get_child(vm_id, reference, index)
}

#[unsafe(export_name = "getAccessibleTableInfo")]
extern "C" fn get_table_info(_vm_id: i32, reference: i64, info: *mut u8) -> BOOL {
    let record = fetch_record(reference, "GetJavaContext");
    write_number(info, 16, record["GridRowCount"].as_i64().unwrap_or(-1));
    write_number(info, 20, record["GridColumnCount"].as_i64().unwrap_or(-1));
    true.into()
}

#[unsafe(export_name = "getCurrentAccessibleValueFromContext")]
extern "C" fn get_number(_vm_id: i32, reference: i64, text: *mut u8, capacity: i16) -> BOOL {
    write_text(text, 0, capacity as usize, &fetch_record(reference, "GetJavaContext")["RangeValueValue"].to_string());
    true.into()
}

#[unsafe(export_name = "getAccessibleTextInfo")]
extern "C" fn get_text_info(_vm_id: i32, reference: i64, info: *mut u8, _x: i32, _y: i32) -> BOOL {
    let record = fetch_record(reference, "GetJavaText");
    write_number(info, 0, get_text(&record, "ValueValue").chars().count() as i64);
    write_number(info, 4, record["selection"][1].as_i64().unwrap_or(-1));
    record.is_object().into()
}

/// `end` is inclusive, and an invalid range gives an empty string.
#[unsafe(export_name = "getAccessibleTextRange")]
extern "C" fn get_text_range(_vm_id: i32, reference: i64, start: i32, end: i32, text: *mut u8, capacity: i16) -> BOOL {
    let chars: Vec<char> = get_text(&fetch_record(reference, "GetJavaText"), "ValueValue").chars().collect();
    let range = chars.get(start as usize..=end as usize).unwrap_or_default();
    write_text(text, 0, capacity as usize, &String::from_iter(range));
    true.into()
}

#[unsafe(export_name = "getAccessibleTextSelectionInfo")]
extern "C" fn get_selection_info(_vm_id: i32, reference: i64, info: *mut u8) -> BOOL {
    let record = fetch_record(reference, "GetJavaText");
    (0..2).for_each(|part| write_number(info, 4 * part, record["selection"][part].as_i64().unwrap_or(-1)));
    record.is_object().into()
}

#[unsafe(export_name = "isAccessibleChildSelectedFromContext")]
extern "C" fn is_child_selected(_vm_id: i32, reference: i64, index: i32) -> BOOL {
    (fetch_record(reference, "GetJavaContext")["java_selected_index"] == index).into()
}

#[unsafe(export_name = "selectTextRange")]
extern "C" fn select_text(_vm_id: i32, reference: i64, start: i32, end: i32) -> BOOL {
    get_address(reference).call_method("SelectText", json!([start, end])).is_ok().into()
}

/// A JVM returns before the focus has moved.
#[unsafe(export_name = "requestFocus")]
extern "C" fn request_focus(_vm_id: i32, reference: i64) -> BOOL {
    _ = get_address(reference).call_method("SetFocus", json!(null));
    false.into()
}
