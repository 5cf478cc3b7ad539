//! How much of the markdown under some folders the sanitizer changes, by the kind of removal.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::{env, fs, io};

use exeat_markdown::{Kind, Urls, sanitize};

/// Any image and any link, so that what changes is what the sanitizer could not show to be harmless.
struct Anything;

impl Urls for Anything {
    fn may_load(&self, _: &str) -> bool {
        true
    }

    fn may_link(&self, _: &str) -> bool {
        true
    }

    fn links_freely(&self) -> bool {
        true
    }
}

fn main() -> io::Result<()> {
    let mut paths: Vec<_> = env::args_os().skip(1).map(PathBuf::from).collect();
    let (mut seen, mut kinds) = (BTreeSet::new(), BTreeMap::<Kind, usize>::new());
    let (mut lines, mut changed_lines, mut changed_files) = (0, 0, 0);
    while let Some(path) = paths.pop() {
        if path.is_dir() && !path.is_symlink() {
            paths.extend(path.read_dir()?.flatten().map(|entry| entry.path()));
        } else if path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("readme.md"))
            && let Ok(text) = fs::read_to_string(&path)
            && seen.insert(text.clone())
        {
            let (out, removals) = sanitize(&text, &Anything);
            for (before, after) in text.lines().zip(out.lines()).filter(|(before, after)| before != after) {
                println!("{}\n- {before}\n+ {after}", path.display());
                changed_lines += 1;
            }
            removals.iter().for_each(|removal| *kinds.entry(removal.kind).or_default() += 1);
            lines += text.lines().count();
            changed_files += usize::from(out != text);
        }
    }
    eprintln!(
        "{changed_files} of {} files and {changed_lines} of {lines} lines changed: {kinds:?}",
        seen.len()
    );
    Ok(())
}
