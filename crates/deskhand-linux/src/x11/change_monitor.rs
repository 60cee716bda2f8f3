//! Change notifications, and barriers that confirm that a client has processed its events. One thread reads them all.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use deskhand_core::*;
use parking_lot::{Condvar, Mutex};
use x11rb::connection::Connection as _;
use x11rb::protocol::Event;
use x11rb::protocol::damage::{ConnectionExt as _, ReportLevel};
use x11rb::protocol::xproto::{ChangeWindowAttributesAux, ConnectionExt as _, EventMask};

use super::capture::CompositeRedirect;
use super::connection::{Connection, X11Result, ignore_request_error};
use super::damage_filter::DamageFilter;
use super::drop_status::DropStatusTracker;
use super::shared_connection::SharedConnection;
use super::windows::get_xid;

/// A subscription that is not read for this long ends, so that an animated window cannot keep an idle engine busy.
const SUBSCRIPTION_IDLE_TIMEOUT: Duration = Duration::from_secs(5);
const SUBSCRIBE_TIMEOUT: Duration = Duration::from_millis(500);

struct DamageSubscription {
    damage: u32,
    change_count: u64,
    last_read: Instant,
    filter: DamageFilter,
}

#[derive(Default)]
struct MonitorState {
    /// Incremented for every event. The change counts are copies of it, so that none ever decreases.
    event_count: u64,
    desktop_change_count: u64,
    subscriptions: HashMap<u32, DamageSubscription>,
    overlay_windows: HashSet<u32>,
    last_token: u32,
    pending_tokens: HashSet<u32>,
    window_manager_reply_count: u64,
    drop_status: DropStatusTracker,
}

impl MonitorState {
    /// Also keeps the subscription alive. `None` if `window` has no subscription.
    fn read_change_count(&mut self, window: u32) -> Option<u64> {
        let subscription = self.subscriptions.get_mut(&window)?;
        subscription.last_read = Instant::now();
        Some(subscription.change_count.max(self.desktop_change_count))
    }
}

/// Other threads send requests on its connection, but only the event thread reads from it.
struct EventListener {
    x11: Connection,
    message_window: u32,
    state: Mutex<MonitorState>,
    state_changed: Condvar,
}

pub struct X11ChangeMonitor {
    server: Arc<SharedConnection>,
    redirect: Arc<CompositeRedirect>,
    listener: Mutex<Option<Arc<EventListener>>>,
}

impl X11ChangeMonitor {
    pub fn new(server: Arc<SharedConnection>, redirect: Arc<CompositeRedirect>) -> Self {
        Self { server, redirect, listener: Mutex::default() }
    }

    fn get_listener(&self, deadline: &Deadline) -> Result<Arc<EventListener>> {
        let mut slot = self.listener.lock();
        match slot.as_ref().filter(|listener| listener.x11.is_open()) {
            Some(listener) => Ok(listener.clone()),
            None => Ok(slot.insert(EventListener::start(&self.server, deadline)?).clone()),
        }
    }

    /// Returns once the app has processed every event sent to it so far, or `false` if it lacks `_NET_WM_PING`.
    pub fn ping(&self, window: &Window, deadline: &Deadline) -> Result<bool> {
        let listener = self.get_listener(deadline)?;
        let owner = window.owner.filter(|_| window.kind == WindowKind::Menu).map(|owner| owner.0 as u32);
        for target in [Some(get_xid(window)), owner].into_iter().flatten() {
            if !self.server.run(deadline, |x11| x11.supports_ping(target))? {
                continue;
            }
            let token = scopeguard::guard(listener.allocate_token(), |token| {
                listener.state.lock().pending_tokens.remove(&token);
            });
            self.server.run(deadline, |x11| {
                x11.send_to_client(target, x11.atoms.WM_PROTOCOLS, [x11.atoms._NET_WM_PING, *token, target, 0, 0])
            })?;
            let is_destroyed =
                |x11: &Connection| Ok(ignore_request_error(x11.get_window_attributes(target)?.reply())?.is_none());
            let has_replied = |state: &mut MonitorState| !state.pending_tokens.contains(&*token);
            if listener.wait_until(APP_TIMEOUT, deadline, has_replied, || self.server.run(deadline, is_destroyed))? {
                return Ok(true);
            }
            let message = format!("{} does not respond", text::quote_truncated(&window.app, 40));
            return Err(ErrorCode::AppUnresponsive.error(message).with_hint("Wait, then observe; it may be busy."));
        }
        Ok(false)
    }

