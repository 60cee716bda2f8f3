//! Keys for scripted solutions. They go through xdotool, which reads no tree and so costs far less than an action.

use super::Workspace;
use crate::{CommandOutput, wait_for_idle_process, wait_until};

impl Workspace {
    /// Returns the output, which is empty on failure.
    fn run_xdotool(&self, arguments: &[&str]) -> String {
        CommandOutput::capture(self.env.create_command("xdotool").args(arguments)).stdout
    }

    /// Waits for a window whose title contains `title`, gives it the focus, and waits until its app is idle.
    /// Returns the app's process id, if the window has one.
    #[track_caller]
    pub(super) fn activate_window(&mut self, title: &str) -> Option<u32> {
        wait_until(&format!("an active window titled {title:?}"), || {
            let is_active = self.run_xdotool(&["getactivewindow", "getwindowname"]).contains(title);
            if !is_active {
                self.run_xdotool(&["search", "--onlyvisible", "--name", title, "windowactivate"]);
            }
            is_active
        });
        // xdotool knows only `_NET_WM_PID`, which Tk does not set.
        let active = self.client.list_windows().into_iter().find(|window| window["focused"] == true);
        let pid = active.and_then(|window| u32::try_from(window["pid"].as_u64()?).ok());
        pid.inspect(|&pid| wait_for_idle_process(pid))
    }

    /// Presses the space-separated `chords` in the window whose title contains `title`. `Down*3` repeats a chord.
    #[track_caller]
    pub(super) fn press_keys(&mut self, title: &str, chords: &str) {
        let pid = self.activate_window(title);
        for chord in chords.split(' ') {
            let (chord, count) = chord.split_once('*').unwrap_or((chord, "1"));
            self.run_xdotool(&["key", "--repeat", count, chord]);
            pid.inspect(|&pid| wait_for_idle_process(pid));
        }
    }

    /// Types ASCII `text` in the window whose title contains `title`.
    #[track_caller]
    pub(super) fn type_text(&mut self, title: &str, text: &str) {
        let pid = self.activate_window(title);
        // xdotool maps a carriage return, not a line feed, to the Return key.
        self.run_xdotool(&["type", "--", &text.replace('\n', "\r")]);
        pid.inspect(|&pid| wait_for_idle_process(pid));
    }
}
