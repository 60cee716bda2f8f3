//! Evince, together with another app.

use super::spreadsheets::{check_sheet, open_sheets, write_block};
use crate::eval::office_files::create_row;
use crate::eval::{Task, Workspace};
use crate::sample_documents::build_pdf;

const HEADER: [&str; 3] = ["Number", "Supplier", "Total"];
const INVOICES: [[&str; 3]; 3] =
    [["00417", "Alpha Paper Ltd", "1280.55"], ["00533", "Alpha", "96.25"], ["00871", "Harbor Tools", "412.75"]];

/// Opens a PDF whose pages have the given lines. Tabs separate up to three columns.
pub fn open_pdf(workspace: &mut Workspace, file_name: &str, pages: &[Vec<String>]) {
    fn lay_out_line((index, line): (u32, &String)) -> impl Iterator<Item = (u32, u32, &str)> {
        [60, 160, 420].into_iter().zip(line.split('\t')).map(move |(x, text)| (x, 780 - 30 * index, text))
    }
    let pages: Vec<Vec<_>> = pages.iter().map(|lines| (0..).zip(lines).flat_map(lay_out_line).collect()).collect();
    let path = workspace.env.write_file(file_name, build_pdf(&Vec::from_iter(pages.iter().map(Vec::as_slice))));
    workspace.open_app(workspace.env.create_command("evince").arg(path), file_name);
}

pub const TASKS: &[Task] = &[Task {
    id: "pdf-invoices-to-sheet",
    instruction: "Three invoices are open. Enter them in the open spreadsheet in the order of their numbers, and save.",
    is_held_out: false,
    prepare: |workspace| {
        for (index, [number, supplier, total]) in INVOICES.iter().enumerate() {
            let mut lines = vec![format!("Invoice number {number}"), format!("Supplier: {supplier}")];
            lines.extend((1..=20).map(|item| format!("Item {item}, delivered")));
            lines.push(format!("Total due {total}"));
            open_pdf(workspace, &format!("invoice{index}.pdf"), &[lines]);
        }
        open_sheets(workspace, &[("Ledger", vec![create_row(HEADER)])]);
    },
    check: |workspace| {
        check_sheet(workspace, "Ledger", &[HEADER].into_iter().chain(INVOICES).map(create_row).collect())
    },
    solve: |workspace| write_block(workspace, "A2", &INVOICES.map(|invoice| invoice.join("\t")).join("\n")),
}];
