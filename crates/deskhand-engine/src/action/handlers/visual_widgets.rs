//! Sliders and editors of a window without a tree.

use deskhand_core::{ErrorCode, NamedKey, Result, WindowRect};

use super::clipboard_transfer::PASTE_TIMEOUT;
use super::code_editor::CopyResult;
use super::slider::approach_by_drags;
use super::visual_form::{SELECT_ALL_CHORDS, expect_observed};
use crate::action::executor::ActionExecutor;
use crate::action::postcondition::Verification;
use crate::action::settle::{STATE_CHANGE_TIMEOUT, SettleOptions};
use crate::locator::ResolvedTarget;
use crate::recognition::{VisualSlider, WindowImage};

impl ActionExecutor<'_> {
    pub(super) fn set_painted_slider(
        &mut self,
        label: &ResolvedTarget,
        slider: &VisualSlider,
        number: f64,
    ) -> Result<SettleOptions> {
        let create_error =
            || ErrorCode::NotSupported.error("the slider's number cannot be read").with_hint("Use drag.");
        let region = slider.find_number_region(&label.snapshot).ok_or_else(create_error)?;
        let initial = self.read_painted_number(label, region)?.ok_or_else(create_error)?;
        let (recognizer, mut shown, mut thumb) = (self.reader.recognizer, Some(initial), slider.thumb);
        approach_by_drags(number, initial, slider.thumb, slider.track, false, |_, end| {
            let snapshot = self.reader.reread_visible(label.window())?;
            let before = recognizer.capture_image(&snapshot)?;
            self.drag_thumb(&mut ResolvedTarget::at_point(snapshot.clone(), thumb), thumb, end)?;
            if !self.wait_for_repaint(label, &before, slider.track)? {
                return Ok(None);
            }
            // The thumb snaps to the slider's steps.
            let moved = recognizer.capture_at_rest(&snapshot, region)?.find_slider(&snapshot, slider.track);
            (thumb, shown) = (moved.map_or(end, |moved| moved.thumb), self.read_painted_number(label, region)?);
            Ok(shown)
        })?;
        Ok(expect_observed(match shown {
            Some(shown) => Verification::from_bool(
                shown == number,
                format!("OCR reads {shown}"),
                format!("expected {number}, OCR reads {shown}"),
            ),
            None => Verification::Inconclusive("its number cannot be read back".into()),
        }))
    }

    /// Pastes `value` over the text of the focused editor, since Return may indent or send, and copies the result.
    /// `select_all` are the chords that have selected its text, unless it was empty.
    pub(super) fn set_painted_editor(
        &mut self,
        window: &mut ResolvedTarget,
        select_all: Option<&[&str]>,
        value: &str,
    ) -> Result<SettleOptions> {
        // Tk does not replace the selection on a paste.
        let paste: &[&str] = if select_all.is_some() { &["backspace", "cmd+v"] } else { &["cmd+v"] };
        let default_chords = if cfg!(target_os = "macos") { SELECT_ALL_CHORDS[0] } else { SELECT_ALL_CHORDS[2] };
        let chords = [paste, select_all.unwrap_or(default_chords)].concat();
        let copy = self.copy_after_chords(window, value, &chords, PASTE_TIMEOUT)?;
        if copy == CopyResult::Unavailable {
            return Err(ErrorCode::NotSupported
                .error("`value` must be pasted, but the clipboard could not be restored or blockDestructive forbids it")
                .with_hint("Use type, which sends line breaks as Return."));
        }
        // Otherwise the next key would replace the selection.
        self.press_chord(window, &NamedKey::Right.into())?;
        Ok(expect_observed(copy.verify(value)))
    }

    /// Selects the text of the focused one-line field. Tk moves the caret on the usual chord.
    pub(super) fn select_line(&mut self, window: &mut ResolvedTarget) -> Result<()> {
        SELECT_ALL_CHORDS[..2].concat().iter().try_for_each(|chord| self.press_chord(window, &chord.parse()?))
    }

    fn read_painted_number(&self, target: &ResolvedTarget, region: WindowRect) -> Result<Option<f64>> {
        let lines = self.reader.recognizer.read_lines(&target.snapshot, region)?;
        let numbers: Vec<f64> = lines.iter().filter_map(|(text, _)| text.parse().ok()).collect();
        Ok(numbers.first().copied().filter(|_| numbers.len() == 1))
    }

    fn wait_for_repaint(&self, target: &ResolvedTarget, before: &WindowImage, region: WindowRect) -> Result<bool> {
        let has_changed = || {
            let image = self.reader.recognizer.capture_image(&target.snapshot)?;
            Ok((image.measure_changed_area(before, region) > 0).then_some(()))
        };
        Ok(self.call.deadline().poll_until(STATE_CHANGE_TIMEOUT, has_changed)?.is_some())
    }
}
