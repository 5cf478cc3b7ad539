//! Building the program's view of the files.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::symlink;
use std::path::Path;

use rustix::fs::CWD;
use rustix::mount::{
    MountAttrFlags, MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags, mount, mount_change,
    move_mount, open_tree,
};
use rustix::process::{Resource, Rlimit, geteuid, getrlimit, setrlimit};

use crate::input::Input;
use crate::plan::During;
use crate::sys::set_mount_attributes;
use crate::{Access, Failure, Mount};

const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
const DEVICE_LINKS: &[(&str, &str)] = &[
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
];

/// Holds the files that cover others.
const STAGE: &str = "/dev/.exeat";

const NO_PRIVILEGE: MountAttrFlags =
    MountAttrFlags::MOUNT_ATTR_NOSUID.union(MountAttrFlags::MOUNT_ATTR_NODEV);
const READ_ONLY: MountAttrFlags = MountAttrFlags::MOUNT_ATTR_RDONLY.union(NO_PRIVILEGE);

/// Returns standard input opened through a read-only mount, if it is a file.
pub fn apply(planned: &[(OsString, Mount)]) -> Result<Option<Input>, Failure> {
    // What the host mounts later would arrive writable.
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)
        .during("detaching from the host's mounts")?;
    let devices = devices();
    let mounts: Vec<_> =
        devices.iter().chain(planned).map(|(path, mount)| (Path::new(path), mount)).collect();

    // Every source is taken hold of before anything covers it, which needs a descriptor each.
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit })
        .during("raising the descriptor limit")?;
    let sources =
        mounts.iter().map(|(path, mount)| source(mount).during(format_args!("opening {}", path.display())));
    let sources = sources.collect::<Result<Vec<_>, _>>()?;

    restrict("/", READ_ONLY, true).during("making the files read-only")?;
    let input = Input::reopen().ok();
    fresh_proc().during("mounting /proc")?;
    fresh_dev().during("mounting /dev")?;
    for (number, ((path, mount), source)) in mounts.iter().zip(sources).enumerate() {
        place(path, mount, source, number).during(format_args!("mounting {}", path.display()))?;
    }
    let sealed =
        mounts.iter().filter(|(_, mount)| **mount == Mount::Scratch { sealed: true }).map(|&(path, _)| path);
    for path in sealed.chain([Path::new("/dev")]) {
        restrict(path, READ_ONLY, false).during(format_args!("sealing {}", path.display()))?;
    }
    setrlimit(Resource::Nofile, limit).during("restoring the descriptor limit")?;
    Ok(input)
}

/// The harmless ones, and this terminal under a name where `ttyname` finds it.
fn devices() -> Vec<(OsString, Mount)> {
    let bind = |path: &str, source: OsString| (path.into(), Mount::Bind { source, access: Access::Device });
    let standard = [rustix::stdio::stdin(), rustix::stdio::stdout(), rustix::stdio::stderr()];
    let terminal = standard
        .into_iter()
        .find_map(|stream| rustix::termios::ttyname(stream, Vec::new()).ok()?.into_string().ok());
    let links = DEVICE_LINKS.iter().map(|&(path, target)| (path.into(), Mount::Link(target.into())));
    let terminal = terminal.map(|name| bind("/dev/console", name.into()));
    DEVICES.iter().map(|&path| bind(path, path.into())).chain(terminal).chain(links).collect()
}

/// `None` too for a source that has gone since the plan was made.
fn source(mount: &Mount) -> io::Result<Option<OwnedFd>> {
    let Mount::Bind { source, access } = mount else { return Ok(None) };
    let attributes = match access {
        Access::Read => READ_ONLY,
        Access::Write => NO_PRIVILEGE,
        // A device is written all the same, but its owner and mode cannot be changed.
        Access::Device => MountAttrFlags::MOUNT_ATTR_RDONLY | MountAttrFlags::MOUNT_ATTR_NOSUID,
    };
    match copy_of(source.as_ref(), attributes) {
        Err(error)
            if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied)
                && *access != Access::Write =>
        {
            Ok(None)
        }
        tree => tree.map(Some),
    }
}

