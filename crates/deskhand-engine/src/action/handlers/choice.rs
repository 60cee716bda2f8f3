//! `select`: an option of a combo box or list, or an item, tab or radio button itself.

use std::time::Duration;

use deskhand_core::text::{normalize_for_matching, quote_truncated};
use deskhand_core::{ErrorCode, NamedKey, NativeAction, Node, NodeState, ReadOptions, Result, Role};
use deskhand_policy::Operation;

use super::drop_down::find_drop_down;
use super::require_node;
use super::visual_form::is_painted;
use crate::action::executor::ActionExecutor;
use crate::action::postcondition::{ControlCondition, Postcondition};
use crate::action::preconditions::check_operable;
use crate::action::settle::{POPUP_TIMEOUT, SettleOptions};
use crate::api::create_argument_error;
use crate::locator::ResolvedTarget;
use crate::recognition::VisualField;
use crate::tree::{ElementQuery, MatchQuality, describe_node};

/// How long to wait for an option in the popup before using the arrow keys.
const OPTION_TIMEOUT: Duration = Duration::from_millis(500);

/// The one combo box in the group that `target` is or is the caption of.
fn find_only_combo_box(target: &ResolvedTarget) -> Option<usize> {
    let (snapshot, index) = (&target.snapshot, target.index?);
    let is_group = |&other: &usize| {
        snapshot.node(other).role == Role::Group && snapshot.node(other).name == snapshot.node(index).name
    };
    let is_caption = snapshot.node(index).role == Role::Text;
    let group = if is_caption { snapshot.parent(index).filter(is_group) } else { Some(index).filter(is_group) }?;
    let mut combo_boxes = snapshot.subtree(group).filter(|&index| snapshot.node(index).role == Role::ComboBox);
    combo_boxes.next().filter(|_| combo_boxes.next().is_none())
}

