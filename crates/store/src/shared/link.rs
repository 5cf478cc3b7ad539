//! The connection to the server. A thread of its own keeps it up, so it outlives any caller's runtime.
//!
//! No call waits longer than the timeout, and none waits at all while the server is known to be away.
//! A call whose answer was lost is never sent again.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::{Arc, LazyLock, OnceLock, mpsc};
use std::task::{Context, Poll, Wake};
use std::thread;
use std::time::Duration;

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::{FromRedisValue, InfoDict, RedisResult, ToRedisArgs, cmd};
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::dial::{Endpoint, Line, evicts};
use super::witness::Witness;
use crate::Error;

const BEAT: Duration = Duration::from_millis(500);
const REDIAL: Duration = Duration::from_millis(200);

/// With `appendfsync everysec`, a write is on the disk within two seconds.
const SYNC_TIME: Duration = Duration::from_secs(3);

pub(super) struct Script {
    source: &'static str,
    name: String,
}

/// What a request runs.
pub(super) static TURN: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("turn.lua")));

/// All else.
static OPERATIONS: LazyLock<Script> = LazyLock::new(|| {
    Script::new(concat!(
        include_str!("common.lua"),
        include_str!("holds.lua"),
        include_str!("roster.lua"),
        include_str!("history.lua"),
        include_str!("lists.lua"),
        "return ops[ARGV[1]](unpack(ARGV, 2, math.min(#ARGV, 16)))"
    ))
});

impl Script {
    fn new(source: &'static str) -> Self {
        Self { source, name: const_hex::encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, source.as_bytes())) }
    }

    /// `args` start with the number of keys.
    pub async fn run<T: FromRedisValue>(
        &self,
        connection: &mut MultiplexedConnection,
        args: impl ToRedisArgs,
    ) -> RedisResult<T> {
        match cmd("EVALSHA").arg(&self.name).arg(&args).query_async(connection).await {
            // Nothing has run, so this is no second try.
            Err(error) if error.code() == Some("NOSCRIPT") => {
                cmd("EVAL").arg(self.source).arg(&args).query_async(connection).await
            }
            answer => answer,
        }
    }
}

pub(super) struct Link {
    pub endpoint: Endpoint,
    /// The start of every key.
    pub prefix: String,
    line: Mutex<Result<Line, String>>,
    /// Why a server that answers is of no use, such as being out of memory.
    refusal: Mutex<Option<String>>,
    pub addresses: Mutex<Vec<SocketAddr>>,
    /// Names the key that this gate seals with.
    pub claim: OnceLock<String>,
    pub witness: Arc<Witness>,
    runtime: Handle,
}

impl Link {
    /// Returns once it is connected. The thread ends when the sender is dropped.
    pub fn start(
        endpoint: Endpoint,
        prefix: String,
        witness: Witness,
    ) -> Result<(Arc<Self>, oneshot::Sender<()>), Error> {
        let ((stop, stopped), (report, reported)) = (oneshot::channel(), mpsc::channel());
        thread::Builder::new().name("store".into()).spawn(move || {
            let runtime = match Builder::new_current_thread().max_blocking_threads(3).enable_all().build() {
                Ok(runtime) => runtime,
                Err(error) => return drop(report.send(Err(error.into()))),
            };
            let link = Arc::new(Self {
                endpoint,
                prefix,
                line: Err(String::new()).into(),
                refusal: Mutex::default(),
                addresses: Mutex::default(),
                claim: OnceLock::new(),
                witness: witness.into(),
                runtime: runtime.handle().clone(),
            });
            runtime.block_on(async {
                tokio::select! {
                    () = link.keep_up(report) => {}
                    () = link.keep_witness() => {}
                    _ = stopped => {}
                }
            });
            runtime.shutdown_background();
        })?;
        Ok((reported.recv().map_err(std::io::Error::other)??, stop))
    }

    async fn keep_up(self: &Arc<Self>, report: mpsc::Sender<Result<Arc<Self>, Error>>) {
        let mut report = Some(report);
        loop {
            let why = match self.dial().await {
                Ok((line, mut driver)) => {
                    *self.line.lock() = Ok(line.clone());
                    report.take().map(|report| report.send(Ok(self.clone())));
                    tokio::select! {
                        _ = &mut driver.0 => "it closed the connection".into(),
                        why = self.beat(line) => why,
                    }
                }
                Err(why) => why,
            };
            report.take().map(|report| report.send(Err(self.failed(&why))));
            *self.line.lock() = Err(why);
            sleep(REDIAL).await;
        }
    }

