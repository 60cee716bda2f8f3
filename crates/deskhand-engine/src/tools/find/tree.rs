//! Searches of trees: in one window with OCR as a fallback, or in every window of a screen.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use deskhand_core::text::{normalize, quote_truncated, truncate_chars};
use deskhand_core::{ErrorCode, Node, NodeState, ReadOptions, Result, Role, ScreenPoint, WindowRect};

use super::document::search_content;
use super::resolve_scope;
use super::row_context::add_row_context;
use crate::api::{
    Completeness, FindArgs, FindSource, Listing, MatchInfo, MatchSource, Omission, OutputLine, SearchOutput,
};
use crate::desktop::WindowRef;
use crate::document::RangeAddress;
use crate::locator::{SearchMatch, SearchOptions, SearchScope, SequenceState};
use crate::observer::Observer;
use crate::presenter::{ElementStyle, Presenter, annotate_text_match};
use crate::recognition;
use crate::screenshot::ImageSource;
use crate::snapshot::{ElementHandle, WindowSnapshot, create_stale_ref_error};
use crate::tree::{ElementQuery, MatchQuality, Viewport, filter_nodes};

/// The characters that an excerpt of long text shows before the match, and in all.
const EXCERPT_LEAD: usize = 30;
const EXCERPT_LENGTH: usize = 120;
/// How many of the best matches have their link target read, which costs a request each.
const MAX_DETAILED_MATCHES: usize = 100;

struct WindowSearch<'a> {
    observer: &'a Observer<'a>,
    root: Option<ElementHandle>,
    query: &'a ElementQuery,
    style: ElementStyle,
    searches_formulas: bool,
}

pub fn search_window(observer: &Observer, args: &FindArgs, query: &ElementQuery) -> Result<SearchOutput> {
    let Observer { locator, presenter, .. } = observer;
    let (window, root) = resolve_scope(observer, args)?;
    let viewport = locator.screenshots.compute_viewport(window.area(), None);
    let search = WindowSearch {
        observer,
        root,
        query,
        searches_formulas: args.formulas,
        style: ElementStyle::with_bounds(Some(viewport)),
    };
    let (mut snapshot, mut matches, mut completeness) = match args.source {
        FindSource::Ocr => {
            (locator.reader.trees.read(&window, &ReadOptions::default())?, Listing::default(), Completeness::default())
        }
        _ => search.search_tree(&window)?,
    };
    let (is_ocr_only, is_opaque) =
        (args.source == FindSource::Ocr, !recognition::find_opaque_regions(&snapshot).is_empty());
    let may_be_painted = (query.name.is_some() || query.value.is_some()) && locator.can_ocr_find(&snapshot, query);
    let mut is_unrecognized = is_opaque;
    let may_use_ocr = args.source != FindSource::Tree && query.description.is_none();
    if matches.0.is_empty() && may_use_ocr && (is_ocr_only || is_opaque || may_be_painted) {
        match search.search_pixels(&snapshot, is_ocr_only) {
            Ok(result) => {
                (snapshot, matches) = result;
                is_unrecognized = !snapshot.unrecognized_regions.is_empty();
                // OCR has read the opaque regions, which the search of the tree left out.
                if is_opaque && !is_ocr_only && !snapshot.tree.truncated {
                    completeness = snapshot.assess_completeness(search.find_root(&snapshot));
                }
            }
            // Only a search that has nothing but pixels fails without them.
            Err(error) if is_ocr_only || (is_opaque && error.code != ErrorCode::CaptureFailed) => return Err(error),
            Err(_) => {}
        }
    }
    completeness.extend(is_unrecognized.then_some(Omission::Unrecognized));
    let list_nearest = || {
        query
            .find_similar(&snapshot)
            .into_iter()
            .map(|index| presenter.create_located_line(&snapshot, index, &search.style))
            .collect()
    };
    Ok(SearchOutput {
        window_id: Some(window.id()),
        is_image_search: false,
        unavailable_reason: snapshot.tree.unavailable_reason.clone(),
        nearest: matches.0.is_empty().then(list_nearest),
        matches,
        view: presenter
            .create_view(locator.view_states.create(ImageSource::Window(snapshot.clone()), viewport, false), true),
        completeness,
    })
}

