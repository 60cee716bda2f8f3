//! Documents as data: addresses, the rules for written values, Markdown, search and verification.
//!
//! The content comes from a [`deskhand_core::document::DocumentProvider`], or else from the accessibility tree.

mod address;
mod cell_input;
mod formula_fill;
mod hidden_cells;
mod markdown;
mod name_box;
mod node;
mod paste_text;
mod reader;
mod row_lookup;
mod search;
mod tree_content;
mod unrendered_pages;
mod verification;

pub use address::RangeAddress;
pub use cell_input::{format_for_comparison, plan_cell_write, split_block};
pub use hidden_cells::mask_nodes;
pub use markdown::render_markdown;
pub use name_box::{create_assumed_workbook, find_name_box, format_html_table, parse_copied_rows, trim_block};
pub use node::{NodeAddress, create_block_node, create_cells_node, find_document_root, is_block_name};
pub use paste_text::{MAX_TYPED_CELLS, PasteFormatter, format_input};
pub use reader::Document;
pub use search::{ContentQuery, search_document};
pub use tree_content::{GridBlock, collect_blocks, collect_rows, read_grid_block};
pub use unrendered_pages::mark_unrendered_pages;
pub use verification::{ReadBack, may_overwrite, read_back};
