//! Everything on one fake desktop, and the operations that test scripts use.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::Duration;

use deskhand_core::{
    ApprovalDialogEvent, ClipboardContent, DropStatus, Error, Key, LaunchFailure, MouseButton, NodeKey, NodeState,
    OverlayLayer, ReadOptions, ScreenPoint, ScreenRect, UserActivity, WindowKey, WindowKind,
};

use crate::control::ControlId;
use crate::{Control, Event, FakeApp, FakeWindow};

type Timer = Box<dyn FnOnce(&mut DesktopState) + Send>;

/// Methods that take a label or a title panic if nothing has it.
#[derive(Default)]
pub struct DesktopState {
    /// What the apps received, in order.
    pub events: Vec<Event>,
    /// The options of every tree read, in order.
    pub tree_reads: Vec<ReadOptions>,
    pub installed_apps: Vec<FakeApp>,
    /// `None` is an empty clipboard.
    pub clipboard: Option<ClipboardContent>,
    pub user_activity: UserActivity,
    /// What `check_unlocked` fails with.
    pub lock_error: Option<Error>,
    /// If true, `get_change_count` returns `None`.
    pub lacks_change_count: bool,
    /// The user's input to the approval dialog. If `None`, no such dialog can be opened.
    pub approval_dialog_events: Option<VecDeque<ApprovalDialogEvent>>,
    pub visible_overlay_layers: Vec<OverlayLayer>,
    pub pointer: ScreenPoint,
    pub drop_status: DropStatus,
    pub pressed_keys: Vec<Key>,
    pub pressed_buttons: Vec<MouseButton>,
    pub(crate) screen: ScreenRect,
    pub(crate) is_stopped: bool,
    /// Front to back.
    pub(crate) windows: Vec<FakeWindow>,
    pub(crate) controls: Vec<Control>,
    /// The control on which the left button was pressed.
    pub(crate) pressed_control: Option<ControlId>,
    pub(crate) launch_failures: HashMap<u32, LaunchFailure>,
    pub(crate) change_count: u64,
    pub(crate) now: Duration,
    timers: BTreeMap<(Duration, u64), Timer>,
    id_count: u64,
}

impl DesktopState {
    /// Opens `window` in front, with the focus.
    pub fn open_window(&mut self, mut window: FakeWindow) {
        window.root = self.add_control(std::mem::take(&mut window.content), None);
        window.focus = (window.root..self.controls.len()).find(|&id| self.controls[id].node.is(NodeState::Focused));
        let sibling = self.windows.iter().find(|other| other.info.app == window.info.app);
        let pid = window.info.pid.or(sibling.and_then(|other| other.info.pid));
        window.info.pid = pid.or_else(|| Some(self.allocate_pid()));
        let key = self.insert_window(window);
        self.activate_window(key);
    }

    /// Opens `dialog` as a window of the app of `owner_title`.
    pub fn open_dialog(&mut self, owner_title: &str, mut dialog: FakeWindow) {
        let owner = &self.get_window_mut(owner_title).info;
        (dialog.info.owner, dialog.info.pid, dialog.info.app) = (Some(owner.key), owner.pid, owner.app.clone());
        self.open_window(dialog);
    }

    pub fn close_window(&mut self, title: &str) {
        let key = self.get_window_mut(title).info.key;
        self.remove_window(key);
    }

    /// Raises and focuses a window, as a click by the user would.
    pub fn focus_window(&mut self, title: &str) {
        let key = self.get_window_mut(title).info.key;
        self.activate_window(key);
    }

    pub fn get_window_mut(&mut self, title: &str) -> &mut FakeWindow {
        self.change_count += 1;
        let window = self.windows.iter_mut().find(|window| window.info.title == title);
        window.unwrap_or_else(|| panic!("no open window has the title {title:?}"))
    }

    /// The titles of the open windows, front to back.
    pub fn list_window_titles(&self) -> Vec<String> {
        self.windows.iter().map(|window| window.info.title.clone()).collect()
    }

    pub fn get_focused_window_title(&self) -> Option<String> {
        self.windows.iter().find(|window| window.info.focused).map(|window| window.info.title.clone())
    }

    pub fn get_control_mut(&mut self, label: &str) -> &mut Control {
        self.change_count += 1;
        let id = self.get_control_id(label);
        &mut self.controls[id]
    }

    /// The value in the app's model, which can differ from the displayed text.
    pub fn get_committed_value(&self, label: &str) -> String {
        self.controls[self.get_control_id(label)].committed_value.clone()
    }

    /// Changes a value from within the app: no filter or hook runs, and no event is logged.
    pub fn set_value(&mut self, label: &str, value: &str) {
        self.store_value(self.get_control_id(label), value);
    }

    pub fn set_state(&mut self, label: &str, state: NodeState, is_set: bool) {
        self.get_control_mut(label).set_state(state, is_set);
    }

    /// Moves the keyboard focus within the control's window.
    pub fn focus_control(&mut self, label: &str) {
        self.move_focus(self.get_control_id(label));
    }

    /// Adds `control` as the last child of `parent_label`. A window's root has the window's title as its label.
    pub fn append(&mut self, parent_label: &str, control: Control) {
        self.add_control(control, Some(self.get_control_id(parent_label)));
    }

    pub fn remove(&mut self, label: &str) {
        self.detach_control(self.get_control_id(label));
    }

