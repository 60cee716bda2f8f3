//! One handler for each kind of command. A handler sends primitive operations, and returns what to wait for.

mod calendar;
mod cell;
mod choice;
mod clipboard_transfer;
mod code_editor;
mod control_state;
mod date;
mod date_picker;
mod document;
mod drag;
mod drop_down;
mod editor;
mod file;
mod keyboard;
mod menu;
mod native_keyboard;
mod open_url;
mod page_menu;
mod pointer;
mod slider;
mod text;
mod tooltip;
mod value;
mod visual_cell;
mod visual_form;
mod visual_widgets;
mod window;

use deskhand_core::{ErrorCode, Node, Result};
pub use pointer::build_click_steps;

use super::command::{ActionCommand, ActionRequest};
use super::executor::ActionExecutor;
use super::settle::SettleOptions;
use crate::api::Delivery;
use crate::locator::ResolvedTarget;

impl ActionExecutor<'_> {
    pub(super) fn run_handler(
        &mut self,
        target: &mut ResolvedTarget,
        request: &ActionRequest,
    ) -> Result<SettleOptions> {
        let _span = tracing::debug_span!("handle").entered();
        use ActionCommand::*;
        if let Some(options) = self.run_document_handler(target, &request.command)? {
            return Ok(options);
        }
        match &request.command {
            Click { button, count, hold, modifiers } => self.click(target, *button, *count, *hold, modifiers),
            Hover { duration } => self.hover_for_tooltip(target, *duration),
            Button { button, phase } => self.send_button_event(target, *button, *phase),
            Drag(drag) => self.drag(target, drag, request.state_id.as_deref()),
            Scroll { right, down, modifiers } => self.scroll(target, *right, *down, modifiers),
            Type { text, mode } => self.type_text(target, text, *mode),
            Key { chord, phase, count, hold } => self.send_key(target, chord, *phase, *count, *hold),
            SetValue(value) => self.set_value(target, value),
            Select(option) => self.select_option(target, option.as_deref()),
            SelectText { text, occurrence } => self.select_text(target, text, *occurrence),
            SetChecked(is_checked) => self.set_checked(target, *is_checked),
            SetExpanded(is_expanded) => self.set_expanded(target, *is_expanded),
            Focus => self.set_focus(target),
            ScrollTo => self.scroll_to(target),
            Perform(action) => self.perform_named_action(target, action),
            Menu(path) => {
                match page_menu::find_page_menu(target, &path[0]).filter(|_| self.delivery != Delivery::Background) {
                    Some(entry) => self.activate_page_menu_path(entry, &path[1..]),
                    None => self.activate_menu_path(target, path),
                }
            }
            OpenUrl(url) => self.open_url(target, url),
            Window(command) => self.send_window_command(target, *command),
            QuitApp(command) => self.quit_app(target, *command),
        }
    }
}

fn require_node(target: &ResolvedTarget) -> Result<Node> {
    target
        .node()
        .cloned()
        .ok_or_else(|| ErrorCode::ElementNotFound.error("no control is at that point").with_hint("Use click or type."))
}
