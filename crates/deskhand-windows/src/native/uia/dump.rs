//! Records the unprocessed properties of a window's elements, in the format of [`crate::portable::tree_dump`].

use deskhand_backend::{MAX_TREE_DEPTH, WatchdogExecutor, WatchdogHandle};
use deskhand_core::{APP_TIMEOUT, Deadline, Node, NodeState, ReadOptions, Result, Tree, Window};
use serde_json::{Map, Value, json};
use windows::Win32::UI::WindowsAndMessaging::{CS_SAVEBITS, GWL_EXSTYLE};

use super::properties::{PropertyValue, list_cached_properties};
use super::{Element, get_window_element};
use crate::native::hwnd::Hwnd;
use crate::native::{process, win32_controls};
use crate::portable::tree_dump::{FORMAT_VERSION, TreeDump, get_control_type_name};

struct TreeRecorder<'a> {
    window: &'a Window,
    watchdog: &'a WatchdogHandle,
    tree: Tree,
}

/// Records `window`. The content of a password field is never recorded.
pub fn dump_tree(window: &Window, deadline: &Deadline) -> Result<TreeDump> {
    let (hwnd, recorded_window) = (Hwnd::from_window(window)?, window.clone());
    process::check_not_elevated(window.pid.unwrap_or(hwnd.get_pid()))?;
    let (root, tree) = WatchdogExecutor::default().run(0, APP_TIMEOUT * 3, deadline, move |watchdog| {
        let mut recorder = TreeRecorder { window: &recorded_window, watchdog, tree: Tree::default() };
        Ok((recorder.record_subtree(&get_window_element(hwnd)?, 0)?, recorder.tree))
    })?;
    let json = json!({"version": FORMAT_VERSION, "windows": [{
        "app": window.app,
        "class": window.class,
        "title": window.title,
        "style": hwnd.get_style(),
        "extended_style": hwnd.get_long(GWL_EXSTYLE),
        "save_bits": hwnd.has_class_style(CS_SAVEBITS),
        "size": window.size,
        "root": root,
    }]});
    Ok(TreeDump { json, tree })
}

impl TreeRecorder<'_> {
    fn record_subtree(&mut self, element: &Element, depth: u32) -> Result<Value> {
        self.watchdog.report_progress()?;
        let (node, mut record) = (Node { depth, ..element.to_node(self.window) }, self.record_properties(element));
        let is_password = node.is(NodeState::Password);
        self.tree.nodes.push(node);
        if is_password {
            record.shift_remove("ValueValue");
            return Ok(record.into());
        }
        // Requesting all items of a long Win32 list, or all cells of a LibreOffice sheet, hangs the app.
        let is_listable = depth < MAX_TREE_DEPTH
            && !element.get_hwnd().is_some_and(win32_controls::should_read_by_messages)
            && !element.properties.is_libreoffice_sheet(&self.window.class);
        let children = is_listable.then(|| element.list_children().ok()).flatten();
        let mut records = Vec::new();
        // Owned dialogs are also children, but the policy has not evaluated them.
        let is_own_child =
            |child: &&Element| child.get_hwnd().is_none_or(|hwnd| hwnd.get_root().key() == self.window.key);
        let own_children: Vec<_> = children.iter().flatten().filter(is_own_child).collect();
        for child in &own_children {
            if self.tree.nodes.len() >= ReadOptions::default().max_nodes {
                self.tree.truncated = true;
                break;
            }
            // A listed child has only the properties that its framework is expected to fill.
            let child = child.refresh().unwrap_or_else(|_| (*child).clone());
            records.push(self.record_subtree(&child, depth + 1)?);
        }
        if children.is_none() || records.len() < own_children.len() {
            record.insert("truncated".into(), true.into());
        }
        if !records.is_empty() {
            record.insert("children".into(), records.into());
        }
        Ok(record.into())
    }

    fn record_properties(&self, element: &Element) -> Map<String, Value> {
        let (mut record, mut patterns) = (Map::new(), Vec::new());
        let origin = self.window.position.unwrap_or_default().to_f64();
        for (id, name) in list_cached_properties() {
            if let Some(pattern) = name.strip_prefix("Is").and_then(|name| name.strip_suffix("PatternAvailable")) {
                patterns.extend(PropertyValue::is_pattern_available(&element.raw, id).then_some(pattern));
                continue;
            }
            let value = PropertyValue::read_cached(&element.raw, id);
            let value = match (name, &value.to_numbers()[..]) {
                ("RuntimeId", _) => None,
                ("ControlType", _) => get_control_type_name(value.to_integer()).map(Value::from),
                ("NativeWindowHandle", _) => element.get_hwnd().map(|_| true.into()),
                ("BoundingRectangle", &[x, y, width, height]) => {
                    Some(json!([x - origin.x, y - origin.y, width, height]))
                }
                _ => value.to_json(),
            };
            record.extend(value.map(|value| (name.to_owned(), value)));
        }
        record.insert("patterns".into(), patterns.into());
        record
    }
}
