//! The X11 display itself: stacking, screenshots, the overlay, the clipboard, a locked screen and a restarted server.

use std::io::Write;
use std::process::Stdio;

use deskhand_tests::*;
use image::{Rgb, RgbImage};
use x11rb::protocol::xproto::ConnectionExt as _;

use crate::isolated::get_parent_pid;

const RED: Rgb<u8> = Rgb([255, 0, 0]);
const BLUE: Rgb<u8> = Rgb([0, 0, 255]);
const SCREENSHOT_ONLY: &str = r#"{"tree": false, "screenshot": true, "ocr": false}"#;

fn capture_window(client: &mut McpClient, window: &str) -> RgbImage {
    client.observe_window(window, serde_json::from_str(SCREENSHOT_ONLY).unwrap()).assert_ok().decode_image()
}

#[test]
fn first_screenshot_of_covered_partly_offscreen_window_shows_its_own_content() {
    let env = TestEnvironment::start();
    let (user, mut client) = (SimulatedUser::connect(&env), env.connect_client_with("overlayEnabled = false"));
    let _below = FixtureApp::start_script(&env, "solid_windows.py", &["Below:red:100:100:400:300"]);
    let below = client.wait_for_window("Below");
    let id = list_x11_clients(&user)[0];
    let position = x11rb::protocol::xproto::ConfigureWindowAux::new().x(-200).y(100);
    user.connection.configure_window(id, &position).unwrap().check().unwrap();
    wait_until("the move", || client.list_windows()[0]["bounds"]["x"] == -200);
    let _above = FixtureApp::start_script(&env, "solid_windows.py", &["Above:blue:50:150:400:150"]);
    wait_until("the cover", || user.get_screen_pixel(100, 200) == BLUE);

    let screenshot = capture_window(&mut client, &below);
    assert_eq!(screenshot.dimensions(), (400, 300));
    assert!(screenshot.pixels().all(|pixel| *pixel == RED));
    assert_eq!(user.get_screen_pixel(100, 200), BLUE);
    assert!(
        client
            .call_tool("computer_status", json!({}))
            .get_array("abilities")
            .iter()
            .any(|ability| matches_pattern(ability, &json!({"name": "capture", "works": true})))
    );
}

fn list_x11_clients(user: &SimulatedUser) -> Vec<u32> {
    let list = user.connection.intern_atom(false, b"_NET_CLIENT_LIST").unwrap().reply().unwrap().atom;
    user.connection
        .get_property(false, user.root, list, 0u32, 0, 1024)
        .unwrap()
        .reply()
        .unwrap()
        .value32()
        .unwrap()
        .collect()
}

#[test]
fn screenshot_of_frozen_covered_window_excludes_covering_window() {
    let env = TestEnvironment::start();
    let (user, mut client) = (SimulatedUser::connect(&env), env.connect_client_with("overlayEnabled = false"));
    let frozen = FixtureApp::start_script(&env, "solid_windows.py", &["Below:red:100:100:400:300"]);
    let _above = FixtureApp::start_script(&env, "solid_windows.py", &["Above:blue:50:150:400:150"]);
    wait_until("the cover", || user.get_screen_pixel(150, 200) == BLUE);
    let below = client.wait_for_window("Below");
    ChildGuard::send_signal(frozen.process.id(), "STOP");
    let reply = client.observe_window(&below, serde_json::from_str(SCREENSHOT_ONLY).unwrap());
    assert!(reply.decode_images().iter().flat_map(RgbImage::pixels).all(|pixel| *pixel != BLUE), "{reply}");
    ChildGuard::send_signal(frozen.process.id(), "CONT");
    assert!(capture_window(&mut client, &below).pixels().all(|pixel| *pixel == RED));
}

#[test]
fn windows_are_listed_in_stacking_order_and_desktop_is_not_default_target() {
    let env = TestEnvironment::start();
    let mut client = env.connect_client();
    let panes = ["One:red:0:0:300:300", "Two:blue:100:100:300:300", "Icons:gray:0:0:1280:800:desktop"];
    let _app = FixtureApp::start_script(&env, "solid_windows.py", &panes);
    let list_titles =
        |client: &mut McpClient| client.list_windows().iter().map(|window| window["title"].clone()).collect::<Vec<_>>();
    wait_until("all three", || list_titles(&mut client) == ["Two", "One", "Icons"]);
    let one = client.wait_for_window("One");
    client.run_action(&one, json!({"action": "activate_window"})).assert_verified();
    assert_eq!(list_titles(&mut client), ["One", "Two", "Icons"]);
    assert_eq!(client.list_windows()[2]["kind"], "shell");
    env.connect_client()
        .call_tool("computer_observe", serde_json::from_str(SCREENSHOT_ONLY).unwrap())
        .assert_ok()
        .assert_text_contains("\"One\"");
}

