//! LibreOffice's document provider, judged by the files that LibreOffice saves. The cases of a test share one instance.

mod calc;
mod impress;
mod writer;

use std::path::Path;

use deskhand_tests::sample_documents::build_styled_open_document;
use deskhand_tests::*;

const STYLES: &str = r#"
    <style:style style:name="HiddenCell" style:family="table-cell"><style:table-cell-properties style:cell-protect="hidden-and-protected"/></style:style>
    <style:style style:name="HiddenFormula" style:family="table-cell"><style:table-cell-properties style:cell-protect="protected formula-hidden"/></style:style>
    <style:style style:name="HiddenText" style:family="text"><style:text-properties text:display="none"/></style:style>"#;

#[test]
fn german_libreoffice_stores_cells_exactly() {
    let env = TestEnvironment::start();
    let mut client = env.connect_client();
    let path =
        env.write_file("orders.fods", build_styled_open_document("spreadsheet", STYLES, &calc::build_workbook()));
    let mut command = real_apps::create_libreoffice_command(&env, "calc");
    // German separates decimals with a comma, and arguments with a semicolon.
    let _app = env.spawn_app(command.arg(&path).env("LC_ALL", "de_DE.UTF-8"));
    let window = client.wait_for_window_with("orders.fods", "Datei");
    calc::check_block_write(&mut client, &window, &path, "1,5");
}

#[test]
fn libreoffice_documents_are_read_and_written_as_data() {
    let env = TestEnvironment::start();
    let mut client = env.connect_client();
    let mut processes = Vec::new();
    let mut open_file = |client: &mut McpClient, name: &str, document_type: &str, body: &str| {
        let path = env.write_file(name, build_styled_open_document(document_type, STYLES, body));
        processes.push(env.spawn_app(real_apps::create_libreoffice_command(&env, "calc").arg(&path)));
        (client.wait_for_window_with(name, "File"), path)
    };
    let (window, path) = open_file(&mut client, "orders.fods", "spreadsheet", &calc::build_workbook());
    calc::check_sheet_reads(&mut client, &window);
    calc::check_block_write(&mut client, &window, &path, "1.5");
    calc::check_records(&mut client, &window);
    calc::check_refused_writes(&mut client, &window);
    calc::check_formula_guard(&mut client, &window);
    calc::check_hidden_cells(&mut client, &window);
    let (window, path) = open_file(&mut client, "report.fodt", "text", &writer::build_report());
    writer::check_text_document(&mut client, &window, &path);
    writer::check_paragraph_objects(&mut client, &window, &path);
    let (window, path) = open_file(&mut client, "talk.fodp", "presentation", &impress::build_slides());
    impress::check_presentation(&mut client, &window, &path);
    impress::check_undo_and_layouts(&mut client, &window);
    calc::check_exit_during_write(&mut client);
}

fn build_row(cells: &[&str]) -> String {
    let cells = cells.iter().map(|text| format!("<table:table-cell><text:p>{text}</text:p></table:table-cell>"));
    format!("<table:table-row>{}</table:table-row>", cells.collect::<String>())
}

fn set_value(client: &mut McpClient, window: &str, name: &str, value: &str) -> Reply {
    client.run_action(window, json!({"action": "set_value", "name": name, "value": value, "delivery": "background"}))
}

fn press_key(client: &mut McpClient, window: &str, key: &str) {
    client.run_action(window, json!({"action": "key", "key": key})).assert_ok();
}

/// Reads the first match of `query` by its ref.
fn read_first_match(client: &mut McpClient, window: &str, query: Value) -> Reply {
    let reference = client.find_elements(window, query).assert_ok().data()["matches"][0]["ref"].clone();
    client.call_tool("computer_find", json!({"ref": reference, "max_tokens": 10_000})).assert_ok()
}

/// Saves the document, and returns the file once it contains `marker` and is complete.
fn save_document(client: &mut McpClient, window: &str, path: &Path, marker: &str) -> String {
    press_key(client, window, "ctrl+s");
    let is_saved = |file: &String| {
        file.contains(marker) && file.contains("<office:meta>") && file.trim_end().ends_with("</office:document>")
    };
    wait_for("the saved file", || std::fs::read_to_string(path).ok().filter(is_saved))
}
