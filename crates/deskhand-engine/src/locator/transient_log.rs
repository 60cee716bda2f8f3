//! The titles and messages that a window showed during a call, and no longer shows at its end.

use deskhand_core::text::quote_truncated;
use deskhand_core::{Node, NodeKey, Role};

use super::DesktopSnapshot;
use crate::api::WindowId;
use crate::snapshot::WindowSnapshot;
use crate::tree::{NodeChange, diff_trees};

/// More new texts at once are a new page or pane, and not a message.
const MAX_MESSAGE_NODES: usize = 4;
const MAX_LOGGED_ENTRIES: usize = 64;
const MAX_REPORTED_ENTRIES: usize = 4;

#[derive(PartialEq)]
struct Entry {
    window: WindowId,
    /// The node of a message. `None` for a title.
    key: Option<NodeKey>,
    text: String,
}

#[derive(Default)]
pub struct TransientLog(Vec<Entry>);

fn is_message(node: &Node) -> bool {
    matches!(node.role, Role::Text | Role::Alert | Role::StatusBar) && !node.is_visual() && !node.name.trim().is_empty()
}

impl TransientLog {
    /// Records the titles and messages that `sample` shows and `before` did not.
    pub fn record_sample(&mut self, before: &DesktopSnapshot, sample: &DesktopSnapshot) {
        for (previous, current) in sample.pair_with(before) {
            let (window, title) = (current.window.id(), &current.window.title);
            if *title != previous.window.title {
                self.add_entry(Entry { window, key: None, text: title.clone() });
            }
            let get_new_node = |change: NodeChange| match change {
                NodeChange::Removed(_) => None,
                NodeChange::Changed { before, after } if previous.node(before).name == current.node(after).name => None,
                change => Some(current.node(change.index())).filter(|node| is_message(node)),
            };
            let messages: Vec<&Node> = diff_trees(previous, current).into_iter().filter_map(get_new_node).collect();
            for node in messages.iter().filter(|_| messages.len() <= MAX_MESSAGE_NODES) {
                self.add_entry(Entry { window, key: Some(node.key.clone()), text: node.name.clone() });
            }
        }
    }

    fn add_entry(&mut self, entry: Entry) {
        if !self.0.contains(&entry) {
            self.0.push(entry);
        }
        self.0.drain(..self.0.len().saturating_sub(MAX_LOGGED_ENTRIES));
    }

    /// A phrase for each of the last entries that neither `before` nor `after` shows. A counter, or plain text
    /// that has only been updated again, is no evidence.
    pub fn describe_vanished(&self, before: &DesktopSnapshot, after: &DesktopSnapshot) -> Vec<String> {
        let describe = |Entry { window, key, text }: &Entry| {
            let (previous, current) = (before.get(*window)?, after.get(*window)?);
            let Some(key) = key else {
                let is_hidden = previous.window.title == current.window.title && *text != current.window.title;
                return is_hidden.then(|| format!("{window} was titled {}", quote_truncated(text, 120)));
            };
            let strip_digits = |text: &str| text.replace(char::is_numeric, "");
            let is_shown = |snapshot: &WindowSnapshot| {
                snapshot.nodes().iter().any(|node| is_message(node) && strip_digits(&node.name) == strip_digits(text))
            };
            let is_withdrawn =
                current.find_index(key).map(|index| current.node(index)).is_none_or(|Node { role, name, .. }| {
                    *role != Role::Text
                        || name.trim().is_empty()
                        || previous.find_index(key).is_some_and(|index| previous.node(index).name == *name)
                });
            (is_withdrawn && !is_shown(previous) && !is_shown(current))
                .then(|| format!("{window} showed {}", quote_truncated(text, 160)))
        };
        let mut phrases: Vec<String> = self.0.iter().filter_map(describe).collect();
        phrases.dedup();
        phrases.split_off(phrases.len().saturating_sub(MAX_REPORTED_ENTRIES))
    }
}
