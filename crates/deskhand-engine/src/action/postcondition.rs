//! What an action requested, and whether the app now shows it.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use deskhand_core::document::DocumentCommand;
use deskhand_core::text::quote_truncated;
use deskhand_core::{ErrorCode, Node, NodeDetails, NodeKey, NodeState, Result, Role, WindowCommand};

use super::date_condition::ExpectedDate;
use super::drop_position::ExpectedOrder;
use super::value_comparison::{Comparison, Quantity, ValueKind, compare_values, is_same_number};
use crate::api::Bounds;
use crate::desktop::WindowRef;
use crate::document::{ReadBack, read_back};
use crate::locator::{DesktopSnapshot, ResolvedTarget};
use crate::snapshot::{TreeReader, WindowSnapshot};

/// Window managers round positions and sizes, and shift them by their borders.
const PLACEMENT_TOLERANCE: i32 = 2;
/// How long a field with autocompletion may take to change what was entered.
const COMPLETION_DELAY: Duration = Duration::from_millis(700);
/// Chromium publishes a page's changes at most every 150 ms, so a number that a script corrects is first seen uncorrected.
const PAGE_UPDATE_DELAY: Duration = Duration::from_millis(250);

/// Each variant holds the evidence.
#[derive(Clone)]
pub enum Verification {
    Passed(String),
    Failed(String),
    /// There is nothing to compare with, or only the presentation differs.
    Inconclusive(String),
}

impl Verification {
    pub fn from_bool(holds: bool, if_passed: impl Into<String>, if_failed: impl Into<String>) -> Self {
        if holds { Self::Passed(if_passed.into()) } else { Self::Failed(if_failed.into()) }
    }

    /// `None` if it is inconclusive.
    pub fn to_bool(&self) -> Option<bool> {
        (!matches!(self, Self::Inconclusive(_))).then_some(matches!(self, Self::Passed(_)))
    }
}

#[derive(Clone)]
pub enum Postcondition {
    Control(NodeKey, ControlCondition),
    Window {
        previous: WindowRef,
        command: WindowCommand,
    },
    AppClosed,
    /// The document holds or has selected what the command specifies.
    Document(Arc<DocumentCommand>),
    Order(ExpectedOrder),
    /// The handler has already read the result from the window's pixels.
    Observed(Verification),
}

#[derive(Clone)]
pub enum ControlCondition {
    Value(ExpectedValue),
    /// The name of the selected option, and then other texts by which the control may show it.
    Choice(Vec<String>),
    Date(ExpectedDate),
    /// The name of the chosen file.
    File(String),
    State(NodeState, bool),
    Selection(Range<usize>),
    Focused,
    InView,
}

/// The control's text, less `prefix_length` and `suffix_length` characters, must equal `text`.
#[derive(Clone)]
pub struct ExpectedValue {
    pub kind: ValueKind,
    pub text: String,
    pub prefix_length: usize,
    pub suffix_length: usize,
    /// The typed text and the previous value, for apps that misreport their caret.
    pub insertion: Option<(String, String)>,
    /// The spin button that owns the text, and the number in its model before the action.
    pub previous_number: Option<(NodeKey, f64)>,
    pub may_autocomplete: bool,
    pub is_in_page: bool,
}

impl ExpectedValue {
    /// `text` as the whole value of `target`.
    pub fn new(target: &ResolvedTarget, text: &str) -> Self {
        let is_number = target.find_enclosing_field(Role::SpinButton).is_some()
            || target.node().is_some_and(|node| matches!(node.role, Role::Slider | Role::ScrollBar));
        let has_popup = |node: &Node| node.is(NodeState::Collapsed) || node.is(NodeState::Expanded);
        Self {
            kind: if is_number { ValueKind::Number } else { ValueKind::Text },
            text: text.into(),
            prefix_length: 0,
            suffix_length: 0,
            insertion: None,
            previous_number: None,
            may_autocomplete: target.find_enclosing_field(Role::ComboBox).is_some()
                || target.node().is_some_and(has_popup),
            is_in_page: target.is_in_page(),
        }
    }

