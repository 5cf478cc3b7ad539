//! One run of one workload on one proxy.

use std::collections::VecDeque;
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use exeat_lab::{Connection, Signal};
use rustix::process::{Pid, kill_process};

use crate::load::{Bounds, Load};
use crate::origin::Origin;
use crate::proxy::Proxy;
use crate::report::median;
use crate::row::{CONNECTIONS, CROWD, Exchange, Host, Measure};
use crate::{Options, SLACK, streams, usage};

const IDLE_CONNECTIONS: usize = 5000;
const STREAMS_A_CONNECTION: usize = 8;
pub const WARM_UP: Bounds = Bounds { requests: 500, time: Duration::from_millis(200) };
/// More than any proxy manages in a second on one core. It bounds a run in count as well as time.
const MOST_PER_SECOND: f64 = 400_000.0;

/// The figure for the table, in the row's unit.
pub async fn run(load: Load, proxy: &Proxy, origin: &Origin, options: &Options) -> Result<f64> {
    let (workload, load) = (load.workload, Arc::new(load));
    let requests = (options.seconds.as_secs_f64() * MOST_PER_SECOND) as u64;
    let bounds = Bounds { requests, time: options.seconds };
    let meter = Meter { proxy, options, load: &load, bounds };
    match workload.measure {
        Measure::Kept(count) if workload.exchange == Exchange::Event => {
            let server = origin.streams.as_ref().context("no origin of streams")?;
            meter.warm_micros(streams::open_events(server, &load, count).await?, streams::event).await
        }
        Measure::Kept(count) if workload.exchange == Exchange::Message => {
            meter.warm_micros(streams::open_sockets(&load, count).await?, streams::echo).await
        }
        Measure::Kept(CONNECTIONS) => meter.warm_micros(open(&load, CONNECTIONS).await?, kept).await,
        Measure::Kept(count) => meter.warm_micros(hold(&load, count).await?, in_turn).await,
        Measure::Fresh if workload.host == Host::Sites => {
            let once_each = Bounds { requests: CROWD as u64, ..bounds };
            Ok(meter.cpu_per_request(load.repeat(vec![(); CONNECTIONS], once_each, fresh)).await? * 1e6)
        }
        Measure::Fresh => meter.warm_micros(vec![(); CONNECTIONS], fresh).await,
        Measure::Transfer => {
            let connections = open(&load, 1).await?;
            Ok(load.length()? as f64
                / 1e6
                / meter.cpu_per_request(load.repeat(connections, bounds, kept)).await?)
        }
        Measure::Rate => {
            let (connections, _) = load.repeat(open(&load, CONNECTIONS).await?, WARM_UP, kept).await?;
            let rate = async {
                let start = Instant::now();
                let (_still_open, requests) = load.repeat(connections, bounds, kept).await?;
                Ok(requests as f64 / start.elapsed().as_secs_f64())
            };
            meter.profiled(rate).await
        }
        Measure::Latency => {
            let direct = Arc::new(Load::direct(workload, proxy, origin)?);
            let floor = latency(&direct, Bounds { time: bounds.time / 4, ..bounds }).await?;
            let bounds = Bounds { time: bounds.time * 3 / 4, ..bounds };
            Ok(meter.profiled(latency(&load, bounds)).await? - floor)
        }
        Measure::Idle => meter.profiled(idle(&load, proxy)).await,
    }
}

/// Over HTTP/2, several of them share each connection.
pub async fn open(load: &Load, count: usize) -> Result<Vec<Connection>> {
    let mut connections: Vec<Connection> = Vec::new();
    for number in 0..count {
        let last = connections.last().filter(|_| number % STREAMS_A_CONNECTION != 0);
        connections.push(match last.and_then(Connection::share) {
            Some(shared) => shared,
            None => load.connect().await?,
        });
    }
    Ok(connections)
}

/// Connections that have each made one request, dealt out among the workers.
async fn hold(load: &Arc<Load>, count: usize) -> Result<Vec<VecDeque<Connection>>> {
    async fn add(load: Arc<Load>, mut held: VecDeque<Connection>) -> Result<VecDeque<Connection>> {
        held.push_back(kept(load.clone(), load.connect().await?).await?);
        Ok(held)
    }

    let workers = (0..CONNECTIONS).map(|_| VecDeque::new()).collect();
    let (held, opened) = load.repeat(workers, Bounds { requests: count as u64, time: SLACK }, add).await?;
    ensure!(opened == count as u64, "only {opened} connections opened in time");
    Ok(held)
}

