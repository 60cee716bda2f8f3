//! Detects that a web page has yet to react or is being replaced, so that no step acts on an outdated page.

use std::sync::Arc;
use std::time::Duration;

use deskhand_core::{ErrorCode, MouseButton, NamedKey, Node, NodeKey, NodeSource, NodeState, Result, Role, WindowKind};

use super::command::ActionCommand;
use super::executor::ActionExecutor;
use super::settle_detector::TEXT_IDLE_INTERVAL;
use crate::desktop::WindowRef;
use crate::locator::{DesktopSnapshot, ResolvedTarget};
use crate::snapshot::{TreeReader, WindowSnapshot};
use crate::tree::{NodeChange, diff_trees};

/// The navigation that a link is expected to start. Some browsers show no sign of one until the new page commits.
pub struct Navigation {
    document: NodeKey,
    url: String,
}

impl Navigation {
    /// `Some` if `command` follows a link to another page.
    pub fn predict(trees: &TreeReader, target: &ResolvedTarget, command: &ActionCommand) -> Option<Self> {
        let is_plain_click = matches!(command, ActionCommand::Click { button: MouseButton::Left, modifiers, .. } if modifiers.is_empty());
        let index = target.snapshot.find_owning_control(target.index.filter(|_| is_plain_click)?);
        let link = Some(target.snapshot.node(index)).filter(|node| node.role == Role::Link)?;
        let document = target.find_document()?;
        let destination = link.url.clone().or_else(|| trees.read_details(target.window(), &link.key).ok()?.node.url)?;
        let url = document.url.clone()?;
        let strip_fragment = |url: &str| url.split('#').next().map(str::to_owned);
        let is_page = ["http:", "https:", "file:"].iter().any(|scheme| destination.starts_with(scheme));
        (is_page && strip_fragment(&destination) != strip_fragment(&url))
            .then(|| Self { document: document.key.clone(), url })
    }

    /// Whether the link has had no effect yet: no new page, window, tab, download or change in the page.
    fn is_pending(&self, before: &DesktopSnapshot, after: &DesktopSnapshot) -> bool {
        let is_unchanged = |(previous, current): (&Arc<WindowSnapshot>, &Arc<WindowSnapshot>)| {
            let Some(document) = current.find_index(&self.document) else { return false };
            // A browser's status text is neither in the page nor interactive.
            let is_effect = |change: &NodeChange| match *change {
                NodeChange::Added(index) | NodeChange::Changed { after: index, .. } => {
                    let node = current.node(index);
                    current.subtree(document).contains(&index)
                        || node.is_interactive()
                        || node.source == NodeSource::Provider
                }
                NodeChange::Removed(index) => previous.node(index).is_interactive(),
            };
            current.node(document).url.as_ref() == Some(&self.url)
                && !diff_trees(previous, current).iter().any(is_effect)
        };
        after.pair_with(before).any(is_unchanged)
            && !after.list.list_missing_from(&before.list).iter().any(WindowRef::is_top_level)
    }
}

/// The reaction that a click or Return in a web page is expected to have in that page.
pub struct PageReaction {
    document: NodeKey,
    receiver: NodeKey,
}

impl PageReaction {
    pub fn predict(target: &ResolvedTarget, command: &ActionCommand) -> Option<Self> {
        let index = match command {
            ActionCommand::Click { .. } => target.index,
            ActionCommand::Key { chord, .. } if chord.key == NamedKey::Return.into() => {
                target.index.or(target.snapshot.tree.find_focused_index())
            }
            _ => None,
        }?;
        let ancestors = target.snapshot.ancestors(index).map(|index| target.snapshot.node(index));
        let document = ancestors.filter(|node| node.role == Role::Document && node.url.is_some()).last()?;
        Some(Self { document: document.key.clone(), receiver: target.snapshot.node(index).key.clone() })
    }

