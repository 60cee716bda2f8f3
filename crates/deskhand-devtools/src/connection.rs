//! One engine's connection to a holder: requests with deadlines, and the state of the attached sessions.

use std::collections::HashMap;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use deskhand_core::{APP_TIMEOUT, CHECK_INTERVAL, Deadline, Error, ErrorCode, Result, create_unresponsive_error};
use interprocess::local_socket::Stream;
use parking_lot::{Condvar, Mutex};
use serde_json::{Value, json};

use crate::framing::{read_messages, write_messages_and_end};
use crate::session::SessionState;

/// Dropping it ends the connection.
pub struct Connection {
    commands: mpsc::Sender<Vec<u8>>,
    shared: Arc<Shared>,
    pub browser_session: String,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    last_id: u32,
    /// An entry for each awaited request, which receives the response.
    responses: HashMap<u32, Option<Value>>,
    /// Empty once the connection has closed.
    sessions: HashMap<String, SessionState>,
}

pub fn create_stale_error() -> Error {
    ErrorCode::StaleRef.error("the element's page has navigated, closed or crashed").with_hint("Observe the window.")
}

impl State {
    fn record_message(&mut self, mut message: Value) {
        let session_id = message["sessionId"].take();
        let session = session_id.as_str().and_then(|id| self.sessions.get_mut(id));
        match (message["id"].as_u64().map(|id| id as u32), message["method"].as_str(), session) {
            (Some(id), _, Some(session)) => {
                session.overdue_request.take_if(|overdue| *overdue == id);
                self.responses.entry(id).and_modify(|response| *response = Some(message));
            }
            (_, Some("Target.detachedFromTarget"), _) => {
                self.sessions.remove(message["params"]["sessionId"].as_str().unwrap_or_default());
            }
            (_, Some(method), Some(session)) => session.record_event(method, &message["params"]),
            _ => {}
        }
    }

    /// Fails if `session` cannot respond now.
    fn check_responsive(&self, session: &str) -> Result<()> {
        let session =
            self.sessions.get(session).filter(|session| !session.has_crashed).ok_or_else(create_stale_error)?;
        if session.has_dialog {
            return Err(ErrorCode::TargetObscured.error("a dialog blocks the page").with_hint("Answer it first."));
        }
        if session.overdue_request.is_some() {
            return Err(create_unresponsive_error());
        }
        session.page_session.as_deref().map_or(Ok(()), |page_session| self.check_responsive(page_session))
    }
}

/// A page's title or URL may contain an unpaired surrogate, which is not valid in a Rust string. A message that has one
/// loses all its surrogates.
fn parse_message(message: &[u8]) -> Option<Value> {
    serde_json::from_slice(message).ok().or_else(|| {
        let replace = |text: String, digit: char| text.replace(&format!("\\ud{digit}"), "\\uf8");
        serde_json::from_str(&"89abcdef".chars().fold(String::from_utf8_lossy(message).into_owned(), replace)).ok()
    })
}

impl Connection {
    pub fn open(stream: Stream, deadline: &Deadline) -> Result<Self> {
        let (stream, shared) = (Arc::new(stream), Arc::new(Shared::default()));
        let (commands, command_receiver) = mpsc::channel();
        let (sink, source, reader_shared) = (stream.clone(), stream, shared.clone());
        std::thread::spawn(move || write_messages_and_end(&*sink, command_receiver));
        std::thread::spawn(move || {
            let mut messages = read_messages(&*source);
            let greeting = messages.next().and_then(|session| String::from_utf8(session).ok());
            reader_shared.state.lock().sessions.extend(greeting.map(|session| (session, SessionState::default())));
            for message in messages.filter_map(|message| parse_message(&message)) {
                reader_shared.state.lock().record_message(message);
                reader_shared.changed.notify_all();
            }
            reader_shared.state.lock().sessions.clear();
        });
        let mut connection = Self { commands, shared, browser_session: String::new() };
        let find_session = || Ok(connection.shared.state.lock().sessions.keys().next().cloned());
        connection.browser_session =
            deadline.poll_until(APP_TIMEOUT, find_session)?.ok_or_else(create_unresponsive_error)?;
        Ok(connection)
    }

    pub fn is_open(&self) -> bool {
        self.access_session(&self.browser_session, |_| ()).is_some()
    }

    /// `None` once `session` is detached.
    pub fn access_session<T>(&self, session: &str, access: impl FnOnce(&mut SessionState) -> T) -> Option<T> {
        self.shared.state.lock().sessions.get_mut(session).map(access)
    }

    pub fn check_responsive(&self, session: &str) -> Result<()> {
        self.shared.state.lock().check_responsive(session)
    }

    /// Returns a new session of the page or frame `target_id`.
    pub fn attach(&self, target_id: &str, page_session: Option<&str>, deadline: &Deadline) -> Result<String> {
        let params = json!({"targetId": target_id, "flatten": true});
        let result = self.call(&self.browser_session, "Target.attachToTarget", params, deadline)?;
        let session = result["sessionId"].as_str().ok_or_else(create_stale_error)?;
        let (target_id, page_session) = (target_id.into(), page_session.map(String::from));
        self.shared
            .state
            .lock()
            .sessions
            .insert(session.into(), SessionState { target_id, page_session, ..SessionState::default() });
        for method in ["Inspector.enable", "Page.enable"] {
            self.send(session, method, json!({}));
        }
        Ok(session.into())
    }

