//! The gate holds the key, and puts it in its own slot for its own hosts.

use std::fs;

use exeat_lab::*;

use crate::support::*;

const URL: &str = "https://api.shop.example/";

fn shop_with(credential: &str) -> String {
    SHOP.replace("env: SHOP_KEY", credential)
}

fn bearer(name: &str) -> String {
    format!("Bearer {}", key(name))
}

#[test]
fn a_key_fills_its_slot_whether_that_is_empty_or_holds_a_placeholder() {
    sealed(async |lab| {
        let origin = ok(lab.site("api.shop.example"));
        let (gate, client) = start(lab, SHOP).await;
        let real = key("shop");
        for (slot, name, sent, arrives) in [
            ("", "authorization", format!("Bearer {PLACEHOLDER}"), bearer("shop")),
            (", header: X-Api-Key", "x-api-key", PLACEHOLDER.into(), real.clone()),
            (
                ", basic: bot",
                "authorization",
                basic(&format!("bot:{PLACEHOLDER}")),
                basic(&format!("bot:{real}")),
            ),
        ] {
            gate.write_policy(&shop_with(&format!("env: SHOP_KEY{slot}")));
            for mut tunnel in [client.h1("api.shop.example").await, client.h2("api.shop.example").await] {
                tunnel.get("/").await.success();
                assert_eq!(origin.last_request().headers[name], arrives, "{slot}");
                tunnel.get("/").header(name, &sent).header(name, &sent).await.success();
                let seen = origin.last_request();
                assert_eq!(seen.headers.get_all(name).iter().collect::<Vec<_>>(), [&arrives], "{slot}");
            }
        }
    });
}

#[test]
fn a_key_in_the_query_is_escaped_and_leaves_the_rest_as_written() {
    sealed(async |lab| {
        let origin = ok(lab.site("api.shop.example"));
        let gate = lab.gate(EXEAT, &shop_with("file: key, query: appid")).file("key", key("a+b&c"));
        let (_gate, client) = with_session(gate).await;
        let escaped = key("a+b&c").replace('+', "%2B").replace('&', "%26");
        for (sent, before) in
            [("", ""), ("?q=a%2fb", "q=a%2fb&"), (&format!("?q=1&appid={PLACEHOLDER}"), "q=1&")]
        {
            client.get(&format!("{URL}{sent}")).await.success();
            assert_eq!(origin.last_request().target(), format!("/?{before}appid={escaped}"));
            assert_eq!(origin.last_request().header("authorization"), None);
        }
    });
}

#[test]
fn a_key_file_is_read_again_when_it_changes_however_an_editor_saved_it() {
    sealed(async |lab| {
        let origin = ok(lab.site("api.shop.example"));
        let (gate, client) =
            with_session(lab.gate(EXEAT, &shop_with("file: key")).file("key", key("old"))).await;
        let mut tunnel = client.h1("api.shop.example").await;
        for (name, before, after) in
            [("bare", "", ""), ("unix", "", "\n"), ("crlf", "", "\r\n"), ("bom", "\u{feff}", "\r\n")]
        {
            gate.write("key", format!("{before}{}{after}", key(name)));
            tunnel.get("/").await.success();
            assert_eq!(origin.last_request().headers["authorization"], bearer(name));
        }
        fs::write(gate.path("key"), key("in-place")).unwrap();
        tunnel.get("/").await.success();
        assert_eq!(origin.last_request().headers["authorization"], bearer("in-place"));
    });
}

#[test]
fn a_removed_or_spoilt_key_file_denies_until_it_is_back() {
    sealed(async |lab| {
        let origin = ok(lab.site("api.shop.example"));
        let (gate, client) =
            with_session(lab.gate(EXEAT, &shop_with("file: key")).file("key", key("old"))).await;
        client.get(URL).await.success();
        fs::remove_file(gate.path("key")).unwrap();
        client.get(URL).await.denied(503, "unavailable");
        for spoilt in ["\n".into(), format!("{}\r\nX-Injected: 1", key("new"))] {
            gate.write("key", spoilt);
            client.get(URL).await.denied(503, "unavailable");
        }
        assert_eq!(origin.requests().len(), 1);

        gate.write("key", key("new"));
        client.get(URL).await.success();
        assert_eq!(origin.last_request().headers["authorization"], bearer("new"));
    });
}

#[test]
fn a_placeholder_outside_its_slot_is_inert_text() {
    sealed(async |lab| {
        let origin = ok(lab.site("api.shop.example"));
        let (_gate, client) = start(lab, SHOP).await;
        let (target, body) = (format!("/{PLACEHOLDER}?note={PLACEHOLDER}"), format!("key = {PLACEHOLDER}"));
        let mut tunnel = client.h1("api.shop.example").await;
        tunnel
            .post(&target, body.clone())
            .header("x-note", PLACEHOLDER)
            .header("x-api-key", PLACEHOLDER)
            .await
            .success();

        let seen = origin.last_request();
        assert_eq!((seen.target(), seen.text(), seen.header("x-note")), (&*target, body, Some(PLACEHOLDER)));
        assert_eq!(seen.headers["authorization"], bearer("shop"));
        assert_eq!(format!("{seen:?}").matches(&key("shop")).count(), 1);
    });
}

