//! Limits on size and number, each with a refusal that the client can read.

use exeat_lab::*;

use crate::support::*;

#[test]
fn a_body_at_its_limit_passes_and_one_byte_more_never_leaves() {
    sealed(async |lab| {
        let origin = lab.site(API).serve(async |_| text("stored"));
        let (gate, client) = start(gate(lab, "request_body: 2MiB")).await;
        for version in VERSIONS {
            for (path, length) in [("/past", 2 * MIB + 1), ("/at", 2 * MIB)] {
                let (feed, chunks) = channel();
                feed.send(vec![b'a'; length - 1]).await;
                feed.send("a").await;
                drop(feed);
                for body in [full(vec![b'a'; length]), chunks] {
                    let reply =
                        connect(&client, version, API).await.request("PUT", path).streaming_body(body).await;
                    match path {
                        "/at" => assert_eq!(reply.success(), "stored"),
                        _ => reply.denied(403, "request_too_large"),
                    }
                }
            }
        }
        let arrived: Vec<_> = origin.requests().iter().map(|request| request.body.len()).collect();
        assert_eq!(arrived, [2 * MIB; 4]);
        let recorded: Vec<_> =
            decisions(&gate, "/past").iter().map(|record| record["category"].clone()).collect();
        assert_eq!(recorded, ["request_too_large"; 4]);
    });
}

#[test]
fn a_denied_upload_is_answered_before_it_ends() {
    sealed(async |lab| {
        let (_gate, client) = start(gate(lab, "request_body: 1KiB")).await;
        for version in VERSIONS {
            for (host, category) in [(WEB, "destination_not_allowed"), (API, "request_too_large")] {
                let (feed, body) = channel();
                feed.send(vec![b'a'; 2048]).await;
                let mut connection = connect(&client, version, host).await;
                soon("the denial", connection.request("PUT", "/").streaming_body(body))
                    .await
                    .denied(403, category);
            }
        }
    });
}

#[test]
fn a_client_that_sends_all_before_it_reads_gets_its_denial_and_keeps_its_connection() {
    sealed(async |lab| {
        canned(lab.site(WEB), OK);
        let (_gate, client) = start(gate(lab, "")).await;
        let mut stream = wire(&client, WEB).await;
        send(&mut stream, format!("PUT / HTTP/1.1\r\nHost: {WEB}\r\nContent-Length: {}\r\n\r\n", 32 * MIB))
            .await;
        send(&mut stream, vec![b'a'; 32 * MIB]).await;
        send(&mut stream, format!("GET / HTTP/1.1\r\nHost: {WEB}\r\n\r\n")).await;
        assert!(head(&mut stream).await.contains("destination_not_allowed"));
        assert!(head(&mut stream).await.contains("HTTP/1.1 200 OK"));
    });
}

async fn with_fields(client: &Client, version: Alpn, count: usize, size: usize) -> hyper::Result<Reply> {
    let mut connection = connect(client, version, API).await;
    let value = "v".repeat(size);
    (0..count).fold(connection.get("/"), |call, n| call.header(&format!("x-{n}"), &value)).try_send().await
}

#[test]
fn a_client_that_sends_all_before_it_reads_learns_what_the_listener_refuses() {
    sealed(async |lab| {
        let (_gate, client) = start(gate(lab, "")).await;
        let login = format!("Authorization: Bearer {}\r\n", client.token());
        for (start, login, status) in [
            ("POST /to/api/", "", "401"),
            ("POST /v1/scan", "", "401"),
            ("POST http://api.example/", "", "407"),
            ("POST /v1/chat/completions", &login, "404"),
            ("PUT /v1/guard", &login, "403"),
        ] {
            let mut stream = client.raw().await;
            let fields = format!("Host: localhost\r\n{login}Content-Length: {}", 16 * MIB);
            send(&mut stream, format!("{start} HTTP/1.1\r\n{fields}\r\n\r\n")).await;
            send(&mut stream, vec![b'a'; 16 * MIB]).await;
            assert_eq!(head(&mut stream).await.split(' ').nth(1), Some(status), "{start}");
        }
    });
}

#[test]
fn heads_as_large_as_real_servers_take_pass_and_larger_ones_are_denied() {
    sealed(async |lab| {
        let origin = lab.site(API).serve(async |_| text("ok"));
        let (_gate, client) = start(gate(lab, "")).await;
        for version in VERSIONS {
            for (count, size) in [(150, 10), (1, 64 << 10)] {
                with_fields(&client, version, count, size).await.unwrap().success();
            }
            for (count, size) in [(201, 10), (3, 48 << 10)] {
                with_fields(&client, version, count, size).await.unwrap().denied(403, "request_too_large");
            }
        }
        assert_eq!(origin.requests().len(), 4);
    });
}

