//! The object model of one window.

use deskhand_backend::WatchdogHandle;
use deskhand_core::{ErrorCode, Result};

use crate::dispatch::Object;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum App {
    Excel,
    Word,
    PowerPoint,
}

pub struct Session<'a> {
    pub app: App,
    /// A `Window` of Excel or Word, or a `DocumentWindow` of PowerPoint.
    pub window: Object,
    pub watchdog: &'a WatchdogHandle,
}

impl Session<'_> {
    /// The `Workbook`, `Document` or `Presentation` of the window.
    pub fn get_document(&self) -> Result<Object> {
        self.window.get_object(match self.app {
            App::Excel => "ActiveSheet.Parent",
            App::Word => "Document",
            App::PowerPoint => "Presentation",
        })
    }

    /// Runs `change`, unless the caller has given up. A failure has uncertain delivery unless the app rejected the call.
    pub fn send_change<T>(&self, change: impl FnOnce() -> Result<T>) -> Result<()> {
        self.watchdog.commit()?;
        change()
            .map(drop)
            .map_err(|error| if error.code == ErrorCode::NotEditable { error } else { error.with_uncertain_delivery() })
    }
}

/// `NOT_EDITABLE` if `document` is open read-only.
pub fn check_writable(document: &Object) -> Result<()> {
    match document.get_flag("ReadOnly")? {
        true => Err(ErrorCode::NotEditable.error("the document is open read-only")),
        false => Ok(()),
    }
}

/// The length of `text` in the unit of Office's text positions.
pub fn count_utf16(text: &str) -> i32 {
    text.encode_utf16().count() as i32
}

/// `text` with line feeds in place of Office's paragraph marks and line breaks.
pub fn normalize_breaks(text: &str) -> String {
    text.replace(['\r', '\u{b}'], "\n")
}

/// Those of `bold`, `italic` and `underline` that `font` has throughout its range.
pub fn read_emphasis(font: &Object) -> Vec<&'static str> {
    let mut names = Vec::new();
    for (property, name) in [("Bold", "bold"), ("Italic", "italic"), ("Underline", "underline")] {
        // Excel's single and double underlines are 2 and -4119. The font of a SmartArt node has no `Underline`.
        names.extend(matches!(font.get_integer(property), Ok(-1 | 2 | -4119)).then_some(name));
    }
    names
}
