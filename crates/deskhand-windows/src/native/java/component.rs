//! A component of a Java window, addressed by its path of child indices.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use deskhand_backend::{ElementCache, WatchdogHandle};
use deskhand_core::*;

use super::bridge::Context;
use crate::native::hwnd::{Hwnd, to_window_bounds};
use crate::portable::errors::{create_password_error, create_stale_error};
use crate::portable::java_components::{ComponentInfo, FrameMapping};
use crate::portable::text::set_node_value;

/// The last component that was seen at each path, and its serial number. The bridge gives an object no stable id. This
/// is static so that no reference is released outside a watchdog thread.
static IDENTITIES: LazyLock<ElementCache<(Arc<Context>, u64), String>> = LazyLock::new(ElementCache::default);
static NEXT_SERIAL: AtomicU64 = AtomicU64::new(1);

const MAX_CELL_READ_COUNT: usize = 4;

#[derive(Clone)]
pub struct Component {
    pub context: Arc<Context>,
    pub info: Arc<ComponentInfo>,
    pub role: Role,
    mapping: FrameMapping,
    /// The child indices from the window, each after a period.
    path: String,
    /// The area that the viewports around it show.
    pub clip: Option<ScreenRect>,
    /// Whether it is below a menu or a combo box's popup. An open popup is in the tree a second time, as a window's child.
    pub is_in_popup: bool,
    /// Whether it has the focus, or is an item of a list or tree that has it.
    is_in_focused_control: bool,
    pub table: Option<TableSize>,
    cell: Option<CellPosition>,
}

impl Component {
    pub fn from_window(hwnd: Hwnd, context: Context) -> Result<Self> {
        IDENTITIES.retain_windows(|key| Hwnd::from_key(key).exists());
        let info = context.read_info()?;
        let mapping = FrameMapping { reported: info.bounds, physical: hwnd.get_window_rect() };
        let info = ComponentInfo { bounds: mapping.physical, ..info }.into();
        let (context, role, path) = (context.into(), Role::Window, String::new());
        Ok(Self {
            context,
            info,
            role,
            mapping,
            path,
            clip: None,
            is_in_popup: false,
            is_in_focused_control: false,
            table: None,
            cell: None,
        })
    }

    fn fetch_child(&self, index: i32) -> Result<(Context, ComponentInfo)> {
        let context = self.context.get_child(index)?;
        context.read_info().map(|info| (context, info))
    }

    /// The bridge returns the renderer that all cells share, which a repaint can set to another cell between two calls.
    fn fetch_cell(&self, index: i32) -> Result<(Context, ComponentInfo)> {
        let mut previous_name = None;
        for _ in 0..MAX_CELL_READ_COUNT {
            let (context, mut info) = self.fetch_child(index)?;
            if previous_name.replace(info.name.clone()).as_ref() == Some(&info.name) {
                info.states += if self.context.is_child_selected(index) { ",selected" } else { "" };
                return Ok((context, info));
            }
        }
        Err(ErrorCode::Internal.error("the cell's text changed during each read"))
    }

    pub fn read_child(&self, index: i32) -> Result<Self> {
        let (context, mut info) =
            if self.role == Role::Table { self.fetch_cell(index)? } else { self.fetch_child(index)? };
        info.bounds = self.mapping.map_bounds(info.bounds);
        let role = info.to_role(self.role);
        let viewport = Some(self.info.bounds).filter(|_| self.info.role == "viewport");
        let to_position = |columns: u32| {
            Some(CellPosition { row: (index as u32).checked_div(columns)?, column: index as u32 % columns })
        };
        Ok(Self {
            role,
            mapping: self.mapping,
            path: format!("{}.{index}", self.path),
            clip: self.clip.into_iter().chain(viewport).reduce(|a, b| a.intersection(&b).unwrap_or_default()),
            is_in_popup: self.is_in_popup
                || self.info.role == "menu"
                || (self.role, role) == (Role::ComboBox, Role::Menu),
            is_in_focused_control: if role.is_item() { self.is_in_focused_control } else { info.has_state("focused") },
            table: (role == Role::Table).then(|| context.read_table_size()).flatten(),
            cell: self.table.and_then(|size| to_position(size.columns)),
            context: context.into(),
            info: info.into(),
        })
    }

