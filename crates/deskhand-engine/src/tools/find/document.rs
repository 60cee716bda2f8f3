//! Extends the search of a window's tree to all of its document.

use std::collections::HashSet;
use std::sync::Arc;

use deskhand_core::{Node, NodeKey, NodeState, Result, Role};

use crate::api::Completeness;
use crate::document::{ContentQuery, RangeAddress, find_document_root, search_document};
use crate::locator::SnapshotReader;
use crate::snapshot::{TreeReader, WindowSnapshot};
use crate::tree::{ElementQuery, MatchQuality, assess_completeness};

pub struct DocumentSearch {
    /// The snapshot that was searched, with a node for each match that it lacked.
    pub snapshot: Arc<WindowSnapshot>,
    matches: Vec<(NodeKey, MatchQuality)>,
    /// What neither the tree nor the document covered.
    pub completeness: Completeness,
}

impl DocumentSearch {
    /// The matches in the content together with `tree_matches`, which are indices in `original`. Best first.
    pub fn merge_matches(
        &self,
        original: &WindowSnapshot,
        tree_matches: Vec<(usize, MatchQuality)>,
    ) -> Vec<(usize, MatchQuality)> {
        let keys = tree_matches.into_iter().map(|(index, quality)| (original.node(index).key.clone(), quality));
        let indices = keys
            .chain(self.matches.clone())
            .filter_map(|(key, quality)| Some((self.snapshot.find_index(&key)?, quality)));
        let mut listed = HashSet::new();
        let mut matches = Vec::from_iter(indices.filter(|&(index, _)| listed.insert(index)));
        matches.sort_by_key(|&(_, quality)| quality);
        matches
    }
}

/// `None` if no provider serves the window, if `query` or `root` rules out the document's content, or if the provider
/// fails. The tree then says what it left out.
pub fn search_content(
    reader: &SnapshotReader,
    snapshot: &WindowSnapshot,
    root: Option<usize>,
    query: &ElementQuery,
    searches_formulas: bool,
) -> Option<DocumentSearch> {
    try_search_content(&reader.trees, snapshot, root, query, searches_formulas).unwrap_or_else(|error| {
        reader.call.add_warning(format!("only the part of the document in view was searched: {error}"));
        None
    })
}

fn try_search_content(
    trees: &TreeReader,
    snapshot: &WindowSnapshot,
    root: Option<usize>,
    query: &ElementQuery,
    searches_formulas: bool,
) -> Result<Option<DocumentSearch>> {
    let is_for_content = query.id.is_none() && query.description.is_none() && query.role.is_none_or(is_content_role);
    let Some(text) = query.name.as_deref().xor(query.value.as_deref()).filter(|_| is_for_content) else {
        return Ok(None);
    };
    let (scope, document_root) =
        (root.map_or(0..snapshot.nodes().len(), |root| snapshot.subtree(root)), find_document_root(snapshot));
    let covers_document = root.is_none() || document_root.is_some_and(|index| scope.contains(&index));
    let is_sheet =
        root.is_some_and(|root| snapshot.node(root).role == Role::Table && snapshot.parent(root) == document_root);
    let Some(document) = trees.open_document(&snapshot.window)? else { return Ok(None) };
    let is_workbook = document.get_workbook().is_some();
    if !(covers_document || (is_sheet && is_workbook))
        || query.role.is_some_and(|role| (role == Role::Cell) != is_workbook)
    {
        return Ok(None);
    }
    // `B7` must not match `AB70`.
    let is_exact = query.exact || (is_workbook && query.name.is_some() && RangeAddress::parse(text).is_some());
    let found = search_document(
        &document,
        ContentQuery { text, is_exact, searches_formulas, is_limited_to_active_sheet: !covers_document },
    )?;

    let content = document_root.map_or(0..0, |index| snapshot.subtree(index));
    let (mut matches, mut added, mut reused) = (Vec::new(), Vec::new(), HashSet::new());
    for (node, quality) in found.nodes {
        let shows_match = |&index: &usize| is_same_content(snapshot.node(index), &node) && !reused.contains(&index);
        if let Some(index) = content.clone().find(shows_match) {
            reused.insert(index);
            matches.push((snapshot.node(index).key.clone(), quality));
        } else {
            matches.push((node.key.clone(), quality));
            added.push(Node { states: node.states | NodeState::Offscreen, ..node });
        }
    }
    let outside = [
        scope.start..content.start.clamp(scope.start, scope.end),
        content.end.clamp(scope.start, scope.end)..scope.end,
    ];
    let is_item_view = |index: &usize| matches!(snapshot.node(*index).role, Role::Table | Role::Tree | Role::List);
    let ranges = match query.role {
        Some(Role::Cell) if !snapshot.tree.truncated => {
            Vec::from_iter(outside.into_iter().flatten().filter(is_item_view).map(|index| snapshot.subtree(index)))
        }
        _ => outside.into(),
    };
    let omissions =
        ranges.into_iter().flat_map(|range| assess_completeness(snapshot, range, false).omissions().to_vec());
    let completeness = found.omissions.into_iter().chain(omissions).collect();
    Ok(Some(DocumentSearch { snapshot: trees.insert_document_nodes(snapshot, added), matches, completeness }))
}

fn is_content_role(role: Role) -> bool {
    matches!(role, Role::Cell | Role::TextBox | Role::Text)
}

/// Whether the tree's node `shown` is the cell or block `found`.
fn is_same_content(shown: &Node, found: &Node) -> bool {
    match found.role {
        Role::Cell => shown.is_sheet_cell() && shown.name == found.name,
        _ => Some(shown.value.as_ref().unwrap_or(&shown.name)) == found.value.as_ref(),
    }
}
