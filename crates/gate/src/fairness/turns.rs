//! Sharing out the processor. However many requests a session has, another waits for only a few of them.

use std::io;
use std::num::NonZero;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};
use std::thread::available_parallelism;
use std::time::{Duration, Instant};

use tokio::sync::{Mutex, Semaphore};
use tokio::task::{spawn_blocking, yield_now};

use crate::runtime::{LARGE, on_own_thread};

/// Work that takes longer on the event loop makes the session's next wait for its turn.
const BRIEF: Duration = Duration::from_micros(250);

/// For each session. On few cores there are still enough that two long uploads do not hold up its third.
static THREADS: LazyLock<usize> = LazyLock::new(|| available_parallelism().map_or(1, NonZero::get).max(3));

/// For each session, and apart from its other threads, so that no body waits to be read while one is inspected.
const DISK_THREADS: usize = 2;

pub(crate) struct Turns {
    threads: Arc<Semaphore>,
    disk_threads: Arc<Semaphore>,
    was_slow: AtomicBool,
    queue: Mutex<()>,
}

impl Default for Turns {
    fn default() -> Self {
        Self {
            threads: Semaphore::new(*THREADS).into(),
            disk_threads: Semaphore::new(DISK_THREADS).into(),
            was_slow: false.into(),
            queue: Mutex::default(),
        }
    }
}

impl Turns {
    /// Of all in the session that wait here, one goes on each time round the event loop.
    pub(super) async fn wait(&self) {
        let _first = self.queue.lock().await;
        yield_now().await;
    }

    /// On this thread. After slow work, it waits for the session's turn.
    pub async fn here<T>(&self, work: impl FnOnce() -> T) -> T {
        if self.was_slow.load(Relaxed) {
            Box::pin(self.wait()).await;
        }
        let (start, done) = (Instant::now(), work());
        self.was_slow.store(start.elapsed() > BRIEF, Relaxed);
        done
    }

    /// For work that reads `length` bytes [`without_stalling`](crate::without_stalling).
    pub async fn reading<T>(&self, length: u64, work: impl FnOnce() -> T) -> T {
        let _thread = match length > LARGE as u64 {
            true => Box::pin(self.threads.acquire()).await.ok(),
            false => None,
        };
        self.here(work).await
    }

    /// On a thread of its own, which counts until it ends, even if the client has gone. `None` if it died.
    pub async fn apart<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
        let thread = Box::pin(self.threads.clone().acquire_owned()).await.ok()?;
        spawn_blocking(move || (work(), thread).0).await.ok()
    }

    /// The same for a piece of a file. The event loop goes round before each, so that the work on the pieces
    /// of many bodies cannot keep it from hearing other sessions.
    pub async fn at_disk<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let thread = self.disk_threads.clone().acquire_owned().await.map_err(io::Error::other)?;
        yield_now().await;
        on_own_thread(move || (work(), thread).0).await
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;

    use tokio::task::JoinSet;

    use super::*;

    #[tokio::test]
    async fn a_session_that_has_all_its_threads_gets_no_more_by_hanging_up() {
        let (turns, begun) = (Arc::<Turns>::default(), Arc::<AtomicUsize>::default());
        let lock = Arc::new(Mutex::new(()));
        let locked = lock.lock().await;
        for _ in 0..*THREADS * 3 {
            let (begun, lock) = (begun.clone(), lock.clone());
            let work = turns.apart(move || (begun.fetch_add(1, Relaxed), drop(lock.blocking_lock())));
            assert!(tokio::time::timeout(Duration::from_millis(1), work).await.is_err());
        }
        assert_eq!(Turns::default().apart(|| "another's").await, Some("another's"));
        assert!(begun.load(Relaxed) <= *THREADS);
        drop(locked);
        assert_eq!(turns.apart(|| "its own").await, Some("its own"));
    }

    #[tokio::test]
    async fn slow_work_of_one_session_does_not_all_come_before_anothers() {
        let (turns, done) = (Arc::<Turns>::default(), Arc::<AtomicUsize>::default());
        let slow = |_| {
            let (turns, done) = (turns.clone(), done.clone());
            async move { turns.here(|| (std::thread::sleep(BRIEF * 2), done.fetch_add(1, Relaxed))).await }
        };
        let all: JoinSet<_> = (0..30).map(slow).collect();
        let before_it = tokio::spawn(async move { Turns::default().here(|| done.load(Relaxed)).await });
        assert_eq!(before_it.await.unwrap(), 1);
        assert_eq!(all.join_all().await.len(), 30);
    }
}
