//! Performs a [`NativeAction`] on an element.

use std::path::Path;

use deskhand_core::{APP_TIMEOUT, Chord, Error, ErrorCode, Key, NamedKey, NativeAction, NodeKey, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::frame::{Frame, WHOLE_PAGE_TIMEOUT};
use super::{PageView, list_ancestry};
use crate::keyboard::Keystroke;

/// Longer text is inserted at once, as a paste or an input method would do it.
const MAX_TYPED_CHARS: usize = 100;
/// Typing shorter text is as fast as inserting it.
const MIN_INSERTED_BYTES: usize = 3;

/// How a field accepts text.
#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum EntryMethod {
    /// An `input` or `textarea` element.
    Field,
    /// An editable region.
    Editor,
    /// A date, time, color or range, whose value is set as its picker would do it.
    Assignment,
}

pub(super) fn mark_unsent(error: Error) -> Error {
    Error { delivery_uncertain: false, ..error }
}

/// A line break is never sent as a key, since Return may send a message.
fn is_typable(text: &str) -> bool {
    text.chars().count() <= MAX_TYPED_CHARS && !text.contains(char::is_control)
}

/// A script-based editor keeps its own selection, which only a key changes.
fn create_select_all_keystroke() -> Option<Keystroke> {
    Keystroke::from_chord(&Chord { modifiers: vec![NamedKey::Primary], key: Key::Char('a') })
}

fn create_unsupported_error() -> Error {
    ErrorCode::NotSupported.error("this needs real input")
}

