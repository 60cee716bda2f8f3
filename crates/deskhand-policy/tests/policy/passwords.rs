//! Password fields: finding them, redacting them, and denying operations on them.

use deskhand_core::{ClipboardContent, NodeKey, point2, rect};
use deskhand_policy::Operation;

use crate::fixture::*;

const SECRET: &str = "tr0ub4dor";

fn classify_outline(outline: &str) -> String {
    let fixture = PolicyFixture::new(&format!("{outline};focused;={SECRET}"));
    format!("exposed: {}, typing: {}", fixture.exposes(SECRET), fixture.type_text("a"))
}

const PROTECTED: &str = "exposed: false, typing: PASSWORD_FIELD";
const ORDINARY: &str = "exposed: true, typing: allow";

#[test]
fn field_is_a_password_by_its_name_in_any_language() {
    let classify_name = |name: &str| classify_outline(&format!("textbox {name}"));
    let passwords = "Type your password|Server password|Password (minimum length 8)|SIM PIN|Network security key|密码：|管理员密码|\
                     Benutzerkennwort|Mot de passe du fichier|Contraseña|Nova senha|Wifi-wachtwoord|Lösenord|Powtórz hasło|Heslo|\
                     Подтверждение пароля|Şifre|Kata sandi|Mật khẩu|パスワード|비밀번호 확인|รหัสผ่าน|كلمة المرور|पासवर्ड";
    assert_each(PROTECTED, passwords, classify_name);
    let others = "Password length|Password hint|Search passwords|Search for a password|Passwortlänge|Longueur du mot de passe|密码长度|\
                  Password file|password.txt|Parola chiave|Compass";
    assert_each(ORDINARY, others, classify_name);
}

#[test]
fn field_is_a_password_by_adjacent_label_or_automation_id() {
    assert_each(
        PROTECTED,
        "text Passwort:\ntextbox|text Password\ntextbox Required|textbox;id:txtPassword",
        classify_outline,
    );
    assert_each(ORDINARY, "text Change password\ntextbox Email|text Password length\ntextbox", classify_outline);
}

#[test]
fn masked_field_stays_a_password_after_it_is_revealed_or_replaced() {
    let mut fixture = PolicyFixture::new("textbox Token;password\ntextbox Note;=visible");
    assert_eq!(fixture.redact().blocked_areas, [rect(0, 0, 200, 30)]);
    fixture.tree = parse_outline(&format!("textbox Renamed;at:5,5,200,30;={SECRET}\ntextbox Note;=visible"));
    assert_eq!([fixture.exposes(SECRET), fixture.exposes("visible")], [false, true]);
    assert_eq!(fixture.redact().blocked_areas, [rect(5, 5, 200, 30)]);
    fixture.tree = parse_outline("textbox Token;=another secret");
    fixture.tree.nodes[0].key = NodeKey("replacement".into());
    assert!(!fixture.exposes("another secret"));
}

#[test]
fn revealed_password_is_masked_in_other_nodes_and_in_clipboard_text() {
    let mut fixture =
        PolicyFixture::new(&format!("window\n textbox Password;={SECRET}\n text Key is {SECRET}.\n textbox;focused"));
    assert_eq!([fixture.exposes(SECRET), fixture.exposes("Key is")], [false, true]);
    assert_eq!(fixture.redact().blocked_areas, [rect(0, 30, 200, 30), rect(0, 60, 200, 30)]);
    assert_eq!(fixture.policy.redact_text(&format!("x{SECRET}x")), "x••••••x");
    fixture.clipboard = ClipboardContent::Text(SECRET.into());
    assert_eq!(fixture.press_key("ctrl+v"), "SECRET_TEXT");
}

#[test]
fn clipboard_read_scans_the_windows_unless_the_caller_entered_the_text() {
    for (text, is_scanned) in [(SECRET, true), ("own words", false)] {
        let mut fixture = PolicyFixture::new(&format!("textbox Password;={SECRET}"));
        fixture.clipboard = ClipboardContent::Text(text.into());
        let written = ClipboardContent::Text("own words".into());
        for operation in [Operation::ClipboardWrite(&written), Operation::ClipboardRead] {
            fixture.evaluate_in_context(operation, None).unwrap();
        }
        assert_eq!(fixture.policy.redact_text(SECRET) != SECRET, is_scanned, "{text}");
    }
}

#[test]
fn unreadable_window_is_redacted_from_earlier_reads() {
    let fixture = PolicyFixture::new("text Sign in\ntextbox Key;password");
    fixture.redact();
    assert_eq!(fixture.policy.predict_blocked_areas(&fixture.window), [rect(0, 30, 200, 30)]);
    let browser = fixture.in_app("firefox", "");
    assert_eq!(browser.policy.predict_blocked_areas(&browser.window), [browser.window.area()]);
}

#[test]
fn short_password_is_masked_only_as_a_whole_word() {
    let fixture = PolicyFixture::new("textbox PIN;=4821");
    fixture.redact();
    assert_eq!(fixture.policy.redact_text("148210, 4821"), "148210, ••••••");
}

