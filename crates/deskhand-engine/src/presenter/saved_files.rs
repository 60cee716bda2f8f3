//! The files that a call saved or exported, which office apps do not show in their windows.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::SnapshotSpan;
use crate::call::CallContext;

/// The most directory entries that are examined, and the most files that are reported.
const MAX_SCANNED_ENTRIES: usize = 2000;
const MAX_SAVED_FILES: usize = 5;
const MAX_OWNER_DEPTH: usize = 4;

/// The file of the document in the window of `span`, and its exports, if they were written during `call`.
pub fn list_saved_files(call: &CallContext, span: &SnapshotSpan) -> Vec<PathBuf> {
    let find_document_path = || {
        // The window may be a dialog that has closed.
        let window = span.after.list.get(span.window_id).or_else(|| span.before.list.get(span.window_id));
        let owners = std::iter::successors(window, |window| window.find_owner()).take(MAX_OWNER_DEPTH);
        let others = span.after.snapshots.iter().map(|snapshot| snapshot.window.clone());
        let mut open_windows = owners.chain(others).filter_map(|window| span.after.list.get(window.id()));
        open_windows.find_map(|window| {
            window.list.connection.find_document_provider(&window)?.read_file_path(&window, &call.deadline()).ok()?
        })
    };
    find_document_path().map_or(Vec::new(), |path| list_modified_files(&path, call.system_start_time))
}

/// Another program may write to the directory, so only PDFs and files with the stem of `document` count.
fn list_modified_files(document: &Path, since: SystemTime) -> Vec<PathBuf> {
    let entries = document.parent().and_then(|directory| directory.read_dir().ok()).into_iter().flatten();
    let exports = entries.take(MAX_SCANNED_ENTRIES).flatten().map(|entry| entry.path()).filter(|path| {
        let is_pdf = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pdf"));
        path != document && (is_pdf || path.file_stem() == document.file_stem())
    });
    let is_written = |path: &PathBuf| {
        let is_recent = |time: SystemTime| (since..=SystemTime::now()).contains(&time);
        path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0 && file.modified().is_ok_and(is_recent))
    };
    [document.to_owned()].into_iter().chain(exports).filter(is_written).take(MAX_SAVED_FILES).collect()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn only_the_document_and_its_new_exports_count() {
        let (directory, start) = (tempfile::tempdir().unwrap(), SystemTime::now() - Duration::from_secs(600));
        for (name, is_new) in [("book.ods", true), ("report.pdf", true), ("book.csv", false), ("server.log", true)] {
            let path = directory.path().join(name);
            std::fs::write(&path, "content").unwrap();
            let time = if is_new { start } else { start - Duration::from_secs(60) };
            std::fs::File::options()
                .write(true)
                .open(path)
                .unwrap()
                .set_modified(time + Duration::from_secs(5))
                .unwrap();
        }
        let expected = ["book.ods", "report.pdf"].map(|name| directory.path().join(name));
        assert_eq!(list_modified_files(&expected[0], start), expected);
    }
}
