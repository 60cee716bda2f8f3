//! The [`TreeProvider`]: it pairs the web document in each window's accessibility tree with a DevTools page.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Arc;

use deskhand_core::{
    Accessibility, CellPosition, Deadline, Error, ErrorCode, NamedKey, NativeAction, Node, NodeDetails, NodeKey,
    NodeState, ReadOptions, Result, Role, Tree, TreeProvider, Window, WindowKey, WindowPoint,
};
use lru::LruCache;
use parking_lot::Mutex;

use crate::browser::Browser;
use crate::connection::create_stale_error;
use crate::endpoint::EndpointDirectory;
use crate::keyboard::Keystroke;
use crate::page::{Page, PageView};

const MAX_WINDOWS: NonZeroUsize = NonZeroUsize::new(64).unwrap();

/// The browser's own pages, whose content the policy knows by their accessibility trees.
const INTERNAL_SCHEMES: [&str; 7] = ["chrome", "edge", "brave", "vivaldi", "devtools", "view-source", "isolated-app"];

pub struct DevToolsProvider {
    endpoints: EndpointDirectory,
    /// By process id.
    browsers: Mutex<HashMap<u32, Arc<Browser>>>,
    windows: Mutex<LruCache<WindowKey, WindowState>>,
}

/// What the latest read of the system's tree showed.
#[derive(Clone, Default)]
struct WindowState {
    document: Node,
    /// Whether a control of the browser, such as the address bar, has the focus.
    is_focus_outside: bool,
    /// The page that `document` shows, with the URL that `document` had when they were paired.
    pairing: Option<(Arc<Page>, Option<String>)>,
}

fn create_declined_error(reason: impl Into<String>) -> Error {
    ErrorCode::NotSupported.error(reason)
}

fn is_served_document(node: &Node) -> bool {
    let is_served_url = |url: &String| !INTERNAL_SCHEMES.iter().any(|scheme| url.starts_with(scheme));
    node.role == Role::Document
        && node.bounds.is_some()
        && !node.is(NodeState::Offscreen)
        && node.url.as_ref().is_some_and(is_served_url)
}

impl DevToolsProvider {
    pub fn new(endpoints: EndpointDirectory) -> Self {
        Self { endpoints, browsers: Mutex::default(), windows: Mutex::new(LruCache::new(MAX_WINDOWS)) }
    }

    /// The browser of `window`, if this engine is connected to it.
    pub fn find_browser(&self, window: &Window) -> Option<Arc<Browser>> {
        let mut browsers = self.browsers.lock();
        browsers.retain(|_, browser| browser.is_connected());
        browsers.get(&window.pid?).cloned()
    }

    /// `NOT_SUPPORTED` if the process of `window` has no holder.
    pub fn get_or_connect_browser(&self, window: &Window, deadline: &Deadline) -> Result<Arc<Browser>> {
        if let Some(browser) = self.find_browser(window) {
            return Ok(browser);
        }
        let pid = window.pid.ok_or_else(|| create_declined_error("the window has no process id"))?;
        let stream =
            self.endpoints.connect(pid).map_err(|error| create_declined_error(format!("no holder: {error}")))?;
        let browser = Arc::new(Browser::connect(stream, deadline)?);
        Ok(self.browsers.lock().entry(pid).or_insert(browser).clone())
    }

    /// The page that the latest read of `window` showed, if this provider served it.
    pub fn find_paired_page(&self, window: &Window) -> Option<Arc<Page>> {
        let pairing = self.windows.lock().get(&window.key)?.pairing.clone();
        pairing.map(|(page, _)| page).filter(|page| page.is_alive())
    }

    /// Pairs the document of `window` with its page, unless that is done and its URL has not changed.
    fn update_pairing(&self, window: &Window, deadline: &Deadline) -> Result<()> {
        let state = self.windows.lock().get(&window.key).cloned().ok_or_else(create_stale_error)?;
        let (url, pairing) = (state.document.url, state.pairing.filter(|(page, _)| page.is_alive()));
        if pairing.as_ref().is_some_and(|(_, paired_url)| *paired_url == url) {
            return Ok(());
        }
        let page = self.get_or_connect_browser(window, deadline)?.find_page_by_url(window, url.as_deref(), deadline)?;
        // The system's tree may lag behind a page that changes its URL.
        let page = page.or(pairing.map(|(page, _)| page));
        let page = page.ok_or_else(|| create_declined_error("no single tab matches the window"))?;
        if let Some(current) =
            self.windows.lock().get_mut(&window.key).filter(|it| it.document.key == state.document.key)
        {
            current.pairing = Some((page, url));
        }
        Ok(())
    }

