//! A sheet that exposes no cells is read and written through its name box and the clipboard.

use deskhand_tests::*;

#[test]
fn gnumeric_cells_are_copied_and_pasted_with_the_clipboard_restored() {
    let env = TestEnvironment::start();
    let convert_file = |source: &str, destination: &str| {
        CommandOutput::capture(
            env.create_command("ssconvert").args([source, destination].map(|name| env.get_path(name))),
        )
    };
    env.write_file("stock.csv", String::from_iter((1..=300).map(|number| format!("{number},item{number}\n"))));
    assert_eq!(convert_file("stock.csv", "stock.gnumeric").exit_code, 0);
    let _app = env.spawn_app(env.create_command("gnumeric").arg(env.get_path("stock.gnumeric")));
    let mut client = env.connect_client();
    let window = client.wait_for_window_with("stock.gnumeric", "File");
    client.call_tool("computer_clipboard", json!({"op": "write", "text": "the user's text"})).assert_verified();

    let rows = client.find_elements(&window, json!({"name": "A299:B300"})).assert_ok();
    assert_eq!(rows.data()["rows"], json!([["299", "item299"], ["300", "item300"]]));
    let rows = client.find_elements(&window, json!({"name": "A300:B305"})).assert_ok();
    assert_eq!((&rows.data()["rows"], &rows.data()["truncated"]), (&json!([["300", "item300"]]), &json!(true)));
    let block = json!({"action": "set_value", "name": "A301", "value": "00417\t<b>发票\n1.5\titem"});
    client.run_action(&window, block).assert_verified();
    client.call_tool("computer_clipboard", json!({"op": "read"})).assert_text_contains("the user's text");

    client.run_action(&window, json!({"action": "key", "key": "ctrl+s"})).assert_ok();
    let expected_end = "300,item300\n00417,<b>发票\n1.5,item\n";
    wait_until("the saved file", || {
        convert_file("stock.gnumeric", "saved.csv").exit_code == 0
            && std::fs::read_to_string(env.get_path("saved.csv")).unwrap().replace('"', "").ends_with(expected_end)
    });
}