impl PageView<'_> {
    pub fn perform_action(&self, key: &NodeKey, action: &NativeAction) -> Result<()> {
        let (page, frame) = (&self.page, self.page.find_frame(key)?);
        page.connection.check_responsive(&frame.session)?;
        if !self.window.focused {
            page.start_focus_emulation(&frame, self.deadline).map_err(mark_unsent)?;
        }
        match action {
            NativeAction::ScrollIntoView => return self.prepare(&frame, "scrollIntoView", json!([key])),
            NativeAction::Scroll { right, down } => return self.turn_wheel(&frame, key, *right, *down),
            // Key events would make the page report a focus that real keys do not reach.
            _ if self.window.focused && (self.is_focus_outside || !self.has_actual_focus(&frame)?) => {
                frame
                    .connection
                    .call(&page.session, "Page.bringToFront", json!({}), self.deadline)
                    .map_err(mark_unsent)?;
            }
            _ => {}
        }
        self.send_action(&frame, key, action)
    }

    fn has_actual_focus(&self, frame: &Frame) -> Result<bool> {
        self.query(list_ancestry(frame).last().unwrap_or(frame), "hasFocus", json!([]))
    }

    fn send_action(&self, frame: &Frame, key: &NodeKey, action: &NativeAction) -> Result<()> {
        match action {
            NativeAction::Press => self.click(frame, key),
            NativeAction::Named(name) if name == "press" => self.click(frame, key),
            NativeAction::Expand | NativeAction::Collapse if self.query(frame, "expandsOnClick", json!([key]))? => {
                self.click(frame, key)
            }
            NativeAction::Select if self.query(frame, "isOption", json!([key]))? => {
                self.run_effect(frame, "selectOption", json!([key]))
            }
            NativeAction::Select => self.click(frame, key),
            NativeAction::Focus => self.run_effect(frame, "focus", json!([key])),
            NativeAction::SelectText(range) => {
                self.run_effect(frame, "selectText", json!([key, range.start, range.end]))
            }
            NativeAction::InsertText(text) => self.enter_text(frame, key, text, false),
            NativeAction::SetText(text) => self.enter_text(frame, key, text, true),
            NativeAction::SetNumber(number) => {
                self.enter_text(frame, key, &number.to_string(), true)?;
                // Pages validate and round a number when its field loses the focus.
                self.run_effect(frame, "blur", json!([key])).map_err(Error::with_uncertain_delivery)
            }
            NativeAction::PressKey { chord, count } => {
                let keystroke = Keystroke::from_chord(chord).ok_or_else(create_unsupported_error)?;
                self.prepare(frame, "checkFocus", json!([key]))?;
                self.send_keys(frame, (0..*count).flat_map(|_| keystroke.to_events()))
            }
            NativeAction::AttachFile(path) => self.attach_file(frame, key, path),
            _ => Err(create_unsupported_error()),
        }
    }

    fn enter_text(&self, frame: &Frame, key: &NodeKey, text: &str, replaces: bool) -> Result<()> {
        let method: EntryMethod = self.query(frame, "prepareEntry", json!([key, replaces]))?;
        if method == EntryMethod::Assignment {
            return self.run_effect(frame, "assignValue", json!([key, text]));
        }
        if replaces && method == EntryMethod::Field && self.try_insert_and_type(frame, key, text)? {
            return Ok(());
        }
        let select_all = create_select_all_keystroke().filter(|_| replaces);
        let delete = Keystroke::from_chord(&NamedKey::Backspace.into()).filter(|_| replaces && text.is_empty());
        let chords = [select_all, delete].into_iter().flatten();
        let is_typed = is_typable(text);
        let characters = text.chars().filter(|_| is_typed).map(Keystroke::from_char);
        self.send_keys(frame, chords.chain(characters).flat_map(|keystroke| keystroke.to_events()))?;
        if is_typed {
            return Ok(());
        }
        self.insert_text(frame, key, text, method).map_err(Error::with_uncertain_delivery)
    }

    /// Replaces a field's text with one insertion and the key of the last character, which costs the page two layouts
    /// and still triggers its key listeners. `false` means that the page altered the insertion, as an input mask does, and
    /// that the field is ready for each character to be typed.
    fn try_insert_and_type(&self, frame: &Frame, key: &NodeKey, text: &str) -> Result<bool> {
        let last = text.char_indices().last().filter(|&(offset, _)| offset >= MIN_INSERTED_BYTES && is_typable(text));
        let Some((offset, last_character)) = last else { return Ok(false) };
        let prefix = &text[..offset];
        if !self.query(frame, "acceptsInsertion", json!([key, text]))? {
            return Ok(false);
        }
        for event in create_select_all_keystroke().iter().flat_map(Keystroke::to_events) {
            frame.connection.send(&frame.session, "Input.dispatchKeyEvent", event);
        }
        self.send_input(frame, "Input.insertText", vec![json!({"text": prefix})])
            .map_err(Error::with_uncertain_delivery)?;
        let finish = || {
            let is_intact = self.query(frame, "endsWithCaret", json!([key, prefix]))?;
            match is_intact {
                true => self.send_keys(frame, Keystroke::from_char(last_character).to_events().into_iter())?,
                false => self.prepare(frame, "focus", json!([key]))?,
            }
            Ok(is_intact)
        };
        finish().map_err(Error::with_uncertain_delivery)
    }

    fn insert_text(&self, frame: &Frame, key: &NodeKey, text: &str, method: EntryMethod) -> Result<()> {
        let pieces = match method {
            // A script-based editor takes pasted text as it is, while it would indent or submit an inserted line break.
            EntryMethod::Editor if self.query(frame, "offerPaste", json!([key, text]))? => return Ok(()),
            EntryMethod::Editor => split_for_insertion(text),
            _ => vec![text],
        };
        self.send_input(frame, "Input.insertText", pieces.into_iter().map(|text| json!({"text": text})).collect())
    }

    fn attach_file(&self, frame: &Frame, key: &NodeKey, path: &Path) -> Result<()> {
        let params = json!({"arguments": [{"value": key}]});
        let input = frame.call_api_method("findFileInput", params, APP_TIMEOUT, self.deadline).map_err(mark_unsent)?;
        let object_id = input.get("objectId").ok_or_else(create_unsupported_error)?;
        let result =
            self.send_input(frame, "DOM.setFileInputFiles", vec![json!({"objectId": object_id, "files": [path]})]);
        frame.release_objects();
        result
    }

    /// Calls a function of the script that is no part of the action's effect.
    pub(super) fn query<T: DeserializeOwned>(&self, frame: &Frame, function: &str, arguments: Value) -> Result<T> {
        frame.call_function(function, arguments, self.deadline).map_err(mark_unsent)
    }

    pub(super) fn prepare(&self, frame: &Frame, function: &str, arguments: Value) -> Result<()> {
        self.query(frame, function, arguments)
    }

    /// Calls a function of the script that is the action's effect.
    pub(super) fn run_effect(&self, frame: &Frame, function: &str, arguments: Value) -> Result<()> {
        self.page.interpret_delivery(frame.call_function(function, arguments, self.deadline), self.deadline)
    }

    fn send_keys(&self, frame: &Frame, events: impl Iterator<Item = Value>) -> Result<()> {
        self.send_input(frame, "Input.dispatchKeyEvent", events.collect())
    }

    /// Sends a request for each of `events`, and waits for the last one.
    pub(super) fn send_input(&self, frame: &Frame, method: &str, mut events: Vec<Value>) -> Result<()> {
        let (connection, Some(last)) = (&frame.connection, events.pop()) else { return Ok(()) };
        connection.check_responsive(&frame.session)?;
        self.deadline.check()?;
        events.into_iter().for_each(|event| connection.send(&frame.session, method, event));
        let result = connection.call_with_timeout(&frame.session, method, last, WHOLE_PAGE_TIMEOUT, self.deadline);
        self.page.interpret_delivery(result.map(drop).map_err(Error::with_uncertain_delivery), self.deadline)
    }
}

/// An editable region keeps repeated spaces, and its caret after a line break, only at the ends of an insertion.
fn split_for_insertion(text: &str) -> Vec<&str> {
    let (mut pieces, mut start, mut previous) = (Vec::new(), 0, '\0');
    for (offset, character) in text.char_indices() {
        if previous == '\n' || (previous, character) == (' ', ' ') {
            pieces.push(&text[start..offset]);
            start = offset;
        }
        previous = character;
    }
    pieces.push(&text[start..]);
    pieces
}
