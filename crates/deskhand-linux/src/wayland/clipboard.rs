//! The clipboard, through GNOME's extension or the data-control protocols. With those, a helper process owns the
//! content.

use std::io::Read;
use std::sync::Arc;

use deskhand_backend::{WatchdogExecutor, WatchdogHandle};
use deskhand_core::*;
use wl_clipboard_rs::{copy, paste};

use super::compositor::{Compositor, Gnome};
use super::connection::wait_until_readable;
use crate::clipboard_formats::{self, FILES, MAX_BYTES, PLAIN_TEXT, PNG, encode_content};
use crate::helper_process;

pub const CLIPBOARD_OWNER_ARGUMENT: &str = "__wayland-clipboard";

pub struct WaylandClipboard {
    compositor: Option<Arc<Compositor>>,
    executor: WatchdogExecutor,
}

impl WaylandClipboard {
    pub fn new(compositor: Option<Arc<Compositor>>) -> Self {
        Self { compositor, executor: WatchdogExecutor::default() }
    }

    fn get_gnome(&self) -> Option<&Gnome> {
        if let Compositor::Gnome(gnome) = self.compositor.as_deref()? { Some(gnome) } else { None }
    }

    fn list_formats(&self, deadline: &Deadline) -> Result<Vec<String>> {
        match self.get_gnome() {
            Some(gnome) => gnome.list_clipboard_formats(deadline),
            None => self.executor.run(0, APP_TIMEOUT, deadline, |_| list_offered_formats()),
        }
    }

    /// Describes the mechanism of the `clipboard` capability.
    pub fn probe(&self, deadline: &Deadline) -> Result<String> {
        self.list_formats(deadline)
            .map(|_| self.get_gnome().map_or("the data-control protocol", |_| "the extension").into())
    }
}

fn create_unavailable_error(cause: impl std::fmt::Display) -> Error {
    ErrorCode::NotSupported
        .error(format!("the clipboard cannot be reached: {cause}"))
        .with_hint(super::windows::GNOME_SETUP_HINT)
}

fn list_offered_formats() -> Result<Vec<String>> {
    match paste::get_mime_types_ordered(paste::ClipboardType::Regular, paste::Seat::Unspecified) {
        Err(paste::Error::ClipboardEmpty | paste::Error::NoMimeType) => Ok(Vec::new()),
        formats => formats.map_err(create_unavailable_error),
    }
}

fn fetch_format(format: &str, watchdog: &WatchdogHandle) -> Result<Vec<u8>> {
    let mime_type = paste::MimeType::Specific(format);
    let (mut pipe, _) = paste::get_contents(paste::ClipboardType::Regular, paste::Seat::Unspecified, mime_type)
        .map_err(create_unavailable_error)?;
    let (mut bytes, mut chunk) = (Vec::new(), vec![0; 1 << 16]);
    let mut idle_deadline = Deadline::after(APP_TIMEOUT);
    while bytes.len() <= MAX_BYTES {
        if !wait_until_readable(&pipe) {
            idle_deadline.check().map_err(|_| create_unresponsive_error())?;
            continue;
        }
        match pipe.read(&mut chunk).map_err(create_unavailable_error)? {
            0 => return Ok(bytes),
            length => bytes.extend(&chunk[..length]),
        }
        watchdog.report_progress()?;
        idle_deadline = Deadline::after(APP_TIMEOUT);
    }
    Err(clipboard_formats::create_too_large_error())
}

fn decode_offered(offered: Vec<String>, read_format: impl Fn(&str) -> Result<Vec<u8>>) -> Result<ClipboardContent> {
    clipboard_formats::decode_content(&offered, |index| read_format(&offered[index]).map(Some))
}

