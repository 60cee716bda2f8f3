//! `open_url`: loads a URL in the selected tab of a browser's window.

use std::time::Duration;

use deskhand_core::{
    ErrorCode, LaunchRequest, LaunchTarget, NamedKey, NativeAction, Node, NodeKey, NodeSource, NodeState, Result, Role,
    TextInputMode,
};
use deskhand_policy::{Operation, is_browser_window};

use crate::action::executor::ActionExecutor;
use crate::action::settle::{STATE_CHANGE_TIMEOUT, SettleOptions};
use crate::locator::ResolvedTarget;
use crate::snapshot::WindowSnapshot;

/// How long the window may keep showing the previous page.
const COMMIT_TIMEOUT: Duration = Duration::from_secs(10);

impl ActionExecutor<'_> {
    pub(super) fn open_url(&mut self, target: &mut ResolvedTarget, url: &str) -> Result<SettleOptions> {
        // An app that embeds a browser may give the pages in its window access to the system.
        if !is_browser_window(target.window()) {
            let error =
                ErrorCode::NotSupported.error(format!("{} is not a web browser's window", target.window().id()));
            return Err(error.with_hint("Use computer_launch_app with `open`."));
        }
        let before = target.snapshot.clone();
        // The page is the target, so that the policy refuses to replace a blocked one.
        let page = before.nodes().iter().position(|node| is_page(node) || node.redaction.is_some());
        let index = page.or((!before.nodes().is_empty()).then_some(0));
        let mut receiver = ResolvedTarget { index, ..target.to_window_target() };
        let request = LaunchRequest {
            program: LaunchTarget::DefaultHandler,
            open: Some(url.into()),
            args: Vec::new(),
            background: false,
        };
        self.preauthorize(&mut receiver, Operation::Launch(&request), None)?;
        if !self.try_native_action(&mut receiver, Operation::Launch(&request), NativeAction::OpenUrl(url.into()))? {
            self.enter_address(target.to_window_target(), url)?;
        }
        let has_reacted = || {
            let after = self.reader.reread_visible(&before.window)?;
            let has_new_window =
                after.window.list.list_missing_from(&before.window.list).iter().any(|it| it.is_top_level());
            Ok((has_new_window || list_navigation_markers(&after) != list_navigation_markers(&before)).then_some(()))
        };
        let deadline = self.call.deadline();
        if deadline.poll_until(COMMIT_TIMEOUT.min(deadline.remaining() / 2), has_reacted)?.is_none() {
            self.call.add_warning("the window still shows the previous page");
        }
        Ok(SettleOptions::default())
    }

    fn enter_address(&mut self, mut window: ResolvedTarget, url: &str) -> Result<()> {
        self.press_chord(&mut window, &"cmd+l".parse()?)?;
        let find_address_bar = || {
            let snapshot = self.reader.reread_visible(window.window())?;
            let focus = snapshot.tree.find_focused_index().map(|index| ResolvedTarget::at_control(snapshot, index));
            Ok(focus.filter(|it| it.node().is_some_and(Node::accepts_text) && it.find_document().is_none()))
        };
        let address_bar =
            self.call.deadline().poll_until(STATE_CHANGE_TIMEOUT, find_address_bar)?.ok_or_else(|| {
                ErrorCode::FocusLost
                    .error("the address bar did not take the focus")
                    .with_hint("Use computer_launch_app with `open`.")
            })?;
        let mut window = address_bar.to_window_target();
        self.send_text(&window, url, TextInputMode::Unicode, false)?;
        // The address bar may have appended a completion from the history.
        self.press_chord(&mut window, &NamedKey::Delete.into())?;
        self.press_chord(&mut window, &NamedKey::Return.into())
    }
}

fn is_page(node: &Node) -> bool {
    node.role == Role::Document && !node.is(NodeState::Offscreen)
}

/// The key and URL of each node that shows a navigation's result: a page, a dialog, or a provider's report of a download.
fn list_navigation_markers(snapshot: &WindowSnapshot) -> Vec<(&NodeKey, &Option<String>)> {
    let is_marker = |node: &&Node| {
        is_page(node)
            || matches!(node.role, Role::Dialog | Role::Alert)
            || (node.source == NodeSource::Provider && node.depth == 1)
    };
    snapshot.nodes().iter().filter(is_marker).map(|node| (&node.key, &node.url)).collect()
}
