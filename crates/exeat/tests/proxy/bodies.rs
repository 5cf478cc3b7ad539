//! Bodies, their framing and their trailers, in every pairing of HTTP versions.

use async_compression::tokio::write::GzipEncoder;
use exeat_lab::*;
use http::Version;
use tokio::io::AsyncWriteExt;

use crate::support::*;

fn version_of(alpn: Alpn) -> Version {
    if alpn == Alpn::H2 { Version::HTTP_2 } else { Version::HTTP_11 }
}

#[test]
fn whole_and_chunked_bodies_cross_in_every_pairing() {
    sealed(async |lab| {
        let (_gate, client) = start(gate(lab, "")).await;
        for far in VERSIONS {
            let origin = site_of(lab, far).serve(async |request| text(request.into_body()));
            for near in VERSIONS {
                let mut connection = connect(&client, near, &host_of(far)).await;
                // The gate keeps up to 1 MiB in memory.
                for content in [0, 1, MIB, MIB + 1].map(noise) {
                    let (feed, chunks) = channel();
                    feed.send(content.slice(..content.len() / 2)).await;
                    feed.send(content.slice(content.len() / 2..)).await;
                    drop(feed);
                    for body in [full(content.clone()), chunks] {
                        let reply = connection.request("PUT", "/").streaming_body(body).await;
                        assert_eq!((reply.status.as_u16(), reply.version), (200, version_of(near)));
                        assert!(reply.body == content, "{near:?} to {far:?}, {} bytes", content.len());
                        assert_eq!(origin.last_request().version, version_of(far));
                    }
                }
            }
        }
    });
}

