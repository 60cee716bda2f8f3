//! One tab: its frames, and their positions in the window that shows it.

mod action;
mod click;
mod frame;
mod navigation;
mod probe;
mod reaction;
mod read;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use deskhand_core::{Deadline, ErrorCode, NodeKey, Result, Window, WindowRect};
use parking_lot::Mutex;
use serde_json::{Value, json};

use self::frame::Frame;
use crate::connection::{Connection, create_stale_error};

pub struct Page {
    connection: Arc<Connection>,
    target_id: String,
    session: String,
    state: Mutex<PageState>,
}

#[derive(Default)]
struct PageState {
    /// By frame id. The main frame's is the target id.
    frames: HashMap<String, Arc<Frame>>,
    /// The sessions of the frames that have a process of their own, by frame id.
    frame_sessions: HashMap<String, String>,
    /// The sessions whose document behaves as if it had the focus.
    emulating_sessions: HashSet<String>,
    last_input_at: Option<Instant>,
    /// Whether the next read is the first after a wait for a reaction.
    has_waited: bool,
}

/// A page as a window shows it, for the duration of one operation.
pub struct PageView<'a> {
    pub page: Arc<Page>,
    pub window: &'a Window,
    pub bounds: WindowRect,
    /// Whether the window is active and a control of the browser has the focus.
    pub is_focus_outside: bool,
    pub deadline: &'a Deadline,
}

impl Page {
    pub fn attach(connection: Arc<Connection>, target_id: &str, deadline: &Deadline) -> Result<Self> {
        let session = connection.attach(target_id, None, deadline)?;
        Ok(Self { connection, target_id: target_id.into(), session, state: Mutex::default() })
    }

    pub fn target_id(&self) -> &str {
        &self.target_id
    }

    pub fn is_alive(&self) -> bool {
        self.is_session_alive(&self.session)
    }

    fn is_session_alive(&self, session: &str) -> bool {
        self.connection.access_session(session, |session| session.has_crashed) == Some(false)
    }

    /// Whether it is the selected tab of a window that is in view.
    pub fn is_visible(&self, deadline: &Deadline) -> Result<bool> {
        self.stop_focus_emulation();
        self.run_in_frame(&self.target_id, None, deadline, |frame| {
            frame.call_function("isVisible", json!([]), deadline)
        })
    }

    /// Without the focus, a page gets no focus events, and when it is covered it stops rendering.
    fn start_focus_emulation(&self, frame: &Frame, deadline: &Deadline) -> Result<()> {
        for session in [&self.session, &frame.session] {
            if self.state.lock().emulating_sessions.insert(session.clone()) {
                self.connection.call(
                    session,
                    "Emulation.setFocusEmulationEnabled",
                    json!({"enabled": true}),
                    deadline,
                )?;
            }
        }
        Ok(())
    }

    pub fn stop_focus_emulation(&self) {
        for session in self.state.lock().emulating_sessions.drain() {
            self.connection.send(&session, "Emulation.setFocusEmulationEnabled", json!({"enabled": false}));
        }
    }

    /// Runs `query` in the current document of the frame `frame_id`, which has `owner` unless it is the main frame.
    fn run_in_frame<T>(
        &self,
        frame_id: &str,
        owner: Option<(Arc<Frame>, String)>,
        deadline: &Deadline,
        query: impl Fn(&Arc<Frame>) -> Result<T>,
    ) -> Result<T> {
        let known_frame = self.state.lock().frames.get(frame_id).cloned();
        match known_frame.as_ref().map(&query) {
            Some(Err(error)) if error.code == ErrorCode::StaleRef => self.remove_frame(frame_id),
            Some(result) => return result,
            None => {}
        }
        let install = |session: &str| {
            Frame::install_script(self.connection.clone(), (session.into(), frame_id.into()), owner.clone(), deadline)
        };
        let frame = match install(owner.as_ref().map_or(&self.session, |(parent, _)| &parent.session)) {
            Err(error) if error.code == ErrorCode::StaleRef && owner.is_some() => {
                install(&self.get_or_attach_frame_session(frame_id, deadline)?)
            }
            result => result,
        }?;
        let frame = self.state.lock().frames.entry(frame_id.into()).or_insert(Arc::new(frame)).clone();
        query(&frame)
    }

    /// Removes a frame whose document is gone, and its descendants.
    fn remove_frame(&self, frame_id: &str) {
        self.state.lock().frames.retain(|_, frame| list_ancestry(frame).all(|ancestor| ancestor.frame_id != frame_id));
    }

    fn get_or_attach_frame_session(&self, frame_id: &str, deadline: &Deadline) -> Result<String> {
        self.state.lock().frame_sessions.retain(|_, session| self.is_session_alive(session));
        if let Some(session) = self.state.lock().frame_sessions.get(frame_id) {
            return Ok(session.clone());
        }
        let session = self.connection.attach(frame_id, Some(&self.session), deadline)?;
        self.state.lock().frame_sessions.insert(frame_id.into(), session.clone());
        Ok(session)
    }

    /// The frame whose document has the node `key`.
    fn find_frame(&self, key: &NodeKey) -> Result<Arc<Frame>> {
        let (prefix, _) = key.0.split_once('.').ok_or_else(create_stale_error)?;
        self.state
            .lock()
            .frames
            .values()
            .find(|frame| frame.key_prefix == prefix)
            .cloned()
            .ok_or_else(create_stale_error)
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        self.state
            .get_mut()
            .frame_sessions
            .values()
            .chain([&self.session])
            .for_each(|session| self.connection.detach(session));
    }
}

/// Yields `frame`, its parent, and so on.
fn list_ancestry(frame: &Frame) -> impl Iterator<Item = &Frame> {
    std::iter::successors(Some(frame), |frame| frame.owner.as_ref().map(|(parent, _)| &**parent))
}

impl PageView<'_> {
    /// Where the window shows `frame`, in the form that `geometry.js` describes.
    fn compute_viewport(&self, frame: &Frame) -> Result<Value> {
        if let Some((parent, owner_key)) = &frame.owner {
            return parent.call_function(
                "computeFrameViewport",
                json!([self.compute_viewport(parent)?, owner_key]),
                self.deadline,
            );
        }
        let bounds = self.bounds;
        let focus = match (self.is_focus_outside, self.window.focused) {
            (true, _) => "none",
            (false, true) => "actual",
            (false, false) => "latent",
        };
        let clip =
            json!({"left": bounds.min_x(), "top": bounds.min_y(), "right": bounds.max_x(), "bottom": bounds.max_y()});
        Ok(json!({"x": bounds.min_x(), "y": bounds.min_y(), "width": bounds.width(), "clip": clip, "focus": focus}))
    }
}
