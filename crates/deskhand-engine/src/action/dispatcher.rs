//! The only code that sends anything to an app. Every payload arrives in its authorized form.

use std::sync::Arc;
use std::time::Duration;

use deskhand_core::document::DocumentCommand;
use deskhand_core::{
    Clipboard, ClipboardContent, Deadline, DropStatus, Error, ErrorCode, InputEvent, Key, LaunchRequest, MouseButton,
    NamedKey, NativeAction, Result, ScreenPoint, TextInputMode, Window, WindowCommand,
};

use crate::authorization::{Authorized, ExclusiveOperation};
use crate::desktop::{WindowRef, WindowService};
use crate::locator::ResolvedTarget;

const ACTIVATION_TIMEOUT: Duration = Duration::from_secs(3);
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(1);
/// A drop target answers each move, so the pointer keeps moving at this interval while it waits.
const DROP_MOVE_INTERVAL: Duration = Duration::from_millis(70);
/// The moves that a target gets unless it is seen to accept. A list that sorts itself during a drag needs them too.
const DEFAULT_DROP_MOVES: u32 = 6;
/// The moves after which a drop that is still refused is released.
const MAX_DROP_MOVES: u32 = 40;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum DeliveryRoute {
    Accessibility,
    Input,
    Window,
}

#[derive(Debug, Clone, Copy)]
pub enum InputStep {
    Event(InputEvent),
    Pause(Duration),
    /// Waits until the app has processed the preceding events.
    WaitUntilProcessed,
    /// Alternates between two adjacent points, and ends at the last, until the control there would accept a drop.
    WaitForDropTarget([ScreenPoint; 2]),
}

#[derive(Debug, Clone)]
pub enum OperationPayload<'a> {
    Native(NativeAction),
    Document(&'a DocumentCommand),
    /// The steps follow a move to the target, unless they begin with a move.
    Pointer(Vec<InputStep>),
    Keys(Vec<InputStep>),
    Text(&'a str, TextInputMode),
    Window(WindowCommand),
}

impl OperationPayload<'_> {
    pub fn route(&self) -> DeliveryRoute {
        match self {
            Self::Native(_) | Self::Document(_) => DeliveryRoute::Accessibility,
            Self::Window(_) => DeliveryRoute::Window,
            _ => DeliveryRoute::Input,
        }
    }

    pub fn is_keyboard(&self) -> bool {
        matches!(self, Self::Keys(_) | Self::Text(..))
    }
}

/// A payload with the target for which it was authorized.
pub type AuthorizedOperation<'a> = Authorized<(ResolvedTarget, OperationPayload<'a>)>;

/// Sends operations, and tracks the keys and buttons that they leave pressed. Releases those when dropped.
#[derive(Default)]
pub struct InputDispatcher {
    pressed_keys: Vec<Key>,
    pressed_buttons: Vec<MouseButton>,
    pointer_position: Option<ScreenPoint>,
    press_position: Option<ScreenPoint>,
    window: Option<WindowRef>,
}

impl InputDispatcher {
    pub fn dispatch(&mut self, operation: AuthorizedOperation, deadline: &Deadline) -> Result<()> {
        let _span = tracing::debug_span!("dispatch").entered();
        deadline.check()?;
        let (target, payload) = operation.payload();
        let (window, desktop) = (target.window(), target.window().desktop());
        match payload {
            OperationPayload::Native(action) => {
                let node = target
                    .accessible_node()
                    .ok_or_else(|| ErrorCode::NotSupported.error("the app offers no control there"))?;
                desktop.accessibility.perform_action(window, &node.key, action, deadline)
            }
            OperationPayload::Document(command) => {
                let provider = window.list.connection.find_document_provider(window);
                let provider = provider.ok_or_else(|| ErrorCode::NotSupported.error("the app has no document API"))?;
                provider.execute_command(window, command, deadline)
            }
            OperationPayload::Window(command) => desktop.windows.send_window_command(window, *command, deadline),
            OperationPayload::Text(text, mode) => desktop.input.type_text(window, text, *mode, deadline),
            OperationPayload::Keys(steps) => self.send_steps(window, steps, deadline),
            OperationPayload::Pointer(steps) => {
                let begins_with_move = matches!(steps.first(), Some(InputStep::Event(InputEvent::Move(_))));
                let initial_move =
                    (!begins_with_move).then_some(InputStep::Event(InputEvent::Move(target.compute_screen_point()?)));
                self.send_steps(window, &[initial_move.as_slice(), steps].concat(), deadline)
            }
        }
    }