    /// Returns once the window manager has processed the events and requests sent so far.
    ///
    /// A window manager grabs a button press and replays it, so later events could overtake it. The X server also
    /// drops a release that is still queued behind the grab when the next press arrives.
    pub fn wait_for_window_manager(&self, deadline: &Deadline) -> Result<()> {
        let listener = self.get_listener(deadline)?;
        let reply_count = listener.state.lock().window_manager_reply_count;
        let request = self.server.run(deadline, |x11| {
            let message = x11.atoms._NET_REQUEST_FRAME_EXTENTS;
            let send_request = || x11.send_to_window_manager(listener.message_window, message, [0; 5]);
            x11.is_hint_supported(message)?.then(send_request).transpose()
        })?;
        if request.is_some() {
            let has_replied = |state: &mut MonitorState| state.window_manager_reply_count > reply_count;
            listener.wait_until(APP_TIMEOUT, deadline, has_replied, || Ok(false))?;
        }
        Ok(())
    }

    /// A count that grows whenever any window opens, closes, moves, is restacked or takes the focus.
    pub fn get_desktop_change_count(&self, deadline: &Deadline) -> Result<u64> {
        Ok(self.get_listener(deadline)?.state.lock().desktop_change_count)
    }

    /// Returns the desktop change count once it differs from `known_count`.
    pub fn wait_for_desktop_change(&self, known_count: u64, deadline: &Deadline) -> Result<u64> {
        let has_changed = |state: &mut MonitorState| state.desktop_change_count != known_count;
        self.get_listener(deadline)?.wait_until(Duration::MAX, deadline, has_changed, || Ok(false))?;
        self.get_desktop_change_count(deadline)
    }

    /// Call before sending input, so that the repaints that it causes are not filtered as animations.
    pub fn reset_damage_filters(&self) {
        if let Some(listener) = &*self.listener.lock() {
            listener.state.lock().subscriptions.values_mut().for_each(|subscription| subscription.filter.reset());
        }
    }

    /// Call before a button press, which may start a drag.
    pub fn reset_drop_status(&self, deadline: &Deadline) -> Result<()> {
        self.get_listener(deadline)?.state.lock().drop_status.reset();
        Ok(())
    }
}

impl ChangeMonitor for X11ChangeMonitor {
    fn get_drop_status(&self) -> DropStatus {
        self.listener
            .lock()
            .as_ref()
            .map_or(DropStatus::Unknown, |listener| listener.state.lock().drop_status.get_status())
    }

    fn wait_for_input_processed(&self, window: &Window, deadline: &Deadline) -> Result<()> {
        self.reset_damage_filters();
        self.ping(window, deadline).map(drop)
    }

    fn get_change_count(&self, window: &Window) -> Option<u64> {
        let (xid, deadline) = (get_xid(window), Deadline::after(SUBSCRIBE_TIMEOUT));
        let listener = self.get_listener(&deadline).ok()?;
        if let Some(count) = listener.state.lock().read_change_count(xid) {
            return Some(count);
        }
        // The covered parts of a window are repainted only if it is redirected.
        self.redirect.ensure_redirected(xid, &deadline).ok()?;
        listener.subscribe(xid, &deadline).ok()?;
        listener.state.lock().read_change_count(xid)
    }

    fn wait_for_change(&self, window: &Window, known_count: u64, timeout: Duration, deadline: &Deadline) -> Result<()> {
        if self.get_change_count(window).is_none() {
            return deadline.sleep(timeout);
        }
        let has_changed = |state: &mut MonitorState| state.read_change_count(get_xid(window)) != Some(known_count);
        self.get_listener(deadline)?.wait_until(timeout, deadline, has_changed, || Ok(false)).map(drop)
    }
}

impl Drop for X11ChangeMonitor {
    fn drop(&mut self) {
        self.listener.lock().iter().for_each(|listener| listener.x11.close());
    }
}

impl EventListener {
    fn start(server: &SharedConnection, deadline: &Deadline) -> Result<Arc<Self>> {
        let x11 = Connection::open(&server.endpoint, deadline)?;
        let message_window = x11.run(deadline, |x11| {
            x11.damage_query_version(1, 1)?.reply()?;
            // Qt sends ping replies with the StructureNotify mask, and other toolkits with SubstructureNotify.
            let events = EventMask::STRUCTURE_NOTIFY | EventMask::SUBSTRUCTURE_NOTIFY | EventMask::PROPERTY_CHANGE;
            let message_window = x11.create_message_window()?;
            x11.change_window_attributes(x11.root, &ChangeWindowAttributesAux::new().event_mask(events))?.check()?;
            Ok(message_window)
        })?;
        let drop_status = x11.run(deadline, DropStatusTracker::subscribe).unwrap_or_default();
        // Every engine receives every ping reply. Tokens start in this client's resource id range, so they are unique.
        let state = Mutex::new(MonitorState { last_token: message_window, drop_status, ..MonitorState::default() });
        let listener = Arc::new(Self { x11, message_window, state, state_changed: Condvar::new() });
        let thread_listener = listener.clone();
        std::thread::spawn(move || {
            thread_listener.run_event_loop().ok();
            thread_listener.x11.close();
        });
        Ok(listener)
    }

