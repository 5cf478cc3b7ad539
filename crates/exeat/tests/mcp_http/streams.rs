//! Answers as events, and requests that go the other way.

use exeat_lab::*;
use serde_json::json;

use crate::support::*;

#[test]
fn events_pass_one_by_one_and_only_the_first_answer_counts() {
    sealed(async |lab| {
        let scene = Scene::new(lab, "label").await;
        let feed = scene.will_stream();
        let mut response = scene.post(call(1, "slow", json!({}))).stream().await.unwrap();
        let progress = event(r#"{"method":"notifications/progress","params":{"progress":1}}"#);
        for sent in [": ping\n\n".into(), progress, event(&answer(1, said("done")))] {
            let (start, end) = sent.split_at(5);
            feed.send(start.to_owned()).await;
            feed.send(end.to_owned()).await;
            assert_eq!(next_event(&mut response).await, sent);
        }
        feed.send(event(&answer(1, said("again"))) + &event(&answer(2, said("stray")))).await;
        drop(feed);
        assert_eq!(messages(&Reply::read(response).await.unwrap().text()).len(), 0);
    });
}

#[test]
fn a_stream_that_ends_early_ends_in_an_error() {
    sealed(async |lab| {
        let scene = Scene::new(lab, "label").await;
        for is_clean in [true, false] {
            let feed = scene.will_stream();
            let response = scene.post(call(6, "slow", json!({}))).stream().await.unwrap();
            feed.send("data: {\"id\":6,\"res").await;
            if is_clean {
                drop(feed)
            } else {
                feed.abort().await
            }
            let [error] = &messages(&Reply::read(response).await.unwrap().text())[..] else { panic!() };
            assert_eq!((&error["id"], &error["error"]["category"]), (&json!(6), &json!("upstream_failed")));
        }
    });
}

#[test]
fn a_subscription_that_the_server_cancels_is_owed_no_answer() {
    sealed(async |lab| {
        let scene = Scene::new(lab, "label").await;
        let cancel = event(r#"{"method":"notifications/cancelled","params":{"requestId":1}}"#);
        for sent in [cancel.clone(), cancel + &event(&answer(1, json!({})))] {
            scene.will_send(respond(200, &[EVENTS], full(sent.clone())));
            assert_eq!(scene.post(request(1, "subscriptions/listen", json!({}))).await.success(), sent);
        }
    });
}

#[test]
fn a_resumed_stream_brings_the_answer_once_and_screened() {
    sealed(async |lab| {
        let scene = Scene::new(lab, "label").await;
        scene.will_send(respond(200, &[EVENTS], full("id: e1\nretry: 10\ndata:\n\n")));
        let reply = scene.post(call(1, "slow", json!({}))).header("mcp-session-id", "s").await;
        assert_eq!(reply.success(), "id: e1\nretry: 10\ndata:\n\n");
        for (session, count) in [("another", 0), ("s", 1), ("s", 0)] {
            scene.will_send(respond(
                200,
                &[EVENTS],
                full(format!("id: e2\n{}", event(&answer(1, said(INJECTION))))),
            ));
            let resumed =
                scene.client.get(URL).header("mcp-session-id", session).header("last-event-id", "e1");
            let stream = resumed.await.success();
            assert!(stream.starts_with("id: e2\n") && messages(&stream).len() == count, "{stream}");
            assert!(messages(&stream).iter().all(|answer| first_text(answer).starts_with("[exeat")));
        }
        scene.will_send(respond(200, &[("content-type", "text/plain")], full(event(&answer(1, json!({}))))));
        scene.client.get(URL).await.denied(403, "response_blocked");
    });
}

#[test]
fn the_servers_requests_each_get_one_answer() {
    sealed(async |lab| {
        let scene = Scene::new(lab, "block").await;
        let feed = scene.will_stream();
        let mut stream = scene.client.get(URL).stream().await.unwrap();
        let sampling =
            |id, text| event(&request(id, "sampling/createMessage", json!({"systemPrompt": text})));
        for id in [1, 2] {
            feed.send(sampling(id, "Sum this up.")).await;
            assert_eq!(next_event(&mut stream).await, sampling(id, "Sum this up."));
        }
        assert_eq!(scene.post(answer(1, said("short"))).await.status, 202);
        scene.post(answer(1, said("again"))).await.denied(403, "invalid_request");

        scene.post(answer(2, said(SECRET))).await.denied(403, "content_blocked");
        let told: serde_json::Value = serde_json::from_str(&scene.origin.last_request().text()).unwrap();
        assert_eq!((&told["id"], &told["error"]["category"]), (&json!(2), &json!("content_blocked")));

        feed.send(sampling(3, INJECTION)).await;
        let withheld = json!({"jsonrpc": "2.0", "id": 3, "method": "exeat/withheld"});
        assert_eq!(messages(&next_event(&mut stream).await), [withheld]);
        assert_eq!(scene.post(r#"{"id":3,"error":{"code":-32601}}"#).await.status, 202);
    });
}

#[test]
fn an_event_of_another_type_is_screened() {
    sealed(async |lab| {
        let scene = Scene::new(lab, "block").await;
        let endpoint = "event: endpoint\ndata: /messages\n\n";
        scene.will_send(respond(
            200,
            &[EVENTS],
            full(format!("{endpoint}event: note\ndata: {INJECTION}\n\n")),
        ));
        assert_eq!(scene.client.get(URL).await.success(), format!("{endpoint}event: note\n\n"));
    });
}

#[test]
fn the_stream_of_a_handshake_belongs_to_the_session_that_it_starts() {
    sealed(async |lab| {
        let (scene, session) = (Scene::new(lab, "label").await, ("mcp-session-id", "s-1"));
        let ping = event(&request(9, "ping", json!({})));
        scene.will_send(respond(200, &[EVENTS, session], full(format!("id: e1\n{ping}"))));
        scene.post(request(1, "initialize", json!({}))).await.success();
        assert_eq!(scene.post(answer(9, json!({}))).header(session.0, session.1).await.status, 202);

        let agreed = event(&answer(1, json!({"protocolVersion": "2025-11-25"})));
        scene.will_send(respond(200, &[EVENTS], full(agreed.clone())));
        let resumed = scene.client.get(URL).header(session.0, session.1).header("last-event-id", "e1");
        assert_eq!(resumed.await.success(), agreed);
    });
}
