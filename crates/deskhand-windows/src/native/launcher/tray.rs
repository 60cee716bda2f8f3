//! Restores an app that has hidden its window in the notification area. Starting such an app again can open a second
//! instance, as WeChat's does with its sign-in window.

use std::time::Duration;

use deskhand_backend::WatchdogHandle;
use deskhand_core::{Deadline, LaunchRequest, LaunchTarget, NativeAction, Result};
use windows::Win32::UI::WindowsAndMessaging::{GWL_EXSTYLE, WS_EX_TOOLWINDOW, WS_MINIMIZEBOX};

use crate::native::hwnd::Hwnd;
use crate::native::process::Process;
use crate::native::uia::{self, Element};
use crate::portable::launch::to_app_name;
use crate::portable::tray_icons::{ICON_HOST_CLASSES, is_icon_of_app, is_overflow_button, is_tray_icon};

const RESTORE_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_ICON_DEPTH: u32 = 8;

/// The main windows of the program `app`, visible or not.
pub fn list_main_windows(app: &str) -> Vec<Hwnd> {
    let mut windows = Hwnd::list_top_level();
    windows.retain(|window| {
        window.get_owner().is_none()
            && window.get_style() & WS_MINIMIZEBOX.0 != 0
            && window.get_long(GWL_EXSTYLE) & WS_EX_TOOLWINDOW.0 == 0
            && Process::open(window.get_pid())
                .and_then(|process| process.get_executable())
                .is_some_and(|path| to_app_name(&path.to_string_lossy()) == app)
    });
    windows
}

/// The buttons of the notification area.
#[derive(Default)]
struct TrayButtons {
    icons: Vec<Element>,
    overflow_button: Option<Element>,
}

impl TrayButtons {
    fn read_all() -> Self {
        let hosts =
            Hwnd::list_top_level().into_iter().filter(|host| ICON_HOST_CLASSES.contains(&host.get_class().as_str()));
        let mut buttons = Self::default();
        hosts.filter_map(|host| uia::get_window_element(host).ok()).for_each(|host| buttons.collect_below(&host, 0));
        buttons
    }

    fn collect_below(&mut self, parent: &Element, depth: u32) {
        for child in parent.list_children().unwrap_or_default() {
            if is_tray_icon(&child.properties, &parent.properties) {
                self.icons.push(child);
            } else if is_overflow_button(&child.properties) {
                self.overflow_button = Some(child);
            } else if depth < MAX_ICON_DEPTH && !child.properties.is_leaf() {
                self.collect_below(&child, depth + 1);
            }
        }
    }

    /// The icon whose tooltip starts with one of `app_names`, unless there are several.
    fn find_icon(&self, app_names: &[String]) -> Option<Element> {
        let mut icons = self.icons.iter().filter(|icon| is_icon_of_app(&icon.properties.name, app_names));
        icons.next().filter(|_| icons.next().is_none()).cloned()
    }
}

fn invoke_button(button: &Element, watchdog: &WatchdogHandle) -> Result<()> {
    button.perform_action(&NativeAction::Named("invoke".into()), true, watchdog)
}

/// Opens the overflow area if the icon is not shown, and closes it again unless the icon is there.
fn reveal_icon(app_names: &[String], watchdog: &WatchdogHandle, deadline: &Deadline) -> Result<Option<Element>> {
    let shown = TrayButtons::read_all();
    let (None, Some(button)) = (shown.find_icon(app_names), &shown.overflow_button) else {
        return Ok(shown.find_icon(app_names));
    };
    // With `AutoSetFocus` off, the button opens nothing unless it has the focus.
    button.perform_action(&NativeAction::Focus, true, watchdog).ok();
    invoke_button(button, watchdog)?;
    let read_opened = || {
        watchdog.report_progress()?;
        Ok(Some(TrayButtons::read_all()).filter(|opened| opened.icons.len() > shown.icons.len()))
    };
    let icon = deadline.poll_until(RESTORE_TIMEOUT, read_opened)?.and_then(|opened| opened.find_icon(app_names));
    if icon.is_none() {
        invoke_button(button, watchdog)?;
    }
    Ok(icon)
}

/// If the requested app is running with only hidden windows, invokes its icon. Returns its pid once a window shows.
pub fn restore_app(request: &LaunchRequest, watchdog: &WatchdogHandle, deadline: &Deadline) -> Result<Option<u32>> {
    let (program, display_name) = match &request.program {
        _ if request.open.is_some() || !request.args.is_empty() || request.background => return Ok(None),
        LaunchTarget::Installed(app) => (app.executable.clone().unwrap_or_default(), app.name.as_str()),
        LaunchTarget::Command(command) => (command.into(), ""),
        LaunchTarget::DefaultHandler => return Ok(None),
    };
    let app = to_app_name(&program.to_string_lossy());
    let windows = list_main_windows(&app);
    let is_shell = |window: &Hwnd| Hwnd::get_shell().is_some_and(|shell| shell.get_pid() == window.get_pid());
    if windows.is_empty() || windows.iter().any(|window| window.is_visible() || is_shell(window)) {
        return Ok(None);
    }
    let names: Vec<_> =
        windows.iter().map(|window| window.get_title()).chain([app.clone(), display_name.into()]).collect();
    let Some(icon) = reveal_icon(&names, watchdog, deadline)? else { return Ok(None) };
    invoke_button(&icon, watchdog)?;
    let find_shown_window = || list_main_windows(&app).into_iter().find(|window| window.is_visible());
    deadline.poll_until(RESTORE_TIMEOUT, || Ok(find_shown_window().map(Hwnd::get_pid)))
}
