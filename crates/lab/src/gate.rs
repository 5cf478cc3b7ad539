//! The built binary, with a policy, a state folder and a home of its own.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStderr, ExitStatus, Stdio};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tokio::net::TcpStream;

use crate::program::json;
use crate::wait::pause;
use crate::{Client, Connection, Form, LOOPBACK, Program, eventually, network, process, soon};

/// `exeat serve` and its files. Dropping it kills the process.
#[must_use]
pub struct Gate {
    /// The agent's listener.
    pub listen: SocketAddr,
    pub admin: SocketAddr,
    binary: PathBuf,
    folder: PathBuf,
    env: Vec<(String, OsString)>,
    serve_args: Vec<String>,
    wrapper: Vec<String>,
    /// A line for each policy that has no `store`.
    store: Option<String>,
    stderr: Arc<Mutex<String>>,
    running: Option<(Child, JoinHandle<()>)>,
}

/// Before it starts.
impl Gate {
    pub(crate) fn new(
        binary: &Path,
        folder: PathBuf,
        roots: &Path,
        policy: &str,
        store: Option<String>,
    ) -> Self {
        fs::create_dir(folder.join("home")).unwrap();
        let gate = Self {
            listen: SocketAddr::new(LOOPBACK, 8484),
            admin: SocketAddr::new(LOOPBACK, 8485),
            binary: binary.to_owned(),
            folder,
            env: vec![("SSL_CERT_FILE".to_owned(), roots.into())],
            serve_args: Vec::new(),
            wrapper: Vec::new(),
            store,
            stderr: Arc::default(),
            running: None,
        };
        gate.write_policy(policy);
        gate
    }

    /// Sets a variable for `serve` and the other subcommands.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.to_owned(), value.as_ref().to_owned()));
        self
    }

    /// Leaves out a variable, such as `SSL_CERT_FILE`, by which the gate trusts the lab.
    pub fn env_remove(mut self, name: &str) -> Self {
        self.env.retain(|(set, _)| set != name);
        self
    }

    /// Adds a file, named relative to the policy.
    pub fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(name, content);
        self
    }

    /// One of several on a shared store: it has ports of its own, and the same audit key as the others.
    pub fn replica(mut self, number: u16) -> Self {
        for address in [&mut self.listen, &mut self.admin] {
            address.set_port(address.port() + 10 * (number + 1));
        }
        let key = self.path("fleet.key");
        self.file("fleet.key", "5a".repeat(32)).env("EXEAT_AUDIT_KEY_FILE", key)
    }

    /// `serve --agent NAME`: callers need no token.
    pub fn agent(self, name: &str) -> Self {
        self.serve_args(&["--agent", name])
    }

    pub fn serve_args(mut self, args: &[&str]) -> Self {
        self.serve_args.extend(args.iter().map(|&arg| arg.to_owned()));
        self
    }

    /// Starts `serve` through a program that then executes it, such as `prlimit` or `taskset`.
    pub fn under(mut self, wrapper: &[&str]) -> Self {
        self.wrapper = wrapper.iter().map(|&word| word.to_owned()).collect();
        self
    }

    /// Moves its wall clock by what the file `clock` says, such as `-2h`.
    pub fn with_movable_clock(self) -> Self {
        let library =
            format!("LD_PRELOAD=/usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1", std::env::consts::ARCH);
        let file = format!("FAKETIME_TIMESTAMP_FILE={}", self.path("clock").display());
        let faked = ["env", &library, &file, "FAKETIME_NO_CACHE=1", "FAKETIME_DONT_FAKE_MONOTONIC=1"];
        self.file("clock", "+0").under(&faked)
    }
}

/// The process.
impl Gate {
    /// Starts `serve` and waits until it is healthy.
    pub async fn start(mut self) -> Self {
        self.restart().await;
        self
    }

    /// Starts it on the same state, after a SIGTERM if it still runs.
    pub async fn restart(&mut self) {
        if self.running.is_some() {
            self.stop(Signal::TERM).await;
        }
        if let Err(status) = self.try_start().await {
            panic!("the gate did not start ({status})");
        }
    }

    /// Gives the exit status if `serve` ends before it is healthy.
    pub async fn try_start(&mut self) -> Result<(), ExitStatus> {
        assert!(self.running.is_none(), "the gate already runs");
        let [listen, admin] = [self.listen, self.admin].map(|address| network::own(address).to_string());
        let mut command = self
            .command(&self.wrapper, &["serve", "--listen", &listen, "--admin", &admin])
            .args(&self.serve_args)
            .into_command();
        let mut child = command.stderr(Stdio::piped()).spawn().expect("the built exeat binary");
        let (pipe, kept) = (child.stderr.take().unwrap(), self.stderr.clone());
        self.running = Some((child, thread::spawn(move || keep(pipe, &kept))));

        soon("the gate to be healthy", async {
            while !healthy(self.listen).await {
                if !self.is_running() {
                    return Err(self.wait().await);
                }
                pause().await;
            }
            Ok(())
        })
        .await
    }

    pub fn pid(&self) -> u32 {
        self.running.as_ref().expect("a started gate").0.id()
    }

