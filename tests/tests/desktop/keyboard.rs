//! X11 keyboard input: layouts, unmapped characters, input methods, and keys pressed by other sources.

use deskhand_tests::*;
use x11rb::protocol::xproto::{KEY_PRESS_EVENT, KEY_RELEASE_EVENT};
use x11rb::protocol::xtest::ConnectionExt as _;

/// With these settings even a long text is typed.
pub const NO_PASTE: &str = "blockDestructive = true";

fn create_typing(field: &str, text: &str) -> Value {
    json!({"action": "type", "name": field, "text": text, "delivery": "foreground"})
}

fn generate_han_text(count: u32) -> String {
    (0..count).filter_map(|index| char::from_u32(0x4e00 + index * 7)).collect()
}

#[test]
fn text_and_keys_are_correct_in_every_layout_and_with_caps_lock() {
    let env = TestEnvironment::start();
    let (user, mut client) = (SimulatedUser::connect(&env), env.connect_client());
    let (mut app, window) = FixtureApp::open_common(&env, &mut client, Toolkit::Gtk3);
    let text: String = (' '..='~').chain("€éÉßЯя中".chars()).collect();
    let layouts: [(&[&str], Option<u8>); 5] = [
        (&["fr"], None),
        (&["de"], None),
        (&["us", "-variant", "dvorak"], None),
        (&["us,ru", "-option", "grp:caps_toggle"], Some(keycode::CAPS_LOCK)),
        (&["us", "-option", ""], Some(keycode::CAPS_LOCK)),
    ];
    for (layout, toggle_key) in layouts {
        assert_eq!(CommandOutput::capture(env.create_command("setxkbmap").args(layout)).exit_code, 0);
        toggle_key.into_iter().for_each(|key| user.press_key(key));
        let before = env.read_keyboard_state();
        assert_eq!(toggle_key.is_some(), before.1 != 0 || before.2 != 0, "{layout:?}");

        client.run_action(&window, json!({"action": "set_value", "name": "Field", "value": ""})).assert_ok();
        client.run_action(&window, create_typing("Field", &text)).assert_verified();
        for key in ["]", "q", "Q", "KP_7", "ж", "ctrl+s"] {
            client.run_action(&window, json!({"action": "key", "key": key})).assert_ok();
        }
        assert_eq!(app.get_text("Field"), format!("{text}]qQ7ж"), "{layout:?}");
        assert_eq!(app.count_events(json!({"event": "menu", "name": "Save"})), 1, "{layout:?}");
        app.take_events();
        assert!(env.read_keyboard_state() == before, "{layout:?} was not left as it was");
        assert!(user.get_pressed_keys().is_empty());
        toggle_key.into_iter().for_each(|key| user.press_key(key));
    }
}

#[test]
fn line_endings_are_normalized_and_keystrokes_use_real_key_codes() {
    let env = TestEnvironment::start();
    let mut client = env.connect_client();
    let (mut app, window) = FixtureApp::open_common(&env, &mut client, Toolkit::Gtk3);
    client.run_action(&window, create_typing("Notes", "one\ntwo\r\nthree\tfour\n\nfive")).assert_ok();
    assert_eq!(app.get_text("Notes"), "one\ntwo\nthree\tfour\n\nfive");

    app.take_events();
    client.run_action(&window, json!({"action": "click", "name": "Pad"})).assert_ok();
    client.run_action(&window, json!({"action": "type", "text": "Nay", "keystrokes": true})).assert_ok();
    client
        .run_action(&window, json!({"action": "type", "text": "a中", "keystrokes": true}))
        .assert_not_sent("NOT_SUPPORTED");
    let codes: Vec<Value> = app
        .take_events()
        .into_iter()
        .filter(|event| event["event"] == "key_down")
        .map(|event| event["code"].clone())
        .collect();
    assert_eq!(codes, [keycode::SHIFT, keycode::N, keycode::A, keycode::Y]);
}

/// Checks that typed text is literal while the input method converts the user's keys, before and after.
fn assert_typing_bypasses_pinyin(env: &TestEnvironment, enable_pinyin: impl Fn()) {
    let (user, mut client) = (SimulatedUser::connect(env), env.connect_client());
    let (mut app, window) = FixtureApp::open_common(env, &mut client, Toolkit::Gtk3);
    let is_composing = |app: &mut FixtureApp, field: &str| {
        [keycode::A, keycode::SPACE].into_iter().for_each(|key| user.press_key(key));
        poll_until(std::time::Duration::from_secs(1), || (!app.get_text(field).is_ascii()).then_some(())).is_some()
    };
    client.run_action(&window, json!({"action": "click", "name": "Second", "delivery": "foreground"})).assert_ok();
    wait_until("pinyin mode", || {
        enable_pinyin();
        is_composing(&mut app, "Second")
    });
    let text = "nihao 123, (ok). 你好";
    client.run_action(&window, create_typing("Field", text)).assert_verified();
    assert_eq!(app.get_text("Field"), text);
    [keycode::A, keycode::SPACE].into_iter().for_each(|key| user.press_key(key));
    wait_until("the user's next word", || app.get_text("Field").len() > text.len());
    assert!(!app.get_text("Field")[text.len()..].is_ascii(), "pinyin mode was left off");
}

