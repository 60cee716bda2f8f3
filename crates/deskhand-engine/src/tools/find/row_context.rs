//! Adds the rest of its row to a match in a table or sheet, so that looking up a record takes one call.

use deskhand_core::text::truncate_chars;
use deskhand_core::{CellPosition, Role};

use crate::api::{Listing, OutputLine};
use crate::document::Document;
use crate::render::format_row;
use crate::snapshot::WindowSnapshot;
use crate::tree::list_row_cells;

const MAX_ROWS: usize = 10;
const MAX_COLUMNS: usize = 16;
const MAX_CELL_LENGTH: usize = 60;

/// Appends `cells` to `line` as CSV, with `…` for what is left out.
fn append_cells(line: &mut OutputLine, label: &str, cells: &[String]) {
    let shorten = |cell: &str| match truncate_chars(cell, MAX_CELL_LENGTH) {
        start if start.len() < cell.len() => format!("{start}…"),
        whole => whole.to_owned(),
    };
    let mut shown = Vec::from_iter(cells.iter().take(MAX_COLUMNS).map(|cell| shorten(cell)));
    shown.extend((cells.len() > MAX_COLUMNS).then(|| "…".into()));
    line.text += &format!("\n  {label}: {}", format_row(&shown));
}

/// `indices` has the node of each line of `listing`. `document` is that of the window, if it has one.
pub fn add_row_context(
    listing: &mut Listing,
    indices: impl Iterator<Item = usize>,
    snapshot: &WindowSnapshot,
    document: Option<&Document>,
) {
    let mut previous = [Vec::new(), Vec::new()];
    for (line, index) in listing.0.iter_mut().zip(indices).take(MAX_ROWS) {
        let read_from_document = || {
            let node = snapshot.node(index);
            let is_cell =
                node.role == Role::Cell || node.name.rsplit(' ').next().and_then(CellPosition::from_address).is_some();
            let location = document.filter(|_| is_cell)?.locate_node(snapshot, index).ok()??;
            document?.read_row_with_header(&location, MAX_COLUMNS as u32 + 1).ok()?
        };
        let read_from_tree = || [Vec::new(), list_row_cells(snapshot, index).into_iter().map(Into::into).collect()];
        let [header, cells] = read_from_document().unwrap_or_else(read_from_tree);
        if cells.len() > 1 && cells != previous[1] {
            if !header.is_empty() && header != previous[0] && header != cells {
                append_cells(line, "row 1", &header);
            }
            append_cells(line, "its row", &cells);
        }
        previous = [header, cells];
    }
}
