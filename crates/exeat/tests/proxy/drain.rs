//! SIGTERM: what is under way may finish, and nothing else keeps the gate.

use exeat_lab::*;
use tokio_tungstenite::tungstenite::Message;

use crate::support::*;
use crate::websocket;

/// Its drain is longer than any test waits.
async fn patient(lab: &Lab) -> (Gate, Client) {
    start(gate(lab, "").serve_args(&["--drain", "10m"])).await
}

async fn terminate(gate: &Gate) {
    gate.signal(Signal::TERM);
    gate.wait_for_stderr("draining").await;
}

#[test]
fn requests_under_way_finish_and_new_connections_are_refused() {
    sealed(async |lab| {
        let feeds = fed(lab.site(WEB), &[]);
        lab.site(API).serve(async |request| text(request.into_body()));
        let (mut gate, client) = patient(lab).await;
        let mut open = Vec::new();
        for version in VERSIONS {
            let response = connect(&client, version, WEB).await.get("/").stream().await.unwrap();
            open.push((response, feeds.next().await));
        }
        let mut upload = wire(&client, API).await;
        let fields = format!("Host: {API}\r\nExpect: 100-continue\r\nContent-Length: 4");
        send(&mut upload, format!("PUT / HTTP/1.1\r\n{fields}\r\n\r\n")).await;
        head(&mut upload).await;

        terminate(&gate).await;
        let health = format!("http://{}/healthz", gate.listen);
        // 7 is curl's status for a refused connection.
        soon("the listener to close", async {
            while lab.program("curl").arg(&health).await.status.code() != Some(7) {}
        })
        .await;
        send(&mut upload, "data").await;
        assert!(rest(&mut upload).await.ends_with("\r\n\r\ndata"));
        for (response, feed) in open {
            feed.send("the rest").await;
            drop(feed);
            assert_eq!(Reply::read(response).await.unwrap().success(), "the rest");
        }
        assert_eq!(gate.wait().await.code(), Some(0));
        gate.exeat(&["audit", "verify"]).await.success();
    });
}

#[test]
fn idle_connections_do_not_hold_up_the_drain() {
    sealed(async |lab| {
        lab.site(WEB).serve(async |_| text("ok"));
        let (mut gate, client) = patient(lab).await;
        let _unused = (client.raw().await, wire(&client, WEB).await);
        let mut used = [client.h1(WEB).await, client.h2(WEB).await];
        for connection in &mut used {
            connection.get("/").await.success();
        }
        assert_eq!(gate.stop(Signal::TERM).await.code(), Some(0));
    });
}

#[test]
fn a_tunnel_that_has_sent_nothing_does_not_hold_up_the_drain() {
    sealed(async |lab| {
        let (mut gate, client) = patient(lab).await;
        let _tunnel = client.tunnel("docs.example:443").await.unwrap();
        assert_eq!(gate.stop(Signal::TERM).await.code(), Some(0));
    });
}

/// A blocking client's pool does not read from a connection between requests.
#[test]
fn an_idle_http2_client_that_is_not_listening_does_not_hold_up_the_drain() {
    sealed(async |lab| {
        let (mut gate, client) = patient(lab).await;
        let mut stream = client.tls(WEB, WEB, Alpn::H2).await.unwrap();
        send(&mut stream, b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0").await;
        // The gate has read the preface once it acknowledges the settings.
        let mut answer = Vec::new();
        while !answer.ends_with(b"\0\0\0\x04\x01\0\0\0\0") {
            answer.push(tokio::io::AsyncReadExt::read_u8(&mut stream).await.unwrap());
        }
        assert_eq!(gate.stop(Signal::TERM).await.code(), Some(0));
    });
}

#[test]
fn a_websocket_is_told_that_the_gate_is_going_away() {
    sealed(async |lab| {
        let (_origin, streams) = by_hand(lab.site(API));
        let (gate, client) = start(gate(lab, "").serve_args(&["--drain", "1s"])).await;
        let (mut near, _far) = websocket::open(&client, &streams).await;
        terminate(&gate).await;
        let Message::Close(Some(frame)) = websocket::next(&mut near).await else { panic!("no close code") };
        assert_eq!(u16::from(frame.code), 1001);
    });
}

#[test]
fn the_deadline_or_a_second_signal_cuts_what_is_left_and_records_it() {
    sealed(async |lab| {
        let feeds = fed(lab.site(WEB), &[]);
        for (drain, signals_again) in [("200ms", false), ("10m", true)] {
            let (mut gate, client) = start(gate(lab, "").serve_args(&["--drain", drain])).await;
            let response = client.get("https://docs.example/cut").stream().await.unwrap();
            let _feed = feeds.next().await;
            terminate(&gate).await;
            if signals_again {
                gate.signal(Signal::TERM);
            }
            assert_eq!(gate.wait().await.code(), Some(0));
            assert!(Reply::read(response).await.is_err());
            assert_eq!(outcome(&gate, "/cut").await["action"], "fail");
            gate.exeat(&["audit", "verify"]).await.success();
        }
    });
}
