//! A request that two servers could frame differently is refused, whichever way it comes.

use exeat_lab::*;
use tokio::net::TcpStream;

use crate::frames::*;
use crate::support::*;

const CHUNKS: &str = "2\r\n{}\r\n0\r\n\r\n";

/// What follows a request line and its first fields.
fn ambiguous_heads() -> Vec<String> {
    let with_chunks = [
        "Content-Length: 12\r\nTransfer-Encoding: chunked",
        "Transfer-Encoding: chunked\r\ncontent-length: 12",
        "Transfer-Encoding: chunked\r\nContent-Length: x",
        "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked",
        "Transfer-Encoding: identity\r\nTransfer-Encoding: chunked",
        "Transfer-Encoding: gzip, chunked",
        "Transfer-Encoding: chunked, identity",
        "Transfer-Encoding: ,chunked",
        "Transfer-Encoding: xchunked",
        "Transfer-Encoding: \x0bchunked",
        "Transfer-Encoding:",
        "Transfer-Encoding : chunked",
        "Transfer-Encoding:\r\n chunked",
        "A: b\nTransfer-Encoding: chunked",
        "A: b\rTransfer-Encoding: chunked",
    ];
    let sized = [
        "Content-Length: 2\r\nContent-Length: 0",
        "Content-Length: 2\r\nContent-Length: 2",
        "Content-Length: 2, 2",
        "Content-Length: +2",
        "Content-Length: -2",
        "Content-Length: 0x2",
        "Content-Length: 18446744073709551618",
        "Content-Length:",
        "Content-Length\t: 2",
        " Content-Length: 2",
        "Content-Length: 2\r\nA: b\0",
    ];
    let with_chunks = with_chunks.map(|fields| format!("{fields}\r\n\r\n{CHUNKS}"));
    let sized = sized.map(|fields| format!("{fields}\r\n\r\n{{}}"));
    [&with_chunks[..], &sized, &["Content-Length: 2\r\n\n{}".into()]].concat()
}

const ODD_CHUNKS: [&str; 9] = [
    "2\n{}\r\n0\r\n\r\n",
    "2\r\n{}\n0\r\n\r\n",
    "2\r\n{}xx0\r\n\r\n",
    "2;a\nb\r\n{}\r\n0\r\n\r\n",
    "0x2\r\n{}\r\n0\r\n\r\n",
    "+2\r\n{}\r\n0\r\n\r\n",
    " 2\r\n{}\r\n0\r\n\r\n",
    "10000000000000002\r\n{}\r\n0\r\n\r\n",
    "2\r\n{}\r\n0\r\nA: b\n\r\n",
];

#[derive(Clone, Copy, Debug)]
enum Way {
    Proxy,
    BaseUrl,
    Tunnel,
    PlainTunnel,
    OwnPath,
    Admin,
}

const WAYS: [Way; 6] = [Way::Proxy, Way::BaseUrl, Way::Tunnel, Way::PlainTunnel, Way::OwnPath, Way::Admin];

/// A connection, and the start of a request that is allowed on it.
#[expect(clippy::disallowed_methods, reason = "the test is the operator's client")]
async fn open(way: Way, gate: &Gate, client: &Client) -> (Stream, String) {
    let bearer = |token: &str| format!("Host: localhost\r\nAuthorization: Bearer {token}");
    let (stream, target, fields): (Stream, _, _) = match way {
        Way::Proxy => {
            let fields = format!("Proxy-Authorization: {}", client.authorization().unwrap());
            (Box::new(client.raw().await), format!("https://{API}/"), fields)
        }
        Way::BaseUrl => (Box::new(client.raw().await), "/to/api/".into(), bearer(client.token())),
        Way::Tunnel => (wire(client, API).await, "/".into(), format!("Host: {API}")),
        Way::PlainTunnel => {
            let stream = client.tunnel(&format!("{PLAIN}:80")).await.unwrap();
            (Box::new(stream), "/".into(), format!("Host: {PLAIN}"))
        }
        Way::OwnPath => (Box::new(client.raw().await), "/v1/scan".into(), bearer(client.token())),
        Way::Admin => {
            let stream = TcpStream::connect(gate.admin).await.unwrap();
            (Box::new(stream), "/v1/sessions".into(), bearer(&gate.admin_token()))
        }
    };
    (stream, format!("POST {target} HTTP/1.1\r\n{fields}\r\nContent-Type: application/json\r\n"))
}

const PLAIN: &str = "plain.example";

async fn start_with_origins(lab: &Lab) -> (Gate, Client, [Origin; 2]) {
    let origins = [lab.site(API), lab.origin(PRIVATE[0]).host(PLAIN).plain()]
        .map(|site| site.serve(async |_| text("ok")));
    let policy = format!(
        "agents: {{bot: {{integrations: [api, plain]}}}}\n\
         integrations: {{api: {{hosts: [{API}], credential: {{env: API_KEY}}}},\n  plain: {{hosts: ['http://{PLAIN}'], private_addresses: [{}]}}}}",
        PRIVATE[0]
    );
    let (gate, client) = start(lab.gate(EXEAT, &policy).env("API_KEY", key("key-"))).await;
    (gate, client, origins)
}

/// Of each answer until the connection closes.
async fn statuses(stream: &mut Stream) -> Vec<u16> {
    let answers = rest(stream).await;
    answers.split("HTTP/1.1 ").skip(1).map(|answer| answer.split_at(3).0.parse().unwrap()).collect()
}

