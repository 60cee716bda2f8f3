//! Detects from `/proc` whether an app still has work to do.

use std::path::PathBuf;
use std::time::Duration;

use crate::poll_until;
use crate::{ChildGuard, TestEnvironment};

/// Longer than the pauses between the frames of an animation.
const SAMPLE_INTERVAL: Duration = Duration::from_millis(50);
/// An app that is busy for longer is not starting, so the test proceeds with it.
const MAX_BUSY_DURATION: Duration = Duration::from_secs(30);

/// Waits until process `pid` and its descendants use no CPU time, and wait for neither a core nor the disk.
///
/// An app shows its window before it has loaded its content, set its focus and finished its layout. No toolkit reports
/// the end of that work, and its duration depends on the load. Returns at once on systems other than Linux.
pub fn wait_for_idle_process(pid: u32) {
    if cfg!(target_os = "linux") {
        poll_until(MAX_BUSY_DURATION, || {
            let cpu_ticks = read_idle_cpu_ticks(pid)?;
            std::thread::sleep(SAMPLE_INTERVAL);
            (read_idle_cpu_ticks(pid)? == cpu_ticks).then_some(())
        });
    }
}

/// Returns the total CPU time of `pid` and its descendants, or `None` if a thread is runnable or waits for the disk.
fn read_idle_cpu_ticks(pid: u32) -> Option<u64> {
    let read_file = |path: PathBuf| std::fs::read_to_string(path).unwrap_or_default();
    let mut cpu_ticks = 0;
    for thread in std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten() {
        let stat = read_file(thread.path().join("stat"));
        // A thread that has just exited has no fields.
        let Some((_, fields)) = stat.rsplit_once(") ") else { continue };
        if fields.starts_with(['R', 'D']) {
            return None;
        }
        cpu_ticks += fields.split(' ').skip(11).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum::<u64>();
        for child in read_file(thread.path().join("children")).split_whitespace() {
            cpu_ticks += read_idle_cpu_ticks(child.parse().unwrap())?;
        }
    }
    Some(cpu_ticks)
}

/// Starts one busy loop for each core. The loops end when the result is dropped.
pub fn start_cpu_load(env: &TestEnvironment) -> Vec<ChildGuard> {
    let core_count = std::thread::available_parallelism().unwrap().get();
    (0..core_count).map(|_| env.spawn_app(env.create_command("sh").args(["-c", "while :; do :; done"]))).collect()
}
