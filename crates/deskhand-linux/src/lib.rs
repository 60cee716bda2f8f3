//! Deskhand's Linux backend: AT-SPI, X11, Wayland and isolated desktops.
#![cfg(target_os = "linux")]

mod accessibility_setup;
pub mod atspi;
mod clipboard_formats;
mod dbus;
mod desktop_entry;
mod helper_process;
mod isolated;
mod launcher;
mod platform;
mod process;
mod recovery;
mod self_test;
mod tray;
mod wayland;
mod x11;

pub use accessibility_setup::enable_accessibility_permanently;
pub use isolated::HeadlessDesktop;
pub use platform::run;
pub use self_test::run_self_test_window;
