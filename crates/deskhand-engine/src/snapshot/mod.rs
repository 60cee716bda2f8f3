//! Reads of a window's tree, and the refs that name its nodes across calls.

mod document_nodes;
mod element_registry;
mod sheet_text;
mod tree_reader;
mod window_snapshot;

pub use element_registry::{ElementHandle, ElementRegistry, compute_element_identity, create_stale_ref_error};
pub use tree_reader::{MAX_SEARCH_NODES, TreeReader};
pub use window_snapshot::WindowSnapshot;
