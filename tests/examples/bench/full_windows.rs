//! A tree, keys, a click and a missed name in windows that are full of content.

use std::process::Command;

use deskhand_tests::sample_documents::build_open_document;
use deskhand_tests::*;

use crate::observation::read_tree;
use crate::report::Report;
use crate::servers::Server::{Cua, Deskhand};
use crate::servers::{BenchmarkServers, check_reply};

/// The goal for a missed name is the duration of this many reads.
const MAX_MISS_READ_COUNT: f64 = 5.0;
const INPUT_GOAL: f64 = 2.0;
/// The start of a reply's line about a changed control.
const CHANGE_PREFIX: &str = "\n~ ";

pub struct FullWindow {
    name: &'static str,
    title: &'static str,
    create_command: fn(&TestEnvironment) -> Command,
    /// The name to click before the measurements, to open an item.
    setup_click: Option<&'static str>,
    /// A control whose presence means that the content is shown.
    ready_name: &'static str,
    tree_label: &'static str,
    tree_goal: f64,
    /// Texts from every part of the window, which Deskhand's tree must contain.
    expected_texts: &'static [&'static str],
    /// Each input, with a text that Deskhand's reply to it must contain.
    inputs: &'static [(Input, &'static str)],
    misspelled_name: &'static str,
}

enum Input {
    Keys(&'static [&'static str]),
    Text { label: &'static str, text: &'static str },
    Click(&'static str),
}

impl Input {
    /// Returns the label of the row, Deskhand's steps and cua-driver's steps.
    fn build_steps(&self) -> (String, Value, Value) {
        match *self {
            Self::Keys(keys) => (
                format!("{} keys", keys.len()),
                keys.iter().map(|key| json!({"action": "key", "key": key})).collect(),
                keys.iter().map(|key| json!({"press_key": {"key": key}})).collect(),
            ),
            Self::Text { label, text } => {
                (label.to_owned(), json!([{"action": "type", "text": text}]), json!([{"type_text": {"text": text}}]))
            }
            Self::Click(name) => {
                ("a click".to_owned(), json!([{"action": "click", "name": name}]), json!([{"click": {"name": name}}]))
            }
        }
    }
}

pub const SHEET: FullWindow = FullWindow {
    name: "Full sheet",
    title: "full.fods",
    create_command: create_sheet_command,
    setup_click: None,
    ready_name: "A1",
    tree_label: "tree, with cells for Deskhand only",
    tree_goal: 1.0,
    expected_texts: &["147", "Help"],
    inputs: &[
        (Input::Keys(&["down"; 8]), CHANGE_PREFIX),
        (
            Input::Text { label: "12 numbers across cells", text: "1\t2\t3\t4\n5\t6\t7\t8\n9\t10\t11\t12\n" },
            CHANGE_PREFIX,
        ),
        (Input::Click("Bold"), CHANGE_PREFIX),
    ],
    misspelled_name: "Bould",
};

pub const DOCUMENT: FullWindow = FullWindow {
    name: "Long document",
    title: "long.fodt",
    create_command: create_document_command,
    setup_click: None,
    ready_name: "Paragraph Style",
    tree_label: "tree",
    tree_goal: 10.0,
    expected_texts: &["Section 1.", "Help"],
    inputs: &[(Input::Keys(&["pagedown"; 4]), "Section "), (Input::Click("Bold"), CHANGE_PREFIX)],
    misspelled_name: "Bould",
};

pub const MAILBOX: FullWindow = FullWindow {
    name: "Mailbox",
    title: "Thunderbird",
    create_command: create_mailbox_command,
    setup_click: Some("Order 1000"),
    ready_name: "Reply",
    tree_label: "tree",
    tree_goal: 10.0,
    expected_texts: &["Inbox", "Order 999", "has shipped"],
    inputs: &[(Input::Keys(&["down"; 4]), "has shipped"), (Input::Click("Quick Filter"), "Quick Filter")],
    misspelled_name: "Quick Fitler",
};

pub const GIMP: FullWindow = FullWindow {
    name: "GIMP",
    title: "photo",
    create_command: create_photo_command,
    setup_click: None,
    ready_name: "photo.png",
    tree_label: "tree",
    tree_goal: 10.0,
    expected_texts: &["Help", "Crop", "photo.png"],
    inputs: &[
        (Input::Click("Allow growing"), CHANGE_PREFIX),
        // Each key selects another tool.
        (Input::Keys(&["r", "e", "m", "n"]), "4 of 4"),
    ],
    misspelled_name: "Windwos",
};

