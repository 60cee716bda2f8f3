//! `NSPasteboard`. It is not thread-safe and AppKit also uses it, so it is accessed only on the main thread.

use std::path::PathBuf;

use deskhand_core::{Error, ErrorCode, Result};
use dispatch2::DispatchQueue;
use objc2::runtime::ProtocolObject;
use objc2_app_kit::*;
use objc2_foundation::{NSArray, NSData, NSDictionary, NSString, NSURL, ns_string};

use super::{convert, with_autorelease_pool};

const TEXT_TYPE: &str = "public.utf8-plain-text";
const PNG_TYPE: &str = "public.png";
const FILE_URL_TYPE: &str = "public.file-url";

/// Blocks until the pasteboard's owner responds, so call it on a watchdog thread. AppKit's loop must be running.
pub fn with_pasteboard<T: Send>(call: impl FnOnce(&NSPasteboard) -> T + Send) -> T {
    let mut result = None;
    DispatchQueue::main()
        .exec_sync(|| result = Some(with_autorelease_pool(|| call(&NSPasteboard::generalPasteboard()))));
    result.expect("the call has run")
}

pub fn read_types(pasteboard: &NSPasteboard) -> Vec<String> {
    pasteboard.types().into_iter().flatten().map(|type_name| convert::from_ns_string(&type_name)).collect()
}

pub fn read_text(pasteboard: &NSPasteboard) -> Option<String> {
    pasteboard.stringForType(ns_string!(TEXT_TYPE)).map(|text| convert::from_ns_string(&text))
}

pub fn read_files(pasteboard: &NSPasteboard) -> Vec<PathBuf> {
    // Finder refers to files by id, and `filePathURL` resolves that to a path.
    let read_path = |item: &NSPasteboardItem| {
        NSURL::URLWithString(&*item.stringForType(ns_string!(FILE_URL_TYPE))?)?.filePathURL()?.path()
    };
    pasteboard
        .pasteboardItems()
        .into_iter()
        .flatten()
        .filter_map(|item| read_path(&item))
        .map(|path| convert::from_ns_string(&path).into())
        .collect()
}

pub fn read_png(pasteboard: &NSPasteboard) -> Option<Vec<u8>> {
    let from_tiff = || {
        let image = NSBitmapImageRep::imageRepWithData(&*pasteboard.dataForType(ns_string!("public.tiff"))?)?;
        // SAFETY: an empty dictionary has no entry of a wrong type.
        unsafe { image.representationUsingType_properties(NSBitmapImageFileType::PNG, &NSDictionary::new()) }
    };
    pasteboard.dataForType(ns_string!(PNG_TYPE)).or_else(from_tiff).map(|data| data.to_vec())
}

pub fn write_content(pasteboard: &NSPasteboard, text: Option<&str>, files: &[PathBuf]) -> Result<()> {
    let create_item = |type_name: &str, content: &NSString| {
        let item = NSPasteboardItem::new();
        item.setString_forType(content, &NSString::from_str(type_name)).then(|| ProtocolObject::from_retained(item))
    };
    let create_file_item = |path: &PathBuf| {
        let path = path.to_str().filter(|path| path.starts_with('/') && !path.contains('\0'))?;
        create_item(FILE_URL_TYPE, &*NSURL::fileURLWithPath(&NSString::from_str(path)).absoluteString()?)
    };
    let items: Option<Vec<_>> = text
        .map(|text| create_item(TEXT_TYPE, &NSString::from_str(text)))
        .into_iter()
        .chain(files.iter().map(create_file_item))
        .collect();
    let items =
        items.ok_or_else(|| ErrorCode::InvalidArgs.error("the pasteboard accepts only text and absolute paths"))?;
    pasteboard.clearContents();
    if items.is_empty() || pasteboard.writeObjects(&NSArray::from_retained_slice(&items)) {
        return Ok(());
    }
    Err(create_write_error())
}

pub fn write_png(pasteboard: &NSPasteboard, png: &[u8]) -> Result<()> {
    pasteboard.clearContents();
    let is_written = pasteboard.setData_forType(Some(&NSData::with_bytes(png)), ns_string!(PNG_TYPE));
    is_written.then_some(()).ok_or_else(create_write_error)
}

fn create_write_error() -> Error {
    ErrorCode::Internal.error("the pasteboard was cleared, but writing to it failed").with_uncertain_delivery()
}
