//! Commands that start real apps with a fresh profile, no first-run dialog and no network access.
//!
//! Append a file or URL to the command and pass it to [`TestEnvironment::spawn_app`].

use std::path::Path;
use std::process::Command;

use crate::{TestEnvironment, json};

const EDGE_PATH: &str = r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe";

pub fn create_mousepad_command(env: &TestEnvironment) -> Command {
    let mut command = env.create_command("mousepad");
    command.arg("--disable-server").env("GSETTINGS_BACKEND", "memory");
    command
}

pub fn create_featherpad_command(env: &TestEnvironment) -> Command {
    let mut command = env.create_command("featherpad");
    command.arg("--standalone");
    command
}

pub fn create_gimp_command(env: &TestEnvironment) -> Command {
    let mut command = env.create_command("gimp");
    command.args(["--new-instance", "--no-splash"]);
    command
}

/// Writes the settings that suppress LibreOffice's first-run dialogs and infobars into `profile`.
pub fn write_libreoffice_profile(profile: &Path) {
    let settings = [
        ("Office.Common/Misc", "ShowTipOfTheDay", "false"),
        ("Office.Common/Misc", "FirstRun", "false"),
        ("Setup/Product", "ooSetupLastVersion", "99.0"),
        ("Setup/Office", "ooSetupInstCompleted", "true"),
    ];
    let items = settings.map(|(path, name, value)| {
        format!(
            r#"<item oor:path="/org.openoffice.{path}"><prop oor:name="{name}"><value>{value}</value></prop></item>"#
        )
    });
    let file = format!(r#"<oor:items xmlns:oor="http://openoffice.org/2001/registry">{}</oor:items>"#, items.concat());
    std::fs::create_dir_all(profile.join("user/extensions")).unwrap();
    // LibreOffice restarts once if the profile does not record its build.
    let version = std::fs::read_to_string("/usr/lib/libreoffice/program/versionrc").unwrap_or_default();
    if let Some(build_id) = version.lines().find_map(|line| line.strip_prefix("buildid=")) {
        std::fs::write(profile.join("user/extensions/buildid"), build_id).unwrap();
    }
    std::fs::write(profile.join("user/registrymodifications.xcu"), file).unwrap();
}

/// `component` is `calc` or `writer`.
pub fn create_libreoffice_command(env: &TestEnvironment, component: &str) -> Command {
    write_libreoffice_profile(&env.get_path(component));
    let mut command = env.create_command("soffice");
    command.arg(format!("-env:UserInstallation=file://{}", env.get_path(component).display()));
    command.args([&format!("--{component}"), "--nologo", "--norestore"]).env("SAL_USE_VCLPLUGIN", "gtk3");
    command
}

/// On Windows this is Edge.
pub fn create_chromium_command(env: &TestEnvironment) -> Command {
    let mut command = env.create_command(if cfg!(windows) { EDGE_PATH } else { "chromium" });
    command.arg(format!("--user-data-dir={}", env.get_unique_path("chromium").display()));
    command.args([
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--no-proxy-server",
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-gpu",
        "--disable-extensions",
        "--no-first-run",
        "--no-default-browser-check",
        "--password-store=basic",
        // Hides the infobar that warns about these flags.
        "--test-type",
        "--window-position=0,0",
        "--window-size=900,740",
    ]);
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&env.get_path("").metadata().unwrap()) == 0 {
        command.arg("--no-sandbox");
    }
    command
}

/// Whether `DESKHAND_TEST_DEVTOOLS` is set, so that web fixtures in Chromium are served through DevTools.
pub fn is_devtools_requested() -> bool {
    std::env::var_os("DESKHAND_TEST_DEVTOOLS").is_some()
}

/// Like [`create_chromium_command`], through the wrapper with which Deskhand launches a browser.
pub fn create_devtools_chromium_command(env: &TestEnvironment) -> Command {
    let (browser, mut command) = (create_chromium_command(env), env.create_command(crate::get_binary_path()));
    let marker = env.write_file("deskhand/browsers/starting", "");
    command.arg("__browser-wrapper").arg(browser.get_program()).arg(marker).args(browser.get_args());
    command
}

