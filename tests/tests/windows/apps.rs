//! Notepad, the window list, and the clipboard.

use deskhand_tests::windows::read_clipboard_text;
use deskhand_tests::{FixtureApp, TestEnvironment, Toolkit, json, tasks};

#[test]
fn notepad_saves_chinese_and_emoji_exactly() {
    let env = TestEnvironment::start();
    tasks::save_note_in_notepad(&env, &mut env.connect_client());
}

#[test]
fn windows_with_invalid_titles_are_listed_without_accessibility_calls() {
    let env = TestEnvironment::start();
    let mut app = FixtureApp::start_win32(&env, &["many-windows"]);
    app.take_events();
    let windows = env.connect_client().list_windows();
    for title in (0..50).map(|number| format!("Window {number} 😀\u{fffd}")) {
        assert!(windows.iter().any(|window| window["title"] == title), "no {title} in {}", json!(windows));
    }
    // On Windows the shell sends accessibility requests to new windows too.
    assert!(!deskhand_tests::windows::is_wine() || app.count_events(json!({"event": "get_object"})) == 0);
}

#[test]
fn typing_preserves_clipboard_and_slow_paste_gets_written_text() {
    let env = TestEnvironment::start();
    let mut client = env.connect_client();
    let (mut app, window) = FixtureApp::open_common(&env, &mut client, Toolkit::Win32);
    client.call_tool("computer_clipboard", json!({"op": "write", "text": "old"})).assert_ok();
    client
        .run_action(&window, json!({"action": "type", "name": "Second", "text": "新的", "delivery": "foreground"}))
        .assert_verified();
    assert_eq!([app.get_text("Second"), read_clipboard_text()], ["新的", "old"]);
    client.call_tool("computer_clipboard", json!({"op": "write", "text": "贴"})).assert_ok();
    client.run_action(&window, json!({"action": "key", "key": "ctrl+v"})).assert_ok();
    app.wait_for_event(json!({"event": "text", "name": "Second", "value": "新的贴"}));
}

#[test]
fn clipboard_round_trips_and_distinguishes_empty_image_and_busy() {
    let env = TestEnvironment::start();
    let mut client = env.connect_client();
    let (mut app, window) = FixtureApp::open_common(&env, &mut client, Toolkit::Win32);
    let call_clipboard =
        |client: &mut deskhand_tests::McpClient, arguments| client.call_tool("computer_clipboard", arguments);

    call_clipboard(&mut client, json!({"op": "write", "text": "贴 😀\nb"})).assert_ok();
    client.run_action(&window, json!({"action": "key", "name": "Notes", "key": "ctrl+v"})).assert_ok();
    app.wait_for_event(json!({"event": "text", "name": "Notes", "value": "贴 😀\nb"}));
    let keys = json!([{"action": "key", "name": "Fixed", "key": "ctrl+a"}, {"action": "key", "key": "ctrl+c"}]);
    client.run_sequence(&window, keys).assert_ok();
    app.synchronize();
    assert_eq!(call_clipboard(&mut client, json!({"op": "read"})).get_string("text"), "constant");

    let file = env.write_file("文件 a.txt", "");
    call_clipboard(&mut client, json!({"op": "write", "files": [file]})).assert_ok();
    assert_eq!(call_clipboard(&mut client, json!({"op": "read"})).get_array("files"), [json!(file)]);
    call_clipboard(&mut client, json!({"op": "clear"})).assert_ok();
    call_clipboard(&mut client, json!({"op": "read"})).assert_ok().assert_text_contains("empty");
    app.send_command(json!({"do": "copy_image"}));
    let image = call_clipboard(&mut client, json!({"op": "read"})).assert_ok().decode_image();
    assert!(image.dimensions() == (16, 16) && image.pixels().all(|pixel| pixel.0 == [255; 3]), "{image:?}");

    let image_path = env.get_path("图.png");
    image::RgbImage::from_pixel(5, 3, image::Rgb([1, 2, 3])).save(&image_path).unwrap();
    call_clipboard(&mut client, json!({"op": "write", "image": image_path})).assert_verified();
    app.send_command(json!({"do": "paste_image"}));
    app.wait_for_event(json!({"event": "image", "value": [5, 3]}));

    app.send_command(json!({"do": "hold_clipboard"}));
    call_clipboard(&mut client, json!({"op": "read"})).assert_error_code("APP_UNRESPONSIVE");
    client
        .run_action(&window, json!({"action": "type", "name": "Field", "text": "仍然", "delivery": "foreground"}))
        .assert_verified();
    assert_eq!(app.get_text("Field"), "仍然");
}
