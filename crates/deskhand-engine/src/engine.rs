//! The state that outlives a call, and the assembly of each call's services from it.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use deskhand_core::document::DocumentProvider;
use deskhand_core::text::{find_closest_match, quote_truncated};
use deskhand_core::{Clock, Error, ErrorCode, Node, NodeState, Platform, Result, SystemClock, Tree, Window};
use deskhand_policy::{Operation, PolicyEngine};
use deskhand_vision::OcrModelStore;
use serde_json::Value;
use strum::VariantArray;

use crate::action::{ActionHistory, warn_of_reverted_values};
use crate::api::{
    CallRequest, CallResponse, FindArgs, Host, ObserveArgs, Outcome, ResponseBuilder, StatusArgs, Tool, WindowId,
    create_argument_error, parse_arguments,
};
use crate::authorization::Authorizer;
use crate::call::{CallContext, CallerMap};
use crate::config::{Settings, StateDirectory, read_text};
use crate::desktop::{ConnectionPool, WindowRegistry, WindowService};
use crate::locator::{Candidate, Locator, SnapshotReader};
use crate::observer::Observer;
use crate::presenter::{Baselines, Presenter};
use crate::recognition::{RecognitionState, Recognizer};
use crate::render::{CursorStore, TextWriter};
use crate::screenshot::{ScreenshotService, ViewStateStore, ViewStates};
use crate::sequence::{ExecutedStep, PendingWaits, ReadArgs, SequenceRunner};
use crate::snapshot::{ElementRegistry, TreeReader};
use crate::tools::desktop::DesktopTool;
use crate::tools::takeover_request::LiveViewLauncher;
use crate::tools::workflow::WorkflowTool;
use crate::tools::{self, ToolResult};
use crate::trace::{Span, Tracer};
use crate::user::UserInteraction;
use crate::workflow::{Recordings, Workflow, WorkflowStore};

pub struct Engine {
    platform: Arc<dyn Platform>,
    clock: Arc<dyn Clock>,
    settings: Settings,
    state_directory: StateDirectory,
    policy: PolicyEngine,
    user: UserInteraction,
    tracer: Tracer,
    connections: ConnectionPool,
    live_views: Option<Box<dyn LiveViewLauncher>>,
    windows: Arc<WindowRegistry>,
    elements: ElementRegistry,
    view_states: ViewStateStore,
    recognition: RecognitionState,
    cursors: CursorStore,
    last_windows: CallerMap<Option<WindowId>>,
    histories: CallerMap<ActionHistory>,
    baselines: Baselines,
    pending_waits: PendingWaits,
    recordings: Recordings,
    call_count: AtomicU64,
}

impl Engine {
    /// Has no side effects and needs no display.
    pub fn new(
        platform: Arc<dyn Platform>,
        ocr_models: Arc<dyn OcrModelStore>,
        settings: Settings,
        state_directory: StateDirectory,
    ) -> Self {
        let windows = Arc::new(WindowRegistry::new(&state_directory));
        let protected_paths =
            [Some(state_directory.path().to_owned()), settings.source.clone(), Settings::default_path()];
        Self {
            clock: Arc::new(SystemClock),
            policy: PolicyEngine::new(
                settings.to_policy_config(),
                platform.operating_system(),
                protected_paths.into_iter().flatten().collect(),
            ),
            user: UserInteraction::new(&settings, &state_directory),
            tracer: Tracer::new(settings.trace, &state_directory),
            connections: ConnectionPool::new(platform.clone(), &state_directory),
            live_views: None,
            elements: ElementRegistry::new(&state_directory, windows.clone()),
            view_states: ViewStateStore::new(&state_directory),
            recognition: RecognitionState::new(ocr_models, &settings, &state_directory),
            cursors: CursorStore::new(&state_directory),
            last_windows: CallerMap::default(),
            histories: CallerMap::default(),
            baselines: CallerMap::default(),
            pending_waits: CallerMap::default(),
            recordings: CallerMap::default(),
            call_count: AtomicU64::default(),
            windows,
            platform,
            settings,
            state_directory,
        }
    }

    /// Replaces the system clock, so that a test can simulate time.
    pub fn with_clock(self, clock: Arc<dyn Clock>) -> Self {
        Self { clock, ..self }
    }

    /// Makes the isolated desktop `name` the desktop of each call that names none.
    pub fn with_default_desktop(mut self, name: &str) -> Self {
        self.connections.default_name = name.into();
        self
    }

    /// Lets `request_user` offer the user a live view.
    pub fn with_live_views(self, launcher: impl LiveViewLauncher + 'static) -> Self {
        Self { live_views: Some(Box::new(launcher)), ..self }
    }

