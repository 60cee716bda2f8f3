//! Cells of a table that only pixels show. Nothing is typed unless an editor appears.

use deskhand_core::text::quote_truncated;
use deskhand_core::{ErrorCode, MouseButton, NamedKey, ReadOptions, Result, Role, TextInputMode, WindowRect, rect};
use deskhand_policy::Operation;

use super::build_click_steps;
use super::visual_form::expect_observed;
use crate::action::dispatcher::OperationPayload;
use crate::action::executor::ActionExecutor;
use crate::action::postcondition::Verification;
use crate::action::settle::{POPUP_TIMEOUT, STATE_CHANGE_TIMEOUT, SettleOptions};
use crate::locator::ResolvedTarget;
use crate::recognition::{VisualField, WindowImage};

/// GTK 4.8 positions an editor too high by the height of the column headers.
const MAX_HEADER_HEIGHT: i32 = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CellEditor {
    PaintedField,
    OpenList,
    /// GTK 4 has no cells in its tree, but it has their editors.
    AccessibleField,
    AccessibleComboBox,
}

impl ActionExecutor<'_> {
    /// Edits the cell of `target`, whose text lies at `text` in the selected row.
    pub(super) fn edit_painted_cell(
        &mut self,
        target: &ResolvedTarget,
        text: WindowRect,
        value: &str,
    ) -> Result<SettleOptions> {
        let (field, neighbor) = VisualField::for_cell(&target.snapshot, text);
        let recognizer = self.reader.recognizer;
        let selected = recognizer.capture_at_rest(&target.snapshot, field.bounds)?;
        let kind = match self.find_accessible_editor(target, text)? {
            Some(kind) => kind,
            None => self.open_painted_editor(target, text, &selected, neighbor)?,
        };
        let mut window = ResolvedTarget::at_window(self.reader.reread_visible(target.window())?);
        let is_accessible = matches!(kind, CellEditor::AccessibleField | CellEditor::AccessibleComboBox);
        let is_new = |index| target.snapshot.find_index(&window.snapshot.node(index).key).is_none();
        if is_accessible && !window.snapshot.tree.find_focused_index().is_some_and(is_new) {
            return Err(ErrorCode::FocusLost.error("the cell's editor opened without the focus"));
        }
        match kind {
            CellEditor::OpenList => {
                self.click_painted_option(&window, &field, value, POPUP_TIMEOUT)?;
                let chosen = recognizer.capture_at_rest(&window.snapshot, field.bounds)?;
                let is_closed = !chosen.has_other_highlight(&selected, compute_margin(text));
                return self.read_cell_back(&window, &field, value, is_closed);
            }
            CellEditor::AccessibleComboBox => {
                self.press_chord(&mut window, &"alt+down".parse()?)?;
                self.click_painted_option(&window, &field, value, POPUP_TIMEOUT)?;
                let is_list_closed = || {
                    self.reader.refresh_target(&mut window)?;
                    Ok(window.window().list_open_menus().next().is_none().then_some(()))
                };
                self.call.deadline().poll_until(POPUP_TIMEOUT, is_list_closed)?;
                if self.find_accessible_editor(target, text)?.is_none() {
                    return self.read_field_back(&window, &field, value);
                }
            }
            CellEditor::PaintedField | CellEditor::AccessibleField => {
                self.select_line(&mut window)?;
                match value {
                    "" => self.press_chord(&mut window, &NamedKey::Backspace.into())?,
                    _ => self.send_text(&window, value, TextInputMode::Unicode, false).map(drop)?,
                }
            }
        }
        let edited = recognizer.capture_at_rest(&window.snapshot, field.bounds)?;
        self.press_chord(&mut window, &NamedKey::Return.into())?;
        let has_closed = || {
            if is_accessible {
                return Ok(self.find_accessible_editor(target, text)?.is_none().then_some(()));
            }
            // The editor covers the highlight of the row.
            let area = recognizer.capture_image(&window.snapshot)?.measure_changed_area(&edited, field.bounds);
            Ok((area >= text.area()).then_some(()))
        };
        let is_closed = self.call.deadline().poll_until(STATE_CHANGE_TIMEOUT, has_closed)?.is_some();
        self.read_cell_back(&window, &field, value, is_closed)
    }

    /// An editor that is still open shows `value` before the app has committed it.
    fn read_cell_back(
        &self,
        window: &ResolvedTarget,
        field: &VisualField,
        value: &str,
        is_editor_closed: bool,
    ) -> Result<SettleOptions> {
        match is_editor_closed {
            true => self.read_field_back(window, field, value),
            false => Ok(expect_observed(Verification::Inconclusive("the cell's editor may still be open".into()))),
        }
    }

    /// The field that has appeared at `text` since the snapshot of `target`.
    pub(super) fn find_accessible_editor(
        &self,
        target: &ResolvedTarget,
        text: WindowRect,
    ) -> Result<Option<CellEditor>> {
        let snapshot = self.reader.trees.read(target.window(), &ReadOptions::default())?;
        let mut added = snapshot.nodes().iter().filter(|node| target.snapshot.find_index(&node.key).is_none());
        Ok(added.find_map(|node| {
            let mut bounds = node.bounds?;
            bounds.size.height += MAX_HEADER_HEIGHT;
            match node.role {
                _ if !bounds.contains(text.center()) => None,
                Role::TextBox => Some(CellEditor::AccessibleField),
                Role::ComboBox => Some(CellEditor::AccessibleComboBox),
                _ => None,
            }
        }))
    }

    /// `selected` shows the selected row without an editor, and `neighbor` is another text of that row.
    fn open_painted_editor(
        &mut self,
        target: &ResolvedTarget,
        text: WindowRect,
        selected: &WindowImage,
        neighbor: Option<WindowRect>,
    ) -> Result<CellEditor> {
        let (recognizer, window) = (self.reader.recognizer, target.window());
        let mut cell = ResolvedTarget::at_point(self.reader.reread_visible(window)?, text.center());
        let snapshot = cell.snapshot.clone();
        // GTK opens the editor on another click, which elsewhere may deselect the row. Only another cell shows that.
        let attempts = [(Operation::Activate, 1), (Operation::MultiClick, 2)];
        for (operation, count) in attempts.into_iter().skip(usize::from(neighbor.is_none())) {
            let payload = OperationPayload::Pointer(build_click_steps(MouseButton::Left, count, None));
            self.execute_operation(&mut cell, operation, &payload)?;
            let opened = self.call.deadline().poll_until(STATE_CHANGE_TIMEOUT, || {
                let (current, image) = (self.windows.get_window(window.id())?, recognizer.capture_image(&snapshot)?);
                if current.list_open_menus().next().is_some() {
                    return Ok(Some(CellEditor::OpenList));
                }
                // A dialog that opens takes the focus, which changes the color of the row too.
                let is_painted = current.focused
                    && image.has_other_highlight(selected, compute_margin(text))
                    && neighbor.is_none_or(|neighbor| !image.has_other_highlight(selected, neighbor));
                Ok(self.find_accessible_editor(target, text)?.or(is_painted.then_some(CellEditor::PaintedField)))
            })?;
            if let Some(kind) = opened {
                return Ok(kind);
            }
        }
        let name = quote_truncated(target.node().map_or("", |node| &node.name), 60);
        Err(ErrorCode::NotEditable.error(format!("a double click on {name} opened no editor in its cell")))
    }
}

/// A selected text has the color of the selected row, so an editor shows only in the rest of its cell.
fn compute_margin(text: WindowRect) -> WindowRect {
    rect(text.max_x() + 1, text.min_y(), text.height() / 2, text.height())
}
