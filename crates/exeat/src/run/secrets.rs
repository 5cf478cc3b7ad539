//! Taking the files that hold secrets out of the program's view.

use std::fs;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use exeat_sandbox::Mount;
use serde_json::{Map, Value};

use super::bindings::Bound;
use super::environment::{Environment, holds_secret};
use super::home;
use super::layout::Layout;
use super::view::{Reach, real, real_entry};
use crate::places::Common;

pub fn withhold(
    layout: &mut Layout<'_>,
    common: &Common,
    bound: &Bound,
    environment: &mut Environment,
) -> Result<()> {
    let home = layout.home;
    let stores = home::KEY_STORES.iter().flat_map(|name| [home.usual(name), home.locate(name)]).flatten();
    for store in stores.chain(environment.secret_files.iter().cloned()) {
        remove(layout, &store);
    }
    for (path, access) in layout.named.clone() {
        if layout.view.reach(&path) == Reach::None {
            layout.view.bind(&path, access);
        }
    }
    censor_settings(layout, environment);
    provide_claude_state(layout, environment);
    hide_sockets(layout);

    // No option brings these back.
    let state = common.state()?;
    fs::create_dir_all(state.path())?;
    for path in
        [state.path().into()].into_iter().chain(common.policy_file()).chain(bound.key_files.iter().cloned())
    {
        let path = std::path::absolute::<PathBuf>(path)?;
        ensure!(
            !layout.folder.starts_with(real(&path)),
            "the working directory is inside {}, which the program may not see",
            path.display()
        );
        remove(layout, &path);
    }
    for (path, stand_in) in &bound.stand_ins {
        layout.view.withhold(&real_entry(path), Some(stand_in.clone()));
    }
    Ok(())
}

/// With what it links to, and what the links in it do, as a dotfile manager leaves them.
fn remove(layout: &mut Layout<'_>, path: &Path) {
    if path.symlink_metadata().is_err() {
        return layout.view.withhold(&real_entry(path), None);
    }
    let entries = path.read_dir().into_iter().flatten().flatten();
    let linked = entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()))
        .map(|entry| real(&entry.path()));
    for path in
        linked.filter(|target| target.is_file()).chain([real(path), real_entry(path)]).collect::<Vec<_>>()
    {
        // A link holds no secret, but must not be turned to a file of the program's.
        if path.is_symlink() { layout.view.protect(&path) } else { layout.view.withhold(&path, None) }
    }
}

/// A shell in the sandbox would otherwise read the real keys back in from where they were first set.
fn censor_settings(layout: &mut Layout<'_>, environment: &Environment) {
    let in_home = [home::START_UP, home::MIXED]
        .concat()
        .into_iter()
        .filter_map(|name| Some((layout.home.locate(name)?, true)));
    let in_tree = [".env", ".env.local", ".envrc"].map(|name| (layout.folder.join(name), false));
    for (path, is_setting) in in_home.chain(in_tree).map(|(path, is_setting)| (real(&path), is_setting)) {
        let is_named = layout.named.iter().any(|(named, _)| *named == path);
        let Some(text) = (!is_named && path.is_file()).then(|| fs::read_to_string(&path).ok()).flatten()
        else {
            continue;
        };
        let known = environment
            .stand_ins
            .iter()
            .fold(text.clone(), |text, (secret, stand_in)| text.replace(secret, stand_in));
        let censored: String = known
            .split_inclusive('\n')
            .map(|line| if is_setting { censor_line(line) } else { line.into() })
            .collect();
        if censored != text && layout.view.reach(&path) != Reach::None {
            layout.view.withhold(&path, Some(censored.into()));
        }
    }
}

/// Puts a placeholder in a plain assignment of a secret.
fn censor_line(line: &str) -> String {
    let Some((name, value)) = line.split_once('=').or_else(|| line.split_once(": ")) else {
        return line.into();
    };
    let name = name.trim().rsplit([' ', ':', '/']).next().unwrap_or_default();
    let value = value.trim().trim_matches(['"', '\'']);
    let is_literal = !value.contains([' ', '$', '`', '"', '\'', '(', ';'])
        && !value.contains(exeat_policy::PLACEHOLDER_MARK);
    if is_literal && holds_secret(name, value) {
        line.replacen(value, exeat_policy::PLACEHOLDER_MARK, 1)
    } else {
        line.into()
    }
}

/// Claude Code saves this file by renaming, which it cannot do in the home folder. It names MCP servers
/// too, so what is saved must not last.
fn provide_claude_state(layout: &mut Layout<'_>, environment: &mut Environment) {
    let Some(folder) =
        layout.home.locate(".claude").filter(|folder| layout.view.reach(&real(folder)) == Reach::None)
    else {
        return;
    };
    let source = home::path_in("CLAUDE_CONFIG_DIR")
        .or(layout.home.0.clone())
        .map(|folder| folder.join(".claude.json"));
    let state =
        source.and_then(|path| serde_json::from_slice::<Map<String, Value>>(&fs::read(path).ok()?).ok());
    if let Some(mut state) = state {
        state.remove("primaryApiKey");
        layout
            .view
            .set(&real(&folder).join(".claude.json"), Mount::File(Value::from(state).to_string().into()));
    }
    environment.variables.push(("CLAUDE_CONFIG_DIR".into(), folder.into()));
}

/// For kernels, and runs, without Landlock's rule.
fn hide_sockets(layout: &mut Layout<'_>) {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    for line in String::from_utf8_lossy(&table).lines() {
        let Some(path) = line.find(" /").and_then(|at| Path::new(line.get(at + 1..)?).canonicalize().ok())
        else {
            continue;
        };
        if layout.view.reach(&path) != Reach::None
            && path.metadata().is_ok_and(|file| file.file_type().is_socket())
        {
            layout.view.set(&path, Mount::Hidden);
        }
    }
}
