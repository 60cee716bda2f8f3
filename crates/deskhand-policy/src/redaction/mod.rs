//! Removing passwords and blocked panes from a tree.

mod pane;
mod password;
mod password_registry;
mod tray;
mod visual_password;

use deskhand_core::{IndexedTree, Tree, Window, WindowRect};
pub use pane::may_have_blocked_panes;
use parking_lot::Mutex;
pub use password_registry::PasswordRegistry;

use crate::rules::window::WindowRules;

pub struct RedactedTree {
    pub tree: IndexedTree,
    /// The areas to black out in a screenshot of the window.
    pub blocked_areas: Vec<WindowRect>,
}

pub fn redact_tree(
    rules: WindowRules,
    registry: &Mutex<PasswordRegistry>,
    window: &Window,
    mut tree: Tree,
) -> RedactedTree {
    tray::redact_tray_menus(rules, window, &mut tree);
    let mut blocked_areas = pane::redact_panes(rules, window, &mut tree);
    let mut tree = IndexedTree::new(tree);
    let mut registry = registry.lock();
    visual_password::mark_visual_fields(rules.labels, &mut registry, window, &mut tree);
    blocked_areas.extend(password::redact_passwords(rules.labels, &mut registry, window, &mut tree));
    RedactedTree { tree, blocked_areas }
}
