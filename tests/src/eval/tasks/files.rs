//! The Thunar file manager.

use crate::eval::{Task, Workspace};
use crate::json;

const DIRECTORY: &str = "Projects";

fn open_directory(workspace: &mut Workspace) {
    for file_name in ["agenda.txt", "budget.txt", "draft.txt", "old/notes.txt"] {
        workspace.env.write_file(&format!("{DIRECTORY}/{file_name}"), file_name);
    }
    let mut command = workspace.env.create_command("thunar");
    workspace.open_app(command.arg(workspace.env.get_path(DIRECTORY)), DIRECTORY);
}

pub const TASKS: &[Task] = &[
    Task {
        id: "files-rename",
        instruction: "在文件管理器里把 draft.txt 改名为 会议纪要.txt。",
        is_held_out: false,
        prepare: open_directory,
        check: |workspace| workspace.check_entries(DIRECTORY, &["agenda.txt", "budget.txt", "old", "会议纪要.txt"]),
        solve: |workspace| {
            workspace.press_keys(DIRECTORY, "End F2");
            let set_name = json!({"action": "set_value", "role": "textbox", "value": "会议纪要.txt"});
            workspace.run_steps("Rename", json!([set_name, {"action": "click", "role": "button", "name": "Rename"}]));
        },
    },
    Task {
        id: "files-move",
        instruction: "In the file manager, move budget.txt into the directory old.",
        is_held_out: false,
        prepare: open_directory,
        check: |workspace| {
            workspace.check_entries(&format!("{DIRECTORY}/old"), &["budget.txt", "notes.txt"])?;
            workspace.check_entries(DIRECTORY, &["agenda.txt", "draft.txt", "old"])
        },
        solve: |workspace| {
            workspace.press_keys(DIRECTORY, "Home Right*2 ctrl+x Home Return");
            workspace.press_keys("old - ", "ctrl+v");
        },
    },
];
