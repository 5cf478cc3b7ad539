//! Starts a worker for one document, and trusts nothing about it.

mod child;
mod confine;
mod wire;

use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::Ordering;
use std::time::Duration;

use rustix::process::Signal;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use tokio::sync::Semaphore;

pub use self::child::run_if_worker;
use self::wire::{FLAG, MAX_REPLY, Reply, Request};
pub(crate) use self::wire::{Fault, MAX_TEXT};
use crate::{Document, Error, Kind, Page, invisible};

/// The largest document that is handed to a worker.
const MAX_INPUT: usize = 256 << 20;
/// Text up to this size takes less time to read than to hand to another thread.
const SMALL: usize = 4 << 10;

/// Each worker may take much memory, so more documents wait their turn.
static TURNS: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(4 * std::thread::available_parallelism().map_or(1, usize::from)));

#[derive(Clone, Debug, Default)]
pub struct Worker {
    /// An executable whose `main` calls [`run_if_worker`]. `None` is this one.
    pub program: Option<PathBuf>,
}

impl Worker {
    /// The text of a document. Its process is killed after `time`, or when this future is dropped.
    pub async fn read(&self, document: Document, time: Duration) -> Result<Page, Error> {
        let reading = async {
            match document.kind() {
                Kind::Binary => Err(Error::Unreadable("it is not text, HTML or PDF".into())),
                _ if document.bytes.len() > MAX_INPUT => Err(Error::TooLarge),
                Kind::Text => {
                    let size = document.bytes.len();
                    compute(size, move || visible(&document.source(), "")).await
                }
                Kind::Html | Kind::Pdf => {
                    let reply = self.ask(&document, time).await?;
                    compute(reply.len(), move || match postcard::from_bytes::<Reply>(&reply) {
                        Ok(Ok((text, hidden))) => Ok(visible(text, hidden)),
                        Ok(Err(fault)) => Err(fault.into()),
                        Err(_) => Err(Error::Unavailable("the program did not answer as a worker".into())),
                    })
                    .await?
                }
            }
        };
        tokio::time::timeout(time, reading).await.unwrap_or(Err(Error::TooSlow))
    }

    async fn ask(&self, document: &Document, time: Duration) -> Result<Vec<u8>, Error> {
        let _turn = TURNS.acquire().await;
        let unavailable = |error: std::io::Error| Error::Unavailable(error.to_string());
        let request = Request { content_type: document.content_type.as_deref(), url: &document.url };
        let header = postcard::to_stdvec(&request).map_err(|error| Error::Unavailable(error.to_string()))?;
        let mut child =
            Command::new(self.program.clone().map_or_else(this_program, Ok).map_err(unavailable)?)
                .args([FLAG, &time.as_secs().saturating_add(1).to_string()])
                .env_clear()
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .kill_on_drop(true)
                .spawn()
                .map_err(unavailable)?;
        let (Some(mut input), Some(output), Some(errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(Error::Unavailable("the worker has no pipes".into()));
        };
        let send = async move {
            // If the worker stops reading, its reply or its status says why.
            let _ = input.write_all(&header).await;
            let _ = input.write_all(&document.bytes).await;
            Ok(())
        };
        let ((), reply, complaint) =
            tokio::try_join!(send, collect(output, MAX_REPLY), collect(errors, 1 << 20))?;
        let status = child.wait().await.map_err(unavailable)?;
        if status.success() { Ok(reply) } else { Err(cause_of_death(status, &complaint)) }
    }
}

fn this_program() -> std::io::Result<PathBuf> {
    if !child::CAN_WORK.load(Ordering::Relaxed) {
        return Err(std::io::Error::other("this program's `main` does not call `exeat::run_if_worker`"));
    }
    // On Linux this name stays good when the file is replaced by an upgrade.
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

async fn collect(pipe: impl AsyncRead + Unpin, limit: usize) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    match pipe.take(limit as u64 + 1).read_to_end(&mut bytes).await {
        Ok(length) if length > limit => Err(Error::TooLarge),
        Ok(_) => Ok(bytes),
        Err(error) => Err(Error::Unavailable(error.to_string())),
    }
}

/// The complaint is never passed on, since a panic's message may quote the document.
fn cause_of_death(status: ExitStatus, complaint: &[u8]) -> Error {
    match (status.signal(), status.code()) {
        // Stable Rust has no other way to tell this abort from the rest.
        _ if complaint.starts_with(b"memory allocation of") => Error::TooLarge,
        (Some(signal), _) if signal == Signal::XCPU.as_raw() => Error::TooSlow,
        (Some(_), _) | (_, Some(wire::PANICKED)) => Error::Unreadable("its parser crashed".into()),
        (_, Some(wire::UNCONFINED)) => Error::Unavailable("this system cannot confine the worker".into()),
        _ => Error::Unavailable(format!("the worker ended with {status}")),
    }
}

/// Keeps long work off the runtime's own threads.
async fn compute<T: Send + 'static>(
    size: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Error> {
    if size <= SMALL {
        return Ok(work());
    }
    tokio::task::spawn_blocking(work).await.map_err(|_| Error::Unreadable("its decoder crashed".into()))
}

/// Every page ends here, whatever its kind.
fn visible(text: &str, left_out: &str) -> Page {
    let mut spelt = String::new();
    let text = invisible::strip(text, &mut spelt).into_owned();
    let hidden = invisible::strip(left_out, &mut spelt).into_owned() + &spelt;
    Page { text, hidden }
}
