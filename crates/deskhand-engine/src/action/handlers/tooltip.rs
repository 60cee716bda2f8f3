//! Waits for the tooltip of a control under the pointer, and reads it.

use std::time::Duration;

use deskhand_core::text::quote_truncated;
use deskhand_core::{Result, Role, WindowKind};

use crate::action::executor::ActionExecutor;
use crate::action::postcondition::{Postcondition, Verification};
use crate::action::settle::SettleOptions;
use crate::desktop::WindowRef;
use crate::locator::ResolvedTarget;

/// Toolkits show a tooltip after 500 to 750 ms.
const TOOLTIP_TIMEOUT: Duration = Duration::from_millis(1200);
/// Swing and Tk give a tooltip the window type of a menu. A menu of several items is taller than this.
const MAX_UNTYPED_TOOLTIP_HEIGHT: i32 = 40;

impl ActionExecutor<'_> {
    /// Moves the pointer to `target`. If no step follows, the evidence quotes the tooltip that then appears.
    pub(super) fn hover_for_tooltip(
        &mut self,
        target: &mut ResolvedTarget,
        duration: Option<Duration>,
    ) -> Result<SettleOptions> {
        let options = self.hover(target, duration)?;
        let is_control = target.node().is_some_and(|node| node.role != Role::Canvas);
        if !is_control || !self.upcoming_targets.is_empty() || self.has_pressed_input() {
            return Ok(options);
        }
        let window = target.window();
        let text = self.call.deadline().poll_until(TOOLTIP_TIMEOUT, || {
            let opened = self.windows.list_windows(&window.list.connection)?.list_missing_from(&window.list);
            let may_be_tooltip = |other: &WindowRef| {
                other.kind == WindowKind::Tooltip
                    || (other.kind == WindowKind::Menu && other.size.height <= MAX_UNTYPED_TOOLTIP_HEIGHT)
            };
            let tooltip = opened.iter().find(|other| may_be_tooltip(other) && !self.windows.is_blocked(other));
            // A tooltip may close while it is read, and may not be painted yet.
            Ok(tooltip.and_then(|tooltip| self.read_tooltip(tooltip).ok()).filter(|text| !text.is_empty()))
        })?;
        let evidence = text.map(|text| format!("its tooltip reads {}", quote_truncated(&text, 300)));
        let postcondition = evidence.map(|evidence| Postcondition::Observed(Verification::Inconclusive(evidence)));
        Ok(SettleOptions { postcondition, ..options })
    }

    fn read_tooltip(&self, tooltip: &WindowRef) -> Result<String> {
        let snapshot = self.reader.read_visible(tooltip)?;
        if snapshot.nodes().iter().any(|node| node.role == Role::MenuItem) {
            return Ok(String::new());
        }
        let texts = snapshot
            .nodes()
            .iter()
            .filter(|node| matches!(node.role, Role::Tooltip | Role::Text) && !node.name.is_empty());
        let mut lines: Vec<String> = texts.map(|node| node.name.clone()).collect();
        if lines.is_empty() {
            lines.extend(
                self.reader.recognizer.read_lines(&snapshot, tooltip.area())?.into_iter().map(|(text, _)| text),
            );
        }
        lines.dedup();
        Ok(lines.join(" "))
    }
}