#[test]
fn a_head_too_large_to_parse_is_refused_and_recorded() {
    sealed(async |lab| {
        let (gate, client) = start(gate(lab, "")).await;
        let mut stream = wire(&client, API).await;
        send(&mut stream, format!("GET / HTTP/1.1\r\nHost: {API}\r\n{}\r\n", "A: b\r\n".repeat(1000))).await;
        assert!(head(&mut stream).await.starts_with("HTTP/1.1 431"));
        assert_eq!(
            gate.wait_for_record(|record| record["host"] == API).await["category"],
            "request_too_large"
        );
        assert_eq!(lab.dns.queries(), []);
    });
}

#[test]
fn an_origins_head_may_be_large_but_not_endless() {
    sealed(async |lab| {
        lab.site(WEB).serve(async |request| {
            let value = "v".repeat(1000);
            let count = request.uri().query().unwrap().parse().unwrap();
            respond(200, &vec![("x-field", value.as_str()); count], full("ok"))
        });
        let (_gate, client) = start(gate(lab, "")).await;
        let mut connection = client.h1(WEB).await;
        assert_eq!(connection.get("/?64").await.headers.get_all("x-field").iter().count(), 64);
        connection.get("/?1000").await.denied(502, "upstream_failed");
    });
}

#[test]
fn a_connection_past_the_limit_is_told_so_and_the_others_go_on() {
    sealed(async |lab| {
        lab.site(WEB).serve(async |_| text("ok"));
        let (gate, client) = start(gate(lab, "connections: 3")).await;
        // The harness's own connection may take a moment to be counted out.
        let admitted = async || {
            loop {
                if let Ok(stream) = client.tls(WEB, WEB, Alpn::H1).await {
                    break Connection::new(stream, Form::Origin, WEB).await;
                }
            }
        };
        let mut held = Vec::new();
        for _ in 0..3 {
            held.push(soon("room", admitted()).await);
        }

        let curl = client.program("curl").args(["-sS", "http://docs.example/"]).await;
        assert_eq!(curl.json_lines()[0]["error"]["category"], "unavailable");
        let refusal = client.tunnel("docs.example:443").await.unwrap_err().to_string();
        assert!(refusal.starts_with("HTTP/1.1 503"), "{refusal}");
        let record = gate.wait_for_record(|record| record["category"] == "unavailable").await;
        assert!(record["reason"].as_str().unwrap().contains("limits.connections"));

        held.pop().unwrap().get("/").await.success();
        soon("room", admitted()).await.get("/").await.success();
    });
}

#[test]
fn a_url_too_long_to_parse_is_refused_and_recorded() {
    sealed(async |lab| {
        canned(lab.site(API), OK);
        let (gate, client) = start(gate(lab, "")).await;
        for (length, status) in [(65_534, "HTTP/1.1 200"), (65_535, "HTTP/1.1 414")] {
            let mut stream = wire(&client, API).await;
            send(&mut stream, format!("GET /{} HTTP/1.1\r\nHost: {API}\r\n\r\n", "a".repeat(length - 1)))
                .await;
            assert!(head(&mut stream).await.starts_with(status), "{length}");
        }
        gate.wait_for_record(|record| record["category"] == "request_too_large").await;
    });
}

#[test]
fn a_text_for_the_gate_itself_is_refused_past_64_mebibytes() {
    sealed(async |lab| {
        let (_gate, client) = start(gate(lab, "")).await;
        let (mut connection, bearer) = (client.direct().await, format!("Bearer {}", client.token()));
        let call = connection.post("/v1/scan", vec![b' '; 64 * MIB + 1]).header("authorization", &bearer);
        call.await.denied(403, "request_too_large");
    });
}

#[test]
fn a_session_that_takes_all_it_can_leaves_connections_for_another() {
    sealed(async |lab| {
        let feeds = std::sync::Mutex::new(Vec::new());
        lab.site(WEB).alpn(Alpn::H1).serve(move |request| {
            let (feed, body) = channel();
            feeds.lock().unwrap().extend((request.uri().path() == "/stream").then_some(feed));
            std::future::ready(respond(200, &[], body))
        });
        // That is 80 connections of each kind.
        let (gate, hoarder) = start(gate(lab, "").under(&["prlimit", "--nofile=200"])).await;
        let (mut first, mut streams, mut held) = (hoarder.h2(WEB).await, Vec::new(), Vec::new());
        for _ in 0..70 {
            streams.push(first.get("/stream").stream().await.unwrap());
            held.extend(hoarder.tunnel("docs.example:443").await);
        }
        assert!(streams.iter().all(|stream| stream.status() == 200));
        first.get("/").await.denied(503, "unavailable");
        assert_eq!(held.len(), 69);
        for _ in 0..40 {
            held.push(hoarder.raw().await);
        }
        gate.session("bot").await.get("https://docs.example/").await.success();

        drop(streams);
        soon("its streams to be counted out", async { while first.get("/").await.status != 200 {} }).await;
    });
}

