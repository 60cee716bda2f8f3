//! From a request's selector to its live target, under the desktop's input lock.

use std::sync::Arc;

use deskhand_core::{Chord, ErrorCode, NamedKey, Node, NodeState, Result, Role, WindowKind};

use super::command::{ActionCommand, ActionRequest, StrokePhase, TargetSelector};
use super::executor::ActionExecutor;
use super::read_scope::is_confined_to_focus_scope;
use crate::api::create_argument_error;
use crate::desktop::WindowRef;
use crate::locator::{ResolvedTarget, STEP_TIMEOUT, SearchOptions, SearchScope};
use crate::snapshot::{WindowSnapshot, create_stale_ref_error};
use crate::tree::ElementQuery;

impl ActionExecutor<'_> {
    pub(super) fn resolve_target(&mut self, request: &ActionRequest) -> Result<ResolvedTarget> {
        let _span = tracing::debug_span!("locate").entered();
        self.current_window = None;
        let named = self.find_request_window(request)?;
        let window = if let Some(TargetSelector::Point { point, state_id }) = &request.target {
            self.current_window = named.clone();
            let state = self.locator.find_view_state("state_id", state_id.as_deref(), named.as_ref())?;
            let (window, _) = self.locator.map_point(&state, *point)?;
            if let Some(named) = named.as_ref().filter(|named| !named.is_same_app(&window)) {
                return Err(ErrorCode::TargetObscured.error(format!(
                    "that point is in {}, not in {}",
                    window.id(),
                    named.id()
                )));
            }
            window
        } else {
            named
                .clone()
                .ok_or_else(|| create_argument_error("input needs its window: give `window_id` or `app`, or a `ref`"))?
        };
        let window = self.enter_window(window)?;
        if request.command.is_window_command() {
            self.lock_history().last_target_window = None;
            return Ok(ResolvedTarget::at_window(WindowSnapshot::without_tree(&window)));
        }
        let window = self.wait_for_pending_work(window)?;
        let target = match (&request.target, &request.command) {
            (Some(selector), command) => {
                let context = named.filter(|_| matches!(selector, TargetSelector::Point { .. })).unwrap_or(window);
                self.resolve_command_target(selector, &context, command)?
            }
            (None, command) if command.is_keyboard() => return self.resolve_keyboard_target(window, request),
            (None, ActionCommand::Button { phase: StrokePhase::Release, .. }) => {
                let pointer = window.desktop().input.get_pointer_position(&self.call.deadline())?;
                let (window, point) = self.locator.find_window_at(&window.list, pointer)?;
                ResolvedTarget::at_point(self.sequence.read_visible(&self.reader, &window)?, point)
            }
            (None, _) => ResolvedTarget::at_window(self.sequence.read_visible(&self.reader, &window)?),
        };
        let mut history = self.lock_history();
        history.intended_focus.take_if(|field| Some(field.window) == self.current_window.as_ref().map(WindowRef::id));
        if target.window().is_top_level()
            && !matches!(request.command, ActionCommand::Hover { .. } | ActionCommand::Scroll { .. })
        {
            history.last_target_window = Some(target.window().id());
        }
        Ok(target)
    }

    /// Resolves `selector`. A name is searched in `window`. `prefix` is that of the selector's argument names.
    pub(super) fn resolve_selector(
        &mut self,
        selector: &TargetSelector,
        window: &WindowRef,
        prefix: &str,
        is_preferred: impl Fn(&Node) -> bool + Copy,
    ) -> Result<ResolvedTarget> {
        match selector {
            TargetSelector::Ref(text) => {
                let handle = self.locator.elements.get_handle(&format!("{prefix}ref"), text)?;
                let window = if handle.window == window.id() {
                    window.clone()
                } else {
                    self.windows.get_window(handle.window)?
                };
                let visible = self.sequence.read_visible(&self.reader, &window)?;
                if visible.find_element(&handle).is_none() {
                    self.locator.elements.rebind_refs(&visible, false);
                }
                let handle = self.locator.elements.get_handle(&format!("{prefix}ref"), text)?;
                if let Some((list, name)) = handle.key.parse_virtualized_item() {
                    return self.realize_item(visible, &list, name);
                }
                let (snapshot, index) = self.reader.relocate_element(visible, &handle)?;
                Ok(ResolvedTarget::at_control(snapshot, index))
            }
            TargetSelector::Name { query, match_index } => {
                let (addressed, timeout) =
                    (self.address_document_cell(window, query)?, self.sequence.get_lookup_timeout());
                let query = addressed.as_ref().unwrap_or(query);
                let options = SearchOptions { query, scope: SearchScope::Window, timeout };
                self.locator.find_by_name(&mut self.sequence, window, options, *match_index, is_preferred)
            }
            TargetSelector::Point { point, state_id } => {
                let state =
                    self.locator.find_view_state(&format!("{prefix}state_id"), state_id.as_deref(), Some(window))?;
                let (window, point) = self.locator.map_point(&state, *point)?;
                self.windows.check_reachable(&window)?;
                self.locator.find_by_point(&mut self.sequence, &state, &window, point)
            }
            TargetSelector::Resolved(target) => {
                let mut target = target.clone();
                self.reader.refresh_target(&mut target).map(|()| target)
            }
        }
    }

    /// The query for the address of the cell that `query` names by its row and its column header, if a provider serves the
    /// document in `window` and no dialog or menu is open.
    fn address_document_cell(&self, window: &WindowRef, query: &ElementQuery) -> Result<Option<ElementQuery>> {
        let (Some(header), Some(row), None | Some(Role::Cell)) = (&query.name, &query.row, query.role) else {
            return Ok(None);
        };
        let has_popup = self.sequence.list_search_windows(window).len() > 1;
        let Some(document) = self.reader.trees.open_document(window)?.filter(|_| !has_popup) else { return Ok(None) };
        Ok(Some(ElementQuery { exact: true, ..ElementQuery::named(&document.find_cell_in_row(header, row)?) }))
    }

    /// Apps enable a button shortly after the field that it depends on was filled.
    pub(super) fn wait_until_enabled(&mut self, target: &mut ResolvedTarget) -> Result<()> {
        let is_enabled = |target: &ResolvedTarget| !target.node().is_some_and(|node| node.is(NodeState::Disabled));
        let follows_action =
            self.lock_history().last_delivery.is_some_and(|time| self.call.now() - time < STEP_TIMEOUT);
        if (!self.sequence.is_first_step() || follows_action) && !is_enabled(target) {
            let condition = || self.reader.refresh_target(target).map(|()| is_enabled(target).then_some(()));
            self.call.deadline().poll_until(STEP_TIMEOUT, condition)?;
            self.sequence.clear_cache();
        }
        Ok(())
    }

    /// The window that the request names, or that its ref or state implies.
    fn find_request_window(&self, request: &ActionRequest) -> Result<Option<WindowRef>> {
        let implied = match &request.target {
            Some(TargetSelector::Ref(text)) => Some(self.locator.elements.get_handle("ref", text)?.window),
            Some(TargetSelector::Resolved(target)) => Some(target.window().id()),
            _ => None,
        };
        let find_window =
            |implied| self.locator.find_named_window(request.window_id.as_deref(), request.app.as_deref(), implied);
        match (implied, &request.state_id) {
            (Some(_), _) => find_window(implied).map_err(|error| {
                if error.code == ErrorCode::WindowNotFound { create_stale_ref_error() } else { error }
            }),
            (None, Some(text)) => find_window(self.locator.view_states.get("state_id", text)?.window_id()),
            (None, None) => find_window(None),
        }
    }

    /// Acquires the input lock before anything is read, so that no other caller can outdate the read.
    pub(super) fn enter_window(&mut self, mut window: WindowRef) -> Result<WindowRef> {
        self.windows.check_reachable(&window)?;
        if self.lock_input(&window.list.connection)? {
            self.sequence.clear_cache();
            window = self.windows.get_window(window.id())?;
        }
        self.locator.set_last_window(window.id());
        self.current_window = Some(window.clone());
        Ok(window)
    }

    /// The receiver of keys that have no target: the focus, or the field that was last filled without taking it.
    fn resolve_keyboard_target(&mut self, named: WindowRef, request: &ActionRequest) -> Result<ResolvedTarget> {
        let window = self.select_keyboard_window(named.clone(), &request.command);
        self.windows.check_reachable(&window)?;
        let field =
            self.lock_history().intended_focus.take_if(|field| [named.id(), window.id()].contains(&field.window));
        let is_sufficient = |cached: &&Arc<WindowSnapshot>| {
            field.is_none()
                && request.get_focus_operation().is_some_and(|operation| is_confined_to_focus_scope(cached, operation))
        };
        let snapshot = match self.sequence.get_cached(&window).filter(is_sufficient) {
            Some(cached) => cached.clone(),
            None => self.sequence.read_visible(&self.reader, &window)?,
        };
        let index =
            field.filter(|_| window.list_open_menus().next().is_none()).and_then(|field| snapshot.find_element(&field));
        Ok(ResolvedTarget { index, ..ResolvedTarget::at_window(snapshot) })
    }

    /// Keys go to a dialog that this call opened, or else to the dialog that the caller last operated. A dialog that
    /// opened by itself gets only Escape, since the caller has not seen it.
    fn select_keyboard_window(&self, window: WindowRef, command: &ActionCommand) -> WindowRef {
        let is_escape = matches!(command, ActionCommand::Key { chord, .. } if *chord == Chord::from(NamedKey::Escape));
        let window = window.find_owner().filter(|_| window.kind == WindowKind::Menu).unwrap_or(window);
        let receives_keys = |other: &WindowRef| {
            other.is_top_level() && (other.modal || other.focused) && (is_escape || self.sequence.is_new_window(other))
        };
        let opened = self
            .sequence
            .list_search_windows(&window)
            .into_iter()
            .find(|other| other.id() != window.id() && receives_keys(other));
        let is_own_dialog = |other: &WindowRef| {
            other.is_same_app(&window)
                && !other.minimized
                && other.find_owner().is_some_and(|owner| other.owner.is_none() || owner.id() == window.id())
        };
        let last_operated = self.lock_history().last_target_window.and_then(|id| window.list.get(id));
        opened
            .or(last_operated.filter(|other| window.kind == WindowKind::Window && is_own_dialog(other)))
            .unwrap_or(window)
    }
}