async fn in_turn(load: Arc<Load>, mut held: VecDeque<Connection>) -> Result<VecDeque<Connection>> {
    // Squid drops one or two now and then, and pays for their replacements.
    let connection = match held.pop_front().filter(|connection| !connection.is_closed()) {
        Some(connection) => connection,
        None => load.connect().await?,
    };
    held.push_back(kept(load, connection).await?);
    Ok(held)
}

pub async fn kept(load: Arc<Load>, mut connection: Connection) -> Result<Connection> {
    load.exchange(&mut connection).await?;
    Ok(connection)
}

async fn fresh(load: Arc<Load>, (): ()) -> Result<()> {
    load.exchange(&mut load.connect().await?).await
}

/// The median time of a request on one connection, in microseconds.
pub async fn latency(load: &Arc<Load>, bounds: Bounds) -> Result<f64> {
    async fn timed(load: Arc<Load>, (connection, mut times): Timed) -> Result<Timed> {
        let start = Instant::now();
        let connection = kept(load, connection).await?;
        times.push(start.elapsed().as_secs_f64() * 1e6);
        Ok((connection, times))
    }
    type Timed = (Connection, Vec<f64>);

    let (workers, _) = load.repeat(vec![(load.connect().await?, Vec::new())], bounds, timed).await?;
    median(workers.into_iter().flat_map(|(_, times)| times).collect()).context("no request finished")
}

/// The proxy's memory in MiB, while it holds connections that have each made one request.
async fn idle(load: &Arc<Load>, proxy: &Proxy) -> Result<f64> {
    let held = hold(load, IDLE_CONNECTIONS).await?;
    tokio::time::sleep(Duration::from_millis(300)).await;
    let memory = usage::memory(proxy.pid())?;
    let open = held.iter().flatten().filter(|connection| !connection.is_closed()).count();
    // Squid drops one or two now and then, which changes nothing.
    ensure!(open >= IDLE_CONNECTIONS * 99 / 100, "only {open} connections stayed open");
    Ok(memory as f64 / f64::from(1 << 20))
}

/// Watches a proxy during the measured part of a run.
struct Meter<'a> {
    proxy: &'a Proxy,
    options: &'a Options,
    load: &'a Arc<Load>,
    bounds: Bounds,
}

impl Meter<'_> {
    /// CPU for each step after a warm-up, in microseconds.
    async fn warm_micros<W, F>(&self, workers: Vec<W>, step: fn(Arc<Load>, W) -> F) -> Result<f64>
    where
        W: Send + 'static,
        F: Future<Output = Result<W>> + Send + 'static,
    {
        let (workers, _) = self.load.repeat(workers, WARM_UP, step).await?;
        Ok(self.cpu_per_request(self.load.repeat(workers, self.bounds, step)).await? * 1e6)
    }

    /// In seconds.
    async fn cpu_per_request<T>(&self, work: impl Future<Output = Result<(T, u64)>>) -> Result<f64> {
        let before = usage::cpu(self.proxy.pid())?;
        let (_still_open, requests) = self.profiled(work).await?;
        let spent = usage::cpu(self.proxy.pid())?.saturating_sub(before);
        ensure!(requests > 0 && !spent.is_zero(), "the run was too short to measure");
        Ok(spent.as_secs_f64() / requests as f64)
    }

    async fn profiled<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let Some(file) = &self.options.perf else { return work.await };
        let mut perf = std::process::Command::new("perf")
            .args(["record", "--quiet", "--pid", &self.proxy.pid().to_string(), "--output"])
            .arg(file)
            .stdin(Stdio::null())
            .spawn()
            .context("--perf needs `perf`")?;
        // It would miss a thread that started while it was attaching.
        tokio::time::sleep(Duration::from_secs(1)).await;
        let result = work.await;
        kill_process(Pid::from_child(&perf), Signal::INT)?;
        perf.wait()?;
        result
    }
}
