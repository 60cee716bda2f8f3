//! The platform traits, implemented on a [`DesktopState`].

mod accessibility;
mod input;
mod launcher;
mod user_interface;
mod window_manager;

use std::sync::{Arc, Weak};
use std::time::Duration;

use deskhand_core::{
    Bitmap, CHECK_INTERVAL, CapabilityStatus, ChangeMonitor, Clipboard, ClipboardContent, Deadline, Desktop,
    DesktopSession, DropStatus, ErrorCode, ImageSize, Result, ScreenCapture, ScreenRect, Window, rect,
};
use parking_lot::{Mutex, MutexGuard};

use crate::{DesktopState, FakeClock, FakeWindow};

pub struct FakeDesktop {
    name: String,
    clock: Arc<FakeClock>,
    state: Mutex<DesktopState>,
    stop_key_callbacks: Mutex<Vec<Box<dyn Fn() + Send + Sync>>>,
    /// For the guards and dialogs that outlive a call.
    this: Weak<Self>,
}

impl FakeDesktop {
    pub(crate) fn new(name: &str, width: u32, height: u32, clock: Arc<FakeClock>) -> Arc<Self> {
        let mut state = DesktopState::default();
        state.screen = rect(0, 0, width as i32, height as i32);
        let (state, stop_key_callbacks) = (Mutex::new(state), Mutex::default());
        Arc::new_cyclic(|this| Self { name: name.into(), clock, state, stop_key_callbacks, this: this.clone() })
    }

    /// The state at the current simulated time. Drop the guard before calling the code under test.
    pub fn lock(&self) -> MutexGuard<'_, DesktopState> {
        let mut state = self.state.lock();
        state.advance_to(self.clock.get_elapsed());
        state
    }

    pub fn connect(self: &Arc<Self>) -> Desktop {
        Desktop {
            session: self.clone(),
            windows: self.clone(),
            accessibility: self.clone(),
            input: self.clone(),
            capture: self.clone(),
            changes: self.clone(),
            clipboard: self.clone(),
            apps: self.clone(),
            user_interface: self.clone(),
        }
    }

    /// Ends the desktop: its windows close, and connecting to it fails.
    pub fn stop(&self) {
        let mut state = self.lock();
        state.is_stopped = true;
        state.windows.clear();
    }

    /// Simulates a physical press of the stop key.
    pub fn press_stop_key(&self) {
        self.stop_key_callbacks.lock().iter().for_each(|callback| callback());
    }
}

fn get_window<'a>(state: &'a DesktopState, window: &Window) -> Result<&'a FakeWindow> {
    state.find_window(window.key).ok_or_else(|| ErrorCode::WindowNotFound.error("the window was closed"))
}

fn create_solid_bitmap(size: ImageSize, bgra: [u8; 4]) -> Bitmap {
    Bitmap { width: size.width as u32, height: size.height as u32, bgra: bgra.repeat(size.area() as usize) }
}

impl DesktopSession for FakeDesktop {
    fn get_identity(&self) -> String {
        format!("fake-{}", self.name)
    }

    fn is_connected(&self) -> bool {
        !self.lock().is_stopped
    }

    fn check_unlocked(&self, _: &Deadline) -> Result<()> {
        self.lock().lock_error.clone().map_or(Ok(()), Err)
    }

    fn probe_capabilities(&self, _: &Deadline) -> Vec<CapabilityStatus> {
        let names = ["windows", "tree", "capture", "input"];
        names.map(|name| CapabilityStatus { name: name.into(), result: Ok("fake".into()) }).into()
    }
}

impl ScreenCapture for FakeDesktop {
    fn capture_window(&self, window: &Window, _: &Deadline) -> Result<Bitmap> {
        let state = self.lock();
        let window = get_window(&state, window)?;
        if window.info.minimized || !window.is_capturable {
            return Err(ErrorCode::CaptureFailed.error("the window cannot be captured"));
        }
        Ok(create_solid_bitmap(window.info.size.cast_unit(), window.bgra))
    }

    fn capture_screen(&self, area: ScreenRect, _: &Deadline) -> Result<Bitmap> {
        let mut screen = create_solid_bitmap(area.size.cast_unit(), [0x40, 0x40, 0x40, 0xff]);
        for window in self.lock().windows.iter().rev().filter(|window| !window.info.minimized && window.bgra[3] > 0) {
            let bitmap = create_solid_bitmap(window.info.size.cast_unit(), window.bgra);
            let destination = window.info.position.unwrap_or_default() - area.origin.to_vector();
            screen.copy_region(&bitmap, bitmap.size().into(), destination.cast_unit());
        }
        Ok(screen)
    }
}

impl ChangeMonitor for FakeDesktop {
    fn wait_for_input_processed(&self, _: &Window, deadline: &Deadline) -> Result<()> {
        deadline.check()
    }

    fn get_drop_status(&self) -> DropStatus {
        self.lock().drop_status
    }

    /// The count covers the whole desktop.
    fn get_change_count(&self, _: &Window) -> Option<u64> {
        let state = self.lock();
        (!state.lacks_change_count).then_some(state.change_count)
    }

    fn wait_for_change(&self, window: &Window, known_count: u64, timeout: Duration, deadline: &Deadline) -> Result<()> {
        let end = deadline.now() + timeout;
        while deadline.now() < end && self.get_change_count(window).is_none_or(|count| count == known_count) {
            deadline.sleep((end - deadline.now()).min(CHECK_INTERVAL))?;
        }
        Ok(())
    }
}

impl Clipboard for FakeDesktop {
    fn read(&self, _: &Deadline) -> Result<ClipboardContent> {
        Ok(self.lock().clipboard.clone().unwrap_or(ClipboardContent::Empty))
    }

    fn create_backup(&self, deadline: &Deadline) -> Result<Option<ClipboardContent>> {
        let content = Clipboard::read(self, deadline)?;
        Ok(Some(content).filter(|content| !matches!(content, ClipboardContent::Concealed | ClipboardContent::Other(_))))
    }

    fn write(&self, content: &ClipboardContent, _: &Deadline) -> Result<()> {
        self.lock().clipboard = Some(content.clone());
        Ok(())
    }
}
