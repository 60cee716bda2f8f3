//! The entry point: evaluates a request, applies the approval modes, and keeps each caller's state.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use deskhand_core::{
    ClipboardContent, Deadline, ErrorCode, OperatingSystem, Result, Tree, Window, WindowKey, WindowRect,
};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use serde_json::json;

use crate::approval_cache::ApprovalCache;
use crate::approval_request::RequestOrigin;
use crate::authored_text::AuthoredText;
use crate::evaluator::Evaluator;
use crate::finding::{RiskFinding, RiskKind};
use crate::matching::keyword::TokenizedLabel;
use crate::matching::label::LabelRules;
use crate::redaction::{PasswordRegistry, RedactedTree, may_have_blocked_panes, redact_tree};
use crate::rules::forbidden_chord::ForbiddenChords;
use crate::rules::password::update_visual_focus;
use crate::rules::shortcut::MenuShortcutCache;
use crate::rules::window::WindowRules;
use crate::{ApprovalMode, ApprovalRequest, AuthorizationRequest, IrreversibleMode, Operation, PolicyConfig};

/// The most later steps that one question lists.
const MAX_LISTED_STEPS: usize = 20;

#[derive(Debug)]
pub enum PolicyDecision {
    Allow(Permit),
    Ask(ApprovalRequest),
}

/// Proof that an operation was allowed. Only [`PolicyEngine::evaluate`] creates one.
#[derive(Debug)]
pub struct Permit {
    warnings: Vec<String>,
}

impl Permit {
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Combines the permits of one operation that was evaluated in several contexts.
    pub fn merge(mut self, other: Self) -> Self {
        self.warnings.extend(other.warnings);
        self
    }
}

#[derive(Default)]
pub(crate) struct CallerState {
    approvals: ApprovalCache,
    pub authored_text: AuthoredText,
    /// The window without a tree in which the caller last moved the focus away from the password fields.
    pub safe_visual_focus: Option<WindowKey>,
}

pub struct PolicyEngine {
    pub(crate) config: PolicyConfig,
    pub(crate) system: OperatingSystem,
    /// Deskhand's own state directory and settings files.
    pub(crate) protected_paths: Vec<PathBuf>,
    pub(crate) menu_shortcuts: MenuShortcutCache,
    pub(crate) passwords: Mutex<PasswordRegistry>,
    labels: OnceLock<Arc<LabelRules>>,
    forbidden_chords: OnceLock<ForbiddenChords>,
    callers: Mutex<HashMap<String, CallerState>>,
}

impl PolicyEngine {
    /// The data files are parsed on first use.
    pub fn new(config: PolicyConfig, system: OperatingSystem, protected_paths: Vec<PathBuf>) -> Self {
        Self {
            config,
            system,
            protected_paths,
            menu_shortcuts: MenuShortcutCache::default(),
            passwords: Mutex::default(),
            labels: OnceLock::new(),
            forbidden_chords: OnceLock::new(),
            callers: Mutex::default(),
        }
    }

    /// Parses the data files now, so that the first evaluation does not.
    pub fn preload_rules(&self) {
        self.labels();
    }

    pub(crate) fn labels(&self) -> &LabelRules {
        self.labels.get_or_init(|| LabelRules::load(&self.config.policy))
    }

    pub(crate) fn forbidden_chords(&self) -> &ForbiddenChords {
        self.forbidden_chords.get_or_init(|| ForbiddenChords::new(&self.config, self.system))
    }

