//! `exeat run`, started by root or by an ordinary user, each with made-up folders.
//!
//! ```no_run
//! # const EXEAT: &str = "exeat";
//! exeat_lab::sealed(async |lab| {
//!     for user in lab.accounts(EXEAT) {
//!         user.write("~/.netrc", "machine docs.example");
//!         user.write("notes.txt", "hello");
//!         assert_eq!(user.run(&["--with", "github"], &["cat", "notes.txt"]).await.success(), "hello");
//!     }
//! });
//! ```

use std::ffi::{OsStr, OsString};
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, lchown, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::program::{PATH, json, own_node};
use crate::{Lab, Program, network};

const NOBODY: u32 = 65534;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum User {
    Root,
    Ordinary,
}

impl User {
    pub const BOTH: [Self; 2] = [Self::Ordinary, Self::Root];

    /// The words that run a command as this user, whoever runs the tests.
    fn wrapper(self) -> &'static [&'static str] {
        match (self, tests_are_root()) {
            (Self::Root, true) => &[],
            (Self::Root, false) => &["unshare", "--map-root-user", "--"],
            (Self::Ordinary, true) => &["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--"],
            (Self::Ordinary, false) => &["setpriv", "--inh-caps=-all", "--ambient-caps=-all", "--"],
        }
    }
}

fn tests_are_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// A user with a home, a working tree and a state folder, side by side in one folder.
///
/// Its programs start in the tree, and their environment is `HOME`, `PATH` and what is added here.
#[must_use]
pub struct Account {
    pub user: User,
    /// Holds the others and `policy.yaml`. The sandbox hides the rest of it.
    pub folder: PathBuf,
    pub home: PathBuf,
    pub tree: PathBuf,
    pub state: PathBuf,
    /// The built binary, where this user can reach it.
    pub binary: PathBuf,
    policy: Option<PathBuf>,
    env: Vec<(String, OsString)>,
    search: OsString,
}

impl Lab {
    /// `binary` is `env!("CARGO_BIN_EXE_exeat")`.
    pub fn account(&self, binary: impl AsRef<Path>, user: User) -> Account {
        let folder = self.folder();
        for path in folder.ancestors().take(2) {
            fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
        }
        let [home, tree, state] = ["home", "tree", "state"].map(|name| folder.join(name));
        let binary = self.share(binary);
        let (env, search) = (Vec::new(), PATH.into());
        let account = Account { user, folder, home, tree, state, binary, policy: None, env, search };
        account.mkdir("~");
        account.mkdir(&account.tree);
        account.write(account.folder.join("lab-ca.pem"), self.ca.pem());
        account.own(&account.folder);
        account.policy("agents: {main: {reads: public}}")
    }

    /// One account for each user, made as the loop reaches it. A failed test's output names the last.
    pub fn accounts(&self, binary: impl AsRef<Path>) -> impl Iterator<Item = Account> {
        User::BOTH.into_iter().map(move |user| {
            println!("as {user:?}");
            self.account(&binary, user)
        })
    }

    /// Mounts a file or folder where every user can reach it, even from a closed home folder.
    pub fn share(&self, source: impl AsRef<Path>) -> PathBuf {
        let (source, folder) = (source.as_ref(), self.folder());
        fs::set_permissions(&folder, Permissions::from_mode(0o755)).unwrap();
        let target = folder.join(source.file_name().unwrap());
        if source.is_dir() { fs::create_dir(&target) } else { fs::write(&target, "") }.unwrap();
        let [from, to] = [source, &target].map(|path| path.to_str().unwrap());
        network::run("mount", &["--no-mtab", "--rbind", from, to]);
        target
    }
}

/// Its settings.
impl Account {
    /// Replaces the policy. Unless it has a `network` of its own, the lab's CA is added as `extra_roots`.
    pub fn policy(mut self, policy: &str) -> Self {
        let roots = if policy.contains("network:") { "" } else { "network: {extra_roots: lab-ca.pem}\n" };
        self.policy = Some(self.write(self.folder.join("policy.yaml"), format!("{policy}\n{roots}")));
        self
    }

