//! Real input, through XTEST.

mod journal;
mod keymap;
mod state;
mod typing;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use deskhand_core::*;
use parking_lot::Mutex;
use x11rb::protocol::xproto::{ConnectionExt as _, Keysym, MOTION_NOTIFY_EVENT};
use x11rb::protocol::xtest::ConnectionExt as _;

use self::journal::recover_abandoned_journal;
pub use self::journal::recover_input;
pub use self::keymap::to_keysym;
use self::keymap::{Keymap, find_xtest_keyboard};
use self::state::{InputState, Remapping};
use super::change_monitor::X11ChangeMonitor;
use super::connection::{Connection, X11Result};
use super::shared_connection::SharedConnection;
use crate::dbus::SessionBus;
use crate::process;
use crate::recovery::{RecoveryRegistration, RecoveryTask};

/// The minimum time that an app without `_NET_WM_PING` gets to process keys before their mapping changes.
const FALLBACK_SYNC_DELAY: Duration = Duration::from_millis(30);

pub struct X11Input {
    server: Arc<SharedConnection>,
    changes: Arc<X11ChangeMonitor>,
    bus: Arc<SessionBus>,
    xtest_keyboard: OnceLock<u16>,
    state: Mutex<InputState>,
    /// Present while the server's journal may be non-empty.
    recovery: Mutex<Option<RecoveryRegistration>>,
}

fn inject_event(x11: &Connection, event_type: u8, detail: u8) -> X11Result<()> {
    x11.xtest_fake_input(event_type, detail, x11rb::CURRENT_TIME, x11rb::NONE, 0, 0, 0)?;
    Ok(())
}

impl X11Input {
    pub fn new(
        server: Arc<SharedConnection>,
        changes: Arc<X11ChangeMonitor>,
        bus: Arc<SessionBus>,
        deadline: &Deadline,
    ) -> Result<Self> {
        server.run(deadline, recover_abandoned_journal)?;
        let (state, recovery) = Default::default();
        Ok(Self { server, changes, bus, xtest_keyboard: OnceLock::new(), state, recovery })
    }

    fn read_keymap(&self, x11: &Connection) -> X11Result<Keymap> {
        let keyboard = self.xtest_keyboard.get().copied().map_or_else(|| find_xtest_keyboard(x11), Ok)?;
        Keymap::read(x11, *self.xtest_keyboard.get_or_init(|| keyboard))
    }

    /// Whether a key or button is down that this backend did not press.
    pub fn has_foreign_input_pressed(&self, x11: &Connection) -> X11Result<bool> {
        recover_abandoned_journal(x11)?;
        let state = self.state.lock();
        let (keymap, pointer) = (x11.query_keymap()?, x11.query_pointer(x11.root)?);
        let (key_bits, button_bits) = (keymap.reply()?.keys, u16::from(pointer.reply()?.mask) >> 8 & 0b111);
        let is_down = |keycode: u8| key_bits[usize::from(keycode / 8)] >> (keycode % 8) & 1 == 1;
        let has_foreign_key = (0..=u8::MAX).any(|keycode| is_down(keycode) && !state.keys.contains(keycode));
        Ok(has_foreign_key || button_bits.count_ones() as usize > state.buttons.codes().count())
    }

    /// Calls `send_input` with the recovery process armed. It stays armed while anything is pressed or remapped.
    fn run_with_recovery(&self, send_input: impl FnOnce() -> Result<()>) -> Result<()> {
        let create_task = || RecoveryTask::X11Input(self.server.endpoint.clone());
        let _registration = create_task().register();
        let result = send_input();
        // The round trip confirms that the server has processed the releases.
        let is_released =
            self.state.lock().is_empty() && self.server.run_with_default_timeout(Connection::round_trip).is_ok();
        *self.recovery.lock() = (!is_released).then(|| create_task().register());
        result
    }

    /// Returns once the app has processed the keys sent so far and the current keymap.
    fn wait_for_app(&self, window: &Window, deadline: &Deadline) -> Result<()> {
        if !self.changes.ping(window, deadline)? {
            deadline.sleep(FALLBACK_SYNC_DELAY)?;
            deadline
                .poll_until(APP_TIMEOUT, || Ok(window.pid.is_none_or(|pid| !process::is_busy(pid)).then_some(())))?;
        }
        Ok(())
    }

    /// Maps spare keycodes to `keysyms` and waits for the app to reload the keymap. Chromium drops an earlier key.
    fn remap_spare_keycodes(
        &self,
        x11: &Connection,
        window: &Window,
        keysyms: Vec<Keysym>,
        deadline: &Deadline,
    ) -> X11Result<()> {
        let mut state = self.state.lock();
        let original_keymap = match state.remapping.take() {
            Some(previous) => previous.original_keymap,
            None => self.read_keymap(x11)?,
        };
        state.apply_remapping(x11, Remapping { keysyms, original_keymap })?;
        drop(state);
        Ok(self.wait_for_app(window, deadline)?)
    }

