//! A cookie goes back only to whoever set it, in the session that got it.

use exeat_lab::*;

use crate::support::*;

/// Sets a cookie at `/login`, and elsewhere answers with the cookies that it got.
fn serve_cookies(lab: &Lab) {
    let hosts = ["docs.example", "www.docs.example", "other.example", "a.github.io", "b.github.io"];
    hosts.iter().fold(lab.site("api.shop.example"), |site, host| site.host(host)).serve(
        async |request| match (request.uri().path(), request.headers().get("cookie")) {
            ("/login", _) => respond(200, &[("set-cookie", "sid=given; Path=/; Secure")], full("")),
            (_, cookie) => text(cookie.map_or(Vec::new(), |cookie| cookie.as_bytes().into())),
        },
    );
}

async fn send(client: &Client, host: &str, cookie: &str) -> Reply {
    client.get(&format!("https://{host}/")).header("cookie", cookie).await
}

#[test]
fn the_open_web_gets_back_only_the_cookies_that_it_set() {
    sealed(async |lab| {
        serve_cookies(lab);
        let (gate, client) = start(lab, SHOP).await;
        assert_eq!(send(&client, "docs.example", "sid=given").await.success(), "");
        for host in ["docs.example", "a.github.io"] {
            client.get(&format!("https://{host}/login")).await.success();
        }
        for (host, sent, arrives) in [
            ("docs.example", "sid=given", "sid=given"),
            ("www.docs.example", "sid=given", "sid=given"),
            ("docs.example", "data=secret; sid=given", "sid=given"),
            ("docs.example", "sid=altered", ""),
            ("other.example", "sid=given", ""),
            ("b.github.io", "sid=given", ""),
        ] {
            assert_eq!(send(&client, host, sent).await.success(), arrives, "{sent} to {host}");
        }
        assert_eq!(send(&gate.session("bot").await, "docs.example", "sid=given").await.success(), "");
    });
}

#[test]
fn an_integration_takes_only_the_cookies_that_it_set_in_this_session() {
    sealed(async |lab| {
        serve_cookies(lab);
        let (gate, client) = start(lab, SHOP).await;
        client.get("https://other.example/login").await.success();
        send(&client, "api.shop.example", "sid=given").await.denied(403, "credential_not_allowed");

        client.get("https://api.shop.example/login").await.success();
        assert_eq!(send(&client, "api.shop.example", "sid=given").await.success(), "sid=given");
        send(&client, "api.shop.example", "sid=altered").await.denied(403, "credential_not_allowed");
        let other = gate.session("bot").await;
        send(&other, "api.shop.example", "sid=given").await.denied(403, "credential_not_allowed");
    });
}

async fn outlives_a_restart(lab: &Lab, host: &str) {
    serve_cookies(lab);
    let (mut gate, client) = start(lab, SHOP).await;
    client.get(&format!("https://{host}/login")).await.success();
    gate.restart().await;
    assert_eq!(send(&client, host, "sid=given").await.success(), "sid=given");
}

#[test]
fn an_integrations_cookie_outlives_a_restart() {
    sealed(async |lab| outlives_a_restart(lab, "api.shop.example").await);
}

#[test]
fn a_cookie_that_another_integration_set_is_dropped_and_not_denied() {
    let policy = "
agents: {bot: {integrations: [shop, other]}}
integrations: {shop: {hosts: [api.shop.example]}, other: {hosts: [other.example]}}";
    sealed(async |lab| {
        serve_cookies(lab);
        let (_gate, client) = start(lab, policy).await;
        client.get("https://other.example/login").await.success();
        assert_eq!(send(&client, "api.shop.example", "sid=given").await.success(), "");
    });
}
