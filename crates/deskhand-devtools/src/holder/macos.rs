//! A child process has the privacy permissions of its parent, such as Accessibility. The browser must not get those.

use std::ffi::{CString, c_char, c_int, c_short};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

/// Makes the spawned process responsible for its own permissions. It is in no public header.
type SetDisclaim = unsafe extern "C" fn(*mut libc::posix_spawnattr_t, c_int) -> c_int;

/// Replaces this process with the program and the arguments of `command`. Returns only on failure.
pub fn execute_without_permissions(command: &Command) -> io::Error {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let Ok(words) = words.map(|word| CString::new(word.as_bytes())).collect::<Result<Vec<_>, _>>() else {
        return io::ErrorKind::InvalidInput.into();
    };
    let arguments: Vec<*mut c_char> =
        words.iter().map(|word| word.as_ptr().cast_mut()).chain([std::ptr::null_mut()]).collect();
    let mut attributes = std::ptr::null_mut();
    // SAFETY: the symbol has the type `SetDisclaim`, `attributes` is initialized before its other uses, and `arguments`
    // ends with a null pointer and points into `words`. Rust ignores `SIGPIPE`, which the browser would inherit.
    let error_code = unsafe {
        let symbol = libc::dlsym(libc::RTLD_DEFAULT, c"responsibility_spawnattrs_setdisclaim".as_ptr());
        if symbol.is_null()
            || libc::posix_spawnattr_init(&mut attributes) != 0
            || libc::posix_spawnattr_setflags(&mut attributes, libc::POSIX_SPAWN_SETEXEC as c_short) != 0
            || std::mem::transmute::<*mut libc::c_void, SetDisclaim>(symbol)(&mut attributes, 1) != 0
        {
            return io::ErrorKind::Unsupported.into();
        }
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        let (program, environment) = (arguments[0], *libc::_NSGetEnviron());
        libc::posix_spawn(std::ptr::null_mut(), program, std::ptr::null(), &attributes, arguments.as_ptr(), environment)
    };
    io::Error::from_raw_os_error(error_code)
}