    pub fn detach(&self, session: &str) {
        self.send(&self.browser_session, "Target.detachFromTarget", json!({"sessionId": session}));
    }

    /// Sends a request whose response is ignored.
    pub fn send(&self, session: &str, method: &str, params: Value) {
        self.enqueue_request(&mut self.shared.state.lock(), session, method, params);
    }

    fn enqueue_request(&self, state: &mut State, session: &str, method: &str, params: Value) -> u32 {
        state.last_id += 1;
        let request = json!({"id": state.last_id, "sessionId": session, "method": method, "params": params});
        self.commands.send(request.to_string().into()).ok();
        state.last_id
    }

    pub fn call(&self, session: &str, method: &str, params: Value, deadline: &Deadline) -> Result<Value> {
        self.call_with_timeout(session, method, params, APP_TIMEOUT, deadline)
    }

    /// Fails as soon as `session` cannot respond. The error has `delivery_uncertain` if the request was sent.
    pub fn call_with_timeout(
        &self,
        session: &str,
        method: &str,
        params: Value,
        timeout: Duration,
        deadline: &Deadline,
    ) -> Result<Value> {
        deadline.check()?;
        let (mut state, expires_at) = (self.shared.state.lock(), deadline.now() + timeout);
        state.check_responsive(session)?;
        let id = self.enqueue_request(&mut state, session, method, params);
        state.responses.insert(id, None);
        let response = loop {
            if let Some(response) = state.responses.get_mut(&id).and_then(Option::take) {
                break Ok(response);
            }
            if deadline.now() >= expires_at && state.check_responsive(session).is_ok() {
                // A request to a frame that navigates may never be answered, so another one tells when it responds.
                let ping = self.enqueue_request(&mut state, session, "Runtime.evaluate", json!({"expression": "0"}));
                state.sessions.entry(session.into()).and_modify(|session| session.overdue_request = Some(ping));
            }
            if let Err(error) = deadline.check().and_then(|()| state.check_responsive(session)) {
                break Err(error.with_uncertain_delivery());
            }
            self.shared.changed.wait_for(&mut state, CHECK_INTERVAL);
        };
        state.responses.remove(&id);
        tracing::trace!(method, elapsed = ?(deadline.now() + timeout - expires_at), "a DevTools request ended");
        let mut response = response?;
        if let Some(error) = response.get("error") {
            tracing::debug!(method, %error, "a DevTools request failed");
            return Err(create_stale_error().with_uncertain_delivery());
        }
        Ok(response["result"].take())
    }
}

#[cfg(test)]
mod tests {
    use interprocess::local_socket::prelude::*;

    use super::*;
    use crate::endpoint::EndpointDirectory;

    /// Returns a connection whose peer answers its requests with `replies`, in order, and then closes.
    fn connect_to_script(replies: &'static [&'static str]) -> Connection {
        let directory = tempfile::tempdir().unwrap();
        let endpoints = EndpointDirectory::new(directory.path().into());
        let (listener, _path) = endpoints.listen(1).unwrap();
        let stream = endpoints.connect(1).unwrap();
        std::thread::spawn(move || {
            let peer = listener.accept().unwrap();
            let replies = read_messages(&peer).zip(replies).map(|(_, reply)| reply.as_bytes().to_vec());
            write_messages_and_end(&peer, [b"B".to_vec()].into_iter().chain(replies));
        });
        Connection::open(stream, &Deadline::after(Duration::from_secs(60))).unwrap()
    }

    fn call_method(connection: &Connection) -> Result<Value> {
        connection.call_with_timeout(
            "B",
            "Test.run",
            json!({}),
            Duration::from_secs(60),
            &Deadline::after(Duration::from_secs(60)),
        )
    }

    #[test]
    fn unpaired_surrogate_does_not_lose_the_response_and_a_closed_peer_ends_the_call() {
        let connection = connect_to_script(&[r#"{"id":1,"sessionId":"B","result":{"title":"a\ud83d"}}"#]);
        assert!(call_method(&connection).unwrap()["title"].as_str().unwrap().starts_with('a'));
        assert_eq!(call_method(&connection).unwrap_err().code, ErrorCode::StaleRef);
        assert!(!connection.is_open());
    }

    #[test]
    fn dialog_ends_the_pending_call_and_refuses_later_ones_unsent() {
        let connection = connect_to_script(&[r#"{"sessionId":"B","method":"Page.javascriptDialogOpening"}"#]);
        let errors = [call_method(&connection), call_method(&connection)].map(Result::unwrap_err);
        assert_eq!(
            errors.map(|error| (error.code, error.delivery_uncertain)),
            [(ErrorCode::TargetObscured, true), (ErrorCode::TargetObscured, false)]
        );
    }
}