    fn get_view<'a>(&self, window: &'a Window, deadline: &'a Deadline) -> Result<PageView<'a>> {
        let state = self.windows.lock().get(&window.key).cloned().unwrap_or_default();
        let ((page, _), bounds) = state.pairing.zip(state.document.bounds).ok_or_else(create_stale_error)?;
        Ok(PageView { page, window, bounds, is_focus_outside: state.is_focus_outside && window.focused, deadline })
    }

    /// Runs `query`, which has no effect on the page. While a dialog blocks the page, its nodes count as gone.
    fn run_query<T>(
        &self,
        window: &Window,
        deadline: &Deadline,
        query: impl FnOnce(PageView) -> Result<T>,
    ) -> Result<T> {
        self.get_view(window, deadline).and_then(query).map_err(|error| match error.code {
            ErrorCode::TargetObscured => Error { code: ErrorCode::StaleRef, delivery_uncertain: false, ..error },
            _ => Error { delivery_uncertain: false, ..error },
        })
    }
}

impl TreeProvider for DevToolsProvider {
    fn name(&self) -> &'static str {
        "devtools"
    }

    fn find_attachment_point(&self, window: &Window, tree: &Tree) -> Option<usize> {
        // A read that starts at a document of the system's tree stays in that tree.
        let is_top_level = |&index: &usize| tree.ancestors(index).all(|it| tree.nodes[it].role != Role::Document);
        let index = tree.nodes.iter().position(is_served_document).filter(|&index| index > 0).filter(is_top_level);
        let is_whole_window = tree.nodes.first().is_some_and(|root| matches!(root.role, Role::Window | Role::Dialog));
        let mut windows = self.windows.lock();
        let Some(index) = index else {
            // The window shows another tab now.
            let state = is_whole_window.then(|| windows.pop(&window.key))?;
            state?.pairing?.0.stop_focus_emulation();
            return None;
        };
        let state = windows.get_or_insert_mut(window.key, WindowState::default);
        let document = &tree.nodes[index];
        if is_whole_window {
            let mut outside = tree.nodes[..index].iter().chain(&tree.nodes[tree.subtree(index).end..]);
            state.is_focus_outside = outside
                .any(|node| node.is(NodeState::Focused) && (node.is_interactive() || node.role == Role::Document));
        } else if state.document.key != document.key {
            return None;
        }
        if let Some((previous_page, _)) = state.pairing.take_if(|_| state.document.key != document.key) {
            previous_page.stop_focus_emulation();
        }
        state.document = document.clone();
        Some(index)
    }
}

impl Accessibility for DevToolsProvider {
    fn read_tree(&self, window: &Window, options: &ReadOptions, deadline: &Deadline) -> Result<Tree> {
        if options.root.is_some() {
            return self.run_query(window, deadline, |view| view.read_tree(options));
        }
        // The system's tree has the same page, and marks its own omissions.
        let result =
            self.update_pairing(window, deadline).and_then(|()| self.get_view(window, deadline)?.read_tree(options));
        result.map_err(|error| create_declined_error(error.message))
    }

    fn read_details(&self, window: &Window, node: &NodeKey, deadline: &Deadline) -> Result<NodeDetails> {
        self.run_query(window, deadline, |view| view.read_details(node))
    }

    fn hit_test(&self, window: &Window, point: WindowPoint, deadline: &Deadline) -> Result<Option<NodeKey>> {
        self.run_query(window, deadline, |view| view.hit_test(point))
    }

    fn read_text(&self, window: &Window, node: &NodeKey, range: Range<usize>, deadline: &Deadline) -> Result<String> {
        self.run_query(window, deadline, |view| view.read_text(node, range))
    }

    fn read_cell(&self, _: &Window, _: &NodeKey, _: CellPosition, _: &Deadline) -> Result<Node> {
        Err(create_declined_error("the cells of a page's table are read with its subtree"))
    }

    fn perform_action(
        &self,
        window: &Window,
        node: &NodeKey,
        action: &NativeAction,
        deadline: &Deadline,
    ) -> Result<()> {
        self.get_view(window, deadline)?.perform_action(node, action)
    }

    fn takes_foreground(&self, window: &Window, _: &NodeKey, action: &NativeAction) -> bool {
        let NativeAction::PressKey { chord, .. } = action else { return false };
        // In the active window, Escape may be meant for the browser: to close a bubble, or to leave full screen.
        Keystroke::from_chord(chord).is_none() || (window.focused && chord.key == NamedKey::Escape.into())
    }
}
