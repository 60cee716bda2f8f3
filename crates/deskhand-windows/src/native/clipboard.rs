//! The system clipboard. A read can block indefinitely on the app that owns it, so every call runs on a watchdog
//! thread.

use std::ops::RangeInclusive;
use std::time::Duration;

use deskhand_backend::{WatchdogExecutor, WatchdogHandle};
use deskhand_core::*;
use scopeguard::defer;
use windows::Win32::Foundation::{GlobalFree, HANDLE, HGLOBAL};
use windows::Win32::System::DataExchange::*;
use windows::Win32::System::Memory::*;
use windows::Win32::System::Ole::{
    CF_BITMAP, CF_DIB, CF_ENHMETAFILE, CF_HDROP, CF_METAFILEPICT, CF_PALETTE, CF_UNICODETEXT,
};
use windows::Win32::UI::WindowsAndMessaging::*;
use windows::core::HSTRING;

use super::hwnd::{Hwnd, WindowSpec};
use super::{HresultExt, get_last_error};
use crate::portable::clipboard_formats::*;
use crate::portable::text::{from_wide, to_crlf, to_lf};

const OPEN_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_BYTES: usize = 256 << 20;
const PNG_FORMAT: &str = "PNG";
const HISTORY_FORMAT: &str = "CanIncludeInClipboardHistory";
const CLOUD_FORMAT: &str = "CanUploadToCloudClipboard";
const CONCEALING_FORMATS: [&str; 2] = ["ExcludeClipboardContentFromMonitorProcessing", "Clipboard Viewer Ignore"];
/// Marks Deskhand's entries, which are also excluded from the history, so that they are not read as concealed.
const DESKHAND_FORMAT: &str = "Deskhand";
/// OLE's references to the data object of the clipboard's owner. They are invalid once the content was replaced.
const OLE_FORMATS: [&str; 2] = ["DataObject", "Ole Private Data"];
/// The ids of the owner-display, private and GDI object formats, whose data is not global memory.
const HANDLE_FORMATS: RangeInclusive<u32> = 0x80..=0x3ff;

#[derive(Default)]
pub struct WindowsClipboard(WatchdogExecutor);

fn register_format(name: &str) -> u32 {
    // SAFETY: the string outlives the call.
    unsafe { RegisterClipboardFormatW(&HSTRING::from(name)) }
}

/// Keeps the clipboard open on this thread.
struct ClipboardGuard;

impl ClipboardGuard {
    fn open(owner: Option<Hwnd>, deadline: &Deadline) -> Result<Self> {
        // SAFETY: Windows validates the handle.
        let opened = deadline.poll_until(OPEN_TIMEOUT, || Ok(unsafe { OpenClipboard(owner.map(Hwnd::raw)) }.ok()))?;
        let create_busy_error = || {
            ErrorCode::AppUnresponsive.error("another app is holding the clipboard").with_hint("Try again in a moment.")
        };
        opened.map(|()| Self).ok_or_else(create_busy_error)
    }

    fn list_formats(&self) -> Vec<u32> {
        // SAFETY: the clipboard is open.
        let find_next = |&format: &u32| Some(unsafe { EnumClipboardFormats(format) }).filter(|&next| next != 0);
        std::iter::successors(find_next(&0), find_next).collect()
    }

    /// Only for formats that are held as global memory.
    fn get_data(&self, format: u32) -> Result<Vec<u8>> {
        // SAFETY: the clipboard is open, so the memory stays; it is read only while locked, and within its size.
        unsafe {
            let memory = HGLOBAL(GetClipboardData(format).map_hresult("cannot read the clipboard")?.0);
            let size = GlobalSize(memory);
            if size > MAX_BYTES {
                return Err(ErrorCode::NotSupported
                    .error(format!("the clipboard holds {size} bytes; the limit is {MAX_BYTES}")));
            }
            let bytes = GlobalLock(memory).cast::<u8>();
            if bytes.is_null() {
                return Err(get_last_error("cannot read the clipboard"));
            }
            defer! { _ = GlobalUnlock(memory) }
            Ok(std::slice::from_raw_parts(bytes, size).to_vec())
        }
    }