/// Starts Firefox or Thunderbird with a new `profile` that has `preferences`, and no network access or telemetry.
fn create_mozilla_command(
    env: &TestEnvironment,
    program: &str,
    profile: &Path,
    preferences: &[(&str, &str)],
) -> Command {
    let shared_preferences = [
        ("network.dns.disabled", "true"),
        ("network.proxy.type", "0"),
        ("network.trr.mode", "5"),
        ("network.captive-portal-service.enabled", "false"),
        ("network.connectivity-service.enabled", "false"),
        ("app.normandy.enabled", "false"),
        ("datareporting.healthreport.uploadEnabled", "false"),
        ("datareporting.policy.dataSubmissionEnabled", "false"),
    ];
    let lines = shared_preferences.iter().chain(preferences);
    let lines = lines.map(|(name, value)| format!("user_pref(\"{name}\", {value});\n"));
    std::fs::create_dir_all(profile).unwrap();
    std::fs::write(profile.join("user.js"), String::from_iter(lines)).unwrap();
    let mut command = env.create_command(program);
    command.args(["--no-remote", "--profile"]).arg(profile);
    command.env_remove("XRE_PROFILE_PATH").env("MOZ_CRASHREPORTER_DISABLE", "1");
    command
}

pub fn create_firefox_command(env: &TestEnvironment) -> Command {
    let preferences = [
        ("termsofuse.bypassNotification", "true"),
        ("browser.preonboarding.enabled", "false"),
        ("browser.aboutwelcome.enabled", "false"),
        ("browser.shell.checkDefaultBrowser", "false"),
        ("browser.startup.homepage_override.mstone", r#""ignore""#),
        ("browser.newtabpage.enabled", "false"),
        ("browser.translations.enable", "false"),
        // Thumbnail capture loads the page a second time, and that hidden copy would consume the test's commands.
        ("browser.pagethumbnails.capturing_disabled", "true"),
        ("dom.ipc.processPrelaunch.enabled", "false"),
        ("signon.rememberSignons", "false"),
    ];
    let mut command = create_mozilla_command(env, "firefox-esr", &env.get_unique_path("firefox"), &preferences);
    command.args(["--width", "900", "--height", "740"]);
    command
}

/// The profile is `thunderbird` in the home directory. Its one account is offline, and stores mail in `Mail/localhost`.
pub fn create_thunderbird_command(env: &TestEnvironment) -> Command {
    let preferences = [
        ("mail.accountmanager.accounts", r#""account1""#),
        ("mail.accountmanager.defaultaccount", r#""account1""#),
        ("mail.account.account1.server", r#""server1""#),
        ("mail.account.account1.identities", r#""id1""#),
        ("mail.server.server1.type", r#""pop3""#),
        ("mail.server.server1.hostname", r#""localhost""#),
        ("mail.server.server1.userName", r#""user""#),
        ("mail.server.server1.check_new_mail", "false"),
        ("mail.server.server1.directory-rel", r#""[ProfD]Mail/localhost""#),
        ("mail.identity.id1.useremail", r#""user@example.test""#),
        ("mail.identity.id1.valid", "true"),
        ("mail.identity.id1.draft_folder", r#""mailbox://user@localhost/Drafts""#),
        ("mail.inappnotifications.enabled", "false"),
        ("mail.rights.version", "99"),
        ("mail.shell.checkDefaultClient", "false"),
        ("mailnews.start_page.enabled", "false"),
        ("offline.autoDetect", "false"),
        // Always start offline.
        ("offline.startup_state", "3"),
    ];
    create_mozilla_command(env, "thunderbird", &env.get_path("thunderbird"), &preferences)
}

/// Like [`create_thunderbird_command`], with the messages of `mbox` in the inbox, and the inbox shown.
pub fn create_inbox_command(env: &TestEnvironment, mbox: &str) -> Command {
    let state = json!({"firstTab": true, "folderURI": "mailbox://user@localhost/Inbox"});
    let tabs = json!({"rev": 0, "selectedIndex": 0, "tabs": [{"mode": "mail3PaneTab", "state": state}]});
    let session = json!({"rev": 0, "windows": [{"type": "3pane", "tabs": tabs}]});
    env.write_file("thunderbird/session.json", session.to_string());
    env.write_file("thunderbird/Mail/localhost/Inbox", mbox);
    create_thunderbird_command(env)
}

/// Starts xfce4-notifyd and waits until it owns its bus name.
///
/// Left to D-Bus activation, the name would go to any installed notification daemon.
#[cfg(target_os = "linux")]
pub fn start_notification_daemon(env: &TestEnvironment) -> crate::ChildGuard {
    let service = "/usr/share/dbus-1/services/org.xfce.xfce4-notifyd.Notifications.service";
    let definition = std::fs::read_to_string(service).expect(service);
    let program = definition.lines().find_map(|line| line.strip_prefix("Exec=")).expect("the service has no Exec key");
    let daemon = env.spawn_app(&mut env.create_command(program));
    let mut command = env.create_command("gdbus");
    command.args(["wait", "--session", "--timeout", "90", "org.freedesktop.Notifications"]);
    assert!(command.status().unwrap().success(), "{program} did not acquire its bus name");
    daemon
}
