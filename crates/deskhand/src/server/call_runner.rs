//! Runs the engine's blocking calls on worker threads, and reports each as a stream of events.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::Result;
use deskhand_core::{CHECK_INTERVAL, CancellationToken, Deadline, ErrorCode};
use deskhand_engine::{ApprovalPrompt, ApprovalResponse, CallRequest, CallResponse, Engine, Host, ImageLimits};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot, watch};

use super::path_arguments::resolve_path_arguments;
use crate::os;

/// How long cancelled calls have to release pressed input and restore the clipboard before the process exits.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct ToolCall {
    pub caller: String,
    pub tool: String,
    pub arguments: Value,
    /// The base of relative paths in `arguments`. `None` means the working directory of this process.
    pub working_directory: Option<PathBuf>,
    pub image_limits: ImageLimits,
    /// Whether the client can prompt the user for approval.
    pub can_ask: bool,
    pub accepts_whole_results: bool,
}

pub enum CallEvent {
    Progress { completed: usize, total: usize, message: String },
    ApprovalRequested(PendingApproval),
    Finished(CallResponse),
}

/// Dropping it without a response denies the request.
pub struct PendingApproval {
    pub text: String,
    responder: oneshot::Sender<ApprovalResponse>,
}

impl PendingApproval {
    pub fn respond(self, response: ApprovalResponse) {
        self.responder.send(response).ok();
    }

    /// Returns when the engine has stopped waiting for the response.
    pub async fn wait_for_withdrawal(&mut self) {
        self.responder.closed().await;
    }
}

/// Dropping it cancels the call.
pub struct CallHandle {
    events: mpsc::UnboundedReceiver<CallEvent>,
    cancellation: CancellationToken,
}

impl CallHandle {
    pub async fn next_event(&mut self) -> CallEvent {
        let create_panic_event = || {
            CallEvent::Finished(CallResponse::failure(
                ErrorCode::Internal.error("the thread that ran the call panicked").with_uncertain_delivery(),
                true,
            ))
        };
        self.events.recv().await.unwrap_or_else(create_panic_event)
    }

    pub fn cancel(&self) {
        self.cancellation.cancel();
    }
}

impl Drop for CallHandle {
    fn drop(&mut self) {
        self.cancel();
    }
}

#[derive(Clone)]
pub struct CallRunner {
    engine: Arc<Engine>,
    cancellations: watch::Sender<HashMap<u64, CancellationToken>>,
}

impl CallRunner {
    pub fn new(engine: Engine) -> Self {
        let engine = Arc::new(engine);
        let preloaded_engine = engine.clone();
        std::thread::spawn(move || preloaded_engine.preload());
        Self { engine, cancellations: watch::Sender::default() }
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    pub fn start_call(&self, request: ToolCall) -> CallHandle {
        static NEXT_CALL_ID: AtomicU64 = AtomicU64::new(0);
        let call_id = NEXT_CALL_ID.fetch_add(1, Ordering::Relaxed);
        let (sender, events) = mpsc::unbounded_channel();
        let handle = CallHandle { events, cancellation: CancellationToken::default() };
        let (runner, cancellation) = (self.clone(), handle.cancellation.clone());
        self.cancellations.send_modify(|calls_by_id| drop(calls_by_id.insert(call_id, cancellation.clone())));
        tokio::task::spawn_blocking(move || {
            let ToolCall {
                caller,
                tool,
                mut arguments,
                working_directory,
                image_limits,
                can_ask,
                accepts_whole_results,
            } = request;
            resolve_path_arguments(
                &tool,
                &mut arguments,
                working_directory.as_deref(),
                std::env::home_dir().as_deref(),
            );
            let host = ChannelHost { events: sender, can_ask, accepts_whole_results };
            let call = CallRequest { caller: &caller, tool: &tool, arguments, host: &host, cancellation, image_limits };
            host.events.send(CallEvent::Finished(runner.engine.call(call))).ok();
            runner.cancellations.send_modify(|calls_by_id| drop(calls_by_id.remove(&call_id)));
        });
        handle
    }

    pub fn cancel_all(&self) {
        self.cancellations.borrow().values().for_each(CancellationToken::cancel);
    }

    /// Runs `server` to completion, or returns `None` on a shutdown signal. Then cancels the running calls and waits
    /// for them.
    pub fn run_server<T>(&self, server: impl Future<Output = Result<T>>) -> Result<Option<T>> {
        block_on(async {
            let shutdown_signal = os::wait_for_shutdown_signal()?;
            let result = tokio::select! {
                result = server => result.map(Some),
                () = shutdown_signal => Ok(None),
            };
            self.cancel_all();
            tokio::time::timeout(SHUTDOWN_TIMEOUT, self.cancellations.subscribe().wait_for(HashMap::is_empty))
                .await
                .ok();
            result
        })
    }
}

/// Runs `future` on a single-threaded runtime. Engine calls run on its blocking threads.
pub fn block_on<T>(future: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().thread_stack_size(8 << 20).build()?;
    let result = runtime.block_on(future);
    // A read of standard input cannot be interrupted, so the runtime must not wait for one.
    runtime.shutdown_background();
    result
}

/// Forwards the engine's callbacks to a [`CallHandle`].
struct ChannelHost {
    events: mpsc::UnboundedSender<CallEvent>,
    can_ask: bool,
    accepts_whole_results: bool,
}

impl Host for ChannelHost {
    fn request_approval(&self, prompt: &ApprovalPrompt, deadline: &Deadline) -> ApprovalResponse {
        if !self.can_ask {
            return ApprovalResponse::Unavailable;
        }
        let (responder, mut receiver) = oneshot::channel();
        self.events
            .send(CallEvent::ApprovalRequested(PendingApproval { text: prompt.localize().to_owned(), responder }))
            .ok();
        while deadline.sleep(CHECK_INTERVAL).is_ok() {
            match receiver.try_recv() {
                Err(oneshot::error::TryRecvError::Empty) => {}
                result => return result.unwrap_or(ApprovalResponse::No),
            }
        }
        ApprovalResponse::No
    }

    fn report_progress(&self, completed: usize, total: usize, message: &str) {
        self.events.send(CallEvent::Progress { completed, total, message: message.to_owned() }).ok();
    }

    fn accepts_whole_results(&self) -> bool {
        self.accepts_whole_results
    }
}
