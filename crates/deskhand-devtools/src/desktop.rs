//! What DevTools adds to a desktop besides the nodes of a page: consent, downloads, `open_url`, and waiting for a page.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use deskhand_backend::CompositeAccessibility;
use deskhand_core::*;

use crate::downloads::KEY_PREFIX;
use crate::endpoint::EndpointDirectory;
use crate::launcher::PipeLauncher;
use crate::opt_in::ConsentRequester;
use crate::provider::DevToolsProvider;

struct BrowserDesktop {
    /// Its `accessibility` includes the nodes of `provider`.
    inner: Desktop,
    provider: Arc<DevToolsProvider>,
    consent: ConsentRequester,
}

pub fn extend_desktop(system: Desktop, endpoints: &EndpointDirectory) -> Desktop {
    let provider = Arc::new(DevToolsProvider::new(endpoints.clone()));
    let accessibility = Arc::new(CompositeAccessibility::new(system.accessibility.clone(), vec![provider.clone()]));
    let consent = ConsentRequester::new(system.apps.clone(), endpoints.clone());
    let apps = Arc::new(PipeLauncher { system: system.apps.clone(), endpoints: endpoints.clone() });
    let desktop = Arc::new(BrowserDesktop { inner: Desktop { accessibility, ..system.clone() }, provider, consent });
    Desktop { accessibility: desktop.clone(), input: desktop.clone(), changes: desktop, apps, ..system }
}

impl BrowserDesktop {
    fn list_download_nodes(&self, window: &Window) -> Vec<Node> {
        let browser = self.provider.find_browser(window).filter(|_| window.kind == WindowKind::Window);
        browser.map_or(Vec::new(), |browser| browser.list_download_nodes())
    }

    /// `None` if `key` is not that of a download.
    fn find_download_node(&self, window: &Window, key: &NodeKey) -> Option<Result<Node>> {
        key.0.starts_with(KEY_PREFIX).then(|| {
            let node = self.list_download_nodes(window).into_iter().find(|node| node.key == *key);
            node.ok_or_else(|| ErrorCode::StaleRef.error("the download is no longer listed"))
        })
    }

    fn prepare_for_input(&self, window: &Window, deadline: &Deadline) {
        if let Some((browser, page)) = self.provider.find_browser(window).zip(self.provider.find_paired_page(window)) {
            browser.prepare_for_input(&page, deadline);
        }
    }

    fn open_url(&self, window: &Window, url: &str, deadline: &Deadline) -> Result<()> {
        let browser = self.provider.get_or_connect_browser(window, deadline)?;
        let page =
            self.provider.find_paired_page(window).or_else(|| browser.find_page_by_title(window, deadline).ok()?);
        let page = page.ok_or_else(|| ErrorCode::NotSupported.error("no single tab matches the window"))?;
        browser.prepare_for_input(&page, deadline);
        page.open_url(url, deadline)
    }
}

impl Accessibility for BrowserDesktop {
    fn read_tree(&self, window: &Window, options: &ReadOptions, deadline: &Deadline) -> Result<Tree> {
        if let Some(node) = options.root.as_ref().and_then(|root| self.find_download_node(window, root)) {
            return Ok(Tree { nodes: vec![Node { depth: 0, ..node? }], ..Tree::default() });
        }
        if self.provider.find_browser(window).is_none() {
            self.consent.wait_for_answer(window, deadline)?;
        }
        let mut tree = self.inner.accessibility.read_tree(window, options, deadline)?;
        if options.root.is_none() && !tree.nodes.is_empty() {
            tree.nodes.extend(self.list_download_nodes(window));
        }
        Ok(tree)
    }

    fn read_details(&self, window: &Window, node: &NodeKey, deadline: &Deadline) -> Result<NodeDetails> {
        match self.find_download_node(window, node) {
            Some(node) => Ok(NodeDetails { node: node?, ..NodeDetails::default() }),
            None => self.inner.accessibility.read_details(window, node, deadline),
        }
    }

    fn hit_test(&self, window: &Window, point: WindowPoint, deadline: &Deadline) -> Result<Option<NodeKey>> {
        self.inner.accessibility.hit_test(window, point, deadline)
    }

    fn read_text(&self, window: &Window, node: &NodeKey, range: Range<usize>, deadline: &Deadline) -> Result<String> {
        match self.find_download_node(window, node) {
            Some(node) => Ok(node?.name.chars().take(range.end).skip(range.start).collect()),
            None => self.inner.accessibility.read_text(window, node, range, deadline),
        }
    }

    fn read_cell(&self, window: &Window, table: &NodeKey, position: CellPosition, deadline: &Deadline) -> Result<Node> {
        self.inner.accessibility.read_cell(window, table, position, deadline)
    }

    fn perform_action(
        &self,
        window: &Window,
        node: &NodeKey,
        action: &NativeAction,
        deadline: &Deadline,
    ) -> Result<()> {
        if let NativeAction::OpenUrl(url) = action {
            return self.open_url(window, url, deadline);
        }
        if node.0.starts_with(KEY_PREFIX) {
            return Err(ErrorCode::NotSupported.error("the report of a download is no control"));
        }
        self.prepare_for_input(window, deadline);
        self.inner.accessibility.perform_action(window, node, action, deadline)
    }

    fn takes_foreground(&self, window: &Window, node: &NodeKey, action: &NativeAction) -> bool {
        !matches!(action, NativeAction::OpenUrl(_)) && self.inner.accessibility.takes_foreground(window, node, action)
    }
}

impl InputInjector for BrowserDesktop {
    /// The preparation takes time, which must not lie between a hit test and its click.
    fn check_reachable(&self, window: &Window, deadline: &Deadline) -> Result<()> {
        self.prepare_for_input(window, deadline);
        self.inner.input.check_reachable(window, deadline)
    }

    fn send_events(&self, window: &Window, events: &[InputEvent], deadline: &Deadline) -> Result<()> {
        self.prepare_for_input(window, deadline);
        self.inner.input.send_events(window, events, deadline)
    }

    fn type_text(&self, window: &Window, text: &str, mode: TextInputMode, deadline: &Deadline) -> Result<()> {
        self.prepare_for_input(window, deadline);
        self.inner.input.type_text(window, text, mode, deadline)
    }

    fn release_all(&self) {
        self.inner.input.release_all();
    }

    fn get_pointer_position(&self, deadline: &Deadline) -> Result<ScreenPoint> {
        self.inner.input.get_pointer_position(deadline)
    }
}

impl ChangeMonitor for BrowserDesktop {
    fn wait_for_input_processed(&self, window: &Window, deadline: &Deadline) -> Result<()> {
        self.inner.changes.wait_for_input_processed(window, deadline)?;
        self.provider.find_paired_page(window).map_or(Ok(()), |page| page.wait_for_reaction(deadline))
    }

    fn get_change_count(&self, window: &Window) -> Option<u64> {
        self.inner.changes.get_change_count(window)
    }

    fn wait_for_change(&self, window: &Window, known_count: u64, timeout: Duration, deadline: &Deadline) -> Result<()> {
        self.inner.changes.wait_for_change(window, known_count, timeout, deadline)
    }

    fn get_drop_status(&self) -> DropStatus {
        self.inner.changes.get_drop_status()
    }
}