    fn verify(&self, trees: &TreeReader, window: &WindowRef, node: &Node) -> Result<Verification> {
        let actual = match &node.value {
            None if node.is_sheet_cell() => String::new(),
            None if node.role.is_item() => node.name.clone(),
            None => return Ok(Verification::Inconclusive("it cannot be read back".into())),
            Some(_) => {
                let end = node.count_value_chars().saturating_sub(self.suffix_length).max(self.prefix_length);
                trees.read_text(window, node, self.prefix_length..end)?.replace("\r\n", "\n").replace('\r', "\n")
            }
        };
        // Chromium reports the empty last line of a text area as one more line break.
        let has_extra_break =
            self.is_in_page && self.text.ends_with('\n') && actual.strip_suffix('\n') == Some(&self.text);
        let actual = if has_extra_break { self.text.clone() } else { actual };
        let is_inserted_elsewhere = self.insertion.as_ref().is_some_and(|(typed, previous)| {
            let remove_at = |start: usize| [&actual[..start], &actual[start + typed.len()..]].concat();
            actual.match_indices(typed.as_str()).take(64).any(|(start, _)| remove_at(start) == *previous)
        });
        let is_submitted =
            self.insertion.as_ref().is_some_and(|(typed, _)| typed.ends_with('\n')) && actual.trim().is_empty();
        Ok(
            match if is_inserted_elsewhere { Comparison::Equal } else { compare_values(self.kind, &self.text, &actual) }
            {
                Comparison::Equal if self.is_uncommitted(trees, window, &actual)? => {
                    Verification::Inconclusive(format!("{}, but the app has not committed it", describe_value(&actual)))
                }
                Comparison::Equal => Verification::Passed(describe_value(&actual)),
                _ if is_submitted => Verification::Inconclusive("the field is empty after the line break".into()),
                Comparison::Reformatted => {
                    Verification::Inconclusive(format!("the app reformatted it: {}", describe_value(&actual)))
                }
                Comparison::Different => Verification::Failed(describe_mismatch(&self.text, &actual)),
            },
        )
    }

    /// Whether the text of a spin button shows a new number while its model still holds the previous one.
    fn is_uncommitted(&self, trees: &TreeReader, window: &WindowRef, text: &str) -> Result<bool> {
        let Some((key, previous)) = &self.previous_number else { return Ok(false) };
        let shows_other_number = Quantity::parse(text).is_none_or(|shown| !is_same_number(shown.number, *previous));
        Ok(shows_other_number && trees.read_details(window, key)?.number == Some(*previous))
    }
}

impl Postcondition {
    pub fn for_state(node: &Node, state: NodeState, is_set: bool) -> Self {
        Self::Control(node.key.clone(), ControlCondition::State(state, is_set))
    }

    /// How long verification may keep failing, counted from the last change.
    pub fn compute_timeout(&self) -> Duration {
        Duration::from_millis(match self {
            // A busy browser processes a long run of keys well after it has received them.
            Self::Control(_, ControlCondition::Value(value)) => 2000 + 30 * value.text.chars().take(200).count() as u64,
            Self::Control(..) | Self::Order(_) => 2000,
            Self::Observed(_) => 0,
            Self::Document(_) => 200,
            // Apps save their state before their windows close.
            Self::Window { .. } | Self::AppClosed => 4000,
        })
    }

    /// How long it must hold before it counts as committed.
    pub fn get_hold_duration(&self) -> Duration {
        match self {
            Self::Control(_, ControlCondition::Value(value)) if value.may_autocomplete => COMPLETION_DELAY,
            Self::Control(_, ControlCondition::Value(value)) if value.is_in_page && value.kind == ValueKind::Number => {
                PAGE_UPDATE_DELAY
            }
            _ => Duration::ZERO,
        }
    }

    pub fn is_about_windows(&self) -> bool {
        matches!(self, Self::Window { .. } | Self::AppClosed)
    }

    /// `window` is the action's window as it was before the action.
    pub fn verify(&self, trees: &TreeReader, window: &WindowRef, after: &DesktopSnapshot) -> Result<Verification> {
        Ok(match self {
            Self::Window { previous, command } => verify_window(previous, after, *command),
            Self::AppClosed if after.list.iter().any(|other| other.is_same_app(window) && other.is_top_level()) => {
                explain_open_window(window, after)
            }
            Self::AppClosed => Verification::Passed("its windows are gone".into()),
            Self::Order(order) => order.verify(after),
            Self::Observed(verification) => verification.clone(),
            Self::Document(command) => {
                verify_document(trees, after.list.get(window.id()).as_ref().unwrap_or(window), command)?
            }
            Self::Control(key, condition) => match after.get(window.id()) {
                Some(snapshot) => condition.verify(trees, snapshot, key)?,
                None => create_gone_verification(),
            },
        })
    }
}

