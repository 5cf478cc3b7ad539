//! What the program sees of the files, and what it can change.

use std::ffi::OsString;
use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, FileTypeExt};
use std::path::{Path, PathBuf};
use std::{env, path};

use anyhow::{Context, Result, ensure};
use exeat_sandbox::{Access, Mount};
use exeat_store::StateFolder;

use super::home::{self, Home, path_in};
use super::repository::WorkingTree;
use super::view::{Reach, View, real};
use crate::commands::run::Args;
use crate::terminal::{notice, printable};

/// Other programs' sockets and temporary files are here, so the program gets its own.
const PRIVATE_FOLDERS: &[&str] = &["/tmp", "/var/tmp", "/run", "/var/run"];

pub struct Layout<'a> {
    pub view: View,
    pub home: &'a Home,
    pub tree: WorkingTree,
    pub folder: &'a Path,
    /// What `--read` and `--write` name.
    pub named: Vec<(PathBuf, Access)>,
}

impl<'a> Layout<'a> {
    pub fn new(args: &Args, folder: &'a Path, home: &'a Home, state: &StateFolder) -> Result<Self> {
        let named = args
            .read
            .iter()
            .map(|path| (path, Access::Read))
            .chain(args.write.iter().map(|path| (path, Access::Write)));
        let named = named.map(|(path, access)| name(path, access)).collect::<Result<_>>()?;
        let mut layout = Self {
            view: View::default(),
            home,
            tree: WorkingTree::round(folder, home.0.as_deref()),
            folder,
            named,
        };

        let private: Vec<_> =
            PRIVATE_FOLDERS.iter().filter_map(|folder| Path::new(folder).canonicalize().ok()).collect();
        let runtime = path_in("XDG_RUNTIME_DIR").and_then(|folder| folder.canonicalize().ok());
        private
            .iter()
            .chain(&runtime)
            .for_each(|folder| layout.view.set(folder, Mount::Scratch { sealed: false }));
        layout.carry_programs(args, &private);

        let root = layout.tree.root.clone();
        if root.parent().is_some()
            && !private.contains(&root)
            && home.0.as_ref().is_none_or(|home| !home.starts_with(&root))
        {
            [Some(&root), layout.tree.git.as_ref()]
                .into_iter()
                .flatten()
                .for_each(|path| layout.view.bind(path, Access::Write));
        } else if !layout.named.contains(&(root.clone(), Access::Write)) {
            notice(format_args!(
                "{} is too wide for a working tree, so nothing written there is kept; `--write .` opens it",
                root.display()
            ));
        }
        for (path, access) in &layout.named {
            layout.view.bind(path, *access);
        }
        layout.furnish_home(state)?;
        Ok(layout)
    }

    /// A program that is installed under `/tmp` or `/run` must still be there.
    fn carry_programs(&mut self, args: &Args, private: &[PathBuf]) {
        let mut folders = program_folders(args);
        folders.sort();
        for folder in folders {
            let prefix = folder.parent().filter(|_| folder.ends_with("bin") || folder.ends_with(".bin"));
            let Some(wanted) = prefix
                .into_iter()
                .chain([folder.as_path()])
                .find(|path| !private.iter().any(|each| each == path))
            else {
                continue;
            };
            if let (Reach::None, Ok(source)) = (self.view.reach(wanted), wanted.canonicalize()) {
                self.view.set(wanted, Mount::Bind { source: source.into(), access: Access::Read });
            }
        }
    }

