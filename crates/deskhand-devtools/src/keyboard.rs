//! The parameters of `Input.dispatchKeyEvent`, for a US layout.

use deskhand_core::{Chord, Key, NamedKey};
use serde_json::{Value, json};

const CONTROL: u8 = 2;
const META: u8 = 4;
const SHIFT: u8 = 8;
const IS_MACOS: bool = cfg!(target_os = "macos");

/// The unshifted and shifted character, the `code` and the Windows virtual key code of each punctuation key.
const PUNCTUATION_KEYS: [(char, char, &str, u32); 12] = [
    (' ', ' ', "Space", 32),
    (';', ':', "Semicolon", 186),
    ('=', '+', "Equal", 187),
    (',', '<', "Comma", 188),
    ('-', '_', "Minus", 189),
    ('.', '>', "Period", 190),
    ('/', '?', "Slash", 191),
    ('`', '~', "Backquote", 192),
    ('[', '{', "BracketLeft", 219),
    ('\\', '|', "Backslash", 220),
    (']', '}', "BracketRight", 221),
    ('\'', '"', "Quote", 222),
];
const SHIFTED_DIGITS: &str = ")!@#$%^&*(";

pub struct Keystroke {
    key: String,
    code: String,
    key_code: u32,
    text: String,
    modifiers: u8,
    /// The editing command of the chord, which macOS would take from the menu bar.
    command: Option<&'static str>,
}

impl Keystroke {
    /// A character that the layout lacks has no key code.
    pub fn from_char(character: char) -> Self {
        let punctuation = PUNCTUATION_KEYS.iter().find(|(plain, shifted, ..)| [*plain, *shifted].contains(&character));
        let upper = character.to_ascii_uppercase();
        let (code, key_code, is_shifted) = match (punctuation, SHIFTED_DIGITS.find(character)) {
            (Some(&(plain, _, code, key_code)), _) => (code.into(), key_code, character != plain),
            (_, Some(digit)) => (format!("Digit{digit}"), u32::from('0') + digit as u32, true),
            _ if character.is_ascii_digit() => (format!("Digit{character}"), character.into(), false),
            _ if character.is_ascii_alphabetic() => (format!("Key{upper}"), upper.into(), character == upper),
            _ => (String::new(), 0, false),
        };
        let modifiers = if is_shifted { SHIFT } else { 0 };
        Self { key: character.into(), code, key_code, text: character.into(), modifiers, command: None }
    }

    /// `None` for a chord that the browser may handle itself, since these events reach only the page.
    pub fn from_chord(chord: &Chord) -> Option<Self> {
        use NamedKey::*;
        if IS_MACOS && chord.modifiers == [Primary] {
            let (letter, command) = match chord.key {
                Key::Char(letter @ 'a') => (letter, "selectAll"),
                Key::Char(letter @ 'z') => (letter, "undo"),
                _ => return None,
            };
            return Some(Self {
                text: String::new(),
                modifiers: META,
                command: Some(command),
                ..Self::from_char(letter)
            });
        }
        let modifiers = chord.modifiers.iter().try_fold(0, |modifiers, modifier| match modifier {
            Shift => Some(modifiers | SHIFT),
            Control | Primary if !IS_MACOS => Some(modifiers | CONTROL),
            _ => None,
        })?;
        let (key, key_code, text) = match (chord.key, modifiers) {
            (Key::Char(character), 0) => return Some(Self::from_char(character)),
            (Key::Char(letter @ 'a'..='z'), SHIFT) => return Some(Self::from_char(letter.to_ascii_uppercase())),
            (Key::Char(letter @ ('a' | 'y' | 'z')), CONTROL) => {
                return Some(Self { text: String::new(), modifiers, ..Self::from_char(letter) });
            }
            (Key::Named(Space), 0 | SHIFT) => return Some(Self { modifiers, ..Self::from_char(' ') }),
            (Key::Named(Return), 0 | SHIFT) => ("Enter", 13, "\r"),
            (Key::Named(Return), CONTROL) => ("Enter", 13, ""),
            (Key::Named(Tab), 0 | SHIFT) => ("Tab", 9, ""),
            (Key::Named(Escape), 0) => ("Escape", 27, ""),
            (Key::Named(Backspace), 0 | CONTROL) => ("Backspace", 8, ""),
            (Key::Named(Delete), 0 | CONTROL) => ("Delete", 46, ""),
            (Key::Named(PageUp), 0 | SHIFT) => ("PageUp", 33, ""),
            (Key::Named(PageDown), 0 | SHIFT) => ("PageDown", 34, ""),
            (Key::Named(End), _) => ("End", 35, ""),
            (Key::Named(Home), _) => ("Home", 36, ""),
            (Key::Named(Left), _) => ("ArrowLeft", 37, ""),
            (Key::Named(Up), _) => ("ArrowUp", 38, ""),
            (Key::Named(Right), _) => ("ArrowRight", 39, ""),
            (Key::Named(Down), _) => ("ArrowDown", 40, ""),
            _ => return None,
        };
        Some(Self { key: key.into(), code: key.into(), key_code, text: text.into(), modifiers, command: None })
    }

    /// The press and the release.
    pub fn to_events(&self) -> [Value; 2] {
        let press = if self.text.is_empty() { "rawKeyDown" } else { "keyDown" };
        [(press, self.text.as_str(), self.command), ("keyUp", "", None)].map(|(kind, text, command)| {
            let Self { key, code, key_code, modifiers, .. } = self;
            json!({
                "type": kind, "key": key, "code": code, "windowsVirtualKeyCode": key_code, "modifiers": modifiers, "text": text,
                "commands": command.as_slice(),
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn browser_shortcuts_have_no_keystroke() {
        let has_keystroke = |chord: &str| Keystroke::from_chord(&chord.parse().unwrap()).is_some();
        assert!(["cmd+a", "shift+tab", "Return", "shift+Left", "中"].into_iter().all(has_keystroke));
        let shortcuts =
            ["ctrl+l", "ctrl+v", "ctrl+tab", "alt+Left", "F5", "ctrl+PageDown", "ctrl+shift+Delete", "shift"];
        assert!(!shortcuts.into_iter().any(has_keystroke));
    }

    #[test]
    fn characters_have_the_code_of_their_key() {
        let describe = |character| {
            let keystroke = Keystroke::from_char(character);
            format!("{} {} {}", keystroke.code, keystroke.key_code, keystroke.modifiers)
        };
        assert_eq!(
            ['a', 'A', '%', '.', '中'].map(describe),
            ["KeyA 65 0", "KeyA 65 8", "Digit5 53 8", "Period 190 0", " 0 0"]
        );
    }
}