impl ControlCondition {
    /// Checks the node `key`, from `snapshot` if it is there and otherwise from the app.
    pub fn verify(&self, trees: &TreeReader, snapshot: &Arc<WindowSnapshot>, key: &NodeKey) -> Result<Verification> {
        let (window, index) = (&snapshot.window, snapshot.find_index(key));
        let NodeDetails { node, selection, .. } = match index.filter(|_| !matches!(self, Self::Selection(_))) {
            Some(index) => NodeDetails { node: snapshot.node(index).clone(), ..NodeDetails::default() },
            None => match trees.read_details(window, key) {
                Err(error) if error.code == ErrorCode::StaleRef => return Ok(create_gone_verification()),
                details => details?,
            },
        };
        let descendants = index.map_or(&[][..], |index| &snapshot.nodes()[snapshot.subtree(index)][1..]);
        let is_focused_editor = |part: &Node| part.role == Role::TextBox && part.is(NodeState::Focused);
        Ok(match self {
            // A cell is named after the text in its editor, which stays open if the app rejects that text.
            Self::Value(_) if node.role.is_item() && descendants.iter().any(is_focused_editor) => {
                Verification::Failed("its editor is still open, so the app has not accepted the value".into())
            }
            Self::Value(value) => value.verify(trees, window, &node)?,
            Self::Date(date) => date.verify(trees, window, &node)?,
            Self::File(name) => {
                // `a.txt` is not shown by `data.txt`.
                let shows_name = |text: &&String| {
                    let is_delimiter = |c: char| c.is_whitespace() || ":：,/\\\"".contains(c);
                    text.match_indices(name.as_str()).any(|(start, _)| {
                        let neighbors = [text[..start].chars().next_back(), text[start + name.len()..].chars().next()];
                        !name.is_empty() && neighbors.into_iter().flatten().all(is_delimiter)
                    })
                };
                match [Some(&node.name), node.value.as_ref()].into_iter().flatten().find(shows_name) {
                    Some(text) => Verification::Passed(describe_value(text)),
                    None => Verification::Inconclusive("the control does not show the file's name".into()),
                }
            }
            Self::Choice(names) => {
                // A page's drop-down shows the choice as its first text or its only item. Several items are its options.
                let is_item = |part: &&Node| part.role.is_item() || part.role == Role::MenuItem;
                let has_options = descendants.iter().filter(is_item).count() > 1;
                let parts = descendants.iter().take_while(|part| !(has_options && is_item(part)));
                let mut texts = parts.map(|part| part.value.as_ref().unwrap_or(&part.name));
                let shown = match node.value.as_ref().filter(|value| !value.is_empty()) {
                    Some(value) => vec![value],
                    None => [&node.name].into_iter().chain(texts.find(|text| !text.is_empty())).collect(),
                };
                let simplify = |text: &str| text.replace(|c: char| c.is_whitespace() || "_&".contains(c), "");
                let is_choice = |text: &&String| names.iter().any(|name| simplify(name) == simplify(text));
                match (shown.into_iter().find(is_choice), &node.value) {
                    (Some(actual), _) => Verification::Passed(describe_value(actual)),
                    (None, Some(actual)) => Verification::Failed(describe_mismatch(&names[0], actual)),
                    (None, None) => Verification::Inconclusive("the choice cannot be read back".into()),
                }
            }
            Self::State(state, is_set) => {
                let evidence = format!("it is {}{state}", if node.is(*state) { "" } else { "not " });
                Verification::from_bool(node.is(*state) == *is_set && !node.is(NodeState::Mixed), &evidence, &evidence)
            }
            Self::Selection(range) if selection.is_none() && !range.is_empty() && !window.focused => {
                Verification::Inconclusive("a window in the background does not show its selection".into())
            }
            Self::Selection(range) => Verification::from_bool(
                selection.as_ref().map_or(range.is_empty(), |selection| selection == range),
                format!("characters {range:?} are selected"),
                format!("expected the selection {range:?}, found {:?}", selection.unwrap_or_default()),
            ),
            Self::Focused => {
                match index.is_some_and(|index| ResolvedTarget::at_control(snapshot.clone(), index).has_focus()) {
                    false if !window.focused => {
                        Verification::Inconclusive("a window in the background does not show its focus".into())
                    }
                    holds => Verification::from_bool(holds, "it has the focus", "it does not have the focus"),
                }
            }
            Self::InView => {
                let is_visible = index.and_then(|index| snapshot.compute_visible_bounds(index)).is_some();
                Verification::from_bool(is_visible, "it is in view", "it is out of view")
            }
        })
    }
}

