//! Drop-down lists that a page builds itself. Their options exist only while they are open, anywhere in the page.

use std::collections::HashSet;
use std::time::Duration;

use deskhand_core::text::{normalize_for_matching, quote_truncated};
use deskhand_core::{ErrorCode, NamedKey, Node, NodeState, Result, Role, TextInputMode};

use super::require_node;
use crate::action::executor::ActionExecutor;
use crate::action::settle::POPUP_TIMEOUT;
use crate::locator::{ResolvedTarget, SearchMatch, SearchOptions, SearchPass, SearchScope, SequenceState};
use crate::snapshot::WindowSnapshot;
use crate::tree::{ElementQuery, MatchQuality, find_confirming_lines, is_hidden_input, retain_if_any_match};

/// A taller element around a hidden input is a code editor.
const MAX_CLOSED_HEIGHT: i32 = 48;
/// The most nodes from a label to its field.
const MAX_LABEL_DISTANCE: usize = 6;
/// The largest gap between a drop-down and its open list, which may hold a search field.
const MAX_LIST_GAP: i32 = 64;

/// The drop-down of a page that `target` is, labels or is a part of, unless it takes typed text.
pub fn find_drop_down(target: &ResolvedTarget) -> Option<ResolvedTarget> {
    let (snapshot, index) = (&target.snapshot, target.index.filter(|_| target.is_in_page())?);
    let drop_down = match target.accessible_node()?.role {
        Role::Text | Role::Group => {
            let following = (index + 1..snapshot.nodes().len()).take(MAX_LABEL_DISTANCE);
            let field = following
                .map(|next| (next, snapshot.node(next)))
                .find(|(_, node)| node.role.is_field() || is_arrow(node))?
                .0;
            find_opener(snapshot, field).filter(|&opener| is_label_of(snapshot, index, opener))?
        }
        _ => find_opener(snapshot, index)?,
    };
    Some(ResolvedTarget::at_control(snapshot.clone(), drop_down))
}

fn is_arrow(node: &Node) -> bool {
    node.role == Role::Text && ["▾", "▼", "⌄"].contains(&node.name.as_str())
}

/// The node that opens the list of `field`: its combo box, or the styled element around a hidden input or an arrow.
fn find_opener(snapshot: &WindowSnapshot, field: usize) -> Option<usize> {
    let is_writable =
        |node: &Node| node.accepts_text() && node.states.is_disjoint(NodeState::ReadOnly | NodeState::Disabled);
    let list_nodes = |index: usize| snapshot.nodes()[snapshot.subtree(index)].iter();
    let mut chain = [field].into_iter().chain(snapshot.ancestors(field).take(2));
    if let Some(combo_box) = chain.find(|&index| snapshot.node(index).role == Role::ComboBox) {
        return (!list_nodes(combo_box).any(is_writable)).then_some(combo_box);
    }
    snapshot.parent(field).filter(|&parent| {
        (is_hidden_input(snapshot, field) || is_arrow(snapshot.node(field)))
            && snapshot.node(parent).bounds.is_some_and(|bounds| bounds.height() <= MAX_CLOSED_HEIGHT)
            // An empty code editor shows no text either.
            && (!snapshot.node(field).is(NodeState::Multiline) || list_nodes(parent).any(|node| node.role == Role::Text))
    })
}

/// Whether the node at `label` lies in `opener`, or is the last text before it and lies beside or directly above it.
fn is_label_of(snapshot: &WindowSnapshot, label: usize, opener: usize) -> bool {
    let is_adjacent = snapshot.node(label).bounds.zip(snapshot.node(opener).bounds).is_some_and(|(text, field)| {
        (text.min_y() - field.height()..text.max_y() + text.height()).contains(&field.min_y())
    });
    let is_last_text = (snapshot.subtree(label).end..opener).all(|between| snapshot.node(between).name.is_empty());
    is_adjacent && is_last_text
}

