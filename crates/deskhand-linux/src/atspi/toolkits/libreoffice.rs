//! LibreOffice, which exposes only the cells and paragraphs that are in view.

use std::collections::HashMap;

use deskhand_core::*;
use futures_util::future::join_all;
use futures_util::join;

use crate::atspi::connection::app_connection::Toolkit;
use crate::atspi::connection::client::{Client, MatchRule, Relation};
use crate::atspi::connection::object_ref::ObjectRef;
use crate::atspi::connection::object_ref::interface::{TEXT, VALUE};
use crate::atspi::coordinate_transform::CoordinateTransform;
use crate::atspi::node_address::{NodeAddress, NodePart};
use crate::atspi::read_context::{Child, ChildList, InitialProperties, ReadContext};
use crate::atspi::role_mapping::{AtspiState, atspi_role, map_role};

/// The row count of a sheet. No other table of LibreOffice has as many.
const SHEET_ROW_COUNT: u32 = 1 << 20;
/// The most rows whose height is queried, including filtered ones.
const MAX_MEASURED_ROWS: usize = 2000;
/// The most rows or columns past the view that are checked to prove that the used range is in view.
const MAX_MARGIN: u32 = 3;

/// LibreOffice reports the controls that it draws itself as if the GTK menu bar had no height. Their root pane fills a
/// GTK widget whose position is correct, but does not report that widget as its parent.
pub async fn compute_pane_transform(context: &ReadContext<'_>, pane: &ObjectRef) -> Option<CoordinateTransform> {
    let (pane_bounds, content) = join!(context.get_bounds(pane), context.client.get_child(context.root, 0));
    let (pane_bounds, containers) = (pane_bounds?, context.client.get_children(&content?).await);
    let candidates = join_all(containers.iter().take(8).map(|container| context.get_bounds(container))).await;
    let container_bounds = candidates.into_iter().flatten().find(|bounds| bounds.size == pane_bounds.size)?;
    let offset = (container_bounds.origin - pane_bounds.origin).to_f64();
    let (x, y) = context.transform.origin;
    Some(CoordinateTransform { origin: (x - offset.x, y - offset.y), ..context.transform })
}

pub async fn is_sheet(client: &Client<'_>, table: &ObjectRef) -> bool {
    let parent_role = async { client.get_native_role(&client.get_parent(table).await?).await };
    client.toolkit == Toolkit::LibreOffice && parent_role.await == Some(atspi_role::SPREADSHEET)
}

/// Whether `button` is a drop-down list: a toggle button that paints the choice, beside a hidden and empty combo box.
/// The button of an editable list is only an arrow.
pub async fn is_drop_down(client: &Client<'_>, button: &InitialProperties<'_>) -> bool {
    let read_sibling_role = async {
        let sibling = client.get_child(&client.get_parent(button.object).await?, 1).await?;
        client.get_native_role(&sibling).await.map(map_role)
    };
    button.native_role == atspi_role::TOGGLE_BUTTON
        && button.common.child_count == Some(0)
        && button.bounds.is_some_and(|bounds| 2 * bounds.width() > 3 * bounds.height())
        && read_sibling_role.await == Some(Role::ComboBox)
}

/// Whether a document has other sheets or slides. The pages of a text are judged by [`mark_unread_paragraphs`].
pub async fn has_other_pages(client: &Client<'_>, document: &InitialProperties<'_>) -> bool {
    let has_paragraphs = document.native_role == atspi_role::DOCUMENT_TEXT && document.common.child_count > Some(0);
    !has_paragraphs && client.get_attributes(document.object).await.get("total-pages").is_some_and(|count| count != "1")
}

/// Adds what a walk cannot find: the active cell of a sheet, and whether a text continues out of view.
pub async fn complete_tree(context: &ReadContext<'_>, tree: &mut Tree) {
    insert_active_cell(context, tree).await;
    for index in 0..tree.nodes.len() {
        if tree.nodes[index].role == Role::Document {
            mark_unread_paragraphs(context.client, tree, index).await;
        }
    }
}

