//! Menu paths: one native press where the closed menu can be read, otherwise one click for each level.

use std::sync::Arc;
use std::time::Duration;

use deskhand_core::text::quote_truncated;
use deskhand_core::{
    Error, ErrorCode, IndexedTree, InputEvent, NamedKey, NativeAction, Node, NodeState, ReadOptions, Result, Role,
    WindowKind, point2,
};
use deskhand_policy::Operation;

use crate::action::dispatcher::{InputStep, OperationPayload};
use crate::action::executor::ActionExecutor;
use crate::action::settle::{POPUP_TIMEOUT, REACTION_TIMEOUT, SettleOptions, wait_for_reaction};
use crate::api::Delivery;
use crate::desktop::WindowRef;
use crate::locator::{ResolvedTarget, SearchMatch, SearchOptions, SearchScope, SequenceState};
use crate::snapshot::WindowSnapshot;
use crate::tree::{ElementQuery, MatchQuality};

/// The most nested menus that are closed after a failure.
const MAX_OPEN_MENUS: usize = 8;
const REENTRY_PAUSE: Duration = Duration::from_millis(40);

impl ActionExecutor<'_> {
    pub(super) fn activate_menu_path(&mut self, target: &mut ResolvedTarget, path: &[String]) -> Result<SettleOptions> {
        let (window, query) = (target.window().clone(), ElementQuery::named(&path[0]));
        let mut entry = self.find_first_entry(target, &query)?;
        if let Some(mut item) = self.find_closed_menu_item(&entry, &path[1..])? {
            // An approval prompt closes an open menu, so it is shown before the menu opens.
            self.preauthorize(&mut item, Operation::Activate, None)?;
            // Apps enable their items as the menu opens, so the state of a closed menu's item may be out of date.
            let is_ready = !self.can_open_menu(&entry) || !item.node().is_some_and(|node| node.is(NodeState::Disabled));
            if is_ready && self.try_native_action(&mut item, Operation::Activate, NativeAction::Press)? {
                return Ok(SettleOptions::for_command(item.node()));
            }
        }
        self.click_through_menus(&window, &mut entry, &path[1..]).inspect_err(|_| self.close_menus(&window))?;
        Ok(SettleOptions::for_command(entry.node()))
    }

    /// The first level of a path: in the open menu, in the window, or in a menu bar that Alt reveals.
    fn find_first_entry(&mut self, target: &mut ResolvedTarget, query: &ElementQuery) -> Result<ResolvedTarget> {
        let (window, in_window) = (target.window().clone(), find_window_entry(&target.snapshot, query));
        if window.list_open_menus().next().is_some() {
            let exact = in_window.as_ref().is_some_and(|&(_, quality)| quality < MatchQuality::Substring);
            if let Some(item) =
                self.wait_for_menu_item(&window, &ElementQuery { exact, ..query.clone() }, Duration::ZERO)?
            {
                return Ok(item);
            }
        }
        let snapshot = target.snapshot.clone();
        // Thunderbird keeps the first menu of a bar that it has hidden again.
        let is_hidden_bar = |index| snapshot.node(index).role == Role::MenuBar && snapshot.subtree(index).len() <= 2;
        if in_window.is_none()
            && window.kind == WindowKind::Window
            && self.delivery != Delivery::Background
            && (0..snapshot.nodes().len()).any(is_hidden_bar)
        {
            self.run_setup(|executor| executor.press_chord(target, &NamedKey::Alt.into()))?;
            let after = wait_for_reaction(&self.reader, &snapshot, POPUP_TIMEOUT)?;
            let revealed = after.get(window.id()).unwrap_or(&snapshot);
            if let Some((entry, _)) = find_window_entry(revealed, query) {
                return Ok(entry);
            }
            let error = self.locator.create_not_found_error(revealed, query);
            self.run_setup(|executor| executor.press_chord(target, &NamedKey::Alt.into()))?;
            return Err(error);
        }
        in_window.map(|(entry, _)| entry).ok_or_else(|| self.locator.create_not_found_error(&snapshot, query))
    }

    fn can_open_menu(&self, entry: &ResolvedTarget) -> bool {
        self.delivery != Delivery::Background && !is_tray_item(entry)
    }

    /// Opens a menu, list or ribbon tab. That executes no command, so a failure after it is still `not_sent`.
    pub(super) fn open_popup(&mut self, entry: &mut ResolvedTarget) -> Result<()> {
        let tab = entry.node().filter(|node| node.role == Role::Tab);
        match tab.map(|tab| tab.is(NodeState::Selected)) {
            Some(true) => return Ok(()),
            Some(false) => self.run_setup(|executor| executor.press_control(entry))?,
            None => self.run_setup(|executor| executor.click_menu_item(entry))?,
        }
        wait_for_reaction(&self.reader, &entry.snapshot, POPUP_TIMEOUT).map(drop)
    }

    pub(super) fn click_menu_item(&mut self, item: &mut ResolvedTarget) -> Result<()> {
        // Under Wayland an item has no known position.
        let is_clickable = self.delivery != Delivery::Background && item.compute_click_point().is_some();
        if is_clickable { self.send_left_click(item) } else { self.press_control(item) }
    }

    /// Waits for an item in the innermost open menu, or else in the tree of `window`.
    pub(super) fn wait_for_menu_item(
        &self,
        window: &WindowRef,
        query: &ElementQuery,
        timeout: Duration,
    ) -> Result<Option<ResolvedTarget>> {
        let (window, options) =
            (self.windows.get_window(window.id())?, SearchOptions { query, scope: SearchScope::Menu, timeout });
        let mut painted_menu = None;
        let found = self.locator.search(&mut SequenceState::default(), &window, options, |snapshot, _| {
            if snapshot.window.kind == WindowKind::Menu && snapshot.nodes().iter().any(Node::is_visual) {
                painted_menu = Some(snapshot.clone());
            }
            let is_item = |node: &Node| {
                snapshot.window.kind == WindowKind::Menu || is_menu_entry(node) || node.role == Role::ListItem
            };
            let (indices, quality) = query.find_best_matches(&snapshot, is_item)?;
            let item = ResolvedTarget::at_control(snapshot.clone(), indices[0]);
            match quality < MatchQuality::Substring {
                true => Some(SearchMatch::Exact(item)),
                false => is_item(snapshot.node(indices[0])).then_some(SearchMatch::Approximate(item)),
            }
        })?;
        // An underlined mnemonic makes the fast OCR of a menu misread letters.
        let Some(menu) = painted_menu.filter(|_| found.is_none()) else { return Ok(found) };
        let (menu, indices) = self.locator.find_by_ocr(menu, query, true)?;
        Ok(indices.first().filter(|_| indices.len() == 1).map(|&index| ResolvedTarget::at_control(menu, index)))
    }

    /// Closes the menus that a failed action left open.
    pub(super) fn close_menus(&mut self, window: &WindowRef) {
        let close_all = |executor: &mut Self| -> Result<()> {
            for _ in 0..MAX_OPEN_MENUS {
                let open_count = executor.count_open_menus(window)?;
                if open_count == 0 || executor.delivery == Delivery::Background {
                    break;
                }
                executor.press_chord(
                    &mut ResolvedTarget::at_window(executor.reader.reread_visible(window)?),
                    &NamedKey::Escape.into(),
                )?;
                let has_closed = || Ok((executor.count_open_menus(window)? < open_count).then_some(()));
                if executor.call.deadline().poll_until(POPUP_TIMEOUT, has_closed)?.is_none() {
                    break;
                }
            }
            Ok(())
        };
        if let Err(error) = self.run_setup(close_all) {
            self.call.add_warning(format!("a menu may still be open: {error}"));
        }
    }

    /// Opens `entry` and each level of `path`, and clicks the last, which `entry` then denotes.
    fn click_through_menus(&mut self, window: &WindowRef, entry: &mut ResolvedTarget, path: &[String]) -> Result<()> {
        for name in path {
            self.open_popup(entry)?;
            let query = ElementQuery::named(name);
            let mut item = self.wait_for_menu_item(window, &query, REACTION_TIMEOUT)?;
            if item.is_none() {
                self.reenter_menu_item(entry);
                item = self.wait_for_menu_item(window, &query, POPUP_TIMEOUT)?;
            }
            // A button that has opened no menu may have run a command.
            if item.is_none()
                && entry.node().is_some_and(|node| node.role == Role::Button)
                && self.count_open_menus(window)? == 0
            {
                return Err(self.create_missing_item_error(window, &query).with_uncertain_delivery());
            }
            *entry = item.ok_or_else(|| self.create_missing_item_error(window, &query))?;
        }
        match (self.click_menu_item(entry), path) {
            // The item was found in its parent menu's tree just before its own popup opened.
            (Err(error), [_, .., last]) if error.code == ErrorCode::TargetObscured && !error.delivery_uncertain => {
                *entry = self.wait_for_menu_item(window, &ElementQuery::named(last), POPUP_TIMEOUT)?.ok_or(error)?;
                self.click_menu_item(entry)
            }
            (result, _) => result,
        }
    }

    /// The last item of `path` below `menu`, if the app exposes it while the menu is closed.
    fn find_closed_menu_item(&self, menu: &ResolvedTarget, path: &[String]) -> Result<Option<ResolvedTarget>> {
        let (Some(menu_index), Some(node)) = (menu.index, menu.node().filter(|node| is_menu_entry(node))) else {
            return Ok(None);
        };
        let read_menu = |node: &Node| {
            let options = ReadOptions { root: Some(node.key.clone()), offscreen: true, ..ReadOptions::default() };
            self.reader.trees.read(menu.window(), &options)
        };
        let mut subtree = read_menu(node)?;
        if subtree.nodes().is_empty() {
            return Ok(None);
        }
        let (mut current, mut chain) = (0, Vec::new());
        for (depth, name) in (0..).zip(path) {
            // A backend lists a submenu that is expensive to fill only in a read of that submenu.
            if current > 0 && subtree.node(current).hidden_children > 0 {
                (subtree, current) = (read_menu(subtree.node(current))?, 0);
                if subtree.nodes().is_empty() {
                    return Ok(None);
                }
            }
            let query = ElementQuery::named(name);
            current = match find_direct_entries(&subtree, current, &query)[..] {
                [entry] => entry,
                [] if is_tray_item(menu) || (!self.can_open_menu(menu) && subtree.nodes().len() > 2) => {
                    return Err(self.locator.create_not_found_error(&subtree, &query));
                }
                [] => return Ok(None),
                ref several => {
                    let error = ErrorCode::AmbiguousTarget.error(format!(
                        "{} menu items match {}",
                        several.len(),
                        quote_truncated(name, 80)
                    ));
                    return Err(self.locator.attach_candidates(
                        &subtree,
                        several,
                        error.with_hint("Give more of its name."),
                    ));
                }
            };
            chain.push(Node { depth, ..subtree.node(current).clone() });
        }
        let snapshot = self.reader.trees.insert_subtree(&menu.snapshot, menu_index, chain);
        let item = Some(subtree.node(current)).filter(|item| item.role == Role::MenuItem);
        Ok(item
            .and_then(|item| snapshot.find_index(&item.key))
            .map(|index| ResolvedTarget::at_control(snapshot.clone(), index)))
    }

    /// GTK 4 opens a submenu as the pointer arrives, and the click that follows can close it again. A move reopens it.
    fn reenter_menu_item(&mut self, entry: &mut ResolvedTarget) {
        let is_in_popup = entry.window().kind == WindowKind::Menu && self.delivery != Delivery::Background;
        if let (true, Ok(point)) = (is_in_popup, entry.compute_screen_point()) {
            // The first move only counts as entering the menu again.
            let [first, second] =
                [2, 4].map(|offset| InputStep::Event(InputEvent::Move(point2(point.x + offset, point.y))));
            let payload = OperationPayload::Pointer(vec![first, InputStep::Pause(REENTRY_PAUSE), second]);
            // This fails if the submenu has replaced the entry.
            self.execute_setup_operation(entry, Operation::Point, &payload).ok();
        }
    }

    pub(super) fn create_missing_item_error(&self, window: &WindowRef, query: &ElementQuery) -> Error {
        let menu = self
            .windows
            .get_window(window.id())
            .ok()
            .and_then(|window| self.reader.read_visible(&window.list_open_menus().next()?).ok());
        let entries = menu.iter().flat_map(|menu| menu.nodes()).filter(|node| {
            (is_menu_entry(node) || (node.is_visual() && node.role == Role::Text)) && !node.name.is_empty()
        });
        let names: Vec<String> = entries.take(40).map(|node| quote_truncated(&node.name, 40)).collect();
        let error = ErrorCode::ElementNotFound.error(format!("the menu has no {query}"));
        if names.is_empty() { error } else { error.with_hint(format!("It has: {}.", names.join(", "))) }
    }

    /// A number that is zero with no open menu, and that falls as each one closes.
    fn count_open_menus(&self, window: &WindowRef) -> Result<usize> {
        let window = self.windows.get_window(window.id())?;
        // Under Wayland a menu is not a window. It appears only as items that have no bounds.
        let is_in_open_menu =
            |node: &&Node| is_menu_entry(node) && node.bounds.is_none() && !node.is(NodeState::Offscreen);
        match window.list_open_menus().count() {
            0 => Ok(self.reader.read_visible(&window)?.nodes().iter().filter(is_in_open_menu).count()),
            count => Ok(count),
        }
    }
}

