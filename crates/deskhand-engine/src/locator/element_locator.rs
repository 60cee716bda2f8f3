//! The one search loop for controls, and the lookup by name that is built on it.

use std::sync::Arc;
use std::time::Duration;

use deskhand_core::{Error, ErrorCode, Node, NodeState, Result, Role, WindowKind};

use super::{Locator, ResolvedTarget, SequenceState};
use crate::api::{Completeness, Omission};
use crate::desktop::WindowRef;
use crate::recognition::find_opaque_regions;
use crate::snapshot::WindowSnapshot;
use crate::tree::{ElementQuery, MatchQuality, find_confirming_lines, find_scroll_container, has_truncated_text};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SearchScope {
    /// The window's open menus and dialogs, then the window, then the frontmost one's offscreen content.
    Window,
    /// The innermost open menu with its offscreen items, or the visible part of the window if no menu is open.
    Menu,
    /// Only the window, with its offscreen content.
    Content,
}

#[derive(Debug, Clone, Copy)]
pub struct SearchOptions<'q> {
    pub query: &'q ElementQuery,
    pub scope: SearchScope,
    /// How long to retry while nothing matches. With zero, there is one attempt.
    pub timeout: Duration,
}

/// Which kind of snapshot a matcher receives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SearchPass {
    Visible,
    Offscreen,
}

pub enum SearchMatch<T> {
    /// Ends the search.
    Exact(T),
    /// Ends the search if the same attempt finds no exact match.
    Approximate(T),
    /// Is returned only after the timeout, such as a control that is still disabled.
    NotReady(T),
}

struct NameMatches {
    snapshot: Arc<WindowSnapshot>,
    indices: Vec<usize>,
    quality: MatchQuality,
}

fn has_same_nodes(a: &[Arc<WindowSnapshot>], b: &[Arc<WindowSnapshot>]) -> bool {
    !a.is_empty() && a.iter().map(|snapshot| snapshot.nodes()).eq(b.iter().map(|snapshot| snapshot.nodes()))
}

/// Whether the node at `index` is the target of an optional step: `OK` is not in `Book`, nor `Close` in a closed menu.
fn is_present(snapshot: &WindowSnapshot, index: usize, query: &ElementQuery, quality: MatchQuality) -> bool {
    let node = snapshot.node(index);
    let has_whole_words = |name: &String| {
        snapshot.nodes()[snapshot.subtree(index)].iter().any(|part| !find_confirming_lines(&part.name, name).is_empty())
    };
    (!node.is(NodeState::Offscreen) || find_scroll_container(snapshot, index).is_some())
        && (quality < MatchQuality::Substring || query.name.as_ref().is_none_or(has_whole_words))
}

