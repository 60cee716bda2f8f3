//! Lists the cells of a control that has the Table interface, requesting only the rows that the read needs.

use std::ops::Range;

use deskhand_core::*;
use futures_util::future::join_all;
use futures_util::join;

use crate::atspi::connection::app_connection::Toolkit;
use crate::atspi::connection::client::Client;
use crate::atspi::connection::object_ref::ObjectRef;
use crate::atspi::connection::object_ref::interface::TABLE;
use crate::atspi::read_context::{AncestorContext, Child, ChildList, InitialProperties, ReadContext};
use crate::atspi::role_mapping::AtspiState;
use crate::atspi::toolkits::{libreoffice, swing};

/// Up to this cell count, reading every cell is cheaper than finding those in view.
const SMALL_TABLE_CELL_COUNT: u64 = 48;
/// Up to this cell count, a table in a text document is read through its children.
const MAX_TEXT_TABLE_CELLS: u64 = 2000;
const MAX_COLUMNS: u32 = 64;
const MAX_VISIBLE_ROWS: usize = 512;
/// The most cells of one table in an offscreen read. Toolkits create each on request, in about a millisecond.
const MAX_OFFSCREEN_CELLS: usize = 2000;
const ROW_BATCH_SIZE: u32 = 16;

/// `None` if `table` does not have the Table interface.
pub async fn read_table_size(client: &Client<'_>, table: &ObjectRef) -> Option<TableSize> {
    client.get_interfaces(table).await.has(TABLE).then_some(())?;
    let read_count = async |name| u32::try_from(client.get_property::<i32>(table, TABLE, name).await?).ok();
    let (rows, columns) = join!(read_count("NRows"), read_count("NColumns"));
    Some(TableSize { rows: rows?, columns: columns? })
}

/// `None` if the control must be read through its children instead.
pub async fn list_cells(
    context: &ReadContext<'_>,
    properties: &InitialProperties<'_>,
    child_context: &AncestorContext,
) -> Option<ChildList> {
    let (client, table) = (context.client, properties.object);
    let size = read_table_size(client, table).await?;
    let mut list = ChildList { table: (properties.role != Role::List).then_some(size), ..ChildList::default() };
    if context.options.is_single_node {
        return Some(list);
    }
    let view = child_context.clip.or(properties.bounds).filter(|_| properties.is_showing);
    if libreoffice::is_sheet(client, table).await {
        let cells = async { libreoffice::read_visible_cells(context, table, view?).await }.await;
        return Some(ChildList {
            table: list.table,
            ..cells.unwrap_or(ChildList { has_unread_content: true, ..list })
        });
    }
    let cell_count = u64::from(size.rows) * u64::from(size.columns);
    if child_context.is_in_offset_region
        && !properties.states.has(AtspiState::ManagesDescendants)
        && cell_count < MAX_TEXT_TABLE_CELLS
    {
        // The merged cells of a table in a text document do not fit a grid.
        return None;
    }
    let first_columns = 0..size.columns.min(MAX_COLUMNS);
    let (rows, columns) = if cell_count <= SMALL_TABLE_CELL_COUNT {
        (0..size.rows, first_columns)
    } else if context.options.offscreen {
        let visible_rows = find_visible_range(context, table, size, view).await.map_or(0..0, |(rows, _)| rows);
        let max_cells = (context.options.max_nodes / 2).min(MAX_OFFSCREEN_CELLS);
        let max_rows = (max_cells / first_columns.len()).max(visible_rows.len()) as u32;
        let start = visible_rows.end.saturating_sub(max_rows);
        list.has_unread_content = max_rows < size.rows;
        context.is_truncated.update(|is_truncated| is_truncated || list.has_unread_content);
        (start..start.saturating_add(max_rows).min(size.rows), first_columns)
    } else {
        find_visible_range(context, table, size, view).await.unwrap_or_default()
    };
    // Swing exposes the headers beside the table.
    let has_headers = properties.role != Role::List && client.toolkit != Toolkit::Swing;
    let headers = columns.clone().filter(|_| has_headers).map(async |column| {
        let header: ObjectRef = client.call_method(table, TABLE, "GetColumnHeader", &(column as i32)).await?;
        Some(Child::Object(header.into_non_null()?, None))
    });
    let positions = rows.clone().flat_map(|row| columns.clone().map(move |column| CellPosition { row, column }));
    let cells = positions.map(async |position| {
        let cell = client.get_cell(table, position).await?;
        // A search needs the description too.
        if client.toolkit == Toolkit::Swing && !context.options.offscreen {
            swing::prefetch_cell(context, table, &cell).await;
        }
        Some(Child::Object(cell, Some(position)))
    });
    let has_hidden_columns = async {
        let view = view.filter(|_| !context.options.offscreen && size.columns > 1 && !rows.is_empty())?;
        Some(has_columns_out_of_view(context, table, rows.start, size, view).await)
    };
    let (headers, cells, has_hidden_columns) = join!(join_all(headers), join_all(cells), has_hidden_columns);
    list.has_unread_content |=
        !rows.is_empty() && columns.len() < size.columns as usize || has_hidden_columns == Some(true);
    list.children = headers.into_iter().chain(cells).flatten().collect();
    Some(ChildList { hidden_count: size.rows - rows.len() as u32, ..list })
}

