//! One connected browser and its tabs.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use deskhand_core::text::truncate_chars;
use deskhand_core::{Deadline, Node, Result, VALUE_LIMIT, Window};
use interprocess::local_socket::Stream;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::connection::{Connection, create_stale_error};
use crate::downloads::enable_download_events;
use crate::page::Page;
use crate::tab_matching::{BrowserWindow, find_single, match_window};

pub struct Browser {
    connection: Arc<Connection>,
    /// By target id.
    pages: Mutex<HashMap<String, Arc<Page>>>,
    reports_downloads: AtomicBool,
}

impl Browser {
    pub fn connect(stream: Stream, deadline: &Deadline) -> Result<Self> {
        let connection = Arc::new(Connection::open(stream, deadline)?);
        Ok(Self { connection, pages: Mutex::default(), reports_downloads: AtomicBool::new(false) })
    }

    pub fn is_connected(&self) -> bool {
        self.connection.is_open()
    }

    /// Must precede any input to `page`, real or not.
    pub fn prepare_for_input(&self, page: &Page, deadline: &Deadline) {
        if !self.reports_downloads.swap(true, Ordering::Relaxed)
            && let Err(error) = enable_download_events(&self.connection, deadline)
        {
            tracing::debug!(%error, "the browser reports no downloads");
        }
        page.prepare_for_input(deadline);
    }

    pub fn list_download_nodes(&self) -> Vec<Node> {
        let session = &self.connection.browser_session;
        self.connection.access_session(session, |session| session.downloads.list_nodes()).unwrap_or_default()
    }

    fn get_or_attach_page(&self, target_id: &str, deadline: &Deadline) -> Result<Arc<Page>> {
        self.pages.lock().retain(|_, page| page.is_alive());
        if let Some(page) = self.pages.lock().get(target_id) {
            return Ok(page.clone());
        }
        let page = Arc::new(Page::attach(self.connection.clone(), target_id, deadline)?);
        Ok(self.pages.lock().entry(target_id.into()).or_insert(page).clone())
    }

    /// The page that `window` shows, which has `url`.
    pub fn find_page_by_url(
        &self,
        window: &Window,
        url: Option<&str>,
        deadline: &Deadline,
    ) -> Result<Option<Arc<Page>>> {
        self.find_page(
            window,
            |target| target["url"].as_str().map(|own| truncate_chars(own, VALUE_LIMIT)) == url,
            deadline,
        )
    }

    /// The page that `window` shows, for one of the browser's own, whose URL in the system's tree may be an alias.
    pub fn find_page_by_title(&self, window: &Window, deadline: &Deadline) -> Result<Option<Arc<Page>>> {
        let has_title = |target: &Value| target["title"].as_str().is_some_and(|it| window.title.starts_with(it));
        let page = self.find_page(window, has_title, deadline)?;
        // The title of another tab may be a prefix too.
        Ok(page.filter(|page| {
            self.read_window(page.target_id(), deadline).is_ok_and(|own| own.has_bounds_of(window))
                && page.is_visible(deadline).unwrap_or(false)
        }))
    }

    fn read_window(&self, target_id: &str, deadline: &Deadline) -> Result<BrowserWindow> {
        let (session, params) = (&self.connection.browser_session, json!({"targetId": target_id}));
        serde_json::from_value(self.connection.call(session, "Browser.getWindowForTarget", params, deadline)?)
            .map_err(|_| create_stale_error())
    }

    fn find_page(
        &self,
        window: &Window,
        is_candidate: impl Fn(&Value) -> bool,
        deadline: &Deadline,
    ) -> Result<Option<Arc<Page>>> {
        let targets =
            self.connection.call(&self.connection.browser_session, "Target.getTargets", json!({}), deadline)?;
        let targets = targets["targetInfos"].as_array().into_iter().flatten();
        let targets = targets.filter(|target| target["type"] == "page" && is_candidate(target));
        let mut ids: Vec<&str> = targets.filter_map(|target| target["targetId"].as_str()).collect();
        if ids.len() > 1 {
            let windows = ids.iter().map(|id| self.read_window(id, deadline)).collect::<Result<Vec<_>>>()?;
            let window_id = match_window(&windows, window);
            let in_window = ids.into_iter().zip(windows).filter(|(_, own)| Some(own.window_id) == window_id);
            ids = in_window.map(|(id, _)| id).collect();
        }
        let mut pages = ids.into_iter().map(|id| self.get_or_attach_page(id, deadline)).collect::<Result<Vec<_>>>()?;
        if pages.len() > 1 {
            pages.retain(|page| page.is_visible(deadline).unwrap_or(true));
        }
        Ok(find_single(pages))
    }
}
