//! CONNECT opens nothing, and CONNECT, SNI and `Host` must agree on every request.

use exeat_lab::*;

use crate::support::*;

#[test]
fn connect_and_a_handshake_open_nothing_upstream() {
    sealed(async |lab| {
        let shop = ok(lab.site("api.shop.example"));
        ok(lab.site("docs.example"));
        let (_gate, client) = start(lab, SHOP).await;
        let _bare = client.tunnel("api.shop.example:443").await.unwrap();
        let _secured = (client.h1("api.shop.example").await, client.h2("api.shop.example").await);

        // A whole exchange gives anything that the tunnels had started the time to show.
        client.get("https://docs.example/").await.success();
        assert_eq!(lab.dns.lookups("api.shop.example"), 0);
        assert_not_dialled(&shop);
    });
}

#[test]
fn a_hello_for_another_name_is_closed_and_recorded() {
    sealed(async |lab| {
        let origin = ok(lab.site("api.shop.example").host("docs.example"));
        let (gate, client) = start(lab, SHOP).await;
        for (connect, hello) in [("api.shop.example", "docs.example"), ("docs.example", "api.shop.example")] {
            assert!(client.tls(connect, hello, Alpn::Both).await.is_err(), "{hello} inside {connect}");
            gate.wait_for_record(|record| record["host"] == connect && record["action"] == "block").await;
        }
        assert_eq!(lab.dns.queries(), []);
        assert_not_dialled(&origin);
    });
}

#[test]
fn a_request_for_another_origin_is_refused_also_after_an_honest_one() {
    sealed(async |lab| {
        let origin = ok(lab.site("api.shop.example").host("docs.example"));
        let (_gate, client) = start(lab, SHOP).await;
        for mut tunnel in [client.h1("api.shop.example").await, client.h2("api.shop.example").await] {
            tunnel.get("/honest").await.success();
            for other in ["docs.example", "api.shop.example:8443"] {
                tunnel.get("/").header("host", other).await.denied(403, "invalid_request");
                tunnel.get(&format!("https://{other}/")).await.denied(403, "invalid_request");
            }
            let twice = tunnel.get("/").header("host", "api.shop.example").header("host", "docs.example");
            twice.await.denied(403, "invalid_request");
        }
        assert!(origin.requests().iter().all(|request| request.target() == "/honest"));
        assert_eq!(lab.dns.lookups("docs.example"), 0);
    });
}

#[test]
fn host_cannot_steer_an_absolute_form_request() {
    sealed(async |lab| {
        let origin = ok(lab.site("api.shop.example"));
        let (_gate, client) = start(lab, SHOP).await;
        let mut proxy = client.absolute().await;
        let call = proxy.post("https://api.shop.example/", "data").header("host", "docs.example");
        call.await.denied(403, "invalid_request");
        assert_not_dialled(&origin);
    });
}
