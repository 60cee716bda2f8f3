//! Conversion between the JSON values of a tree dump and the `VARIANT`s that UI Automation returns.

use std::mem::ManuallyDrop;

use deskhand_windows::portable::tree_dump::parse_control_type;
use serde_json::Value;
use windows::Win32::System::Ole::{SafeArrayCreateVector, SafeArrayPutElement};
use windows::Win32::System::Variant::*;
use windows::Win32::UI::Accessibility::UIA_PROPERTY_ID;
use windows::core::{IUnknown, IUnknown_Vtbl, Interface};

use crate::com::{create_object, create_stub_vtable};

pub fn get_property_name(id: UIA_PROPERTY_ID) -> Option<&'static str> {
    deskhand_windows::list_cached_properties().find(|(known, _)| *known == id).map(|(_, name)| name)
}

fn create_array<T>(element_type: VARENUM, elements: Vec<T>) -> VARIANT {
    let mut variant = VARIANT::default();
    // SAFETY: `element_type` names `T`, each index is below the length, and the variant takes ownership of the array.
    unsafe {
        let array = SafeArrayCreateVector(element_type, 0, elements.len() as u32);
        for (index, element) in (0..).zip(&elements) {
            SafeArrayPutElement(array, &index, std::ptr::from_ref(element).cast()).unwrap();
        }
        let fields = &mut *variant.Anonymous.Anonymous;
        (fields.vt, fields.Anonymous.parray) = (VARENUM(VT_ARRAY.0 | element_type.0), array);
    }
    variant
}

/// The property `name` of `record`. An unsupported property is the reserved marker object, as on Windows.
pub fn encode_property(record: &Value, name: &str, ignores_default: bool) -> VARIANT {
    let pattern = name.strip_prefix("Is").and_then(|name| name.strip_suffix("PatternAvailable"));
    if let Some(pattern) = pattern.filter(|_| !ignores_default) {
        return record["patterns"].as_array().is_some_and(|patterns| patterns.contains(&pattern.into())).into();
    }
    match (name, &record[name]) {
        ("ControlType", Value::String(name)) => parse_control_type(name).expect("unknown control type").into(),
        ("RuntimeId", Value::Array(parts)) => {
            create_array(VT_I4, parts.iter().filter_map(|part| Some(part.as_i64()? as i32)).collect())
        }
        (_, Value::Array(numbers)) => create_array(VT_R8, numbers.iter().filter_map(Value::as_f64).collect()),
        (_, Value::String(text)) => text.as_str().into(),
        (_, Value::Bool(value)) => (*value).into(),
        (_, Value::Number(number)) if number.is_f64() => number.as_f64().unwrap().into(),
        (_, Value::Number(number)) => (number.as_i64().unwrap() as i32).into(),
        // SAFETY: the object implements `IUnknown`, and its one reference moves to the variant.
        _ => unsafe { IUnknown::from_raw(create_object(create_stub_vtable::<IUnknown_Vtbl>(), &[], ())) }.into(),
    }
}

/// Decodes a Boolean, a string or an array of integers. The caller keeps ownership of a `VARIANT` argument.
pub fn decode_argument(variant: VARIANT) -> Value {
    let variant = ManuallyDrop::new(variant);
    // SAFETY: the tag names the field that is read.
    unsafe {
        let value = &variant.Anonymous.Anonymous.Anonymous;
        match variant.vt() {
            VT_BOOL => value.boolVal.as_bool().into(),
            VT_BSTR => value.bstrVal.to_string().into(),
            kind if kind.0 == VT_ARRAY.0 | VT_I4.0 => {
                let array = &*value.parray;
                std::slice::from_raw_parts(array.pvData.cast::<i32>(), array.rgsabound[0].cElements as usize).into()
            }
            _ => Value::Null,
        }
    }
}
