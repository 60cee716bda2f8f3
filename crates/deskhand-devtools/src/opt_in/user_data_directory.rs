//! Finds the directory in which a running browser keeps its profiles, by the lock that makes it a single instance.

use std::path::PathBuf;

use crate::browser_kind::BrowserKind;

/// The lock is a message-only window whose title is the directory. Those of another desktop are not listed.
#[cfg(windows)]
pub fn find_user_data_directory(pid: u32, _: BrowserKind) -> Option<PathBuf> {
    use windows::Win32::UI::WindowsAndMessaging::*;
    use windows::core::w;

    // SAFETY: the class name is a constant.
    let find_next = |after| unsafe { FindWindowExW(Some(HWND_MESSAGE), after, w!("Chrome_MessageWindow"), None) }.ok();
    std::iter::successors(find_next(None), |&window| find_next(Some(window))).find_map(|window| {
        let (mut owner_pid, mut title) = (0, [0; 1024]);
        // SAFETY: both buffers outlive the calls. The title of another process's window is read without a message.
        let length = unsafe {
            GetWindowThreadProcessId(window, Some(&mut owner_pid));
            GetWindowTextW(window, &mut title) as usize
        };
        (owner_pid == pid && length > 0).then(|| String::from_utf16_lossy(&title[..length]).into())
    })
}

/// The lock is a link to `{host}-{pid}`. On macOS, only the default directory of the stable channel is found.
#[cfg(unix)]
pub fn find_user_data_directory(pid: u32, kind: BrowserKind) -> Option<PathBuf> {
    let has_lock = |directory: &&std::path::Path| {
        let target = directory.join("SingletonLock").read_link();
        target.is_ok_and(|target| target.to_string_lossy().ends_with(&format!("-{pid}")))
    };
    let default_directory = match kind {
        BrowserKind::Chromium => "Chromium",
        BrowserKind::Chrome => "Google/Chrome",
        BrowserKind::Edge => "Microsoft Edge",
        BrowserKind::Brave => "BraveSoftware/Brave-Browser",
        BrowserKind::Vivaldi => "Vivaldi",
    };
    let paths = match cfg!(target_os = "macos") {
        true => vec![dirs::data_dir()?.join(default_directory)],
        false => {
            std::fs::read_dir(format!("/proc/{pid}/fd")).ok()?.flatten().flat_map(|it| it.path().read_link()).collect()
        }
    };
    paths.iter().find_map(|path| path.ancestors().find(has_lock)).map(PathBuf::from)
}
