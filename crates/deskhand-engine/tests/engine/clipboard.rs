//! `computer_clipboard`.

use deskhand_core::{Bitmap, ClipboardContent};
use deskhand_vision::encode_png;

use crate::harness::*;

#[test]
fn written_text_and_files_are_read_back() {
    let fixture = Fixture::new([]);
    let read = || fixture.call("clipboard", json!({"op": "read"})).assert_ok();
    fixture.call("clipboard", json!({"op": "write", "text": "你好"})).assert_verified();
    read().assert_data("kind", "text").assert_data("text", "你好").assert_data("truncated", false);
    let files = json!([env!("CARGO_MANIFEST_PATH")]);
    fixture.call("clipboard", json!({"op": "write", "files": files})).assert_verified();
    read().assert_data("kind", "files").assert_data("files", files);
    fixture.call("clipboard", json!({"op": "clear"})).assert_verified();
    read().assert_data("kind", "empty");
    fixture.call("clipboard", json!({"op": "write", "files": ["no such file"]})).assert_not_sent("INVALID_ARGS");
}

#[test]
fn image_file_is_written_as_a_png_and_an_invalid_one_changes_nothing() {
    let (fixture, directory) = (Fixture::new([]), tempfile::tempdir().unwrap());
    let (path, png) =
        (directory.path().join("图.png"), encode_png(&Bitmap { width: 3, height: 2, bgra: [9, 8, 7, 255].repeat(6) }));
    std::fs::write(&path, &png).unwrap();
    fixture.call("clipboard", json!({"op": "write", "image": path})).assert_verified();
    for arguments in [
        json!({"op": "write", "image": env!("CARGO_MANIFEST_PATH")}),
        json!({"op": "write", "image": directory.path().join("missing.png")}),
        json!({"op": "write", "image": path, "text": "a"}),
    ] {
        fixture.call("clipboard", arguments).assert_not_sent("INVALID_ARGS");
    }
    assert_eq!(fixture.lock_desktop().clipboard, Some(ClipboardContent::Image(png)));
}

#[test]
fn long_text_continues_with_cursor() {
    let fixture = Fixture::with_settings("maxTokens = 200", []);
    fixture.lock_desktop().clipboard = Some(ClipboardContent::Text("word ".repeat(200) + "END"));
    let first = fixture.call("clipboard", json!({"op": "read"})).assert_data("truncated", true).assert_omits("END");
    fixture.call("observe", json!({"cursor": first.data()["cursor"], "max_tokens": 2000})).assert_text_contains("END");
}

#[test]
fn concealed_entry_and_revealed_password_are_not_read() {
    let fixture = Fixture::new([Control::text_box("Password", "correct-horse-9")]);
    fixture.lock_desktop().clipboard = Some(ClipboardContent::Concealed);
    fixture.call("clipboard", json!({"op": "read"})).assert_error_code("SECRET_TEXT");
    fixture.lock_desktop().clipboard = Some(ClipboardContent::Text("correct-horse-9".into()));
    fixture.call("clipboard", json!({"op": "read"})).assert_omits("correct-horse-9");
}
