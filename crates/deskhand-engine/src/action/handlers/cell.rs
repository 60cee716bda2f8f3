//! Cells of tables and trees that are edited in an editor of their own.

use std::time::Duration;

use deskhand_core::{ErrorCode, MouseButton, NamedKey, NativeAction, NodeState, Result, Role, TextInputMode};
use deskhand_policy::Operation;

use super::{build_click_steps, require_node};
use crate::action::dispatcher::OperationPayload;
use crate::action::executor::ActionExecutor;
use crate::action::operation::NO_KEYS;
use crate::action::postcondition::{ControlCondition, ExpectedValue, Postcondition};
use crate::action::settle::{POPUP_TIMEOUT, REACTION_TIMEOUT, STATE_CHANGE_TIMEOUT, SettleOptions, wait_for_reaction};
use crate::locator::ResolvedTarget;
use crate::tree::{ElementQuery, describe_node};

/// GTK's cells have an action of this name. It has no effect, but a click on such a cell opens its editor once it has the focus.
const EDIT_ACTION: &str = "edit";
/// How long a page may take to open an editor on F2, before a double click is tried.
const PAGE_EDITOR_TIMEOUT: Duration = Duration::from_millis(500);
/// An editor repaints at least this part of its cell, in percent.
const MIN_REPAINTED_PERCENT: i32 = 10;