    /// Names no policy. The gate trusts the lab by `SSL_CERT_FILE` instead.
    pub fn without_policy(mut self) -> Self {
        self.policy = None;
        let roots = self.folder.join("lab-ca.pem");
        self.env("SSL_CERT_FILE", roots)
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.to_owned(), value.as_ref().to_owned()));
        self
    }

    /// Puts the Node of `scripts/set-up` on `PATH`, if there is one. Otherwise the system's is there already.
    pub fn with_node(self, lab: &Lab) -> Self {
        let Some(node) = own_node() else { return self };
        // Its OpenSSL would look for settings where it was installed, which may be closed to this user.
        self.on_path(lab.share(node).join("bin")).env("OPENSSL_CONF", "/dev/null")
    }

    /// Puts a folder at the front of `PATH`.
    pub fn on_path(mut self, folder: impl AsRef<Path>) -> Self {
        self.search = [folder.as_ref().as_os_str(), &self.search].join(OsStr::new(":"));
        self
    }
}

/// Its files. A name is absolute, starts with `~`, or is relative to the tree.
impl Account {
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        let name = name.as_ref();
        name.strip_prefix("~").map_or_else(|_| self.tree.join(name), |rest| self.home.join(rest))
    }

    /// Makes a folder and its missing parents.
    pub fn mkdir(&self, name: impl AsRef<Path>) -> PathBuf {
        let path = self.path(name);
        if !path.exists() {
            self.mkdir(path.parent().unwrap());
            fs::create_dir(&path).unwrap();
            self.own(&path);
        }
        path
    }

    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        self.make(name.as_ref(), |path| fs::write(path, content))
    }

    /// Writes a file that can be executed.
    pub fn script(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.write(name, content);
        fs::set_permissions(&path, Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// Makes `name` a symbolic link to the full path of `target`.
    pub fn link(&self, name: impl AsRef<Path>, target: impl AsRef<Path>) -> PathBuf {
        self.make(name.as_ref(), |path| symlink(self.path(target), path))
    }

    #[track_caller]
    pub fn read(&self, name: impl AsRef<Path>) -> String {
        let path = self.path(name);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    /// Gives the user something that the test made, with all that is in it.
    pub fn own(&self, name: impl AsRef<Path>) {
        let path = self.path(name);
        if self.user == User::Ordinary && tests_are_root() {
            lchown(&path, Some(NOBODY), Some(NOBODY)).unwrap();
            if path.is_dir() && !path.is_symlink() {
                fs::read_dir(path).unwrap().for_each(|entry| self.own(entry.unwrap().path()));
            }
        }
    }

    fn make(&self, name: &Path, make: impl FnOnce(&Path) -> std::io::Result<()>) -> PathBuf {
        let path = self.path(name);
        self.mkdir(path.parent().unwrap());
        make(&path).unwrap();
        self.own(&path);
        path
    }

    /// Every record of every run, file by file. A last line that is still being written is left out.
    pub fn audit(&self) -> Vec<Value> {
        let entries = fs::read_dir(self.state.join("audit")).into_iter().flatten();
        let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        files.retain(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
        files.sort();
        let texts: Vec<_> = files.iter().map(|file| self.read(file)).collect();
        let lines = texts.iter().flat_map(|text| text.split_inclusive('\n'));
        lines.filter(|line| line.ends_with('\n')).map(json).collect()
    }
}

/// Its programs. Await one, [`spawn`](Program::spawn) it, or take its [command](Program::into_command).
impl Account {
    /// `exeat run FLAGS -- COMMAND`. Arguments added later go to the command.
    pub fn run(&self, flags: &[&str], command: &[&str]) -> Program {
        self.run_under(&[], flags, command)
    }

    /// The same, started through a program that then executes it.
    pub fn run_under(&self, wrapper: &[&str], flags: &[&str], command: &[&str]) -> Program {
        self.exeat_under(wrapper, &["run"]).args(flags).arg("--").args(command)
    }

    /// `exeat run FLAGS -- sh -c SCRIPT`.
    pub fn sh(&self, flags: &[&str], script: &str) -> Program {
        self.run(flags, &["sh", "-c", script])
    }

    /// Another subcommand, with the same policy, state and environment.
    pub fn exeat(&self, args: &[&str]) -> Program {
        self.exeat_under(&[], args)
    }

    pub fn exeat_under(&self, wrapper: &[&str], args: &[&str]) -> Program {
        let words = [wrapper, &[self.binary.to_str().unwrap()], args].concat();
        let policy = self.policy.iter().flat_map(|path| [Path::new("--policy"), path]);
        self.bare(&words).args(policy).arg("--state").arg(&self.state)
    }

    /// A command with no sandbox. The wrappers execute it, so it keeps the process id.
    pub fn bare(&self, command: &[&str]) -> Program {
        let words = [self.user.wrapper(), command].concat();
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).current_dir(&self.tree).env_clear();
        command.env("HOME", &self.home).env("PATH", &self.search).envs(self.env.iter().cloned());
        Program::from_command(command)
    }
}
