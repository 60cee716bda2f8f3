//! The windows and displays of an X server. Requests are pipelined: each batch is sent before any reply is read.

use std::collections::HashMap;
use std::sync::Arc;

use deskhand_core::*;
use x11rb::connection::RequestConnection as _;
use x11rb::protocol::randr::ConnectionExt as _;
use x11rb::protocol::res::{self, ClientIdMask, ClientIdSpec, ConnectionExt as _};
use x11rb::protocol::xproto::{self, AtomEnum, ConnectionExt as _, MapState, WindowClass};

use super::atoms::Atoms;
use super::change_monitor::X11ChangeMonitor;
use super::connection::{Connection, PropertyCookie, X11Result, ignore_request_error, parse_u32_reply};
use super::shared_connection::SharedConnection;
use super::{commands, stacking_order};
use crate::process;

pub struct X11WindowManager {
    pub server: Arc<SharedConnection>,
    pub changes: Arc<X11ChangeMonitor>,
}

impl WindowManager for X11WindowManager {
    fn list_windows(&self, deadline: &Deadline) -> Result<Vec<Window>> {
        self.server.run(deadline, list_windows)
    }

    fn find_window_at(&self, point: ScreenPoint, deadline: &Deadline) -> Result<Option<WindowKey>> {
        let Some(point) = point.try_cast::<i16>() else { return Ok(None) };
        self.server.run(deadline, |x11| {
            // A window can extend beyond the displays, but the server would clamp the pointer to another point.
            if !list_displays(x11)?.iter().any(|display| display.bounds.contains(point.cast())) {
                return Ok(None);
            }
            // The server's hit test honors bounding and input shapes.
            let hit_window = x11.translate_coordinates(x11.root, x11.root, point.x, point.y)?.reply()?.child;
            let clients = x11.read_u32_property(x11.root, x11.atoms._NET_CLIENT_LIST)?;
            let client = x11
                .find_frames(&clients)?
                .into_iter()
                .position(|frame| frame == hit_window)
                .map(|index| clients[index]);
            Ok((hit_window != 0).then(|| WindowKey(client.unwrap_or(hit_window).into())))
        })
    }

    fn list_displays(&self, deadline: &Deadline) -> Result<Vec<Display>> {
        self.server.run(deadline, list_displays)
    }

    fn preserve_stacking_order(&self, window: &Window, deadline: &Deadline) -> Result<StackingOrderGuard> {
        stacking_order::preserve_stacking_order(&self.server, &self.changes, window, deadline)
    }

    fn send_window_command(&self, window: &Window, command: WindowCommand, deadline: &Deadline) -> Result<()> {
        self.server.run(deadline, |x11| commands::send_command(x11, window, command))
    }
}

pub fn get_xid(window: &Window) -> xproto::Window {
    window.key.0 as u32
}

#[derive(Clone, Copy)]
struct WindowCandidate {
    id: xproto::Window,
    /// Whether it is override-redirect, as menus are.
    is_popup: bool,
    focused: bool,
}

pub fn list_windows(x11: &Connection) -> X11Result<Vec<Window>> {
    let screen = x11.get_screen_area()?;
    let pending = list_candidates(x11)?
        .into_iter()
        .map(|candidate| request_window_info(x11, candidate, screen))
        .collect::<X11Result<Vec<_>>>()?;
    let mut windows =
        pending.into_iter().filter_map(|read_replies| read_replies().transpose()).collect::<X11Result<Vec<_>>>()?;
    windows.sort_by_key(|window| window.minimized);
    assign_popup_owners(&mut windows);
    Ok(windows)
}

/// Describes a window that the window manager does not list. `None` if it no longer exists.
pub fn read_window(x11: &Connection, id: xproto::Window) -> X11Result<Option<Window>> {
    request_window_info(x11, WindowCandidate { id, is_popup: false, focused: false }, x11.get_screen_area()?)?()
}

