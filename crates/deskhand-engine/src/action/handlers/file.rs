//! File inputs and file choosers: the path is entered in the chooser, which is then confirmed.

use std::path::Path;
use std::time::Duration;

use deskhand_core::text::{normalize_for_matching, quote_truncated};
use deskhand_core::{ErrorCode, NamedKey, NativeAction, Node, NodeState, Result, Role, TextInputMode, WindowKind};
use deskhand_policy::Operation;

use crate::action::executor::ActionExecutor;
use crate::action::postcondition::{ControlCondition, Postcondition};
use crate::action::settle::{POPUP_TIMEOUT, REACTION_TIMEOUT, SettleOptions};
use crate::api::create_argument_error;
use crate::desktop::WindowRef;
use crate::locator::ResolvedTarget;
use crate::recognition::find_opaque_regions;
use crate::tree::describe_node;

/// A chooser may be another process, which has to start first.
const CHOOSER_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_CONFIRMATIONS: usize = 2;
const ACCEPT_LABELS: &str = "open save select upload ok 打开 保存 选择 上传 開啟 儲存 開く 열기 저장 öffnen speichern ouvrir \
    enregistrer abrir guardar salvar apri salva openen opslaan otwórz zapisz открыть сохранить aç kaydet";

/// The button that `target` is, labels or wraps.
pub fn find_file_button(target: &ResolvedTarget) -> Option<ResolvedTarget> {
    let (snapshot, index) = (&target.snapshot, target.index?);
    let button = match target.node()?.role {
        Role::Button => index,
        _ if target.accessible_node().is_none() => return None,
        Role::Group => snapshot.find_wrapped_control(index)?,
        Role::Text => snapshot.find_wrapped_control(snapshot.parent(index)?).unwrap_or(index + 1),
        _ => return None,
    };
    (snapshot.nodes().get(button)?.role == Role::Button).then(|| ResolvedTarget::at_control(snapshot.clone(), button))
}

/// Whether `target` denotes a dialog as a whole, or its list of files. A list that has `path` as an item is none.
pub fn is_chooser(target: &ResolvedTarget, path: &str) -> bool {
    let is_container = |role| match role {
        Role::List => {
            target.snapshot.nodes().iter().any(has_accept_label)
                && target.snapshot.nodes().iter().all(|node| node.name != path)
        }
        _ => matches!(role, Role::Dialog | Role::Window | Role::Table | Role::Tree),
    };
    target.window().kind == WindowKind::Dialog && target.node().is_some_and(|node| is_container(node.role))
}