#[test]
fn trailers_cross_both_ways_in_every_pairing() {
    sealed(async |lab| {
        let (_gate, client) = start(gate(lab, "")).await;
        for far in VERSIONS {
            let origin = site_of(lab, far).serve(async |_| {
                let (feed, body) = channel();
                feed.send("pong").await;
                feed.trailers(&[("outcome", "fine")]).await;
                respond(200, &[("trailer", "outcome")], body)
            });
            for near in VERSIONS {
                let (feed, body) = channel();
                feed.send("ping").await;
                feed.trailers(&[("sum", "4")]).await;
                let mut connection = connect(&client, near, &host_of(far)).await;
                let call = connection.request("PUT", "/").header("te", "trailers");
                let reply = call.header("trailer", "sum").streaming_body(body).await;
                let seen = origin.last_request();
                let crossed =
                    format!("{} {:?}, {} {:?}", seen.text(), seen.trailers, reply.success(), reply.trailers);
                assert_eq!(crossed, r#"ping {"sum": "4"}, pong {"outcome": "fine"}"#, "{near:?} to {far:?}");
            }
        }
    });
}

#[test]
fn the_gates_own_fields_do_not_cross_as_trailers() {
    sealed(async |lab| {
        let origin = lab.site(API).serve(async |_| {
            let (feed, body) = channel();
            feed.trailers(&[("exeat-category", "unavailable")]).await;
            respond(200, &[], body)
        });
        let (_gate, client) = start(gate(lab, "")).await;
        let (feed, body) = channel();
        feed.trailers(&[("exeat-workflow", "w")]).await;
        let reply = client.h2(API).await.request("PUT", "/").streaming_body(body).await;
        assert_eq!((reply.success(), reply.trailers), Default::default());
        assert_eq!(origin.last_request().trailers.keys().collect::<Vec<_>>(), [""; 0]);
    });
}

#[test]
fn a_grpc_reply_keeps_its_unannounced_trailer() {
    sealed(async |lab| {
        let feeds = fed(lab.site(API), &[("content-type", "application/grpc")]);
        let (_gate, client) = start(gate(lab, "")).await;
        let mut connection = client.h2(API).await;
        for message in ["\0\0\0\0\x01a", ""] {
            let response = connection.post("/pkg.Service/Call", "").header("te", "trailers").stream().await;
            let feed = feeds.next().await;
            feed.send(message).await;
            feed.trailers(&[("grpc-status", "0")]).await;
            let reply = Reply::read(response.unwrap()).await.unwrap();
            assert_eq!(reply.success(), message);
            assert_eq!(reply.trailers["grpc-status"], "0");
        }
    });
}

#[test]
fn a_compressed_reply_keeps_its_trailer() {
    sealed(async |lab| {
        let feeds = fed(lab.site(API), &[("content-encoding", "gzip")]);
        let (_gate, client) = start(gate(lab, "")).await;
        let response =
            client.h2(API).await.get("/").header("accept-encoding", "gzip").stream().await.unwrap();
        let mut gzip = GzipEncoder::new(Vec::new());
        gzip.write_all(b"rows").await.unwrap();
        gzip.shutdown().await.unwrap();
        let feed = feeds.next().await;
        feed.send(gzip.into_inner()).await;
        feed.trailers(&[("outcome", "failed")]).await;
        assert_eq!(
            format!("{:?}", Reply::read(response).await.unwrap().trailers),
            r#"{"outcome": "failed"}"#
        );
    });
}

#[test]
fn answers_without_a_body_keep_their_fields_and_the_connection() {
    type Fields = &'static [(&'static str, &'static str)];
    const ROWS: [(&str, u16, Fields); 4] = [
        ("HEAD", 200, &[("content-length", "1234"), ("content-encoding", "gzip")]),
        ("HEAD", 200, &[("etag", "\"a\"")]),
        ("DELETE", 204, &[("etag", "\"a\"")]),
        ("GET", 304, &[("etag", "\"a\""), ("content-encoding", "gzip")]),
    ];
    sealed(async |lab| {
        let (_gate, client) = start(gate(lab, "")).await;
        for far in VERSIONS {
            site_of(lab, far).serve(async |request| {
                let (_, status, fields) = ROWS[request.uri().query().unwrap().parse::<usize>().unwrap()];
                respond(status, fields, full(""))
            });
            for near in VERSIONS {
                let mut connection = connect(&client, near, &host_of(far)).await;
                for (row, (method, status, fields)) in ROWS.into_iter().enumerate() {
                    let reply = connection.request(method, &format!("/?{row}")).await;
                    let named = reply.headers.iter().filter(|(name, _)| *name != "date");
                    let got: Vec<_> =
                        named.map(|(name, value)| (name.as_str(), value.to_str().unwrap())).collect();
                    assert_eq!((reply.status.as_u16(), &got[..]), (status, fields), "{near:?} to {far:?}");
                    assert_eq!(reply.body, "");
                }
            }
        }
    });
}

#[test]
fn a_body_that_ends_with_its_connection_arrives_whole() {
    sealed(async |lab| {
        lab.site(WEB).serve_raw(async |mut stream| {
            head(&mut stream).await;
            send(&mut stream, "HTTP/1.0 200 OK\r\n\r\nall of it").await;
            stream.shutdown().await.unwrap();
        });
        let (_gate, client) = start(gate(lab, "")).await;
        for version in VERSIONS {
            let mut connection = connect(&client, version, WEB).await;
            for _ in 0..2 {
                assert_eq!(connection.get("/").await.success(), "all of it");
            }
        }
    });
}

#[test]
fn expect_is_answered_with_continue_only_when_the_request_is_allowed() {
    sealed(async |lab| {
        let origin = lab.site(API).host(WEB).serve(async |_| text("stored"));
        let (_gate, client) = start(gate(lab, "request_body: 1KiB")).await;
        let ask = async |host, length| {
            let mut stream = wire(&client, host).await;
            let fields = format!("Host: {host}\r\nExpect: 100-continue\r\nContent-Length: {length}");
            send(&mut stream, format!("PUT / HTTP/1.1\r\n{fields}\r\n\r\n")).await;
            (head(&mut stream).await, stream)
        };
        for (host, length, category) in
            [(WEB, 4, "destination_not_allowed"), (API, 1025, "request_too_large")]
        {
            let (answer, _) = ask(host, length).await;
            assert!(answer.starts_with("HTTP/1.1 403") && answer.contains(category), "{answer}");
        }
        let (answer, mut stream) = ask(API, 4).await;
        assert_eq!(answer, "HTTP/1.1 100 Continue\r\n\r\n");
        assert_eq!(origin.connections(), []);
        send(&mut stream, "data").await;
        assert!(head(&mut stream).await.starts_with("HTTP/1.1 200"));
        assert_eq!(origin.last_request().text(), "data");
    });
}

#[test]
fn an_upload_that_breaks_off_never_leaves() {
    sealed(async |lab| {
        let origin = lab.site(API).serve(async |_| text("stored"));
        let (gate, client) = start(gate(lab, "")).await;
        for (path, framing) in [("/sized", "Content-Length: 99"), ("/chunked", "Transfer-Encoding: chunked")]
        {
            let mut stream = wire(&client, API).await;
            send(
                &mut stream,
                format!("PUT {path} HTTP/1.1\r\nHost: {API}\r\n{framing}\r\n\r\n4\r\nhalf\r\n"),
            )
            .await;
            stream.shutdown().await.unwrap();
            assert_eq!(gate.wait_for_record(|record| record["path"] == path).await["action"], "block");
        }
        assert_eq!(origin.connections(), []);
    });
}

/// Over HTTP/2, a body's last byte and its end can come in different frames.
#[test]
fn a_body_that_arrived_whole_is_recorded_as_a_success_in_every_pairing() {
    sealed(async |lab| {
        let (gate, client) = start(gate(lab, "")).await;
        for far in VERSIONS {
            let feeds = fed(site_of(lab, far), &[("content-length", "5")]);
            for near in VERSIONS {
                let path = format!("/{near:?}-to-{far:?}");
                let mut connection = connect(&client, near, &host_of(far)).await;
                let mut response = connection.get(&path).stream().await.unwrap();
                let feed = feeds.next().await;
                feed.send("hello").await;
                assert_eq!(take(&mut response, 5).await, "hello");
                drop(feed);
                Reply::read(response).await.unwrap();
                let outcome = outcome(&gate, &path).await;
                assert!(outcome["action"] == "allow" && outcome["response_bytes"] == 5, "{outcome}");
            }
        }
    });
}

#[test]
fn a_body_in_a_transfer_coding_is_not_passed_off_as_plain() {
    sealed(async |lab| {
        let (_gate, client) = start(gate(lab, "")).await;
        for (host, coding) in [(WEB, "gzip"), (API, "compress")] {
            let head = format!("HTTP/1.1 200 OK\r\nTransfer-Encoding: {coding}, chunked\r\n\r\n");
            canned(lab.site(host), &format!("{head}1\r\nx\r\n0\r\n\r\n"));
            client.get(&format!("https://{host}/")).await.denied(502, "upstream_failed");
        }
    });
}

async fn gzipped(text: &str) -> bytes::Bytes {
    let mut gzip = GzipEncoder::new(Vec::new());
    gzip.write_all(text.as_bytes()).await.unwrap();
    gzip.shutdown().await.unwrap();
    gzip.into_inner().into()
}

#[test]
fn a_checksum_crosses_only_with_the_bytes_that_it_is_of() {
    const SUMS: [&str; 4] = ["content-md5", "repr-digest", "x-amz-checksum-crc32", "x-goog-hash"];
    sealed(async |lab| {
        let (_gate, client) = start(gate(lab, "")).await;
        let (clean, echo) = (gzipped("clean").await, gzipped(&key("key-")).await);
        // In chunks it has no length, and is decoded as a long one is.
        let chunked = [format!("{:x}\r\n", clean.len()).as_bytes(), &clean, b"\r\n0\r\n\r\n"].concat();
        let sized =
            |body: &[u8]| [format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat();
        let rows = [
            ("gzip", sized(&clean), true),
            ("identity", sized(b"clean"), true),
            ("gzip", sized(&echo), false),
            ("identity", sized(key("key-").as_bytes()), false),
            ("gzip", [&b"Transfer-Encoding: chunked\r\n\r\n"[..], &chunked].concat(), false),
        ];
        let (_origin, streams) = by_hand(lab.site(API));
        for (row, (coding, rest, is_unchanged)) in rows.into_iter().enumerate() {
            let sums = SUMS.map(|name| format!("{name}: sum\r\n")).concat();
            let start =
                format!("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Encoding: {coding}\r\n{sums}");
            let origin = async {
                let mut stream = streams.next().await;
                head(&mut stream).await;
                send(&mut stream, [start.as_bytes(), &rest].concat()).await;
                stream
            };
            let (reply, _stream) = tokio::join!(client.get("https://api.example/"), origin);
            assert_eq!(reply.status, 200);
            assert_eq!(SUMS.map(|name| reply.header(name).is_some()), [is_unchanged; 4], "row {row}");
        }
    });
}

/// Object stores serve a file in the coding that it was stored in, whatever is asked for.
#[test]
fn ranges_of_a_compressed_object_add_up_and_the_whole_is_still_searched() {
    sealed(async |lab| {
        let stored = gzipped(&format!("{} and the rest", key("key-"))).await;
        let (object, last) = (stored.clone(), stored.len() - 1);
        lab.site(API).serve(move |request| {
            let range = request.headers()["range"].to_str().unwrap().trim_start_matches("bytes=");
            let ends: Vec<usize> = range.split('-').map(|end| end.parse().unwrap()).collect();
            let range = format!("bytes {range}/{}", object.len());
            let fields = [("content-encoding", "gzip"), ("content-range", &range)];
            std::future::ready(respond(206, &fields, full(object.slice(ends[0]..=ends[1]))))
        });
        let (_gate, client) = start(gate(lab, "")).await;
        let get = async |from, to| {
            client.get("https://api.example/").header("range", &format!("bytes={from}-{to}")).await
        };
        for (from, to) in [(0, 19), (20, last)] {
            let part = get(from, to).await;
            assert_eq!(
                (part.header("content-encoding"), &part.body),
                (Some("gzip"), &stored.slice(from..=to))
            );
        }
        get(0, last - 1).await.denied(403, "response_blocked");
        let whole = get(0, last).await.text();
        assert!(whole.ends_with(" and the rest") && !whole.contains(&key("key-")), "{whole}");
    });
}
