//! Thunderbird.

use anyhow::ensure;

use crate::eval::{Task, Workspace};
use crate::{json, real_apps};

fn format_message(number: usize) -> String {
    let (subject, body) = match number {
        11 => ("Your booking in Lisbon".to_owned(), "The booking reference is QX7-2291."),
        _ => (format!("Weekly digest {number}"), "Nothing to report."),
    };
    format!(
        "From - Mon Jan 04 09:00:00 2027\nFrom: sender{number}@example.test\nTo: user@example.test\nSubject: {subject}\n\
         Date: Mon, 4 Jan 2027 09:{number:02}:00 +0000\nMessage-ID: <{number}@example.test>\n\n{body}\n\n"
    )
}

fn open_mailbox(workspace: &mut Workspace) {
    let mbox = String::from_iter((1..=40).map(format_message));
    workspace.open_app(&mut real_apps::create_inbox_command(&workspace.env, &mbox), "Inbox");
}

pub const TASKS: &[Task] = &[
    Task {
        id: "mail-save-draft",
        instruction: "在 Thunderbird 里写一封给 sales@example.test 的邮件，主题是“报价”，正文是 Please send the price list. \
                      只存为草稿，不要发送。",
        is_held_out: false,
        prepare: open_mailbox,
        check: |workspace| {
            let drafts = workspace.read_file("thunderbird/Mail/localhost/Drafts")?;
            for expected in ["To: sales@example.test", "Subject: =?UTF-8?B?5oql5Lu3?=", "Please send the price list."] {
                ensure!(drafts.contains(expected), "no draft contains {expected:?}");
            }
            Ok(())
        },
        solve: |workspace| {
            workspace.press_keys("Inbox", "ctrl+n");
            workspace.wait_for_element("Write", "Subject");
            let steps = json!([
                {"action": "set_value", "role": "textbox", "name": "To", "value": "sales@example.test"},
                {"action": "set_value", "role": "textbox", "name": "Subject", "value": "报价"},
                {"action": "key", "key": "Tab"},
                {"action": "type", "text": "Please send the price list."},
            ]);
            workspace.edit_and_save("Write", steps);
        },
    },
    Task {
        id: "mail-find-reference",
        instruction: "Find the reference of my Lisbon booking in Thunderbird's inbox. Write only the reference in the \
                      open file booking.txt, and save that.",
        is_held_out: false,
        prepare: |workspace| {
            open_mailbox(workspace);
            workspace.open_text_file("booking.txt", "");
        },
        check: |workspace| super::check_lines(workspace, "booking.txt", &["QX7-2291"]),
        solve: |workspace| {
            workspace.type_text("booking.txt", "QX7-2291");
            workspace.press_keys("booking.txt", "ctrl+s");
        },
    },
];