    pub(crate) fn window_rules(&self) -> WindowRules<'_> {
        WindowRules {
            config: &self.config,
            labels: self.labels(),
            protected_paths: &self.protected_paths,
            system: self.system,
        }
    }

    pub(crate) fn lock_caller_state(&self, caller: &str) -> MappedMutexGuard<'_, CallerState> {
        MutexGuard::map(self.callers.lock(), |callers| callers.entry(caller.into()).or_default())
    }

    /// The modes in effect, and the changes that the settings make to the built-in lists.
    pub fn summarize(&self) -> serde_json::Value {
        let config = &self.config;
        let mut summary = json!({
            "approval": config.approval,
            "realDesktop": config.real_desktop,
            "irreversibleMode": config.policy.irreversible_mode,
            "refuseSecrets": config.policy.refuse_secrets,
            "allowWindowsKey": config.allow_windows_key,
            "allowTerminalAutomation": config.allow_terminal_automation,
            "blockDestructive": config.block_destructive,
        });
        let lists = [
            ("blockedProcesses", &config.blocked_processes),
            ("blockedWindowClasses", &config.blocked_window_classes),
            ("allowedProcesses", &config.allowed_processes),
            ("denyLabels", &config.policy.deny_labels),
            ("irreversibleLabels", &config.policy.irreversible_labels),
            ("sensitiveWindows", &config.policy.sensitive_windows),
            ("denyKeys", &config.policy.deny_keys),
        ];
        for (name, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
            summary[name] = json!(list);
        }
        summary
    }

    /// Returns `BLOCKED_APP` if `window`, or a window that owns it, is blocked. The error never contains a title.
    pub fn check_window(&self, window: &Window, windows: &[Window]) -> Result<()> {
        self.window_rules().check_window(window, windows)
    }

    /// Removes passwords and blocked panes from `tree`, and indexes it. Masked fields and revealed passwords are
    /// remembered for later reads.
    pub fn redact(&self, window: &Window, tree: Tree) -> RedactedTree {
        redact_tree(self.window_rules(), &self.passwords, window, tree)
    }

    /// The areas to black out in a screenshot of `window` when its tree cannot be read: all of it if its app may have
    /// blocked panes, else the positions of the password fields that earlier reads found.
    pub fn predict_blocked_areas(&self, window: &Window) -> Vec<WindowRect> {
        if may_have_blocked_panes(window) {
            vec![window.area()]
        } else {
            self.passwords.lock().list_field_bounds(window)
        }
    }

    /// Masks each revealed password that a redacted tree contained, wherever it occurs in `text`.
    pub fn redact_text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.passwords.lock().mask_passwords(text)
    }

    /// A denial is an error. The same request may be evaluated any number of times.
    pub fn evaluate(&self, request: &AuthorizationRequest, deadline: &Deadline) -> Result<PolicyDecision> {
        let (findings, mut warnings) = Evaluator::new(self, request, deadline).evaluate()?;
        let mut findings = self.apply_modes(request, findings, &mut warnings)?;
        if !findings.is_empty() {
            let origin = RequestOrigin::from_request(request);
            self.lock_caller_state(request.caller).approvals.remove_approved(&origin, &mut findings, Instant::now());
        }
        if findings.is_empty() {
            self.record_allowed_operation(request);
            return Ok(PolicyDecision::Allow(Permit { warnings }));
        }
        let has_same_category = |name: &&String| {
            self.labels().classify_label(&TokenizedLabel::new(name)).is_some_and(|(step, _)| {
                !step.is_denied() && findings.iter().any(|finding| finding.category.as_deref() == Some(step.category))
            })
        };
        let listed_steps = request.upcoming_targets.iter().filter(has_same_category).take(MAX_LISTED_STEPS);
        let listed_steps = listed_steps.cloned().collect();
        Ok(PolicyDecision::Ask(ApprovalRequest::new(request, findings, listed_steps)))
    }

    fn record_allowed_operation(&self, request: &AuthorizationRequest) {
        let mut state = self.lock_caller_state(request.caller);
        update_visual_focus(&mut state.safe_visual_focus, request);
        match request.operation {
            Operation::Text(text) | Operation::SetValue(text) => state.authored_text.record(text),
            Operation::WriteCells(write) => write.written.iter().for_each(|value| state.authored_text.record(value)),
            Operation::ClipboardWrite(ClipboardContent::Text(text)) => state.authored_text.record(text),
            _ => {}
        }
    }

    /// Returns the findings that need approval under `approval` and `irreversibleMode`.
    fn apply_modes(
        &self,
        request: &AuthorizationRequest,
        findings: Vec<RiskFinding>,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<RiskFinding>> {
        let mut remaining = Vec::new();
        for finding in findings {
            let (description, _) = finding.kind.describe();
            match (self.config.policy.irreversible_mode, finding.category.is_some()) {
                (IrreversibleMode::Allow, true) => {}
                (IrreversibleMode::Deny, true) => {
                    return Err(ErrorCode::BlockedLabel
                        .error(format!("that would {description}, which policy.irreversibleMode refuses"))
                        .with_hint("Ask the user to do it themselves."));
                }
                // `approval = "never"` does not override `realDesktop = "ask"`.
                _ if self.config.approval == ApprovalMode::Never && finding.kind != RiskKind::RealInput => {
                    warnings
                        .push(format!("approval is \"never\", or the user would have been asked first: {description}"));
                }
                _ if remaining.contains(&finding) => {}
                _ => remaining.push(finding),
            }
        }
        warnings.dedup();
        let is_required_by_mode = match self.config.approval {
            ApprovalMode::Always => true,
            ApprovalMode::Mutating => !request.operation.is_read_only(),
            ApprovalMode::Risky | ApprovalMode::Never => false,
        };
        remaining.extend(is_required_by_mode.then(|| RiskFinding::ordinary(request)));
        Ok(remaining)
    }

    /// Records the user's approval, so that the same target is allowed when it is evaluated again.
    pub fn record_approval(&self, caller: &str, request: &ApprovalRequest) {
        self.lock_caller_state(caller).approvals.record_approval(request);
    }

    /// Ends the approvals that belong to the call `call_id`.
    pub fn end_call(&self, caller: &str, call_id: u64) {
        if let Some(state) = self.callers.lock().get_mut(caller) {
            state.approvals.end_call(call_id);
        }
    }

    pub fn forget_caller(&self, caller: &str) {
        self.callers.lock().remove(caller);
    }
}
