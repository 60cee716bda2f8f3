//! Recognizes Chromium browsers and Electron apps by the path of their program.

use std::path::Path;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BrowserKind {
    Chromium,
    Chrome,
    Edge,
    Brave,
    Vivaldi,
}

/// A name matches as it is, or with a suffix such as `-stable`.
const PROGRAM_NAMES: [(&str, BrowserKind); 8] = [
    ("chromium", BrowserKind::Chromium),
    ("ungoogled-chromium", BrowserKind::Chromium),
    ("chrome", BrowserKind::Chrome),
    ("google-chrome", BrowserKind::Chrome),
    ("microsoft-edge", BrowserKind::Edge),
    ("msedge", BrowserKind::Edge),
    ("brave", BrowserKind::Brave),
    ("vivaldi", BrowserKind::Vivaldi),
];

/// Every Electron app has one of these, relative to the directory of its program.
const ELECTRON_FILES: [&str; 4] = [
    "resources/app.asar",
    "resources/default_app.asar",
    "resources/app/package.json",
    "../Frameworks/Electron Framework.framework",
];

impl BrowserKind {
    pub fn from_program(program: &Path) -> Option<Self> {
        let name = program.file_name()?.to_str()?.to_lowercase().replace(' ', "-");
        let name = name.strip_suffix(".exe").unwrap_or(&name);
        let has_name = |prefix| name.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'));
        PROGRAM_NAMES.into_iter().find(|(prefix, _)| has_name(*prefix)).map(|(_, kind)| kind)
    }
}

pub fn is_electron_app(program: &Path) -> bool {
    program.canonicalize().is_ok_and(|path| ELECTRON_FILES.iter().any(|file| path.with_file_name(file).exists()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn browsers_are_recognized_by_the_names_of_each_system() {
        use BrowserKind::*;
        let names = [
            "/opt/google-chrome-stable",
            "/a/Google Chrome",
            "/a/MSEdge.exe",
            "/a/msedgewebview2.exe",
            "/a/chromedriver",
        ];
        assert_eq!(
            names.map(|name| BrowserKind::from_program(name.as_ref())),
            [Some(Chrome), Some(Chrome), Some(Edge), None, None]
        );
    }

    #[cfg(unix)]
    #[test]
    fn electron_app_is_recognized_through_a_link() {
        let directory = tempfile::tempdir().unwrap();
        let [program, link] = ["app/notes", "notes"].map(|name| directory.path().join(name));
        std::fs::create_dir_all(program.with_file_name("resources")).unwrap();
        std::fs::write(&program, "").unwrap();
        std::os::unix::fs::symlink(&program, &link).unwrap();
        assert!(!is_electron_app(&link));
        std::fs::write(program.with_file_name("resources/app.asar"), "").unwrap();
        assert!(is_electron_app(&link));
    }
}
