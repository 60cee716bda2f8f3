//! Permissions, the lock screen and the clipboard.

use deskhand_core::*;

use crate::fake::*;

#[test]
fn missing_permissions_name_the_app_to_grant_and_prompt_only_on_request() {
    let fixture = TestFixture::new();
    let window = fixture.get_editor_window();
    assert!(
        fixture.desktop.session.probe_capabilities(&create_deadline()).iter().all(|ability| ability.result.is_ok())
    );
    fixture.lock_state().granted.clear();
    for CapabilityStatus { name, result } in fixture.desktop.session.probe_capabilities(&create_deadline()) {
        match result {
            Ok(_) => assert!(["clipboard", "indicator"].contains(&name.as_str()), "{name}"),
            Err(error) => {
                assert!(
                    error.code == ErrorCode::PermissionDenied && error.message.contains("Visual Studio Code"),
                    "{error}"
                )
            }
        }
    }
    assert_eq!(
        get_error_summary(fixture.desktop.accessibility.read_tree(
            &window,
            &ReadOptions::default(),
            &create_deadline()
        ))
        .0,
        ErrorCode::PermissionDenied
    );
    assert_eq!(
        get_error_summary(fixture.desktop.input.send_events(
            &window,
            &[InputEvent::Move(point2(1, 1))],
            &create_deadline()
        )),
        (ErrorCode::PermissionDenied, false)
    );
    assert!(fixture.get_event_log().is_empty());

    fixture.lock_state().granted.insert(Permission::Accessibility);
    fixture.platform.request_permissions(&create_deadline()).unwrap();
    assert_eq!(fixture.get_event_log(), ["prompt ScreenRecording"]);
}

#[test]
fn locked_switched_or_missing_session_has_its_error_code() {
    let fixture = TestFixture::new();
    for (login, code) in [
        (Some(LoginSession { locked: true, on_console: true, ..LoginSession::default() }), ErrorCode::DesktopLocked),
        (Some(LoginSession::default()), ErrorCode::DesktopLocked),
        (None, ErrorCode::NoDesktop),
    ] {
        fixture.lock_state().login = login;
        assert_eq!(get_error_summary(fixture.desktop.session.check_unlocked(&create_deadline())).0, code);
    }
    assert_eq!(fixture.platform.connect(&create_deadline()).err().unwrap().code, ErrorCode::NoDesktop);
}

#[test]
fn clipboard_distinguishes_content_types_and_does_not_read_concealed_entry() {
    let fixture = TestFixture::new();
    let clipboard = &fixture.desktop.clipboard;
    fixture.lock_state().pasteboard =
        (vec!["org.nspasteboard.ConcealedType".into()], Some("hunter2".into()), Vec::new());
    assert_eq!(clipboard.read(&create_deadline()), Ok(ClipboardContent::Concealed));
    assert!(fixture.get_event_log().is_empty());
    for content in [
        ClipboardContent::Text("你好".into()),
        ClipboardContent::Files(vec!["/a b".into()]),
        ClipboardContent::Image(b"\x89PNG".into()),
        ClipboardContent::Empty,
    ] {
        clipboard.write(&content, &create_deadline()).unwrap();
        assert_eq!(clipboard.read(&create_deadline()), Ok(content));
    }
    fixture.lock_state().pasteboard.0 = vec!["com.adobe.pdf".into()];
    assert_eq!(clipboard.read(&create_deadline()), Ok(ClipboardContent::Other(vec!["com.adobe.pdf".into()])));
    fixture.lock_state().pasteboard.0.push("public.tiff".into());
    assert!(matches!(clipboard.read(&create_deadline()), Ok(ClipboardContent::Image(_))));
}

#[test]
fn isolated_desktop_is_unsupported_and_hint_suggests_background_delivery() {
    let desktop = IsolatedDesktop::new("work", (800, 600));
    let error =
        TestFixture::new().platform.start_isolated_desktop(&desktop, APP_TIMEOUT, &create_deadline()).unwrap_err();
    assert!(error.code == ErrorCode::NotSupported && error.hint.unwrap().contains("background"));
}

#[test]
fn engine_that_owns_its_permissions_prompts_once_and_names_its_executable() {
    let fixture = TestFixture::new();
    let (window, mut state) = (fixture.get_editor_window(), fixture.lock_state());
    state.add_app(OWN_PID, "deskhand", "");
    state.apps.get_mut(&OWN_PID).unwrap().0.executable = Some("/opt/bin/deskhand".into());
    state.is_own_permission_owner = true;
    state.granted.clear();
    drop(state);
    fixture.desktop.session.probe_capabilities(&create_deadline());
    assert!(fixture.get_event_log().is_empty());
    for _ in 0..2 {
        let hint = fixture.desktop.capture.capture_window(&window, &create_deadline()).unwrap_err().hint.unwrap();
        assert!(hint.contains("/opt/bin/deskhand") && !hint.contains("doctor"), "{hint}");
    }
    fixture.wait_for_main_thread();
    assert_eq!(fixture.get_event_log(), ["prompt ScreenRecording"]);
}

#[test]
fn permission_request_triggers_the_consent_alert_of_the_first_capture() {
    let fixture = TestFixture::new();
    fixture.platform.request_permissions(&create_deadline()).unwrap();
    assert_eq!(fixture.get_event_log(), ["capture"]);
}

#[test]
fn display_sleep_is_prevented_only_while_working() {
    let fixture = TestFixture::new();
    for is_working in [true, false] {
        fixture.desktop.user_interface.set_working(is_working);
        fixture.wait_for_main_thread();
        assert_eq!(fixture.lock_state().is_display_sleep_prevented, is_working);
    }
}
