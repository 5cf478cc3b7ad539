//! Whether anyone still waits for a request. hyper stops watching an HTTP/1.1 connection for its end
//! once the client has sent a byte past the request, and so would not drop it.

use std::sync::Arc;

use crate::{Denial, LiveSession};

pub trait Client: Send + Sync {
    fn has_hung_up(&self) -> bool;

    /// The request under way is this session's. Fails if that has its share of connections already.
    fn calls_as(&self, session: &Arc<LiveSession>) -> Result<(), Denial>;
}

tokio::task_local! {
    /// Set once for a connection, so that a request which does not wait has nothing to carry.
    static CLIENT: Arc<dyn Client>;
}

/// For a connection whose requests are answered on its own task.
pub fn serving<F: Future>(client: Arc<dyn Client>, connection: F) -> impl Future<Output = F::Output> {
    CLIENT.scope(client, connection)
}

/// Tells the connection whose request it carries, so that it can be cut when that session ends.
pub fn note_caller(session: &Arc<LiveSession>) -> Result<(), Denial> {
    if session.ending().is_some() {
        return Ok(());
    }
    CLIENT.try_with(|client| client.calls_as(session)).unwrap_or(Ok(()))
}

pub(super) fn has_hung_up() -> bool {
    CLIENT.try_with(|client| client.has_hung_up()).unwrap_or(false)
}