    pub fn has_pressed_input(&self) -> bool {
        !self.pressed_keys.is_empty() || self.is_dragging()
    }

    pub fn is_dragging(&self) -> bool {
        !self.pressed_buttons.is_empty()
    }

    pub fn list_pressed_modifiers(&self) -> impl Iterator<Item = NamedKey> {
        self.pressed_keys.iter().filter_map(|&key| match key {
            Key::Named(modifier) if key.is_modifier() => Some(modifier),
            _ => None,
        })
    }

    pub fn list_pressed_non_modifiers(&self) -> Vec<Key> {
        self.pressed_keys.iter().copied().filter(|key| !key.is_modifier()).collect()
    }

    pub fn release_inputs(&mut self) {
        if let Some(window) = self.window.take().filter(|_| self.has_pressed_input()) {
            // A button is released where it was pressed, since a drop anywhere else was never authorized.
            let move_back = self.press_position.filter(|_| self.is_dragging()).map(InputEvent::Move);
            let input = &window.desktop().input;
            if let Err(error) = input.send_events(&window, move_back.as_slice(), &Deadline::after(CLEANUP_TIMEOUT)) {
                tracing::warn!(%error, "cannot move the pointer back");
            }
            input.release_all();
        }
        self.pressed_keys.clear();
        self.pressed_buttons.clear();
    }

    fn send_steps(&mut self, window: &WindowRef, steps: &[InputStep], deadline: &Deadline) -> Result<()> {
        self.window = Some(window.clone());
        let input = &window.desktop().input;
        for (index, batch) in steps.split_inclusive(|step| !matches!(step, InputStep::Event(_))).enumerate() {
            let to_event = |step: &InputStep| if let InputStep::Event(event) = *step { Some(event) } else { None };
            let events: Vec<InputEvent> = batch.iter().filter_map(to_event).collect();
            if let Err(error) = input.send_events(window, &events, deadline) {
                if !self.is_dragging() {
                    input.release_all();
                }
                return Err(if index > 0 { error.with_uncertain_delivery() } else { error });
            }
            events.iter().for_each(|&event| self.record_event(event));
            match batch.last() {
                None | Some(InputStep::Event(_) | InputStep::Pause(Duration::ZERO)) => Ok(()),
                Some(&InputStep::Pause(duration)) => deadline.sleep(duration),
                Some(InputStep::WaitUntilProcessed) => {
                    window.desktop().changes.wait_for_input_processed(window, deadline).or_else(|_| deadline.check())
                }
                Some(&InputStep::WaitForDropTarget(points)) => self.wait_for_drop_target(window, points, deadline),
            }
            .map_err(|error| error.with_uncertain_delivery())?;
        }
        Ok(())
    }

    /// An acceptance counts only after a refusal, since it may otherwise be that of a control on the way.
    fn wait_for_drop_target(
        &mut self,
        window: &WindowRef,
        points: [ScreenPoint; 2],
        deadline: &Deadline,
    ) -> Result<()> {
        let changes = &window.desktop().changes;
        let mut was_refused = changes.get_drop_status() == DropStatus::Refused;
        let steps = points.map(|point| {
            [
                InputStep::Event(InputEvent::Move(point)),
                InputStep::Pause(DROP_MOVE_INTERVAL),
                InputStep::WaitUntilProcessed,
            ]
        });
        for move_count in (2..=MAX_DROP_MOVES).step_by(2) {
            self.send_steps(window, steps.as_flattened(), deadline)?;
            match changes.get_drop_status() {
                DropStatus::Refused => was_refused = true,
                DropStatus::Accepted if was_refused => break,
                _ if move_count >= DEFAULT_DROP_MOVES => break,
                _ => {}
            }
        }
        Ok(())
    }

    fn record_event(&mut self, event: InputEvent) {
        match event {
            InputEvent::Move(point) => self.pointer_position = Some(point),
            InputEvent::ButtonDown(button) => {
                self.pressed_buttons.push(button);
                self.press_position = self.pointer_position;
            }
            InputEvent::ButtonUp(button) => self.pressed_buttons.retain(|&pressed| pressed != button),
            InputEvent::KeyDown(key) => self.pressed_keys.push(key),
            InputEvent::KeyUp(key) => self.pressed_keys.retain(|&pressed| pressed != key),
            InputEvent::Wheel { .. } => {}
        }
    }
}

impl Drop for InputDispatcher {
    fn drop(&mut self) {
        self.release_inputs();
    }
}

