//! Keys. Each one that can move the focus or execute a command is authorized and sent on its own.

use std::time::Duration;

use deskhand_core::{Chord, Error, ErrorCode, InputEvent, Key, NamedKey, Result};
use deskhand_policy::Operation;

use crate::action::command::StrokePhase;
use crate::action::dispatcher::{InputStep, OperationPayload};
use crate::action::executor::ActionExecutor;
use crate::action::operation::NO_KEYS;
use crate::action::settle::{REACTION_TIMEOUT, STATE_CHANGE_TIMEOUT, SettleOptions, wait_for_key_reaction};
use crate::api::create_argument_error;
use crate::locator::ResolvedTarget;

/// A key that is held longer repeats, and a repeated Return would answer a dialog that the policy never evaluated.
const KEY_REPEAT_DELAY: Duration = Duration::from_millis(400);

impl ActionExecutor<'_> {
    pub(in crate::action) fn press_chord(&mut self, target: &mut ResolvedTarget, chord: &Chord) -> Result<()> {
        if self.try_native_key(target, chord, 1)? {
            return Ok(());
        }
        self.execute_operation(target, Operation::Key(chord), &OperationPayload::Keys(build_chord_steps(chord, None)))
    }

    pub(super) fn send_key(
        &mut self,
        target: &mut ResolvedTarget,
        chord: &Chord,
        phase: Option<StrokePhase>,
        count: u32,
        hold: Option<Duration>,
    ) -> Result<SettleOptions> {
        let mut effective = chord.clone();
        let pressed = self.dispatcher.list_pressed_modifiers();
        effective.modifiers.extend(pressed.filter(|&modifier| !chord.has(modifier) && chord.key != modifier.into()));
        let operation = Operation::Key(&effective);
        let receiver =
            target.index.or(target.snapshot.tree.find_focused_index()).map(|index| target.snapshot.node(index));
        let activates = matches!(chord.key, Key::Named(NamedKey::Return | NamedKey::KeypadEnter))
            || (chord.key == NamedKey::Space.into() && receiver.is_some_and(|node| node.role.is_command()));
        if activates && (hold > Some(KEY_REPEAT_DELAY) || phase == Some(StrokePhase::Press)) {
            self.preauthorize(target, operation, Some(&NO_KEYS))?;
            let message = format!("{} is held for at most 400 ms here, since it would repeat", chord.key);
            return Err(create_argument_error(message).with_hint("Use key, with count."));
        }
        if chord.key.is_modifier() && phase != Some(StrokePhase::Release) {
            // A modifier forms a new chord with each key that is already pressed.
            let modifiers: Vec<_> = effective
                .keys()
                .filter_map(|key| if let Key::Named(named) = key { Some(named) } else { None })
                .collect();
            for key in self.dispatcher.list_pressed_non_modifiers() {
                self.preauthorize(
                    target,
                    Operation::Key(&Chord { modifiers: modifiers.clone(), key }),
                    Some(&NO_KEYS),
                )?;
            }
        }
        let (count, steps) = (count as usize, build_chord_steps(chord, hold));
        let (presses, releases) = steps.split_at(chord.keys().count());
        let press_repeatedly = |executor: &mut Self, target: &mut ResolvedTarget, count: usize| {
            if hold.is_none() && executor.try_native_key(target, &effective, count as u32)? {
                return Ok(());
            }
            executor.execute_operation(target, operation, &OperationPayload::Keys(steps.repeat(count)))
        };
        match phase {
            Some(StrokePhase::Press) => {
                self.execute_operation(target, operation, &OperationPayload::Keys(presses.to_vec()))?
            }
            Some(StrokePhase::Release) => {
                // Space acts on release, but a modifier's release has no effect of its own.
                let operation = if chord.key.is_modifier() { Operation::Point } else { operation };
                self.execute_operation(target, operation, &OperationPayload::Keys(releases.to_vec()))?;
            }
            None if is_repeatable(&effective) => press_repeatedly(self, target, count)?,
            None => {
                for sent_count in 0..count {
                    if sent_count > 0 {
                        self.follow_focus(target, get_reaction_timeout(chord))?;
                    }
                    press_repeatedly(self, target, 1)
                        .map_err(|error| add_progress(error, sent_count, count, "presses"))?;
                }
            }
        }
        let reaction_timeout = if chord.key.is_modifier() { Duration::ZERO } else { get_reaction_timeout(chord) };
        Ok(SettleOptions { reaction_timeout, ..SettleOptions::for_focus_change() })
    }

    /// After input, sets `target` to the window that receives the next keys: the same one, or a dialog that it opened.
    pub(super) fn follow_focus(&self, target: &mut ResolvedTarget, timeout: Duration) -> Result<()> {
        let after = wait_for_key_reaction(&self.reader, &target.snapshot, timeout)?;
        let focused = after
            .snapshots
            .iter()
            .find(|snapshot| snapshot.window.focused && snapshot.window.is_same_app(target.window()));
        let next = focused
            .or(after.get(target.window().id()))
            .ok_or_else(|| ErrorCode::FocusLost.error("the window closed"))?;
        *target = ResolvedTarget::at_window(next.clone());
        Ok(())
    }
}

pub fn build_chord_steps(chord: &Chord, hold: Option<Duration>) -> Vec<InputStep> {
    let presses = chord.keys().map(|key| InputStep::Event(InputEvent::KeyDown(key)));
    let releases = chord.keys().rev().map(|key| InputStep::Event(InputEvent::KeyUp(key)));
    presses.chain(hold.map(InputStep::Pause)).chain(releases).collect()
}

/// Whether the authorization of one press covers any number of them.
fn is_repeatable(chord: &Chord) -> bool {
    use NamedKey::*;
    matches!(chord.key, Key::Named(Left | Right | Up | Down | PageUp | PageDown | Home | End | Tab | Backspace))
}

/// Tab nearly always has an effect, and that effect determines where the next keys go.
pub fn get_reaction_timeout(chord: &Chord) -> Duration {
    if chord.key == NamedKey::Tab.into() { STATE_CHANGE_TIMEOUT } else { REACTION_TIMEOUT }
}

pub fn add_progress(mut error: Error, sent_count: usize, total: usize, unit: &str) -> Error {
    if sent_count > 0 {
        error.message += &format!(" (after the first {sent_count} of {total} {unit} were sent)");
    }
    error
}