async fn has_columns_out_of_view(
    context: &ReadContext<'_>,
    table: &ObjectRef,
    row: u32,
    size: TableSize,
    view: WindowRect,
) -> bool {
    let get_cell_bounds =
        async |column| context.get_bounds(&context.client.get_cell(table, CellPosition { row, column }).await?).await;
    let is_outside = |bounds: WindowRect| bounds.max_x() <= view.min_x() || bounds.min_x() >= view.max_x();
    match join!(get_cell_bounds(0), get_cell_bounds(size.columns - 1)) {
        (Some(first), Some(last)) => is_outside(first) || is_outside(last),
        // Qt gives no bounds for a column that the app hides, and other toolkits none for one that is out of view.
        (first, last) if context.client.toolkit == Toolkit::Qt => first.or(last).is_some_and(is_outside),
        (first, last) => first.or(last).is_some(),
    }
}

/// The rows that intersect `view`, and at most [`MAX_COLUMNS`] columns around it.
async fn find_visible_range(
    context: &ReadContext<'_>,
    table: &ObjectRef,
    size: TableSize,
    view: Option<WindowRect>,
) -> Option<(Range<u32>, Range<u32>)> {
    let (client, view) = (context.client, view?);
    let mut first = CellPosition { row: 0, column: 0 };
    // Headers may cover the top and the left.
    for (x, y) in [(4, 2), (4, 32), (48, 32), (96, 64), (view.width() / 2, view.height() / 2)] {
        let point = context.transform.to_app(view.origin + euclid::vec2(x, y));
        if let Some(cell) = client.get_object_at_point(table, point).await
            && let Some(position) = client.get_cell_position(table, &cell).await
        {
            first = position;
            break;
        }
    }
    let is_row_visible = async |row: u32| {
        let Some(cell) = client.get_cell(table, CellPosition { row, ..first }).await else { return false };
        context
            .get_bounds(&cell)
            .await
            .is_some_and(|bounds| bounds.min_y() < view.max_y() && bounds.max_y() > view.min_y())
    };
    let mut rows = first.row.min(size.rows)..first.row.min(size.rows);
    while rows.start > 0 && rows.len() < MAX_VISIBLE_ROWS && is_row_visible(rows.start - 1).await {
        rows.start -= 1;
    }
    while rows.end < size.rows && rows.len() < MAX_VISIBLE_ROWS {
        let batch = join_all((rows.end..size.rows.min(rows.end + ROW_BATCH_SIZE)).map(&is_row_visible)).await;
        let visible_count = batch.iter().rposition(|&is_visible| is_visible).map_or(0, |last| last + 1);
        rows.end += visible_count as u32;
        if visible_count < batch.len() {
            break;
        }
    }
    let first_column = if size.columns > MAX_COLUMNS { first.column.saturating_sub(2) } else { 0 };
    Some((rows, first_column..size.columns.min(first_column + MAX_COLUMNS)))
}