/// Each paragraph has a relation to the previous and the next one, even if that is out of view. The document is marked
/// as selected if a selection of several paragraphs reaches one that is out of view, since it may continue there.
async fn mark_unread_paragraphs(client: &Client<'_>, tree: &mut Tree, document_index: usize) {
    let nodes = tree.nodes[tree.subtree(document_index)].iter();
    let paragraphs: HashMap<ObjectRef, bool> = nodes
        .filter(|node| matches!(node.role, Role::TextBox | Role::Heading))
        .filter_map(|node| Some((NodeAddress::from_key(&node.key).ok()?.object, node.is(NodeState::Selected))))
        .collect();
    let relations = [Relation::FlowsTo, Relation::FlowsFrom];
    let neighbors =
        join_all(paragraphs.keys().map(|paragraph| client.get_relation_targets(paragraph, &relations))).await;
    let has_block_selection = paragraphs.values().filter(|&&is_selected| is_selected).count() > 1;
    let document = &mut tree.nodes[document_index];
    for (&is_selected, neighbors) in paragraphs.values().zip(neighbors) {
        if neighbors.iter().any(|neighbor| !paragraphs.contains_key(neighbor)) {
            document.has_unread_content = true;
            if is_selected && has_block_selection {
                document.states |= NodeState::Selected;
            }
        }
    }
}

/// Reads the cells in `view` with two calls each, since a row shares its top and a column its left edge.
pub async fn read_visible_cells(context: &ReadContext<'_>, sheet: &ObjectRef, view: WindowRect) -> Option<ChildList> {
    let (client, max_cells) = (context.client, Some(context.options.max_cells).filter(|&count| count > 0)?);
    // A cell's index overflows `i32`, so only its name gives its position.
    let find_cell_at = async |point: WindowPoint| {
        let cell = client.get_object_at_point(sheet, context.region_transform.get().to_app(point)).await?;
        parse_cell_address(&client.get_name(&cell).await?)
    };
    let inset_view = view.inflate(-3, -3);
    let (first, last) = join!(find_cell_at(inset_view.min()), find_cell_at(inset_view.max()));
    let (first, last) = (first?, last?);
    let measure_cell = async |position: CellPosition| {
        let bounds = context.get_region_bounds(&client.get_cell(sheet, position).await?).await?;
        Some((position, bounds.intersection(&view)?))
    };
    let (rows, columns) = (first.row..=last.row, first.column.min(last.column)..=last.column.max(first.column));
    let (row_count, column_count) = (rows.clone().count(), columns.clone().count());
    let max_columns = column_count.min((max_cells / row_count.max(1)).max((max_cells / 3).isqrt()).max(1));
    let max_rows = max_cells / max_columns;
    // Filtered rows have no height, and do not count toward `max_rows`.
    let rows = rows.take(max_rows.saturating_mul(4).min(MAX_MEASURED_ROWS));
    let (rows, columns) = join!(
        join_all(rows.map(|row| measure_cell(CellPosition { row, ..first }))),
        join_all(columns.take(max_columns).map(|column| measure_cell(CellPosition { column, ..first }))),
    );
    let rows: Vec<_> = rows.into_iter().flatten().collect();
    context.is_truncated.update(|is_truncated| is_truncated || max_columns < column_count || max_rows < rows.len());
    // The caller reads the rectangle around the cells, which hidden or frozen rows can make much larger.
    let has_unread_content = context.options.may_omit_cell_text && row_count <= 2 * rows.len();
    let pairs = rows.iter().take(max_rows).flat_map(|row| columns.iter().flatten().map(move |column| (row, column)));
    let cells = pairs.map(async |((row, row_bounds), (column, column_bounds))| {
        let position = CellPosition { row: row.row, column: column.column };
        let bounds = rect(column_bounds.min_x(), row_bounds.min_y(), column_bounds.width(), row_bounds.height());
        let text = if has_unread_content { None } else { read_cell_text(client, sheet, position).await };
        Child::Node(Box::new(Node {
            bounds: Some(bounds),
            has_unread_content,
            ..create_cell_node(sheet, position, text)
        }))
    });
    let children = join_all(cells).await;
    let is_complete = first == (CellPosition { row: 0, column: 0 })
        && children.len() == row_count * column_count
        && is_used_range_within(client, sheet, last).await == Some(true);
    Some(ChildList { children, has_unread_content: !is_complete, ..ChildList::default() })
}

