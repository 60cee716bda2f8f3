//! The clipboard.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Deadline, Result};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum ClipboardContent {
    Empty,
    Text(String),
    /// Text that is also offered as an HTML document. A read returns it as `Text`. Only X11 accepts it.
    Html {
        html: String,
        text: String,
    },
    Files(Vec<PathBuf>),
    /// The bytes of a PNG or BMP file.
    Image(Vec<u8>),
    /// A password manager marked it, so it was not read.
    Concealed,
    /// The names of its formats, none of which Deskhand reads.
    Other(Vec<String>),
    /// Each format with its bytes, from [`Clipboard::create_backup`]. The backend chooses the names.
    Backup(Vec<(String, Vec<u8>)>),
}

/// The largest backup of the clipboard, in bytes.
pub const MAX_CLIPBOARD_BACKUP_BYTES: usize = 16 << 20;

pub trait Clipboard: Send + Sync {
    fn read(&self, deadline: &Deadline) -> Result<ClipboardContent>;
    /// Content that `write` restores with all of its formats. `None` if it is concealed, or if a format would be lost.
    fn create_backup(&self, deadline: &Deadline) -> Result<Option<ClipboardContent>>;
    /// Accepts `Empty`, `Text`, `Files`, an `Image` in PNG format, or a backup. The content outlives the call.
    fn write(&self, content: &ClipboardContent, deadline: &Deadline) -> Result<()>;
}
