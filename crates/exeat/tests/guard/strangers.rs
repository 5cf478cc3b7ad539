//! An attacker's own key would turn an allowed API into a drop box, wherever it stands.

use exeat_lab::*;

use crate::support::*;

#[track_caller]
fn assert_refused(reply: Reply, what: &str) {
    assert_eq!((reply.status.as_u16(), reply.category()), (403, Some("credential_not_allowed")), "{what}");
    assert!(!reply.text().contains(&key("stranger")), "{what}");
}

#[test]
fn a_strangers_key_is_refused_in_a_header_cookie_or_query() {
    sealed(async |lab| {
        let origin = ok(lab.site("api.shop.example"));
        let (gate, client) = start(lab, SHOP).await;
        let theirs = key("stranger");
        let headers = [
            ("authorization", format!("Bearer {theirs}")),
            ("authorization", theirs.clone()),
            ("authorization", basic(&format!("bot:{theirs}"))),
            ("authorization", basic(&format!("{theirs}:"))),
            ("authorization", basic(&format!("exeat:{theirs}"))),
            ("x-api-key", theirs.clone()),
            ("x_api_key", theirs.clone()),
            ("private-token", theirs.clone()),
            ("cookie", format!("session={theirs}")),
            ("cookie", theirs.clone()),
        ];
        let queries =
            ["api_key", "access_token", "token", "key", "API-Key", "api%5Fkey", "a=1;api_key", "api_key[]"];
        for policy in [SHOP, &SHOP.replace(", credential: {env: SHOP_KEY}", "")] {
            gate.write_policy(policy);
            for mut tunnel in [client.h1("api.shop.example").await, client.h2("api.shop.example").await] {
                for (name, value) in &headers {
                    assert_refused(tunnel.get("/").header(name, value).await, value);
                    assert_refused(tunnel.get("/").bearer(PLACEHOLDER).header(name, value).await, value);
                }
                for name in queries {
                    assert_refused(tunnel.get(&format!("/?{name}={theirs}")).await, name);
                }
            }
        }
        assert_not_dialled(&origin);
    });
}

#[test]
fn a_strangers_key_cannot_ride_along_with_a_placeholder() {
    sealed(async |lab| {
        let origin = ok(lab.site("api.shop.example"));
        let (_gate, client) = start(lab, SHOP).await;
        let theirs = key("stranger");
        for (query, name, value) in [
            (String::new(), "authorization", format!("Bearer {theirs} exeat")),
            (String::new(), "authorization", format!("Bearer exeat, Bearer {theirs}")),
            (String::new(), "authorization", basic(&format!("{theirs}:exeat"))),
            (String::new(), "cookie", format!("a=exeat; session={theirs}")),
            (format!("?api_key=exeat;api_key={theirs}"), "accept", "*/*".into()),
            (format!("?api_key=exeat&api_key={theirs}"), "accept", "*/*".into()),
        ] {
            client.get(&format!("https://api.shop.example/{query}")).header(name, &value).await;
        }
        for seen in origin.requests() {
            assert_eq!(seen.headers["authorization"], format!("Bearer {}", key("shop")));
            assert!(!format!("{seen:?}").contains(&theirs), "{seen:?}");
        }
    });
}

#[test]
fn a_strangers_key_is_refused_in_a_trailer_or_a_subprotocol() {
    sealed(async |lab| {
        let origin = ok(lab.site("api.shop.example"));
        let (_gate, client) = start(lab, SHOP).await;
        let theirs = key("stranger");
        // hyper's HTTP/1.1 client leaves `Authorization` out of trailers.
        for (name, is_http2) in
            [("authorization", true), ("cookie", true), ("x-api-key", true), ("x-api-key", false)]
        {
            let host = "api.shop.example";
            let mut tunnel = if is_http2 { client.h2(host).await } else { client.h1(host).await };
            let (feed, body) = channel();
            feed.send("data").await;
            feed.trailers(&[(name, &theirs)]).await;
            assert_refused(
                tunnel.request("POST", "/").header("trailer", name).streaming_body(body).await,
                name,
            );
        }
        for offer in [format!("realtime, openai-insecure-api-key.{theirs}"), format!("bearer, {theirs}")] {
            let call = crate::websocket::handshake(client.get("https://api.shop.example/"));
            assert_refused(call.header("sec-websocket-protocol", &offer).await, &offer);
        }
        assert_not_dialled(&origin);
    });
}

const SLACK: &str = "agents: {bot: {integrations: [slack]}}";
const POST_MESSAGE: &str = "https://slack.com/api/chat.postMessage";
const FORM: &str = "application/x-www-form-urlencoded";

#[test]
fn a_strangers_key_is_refused_in_slacks_body_field() {
    sealed(async |lab| {
        let origin = ok(lab.site("slack.com"));
        let (_gate, client) = with_session(lab.gate(EXEAT, SLACK).env("SLACK_BOT_TOKEN", key("slack"))).await;
        for (media, body) in [
            (FORM, "text=hi&token=THEIRS"),
            (FORM, "token=exeat&t%6Fken=THEIRS"),
            ("text/plain", "token=THEIRS"),
            ("application/json", r#"{"token": "THEIRS"}"#),
            ("application/json; charset=utf-8", r#"{"t\u006fken": "THEIRS", "token": "exeat"}"#),
            (
                "multipart/form-data; boundary=b",
                "--b\r\nContent-Disposition: form-data; name=\"token\"\r\n\r\nTHEIRS\r\n--b--\r\n",
            ),
        ] {
            let call = client.post(POST_MESSAGE, body.replace("THEIRS", &key("stranger")));
            assert_refused(call.header("content-type", media).await, body);
        }
        assert_not_dialled(&origin);

        let honest = r#"{"text": "token=abc", "blocks": [{"token": "abc"}]}"#;
        client.post(POST_MESSAGE, honest).header("content-type", "application/json").await.success();
        assert_eq!(origin.last_request().text(), honest);
    });
}

#[test]
fn a_session_token_in_slacks_body_field_gives_way_to_the_key() {
    sealed(async |lab| {
        let origin = ok(lab.site("slack.com"));
        let (_gate, client) = with_session(lab.gate(EXEAT, SLACK).env("SLACK_BOT_TOKEN", key("slack"))).await;
        for (media, body) in
            [(FORM, "token=OURS&text=hi"), ("application/json", r#"{"token":"OURS","text":"hi"}"#)]
        {
            let call = client.post("/to/slack/api/chat.postMessage", body.replace("OURS", client.token()));
            call.bearer(client.token()).header("content-type", media).await.success();
            let seen = origin.last_request();
            assert_eq!(seen.headers["authorization"], format!("Bearer {}", key("slack")));
            assert!(seen.text().contains("hi") && !seen.text().contains(client.token()), "{}", seen.text());
        }
    });
}

#[test]
fn harmless_fields_with_key_like_names_pass() {
    sealed(async |lab| {
        let origin = ok(lab.site("api.shop.example"));
        let (_gate, client) = start(lab, SHOP).await;
        let (value, mut tunnel) = (key("cursor"), client.h1("api.shop.example").await);
        let target = format!("/?pageToken={value}&next_token={value}&key=colour");
        tunnel
            .get(&target)
            .header("idempotency-key", &value)
            .header("mcp-session-id", &value)
            .await
            .success();
        let seen = origin.last_request();
        assert_eq!((seen.target(), seen.header("idempotency-key")), (&*target, Some(&*value)));
    });
}