impl ActionExecutor<'_> {
    pub(super) fn edit_cell(&mut self, cell: &mut ResolvedTarget, value: &str) -> Result<SettleOptions> {
        let node = require_node(cell)?;
        let condition = ControlCondition::Value(ExpectedValue::new(cell, value));
        let options = SettleOptions::for_postcondition(Postcondition::Control(node.key.clone(), condition));
        if node.value.as_ref().unwrap_or(&node.name) == value {
            return Ok(options);
        }
        // A cell that contains a field is always in edit mode.
        if let Some(mut field) = find_field(cell, cell.snapshot.subtree(cell.index.unwrap_or_default()).skip(1)) {
            return self.set_value(&mut field, value);
        }
        if self.try_native_action(cell, Operation::SetValue(value), NativeAction::SetText(value.into()))? {
            return Ok(options);
        }
        let mut editor = self.run_setup(|executor| executor.open_cell_editor(cell))?.ok_or_else(|| {
            ErrorCode::NotEditable.error(format!("{} opened no editor; it is now selected", describe_node(&node)))
        })?;
        if !editor.is_specific() && self.run_setup(|executor| executor.open_editor_list(cell))? {
            self.select_in_editor_list(cell, value).inspect_err(|_| self.close_menus(cell.window()))?;
            return Ok(options);
        }
        if editor.node().is_some_and(|node| node.role == Role::ComboBox && !node.is(NodeState::Editable)) {
            self.select_option(&mut editor, Some(value))?;
            // A list may commit the choice and close its editor by itself, at any moment.
            let commit = self.reader.refresh_target(&mut editor);
            return match commit.and_then(|()| self.press_chord(&mut editor, &NamedKey::Return.into())) {
                Err(error) if error.code != ErrorCode::StaleRef => Err(error),
                _ => Ok(options),
            };
        }
        // The editor has the focus. A ref to it would become stale, since a row may be named after the text in it.
        let mut window = editor.to_window_target();
        self.press_chord(&mut window, &"cmd+a".parse()?)?;
        match value {
            "" => self.press_chord(&mut window, &NamedKey::Backspace.into())?,
            _ => self.send_text(&window, value, TextInputMode::Unicode, true).map(drop)?,
        }
        self.press_chord(&mut window, &NamedKey::Return.into())?;
        Ok(options)
    }

    /// Clicks an editor that the tree omits, and returns whether that opened a list. In a text editor it only sets the caret.
    fn open_editor_list(&mut self, cell: &mut ResolvedTarget) -> Result<bool> {
        if self.wait_for_list(cell, Duration::ZERO)? {
            return Ok(true);
        }
        self.send_left_click(cell)?;
        cell.window().desktop().changes.wait_for_input_processed(cell.window(), &self.call.deadline())?;
        self.wait_for_list(cell, REACTION_TIMEOUT)
    }

    fn wait_for_list(&self, cell: &ResolvedTarget, timeout: Duration) -> Result<bool> {
        let find_list = || Ok(self.windows.get_window(cell.window().id())?.list_open_menus().next());
        Ok(self.call.deadline().poll_until(timeout, find_list)?.is_some())
    }

    fn select_in_editor_list(&mut self, cell: &mut ResolvedTarget, value: &str) -> Result<()> {
        let query = ElementQuery { exact: true, ..ElementQuery::named(value) };
        let item = self.wait_for_menu_item(cell.window(), &query, POPUP_TIMEOUT)?;
        let mut item = item.ok_or_else(|| self.create_missing_item_error(cell.window(), &query))?;
        self.click_menu_item(&mut item)?;
        // GTK and Swing commit the choice at once, and Qt only on Return.
        let (window, node) = (cell.window().clone(), require_node(cell)?);
        let has_changed = || {
            let current = self.reader.trees.read_details(&window, &node.key).ok().map(|details| details.node);
            Ok(current.is_none_or(|current| (&current.name, &current.value) != (&node.name, &node.value)).then_some(()))
        };
        if self.call.deadline().poll_until(STATE_CHANGE_TIMEOUT, has_changed)?.is_none() {
            let mut window = ResolvedTarget::at_window(self.reader.reread_visible(&window)?);
            self.press_chord(&mut window, &NamedKey::Return.into())?;
        }
        Ok(())
    }

    /// Returns the receiver of the editor's keys: the editor, or the window if the tree does not contain the editor.
    fn open_cell_editor(&mut self, cell: &mut ResolvedTarget) -> Result<Option<ResolvedTarget>> {
        let key = require_node(cell)?.key;
        if cell.find_document().is_some() && self.is_center_covered(cell)? {
            self.scroll_natively(cell)?;
        }
        let actions = self.reader.trees.read_details(cell.window(), &key)?.actions;
        let has_edit_action = actions.iter().any(|action| action == EDIT_ACTION);
        let clicked = if has_edit_action {
            self.prepare_operation(cell, Operation::Point, &NO_KEYS).map(|_| None)?
        } else {
            self.send_left_click(cell)?;
            wait_for_reaction(&self.reader, &cell.snapshot, REACTION_TIMEOUT)?.get(cell.window().id()).cloned()
        };
        if self.wait_for_list(cell, Duration::ZERO)? {
            return Ok(Some(cell.to_window_target()));
        }
        // One click opens some editors, and F2 would then take the focus from them.
        if let Some(editor) = clicked.and_then(|snapshot| find_editor(cell, &ResolvedTarget::at_window(snapshot))) {
            return Ok(Some(editor));
        }
        let is_in_page = cell.find_document().is_some();
        // GTK and Qt omit the editor from the tree, so only its pixels show that it is open.
        let baseline = cell
            .compute_clickable_bounds()
            .filter(|_| !is_in_page)
            .and_then(|bounds| Some((self.reader.recognizer.capture_at_rest(&cell.snapshot, bounds).ok()?, bounds)));
        let wait_for_editor = |executor: &Self, cell: &ResolvedTarget, timeout| {
            executor.call.deadline().poll_until(timeout, || {
                let window = ResolvedTarget::at_window(executor.reader.reread_visible(cell.window())?);
                let is_repainted = match &baseline {
                    Some((image, bounds)) => {
                        let current = executor.reader.recognizer.capture_image(&window.snapshot)?;
                        current.measure_changed_area(image, *bounds) * 100 >= bounds.area() * MIN_REPAINTED_PERCENT
                    }
                    None => false,
                };
                Ok(find_editor(cell, &window).or(is_repainted.then_some(window)))
            })
        };
        if has_edit_action {
            self.send_left_click(cell)?;
        } else {
            let mut window = ResolvedTarget::at_window(self.reader.reread_visible(cell.window())?);
            self.press_chord(&mut window, &"f2".parse()?)?;
        }
        // Outside a page, a double click on a row opens it.
        if is_in_page && wait_for_editor(self, cell, PAGE_EDITOR_TIMEOUT)?.is_none() {
            let payload = OperationPayload::Pointer(build_click_steps(MouseButton::Left, 2, None));
            self.execute_operation(cell, Operation::MultiClick, &payload)?;
        }
        wait_for_editor(self, cell, STATE_CHANGE_TIMEOUT)
    }
}

/// The focused field of `window`, if it lies on `cell`.
fn find_editor(cell: &ResolvedTarget, window: &ResolvedTarget) -> Option<ResolvedTarget> {
    let editor = find_field(window, window.snapshot.tree.find_focused_index())?;
    // A grid scrolls a partly hidden cell into view as it opens the editor.
    let index = window.snapshot.find_index(&cell.node()?.key);
    let current = index.map(|index| ResolvedTarget::at_control(window.snapshot.clone(), index));
    let bounds = current.as_ref().unwrap_or(cell).compute_clickable_bounds()?;
    let own = editor.compute_clickable_bounds()?;
    (bounds.y_range().contains(&own.center().y) && bounds.intersects(&own)).then_some(editor)
}

/// The first field among the nodes at `indices` in the snapshot of `context`.
fn find_field(context: &ResolvedTarget, indices: impl IntoIterator<Item = usize>) -> Option<ResolvedTarget> {
    let index = indices.into_iter().find(|&index| context.snapshot.node(index).role.is_field())?;
    Some(ResolvedTarget::at_control(context.snapshot.clone(), index))
}
