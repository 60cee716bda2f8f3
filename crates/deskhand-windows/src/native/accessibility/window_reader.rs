//! Reading a whole window: the choice between UI Automation and window messages, and waiting for late trees.

use std::sync::Arc;
use std::time::{Duration, Instant};

use deskhand_backend::{WatchdogHandle, walk_tree};
use deskhand_core::*;
use windows::Win32::UI::WindowsAndMessaging::{OBJID_CLIENT, WM_GETOBJECT};

use super::tree_source::{NodeHandle, WindowTreeSource};
use super::virtualized_items::insert_placeholders;
use super::{ReadMethod, WindowsAccessibility, find_handle, store_elements};
use crate::native::hwnd::Hwnd;
use crate::native::{process, uia};
use crate::portable::control_classes::ControlAddress;
use crate::portable::element_properties::LIBREOFFICE_CLASS_PREFIX;
use crate::portable::errors::create_elevation_error;
use crate::portable::fetch_plan::{FetchPlan, plan_fetches};
use crate::portable::java_components::JAVA_CLASS_PREFIX;
use crate::portable::tree_annotation::{annotate_tree, has_content, has_web_page};
use crate::portable::window_classification::CHROMIUM_WINDOW_CLASS;

/// A read that takes longer returns a truncated tree. It also bounds one UI Automation call of a read, since fetching
/// the children of a large grid can take much longer than [`APP_TIMEOUT`].
const READ_TIMEOUT: Duration = Duration::from_secs(8);
/// Chromium builds its tree only after the first request for it.
const WEB_PAGE_TIMEOUT: Duration = Duration::from_secs(2);
/// How long a window whose provider timed out is read by messages instead.
const PROVIDER_RETRY_DELAY: Duration = Duration::from_secs(30);
/// The object id by which Chromium detects a screen reader.
const SCREEN_READER_OBJECT_ID: isize = 1;

const NO_WEB_PAGE: &str = "Chromium has not exposed the page, as happens while other windows cover it. Bring it to the \
    front, or start it with --force-renderer-accessibility.";
const NO_CONTROLS: &str =
    "The window exposes neither UI Automation elements nor Win32 controls. Use OCR or a screenshot.";
const NO_JAVA_BRIDGE: &str = "This Java app has a tree only through the 64-bit Java Access Bridge, which did not \
    answer. Use OCR or a screenshot, or ask the user to run `deskhand doctor --enable-accessibility` and restart the app.";
const PROVIDER_TIMED_OUT: &str =
    "UI Automation timed out, so only the window's Win32 controls were read. Use OCR or a screenshot.";
const ELEVATED: &str = "The app runs elevated, so its controls cannot be read. Use OCR or a screenshot.";

/// What earlier reads have established about one window.
#[derive(Default)]
pub struct WindowState {
    /// The method of the last whole read. `None` before the first.
    pub last_method: Option<ReadMethod>,
    provider_timed_out_at: Option<Instant>,
    /// The Chromium render windows whose tree has been requested.
    requested_pages: Vec<Hwnd>,
    /// The plan from the last whole read of what is in view, and the window's title at that time.
    fetch_plan: Option<(String, Arc<FetchPlan>)>,
    /// The same for the last whole read that included offscreen content.
    offscreen_fetch_plan: Option<(String, Arc<FetchPlan>)>,
    /// Whether a read has failed with its plan and then succeeded without one.
    has_plan_failed: bool,
}

pub struct WindowReader<'a> {
    pub accessibility: &'a WindowsAccessibility,
    pub hwnd: Hwnd,
    pub window: &'a Window,
    pub options: &'a ReadOptions,
    pub deadline: &'a Deadline,
}