/// Activates the window of `operation`, whose real input needs that.
pub fn activate_target_window(windows: &WindowService, operation: &AuthorizedOperation) -> Result<()> {
    let window = operation.payload().0.window();
    activate_window(windows, window)?;
    window.desktop().changes.wait_for_input_processed(window, &windows.call.deadline())
}

/// The clipboard while it holds the text of an operation. Dropping it restores the previous content.
pub struct TemporaryClipboard {
    clipboard: Arc<dyn Clipboard>,
    previous: ClipboardContent,
    /// What a read returns, unless the user has copied something meanwhile.
    expected: ClipboardContent,
}

impl TemporaryClipboard {
    /// Offers the text of `operation`, and also `html` where the system accepts that. Returns `None`, with nothing
    /// changed, if the clipboard's content could not be restored.
    pub fn replace(operation: &AuthorizedOperation, html: Option<String>, deadline: &Deadline) -> Result<Option<Self>> {
        let &(ref target, OperationPayload::Text(text, _)) = operation.payload() else { return Ok(None) };
        let clipboard = target.window().desktop().clipboard.clone();
        let Ok(Some(previous)) = clipboard.create_backup(deadline) else { return Ok(None) };
        let expected = if text.is_empty() { ClipboardContent::Empty } else { ClipboardContent::Text(text.into()) };
        match html.map(|html| clipboard.write(&ClipboardContent::Html { html, text: text.into() }, deadline)) {
            None | Some(Err(Error { code: ErrorCode::NotSupported, .. })) => clipboard.write(&expected, deadline)?,
            Some(result) => result?,
        }
        Ok(Some(Self { clipboard, previous, expected }))
    }

    /// What the app copies after `send_keys`. `None` if it copies nothing within `timeout`.
    pub fn wait_for_copy(
        &mut self,
        deadline: &Deadline,
        timeout: Duration,
        send_keys: impl FnOnce() -> Result<()>,
    ) -> Result<Option<ClipboardContent>> {
        // The copied text may equal the offered one, but an app offers it in other formats.
        let read_state = || match self.expected {
            ClipboardContent::Empty => self.clipboard.read(deadline).map(Some),
            _ => self.clipboard.create_backup(deadline),
        };
        let initial = read_state()?;
        send_keys()?;
        let has_changed = || read_state().is_ok_and(|current| current != initial);
        let read_copy = || Ok(has_changed().then(|| self.clipboard.read(deadline).ok()).flatten());
        let copy = deadline.poll_until(timeout, read_copy)?;
        if let Some(copy) = &copy {
            self.expected = copy.clone();
        }
        Ok(copy)
    }
}

impl Drop for TemporaryClipboard {
    fn drop(&mut self) {
        let current = self.clipboard.read(&Deadline::after(CLEANUP_TIMEOUT));
        if !current.is_ok_and(|current| current != self.expected)
            && let Err(error) = self.clipboard.write(&self.previous, &Deadline::after(CLEANUP_TIMEOUT))
        {
            tracing::warn!(%error, "cannot restore the clipboard");
        }
    }
}

/// Gives the focus back to `window` after an app took it, and returns whether that succeeded. It needs no
/// authorization, even for a blocked window, since it only undoes a side effect.
pub fn restore_focus(windows: &WindowService, window: &WindowRef) -> bool {
    activate_window(windows, window).is_ok()
}

fn activate_window(windows: &WindowService, window: &WindowRef) -> Result<()> {
    let deadline = windows.call.deadline();
    window.desktop().windows.send_window_command(window, WindowCommand::Activate, &deadline)?;
    let is_active =
        || windows.get_window(window.id()).map(|window| (window.focused && !window.minimized).then_some(()));
    deadline.poll_until(ACTIVATION_TIMEOUT, is_active)?.ok_or_else(|| {
        ErrorCode::ActivationFailed
            .error(format!("{} could not be brought to the front", window.id()))
            .with_hint("Another app may have grabbed the keyboard. Try a ref with delivery background.")
    })
}

/// Returns the process id, if it is known.
pub fn launch_app(operation: &ExclusiveOperation<&LaunchRequest>, deadline: &Deadline) -> Result<Option<u32>> {
    operation.desktop().apps.launch(operation.payload(), deadline)
}

pub fn write_clipboard(operation: &ExclusiveOperation<&ClipboardContent>, deadline: &Deadline) -> Result<()> {
    operation.desktop().clipboard.write(operation.payload(), deadline)
}

pub fn close_window(operation: &ExclusiveOperation<&Window>, deadline: &Deadline) -> Result<()> {
    operation.desktop().windows.send_window_command(operation.payload(), WindowCommand::Close, deadline)
}
