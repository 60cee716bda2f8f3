//! The X11 backend, for the user's desktop and for isolated desktops.

mod atoms;
mod capture;
mod change_monitor;
mod clipboard;
mod commands;
mod connection;
mod damage_filter;
mod drop_status;
mod input;
mod session;
mod shared_connection;
mod stacking_order;
mod tray_icons;
mod user_interface;
mod windows;

use std::sync::Arc;

use deskhand_core::{AppLauncher, Deadline, Desktop, Result, Window};

pub use self::change_monitor::X11ChangeMonitor;
pub use self::clipboard::{CLIPBOARD_OWNER_ARGUMENT, run_clipboard_owner};
pub use self::connection::{COOKIE_AUTH_NAME, Connection, Endpoint, X11Result};
pub use self::input::{recover_input, to_keysym};
use self::shared_connection::SharedConnection;

pub use self::windows::{decode_legacy_text, derive_app_name};
use crate::atspi::{Atspi, BusLocation};
use crate::dbus::SessionBus;
use crate::tray::TrayAccessibility;

/// For pinging the windows of an X server that is not the desktop itself, such as Xwayland.
pub fn connect_change_monitor(endpoint: Endpoint, deadline: &Deadline) -> Result<X11ChangeMonitor> {
    let server = Arc::new(SharedConnection::connect(endpoint, deadline)?);
    Ok(X11ChangeMonitor::new(server.clone(), Arc::new(capture::CompositeRedirect::new(server))))
}

/// `session_bus` is the address of the desktop's session bus, or `None` for that of this process.
pub fn connect(
    endpoint: Endpoint,
    session_bus: Option<String>,
    apps: Arc<dyn AppLauncher>,
    deadline: &Deadline,
) -> Result<Desktop> {
    let server = Arc::new(SharedConnection::connect(endpoint, deadline)?);
    let bus = Arc::new(SessionBus::new(session_bus.clone()));
    let accessibility = Arc::new(Atspi::new({
        let server = server.clone();
        move || {
            Ok(server
                .read_accessibility_bus_address()?
                .map_or(BusLocation::Session(session_bus.clone()), BusLocation::Accessibility))
        }
    }));
    let redirect = Arc::new(capture::CompositeRedirect::new(server.clone()));
    let changes = Arc::new(X11ChangeMonitor::new(server.clone(), redirect.clone()));
    let capture = Arc::new(capture::X11Capture::new(server.clone(), redirect));
    let input = Arc::new(input::X11Input::new(server.clone(), changes.clone(), bus.clone(), deadline)?);
    let session = session::X11Session {
        server: server.clone(),
        bus: bus.clone(),
        accessibility: accessibility.clone(),
        capture: capture.clone(),
    };
    let list_embedded_icons = {
        let server = server.clone();
        move |panel: &Window, deadline: &Deadline| {
            server.run(deadline, |x11| tray_icons::list_embedded_icons(x11, panel))
        }
    };
    let accessibility =
        Arc::new(TrayAccessibility { system: accessibility, bus, embedded_icons: Some(Box::new(list_embedded_icons)) });
    Ok(Desktop {
        session: Arc::new(session),
        windows: Arc::new(windows::X11WindowManager { server: server.clone(), changes: changes.clone() }),
        clipboard: Arc::new(clipboard::X11Clipboard(server.clone())),
        user_interface: Arc::new(user_interface::X11UserInterface::new(server, input.clone())),
        accessibility,
        input,
        capture,
        changes,
        apps,
    })
}
