//! Bounded waits that say what they were waiting for.

use std::time::Duration;

/// Generous, because tests share their cores with each other.
const PATIENCE: Duration = Duration::from_secs(20);

/// Awaits `future`, and panics if that takes long.
pub async fn soon<T>(what: &str, future: impl IntoFuture<Output = T>) -> T {
    let result = tokio::time::timeout(PATIENCE, future).await;
    result.unwrap_or_else(|_| panic!("waited {PATIENCE:?} for {what}"))
}

/// Polls until `condition` holds, and panics if that takes long.
pub async fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    soon(what, async {
        while !condition() {
            pause().await;
        }
    })
    .await;
}

pub(crate) async fn pause() {
    tokio::time::sleep(Duration::from_millis(10)).await;
}