    /// Whether each change since `before` may have another cause. A browser retitles its tabs by itself, and a scroll to
    /// the receiver adds and removes nodes.
    pub fn is_pending(&self, before: &DesktopSnapshot, after: &DesktopSnapshot) -> bool {
        let lacks_reaction = |(previous, current): (&Arc<WindowSnapshot>, &Arc<WindowSnapshot>)| {
            let Some((old_document, document)) =
                previous.find_index(&self.document).zip(current.find_index(&self.document))
            else {
                return false;
            };
            let is_reaction = |change: &NodeChange| match *change {
                NodeChange::Added(index) | NodeChange::Changed { after: index, .. } => {
                    current.subtree(document).contains(&index)
                }
                NodeChange::Removed(index) => previous.subtree(old_document).contains(&index),
            };
            let [old_origin, origin] = [previous, current].map(|snapshot| {
                snapshot.find_index(&self.receiver).map(|index| snapshot.node(index).bounds.map(|bounds| bounds.origin))
            });
            let has_scrolled = old_origin.is_none() || (origin.is_some() && origin != old_origin);
            has_scrolled || !diff_trees(previous, current).iter().any(is_reaction)
        };
        after.pair_with(before).any(lacks_reaction)
            && after.list.list_missing_from(&before.list).iter().all(|opened| opened.kind == WindowKind::Tooltip)
    }
}

/// Whether a document has become busy since `before`, or the `expected` navigation has not committed.
pub fn is_navigating(expected: Option<&Navigation>, before: &DesktopSnapshot, after: &DesktopSnapshot) -> bool {
    let has_become_busy = after.pair_with(before).any(|(previous, current)| {
        let was_busy =
            |node: &Node| previous.find_index(&node.key).is_some_and(|index| is_busy_document(previous.node(index)));
        is_loading(current) && current.nodes().iter().any(|node| is_busy_document(node) && !was_busy(node))
    });
    has_become_busy || expected.is_some_and(|navigation| navigation.is_pending(before, after))
}

/// Whether a document in `snapshot` is loading. Chromium publishes the changes of such a page late.
pub fn is_loading(snapshot: &WindowSnapshot) -> bool {
    snapshot.nodes().iter().any(is_busy_document) && !has_browser_dialog(snapshot)
}

/// A question of the browser, such as whether to leave the page, suspends a navigation until it is answered.
fn has_browser_dialog(snapshot: &WindowSnapshot) -> bool {
    let ancestors = snapshot.tree.find_focused_index().into_iter().flat_map(|focus| snapshot.ancestors(focus));
    let roles = Vec::from_iter(ancestors.filter(|&index| index > 0).map(|index| snapshot.node(index).role));
    (roles.contains(&Role::Dialog) && !roles.contains(&Role::Document)) || snapshot.window.find_modal_dialog().is_some()
}

fn is_busy_document(node: &Node) -> bool {
    node.role == Role::Document && node.is(NodeState::Busy)
}

impl ActionExecutor<'_> {
    /// If the caller's last action left `window` navigating or consuming keys, waits for that to end.
    pub(super) fn wait_for_pending_work(&mut self, window: WindowRef) -> Result<WindowRef> {
        if self.lock_history().unsettled_window.take_if(|id| *id == window.id()).is_none() {
            return Ok(window);
        }
        self.sequence.clear_cache();
        let (deadline, mut previous) = (self.call.deadline(), None);
        let is_idle = || {
            deadline.sleep(if previous.is_some() { TEXT_IDLE_INTERVAL } else { Duration::ZERO })?;
            let snapshot = self.reader.reread_visible(&window)?;
            let focused = snapshot.tree.find_focused_index().map(|index| snapshot.node(index));
            let text = focused.map(|node| (node.value.clone(), node.value_length));
            let is_stable = previous.replace(text.clone()) == Some(text);
            Ok((is_stable && !is_loading(&snapshot)).then(|| snapshot.window.clone()))
        };
        deadline.poll_until(deadline.remaining() / 2, is_idle)?.ok_or_else(|| {
            ErrorCode::Timeout
                .error(format!("{} is still loading a page or processing earlier keys", window.id()))
                .with_hint("Wait for it, then observe.")
        })
    }
}
