//! The write-ahead log of one batch: a row is recorded as uncertain before its first step, and again with its result.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{File, TryLockError};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use deskhand_core::{ErrorCode, Result, ResultExt};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::api::create_argument_error;
use crate::config::StateDirectory;

const JOURNALS_DIRECTORY: &str = "batches";
/// How long the journal of a complete batch is kept, unless its input file still exists.
const MIN_RETENTION: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RowStatus {
    #[default]
    NotRun,
    /// Every step succeeded.
    Done,
    /// Nothing reached the app, so the row is safe to repeat.
    Failed,
    /// The row ended early, and some of its input may have reached the app.
    Uncertain,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct RowResult {
    /// The position among the file's data rows, from 1.
    pub row: usize,
    pub status: RowStatus,
    /// The outcome of the row's run, such as `verified` or `sent`. Empty if the run did not return.
    pub outcome: String,
    /// The error and the warnings.
    pub message: String,
    pub outputs: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Record {
    Row {
        key: String,
        result: RowResult,
    },
    /// Every row is done.
    Complete {
        input_path: Option<PathBuf>,
    },
}

/// Holds an exclusive lock on its file.
pub struct Journal {
    file: File,
    input_path: PathBuf,
    /// The latest result of each row, by its key.
    pub results: HashMap<String, RowResult>,
    pub is_complete: bool,
}

pub fn compute_digest(bytes: impl AsRef<[u8]>) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// Removes the old journals that `--resume` cannot use: the batch is complete, and its input file no longer exists.
fn prune_journals(state_directory: &StateDirectory) {
    for path in state_directory.list_expired_paths(JOURNALS_DIRECTORY, MIN_RETENTION) {
        let text = std::fs::read_to_string(&path).unwrap_or_default();
        if let Some(Ok(Record::Complete { input_path: Some(input_path) })) =
            text.lines().next_back().map(serde_json::from_str)
            && input_path.try_exists().is_ok_and(|exists| !exists)
        {
            std::fs::remove_file(path).ok();
        }
    }
}

impl Journal {
    /// Opens or creates the journal of the workflow `name` and the CSV file at `input_path`.
    pub fn open(state_directory: &StateDirectory, name: &str, input_path: &Path) -> Result<Self> {
        let input_path = input_path.canonicalize().or_code(ErrorCode::InvalidArgs, input_path.display())?;
        prune_journals(state_directory);
        // Workflow names are file names, which Windows and macOS compare without case.
        let digest = compute_digest(format!("{}\n{}", name.to_lowercase(), input_path.display()));
        let path = state_directory.ensure_subdirectory(JOURNALS_DIRECTORY)?.join(format!("{digest}.jsonl"));
        let context = format!("cannot read the journal {}", path.display());
        let opened = File::options().read(true).write(true).create(true).truncate(false).open(&path);
        let mut file = opened.or_code(ErrorCode::Internal, &context)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => return Err(create_argument_error("this batch is already running")),
            result => result.or_code(ErrorCode::Internal, &context)?,
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).or_code(ErrorCode::Internal, &context)?;
        // A crash may have left a partial last line.
        bytes.truncate(bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |index| index + 1));
        let mut journal = Self { file, input_path, results: HashMap::new(), is_complete: false };
        for record in serde_json::Deserializer::from_slice(&bytes).into_iter() {
            journal.apply_record(record.or_code(ErrorCode::Internal, &context)?);
        }
        journal.truncate_file(bytes.len() as u64)?;
        Ok(journal)
    }

    pub fn clear(&mut self) -> Result<()> {
        (self.results, self.is_complete) = Default::default();
        self.truncate_file(0)
    }

    /// Marks the rows that are not among `keys` as not run.
    pub fn discard_other_rows(&mut self, keys: &[String]) -> Result<()> {
        let keys: HashSet<&String> = keys.iter().collect();
        let other_keys: Vec<String> = self.results.keys().filter(|key| !keys.contains(key)).cloned().collect();
        other_keys.iter().try_for_each(|key| self.record_row(key, RowResult::default()))
    }

    pub fn record_row(&mut self, key: &str, result: RowResult) -> Result<()> {
        self.append_record(Record::Row { key: key.into(), result })
    }

    pub fn record_completion(&mut self) -> Result<()> {
        // JSON cannot hold a path that is not Unicode.
        self.append_record(Record::Complete { input_path: self.input_path.to_str().map(PathBuf::from) })
    }

    /// Returns once `record` is on disk.
    fn append_record(&mut self, record: Record) -> Result<()> {
        let line = format!("{}\n", serde_json::json!(record));
        let written = self.file.write_all(line.as_bytes()).and_then(|()| self.file.sync_data());
        written.or_code(ErrorCode::Internal, "cannot write the batch's journal")?;
        self.apply_record(record);
        Ok(())
    }

    fn apply_record(&mut self, record: Record) {
        self.is_complete = matches!(record, Record::Complete { .. });
        if let Record::Row { key, result } = record {
            self.results.insert(key, result);
        }
    }

    fn truncate_file(&mut self, length: u64) -> Result<()> {
        let truncated = self.file.set_len(length).and_then(|()| self.file.seek(SeekFrom::End(0)));
        truncated.map(drop).or_code(ErrorCode::Internal, "cannot write the batch's journal")
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn only_an_old_complete_journal_without_input_file_is_pruned() {
        let root = tempfile::tempdir().unwrap();
        let state_directory = StateDirectory::new(root.path());
        for case in ["pruned", "recent", "unfinished", "has_input"] {
            let input_path = root.path().join(case);
            std::fs::write(&input_path, "").unwrap();
            let mut journal = Journal::open(&state_directory, "form", &input_path).unwrap();
            journal.record_row("key", RowResult::default()).unwrap();
            if case != "unfinished" {
                journal.record_completion().unwrap();
            }
            if case != "recent" {
                journal.file.set_modified(SystemTime::now() - 2 * MIN_RETENTION).unwrap();
            }
            drop(journal);
            if case != "has_input" {
                std::fs::remove_file(&input_path).unwrap();
            }
            prune_journals(&state_directory);
            std::fs::write(&input_path, "").unwrap();
            let journal = Journal::open(&state_directory, "form", &input_path).unwrap();
            assert_eq!(journal.results.is_empty(), case == "pruned", "{case}");
        }
    }
}