#[test]
fn a_key_goes_to_no_other_host() {
    const POLICY: &str = "
agents: {bot: {integrations: [shop, keyless, github]}}
integrations:
  shop: {hosts: ['*.shop.example'], credential: {env: SHOP_KEY, header: X-Api-Key}}
  keyless: {hosts: [keyless.example]}
  github: {credential: {env: SHOP_KEY}}
";
    sealed(async |lab| {
        let origin = ok(lab.site("a.b.shop.example"));
        let (_gate, client) = start(lab, POLICY).await;
        client.get("https://a.b.shop.example/").await.success();
        assert_eq!(origin.last_request().headers["x-api-key"], key("shop"));
        for host in [
            "shop.example",
            "myshop.example",
            "a.shop.example.bad.example",
            "keyless.example",
            "raw.githubusercontent.com",
        ] {
            lab.dns.set(host, [origin.address.ip()]);
            for mut tunnel in [client.h1(host).await, client.h2(host).await] {
                tunnel.get("/").header("x-api-key", PLACEHOLDER).await.success();
                let seen = format!("{:?}", origin.last_request());
                assert!(!seen.contains(&key("shop")), "{seen}");
            }
        }
    });
}

/// The places from which the token was forwarded, in clear or as Basic.
async fn forwarded_from(lab: &Lab, places: &[(&str, &str, &str)]) -> Vec<String> {
    let origin = ok(lab.site("api.shop.example"));
    let (_gate, client) = start(lab, SHOP).await;
    let (token, mut leaks) = (client.token(), Vec::new());
    let encoded = client.authorization().unwrap();
    for place @ &(query, name, value) in places {
        let [query, value] =
            [query, value].map(|text| text.replace("TOKEN", token).replace("BASIC", &encoded));
        let reply = client.get(&format!("/to/shop/{query}")).header(name, &value).await;
        let seen = reply.category().is_none().then(|| format!("{:?}", origin.last_request()));
        if seen.is_some_and(|seen| seen.contains(token) || seen.contains(&encoded)) {
            leaks.push(format!("{place:?}"));
        }
    }
    leaks
}

#[test]
fn a_session_token_in_a_usual_slot_never_reaches_an_origin() {
    sealed(async |lab| {
        let places = [
            ("", "authorization", "Bearer TOKEN"),
            ("", "authorization", "BASIC"),
            ("", "proxy-authorization", "BASIC"),
            ("", "x-api-key", "TOKEN"),
            ("", "x-goog-api-key", "TOKEN"),
            ("", "cookie", "session=TOKEN"),
            ("", "exeat-workflow", "TOKEN"),
            ("?key=TOKEN", "accept", "*/*"),
            ("?access_token=TOKEN", "accept", "*/*"),
        ];
        assert_eq!(forwarded_from(lab, &places).await, [""; 0]);
    });
}

#[test]
fn a_session_token_that_the_gate_accepted_anywhere_else_never_reaches_an_origin() {
    sealed(async |lab| {
        let places =
            [("", "x-shop-login", "TOKEN"), ("", "x-shop-login", "BASIC"), ("?appid=TOKEN", "accept", "*/*")];
        assert_eq!(forwarded_from(lab, &places).await, [""; 0]);
    });
}

#[test]
fn the_proxy_password_is_not_forwarded_even_from_inside_a_tunnel() {
    sealed(async |lab| {
        let origin = ok(lab.site("api.shop.example").host("docs.example"));
        let (_gate, client) = start(lab, SHOP).await;
        for url in [URL, "https://docs.example/"] {
            client.absolute().await.get(url).await.success();
            client.get(url).header("proxy-authorization", &client.authorization().unwrap()).await.success();
        }
        assert!(origin.requests().iter().all(|request| request.header("proxy-authorization").is_none()));
    });
}

#[test]
fn a_strangers_key_does_not_ride_along_as_the_basic_user() {
    sealed(async |lab| {
        let origin = ok(lab.site("api.shop.example"));
        let (_gate, client) = start(lab, SHOP).await;
        for user in [key("stranger"), key("stranger") + " ", key("stranger") + "/"] {
            let call = client.get("https://api.shop.example/");
            call.header("authorization", &basic(&format!("{user}:{PLACEHOLDER}"))).await.success();
            assert_eq!(origin.last_request().headers["authorization"], format!("Bearer {}", key("shop")));
        }
    });
}
