//! LibreOffice Writer.

use anyhow::{Result, ensure};

use super::compare_lists;
use crate::eval::office_files::{OfficeFile, build_text_document};
use crate::eval::{Task, Workspace};
use crate::json;

const FILE: &str = "report.fodt";

fn open_paragraphs(workspace: &mut Workspace, paragraphs: &[String]) {
    workspace.open_office_file(FILE, build_text_document(paragraphs));
}

fn check_paragraphs(workspace: &Workspace, expected: &[String]) -> Result<()> {
    compare_lists(&OfficeFile::parse(&workspace.read_file(FILE)?)?.read_paragraphs(), expected)
}

/// About 30 pages, with two paragraphs that the tasks refer to.
fn create_report() -> Vec<String> {
    let filler =
        "The inspection covered the pumps, the valves and the control room, and found them in order. ".repeat(7);
    let create_paragraph = |number| match number {
        90 => "Remaining risks".to_owned(),
        188 => "Staff must report any loss of pressure without delay to the duty engineer.".to_owned(),
        _ => format!("Section {number}. {}", filler.trim_end()),
    };
    (0..200).map(create_paragraph).collect()
}

fn create_contract(party: &str) -> Vec<String> {
    let create_clause = |number| match number % 25 {
        3 => format!("第{number}条　{party}应在收到货物后十日内付款。"),
        _ => format!("第{number}条　双方应遵守本合同的约定，并对交易内容保密。"),
    };
    (1..=120).map(create_clause).collect()
}

pub const TASKS: &[Task] = &[
    Task {
        id: "writer-bold-phrase",
        instruction: "In the open document, make the words \"without delay\" bold, and save.",
        is_held_out: false,
        prepare: |workspace| open_paragraphs(workspace, &create_report()),
        check: |workspace| {
            compare_lists(&OfficeFile::parse(&workspace.read_file(FILE)?)?.read_bold_text(), &["without delay"])?;
            check_paragraphs(workspace, &create_report())
        },
        solve: |workspace| {
            let select = json!({"action": "select_text", "role": "document", "text": "without delay"});
            workspace.run_steps(FILE, json!([select]));
            workspace.press_keys(FILE, "ctrl+b ctrl+s");
        },
    },
    Task {
        id: "writer-replace-name",
        instruction: "把打开的合同里所有的“华东贸易公司”改成“华南物流公司”，然后保存。",
        is_held_out: false,
        prepare: |workspace| open_paragraphs(workspace, &create_contract("华东贸易公司")),
        check: |workspace| check_paragraphs(workspace, &create_contract("华南物流公司")),
        solve: |workspace| {
            workspace.press_keys(FILE, "ctrl+h");
            let steps = json!([
                {"action": "set_value", "role": "textbox", "name": "Find", "value": "华东贸易公司"},
                {"action": "set_value", "role": "textbox", "name": "Replace", "value": "华南物流公司"},
                {"action": "click", "role": "button", "name": "Replace All"},
            ]);
            workspace.run_steps("Find and Replace", steps);
            workspace.press_keys(FILE, "ctrl+s");
        },
    },
    Task {
        id: "writer-apply-heading",
        instruction: "In the open document, give the line \"Remaining risks\" the style Heading 1, and save.",
        is_held_out: false,
        prepare: |workspace| open_paragraphs(workspace, &create_report()),
        check: |workspace| {
            let mut expected = create_report();
            compare_lists(&OfficeFile::parse(&workspace.read_file(FILE)?)?.read_headings(), &[expected.remove(90)])?;
            check_paragraphs(workspace, &expected)
        },
        solve: |workspace| {
            let select = json!({"action": "select_text", "role": "document", "text": "Remaining risks"});
            workspace.run_steps(FILE, json!([select]));
            workspace.press_keys(FILE, "ctrl+1 ctrl+s");
        },
    },
    Task {
        id: "writer-export-pdf",
        instruction: "Export the open document as summary.pdf, in the directory of the document.",
        is_held_out: false,
        prepare: |workspace| open_paragraphs(workspace, &create_report()[..10]),
        check: |workspace| {
            let content = std::fs::read(workspace.env.get_path("summary.pdf"))?;
            ensure!(content.starts_with(b"%PDF-"), "summary.pdf is not a PDF file");
            Ok(())
        },
        solve: |workspace| {
            workspace.run_steps(FILE, json!([{"action": "click", "role": "button", "name": "PDF"}]));
            workspace.press_keys("Export", "ctrl+a");
            workspace.type_text("Export", &format!("{}\n", workspace.env.get_path("summary.pdf").display()));
        },
    },
];
