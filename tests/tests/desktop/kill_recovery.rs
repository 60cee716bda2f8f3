//! Pressed input, the keymap and the input method are restored after the engine is killed, without another engine.

use deskhand_tests::*;
use x11rb::protocol::xkb::{ConnectionExt as _, ID};
use x11rb::protocol::xproto::{AtomEnum, ConnectionExt as _, KEY_PRESS_EVENT, ModMask, PropMode};
use x11rb::protocol::xtest::ConnectionExt as _;
use x11rb::wrapper::ConnectionExt as _;

use crate::keyboard::NO_PASTE;

/// Starts a call that holds Control, the F6 key and the left button until it is interrupted.
fn hold_input(client: &mut McpClient, app: &mut FixtureApp, window: &str) {
    let steps = json!([
        {"action": "key_down", "name": "Pad", "key": "ctrl"},
        {"action": "key_down", "key": "F6"},
        {"action": "mouse_down", "name": "Pad"},
        {"action": "wait", "ms": 40_000},
    ]);
    app.take_events();
    let pending = client.start_call("computer_sequence", json!({"window_id": window, "steps": steps}));
    let press = json!({"event": "down", "modifiers": ["ctrl"]});
    wait_until("the button press", || client.is_finished(&pending) || app.log.find_event(&press).is_some());
    assert!(!client.is_finished(&pending), "{}", client.wait_for_reply(pending));
}

/// Starts typing `text`, and kills the engine once `is_state_changed` holds.
///
/// The engine must not be suspended first: it may hold a server grab, which would block every other X client.
fn kill_while_typing(client: &mut McpClient, window: &str, text: &str, is_state_changed: impl Fn() -> bool) {
    let action =
        json!({"action": "type", "window_id": window, "name": "Notes", "text": text, "delivery": "foreground"});
    let pending = client.start_call("computer_action", action);
    wait_until("typing to start", is_state_changed);
    assert!(!client.is_finished(&pending), "typing ended before the engine was killed");
    client.process.kill_and_wait();
}

fn read_keysyms(user: &SimulatedUser) -> Vec<u32> {
    user.connection.get_keyboard_mapping(8, 248).unwrap().reply().unwrap().keysyms
}

fn is_caps_lock_on(user: &SimulatedUser) -> bool {
    user.connection.xkb_use_extension(1, 0).unwrap().reply().unwrap();
    let state = user.connection.xkb_get_state(ID::USE_CORE_KBD.into()).unwrap().reply().unwrap();
    state.locked_mods.contains(ModMask::LOCK)
}

#[test]
fn x11_input_and_keymap_are_restored() {
    let env = TestEnvironment::start();
    let (user, mut client) = (SimulatedUser::connect(&env), env.connect_client());
    let (mut app, window) = FixtureApp::open_common(&env, &mut client, Toolkit::Gtk3);
    let is_released = || user.get_pressed_keys().is_empty() && user.get_pressed_buttons().is_empty();
    hold_input(&mut client, &mut app, &window);
    assert_eq!((user.get_pressed_keys().len(), user.get_pressed_buttons()), (2, vec![1]));
    client.process.kill_and_wait();
    wait_until("all keys and buttons to be released", is_released);

    user.press_key(keycode::CAPS_LOCK);
    let original_keysyms = read_keysyms(&user);
    let mut client = env.connect_client_with(NO_PASTE);
    let window = client.wait_for_window("Fixture");
    let text: String = ('가'..).take(10_000).collect();
    kill_while_typing(&mut client, &window, &text, || read_keysyms(&user) != original_keysyms);
    wait_until("the keymap and Caps Lock to be restored", || {
        read_keysyms(&user) == original_keysyms && is_caps_lock_on(&user) && is_released()
    });
}

/// The case where the recovery process was killed too, in the middle of a burst of keys.
#[test]
fn next_engine_undoes_an_abandoned_journal() {
    let env = TestEnvironment::start();
    let user = SimulatedUser::connect(&env);
    let journal = user.connection.intern_atom(false, b"_DESKHAND_HELD").unwrap().reply().unwrap().atom;
    // Shift is down, and Caps Lock was on in the first layout group.
    let entries = [0x100 | u32::from(keycode::SHIFT), 0x400 | u32::from(ModMask::LOCK), 0x500];
    user.connection.change_property32(PropMode::REPLACE, user.root, journal, AtomEnum::CARDINAL, &entries).unwrap();
    user.connection.xtest_fake_input(KEY_PRESS_EVENT, keycode::SHIFT, 0, 0, 0, 0, 0).unwrap();
    assert_eq!((user.get_pressed_keys(), is_caps_lock_on(&user)), (vec![keycode::SHIFT], false));
    env.connect_client().list_windows();
    assert_eq!((user.get_pressed_keys(), is_caps_lock_on(&user)), (vec![], true));
}

#[test]
fn fcitx_is_reactivated() {
    let mut env = TestEnvironment::start();
    env.set_variable("GTK_IM_MODULE", "fcitx");
    let directory = env.desktop().directory().join("config/fcitx5");
    std::fs::create_dir_all(&directory).unwrap();
    let profile = "[Groups/0]\nName=Default\nDefault Layout=us\nDefaultIM=keyboard-de\n\
        [Groups/0/Items/0]\nName=keyboard-us\n[Groups/0/Items/1]\nName=keyboard-de\n[GroupOrder]\n0=Default\n";
    std::fs::write(directory.join("profile"), profile).unwrap();
    let _fcitx =
        env.spawn_app(env.create_command("fcitx5").args(["--disable=all", "--enable=keyboard,dbus,dbusfrontend"]));
    CommandOutput::capture(env.create_command("gdbus").args(["wait", "--session", "--timeout=90", "org.fcitx.Fcitx5"]));
    let run_remote = |arguments: &[&str]| CommandOutput::capture(env.create_command("fcitx5-remote").args(arguments));
    let is_active = || run_remote(&[]).stdout.trim() == "2";

    let mut client = env.connect_client_with(NO_PASTE);
    let (_app, window) = FixtureApp::open_common(&env, &mut client, Toolkit::Gtk3);
    client.run_action(&window, json!({"action": "click", "name": "Notes", "delivery": "foreground"})).assert_ok();
    wait_until("fcitx to be active", || run_remote(&["-o"]).exit_code == 0 && is_active());
    kill_while_typing(&mut client, &window, &"nihao ".repeat(5000), || !is_active());
    wait_until("fcitx to be active again", is_active);
}

#[test]
fn sway_buttons_and_modifiers_are_released() {
    let SwayEnvironment { env, .. } = &SwayEnvironment::start(1);
    // The virtual devices of this engine represent the user's, so that the seat always has a pointer and a keyboard.
    let mut other_client = env.connect_client();
    let (mut app, window) = FixtureApp::open_common(env, &mut other_client, Toolkit::Gtk3);
    let click = json!({"action": "click", "name": "Pad", "delivery": "foreground"});
    other_client.run_action(&window, click.clone()).assert_ok();

    let mut client = env.connect_client();
    let same_window = client.wait_for_window("Fixture");
    hold_input(&mut client, &mut app, &same_window);
    client.process.kill_and_wait();
    app.wait_for_event(json!({"event": "up", "button": 1}));
    wait_until("a click without Control", || {
        app.take_events();
        other_client.run_action(&window, click.clone()).assert_ok();
        app.wait_for_event(json!({"event": "down"}))["modifiers"] == json!([])
    });
}
