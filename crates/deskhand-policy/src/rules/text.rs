//! Text that is typed, set, copied or pasted.

use deskhand_core::text::truncate_chars;
use deskhand_core::{ClipboardContent, Error, ErrorCode, NodeState, Result};

use super::cell_write::evaluate_typed_formulas;
use super::content_loss::{Edit, evaluate_edit};
use super::key::{check_address_bar, evaluate_text_as_keys};
use crate::desktop_reader::ignore_absent;
use crate::evaluator::Evaluator;
use crate::finding::RiskKind;
use crate::matching::name::{get_file_name, has_file_extension};
use crate::target_context::is_push_command;
use crate::{Operation, TargetContext, contains_credential, find_personal_number};

/// The warning for text that is entered in a window with a password field.
pub const SIGN_IN_WARNING: &str = "This looks like a sign-in page; the user enters the password.";
/// It no longer holds once the text has been read back from its target.
pub const UNKNOWN_FOCUS_WARNING: &str = "No focused control could be identified; check where the text went.";

fn create_secret_error() -> Error {
    ErrorCode::SecretText
        .error("the text looks like a password or key")
        .with_hint("Ask the user to enter it themselves.")
}

/// Evaluates `text` independently of its target.
pub fn evaluate_text_content(evaluator: &mut Evaluator, text: &str) -> Result<()> {
    if evaluator.policy.config.policy.refuse_secrets && contains_credential(text) {
        return Err(create_secret_error());
    }
    if let Some(suffix) = find_personal_number(text) {
        evaluator.add_finding(RiskKind::EnterNumber(suffix));
    }
    Ok(())
}

/// Evaluates `text` together with the control that receives it.
pub fn evaluate_text_target(evaluator: &mut Evaluator, context: TargetContext, text: &str) -> Result<()> {
    if context.targets.is_empty() {
        evaluator.warnings.push(UNKNOWN_FOCUS_WARNING.into());
    }
    if context.visible_indices().any(|index| context.node(index).is(NodeState::Password)) {
        evaluator.warnings.push(SIGN_IN_WARNING.into());
    }
    for &index in context.targets.iter().filter(|&&index| context.node(index).accepts_text()) {
        check_address_bar(evaluator, context, index, text)?;
        // A secret may be entered over several calls.
        let last_line =
            context.node(index).value.as_deref().unwrap_or_default().rsplit('\n').next().unwrap_or_default();
        if !contains_credential(last_line) && find_personal_number(last_line).is_none() {
            evaluate_text_content(evaluator, &format!("{last_line}{}", truncate_chars(text, 200)))?;
        }
    }
    evaluate_typed_formulas(evaluator, context, text);
    evaluate_text_as_keys(evaluator, context, text)
}

pub fn evaluate_paste(evaluator: &mut Evaluator, context: TargetContext) -> Result<()> {
    let text = match ignore_absent(evaluator.request.desktop.read_clipboard(evaluator.deadline))? {
        Some(ClipboardContent::Text(text)) if evaluator.policy.redact_text(&text) == text => text,
        Some(ClipboardContent::Text(_) | ClipboardContent::Concealed) => {
            return Err(ErrorCode::SecretText
                .error("the clipboard holds a password, or a password manager's concealed entry")
                .with_hint("Ask the user to paste it themselves."));
        }
        _ => String::new(),
    };
    evaluate_typed_formulas(evaluator, context, &text);
    evaluate_edit(evaluator, context, Edit::Paste(&text))
}

/// Requires approval for input to an editor that shows Deskhand's settings, and for entering their path.
pub fn evaluate_settings_edit(evaluator: &mut Evaluator, context: TargetContext) {
    let operation = evaluator.request.operation;
    let may_edit = match operation {
        Operation::Text(_) | Operation::SetValue(_) | Operation::Key(_) => true,
        Operation::Activate | Operation::MultiClick => context.target_nodes().any(is_push_command),
        _ => false,
    };
    if !may_edit {
        return;
    }
    let title = context.find_content_window().title.to_lowercase();
    let entered_line = operation.entered_text().filter(|text| !text.trim_end().contains('\n'));
    let entered_line = entered_line.map(str::to_lowercase).unwrap_or_default();
    let names_protected_path = evaluator.policy.protected_paths.iter().any(|path| {
        let path = path.to_string_lossy().to_lowercase();
        let file_name = get_file_name(&path);
        let mut title_words = title.split(|c: char| c.is_whitespace() || "/\\*[]()".contains(c));
        (has_file_extension(file_name) && title_words.any(|word| word == file_name))
            || title.contains(&path)
            || entered_line.trim_start_matches('"').starts_with(&path)
    });
    if names_protected_path {
        evaluator.add_finding(RiskKind::EditSettings);
    }
}
