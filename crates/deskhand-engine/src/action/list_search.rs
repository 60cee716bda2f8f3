//! Scrolls through a virtualized or endless list to a name that no read of the tree can reach.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use deskhand_core::text::normalize_for_matching;
use deskhand_core::{Error, ErrorCode, InputEvent, NativeAction, Node, NodeKey, NodeState, Result, Role, WindowRect};
use deskhand_policy::Operation;

use super::command::{ActionCommand, TargetSelector};
use super::dispatcher::{InputStep, OperationPayload};
use super::executor::ActionExecutor;
use super::scroll_bar::ScrollBar;
use super::scrolling::find_scroll_area;
use super::settle::STATE_CHANGE_TIMEOUT;
use crate::api::Delivery;
use crate::desktop::WindowRef;
use crate::locator::ResolvedTarget;
use crate::recognition::{find_opaque_regions, list_ocr_lines};
use crate::tree::{ElementQuery, MatchQuality, describe_node, find_scroll_container, is_misspelling};

/// The least part of the call's time that is left for the action itself, or for the scroll back.
const ACTION_RESERVE: Duration = Duration::from_secs(6);
const MAX_NOTCHES: i32 = 500;
/// A longer scroll moves the scroll bar instead of the wheel, once the length of a notch is known.
const MAX_SHORT_SCROLL: i32 = 8;

/// A search through one list.
struct ListScan<'q> {
    /// The list, or the window of a painted list.
    area: ResolvedTarget,
    /// The bounds of a list that has no tree.
    painted_region: Option<WindowRect>,
    query: &'q ElementQuery,
    /// The wheel notches from the initial position; positive is down.
    offset: i32,
    /// How much one notch changes the value of the list's scroll bar.
    notch_length: Option<f64>,
    seen_names: HashSet<String>,
    stop_at: Instant,
}

