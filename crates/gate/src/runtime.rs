//! Long work in the middle of a task.

use std::io;

use tokio::runtime::{Handle, RuntimeFlavor};

/// A longer message is not read on a thread that others wait for.
pub(crate) const LARGE: usize = 256 << 10;

/// Hands this thread's other tasks to another while it reads a large message.
pub(crate) fn without_stalling<T>(length: usize, work: impl FnOnce() -> T) -> T {
    let has_others =
        || Handle::try_current().is_ok_and(|it| it.runtime_flavor() == RuntimeFlavor::MultiThread);
    if length > LARGE && has_others() { tokio::task::block_in_place(work) } else { work() }
}

/// For work that waits for a disk or a database. If its thread dies, that is an error like its others.
pub(crate) async fn on_own_thread<T: Send + 'static, E: From<io::Error> + Send + 'static>(
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<T, E> {
    tokio::task::spawn_blocking(work).await.map_err(io::Error::from)?
}
