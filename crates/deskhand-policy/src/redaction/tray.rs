//! Tray icons whose menus run commands of a blocked app, although they are part of the panel's window.

use deskhand_core::{NodeState, Role, Tree, Window, WindowKind};

use crate::matching::app::AppIdentity;
use crate::rules::window::WindowRules;

/// Disables each such icon and removes its menu. The `id` of an icon is the name of its app.
pub fn redact_tray_menus(rules: WindowRules, window: &Window, tree: &mut Tree) {
    let mut index = 0;
    while let Some(node) = tree.nodes.get(index).filter(|_| window.kind == WindowKind::Shell) {
        let app = node.id.as_deref().filter(|_| matches!(node.role, Role::Menu | Role::MenuItem));
        let app = app.map(|app| AppIdentity::from_names([app]));
        let reason = app.and_then(|app| rules.find_app_block_reason(&app).or(rules.find_allowlist_violation(&app)));
        if let Some(reason) = reason {
            tree.nodes.drain(index + 1..tree.subtree(index).end);
            let icon = &mut tree.nodes[index];
            (icon.name, icon.hidden_children) = (format!("blocked: {reason}"), 0);
            icon.states |= NodeState::Disabled;
        }
        index += 1;
    }
}
