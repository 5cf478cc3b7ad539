//! CONNECT. It opens nothing upstream: the gate itself answers inside, and decides each request there.

use std::sync::Arc;

use exeat_gate::{Address, Caller, Category, Denial, Reply};
use exeat_policy::{Host, Origin, Scheme, Target, UrlError};
use http::uri::PathAndQuery;
use http::{Request, Response, Uri};
use hyper::body::Incoming;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio_rustls::LazyConfigAcceptor;
use tokio_rustls::server::TlsStream;

use super::Server;
use super::answer::{self, Format};
use super::connection::{self, Protocol};
use super::raw_targets::Escaping;
use super::socket::Socket;

const TLS_HANDSHAKE: u8 = 0x16;

struct Tunnel {
    server: Arc<Server>,
    caller: Caller,
    origin: Origin,
}

/// Fails only for a host that no certificate could name.
pub fn open(server: Arc<Server>, caller: Caller, mut request: Request<Incoming>) -> Result<(), Denial> {
    let authority = request.uri().authority().ok_or(UrlError::Form);
    match authority.and_then(|authority| Origin::parse(Scheme::Https, authority.as_str())) {
        Ok(origin) => {
            tokio::spawn(run(Tunnel { server, caller, origin }, hyper::upgrade::on(&mut request)));
            Ok(())
        }
        Err(error) => Err(server.gate.refuse(caller.entrance, Some(caller.session), None, error.into())),
    }
}

async fn run(mut tunnel: Tunnel, upgrade: OnUpgrade) {
    let Some(mut socket) = take_socket(upgrade).await else { return };
    let activity = socket.activity.clone();
    let first_byte = tokio::select! {
        byte = socket.peek() => byte.ok().flatten(),
        () = activity.expired() => None,
        () = tunnel.server.gate.draining.cancelled() => None,
    };
    let Some(first_byte) = first_byte else { return };
    // Node tunnels plain HTTP too.
    if first_byte != TLS_HANDSHAKE {
        tunnel.origin.scheme = Scheme::Http;
    }
    let tunnel = Arc::new(tunnel);
    let handle = |request| tunnel.clone().exchange(request);
    let served = async {
        if tunnel.origin.scheme == Scheme::Http {
            return Box::pin(connection::serve(&tunnel.server, socket, &activity, Protocol::Http1, handle))
                .await;
        }
        let stream = tokio::select! {
            stream = Box::pin(tunnel.handshake(socket)) => stream?,
            () = activity.expired() => return Ok(()),
            () = tunnel.server.gate.draining.cancelled() => return Ok(()),
        };
        let protocol =
            if stream.get_ref().1.alpn_protocol() == Some(b"h2") { Protocol::Http2 } else { Protocol::Http1 };
        connection::serve(&tunnel.server, stream, &activity, protocol, handle).await
    };
    if let Err(denial) = served.await {
        let target = Target::new(tunnel.origin.clone(), PathAndQuery::from_static("/")).ok();
        tunnel.server.gate.refuse(
            tunnel.caller.entrance,
            Some(tunnel.caller.session.clone()),
            target,
            denial,
        );
    }
}

async fn take_socket(upgrade: OnUpgrade) -> Option<Socket> {
    let parts = upgrade.await.ok()?.downcast::<TokioIo<Escaping<Socket>>>().ok()?;
    let Escaping { stream: mut socket, escaped, .. } = parts.io.into_inner();
    socket.put_back(&[parts.read_buf, escaped].concat());
    Some(socket)
}

impl Tunnel {
    async fn handshake(&self, socket: Socket) -> Result<Box<TlsStream<Socket>>, Denial> {
        let failed = |error: std::io::Error| Denial {
            fix: Some("see that the client trusts ca.pem from the state folder".into()),
            ..Denial::new(Category::InvalidRequest, format!("the client's TLS handshake failed: {error}"))
        };
        let hello = LazyConfigAcceptor::new(Default::default(), socket).await.map_err(failed)?;
        if hello
            .client_hello()
            .server_name()
            .is_some_and(|name| name.parse::<Host>().as_ref() != Ok(&self.origin.host))
        {
            return Err(Denial::new(
                Category::InvalidRequest,
                "the TLS hello names another host than CONNECT did",
            ));
        }
        let config = self.server.authority.config_for(&self.origin.host);
        let config = config.map_err(|error| {
            Denial::new(Category::Unavailable, format!("no certificate could be made: {error}"))
        })?;
        hello.into_stream(config).await.map(Box::new).map_err(failed)
    }

    async fn exchange(self: Arc<Self>, request: Request<Incoming>) -> Response<Reply> {
        let format = Format::for_request(&request);
        let address = Address::Url(self.target(request.uri()));
        self.server
            .gate
            .exchange(&self.caller, address, request)
            .await
            .unwrap_or_else(|denial| answer::denial(&denial, format))
    }

    /// HTTP/2 always names the origin again, and HTTP/1.1 may.
    fn target(&self, uri: &Uri) -> Result<Target, UrlError> {
        if uri.authority().is_none() {
            return Target::new(self.origin.clone(), uri.path_and_query().cloned().ok_or(UrlError::Form)?);
        }
        Some(Target::try_from(uri)?)
            .filter(|target| *target.origin() == self.origin)
            .ok_or(UrlError::OtherOrigin)
    }
}