impl Locator<'_> {
    /// Passes the snapshots in `options.scope` to `matcher`, in order of preference, and retries with fresh snapshots
    /// until `options.timeout`.
    pub fn search<T>(
        &self,
        state: &mut SequenceState,
        window: &WindowRef,
        options: SearchOptions,
        mut matcher: impl FnMut(Arc<WindowSnapshot>, SearchPass) -> Option<SearchMatch<T>>,
    ) -> Result<Option<T>> {
        let (mut window, mut not_ready, start) = (window.clone(), None, self.call.now());
        // What was in view when the offscreen content was last searched.
        let mut searched = Vec::<Arc<WindowSnapshot>>::new();
        loop {
            let is_last_attempt = self.call.now() - start >= options.timeout;
            let change_count = (!is_last_attempt).then(|| window.desktop().changes.get_change_count(&window)).flatten();
            let (visible, offscreen) = self.list_windows_in_scope(state, &window, options.scope);
            let passes = visible.iter().map(|window| (window, SearchPass::Visible));
            let (mut approximate, mut shown) = (None, Vec::new());
            for (window, pass) in passes.chain(offscreen.iter().map(|window| (window, SearchPass::Offscreen))) {
                let snapshot = match pass {
                    SearchPass::Visible => state.read_visible(&self.reader, window)?,
                    SearchPass::Offscreen if !is_last_attempt && has_same_nodes(&shown, &searched) => break,
                    SearchPass::Offscreen => {
                        searched.clone_from(&shown);
                        // An action scrolls to a virtualized item instead, since it needs the real control.
                        let item_name = options.query.name.clone().filter(|_| options.scope == SearchScope::Content);
                        self.reader.trees.read_with_virtualized_item(window, item_name)?
                    }
                };
                // The windows behind a dialog that is yet to be painted may have a control of the same name.
                let is_awaited = window.kind == WindowKind::Dialog || (window.is_top_level() && !is_last_attempt);
                if is_awaited && state.is_new_window(window) && snapshot.is_blank() {
                    break;
                }
                shown.push(snapshot.clone());
                let has_long_name =
                    snapshot.nodes().iter().any(|node| node.value_length.is_none() && has_truncated_text(node));
                let needs_long_text = has_long_name || options.query.value.is_some() || pass == SearchPass::Offscreen;
                let snapshot = if needs_long_text { self.reader.trees.read_long_text(snapshot) } else { snapshot };
                not_ready = None;
                match matcher(self.reader.trees.add_addressed_node(snapshot, options.query)?, pass) {
                    Some(SearchMatch::Exact(found)) => return Ok(Some(found)),
                    Some(SearchMatch::Approximate(found)) => approximate = approximate.or(Some(found)),
                    Some(SearchMatch::NotReady(found)) => {
                        (not_ready, approximate) = (Some(found), None);
                        searched.clear();
                        break;
                    }
                    None => {}
                }
            }
            if approximate.is_some() || is_last_attempt {
                return Ok(approximate.or(not_ready));
            }
            self.reader.wait_before_retry(&window, change_count, start, options.timeout)?;
            state.clear_cache();
            window = self.windows.get_window(window.id())?;
        }
    }

    /// The windows whose visible part is searched, and the one whose offscreen content is.
    fn list_windows_in_scope(
        &self,
        state: &SequenceState,
        window: &WindowRef,
        scope: SearchScope,
    ) -> (Vec<WindowRef>, Option<WindowRef>) {
        if scope == SearchScope::Content {
            return (Vec::new(), Some(window.clone()));
        }
        if scope == SearchScope::Menu {
            let menu = window.list_open_menus().next();
            return (vec![menu.clone().unwrap_or_else(|| window.clone())], menu);
        }
        let mut windows = state.list_search_windows(window);
        windows.retain(|window| !self.windows.is_blocked(window));
        let frontmost = windows.iter().find(|window| window.is_top_level()).unwrap_or(window).clone();
        (windows, Some(frontmost))
    }

    /// The one control that matches `options.query`, or the match at `match_index`. Falls back to OCR.
    /// `is_preferred` ranks the kind of control that the action is for first.
    pub fn find_by_name(
        &self,
        state: &mut SequenceState,
        window: &WindowRef,
        options: SearchOptions,
        match_index: Option<usize>,
        is_preferred: impl Fn(&Node) -> bool + Copy,
    ) -> Result<ResolvedTarget> {
        let (query, is_optional, mut whole_window) = (options.query, state.is_step_optional, None);
        let found = self.search(state, window, options, |snapshot, pass| {
            whole_window = Some(snapshot.clone()).filter(|_| pass == SearchPass::Offscreen);
            let (mut indices, quality) = query.find_best_matches(&snapshot, is_preferred)?;
            // A row must be the only one, in view or not. OCR has only what is in view.
            if pass == SearchPass::Visible && query.row.is_some() && !snapshot.node(indices[0]).is_visual() {
                return None;
            }
            if is_optional && !indices.iter().any(|&index| is_present(&snapshot, index, query, quality)) {
                return None;
            }
            // A misspelled name is often part of some command in a closed menu, which the caller has not seen.
            if quality == MatchQuality::Substring && options.scope == SearchScope::Window {
                let is_in_closed_menu = |node: &Node| node.role == Role::MenuItem && node.is(NodeState::Offscreen);
                indices.retain(|&index| !is_in_closed_menu(snapshot.node(index)));
                indices.first()?;
            }
            if pass == SearchPass::Offscreen && match_index.is_some() && quality < MatchQuality::Substring {
                indices = query.find_all_best_matches(&snapshot, is_preferred);
            }
            let is_exact = quality < MatchQuality::Substring && match_index.unwrap_or(0) < indices.len();
            let matches = NameMatches { snapshot, indices, quality };
            Some(if is_exact { SearchMatch::Exact(matches) } else { SearchMatch::Approximate(matches) })
        })?;
        // A part of an OCR line has bounds of its own, which only a text search finds.
        let is_part_of_ocr_line = |found: &NameMatches| {
            found.quality == MatchQuality::Substring && found.snapshot.node(found.indices[0]).is_visual()
        };
        let (snapshot, indices) = match found.filter(|found| !is_part_of_ocr_line(found)) {
            Some(found) => (found.snapshot, found.indices),
            None => {
                let window = self.windows.get_window(window.id())?;
                let frontmost = self.list_windows_in_scope(state, &window, options.scope).0.into_iter().next();
                let visible = state.read_visible(&self.reader, &frontmost.unwrap_or(window))?;
                // An optional target is usually absent, which is not worth OCR in a window that has a tree.
                let (snapshot, indices) = match is_optional && find_opaque_regions(&visible).is_empty() {
                    true => (visible, Vec::new()),
                    false => self.find_by_ocr(visible, query, !is_optional && !query.exact)?,
                };
                if indices.is_empty() {
                    // The candidates include closed menus and what is out of view, unless OCR has added its own.
                    let has_only_tree = |whole: &Arc<WindowSnapshot>| {
                        whole.window.id() == snapshot.window.id() && !snapshot.nodes().iter().any(Node::is_visual)
                    };
                    let searched = whole_window.as_ref().filter(|whole| whole.window.id() == snapshot.window.id());
                    let unsearched = searched.iter().flat_map(|it| it.nodes()).filter(|node| node.has_unread_content);
                    state.unsearched_lists = unsearched.map(|node| node.key.clone()).collect();
                    // Only the read of what is out of view shows where that search stopped.
                    let is_truncated = |whole: &&Arc<WindowSnapshot>| whole.tree.truncated;
                    let error = self.create_not_found_error(searched.filter(is_truncated).unwrap_or(&snapshot), query);
                    let candidates = whole_window.filter(has_only_tree).unwrap_or(snapshot);
                    return Err(self.attach_candidates(&candidates, &query.find_similar(&candidates), error));
                }
                (snapshot, indices)
            }
        };
        let error = match (match_index, &indices[..]) {
            (None, &[index]) => return Ok(ResolvedTarget::at_control(snapshot, index)),
            (Some(nth), _) if nth < indices.len() => return Ok(ResolvedTarget::at_control(snapshot, indices[nth])),
            (Some(nth), _) => {
                ErrorCode::ElementNotFound.error(format!("`index` is {nth}, but only {} match", indices.len()))
            }
            (None, _) => ErrorCode::AmbiguousTarget
                .error(format!("{} matches for {query}", indices.len()))
                .with_hint("Give one's ref, or index."),
        };
        Err(self.attach_candidates(&snapshot, &indices, error))
    }

    /// `ELEMENT_NOT_FOUND`, with the controls of `snapshot` that are most similar to `query` as candidates.
    pub fn create_not_found_error(&self, snapshot: &Arc<WindowSnapshot>, query: &ElementQuery) -> Error {
        let reason = snapshot.tree.unavailable_reason.as_ref().map_or(String::new(), |reason| format!(" ({reason})"));
        // The search has also read the offscreen content and long text that `snapshot` lacks.
        let mut unsearched = snapshot.assess_completeness(None).omissions().to_vec();
        unsearched.retain(|omission| !matches!(omission, Omission::OutOfView { .. } | Omission::LongText));
        let unsearched = Completeness::from_iter(unsearched).describe_unsearched();
        let error =
            ErrorCode::ElementNotFound.error(format!("{} has no {query}{reason}{unsearched}", snapshot.window.id()));
        let error = error.with_hint("Use a ref from the nearest below, or observe.");
        self.attach_candidates(snapshot, &query.find_similar(snapshot), error)
    }
}
