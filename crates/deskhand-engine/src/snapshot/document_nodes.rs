//! Adds the ranges, cells and blocks of a document to a snapshot, when a name or a ref denotes one.

use std::sync::Arc;

use deskhand_core::document::SheetRange;
use deskhand_core::{Node, Result, Role, TableSize};

use super::{ElementHandle, TreeReader, WindowSnapshot, create_stale_ref_error};
use crate::desktop::WindowRef;
use crate::document::{
    Document, NodeAddress, RangeAddress, create_block_node, create_cells_node, find_document_root, find_name_box,
    is_block_name, mask_nodes,
};
use crate::tree::ElementQuery;

/// The accessibility API gives a sheet its capacity as its size, which is at least this.
const MIN_SHEET_ROW_COUNT: u32 = 1 << 16;

impl<'a> TreeReader<'a> {
    pub fn open_document<'w>(&self, window: &'w WindowRef) -> Result<Option<Document<'w>>>
    where
        'a: 'w,
    {
        Document::open(self.call, self.policy, window)
    }

    /// Masks the cells among `nodes` that the sheet in view hides, if a provider can tell.
    pub(super) fn mask_hidden_cells(&self, window: &WindowRef, nodes: &mut [Node]) {
        let has_content = |node: &Node| node.count_value_chars() > 0 && node.is_sheet_cell();
        if let Some(provider) = window.list.connection.find_document_provider(window)
            && nodes.iter().any(has_content)
            && let Ok(hidden) = provider.read_hidden_cells(window, None, &self.call.deadline())
        {
            mask_nodes(nodes, &hidden.content);
        }
    }

    /// `snapshot` with the cell, range or block whose address is the name in `query`, if the read did not reach it.
    pub fn add_addressed_node(
        &self,
        snapshot: Arc<WindowSnapshot>,
        query: &ElementQuery,
    ) -> Result<Arc<WindowSnapshot>> {
        let Some(name) = query.name.as_deref() else { return Ok(snapshot) };
        let (snapshot, address) = (self.add_addressed_cell(snapshot, query)?, RangeAddress::parse(name));
        let is_present = || snapshot.nodes().iter().any(|node| node.name.eq_ignore_ascii_case(name.trim()));
        if (address.is_none() && !is_block_name(name)) || is_present() {
            return Ok(snapshot);
        }
        let Some(document) = self.open_document(&snapshot.window)? else {
            let Some(address) = address.filter(|_| find_name_box(&snapshot).is_some()) else { return Ok(snapshot) };
            let node = create_cells_node(&address.resolve_without_provider()?, name.into(), None);
            return Ok(self.insert_document_nodes(&snapshot, vec![node]));
        };
        let node = match (address, document.get_workbook()) {
            // Text such as `ZZZ9` may lie past the sheet, and still be searched for.
            (Some(address), Some(workbook)) => match address.resolve(workbook) {
                Err(_) if address.is_plain_cell() => None,
                range => Some(read_cells_node(&document, &range?, name.into())?),
            },
            (Some(_), None) => None,
            (None, _) => {
                document.read_block(name)?.map(|block| Node { name: name.into(), ..create_block_node(&block) })
            }
        };
        Ok(node.map_or_else(|| snapshot.clone(), |node| self.insert_document_nodes(&snapshot, vec![node])))
    }

    /// Finds the document node `handle` again. For a cell of the active sheet that is the accessibility API's node, which
    /// real input can reach.
    pub fn relocate_document_node(
        &self,
        visible: &Arc<WindowSnapshot>,
        handle: &ElementHandle,
        address: NodeAddress,
    ) -> Result<(Arc<WindowSnapshot>, usize)> {
        let node = match (address, self.open_document(&visible.window)?) {
            (NodeAddress::Cells(range), None) => {
                find_name_box(visible).map(|_| create_cells_node(&range, range.cells.to_string(), None))
            }
            (NodeAddress::Block(_), None) => None,
            (NodeAddress::Block(name), Some(document)) => document.read_block(&name)?.as_ref().map(create_block_node),
            (NodeAddress::Cells(range), Some(document)) => {
                let workbook =
                    document.get_workbook().filter(|book| book.sheets.iter().any(|sheet| sheet.name == range.sheet));
                if workbook.ok_or_else(create_stale_ref_error)?.get_active_sheet().name != range.sheet {
                    Some(read_cells_node(&document, &range, range.to_string())?)
                } else {
                    let name = range.cells.to_string();
                    let snapshot = self.add_addressed_cell(visible.clone(), &ElementQuery::named(&name))?;
                    if let Some(index) =
                        snapshot.nodes().iter().position(|node| node.is_sheet_cell() && node.name == name)
                    {
                        return Ok((snapshot, index));
                    }
                    Some(read_cells_node(&document, &range, name)?)
                }
            }
        };
        let snapshot = self.insert_document_nodes(visible, Vec::from_iter(node));
        let index = snapshot.find_index(&handle.key).ok_or_else(create_stale_ref_error)?;
        Ok((snapshot, index))
    }

    /// `snapshot` with the used range of its sheet as that sheet's size, for a response. It is unchanged if that is unknown.
    pub fn apply_used_size(&self, snapshot: Arc<WindowSnapshot>) -> Arc<WindowSnapshot> {
        let is_sheet = |node: &Node| node.table.is_some_and(|size| size.rows >= MIN_SHEET_ROW_COUNT);
        let read_size = || {
            let index = snapshot.nodes().iter().position(is_sheet)?;
            let document = self.open_document(&snapshot.window).ok()??;
            let last = document.get_workbook()?.get_active_sheet().used_cells.last;
            Some((index, TableSize { rows: last.row + 1, columns: last.column + 1 }))
        };
        let Some((index, size)) = read_size() else { return snapshot };
        let mut tree = snapshot.tree.clone();
        tree.nodes[index].table = Some(size);
        self.rebuild(&snapshot, tree, snapshot.unrecognized_regions.clone())
    }

    /// `snapshot` with `nodes` below its document, or below its root if it shows none.
    pub fn insert_document_nodes(&self, snapshot: &WindowSnapshot, nodes: Vec<Node>) -> Arc<WindowSnapshot> {
        if snapshot.nodes().is_empty() {
            let mut tree = snapshot.tree.clone();
            tree.nodes.push(Node { role: Role::Window, ..Node::default() });
            return self.insert_subtree(&self.rebuild(snapshot, tree, snapshot.unrecognized_regions.clone()), 0, nodes);
        }
        self.insert_subtree(snapshot, find_document_root(snapshot).unwrap_or(0), nodes)
    }
}

fn read_cells_node(document: &Document, range: &SheetRange, name: String) -> Result<Node> {
    let value = (range.cells.count_cells() == 1).then(|| document.read_first_cell(range)).transpose()?;
    Ok(create_cells_node(range, name, value))
}
