//! The gate's own paths, which the libraries call, inside a sandbox.

use exeat_lab::*;
use serde_json::Value;

use crate::support::*;

const POLICY: &str = "
agents: {bot: {}, admin: {integrations: [shop]}}
integrations: {shop: {hosts: [api.shop.example]}}";

#[test]
fn the_api_inside_is_the_runs_own_session_whatever_token_is_shown() {
    sealed(async |lab| {
        let _docs = lab.site("docs.example").serve(async |_| text("hello"));
        let shop = lab.site("api.shop.example").serve(async |_| text("made"));
        let user = lab.account(EXEAT, User::Ordinary).policy(POLICY);
        let token = user.exeat(&["session", "new", "--agent", "admin"]).await.success();
        let user = user.env("EXEAT_URL", "http://127.0.0.1:8484").env("EXEAT_TOKEN", token.trim());
        let script = r#"
            test -z "$EXEAT_TOKEN" || exit 1
            curl -sS "$EXEAT_URL/v1/fetch" -H "Authorization: Bearer $1" -d '{"url": "https://docs.example/"}'
            curl -sS "$EXEAT_URL" --request-target https://api.shop.example/ -H "Proxy-Authorization: Bearer $1" -d x
            curl -sS "$EXEAT_URL/to/shop/" -H "Authorization: Bearer $1" -d x
            curl -sS "$EXEAT_URL/v1/scan" -d '{"text": "a guess"}'"#;
        let answers = user.sh(&["--agent", "bot"], script).args(["sh", token.trim()]).await.json_lines();

        let [page, proxied, by_base_url, scanned] = answers.as_slice() else { panic!("{answers:?}") };
        let framed = [&page["frame"]["before"], &page["text"], &page["frame"]["after"]];
        let framed: String = framed.into_iter().filter_map(Value::as_str).collect();
        assert_has(&framed, "status: 200\n\nhello\n</untrusted-");
        assert!(
            proxied["error"].is_object() && by_base_url["error"].is_object() && shop.requests().is_empty()
        );
        assert_eq!(scanned["error"]["category"], "not_authorized");
        let decisions = records(&user, "decision");
        assert!(decisions.len() == 4 && decisions.iter().all(|line| line["agent"] == "bot"), "{decisions:?}");
    });
}

#[test]
fn a_scan_is_refused_before_its_body_is_read() {
    const CLIENT: &str = r#"
import http.client, os
for path in "/v1/scan", "/v1/redact":
    for body in None, bytes(16 << 20):
        gate = http.client.HTTPConnection(os.environ["EXEAT_URL"].removeprefix("http://"), timeout=10)
        gate.request("POST", path, body, {"Content-Length": 16 << 20})
        print(gate.getresponse().getheader("exeat-category"))"#;
    sealed(async |lab| {
        let user = lab.account(EXEAT, User::Ordinary);
        assert_eq!(user.run(&[], &["python3", "-ISc", CLIENT]).await.success(), "not_authorized\n".repeat(4));
    });
}
