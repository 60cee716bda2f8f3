//! Writer and Impress.

use anyhow::ensure;

use super::include_fixture;
use crate::eval::Task;
use crate::eval::office_files::{OfficeFile, Slide, build_presentation};
use crate::eval::tasks::compare_lists;
use crate::json;
use crate::sample_documents::build_open_document;

const POLICY_FILE: &str = "policy.fodt";
/// A heading starts with one `#` for each level, and the cells of a table row are separated by tabs.
const POLICY: &str = include_fixture!("writer.txt");
const OBSOLETE_RULE: &str = "电子发票须打印两份，由经办人签字后交到财务部前台登记。";

fn build_policy() -> String {
    let format_row = |line: &&str| {
        let cells =
            line.split('\t').map(|text| format!("<table:table-cell><text:p>{text}</text:p></table:table-cell>"));
        format!("<table:table-row>{}</table:table-row>", String::from_iter(cells))
    };
    let format_block = |lines: &[&str]| match lines[0].split_once("# ") {
        Some((prefix, text)) => {
            let level = prefix.len() + 1;
            format!(r#"<text:h text:style-name="Heading {level}" text:outline-level="{level}">{text}</text:h>"#)
        }
        None if lines.len() == 1 => format!(r#"<text:p text:style-name="Text body">{}</text:p>"#, lines[0]),
        None => format!(
            r#"<table:table><table:table-column table:number-columns-repeated="3"/>{}</table:table>"#,
            String::from_iter(lines.iter().map(format_row))
        ),
    };
    let lines = Vec::from_iter(POLICY.lines());
    let blocks = lines.chunk_by(|line, next| line.contains('\t') && next.contains('\t'));
    build_open_document("text", &String::from_iter(blocks.map(format_block)))
}

pub const WRITER_TASK: Task = Task {
    id: "writer-revise-policy",
    instruction: "帮我修订打开的差旅管理办法：现在不收纸质的电子发票了，把要求打印的那一段删掉；\
                  上海的住宿费限额提高到 560 元；再在页脚加上页码。其他内容不要动，改完保存。",
    is_held_out: true,
    prepare: |workspace| workspace.open_office_file(POLICY_FILE, build_policy()),
    check: |workspace| {
        let content = workspace.read_file(POLICY_FILE)?;
        let file = OfficeFile::parse(&content)?;
        let expected = POLICY.replace("上海\t500", "上海\t560");
        let (headings, paragraphs): (Vec<_>, Vec<_>) = expected
            .split_terminator(['\n', '\t'])
            .filter(|&text| text != OBSOLETE_RULE)
            .partition(|text| text.starts_with('#'));
        compare_lists(&file.read_paragraphs(), &paragraphs)?;
        let headings = Vec::from_iter(headings.iter().map(|text| text.trim_start_matches(['#', ' '])));
        compare_lists(&file.read_headings(), &headings)?;
        ensure!(file.has_page_number_in_footer(), "no footer has a page number");
        Ok(())
    },
    solve: |workspace| {
        let steps = json!([
            {"action": "set_value", "name": "Table 1 B3", "value": "560"},
            {"action": "select_text", "role": "document", "text": OBSOLETE_RULE},
        ]);
        workspace.run_steps(POLICY_FILE, steps);
        workspace.press_keys(POLICY_FILE, "BackSpace BackSpace alt+i a r Return alt+i p Return ctrl+s");
    },
};

const DECK_FILE: &str = "proposal.fodp";
const NOTE: &str = "Ask who signs the contract.";

/// The title and the bullet points of each slide.
fn list_slides() -> Vec<Vec<&'static str>> {
    include_fixture!("impress.txt").split("\n\n").map(|slide| slide.lines().collect()).collect()
}

pub const IMPRESS_TASK: Task = Task {
    id: "impress-prepare-deck",
    instruction: "Get the open deck ready for the customer. The slide with the rollout schedule should come directly \
                  before the one with our price. Hide the slides that are marked as not for the customer, but keep \
                  them in the file. Put \"Ask who signs the contract.\" in the speaker notes of the last slide, and save.",
    is_held_out: true,
    prepare: |workspace| workspace.open_office_file(DECK_FILE, build_presentation(&list_slides())),
    check: |workspace| {
        let create_slide = |lines: Vec<&str>| Slide {
            is_hidden: lines.contains(&"Internal, not for the customer"),
            paragraphs: lines.into_iter().map(str::to_owned).collect(),
            notes: String::new(),
        };
        let mut expected = Vec::from_iter(list_slides().into_iter().map(create_slide));
        expected[6..=8].rotate_right(1);
        expected[10].notes = NOTE.to_owned();
        compare_lists(&OfficeFile::parse(&workspace.read_file(DECK_FILE)?)?.read_slides(), &expected)
    },
    solve: |workspace| {
        workspace.run_steps(DECK_FILE, json!([{"action": "set_value", "name": "Slide 11 notes", "value": NOTE}]));
        workspace.press_keys(DECK_FILE, "Home Next*3 alt+l h Next*6 alt+l h Prior alt+l v u alt+l v u ctrl+s");
    },
};
