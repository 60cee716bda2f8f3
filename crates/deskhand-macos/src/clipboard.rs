//! The general pasteboard.

use deskhand_core::*;

use crate::backend_context::BackendContext;
use crate::os::SystemApi;

/// The types with which password managers mark their entries.
const CONCEALED_TYPES: [&str; 2] = ["org.nspasteboard.ConcealedType", "com.agilebits.onepassword"];
/// The types that the pasteboard derives from plain text.
const PLAIN_TEXT_TYPES: [&str; 4] = [
    "public.utf8-plain-text",
    "public.utf16-external-plain-text",
    "NSStringPboardType",
    "CorePasteboardFlavorType 0x75743136",
];
/// It is not a process id, so the pasteboard has its own thread limit.
const WATCHDOG_ID: u64 = u64::MAX;

pub struct MacClipboard(pub BackendContext);

impl MacClipboard {
    pub fn read_types(&self, deadline: &Deadline) -> Result<Vec<String>> {
        let os = self.0.os.clone();
        self.0.watchdog.run(WATCHDOG_ID, APP_TIMEOUT, deadline, move |_| Ok(os.read_pasteboard_types()))
    }
}

fn is_concealed(types: &[String]) -> bool {
    types.iter().any(|type_name| CONCEALED_TYPES.contains(&type_name.as_str()))
}

fn read_content(os: &dyn SystemApi) -> ClipboardContent {
    let types = os.read_pasteboard_types();
    if types.is_empty() {
        return ClipboardContent::Empty;
    }
    if is_concealed(&types) {
        return ClipboardContent::Concealed;
    }
    // Finder adds the names as text and the icon as an image, so files come first.
    let files = os.read_pasteboard_files();
    if !files.is_empty() {
        return ClipboardContent::Files(files);
    }
    match os.read_pasteboard_text() {
        // A password may have been copied since the types were read.
        Some(_) if is_concealed(&os.read_pasteboard_types()) => ClipboardContent::Concealed,
        Some(text) => ClipboardContent::Text(text),
        None => os.read_pasteboard_png().map_or(ClipboardContent::Other(types), ClipboardContent::Image),
    }
}

impl Clipboard for MacClipboard {
    fn read(&self, deadline: &Deadline) -> Result<ClipboardContent> {
        let os = self.0.os.clone();
        self.0.watchdog.run(WATCHDOG_ID, APP_TIMEOUT, deadline, move |_| Ok(read_content(&*os)))
    }

    fn create_backup(&self, deadline: &Deadline) -> Result<Option<ClipboardContent>> {
        let is_plain = self.read_types(deadline)?.iter().all(|name| PLAIN_TEXT_TYPES.contains(&name.as_str()));
        let content = is_plain.then(|| self.read(deadline)).transpose()?;
        Ok(content.filter(|content| matches!(content, ClipboardContent::Empty | ClipboardContent::Text(_))))
    }

    fn write(&self, content: &ClipboardContent, deadline: &Deadline) -> Result<()> {
        let (os, content) = (self.0.os.clone(), content.clone());
        self.0.watchdog.run(WATCHDOG_ID, APP_TIMEOUT, deadline, move |handle| {
            handle.commit()?;
            match content {
                ClipboardContent::Empty => os.write_pasteboard(None, &[]),
                ClipboardContent::Text(text) => os.write_pasteboard(Some(&text), &[]),
                ClipboardContent::Files(files) => os.write_pasteboard(None, &files),
                ClipboardContent::Image(png) => os.write_pasteboard_png(&png),
                _ => Err(ErrorCode::NotSupported.error("only text, files and images can be put on the clipboard")),
            }
        })
    }
}