    /// Marks a document as busy for `duration`, and then replaces its children with `content`.
    pub fn navigate(&mut self, document_label: &str, duration: Duration, content: impl IntoIterator<Item = Control>) {
        let (document, content) = (self.get_control_id(document_label), Vec::from_iter(content));
        self.set_state(document_label, NodeState::Busy, true);
        self.run_after(duration, move |state| {
            state.controls[document].children.clone().into_iter().for_each(|child| state.detach_control(child));
            for control in content {
                state.add_control(control, Some(document));
            }
            state.controls[document].set_state(NodeState::Busy, false);
        });
    }

    /// Runs `script` after `delay` of simulated time, or at once if `delay` is zero.
    pub fn run_after(&mut self, delay: Duration, script: impl FnOnce(&mut Self) + Send + 'static) {
        if delay.is_zero() {
            self.change_count += 1;
            return script(self);
        }
        let id = self.allocate_id();
        self.timers.insert((self.now + delay, id), Box::new(script));
    }

    /// The labels in the log's [`Event::Activated`] entries.
    pub fn list_activations(&self) -> Vec<String> {
        let get_label =
            |event: &Event| if let Event::Activated { control } = event { Some(control.clone()) } else { None };
        self.events.iter().filter_map(get_label).collect()
    }

    /// Runs the timers that are due by `now`, each at its own time.
    pub(crate) fn advance_to(&mut self, now: Duration) {
        while let Some(entry) = self.timers.first_entry().filter(|entry| entry.key().0 <= now) {
            let ((due, _), timer) = entry.remove_entry();
            self.now = due;
            self.run_after(Duration::ZERO, timer);
        }
        self.now = now;
    }

    fn allocate_id(&mut self) -> u64 {
        self.id_count += 1;
        self.id_count
    }

    /// The ids are above every real process id, so none is the test's own.
    pub(crate) fn allocate_pid(&mut self) -> u32 {
        10_000_000 + self.allocate_id() as u32
    }

    fn add_control(&mut self, mut control: Control, parent: Option<ControlId>) -> ControlId {
        let (id, children) = (self.controls.len(), std::mem::take(&mut control.child_definitions));
        (control.node.key, control.parent) = (NodeKey(id.to_string().into()), parent);
        self.controls.push(control);
        if let Some(parent) = parent {
            self.controls[parent].children.push(id);
        }
        for child in children {
            self.add_control(child, Some(id));
        }
        self.change_count += 1;
        id
    }

    fn detach_control(&mut self, id: ControlId) {
        if let Some(parent) = self.controls[id].parent.take() {
            self.controls[parent].children.retain(|&child| child != id);
        }
        self.change_count += 1;
    }

    /// The most recently added control with `label`. One in an open window takes precedence over a removed one.
    fn get_control_id(&self, label: &str) -> ControlId {
        let matches = (0..self.controls.len()).filter(|&id| self.controls[id].label() == label);
        let id = matches.max_by_key(|&id| self.find_window_index(id).is_some());
        id.unwrap_or_else(|| panic!("no control has the id or name {label:?}"))
    }

    /// `id`, then its ancestors up to the root.
    pub(crate) fn list_path(&self, id: ControlId) -> impl Iterator<Item = ControlId> {
        std::iter::successors(Some(id), |&child| self.controls[child].parent)
    }

    /// The index of the window, other than a popup, that contains a control. `None` once the control is removed.
    pub(crate) fn find_window_index(&self, id: ControlId) -> Option<usize> {
        let root = self.list_path(id).last()?;
        self.windows.iter().position(|window| window.root == root)
    }

    pub(crate) fn find_window(&self, key: WindowKey) -> Option<&FakeWindow> {
        self.windows.iter().find(|window| window.info.key == key)
    }

    pub(crate) fn find_window_at(&self, point: ScreenPoint) -> Option<&FakeWindow> {
        let contains_point = |window: &&FakeWindow| window.info.bounds().is_some_and(|bounds| bounds.contains(point));
        self.windows.iter().filter(|window| !window.info.minimized && self.screen.contains(point)).find(contains_point)
    }

    pub(crate) fn find_modal_dialog(&self, owner: WindowKey) -> Option<WindowKey> {
        let dialog = self.windows.iter().find(|window| window.info.modal && window.info.owner == Some(owner));
        dialog.map(|dialog| dialog.info.key)
    }

    pub(crate) fn insert_window(&mut self, mut window: FakeWindow) -> WindowKey {
        window.info.key = WindowKey(self.allocate_id());
        self.windows.insert(0, window);
        self.change_count += 1;
        self.windows[0].info.key
    }

    /// Raises and focuses a window, and then its modal dialog. Popups close.
    pub(crate) fn activate_window(&mut self, key: WindowKey) {
        self.close_popups();
        self.windows.sort_by_key(|window| window.info.key != key);
        for window in &mut self.windows {
            window.info.focused = window.info.key == key;
            window.info.minimized &= !window.info.focused;
        }
        self.change_count += 1;
        if let Some(dialog) = self.find_modal_dialog(key) {
            self.activate_window(dialog);
        }
    }

    /// Removes a window and the windows that it owns.
    pub(crate) fn remove_window(&mut self, key: WindowKey) {
        self.windows.retain(|window| window.info.key != key && window.info.owner != Some(key));
        self.focus_front_window();
    }

    /// Gives the focus to the front window, if no window has it.
    pub(crate) fn focus_front_window(&mut self) {
        let has_focus = self.windows.iter().any(|window| window.info.focused);
        let is_focusable = |window: &&mut FakeWindow| !window.info.minimized && window.info.kind != WindowKind::Menu;
        if let Some(front) = self.windows.iter_mut().find(is_focusable).filter(|_| !has_focus) {
            front.info.focused = true;
        }
        self.change_count += 1;
    }
}