/// Whether no cell past `last` has content, given that the view spans A1 to `last`. A scroll bar's maximum is at least
/// the last used index plus the count in view, which leaves a few rows and columns to check.
async fn is_used_range_within(client: &Client<'_>, sheet: &ObjectRef, last: CellPosition) -> Option<bool> {
    let scroll_pane = client.get_parent(&client.get_parent(sheet).await?).await?;
    let siblings = client.get_children(&scroll_pane).await;
    let scroll_ranges = siblings.iter().map(async |sibling| {
        client.get_native_role(sibling).await.filter(|&role| role == atspi_role::SCROLL_BAR)?;
        let maximum: f64 = client.get_property(sibling, VALUE, "MaximumValue").await?;
        Some((client.has_state(sibling, AtspiState::Horizontal).await, maximum as u32))
    });
    let scroll_ranges = join_all(scroll_ranges).await;
    let find_last_used_index = |is_horizontal: bool, last_visible: u32| {
        let (_, maximum) = scroll_ranges.iter().flatten().find(|range| range.0 == is_horizontal)?;
        maximum.checked_sub(last_visible + 1).filter(|index| (last_visible..=last_visible + MAX_MARGIN).contains(index))
    };
    let (last_row, last_column) = (find_last_used_index(false, last.row)?, find_last_used_index(true, last.column)?);
    let positions = (0..=last_row).flat_map(|row| (0..=last_column).map(move |column| CellPosition { row, column }));
    let margin = positions.filter(|position| position.row > last.row || position.column > last.column);
    let texts = join_all(margin.map(|position| read_cell_text(client, sheet, position))).await;
    Some(texts.iter().all(|text| text.as_deref() == Some("")))
}

async fn read_whole_text(client: &Client<'_>, object: &ObjectRef) -> Option<String> {
    client.call_method(object, TEXT, "GetText", &(0, -1)).await
}

pub async fn read_cell_text(client: &Client<'_>, sheet: &ObjectRef, position: CellPosition) -> Option<String> {
    read_whole_text(client, &client.get_cell(sheet, position).await?).await
}

pub async fn read_cell(context: &ReadContext<'_>, sheet: &ObjectRef, position: CellPosition) -> Option<Node> {
    let client = context.client;
    let cell = client.get_cell(sheet, position).await?;
    let (mut text, states, bounds, view) = join!(
        read_whole_text(client, &cell),
        client.get_states(&cell),
        context.get_region_bounds(&cell),
        context.get_region_bounds(sheet),
    );
    let states = states?;
    // A protected cell can hide its content from the formula bar.
    let may_be_stale = states.has(AtspiState::Focused) && states.is_editable() && text.as_deref() != Some("");
    if may_be_stale && is_active_cell_cleared(client, sheet).await == Some(true) {
        text = Some(String::new());
    }
    let mut node = create_cell_node(sheet, position, text);
    node.states |= states.to_node_states(0, Role::Cell) & (NodeState::Focused | NodeState::Selected);
    node.bounds = bounds.zip(view).and_then(|(bounds, view)| bounds.intersection(&view));
    if node.bounds.is_none() {
        node.states |= NodeState::Offscreen;
    }
    Some(node)
}

/// The active cell keeps its previous text after it is cleared, until the cursor moves. The formula bar is current.
async fn is_active_cell_cleared(client: &Client<'_>, sheet: &ObjectRef) -> Option<bool> {
    let lines = read_formula_bar(client, sheet, atspi_role::PARAGRAPH).await?;
    if lines.is_empty() || lines.iter().any(|line| !line.is_empty()) {
        return Some(false);
    }
    // While the cell's editor is open, the formula bar shows uncommitted text. The editor is the last child.
    let last_child = client.get_children(&client.get_parent(sheet).await?).await.pop()?;
    Some(last_child == *sheet || !client.has_state(&last_child, AtspiState::Multiline).await)
}

