//! Giving up what namespaces leave: capabilities, a few system calls, and sockets in the file system.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io;
use std::os::fd::BorrowedFd;

use landlock::{
    AccessFs, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreatedAttr,
    path_beneath_rules,
};
use rustix::fs::{FileType, fstat};
use rustix::net::sockopt::{socket_domain, socket_type};
use rustix::net::{AddressFamily, SocketType, getpeername};
use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use rustix::stdio::{stderr, stdin, stdout};
use rustix::thread::{CapabilitySet, CapabilitySets, remove_capability_from_bounding_set, set_capabilities};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use crate::plan::During;
use crate::{Access, Failure, Mount, Plan, Protections};

/// The kernel's key rings hold logins, and io_uring makes sockets behind the filter's back.
const REFUSED_CALLS: [i64; 4] =
    [libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key, libc::SYS_io_uring_setup];

/// Others, such as the one that leads to a virtual machine's host, ignore network namespaces.
const SOCKET_FAMILIES: [i32; 4] = [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];

pub fn apply(plan: &Plan) -> Result<Protections, Failure> {
    [stdin(), stdout(), stderr()]
        .into_iter()
        .try_for_each(check_stream)
        .during("checking the standard streams")?;
    drop_capabilities().during("dropping capabilities")?;
    filter_calls().map_err(io::Error::other).during("installing the seccomp filter")?;
    let landlock =
        !plan.allows_nesting && landlock(plan).map_err(io::Error::other).during("applying Landlock")?;
    Ok(Protections { landlock })
}

/// From a folder outside, `..` leads to all the rest. A socket stays in the network that it was made in,
/// where any but a connected Unix stream can be pointed at another address.
fn check_stream(stream: BorrowedFd<'_>) -> io::Result<()> {
    let is_tied = || {
        socket_domain(stream) == Ok(AddressFamily::UNIX)
            && socket_type(stream).is_ok_and(|kind| kind != SocketType::DGRAM)
            && getpeername(stream).is_ok()
    };
    match kind_of(stream) {
        Some(FileType::Directory) => Err(io::ErrorKind::IsADirectory.into()),
        Some(FileType::Socket) if !is_tied() => {
            Err(io::Error::other("one is a socket that could lead round the gate; use a pipe"))
        }
        _ => Ok(()),
    }
}

fn kind_of(stream: BorrowedFd<'_>) -> Option<FileType> {
    fstat(stream).ok().map(|file| FileType::from_raw_mode(file.st_mode))
}

fn drop_capabilities() -> io::Result<()> {
    // Root would get back at `exec` whatever is left in the bounding set. The kernel refuses the
    // first number past those that it knows.
    for number in 0..u64::BITS {
        match remove_capability_from_bounding_set(CapabilitySet::from_bits_retain(1 << number)) {
            Err(rustix::io::Errno::INVAL) if number > 0 => break,
            dropped => dropped?,
        }
    }
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    // Or the program could trace init, and speak to the parent in its name.
    Ok(set_dumpable_behavior(DumpableBehavior::NotDumpable)?)
}

fn filter_calls() -> Result<(), seccompiler::Error> {
    // The kernel ignores the upper half of these arguments, so the filter must too.
    let argument =
        |index, comparison, value| SeccompCondition::new(index, SeccompCmpArgLen::Dword, comparison, value);
    // Both put keystrokes into the terminal's input, for the shell to read after we are gone.
    let typing = [libc::TIOCSTI, libc::TIOCLINUX]
        .map(|request| SeccompRule::new(vec![argument(1, SeccompCmpOp::Eq, request as _)?]));
    let other_family = SOCKET_FAMILIES.map(|family| argument(0, SeccompCmpOp::Ne, family as u64));
    let mut rules = BTreeMap::from(REFUSED_CALLS.map(|call| (call, Vec::new())));
    rules.insert(libc::SYS_ioctl, typing.into_iter().collect::<Result<_, _>>()?);
    rules.insert(
        libc::SYS_socket,
        vec![SeccompRule::new(other_family.into_iter().collect::<Result<_, _>>()?)?],
    );
    if cfg!(target_arch = "x86_64") {
        // The x32 interface has the same calls under other numbers.
        const X32: i64 = 0x4000_0000;
        const X32_IOCTL: i64 = 514;
        let calls: Vec<_> = rules.keys().chain([&X32_IOCTL]).map(|call| (call | X32, Vec::new())).collect();
        rules.extend(calls);
    }
    let refuse = SeccompAction::Errno(libc::EPERM as u32);
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?;
    seccompiler::apply_filter(&BpfProgram::try_from(filter)?)
}

/// A read-only mount stops neither a connection to a socket nor a write to a pipe. Returns false on a
/// kernel that has no rule for sockets.
fn landlock(plan: &Plan) -> Result<bool, landlock::RulesetError> {
    let writing = AccessFs::WriteFile | AccessFs::Truncate;
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let Ok(ruleset) = strict.handle_access(writing | AccessFs::ResolveUnix | AccessFs::Refer) else {
        return Ok(false);
    };

    let is_writable = |mount: &Mount| {
        matches!(mount, Mount::Scratch { sealed: false } | Mount::Bind { access: Access::Write, .. })
    };
    let writable =
        plan.mounts.iter().filter(|(_, mount)| is_writable(mount)).map(|(path, _)| path.as_os_str());
    // Unless it is granted, no file can be moved from one folder to another.
    let mut ruleset = ruleset
        .create()?
        .add_rules(path_beneath_rules(["/"], AccessFs::Refer))?
        .add_rules(path_beneath_rules(writable.chain(["/dev", "/proc"].map(OsStr::new)), writing))?;
    // So that `/dev/stdout` can be opened. A pipe with no name needs no rule, and takes none.
    for stream in [stdout(), stderr()] {
        if matches!(kind_of(stream), Some(FileType::RegularFile | FileType::CharacterDevice | FileType::Fifo))
        {
            let _ = (&mut ruleset).add_rule(PathBeneath::new(stream, writing));
        }
    }
    ruleset.restrict_self().map(|_| true)
}
