//! The client library of the Java Access Bridge. The declarations follow the JDK's `AccessBridgeCalls.h` and
//! `AccessBridgePackages.h`. Each call can block on the app, so it must run on a watchdog thread.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::OnceLock;

use deskhand_core::{ErrorCode, Result, TableSize, rect};
use parking_lot::Mutex;
use windows::Win32::Foundation::{HMODULE, HWND};
use windows::Win32::System::LibraryLoader::*;
use windows::core::{BOOL, HSTRING, s};

use crate::native::hwnd::{Hwnd, spawn_message_thread};
use crate::native::{HresultExt, process};
use crate::portable::errors::create_stale_error;
use crate::portable::java_components::ComponentInfo;
use crate::portable::text::from_wide;

const CLIENT_LIBRARY: &str = "WindowsAccessBridge-64.dll";
/// The start of the name of the library that a JVM loads if the bridge is enabled.
const SERVER_LIBRARY_PREFIX: &str = "javaaccessbridge";
/// A reply holds up to 10,240 UTF-16 units.
const TEXT_CHUNK_LENGTH: usize = 4096;

#[repr(C)]
struct RawContextInfo {
    name: [u16; 1024],
    description: [u16; 1024],
    _localized_role: [u16; 256],
    role: [u16; 256],
    _localized_states: [u16; 256],
    states: [u16; 256],
    _index_in_parent: i32,
    child_count: i32,
    /// X, y, width and height, on the screen.
    bounds: [i32; 4],
    _has_component_action_selection: [BOOL; 3],
    has_text: BOOL,
    _interfaces: i32,
}

#[repr(C)]
#[derive(Default)]
pub struct TextInfo {
    /// In UTF-16 units, as is `caret`.
    pub length: i32,
    pub caret: i32,
    _index_at_point: i32,
}

#[repr(C)]
struct SelectionInfo {
    start: i32,
    end: i32,
    _text: [u16; 1024],
}

#[repr(C)]
#[derive(Default)]
struct TableInfo {
    caption_and_summary: [i64; 2],
    row_count: i32,
    column_count: i32,
    context_and_table: [i64; 2],
}

const _: () =
    assert!(size_of::<RawContextInfo>() == 6188 && size_of::<SelectionInfo>() == 2056 && size_of::<TableInfo>() == 40);

