//! Refusing a request by its head. Most clients send a whole body before they read, so it is passed over.

use std::sync::LazyLock;

use exeat_gate::{Denial, Share, discard};
use http::{Request, header};
use hyper::body::Incoming;

/// Most have no session, so together they get the turns of one.
static REFUSED: LazyLock<Share> = LazyLock::new(Share::default);

pub fn refuse(request: Request<Incoming>, denial: Denial) -> Denial {
    // Reading would tell a client that waits for leave to send it.
    if !request.headers().contains_key(header::EXPECT) {
        discard(request.into_body(), &REFUSED);
    }
    denial
}

/// Hands the request back if its head has passed.
pub fn unless_refused<T>(
    by_head: Result<T, Denial>,
    request: Request<Incoming>,
) -> Result<(T, Request<Incoming>), Denial> {
    match by_head {
        Ok(found) => Ok((found, request)),
        Err(denial) => Err(refuse(request, denial)),
    }
}
