//! The connections to the real desktop and to isolated ones, opened on first use and again after a disconnect.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use deskhand_core::document::DocumentProvider;
use deskhand_core::{Deadline, Desktop, Platform, Result, Window};
use parking_lot::Mutex;

use super::takeover::create_takeover_error;
use super::takeover_monitor::TakeoverMonitor;
use super::{LiveViewChannel, Takeover};
use crate::config::StateDirectory;

/// The name of the user's own desktop.
pub const REAL_DESKTOP: &str = "real";

pub struct DesktopConnection {
    pub name: String,
    pub desktop: Desktop,
    /// Distinguishes a restarted desktop from its previous instance, whose window handles it may reuse.
    pub serial: u64,
    /// Whether a call that names no desktop gets this one.
    pub is_default: bool,
    document_providers: Vec<Arc<dyn DocumentProvider>>,
    /// `None` for the real desktop.
    pub takeover: Option<Takeover>,
}

impl DesktopConnection {
    pub fn find_document_provider(&self, window: &Window) -> Option<&dyn DocumentProvider> {
        self.document_providers.iter().map(Arc::as_ref).find(|provider| provider.serves_window(window))
    }

    pub fn isolated_name(&self) -> Option<&str> {
        (self.name != REAL_DESKTOP).then_some(&self.name)
    }

    /// Returns `USER_BUSY` while the user has control of this desktop.
    pub fn check_agent_control(&self) -> Result<()> {
        if self.takeover.as_ref().is_some_and(Takeover::blocks_agents) {
            Err(create_takeover_error(&self.name))
        } else {
            Ok(())
        }
    }
}

pub struct ConnectionPool {
    pub document_providers: Vec<Arc<dyn DocumentProvider>>,
    /// The desktop of a call that names none.
    pub default_name: String,
    pub takeover_monitor: TakeoverMonitor,
    platform: Arc<dyn Platform>,
    state_directory: StateDirectory,
    /// The desktops that a call has named.
    named_desktops: Mutex<BTreeSet<String>>,
    connections: Mutex<HashMap<String, Arc<DesktopConnection>>>,
    next_serial: AtomicU64,
}

impl ConnectionPool {
    pub fn new(platform: Arc<dyn Platform>, state_directory: &StateDirectory) -> Self {
        Self {
            document_providers: Vec::new(),
            default_name: REAL_DESKTOP.into(),
            takeover_monitor: TakeoverMonitor::default(),
            platform,
            state_directory: state_directory.clone(),
            named_desktops: Mutex::default(),
            connections: Mutex::default(),
            next_serial: AtomicU64::default(),
        }
    }

    /// The desktops in which a window is searched for, the default one first. An engine whose default is an isolated
    /// desktop searches only those that it has named, so that it never picks a window of the user or of another agent.
    pub(super) fn list_searched_names(&self) -> Vec<String> {
        let other_names: Vec<String> = if self.default_name == REAL_DESKTOP {
            self.platform.list_isolated_desktops().unwrap_or_default().into_iter().map(|desktop| desktop.name).collect()
        } else {
            self.named_desktops.lock().iter().filter(|name| **name != self.default_name).cloned().collect()
        };
        [self.default_name.clone()].into_iter().chain(other_names).collect()
    }

    /// The open connection to the desktop `name`, if there is one.
    pub fn find_connection(&self, name: &str) -> Option<Arc<DesktopConnection>> {
        self.connections.lock().get(name).cloned()
    }

    pub(super) fn record_named_desktop(&self, name: &str) {
        self.named_desktops.lock().insert(name.into());
    }

    /// Ignores `realDesktop`: for prompts and checks, never for the agent's own access.
    pub fn connect_real(&self, deadline: &Deadline) -> Result<Arc<DesktopConnection>> {
        self.connect(REAL_DESKTOP, deadline)
    }

    /// Ignores `realDesktop` and takeovers. The agent's own access goes through [`super::WindowService::connect`].
    pub fn connect(&self, name: &str, deadline: &Deadline) -> Result<Arc<DesktopConnection>> {
        let mut connections = self.connections.lock();
        connections.retain(|_, connection| connection.desktop.session.is_connected());
        if let Some(connection) = connections.get(name) {
            return Ok(connection.clone());
        }
        // A desktop that is slow to respond must not block calls to the others.
        drop(connections);
        let desktop = match name {
            REAL_DESKTOP => self.platform.connect(deadline),
            name => self.platform.connect_isolated_desktop(name, deadline),
        }?;
        let takeover = (name != REAL_DESKTOP).then(|| Takeover(LiveViewChannel::new(&self.state_directory, &desktop)));
        super::live_view_channel::prune_channels(&self.state_directory);
        let serial = self.next_serial.fetch_add(1, Ordering::Relaxed);
        let connection = DesktopConnection {
            name: name.into(),
            desktop,
            document_providers: self.document_providers.clone(),
            serial,
            is_default: name == self.default_name,
            takeover,
        };
        Ok(self.connections.lock().entry(name.into()).or_insert(connection.into()).clone())
    }
}
