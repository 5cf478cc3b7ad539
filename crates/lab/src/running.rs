//! A program that the test talks to while it runs.

use std::io::{Read, Write};
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};

use crate::{Output, Program, eventually};

/// Dropping it kills the process.
#[must_use]
pub struct Running {
    name: String,
    child: Child,
    stdout: Collected,
    stderr: Collected,
    /// How much of the standard output [`line`](Self::line) has returned.
    taken: usize,
}

impl Program {
    /// Starts it with a pipe for each standard stream.
    pub fn spawn(self) -> Running {
        let mut command = self.into_command();
        let name = command.get_program().display().to_string();
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = child.unwrap_or_else(|error| panic!("cannot run {name}: {error}"));
        let stdout = Collected::from(child.stdout.take().unwrap());
        let stderr = Collected::from(child.stderr.take().unwrap());
        Running { name, child, stdout, stderr, taken: 0 }
    }
}

impl Running {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.pid().cast_signed()).unwrap(), signal).unwrap();
    }

    /// Writes a line to its standard input.
    pub fn send(&mut self, line: &str) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    /// The next line of its standard output, without the line end.
    pub async fn line(&mut self) -> String {
        let length = || self.stdout.bytes.lock()[self.taken..].iter().position(|&byte| byte == b'\n');
        eventually("a line of output", || length().is_some() || self.stdout.reader.is_finished()).await;
        let length = length().unwrap_or_else(|| panic!("{} printed no more\n{}", self.name, self.stderr()));
        let line = String::from_utf8_lossy(&self.stdout.bytes.lock()[self.taken..][..length]).into_owned();
        self.taken += length + 1;
        line
    }

    /// What it has printed there so far.
    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.stderr.bytes.lock()).into_owned()
    }

    /// Closes its input, and waits for it and its output to end. Lines already taken are left out.
    pub async fn finish(mut self) -> Output {
        self.child.stdin = None;
        eventually("the program to exit", || !self.is_running()).await;
        let ended = || self.stdout.reader.is_finished() && self.stderr.reader.is_finished();
        eventually("its output to end", ended).await;
        let (status, stdout) = (self.child.wait().unwrap(), self.stdout.bytes.lock().split_off(self.taken));
        Output { name: self.name.clone(), status, stdout, stderr: self.stderr() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

struct Collected {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Collected {
    fn from(mut pipe: impl Read + Send + 'static) -> Self {
        let bytes = Arc::<Mutex<Vec<u8>>>::default();
        let kept = bytes.clone();
        let reader = thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(length @ 1..) = pipe.read(&mut buffer) {
                kept.lock().extend(&buffer[..length]);
            }
        });
        Self { bytes, reader }
    }
}