/// Front to back, in the server's stacking order.
fn list_candidates(x11: &Connection) -> X11Result<Vec<WindowCandidate>> {
    let manager = x11.request_property(x11.root, x11.atoms._NET_SUPPORTING_WM_CHECK)?;
    let clients = x11.request_property(x11.root, x11.atoms._NET_CLIENT_LIST)?;
    let stack = x11.query_tree(x11.root)?.reply()?.children;
    let (has_window_manager, clients) = (!parse_u32_reply(manager)?.is_empty(), parse_u32_reply(clients)?);
    let attributes = stack.iter().map(|&top| x11.get_window_attributes(top)).collect::<Result<Vec<_>, _>>()?;
    let mut clients_by_frame: HashMap<u32, Vec<u32>> = HashMap::new();
    for (frame, &client) in x11.find_frames(&clients)?.into_iter().zip(&clients) {
        clients_by_frame.entry(frame).or_default().push(client);
    }
    let focus = x11.find_focused_frame()?;
    let mut candidates = Vec::new();
    for (top, attributes) in stack.into_iter().zip(attributes).rev() {
        let Some(attributes) = ignore_request_error(attributes.reply())? else { continue };
        let is_viewable = attributes.map_state == MapState::VIEWABLE && attributes.class == WindowClass::INPUT_OUTPUT;
        if let Some(clients) = clients_by_frame.remove(&top) {
            candidates.extend(clients.into_iter().map(|id| WindowCandidate {
                id,
                is_popup: false,
                focused: top == focus,
            }));
        } else if is_viewable && (attributes.override_redirect || !has_window_manager) {
            candidates.push(WindowCandidate { id: top, is_popup: attributes.override_redirect, focused: top == focus });
        }
    }
    Ok(candidates)
}

