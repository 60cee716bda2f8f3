//! Mousepad (GTK) and FeatherPad (Qt).

use super::check_lines;
use crate::eval::Task;
use crate::{json, real_apps};

fn create_settings(timeout: u32) -> Vec<String> {
    let create_line =
        |index| if index == 412 { format!("upload_timeout = {timeout}") } else { format!("option_{index} = 30") };
    (0..500).map(create_line).collect()
}

pub const TASKS: &[Task] = &[
    Task {
        id: "editor-save-as",
        instruction: "在打开的清单末尾加一行“牛奶 2 盒”，然后在同一个目录里另存为 购物.txt，原文件不要改。",
        is_held_out: false,
        prepare: |workspace| workspace.open_text_file("list.txt", "苹果 6 个\n"),
        check: |workspace| {
            check_lines(workspace, "购物.txt", &["苹果 6 个", "牛奶 2 盒"])?;
            check_lines(workspace, "list.txt", &["苹果 6 个"])
        },
        solve: |workspace| {
            let set_text = json!({"action": "set_value", "role": "textbox", "value": "苹果 6 个\n牛奶 2 盒"});
            workspace.run_steps("list.txt", json!([set_text, {"action": "menu", "value": "File > Save As"}]));
            let set_name = json!({"action": "set_value", "role": "textbox", "name": "Name", "value": "购物.txt"});
            workspace.run_steps("Save As", json!([set_name, {"action": "click", "role": "button", "name": "Save"}]));
        },
    },
    Task {
        id: "editor-change-setting",
        instruction: "In the open settings file, change upload_timeout to 120, and save.",
        is_held_out: false,
        prepare: |workspace| {
            let path = workspace.env.write_file("server.conf", create_settings(30).join("\n"));
            workspace.open_app(real_apps::create_featherpad_command(&workspace.env).arg(path), "server.conf");
        },
        check: |workspace| check_lines(workspace, "server.conf", &create_settings(120)),
        solve: |workspace| {
            let text = create_settings(120).join("\n");
            workspace.edit_and_save(
                "server.conf",
                json!([{"action": "set_value", "role": "textbox", "index": 0, "value": text}]),
            );
        },
    },
];