/// 200 rows of 12 numbers.
fn create_sheet_command(env: &TestEnvironment) -> Command {
    let build_cell = |number| format!(r#"<table:table-cell office:value-type="float" office:value="{number}"/>"#);
    let build_row = |row: usize| {
        let cells = (0..12).map(|column| build_cell(100 + row * 12 + column));
        format!("<table:table-row>{}</table:table-row>", String::from_iter(cells))
    };
    let table = format!("<table:table>{}</table:table>", String::from_iter((0..200).map(build_row)));
    let mut command = real_apps::create_libreoffice_command(env, "calc");
    command.arg(env.write_file(SHEET.title, build_open_document("spreadsheet", &table)));
    command
}

/// About 100 pages.
fn create_document_command(env: &TestEnvironment) -> Command {
    let text = "The inspection covered the pumps, the valves and the control room, and found them in order. ".repeat(5);
    let body = String::from_iter((1..=1000).map(|number| format!("<text:p>Section {number}. {text}</text:p>")));
    let mut command = real_apps::create_libreoffice_command(env, "writer");
    command.arg(env.write_file(DOCUMENT.title, build_open_document("text", &body)));
    command
}

/// 1,000 messages.
fn create_mailbox_command(env: &TestEnvironment) -> Command {
    let format_message = |number: usize| {
        format!(
            "From - Mon Jan 04 09:00:00 2027\nFrom: shop{number}@example.test\nSubject: Order {number}\n\
             Date: Mon, 4 Jan 2027 {:02}:{:02}:00 +0000\nX-Mozilla-Status: 0001\n\nParcel {number} has shipped.\n\n",
            number / 60,
            number % 60
        )
    };
    real_apps::create_inbox_command(env, &String::from_iter((1..=1000).map(format_message)))
}

fn create_photo_command(env: &TestEnvironment) -> Command {
    let path = env.get_path("photo.png");
    image::RgbImage::from_fn(1600, 1200, |x, y| image::Rgb([(x / 7) as u8, (y / 5) as u8, 90])).save(&path).unwrap();
    let mut command = real_apps::create_gimp_command(env);
    // GTK 2 has a tree only with these modules.
    command.arg(path).env("GTK_MODULES", "gail:atk-bridge");
    command
}

/// cua-driver's steps are timed with the one read that shows their effect.
pub fn measure_window(report: &mut Report, window: &FullWindow) {
    let mut servers = BenchmarkServers::connect(TestEnvironment::with_screen_size(1920, 1080).with_ocr());
    let _app = servers.env.spawn_app(&mut (window.create_command)(&servers.env));
    if let Some(name) = window.setup_click {
        let client = servers.get_deskhand_client();
        let id = client.wait_for_window_text(window.title, name);
        client
            .run_action(&id, json!({"action": "click", "name": name, "index": 0, "delivery": "foreground"}))
            .assert_ok();
    }
    let target = servers.wait_for_target(window.title, window.ready_name);

    let reads = servers.measure_servers(&[Deskhand, Cua], |server, client| {
        check_reply(&read_tree(server, client, &target), if server == Deskhand { window.expected_texts } else { &[] })
    });
    report.add_row(&format!("{}: {}, ms", window.name, window.tree_label), reads.clone(), Some(window.tree_goal));

    for (input, expected_text) in window.inputs {
        let (label, deskhand_steps, cua_steps) = input.build_steps();
        let cua_arguments = json!({"steps": cua_steps, "delivery_mode": "foreground", "observe": {}});
        let measurements = servers.measure_servers(&[Deskhand, Cua], |server, client| match server {
            Deskhand => check_reply(&client.run_sequence(&target.id, deskhand_steps.clone()), &[expected_text]),
            _ => check_reply(&client.call_tool("run_steps", target.add_cua_arguments(cua_arguments.clone())), &[]),
        });
        report.add_row(&format!("{}: {label}, ms", window.name), measurements, Some(INPUT_GOAL));
    }

    let [miss, ..] = servers.measure_servers(&[Deskhand], |_, client| {
        let reply = client.run_action(&target.id, json!({"action": "click", "name": window.misspelled_name}));
        let error_code = reply.error_code();
        (error_code == "ELEMENT_NOT_FOUND").then_some(reply.elapsed).ok_or_else(|| format!("error {error_code}"))
    });
    let name = format!("{}: a missed name, ms", window.name);
    match (miss, &reads[0]) {
        (Ok(miss), Ok(read)) => report.add_comparison_row(&name, miss, "five reads", MAX_MISS_READ_COUNT * read, 1.0),
        (miss, _) => report.add_deskhand_row(&name, miss),
    }
}
