//! Whether a drop would be accepted. XDND's status messages reach only the source, which shows them as its cursor.

use deskhand_core::DropStatus;
use x11rb::protocol::Event;
use x11rb::protocol::xfixes::{ConnectionExt as _, CursorNotifyMask, SelectionEventMask};
use x11rb::protocol::xproto::{Atom, ConnectionExt as _};

use super::connection::{Connection, X11Result};

const ACCEPTING_CURSORS: [&str; 6] = ["dnd-move", "dnd-copy", "dnd-link", "move", "copy", "alias"];
const REFUSING_CURSORS: [&str; 6] =
    ["dnd-none", "dnd-no-drop", "no-drop", "not-allowed", "forbidden", "crossed_circle"];

#[derive(Default)]
pub struct DropStatusTracker {
    named_cursors: Vec<(Atom, DropStatus)>,
    /// Whether a source has taken `XdndSelection` since the last reset.
    is_dragging: bool,
    /// The serial of the first cursor of this drag.
    first_serial: Option<u32>,
    cursor_status: DropStatus,
}

impl DropStatusTracker {
    /// Selects the events for [`Self::handle_event`] on `x11`.
    pub fn subscribe(x11: &Connection) -> X11Result<Self> {
        x11.xfixes_query_version(2, 0)?.reply()?;
        x11.xfixes_select_cursor_input(x11.root, CursorNotifyMask::DISPLAY_CURSOR)?;
        x11.xfixes_select_selection_input(x11.root, x11.atoms.XdndSelection, SelectionEventMask::SET_SELECTION_OWNER)?;
        let accepting = ACCEPTING_CURSORS.map(|name| (name, DropStatus::Accepted));
        let names = accepting.into_iter().chain(REFUSING_CURSORS.map(|name| (name, DropStatus::Refused)));
        let cookies = names.map(|(name, status)| Ok((x11.intern_atom(false, name.as_bytes())?, status)));
        let cookies = cookies.collect::<X11Result<Vec<_>>>()?.into_iter();
        let named_cursors =
            cookies.map(|(cookie, status)| Ok((cookie.reply()?.atom, status))).collect::<X11Result<_>>()?;
        Ok(Self { named_cursors, ..Self::default() })
    }

    /// Some toolkits keep the selection after a drag, so each button press resets the state.
    pub fn reset(&mut self) {
        (self.is_dragging, self.first_serial, self.cursor_status) = (false, None, DropStatus::Unknown);
    }

    pub fn handle_event(&mut self, event: &Event) {
        match event {
            Event::XfixesSelectionNotify(event) => self.is_dragging = event.owner != x11rb::NONE,
            Event::XfixesCursorNotify(event) => self.record_cursor(event.cursor_serial, event.name),
            _ => {}
        }
    }

    pub fn get_status(&self) -> DropStatus {
        if self.is_dragging { self.cursor_status } else { DropStatus::Unknown }
    }

    fn record_cursor(&mut self, serial: u32, name: Atom) {
        let first_serial = self.is_dragging.then(|| *self.first_serial.get_or_insert(serial));
        self.cursor_status = match self.named_cursors.iter().find(|(atom, _)| *atom == name) {
            Some(&(_, status)) => status,
            None if name != x11rb::NONE || first_serial.is_none() => DropStatus::Unknown,
            // Chromium's cursors have no names. Its first one precedes any answer of a target, and so is the refusing one.
            None if first_serial == Some(serial) => DropStatus::Refused,
            None => DropStatus::Accepted,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unnamed_cursors_are_compared_with_the_first_one_of_the_drag() {
        let mut tracker = DropStatusTracker { named_cursors: vec![(7, DropStatus::Accepted)], ..Default::default() };
        tracker.record_cursor(1, 7);
        assert_eq!(tracker.get_status(), DropStatus::Unknown);
        tracker.is_dragging = true;
        assert_eq!(tracker.get_status(), DropStatus::Accepted);
        for (serial, expected) in [(2, DropStatus::Refused), (3, DropStatus::Accepted), (2, DropStatus::Refused)] {
            tracker.record_cursor(serial, x11rb::NONE);
            assert_eq!(tracker.get_status(), expected);
        }
        tracker.reset();
        assert_eq!(tracker.get_status(), DropStatus::Unknown);
    }
}