    fn furnish_home(&mut self, state: &StateFolder) -> Result<()> {
        let (view, home) = (&mut self.view, self.home);
        let located =
            |names: &'static [&str]| names.iter().filter_map(|name| Some((*name, real(&home.locate(name)?))));
        home.0.iter().for_each(|home| view.open_up(home, true));
        for (_, folder) in located(home::OPEN) {
            if view.make_room(&folder) {
                view.open_up(&folder, false);
            }
        }
        for (_, folder) in located(home::PRIVATE) {
            if view.make_room(&folder) {
                view.set(&folder, Mount::Scratch { sealed: false });
            }
        }
        for name in home::SHOWN {
            view.show(home.locate(name));
        }
        for (path, content) in home::COPIED
            .iter()
            .filter_map(|name| home.locate(name))
            .filter_map(|path| Some((path.clone(), fs::read(path).ok()?)))
        {
            view.withhold(&path, Some(content));
        }
        let moved = home::CACHE_VARIABLES
            .iter()
            .filter_map(|variable| Some(("moved/", variable, real(&path_in(variable)?))));
        let kept = located(home::KEPT).map(|(name, path)| (name.to_owned(), path));
        for (name, path) in
            kept.chain(moved.map(|(folder, variable, path)| (format!("{folder}{variable}/"), path)))
        {
            if path.exists() {
                view.bind(&path, Access::Write);
            } else if name.ends_with('/') && view.make_room(&path) {
                let stand_in = state.path().join("home").join(name);
                let made = DirBuilder::new()
                    .recursive(true)
                    .mode(0o700)
                    .create(&stand_in)
                    .and_then(|()| stand_in.canonicalize());
                let source = made.with_context(|| format!("{} cannot be made", stand_in.display()))?.into();
                view.set(&path, Mount::Bind { source, access: Access::Write });
            }
        }
        Ok(())
    }

    /// Returns the mounts, and the paths that would run later but cannot be protected, as they do not exist.
    pub fn finish(mut self) -> (Vec<(OsString, Mount)>, Vec<PathBuf>) {
        let in_home = [home::START_UP, home::RUNS_LATER, home::SHOWN, home::COPIED]
            .concat()
            .into_iter()
            .filter_map(|name| self.home.locate(name));
        let in_tree = [&self.tree.root, self.folder]
            .into_iter()
            .flat_map(|root| home::RUNS_LATER_IN_TREE.iter().map(|name| root.join(name)));
        let new_repository =
            self.tree.git.is_none().then(|| self.tree.root.join(".git")).filter(|git| !git.exists());
        let mut absent = Vec::new();
        for path in in_home
            .chain(in_tree)
            .chain(self.tree.run_by_git())
            .chain(new_repository)
            .chain(env::current_exe())
        {
            let real = real(&path);
            if !self.named.contains(&(real.clone(), Access::Write)) {
                self.view.protect(&path);
                absent.extend((self.view.reach(&real) == Reach::Write && !real.exists()).then_some(real));
            }
        }
        (self.view.into_mounts(), absent)
    }
}

fn name(path: &Path, access: Access) -> Result<(PathBuf, Access)> {
    let real =
        path.canonicalize().with_context(|| format!("{} cannot be opened to the program", path.display()))?;
    ensure!(
        real.parent().is_some() && !real.starts_with("/proc") && real != Path::new("/dev"),
        "{} cannot be opened to the program",
        real.display()
    );
    let is_device =
        real.starts_with("/dev") || real.metadata().is_ok_and(|file| file.file_type().is_char_device());
    Ok((real, if is_device && access == Access::Write { Access::Device } else { access }))
}

/// Those on `PATH`, and the program's own.
pub fn program_folders(args: &Args) -> Vec<PathBuf> {
    let program = args.command.first().map(Path::new).filter(|program| program.components().count() > 1);
    let own = program.and_then(|program| Some(real(path::absolute(program).ok()?.parent()?)));
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .filter(|folder| folder.is_absolute())
        .chain(own)
        .collect()
}

/// Renames something that the program made where it would run later. Nothing is lost.
pub fn set_aside(path: &Path) {
    if path.symlink_metadata().is_err() {
        return;
    }
    let shown = |path: &Path| printable(&path.to_string_lossy());
    if path.ends_with(".git") {
        return notice(format_args!(
            "{} is new, so its hooks and configuration are the program's; read them before you run git there",
            shown(path)
        ));
    }
    // A link on the way is the program's too, and what it leads to is not ours to rename.
    let made = path.ancestors().filter(|each| each.is_symlink()).last().unwrap_or(path);
    let names = (1..).map(|number| {
        made.with_added_extension(if number == 1 {
            "exeat-held".into()
        } else {
            format!("exeat-held-{number}")
        })
    });
    let Some(aside) = names.into_iter().find(|name| name.symlink_metadata().is_err()) else { return };
    match fs::rename(made, &aside) {
        Ok(()) => notice(format_args!(
            "{} appeared during the run and would run outside it, so it is now {}",
            shown(made),
            shown(&aside)
        )),
        Err(error) => notice(format_args!(
            "{} appeared during the run and would run outside it; it cannot be renamed: {error}",
            shown(made)
        )),
    }
}
