//! Connections to an origin that outlive a request.

use exeat_lab::*;
use tokio::io::AsyncWriteExt;

use crate::support::*;

/// Answers the first request on each connection, and closes when it has read the second.
fn closes_on_reuse(origin: OriginBuilder) -> Origin {
    origin.serve_raw(async |mut stream| {
        head(&mut stream).await;
        send(&mut stream, OK).await;
        let _ = read_head(&mut stream).await;
    })
}

/// Sends requests until one goes on a kept connection, which the gate may not have ready at once.
async fn until_reused(client: &Client, gate: &Gate, method: &str) -> (String, Reply) {
    for number in 0..20 {
        let path = format!("/{method}/{number}");
        let reply = client.request(method, &format!("https://{API}{path}")).await;
        if outcome(gate, &path).await["action"] == "fail" {
            return (path, reply);
        }
    }
    panic!("no connection was used again");
}

#[test]
fn a_connection_is_used_again_in_both_versions() {
    sealed(async |lab| {
        let (_gate, client) = start(gate(lab, "")).await;
        for version in VERSIONS {
            let origin = site_of(lab, version).serve(async |_| text("ok"));
            for _ in 0..10 {
                connect(&client, version, &host_of(version)).await.get("/").await.success();
            }
            assert!(origin.connections().len() <= 2, "{version:?}: {:?}", origin.connections());
        }
    });
}

#[test]
fn a_connection_is_not_used_past_the_time_that_its_origin_announced() {
    sealed(async |lab| {
        let (_gate, client) = start(gate(lab, "")).await;
        for (host, seconds, connections) in [(API, 0, 10..=10), (WEB, 600, 1..=2)] {
            let origin = lab.site(host).serve_raw(move |mut stream| async move {
                let answer = format!("HTTP/1.1 204 No Content\r\nKeep-Alive: timeout={seconds}\r\n\r\n");
                while read_head(&mut stream).await.is_ok() {
                    send(&mut stream, &answer).await;
                }
            });
            for _ in 0..10 {
                assert_eq!(client.get(&format!("https://{host}/")).await.status, 204);
            }
            assert!(connections.contains(&origin.connections().len()), "{:?}", origin.connections());
        }
    });
}

#[test]
fn a_read_that_meets_a_closing_connection_is_retried_with_a_new_record() {
    sealed(async |lab| {
        closes_on_reuse(lab.site(API));
        let (gate, client) = start(gate(lab, "")).await;
        let (path, reply) = until_reused(&client, &gate, "GET").await;
        assert_eq!(reply.success(), "ok");
        let decisions = decisions(&gate, &path);
        assert_eq!(decisions.len(), 2);
        assert_ne!(decisions[0]["event"], decisions[1]["event"]);
    });
}

#[test]
fn a_write_that_meets_a_closing_connection_is_never_sent_twice() {
    sealed(async |lab| {
        closes_on_reuse(lab.site(API));
        let (gate, client) = start(gate(lab, "")).await;
        for method in ["POST", "PUT", "PATCH", "DELETE"] {
            let (path, reply) = until_reused(&client, &gate, method).await;
            reply.denied(502, "upstream_failed");
            assert_eq!(decisions(&gate, &path).len(), 1);
        }
    });
}

#[test]
fn a_write_takes_a_new_connection_once_the_kept_one_has_closed() {
    sealed(async |lab| {
        let (_origin, streams) = by_hand(lab.site(API));
        let (_gate, client) = start(gate(lab, "")).await;
        for _ in 0..3 {
            let origin = async {
                let mut stream = streams.next().await;
                head(&mut stream).await;
                send(&mut stream, OK).await;
                stream
            };
            let (reply, mut stream) = tokio::join!(client.post("https://api.example/", ""), origin);
            assert_eq!(reply.success(), "ok");
            stream.shutdown().await.unwrap();
            assert_eq!(rest(&mut stream).await, "");
        }
    });
}

#[test]
fn a_read_that_fails_on_a_new_connection_is_not_retried() {
    sealed(async |lab| {
        let origin = lab.site(WEB).serve_raw(async |mut stream| drop(head(&mut stream).await));
        let (_gate, client) = start(gate(lab, "")).await;
        client.get("https://docs.example/").await.denied(502, "upstream_failed");
        assert_eq!(origin.connections().len(), 1);
    });
}

#[test]
fn bytes_after_an_answer_never_reach_the_next_request() {
    sealed(async |lab| {
        canned(lab.site(WEB), &format!("{OK}HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nstray"));
        let (_gate, client) = start(gate(lab, "")).await;
        for _ in 0..5 {
            assert_eq!(client.get("https://docs.example/").await.success(), "ok");
        }
    });
}

#[test]
fn an_origin_that_answers_before_the_upload_ends_is_heard() {
    sealed(async |lab| {
        let (_gate, client) = start(gate(lab, "")).await;
        site_of(lab, Alpn::H2).serve_streaming(async |_| respond(413, &[], full("no")));
        site_of(lab, Alpn::H1).serve_raw(async |mut stream| {
            head(&mut stream).await;
            send(&mut stream, "HTTP/1.1 413 Content Too Large\r\nContent-Length: 2\r\n\r\nno").await;
            std::future::pending::<()>().await;
        });
        for version in VERSIONS {
            // The second must not queue behind what is left of the first.
            for _ in 0..2 {
                let mut connection = connect(&client, version, &host_of(version)).await;
                let reply = soon("the refusal", connection.post("/", vec![0; 16 * MIB])).await;
                assert_eq!((reply.status.as_u16(), &*reply.text()), (413, "no"), "{version:?}");
            }
        }
    });
}
