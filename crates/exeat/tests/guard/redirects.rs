//! The proxy relays a redirect, and decides the client's next request like any other.

use exeat_lab::*;

use crate::support::*;

#[test]
fn a_redirect_to_a_private_name_is_relayed_and_its_next_hop_denied() {
    sealed(async |lab| {
        lab.site("docs.example").serve(async |_| redirect(302, "https://inward.example/"));
        let inside = ok(lab.origin(PRIVATE[0]).host("inward.example"));
        let (_gate, client) = start(lab, READER).await;
        assert_eq!(
            client.get("https://docs.example/").await.header("location"),
            Some("https://inward.example/")
        );
        assert_eq!(lab.dns.lookups("inward.example"), 0);

        let followed = client.program("curl").args(["-sL", "https://docs.example/"]).await;
        assert_eq!(followed.json_lines()[0]["error"]["category"], "resolution_failed");
        assert_not_dialled(&inside);
    });
}

#[test]
fn a_catalog_redirect_opens_its_exact_url_for_a_read_by_that_session() {
    const POLICY: &str = "agents: {bot: {reads: integrations, integrations: [github]}}";
    const ASSET: &str = "https://objects.githubusercontent.com/asset/1?sig=a%2Fb&expires=9";
    sealed(async |lab| {
        lab.site("api.github.com").serve(async |request| {
            redirect(302, if request.uri().path() == "/asset" { ASSET } else { "https://docs.example/" })
        });
        let storage = ok(lab.site("objects.githubusercontent.com").host("docs.example"));
        let (gate, client) = with_session(lab.gate(EXEAT, POLICY).env("GH_TOKEN", key("github"))).await;
        client.get(ASSET).await.denied(403, "destination_not_allowed");
        for path in ["asset", "unlisted"] {
            assert_eq!(client.get(&format!("https://api.github.com/{path}")).await.status, 302);
        }

        for near in [
            ASSET.replace("/1", "/2"),
            ASSET.replace("=9", "=8"),
            ASSET.replace('&', "%26"),
            ASSET.replace("https", "http"),
            format!("{ASSET}&data=x"),
            "https://docs.example/".into(),
        ] {
            client.get(&near).await.denied(403, "destination_not_allowed");
        }
        client.post(ASSET, "data").await.denied(403, "destination_not_allowed");
        gate.session("bot").await.get(ASSET).await.denied(403, "destination_not_allowed");
        assert_not_dialled(&storage);

        client.get(ASSET).await.success();
        assert_eq!(storage.last_request().target(), "/asset/1?sig=a%2Fb&expires=9");
        assert_eq!(storage.last_request().header("authorization"), None);

        gate.write_policy("agents: {bot: {reads: integrations}}");
        client.get(ASSET).await.denied(403, "destination_not_allowed");
    });
}