impl WindowSearch<'_> {
    fn find_root(&self, snapshot: &WindowSnapshot) -> Option<usize> {
        snapshot.find_element(self.root.as_ref()?)
    }

    fn list_matches(&self, snapshot: &WindowSnapshot) -> Vec<(usize, MatchQuality)> {
        let root = self.find_root(snapshot);
        if self.root.is_some() && root.is_none() { Vec::new() } else { rank_matches(snapshot, root, self.query) }
    }

    /// The snapshot that was searched, its matches, and what the search left out.
    fn search_tree(&self, window: &WindowRef) -> Result<(Arc<WindowSnapshot>, Listing, Completeness)> {
        let (locator, options) = (
            &self.observer.locator,
            SearchOptions { query: self.query, scope: SearchScope::Content, timeout: Duration::ZERO },
        );
        let trees = locator.reader.trees;
        // The provider has the cells that are out of view, and what else is out of view takes long to read.
        let is_workbook_search = self.query.role == Some(Role::Cell)
            && self.root.is_none()
            && trees.open_document(window).is_ok_and(|it| it.is_some_and(|it| it.get_workbook().is_some()));
        let snapshot = match is_workbook_search {
            true => Some(trees.add_addressed_node(trees.read(window, &ReadOptions::default())?, self.query)?),
            false => locator.search(&mut SequenceState::default(), window, options, |snapshot, _| {
                Some(SearchMatch::Exact(snapshot))
            })?,
        };
        let mut snapshot = snapshot.ok_or_else(|| ErrorCode::Internal.error("a content search read no window"))?;
        if self.root.is_some() && self.find_root(&snapshot).is_none() && !snapshot.tree.truncated {
            return Err(create_stale_ref_error());
        }
        let mut completeness = snapshot.assess_completeness(self.find_root(&snapshot));
        let mut matches = self.list_matches(&snapshot);
        // A truncated read of offscreen content may not have reached what is in view.
        if matches.is_empty() && snapshot.tree.truncated {
            let visible = locator.reader.trees.read(window, &ReadOptions::default())?;
            matches = self.list_matches(&visible);
            snapshot = if matches.is_empty() { snapshot } else { visible };
        }
        let root = self.find_root(&snapshot);
        if let Some(content) = search_content(&locator.reader, &snapshot, root, self.query, self.searches_formulas) {
            matches = content.merge_matches(&snapshot, matches);
            (snapshot, completeness) = (content.snapshot, content.completeness);
        }
        let snapshot = locator.reader.trees.apply_used_size(snapshot);
        let mut listing = create_listing(&self.observer.presenter, &snapshot, &matches, self.query, &self.style);
        for (position, (line, &(index, _))) in listing.0.iter_mut().zip(&matches).enumerate().take(MAX_DETAILED_MATCHES)
        {
            let element = &mut line.elements[0];
            if position == 0 || (element.role == Role::Link && element.url.is_none()) {
                self.observer.add_details(&snapshot, index, element);
                // The actions of the best match are enough for the response.
                element.annotations.actions.take_if(|_| position > 0);
            }
        }
        // An address asks for one cell, not for a record.
        if self.query.value.is_some()
            || self.query.name.as_deref().is_some_and(|name| RangeAddress::parse(name).is_none())
        {
            let document = trees.open_document(window).ok().flatten();
            add_row_context(&mut listing, matches.iter().map(|&(index, _)| index), &snapshot, document.as_ref());
        }
        Ok((snapshot, listing, completeness))
    }

    /// `snapshot` with the text that OCR reads, and the matches in that text.
    fn search_pixels(&self, snapshot: &WindowSnapshot, is_ocr_only: bool) -> Result<(Arc<WindowSnapshot>, Listing)> {
        let presenter = &self.observer.presenter;
        let (snapshot, text_matches) = recognition::find_text_in_window(
            &self.observer.locator.reader.recognizer,
            snapshot,
            self.query,
            !is_ocr_only,
        )?;
        if self.query.name.is_none() && self.query.value.is_none() {
            let listing = create_listing(presenter, &snapshot, &self.list_matches(&snapshot), self.query, &self.style);
            return Ok((snapshot, listing));
        }
        let scope = self
            .root
            .as_ref()
            .map_or(Some(snapshot.window.area()), |root| snapshot.compute_visible_bounds(snapshot.find_element(root)?));
        let create_line = |text_match: &recognition::TextSearchMatch| {
            let index = text_match.find_index(&snapshot)?;
            let is_in_scope = scope?.contains(snapshot.compute_visible_bounds(index)?.center());
            is_in_scope.then(|| {
                annotate_text_match(
                    presenter.create_located_line(&snapshot, index, &self.style),
                    text_match,
                    Some(snapshot.window.id()),
                )
            })
        };
        let listing = text_matches.iter().filter_map(create_line).collect();
        Ok((snapshot, listing))
    }
}

