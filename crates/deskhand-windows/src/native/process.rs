//! Processes: their executables, integrity levels, jobs and termination.

use std::cmp::Ordering;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::PathBuf;
use std::time::Duration;

use deskhand_core::Result;
use windows::Win32::Foundation::*;
use windows::Win32::Security::*;
use windows::Win32::System::Diagnostics::ToolHelp::*;
use windows::Win32::System::JobObjects::*;
use windows::Win32::System::Threading::*;
use windows::core::{Owned, PWSTR};

use super::HresultExt;
use crate::portable::errors;
use crate::portable::text::from_wide;

const MAX_SNAPSHOT_ATTEMPTS: usize = 10;

pub struct Process(OwnedHandle);

/// A child process would otherwise keep the host's pipes open after this process has exited.
pub fn disable_stream_inheritance() {
    for stream in
        [std::io::stdin().as_raw_handle(), std::io::stdout().as_raw_handle(), std::io::stderr().as_raw_handle()]
    {
        // SAFETY: only a flag changes, and the error for a missing stream is ignored.
        unsafe { SetHandleInformation(HANDLE(stream), HANDLE_FLAG_INHERIT.0, HANDLE_FLAGS(0)) }.ok();
    }
}

impl Process {
    pub fn from_handle(mut handle: Owned<HANDLE>) -> Self {
        // SAFETY: the handle is open, and its ownership moves here.
        Self(unsafe { OwnedHandle::from_raw_handle(std::mem::take(&mut *handle).0) })
    }

    pub fn raw(&self) -> HANDLE {
        HANDLE(self.0.as_raw_handle())
    }

    pub fn open_with_access(pid: u32, rights: PROCESS_ACCESS_RIGHTS) -> windows::core::Result<Self> {
        // SAFETY: the new handle is owned here.
        unsafe { OpenProcess(rights, false, pid).map(|handle| Self::from_handle(Owned::new(handle))) }
    }

    pub fn open(pid: u32) -> Option<Self> {
        Self::open_with_access(pid, PROCESS_QUERY_LIMITED_INFORMATION).ok()
    }

    pub fn get_executable(&self) -> Option<PathBuf> {
        let mut path = [0; 2048];
        let mut length = path.len() as u32;
        // SAFETY: `length` is the size of the buffer.
        unsafe { QueryFullProcessImageNameW(self.raw(), PROCESS_NAME_WIN32, PWSTR(path.as_mut_ptr()), &mut length) }
            .ok()?;
        Some(from_wide(&path).into())
    }

    pub fn open_for_waiting(pid: u32) -> Option<Self> {
        Self::open_with_access(pid, PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_SYNCHRONIZE).ok()
    }

    pub fn get_pid(&self) -> u32 {
        // SAFETY: the handle is open.
        unsafe { GetProcessId(self.raw()) }
    }

    fn get_exit_code(&self) -> Option<u32> {
        let mut code = 0;
        // SAFETY: writes one number.
        unsafe { GetExitCodeProcess(self.raw(), &mut code) }.ok().map(|()| code)
    }

    pub fn is_running(&self) -> bool {
        self.get_exit_code() == Some(STILL_ACTIVE.0 as u32)
    }

    /// Blocks until the process exits, and returns its exit code.
    pub fn wait_for_exit(&self) -> Option<u32> {
        // SAFETY: the handle is open.
        (unsafe { WaitForSingleObject(self.raw(), INFINITE) } == WAIT_OBJECT_0).then(|| self.get_exit_code())?
    }

    pub fn terminate(&self) -> windows::core::Result<()> {
        // SAFETY: the handle is open.
        unsafe { TerminateProcess(self.raw(), 1) }
    }

    fn get_integrity_level(&self) -> Option<u32> {
        let mut token = Owned::<HANDLE>::default();
        // Pointer-aligned space for the label and the longest possible SID.
        let mut buffer = [0usize; 32];
        let size = size_of_val(&buffer) as u32;
        // SAFETY: on success the buffer holds a label whose SID lies within it and ends in the level.
        unsafe {
            OpenProcessToken(self.raw(), TOKEN_QUERY, &mut *token).ok()?;
            GetTokenInformation(*token, TokenIntegrityLevel, Some(buffer.as_mut_ptr().cast()), size, &mut 0).ok()?;
            let sid = (*buffer.as_ptr().cast::<TOKEN_MANDATORY_LABEL>()).Label.Sid;
            Some(*GetSidSubAuthority(sid, u32::from((*GetSidSubAuthorityCount(sid)).checked_sub(1)?)))
        }
    }
}

