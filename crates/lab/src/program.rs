//! Real programs, run with a made-up home and environment.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::process::{Command, ExitStatus, Stdio};
use std::thread;

use bytes::Bytes;
use serde_json::Value;

pub(crate) const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
/// Where `scripts/set-up` puts a Node, if the system's is missing or too old.
const OWN_NODE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/nodejs");
/// In the virtual environment that `scripts/test` makes, which has pip and the OpenAI SDK.
const PYTHON: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/venv/bin/python");

/// A program to run. Await it for its [`Output`].
#[must_use]
pub struct Program {
    command: Command,
    input: Bytes,
}

impl Program {
    /// `home` is its working directory too. The name `python` means the test environment's.
    pub(crate) fn new(name: &Path, home: &Path) -> Self {
        let mut command = Command::new(if name == "python" { python() } else { name });
        command
            .current_dir(home)
            .stdin(Stdio::null())
            .env_clear()
            .env("HOME", home)
            .env("TMPDIR", home)
            .env("PATH", program_path())
            .envs([
                ("LANG", "C.UTF-8"),
                ("GIT_CONFIG_NOSYSTEM", "1"),
                ("GIT_TERMINAL_PROMPT", "0"),
                ("GIT_AUTHOR_NAME", "Lab"),
                ("GIT_AUTHOR_EMAIL", "lab@lab.example"),
                ("GIT_COMMITTER_NAME", "Lab"),
                ("GIT_COMMITTER_EMAIL", "lab@lab.example"),
                // With this value pip reads no configuration file, not even the machine's.
                ("PIP_CONFIG_FILE", "/dev/null"),
                ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
            ]);
        Self { command, input: Bytes::new() }
    }

    pub(crate) fn from_command(command: Command) -> Self {
        Self { command, input: Bytes::new() }
    }

    pub(crate) fn trust(self, roots: &Path) -> Self {
        ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS"]
            .into_iter()
            .fold(self, |program, name| program.env(name, roots))
    }

    pub(crate) fn proxy(self, url: &str) -> Self {
        ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"]
            .into_iter()
            .fold(self, |program, name| program.env(name, url))
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn env_remove(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    pub fn dir(mut self, dir: impl AsRef<Path>) -> Self {
        self.command.current_dir(dir);
        self
    }

    pub fn stdin(mut self, input: impl Into<Bytes>) -> Self {
        self.input = input.into();
        self
    }

    /// For a program that the test spawns itself, to watch it while it runs.
    pub fn into_command(self) -> Command {
        self.command
    }

    fn run(self) -> Output {
        let Self { mut command, input } = self;
        let name = command.get_program().display().to_string();
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = child.unwrap_or_else(|error| panic!("cannot run {name}: {error}"));
        let mut stdin = child.stdin.take().unwrap();
        thread::spawn(move || stdin.write_all(&input));
        let output = child.wait_with_output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        Output { name, status: output.status, stdout: output.stdout, stderr }
    }
}

/// The folder with the `bin` of a Node that is to be used in place of the system's.
pub(crate) fn own_node() -> Option<PathBuf> {
    Path::new(OWN_NODE).canonicalize().ok()
}

fn program_path() -> String {
    own_node().map_or(PATH.into(), |node| format!("{}/bin:{PATH}", node.display()))
}

fn python() -> &'static Path {
    let python = Path::new(PYTHON);
    assert!(python.exists(), "this test needs the Python environment that scripts/test makes");
    python
}

impl IntoFuture for Program {
    type Output = Output;
    type IntoFuture = Pin<Box<dyn Future<Output = Output> + Send>>;

    /// The program starts here, so it runs beside the test until the future is awaited.
    fn into_future(self) -> Self::IntoFuture {
        let task = tokio::task::spawn_blocking(|| self.run());
        Box::pin(async { task.await.unwrap() })
    }
}

/// What a finished program left.
pub struct Output {
    pub(crate) name: String,
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Output {
    /// Asserts exit status 0, and returns the standard output.
    #[track_caller]
    pub fn success(&self) -> String {
        self.exits(0)
    }

    /// Asserts this exit status, and returns the standard output.
    #[track_caller]
    pub fn exits(&self, code: i32) -> String {
        let Self { name, status, stderr, .. } = self;
        assert!(status.code() == Some(code), "{name}: {status}, not {code}\n{}\n{stderr}", self.text());
        self.text()
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    /// The standard output, as one JSON value a line.
    pub fn json_lines(&self) -> Vec<Value> {
        self.text().lines().map(json).collect()
    }
}

pub(crate) fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("not JSON ({error}): {text}"))
}
