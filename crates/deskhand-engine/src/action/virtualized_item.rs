//! Resolves the ref of a placeholder, which `computer_find` returns for an item of a virtualized list.

use std::sync::Arc;

use deskhand_core::text::quote_truncated;
use deskhand_core::{ErrorCode, NativeAction, NodeKey, Result};

use super::executor::ActionExecutor;
use super::settle::STATE_CHANGE_TIMEOUT;
use crate::locator::ResolvedTarget;
use crate::snapshot::{WindowSnapshot, create_stale_ref_error};

impl ActionExecutor<'_> {
    /// Scrolls the list `list_key` of `visible` to its item `name`, and returns the control that the app creates for it.
    pub(super) fn realize_item(
        &mut self,
        visible: Arc<WindowSnapshot>,
        list_key: &NodeKey,
        name: &str,
    ) -> Result<ResolvedTarget> {
        let index = visible.find_index(list_key).ok_or_else(create_stale_ref_error)?;
        let mut list = ResolvedTarget::at_control(visible, index);
        if let Some(item) = find_item(&list, name)? {
            return Ok(item);
        }
        self.sequence.clear_cache();
        if !self.try_native_setup(&mut list, NativeAction::ScrollToItem(name.into()))? {
            return Err(create_stale_ref_error());
        }
        let poll_item = || self.reader.refresh_target(&mut list).and_then(|()| find_item(&list, name));
        self.call.deadline().poll_until(STATE_CHANGE_TIMEOUT, poll_item)?.ok_or_else(create_stale_ref_error)
    }
}

/// The only item of `list` that is named `name`. Providers look up names without regard to case.
fn find_item(list: &ResolvedTarget, name: &str) -> Result<Option<ResolvedTarget>> {
    let (snapshot, lowercase_name) = (&list.snapshot, name.to_lowercase());
    let items: Vec<usize> = (list.index.into_iter().flat_map(|index| snapshot.subtree(index)))
        .filter(|&index| snapshot.node(index).role.is_item())
        .filter(|&index| snapshot.node(index).name.to_lowercase() == lowercase_name)
        .collect();
    match items[..] {
        [] => Ok(None),
        // A row can repeat its name in a cell.
        [first, ..] if items.iter().all(|index| snapshot.subtree(first).contains(index)) => {
            Ok(Some(ResolvedTarget::at_control(snapshot.clone(), first)))
        }
        _ => Err(ErrorCode::AmbiguousTarget
            .error(format!("the list has several items named {}", quote_truncated(name, 80)))
            .with_hint("Observe again, and give one's ref.")),
    }
}
