//! A window, and everything that the policy may read about it.

use std::collections::HashMap;
use std::ops::Range;
use std::time::Duration;

use deskhand_core::*;
use deskhand_policy::*;
use serde_json::{Value, json};

pub const ALLOW: &str = "allow";
pub const ASK: &str = "ask";
pub const BLOCKED_LABEL: &str = "BLOCKED_LABEL";
pub const BLOCKED_APP: &str = "BLOCKED_APP";
pub const PASSWORD_FIELD: &str = "PASSWORD_FIELD";
pub const CALLER: &str = "caller";

/// Each line is `role name;property;...`, indented by its depth. A property is a state, `=value`, `id:`, `icon:`, `url:`
/// or `at:x,y,width,height`. The role `ocr` is a visual text node. By default, nodes are 30 high and stacked vertically.
pub fn parse_outline(outline: &str) -> Tree {
    let parse_node = |(index, line): (usize, &str)| {
        let mut parts = line.trim().split(';');
        let head = parts.next().unwrap();
        let (role, name) = head.split_once(' ').unwrap_or((head, ""));
        let mut node = Node {
            key: NodeKey(index.to_string().into()),
            source: if role == "ocr" { NodeSource::Visual } else { NodeSource::Accessibility },
            depth: (line.len() - line.trim_start().len()) as u32,
            role: if role == "ocr" { Role::Text } else { role.parse().unwrap() },
            name: name.into(),
            bounds: Some(rect(0, 30 * index as i32, 200, 30)),
            ..Node::default()
        };
        for part in parts {
            match part.split_once(':') {
                _ if part.starts_with('=') => node.value = Some(part[1..].into()),
                _ if part == "visual" => node.source = NodeSource::Visual,
                Some(("id", id)) => node.id = Some(id.into()),
                Some(("icon", icon)) => node.icon = Some(icon.into()),
                Some(("url", url)) => node.url = Some(url.into()),
                Some(("at", bounds)) => {
                    let numbers: Vec<i32> = bounds.split(',').map(|number| number.parse().unwrap()).collect();
                    node.bounds = Some(rect(numbers[0], numbers[1], numbers[2], numbers[3]));
                }
                _ => node.states |= serde_json::from_value::<NodeState>(json!(part)).unwrap(),
            }
        }
        node
    };
    Tree { nodes: outline.lines().enumerate().map(parse_node).collect(), ..Tree::default() }
}

pub struct PolicyFixture {
    pub policy: PolicyEngine,
    pub window: Window,
    pub tree: Tree,
    /// The result of a read that includes off-screen nodes.
    pub offscreen_tree: Tree,
    /// The rest of these fields are by node key.
    pub shortcuts: HashMap<&'static str, &'static str>,
    pub selections: HashMap<String, Range<usize>>,
    pub long_values: HashMap<String, String>,
    pub cells: HashMap<(u32, u32), Node>,
    /// `None` for an app without a document provider.
    pub sheet_extent: Option<SheetExtent>,
    pub clipboard: ClipboardContent,
    pub upcoming_targets: Vec<String>,
    pub call_id: u64,
    pub point: Option<WindowPoint>,
    pub uses_real_input: bool,
}

impl DesktopReader for PolicyFixture {
    fn list_windows(&self, _: &Deadline) -> Result<Vec<Window>> {
        Ok(vec![self.window.clone()])
    }

    fn read_tree(&self, _: &Window, options: &ReadOptions, _: &Deadline) -> Result<Tree> {
        Ok(if options.offscreen { &self.offscreen_tree } else { &self.tree }.clone())
    }

    fn read_details(&self, _: &Window, node: &NodeKey, _: &Deadline) -> Result<NodeDetails> {
        let shortcuts = Vec::from_iter(self.shortcuts.get(&*node.0).map(|chord| chord.parse().unwrap()));
        Ok(NodeDetails { shortcuts, selection: self.selections.get(&*node.0).cloned(), ..NodeDetails::default() })
    }

    fn read_text(&self, _: &Window, node: &NodeKey, range: Range<usize>, _: &Deadline) -> Result<String> {
        Ok(self.long_values[&*node.0].chars().skip(range.start).take(range.len()).collect())
    }

    fn read_cell(&self, _: &Window, _: &NodeKey, position: CellPosition, _: &Deadline) -> Result<Node> {
        Ok(self.cells.get(&(position.row, position.column)).cloned().unwrap_or_default())
    }

    fn read_sheet_extent(&self, _: &Window, _: &Deadline) -> Result<SheetExtent> {
        self.sheet_extent.ok_or_else(|| ErrorCode::NotSupported.error("no document provider"))
    }

    fn read_clipboard(&self, _: &Deadline) -> Result<ClipboardContent> {
        Ok(self.clipboard.clone())
    }
}

