//! Elements, their caches, and arrays of them.

use std::ptr::null_mut;
use std::sync::Arc;

use serde_json::{Value, json};
use windows::Win32::Foundation::E_INVALIDARG;
use windows::Win32::System::Variant::VARIANT;
use windows::Win32::UI::Accessibility::*;
use windows::core::{BOOL, Interface};

use crate::automation::CacheRequest;
use crate::com::{Object, ObjectOut, Result, create_object, create_stub_vtable, get_state, write_result};
use crate::patterns::create_pattern;
use crate::provider::ElementAddress;
use crate::variant::{encode_property, get_property_name};

#[derive(Clone)]
pub struct Element {
    pub address: ElementAddress,
    request: Arc<CacheRequest>,
    /// The properties at the time of the request.
    record: Arc<Value>,
    children: Arc<[Element]>,
}

impl Element {
    /// `source` is any element of the same fixture. Returns `None` if `record` is null.
    fn from_record(source: ElementAddress, mut record: Value, request: &Arc<CacheRequest>) -> Option<Self> {
        let address = source.with_index(&record["index"])?;
        let children = Self::from_records(source, record["children"].take(), request);
        Some(Self { address, request: request.clone(), record: record.into(), children })
    }

    fn from_records(source: ElementAddress, records: Value, request: &Arc<CacheRequest>) -> Arc<[Self]> {
        let Value::Array(records) = records else { return Arc::default() };
        records.into_iter().filter_map(|record| Self::from_record(source, record, request)).collect()
    }
}

fn encode_request(request: &CacheRequest) -> Value {
    let optional_ids = [UIA_AriaRolePropertyId, UIA_LegacyIAccessibleStatePropertyId];
    let optional_ids = optional_ids.into_iter().filter(|id| request.properties.contains(id));
    json!({
        "properties": !request.properties.is_empty(), "descendants": request.includes_descendants,
        "optional_properties": Vec::from_iter(optional_ids.map(get_property_name)),
    })
}

/// The element that `method` returns, with the properties of the request `cache`. Null if there is none.
pub fn fetch_element(address: ElementAddress, method: &str, cache: Object) -> Result<Object> {
    let request = Arc::new(CacheRequest::from_object(cache));
    let record = address.call_method(method, encode_request(&request))?;
    Ok(Element::from_record(address, record, &request).map_or(null_mut(), create_element))
}

/// The element that `method` returns, with an empty cache. Null if there is none.
pub fn create_uncached_element(address: ElementAddress, method: &str, argument: Value) -> Result<Object> {
    let record = json!({"index": address.call_method(method, argument)?});
    Ok(Element::from_record(address, record, &Arc::default()).map_or(null_mut(), create_element))
}

/// Null for no elements, as on Windows.
fn create_element_array(elements: Arc<[Element]>) -> Object {
    let vtable = IUIAutomationElementArray_Vtbl {
        Length: method!(|this, out: *mut i32| write_result(out, get_state::<Arc<[Element]>>(this).len() as i32)),
        GetElement: method!(|this, index: i32, out: ObjectOut| {
            let element = get_state::<Arc<[Element]>>(this).get(index as usize).ok_or(E_INVALIDARG)?;
            write_result(out, create_element(element.clone()))
        }),
        ..create_stub_vtable()
    };
    if elements.is_empty() { null_mut() } else { create_object(vtable, &[IUIAutomationElementArray::IID], elements) }
}

fn create_element(element: Element) -> Object {
    let vtable = IUIAutomationElement_Vtbl {
        SetFocus: method!(|this| get_state::<Element>(this).address.call_method("SetFocus", json!(null)).map(drop)),
        BuildUpdatedCache: method!(|this, cache: Object, out: ObjectOut| {
            write_result(out, fetch_element(get_state::<Element>(this).address, "BuildUpdatedCache", cache)?)
        }),
        FindAllBuildCache: method!(|this, scope: TreeScope, condition: Object, cache: Object, out: ObjectOut| {
            assert_eq!(scope, TreeScope_Children, "the fake implements only this scope");
            let (address, request) = (get_state::<Element>(this).address, Arc::new(CacheRequest::from_object(cache)));
            let mut argument = encode_request(&request);
            argument["condition"] = get_state::<Value>(condition).clone();
            let records = address.call_method("FindAllBuildCache", argument)?;
            write_result(out, create_element_array(Element::from_records(address, records, &request)))
        }),
        GetCachedChildren: method!(|this, out: ObjectOut| {
            let element = Some(get_state::<Element>(this)).filter(|element| element.request.includes_descendants);
            write_result(out, create_element_array(element.ok_or(E_INVALIDARG)?.children.clone()))
        }),
        GetCachedPropertyValueEx: method!(|this, id: UIA_PROPERTY_ID, ignores_default: BOOL, out: *mut VARIANT| {
            let element = get_state::<Element>(this);
            let name =
                get_property_name(id).filter(|_| element.request.properties.contains(&id)).ok_or(E_INVALIDARG)?;
            write_result(out, encode_property(&element.record, name, ignores_default.as_bool()))
        }),
        GetCurrentPropertyValueEx: method!(|this, id: UIA_PROPERTY_ID, ignores_default: BOOL, out: *mut VARIANT| {
            let record = get_state::<Element>(this).address.call_method("GetCurrentPropertyValue", json!(null))?;
            let name = get_property_name(id).unwrap_or_default();
            write_result(out, encode_property(&record, name, ignores_default.as_bool()))
        }),
        GetCurrentPattern: method!(|this, id: UIA_PATTERN_ID, out: ObjectOut| {
            write_result(out, create_pattern(get_state::<Element>(this).address, id)?)
        }),
        ..create_stub_vtable()
    };
    create_object(vtable, &[IUIAutomationElement::IID], element)
}