#[test]
fn typing_bypasses_fcitx_pinyin_mode() {
    let mut env = TestEnvironment::start();
    env.set_variable("GTK_IM_MODULE", "fcitx");
    let directory = env.desktop().directory().join("config/fcitx5");
    std::fs::create_dir_all(&directory).unwrap();
    let profile = "[Groups/0]\nName=Default\nDefault Layout=us\nDefaultIM=pinyin\n\
        [Groups/0/Items/0]\nName=keyboard-us\n[Groups/0/Items/1]\nName=pinyin\n[GroupOrder]\n0=Default\n";
    std::fs::write(directory.join("profile"), profile).unwrap();
    std::fs::write(directory.join("config"), "[Behavior]\nActiveByDefault=True\n").unwrap();
    let _fcitx =
        env.spawn_app(env.create_command("fcitx5").arg("--disable=cloudpinyin,notifications,notificationitem,wayland"));
    assert_typing_bypasses_pinyin(&env, || ());
}

#[test]
fn typing_bypasses_ibus_pinyin_mode() {
    let mut env = TestEnvironment::start();
    env.set_variable("GTK_IM_MODULE", "ibus");
    let _ibus = env.spawn_app(env.create_command("ibus-daemon").args([
        "--xim",
        "--panel=disable",
        "--emoji-extension=disable",
    ]));
    assert_typing_bypasses_pinyin(&env, || {
        drop(CommandOutput::capture(env.create_command("ibus").args(["engine", "libpinyin"])))
    });
}

#[test]
fn typing_yields_to_modifiers_pressed_by_other_sources() {
    let env = TestEnvironment::start();
    let (user, mut client) = (SimulatedUser::connect(&env), env.connect_client());
    let (mut app, window) = FixtureApp::open_common(&env, &mut client, Toolkit::Gtk3);
    user.hold_key(keycode::SUPER);
    client.run_action(&window, create_typing("Field", "https://example.org/")).assert_not_sent("USER_BUSY");
    assert_eq!((app.get_text("Field").as_str(), user.get_pressed_keys()), ("", vec![keycode::SUPER]));
    user.release_key(keycode::SUPER);

    let text = "s".repeat(600);
    let pending = client.start_call(
        "computer_action",
        json!({"action": "type", "window_id": window, "name": "Field", "text": text, "keystrokes": true}),
    );
    app.wait_for_event(json!({"event": "text", "name": "Field"}));
    let send_control_event =
        |event| user.connection.xtest_fake_input(event, keycode::CONTROL, 0, 0, 0, 0, 0).unwrap().check().unwrap();
    send_control_event(KEY_PRESS_EVENT);
    send_control_event(KEY_RELEASE_EVENT);
    client.wait_for_reply(pending).assert_ok();
    assert_eq!(app.get_text("Field"), text);
    assert!(user.get_pressed_keys().is_empty());
}

#[test]
fn remapped_keys_are_restored_after_cancel() {
    let env = TestEnvironment::start();
    let (user, mut client) = (SimulatedUser::connect(&env), env.connect_client_with(NO_PASTE));
    let (mut app, window) = FixtureApp::open_common(&env, &mut client, Toolkit::Gtk3);
    let before = env.read_keyboard_state();
    let text = generate_han_text(2900).repeat(2);
    let mut arguments = create_typing("Field", &text);
    arguments["window_id"] = window.into();
    let pending = client.start_call("computer_action", arguments);
    app.wait_for_event(json!({"event": "text", "name": "Field"}));
    client.cancel_call(&pending);
    wait_until("the keymap to be restored", || {
        env.read_keyboard_state() == before && user.get_pressed_keys().is_empty()
    });
    let typed = app.get_text("Field");
    assert!(typed.len() < text.len() && text.starts_with(&typed), "{typed}");
}

#[test]
fn long_mixed_text_arrives_by_every_delivery_with_the_clipboard_intact() {
    let env = TestEnvironment::start();
    let mut client = env.connect_client();
    let (mut app, window) = FixtureApp::open_common(&env, &mut client, Toolkit::Gtk3);
    client.call_tool("computer_clipboard", json!({"op": "write", "text": "the user's text"})).assert_verified();
    let text = String::from_iter(('一'..).take(1250).map(|character| format!("{character}ab ")));
    let mut expected = app.get_text("Notes");
    for delivery in ["auto", "background", "foreground"] {
        let action = json!({"action": "type", "name": "Notes", "text": text, "delivery": delivery});
        client.run_action(&window, action).assert_verified();
        expected += &text;
        wait_until("the app's log to have the text", || app.get_text("Notes") == expected);
    }
    client.call_tool("computer_clipboard", json!({"op": "read"})).assert_text_contains("the user's text");
}