#[test]
fn password_field_accepts_only_a_click_and_keys_that_leave_it() {
    let mut fixture =
        PolicyFixture::new("textbox Secret;password;focused\nmenuitem Kopieren\nmenuitem Cut\nmenuitem Show Text");
    assert_each(PASSWORD_FIELD, "a|ctrl+v|ctrl+c|ctrl+x|ctrl+a|shift+Home|ctrl+Insert", |key| fixture.press_key(key));
    use Operation::*;
    for operation in [Text("a"), SetValue("a"), SelectText, MultiClick, DragStart, Drop, Perform("copy")] {
        assert_eq!(fixture.decide(operation, Some(0)), PASSWORD_FIELD, "{operation:?}");
    }
    assert_eq!([1, 2, 3].map(|index| fixture.click(index)), [PASSWORD_FIELD; 3]);
    fixture.point = Some(point2(100, 15));
    assert_eq!([fixture.click(0), fixture.press_key("Tab")], [ALLOW; 2]);
    fixture.point = Some(point2(185, 15));
    assert_eq!(fixture.click(0), PASSWORD_FIELD);
}

#[test]
fn reveal_controls_are_denied() {
    let click_after_field = |control: &str| PolicyFixture::new(&format!("textbox Key;password\n{control}")).click(1);
    let denied = "checkbox Show|checkbox Anzeigen|switch Show characters|button 显示|button 👁|button;checkable|button Copy|\
                  button;icon:view-reveal-symbolic|image;id:eye-icon|link Toggle password visibility|button Afficher le mot de passe";
    assert_each(PASSWORD_FIELD, denied, click_after_field);
    let allowed = "checkbox Remember me|button Sign in|checkbox Show advanced options|link Forgot password?|button;icon:go-next-symbolic|\
                   link Show password requirements|checkbox Show;at:0,500,200,30";
    assert_each(ALLOW, allowed, click_after_field);
    assert_eq!(PolicyFixture::new("textbox Key;password\n image view-reveal-symbolic").click(1), PASSWORD_FIELD);
    assert_eq!(PolicyFixture::new("checkbox Show").click(0), ALLOW);
    let with_mnemonic = PolicyFixture::new("textbox Name;focused\ntextbox Key;password\ncheckbox &Show");
    assert_eq!(with_mnemonic.press_key("alt+s"), PASSWORD_FIELD);
}

/// The nodes of one OCR line whose text is at (`x`, `y`), in a container of `width`.
fn format_ocr_line(text: &str, x: i32, y: i32, width: i32) -> String {
    format!("\n group {text};visual;at:{},{},{width},28\n  ocr {text};at:{x},{y},70,16", x - 12, y - 6)
}

fn create_ocr_fixture(lines: &[(&str, i32, i32, i32)]) -> PolicyFixture {
    let lines: String = lines.iter().map(|&(text, x, y, width)| format_ocr_line(text, x, y, width)).collect();
    PolicyFixture { uses_real_input: true, ..PolicyFixture::new(&format!("window;visual{lines}")) }
}

#[test]
fn visual_field_beside_or_below_a_password_label_is_redacted() {
    let inline = format!("Password: {SECRET}");
    for lines in [
        [("Password", 20, 100, 94), (SECRET, 150, 100, 300), ("alice", 150, 140, 300)],
        [("密码", 20, 100, 94), (SECRET, 20, 130, 300), ("alice", 20, 170, 300)],
        [("Passwort:", 20, 100, 94), (SECRET, 150, 100, 94), ("alice", 20, 130, 94)],
        [("Name", 20, 60, 94), (&inline, 20, 100, 94), ("alice", 20, 130, 94)],
    ] {
        let fixture = create_ocr_fixture(&lines);
        assert_eq!([fixture.exposes(SECRET), fixture.exposes("alice")], [false, true], "{lines:?}");
        let (_, x, y, width) = lines[1];
        assert_eq!(fixture.redact().blocked_areas, [rect(x - 12, y - 6, width, 28)]);
    }
    for label in ["Forgot password?", "Change password", "Password length", "Pin"] {
        assert!(create_ocr_fixture(&[(label, 20, 100, 94), ("alice", 20, 130, 300)]).exposes("alice"), "{label}");
    }
    assert_eq!(create_ocr_fixture(&[("Password", 20, 100, 94), ("Delete", 20, 130, 300)]).click(3), ASK);
}

#[test]
fn visual_password_field_accepts_no_text_wherever_the_focus_may_be() {
    let fixture = create_ocr_fixture(&[("alice", 150, 60, 300), ("Password", 20, 100, 94), ("••••", 150, 100, 300)]);
    let (user_field, label, password_field) = (1, 3, 5);
    assert_eq!(
        [label, password_field].map(|index| fixture.decide(Operation::SetValue("a"), Some(index))),
        [PASSWORD_FIELD; 2]
    );
    assert_eq!(fixture.type_text("abc"), PASSWORD_FIELD);
    assert_eq!([fixture.click(user_field), fixture.type_text("abc"), fixture.press_key("Tab")], [ALLOW; 3]);
    assert_eq!([fixture.type_text("abc"), fixture.press_key("ctrl+c")], [PASSWORD_FIELD; 2]);
    assert_eq!(
        [fixture.click(user_field), fixture.click(password_field), fixture.type_text("abc")],
        [ALLOW, ALLOW, PASSWORD_FIELD]
    );
}