impl ActionExecutor<'_> {
    pub(super) fn select_option(&mut self, target: &mut ResolvedTarget, option: Option<&str>) -> Result<SettleOptions> {
        if is_painted(target) {
            return match option {
                Some(option) => self.select_painted_option(target, option),
                None => self.send_left_click(target).map(|()| SettleOptions::for_command(None)),
            };
        }
        let drop_down = find_drop_down(target).filter(|_| option.is_some());
        let is_drop_down = drop_down.map(|drop_down| *target = drop_down).is_some();
        let node = require_node(target)?;
        let names_target =
            |option: &str| node.role.is_item() && normalize_for_matching(option) == normalize_for_matching(&node.name);
        let Some(option) = option.filter(|option| !names_target(option)) else { return self.select_item(target) };
        let expect_choice = |name: &str| {
            let condition = ControlCondition::Choice(vec![name.into(), option.into()]);
            SettleOptions::for_postcondition(Postcondition::Control(node.key.clone(), condition))
        };
        let is_combo_box = node.role == Role::ComboBox;
        if is_combo_box && node.value.as_deref() == Some(option) {
            return Ok(expect_choice(option));
        }
        check_operable(target, Operation::Activate, None, &self.call.deadline())?;
        let options = ReadOptions { root: Some(node.key.clone()), offscreen: true, ..ReadOptions::default() };
        let (subtree, query) = (self.reader.trees.read(target.window(), &options)?, ElementQuery::named(option));
        let is_option =
            |node: &Node| node.role.is_item() || matches!(node.role, Role::MenuItem | Role::Tab | Role::Radio);
        // A closed combo box may expose no options, or only the selected one, of which `option` may be a part.
        let has_few_options = subtree.nodes().iter().filter(|node| is_option(node)).count() <= 1;
        let hides_options = is_combo_box && has_few_options;
        let opens_list = match node.role {
            Role::TextBox => node.is(NodeState::ReadOnly),
            Role::Button => !node.states.is_disjoint(NodeState::Collapsed | NodeState::Expanded),
            _ => is_combo_box || is_drop_down,
        };
        // The options inside a styled element are those of a hidden list, which its script does not watch.
        if opens_list && (has_few_options || !is_combo_box) && target.is_in_page() {
            return self.select_in_drop_down(target, option).map(|name| expect_choice(&name));
        }
        let matches = query.find_best_matches(&subtree, is_option);
        let matches = matches.filter(|&(_, quality)| !hides_options || quality < MatchQuality::Substring);
        let found = match matches.map(|(indices, _)| indices).as_deref() {
            Some(&[index]) => Some(subtree.node(index)),
            Some(several) => {
                let error = ErrorCode::AmbiguousTarget.error(format!(
                    "{} options match {}",
                    several.len(),
                    quote_truncated(option, 80)
                ));
                return Err(self.locator.attach_candidates(&subtree, several, error));
            }
            None if hides_options => None,
            None if let Some(index) = find_only_combo_box(target) => {
                target.index = Some(index);
                return self.select_option(target, Some(option));
            }
            None => return Err(self.locator.create_not_found_error(&subtree, &query)),
        };
        let item = found.zip(target.index).and_then(|(found, parent)| {
            let snapshot =
                self.reader.trees.insert_subtree(&target.snapshot, parent, vec![Node { depth: 0, ..found.clone() }]);
            Some(ResolvedTarget::at_control(snapshot.clone(), snapshot.find_index(&found.key)?))
        });
        let name = found.map_or(option, |found| &found.name);
        if let Some(mut item) = item {
            if !is_combo_box {
                return self.select_item(&mut item);
            }
            self.preauthorize(&mut item, Operation::Activate, None)?;
            if node.value.as_deref() == Some(name)
                || self.try_native_action(&mut item, Operation::Activate, NativeAction::Select)?
            {
                return Ok(expect_choice(name));
            }
        }
        let position = subtree.nodes().iter().filter(|node| is_option(node)).position(|node| node.name == name);
        if !node.is(NodeState::Expanded) {
            self.open_popup(target)?;
        }
        let selected =
            self.select_from_popup(target, name, position).inspect_err(|_| self.close_menus(target.window()))?;
        // A list that has no value paints its choice.
        let is_painted_choice = is_combo_box && node.value.is_none() && !target.is_in_page();
        match target.compute_clickable_bounds().filter(|_| is_painted_choice && self.reader.recognizer.has_models()) {
            Some(bounds) => self.read_field_back(target, &VisualField::new(bounds, false, bounds.height()), &selected),
            None => Ok(expect_choice(&selected)),
        }
    }

    /// Clicks `option` in the open list of `combo_box`, and returns its exact name. Where the list cannot be read or
    /// reached, moves to `position` with the arrow keys.
    fn select_from_popup(
        &mut self,
        combo_box: &ResolvedTarget,
        option: &str,
        position: Option<usize>,
    ) -> Result<String> {
        let timeout = if position.is_some() { OPTION_TIMEOUT } else { POPUP_TIMEOUT };
        match (self.wait_for_menu_item(combo_box.window(), &ElementQuery::named(option), timeout)?, position) {
            (Some(mut item), _) if item.compute_click_point().is_some() || position.is_none() => {
                let name = item.accessible_node().map_or(option, |node| &node.name).to_owned();
                self.click_menu_item(&mut item).map(|()| name)
            }
            (_, Some(position)) => {
                let mut window = ResolvedTarget::at_window(self.reader.reread_visible(combo_box.window())?);
                let mut keys = [NamedKey::Home]
                    .into_iter()
                    .chain(std::iter::repeat_n(NamedKey::Down, position))
                    .chain([NamedKey::Return]);
                keys.try_for_each(|key| self.press_chord(&mut window, &key.into())).map(|()| option.into())
            }
            _ => {
                Err(ErrorCode::ElementNotFound.error(format!("the list has no option {}", quote_truncated(option, 80))))
            }
        }
    }

    /// Selects an item, tab or radio button.
    fn select_item(&mut self, target: &mut ResolvedTarget) -> Result<SettleOptions> {
        let node = require_node(target)?;
        if node.role == Role::Radio {
            return self.set_checked(target, true);
        }
        if !node.role.is_item() && !matches!(node.role, Role::Tab | Role::MenuItem) && !node.is(NodeState::Selectable) {
            return Err(create_argument_error(format!(
                "select needs `value`, the option of {} to pick",
                describe_node(&node)
            )));
        }
        if !node.is(NodeState::Selected)
            && !self.try_native_action(target, Operation::Activate, NativeAction::Select)?
        {
            self.click_menu_item(target)?;
        }
        Ok(SettleOptions::for_postcondition(Postcondition::for_state(&node, NodeState::Selected, true)))
    }
}