fn assert_overlay_is_visible_only_to_user(env: &TestEnvironment) {
    let (user, mut client) = (SimulatedUser::connect(env), env.connect_client());
    let mut app = FixtureApp::start_script(env, "solid_windows.py", &["Backdrop:red:0:0:1280:800"]);
    let backdrop = client.wait_for_window("Backdrop");
    wait_until("the backdrop", || user.get_screen_pixel(640, 400) == RED);
    client.run_action(&backdrop, json!({"action": "activate_window"})).assert_ok();
    let banner_top = wait_for("the overlay banner", || {
        (8..80).find(|&y| (0..8).all(|down| user.get_screen_pixel(640, y + down) != RED))
    });
    wait_until("the overlay border", || user.get_screen_pixel(0, 400) != RED);

    // The overlay must also be absent from another engine's screenshots.
    for client in [&mut client, &mut env.connect_client()] {
        let screen =
            client.call_tool("computer_observe", json!({"screen": "real", "ocr": false})).assert_ok().decode_image();
        assert!(screen.pixels().all(|pixel| *pixel == RED));
        assert_eq!(client.list_windows().len(), 1);
    }
    assert!(capture_window(&mut client, &backdrop).pixels().all(|pixel| *pixel == RED));
    user.click_at(640, banner_top + 4);
    app.wait_for_event(json!({"event": "down", "name": "Backdrop"}));
    client.process.kill_and_wait();
    wait_until("the overlay to close with its engine", || user.get_screen_pixel(640, banner_top + 4) == RED);
}

#[test]
fn overlay_is_transparent_without_compositor() {
    assert_overlay_is_visible_only_to_user(&TestEnvironment::start());
}

#[test]
fn overlay_is_transparent_with_compositor() {
    let env = TestEnvironment::start();
    let _compositor = env.spawn_app(&mut env.create_command("xcompmgr"));
    let connection = env.desktop().connect().unwrap();
    let selection = connection.intern_atom(false, b"_NET_WM_CM_S0").unwrap().reply().unwrap().atom;
    wait_until("the compositor", || connection.get_selection_owner(selection).unwrap().reply().unwrap().owner != 0);
    assert_overlay_is_visible_only_to_user(&env);
}

pub fn read_clipboard(env: &TestEnvironment, format: &str) -> String {
    CommandOutput::capture(env.create_command("xclip").args(["-selection", "clipboard", "-out", "-target", format]))
        .stdout
}

/// Starts another process that owns the clipboard and offers `content` as `format`.
pub fn start_clipboard_owner(env: &TestEnvironment, format: &str, content: &[u8]) -> ChildGuard {
    let connection = env.desktop().connect().unwrap();
    let selection = connection.intern_atom(false, b"CLIPBOARD").unwrap().reply().unwrap().atom;
    connection.set_selection_owner(0u32, selection, 0u32).unwrap().check().unwrap();
    let mut command = env.create_command("xclip");
    command.args(["-selection", "clipboard", "-quiet", "-target", format]);
    let mut owner = ChildGuard::spawn(command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()));
    owner.stdin.take().unwrap().write_all(content).unwrap();
    wait_until("the copy", || connection.get_selection_owner(selection).unwrap().reply().unwrap().owner != 0);
    owner
}

#[test]
fn clipboard_read_distinguishes_empty_image_concealed_and_unresponsive() {
    let env = TestEnvironment::start();
    let mut client = env.connect_client();
    let (mut app, window) = FixtureApp::open_common(&env, &mut client, Toolkit::Gtk3);
    let read_by_tool = |client: &mut McpClient| client.call_tool("computer_clipboard", json!({"op": "read"}));
    read_by_tool(&mut client).assert_ok().assert_text_contains("empty");

    let mut png = std::io::Cursor::new(Vec::new());
    RgbImage::from_pixel(40, 30, BLUE).write_to(&mut png, image::ImageFormat::Png).unwrap();
    let _owner = start_clipboard_owner(&env, "image/png", png.get_ref());
    assert_eq!(read_by_tool(&mut client).assert_ok().decode_image(), RgbImage::from_pixel(40, 30, BLUE));

    let _owner = start_clipboard_owner(&env, "x-kde-passwordManagerHint", b"secret");
    assert!(!read_by_tool(&mut client).is_ok());

    let owner = start_clipboard_owner(&env, "UTF8_STRING", format!("你好{}", " long".repeat(600_000)).as_bytes());
    read_by_tool(&mut client).assert_ok().assert_text_contains("你好 long");
    ChildGuard::send_signal(owner.id(), "STOP");
    read_by_tool(&mut client).assert_error_code("APP_UNRESPONSIVE");
    client
        .run_action(&window, json!({"action": "type", "name": "Field", "text": "你好", "delivery": "foreground"}))
        .assert_verified();
    assert_eq!(app.get_text("Field"), "你好");
}

