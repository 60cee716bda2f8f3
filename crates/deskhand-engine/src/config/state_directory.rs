//! The owner-only directory that holds all of Deskhand's state.

use std::env;
use std::fs::DirBuilder;
use std::path::{Path, PathBuf};
use std::time::Duration;

use deskhand_core::{ErrorCode, Result, ResultExt};

#[derive(Debug, Clone)]
pub struct StateDirectory {
    path: PathBuf,
    create_builder: fn() -> DirBuilder,
}

impl StateDirectory {
    /// `DESKHAND_HOME`, else a directory in the user's local state directory. Creates nothing.
    /// `create_builder` returns a builder of owner-only directories on this system.
    pub fn locate(create_builder: fn() -> DirBuilder) -> Self {
        let configured = env::var_os("DESKHAND_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
        let default = || dirs::state_dir().or_else(dirs::data_local_dir).unwrap_or_default().join("deskhand");
        Self { create_builder, ..Self::new(configured.unwrap_or_else(default)) }
    }

    /// `path` must lie inside a directory that is already private.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self { path: std::path::absolute(&path).unwrap_or(path), create_builder: DirBuilder::new }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Creates the subdirectory `name` if it is missing, and returns its path.
    pub fn ensure_subdirectory(&self, name: &str) -> Result<PathBuf> {
        let directory = self.path.join(name);
        (self.create_builder)()
            .recursive(true)
            .create(&directory)
            .or_code(ErrorCode::Internal, format_args!("cannot create {}", directory.display()))?;
        Ok(directory)
    }

    /// The paths in the subdirectory `name` that were last modified over `max_age` ago.
    pub(crate) fn list_expired_paths(&self, name: &str, max_age: Duration) -> Vec<PathBuf> {
        let is_expired = |path: &PathBuf| {
            let modified_at = path.metadata().and_then(|metadata| metadata.modified());
            modified_at.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > max_age))
        };
        let entries = self.path.join(name).read_dir().into_iter().flatten().flatten();
        entries.map(|entry| entry.path()).filter(is_expired).collect()
    }
}