    /// Also while the server is away, which is when it matters.
    async fn keep_witness(&self) {
        loop {
            sleep(BEAT).await;
            let witness = self.witness.clone();
            let _ = tokio::task::spawn_blocking(move || witness.save()).await;
        }
    }

    /// Returns when the connection is of no more use.
    async fn beat(&self, mut line: Line) -> String {
        loop {
            sleep(BEAT).await;
            let claim = self.claim.get().map_or("", String::as_str);
            let beat = self.operate::<()>(&mut line.connection, "beat", (claim, true));
            match timeout(self.endpoint.timeout, beat).await {
                Ok(Ok(())) => *self.refusal.lock() = None,
                // After a failover, its name leads to another server.
                Ok(Err(error)) if error.code().is_none_or(|code| code == "READONLY") => {
                    return error.to_string();
                }
                Ok(Err(error)) => *self.refusal.lock() = Some(error.to_string()),
                Err(_) => return self.too_slow(),
            }
            let mut memory = cmd("INFO");
            let memory =
                self.in_time(memory.arg("memory").query_async::<InfoDict>(&mut line.connection)).await;
            if let Some(why) = memory.ok().and_then(|info| evicts(|name| info.get(name).unwrap_or_default()))
            {
                return why.into();
            }
        }
    }

    pub fn trouble(&self) -> Option<Error> {
        let why = self.line.lock().as_ref().err().cloned().or_else(|| self.refusal.lock().clone());
        why.map(|why| self.failed(why))
    }

    pub fn line(&self) -> Result<Line, Error> {
        self.line.lock().clone().map_err(|why| self.failed(why))
    }

    pub async fn operate<T: FromRedisValue>(
        &self,
        connection: &mut MultiplexedConnection,
        operation: &str,
        args: impl ToRedisArgs,
    ) -> RedisResult<T> {
        OPERATIONS.run(connection, (1, &self.prefix, operation, args)).await
    }

    /// `operation` is a function of `ops` in the Lua files.
    pub async fn call<T: FromRedisValue>(&self, operation: &str, args: impl ToRedisArgs) -> Result<T, Error> {
        self.in_time(self.operate(&mut self.line()?.connection, operation, args)).await
    }

    /// Also waits until this and all before it is at the server's replicas, and on its disk if it can tell.
    pub async fn call_durably<T: FromRedisValue>(
        &self,
        operation: &str,
        args: impl ToRedisArgs,
    ) -> Result<T, Error> {
        self.line()?;
        // A wait holds up its connection, and counts only from that connection's last write.
        let (line, _driver) = self.dial().await.map_err(|why| self.failed(why))?;
        let Line { mut connection, can_wait_for_disk, replicas, .. } = line;
        let value = self.in_time(self.operate(&mut connection, operation, args)).await?;
        // A server that is out of memory refuses this, and still takes a revocation.
        let _ = self.in_time(self.operate::<()>(&mut connection, "beat", ("", true))).await;
        let mut waits = redis::pipe();
        if can_wait_for_disk {
            waits.cmd("WAITAOF").arg((1, 0, 0));
        }
        if replicas > 0 {
            waits.cmd("WAIT").arg((replicas, 0));
        }
        if waits.is_empty() {
            return Ok(value);
        }
        match timeout(SYNC_TIME + self.endpoint.timeout, waits.exec_async(&mut connection)).await {
            Ok(kept) => kept.map(|()| value).map_err(|error| self.failed(error)),
            Err(_) => {
                Err(self.failed("it took a change, but has not confirmed that its disk and replicas have it"))
            }
        }
    }

    pub async fn in_time<T>(&self, call: impl Future<Output = RedisResult<T>>) -> Result<T, Error> {
        let answer = timeout(self.endpoint.timeout, call).await.map_err(|_| self.failed(self.too_slow()))?;
        answer.map_err(|error| self.failed(error))
    }

    pub fn too_slow(&self) -> String {
        format!("it did not answer within {:?}", self.endpoint.timeout)
    }

    pub fn failed(&self, why: impl ToString) -> Error {
        Error::Shared {
            server: format!("{}:{}", self.endpoint.host, self.endpoint.port),
            why: why.to_string(),
        }
    }

    /// Tokio's own refuses to run inside another runtime, where a gate starts.
    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        struct Unpark(thread::Thread);
        impl Wake for Unpark {
            fn wake(self: Arc<Self>) {
                self.0.unpark();
            }
        }
        let (_inside, waker) = (self.runtime.enter(), Arc::new(Unpark(thread::current())).into());
        let mut work = pin!(tokio::task::unconstrained(work));
        loop {
            match work.as_mut().poll(&mut Context::from_waker(&waker)) {
                Poll::Ready(value) => return value,
                Poll::Pending => thread::park(),
            }
        }
    }
}
