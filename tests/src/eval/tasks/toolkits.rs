//! A Swing app, and a Tk app, which has no accessibility tree.

use super::compare_lists;
use crate::eval::{Task, Workspace};
use crate::{FixtureApp, json};

fn open_swing_app(workspace: &mut Workspace) {
    let source = include_str!("../../../fixtures/eval/Warehouse.java");
    workspace.attach_fixture(FixtureApp::start_swing(&workspace.env, "Warehouse", source), "Warehouse");
}

fn open_tk_app(workspace: &mut Workspace) {
    workspace.attach_fixture(FixtureApp::start_script(&workspace.env, "eval/visitors.py", &[]), "Visitors");
}

pub const TASKS: &[Task] = &[
    Task {
        id: "swing-record-movement",
        instruction: "In the Warehouse app, record that 25 units of the article Cable ties went to the site Depot.",
        is_held_out: false,
        prepare: open_swing_app,
        check: |workspace| compare_lists(&workspace.list_saved_records(), &["Cable ties,25,Depot"]),
        solve: |workspace| {
            workspace.type_text("Warehouse", "Cable ties\t");
            workspace.press_keys("Warehouse", "ctrl+a 2 5 Tab d Tab space");
        },
    },
    Task {
        id: "tk-register-visitor",
        instruction: "在 Visitors 程序里登记一位访客：公司 Harbor Tools，房间 305，需要停车位（Parking）。",
        is_held_out: false,
        prepare: open_tk_app,
        check: |workspace| compare_lists(&workspace.list_saved_records(), &[json!(["Harbor Tools", "305", true])]),
        solve: |workspace| workspace.type_text("Visitors", "\tHarbor Tools\t305\t \t "),
    },
];
