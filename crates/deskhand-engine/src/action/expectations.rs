//! The caller's own preconditions: `expect` and `expect_window`.

use deskhand_core::text::quote_truncated;
use deskhand_core::{Error, ErrorCode, Node, Result};

use super::command::ActionRequest;
use super::executor::ActionExecutor;
use crate::locator::ResolvedTarget;
use crate::tree::{count_occurrences, count_occurrences_in_node, describe_node};

impl ActionExecutor<'_> {
    /// After the first step, the text may be a result of the previous one that is still pending.
    pub(super) fn wait_for_expectations(&mut self, target: &mut ResolvedTarget, request: &ActionRequest) -> Result<()> {
        let (start, timeout) = (self.call.now(), self.sequence.get_lookup_timeout());
        loop {
            match self.check_expectations(target, request) {
                Err(error) if error.code == ErrorCode::ExpectFailed && self.call.now() - start < timeout => {
                    let change_count = target.window().desktop().changes.get_change_count(target.window());
                    self.reader.wait_before_retry(target.window(), change_count, start, timeout)?;
                    self.sequence.clear_cache();
                    self.reader.refresh_target(target).map_err(|_| error)?;
                }
                result => return result,
            }
        }
    }

    fn check_expectations(&mut self, target: &ResolvedTarget, request: &ActionRequest) -> Result<()> {
        let contains = |nodes: &[Node], text| nodes.iter().any(|node| count_occurrences_in_node(node, text) > 0);
        let snapshot = &target.snapshot;
        if let Some(text) = &request.expect {
            let subject = target.index.or(snapshot.tree.find_focused_index().filter(|_| request.command.is_keyboard()));
            let has_text = |index| {
                contains(&snapshot.nodes()[snapshot.subtree(index)], text)
                    || snapshot.find_row_label(index).is_some_and(|label| count_occurrences(label, text) > 0)
            };
            // A point on a plain container is not at whatever else that container holds.
            let is_container = |index| {
                target.point.is_some() && snapshot.subtree(index).len() > 1 && !snapshot.node(index).is_interactive()
            };
            if !subject.is_some_and(|index| has_text(index) && !is_container(index)) {
                let actual = subject.map_or("nothing readable".into(), |index| describe_node(snapshot.node(index)));
                return Err(create_expectation_error(text, &format!("at the target, which is {actual}")));
            }
        }
        if let Some(text) = &request.expect_window
            && count_occurrences(&target.window().title, text) == 0
            && !contains(self.sequence.read_visible(&self.reader, target.window())?.nodes(), text)
        {
            return Err(create_expectation_error(
                text,
                &format!("in {}", self.windows.describe_window(target.window())),
            ));
        }
        Ok(())
    }
}

fn create_expectation_error(text: &str, location: &str) -> Error {
    ErrorCode::ExpectFailed
        .error(format!("{} is not {location}", quote_truncated(text, 80)))
        .with_hint("Observe again.")
}