    /// Its descendant `key`, where `self` is the component of `window`. `STALE_REF` if another one has that path.
    pub fn find_descendant(self, window: &Window, key: &NodeKey, watchdog: &WatchdogHandle) -> Result<Self> {
        let descendant = key.0.split('.').skip(1).try_fold(self, |parent, index| {
            watchdog.report_progress()?;
            parent.read_child(index.parse().map_err(|_| create_stale_error())?)
        })?;
        let is_same = descendant.is_present() && descendant.compute_key(window) == *key;
        is_same.then_some(descendant).ok_or_else(create_stale_error)
    }

    /// Whether the app shows it, or would after scrolling or opening a menu.
    pub fn is_present(&self) -> bool {
        self.info.has_state("showing")
            || self.role.is_item()
            || self.is_in_popup && (self.info.has_state("visible") || self.role == Role::Menu)
    }

    pub fn is_offscreen(&self) -> bool {
        self.is_in_popup || self.role != Role::Cell && self.clip.is_some_and(|clip| !clip.intersects(&self.info.bounds))
    }

    /// Swing creates a new object for each access to an item, so only its path identifies it.
    fn compute_key(&self, window: &Window) -> NodeKey {
        let serial = match IDENTITIES.get(window.key, &self.path) {
            _ if self.role.is_item() || self.info.has_state("transient") => 0,
            Some((known, serial)) if known.is_same_object(&self.context) => serial,
            _ => {
                let serial = NEXT_SERIAL.fetch_add(1, Ordering::Relaxed);
                IDENTITIES.insert(window.key, self.path.clone(), (self.context.clone(), serial));
                serial
            }
        };
        NodeKey(format!("{}:{serial}{}", window.key.0, self.path).into())
    }

    pub fn read_node(&self, window: &Window, watchdog: &WatchdogHandle) -> Result<Node> {
        let mut node = Node {
            key: self.compute_key(window),
            // The bounds that a cell reports are those of its renderer, which all cells share.
            bounds: to_window_bounds(window, self.info.bounds).filter(|_| self.role != Role::Cell && !self.is_in_popup),
            table: self.table,
            cell: self.cell,
            ..self.info.to_node(self.role)
        };
        node.states.extend(self.is_offscreen().then_some(NodeState::Offscreen));
        // Keys act on the selected item, although only its list or tree reports the focus.
        node.states.extend((self.is_in_focused_control && node.is(NodeState::Selected)).then_some(NodeState::Focused));
        match self.role {
            _ if self.info.is_password() => {}
            Role::Slider | Role::ProgressBar => {
                node.value = self.context.read_number().map(|number| number.to_string())
            }
            Role::ComboBox => {
                let choice = self.context.find_selected_child().map(|choice| choice.read_info()).transpose()?;
                node.value = choice.map(|choice| choice.to_node(Role::ListItem).name);
            }
            _ if self.has_text_value() => {
                let (text, unread_count) = self.read_text(VALUE_LIMIT, watchdog)?;
                set_node_value(&mut node, &text);
                node.value_length = node.value_length.map(|length| length + unread_count);
            }
            _ => {}
        }
        Ok(node)
    }

    pub fn has_text_value(&self) -> bool {
        matches!(self.role, Role::TextBox | Role::SpinButton) && self.info.has_text
    }

    /// Its whole text or more than `char_count` characters of it, and the number of UTF-16 units that were not read.
    pub fn read_text(&self, char_count: usize, watchdog: &WatchdogHandle) -> Result<(String, usize)> {
        if self.info.is_password() {
            return Err(create_password_error());
        }
        let length = self.context.read_text_info()?.length as usize;
        let read_length = length.min(char_count.saturating_add(2).saturating_mul(2));
        let units = self.context.read_text_units(read_length, || watchdog.report_progress())?;
        Ok((String::from_utf16_lossy(&units), length - read_length))
    }
}
