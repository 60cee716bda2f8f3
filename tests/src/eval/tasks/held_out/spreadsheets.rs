//! Calc, alone and with Evince.

use anyhow::ensure;

use super::{include_fixture, parse_rows};
use crate::eval::Task;
use crate::eval::office_files::{OfficeFile, Rows};
use crate::eval::tasks::pdf::open_pdf;
use crate::eval::tasks::spreadsheets::{FILE, check_sheet, open_sheets, write_block};

/// Formats `rows` as a block of `row_count` by `column_count` cells, padded with empty ones.
fn format_block(rows: &[Vec<String>], row_count: usize, column_count: usize) -> String {
    let get_cell = |row: usize, column: usize| rows.get(row)?.get(column).cloned();
    let format_row =
        |row| Vec::from_iter((0..column_count).map(|column| get_cell(row, column).unwrap_or_default())).join("\t");
    Vec::from_iter((0..row_count).map(format_row)).join("\n")
}

fn create_requests() -> Rows {
    parse_rows(include_fixture!("calc.tsv"))
}

fn create_sorted_requests() -> Rows {
    let mut rows = create_requests();
    rows.retain(|row| row[5] != "Withdrawn");
    let get_amount = |row: &[String]| row[4].parse::<f64>().unwrap();
    rows[1..].sort_by(|left, right| left[2].cmp(&right[2]).then(get_amount(right).total_cmp(&get_amount(left))));
    rows
}

pub const CALC_TASK: Task = Task {
    id: "calc-tidy-requests",
    instruction: "Tidy up the open list of purchase requests for Monday's meeting. Remove the requests that were \
                  withdrawn, sort the rest by department from A to Z and within a department from the largest amount \
                  to the smallest, and make the header row stay in view when I scroll. Then save.",
    is_held_out: true,
    prepare: |workspace| open_sheets(workspace, &[("Requests", create_requests())]),
    check: |workspace| {
        check_sheet(workspace, "Requests", &create_sorted_requests())?;
        let content = workspace.read_file(FILE)?;
        let file = OfficeFile::parse(&content)?;
        let split = ["VerticalSplitMode", "VerticalSplitPosition"].map(|name| file.read_view_setting(name));
        // Mode 2 is a frozen split.
        ensure!(split == [Some("2"), Some("1")], "the header row is not frozen: the split is {split:?}");
        Ok(())
    },
    solve: |workspace| {
        workspace.press_keys(FILE, "Down alt+v r");
        write_block(workspace, "A1", &format_block(&create_sorted_requests(), create_requests().len(), 6));
    },
};

fn create_updated_purchases() -> Rows {
    let prices =
        [("NF-4187", "146.5"), ("NF-4340", "125.5"), ("NF-4513", "144"), ("NF-4717", "98.5"), ("NF-4903", "54.5")];
    let mut rows = parse_rows(include_fixture!("pdf.tsv"));
    for row in &mut rows {
        if let Some((_, price)) = prices.iter().find(|(code, _)| row[0] == *code) {
            row[4] = (*price).to_owned();
        } else if row[0] == "NF-4807" {
            row.push("停产".to_owned());
        }
    }
    rows
}

pub const PDF_TASK: Task = Task {
    id: "pdf-update-prices",
    instruction: "供应商 Northfield 发来了今年的价目表，就是打开的那份 PDF。请按它更新采购清单里这家供应商的单价；\
                  已经停产的货品不改单价，在备注里写“停产”。改完保存。",
    is_held_out: true,
    prepare: |workspace| {
        let pages = include_fixture!("pdf.txt").split("---\n").map(|page| page.lines().map(str::to_owned).collect());
        open_pdf(workspace, "price-list.pdf", &Vec::from_iter(pages));
        open_sheets(workspace, &[("采购清单", parse_rows(include_fixture!("pdf.tsv")))]);
    },
    check: |workspace| check_sheet(workspace, "采购清单", &create_updated_purchases()),
    solve: |workspace| {
        let rows = create_updated_purchases();
        write_block(workspace, "A1", &format_block(&rows, rows.len(), 6));
    },
};