/// Whether the process `pid` has a higher integrity level than this one. `None` if its level cannot be queried.
pub fn is_elevated(pid: u32) -> Option<bool> {
    compare_integrity(pid).map(Ordering::is_gt)
}

/// Compares the integrity level of the process `pid` with that of this one. `None` if its level cannot be queried.
pub fn compare_integrity(pid: u32) -> Option<Ordering> {
    let get_level = |pid| Process::open(pid)?.get_integrity_level();
    Some(get_level(pid)?.cmp(&get_level(std::process::id())?))
}

/// Windows discards input to a process of higher integrity and reports success. A process whose level cannot be
/// queried counts as elevated, unless this one is elevated too.
pub fn check_not_elevated(pid: u32) -> Result<()> {
    const HIGH_INTEGRITY: u32 = 0x3000;
    let has_lower_level =
        || Process::open(std::process::id())?.get_integrity_level().filter(|&level| level < HIGH_INTEGRITY);
    if is_elevated(pid).unwrap_or_else(|| has_lower_level().is_some()) {
        Err(errors::create_elevation_error())
    } else {
        Ok(())
    }
}

pub fn kill(pid: u32) -> Result<()> {
    Process::open_with_access(pid, PROCESS_TERMINATE)
        .and_then(|process| process.terminate())
        .map_hresult("cannot terminate the process")
}

/// Waits up to `timeout` for the process `pid` to finish its initialization.
pub fn wait_for_input_idle(pid: u32, timeout: Duration) {
    if let Ok(process) = Process::open_with_access(pid, PROCESS_QUERY_INFORMATION | PROCESS_SYNCHRONIZE) {
        // SAFETY: the handle is open.
        unsafe { WaitForInputIdle(process.raw(), timeout.as_millis() as u32) };
    }
}

/// The file names of the modules that the process `pid` has loaded. Empty if they cannot be listed.
pub fn list_module_names(pid: u32) -> Vec<String> {
    list_modules(pid).into_iter().map(|(name, _)| name).collect()
}

/// Like [`list_module_names`], with the path of each.
pub fn list_modules(pid: u32) -> Vec<(String, PathBuf)> {
    let mut entry = MODULEENTRY32W { dwSize: size_of::<MODULEENTRY32W>() as u32, ..Default::default() };
    let mut modules = Vec::new();
    // SAFETY: the snapshot is owned here, and the entry carries its size.
    unsafe {
        // `ERROR_BAD_LENGTH` means that the process was loading or unloading a module.
        let mut attempts =
            (0..MAX_SNAPSHOT_ATTEMPTS).map(|_| CreateToolhelp32Snapshot(TH32CS_SNAPMODULE | TH32CS_SNAPMODULE32, pid));
        let snapshot = attempts.find(|result| !matches!(result, Err(error) if error.code() == ERROR_BAD_LENGTH.into()));
        let Some(Ok(snapshot)) = snapshot else { return modules };
        let snapshot = Owned::new(snapshot);
        let mut result = Module32FirstW(*snapshot, &mut entry);
        while result.is_ok() {
            modules.push((from_wide(&entry.szModule), from_wide(&entry.szExePath).into()));
            result = Module32NextW(*snapshot, &mut entry);
        }
    }
    modules
}

/// Calls `spawn` with the flags of a process that has no console and, if the host's job allows it, is outside that job.
pub fn spawn_detached<T, E>(mut spawn: impl FnMut(PROCESS_CREATION_FLAGS) -> Result<T, E>) -> Result<T, E> {
    spawn(DETACHED_PROCESS | CREATE_BREAKAWAY_FROM_JOB).or_else(|_| spawn(DETACHED_PROCESS))
}

/// Whether this process, and every child of it, is terminated when the owner of its job exits.
pub fn is_in_kill_on_close_job() -> bool {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    let size = size_of_val(&limits) as u32;
    // SAFETY: the size is that of the structure. Without a handle, the job of this process is queried.
    let result = unsafe {
        QueryInformationJobObject(None, JobObjectExtendedLimitInformation, (&raw mut limits).cast(), size, None)
    };
    let flags = limits.BasicLimitInformation.LimitFlags;
    result.is_ok()
        && flags.contains(JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)
        && !flags.contains(JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK)
}