macro_rules! declare_functions {
    ($($field:ident = $symbol:literal ($($argument:ty),*) $(-> $result:ty)?;)*) => {
        struct Functions {
            $($field: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl Functions {
            /// # Safety
            /// `module` must be the client library, and stay loaded.
            unsafe fn resolve(module: HMODULE) -> Option<Self> {
                // SAFETY: each symbol has the declared signature.
                unsafe {
                    Some(Self {$($field: std::mem::transmute::<
                        unsafe extern "system" fn() -> isize,
                        unsafe extern "C" fn($($argument),*) $(-> $result)?,
                    >(GetProcAddress(module, s!($symbol))?),)*})
                }
            }
        }
    };
}

// A leading `i32` identifies the JVM, and an `i64` is a reference to one of its objects.
declare_functions! {
    start = "Windows_run"();
    release = "releaseJavaObject"(i32, i64);
    is_same_object = "isSameObject"(i32, i64, i64) -> BOOL;
    get_window_context = "getAccessibleContextFromHWND"(HWND, *mut i32, *mut i64) -> BOOL;
    get_info = "getAccessibleContextInfo"(i32, i64, *mut RawContextInfo) -> BOOL;
    get_child = "getAccessibleChildFromContext"(i32, i64, i32) -> i64;
    get_selected_child = "getAccessibleSelectionFromContext"(i32, i64, i32) -> i64;
    is_child_selected = "isAccessibleChildSelectedFromContext"(i32, i64, i32) -> BOOL;
    get_table_info = "getAccessibleTableInfo"(i32, i64, *mut TableInfo) -> BOOL;
    get_number = "getCurrentAccessibleValueFromContext"(i32, i64, *mut u16, i16) -> BOOL;
    get_text_info = "getAccessibleTextInfo"(i32, i64, *mut TextInfo, i32, i32) -> BOOL;
    get_text_range = "getAccessibleTextRange"(i32, i64, i32, i32, *mut u16, i16) -> BOOL;
    get_selection_info = "getAccessibleTextSelectionInfo"(i32, i64, *mut SelectionInfo) -> BOOL;
    select_text = "selectTextRange"(i32, i64, i32, i32) -> BOOL;
    request_focus = "requestFocus"(i32, i64) -> BOOL;
}

/// One library serves every JVM of the desktop, and is never unloaded. Its list of JVMs is not thread-safe, so the
/// lock is held during each call.
static FUNCTIONS: OnceLock<Mutex<Functions>> = OnceLock::new();

/// The client library beside the server library that the process `pid` has loaded.
fn find_client_library(pid: u32) -> Option<PathBuf> {
    let mut modules = process::list_modules(pid).into_iter();
    let (_, path) = modules.find(|(name, _)| name.to_lowercase().starts_with(SERVER_LIBRARY_PREFIX))?;
    Some(path.with_file_name(CLIENT_LIBRARY))
}

/// Loads the client library from the Java installation of the process `pid`, unless one is loaded already. Each JVM
/// then connects asynchronously. `NOT_SUPPORTED` if the bridge is disabled in that process.
pub fn load_bridge(pid: u32) -> Result<()> {
    static LOAD_LOCK: Mutex<()> = Mutex::new(());
    let create_error = |reason: &str| ErrorCode::NotSupported.error(format!("no Java Access Bridge: {reason}"));
    let path = find_client_library(pid).ok_or_else(|| create_error("the app has not enabled it"))?;
    let _lock = LOAD_LOCK.lock();
    if FUNCTIONS.get().is_some() {
        return Ok(());
    }
    // The app chooses the code that is loaded, so it must gain no privilege from that.
    if !process::compare_integrity(pid).is_some_and(|order| order.is_eq()) {
        return Err(create_error("the app has another integrity level than Deskhand"));
    }
    let flags = LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_SYSTEM32;
    // SAFETY: the path is absolute and outlives the call, and the module is never freed.
    let functions = unsafe {
        let module = LoadLibraryExW(&HSTRING::from(path.as_path()), None, flags);
        Functions::resolve(module.map_hresult("cannot load it").map_err(|error| create_error(&error.message))?)
    };
    let functions = functions.ok_or_else(|| create_error("its library lacks a function"))?;
    let start = FUNCTIONS.get_or_init(|| functions.into()).lock().start;
    spawn_message_thread("Java Access Bridge", move || {
        // SAFETY: no arguments. It creates the window that the JVMs connect to, so this thread needs a message loop.
        unsafe { start() };
        Ok(())
    })
}

/// A reference to an `AccessibleContext`. Dropping it calls the app.
pub struct Context {
    functions: &'static Mutex<Functions>,
    vm_id: i32,
    handle: i64,
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: the reference is owned here, and is released once.
        unsafe { (self.functions.lock().release)(self.vm_id, self.handle) }
    }
}

impl Context {
    /// `None` if the library is not loaded, or no connected JVM knows `window`.
    pub fn from_window(window: Hwnd) -> Option<Self> {
        let (functions, mut vm_id, mut handle) = (FUNCTIONS.get()?, 0, 0);
        // SAFETY: writes two numbers.
        let is_found = unsafe { (functions.lock().get_window_context)(window.raw(), &mut vm_id, &mut handle) };
        (is_found.as_bool() && handle != 0).then(|| Self { functions, vm_id, handle })
    }

    /// Takes ownership of another reference from the same JVM.
    fn adopt_handle(&self, handle: i64) -> Option<Self> {
        (handle != 0).then(|| Self { functions: self.functions, vm_id: self.vm_id, handle })
    }

    pub fn is_same_object(&self, other: &Self) -> bool {
        // SAFETY: both references are live, and belong to one JVM.
        self.vm_id == other.vm_id
            && unsafe { (self.functions.lock().is_same_object)(self.vm_id, self.handle, other.handle) }.as_bool()
    }

    pub fn read_info(&self) -> Result<ComponentInfo> {
        // SAFETY: the structure holds only numbers, and has the size that the library writes.
        let (is_read, raw) = unsafe {
            let mut raw: RawContextInfo = std::mem::zeroed();
            ((self.functions.lock().get_info)(self.vm_id, self.handle, &mut raw), raw)
        };
        // The library also fails when the JVM does not answer, so this does not show that the component is gone.
        if !is_read.as_bool() {
            return Err(ErrorCode::Internal.error("the Java Access Bridge did not return the control's properties"));
        }
        let [x, y, width, height] = raw.bounds;
        Ok(ComponentInfo {
            name: from_wide(&raw.name),
            description: from_wide(&raw.description),
            role: from_wide(&raw.role),
            states: from_wide(&raw.states),
            child_count: raw.child_count.max(0),
            bounds: rect(x, y, width.max(0), height.max(0)),
            has_text: raw.has_text.as_bool(),
        })
    }

    pub fn get_child(&self, index: i32) -> Result<Self> {
        // SAFETY: the reference is live, and an invalid index gives a null reference.
        self.adopt_handle(unsafe { (self.functions.lock().get_child)(self.vm_id, self.handle, index) })
            .ok_or_else(create_stale_error)
    }

    pub fn find_selected_child(&self) -> Option<Self> {
        // SAFETY: the reference is live, and an empty selection gives a null reference.
        self.adopt_handle(unsafe { (self.functions.lock().get_selected_child)(self.vm_id, self.handle, 0) })
    }

    pub fn is_child_selected(&self, index: i32) -> bool {
        // SAFETY: no argument is a pointer.
        unsafe { (self.functions.lock().is_child_selected)(self.vm_id, self.handle, index) }.as_bool()
    }

    pub fn read_table_size(&self) -> Option<TableSize> {
        let mut info = TableInfo::default();
        // SAFETY: writes one structure.
        unsafe { (self.functions.lock().get_table_info)(self.vm_id, self.handle, &mut info) }.as_bool().then_some(())?;
        info.caption_and_summary
            .into_iter()
            .chain(info.context_and_table)
            .for_each(|handle| drop(self.adopt_handle(handle)));
        Some(TableSize { rows: info.row_count.try_into().ok()?, columns: info.column_count.try_into().ok()? })
    }

    pub fn read_number(&self) -> Option<f64> {
        let mut text = [0; 256];
        // SAFETY: the length is that of the buffer.
        let is_read = unsafe {
            (self.functions.lock().get_number)(self.vm_id, self.handle, text.as_mut_ptr(), text.len() as i16)
        };
        from_wide(&text).parse().ok().filter(|_| is_read.as_bool())
    }

    pub fn read_text_info(&self) -> Result<TextInfo> {
        let mut info = TextInfo::default();
        // SAFETY: writes one structure.
        let is_read = unsafe { (self.functions.lock().get_text_info)(self.vm_id, self.handle, &mut info, -1, -1) };
        (is_read.as_bool() && info.length >= 0).then_some(info).ok_or_else(create_text_error)
    }

    /// The first `length` UTF-16 units of a text that has at least as many. `check` runs before each call.
    pub fn read_text_units(&self, length: usize, check: impl Fn() -> Result<()>) -> Result<Vec<u16>> {
        let mut units = Vec::new();
        while units.len() < length {
            check()?;
            let (start, count) = (units.len() as i32, TEXT_CHUNK_LENGTH.min(length - units.len()));
            let mut chunk = vec![0; count + 1];
            // SAFETY: the length is that of the buffer. The end of the range is inclusive.
            let is_read = unsafe {
                let end = start + count as i32 - 1;
                (self.functions.lock().get_text_range)(
                    self.vm_id,
                    self.handle,
                    start,
                    end,
                    chunk.as_mut_ptr(),
                    chunk.len() as i16,
                )
            };
            // A text that has become shorter gives an empty string.
            if !is_read.as_bool() || chunk[count - 1] == 0 {
                return Err(create_text_error());
            }
            units.extend(&chunk[..count]);
        }
        Ok(units)
    }

    /// The selected UTF-16 units.
    pub fn read_selection(&self) -> Option<Range<usize>> {
        let mut info = SelectionInfo { start: 0, end: 0, _text: [0; 1024] };
        // SAFETY: writes one structure.
        unsafe { (self.functions.lock().get_selection_info)(self.vm_id, self.handle, &mut info) }
            .as_bool()
            .then_some(())?;
        Some(info.start.try_into().ok()?..info.end.try_into().ok()?)
    }

    /// Requests a selection of the UTF-16 units in `range`, and returns whether the app received the request.
    pub fn select_text(&self, range: Range<usize>) -> bool {
        // SAFETY: no argument is a pointer. The end is exclusive in the implementation, contrary to the header.
        unsafe { (self.functions.lock().select_text)(self.vm_id, self.handle, range.start as i32, range.end as i32) }
            .as_bool()
    }

    /// The focus moves asynchronously, so the library's result is meaningless.
    pub fn request_focus(&self) {
        // SAFETY: no argument is a pointer.
        _ = unsafe { (self.functions.lock().request_focus)(self.vm_id, self.handle) };
    }
}

fn create_text_error() -> deskhand_core::Error {
    ErrorCode::Internal.error("the Java Access Bridge did not return the text")
}
