//! The Wayland backend. Each capability uses the best mechanism that the compositor supports, or reports why it has
//! none.
//!
//! Sway provides virtual input devices and screencopy; GNOME and KDE provide input and capture through the portal. If
//! the compositor does not report window positions, windows are listed through AT-SPI, and pointer input and
//! screenshots are unavailable.

mod capture;
mod clipboard;
mod compositor;
mod connection;
mod input;
mod keymap;
mod overlay;
mod text_fallback;
mod user_interface;
mod virtual_input;

mod portal;
mod screencopy;

mod session;
mod windows;

use std::path::Path;
use std::sync::Arc;

use deskhand_core::*;

pub use self::clipboard::{CLIPBOARD_OWNER_ARGUMENT, run_clipboard_owner};
use self::compositor::Compositor;
pub use self::compositor::{install_extension, recover_stop_binding};
use self::connection::WaylandConnection;
pub use self::connection::find_compositor_socket;
pub use self::virtual_input::recover_virtual_input;
use crate::atspi::{Atspi, BusLocation};
use crate::dbus::SessionBus;
use crate::launcher::{LinuxLauncher, LocalSpawner};
use crate::tray::TrayAccessibility;

pub fn connect(socket: &Path, state_directory: &Path, deadline: &Deadline) -> Result<Desktop> {
    let wayland = WaylandConnection::open(socket, deadline)?;
    let compositor = Compositor::find(socket, wayland.compositor_pid, deadline).map(Arc::new);
    let accessibility = Arc::new(Atspi::new(|| Ok(BusLocation::Session(None))).without_global_coordinates());
    let bus = Arc::new(SessionBus::new(None));
    let windows = Arc::new(windows::WaylandWindowManager::new(compositor.clone(), accessibility.clone(), socket));
    let overlay = Arc::new(overlay::WaylandOverlay::new(socket));
    let user_interface = Arc::new(user_interface::WaylandUserInterface::new(compositor.clone(), overlay.clone()));
    let portal_scope = match compositor.as_deref() {
        None => portal::SessionScope::Keyboard,
        Some(Compositor::KWin(_)) => {
            let displays = windows.list_displays(deadline)?;
            portal::SessionScope::choose_for_kwin(&Vec::from_iter(displays.iter().map(|display| display.bounds)))
        }
        Some(_) => portal::SessionScope::EachDisplay,
    };
    let portal =
        (!virtual_input::is_supported(&wayland)).then(|| Arc::new(portal::Portal::new(state_directory, portal_scope)));
    let transport = match &portal {
        Some(portal) => input::InputTransport::Portal(portal.clone()),
        None => input::InputTransport::VirtualInput(virtual_input::VirtualInput::new(socket).into()),
    };
    let clipboard = Arc::new(clipboard::WaylandClipboard::new(compositor));
    let input = Arc::new(input::WaylandInput::new(
        transport,
        windows.clone(),
        accessibility.clone(),
        user_interface.clone(),
        clipboard.clone(),
        bus.clone(),
    ));
    let capture = Arc::new(capture::WaylandCapture::new(socket, portal, windows.clone(), overlay));
    let session = session::WaylandSession {
        socket: socket.to_owned(),
        wayland: wayland.into(),
        bus: bus.clone(),
        windows: windows.clone(),
        accessibility: accessibility.clone(),
        capture: capture.clone(),
        clipboard: clipboard.clone(),
        input: input.clone(),
        user_interface: user_interface.clone(),
    };
    Ok(Desktop {
        session: Arc::new(session),
        clipboard,
        apps: Arc::new(LinuxLauncher(LocalSpawner::default())),
        changes: input.clone(),
        windows,
        accessibility: Arc::new(TrayAccessibility { system: accessibility, bus, embedded_icons: None }),
        input,
        capture,
        user_interface,
    })
}
