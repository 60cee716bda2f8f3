//! Reads the nodes of a page, and joins its frames into one tree.

use std::ops::Range;
use std::sync::Arc;

use deskhand_core::{
    APP_TIMEOUT, ErrorCode, Node, NodeDetails, NodeKey, NodeState, ReadOptions, Result, Role, Tree, WindowPoint,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::frame::{Frame, WHOLE_PAGE_TIMEOUT};
use super::probe::probe_elements;
use super::{PageView, list_ancestry};

/// Each round discovers one more level of closed shadow roots.
const MAX_PROBE_ROUNDS: usize = 8;
const MAX_FRAME_DEPTH: usize = 16;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FrameContent {
    nodes: Vec<Node>,
    frames: Vec<ChildFrame>,
    is_truncated: bool,
    needs_probe: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ChildFrame {
    /// The index of the node that contains it.
    index: usize,
    frame_id: String,
    viewport: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Hit {
    key: Option<NodeKey>,
    frame_id: Option<String>,
}

impl PageView<'_> {
    pub fn read_tree(&self, options: &ReadOptions) -> Result<Tree> {
        let page = &self.page;
        page.stop_idle_monitoring();
        if self.window.focused {
            page.stop_focus_emulation();
        }
        let read = |frame: &Arc<Frame>| self.read_frame(frame, &self.compute_viewport(frame)?, options);
        let mut tree = match &options.root {
            Some(root) => read(&page.find_frame(root)?),
            None => page.run_in_frame(&page.target_id, None, self.deadline, read),
        }?;
        if let Some(document) = tree.nodes.first_mut().filter(|root| root.role == Role::Document)
            && (page.has_late_reaction()
                || page.connection.access_session(&page.session, |session| session.is_loading) == Some(true))
        {
            document.states |= NodeState::Busy;
        }
        Ok(tree)
    }

    fn read_frame(&self, frame: &Arc<Frame>, viewport: &Value, options: &ReadOptions) -> Result<Tree> {
        let content = self.read_probed_content(frame, viewport, options)?;
        let mut tree = Tree { nodes: content.nodes, truncated: content.is_truncated, unavailable_reason: None };
        // From the last frame to the first, so that the indices stay valid.
        for child in content.frames.iter().rev() {
            let max_nodes = options.max_nodes.saturating_sub(tree.nodes.len());
            if max_nodes == 0 || list_ancestry(frame).count() >= MAX_FRAME_DEPTH {
                tree.truncated = true;
                break;
            }
            let options = ReadOptions { root: None, max_nodes, ..options.clone() };
            let owner = (frame.clone(), tree.nodes[child.index].key.0.to_string());
            let read = |frame: &Arc<Frame>| self.read_frame(frame, &child.viewport, &options);
            match self.page.run_in_frame(&child.frame_id, Some(owner), self.deadline, read) {
                Ok(subtree) => {
                    tree.nodes[child.index].has_unread_content = false;
                    tree.insert_subtree(child.index, subtree.nodes);
                    tree.truncated |= subtree.truncated;
                }
                Err(error) if error.code == ErrorCode::NotSupported => {
                    frame.call_function::<()>("markUnreadable", json!([]), self.deadline)?;
                    return Err(error);
                }
                // The script has marked the frame as unread.
                Err(error) => tracing::debug!(%error, "cannot read a frame"),
            }
        }
        Ok(tree)
    }

    fn read_probed_content(&self, frame: &Frame, viewport: &Value, options: &ReadOptions) -> Result<FrameContent> {
        let timeout = if options.offscreen { WHOLE_PAGE_TIMEOUT } else { APP_TIMEOUT };
        let arguments = json!([viewport, options.root, options.offscreen, options.max_nodes]);
        let read =
            || frame.call_function_with_timeout::<FrameContent>("readTree", arguments.clone(), timeout, self.deadline);
        for _ in 0..MAX_PROBE_ROUNDS {
            let content = read()?;
            if !content.needs_probe || !probe_elements(frame, self.deadline)? {
                return Ok(content);
            }
        }
        read().map(|content| FrameContent { is_truncated: content.is_truncated || content.needs_probe, ..content })
    }

    pub fn read_details(&self, key: &NodeKey) -> Result<NodeDetails> {
        let frame = self.page.find_frame(key)?;
        frame.call_function("readDetails", json!([self.compute_viewport(&frame)?, key]), self.deadline)
    }

    pub fn read_text(&self, key: &NodeKey, range: Range<usize>) -> Result<String> {
        self.page.find_frame(key)?.call_function("readText", json!([key, range.start, range.end]), self.deadline)
    }

    pub fn hit_test(&self, point: WindowPoint) -> Result<Option<NodeKey>> {
        let (mut frame_id, mut key) = (Some(self.page.target_id.clone()), None);
        while let Some(frame) = frame_id.and_then(|id| self.page.state.lock().frames.get(&id).cloned()) {
            let hit: Hit = frame.call_function(
                "hitTest",
                json!([self.compute_viewport(&frame)?, [point.x, point.y]]),
                self.deadline,
            )?;
            (frame_id, key) = (hit.frame_id, hit.key.or(key));
        }
        Ok(key)
    }
}
