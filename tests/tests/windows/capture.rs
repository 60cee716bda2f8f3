//! A screenshot shows the window and nothing that covers it.

use deskhand_tests::windows::is_wine;
use deskhand_tests::{FixtureApp, TestEnvironment, Toolkit, json};

#[test]
fn screenshot_excludes_overlay() {
    let env = TestEnvironment::start();
    let (mut client, mut no_overlay_client) = (env.connect_client(), env.connect_client_with("overlayEnabled = false"));
    let (_app, window) = FixtureApp::open_common(&env, &mut no_overlay_client, Toolkit::Win32);
    // The edge of the screen is where the overlay glows.
    no_overlay_client.run_action(&window, json!({"action": "move_window", "x": 0, "y": 60})).assert_verified();
    let screenshot = json!({"screenshot": true, "tree": false});
    let before = no_overlay_client.observe_window(&window, screenshot.clone()).decode_image();
    assert!(before.pixels().any(|pixel| pixel.0 == [0; 3]) && before.pixels().any(|pixel| pixel.0 == [255; 3]));

    let window = client.wait_for_window("Fixture Win32");
    client.run_action(&window, json!({"action": "mouse_move", "name": "Pad"})).assert_ok();
    let after = client.observe_window(&window, screenshot).decode_image();
    let get_edge_pixels = |screenshot: &image::RgbImage| {
        (450..500).flat_map(|y| (10..30).map(move |x| (x, y))).map(|(x, y)| screenshot[(x, y)]).collect::<Vec<_>>()
    };
    // Wine has no compositor, so what the overlay covered is black, and then the gray background, until the app has
    // painted it again. The overlay is blue.
    let is_unpainted = |pixel: &image::Rgb<u8>| is_wine() && pixel.0 == [pixel[0]; 3];
    let stray = get_edge_pixels(&after)
        .into_iter()
        .zip(get_edge_pixels(&before))
        .find(|(now, then)| now != then && !is_unpainted(now));
    assert_eq!(stray, None);
}

#[test]
fn covered_window_is_captured_as_itself_or_not_at_all() {
    let env = TestEnvironment::start();
    let mut client = env.connect_client();
    let (_app, window) = FixtureApp::open_common(&env, &mut client, Toolkit::Win32);
    let screenshot = json!({"screenshot": true, "tree": false});
    let before = client.observe_window(&window, screenshot.clone()).decode_image();
    let _cover = FixtureApp::start_win32(&env, &["provider"]);
    client.wait_for_window("Fixture UIA");
    let covered = client.observe_window(&window, screenshot);
    if is_wine() {
        assert!(covered.decode_images().is_empty(), "Wine has no pixels for a covered window: {covered}");
        covered.assert_text_contains("covered");
    } else {
        let get_row_pixels =
            |screenshot: &image::RgbImage| (100..400).map(|x| screenshot[(x, 240)]).collect::<Vec<_>>();
        assert_eq!(get_row_pixels(&covered.decode_image()), get_row_pixels(&before));
    }
}
