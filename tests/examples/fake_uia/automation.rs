//! The root object, and the conditions, cache requests and tree walker that it creates.

use std::sync::Mutex;

use serde_json::{Value, json};
use windows::Win32::Foundation::{E_INVALIDARG, HWND, POINT};
use windows::Win32::System::Variant::VARIANT;
use windows::Win32::UI::Accessibility::*;
use windows::Win32::UI::WindowsAndMessaging::WindowFromPoint;
use windows::core::{IUnknown_Vtbl, Interface};

use crate::com::{Object, ObjectOut, create_object, create_stub_vtable, get_state, write_result};
use crate::element::{Element, create_uncached_element, fetch_element};
use crate::provider::ElementAddress;
use crate::variant::{decode_argument, get_property_name};

#[derive(Clone, Default)]
pub struct CacheRequest {
    pub properties: Vec<UIA_PROPERTY_ID>,
    pub includes_descendants: bool,
}

impl CacheRequest {
    pub fn from_object(object: Object) -> Self {
        get_state::<Mutex<Self>>(object).lock().unwrap().clone()
    }
}

fn create_cache_request() -> Object {
    let vtable = IUIAutomationCacheRequest_Vtbl {
        AddProperty: method!(|this, id: UIA_PROPERTY_ID| {
            get_state::<Mutex<CacheRequest>>(this).lock().unwrap().properties.push(id);
            Ok(())
        }),
        SetTreeScope: method!(|this, scope: TreeScope| {
            get_state::<Mutex<CacheRequest>>(this).lock().unwrap().includes_descendants = scope == TreeScope_Subtree;
            Ok(())
        }),
        ..create_stub_vtable()
    };
    create_object(vtable, &[IUIAutomationCacheRequest::IID], Mutex::new(CacheRequest::default()))
}

/// `expression` is evaluated by the fixture.
fn create_condition(expression: Value) -> Object {
    create_object(create_stub_vtable::<IUnknown_Vtbl>(), &[IUIAutomationCondition::IID], expression)
}

fn create_tree_walker() -> Object {
    let vtable = IUIAutomationTreeWalker_Vtbl {
        NormalizeElementBuildCache: method!(|_this, element: Object, cache: Object, out: ObjectOut| {
            write_result(out, fetch_element(get_state::<Element>(element).address, "BuildUpdatedCache", cache)?)
        }),
        GetParentElementBuildCache: method!(|_this, element: Object, cache: Object, out: ObjectOut| {
            write_result(out, fetch_element(get_state::<Element>(element).address, "GetParentElement", cache)?)
        }),
        ..create_stub_vtable()
    };
    create_object(vtable, &[IUIAutomationTreeWalker::IID], ())
}

pub fn create_automation() -> Object {
    let vtable = IUIAutomation_Vtbl {
        // The desktop has no provider, so its element supports no method.
        GetRootElement: method!(|_this, out: ObjectOut| {
            let vtable = create_stub_vtable::<IUIAutomationElement_Vtbl>();
            write_result(out, create_object(vtable, &[IUIAutomationElement::IID], ()))
        }),
        ElementFromHandle: method!(|_this, window: HWND, out: ObjectOut| {
            write_result(
                out,
                create_uncached_element(ElementAddress::from_window(window)?, "ElementFromHandle", json!(null))?,
            )
        }),
        ElementFromPoint: method!(|_this, point: POINT, out: ObjectOut| {
            // SAFETY: no argument is a pointer.
            let address = ElementAddress::from_window(unsafe { WindowFromPoint(point) })?;
            write_result(out, create_uncached_element(address, "ElementFromPoint", json!([point.x, point.y]))?)
        }),
        ControlViewWalker: method!(|_this, out: ObjectOut| write_result(out, create_tree_walker())),
        CreateCacheRequest: method!(|_this, out: ObjectOut| write_result(out, create_cache_request())),
        CreateTrueCondition: method!(|_this, out: ObjectOut| write_result(out, create_condition(json!(true)))),
        CreatePropertyCondition: method!(|_this, id: UIA_PROPERTY_ID, value: VARIANT, out: ObjectOut| {
            let value = decode_argument(value);
            let name = get_property_name(id).ok_or(E_INVALIDARG)?;
            write_result(out, create_condition(json!({"property": name, "value": value})))
        }),
        CreateOrCondition: method!(|_this, first: Object, second: Object, out: ObjectOut| {
            write_result(out, create_condition(json!({"or": [get_state::<Value>(first), get_state::<Value>(second)]})))
        }),
        CreateAndCondition: method!(|_this, first: Object, second: Object, out: ObjectOut| {
            write_result(out, create_condition(json!({"and": [get_state::<Value>(first), get_state::<Value>(second)]})))
        }),
        CreateNotCondition: method!(|_this, condition: Object, out: ObjectOut| {
            write_result(out, create_condition(json!({"not": get_state::<Value>(condition)})))
        }),
        ..create_stub_vtable()
    };
    create_object(vtable, &[IUIAutomation::IID], ())
}
