//! Finding controls by name, role, value and id.

use std::ops::Range;

use deskhand_core::text::{normalize_for_matching, quote_truncated, strip_mnemonic, truncate_chars};
use deskhand_core::{IndexedTree, Node, NodeState, Result, Role};

use super::row::select_in_row;
use super::{count_occurrences, filter_nodes, get_icon_label};
use crate::api::parse_role;

/// A suggestion that is less similar than the best one by more than this is omitted.
const MAX_SIMILARITY_GAP: f64 = 0.15;
/// Unrelated names reach about this similarity by chance.
const MIN_RELATED_SIMILARITY: f64 = 0.7;

/// Best first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum MatchQuality {
    Exact,
    Normalized,
    Substring,
}

impl MatchQuality {
    pub fn score(self) -> f32 {
        match self {
            Self::Exact => 1.0,
            Self::Normalized => 0.9,
            Self::Substring => 0.6,
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct ElementQuery {
    pub name: Option<String>,
    pub role: Option<Role>,
    pub value: Option<String>,
    pub id: Option<String>,
    pub description: Option<String>,
    /// Text in the row of the target. It selects among the best matches only.
    pub row: Option<String>,
    pub exact: bool,
}

impl ElementQuery {
    pub fn new(name: Option<&str>, role: Option<&str>, exact: bool) -> Result<Self> {
        Ok(Self { name: name.map(Into::into), role: role.map(parse_role).transpose()?, exact, ..Self::default() })
    }

    pub fn named(name: &str) -> Self {
        Self { name: Some(name.into()), ..Self::default() }
    }

    /// Every node in `range` that matches at all, in reading order.
    pub fn find_matches(&self, tree: &IndexedTree, range: Range<usize>) -> Vec<(usize, MatchQuality)> {
        let [name, value, description] = [&self.name, &self.value, &self.description]
            .map(|text| text.as_deref().map(|text| (text, normalize_for_matching(text))));
        // `B7` must not match `AB70`.
        let match_text = |query: &Option<(&str, String)>, found: &str, whole_only: bool| match query {
            None => Some(MatchQuality::Exact),
            Some((verbatim, _)) if *verbatim == found => Some(MatchQuality::Exact),
            Some(_) if found.is_empty() => None,
            Some((_, normalized)) => match normalize_for_matching(found) {
                found if found == *normalized => Some(MatchQuality::Normalized),
                found => (!whole_only && !normalized.is_empty() && found.contains(normalized))
                    .then_some(MatchQuality::Substring),
            },
        };
        let match_node = |node: &Node| {
            // An icon never ranks above a control that has the name.
            let match_icon = || {
                let label = get_icon_label(node).filter(|_| !self.exact)?;
                let has_word =
                    label.split(' ').chain(label.split([' ', '-', '_'])).any(|word| Some(word) == self.name.as_deref());
                has_word.then_some(MatchQuality::Substring)
            };
            let by_name = match_text(&name, &node.name, self.exact || node.is_sheet_cell()).or_else(match_icon)?;
            let content = node.value.as_deref().or(matches!(node.role, Role::Text | Role::Cell).then_some(&node.name));
            // A control without a name is named by its description.
            let by_description =
                match_text(&description, node.description.as_deref().unwrap_or(&node.name), self.exact)?;
            Some(by_name.max(by_description).max(match_text(&value, content.unwrap_or_default(), self.exact)?))
        };
        let matches_role_and_id =
            |node: &Node| self.role.is_none_or(|role| role == node.role) && (self.id.is_none() || self.id == node.id);
        let candidates = range.filter(|&index| matches_role_and_id(tree.node(index)));
        candidates.filter_map(|index| Some((index, match_node(tree.node(index))?))).collect()
    }

    /// The equally good best targets. `is_preferred` prefers the kind of control that the action is for.
    pub fn find_best_matches(
        &self,
        tree: &IndexedTree,
        is_preferred: impl Fn(&Node) -> bool,
    ) -> Option<(Vec<usize>, MatchQuality)> {
        self.rank_matches(tree, is_preferred, true)
    }

    /// Like [`Self::find_best_matches`], with those in view first and those out of view after them.
    pub fn find_all_best_matches(&self, tree: &IndexedTree, is_preferred: impl Fn(&Node) -> bool) -> Vec<usize> {
        let mut indices = self.rank_matches(tree, is_preferred, false).map_or(Vec::new(), |(indices, _)| indices);
        indices.sort_by_key(|&index| tree.node(index).is(NodeState::Offscreen));
        indices
    }

    fn rank_matches(
        &self,
        tree: &IndexedTree,
        is_preferred: impl Fn(&Node) -> bool,
        prefers_visible: bool,
    ) -> Option<(Vec<usize>, MatchQuality)> {
        let mut found = self.find_matches(tree, 0..tree.nodes().len());
        found.retain(|&(index, _)| self.role.is_some() || tree.node(index).depth > 0);
        found.retain(|&(index, _)| !self.is_negated_by(&tree.node(index).name));
        if let Some(row) = &self.row {
            found = select_in_row(tree, &found, row);
        }
        // `row` must identify one row of all, not only of those in view.
        let prefers_visible = prefers_visible && self.row.is_none();
        retain_if_any_match(&mut found, |&(_, quality)| quality < MatchQuality::Substring);
        retain_if_any_match(&mut found, |&(index, _)| !prefers_visible || !tree.node(index).is(NodeState::Offscreen));
        retain_if_any_match(&mut found, |&(index, _)| is_preferred(tree.node(index)));
        retain_if_any_match(&mut found, |&(index, _)| tree.node(tree.find_owning_control(index)).is_interactive());
        // A list is named after the label beside it.
        retain_if_any_match(&mut found, |&(index, _)| {
            matches!(tree.node(index).role, Role::List | Role::Table | Role::Tree)
                || tree.node(tree.find_owning_control(index)).is_interactive()
        });
        let best = found.iter().map(|&(_, quality)| quality).min()?;
        let mut indices: Vec<usize> =
            found.iter().filter(|(_, quality)| *quality == best).map(|&(index, _)| index).collect();
        if self.role.is_none() {
            indices.iter_mut().for_each(|index| *index = tree.find_owning_control(*index));
        }
        // A control and the part of it that repeats its name are one target: the descendant, which a click is sure to hit.
        indices.dedup_by(|later, earlier| {
            let is_part = tree.are_related(*earlier, *later);
            *earlier = if is_part { *later.max(earlier) } else { *earlier };
            is_part
        });
        Some((indices, best))
    }

    /// `Save` is a substring of `Don't Save`, but must never match it.
    pub fn is_negated_by(&self, name: &str) -> bool {
        let Some(query) = self.name.as_deref().map(strip_mnemonic) else { return false };
        let name = strip_mnemonic(name);
        name.contains(&query) && count_occurrences(&name, &query) == 0
    }

    /// The controls whose names are most similar to the query, as suggestions after a failed search.
    pub fn find_similar(&self, tree: &IndexedTree) -> Vec<usize> {
        let query = normalize_for_matching(
            self.name.as_deref().or(self.value.as_deref()).or(self.description.as_deref()).unwrap_or_default(),
        );
        let similarity = |node: &Node| {
            let name = normalize_for_matching(truncate_chars(&node.name, 80));
            strsim::jaro_winkler(&query, &name) + if self.role == Some(node.role) { 0.2 } else { 0.0 }
        };
        let named = filter_nodes(tree).into_iter().filter(|filtered| !tree.node(filtered.index).name.is_empty());
        let mut ranked: Vec<(f64, usize)> =
            named.map(|filtered| (similarity(tree.node(filtered.index)), filtered.index)).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let best = ranked.first().map_or(0.0, |&(best, _)| best);
        ranked.truncate(if best < MIN_RELATED_SIMILARITY { 2 } else { 5 });
        ranked
            .into_iter()
            .take_while(|&(score, _)| score >= best - MAX_SIMILARITY_GAP)
            .map(|(_, index)| index)
            .collect()
    }
}

impl std::fmt::Display for ElementQuery {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.role.map_or("control".into(), |role| role.to_string()))?;
        for (what, text) in [
            ("named", &self.name),
            ("with value", &self.value),
            ("with id", &self.id),
            ("described as", &self.description),
            ("in a row with", &self.row),
        ] {
            if let Some(text) = text {
                write!(f, " {what} {}", quote_truncated(text, 80))?;
            }
        }
        Ok(())
    }
}

/// Keeps only the preferred items, unless there are none.
pub fn retain_if_any_match<T>(items: &mut Vec<T>, is_preferred: impl Fn(&T) -> bool) {
    if items.iter().any(&is_preferred) {
        items.retain(is_preferred);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::parse_test_tree;

    fn find_best(lines: &str, name: &str) -> Option<(Vec<usize>, MatchQuality)> {
        ElementQuery::named(name).find_best_matches(&parse_test_tree(lines), |_| true)
    }

    #[test]
    fn exact_match_ranks_before_normalized_and_substring() {
        let window = "window W\n button Save all\n button _Save…\n button Save";
        assert_eq!(find_best(window, "Save"), Some((vec![3], MatchQuality::Exact)));
        assert_eq!(find_best(window, "SAVE"), Some((vec![2, 3], MatchQuality::Normalized)));
        assert_eq!(find_best(window, "all"), Some((vec![1], MatchQuality::Substring)));
        assert_eq!(find_best(window, "W"), None);
        assert_eq!(find_best("window W\n link 购物车（1）", "购物车（"), Some((vec![1], MatchQuality::Substring)));
        assert_eq!(find_best("window W\n cell Report (3)", "Report (2)"), None);
    }

    #[test]
    fn negated_name_does_not_match() {
        for (label, part) in
            [("Do_n't Save", "save"), ("不保存(N)", "保存"), ("Disconnect", "Connect"), ("取消关注", "关注")]
        {
            let window = format!("window W\n button {label}");
            assert_eq!(find_best(&window, part), None, "{label}");
            assert_eq!(find_best(&window, label), Some((vec![1], MatchQuality::Exact)));
        }
        assert_eq!(find_best("window W\n button Run tests", "tests"), Some((vec![1], MatchQuality::Substring)));
        assert_eq!(count_occurrences("Unsaved, not saved, a knot saved, saved", "Saved"), 2);
    }

    #[test]
    fn label_resolves_to_its_control() {
        assert_eq!(
            find_best("window W\n text Name:\n textbox Name", "Name:"),
            Some((vec![2], MatchQuality::Normalized))
        );
        assert_eq!(find_best("window W\n text Rows\n list Rows", "Rows"), Some((vec![2], MatchQuality::Exact)));
        assert_eq!(find_best("window W\n button\n  text Go", "Go"), Some((vec![1], MatchQuality::Exact)));
    }
}