impl PolicyFixture {
    pub fn new(outline: &str) -> Self {
        Self::with_config(PolicyConfig::default(), outline)
    }

    /// `settings` is the `policy` table of the settings.
    pub fn with_settings(settings: Value, outline: &str) -> Self {
        Self::with_config(
            PolicyConfig { policy: serde_json::from_value(settings).unwrap(), ..Default::default() },
            outline,
        )
    }

    pub fn with_config(config: PolicyConfig, outline: &str) -> Self {
        let protected_paths = vec!["/state/deskhand".into(), "/config/deskhand.toml".into()];
        Self {
            policy: PolicyEngine::new(config, OperatingSystem::Linux, protected_paths),
            window: Window {
                app: "notes".into(),
                pid: Some(1),
                size: size2(800, 600),
                focused: true,
                ..Window::default()
            },
            tree: parse_outline(outline),
            offscreen_tree: Tree::default(),
            shortcuts: HashMap::new(),
            selections: HashMap::new(),
            long_values: HashMap::new(),
            cells: HashMap::new(),
            sheet_extent: None,
            clipboard: ClipboardContent::Empty,
            upcoming_targets: Vec::new(),
            call_id: 1,
            point: None,
            uses_real_input: false,
        }
    }

    pub fn in_app(mut self, app: &str, title: &str) -> Self {
        (self.window.app, self.window.title) = (app.into(), title.into());
        self
    }

    pub fn redact(&self) -> RedactedTree {
        self.policy.redact(&self.window, self.tree.clone())
    }

    /// Whether `text` is in a name, value or URL of the redacted tree.
    pub fn exposes(&self, text: &str) -> bool {
        let tree = self.redact().tree;
        let mut texts = tree.nodes().iter().flat_map(|node| [Some(&node.name), node.value.as_ref(), node.url.as_ref()]);
        texts.any(|exposed| exposed.is_some_and(|exposed| exposed.contains(text)))
    }

    /// The target is the node at `target`, else the focused node.
    pub fn evaluate(&self, operation: Operation, target: Option<usize>) -> Result<PolicyDecision> {
        let tree = self.redact().tree;
        let targets = Vec::from_iter(target.or(tree.tree.find_focused_index()));
        let context =
            TargetContext { window: &self.window, windows: &[], tree: &tree, targets: &targets, point: self.point };
        self.evaluate_in_context(operation, Some(context))
    }

    pub fn evaluate_in_context(&self, operation: Operation, context: Option<TargetContext>) -> Result<PolicyDecision> {
        let request = AuthorizationRequest {
            caller: CALLER,
            call_id: self.call_id,
            desktop: self,
            isolated_desktop: None,
            context,
            operation,
            uses_real_input: self.uses_real_input,
            upcoming_targets: &self.upcoming_targets,
        };
        self.policy.evaluate(&request, &Deadline::after(Duration::from_secs(60)))
    }

    /// Returns [`ALLOW`], [`ASK`] or the error code.
    pub fn decide(&self, operation: Operation, target: Option<usize>) -> String {
        match self.evaluate(operation, target) {
            Ok(PolicyDecision::Allow(_)) => ALLOW.into(),
            Ok(PolicyDecision::Ask(_)) => ASK.into(),
            Err(error) => error.code.to_string(),
        }
    }

    pub fn click(&self, target: usize) -> String {
        self.decide(Operation::Activate, Some(target))
    }

    pub fn press_key(&self, chord: &str) -> String {
        self.decide(Operation::Key(&chord.parse().unwrap()), None)
    }

    pub fn type_text(&self, text: &str) -> String {
        self.decide(Operation::Text(text), None)
    }

    pub fn approve(&self, operation: Operation, target: Option<usize>) -> ApprovalRequest {
        let Ok(PolicyDecision::Ask(request)) = self.evaluate(operation, target) else {
            panic!("expected an approval request for {operation:?}")
        };
        self.policy.record_approval(CALLER, &request);
        request
    }

    pub fn start_next_call(&mut self) {
        self.policy.end_call(CALLER, self.call_id);
        self.call_id += 1;
    }

    pub fn is_window_blocked(&self) -> bool {
        self.policy.check_window(&self.window, &[]).is_err()
    }
}

/// Asserts that `decide` returns `expected` for each of the `|`-separated `cases`, and lists all that differ.
#[track_caller]
pub fn assert_each(expected: &str, cases: &str, decide: impl Fn(&str) -> String) {
    let results = cases.split('|').map(str::trim).map(|case| (case, decide(case)));
    let failures: Vec<_> = results.filter(|(_, actual)| actual != expected).collect();
    assert!(failures.is_empty(), "expected {expected}: {failures:?}");
}