    fn press_key(
        &self,
        x11: &Connection,
        window: &Window,
        key: Key,
        cached_keymap: &mut Option<Keymap>,
        deadline: &Deadline,
    ) -> X11Result<()> {
        let keymap = cached_keymap.take().map_or_else(|| self.read_keymap(x11), Ok)?;
        if let Some(combination) = keymap.find_combination(key) {
            self.state.lock().press_key(x11, key, &combination, keymap.locks)?;
            // A key that is not a character may have changed the lock state.
            *cached_keymap = matches!(key, Key::Char(_)).then_some(keymap);
            return Ok(());
        }
        let keysyms = [self.state.lock().remapped_keysyms(), &[to_keysym(key)]].concat();
        self.remap_spare_keycodes(x11, window, keysyms, deadline)?;
        let keymap = self.read_keymap(x11)?;
        let create_error = || ErrorCode::NotSupported.error(format!("the keyboard has no key {key}"));
        self.state.lock().press_key(x11, key, &keymap.find_combination(key).ok_or_else(create_error)?, keymap.locks)
    }

    fn inject_events(
        &self,
        x11: &Connection,
        window: &Window,
        events: &[InputEvent],
        has_sent: &mut bool,
        deadline: &Deadline,
    ) -> X11Result<()> {
        recover_abandoned_journal(x11)?;
        let mut cached_keymap = None;
        for &event in events {
            deadline.check()?;
            match event {
                InputEvent::Move(point) => {
                    let [left, top] = point.to_array().map(|value| value.clamp(0, i16::MAX.into()) as i16);
                    x11.xtest_fake_input(MOTION_NOTIFY_EVENT, 0, x11rb::CURRENT_TIME, x11.root, left, top, 0)?;
                }
                InputEvent::ButtonDown(button) => {
                    self.changes.reset_drop_status(deadline)?;
                    let button = find_physical_button(x11, to_button_number(button))?;
                    self.state.lock().press_button(x11, button)?;
                    *has_sent = true;
                    self.changes.wait_for_window_manager(deadline)?;
                }
                InputEvent::ButtonUp(button) => {
                    let button = find_physical_button(x11, to_button_number(button))?;
                    self.state.lock().release_button(x11, button)?;
                }
                InputEvent::Wheel { right, down } => {
                    for (notches, backward, forward) in [(down, 4, 5), (right, 6, 7)] {
                        let button = find_physical_button(x11, if notches < 0 { backward } else { forward })?;
                        for _ in 0..notches.unsigned_abs() {
                            deadline.check()?;
                            self.state.lock().press_button(x11, button)?;
                            self.state.lock().release_button(x11, button)?;
                            *has_sent = true;
                            self.changes.wait_for_window_manager(deadline)?;
                        }
                    }
                }
                InputEvent::KeyDown(key) => self.press_key(x11, window, key, &mut cached_keymap, deadline)?,
                InputEvent::KeyUp(key) => self.state.lock().release_key(x11, key)?,
            }
            *has_sent = true;
        }
        let is_remapping_unused = {
            let state = self.state.lock();
            state.remapping.is_some() && state.keys.is_empty()
        };
        if is_remapping_unused {
            let wait_result = self.wait_for_app(window, deadline);
            self.state.lock().restore_keymap(x11)?;
            wait_result?;
        }
        x11.round_trip()
    }
}

fn to_button_number(button: MouseButton) -> u8 {
    match button {
        MouseButton::Left => 1,
        MouseButton::Middle => 2,
        MouseButton::Right => 3,
    }
}

/// The physical button that is mapped to `logical_button`. A left-handed configuration swaps them.
fn find_physical_button(x11: &Connection, logical_button: u8) -> X11Result<u8> {
    let mapping = x11.get_pointer_mapping()?.reply()?.map;
    Ok(mapping.iter().position(|&mapped| mapped == logical_button).map_or(logical_button, |index| index as u8 + 1))
}

impl InputInjector for X11Input {
    fn check_reachable(&self, _: &Window, deadline: &Deadline) -> Result<()> {
        self.server.run(deadline, |x11| Ok(x11.xtest_get_version(2, 2)?.reply().map(drop)?))
    }

    fn send_events(&self, window: &Window, events: &[InputEvent], deadline: &Deadline) -> Result<()> {
        self.changes.reset_damage_filters();
        let mut has_sent = false;
        let result = self.run_with_recovery(|| {
            self.server.run(deadline, |x11| self.inject_events(x11, window, events, &mut has_sent, deadline))
        });
        result.map_err(|error| if has_sent { error.with_uncertain_delivery() } else { error })
    }

    fn type_text(&self, window: &Window, text: &str, mode: TextInputMode, deadline: &Deadline) -> Result<()> {
        self.changes.reset_damage_filters();
        self.run_with_recovery(|| typing::type_text(self, window, text, mode, deadline))
    }

    fn release_all(&self) {
        let mut state = self.state.lock();
        if state.is_empty() {
            return;
        }
        match self.server.run_with_default_timeout(|x11| state.release_all(x11).and_then(|()| x11.round_trip())) {
            Ok(()) => *self.recovery.lock() = None,
            Err(error) => tracing::warn!("cannot release pressed input: {error}"),
        }
    }

    fn get_pointer_position(&self, deadline: &Deadline) -> Result<ScreenPoint> {
        let pointer = self.server.run(deadline, |x11| Ok(x11.query_pointer(x11.root)?.reply()?))?;
        Ok(point2(pointer.root_x.into(), pointer.root_y.into()))
    }
}

impl Drop for X11Input {
    fn drop(&mut self) {
        self.release_all();
    }
}