impl ActionExecutor<'_> {
    /// Resolves the target of `command`. A name that matches nothing is then searched by scrolling.
    pub(super) fn resolve_command_target(
        &mut self,
        selector: &TargetSelector,
        window: &WindowRef,
        command: &ActionCommand,
    ) -> Result<ResolvedTarget> {
        // Without a tree, only its colon tells the label of a field from a column header with the same text.
        let is_field = |node: &Node| node.role.is_field() || (node.is_visual() && node.name.ends_with([':', '：']));
        let result = self.resolve_selector(selector, window, "", |node| !command.prefers_field() || is_field(node));
        match (result, selector) {
            (Err(error), TargetSelector::Name { query, match_index: None }) => {
                self.search_by_scrolling(window, query, matches!(command, ActionCommand::ScrollTo), error)
            }
            (Ok(target), TargetSelector::Name { query, match_index: None })
                if matches!(command, ActionCommand::Click { .. } | ActionCommand::SetChecked(_))
                    || (command.prefers_field() && !matches!(command, ActionCommand::SelectText { .. })) =>
            {
                Ok(self.find_operable_control_by_name(&target, query)?.unwrap_or(target))
            }
            (result, _) => result,
        }
    }

    /// If `target` is plain text, the only control or item that has the name too, even if it is scrolled out of view.
    fn find_operable_control_by_name(
        &self,
        target: &ResolvedTarget,
        query: &ElementQuery,
    ) -> Result<Option<ResolvedTarget>> {
        let is_operable = |node: &Node| node.is_interactive() || node.role.is_item() || node.is(NodeState::Clickable);
        let is_plain_text =
            target.accessible_node().is_some_and(|node| matches!(node.role, Role::Text | Role::Heading))
                && target.index.is_some_and(|index| {
                    let mut chain = [index].into_iter().chain(target.snapshot.ancestors(index).take(2));
                    !chain.any(|it| is_operable(target.snapshot.node(it)))
                });
        if !is_plain_text || query.role.is_some() || query.row.is_some() {
            return Ok(None);
        }
        let snapshot = match target.snapshot.nodes().iter().any(|node| node.hidden_children > 0) {
            true => self.reader.trees.read_with_offscreen(target.window())?,
            false => target.snapshot.clone(),
        };
        let mut matches = query.find_matches(&snapshot, 0..snapshot.nodes().len());
        matches.retain(|&(index, quality)| {
            let node = snapshot.node(index);
            quality < MatchQuality::Substring
                && is_operable(node)
                && (!node.is(NodeState::Offscreen) || find_scroll_container(&snapshot, index).is_some())
        });
        Ok(match matches[..] {
            [(index, _)] => Some(ResolvedTarget::at_control(snapshot, index)),
            _ => None,
        })
    }

    /// Scrolls the list at `region` of the window of `context`, which has no tree, to the match of `query`.
    pub(super) fn scan_painted_list(
        &mut self,
        context: &ResolvedTarget,
        region: WindowRect,
        query: &ElementQuery,
    ) -> Result<Option<ResolvedTarget>> {
        self.scan_list(&mut self.create_scan(context.to_window_target(), Some(region), query))
    }

    fn create_scan<'q>(
        &self,
        area: ResolvedTarget,
        painted_region: Option<WindowRect>,
        query: &'q ElementQuery,
    ) -> ListScan<'q> {
        let remaining = self.call.deadline().remaining();
        let stop_at =
            self.call.now() + remaining.saturating_sub(ACTION_RESERVE).clamp(remaining / 2, remaining * 2 / 3);
        ListScan { area, painted_region, query, offset: 0, notch_length: None, seen_names: HashSet::new(), stop_at }
    }

    fn scroll_list(&mut self, scan: &mut ListScan, down: i32) -> Result<()> {
        let Some(region) = scan.painted_region else { return self.scroll_accessible_list(scan, down) };
        let mut point = ResolvedTarget::at_point(scan.area.snapshot.clone(), region.center());
        let payload = OperationPayload::Pointer(vec![InputStep::Event(InputEvent::Wheel { right: 0, down })]);
        self.execute_setup_operation(&mut point, Operation::Point, &payload)?;
        self.reader.recognizer.capture_at_rest(&point.snapshot, region)?;
        self.reader.refresh_target(&mut scan.area)
    }

    fn scroll_accessible_list(&mut self, scan: &mut ListScan, down: i32) -> Result<()> {
        if let Some(length) = scan.notch_length.filter(|_| down.abs() > MAX_SHORT_SCROLL) {
            if !self.move_scroll_bar(&mut scan.area, length * f64::from(down))? {
                scan.notch_length = None;
                self.turn_wheel(&mut scan.area, 0, down.clamp(-MAX_NOTCHES, MAX_NOTCHES))?;
            }
            return Ok(());
        }
        let before = ScrollBar::find(&scan.area);
        self.turn_wheel(&mut scan.area, 0, down)?;
        // A notch that reaches the end of the list is shorter than the others.
        let length = before.zip(ScrollBar::find(&scan.area)).map(|(a, b)| (b.value - a.value) / f64::from(down));
        scan.notch_length =
            length.filter(|&length| length > scan.notch_length.unwrap_or_default()).or(scan.notch_length);
        Ok(())
    }

    /// After `error` from a search of `window` for `query`, searches the list that may create such an item on a scroll.
    /// With `scrolls_any_area`, that is by default the largest scrollable area.
    fn search_by_scrolling(
        &mut self,
        window: &WindowRef,
        query: &ElementQuery,
        scrolls_any_area: bool,
        error: Error,
    ) -> Result<ResolvedTarget> {
        let may_scan = error.code == ErrorCode::ElementNotFound && !self.sequence.is_step_optional;
        let Some(name) = query.name.as_deref().filter(|_| may_scan) else { return Err(error) };
        let window = ResolvedTarget::at_window(self.sequence.read_visible(&self.reader, window)?);
        let list = select_list(&window, query, scrolls_any_area, &self.sequence.unsearched_lists);
        let items =
            list.as_ref().and_then(|list| list.index).map(|index| window.snapshot.subtree(index)).unwrap_or_default();
        let is_misspelled_control = window.snapshot.nodes().iter().enumerate().any(|(index, node)| {
            node.is_interactive() && !node.is_visual() && !items.contains(&index) && is_misspelling(&node.name, name)
        });
        let numbered_list = find_painted_list(&window, query).filter(|_| query.row.is_none());
        let painted_list = numbered_list.or_else(|| scrolls_any_area.then(|| self.find_painted_area(&window))?);
        // The wheel may have another effect in an area that is not known to be a list, such as a zoom.
        let is_unknown_area = list.is_none() && numbered_list.is_none();
        let mut scan = match (list, painted_list) {
            _ if is_misspelled_control => return Err(error),
            _ if window.window().find_modal_dialog().is_some() => return Err(error),
            (Some(list), _) => self.create_scan(list, None, query),
            (None, Some(region)) => self.create_scan(window, Some(region), query),
            (None, None) => return Err(error),
        };
        let stop_at = scan.stop_at;
        self.sequence.clear_cache();
        match self.scroll_natively_to_item(&mut scan) {
            Ok(Some(found)) => return Ok(found),
            _ if self.delivery == Delivery::Background => return Err(error),
            _ => {}
        }
        let summary = match self.scan_list(&mut scan) {
            Ok(Some(found)) => return Ok(found),
            Ok(None) if self.call.now() < stop_at => {
                format!("was scrolled without a match, through {} names", scan.seen_names.len())
            }
            Ok(None) => {
                format!("was scrolled until the timeout, and not to its end, through {} names", scan.seen_names.len())
            }
            // Only the wheel was turned, so running out of time delivers nothing.
            Err(cause) if cause.code == ErrorCode::Timeout => "was scrolled until the timeout, and not back".into(),
            // A list that cannot be scrolled only limits the search. Any other failure is that of the action.
            Err(cause)
                if !matches!(cause.code, ErrorCode::TargetObscured | ErrorCode::NotSupported | ErrorCode::StaleRef) =>
            {
                return Err(cause);
            }
            Err(cause) => {
                format!("could not be scrolled to its end: {}", cause.message)
            }
        };
        let message =
            format!("{}; {} {summary}", error.message, scan.area.node().map_or("a list".into(), describe_node));
        Err(Error { message, delivery_uncertain: is_unknown_area, ..error })
    }

    /// The part of `window` that has no tree, unless its center lies in a field, whose value the wheel would change.
    fn find_painted_area(&self, window: &ResolvedTarget) -> Option<WindowRect> {
        let region = *find_opaque_regions(&window.snapshot).first()?;
        let field = self.reader.recognizer.capture_image(&window.snapshot).ok()?.find_field_at(region.center());
        (!field.is_outlined || field.is_multiline).then_some(region)
    }

    /// Some lists find an item by its exact name, which takes one request however far away it is.
    fn scroll_natively_to_item(&mut self, scan: &mut ListScan) -> Result<Option<ResolvedTarget>> {
        let action = NativeAction::ScrollToItem(scan.query.name.clone().unwrap_or_default());
        if scan.painted_region.is_some() || !self.try_native_setup(&mut scan.area, action)? {
            return Ok(None);
        }
        let find_item = || self.reader.refresh_target(&mut scan.area).map(|()| scan.find_match());
        self.call.deadline().poll_until(STATE_CHANGE_TIMEOUT, find_item)
    }

    /// Scans down and then up. A scan without a match returns to where it began.
    fn scan_list(&mut self, scan: &mut ListScan) -> Result<Option<ResolvedTarget>> {
        let is_above = scan.estimate_distance().is_some_and(|distance| distance < 0.0);
        for direction in if is_above { [-1, 1] } else { [1, -1] } {
            if let Some(found) = self.scan_in_direction(scan, direction)? {
                return self.reveal_match(scan, found);
            }
            if scan.offset != 0 {
                let notches = -std::mem::take(&mut scan.offset);
                self.scroll_list(scan, notches)?;
            }
            if self.call.now() >= scan.stop_at {
                break;
            }
        }
        Ok(None)
    }

    /// Scrolls `found` into view if its center lies outside the list or under a header. That may rebuild it, so it is looked up again.
    fn reveal_match(&mut self, scan: &mut ListScan, mut found: ResolvedTarget) -> Result<Option<ResolvedTarget>> {
        let view = scan.area.compute_clickable_bounds();
        let is_in_view = view.zip(found.compute_click_point()).is_some_and(|(view, point)| view.contains(point));
        if scan.painted_region.is_some() || (is_in_view && !self.is_center_covered(&found)?) {
            return Ok(Some(found));
        }
        match self.scroll_natively(&mut found) {
            Err(error) if error.code != ErrorCode::StaleRef => return Err(error),
            _ => self.reader.refresh_target(&mut scan.area)?,
        }
        Ok(scan.find_match())
    }

    /// Whether another control, such as a sticky header, lies over the center of `item`.
    pub(super) fn is_center_covered(&self, item: &ResolvedTarget) -> Result<bool> {
        let Some((index, bounds)) = item.index.zip(item.compute_clickable_bounds()) else { return Ok(false) };
        let hit = self.run_hit_test(&item.snapshot, bounds.center())?;
        Ok(hit.is_some_and(|hit| !item.snapshot.are_related(hit, index)))
    }

    /// Each step is as long as possible without skipping an item, unless numbered items show how far away the name is.
    fn scan_in_direction(&mut self, scan: &mut ListScan, direction: i32) -> Result<Option<ResolvedTarget>> {
        let (mut notches, mut visited) = (direction, HashSet::new());
        while self.call.now() < scan.stop_at {
            let (previous_items, previous_distance) = (scan.list_items(), scan.estimate_distance());
            self.scroll_list(scan, notches)?;
            if scan.list_items() == previous_items {
                // An endless list loads more once its end is in view.
                self.scroll_list(scan, notches.signum())?;
            }
            let items = scan.list_items();
            if let Some(found) = scan.find_match() {
                return Ok(Some(found));
            } else if items == previous_items {
                break;
            }
            scan.offset += notches;
            scan.seen_names.extend(previous_items.iter().chain(&items).map(|(name, _)| name.clone()));
            let is_new = |(name, _): &&(String, i32)| previous_items.iter().all(|(previous, _)| previous != name);
            let new_count = items.iter().filter(is_new).count().max(1) as i32;
            let page = (notches.abs() * (items.len() as i32 - 1) / new_count).clamp(1, 2 * notches.abs() + 1);
            let max_notches = if scan.notch_length.is_some() { MAX_NOTCHES * MAX_NOTCHES } else { MAX_NOTCHES };
            notches = match previous_distance.zip(scan.estimate_distance()).filter(|(before, after)| before != after) {
                Some((before, after)) => match (after * f64::from(notches) / (before - after)) as i32 {
                    0 => after.signum() as i32,
                    jump => jump,
                },
                None => direction * page,
            }
            .clamp(-max_notches, max_notches);
            // The numbers in view enclose that of the name, or the jumps alternate around it.
            if scan.estimate_distance() == Some(0.0) || !visited.insert(items) {
                break;
            }
        }
        Ok(None)
    }
}

