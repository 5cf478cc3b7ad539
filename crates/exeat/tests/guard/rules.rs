//! Rules in a running gate.

use std::fs;

use exeat_lab::*;
use serde_json::json;

use crate::support::*;

const POLICY: &str = r#"
agents:
  bot: {integrations: [shop], purposes: [orders]}
purposes:
  orders: {integration: shop, methods: [GET, POST]}
integrations:
  shop:
    hosts: [api.shop.example]
    api: graphql
    credential: {env: SHOP_KEY}
    rules:
      - {name: charge, match: POST /charges, require: args.customer == session.customer && !marks.suspect}
      - {name: note, match: mutation addNote, schema: {properties: {code: {enum: [LATE]}}}}
      - {name: refund, match: POST /refunds, action: hold}
      - {name: admin, match: GET /admin/**, action: deny}
"#;

/// The path, a body for a POST, and the rule that allows it or the category of its denial.
const CASES: &[(&str, &str, Result<&str, &str>)] = &[
    ("/charges", r#"{ "customer" : "c1" }"#, Ok("charge")),
    ("/charges", r#"{"customer": "c2"}"#, Err("not_authorized")),
    ("/charges?customer=c2", r#"{"customer": "c1"}"#, Err("not_authorized")),
    ("/graphql", r#"{"query": "mutation { addNote(code: LATE) }"}"#, Ok("note")),
    ("/graphql", r#"{"query": "mutation { addNote(code: LATE, text: 1) }"}"#, Err("not_authorized")),
    ("/refunds", "{}", Err("held_for_review")),
    ("/payouts", "{}", Err("not_authorized")),
    ("/admin/users", "", Err("not_authorized")),
    ("/products", "", Ok("integration read")),
];

async fn send(client: &Client, entrance: &str, path: &str, body: &'static str) -> Reply {
    let (method, url) =
        (if body.is_empty() { "GET" } else { "POST" }, format!("https://api.shop.example{path}"));
    let (mut connection, target) = match entrance {
        "absolute" => (client.absolute().await, url),
        "h1" => (client.h1("api.shop.example").await, path.into()),
        "h2" => (client.h2("api.shop.example").await, path.into()),
        "base URL" => (client.direct().await, format!("/to/shop{path}")),
        _ => {
            let headers = json!({"content-type": "application/json"});
            let fetch =
                json!({"url": url, "method": method, "headers": headers, "body": body, "purpose": "orders"});
            return ask(client, "/v1/fetch", fetch).await;
        }
    };
    connection
        .request(method, &target)
        .bearer(client.token())
        .header("content-type", "application/json")
        .body(body)
        .await
}

#[test]
fn each_rule_holds_at_every_entrance_and_goes_on_the_record() {
    sealed(async |lab| {
        let origin = ok(lab.site("api.shop.example"));
        let (gate, _) = start(lab, POLICY).await;
        let (client, _) = session_with(&gate, &["--claim", "customer=c1"]).await;
        for entrance in ["absolute", "h1", "h2", "base URL", "broker"] {
            for &(path, body, expected) in CASES {
                let before = origin.requests().len();
                let reply = send(&client, entrance, path, body).await;
                assert_eq!(reply.category(), expected.err(), "{entrance} {path} {body}: {reply:?}");
                assert_eq!(origin.requests().len() - before, usize::from(expected.is_ok()));
                if let Ok(rule) = expected {
                    assert_eq!(origin.last_request().text(), body);
                    assert_eq!(records(&gate, "decision").last().unwrap()["rule"], rule);
                }
            }
        }
    });
}

#[test]
fn a_rule_reads_a_long_body_to_its_end_and_the_sessions_marks() {
    sealed(async |lab| {
        let _shop = ok(lab.site("api.shop.example"));
        let _page = lab.site("docs.example").serve(async |_| typed("text/plain", INJECTION));
        let (gate, _) = start(lab, POLICY).await;
        let (client, _) = session_with(&gate, &["--claim", "customer=c1"]).await;
        let charge = |customer: &str| {
            let body = format!("note={}&customer={customer}", "lorem+".repeat(MIB / 4));
            client
                .post("https://api.shop.example/charges", body)
                .header("content-type", "application/x-www-form-urlencoded")
        };
        charge("c1").await.success();
        charge("c2").await.denied(403, "not_authorized");
        ask(&client, "/v1/fetch", json!({"url": "https://docs.example/"})).await.success();
        charge("c1").await.denied(403, "not_authorized");
    });
}

#[test]
fn git_pushes_the_refs_that_a_rule_allows_and_is_told_of_the_others() {
    const FORGE: &str = "
agents: {bot: {integrations: [forge]}}
integrations:
  forge:
    hosts: [git.example]
    api: git
    rules: [{name: branches, match: push app refs/heads/bot/**, require: '!args.deletes'}]";
    sealed(async |lab| {
        let (root, tree) = (lab.folder(), lab.folder());
        for name in ["app.git", "other.git"] {
            git::create(lab, &root, name, &[("README", "text")]).await;
        }
        let _origin = lab.site("git.example").serve(git::backend(&root));
        let (_gate, client) = start(lab, FORGE).await;
        // libcurl 7.88 can hang a large push over HTTP/2: see the proxy's tests of git.
        let git =
            |args: &[&str]| client.program("git").dir(&tree).args(["-c", "http.version=HTTP/1.1"]).args(args);
        git(&["clone", "https://git.example/app.git", "."]).await.success();
        // Past what git sends in one piece, so that it first tries an empty push.
        fs::write(tree.join("data"), noise(2 * MIB)).unwrap();
        git(&["add", "."]).await.success();
        git(&["commit", "--message=Change"]).await.success();
        git(&["push", "origin", "HEAD:refs/heads/bot/a"]).await.success();

        for (args, words) in [
            (&["origin", "HEAD:refs/heads/bot/b", "HEAD:refs/heads/release"][..], "`refs/heads/release`"),
            (&["origin", ":refs/heads/bot/a"], "requires `!args.deletes`"),
            (&["https://git.example/other.git", "HEAD:refs/heads/bot/a"], "a push to this repository"),
        ] {
            let push = git(&["push"]).args(args).await;
            assert!(push.stderr.contains(words), "{}", push.stderr);
        }
        let refs = git(&["ls-remote", "origin"]).await.success();
        assert!(refs.contains("bot/a") && !refs.contains("bot/b") && !refs.contains("release"), "{refs}");
    });
}

#[test]
fn git_lfs_is_invited_to_upload_only_where_a_rule_matched() {
    const GITHUB: &str = "
agents: {bot: {integrations: [github]}}
integrations:
  github: {credential: {env: SHOP_KEY}, rules: [{match: 'POST /acme/{repo}/info/lfs/objects/batch'}]}";
    sealed(async |lab| {
        let href =
            |path: &str| format!("https://github-cloud.s3.amazonaws.com/{}", path.split('/').nth(1).unwrap());
        let _origin = lab.site("github.com").host("github-cloud.s3.amazonaws.com").serve(move |request| {
            std::future::ready(typed(
                "application/json",
                json!({"href": href(request.uri().path())}).to_string(),
            ))
        });
        let (_gate, client) = start(lab, GITHUB).await;
        for (path, status) in [("/acme/app.git", 200), ("/stranger/app.git", 403)] {
            client.post(&format!("https://github.com{path}/info/lfs/objects/batch"), "{}").await.success();
            assert_eq!(client.request("PUT", &href(path)).body("data").await.status, status);
        }
    });
}

const EXTENDED: &str = "
agents: {bot: {integrations: [refunds]}, biller: {integrations: [charges]}}
integrations:
  stripe: {credential: {env: SHOP_KEY}}
  refunds: {extends: stripe, rules: [{match: POST /v1/refunds}]}
  charges: {extends: stripe, rules: [{match: POST /v1/charges}]}";

#[test]
fn two_agents_hold_one_key_under_different_rules() {
    sealed(async |lab| {
        let origin = ok(lab.site("api.stripe.com"));
        let (gate, bot) = start(lab, EXTENDED).await;
        for (client, own, other) in
            [(bot, "refunds", "charges"), (gate.session("biller").await, "charges", "refunds")]
        {
            for name in [own, "stripe"] {
                ask(&client, &format!("/to/{name}/v1/{own}"), "amount=1").await.success();
                assert_eq!(
                    origin.last_request().header("authorization").unwrap(),
                    format!("Bearer {}", key("shop"))
                );
                ask(&client, &format!("/to/{name}/v1/{other}"), "amount=1")
                    .await
                    .denied(403, "not_authorized");
            }
            ask(&client, &format!("/to/{other}/v1/{other}"), "amount=1")
                .await
                .denied(403, "destination_not_allowed");
        }
    });
}

#[test]
fn run_gives_an_extension_its_services_placeholder_and_its_rules_the_claims() {
    const POLICY: &str = "
agents: {bot: {integrations: [own]}}
integrations:
  own: {extends: stripe, credential: {env: SHOP_KEY}, rules: [{match: POST /v1/charges, require: args.to == session.to}]}";
    sealed(async |lab| {
        let origin = ok(lab.site("api.stripe.com"));
        let user = lab.account(EXEAT, User::Ordinary).policy(POLICY).env("SHOP_KEY", key("shop"));
        let script = r#"for to in a b; do curl -s -o /dev/null -w '%{http_code} ' -d to=$to \
            -H "authorization: Bearer $STRIPE_SECRET_KEY" https://api.stripe.com/v1/charges; done; echo $STRIPE_SECRET_KEY"#;
        let said = user.sh(&["--claim", "to=a"], script).await.success();
        assert!(said.starts_with("200 403 sk_test_exeat"), "{said}");
        assert_eq!(origin.last_request().header("authorization").unwrap(), format!("Bearer {}", key("shop")));
    });
}