#[test]
fn clipboard_content_persists_after_engine_exits() {
    let env = TestEnvironment::start();
    let write_by_tool =
        |arguments: Value| drop(env.connect_client().call_tool("computer_clipboard", arguments).assert_verified());
    let text = "长文 😀\n".repeat(15_000);
    write_by_tool(json!({"op": "write", "text": text}));
    assert!(read_clipboard(&env, "UTF8_STRING") == text);

    let file = env.write_file("a 文件#1.txt", "");
    write_by_tool(json!({"op": "write", "files": [file]}));
    assert!(read_clipboard(&env, "text/uri-list").ends_with("/a%20%E6%96%87%E4%BB%B6%231.txt\r\n"));
    assert_eq!(
        env.connect_client().call_tool("computer_clipboard", json!({"op": "read"})).get_array("files"),
        [json!(file)]
    );

    let (image, image_path) = (RgbImage::from_pixel(40, 30, BLUE), env.get_path("image.bmp"));
    image.save(&image_path).unwrap();
    write_by_tool(json!({"op": "write", "image": image_path}));
    assert!(read_clipboard(&env, "TARGETS").contains("image/png"));
    assert_eq!(env.connect_client().call_tool("computer_clipboard", json!({"op": "read"})).decode_image(), image);

    write_by_tool(json!({"op": "clear"}));
    assert_eq!(read_clipboard(&env, "TARGETS"), "");
}

#[test]
fn locked_screen_blocks_reads_and_input() {
    let env = TestEnvironment::start();
    let mut client = env.connect_client();
    let (mut app, window) = FixtureApp::open_common(&env, &mut client, Toolkit::Gtk3);
    let mut locker = FixtureApp::start_script(&env, "solid_windows.py", &["Lock:black:0:0:1280:800:locker"]);
    client.observe_window(&window, json!({})).assert_error_code("DESKTOP_LOCKED");
    client.run_action(&window, json!({"action": "click", "name": "Press"})).assert_not_sent("DESKTOP_LOCKED");
    locker.process.kill_and_wait();
    client.call_tool("computer_wait", json!({"until": "unlocked"})).assert_ok();
    client.run_action(&window, json!({"action": "click", "name": "Press"})).assert_ok();
    assert_eq!(app.count_events(json!({"event": "click", "name": "Press"})), 1);
}

/// The second server has no window manager, which must work too.
#[test]
fn engine_reconnects_to_restarted_x_server() {
    let env = TestEnvironment::start();
    let mut client = env.connect_client();
    let (_first, old) = FixtureApp::open_common(&env, &mut client, Toolkit::Gtk3);
    ChildGuard::send_signal(env.desktop().server_pid(), "TERM");
    wait_until("the X server to exit", || get_parent_pid(env.desktop().server_pid().into()).is_none());
    client.call_tool("computer_list_windows", json!({})).assert_error_code("NO_DESKTOP");
    assert_eq!(client.run_action(&old, json!({"action": "key", "key": "a"})).outcome(), "not_sent");

    let authority = env.desktop().directory().join("Xauthority");
    let mut server = env.create_command("Xvfb");
    server
        .args([env.desktop().display(), "-screen", "0", "1280x800x24", "-noreset", "-nolisten", "tcp", "-auth"])
        .arg(authority);
    let mut server = env.spawn_app(&mut server);
    wait_until("the new server", || env.desktop().connect().is_ok());
    let (mut app, window) = FixtureApp::open_common(&env, &mut client, Toolkit::Gtk3);
    assert_ne!(window, old);
    client
        .run_action(&window, json!({"action": "type", "name": "Field", "text": "back 了", "delivery": "foreground"}))
        .assert_verified();
    assert_eq!(app.get_text("Field"), "back 了");
    ChildGuard::send_signal(server.id(), "TERM");
    server.wait().unwrap();
}
