//! Menu paths in a web page, where a level opens on hover or on a click, and its entries may be plain links.

use std::time::Duration;

use deskhand_core::{Node, Result, Role};

use crate::action::executor::ActionExecutor;
use crate::action::settle::{POPUP_TIMEOUT, SettleOptions};
use crate::locator::ResolvedTarget;
use crate::tree::{ElementQuery, MatchQuality};

/// How long a submenu may take to open on hover. A click on its parent might be taken as the choice.
const HOVER_TIMEOUT: Duration = Duration::from_millis(800);

/// The entry of a page that is named `name`, unless the window has a menu or tab of its own with that name.
pub fn find_page_menu(window: &ResolvedTarget, name: &str) -> Option<ResolvedTarget> {
    let is_menu = |node: &Node| matches!(node.role, Role::Menu | Role::MenuItem | Role::Tab);
    let (indices, quality) = ElementQuery::named(name).find_best_matches(&window.snapshot, is_menu)?;
    let entry = ResolvedTarget::at_control(window.snapshot.clone(), indices[0]);
    let is_closed = window.window().list_open_menus().next().is_none();
    (quality < MatchQuality::Substring && entry.is_in_page() && is_closed && entry.node()?.role != Role::Tab)
        .then_some(entry)
}

impl ActionExecutor<'_> {
    /// Opens `entry` and each level of `path`, and clicks the last.
    pub(super) fn activate_page_menu_path(
        &mut self,
        mut entry: ResolvedTarget,
        path: &[String],
    ) -> Result<SettleOptions> {
        for name in path {
            let (query, closed) = (ElementQuery::named(name), entry.snapshot.clone());
            self.run_setup(|executor| executor.hover(&mut entry, None))?;
            let mut item = self.wait_for_submenu_item(&entry, &query, HOVER_TIMEOUT)?;
            if item.is_none() {
                self.run_setup(|executor| executor.click_menu_item(&mut entry))?;
                item = self.wait_for_submenu_item(&entry, &query, POPUP_TIMEOUT)?;
            }
            let Some(item) = item else {
                let snapshot = self.reader.reread_visible(entry.window())?;
                let error = self.locator.create_not_found_error(&snapshot, &query);
                // A click that has opened no menu may have been taken as a choice.
                let is_new_item = |node: &Node| node.is_interactive() && closed.find_index(&node.key).is_none();
                return Err(if snapshot.nodes().iter().any(is_new_item) {
                    error
                } else {
                    error.with_uncertain_delivery()
                });
            };
            entry = item;
        }
        self.click_menu_item(&mut entry)?;
        Ok(SettleOptions::for_command(entry.node()))
    }

    /// Waits for a match that has newly appeared, or that lies in the container of `entry`.
    fn wait_for_submenu_item(
        &self,
        entry: &ResolvedTarget,
        query: &ElementQuery,
        timeout: Duration,
    ) -> Result<Option<ResolvedTarget>> {
        self.call.deadline().poll_until(timeout, || {
            let snapshot = self.reader.reread_visible(entry.window())?;
            let parent = entry.node().and_then(|node| snapshot.parent(snapshot.find_index(&node.key)?));
            let container = parent
                .filter(|&parent| snapshot.node(parent).role == Role::ListItem)
                .map(|parent| snapshot.subtree(parent));
            let is_in_submenu = |index: usize, node: &Node| {
                entry.snapshot.find_index(&node.key).is_none()
                    || node.role == Role::MenuItem
                    || container.as_ref().is_some_and(|container| container.contains(&index))
            };
            let mut matches = query.find_matches(&snapshot, 0..snapshot.nodes().len());
            matches.retain(|&(index, _)| {
                let node = snapshot.node(index);
                is_in_submenu(index, node)
                    && !query.is_negated_by(&node.name)
                    && snapshot.compute_visible_bounds(index).is_some()
                    && snapshot.ancestors(index).any(|ancestor| snapshot.node(ancestor).role == Role::Document)
            });
            let best =
                matches.iter().min_by_key(|&&(index, quality)| (quality, !snapshot.node(index).is_interactive()));
            Ok(best.map(|&(index, _)| ResolvedTarget::at_control(snapshot.clone(), index)))
        })
    }
}
