//! The CLIPBOARD selection. Its content is stored in the owning client, so writes go to a helper process.

mod selection_owner;

use std::sync::Arc;
use std::time::Instant;

use deskhand_core::*;
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{Atom, AtomEnum, ConnectionExt as _, GetPropertyReply, Property};

pub use self::selection_owner::{CLIPBOARD_OWNER_ARGUMENT, run_clipboard_owner};
use super::connection::{Connection, X11Result, ignore_request_error};
use super::shared_connection::SharedConnection;
use crate::clipboard_formats::{self, MAX_BYTES};

const MAX_FORMATS: usize = 256;

pub struct X11Clipboard(pub Arc<SharedConnection>);

type FormatFetcher<'a> = &'a dyn Fn(usize) -> X11Result<Option<Vec<u8>>>;

impl X11Clipboard {
    /// Calls `decode` with the names of the offered formats, and a function that fetches one by its index.
    fn read_formats<T>(
        &self,
        deadline: &Deadline,
        decode: impl Fn(&[String], FormatFetcher) -> X11Result<T>,
    ) -> Result<T> {
        // Each read has its own connection, so that a late reply to one read cannot reach the next.
        Connection::open(&self.0.endpoint, deadline)?.run(deadline, |x11| {
            let reader = SelectionReader { x11, window: x11.create_message_window()?, deadline };
            let has_owner = x11.get_selection_owner(x11.atoms.CLIPBOARD)?.reply()?.owner != x11rb::NONE;
            let formats = if has_owner { reader.list_formats()? } else { Vec::new() };
            let (names, atoms): (Vec<_>, Vec<_>) = formats.into_iter().unzip();
            decode(&names, &|index| Ok(reader.fetch_format(atoms[index])?.map(|reply| reply.value)))
        })
    }
}

impl Clipboard for X11Clipboard {
    fn read(&self, deadline: &Deadline) -> Result<ClipboardContent> {
        self.read_formats(deadline, |names, fetch| clipboard_formats::decode_content(names, fetch))
    }

    fn create_backup(&self, deadline: &Deadline) -> Result<Option<ClipboardContent>> {
        self.read_formats(deadline, |names, fetch| clipboard_formats::fetch_backup(names, fetch))
    }

    fn write(&self, content: &ClipboardContent, deadline: &Deadline) -> Result<()> {
        match content {
            ClipboardContent::Empty => self.0.run(deadline, |x11| {
                Ok(x11.set_selection_owner(x11rb::NONE, x11.atoms.CLIPBOARD, x11rb::CURRENT_TIME)?.check()?)
            }),
            ClipboardContent::Text(_)
            | ClipboardContent::Html { .. }
            | ClipboardContent::Files(_)
            | ClipboardContent::Image(_)
            | ClipboardContent::Backup(_) => {
                selection_owner::start_selection_owner(&self.0.endpoint, content, deadline)
            }
            _ => Err(ErrorCode::NotSupported.error("only text, files and images can be put on the clipboard")),
        }
    }
}

struct SelectionReader<'a> {
    x11: &'a Connection,
    window: u32,
    deadline: &'a Deadline,
}

impl SelectionReader<'_> {
    fn list_formats(&self) -> X11Result<Vec<(String, Atom)>> {
        let targets = self.fetch_format(self.x11.atoms.TARGETS)?;
        let atoms = targets.iter().filter_map(GetPropertyReply::value32).flatten().take(MAX_FORMATS);
        let cookies = atoms.map(|atom| Ok((self.x11.get_atom_name(atom)?, atom))).collect::<X11Result<Vec<_>>>()?;
        let mut formats = Vec::new();
        for (name, atom) in cookies {
            formats.extend(
                ignore_request_error(name.reply())?
                    .map(|reply| (String::from_utf8_lossy(&reply.name).into_owned(), atom)),
            );
        }
        Ok(formats)
    }

    /// `None` if the owner refuses the conversion to `format`.
    fn fetch_format(&self, format: Atom) -> X11Result<Option<GetPropertyReply>> {
        let (x11, property) = (self.x11, self.x11.atoms._DESKHAND_TRANSFER);
        x11.convert_selection(self.window, x11.atoms.CLIPBOARD, format, property, x11rb::CURRENT_TIME)?;
        let is_converted = self.wait_for_event(|event| match event {
            Event::SelectionNotify(notification) if notification.target == format => {
                Some(notification.property != x11rb::NONE)
            }
            _ => None,
        })?;
        if !is_converted {
            return Ok(None);
        }
        let mut content = self.take_chunk(0)?;
        if content.type_ != x11.atoms.INCR {
            return Ok(Some(content));
        }
        content.value.clear();
        loop {
            self.wait_for_event(|event| {
                matches!(event, Event::PropertyNotify(event) if event.atom == property && event.state == Property::NEW_VALUE)
                    .then_some(())
            })?;
            let chunk = self.take_chunk(content.value.len())?;
            if chunk.value.is_empty() {
                return Ok(Some(content));
            }
            content.value.extend(chunk.value);
        }
    }

    /// Reads and deletes the transfer property. The deletion requests the next chunk.
    fn take_chunk(&self, received_bytes: usize) -> X11Result<GetPropertyReply> {
        let max_length = (MAX_BYTES.saturating_sub(received_bytes) / 4) as u32;
        let chunk = self
            .x11
            .get_property(true, self.window, self.x11.atoms._DESKHAND_TRANSFER, AtomEnum::ANY, 0, max_length)?
            .reply()?;
        if chunk.bytes_after > 0 {
            return Err(clipboard_formats::create_too_large_error().into());
        }
        Ok(chunk)
    }

    fn wait_for_event<T>(&self, filter: impl Fn(Event) -> Option<T>) -> X11Result<T> {
        let start = Instant::now();
        while start.elapsed() < APP_TIMEOUT {
            self.deadline.check()?;
            if let Some(value) = self.x11.read_event(Some(CHECK_INTERVAL))?.and_then(&filter) {
                return Ok(value);
            }
        }
        let error = ErrorCode::AppUnresponsive.error("the app that owns the clipboard does not respond");
        Err(error.with_hint("Try again later, or write to the clipboard to replace it.").into())
    }
}
