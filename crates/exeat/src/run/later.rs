//! What would run later, outside the sandbox. What exists is made read-only. What does not cannot be,
//! so it is set aside if it appears.

use std::env;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use exeat_sandbox::Access;

use super::commondir::StandIn;
use super::home;
use super::layout::Layout;
use super::repository::{hidden_below, run_by_git, runs_nothing};
use super::view::Reach;
use super::way::{Way, real_entry};
use crate::terminal::{notice, printable};

pub struct Watch {
    /// Each with no link in it, and with the outermost folder of it that the program can write.
    absent: Vec<(PathBuf, PathBuf)>,
    /// The tree, if it is writable, and the repositories that it had.
    repositories: Option<(PathBuf, Vec<PathBuf>)>,
    _stand_ins: Vec<StandIn>,
}

/// `extra_roots` is among them, as it decides whom a later gate takes for an integration.
pub fn protect(layout: &mut Layout<'_>, extra_roots: Option<&Path>) -> Watch {
    let (home, root) = (layout.home, layout.tree.root.clone());
    let is_writable = layout.view.reach(&root) == Reach::Write;
    let below = if is_writable { hidden_below(&root) } else { Vec::new() };
    let repositories = repositories(&root, &below);

    let in_home = [home::START_UP, home::RUNS_LATER, home::SHOWN, home::COPIED]
        .concat()
        .into_iter()
        .filter_map(|name| home.locate(name));
    let caches =
        home.locate(".cache").and_then(|cache| cache.read_dir().ok()).into_iter().flatten().flatten();
    let caches = caches.filter(|entry| {
        home::RUN_FROM_CACHE.iter().any(|start| entry.file_name().to_string_lossy().starts_with(start))
    });
    let settings_in =
        |folder: &Path| home::RUNS_LATER_IN_TREE.iter().map(|name| folder.join(name)).collect::<Vec<_>>();
    let in_packages = below.iter().flat_map(|entry| {
        entry.parent().map(settings_in).into_iter().flatten().filter(move |path| path.starts_with(entry))
    });
    let user_configs: Vec<_> =
        [".gitconfig", ".config/git/config"].into_iter().filter_map(|name| home.locate(name)).collect();
    let of_git = repositories.iter().flat_map(|root| run_by_git(root, &user_configs));
    let all = in_home
        .chain(caches.map(|entry| entry.path()))
        .chain(settings_in(&root))
        .chain(settings_in(layout.folder));

    let roots = extra_roots.into_iter().flat_map(std::path::absolute).chain(home::path_in("SSL_CERT_FILE"));

    let (mut absent, mut stand_ins) = (Vec::new(), Vec::new());
    for path in all.chain(in_packages).chain(of_git).chain(env::current_exe()).chain(roots) {
        if path.ends_with("commondir") && layout.view.reach(&real_entry(&path)) == Reach::Write {
            stand_ins.extend(StandIn::place(&path));
        }
        let way = Way::to(&path);
        if layout.named.contains(&(way.end.clone(), Access::Write)) {
            continue;
        }
        layout.view.protect(&way);
        let base = way.end.ancestors().take_while(|folder| layout.view.reach(folder) == Reach::Write).last();
        absent.extend(base.filter(|_| !way.exists).map(|base| (way.end.clone(), base.to_owned())));
    }
    absent.sort();
    absent.dedup();
    Watch { _stand_ins: stand_ins, absent, repositories: is_writable.then_some((root, repositories)) }
}

fn repositories(root: &Path, below: &[PathBuf]) -> Vec<PathBuf> {
    let entries = [root.join(".git")].into_iter().filter(|entry| entry.symlink_metadata().is_ok());
    entries
        .chain(below.iter().filter(|entry| entry.ends_with(".git")).cloned())
        .filter_map(|entry| Some(entry.parent()?.into()))
        .collect()
}

impl Watch {
    /// Call it once nothing runs in the sandbox.
    pub fn finish(self) {
        self.absent.iter().for_each(|(path, base)| set_aside(path, base));
        let Some((tree, known)) = self.repositories else { return };
        for root in repositories(&tree, &hidden_below(&tree))
            .iter()
            .filter(|root| !known.contains(root) && !runs_nothing(root))
        {
            let git = shown(&root.join(".git"));
            notice(format_args!(
                "{git} is new, and has hooks or settings of the program's; read them before you run git there or above it"
            ));
        }
    }
}

/// Renames, so that nothing is lost.
fn set_aside(path: &Path, base: &Path) {
    let mut steps: Vec<_> = path.ancestors().take_while(|step| step.starts_with(base)).collect();
    steps.reverse();
    // A link on the way is new too, and what it leads to is not ours to rename.
    let made = steps.into_iter().find(|step| {
        let Ok(found) = step.symlink_metadata() else { return false };
        let mode = found.permissions().mode();
        if *step != path && found.is_dir() && mode & 0o700 != 0o700 {
            // The program may have locked the folder against us.
            let _ = fs::set_permissions(step, Permissions::from_mode(mode | 0o700));
        }
        *step == path || found.is_symlink()
    });
    let Some(made) = made else { return };
    let names = (1..).map(|number| {
        made.with_added_extension(if number == 1 {
            "exeat-held".into()
        } else {
            format!("exeat-held-{number}")
        })
    });
    let Some(aside) = names.into_iter().find(|name| name.symlink_metadata().is_err()) else { return };
    let fate = fs::rename(made, &aside).map_or_else(
        |error| format!("it cannot be renamed: {error}"),
        |()| format!("it is now {}", shown(&aside)),
    );
    notice(format_args!("{} appeared during the run and would run outside it; {fate}", shown(made)));
}

fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy())
}
