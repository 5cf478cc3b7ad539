//! The way to a path, step by step. An earlier run may have left links and unreadable folders on it, so
//! where a path ends is not all that matters.

use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

/// As the kernel has it.
const MAX_LINKS: usize = 40;

pub struct Way {
    /// With no link in it. It need not exist.
    pub end: PathBuf,
    /// Each link that was followed.
    pub links: Vec<PathBuf>,
    /// A folder on the way that could not be entered, so that the rest is unknown.
    pub barrier: Option<PathBuf>,
    pub exists: bool,
}

impl Way {
    /// `path` is absolute.
    pub fn to(path: &Path) -> Self {
        let mut way = Self { end: "/".into(), links: Vec::new(), barrier: None, exists: true };
        way.follow(path);
        way
    }

    fn follow(&mut self, path: &Path) {
        for component in path.components() {
            match component {
                Component::RootDir => self.end = "/".into(),
                Component::ParentDir => _ = self.end.pop(),
                Component::Normal(name) => {
                    self.end.push(name);
                    self.look();
                }
                Component::CurDir | Component::Prefix(_) => {}
            }
        }
    }

    fn look(&mut self) {
        match self.exists.then(|| fs::read_link(&self.end)) {
            Some(Ok(target)) if self.links.len() < MAX_LINKS => {
                self.links.push(self.end.clone());
                self.end.pop();
                self.follow(&target);
            }
            // It is there, and is no link.
            Some(Err(error)) if error.kind() == ErrorKind::InvalidInput => {}
            Some(Err(error)) if error.kind() == ErrorKind::PermissionDenied => {
                (self.barrier, self.exists) = (self.end.parent().map(PathBuf::from), false);
            }
            _ => self.exists = false,
        }
    }
}

pub fn real(path: &Path) -> PathBuf {
    Way::to(path).end
}

/// With links followed in all but its last part.
pub fn real_entry(path: &Path) -> PathBuf {
    path.parent().zip(path.file_name()).map_or(path.into(), |(folder, name)| real(folder).join(name))
}

/// The mounts of this machine, for finding the other paths at which one file can be seen.
pub struct Mounts(Vec<MountPoint>);

struct MountPoint {
    device: String,
    /// The folder of the device that is shown, and where.
    root: PathBuf,
    place: PathBuf,
}

impl Mounts {
    pub fn read() -> Self {
        let table = fs::read("/proc/self/mountinfo").unwrap_or_default();
        let parse = |line: &str| {
            let mut fields = line.split(' ').skip(2).map(|field| field.replace("\\040", " "));
            Some(MountPoint {
                device: fields.next()?,
                root: fields.next()?.into(),
                place: fields.next()?.into(),
            })
        };
        Self(String::from_utf8_lossy(&table).lines().filter_map(parse).collect())
    }

    pub fn aliases(&self, path: &Path) -> Vec<PathBuf> {
        let holding = self.0.iter().filter_map(|mount| Some((mount, path.strip_prefix(&mount.place).ok()?)));
        let Some((own, rest)) = holding.max_by_key(|(mount, _)| mount.place.as_os_str().len()) else {
            return Vec::new();
        };
        let on_device = own.root.join(rest);
        let others = self.0.iter().filter(|mount| mount.device == own.device);
        let aliases = others.filter_map(|mount| match on_device.strip_prefix(&mount.root) {
            Ok(rest) => Some(mount.place.components().chain(rest.components()).collect()),
            Err(_) => mount.root.starts_with(&on_device).then(|| mount.place.clone()),
        });
        aliases.filter(|alias: &PathBuf| alias != path && alias.parent().is_some()).collect()
    }
}