impl ListScan<'_> {
    /// The name and the top of each visible named node in the list.
    fn list_items(&self) -> Vec<(String, i32)> {
        let snapshot = &self.area.snapshot;
        let nodes = snapshot.subtree(self.area.index.unwrap_or_default()).skip(1);
        let named = nodes
            .filter(|&index| !snapshot.node(index).name.is_empty() && snapshot.node(index).role != Role::ColumnHeader)
            .filter(|&index| {
                self.painted_region.is_none() || snapshot.node(index).role == Role::Text && self.is_in_region(index)
            });
        named
            .filter_map(|index| {
                Some((snapshot.node(index).name.clone(), snapshot.compute_visible_bounds(index)?.min_y()))
            })
            .collect()
    }

    fn is_in_region(&self, index: usize) -> bool {
        let center = self.area.snapshot.node(index).bounds.map(|bounds| bounds.center());
        self.painted_region.is_none_or(|region| center.is_some_and(|center| region.contains(center)))
    }

    /// For items that are numbered in order, how far the name's number lies below those in view. It is 0 among them.
    fn estimate_distance(&self) -> Option<f64> {
        let (pattern, number) = split_number(self.query.name.as_deref()?)?;
        let numbered = self.list_items().into_iter().filter_map(|(name, _)| split_number(&name));
        let mut numbers: Vec<f64> = numbered.filter(|(own, _)| *own == pattern).map(|(_, number)| number).collect();
        numbers.dedup();
        let sign = if numbers.is_sorted() { 1.0 } else { -1.0 };
        let (first, last) = (*numbers.first()?, *numbers.last()?);
        let is_monotonic = numbers.len() > 2 && numbers.windows(2).all(|pair| (pair[1] - pair[0]) * sign > 0.0);
        let is_enclosed = (number - first) * (number - last) <= 0.0;
        is_monotonic.then_some(if is_enclosed { 0.0 } else { sign * (number - first.midpoint(last)) })
    }

    /// `Part 8` must not stop at `Part 80`.
    fn find_match(&self) -> Option<ResolvedTarget> {
        let (snapshot, name) = (&self.area.snapshot, normalize_for_matching(self.query.name.as_deref()?));
        let (indices, quality) = self.query.find_best_matches(snapshot, |_| true)?;
        let has_whole_words = |&index: &usize| {
            let text = normalize_for_matching(&snapshot.node(index).name);
            text.split_once(&name).is_some_and(|(before, after)| {
                !before.ends_with(|c: char| c.is_ascii_alphanumeric())
                    && !after.starts_with(|c: char| c.is_ascii_alphanumeric())
            })
        };
        let mut matches = indices
            .into_iter()
            .filter(|&index| self.is_in_region(index))
            .filter(|index| quality < MatchQuality::Substring || has_whole_words(index));
        Some(ResolvedTarget::at_control(snapshot.clone(), matches.next()?))
    }
}

