//! The COM calls: finding the object model of a window, and `IDispatch`.

pub mod variant;

use std::rc::Rc;
use std::sync::Once;

use deskhand_core::text::quote_truncated;
use deskhand_core::{Error, ErrorCode, Result, Window};
use variant::{decode_variant, encode_variant};
use windows::Win32::Foundation::{HWND, LPARAM};
use windows::Win32::System::Com::{
    CoIncrementMTAUsage, DISPATCH_METHOD, DISPATCH_PROPERTYGET, DISPATCH_PROPERTYPUT, DISPPARAMS, EXCEPINFO, IDispatch,
};
use windows::Win32::System::Ole::DISPID_PROPERTYPUT;
use windows::Win32::System::Variant::VARIANT;
use windows::Win32::UI::Accessibility::AccessibleObjectFromWindow;
use windows::Win32::UI::WindowsAndMessaging::{EnumChildWindows, GetClassNameW, IsWindowVisible, OBJID_NATIVEOM};
use windows::core::{BOOL, GUID, HSTRING, Interface, PCWSTR};

use crate::dispatch::{Access, Dispatch, Object, Variant};
use crate::session::App;

/// The classes of the child windows that return their app's object model.
const DOCUMENT_CLASSES: [(&str, App); 4] =
    [("EXCEL7", App::Excel), ("_WwG", App::Word), ("mdiClass", App::PowerPoint), ("paneClassDC", App::PowerPoint)];
/// Makes formulas and number formats independent of the user's language.
const AMERICAN_ENGLISH: u32 = 0x0409;
/// `RPC_E_CALL_REJECTED`, `RPC_E_SERVERCALL_RETRYLATER` and Excel's `VBA_E_IGNORE`.
const BUSY_CODES: [u32; 3] = [0x8001_0001, 0x8001_010a, 0x800a_c472];
/// Word's error 6124, for an edit of protected text.
const PROTECTED_CODE: u32 = 0x800a_17ec;
const DISCONNECTED_CODES: [u32; 5] = [0x8001_0007, 0x8001_0108, 0x8004_01fd, 0x8007_06ba, 0x8007_06be];

/// The app of `window`, and the window in that app's object model.
pub fn connect(window: &Window) -> Result<(App, Object)> {
    static APARTMENT: Once = Once::new();
    // SAFETY: it has no preconditions. A thread that has not initialized COM then belongs to the multithreaded apartment.
    APARTMENT.call_once(|| drop(unsafe { CoIncrementMTAUsage() }));
    let connect_child = |child: HWND| {
        let mut buffer = [0; 32];
        // SAFETY: Windows validates the handle, and the buffer has the length that is passed.
        let (length, is_visible) = unsafe { (GetClassNameW(child, &mut buffer), IsWindowVisible(child).as_bool()) };
        let class = String::from_utf16_lossy(&buffer[..length.max(0) as usize]);
        let (_, app) =
            DOCUMENT_CLASSES.into_iter().find(|(name, _)| is_visible && name.eq_ignore_ascii_case(&class))?;
        let mut object = None::<IDispatch>;
        // SAFETY: an `Option<IDispatch>` has the layout of the pointer that the function stores, with its reference.
        unsafe {
            AccessibleObjectFromWindow(child, OBJID_NATIVEOM.0 as u32, &IDispatch::IID, (&raw mut object).cast())
        }
        .ok()?;
        Some((app, Object(Rc::new(ComObject(object?)))))
    };
    let connection = list_descendants(HWND(window.key.0 as usize as _)).into_iter().find_map(connect_child);
    connection.ok_or_else(|| ErrorCode::NotSupported.error("the window offers no object model"))
}

fn list_descendants(window: HWND) -> Vec<HWND> {
    extern "system" fn collect_window(child: HWND, list: LPARAM) -> BOOL {
        // SAFETY: `list_descendants` passes its vector, which outlives the enumeration.
        unsafe { &mut *(list.0 as *mut Vec<HWND>) }.push(child);
        true.into()
    }
    let mut list = Vec::<HWND>::new();
    // SAFETY: `collect_window` is given the vector that it expects.
    _ = unsafe { EnumChildWindows(Some(window), Some(collect_window), LPARAM(&raw mut list as isize)) };
    list
}

pub struct ComObject(pub IDispatch);

impl Dispatch for ComObject {
    fn invoke(&self, access: Access, member: &str, arguments: &[Variant]) -> Result<Variant> {
        let (name, mut id, mut put_id) = (HSTRING::from(member), 0, DISPID_PROPERTYPUT);
        // SAFETY: one name is passed, with room for one id.
        unsafe { self.0.GetIDsOfNames(&GUID::zeroed(), &PCWSTR(name.as_ptr()), 1, AMERICAN_ENGLISH, &mut id) }
            .map_err(|error| convert_error(member, error.code().0, &error.message()))?;
        let mut arguments = arguments.iter().rev().map(encode_variant).collect::<Result<Vec<_>>>()?;
        let mut parameters =
            DISPPARAMS { rgvarg: arguments.as_mut_ptr(), cArgs: arguments.len() as u32, ..Default::default() };
        let flags = match access {
            Access::Get => DISPATCH_METHOD | DISPATCH_PROPERTYGET,
            Access::Put => {
                (parameters.rgdispidNamedArgs, parameters.cNamedArgs) = (&raw mut put_id, 1);
                DISPATCH_PROPERTYPUT
            }
        };
        let (mut result, mut exception) = (VARIANT::default(), EXCEPINFO::default());
        // SAFETY: every pointer refers to a local that outlives the call.
        let status = unsafe {
            self.0.Invoke(
                id,
                &GUID::zeroed(),
                AMERICAN_ENGLISH,
                flags,
                &parameters,
                Some(&mut result),
                Some(&mut exception),
                None,
            )
        };
        let [description, ..] = [exception.bstrDescription, exception.bstrSource, exception.bstrHelpFile]
            .map(|text| std::mem::ManuallyDrop::into_inner(text).to_string());
        status.map_err(|error| match exception.scode {
            0 => convert_error(member, error.code().0, &error.message()),
            code => convert_error(member, code, &description),
        })?;
        decode_variant(&result)
    }
}

fn convert_error(member: &str, code: i32, description: &str) -> Error {
    match code as u32 {
        code if BUSY_CODES.contains(&code) => ErrorCode::NotEditable
            .error("the app is busy: a cell may be in edit mode, or a dialog may be open")
            .with_hint("Observe the window."),
        PROTECTED_CODE => {
            ErrorCode::NotEditable.error("that text is protected").with_hint("Ask the user to unprotect it.")
        }
        code if DISCONNECTED_CODES.contains(&code) => ErrorCode::AppUnresponsive
            .error("the app closed the connection")
            .with_hint("It may have exited. List the windows."),
        code => ErrorCode::NotSupported.error(format!(
            "{member} of the object model failed: {} ({code:#010x})",
            quote_truncated(description.trim(), 200)
        )),
    }
}