    /// Adds the apps' own document APIs, in order of precedence.
    pub fn with_document_providers(mut self, providers: Vec<Arc<dyn DocumentProvider>>) -> Self {
        self.connections.document_providers = providers;
        self
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn state_directory(&self) -> &StateDirectory {
        &self.state_directory
    }

    /// Runs one tool to its end. Calls may overlap.
    pub fn call(&self, mut request: CallRequest) -> CallResponse {
        let arguments = request.arguments.take();
        let call = self.create_call_context(&request, self.tracer.begin_span(request.caller, request.tool, &arguments));
        let tool = request.tool.parse::<Tool>().map_err(|_| create_unknown_tool_error(request.tool));
        let can_change = tool.as_ref().is_ok_and(|tool| !tool.is_read_only());
        let mut response =
            match catch_unwind(AssertUnwindSafe(|| tool.and_then(|tool| self.run_tool(&call, tool, arguments)))) {
                Ok(result) => result.unwrap_or_else(ResponseBuilder::from),
                Err(_) => ErrorCode::Internal
                    .error("Deskhand panicked; its log has the location")
                    .with_uncertain_delivery()
                    .into(),
            };
        if let Err(error) = self.connections.takeover_monitor.end_call(call.id) {
            // What the call read may show the user's input.
            let outcome = response.outcome.or(response.error.as_ref().map(Outcome::from_error));
            response = Error { delivery_uncertain: outcome != Some(Outcome::NotSent), ..error }.into();
            call.take_warnings();
        }
        self.policy.end_call(call.caller, call.id);
        response.warnings = call.take_warnings();
        let response = response.build(can_change);
        call.trace.take().end(&response);
        response
    }

    /// Copies the workflow `file` into the store as `name`, if the policy and the user allow it.
    pub fn install_workflow(&self, host: &dyn Host, name: &str, file: &Path, replace: bool) -> Result<PathBuf> {
        let (store, text) = (WorkflowStore(&self.state_directory), read_text(file)?);
        let change =
            format!("install {name} ({} steps) from {}", Workflow::parse(file, &text)?.steps.len(), file.display());
        store.check_writable(name, replace)?;
        let (cancellation, image_limits) = Default::default();
        let request =
            CallRequest { caller: "install", tool: "", arguments: Value::Null, host, cancellation, image_limits };
        let call = self.create_call_context(&request, Span::default());
        let result = self
            .create_locator(&call, &RefCell::default())
            .authorizer
            .authorize(None, Operation::WorkflowChange(&change));
        self.policy.end_call(call.caller, call.id);
        result.and_then(|()| store.save(name, &text, replace))
    }

    /// For a diagnostic that reads a window without the engine: the window that `query` names, if the policy and the
    /// user allow reading it.
    pub fn find_readable_window(&self, host: &dyn Host, query: &str) -> Result<Window> {
        let (cancellation, image_limits) = Default::default();
        let request =
            CallRequest { caller: "inspect", tool: "", arguments: Value::Null, host, cancellation, image_limits };
        let (call, candidates) = (self.create_call_context(&request, Span::default()), RefCell::default());
        let _call_guard = self.user.begin_call(&call)?;
        let locator = self.create_locator(&call, &candidates);
        let window = locator.find_window_to_read(None, Some(query), None);
        self.policy.end_call(call.caller, call.id);
        window.map(|window| Window::clone(&window))
    }

    /// Whether the policy removes anything from `tree`, which such a diagnostic read, or might if it were complete.
    pub fn may_need_redaction(&self, window: &Window, tree: Tree) -> bool {
        let is_redacted = |node: &Node| node.redaction.is_some() || node.is(NodeState::Password);
        tree.truncated || self.policy.redact(window, tree).tree.nodes().iter().any(is_redacted)
    }

    /// `text` with its secrets masked, as in every reply.
    pub fn redact_text(&self, text: &str) -> String {
        self.policy.redact_text(text).into()
    }

    /// The caller's agent has stopped working for now.
    pub fn end_turn(&self, caller: &str) {
        self.user.end_turn(caller);
    }

    /// Drops all state of a caller that has disconnected.
    pub fn forget_caller(&self, caller: &str) {
        self.end_turn(caller);
        self.policy.forget_caller(caller);
        self.view_states.forget_caller(caller);
        self.cursors.forget_caller(caller);
        self.last_windows.remove(caller);
        self.histories.remove(caller);
        self.baselines.remove(caller);
        self.pending_waits.remove(caller);
        self.recordings.remove(caller);
    }

    /// Does the work that the first call would otherwise wait for. It has no side effects.
    pub fn preload(&self) {
        self.policy.preload_rules();
    }

    fn create_call_context<'a>(&'a self, request: &CallRequest<'a>, span: Span) -> CallContext<'a> {
        CallContext::new(
            self.call_count.fetch_add(1, Ordering::Relaxed),
            request,
            &self.settings,
            self.clock.clone(),
            span,
        )
    }

    fn create_locator<'a>(&'a self, call: &'a CallContext<'a>, candidates: &'a RefCell<Vec<Candidate>>) -> Locator<'a> {
        let policy = &self.policy;
        let windows = WindowService { call, pool: &self.connections, registry: &self.windows, policy };
        let trees = TreeReader { call, policy };
        let recognizer = Recognizer { call, state: &self.recognition, trees };
        Locator {
            call,
            windows,
            authorizer: Authorizer { call, policy, user: &self.user, windows },
            reader: SnapshotReader { call, windows, trees, recognizer },
            screenshots: ScreenshotService { call, windows, recognizer },
            view_states: ViewStates { caller: call.caller, store: &self.view_states },
            elements: &self.elements,
            last_windows: &self.last_windows,
            candidates,
        }
    }

    fn run_tool(&self, call: &CallContext, tool: Tool, arguments: Value) -> Result<ResponseBuilder> {
        let _call_guard = self.user.begin_call(call)?;
        call.restart_deadline(None);
        let candidates = RefCell::default();
        let locator = self.create_locator(call, &candidates);
        let Locator { windows, elements, screenshots, view_states, .. } = locator;
        let presenter = Presenter { call, windows, elements, screenshots, view_states, baselines: &self.baselines };
        warn_of_reverted_values(&locator.reader, &self.histories);
        // A takeover of a desktop that only the check above used does not concern this call.
        self.connections.takeover_monitor.end_call(call.id).ok();
        let mut response =
            self.dispatch_tool(locator, presenter, tool, arguments).unwrap_or_else(ResponseBuilder::from);
        if response.error.as_ref().is_some_and(|error| {
            matches!(error.code, ErrorCode::ElementNotFound | ErrorCode::AmbiguousTarget | ErrorCode::WindowNotFound)
        }) {
            response.candidates =
                candidates.borrow().iter().map(|candidate| presenter.create_candidate_info(candidate)).collect();
        }
        Ok(response)
    }

    fn dispatch_tool(
        &self,
        locator: Locator,
        presenter: Presenter,
        tool: Tool,
        arguments: Value,
    ) -> Result<ResponseBuilder> {
        let (Locator { call, authorizer, .. }, cursors) = (locator, &self.cursors);
        let on_executed = &|step: ExecutedStep| self.recordings.lock(call.caller).record_step(step);
        let observer = Observer { locator, presenter, cursors, histories: &self.histories };
        let read = &|args: &ReadArgs| match args {
            ReadArgs::Find(args) => tools::find::find(&observer, args),
            ReadArgs::Observe(args) => tools::observe::observe(&observer, args),
        };
        let runner = SequenceRunner {
            locator,
            presenter,
            observer,
            read,
            histories: &self.histories,
            pending_waits: &self.pending_waits,
            on_executed,
        };
        let create_writer = |max_tokens| TextWriter {
            call,
            cursors,
            budget: call.resolve_token_budget(max_tokens),
            lines: Vec::new(),
            images: Vec::new(),
        };
        let writer = create_writer(None);
        Ok(match tool {
            Tool::ListWindows => ToolResult::from(tools::list_windows::list_windows(
                &authorizer,
                &presenter,
                &parse_arguments(arguments)?,
            )?)
            .into_response(writer),
            Tool::Observe => {
                let args: ObserveArgs = parse_arguments(arguments)?;
                ToolResult::from(tools::observe::observe(&observer, &args)?)
                    .into_response(create_writer(args.max_tokens))
            }
            Tool::Find => {
                let args: FindArgs = parse_arguments(arguments)?;
                ToolResult::from(tools::find::find(&observer, &args)?).into_response(create_writer(args.max_tokens))
            }
            Tool::Action => tools::action::run_action(&runner, parse_arguments(arguments)?)?.into_response(writer),
            Tool::Sequence => {
                tools::sequence::run_sequence(&runner, parse_arguments(arguments)?)?.into_response(writer)
            }
            Tool::Wait => tools::wait::run_wait(&runner, &parse_arguments(arguments)?)?.into_response(writer),
            Tool::LaunchApp => tools::launch::run_launch(&runner, &parse_arguments(arguments)?)?.into_response(writer),
            Tool::Clipboard => {
                tools::clipboard::access_clipboard(&authorizer, &presenter, parse_arguments(arguments)?)?
                    .into_response(writer)
            }
            Tool::Desktop => {
                let live_views = self.live_views.as_deref();
                let handler = DesktopTool { platform: &*self.platform, live_views, authorizer, presenter };
                handler.run_operation(&parse_arguments(arguments)?)?.into_response(writer)
            }
            Tool::Workflow => {
                let handler = WorkflowTool {
                    store: WorkflowStore(&self.state_directory),
                    recordings: &self.recordings,
                    runner,
                    observer,
                };
                handler.run_operation(parse_arguments(arguments)?)?.into_response(writer)
            }
            Tool::Status => {
                let StatusArgs {} = parse_arguments(arguments)?;
                let status = tools::status::get_status(
                    self.platform.operating_system(),
                    &locator.windows,
                    &locator.reader.recognizer,
                );
                ToolResult::from(status).into_response(writer)
            }
        })
    }
}

fn create_unknown_tool_error(name: &str) -> Error {
    let closest = find_closest_match(name, Tool::VARIANTS.iter().map(<&str>::from)).unwrap_or_default();
    create_argument_error(format!("unknown tool {}; the nearest is `{closest}`", quote_truncated(name, 64)))
}