    fn allocate_token(&self) -> u32 {
        let state = &mut *self.state.lock();
        state.last_token = state.last_token.wrapping_add(1);
        state.pending_tokens.insert(state.last_token);
        state.last_token
    }

    /// Returns `true` once `condition` or `is_obsolete` holds, and `false` after `timeout`. `condition` is evaluated
    /// after each event, and `is_obsolete` every [`CHECK_INTERVAL`].
    fn wait_until(
        &self,
        timeout: Duration,
        deadline: &Deadline,
        condition: impl Fn(&mut MonitorState) -> bool,
        is_obsolete: impl Fn() -> Result<bool>,
    ) -> Result<bool> {
        let start = Instant::now();
        while let Some(remaining) = timeout.checked_sub(start.elapsed()) {
            let interval = remaining.min(CHECK_INTERVAL);
            let result = self.state_changed.wait_while_for(&mut self.state.lock(), |state| !condition(state), interval);
            if !result.timed_out() || is_obsolete()? {
                return Ok(true);
            }
            deadline.check()?;
        }
        Ok(condition(&mut self.state.lock()))
    }

    fn subscribe(&self, window: u32, deadline: &Deadline) -> Result<()> {
        let token = self.allocate_token();
        self.x11.run(deadline, |x11| {
            let state = &mut *self.state.lock();
            if !state.subscriptions.contains_key(&window) {
                state.event_count += 1;
                let (damage, change_count, filter) = (x11.generate_id()?, state.event_count, DamageFilter::default());
                let subscription = DamageSubscription { damage, change_count, last_read: Instant::now(), filter };
                state.subscriptions.insert(window, subscription);
                x11.damage_create(damage, window, ReportLevel::RAW_RECTANGLES)?;
            }
            x11.send_to_client(self.message_window, x11.atoms._DESKHAND_BARRIER, [0, token, 0, 0, 0])
        })?;
        // A new damage object reports the whole window once. That event must be handled before the count is read.
        let is_barrier_reached = |state: &mut MonitorState| !state.pending_tokens.contains(&token);
        self.wait_until(SUBSCRIBE_TIMEOUT, deadline, is_barrier_reached, || Ok(false)).map(drop)
    }

    fn run_event_loop(&self) -> X11Result<()> {
        loop {
            let has_subscriptions = {
                let subscriptions = &mut self.state.lock().subscriptions;
                for (_, expired) in
                    subscriptions.extract_if(|_, entry| entry.last_read.elapsed() >= SUBSCRIPTION_IDLE_TIMEOUT)
                {
                    self.x11.damage_destroy(expired.damage)?;
                }
                !subscriptions.is_empty()
            };
            if let Some(event) = self.x11.read_event(has_subscriptions.then_some(SUBSCRIPTION_IDLE_TIMEOUT))? {
                self.handle_event(event)?;
                self.state_changed.notify_all();
            }
        }
    }

    fn handle_event(&self, event: Event) -> X11Result<()> {
        let atoms = &self.x11.atoms;
        if let Event::MapNotify(event) = event
            && event.override_redirect
            && self.x11.is_overlay(event.window)?
        {
            self.state.lock().overlay_windows.insert(event.window);
        }
        let state = &mut *self.state.lock();
        state.event_count += 1;
        state.drop_status.handle_event(&event);
        let is_desktop_change = match event {
            Event::DamageNotify(event) => {
                let area =
                    rect(event.area.x.into(), event.area.y.into(), event.area.width.into(), event.area.height.into());
                if let Some(subscription) = state.subscriptions.get_mut(&event.drawable)
                    && subscription.filter.record_damage(area)
                {
                    subscription.change_count = state.event_count;
                }
                false
            }
            Event::ClientMessage(event) if [atoms.WM_PROTOCOLS, atoms._DESKHAND_BARRIER].contains(&event.type_) => {
                state.pending_tokens.remove(&event.data.as_data32()[1]);
                false
            }
            Event::PropertyNotify(event) if event.window == self.message_window => {
                // The window manager may set other properties before the requested one.
                state.window_manager_reply_count += u64::from(event.atom == atoms._NET_FRAME_EXTENTS);
                false
            }
            Event::PropertyNotify(event) => [atoms._NET_ACTIVE_WINDOW, atoms._NET_CLIENT_LIST].contains(&event.atom),
            Event::MapNotify(event) => !state.overlay_windows.contains(&event.window),
            Event::UnmapNotify(event) => !state.overlay_windows.remove(&event.window),
            Event::ConfigureNotify(event) => !state.overlay_windows.contains(&event.window),
            _ => false,
        };
        if is_desktop_change {
            state.desktop_change_count = state.event_count;
        }
        Ok(())
    }
}
