//! The nodes of a Java window. Each costs several calls, so the items out of view are counted without being read.

use std::ops::Range;
use std::time::Instant;

use deskhand_backend::{ChildList, ChildNode, TreeSource, WatchdogHandle};
use deskhand_core::*;

use super::component::Component;

/// A list with more items is searched for those in view by bisection.
const MAX_SHORT_LIST_LENGTH: i32 = 30;

pub struct JavaTreeSource<'a> {
    pub window: &'a Window,
    pub options: &'a ReadOptions,
    pub watchdog: &'a WatchdogHandle,
    pub expires_at: Instant,
}

impl JavaTreeSource<'_> {
    /// The index of the first child of `list` whose bounds meet `is_reached`, which all later children meet too.
    fn find_first_child(&self, list: &Component, is_reached: impl Fn(ScreenRect) -> bool) -> Result<i32> {
        let (mut start, mut end) = (0, list.info.child_count);
        while start < end {
            self.watchdog.report_progress()?;
            let middle = start.midpoint(end);
            (start, end) =
                if is_reached(list.read_child(middle)?.info.bounds) { (start, middle) } else { (middle + 1, end) };
        }
        Ok(start)
    }

    /// The indices of the children of `parent` that may be in view.
    fn find_visible_children(&self, parent: &Component) -> Result<Range<i32>> {
        let (count, bounds) = (parent.info.child_count, parent.info.bounds);
        Ok(match (parent.clip, parent.table) {
            _ if parent.info.role == "menu" => 0..0,
            // Cells have no bounds, so the rows are assumed to be of equal height.
            (Some(clip), Some(TableSize { rows, columns })) if !bounds.is_empty() => {
                let to_row = |y: i32| f64::from(y - bounds.min_y()) / f64::from(bounds.height()) * f64::from(rows);
                let to_index = |row: f64| ((row * f64::from(columns)) as i32).clamp(0, count);
                to_index(to_row(clip.min_y()).floor())..to_index(to_row(clip.max_y()).ceil())
            }
            // A list can be ordered by rows or by columns.
            (Some(clip), None) if parent.role == Role::List && count > MAX_SHORT_LIST_LENGTH => {
                let is_after_start = |item: ScreenRect| item.max_y() > clip.min_y() && item.max_x() > clip.min_x();
                let is_after_end = |item: ScreenRect| item.min_y() >= clip.max_y() || item.min_x() >= clip.max_x();
                self.find_first_child(parent, is_after_start)?..self.find_first_child(parent, is_after_end)?
            }
            _ => 0..count,
        })
    }
}

impl TreeSource for JavaTreeSource<'_> {
    /// The parent, and the child's index in it.
    type Child = (Component, i32);
    type Handle = Component;

    fn list_children(&mut self, _: &Node, parent: &Component) -> Result<ChildList<Self::Child>> {
        use Role::*;
        let is_leaf = matches!(parent.role, TextBox | Button | Slider | ScrollBar | ListItem | Cell | Text)
            || parent.role == TreeItem && !parent.info.has_state("expanded");
        if is_leaf {
            return Ok(Vec::new().into());
        }
        let count = parent.info.child_count;
        let indices = if self.options.offscreen { 0..count } else { self.find_visible_children(parent)? };
        Ok(ChildList {
            hidden_count: count as u32 - indices.len() as u32,
            has_unread_content: indices.len() > self.options.max_nodes,
            children: indices.take(self.options.max_nodes).map(|index| (parent.clone(), index)).collect(),
        })
    }

    fn read_child(&mut self, (parent, index): Self::Child) -> Result<ChildNode<Component>> {
        self.watchdog.report_progress()?;
        let child = parent.read_child(index)?;
        let is_hidden = child.is_offscreen() && !self.options.offscreen && !child.info.has_state("focused");
        Ok(match child.role {
            _ if !child.is_present() => ChildNode::Ignored,
            _ if child.info.is_structural() => ChildNode::Flattened(child),
            // The bounds of a tree's item exclude its children, which may be in view.
            Role::TreeItem if is_hidden && child.info.has_state("expanded") => ChildNode::Flattened(child),
            _ if is_hidden => ChildNode::Hidden,
            _ => ChildNode::Node(child.read_node(self.window, self.watchdog)?, child),
        })
    }

    fn is_timed_out(&self) -> bool {
        Instant::now() > self.expires_at
    }
}