impl ActionExecutor<'_> {
    /// Presses `button`, and chooses `path` in the dialog that it opens.
    pub(super) fn set_file_input(&mut self, button: &mut ResolvedTarget, path: &str) -> Result<SettleOptions> {
        check_path(path)?;
        let (node, window) = (super::require_node(button)?, button.window().clone());
        let file_name = Path::new(path).file_name().unwrap_or_default().to_string_lossy();
        let postcondition = Postcondition::Control(node.key.clone(), ControlCondition::File(file_name.into()));
        let options = SettleOptions::for_postcondition((!node.is_visual()).then_some(postcondition));
        if self.try_native_attachment(button, Path::new(path))? {
            return Ok(options);
        }
        self.press_control(button)?;
        let find_dialog = || {
            let opened = self.windows.list_windows(&window.list.connection)?.list_missing_from(&window.list);
            Ok(opened.into_iter().find(|other| {
                other.is_top_level()
                    && (other.is_same_app(&window) || other.find_owner().is_some_and(|owner| owner.id() == window.id()))
            }))
        };
        let dialog = self.call.deadline().poll_until(CHOOSER_TIMEOUT, find_dialog)?.ok_or_else(|| {
            ErrorCode::VerifyFailed.error(format!("{} was pressed, and opened no file chooser", describe_node(&node)))
        })?;
        self.choose_file(&dialog, path)?;
        Ok(options)
    }

    /// Attaches the file at `path` without a chooser. `false` means that nothing was sent.
    fn try_native_attachment(&mut self, button: &mut ResolvedTarget, path: &Path) -> Result<bool> {
        let action = NativeAction::AttachFile(path.into());
        if !path.is_file() || !self.is_available_natively(button, &action) {
            return Ok(false);
        }
        // A frame such as `about:srcdoc` has no host, and belongs to the site of the page that contains it.
        let ancestors = button.index.into_iter().flat_map(|index| button.snapshot.ancestors(index));
        let urls: Vec<String> = ancestors.filter_map(|index| button.snapshot.node(index).url.clone()).collect();
        let url = urls.iter().find(|url| url.contains("://")).or(urls.last()).map_or("", String::as_str);
        self.try_native_action(button, Operation::AttachFile { path, url }, action)
    }

    pub(super) fn choose_file(&mut self, dialog: &WindowRef, path: &str) -> Result<SettleOptions> {
        check_path(path)?;
        self.windows.check_reachable(dialog)?;
        let mut field = match self.wait_for_path_field(dialog)? {
            field if field.is_specific() => field,
            mut window => {
                // GTK shows its location field on this chord.
                self.press_chord(&mut window, &"ctrl+l".parse()?)?;
                self.wait_for_path_field(dialog)?
            }
        };
        if field.is_specific() {
            self.replace_text(&mut field, path)?;
        } else if find_opaque_regions(&field.snapshot).is_empty()
            && !field.snapshot.nodes().iter().any(Node::accepts_text)
        {
            // It may be a question, whose OK must not be pressed.
            let message = format!("{} has no field for a path, so it is not a file chooser", dialog.id());
            return Err(ErrorCode::NotEditable.error(message).with_hint("Observe it."));
        } else {
            self.select_line(&mut field)?;
            self.send_text(&field, path, TextInputMode::Unicode, false)?;
            self.press_chord(&mut field, &NamedKey::Delete.into())?;
        }
        // A chooser enables its default button once it has looked the path up.
        self.follow_focus(&mut field, REACTION_TIMEOUT)?;
        // A browser makes Cancel the default button, and GTK ignores a confirmation while it still looks the path up.
        for _ in 0..MAX_CONFIRMATIONS {
            let window = ResolvedTarget::at_window(self.reader.reread_visible(dialog)?);
            match find_accept_button(&window) {
                Some(mut button) => self.press_control(&mut button)?,
                None => self.press_chord(&mut field, &NamedKey::Return.into())?,
            }
            // An app may ask something first, such as whether to replace the file.
            let has_reacted = || {
                let list = self.windows.list_windows(&dialog.list.connection)?;
                let asks = list.list_missing_from(&window.window().list).iter().any(WindowRef::is_top_level);
                Ok((asks || list.get(dialog.id()).is_none()).then_some(()))
            };
            if self.call.deadline().poll_until(POPUP_TIMEOUT, has_reacted)?.is_some() {
                return Ok(SettleOptions::for_command(None));
            }
        }
        let message = format!("the file chooser {} did not accept the path, and is still open", dialog.id());
        Err(ErrorCode::VerifyFailed.error(message).with_hint("Check that the file exists and is of a listed type."))
    }

    /// The focused text box of `dialog`, or else the window.
    fn wait_for_path_field(&self, dialog: &WindowRef) -> Result<ResolvedTarget> {
        let mut snapshot = self.reader.reread_visible(dialog)?;
        let index = self.call.deadline().poll_until(REACTION_TIMEOUT, || {
            snapshot = self.reader.reread_visible(dialog)?;
            Ok(snapshot.tree.find_focused_index().filter(|&index| snapshot.node(index).accepts_text()))
        })?;
        Ok(ResolvedTarget { index, ..ResolvedTarget::at_window(snapshot) })
    }
}

fn has_accept_label(node: &Node) -> bool {
    node.role == Role::Button && ACCEPT_LABELS.split(' ').any(|label| label == normalize_for_matching(&node.name))
}

/// The enabled button that confirms `dialog`. The arrow of a combo box may be named "Open" too.
fn find_accept_button(dialog: &ResolvedTarget) -> Option<ResolvedTarget> {
    let snapshot = &dialog.snapshot;
    let is_accept_button = |&index: &usize| {
        has_accept_label(snapshot.node(index))
            && !snapshot.node(index).is(NodeState::Disabled)
            && snapshot
                .ancestors(index)
                .all(|ancestor| !matches!(snapshot.node(ancestor).role, Role::ComboBox | Role::Button))
    };
    Some(ResolvedTarget::at_control(snapshot.clone(), (0..snapshot.nodes().len()).rfind(is_accept_button)?))
}

/// A new file may be chosen for saving, so only its directory has to exist.
fn check_path(path: &str) -> Result<()> {
    match Path::new(path).parent().is_some_and(Path::is_dir) && !path.contains(['\n', '\t']) {
        true => Ok(()),
        false => Err(create_argument_error(format!(
            "`value` names no file in an existing directory: {}",
            quote_truncated(path, 200)
        ))),
    }
}