/// The matches in the subtree of `root`, by default in the whole tree, best first.
fn rank_matches(snapshot: &WindowSnapshot, root: Option<usize>, query: &ElementQuery) -> Vec<(usize, MatchQuality)> {
    let scope = root.map_or(0..snapshot.nodes().len(), |root| snapshot.subtree(root));
    let mut matches = query.find_matches(snapshot, scope.clone());
    // The text in an editor is content, as that of a page is, so `name` finds it too.
    if query.name.is_some() && query.value.is_none() && !query.exact {
        let named: HashSet<usize> = matches.iter().map(|&(index, _)| index).collect();
        let is_editor = |index: &usize| snapshot.node(*index).is(NodeState::Multiline) && !named.contains(index);
        let by_value = ElementQuery { name: None, value: query.name.clone(), ..query.clone() };
        let editors = by_value.find_matches(snapshot, scope).into_iter().map(|(index, _)| index).filter(is_editor);
        matches.extend(editors.map(|index| (index, MatchQuality::Substring)));
    }
    if query.role.is_none() && query.id.is_none() {
        let listed: HashSet<usize> = filter_nodes(snapshot).iter().map(|filtered| filtered.index).collect();
        matches.retain(|(index, _)| listed.contains(index) || snapshot.node(*index).role == Role::Cell);
    }
    matches.sort_by_key(|&(index, quality)| (quality, snapshot.node(index).is(NodeState::Offscreen)));
    matches
}

fn create_listing(
    presenter: &Presenter,
    snapshot: &WindowSnapshot,
    matches: &[(usize, MatchQuality)],
    query: &ElementQuery,
    style: &ElementStyle,
) -> Listing {
    let create_line = |&(index, quality): &(usize, MatchQuality)| {
        let (node, mut line) = (snapshot.node(index), presenter.create_located_line(snapshot, index, style));
        let excerpt = find_excerpt(node, query, style.text_limit);
        line.text.extend(excerpt.iter().map(|excerpt| format!(" at {}", quote_truncated(excerpt, EXCERPT_LENGTH))));
        line.elements[0].annotations.search_match = Some(MatchInfo {
            source: if node.is_visual() { MatchSource::Ocr } else { MatchSource::Tree },
            score: quality.score(),
            window_id: Some(snapshot.window.id()),
            id: node.id.clone(),
            exact: None,
            line: excerpt,
        });
        line
    };
    matches.iter().map(create_line).collect()
}

/// The text around the match, if the first `shown_length` characters of the node's text do not contain it.
fn find_excerpt(node: &Node, query: &ElementQuery, shown_length: usize) -> Option<String> {
    if query.description.is_some() {
        return node.description.as_deref().map(|description| truncate_chars(description, EXCERPT_LENGTH).into());
    }
    let phrase = normalize(query.value.as_ref().or(query.name.as_ref())?);
    // The content of a document or an editor matches a name by its value.
    let is_in_name = query.value.is_none() && normalize(&node.name).contains(&phrase);
    let text = node.value.as_ref().filter(|_| !is_in_name).unwrap_or(&node.name);
    if normalize(truncate_chars(text, shown_length)).contains(&phrase) {
        return None;
    }
    text.lines().find_map(|line| {
        let normalized = normalize(line);
        let offset = normalized[..normalized.find(&phrase)?].chars().count();
        Some(line.trim().chars().skip(offset.saturating_sub(EXCERPT_LEAD)).take(EXCERPT_LENGTH).collect())
    })
}

/// Searches what is in view in each window of the desktop `screen`.
pub fn search_screen(observer: &Observer, screen: &str, query: &ElementQuery) -> Result<SearchOutput> {
    let Observer { locator, presenter, .. } = observer;
    let (list, bounds) = locator.find_screen_to_read(Some(screen), None)?;
    let viewport = locator.screenshots.compute_viewport(WindowRect::from_size(bounds.size.cast_unit()), None);
    let (mut matches, mut completeness) = (Listing::default(), Completeness::default());
    for window in list.iter().filter(|window| !window.minimized && !locator.windows.is_blocked(window)) {
        let snapshot = match locator.reader.read_visible(&window) {
            Err(error) if matches!(error.code, ErrorCode::AppUnresponsive | ErrorCode::WindowNotFound) => {
                locator.call.add_warning(format!("{} was not searched: {error}", window.id()));
                completeness.extend([Omission::Window { window_id: window.id() }]);
                continue;
            }
            snapshot => locator.reader.trees.read_long_text(snapshot?),
        };
        completeness.extend(snapshot.assess_completeness(None).omissions().iter().cloned());
        // The screen's viewport, relative to this window's origin.
        let translate = |position: ScreenPoint| Viewport {
            area: viewport.area.translate((bounds.origin - position).cast_unit()),
            ..viewport
        };
        let style = ElementStyle::with_bounds(window.position.map(translate));
        let listing = create_listing(presenter, &snapshot, &rank_matches(&snapshot, None, query), query, &style);
        matches.0.extend(
            listing.0.into_iter().map(|line| OutputLine { text: format!("{} {}", window.id(), line.text), ..line }),
        );
    }
    let view =
        presenter.create_view(locator.view_states.create(ImageSource::Screen { list, bounds }, viewport, false), true);
    Ok(SearchOutput {
        window_id: None,
        is_image_search: false,
        unavailable_reason: None,
        matches,
        nearest: None,
        view,
        completeness,
    })
}