/// The menu or ribbon tab that matches `query`. Any other control needs its whole name, as it may run a command.
fn find_window_entry(snapshot: &Arc<WindowSnapshot>, query: &ElementQuery) -> Option<(ResolvedTarget, MatchQuality)> {
    let opens_menu = |node: &Node| is_menu_entry(node) || node.role == Role::Tab;
    let (indices, quality) = query.find_best_matches(snapshot, opens_menu)?;
    let node = snapshot.node(indices[0]);
    // OCR may join the names of a menu bar into one line, and a tray icon's name has its app's too.
    let is_entry = quality < MatchQuality::Substring
        || opens_menu(node)
        || node.is_visual()
        || snapshot.window.kind == WindowKind::Shell;
    is_entry.then(|| (ResolvedTarget::at_control(snapshot.clone(), indices[0]), quality))
}

/// Whether `entry` is a tray icon without a position. A press on it activates its app, and does not open its menu.
fn is_tray_item(entry: &ResolvedTarget) -> bool {
    entry.window().kind == WindowKind::Shell && entry.node().is_some_and(|node| node.bounds.is_none())
}

fn is_menu_entry(node: &Node) -> bool {
    matches!(node.role, Role::Menu | Role::MenuItem)
}

/// The best matches among the entries of the node at `menu`, excluding those of its submenus.
fn find_direct_entries(tree: &IndexedTree, menu: usize, query: &ElementQuery) -> Vec<usize> {
    let is_named_entry = |index: &usize| is_menu_entry(tree.node(*index)) && !tree.node(*index).name.is_empty();
    let mut matches = query.find_matches(tree, menu + 1..tree.subtree(menu).end);
    matches.retain(|(index, _)| {
        let mut submenus = tree.ancestors(*index).take_while(|&ancestor| ancestor != menu).filter(is_named_entry);
        // Some toolkits wrap a submenu's items in a popup that repeats its name.
        is_named_entry(index)
            && submenus.all(|submenu| tree.node(submenu).name == tree.node(menu).name)
            && !query.is_negated_by(&tree.node(*index).name)
    });
    let best = matches.iter().map(|&(_, quality)| quality).min();
    matches.into_iter().filter(|&(_, quality)| Some(quality) == best).map(|(index, _)| index).collect()
}