impl ActionExecutor<'_> {
    /// Opens the list of `opener`, clicks `option`, and returns the name of that item.
    pub(super) fn select_in_drop_down(&mut self, opener: &mut ResolvedTarget, option: &str) -> Result<String> {
        if !require_node(opener)?.is(NodeState::Expanded) {
            self.open_popup(opener)?;
        }
        let query = ElementQuery::named(option);
        let mut item = self.wait_for_option(opener, &query)?;
        if item.is_none() && self.type_into_search_field(opener, option)? {
            item = self.wait_for_option(opener, &query)?;
        }
        let Some(mut item) = item else {
            self.close_page_popup(opener);
            let message = format!("the list has no single option {}", quote_truncated(option, 80));
            return Err(ErrorCode::ElementNotFound.error(message).with_hint("Click it to see its options."));
        };
        let name = require_node(&item)?.name;
        self.send_left_click(&mut item).map(|()| name)
    }

    /// Closes the list or calendar that `field` has opened.
    pub(super) fn close_page_popup(&mut self, field: &ResolvedTarget) {
        let result = self.reader.reread_visible(field.window()).and_then(|snapshot| {
            let mut window = ResolvedTarget::at_window(snapshot);
            self.run_setup(|executor| executor.press_chord(&mut window, &NamedKey::Escape.into()))
        });
        if let Err(error) = result {
            self.call.add_warning(format!("a popup may still be open: {error}"));
        }
    }

    /// A long list may load only the options that match its search field. Returns `false` if it has no such field.
    fn type_into_search_field(&mut self, opener: &ResolvedTarget, option: &str) -> Result<bool> {
        let snapshot = self.reader.reread_visible(opener.window())?;
        let own = snapshot.find_index(&require_node(opener)?.key);
        let field = snapshot.tree.find_focused_index().filter(|&index| {
            let node = snapshot.node(index);
            let is_part = opener.snapshot.find_index(&node.key).is_none()
                || own.is_some_and(|own| snapshot.subtree(own).contains(&index));
            is_part && node.is(NodeState::Editable) && node.value.as_deref() == Some("")
        });
        let Some(field) = field.filter(|_| !option.contains(char::is_control)) else { return Ok(false) };
        let field = ResolvedTarget::at_control(snapshot, field);
        self.run_setup(|executor| executor.send_text(&field, option, TextInputMode::Unicode, true)).map(|_| true)
    }

    /// Waits for a match in what has appeared since the snapshot of `opener`. Another list may show the same text.
    fn wait_for_option(&self, opener: &ResolvedTarget, query: &ElementQuery) -> Result<Option<ResolvedTarget>> {
        let node = require_node(opener)?;
        let surroundings = node.bounds.filter(|_| node.is(NodeState::Expanded)).map(|it| it.inflate(0, MAX_LIST_GAP));
        let is_revealed = |other: &&Node| {
            let is_open_list = matches!(other.role, Role::List | Role::Menu)
                && other.bounds.zip(surroundings).is_some_and(|(list, surroundings)| list.intersects(&surroundings));
            is_open_list || opener.snapshot.find_index(&other.key).is_none()
        };
        self.call.deadline().poll_until(POPUP_TIMEOUT, || {
            let window = self.windows.get_window(opener.window().id())?;
            if window.list_open_menus().next().is_some() {
                return self.wait_for_menu_item(&window, query, Duration::ZERO);
            }
            let mut revealed = HashSet::new();
            let options = SearchOptions { query, scope: SearchScope::Window, timeout: Duration::ZERO };
            self.locator.search(&mut SequenceState::default(), &window, options, |snapshot, pass| {
                if pass == SearchPass::Visible {
                    revealed.extend(snapshot.nodes().iter().filter(is_revealed).map(|node| node.key.clone()));
                }
                let mut matches = query.find_matches(&snapshot, 0..snapshot.nodes().len());
                matches.retain(|&(index, _)| {
                    let mut chain = [index].into_iter().chain(snapshot.ancestors(index).take(3));
                    !snapshot.node(index).role.is_field() && chain.any(|it| revealed.contains(&snapshot.node(it).key))
                });
                let index = select_option_match(&snapshot, matches, query.name.as_deref()?, pass)?;
                Some(SearchMatch::Exact(ResolvedTarget::at_control(snapshot, index)))
            })
        })
    }
}

/// The first exact match. Else, once the whole list has been read, the only one that has `option` as whole words.
fn select_option_match(
    snapshot: &WindowSnapshot,
    mut matches: Vec<(usize, MatchQuality)>,
    option: &str,
    pass: SearchPass,
) -> Option<usize> {
    let (best, quality) = matches.iter().copied().min_by_key(|&(_, quality)| quality)?;
    if quality < MatchQuality::Substring {
        return Some(best);
    }
    let get_name = |index: usize| normalize_for_matching(&snapshot.node(index).name);
    matches.retain(|&(index, _)| {
        let node = snapshot.node(index);
        // Firefox appends a generated hint without a space, as in `OsloPress to select`.
        let has_hint = node
            .name
            .strip_prefix(option)
            .is_some_and(|rest| rest.starts_with(char::is_uppercase) && rest.contains(' '));
        (node.role.is_item() || node.role == Role::MenuItem)
            && (has_hint || !find_confirming_lines(&node.name, option).is_empty())
    });
    retain_if_any_match(&mut matches, |&(index, _)| get_name(index).starts_with(&normalize_for_matching(option)));
    matches.first().map(|&(index, _)| index).filter(|_| matches.len() == 1 && pass == SearchPass::Offscreen)
}
