//! The calls that Rust cannot check. No other unsafe code is in the project.

#![expect(unsafe_code, reason = "namespaces and job control have no safe interface")]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::mount::MountAttrFlags;
use rustix::process::{Pid, Signal};
use rustix::thread::UnshareFlags;

fn checked<T: Default + PartialOrd>(returned: T) -> io::Result<T> {
    if returned < T::default() { Err(io::Error::last_os_error()) } else { Ok(returned) }
}

/// Takes this inherited descriptor, and closes every other one but the standard three.
/// Must come before anything in the process opens a file.
pub fn keep_only(descriptor: RawFd) -> io::Result<OwnedFd> {
    const KEPT: RawFd = 3;
    // SAFETY: nothing owns a descriptor yet, so none is closed under its owner, and `KEPT` gets one owner.
    let kept = unsafe {
        checked(libc::dup2(descriptor, KEPT))?;
        checked(libc::syscall(libc::SYS_close_range, KEPT + 1, u32::MAX, 0))?;
        OwnedFd::from_raw_fd(KEPT)
    };
    rustix::io::fcntl_setfd(&kept, rustix::io::FdFlags::CLOEXEC)?;
    Ok(kept)
}

/// Forks into new namespaces. Returns the child in the parent, and `None` in the child.
pub fn fork_into_namespaces() -> io::Result<Option<Pid>> {
    let namespaces = UnshareFlags::NEWUSER
        | UnshareFlags::NEWNET
        | UnshareFlags::NEWNS
        | UnshareFlags::NEWPID
        | UnshareFlags::NEWIPC;
    // SAFETY: the descriptor table is not unshared. The kernel makes a user namespace only for a
    // process with one thread, which is what makes the fork sound.
    unsafe {
        rustix::thread::unshare_unsafe(namespaces)?;
        checked(libc::fork()).map(Pid::from_raw)
    }
}

pub fn set_mount_attributes(
    mount: BorrowedFd<'_>,
    attributes: MountAttrFlags,
    recursive: bool,
) -> io::Result<()> {
    let change =
        libc::mount_attr { attr_set: attributes.bits().into(), attr_clr: 0, propagation: 0, userns_fd: 0 };
    let flags = libc::AT_EMPTY_PATH | if recursive { libc::AT_RECURSIVE } else { 0 };
    // SAFETY: the path and the structure outlive the call, which is given the structure's true size.
    let returned = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            mount.as_raw_fd(),
            c"".as_ptr(),
            flags,
            &raw const change,
            size_of_val(&change),
        )
    };
    checked(returned).map(drop)
}

/// Does `work` with the signal ignored, or at its default, and then puts its handler back.
pub fn with_disposition<T>(signal: Signal, ignored: bool, work: impl FnOnce() -> T) -> T {
    // SAFETY: all zeros is a valid `sigaction`, and the only handler installed is the one that was there.
    unsafe {
        let (mut during, mut before): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
        during.sa_sigaction = if ignored { libc::SIG_IGN } else { libc::SIG_DFL };
        libc::sigaction(signal.as_raw(), &raw const during, &raw mut before);
        let result = work();
        libc::sigaction(signal.as_raw(), &raw const before, std::ptr::null_mut());
        result
    }
}

/// With a terminal, the new process makes its group the foreground before the program can look. Either
/// way it is then started by `execvp`, which runs a script that has no `#!` line as a shell would.
pub fn start_with(command: &mut Command, terminal: Option<OwnedFd>) {
    let take = move || {
        terminal
            .as_ref()
            .map_or(Ok(()), |terminal| crate::terminal::give(terminal, rustix::process::getpid()))
    };
    // SAFETY: `take` only makes system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(take) };
}
