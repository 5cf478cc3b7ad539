//! What the Containerfile describes, with no engine: the built binary and glibc on a read-only root, run
//! by bubblewrap as the image's user with no capabilities.

use std::fs;
use std::path::{Path, PathBuf};

use exeat_lab::*;
use rustix::process::{Pid, kill_process};
use serde_json::json;

use super::{read, repository, words};
use crate::support::*;

/// Of the libraries in distroless's `cc` image.
const LIBRARIES: [&str; 4] = ["libc.so", "libm.so", "libgcc_s.so", "ld-linux"];
pub const STATE: &str = "/var/lib/exeat";

/// What follows this instruction's last use.
fn instruction(name: &str) -> String {
    let file = read("deploy/Containerfile");
    file.lines().rev().find_map(|line| line.strip_prefix(name)).unwrap().trim().into()
}

/// `ENTRYPOINT` or `CMD`.
pub fn default_words(name: &str) -> Vec<String> {
    words(&instruction(name).parse().unwrap())
}

pub struct Container {
    pub user: Account,
    options: Vec<String>,
    /// A seccomp filter, compiled.
    pub filter: Option<PathBuf>,
}

impl Container {
    pub async fn of_image(lab: &Lab) -> Self {
        let mut container = Self::bare(lab).await;
        for (name, value) in instruction("ENV").split(' ').filter_map(|pair| pair.split_once('=')) {
            container.env(name, value);
        }
        container
    }

    /// Without the image's variables.
    pub async fn bare(lab: &Lab) -> Self {
        let mut container =
            Self { user: lab.account(EXEAT, User::Ordinary), options: Vec::new(), filter: None };
        let (binary, ids) = (container.user.binary.clone(), instruction("USER"));
        let (uid, gid) = ids.split_once(':').unwrap();
        assert_ne!(uid.parse::<u32>().unwrap(), 0);
        container.options(&["--unshare-user", "--uid", uid, "--gid", gid, "--unshare-pid", "--as-pid-1"]);
        container.options(&[
            "--clearenv",
            "--proc",
            "/proc",
            "--dev",
            "/dev",
            "--remount-ro",
            "/dev",
            "--chdir",
            "/",
        ]);
        container.mount(&binary, "/usr/local/bin/exeat");
        let linked = lab.program("ldd").arg(EXEAT).await.success();
        for library in linked.split_whitespace().filter(|word| word.starts_with('/')) {
            assert!(LIBRARIES.iter().any(|name| library.contains(name)), "the image lacks {library}");
            container.mount(library.as_ref(), library);
        }
        container.file("/etc/ssl/certs/ca-certificates.crt", lab.ca.pem());
        container.file("/etc/resolv.conf", format!("nameserver {LOOPBACK}\n"));
        container
    }

    fn options(&mut self, words: &[&str]) {
        self.options.extend(words.iter().map(|&word| word.into()));
    }

    fn mount(&mut self, source: &Path, target: &str) {
        self.options(&["--ro-bind", source.to_str().unwrap(), target]);
    }

    pub fn env(&mut self, name: &str, value: &str) {
        self.options(&["--setenv", name, value]);
    }

    pub fn file(&mut self, target: &str, content: impl AsRef<[u8]>) {
        let source = self.user.write(target.replace('/', "-"), content);
        self.mount(&source, target);
    }

    /// The one place that can be written.
    pub fn volume(&mut self, target: &str) {
        let source = self.user.mkdir(&self.user.state);
        self.options(&["--bind", source.to_str().unwrap(), target]);
    }

    pub fn run(&self, command: &[impl AsRef<str>]) -> Program {
        let filtered = ["sh", "-c", r#"exec bwrap --seccomp 3 "$@" 3<"$0""#];
        let start = match &self.filter {
            Some(filter) => self.user.bare(&filtered).arg(filter),
            None => self.user.bare(&["bwrap"]),
        };
        start.args(&self.options).args(["--remount-ro", "/", "--"]).args(command.iter().map(AsRef::as_ref))
    }

    pub async fn exec(&self, args: &[&str]) -> String {
        self.run(&[&["/usr/local/bin/exeat"], args].concat()).await.success().trim().into()
    }
}

/// `exeat serve` in a container.
pub struct Served(Running);

impl Served {
    pub async fn start(program: Program) -> Self {
        let mut running = program.spawn();
        eventually("the gate", || running.stderr().contains("listening on") || !running.is_running()).await;
        assert!(running.is_running(), "{}", running.stderr());
        Self(running)
    }

    /// Also shows that it drains and seals its record.
    pub async fn stop(self, container: &Container) {
        let child = fs::read_to_string(format!("/proc/{0}/task/{0}/children", self.0.pid())).unwrap();
        kill_process(Pid::from_raw(child.trim().parse().unwrap()).unwrap(), Signal::TERM).unwrap();
        self.0.finish().await.success();
        container.exec(&["audit", "verify"]).await;
    }
}

/// The hosts that [`assert_works`] needs. It returns the model provider.
pub fn sites(lab: &Lab) -> Origin {
    let site = lab.site("docs.example").host("api.anthropic.com");
    site.serve(async |request| {
        typed("text/html", if request.method() == "HEAD" { "" } else { "<h1>Hello</h1>" })
    })
}

/// A write with the gate's key, a body that spills to disk, a page read by a worker, and a denial.
pub async fn assert_works(client: &Client, provider: &Origin) {
    let long = json!({"messages": [{"role": "user", "content": "plain words ".repeat(100_000)}]});
    let call = client.post("https://api.anthropic.com/v1/messages", long.to_string());
    assert_eq!(call.header("content-type", "application/json").await.status, 200);
    assert_eq!(provider.last_request().headers["x-api-key"], key("anthropic"));
    let page = ask(client, "/v1/fetch", json!({"url": "https://docs.example/"})).await.json();
    assert_eq!(page["text"].as_str().map(str::trim), Some("# Hello"), "{page}");
    client.post("https://docs.example/", "notes").await.denied(403, "destination_not_allowed");
}

#[test]
fn the_containerfile_lints_and_its_command_serves() {
    sealed(async |lab| {
        let hadolint = lab.program(repository("target/venv/bin/hadolint"));
        hadolint.arg(repository("deploy/Containerfile")).await.success();
        let version = format!("/rust:{}-", env!("CARGO_PKG_RUST_VERSION"));
        assert!(read("deploy/Containerfile").contains(&version));

        let mut container = Container::of_image(lab).await;
        container.file("/etc/exeat/policy.yaml", READER);
        container.volume(STATE);
        let served = Served::start(container.run(&["ENTRYPOINT", "CMD"].map(default_words).concat())).await;
        let health =
            |port| lab.program("curl").args(["--fail", &format!("http://{}:{port}/healthz", PRIVATE[0])]);
        health(8484).await.success();
        health(8485).await.exits(7);
        served.stop(&container).await;
    });
}

#[test]
fn the_build_context_holds_every_member_of_the_workspace() {
    let context = tempfile::tempdir().unwrap();
    let script = r#"cp -r --parents $(sed -n 's/^!//p' .dockerignore) "$1" && cd "$1" &&
        "$2" metadata --no-deps --offline --format-version 1"#;
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", script, "sh"]).arg(context.path()).arg(env!("CARGO")).current_dir(repository(""));
    let output = shell.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