    /// Whether a password manager has marked the content, which has `formats`.
    fn is_concealed(&self, formats: &[u32]) -> Result<bool> {
        let has_format = |name| formats.contains(&register_format(name));
        Ok(CONCEALING_FORMATS.into_iter().any(has_format)
            || !has_format(DESKHAND_FORMAT)
                && has_format(HISTORY_FORMAT)
                && self.get_data(register_format(HISTORY_FORMAT))?.first() == Some(&0))
    }

    fn set_data(&self, format: u32, bytes: &[u8]) -> windows::core::Result<()> {
        // SAFETY: the memory has room for the bytes, and belongs to Windows once the clipboard has taken it.
        unsafe {
            let memory = GlobalAlloc(GMEM_MOVEABLE, bytes.len())?;
            let target = std::ptr::NonNull::new(GlobalLock(memory).cast::<u8>())
                .ok_or_else(windows::core::Error::from_thread)?;
            target.as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            _ = GlobalUnlock(memory);
            SetClipboardData(format, Some(HANDLE(memory.0))).map(drop).inspect_err(|_| _ = GlobalFree(Some(memory)))
        }
    }
}

impl Drop for ClipboardGuard {
    fn drop(&mut self) {
        // SAFETY: this thread opened it.
        unsafe { CloseClipboard() }.ok();
    }
}

fn get_format_name(format: u32) -> String {
    let mut name = [0; 256];
    // SAFETY: the slice carries its length.
    if unsafe { GetClipboardFormatNameW(format, &mut name) } > 0 {
        from_wide(&name)
    } else {
        format!("format {format}")
    }
}

fn read_content(deadline: &Deadline) -> Result<ClipboardContent> {
    let clipboard = ClipboardGuard::open(None, deadline)?;
    let formats = clipboard.list_formats();
    let get_data = |format: u32| formats.contains(&format).then(|| clipboard.get_data(format)).transpose();
    if clipboard.is_concealed(&formats)? {
        return Ok(ClipboardContent::Concealed);
    }
    Ok(if let Some(files) = get_data(CF_HDROP.0.into())?.and_then(|bytes| decode_files(&bytes)) {
        ClipboardContent::Files(files)
    } else if let Some(bytes) = get_data(CF_UNICODETEXT.0.into())? {
        ClipboardContent::Text(to_lf(&decode_text(&bytes)))
    } else if let Some(png) = get_data(register_format(PNG_FORMAT))? {
        ClipboardContent::Image(png)
    } else if let Some(bmp) = get_data(CF_DIB.0.into())?.and_then(|dib| convert_dib_to_bmp(&dib)) {
        ClipboardContent::Image(bmp)
    } else if formats.is_empty() {
        ClipboardContent::Empty
    } else {
        ClipboardContent::Other(formats.iter().copied().map(get_format_name).collect())
    })
}

/// The name of each format in the backup is its id, which stays valid for the session.
fn read_backup(deadline: &Deadline) -> Result<Option<ClipboardContent>> {
    let clipboard = ClipboardGuard::open(None, deadline)?;
    let mut formats = clipboard.list_formats();
    let is_handle = |format: &u32| {
        HANDLE_FORMATS.contains(format) || [CF_METAFILEPICT, CF_ENHMETAFILE].iter().any(|it| u32::from(it.0) == *format)
    };
    if formats.iter().any(is_handle) || clipboard.is_concealed(&formats)? {
        return Ok(None);
    }
    // Windows derives the bitmap and the palette from `CF_DIB`, and the reverse.
    let omitted = [[CF_BITMAP, CF_PALETTE].map(|it| u32::from(it.0)), OLE_FORMATS.map(register_format)].concat();
    formats.retain(|format| !omitted.contains(format));
    let (mut backup, mut byte_count) = (Vec::new(), 0);
    for format in formats {
        let bytes = clipboard.get_data(format)?;
        byte_count += bytes.len();
        if byte_count > MAX_CLIPBOARD_BACKUP_BYTES {
            return Ok(None);
        }
        backup.push((format.to_string(), bytes));
    }
    Ok(Some(ClipboardContent::Backup(backup)))
}

