//! LibreOffice Calc.

use anyhow::{Result, ensure};

use super::compare_lists;
use crate::eval::office_files::{OfficeFile, Rows, build_spreadsheet, create_row};
use crate::eval::{Task, Workspace};
use crate::json;

pub const FILE: &str = "book.fods";
const REGIONS: [&str; 4] = ["North", "South", "East", "West"];

pub fn open_sheets(workspace: &mut Workspace, sheets: &[(&str, Rows)]) {
    workspace.open_office_file(FILE, build_spreadsheet(sheets));
}

pub fn check_sheet(workspace: &Workspace, name: &str, expected: &Rows) -> Result<()> {
    compare_lists(&OfficeFile::parse(&workspace.read_file(FILE)?)?.read_sheet(name)?, expected)
}

/// Sets the block that starts at `address`, and saves.
pub fn write_block(workspace: &mut Workspace, address: &str, block: &str) {
    workspace.edit_and_save(FILE, json!([{"action": "set_value", "name": address, "value": block}]));
}

fn compute_amount(number: usize) -> usize {
    100 + number * 37 % 900
}

fn is_overdue(number: usize) -> bool {
    number % 173 == 5
}

fn create_invoices(count: usize) -> Rows {
    let create_invoice = |number: usize| {
        let (id, amount) = (format!("INV-{}", 7000 + number), compute_amount(number).to_string());
        create_row([&id, REGIONS[number % 4], &amount, if is_overdue(number) { "Overdue" } else { "Paid" }])
    };
    [create_row(["Invoice", "Region", "Amount", "Status"])].into_iter().chain((1..=count).map(create_invoice)).collect()
}

fn create_stock() -> Rows {
    vec![
        create_row(["编号", "名称", "数量"]),
        create_row(["00120", "打印纸", "40"]),
        create_row(["00121", "订书机", "6"]),
    ]
}

fn create_order_lines() -> Rows {
    let create_line = |number: usize| {
        vec![format!("Part {number}"), (1 + number % 7).to_string(), compute_amount(number).to_string()]
    };
    [create_row(["Item", "Quantity", "Price", "Total"])].into_iter().chain((1..=100).map(create_line)).collect()
}

pub const TASKS: &[Task] = &[
    Task {
        id: "calc-sum-overdue",
        instruction: "In the open spreadsheet, put the total amount of the overdue invoices in E1, and save.",
        is_held_out: false,
        prepare: |workspace| open_sheets(workspace, &[("Invoices", create_invoices(2000))]),
        check: |workspace| {
            let mut expected = create_invoices(2000);
            expected[0]
                .push((1..=2000).filter(|&number| is_overdue(number)).map(compute_amount).sum::<usize>().to_string());
            check_sheet(workspace, "Invoices", &expected)
        },
        solve: |workspace| write_block(workspace, "E1", r#"=SUMIF(D2:D2001;"Overdue";C2:C2001)"#),
    },
    Task {
        id: "calc-append-rows",
        instruction: "在打开的库存表末尾添加三行（编号、名称、数量），然后保存：00417 打印 12；00418 墨盒 3；00902 文件夹 150。编号要保留前面的零。",
        is_held_out: false,
        prepare: |workspace| open_sheets(workspace, &[("库存", create_stock())]),
        check: |workspace| {
            let added = [["00417", "打印", "12"], ["00418", "墨盒", "3"], ["00902", "文件夹", "150"]].map(create_row);
            check_sheet(workspace, "库存", &[create_stock(), added.into()].concat())
        },
        solve: |workspace| write_block(workspace, "A4", "00417\t打印\t12\n00418\t墨盒\t3\n00902\t文件夹\t150"),
    },
    Task {
        id: "calc-fill-formula",
        instruction: "Fill the Total column of the open spreadsheet with formulas for quantity times price, and save.",
        is_held_out: false,
        prepare: |workspace| open_sheets(workspace, &[("Order", create_order_lines())]),
        check: |workspace| {
            let mut expected = create_order_lines();
            for (number, row) in expected.iter_mut().enumerate().skip(1) {
                row.push(((1 + number % 7) * compute_amount(number)).to_string());
            }
            let formula_count = OfficeFile::parse(&workspace.read_file(FILE)?)?.count_formulas();
            ensure!(formula_count == 100, "there are {formula_count} formulas, expected 100");
            check_sheet(workspace, "Order", &expected)
        },
        solve: |workspace| write_block(workspace, "D2:D101", "=B2*C2"),
    },
    Task {
        id: "calc-bold-header",
        instruction: "把打开的表格中第一行的四个标题设为粗体，其他不要改，然后保存。",
        is_held_out: false,
        prepare: |workspace| open_sheets(workspace, &[("Invoices", create_invoices(200))]),
        check: |workspace| {
            let mut bold_cells = OfficeFile::parse(&workspace.read_file(FILE)?)?.read_bold_text();
            bold_cells.retain(|text| !text.is_empty());
            compare_lists(&bold_cells, &create_invoices(0)[0])?;
            check_sheet(workspace, "Invoices", &create_invoices(200))
        },
        solve: |workspace| workspace.press_keys(FILE, "ctrl+shift+Right ctrl+b ctrl+s"),
    },
];
