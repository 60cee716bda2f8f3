//! Reading and operating controls without pointer or keyboard.

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{
    CellPosition, Chord, Deadline, Node, NodeDetails, NodeKey, ReadOptions, Result, Tree, Window, WindowPoint,
};

/// An action performed through the accessibility API.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum NativeAction {
    /// The effect of one left click on the control.
    Press,
    Named(String),
    /// Give it the keyboard focus within its window.
    Focus,
    /// Replace the content.
    SetText(String),
    /// Insert at the caret, replacing the selection, and leave the caret after the text.
    InsertText(String),
    SetNumber(f64),
    /// Make this item, tab or option the selection of its container.
    Select,
    Expand,
    Collapse,
    ScrollIntoView,
    /// Scroll this container by wheel notches.
    Scroll {
        right: i32,
        down: i32,
    },
    /// Scroll this virtualized list to its item of exactly this name, which need not have a node yet.
    ScrollToItem(String),
    /// An empty range only moves the caret.
    SelectText(Range<usize>),
    /// Press and release `chord` `count` times. The control has the focus within its window.
    PressKey {
        chord: Chord,
        count: u32,
    },
    /// Make this file the selection of a file input.
    AttachFile(PathBuf),
    /// Load this `http` or `https` URL in the selected tab of the node's browser window.
    OpenUrl(String),
}

impl NativeAction {
    /// Whether only an app's own API can perform it. Through the system, it takes real input and the foreground.
    pub fn requires_app_api(&self) -> bool {
        matches!(self, Self::PressKey { .. } | Self::AttachFile(_) | Self::OpenUrl(_))
    }
}

/// Every method returns `STALE_REF` for a key whose node no longer exists.
pub trait Accessibility: Send + Sync {
    /// Reads from the app, never from a cache. A window without a tree gives an empty [`Tree`] with the reason.
    fn read_tree(&self, window: &Window, options: &ReadOptions, deadline: &Deadline) -> Result<Tree>;
    fn read_details(&self, window: &Window, node: &NodeKey, deadline: &Deadline) -> Result<NodeDetails>;
    /// The deepest node that a click at `point` would reach, or `None` if the app cannot tell.
    fn hit_test(&self, window: &Window, point: WindowPoint, deadline: &Deadline) -> Result<Option<NodeKey>>;
    /// The characters of a node's value in `range`, clamped to its length. `PASSWORD_FIELD` for a password.
    fn read_text(&self, window: &Window, node: &NodeKey, range: Range<usize>, deadline: &Deadline) -> Result<String>;
    /// A cell of a table, in view or not.
    fn read_cell(&self, window: &Window, table: &NodeKey, position: CellPosition, deadline: &Deadline) -> Result<Node>;
    /// `NOT_SUPPORTED`, with nothing done, unless the action has the effect that the user's input would have.
    /// It returns even if the app responds by running a modal dialog, and that dialog can then be read.
    fn perform_action(&self, window: &Window, node: &NodeKey, action: &NativeAction, deadline: &Deadline)
    -> Result<()>;
    /// Whether `action` on `node` needs `window` to have the keyboard focus, which background delivery must not move.
    /// It makes no request to the app.
    fn takes_foreground(&self, window: &Window, node: &NodeKey, action: &NativeAction) -> bool;
}

/// A second source of nodes for part of a window, such as an app's own document API.
///
/// [`Accessibility::read_tree`] with no root returns the nodes that replace the descendants of the attachment point;
/// the top level of those nodes has depth 0. A single top-level node with the role of the attachment point replaces that
/// node too. `NOT_SUPPORTED` means that the system's nodes are as complete as the provider's would be. The other methods
/// receive only keys that this provider returned.
pub trait TreeProvider: Accessibility {
    /// A short identifier, unique among providers, such as `libreoffice`.
    fn name(&self) -> &'static str;
    /// The index of the node in the system's `tree` whose content this provider serves, if it serves `window`.
    fn find_attachment_point(&self, window: &Window, tree: &Tree) -> Option<usize>;
}