fn arrived(origins: &[Origin]) -> usize {
    origins.iter().map(|origin| origin.requests().len()).sum()
}

#[test]
fn ambiguous_http1_ends_its_connection_and_reaches_nothing() {
    sealed(async |lab| {
        let (gate, client, origins) = start_with_origins(lab).await;
        let odd_chunks = ODD_CHUNKS.map(|chunks| format!("Transfer-Encoding: chunked\r\n\r\n{chunks}"));
        let cases = [ambiguous_heads(), odd_chunks.into()].concat();
        for (way, case) in WAYS.into_iter().flat_map(|way| cases.iter().map(move |case| (way, case))) {
            let (mut stream, start) = open(way, &gate, &client).await;
            send(&mut stream, format!("{start}{case}{start}Connection: close\r\n\r\n")).await;
            let statuses = statuses(&mut stream).await;
            assert!(matches!(statuses[..], [400 | 403]), "{statuses:?} by {way:?} for {case:?}");
        }
        assert!(origins.iter().all(|origin| origin.connections().is_empty()));
        let is_twice = |record: &serde_json::Value| record["reason"].to_string().contains("more than one");
        assert_eq!(gate.wait_for_record(is_twice).await["category"], "invalid_request");
    });
}

#[test]
fn a_body_is_never_taken_for_a_head_and_a_later_head_is_still_judged() {
    sealed(async |lab| {
        let (gate, client, origins) = start_with_origins(lab).await;
        let body = "\r\n\r\nPUT / HTTP/1.1\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n";
        for (way, size) in [(Way::Proxy, 1), (Way::BaseUrl, 7), (Way::Tunnel, 4096), (Way::PlainTunnel, 4096)]
        {
            let (mut stream, start) = open(way, &gate, &client).await;
            let (start, length) = (start.replace("application/json", "text/plain"), body.len());
            let requests = format!(
                "{start}Content-Length: {length}\r\n\r\n{body}\r\n\
                 {start}Transfer-Encoding: Chunked\r\n\r\n0{length:X};a=b\r\n{body}\r\n0\r\nA: b\r\n\r\n\
                 {start}Transfer-Encoding: chunked\r\nContent-Length: 0\r\n\r\n"
            );
            for piece in requests.as_bytes().chunks(size) {
                send(&mut stream, piece).await;
            }
            assert_eq!(statuses(&mut stream).await, [200, 200, 400], "{way:?}");
        }
        assert_eq!(arrived(&origins), 8);
        assert!(origins.iter().flat_map(Origin::requests).all(|request| request.text() == body));
    });
}

#[test]
fn the_rest_of_a_refused_upload_is_not_escaped_like_a_target() {
    sealed(async |lab| {
        canned(lab.site(WEB), OK);
        let (_gate, client) = start(gate(lab, "request_body: 10")).await;
        let (mut stream, body) = (wire(&client, WEB).await, "GET /?<> HTTP/1.1\r\n");
        send(&mut stream, format!("PUT / HTTP/1.1\r\nHost: {WEB}\r\nContent-Length: {}\r\n\r\n", body.len()))
            .await;
        assert!(head(&mut stream).await.starts_with("HTTP/1.1 403"));
        send(&mut stream, body).await;
        send(&mut stream, format!("GET / HTTP/1.1\r\nHost: {WEB}\r\nConnection: close\r\n\r\n")).await;
        assert_eq!(statuses(&mut stream).await, [200]);
    });
}

/// Whether a POST of `{}` gets a 200.
async fn passes_in_http2(client: &Client, path: &str, fields: Fields<'_>, trailers: Fields<'_>) -> bool {
    let mut frames =
        vec![post(1, path, fields), frame(DATA, if trailers.is_empty() { END_STREAM } else { 0 }, 1, b"{}")];
    frames.extend(
        (!trailers.is_empty()).then(|| frame(HEADERS, END_HEADERS | END_STREAM, 1, &block(trailers))),
    );
    passes(client, &frames).await
}

#[test]
fn http2_that_would_be_ambiguous_as_http1_reaches_nothing() {
    sealed(async |lab| {
        let (_gate, client, origins) = start_with_origins(lab).await;
        let heads: [Fields<'_>; 13] = [
            &[("content-length", "0")],
            &[("content-length", "1")],
            &[("content-length", "3")],
            &[("content-length", "+2")],
            &[("content-length", "2, 2")],
            &[("content-length", "2"), ("content-length", "0")],
            &[("transfer-encoding", "chunked")],
            &[("Transfer-Encoding", "chunked")],
            &[("a", "b\r\ntransfer-encoding: chunked")],
            &[("a: b\r\ntransfer-encoding", "chunked")],
            &[("connection", "content-length")],
            &[("host", WEB)],
            &[(":path", "/second")],
        ];
        for fields in heads {
            assert!(!passes_in_http2(&client, "/", fields, &[]).await, "{fields:?}");
        }
        for path in ["/ HTTP/1.1\r\nA: b", "/a b", ""] {
            assert!(!passes_in_http2(&client, path, &[], &[]).await, "{path:?}");
        }
        assert!(!passes_in_http2(&client, "/", &[], &[("transfer-encoding", "chunked")]).await);
        assert_eq!(arrived(&origins), 0);

        let trailers = [("a", "b"), ("content-length", "0"), ("host", WEB)];
        assert!(passes_in_http2(&client, "/", &[("content-length", "2")], &trailers).await);
        assert_eq!(origins[0].last_request().header("trailer"), Some("a"));
    });
}