    pub fn is_running(&mut self) -> bool {
        self.running.as_mut().is_some_and(|(child, _)| child.try_wait().unwrap().is_none())
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.pid().cast_signed()).unwrap(), signal).unwrap();
    }

    /// Waits for the process to end. [`stderr`](Self::stderr) is then complete.
    pub async fn wait(&mut self) -> ExitStatus {
        eventually("the gate to exit", || !self.is_running()).await;
        let (mut child, reader) = self.running.take().expect("a started gate");
        reader.join().unwrap();
        child.wait().unwrap()
    }

    /// Sends a signal and waits for the process to end.
    pub async fn stop(&mut self, signal: Signal) -> ExitStatus {
        self.signal(signal);
        self.wait().await
    }

    /// What `serve` has printed, over all its starts.
    pub fn stderr(&self) -> String {
        self.stderr.lock().clone()
    }

    pub async fn wait_for_stderr(&self, text: &str) {
        eventually(&format!("the gate to print {text:?}"), || self.stderr.lock().contains(text)).await;
    }

    /// Resident memory, in bytes.
    pub fn memory(&self) -> u64 {
        process::memory(self.pid())
    }

    pub fn peak_memory(&self) -> u64 {
        process::peak_memory(self.pid())
    }
}

/// Its files, subcommands and clients.
impl Gate {
    /// The path of a file beside the policy.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn state(&self) -> PathBuf {
        self.path("state")
    }

    /// Replaces a file by renaming, so that the gate never reads half of it.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let (draft, path) = (self.path("draft"), self.path(name));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&draft, content).unwrap();
        fs::rename(draft, path).unwrap();
    }

    /// Replaces `policy.yaml`. It sends no signal.
    pub fn write_policy(&self, policy: &str) {
        match self.store.as_ref().filter(|_| !policy.contains("store:")) {
            Some(store) if policy.starts_with('{') => {
                self.write("policy.yaml", policy.replacen('{', &format!("{{{store}, "), 1))
            }
            Some(store) => self.write("policy.yaml", format!("{policy}\n{store}\n")),
            None => self.write("policy.yaml", policy),
        }
    }

    /// The audit files, in the order of their names.
    pub fn audit_files(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.state().join("audit")).into_iter().flatten();
        let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        files.retain(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
        files.sort();
        files
    }

    /// Every record. A last line that is still being written, or was cut by a crash, is left out.
    pub fn audit(&self) -> Vec<Value> {
        let mut records = Vec::new();
        for file in self.audit_files() {
            let bytes = fs::read(file).unwrap();
            let text = String::from_utf8_lossy(&bytes);
            records.extend(text.split_inclusive('\n').filter(|line| line.ends_with('\n')).map(json));
        }
        records
    }

    /// The first record that matches. An outcome may be written after its client has the answer.
    pub async fn wait_for_record(&self, matches: impl Fn(&Value) -> bool) -> Value {
        let find = || self.audit().into_iter().find(&matches);
        eventually("an audit record", || find().is_some()).await;
        find().unwrap()
    }

    /// Another subcommand, with the same policy, state and environment.
    pub fn exeat(&self, args: &[&str]) -> Program {
        self.command(&[], args)
    }

    /// A client with a new session of this agent. A running gate starts it, so that the record gains no chain.
    pub async fn session(&self, agent: &str) -> Client {
        if self.running.is_none() {
            let token = self.exeat(&["session", "new", "--agent", agent]).await.success();
            return self.client().with_token(token.trim());
        }
        let made = self.ask_admin("POST", "/v1/sessions", serde_json::json!({"agent": agent})).await;
        assert_eq!(made.status, 201, "{made:?}");
        self.client().with_token(made.json()["token"].as_str().unwrap())
    }

    pub fn admin_token(&self) -> String {
        fs::read_to_string(self.state().join("admin.token")).unwrap().trim().into()
    }

    /// A call to the admin listener, with its token. `Null` is no body.
    pub async fn ask_admin(&self, method: &str, path: &str, body: Value) -> crate::Reply {
        let stream = TcpStream::connect(self.admin).await.unwrap();
        let mut connection = Connection::new(stream, Form::Origin, &self.admin.to_string()).await;
        let body = if body.is_null() { String::new() } else { body.to_string() };
        connection.request(method, path).bearer(&self.admin_token()).body(body).await
    }

    /// A client with no token.
    pub fn client(&self) -> Client {
        Client::new(self.listen, &self.state().join("ca.pem"))
    }

    fn command(&self, wrapper: &[String], args: &[&str]) -> Program {
        let mut words = wrapper.iter().map(Path::new).chain([self.binary.as_path()]);
        let program = Program::new(words.next().unwrap(), &self.path("home")).args(words);
        let program = self.env.iter().fold(program, |program, (name, value)| program.env(name, value));
        // What follows `--` belongs to another program.
        let (own, rest) = args.split_at(args.iter().position(|&arg| arg == "--").unwrap_or(args.len()));
        let program = program.args(own).arg("--policy").arg(self.path("policy.yaml"));
        program.arg("--state").arg(self.state()).args(rest)
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        if let Some((mut child, reader)) = self.running.take() {
            let _ = child.kill();
            let _ = child.wait();
            // Its last words often explain a failed test.
            let _ = reader.join();
        }
    }
}

async fn healthy(listen: SocketAddr) -> bool {
    let Ok(stream) = TcpStream::connect(listen).await else { return false };
    let mut connection = Connection::new(stream, Form::Origin, &listen.to_string()).await;
    let is_up = |reply: crate::Reply| reply.status == 200 || reply.text().contains("speaks TLS");
    connection.get("/healthz").try_send().await.is_ok_and(is_up)
}

fn keep(pipe: ChildStderr, kept: &Mutex<String>) {
    for line in BufReader::new(pipe).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        eprintln!("gate: {line}");
        kept.lock().extend([&line, "\n"]);
    }
}
