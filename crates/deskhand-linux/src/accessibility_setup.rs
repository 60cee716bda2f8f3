//! Keeps accessibility enabled for the apps that the user starts.

use std::path::Path;

use deskhand_core::{Deadline, ErrorCode, Result};

use crate::dbus::start_accessibility_bus;
use crate::launcher::ACCESSIBILITY_ENABLING_VARIABLES;

/// Relative to the user's configuration directory. A systemd session reads it at login.
const ENVIRONMENT_FILE: &str = "environment.d/90-deskhand-accessibility.conf";
/// Where Debian and Fedora install the bridge from Swing to AT-SPI.
const JAVA_WRAPPER_PATHS: [&str; 2] =
    ["/usr/share/java/java-atk-wrapper.jar", "/usr/lib64/java-atk-wrapper/java-atk-wrapper.jar"];

/// Enables accessibility in the current session and at each login. Returns a description of the change.
pub fn enable_accessibility_permanently(deadline: &Deadline) -> Result<String> {
    let session_bus = std::env::var("DBUS_SESSION_BUS_ADDRESS").map_err(|_| {
        ErrorCode::NoDesktop.error("DBUS_SESSION_BUS_ADDRESS is not set").with_hint("Run this in a desktop session.")
    })?;
    let directory =
        dirs::config_dir().ok_or_else(|| ErrorCode::NotSupported.error("the user has no configuration directory"))?;
    start_accessibility_bus(&session_bus, deadline)?;
    let path = directory.join(ENVIRONMENT_FILE);
    let mut content = ACCESSIBILITY_ENABLING_VARIABLES.map(|name| format!("{name}=1\n")).concat();
    let java_note = match JAVA_WRAPPER_PATHS.into_iter().find(|wrapper| Path::new(wrapper).is_file()) {
        Some(wrapper) => {
            // A runtime that is told to load the wrapper fails to start unless the wrapper is also on its class path.
            let property = "-Djavax.accessibility.assistive_technologies=org.GNOME.Accessibility.AtkWrapper";
            let inherited = "${JAVA_TOOL_OPTIONS:+ $JAVA_TOOL_OPTIONS}";
            content += &format!("JAVA_TOOL_OPTIONS=\"-Xbootclasspath/a:{wrapper} {property}{inherited}\"\n");
            "So do Java apps, which then print the JAVA_TOOL_OPTIONS that they picked up."
        }
        None => "For Java apps, install the Java ATK wrapper (libatk-wrapper-java-jni) and run this again.",
    };
    match path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(&path, content)) {
        Ok(()) => Ok(format!(
            "Accessibility is on. Browsers get it after your next login, through {}. {java_note}",
            path.display()
        )),
        Err(error) => Err(ErrorCode::Internal.error(format!("cannot write {}: {error}", path.display()))),
    }
}
