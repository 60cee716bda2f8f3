//! Realistic tasks for `cargo xtask eval`. Each has a checker that reads the apps' own files or logs.

mod office_files;
mod tasks;
mod user_input;
mod workspace;

pub use self::workspace::Workspace;

pub struct Task {
    pub id: &'static str,
    /// All that the model is told about the task.
    pub instruction: &'static str,
    /// Transcripts of held-out tasks are not used to tune the product, so only these count as a result.
    pub is_held_out: bool,
    /// Writes the files and opens the apps.
    pub prepare: fn(&mut Workspace),
    /// Fails with the reason why the task is not solved.
    pub check: fn(&mut Workspace) -> anyhow::Result<()>,
    /// Proves that `check` can pass. It is not the shortest route, and it is not measured.
    pub solve: fn(&mut Workspace),
}

pub fn list_tasks() -> impl Iterator<Item = &'static Task> {
    tasks::GROUPS.into_iter().flatten()
}