fn write_formats(formats: &[(u32, Vec<u8>)], watchdog: &WatchdogHandle, deadline: &Deadline) -> Result<()> {
    // Only a window can own the clipboard. The data remains after the window is destroyed.
    let (style, extended_style) = Default::default();
    let owner = WindowSpec {
        class: "Static",
        title: "",
        style,
        extended_style,
        area: ScreenRect::zero(),
        parent: Some(HWND_MESSAGE),
    }
    .create(None)?;
    // SAFETY: this thread created the window.
    defer! { _ = unsafe { DestroyWindow(owner.raw()) } }
    let clipboard = ClipboardGuard::open(Some(owner), deadline)?;
    watchdog.commit()?;
    // SAFETY: the clipboard is open.
    unsafe { EmptyClipboard() }.map_hresult("cannot clear the clipboard")?;
    if formats.is_empty() {
        return Ok(());
    }
    let marked = [HISTORY_FORMAT, CLOUD_FORMAT, DESKHAND_FORMAT]
        .into_iter()
        .try_for_each(|name| clipboard.set_data(register_format(name), &[0; 4]));
    marked
        .and_then(|()| formats.iter().try_for_each(|(format, bytes)| clipboard.set_data(*format, bytes)))
        .map_hresult("cannot write the clipboard")
        .map_err(Error::with_uncertain_delivery)
}

pub fn create_unsupported_content_error() -> Error {
    ErrorCode::NotSupported.error("only text, files and images can be put on the clipboard")
}

pub fn probe_clipboard(deadline: &Deadline) -> Result<String> {
    ClipboardGuard::open(None, deadline).map(|_| "Win32; what Deskhand writes stays out of history and sync".into())
}

impl Clipboard for WindowsClipboard {
    fn read(&self, deadline: &Deadline) -> Result<ClipboardContent> {
        let thread_deadline = deadline.clone();
        self.0.run(0, APP_TIMEOUT, deadline, move |_| read_content(&thread_deadline))
    }

    fn create_backup(&self, deadline: &Deadline) -> Result<Option<ClipboardContent>> {
        let thread_deadline = deadline.clone();
        self.0.run(0, APP_TIMEOUT, deadline, move |_| read_backup(&thread_deadline))
    }

    fn write(&self, content: &ClipboardContent, deadline: &Deadline) -> Result<()> {
        let formats = match content {
            ClipboardContent::Empty => Vec::new(),
            ClipboardContent::Text(text) => vec![(CF_UNICODETEXT.0.into(), encode_text(&to_crlf(text)))],
            ClipboardContent::Files(files) => vec![(CF_HDROP.0.into(), encode_files(files))],
            // Windows derives `CF_BITMAP` and `CF_DIBV5` from `CF_DIB`.
            ClipboardContent::Image(png) => {
                vec![(register_format(PNG_FORMAT), png.clone()), (CF_DIB.0.into(), convert_png_to_dib(png)?)]
            }
            ClipboardContent::Backup(formats) => {
                formats.iter().filter_map(|(id, bytes)| Some((id.parse().ok()?, bytes.clone()))).collect()
            }
            _ => return Err(create_unsupported_content_error()),
        };
        let thread_deadline = deadline.clone();
        self.0.run(0, APP_TIMEOUT, deadline, move |watchdog| write_formats(&formats, watchdog, &thread_deadline))
    }
}