impl Clipboard for WaylandClipboard {
    fn read(&self, deadline: &Deadline) -> Result<ClipboardContent> {
        match self.get_gnome() {
            // The shell cannot clear the clipboard, so empty text represents an empty clipboard.
            Some(gnome) => {
                match decode_offered(self.list_formats(deadline)?, |format| gnome.read_clipboard(format, deadline))? {
                    ClipboardContent::Text(text) if text.is_empty() => Ok(ClipboardContent::Empty),
                    content => Ok(content),
                }
            }
            None => self.executor.run(0, APP_TIMEOUT, deadline, |watchdog| {
                decode_offered(list_offered_formats()?, |format| fetch_format(format, watchdog))
            }),
        }
    }

    fn create_backup(&self, deadline: &Deadline) -> Result<Option<ClipboardContent>> {
        let offered = self.list_formats(deadline)?;
        if self.get_gnome().is_none() {
            return self.executor.run(0, APP_TIMEOUT, deadline, move |watchdog| {
                clipboard_formats::fetch_backup(&offered, |index| fetch_format(&offered[index], watchdog).map(Some))
            });
        }
        // The shell offers one format at a time. Upper-case names are X11 targets, for text and for the protocol.
        let is_plain = |format: &String| {
            format.starts_with("text/plain") || format.chars().all(|c| c.is_ascii_uppercase() || "_8".contains(c))
        };
        let content = offered.iter().all(is_plain).then(|| self.read(deadline)).transpose()?;
        Ok(content.filter(|content| matches!(content, ClipboardContent::Empty | ClipboardContent::Text(_))))
    }

    fn write(&self, content: &ClipboardContent, deadline: &Deadline) -> Result<()> {
        match (content, self.get_gnome()) {
            (
                ClipboardContent::Empty
                | ClipboardContent::Text(_)
                | ClipboardContent::Files(_)
                | ClipboardContent::Image(_),
                Some(gnome),
            ) => {
                let preferred =
                    encode_content(content)?.into_iter().find(|(format, _)| [FILES, PLAIN_TEXT, PNG].contains(format));
                let (format, bytes) = preferred.unwrap_or((PLAIN_TEXT, Vec::new()));
                gnome.write_clipboard(format, &bytes, deadline)
            }
            (ClipboardContent::Empty, _) => self.executor.run(0, APP_TIMEOUT, deadline, |watchdog| {
                watchdog.commit()?;
                copy::clear(copy::ClipboardType::Regular, copy::Seat::All).map_err(create_unavailable_error)
            }),
            (ClipboardContent::Backup(_), None) => {
                helper_process::start_helper(CLIPBOARD_OWNER_ARGUMENT, content, deadline)
            }
            (ClipboardContent::Text(_) | ClipboardContent::Files(_) | ClipboardContent::Image(_), _) => {
                helper_process::start_helper(CLIPBOARD_OWNER_ARGUMENT, content, deadline)?;
                // The helper's offer reaches the compositor only once it has started serving.
                let has_arrived = || Ok(self.read(deadline).is_ok_and(|current| current == *content).then_some(()));
                let create_error = || ErrorCode::Timeout.error("the clipboard did not receive the content");
                deadline
                    .poll_until(APP_TIMEOUT, has_arrived)
                    .and_then(|arrived| arrived.ok_or_else(create_error))
                    .map_err(Error::with_uncertain_delivery)
            }
            _ => Err(ErrorCode::NotSupported.error("only text, files and images can be put on the clipboard")),
        }
    }
}

pub fn run_clipboard_owner() -> i32 {
    let prepare_offer = |content: ClipboardContent| {
        let to_source = |(format, bytes): (&str, Vec<u8>)| copy::MimeSource {
            source: copy::Source::Bytes(bytes.into()),
            mime_type: copy::MimeType::Specific(format.into()),
        };
        let mut options = copy::Options::new();
        options.foreground(true).omit_additional_text_mime_types(true);
        options
            .prepare_copy_multi(encode_content(&content)?.into_iter().map(to_source).collect())
            .map_err(create_unavailable_error)
    };
    helper_process::run_helper(prepare_offer, |offer| drop(offer.serve()))
}
