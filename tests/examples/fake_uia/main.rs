//! A fake UI Automation client, for Wine, whose own client has no control patterns, hit test or subtree cache.
//!
//! The tests register this library as `CUIAutomation8`, so the shipped binary runs unchanged. Each call that crosses
//! processes on Windows is sent to the `replay` fixture that owns the window, which serves and logs it.
//!
//! Under another file name, the library also stands in for the client of the Java Access Bridge.

#![cfg(windows)]

#[macro_use]
mod com;
mod access_bridge;
mod automation;
mod element;
mod patterns;
mod provider;
mod variant;

use com::{ObjectOut, create_object, create_stub_vtable, write_result};
use windows::Win32::System::Com::{IClassFactory, IClassFactory_Vtbl};
use windows::core::{GUID, HRESULT, Interface};

#[unsafe(export_name = "DllGetClassObject")]
extern "system" fn get_class_object(_class: *const GUID, _interface: *const GUID, out: ObjectOut) -> HRESULT {
    let vtable = IClassFactory_Vtbl {
        CreateInstance: method!(|_this, _outer: com::Object, _interface: *const GUID, out: ObjectOut| {
            write_result(out, automation::create_automation())
        }),
        ..create_stub_vtable()
    };
    write_result(out, create_object(vtable, &[IClassFactory::IID], ())).err().unwrap_or_default()
}
