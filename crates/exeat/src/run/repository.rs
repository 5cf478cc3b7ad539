//! The working tree, and the parts of its repository that git would run.

use std::fs;
use std::path::{Path, PathBuf};

/// `commondir` is among them since it can point git at another folder's hooks and configuration.
const RUN_BY_GIT: &[&str] = &["hooks", "config", "config.worktree", "commondir", "gitdir"];

pub struct WorkingTree {
    pub root: PathBuf,
    /// The repository's folder, which for a linked tree or a submodule is outside the root.
    pub git: Option<PathBuf>,
}

impl WorkingTree {
    /// The repository that `folder` is in, or `folder` itself. One that holds the home folder does not count.
    pub fn round(folder: &Path, home: Option<&Path>) -> Self {
        let mut candidates = folder
            .ancestors()
            .take_while(|root| root.parent().is_some() && home.is_none_or(|home| !home.starts_with(root)));
        let found = candidates.find_map(|root| Some((root, git_folder(root)?)));
        found.map_or(Self { root: folder.into(), git: None }, |(root, git)| Self {
            root: root.into(),
            git: Some(git),
        })
    }

    /// Whether they exist or not.
    pub fn run_by_git(&self) -> Vec<PathBuf> {
        let Some(git) = &self.git else { return Vec::new() };
        let mut folders = vec![git.clone()];
        ["modules", "worktrees"].iter().for_each(|name| repositories_in(&git.join(name), &mut folders));
        let named = ["hookspath", "path"].into_iter().flat_map(|key| settings(&git.join("config"), key));
        let named =
            named.flat_map(|path| [self.root.join(&path), git.join(&path)]).filter(|path| path.exists());
        let pointer = Some(self.root.join(".git")).filter(|pointer| !pointer.is_dir());
        folders
            .iter()
            .flat_map(|folder| RUN_BY_GIT.iter().map(|name| folder.join(name)))
            .chain(named)
            .chain(pointer)
            .collect()
    }
}

/// An earlier run could have written the `.git` file, so its folder counts only if it points back here.
fn git_folder(root: &Path) -> Option<PathBuf> {
    let entry = root.join(".git");
    if entry.symlink_metadata().ok()?.is_dir() {
        return entry.join("HEAD").exists().then_some(entry);
    }
    let linked = |file: &Path, prefix: &str| {
        let text = fs::read_to_string(file).ok()?;
        file.parent()?.join(text.strip_prefix(prefix)?.trim()).canonicalize().ok()
    };
    let own = linked(&entry, "gitdir:").filter(|own| !own.starts_with(root))?;
    let is_submodule = settings(&own.join("config"), "worktree")
        .iter()
        .any(|tree| own.join(tree).canonicalize().is_ok_and(|tree| tree == root));
    match linked(&own.join("gitdir"), "") {
        Some(back) if back == entry => {
            linked(&own.join("commondir"), "").filter(|common| own.starts_with(common))
        }
        _ => is_submodule.then_some(own),
    }
}

/// A submodule's name may have slashes, and it may have submodules.
fn repositories_in(folder: &Path, found: &mut Vec<PathBuf>) {
    for entry in folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
    {
        let path = entry.path();
        if path.join("HEAD").exists() {
            repositories_in(&path.join("modules"), found);
            found.push(path);
        } else {
            repositories_in(&path, found);
        }
    }
}

/// The values of a key in any section.
fn settings(config: &Path, key: &str) -> Vec<String> {
    let text = fs::read_to_string(config).unwrap_or_default();
    let pairs = text.lines().filter_map(|line| line.split_once('='));
    pairs
        .filter(|(name, _)| name.trim().eq_ignore_ascii_case(key))
        .map(|(_, value)| value.trim().trim_matches('"').into())
        .collect()
}
