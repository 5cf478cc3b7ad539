//! What only HTTP/2 can do: refuse a stream, end a head and its message apart, and send many frames at once.

use exeat_lab::*;

use crate::frames::*;
use crate::support::*;

/// Answers the first request on a connection. A later one's body says what becomes of it.
async fn fickle(mut stream: Stream) {
    greet(&mut stream).await;
    while let Some(Frame { kind, stream: number, payload }) = read_frame(&mut stream).await {
        let reset = |code: u32| frame(RST_STREAM, 0, number, &code.to_be_bytes());
        let going_away = |last: u32| frame(GOAWAY, 0, 0, &[last.to_be_bytes(), [0; 4]].concat());
        let answer = match &payload[..] {
            _ if kind != DATA => continue,
            b"refused" if number > 1 => reset(7),
            b"broken" if number > 1 => reset(2),
            b"too-late" if number > 1 => going_away(number - 2),
            b"taken" if number > 1 => return send(&mut stream, going_away(number)).await,
            _ => frame(HEADERS, END_HEADERS | END_STREAM, number, &[STATUS_200]),
        };
        send(&mut stream, answer).await;
    }
}

#[test]
fn a_write_is_sent_again_only_if_the_origin_says_that_it_did_not_take_it() {
    sealed(async |lab| {
        lab.site(API).alpn(Alpn::H2).serve_raw(fickle);
        let (gate, client) = start(gate(lab, "")).await;
        let mut connection = client.h2(API).await;
        connection.post("/", "first").await.success();
        for expected @ (fate, ..) in
            [("refused", 200, 2), ("too-late", 200, 2), ("broken", 502, 1), ("taken", 502, 1)]
        {
            let path = format!("/{fate}");
            let status = connection.post(&path, fate).await.status.as_u16();
            assert_eq!((fate, status, decisions(&gate, &path).len()), expected);
        }
    });
}

#[test]
fn an_answer_without_a_body_may_end_after_its_head() {
    sealed(async |lab| {
        let (_origin, streams) = by_hand(lab.site(API).alpn(Alpn::H2));
        let (gate, client) = start(gate(lab, "")).await;
        let mut connection = client.h2(API).await;
        let origin = async {
            let mut stream = streams.next().await;
            greet(&mut stream).await;
            for (number, status) in [(1, "200"), (3, "204"), (5, "304")] {
                while read_frame(&mut stream).await.unwrap().stream != number {}
                let fields = block(&[(":status", status), ("content-encoding", "gzip")]);
                send(&mut stream, frame(HEADERS, END_HEADERS, number, &fields)).await;
                send(&mut stream, frame(DATA, END_STREAM, number, b"")).await;
            }
            stream
        };
        let agent = async {
            for (method, path) in [("HEAD", "/200"), ("DELETE", "/204"), ("GET", "/304")] {
                let reply = connection.request(method, path).await;
                assert_eq!(reply.header("content-encoding"), Some("gzip"), "{path}");
                assert_eq!(outcome(&gate, path).await["action"], "allow", "{path}");
            }
        };
        tokio::join!(origin, agent);
    });
}

/// A client that encodes rows into a pipe makes a frame of each.
#[test]
fn an_upload_may_come_in_many_small_frames() {
    const ROW: &str = "{\"n\": 1}\n";
    const ROWS: usize = 7000;
    sealed(async |lab| {
        let origin = lab.site(API).serve(async |_| text("ok"));
        let (_gate, client) = start(gate(lab, "")).await;
        let rows = frame(DATA, 0, 1, ROW.as_bytes()).repeat(ROWS);
        assert!(passes(&client, &[post(1, "/", &[]), rows, frame(DATA, END_STREAM, 1, b"")]).await);
        assert!(origin.last_request().text() == ROW.repeat(ROWS));
    });
}

#[test]
fn many_requests_cancelled_at_once_do_not_end_their_connection() {
    const CANCEL: u32 = 8;
    sealed(async |lab| {
        lab.site(API).serve(async |_| text("ok"));
        let (_gate, client) = start(gate(lab, "")).await;
        let cancelled =
            |number| [post(number, "/", &[]), frame(RST_STREAM, 0, number, &CANCEL.to_be_bytes())];
        let mut frames: Vec<_> = (1..200).step_by(2).flat_map(cancelled).collect();
        frames.extend([post(201, "/", &[]), frame(DATA, END_STREAM, 201, b"{}")]);
        assert!(passes(&client, &frames).await);
    });
}

#[test]
fn a_request_past_the_origins_limit_on_streams_gets_a_new_connection() {
    const TWO_STREAMS: [u8; 6] = [0, 3, 0, 0, 0, 2];
    sealed(async |lab| {
        // No answer ever ends.
        let origin = lab.site(API).alpn(Alpn::H2).serve_raw(async |mut stream| {
            greet(&mut stream).await;
            send(&mut stream, frame(SETTINGS, 0, 0, &TWO_STREAMS)).await;
            while let Some(Frame { kind, stream: number, .. }) = read_frame(&mut stream).await {
                if kind == HEADERS {
                    send(&mut stream, frame(HEADERS, END_HEADERS, number, &[STATUS_200])).await;
                }
            }
        });
        let (_gate, client) = start(gate(lab, "")).await;
        let (mut connection, mut open) = (client.h2(API).await, Vec::new());
        for connections in [1, 1, 2, 2, 3] {
            open.push(soon("a head", connection.get("/").stream()).await.unwrap());
            assert_eq!(origin.connections().len(), connections);
        }
    });
}

#[test]
fn space_round_a_value_is_gone_before_the_request_is_decided() {
    sealed(async |lab| {
        let origin = lab.site(API).alpn(Alpn::H2).serve(async |_| text("ok"));
        let (_gate, client) = start(gate(lab, "")).await;
        let head = post(1, "/", &[("x-stage", " \tin production ")]);
        assert!(passes(&client, &[head, frame(DATA, END_STREAM, 1, b"{}")]).await);
        assert_eq!(origin.last_request().header("x-stage"), Some("in production"));
    });
}