/// `name` without its first number, and that number.
fn split_number(name: &str) -> Option<(String, f64)> {
    let (prefix, rest) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
    let (digits, suffix) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    Some((format!("{prefix}#{suffix}").to_lowercase(), digits.parse().ok()?))
}

fn get_pattern(name: &str) -> Option<String> {
    split_number(name).map(|(pattern, _)| pattern)
}

/// The bounds of the OCR lines that are named like `query` but for a number, if they are stacked as rows are.
fn find_painted_list(window: &ResolvedTarget, query: &ElementQuery) -> Option<WindowRect> {
    let pattern = Some(get_pattern(query.name.as_deref()?)?);
    let lines = list_ocr_lines(&window.snapshot).map(|index| window.snapshot.node(index));
    let rows: Vec<WindowRect> =
        lines.filter(|line| get_pattern(&line.name) == pattern).filter_map(|line| line.bounds).collect();
    let is_stacked = |pair: &[WindowRect]| pair[0].inflate(0, 2 * pair[0].height()).intersects(&pair[1]);
    let region = rows.iter().copied().reduce(|a, b| a.union(&b))?.inflate(2 * rows[0].height(), 0);
    (rows.len() > 2 && rows.windows(2).all(is_stacked)).then_some(region)
}

/// The scrollable area whose items are named like `query` but for a number, or else the largest list with unread items.
/// `unsearched` are the lists that were too long for the search of what is out of view.
fn select_list(
    window: &ResolvedTarget,
    query: &ElementQuery,
    scrolls_any_area: bool,
    unsearched: &[NodeKey],
) -> Option<ResolvedTarget> {
    let (snapshot, indices) = (&window.snapshot, 0..window.snapshot.nodes().len());
    let pattern = get_pattern(query.name.as_deref()?);
    let is_similar = |node: &Node| pattern.is_some() && !node.is_sheet_cell() && get_pattern(&node.name) == pattern;
    let similar = indices.clone().filter(|&index| is_similar(snapshot.node(index))).nth(2);
    let area = similar.and_then(|index| find_scroll_area(&ResolvedTarget::at_control(snapshot.clone(), index)));
    // Outside a page, a list that does not report unread items has been searched already.
    let may_grow = |area: &ResolvedTarget| {
        area.node().is_some_and(|node| node.has_unread_content || node.url.is_some() || unsearched.contains(&node.key))
            || area.find_document().is_some()
    };
    let is_candidate = |&index: &usize| {
        let node = snapshot.node(index);
        let is_virtualized = node.has_unread_content && matches!(node.role, Role::List | Role::Table | Role::Tree);
        (is_virtualized || (scrolls_any_area && node.url.is_some() && node.role == Role::Document))
            && !snapshot.subtree(index).any(|inner| snapshot.node(inner).is_sheet_cell())
            && query.role.is_none_or(|role| snapshot.subtree(index).any(|inner| snapshot.node(inner).role == role))
    };
    let rank = |index: usize| {
        Some((snapshot.node(index).has_unread_content, snapshot.compute_visible_bounds(index)?.to_i64().area(), index))
    };
    let largest = indices.filter(is_candidate).filter_map(rank).max();
    area.filter(may_grow).or(largest.map(|(_, _, index)| ResolvedTarget::at_control(snapshot.clone(), index)))
}