pub fn verify_document(trees: &TreeReader, window: &WindowRef, command: &DocumentCommand) -> Result<Verification> {
    Ok(match trees.open_document(window)?.map(|document| read_back(&document, command)).transpose()? {
        Some(ReadBack::Equal(evidence)) => Verification::Passed(evidence),
        Some(ReadBack::Inconclusive(evidence)) => Verification::Inconclusive(evidence),
        Some(ReadBack::Different(evidence)) => Verification::Failed(evidence),
        None => Verification::Inconclusive("the document is gone, so it could not be read back".into()),
    })
}

fn create_gone_verification() -> Verification {
    Verification::Inconclusive("the control is gone, so it could not be read back".into())
}

fn describe_value(actual: &str) -> String {
    format!("it reads {}", quote_truncated(actual, 60))
}

pub fn describe_mismatch(expected: &str, actual: &str) -> String {
    // Long texts are quoted from just before their first difference.
    let start = expected.chars().zip(actual.chars()).take_while(|(a, b)| a == b).count().saturating_sub(20);
    let [expected, actual] =
        [expected, actual].map(|text| quote_truncated(&text.chars().skip(start).take(81).collect::<String>(), 80));
    let from = if start > 0 { format!(" from character {start}") } else { String::new() };
    format!("expected {expected}{from}, found {actual}")
}

fn explain_open_window(window: &WindowRef, after: &DesktopSnapshot) -> Verification {
    match after
        .list
        .list_missing_from(&window.list)
        .iter()
        .any(|opened| opened.is_top_level() && opened.is_same_app(window))
    {
        true => Verification::Inconclusive("the app asks something first".into()),
        false => Verification::Failed("it is still open".into()),
    }
}

fn verify_window(previous: &WindowRef, after: &DesktopSnapshot, command: WindowCommand) -> Verification {
    let Some(window) = after.list.get(previous.id()) else {
        return match command {
            WindowCommand::Close | WindowCommand::Kill => Verification::Passed("it is gone".into()),
            _ => Verification::Inconclusive("the window closed".into()),
        };
    };
    let is_near = |a: (i32, i32), b: (i32, i32)| (a.0 - b.0).abs().max((a.1 - b.1).abs()) <= PLACEMENT_TOLERANCE;
    let holds = match command {
        WindowCommand::Activate => window.focused && !window.minimized,
        WindowCommand::Minimize => window.minimized,
        WindowCommand::Maximize => window.maximized && !window.minimized,
        WindowCommand::Restore => !window.minimized && (previous.minimized || !window.maximized),
        WindowCommand::Move(expected) => {
            window.position.is_some_and(|actual| is_near(actual.to_tuple(), expected.to_tuple()))
        }
        WindowCommand::Resize(expected) => is_near(window.size.to_tuple(), expected.to_tuple()),
        WindowCommand::Close | WindowCommand::Kill => return explain_open_window(previous, after),
    };
    let states = [(window.focused, "focused"), (window.minimized, "minimized"), (window.maximized, "maximized")];
    let mut words: Vec<String> = states.iter().filter(|(is_set, _)| *is_set).map(|(_, word)| (*word).into()).collect();
    words.extend(window.bounds().map(|bounds| format!("at {}", Bounds::from(bounds))));
    let evidence = format!("it is {}", words.join(", "));
    Verification::from_bool(holds, &evidence, format!("the request did not have that effect: {evidence}"))
}
