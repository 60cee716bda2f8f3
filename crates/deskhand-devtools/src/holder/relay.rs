//! Shares one connection to a browser among engines.
//!
//! Each engine gets a browser session of its own, whose id is the first message that it receives. Every later message
//! names that session or a descendant of it, so messages are routed without being changed.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender, SyncSender};
use std::thread;
use std::time::Duration;

use interprocess::local_socket::prelude::*;
use interprocess::local_socket::{Listener, Stream};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::endpoint::EndpointDirectory;
use crate::framing::{read_messages, write_messages_and_end};
use crate::startup_marker::write_status;

/// An engine that leaves more messages unread is disconnected.
const MAX_QUEUED_MESSAGES: usize = 4096;
/// An error about an unknown session has an engine's id and no session, so the holder's ids lie above an engine's.
const FIRST_REQUEST_ID: u32 = 1 << 30;
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);

#[derive(Clone)]
struct Client {
    messages: SyncSender<Vec<u8>>,
    stream: Arc<Stream>,
}

/// The fields of a message that determine its route.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    id: Option<u32>,
    session_id: Option<String>,
    #[serde(default)]
    method: String,
    #[serde(default, alias = "result")]
    params: SessionReference,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SessionReference {
    session_id: Option<String>,
}

struct Relay {
    commands: Sender<Vec<u8>>,
    next_id: u32,
    /// The clients that have no session yet, by the id of the request for one.
    pending_clients: HashMap<u32, Stream>,
    clients: HashMap<String, Client>,
}

/// Returns at the end of the browser's `messages`. Reports to `marker` when it listens or fails.
pub fn run_relay(
    marker: &Path,
    mut messages: impl Iterator<Item = Vec<u8>>,
    commands: Sender<Vec<u8>>,
) -> io::Result<()> {
    let endpoints = EndpointDirectory::new(marker.parent().ok_or(io::ErrorKind::InvalidInput)?.into());
    let mut relay =
        Relay { commands, next_id: FIRST_REQUEST_ID, pending_clients: HashMap::new(), clients: HashMap::new() };
    // A wrapper script may have started the browser as its child.
    relay.send_request("SystemInfo.getProcessInfo", json!({}));
    let browser_pid = messages.next().and_then(|response| parse_browser_pid(&response));
    let endpoint = browser_pid.ok_or(io::ErrorKind::UnexpectedEof.into()).and_then(|pid| endpoints.listen(pid));
    write_status(marker, browser_pid.filter(|_| endpoint.is_ok()));
    let (listener, _endpoint_path) = endpoint?;
    let relay = Arc::new(Mutex::new(relay));
    let accepting_relay = relay.clone();
    thread::spawn(move || accept_clients(&listener, &accepting_relay));
    messages.for_each(|message| route_message(&relay, message));
    Ok(())
}

fn parse_browser_pid(response: &[u8]) -> Option<u32> {
    let response: Value = serde_json::from_slice(response).ok()?;
    let browser = response["result"]["processInfo"].as_array()?.iter().find(|process| process["type"] == "browser")?;
    browser["id"].as_u64()?.try_into().ok()
}

impl Relay {
    fn send_request(&mut self, method: &str, params: Value) -> u32 {
        self.next_id += 1;
        self.commands.send(json!({"id": self.next_id, "method": method, "params": params}).to_string().into()).ok();
        self.next_id
    }

    /// Drops the senders of the client that has `stream`, which ends its connection.
    fn remove_client(&mut self, stream: &Arc<Stream>) {
        self.clients.retain(|_, client| !Arc::ptr_eq(&client.stream, stream));
    }
}

fn accept_clients(listener: &Listener, relay: &Mutex<Relay>) {
    for stream in
        listener.incoming().filter_map(|stream| stream.inspect_err(|_| thread::sleep(ACCEPT_RETRY_DELAY)).ok())
    {
        let mut relay = relay.lock();
        let id = relay.send_request("Target.attachToBrowserTarget", json!({}));
        relay.pending_clients.insert(id, stream);
    }
}

fn route_message(shared_relay: &Arc<Mutex<Relay>>, message: Vec<u8>) {
    let Ok(envelope) = serde_json::from_slice::<Envelope>(&message) else { return };
    let mut relay = shared_relay.lock();
    let Some(session) = envelope.session_id else {
        let stream = envelope.id.and_then(|id| relay.pending_clients.remove(&id));
        if let Some((stream, session)) = stream.zip(envelope.params.session_id) {
            let client = start_client(shared_relay.clone(), Arc::new(stream), session.clone());
            relay.clients.insert(session, client);
        }
        return;
    };
    let Some(client) = relay.clients.get(&session).cloned() else { return };
    match (envelope.method.as_str(), envelope.params.session_id) {
        ("Target.attachedToTarget", Some(child)) => drop(relay.clients.insert(child, client.clone())),
        ("Target.detachedFromTarget", Some(child)) => drop(relay.clients.remove(&child)),
        // These network events carry cookies.
        (method, _) if method.ends_with("ExtraInfo") => return,
        _ => {}
    }
    if client.messages.try_send(message).is_err() {
        relay.remove_client(&client.stream);
    }
}

/// Starts the threads that serve `stream`. When it closes, `session` is detached, and with it all its descendants.
fn start_client(relay: Arc<Mutex<Relay>>, stream: Arc<Stream>, session: String) -> Client {
    let (messages, receiver) = mpsc::sync_channel(MAX_QUEUED_MESSAGES);
    let (sink, source, greeting) = (stream.clone(), stream.clone(), session.clone().into_bytes());
    thread::spawn(move || write_messages_and_end(&*sink, [greeting].into_iter().chain(receiver)));
    thread::spawn(move || {
        for command in read_messages(&*source) {
            relay.lock().commands.send(command).ok();
        }
        let mut relay = relay.lock();
        relay.remove_client(&source);
        relay.send_request("Target.detachFromTarget", json!({"sessionId": session}));
    });
    Client { messages, stream }
}
