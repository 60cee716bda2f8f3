//! `--enable-accessibility`: changes the user's settings so that the apps that the user starts have a tree.

use std::path::Path;

use anyhow::{Context, Result};

const PROPERTY: &str = "assistive_technologies";
const ACCESS_BRIDGE: &str = "com.sun.java.accessibility.AccessBridge";

/// Returns a description of what it changed.
pub fn enable_accessibility() -> Result<String> {
    if cfg!(windows) {
        let path = dirs::home_dir().context("the user has no home directory")?.join(".accessibility.properties");
        enable_access_bridge(&path).with_context(|| format!("cannot update {}", path.display()))?;
        let path = path.display();
        return Ok(format!("The Java Access Bridge is on for Java apps that start from now on, through {path}."));
    }
    #[cfg(target_os = "linux")]
    {
        let deadline = deskhand_core::Deadline::after(super::PERMISSION_TIMEOUT);
        Ok(deskhand_linux::enable_accessibility_permanently(&deadline)?)
    }
    #[cfg(not(target_os = "linux"))]
    Ok("No setting is needed: apps enable accessibility when Deskhand reads them.".into())
}

/// Adds the bridge to the Java properties file at `path`, as `jabswitch -enable` does, and keeps the rest.
fn enable_access_bridge(path: &Path) -> std::io::Result<()> {
    // The file's encoding is Latin-1.
    let content: String = match std::fs::read(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => String::new(),
        bytes => bytes?.into_iter().map(char::from).collect(),
    };
    let mut lines: Vec<String> = content.lines().map(String::from).collect();
    let parse_value = |line: &str| {
        let value = line.trim_start().strip_prefix(PROPERTY)?.trim_start().strip_prefix(['=', ':'])?;
        Some(value.trim().to_owned())
    };
    // The last definition of a property counts.
    match lines.iter_mut().rev().find_map(|line| Some((parse_value(line)?, line))) {
        Some((value, _)) if value.contains(ACCESS_BRIDGE) => return Ok(()),
        Some((value, line)) => *line = format!("{PROPERTY}={ACCESS_BRIDGE},{value}").trim_end_matches(',').into(),
        None => lines.push(format!("{PROPERTY}={ACCESS_BRIDGE}")),
    }
    std::fs::write(path, Vec::from_iter((lines.join("\r\n") + "\r\n").chars().map(|character| character as u8)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn access_bridge_is_added_once_and_other_properties_are_kept() {
        let enabled = format!("{PROPERTY}={ACCESS_BRIDGE}");
        let disabled = format!("#{enabled}\r\n");
        for (initial, expected) in [
            (None, format!("{enabled}\r\n")),
            (Some(disabled.as_str()), format!("{disabled}{enabled}\r\n")),
            (Some("assistive_technologies = a.B\nname=é\n"), format!("{enabled},a.B\r\nname=é\r\n")),
        ] {
            let directory = tempfile::tempdir().unwrap();
            let path = directory.path().join("properties");
            initial.inspect(|content| std::fs::write(&path, content).unwrap());
            for _ in 0..2 {
                enable_access_bridge(&path).unwrap();
                assert_eq!(std::fs::read_to_string(&path).unwrap(), expected);
            }
        }
    }
}
