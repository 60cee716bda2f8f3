//! The held-out tasks. Do not read this directory or `fixtures/eval/held_out` while tuning the product.

mod documents;
mod fixture_apps;
mod spreadsheets;
mod utilities;

use crate::eval::Task;
use crate::eval::office_files::Rows;

/// The content of a file in `fixtures/eval/held_out`.
macro_rules! include_fixture {
    ($file_name:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/eval/held_out/", $file_name))
    };
}
use include_fixture;

pub const TASKS: &[Task] = &[
    spreadsheets::CALC_TASK,
    documents::WRITER_TASK,
    documents::IMPRESS_TASK,
    spreadsheets::PDF_TASK,
    utilities::MAIL_TASK,
    utilities::FILES_TASK,
    utilities::GIMP_TASK,
    utilities::DATABASE_TASK,
    fixture_apps::CHROMIUM_TASK,
    fixture_apps::FIREFOX_TASK,
    fixture_apps::SWING_TASK,
    fixture_apps::TK_TASK,
];

fn parse_rows(tab_separated_text: &str) -> Rows {
    tab_separated_text.lines().map(|line| line.split('\t').map(str::to_owned).collect()).collect()
}
