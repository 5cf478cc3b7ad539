//! Answers that come piece by piece, and that may never be finished.

use async_compression::tokio::write::GzipEncoder;
use exeat_lab::*;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::*;

const EVENTS: &[(&str, &str)] = &[("content-type", "text/event-stream")];

#[test]
fn each_event_arrives_before_the_next_is_sent_in_every_pairing() {
    sealed(async |lab| {
        let (_gate, client) = start(gate(lab, "")).await;
        for far in VERSIONS {
            let feeds = fed(site_of(lab, far), EVENTS);
            for near in VERSIONS {
                let mut connection = connect(&client, near, &host_of(far)).await;
                let mut response = soon("the head alone", connection.post("/", "{}").stream()).await.unwrap();
                let feed = feeds.next().await;
                for event in ["data: one\n\n", ":\n\n", "data: key-\n\n"] {
                    feed.send(event).await;
                    assert_eq!(take(&mut response, event.len()).await, event);
                }
                drop(feed);
                assert_eq!(Reply::read(response).await.unwrap().body, "");
            }
        }
    });
}

#[test]
fn a_compressed_event_arrives_before_the_next_is_sent() {
    sealed(async |lab| {
        let feeds =
            fed(lab.site(API), &[("content-type", "text/event-stream"), ("content-encoding", "gzip")]);
        let (_gate, client) = start(gate(lab, "")).await;
        let call = client.get("https://api.example/").header("accept-encoding", "gzip");
        let mut response = soon("the head alone", call.stream()).await.unwrap();
        // The gate reads it for echoes of the key, and so passes it on decoded.
        assert_eq!(response.headers().get("content-encoding"), None);
        let (feed, mut gzip) = (feeds.next().await, GzipEncoder::new(Vec::new()));
        for event in ["data: one\n\n", "data: two\n\n"] {
            send(&mut gzip, event).await;
            feed.send(std::mem::take(gzip.get_mut())).await;
            assert_eq!(take(&mut response, event.len()).await, event);
        }
    });
}

#[test]
fn an_origin_that_dies_in_mid_body_is_never_a_clean_end_in_any_pairing() {
    sealed(async |lab| {
        let (gate, client) = start(gate(lab, "")).await;
        for far in VERSIONS {
            let feeds = fed(site_of(lab, far), EVENTS);
            for near in VERSIONS {
                let path = format!("/{near:?}-to-{far:?}");
                let mut connection = connect(&client, near, &host_of(far)).await;
                let mut response = connection.get(&path).stream().await.unwrap();
                let feed = feeds.next().await;
                feed.send("data: one\n\n").await;
                take(&mut response, 11).await;
                feed.abort().await;
                assert!(soon("the end", Reply::read(response)).await.is_err(), "{path}");
                assert_eq!(outcome(&gate, &path).await["category"], "upstream_failed");
            }
        }
    });
}

#[test]
fn a_polite_close_does_not_make_a_short_body_whole() {
    sealed(async |lab| {
        let (_origin, streams) = by_hand(lab.site(WEB));
        let (_gate, client) = start(gate(lab, "")).await;
        for framing in ["Content-Length: 9\r\n\r\nhalf", "Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n"] {
            for version in ["--http1.1", "--http2"] {
                let curl = client.program("curl").args([version, "https://docs.example/"]).into_future();
                let mut stream = streams.next().await;
                head(&mut stream).await;
                send(&mut stream, format!("HTTP/1.1 200 OK\r\n{framing}")).await;
                stream.shutdown().await.unwrap();
                assert!(!soon("curl", curl).await.status.success(), "{version} {framing:?}");
            }
        }
    });
}

/// A server that shuts down may reset a stream with NO_ERROR, which is still not its end.
#[test]
fn an_http2_reset_in_mid_body_is_never_a_clean_end_whatever_its_code() {
    const DATA: u8 = 0;
    const HEADERS: u8 = 1;
    const RESET: u8 = 3;
    const SETTINGS: u8 = 4;
    const END_HEADERS: u8 = 4;
    const STATUS_200: u8 = 0x88;

    fn frame(kind: u8, flags: u8, stream: u8, payload: &[u8]) -> Vec<u8> {
        [&[0, 0, payload.len() as u8, kind, flags, 0, 0, 0, stream], payload].concat()
    }

    sealed(async |lab| {
        let (_origin, streams) = by_hand(lab.site(WEB).alpn(Alpn::H2));
        for (name, code) in [("INTERNAL_ERROR", 2), ("CANCEL", 8), ("NO_ERROR", 0)] {
            let (_gate, client) = start(gate(lab, "")).await;
            let mut connection = client.h2(WEB).await;
            let origin = async {
                let mut stream = streams.next().await;
                stream.read_exact(&mut [0; 24]).await.unwrap();
                send(&mut stream, frame(SETTINGS, 0, 0, &[])).await;
                let mut header = [0; 9];
                while header[3] != HEADERS {
                    stream.read_exact(&mut header).await.unwrap();
                    let length = u16::from_be_bytes([header[1], header[2]]);
                    stream.read_exact(&mut vec![0; length.into()]).await.unwrap();
                }
                send(&mut stream, frame(HEADERS, END_HEADERS, 1, &[STATUS_200])).await;
                send(&mut stream, frame(DATA, 0, 1, b"half")).await;
                stream
            };
            let (response, mut stream) = tokio::join!(connection.get("/").stream(), origin);
            let mut response = response.unwrap();
            take(&mut response, 4).await;
            send(&mut stream, frame(RESET, 0, 1, &[0, 0, 0, code])).await;
            assert!(soon("the end", Reply::read(response)).await.is_err(), "{name} looked like a clean end");
        }
    });
}

#[test]
fn a_client_that_leaves_frees_the_origin_in_every_pairing() {
    sealed(async |lab| {
        let (gate, client) = start(gate(lab, "")).await;
        for far in VERSIONS {
            let feeds = fed(site_of(lab, far), EVENTS);
            for near in VERSIONS {
                let path = format!("/{near:?}-to-{far:?}");
                let response = connect(&client, near, &host_of(far)).await.get(&path).stream().await;
                let feed = feeds.next().await;
                drop(response);
                soon(&path, feed.closed()).await;
                assert_eq!(outcome(&gate, &path).await["action"], "fail");
            }
        }
    });
}

#[test]
fn open_streams_on_one_connection_do_not_hold_up_another() {
    sealed(async |lab| {
        let feeds = fed(lab.site(API), EVENTS);
        let (_gate, client) = start(gate(lab, "")).await;
        let mut connection = client.h2(API).await;
        let mut open = Vec::new();
        for _ in 0..100 {
            open.push((soon("a head", connection.get("/").stream()).await.unwrap(), feeds.next().await));
        }
        for (number, (response, feed)) in open.into_iter().enumerate().rev() {
            feed.send(number.to_string()).await;
            drop(feed);
            assert_eq!(Reply::read(response).await.unwrap().success(), number.to_string());
        }
    });
}
