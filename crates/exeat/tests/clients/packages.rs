//! Package managers under the built-in policy, and their caches from one run to the next.

use exeat_lab::*;

use crate::registries::{self, CRATE, TARBALL, WHEEL};
use crate::support::*;
use crate::tools::users;

pub struct Manager {
    programs: &'static [&'static str],
    files: &'static [(&'static str, &'static str)],
    /// Starts from nothing, installs `demo` and prints its greeting.
    script: &'static str,
    /// Fills the home folder as ordinary use does, without fetching `demo`.
    earlier_use: &'static str,
    download: &'static str,
}

const PIP: Manager = Manager {
    programs: &["python"],
    files: &[],
    script: "rm -rf .venv && python -m venv --without-pip .venv \
             && python -m pip --python .venv install -q demo \
             && .venv/bin/python -c 'import demo; print(demo.GREETING)'",
    earlier_use: "mkdir -p ~/.cache/pip",
    download: WHEEL,
};

const UV: Manager = Manager {
    programs: &["uv"],
    files: &[],
    script: "rm -rf .venv && uv venv && uv pip install demo \
             && .venv/bin/python -c 'import demo; print(demo.GREETING)'",
    earlier_use: "uv venv",
    download: WHEEL,
};

const NPM: Manager = Manager {
    programs: &["npm", "node"],
    files: &[("package.json", "{}")],
    script: "rm -rf node_modules package-lock.json && npm install demo >&2 \
             && node -p 'require(`demo`).greeting'",
    earlier_use: "npm cache verify",
    download: TARBALL,
};

const CARGO: Manager = Manager {
    programs: &["cargo"],
    files: &[
        ("Cargo.toml", "package = {name = 'app', edition = '2021'}\ndependencies = {demo = '1'}"),
        ("src/main.rs", r#"fn main() { println!("{}", demo::GREETING) }"#),
    ],
    script: "rm -rf target Cargo.lock && cargo run",
    earlier_use: "cargo new --vcs none ~/other && cd ~/other && cargo check && mkdir -p ~/.cargo/registry",
    download: CRATE,
};

pub const ALL: [Manager; 4] = [PIP, NPM, CARGO, UV];

pub fn programs() -> Vec<&'static str> {
    ALL.map(|manager| manager.programs).concat()
}

impl Manager {
    /// Returns what was printed on standard error.
    pub async fn install(&self, user: &Account) -> String {
        for (name, content) in self.files {
            user.write(name, content);
        }
        let output = user.sh(&[], self.script).await;
        assert_eq!(unnoticed(&output), "hello\n");
        assert_recorded(user, self.download);
        output.stderr
    }
}

#[derive(PartialEq)]
enum Home {
    Empty,
    Used,
}

fn downloads_once_for_two_runs(manager: &Manager, home: Home) {
    sealed_for(DEADLINE, async |lab| {
        let origin = registries::serve(lab).await;
        let downloads = || {
            let requests = origin.requests();
            requests.iter().filter(|each| each.method == "GET" && each.target() == manager.download).count()
        };
        for user in users(lab, manager.programs).await.map(Account::without_policy) {
            if home == Home::Used {
                user.bare(&["sh", "-c", manager.earlier_use]).await.success();
            }
            let before = downloads();
            manager.install(&user).await;
            let after = downloads();
            assert!(after > before);
            manager.install(&user).await;
            assert_eq!(downloads(), after, "the cache did not last");
        }
    });
}

#[test]
fn pip_installs_and_keeps_a_new_cache() {
    downloads_once_for_two_runs(&PIP, Home::Empty);
}

#[test]
fn pip_installs_and_adds_to_its_cache() {
    downloads_once_for_two_runs(&PIP, Home::Used);
}

#[test]
fn uv_installs_and_keeps_a_new_cache() {
    downloads_once_for_two_runs(&UV, Home::Empty);
}

#[test]
fn uv_installs_and_adds_to_its_cache() {
    downloads_once_for_two_runs(&UV, Home::Used);
}

#[test]
fn npm_installs_and_keeps_a_new_cache() {
    downloads_once_for_two_runs(&NPM, Home::Empty);
}

#[test]
fn npm_installs_and_adds_to_its_cache() {
    downloads_once_for_two_runs(&NPM, Home::Used);
}

#[test]
fn cargo_builds_with_a_dependency_and_keeps_a_new_cache() {
    downloads_once_for_two_runs(&CARGO, Home::Empty);
}

#[test]
fn cargo_builds_with_a_dependency_and_adds_to_its_cache() {
    downloads_once_for_two_runs(&CARGO, Home::Used);
}

#[test]
fn no_package_manager_finds_cause_for_a_warning() {
    sealed_for(DEADLINE, async |lab| {
        registries::serve(lab).await;
        for user in users(lab, &programs()).await.map(Account::without_policy) {
            for manager in &ALL {
                let stderr = manager.install(&user).await;
                assert!(!stderr.to_lowercase().contains("warn"), "{stderr}");
            }
        }
    });
}