fn place(path: &Path, mount: &Mount, source: Option<OwnedFd>, number: usize) -> io::Result<()> {
    let existing = || path.symlink_metadata().ok();
    let make_parent = || path.parent().map_or(Ok(()), fs::create_dir_all);
    match (mount, source) {
        (Mount::Scratch { .. }, _) => fs::create_dir_all(path).and_then(|()| scratch(path)),
        (Mount::Bind { .. }, None) => Ok(()),
        (Mount::Bind { .. }, Some(tree)) => {
            let tree = File::from(tree);
            match existing() {
                None if tree.metadata()?.is_dir() => fs::create_dir_all(path)?,
                None => make_parent().and_then(|()| File::create_new(path)).map(drop)?,
                Some(_) => {}
            }
            attach(tree, path)
        }
        (Mount::Link(target), _) => make_parent().and_then(|()| symlink(target, path)),
        (Mount::File(content), _) if existing().is_none() => {
            make_parent().and_then(|()| File::create_new(path)?.write_all(content))
        }
        (Mount::File(content), _) => cover(path, number, |staged| fs::write(staged, content)),
        (Mount::Hidden, _) => match existing() {
            Some(found) if found.is_dir() => cover(path, number, |staged| fs::create_dir(staged)),
            Some(_) => cover(path, number, |staged| fs::write(staged, "")),
            None => Ok(()),
        },
        (Mount::Pinned, _) => attach(copy_of(path, NO_PRIVILEGE)?, path),
    }
}

fn cover(path: &Path, number: usize, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let staged = Path::new(STAGE).join(number.to_string());
    make(&staged)?;
    attach(copy_of(&staged, READ_ONLY)?, path)
}

fn fresh_proc() -> io::Result<()> {
    mount("proc", "/proc", "proc", MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC, None)?;
    // For root only, since a nested sandbox cannot mount a `/proc` of its own over a covered one.
    if !geteuid().is_root() {
        return Ok(());
    }
    // What is no process's is the machine's. With no capability root may change its modes and write its
    // settings, and through some of those run a program on the host.
    for entry in fs::read_dir("/proc")? {
        let entry = entry?;
        if entry.file_name() != "1" && !entry.file_type()?.is_symlink() {
            attach(copy_of(&entry.path(), READ_ONLY)?, &entry.path())?;
        }
    }
    Ok(())
}

/// With no disks, and nobody else's terminals or shared memory.
fn fresh_dev() -> io::Result<()> {
    scratch("/dev".as_ref())?;
    ["/dev/pts", "/dev/shm", STAGE].into_iter().try_for_each(fs::create_dir)?;
    mount(
        "devpts",
        "/dev/pts",
        "devpts",
        MountFlags::NOSUID | MountFlags::NOEXEC,
        c"newinstance,ptmxmode=0666,mode=0620",
    )?;
    scratch("/dev/shm".as_ref())
}

fn scratch(path: &Path) -> io::Result<()> {
    let mode = if path.ends_with("tmp") || path.ends_with("shm") { c"mode=1777" } else { c"mode=700" };
    Ok(mount("tmpfs", path, "tmpfs", MountFlags::NOSUID | MountFlags::NODEV, mode)?)
}

fn copy_of(path: &Path, attributes: MountAttrFlags) -> io::Result<OwnedFd> {
    let flags =
        OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
    let tree =
        open_tree(CWD, path, flags | OpenTreeFlags::AT_SYMLINK_NOFOLLOW | OpenTreeFlags::AT_NO_AUTOMOUNT)?;
    set_mount_attributes(tree.as_fd(), attributes, true).map(|()| tree)
}

fn attach(tree: impl AsFd, path: &Path) -> io::Result<()> {
    Ok(move_mount(tree, "", CWD, path, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}

fn restrict(path: impl AsRef<Path>, attributes: MountAttrFlags, recursive: bool) -> io::Result<()> {
    set_mount_attributes(
        open_tree(CWD, path.as_ref(), OpenTreeFlags::OPEN_TREE_CLOEXEC)?.as_fd(),
        attributes,
        recursive,
    )
}