/// Sends the requests for one window, and returns a closure that reads the replies.
fn request_window_info(
    x11: &Connection,
    candidate: WindowCandidate,
    screen: ScreenRect,
) -> X11Result<impl FnOnce() -> X11Result<Option<Window>>> {
    let (id, atoms) = (candidate.id, &x11.atoms);
    let attributes = x11.get_window_attributes(id)?;
    let geometry = x11.get_geometry(id)?;
    let origin = x11.translate_coordinates(id, x11.root, 0, 0)?;
    let overlay_marker = x11.request_property(id, atoms._DESKHAND_INDICATOR)?;
    let types = x11.request_property(id, atoms._NET_WM_WINDOW_TYPE)?;
    let states = x11.request_property(id, atoms._NET_WM_STATE)?;
    let frame = x11.request_property(id, atoms._NET_FRAME_EXTENTS)?;
    let owner = x11.request_property(id, AtomEnum::WM_TRANSIENT_FOR)?;
    let title = x11.request_property(id, atoms._NET_WM_NAME)?;
    let legacy_title = x11.request_property(id, AtomEnum::WM_NAME)?;
    let class = x11.request_property(id, AtomEnum::WM_CLASS)?;
    let claimed_pid = x11.request_property(id, atoms._NET_WM_PID)?;
    // The server reports the socket's peer process. `_NET_WM_PID` of a sandboxed app is from another PID namespace.
    let client = [ClientIdSpec { client: id, mask: ClientIdMask::LOCAL_CLIENT_PID }];
    let socket_pid =
        x11.extension_information(res::X11_EXTENSION_NAME)?.map(|_| x11.res_query_client_ids(&client)).transpose()?;

    Ok(move || {
        let (Some(attributes), Some(geometry), Some(origin)) = (
            ignore_request_error(attributes.reply())?,
            ignore_request_error(geometry.reply())?,
            ignore_request_error(origin.reply())?,
        ) else {
            return Ok(None);
        };
        let bounds: ScreenRect =
            rect(origin.dst_x.into(), origin.dst_y.into(), geometry.width.into(), geometry.height.into());
        let (types, states) = (parse_u32_reply(types)?, parse_u32_reply(states)?);
        let is_invisible =
            bounds.area() <= 1 || !bounds.intersects(&screen) || types.contains(&atoms._NET_WM_WINDOW_TYPE_DND);
        if !parse_u32_reply(overlay_marker)?.is_empty() || candidate.is_popup && is_invisible {
            return Ok(None);
        }
        let socket_pid = socket_pid.map(|cookie| ignore_request_error(cookie.reply())).transpose()?.flatten();
        let socket_pid = socket_pid.and_then(|reply| reply.ids.first()?.value.first().copied()).filter(|&pid| pid > 0);
        let pid = socket_pid.or(parse_u32_reply(claimed_pid)?.first().copied());
        let executable = pid.and_then(process::find_executable);
        let class = parse_text_reply(class)?
            .split('\0')
            .take(2)
            .filter(|part| !part.is_empty())
            .last()
            .unwrap_or_default()
            .to_owned();
        let program = executable.as_ref().and_then(|path| path.file_name()).unwrap_or_default().to_string_lossy();
        let owner = parse_u32_reply(owner)?.first().copied().filter(|owner| ![0, x11.root, id].contains(owner));
        let default_kind = match candidate.is_popup {
            true if !bounds.contains_rect(&screen) => WindowKind::Menu,
            _ if owner.is_some() => WindowKind::Dialog,
            _ => WindowKind::Window,
        };
        let (title, legacy_title) = (parse_text_reply(title)?, parse_text_reply(legacy_title)?);
        let minimized = attributes.map_state != MapState::VIEWABLE || states.contains(&atoms._NET_WM_STATE_HIDDEN);
        Ok(Some(Window {
            key: WindowKey(id.into()),
            title: if title.is_empty() { legacy_title } else { title }.trim_end_matches('\0').to_owned(),
            app: derive_app_name(if class.is_empty() { &program } else { &class }),
            class,
            localized_app: None,
            pid,
            executable,
            kind: types
                .iter()
                .find_map(|&atom| classify_window_type(atoms, atom, candidate.is_popup))
                .unwrap_or(default_kind),
            position: Some(bounds.origin),
            size: bounds.size.cast_unit(),
            title_bar: parse_u32_reply(frame)?.get(2).map_or(0, |&top| top.min(1000) as i32),
            owner: owner.map(|owner| WindowKey(owner.into())),
            focused: candidate.focused && !minimized,
            minimized,
            maximized: states.contains(&atoms._NET_WM_STATE_MAXIMIZED_HORZ)
                && states.contains(&atoms._NET_WM_STATE_MAXIMIZED_VERT),
            // LibreOffice marks the popup of a drop-down list as modal, but its keys go through its owner.
            modal: states.contains(&atoms._NET_WM_STATE_MODAL) && !candidate.is_popup,
        }))
    })
}

fn classify_window_type(atoms: &Atoms, window_type: xproto::Atom, is_popup: bool) -> Option<WindowKind> {
    let kinds = [
        (atoms._NET_WM_WINDOW_TYPE_DESKTOP, WindowKind::Shell),
        (atoms._NET_WM_WINDOW_TYPE_DOCK, WindowKind::Shell),
        (atoms._NET_WM_WINDOW_TYPE_TOOLTIP, WindowKind::Tooltip),
        (atoms._NET_WM_WINDOW_TYPE_NOTIFICATION, WindowKind::Notification),
        (atoms._NET_WM_WINDOW_TYPE_SPLASH, WindowKind::Notification),
        (atoms._NET_WM_WINDOW_TYPE_COMBO, WindowKind::Menu),
        (atoms._NET_WM_WINDOW_TYPE_DROPDOWN_MENU, WindowKind::Menu),
        (atoms._NET_WM_WINDOW_TYPE_POPUP_MENU, WindowKind::Menu),
        (atoms._NET_WM_WINDOW_TYPE_DIALOG, if is_popup { WindowKind::Menu } else { WindowKind::Dialog }),
    ];
    kinds.into_iter().find(|&(atom, _)| atom == window_type).map(|(_, kind)| kind)
}

