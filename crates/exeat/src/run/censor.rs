//! Showing settings with placeholders for the secrets in them. A shell in the sandbox would otherwise
//! read the real keys back in from where they were first set.

use std::fs;
use std::path::{Path, PathBuf};

use exeat_policy::PLACEHOLDER_MARK;
use exeat_sandbox::Mount;

use super::environment::{Environment, holds_secret};
use super::home::{self, Home};
use super::layout::Layout;
use super::view::{Reach, is_kernels};
use super::way::{Way, real_entry};

/// No file of settings is larger.
const MAX_BYTES: u64 = 4 << 20;

pub fn settings(layout: &mut Layout<'_>, environment: &Environment) {
    let located = |names: &[&[&str]]| {
        names.concat().into_iter().filter_map(|name| layout.home.locate(name)).collect::<Vec<_>>()
    };
    let mut assignments = located(&[home::START_UP, home::MIXED]);
    assignments.extend(
        assignments
            .iter()
            .filter_map(|path| read(path))
            .flat_map(|text| sourced(&text, layout.home))
            .collect::<Vec<_>>(),
    );
    let in_tree = [layout.folder, &layout.tree.root]
        .into_iter()
        .flat_map(|folder| home::MIXED_IN_TREE.iter().map(|name| folder.join(name)));
    let others: Vec<_> = located(&[home::SHOWN, home::COPIED]).into_iter().chain(in_tree).collect();

    for (path, has_assignments) in
        assignments.iter().map(|path| (path, true)).chain(others.iter().map(|path| (path, false)))
    {
        let way = Way::to(path);
        if layout.named.iter().any(|(named, _)| *named == way.end) || is_kernels(&way.end) {
            continue;
        }
        let Some(text) = read(&way.end) else {
            // It may be unreadable only until the program changes its mode.
            if way.end.is_file() {
                layout.view.protect(&way);
            }
            continue;
        };
        let known = without_known(&text, environment);
        let censored = if has_assignments {
            known.split_inclusive(|&byte| byte == b'\n').flat_map(without_assigned).collect()
        } else {
            known
        };
        if censored != text {
            if layout.view.reach(&way.end) != Reach::None {
                layout.view.withhold(&way.end, Some(censored.clone()));
            }
            layout.view.replace_shown(&real_entry(path), Mount::File(censored));
        }
    }
}

/// With a stand-in for each secret that is also in the environment.
pub fn without_known(text: &[u8], environment: &Environment) -> Vec<u8> {
    let replace = |text: &str| {
        environment
            .stand_ins
            .iter()
            .fold(text.to_owned(), |text, (secret, stand_in)| text.replace(secret, stand_in))
    };
    text.utf8_chunks()
        .flat_map(|chunk| [replace(chunk.valid()).as_bytes(), chunk.invalid()].concat())
        .collect()
}

/// Puts a placeholder in a plain assignment of a secret.
fn without_assigned(line: &[u8]) -> Vec<u8> {
    let text = line.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let statement = text.split(" #").next().and_then(|code| code.split(';').next()).unwrap_or_default();
    let in_fish = || {
        statement
            .trim_end()
            .rsplit_once(' ')
            .filter(|_| statement.trim_start().starts_with("set "))
            .map(|(name, _)| (name, statement.split_at(name.len() + 1).1))
    };
    let Some((name, value)) =
        statement.split_once('=').or_else(|| statement.split_once(": ")).or_else(in_fish)
    else {
        return line.into();
    };
    let (word, bare) = (
        name.trim().rsplit([' ', ':', '/']).next().unwrap_or_default(),
        value.trim().trim_matches(['"', '\'']),
    );
    let is_literal = !bare.is_empty() && !bare.contains([' ', '$', '`', '"', '\'', '(', ';']);
    if !is_literal || !holds_secret(word, bare) {
        return line.into();
    }
    let (before, _) = statement.split_at(statement.len() - value.len());
    [
        before.as_bytes(),
        value.replacen(bare, PLACEHOLDER_MARK, 1).as_bytes(),
        line.split_at(statement.len()).1,
    ]
    .concat()
}

/// The files in the home folder that a start-up file names after `source` or `.`.
fn sourced(text: &[u8], home: &Home) -> Vec<PathBuf> {
    let text = String::from_utf8_lossy(text);
    let words: Vec<_> = text.split_whitespace().map(|word| word.replace(['"', '\'', ';'], "")).collect();
    let named = words.array_windows().filter(|[command, _]| command == "source" || command == ".");
    named
        .filter_map(|[_, file]| {
            home.usual(["~/", "$HOME/", "${HOME}/"].iter().find_map(|start| file.strip_prefix(start))?)
        })
        .collect()
}

fn read(path: &Path) -> Option<Vec<u8>> {
    path.metadata()
        .is_ok_and(|file| file.is_file() && file.len() <= MAX_BYTES)
        .then(|| fs::read(path).ok())?
}
