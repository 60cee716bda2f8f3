//! LibreOffice Impress.

use anyhow::Result;

use super::compare_lists;
use crate::eval::office_files::{OfficeFile, build_presentation};
use crate::eval::{Task, Workspace};
use crate::json;

const FILE: &str = "talk.fodp";

fn open_presentation(workspace: &mut Workspace) {
    let slides = ["Welcome", "Results", "Draft title", "Questions"].map(|title| vec![title]);
    workspace.open_office_file(FILE, build_presentation(&slides));
}

fn check_titles(workspace: &Workspace, expected: &[&str]) -> Result<()> {
    compare_lists(&OfficeFile::parse(&workspace.read_file(FILE)?)?.read_paragraphs(), expected)
}

pub const TASKS: &[Task] = &[
    Task {
        id: "impress-set-title",
        instruction: "把打开的演示文稿第三页的标题改成“明年计划”，然后保存。",
        is_held_out: false,
        prepare: open_presentation,
        check: |workspace| check_titles(workspace, &["Welcome", "Results", "明年计划", "Questions"]),
        solve: |workspace| {
            workspace
                .edit_and_save(FILE, json!([{"action": "set_value", "name": "Slide 3 title", "value": "明年计划"}]));
        },
    },
    Task {
        id: "impress-delete-slide",
        instruction: "Delete the slide titled Results from the open presentation, and save.",
        is_held_out: false,
        prepare: open_presentation,
        check: |workspace| check_titles(workspace, &["Welcome", "Draft title", "Questions"]),
        solve: |workspace| workspace.press_keys(FILE, "Next alt+l d ctrl+s"),
    },
];
