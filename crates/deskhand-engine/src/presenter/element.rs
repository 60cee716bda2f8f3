//! One control as an element and as a line.

use deskhand_core::text::{quote, quote_truncated, truncate_chars};
use deskhand_core::{Node, NodeState, Role, VALUE_LIMIT};

use super::Presenter;
use crate::api::{Annotations, Element, OutputLine};
use crate::snapshot::WindowSnapshot;
use crate::tree::{IMPLIED_STATES, MAX_NAME_LENGTH, Viewport, describe_node, get_icon_label};

const MAX_ICON_LABEL_LENGTH: usize = 40;

#[derive(Debug, Clone, Copy)]
pub struct ElementStyle {
    /// The most characters of one text or value.
    pub text_limit: usize,
    /// The coordinate system of bounds. Without one, no element has bounds.
    pub viewport: Option<Viewport>,
    /// If false, only visual nodes have bounds.
    pub has_all_bounds: bool,
    /// If false, the line of plain text has no ref.
    pub has_all_refs: bool,
}

impl ElementStyle {
    pub const BRIEF: Self = Self { text_limit: 120, viewport: None, has_all_bounds: false, has_all_refs: true };

    /// A style in which no single text can use up `budget` tokens.
    pub fn for_budget(budget: usize) -> Self {
        Self { text_limit: (budget / 3).clamp(16, VALUE_LIMIT), has_all_refs: false, ..Self::BRIEF }
    }

    pub fn with_bounds(viewport: Option<Viewport>) -> Self {
        Self { viewport, has_all_bounds: true, ..Self::BRIEF }
    }
}

impl Presenter<'_> {
    pub fn create_element(&self, snapshot: &WindowSnapshot, index: usize, depth: u32, style: &ElementStyle) -> Element {
        let node = snapshot.node(index);
        let name = truncate_chars(
            &node.name,
            style.text_limit.min(if node.role == Role::Text { usize::MAX } else { MAX_NAME_LENGTH }),
        );
        let viewport = style.viewport.filter(|_| style.has_all_bounds || node.is_visual());
        let value = node.value.as_deref().map(|value| truncate_chars(value, style.text_limit));
        Element {
            r#ref: self.elements.get_or_create_id(snapshot.create_handle(index)),
            role: node.role,
            name: name.into(),
            is_name_truncated: name.len() < node.name.len(),
            value: value.map(Into::into),
            value_length: Some(node.count_value_chars())
                .filter(|&length| length > value.unwrap_or_default().chars().count()),
            states: node.states - IMPLIED_STATES,
            depth,
            bounds: viewport
                .and_then(|viewport| Some(viewport.to_model(snapshot.compute_visible_bounds(index)?).into())),
            url: node.url.clone(),
            annotations: Annotations::default(),
        }
    }

    pub(super) fn create_line(
        &self,
        snapshot: &WindowSnapshot,
        index: usize,
        depth: u32,
        style: &ElementStyle,
    ) -> OutputLine {
        let (node, element) = (snapshot.node(index), self.create_element(snapshot, index, depth, style));
        let is_prose = matches!(node.role, Role::Text | Role::Heading) && !node.is(NodeState::Clickable);
        let properties = format_properties(node, &element, style.has_all_refs || !is_prose || node.is_visual());
        // A quoted string without a role is plain text.
        let omits_role = node.role == Role::Text && !style.has_all_refs && !node.name.is_empty();
        OutputLine {
            text: if omits_role { properties } else { format!("{} {properties}", node.role) },
            elements: vec![element],
        }
    }

    /// A line for use outside a tree, with the row, label or container that distinguishes the control from duplicates.
    pub fn create_located_line(&self, snapshot: &WindowSnapshot, index: usize, style: &ElementStyle) -> OutputLine {
        let mut line = self.create_line(snapshot, index, 0, style);
        let location = describe_location(snapshot, index);
        line.text.extend(location.iter().map(|location| format!(" {location}")));
        line.elements[0].annotations.location = location;
        line
    }
}

fn describe_location(snapshot: &WindowSnapshot, index: usize) -> Option<String> {
    let node = snapshot.node(index);
    let is_distinct = |name: &str| !name.trim().is_empty() && name != node.name;
    let describe_label = || {
        let is_on_same_line =
            |other: &Node| other.bounds.zip(node.bounds).is_some_and(|(a, b)| a.y_range().contains(&b.center().y));
        let mut preceding = snapshot.nodes()[..index].iter().rev().take(3);
        let label =
            preceding.find(|other| other.role == Role::Text && is_on_same_line(other) && is_distinct(&other.name))?;
        Some(format!("beside {}", quote_truncated(&label.name, 40)))
    };
    let describe_container = || {
        let mut ancestors = snapshot.ancestors(index).map(|ancestor| snapshot.node(ancestor));
        let container = ancestors.find(|ancestor| ancestor.depth > 0 && is_distinct(&ancestor.name))?;
        // The name of a window's only document is long, and distinguishes nothing.
        let is_other_document = |other: &Node| other.role == Role::Document && other.key != container.key;
        Some(match container.role == Role::Document && !snapshot.nodes().iter().any(is_other_document) {
            true => "in document".into(),
            false => format!("in {}", describe_node(container)),
        })
    };
    let row = snapshot.find_row_label(index).filter(|row| is_distinct(row));
    row.map(|row| format!("in row {}", quote_truncated(row, 40))).or_else(describe_label).or_else(describe_container)
}

/// An element's line without its role. Truncated text always has a ref, by which the rest can be read.
pub(super) fn format_properties(node: &Node, element: &Element, has_ref: bool) -> String {
    let mut parts = Vec::new();
    parts.extend(
        (!element.name.is_empty()).then(|| quote(&element.name) + if element.is_name_truncated { "…" } else { "" }),
    );
    parts.extend(
        (has_ref || element.is_name_truncated || element.value_length.is_some()).then(|| element.r#ref.to_string()),
    );
    let icon = get_icon_label(node).map(|label| format!("icon {}", quote_truncated(&label, MAX_ICON_LABEL_LENGTH)));
    parts.extend(icon);
    parts.extend(element.states.iter().map(|state| state.to_string()));
    parts.extend(element.bounds.map(|bounds| bounds.to_string()));
    parts.extend(node.table.map(|size| format!("{} rows x {} columns", size.rows, size.columns)));
    let value = element.value.as_ref().filter(|value| !value.is_empty() && **value != element.name);
    parts.extend(value.map(|value| format!("= {}", quote(value))));
    parts.extend(element.value_length.map(|length| format!("… ({length} characters; find by ref reads them)")));
    let has_hidden_children = node.hidden_children > 0 && node.role.is_scrollable();
    parts.extend(has_hidden_children.then(|| format!("({} more out of view)", node.hidden_children)));
    parts.join(" ")
}
