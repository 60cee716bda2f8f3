//! Finds the window or screen that a call's arguments denote.

use std::sync::Arc;

use deskhand_core::text::{normalize, quote_truncated};
use deskhand_core::{ErrorCode, Result, ScreenRect};
use deskhand_policy::{Operation, is_app_kind};

use super::{Candidate, Locator};
use crate::api::{WindowId, create_argument_error};
use crate::desktop::{WindowList, WindowRef};
use crate::tree::retain_if_any_match;

const MAX_WINDOW_CANDIDATES: usize = 20;

impl Locator<'_> {
    pub fn get_last_window(&self) -> Option<WindowId> {
        *self.last_windows.lock(self.call.caller)
    }

    pub fn set_last_window(&self, id: WindowId) {
        *self.last_windows.lock(self.call.caller) = Some(id);
    }

    /// The window that `window_id` or `app` names, or the one that a ref or state implies.
    pub fn find_named_window(
        &self,
        window_id: Option<&str>,
        app: Option<&str>,
        implied: Option<WindowId>,
    ) -> Result<Option<WindowRef>> {
        let given = window_id.map(|text| WindowId::parse("window_id", text)).transpose()?;
        let window = match (implied.or(given), app) {
            (Some(id), _) => self.windows.get_window(id)?,
            (None, Some(app)) => self.find_app_window(app)?,
            (None, None) => return Ok(None),
        };
        // A ref in a dialog or menu may come with the id of the window that opened it.
        let is_opener =
            |id| window.list.get(id).is_some_and(|other| other.is_same_app(&window) && window.find_owner().is_some());
        match given.filter(|&given| given != window.id() && !is_opener(given)) {
            Some(given) => Err(create_argument_error(format!(
                "`window_id` is {given}, but the ref or state belongs to {}",
                window.id()
            ))),
            None => Ok(Some(window)),
        }
    }

    /// Like [`Self::find_named_window`], defaulting to the last window and then the frontmost. Authorizes the read.
    pub fn find_window_to_read(
        &self,
        window_id: Option<&str>,
        app: Option<&str>,
        implied: Option<WindowId>,
    ) -> Result<WindowRef> {
        let named = self.find_named_window(window_id, app, implied)?;
        let window = match named.map(Ok).or_else(|| Some(self.windows.get_window(self.get_last_window()?))) {
            Some(Ok(window)) => window,
            Some(Err(error)) if error.code == ErrorCode::UserBusy => return Err(error),
            _ => self.find_frontmost_window()?,
        };
        self.authorizer.authorize_window_read(&window)?;
        self.set_last_window(window.id());
        Ok(window)
    }

    /// The windows of the desktop `name`, and the bounds of `display` or of all displays. Authorizes the read.
    pub fn find_screen_to_read(
        &self,
        name: Option<&str>,
        display: Option<usize>,
    ) -> Result<(Arc<WindowList>, ScreenRect)> {
        let connection = self.windows.connect(name)?;
        connection.desktop.session.check_unlocked(&self.call.deadline())?;
        self.authorizer.authorize(Some(&connection), Operation::Read)?;
        let displays = connection.desktop.windows.list_displays(&self.call.deadline())?;
        let selected = displays.iter().enumerate().filter(|(index, _)| display.is_none_or(|display| display == *index));
        let bounds = selected.map(|(_, display)| display.bounds).reduce(|all, one| all.union(&one));
        let message = || format!("no such `display`: there are {}, counted from 0", displays.len());
        Ok((self.windows.list_windows(&connection)?, bounds.ok_or_else(|| create_argument_error(message()))?))
    }

    fn find_frontmost_window(&self) -> Result<WindowRef> {
        let is_readable =
            |window: &WindowRef| window.is_top_level() && !window.minimized && !self.windows.is_blocked(window);
        let readable = self.windows.list_all_windows()?.into_iter().filter(is_readable);
        if let Some(window) = readable.min_by_key(|window| !window.focused) {
            return Ok(window);
        }
        self.windows.check_search_complete()?;
        Err(ErrorCode::WindowNotFound
            .error("no window is open that may be read")
            .with_hint("Start one with computer_launch_app."))
    }

    fn find_app_window(&self, app: &str) -> Result<WindowRef> {
        // The window that is meant may be on a desktop that the user controls, whatever matches elsewhere.
        self.windows.check_search_complete()?;
        let all = self.windows.list_all_windows()?;
        let mut matches: Vec<&WindowRef> =
            all.iter().filter(|window| self.windows.matches_window_query(window, app)).collect();
        if matches.is_empty() {
            matches.extend(all.iter().filter(|window| is_app_kind(window, app) && !self.windows.is_blocked(window)));
        }
        retain_if_any_match(&mut matches, |window| window.is_top_level());
        retain_if_any_match(&mut matches, |window| {
            [&window.app, &window.title].map(|name| normalize(name)).contains(&normalize(app))
        });
        // A window and its modal dialog are one match: names resolve in the dialog, and other input is rejected.
        let ids: Vec<WindowId> = matches.iter().map(|window| window.id()).collect();
        retain_if_any_match(&mut matches, |window| {
            !(window.modal && window.find_owner().is_some_and(|owner| ids.contains(&owner.id())))
        });
        let app = quote_truncated(app, 80);
        let (error, candidates) = match matches[..] {
            [window] => return Ok(window.clone()),
            [] => (ErrorCode::WindowNotFound.error(format!("no window matches {app}")), all.iter().collect()),
            _ => (ErrorCode::AmbiguousTarget.error(format!("{} windows match {app}", matches.len())), matches),
        };
        self.candidates
            .replace(candidates.into_iter().take(MAX_WINDOW_CANDIDATES).cloned().map(Candidate::Window).collect());
        Err(error.with_hint("Give window_id."))
    }
}