impl WindowReader<'_> {
    fn with_state<T>(&self, access: impl FnOnce(&mut WindowState) -> T) -> T {
        self.accessibility.with_state(self.window, access)
    }

    pub fn read_window(&self) -> Result<Tree> {
        let Self { hwnd, window, deadline, .. } = *self;
        // A browser's Win32 controls include none of the fields and panes that the policy must evaluate.
        let is_browser = ["Chrome_", "Mozilla"].iter().any(|prefix| window.class.starts_with(prefix));
        // UI Automation can crash its client while it reads a process of higher integrity.
        if process::is_elevated(window.pid.unwrap_or(hwnd.get_pid())) == Some(true) {
            let tree = Tree { unavailable_reason: Some(ELEVATED.into()), ..Tree::default() };
            return if is_browser { Err(create_elevation_error()) } else { Ok(tree) };
        }
        let is_starting_wpf =
            window.class.starts_with("HwndWrapper[") && self.with_state(|state| state.last_method.is_none());
        self.accessibility.executor.run(ReadMethod::Messages.to_queue_id(hwnd), APP_TIMEOUT, deadline, move |_| {
            // A client that reads a WPF window before it is initialized can stay bound to the generic provider.
            if is_starting_wpf {
                process::wait_for_input_idle(hwnd.get_pid(), APP_TIMEOUT / 2);
            }
            hwnd.check_responsive()
        })?;
        let mut has_timed_out = self
            .with_state(|state| state.provider_timed_out_at.is_some_and(|time| time.elapsed() < PROVIDER_RETRY_DELAY));
        match (!has_timed_out).then(|| self.read_with_web_pages()) {
            Some(Ok(tree)) if has_content(&tree) || tree.unavailable_reason.is_some() => {
                self.with_state(|state| state.last_method = Some(ReadMethod::Uia));
                return Ok(tree);
            }
            Some(Err(error)) if is_browser => return Err(error),
            Some(Err(error)) if error.code == ErrorCode::AppUnresponsive => {
                has_timed_out = true;
                self.with_state(|state| state.provider_timed_out_at = Some(Instant::now()));
            }
            _ => {}
        }
        let mut tree = self.read_subtree(ReadMethod::Messages)?;
        self.with_state(|state| state.last_method = Some(ReadMethod::Messages));
        match (has_content(&tree), has_timed_out) {
            (true, false) => {}
            (true, true) => (tree.truncated, tree.unavailable_reason) = (true, Some(PROVIDER_TIMED_OUT.into())),
            (false, false) if window.class.starts_with(JAVA_CLASS_PREFIX) => {
                tree.unavailable_reason = Some(NO_JAVA_BRIDGE.into());
            }
            (false, false) => tree.unavailable_reason = Some(NO_CONTROLS.into()),
            // A slow provider must not be reported as a window that has no tree.
            (false, true) => {
                self.with_state(|state| state.provider_timed_out_at = None);
                return Err(create_unresponsive_error());
            }
        }
        Ok(tree)
    }

    /// Reads from `options.root`, or else from the window.
    pub fn read_subtree(&self, method: ReadMethod) -> Result<Tree> {
        // A new title means other content, of unknown size.
        let plan = self.with_state(|state| {
            let offscreen_plan = state.offscreen_fetch_plan.iter().filter(|_| self.options.offscreen);
            offscreen_plan.chain(&state.fetch_plan).find(|(title, _)| *title == self.window.title).cloned()
        });
        let plan = plan.map(|(_, plan)| plan).filter(|_| method == ReadMethod::Uia).unwrap_or_default();
        let (tree, next_plan) = match self.walk_subtree(method, plan.clone()) {
            // A subtree may have grown, and some providers reject the request.
            Err(_) if !plan.is_empty() && self.options.root.is_none() => {
                self.with_state(|state| (state.fetch_plan, state.offscreen_fetch_plan) = (None, None));
                let result = self.walk_subtree(method, Arc::default())?;
                self.with_state(|state| state.has_plan_failed = true);
                result
            }
            result => result?,
        };
        // LibreOffice can open a sheet in any window, and hangs if all its cells are requested.
        let is_plannable =
            !self.window.class.starts_with(LIBREOFFICE_CLASS_PREFIX) && !self.with_state(|state| state.has_plan_failed);
        if is_plannable && self.options.root.is_none() {
            self.with_state(|state| {
                let stored =
                    if self.options.offscreen { &mut state.offscreen_fetch_plan } else { &mut state.fetch_plan };
                *stored = Some((self.window.title.clone(), next_plan.into()));
            });
        }
        Ok(tree)
    }

    /// Returns the tree, and the plan for the next read.
    fn walk_subtree(&self, method: ReadMethod, plan: Arc<FetchPlan>) -> Result<(Tree, FetchPlan)> {
        let Self { hwnd, deadline, .. } = *self;
        let (elements, window, options) =
            (self.accessibility.elements.clone(), self.window.clone(), self.options.clone());
        let expires_at = Instant::now() + READ_TIMEOUT.min(deadline.remaining() * 3 / 4);
        let call_timeout = if method == ReadMethod::Uia { READ_TIMEOUT } else { APP_TIMEOUT };
        self.accessibility.executor.run(method.to_queue_id(hwnd), call_timeout, deadline, move |watchdog| {
            let root = match (&options.root, method) {
                (Some(key), _) => find_handle(&elements, &window, key)?,
                (None, ReadMethod::Uia) => NodeHandle::Element(uia::get_window_element(hwnd)?),
                (None, ReadMethod::Messages) => NodeHandle::Control(ControlAddress::Control(hwnd.0)),
            };
            let mut source =
                WindowTreeSource { window: &window, options: &options, watchdog, expires_at, fetch_plan: &plan };
            let (mut tree, handles) = walk_tree(&mut source, root.read_node(&window)?, root, &options)?;
            let properties: Vec<_> = handles.iter().map(|handle| Some(&*handle.as_element()?.properties)).collect();
            let next_plan = plan_fetches(&tree, &properties);
            annotate_tree(&mut tree, window.area(), &properties);
            if let Some(name) = &options.item_name {
                insert_placeholders(&mut tree, &handles, name, watchdog)?;
            }
            store_elements(&elements, &window, handles.iter().filter_map(NodeHandle::as_element));
            Ok((tree, next_plan))
        })
    }

    /// Reads by UI Automation. Chromium pages are first requested as a screen reader requests them.
    fn read_with_web_pages(&self) -> Result<Tree> {
        let Self { hwnd, window, deadline, .. } = *self;
        let mut pages = hwnd.list_render_windows();
        let expects_page =
            !pages.is_empty() || window.class == CHROMIUM_WINDOW_CLASS && window.kind == WindowKind::Window;
        let requested_pages = self.with_state(|state| std::mem::replace(&mut state.requested_pages, pages.clone()));
        pages.retain(|page| !requested_pages.contains(page));
        let timeout = if pages.is_empty() { Duration::ZERO } else { WEB_PAGE_TIMEOUT };
        for page in pages {
            let request_tree = move |_: &WatchdogHandle| {
                let object_ids = [SCREEN_READER_OBJECT_ID, OBJID_CLIENT.0 as isize];
                object_ids.into_iter().try_for_each(|id| page.send_message(WM_GETOBJECT, 0, id).map(drop))
            };
            self.accessibility
                .executor
                .run(ReadMethod::Messages.to_queue_id(page), APP_TIMEOUT, deadline, request_tree)
                .ok();
        }
        let mut tree = Tree::default();
        let completion = deadline.poll_until(timeout, || {
            tree = self.read_subtree(ReadMethod::Uia)?;
            Ok((!expects_page || has_web_page(&tree)).then_some(()))
        })?;
        if completion.is_none() {
            tree.unavailable_reason = Some(NO_WEB_PAGE.into());
        }
        Ok(tree)
    }
}
