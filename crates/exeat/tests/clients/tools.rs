//! This machine's clients, put where a made-up user can run them.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use exeat_lab::*;

const EXEAT: &str = env!("CARGO_BIN_EXE_exeat");
const VENV: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/venv");

/// A machine may name a mirror or a proxy in these, and the clients must do without.
const MACHINE_SETTINGS: &[&str] = &[
    "/etc/gitconfig",
    "/etc/npmrc",
    "/etc/pip.conf",
    "/etc/uv/uv.toml",
    "/etc/xdg/pip/pip.conf",
    "/usr/etc/npmrc",
    "/usr/local/etc/npmrc",
];

/// Both users, with these programs on their `PATH`.
pub async fn users(lab: &Lab, programs: &[&str]) -> impl Iterator<Item = Account> {
    let empty = lab.folder().join("empty");
    fs::write(&empty, "").unwrap();
    for path in MACHINE_SETTINGS.iter().filter(|path| Path::new(path).is_file()) {
        lab.program("mount").args(["--no-mtab", "--bind"]).arg(&empty).arg(path).await.success();
    }
    let (of_node, others): (Vec<&str>, Vec<&str>) =
        programs.iter().partition(|name| ["node", "npm"].contains(name));
    let folders: Vec<_> = others.iter().map(|name| folder_of(lab, name)).collect();
    lab.accounts(EXEAT).map(move |user| {
        let user = folders.iter().fold(user, Account::on_path);
        if of_node.is_empty() { user } else { user.with_node(lab) }
    })
}

/// The Python environment that has pip, uv and the SDKs.
pub fn venv() -> &'static Path {
    let venv = Path::new(VENV);
    assert!(venv.join("bin/uv").exists(), "this test needs the Python packages that scripts/set-up installs");
    venv
}

fn folder_of(lab: &Lab, name: &str) -> PathBuf {
    let folder = match name {
        "python" | "uv" => return lab.share(venv()).join("bin"),
        // The toolchain's own, since rustup's stand-in would look for it in the made-up home.
        "cargo" => Path::new(env!("CARGO")).parent().unwrap().to_owned(),
        // The lab clears the environment, so this is the `PATH` of the build.
        _ => env::split_paths(env!("PATH"))
            .find(|folder| folder.join(name).is_file())
            .unwrap_or_else(|| panic!("this test needs `{name}`, which scripts/set-up installs")),
    };
    let program = folder.join(name).canonicalize().unwrap();
    if is_open_to_all(&folder) && is_open_to_all(&program) {
        return folder;
    }
    // A link may lead to the installation's `bin`, or from there to a script.
    let bin = program.parent().filter(|_| program.ends_with(name)).unwrap_or(&folder);
    lab.share(bin.parent().unwrap()).join(bin.file_name().unwrap())
}

fn is_open_to_all(path: &Path) -> bool {
    path.ancestors().all(|each| each.metadata().unwrap().permissions().mode() & 0o001 != 0)
}
