//! Tray icons of the XEmbed protocol: windows of other clients inside those of the system tray's manager.

use deskhand_core::Window;
use x11rb::connection::Connection as _;
use x11rb::protocol::xproto::ConnectionExt as _;

use super::connection::{Connection, X11Result, ignore_request_error};
use super::windows::{get_xid, read_window};

/// A panel may run its tray in another process, whose window it embeds in turn.
const MAX_DEPTH: usize = 8;

pub fn list_embedded_icons(x11: &Connection, panel: &Window) -> X11Result<Vec<Window>> {
    let selection = x11.intern_atom(false, format!("_NET_SYSTEM_TRAY_S{}", x11.screen).as_bytes())?.reply()?.atom;
    let manager = x11.get_selection_owner(selection)?.reply()?.owner;
    if manager == x11rb::NONE {
        return Ok(Vec::new());
    }
    // The bits outside the mask identify the client that created a window.
    let is_of_manager = |window: u32| (window ^ manager) & !x11.setup().resource_id_mask == 0;
    let (mut icons, mut parents) = (Vec::new(), vec![get_xid(panel)]);
    for _ in 0..MAX_DEPTH {
        let cookies = parents.iter().map(|&parent| x11.query_tree(parent)).collect::<Result<Vec<_>, _>>()?;
        for (parent, cookie) in std::mem::take(&mut parents).into_iter().zip(cookies) {
            for child in ignore_request_error(cookie.reply())?.into_iter().flat_map(|tree| tree.children) {
                match is_of_manager(parent) && !is_of_manager(child) {
                    true => icons.extend(read_window(x11, child)?.filter(|icon| !icon.minimized)),
                    false => parents.push(child),
                }
            }
        }
    }
    Ok(icons)
}
