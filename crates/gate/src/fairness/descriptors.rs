//! How the limit on descriptors is divided, in twentieths. The last is for the record, the store and DNS.

use std::sync::LazyLock;

use rustix::process::{Resource, getrlimit};

/// To clients, and as many again to origins.
pub fn affordable_connections() -> usize {
    twentieths(8)
}

pub(crate) fn for_kept_connections() -> usize {
    twentieths(2)
}

pub(super) fn for_bodies() -> usize {
    twentieths(1)
}

fn twentieths(count: usize) -> usize {
    static LIMIT: LazyLock<usize> =
        LazyLock::new(|| getrlimit(Resource::Nofile).current.map_or(usize::MAX, |limit| limit as usize));
    LIMIT.saturating_mul(count) / 20
}