#[test]
fn a_session_cannot_begin_large_bodies_without_end() {
    sealed(async |lab| {
        lab.site(API).serve(async |_| text("stored"));
        let (gate, client) = start(gate(lab, "")).await;
        let head = format!(
            "PUT https://{API}/ HTTP/1.1\r\nHost: {API}\r\nProxy-Authorization: {}\r\nContent-Length: {MIB}\r\nExpect: 100-continue\r\n\r\n",
            client.authorization().unwrap()
        );
        let mut held = Vec::new();
        for number in 0..=512 {
            let mut stream = client.raw().await;
            tokio::io::AsyncWriteExt::write_all(&mut stream, head.as_bytes()).await.unwrap();
            let answer = read_head(&mut stream).await.unwrap();
            assert!(
                answer.starts_with(if number < 512 { "HTTP/1.1 100" } else { "HTTP/1.1 503" }),
                "{answer}"
            );
            held.push(stream);
        }
        let url = format!("https://{API}/");
        gate.session("bot").await.post(&url, "a ".repeat(4096)).await.success();
        drop(held);
        soon("room", async { while client.post(&url, "a ".repeat(4096)).await.status != 200 {} }).await;
    });
}

#[test]
fn a_session_cannot_hold_texts_for_the_gate_itself_without_end() {
    sealed(async |lab| {
        let (gate, client) = start(gate(lab, "")).await;
        let (request, mut held) = (
            format!(
                "POST /v1/scan HTTP/1.1\r\nHost: gate\r\nAuthorization: Bearer {}\r\nContent-Length: {}\r\nExpect: 100-continue\r\n\r\n",
                client.token(),
                64 * MIB
            ),
            Vec::new(),
        );
        for status in [[100; 8].as_slice(), &[503]].concat() {
            let mut stream = client.raw().await;
            send(&mut stream, &request).await;
            let answer = head(&mut stream).await;
            assert!(answer.starts_with(&format!("HTTP/1.1 {status}")), "{answer}");
            held.push(stream);
        }
        let (other, text) = (gate.session("bot").await, format!(r#"{{"text":"{}"}}"#, "a ".repeat(4096)));
        other.direct().await.post("/v1/scan", text).bearer(other.token()).await.success();
    });
}

#[test]
fn a_connection_to_an_http2_origin_counts_once_for_as_long_as_it_has_streams() {
    sealed(async |lab| {
        let _feeds = fed(lab.site(WEB), &[]);
        // That is 23 connections of each kind, and 5 that are kept for more streams.
        let (gate, hoarder) = start(gate(lab, "").under(&["prlimit", "--nofile=59"])).await;
        let (mut connections, mut streams) = ([hoarder.h2(WEB).await, hoarder.h2(WEB).await], Vec::new());
        let refusal = loop {
            let response = connections[streams.len() % 2].get("/").stream().await.unwrap();
            if response.status() != 200 {
                break Reply::read(response).await.unwrap();
            }
            streams.push(response);
            assert!(streams.len() < 500);
        };
        refusal.denied(503, "unavailable");
        assert!(streams.len() > 256);
        let line = gate.wait_for_record(|record| record["category"] == "unavailable").await;
        assert!(line["reason"].as_str().unwrap().contains("connections to origins"));
    });
}

#[test]
fn the_idle_connection_of_a_session_that_has_ended_gives_way() {
    sealed(async |lab| {
        lab.site(WEB).serve(async |_| text("ok"));
        let (gate, ended) = start(gate(lab, "connections: 1")).await;
        let (living, mut idle) = (gate.session("bot").await, ended.absolute().await);
        idle.get("https://docs.example/").await.success();
        assert!(living.tunnel("docs.example:443").await.is_err());
        let id = outcome(&gate, "/").await["session"].as_str().unwrap().to_owned();
        gate.exeat(&["session", "revoke", &id]).await.success();
        soon("room", async { while living.tunnel("docs.example:443").await.is_err() {} }).await;
    });
}
