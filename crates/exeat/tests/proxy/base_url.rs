//! `Location` on `/to/NAME/…`. A client that left the route would take its token along.

use exeat_lab::*;

use crate::support::*;

async fn assert_locations(lab: &Lab, rows: &[(&str, &str)]) {
    lab.site(API).serve(async |request| redirect(302, request.headers()["x-go"].to_str().unwrap()));
    let (_gate, client) = start(gate(lab, "")).await;
    for (sent, expected) in rows {
        let reply = client.get("/to/api/v1/old").bearer(client.token()).header("x-go", sent).await;
        assert_eq!((reply.status.as_u16(), reply.header("location")), (302, Some(*expected)), "{sent}");
    }
}

#[test]
fn a_location_within_the_integration_stays_on_the_route() {
    let rows = [
        ("/v2/new?a=%2f", "/to/api/v2/new?a=%2f"),
        ("https://api.example/v2/new?a=%2f", "/to/api/v2/new?a=%2f"),
        ("HTTPS://API.example:443", "/to/api/"),
        ("new", "new"),
        ("?page=2", "?page=2"),
    ];
    sealed(async |lab| assert_locations(lab, &rows).await);
}

#[test]
fn a_location_without_a_scheme_stays_on_the_route() {
    sealed(async |lab| assert_locations(lab, &[("//api.example/v2/new", "/to/api/v2/new")]).await);
}

#[test]
fn a_rewritten_location_keeps_its_fragment() {
    let rows = [("/new#part", "/to/api/new#part"), ("https://api.example/new#part", "/to/api/new#part")];
    sealed(async |lab| assert_locations(lab, &rows).await);
}

#[test]
fn a_location_elsewhere_is_left_alone() {
    let elsewhere =
        ["https://docs.example/a", "https://api.example.docs.example/a", "https://api.example:8443/a"];
    sealed(async |lab| assert_locations(lab, &elsewhere.map(|url| (url, url))).await);
}