/// The text of the objects with `native_role` in the toolbars beside the sheet's scroll pane.
async fn read_formula_bar(client: &Client<'_>, sheet: &ObjectRef, native_role: u32) -> Option<Vec<String>> {
    let scroll_pane = client.get_parent(&client.get_parent(sheet).await?).await?;
    let siblings = client.get_children(&client.get_parent(&scroll_pane).await?).await;
    let objects = siblings.iter().map(async |sibling| {
        let (role, is_showing) = join!(client.get_native_role(sibling), client.has_state(sibling, AtspiState::Showing));
        role.filter(|&role| role == atspi_role::TOOL_BAR && is_showing)?;
        client.find_matches(sibling, MatchRule::DescendantsWithAnyRole(&[native_role]), 0).await
    });
    let objects = join_all(objects).await;
    join_all(objects.iter().flatten().flatten().map(|object| read_whole_text(client, object)))
        .await
        .into_iter()
        .collect()
}

/// Only the Name Box gives the position of the active cell. For a selected range, it is one of the corners.
async fn insert_active_cell(context: &ReadContext<'_>, tree: &mut Tree) -> Option<()> {
    let is_sheet_node = |node: &Node| node.table.is_some_and(|size| size.rows >= SHEET_ROW_COUNT);
    let sheet_index = tree.nodes.iter().position(|node| is_sheet_node(node) && node.is(NodeState::Focused));
    let sheet_index = sheet_index.or_else(|| tree.nodes.iter().position(is_sheet_node))?;
    let sheet = NodeAddress::from_key(&tree.nodes[sheet_index].key).ok()?.object;
    let fields = read_formula_bar(context.client, &sheet, atspi_role::TEXT).await?;
    let (start, end) = fields.iter().find_map(|field| {
        let (start, end) = field.split_once(':').unwrap_or((field, field));
        Some((parse_cell_address(start)?, parse_cell_address(end)?))
    })?;
    let mut corners = vec![start, end, CellPosition { row: end.row, ..start }, CellPosition { row: start.row, ..end }];
    corners.dedup();
    let cells = join_all(corners.into_iter().map(|position| read_cell(context, &sheet, position))).await;
    let active_cell = cells.into_iter().flatten().min_by_key(|cell| !cell.is(NodeState::Focused))?;
    let active_cell = Node { depth: tree.nodes[sheet_index].depth + 1, ..active_cell };
    let get_sort_key = |node: &Node| node.cell.map(|position| (position.row, position.column));
    match tree.nodes[tree.subtree(sheet_index)].binary_search_by_key(&get_sort_key(&active_cell), get_sort_key) {
        // The active cell keeps its previous text after a write, so the caller's source of text is better.
        Ok(offset) if tree.nodes[sheet_index + offset].has_unread_content => {
            tree.nodes[sheet_index + offset] =
                Node { value: None, value_length: None, has_unread_content: true, ..active_cell };
        }
        Ok(offset) => tree.nodes[sheet_index + offset] = active_cell,
        Err(offset) => tree.nodes.insert(sheet_index + offset, active_cell),
    }
    Some(())
}

fn create_cell_node(sheet: &ObjectRef, position: CellPosition, value: Option<String>) -> Node {
    let length = value.as_ref().map(|value| value.chars().count());
    Node {
        key: NodePart::Cell(position).to_key(sheet),
        role: Role::Cell,
        name: position.to_address(),
        value: value.map(|value| text::truncate_chars(&value, VALUE_LIMIT).to_owned()),
        value_length: length.filter(|&length| length > VALUE_LIMIT),
        states: NodeState::Editable | NodeState::Focusable | NodeState::Selectable,
        cell: Some(position),
        ..Node::default()
    }
}

/// Parses `B7`, also within a localized name such as `Cell B7`.
fn parse_cell_address(name: &str) -> Option<CellPosition> {
    let words = name.split(|character: char| !character.is_ascii_alphanumeric());
    words.filter(|word| !word.contains(char::is_lowercase)).find_map(CellPosition::from_address)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cell_address_is_parsed_from_a_localized_name() {
        assert_eq!(parse_cell_address("单元格 B7"), Some(CellPosition { row: 6, column: 1 }));
        assert_eq!(parse_cell_address("Tab1"), None);
    }
}
