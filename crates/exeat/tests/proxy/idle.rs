//! Limits on time: who may be silent, and for how long.

use std::time::Duration;

use exeat_lab::*;
use futures_util::SinkExt;
use futures_util::future::join_all;
use tokio::io::AsyncWriteExt;
use tokio::time::sleep;
use tokio_tungstenite::tungstenite::Message;

use crate::support::*;
use crate::websocket;

const CLIENT_IDLE: &str = "client_idle: 2s";
const ORIGIN_IDLE: &str = "origin_idle: 2s";
const WELL_WITHIN: Duration = Duration::from_millis(100);
const WELL_PAST: Duration = Duration::from_millis(3500);

#[test]
fn a_silent_client_is_closed_at_every_stage() {
    sealed(async |lab| {
        canned(lab.site(WEB), OK);
        let (_gate, client) = start(gate(lab, CLIENT_IDLE)).await;
        let mut served = wire(&client, WEB).await;
        send(&mut served, format!("GET / HTTP/1.1\r\nHost: {WEB}\r\n\r\n")).await;
        head(&mut served).await;
        let mut h2 = client.h2(WEB).await;
        h2.get("/").await.success();
        let streams: [Stream; 5] = [
            Box::new(client.raw().await),
            Box::new(client.tunnel("docs.example:443").await.unwrap()),
            Box::new(client.tls(WEB, WEB, Alpn::H2).await.unwrap()),
            wire(&client, WEB).await,
            served,
        ];
        for mut stream in streams {
            rest(&mut stream).await;
        }
        eventually("the HTTP/2 connection to close", || h2.is_closed()).await;
    });
}

#[test]
fn a_head_or_a_handshake_that_drips_is_closed() {
    sealed(async |lab| {
        let (_gate, client) = start(gate(lab, CLIENT_IDLE)).await;
        let drips: [(Stream, &[u8]); 3] = [
            (Box::new(client.raw().await), b"GET /healthz HTTP/1.1\r\nX: "),
            (Box::new(client.tunnel("docs.example:443").await.unwrap()), b"\x16\x03\x01\x10\x00"),
            (wire(&client, WEB).await, b"GET / HTTP/1.1\r\nX: "),
        ];
        let dripping = drips.map(async |(mut stream, opening)| {
            send(&mut stream, opening).await;
            while stream.write_all(b"a").await.is_ok() && stream.flush().await.is_ok() {
                sleep(WELL_WITHIN).await;
            }
        });
        soon("the gate to hang up", join_all(dripping)).await;
    });
}

#[test]
fn an_upload_may_be_slow_but_may_not_stop() {
    sealed(async |lab| {
        let origin = lab.site(API).serve(async |request| text(request.into_body()));
        let (_gate, client) = start(gate(lab, CLIENT_IDLE)).await;
        let ((slow_feed, slow), (stopped_feed, stopped)) = (channel(), channel());
        stopped_feed.send("half").await;
        tokio::spawn(async move {
            for _ in 0..35 {
                slow_feed.send("a").await;
                sleep(WELL_WITHIN).await;
            }
        });
        let upload = |body| client.request("PUT", "https://api.example/").streaming_body(body);
        let (slow, stopped) = tokio::join!(upload(slow), soon("the denial", upload(stopped)));
        assert_eq!(slow.success(), "a".repeat(35));
        stopped.denied(504, "deadline_exceeded");
        assert_eq!(origin.requests().len(), 1);
    });
}

#[test]
fn a_client_that_waits_for_its_origin_is_not_idle() {
    sealed(async |lab| {
        let (_origin, streams) = by_hand(lab.site(API));
        site_of(lab, Alpn::H2).serve(async |_| {
            let (feed, body) = channel();
            sleep(WELL_PAST).await;
            feed.send("thought").await;
            respond(200, &[], body)
        });
        let feeds = fed(lab.site(WEB), &[]);
        let (_gate, client) = start(gate(lab, CLIENT_IDLE)).await;
        let (mut near, mut far) = websocket::open(&client, &streams).await;
        let paused = client.get("https://docs.example/").stream().await.unwrap();

        let thinking = VERSIONS
            .map(async |version| connect(&client, version, &host_of(Alpn::H2)).await.post("/", "{}").await);
        for reply in join_all(thinking).await {
            assert_eq!(reply.success(), "thought");
        }
        feeds.next().await.send("late").await;
        assert_eq!(Reply::read(paused).await.unwrap().success(), "late");
        far.send(Message::text("late")).await.unwrap();
        assert_eq!(websocket::next(&mut near).await, Message::text("late"));
    });
}

#[test]
fn a_silent_origin_is_given_up_before_or_after_its_head() {
    sealed(async |lab| {
        lab.site(API).serve(|_| std::future::pending());
        let feeds = fed(lab.site(WEB), &[]);
        let (gate, client) = start(gate(lab, ORIGIN_IDLE)).await;
        let stalled = client.get("https://docs.example/stalled").stream().await.unwrap();
        let feed = feeds.next().await;
        feed.send("half").await;

        soon("the denial", client.post("https://api.example/", "{}")).await.denied(504, "deadline_exceeded");
        assert!(soon("the end", Reply::read(stalled)).await.is_err());
        assert_eq!(outcome(&gate, "/stalled").await["category"], "deadline_exceeded");
        soon("the origin to be let go", feed.closed()).await;
    });
}

#[test]
fn a_stream_that_keeps_coming_outlasts_both_limits() {
    sealed(async |lab| {
        let feeds = fed(lab.site(WEB), &[]);
        let (_gate, client) = start(gate(lab, &format!("{CLIENT_IDLE}, {ORIGIN_IDLE}"))).await;
        let response = client.get("https://docs.example/").stream().await.unwrap();
        let feed = feeds.next().await;
        for _ in 0..50 {
            feed.send("a").await;
            sleep(WELL_WITHIN).await;
        }
        drop(feed);
        assert_eq!(Reply::read(response).await.unwrap().success(), "a".repeat(50));
    });
}

#[test]
fn a_client_that_stops_reading_is_closed_and_frees_the_origin() {
    sealed(async |lab| {
        let feeds = fed(lab.site(WEB), &[]);
        let (gate, client) = start(gate(lab, &format!("{CLIENT_IDLE}, {ORIGIN_IDLE}"))).await;
        let mut stream = wire(&client, WEB).await;
        send(&mut stream, format!("GET /unread HTTP/1.1\r\nHost: {WEB}\r\n\r\n")).await;
        let (feed, block) = (feeds.next().await, noise(MIB));
        soon("the origin to be let go", async { while feed.send(block.clone()).await {} }).await;
        assert_eq!(outcome(&gate, "/unread").await["action"], "fail");
    });
}