/// Many popups declare no owner, or an unlisted one. Their owner is then the app's focused or frontmost window.
fn assign_popup_owners(windows: &mut [Window]) {
    for index in 0..windows.len() {
        let window = &windows[index];
        let declared_owner = window.owner.filter(|&owner| windows.iter().any(|other| other.key == owner));
        let is_popup = matches!(window.kind, WindowKind::Menu | WindowKind::Tooltip);
        let can_own =
            |other: &&Window| matches!(other.kind, WindowKind::Window | WindowKind::Dialog | WindowKind::Shell);
        let siblings = windows.iter().filter(|other| is_popup && other.pid.is_some() && other.pid == window.pid);
        windows[index].owner =
            declared_owner.or(siblings.filter(can_own).min_by_key(|other| !other.focused).map(|other| other.key));
    }
}

/// `Mousepad` and `org.xfce.Mousepad` are both `mousepad`.
pub fn derive_app_name(class: &str) -> String {
    let parts: Vec<&str> = class.split('.').collect();
    match parts[..] {
        [_, .., name, "desktop"] if parts.len() > 2 => name,
        [_, _, .., name] if name.starts_with(char::is_alphabetic) => name,
        _ => class,
    }
    .to_lowercase()
}

/// Decodes a `STRING` property. It is specified as Latin-1, but many apps store UTF-8.
pub fn decode_legacy_text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|error| error.as_bytes().iter().map(|&byte| char::from(byte)).collect())
}

fn parse_text_reply(cookie: PropertyCookie<'_>) -> X11Result<String> {
    let decode = |reply: xproto::GetPropertyReply| match reply.type_ == u32::from(AtomEnum::STRING) {
        true => decode_legacy_text(reply.value),
        false => String::from_utf8_lossy(&reply.value).into_owned(),
    };
    Ok(ignore_request_error(cookie.reply())?.map(decode).unwrap_or_default())
}

fn list_displays(x11: &Connection) -> X11Result<Vec<Display>> {
    let resources = parse_text_reply(x11.request_property(x11.root, AtomEnum::RESOURCE_MANAGER)?)?;
    let dpi = resources.lines().find_map(|line| line.strip_prefix("Xft.dpi:")?.trim().parse::<f64>().ok());
    let scale = dpi.filter(|dpi| dpi.is_finite()).map_or(1.0, |dpi| (dpi / 96.0).clamp(1.0, 4.0));
    let display = |name, bounds| Display { name, bounds, pixel_ratio: 1.0, scale, primary: false };

    let monitors =
        x11.randr_get_monitors(x11.root, true).ok().map(|cookie| ignore_request_error(cookie.reply())).transpose()?;
    let mut monitors = monitors.flatten().map(|reply| reply.monitors).unwrap_or_default();
    monitors.sort_by_key(|monitor| !monitor.primary);
    let mut displays = Vec::new();
    for monitor in monitors {
        let name = String::from_utf8_lossy(&x11.get_atom_name(monitor.name)?.reply()?.name).into_owned();
        displays
            .push(display(name, rect(monitor.x.into(), monitor.y.into(), monitor.width.into(), monitor.height.into())));
    }
    if displays.is_empty() {
        displays.push(display("screen".into(), x11.get_screen_area()?));
    }
    displays[0].primary = true;
    Ok(displays)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn app_name_is_derived_from_window_class() {
        for (class, expected) in [
            ("Mousepad", "mousepad"),
            ("org.xfce.Mousepad", "mousepad"),
            ("org.telegram.desktop", "telegram"),
            ("Gimp-2.10.3", "gimp-2.10.3"),
            ("form.py", "form.py"),
        ] {
            assert_eq!(derive_app_name(class), expected);
        }
    }
}
