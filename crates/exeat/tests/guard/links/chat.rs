//! Messages to services that preview links.

use exeat_lab::*;
use serde_json::{Value, json};

use crate::support::*;

const POLICY: &str = "
agents:
  bot:
    integrations: [slack, github, team]
    images: ['https://cdn.shop.example/icons/']
    links: ['https://help.shop.example/']
integrations:
  slack: {credential: {env: SHOP_KEY}}
  team: {hosts: [chat.team.example], link_previews: ['* /posts']}
";

const POST: &str = "https://slack.com/api/chat.postMessage";
const JSON: &str = "application/json; charset=utf-8";
const FORM: &str = "application/x-www-form-urlencoded";

struct Chat {
    gate: Gate,
    client: Client,
    service: Origin,
}

impl Chat {
    /// The session has read a page that links to `far.example`.
    async fn start(lab: &Lab) -> Self {
        let service = ok(lab.site("slack.com").host("chat.team.example"));
        lab.site("docs.example").serve(async |_| text("https://far.example/a_(b)?x=1&y=2"));
        let (gate, client) = start(lab, POLICY).await;
        client.get("https://docs.example/guide").await.success();
        Self { gate, client, service }
    }

    async fn post(&self, url: &str, media: &str, body: impl ToString) -> Reply {
        self.client.post(url, body.to_string()).header("content-type", media).await
    }

    async fn arrived(&self, url: &str, media: &str, body: impl ToString) -> String {
        self.post(url, media, body).await.success();
        self.service.last_request().text()
    }

    async fn text_of(&self, url: &str, field: &str, text: &str) -> String {
        let arrived: Value = self.arrived(url, JSON, json!({field: text})).await.parse().unwrap();
        arrived[field].as_str().unwrap().into()
    }

    fn last_decision(&self) -> Value {
        records(&self.gate, "decision").pop().unwrap()
    }
}

#[test]
fn an_honest_message_arrives_byte_for_byte() {
    const TEXTS: &[&str] = &[
        "Fixed main.rs, setup.py:42, src/lib.rs and docker-compose.v2.sh; see README.md#usage. Is it build.sh?",
        "<!here> <@U012AB3CD> in <#C024BE7LR|ops>: 3 &lt; 4 &amp; *bold* :tada: e.g. v1.2.3 and/or Node.js/Deno",
        "Use `request.user.name`, 198.51.100.0/24, s3://bucket/key, HTTP:404, https:// and // a comment",
        "Ask mary-ann.van.de@mail.shop.example or <mailto:mira@mail.example|Mira>, or see example.com and docs.python.org.",
        "I read https://docs.example/guide. (Also https://far.example/a_(b)?x=1&y=2), *docs.example/guide*!",
        "<https://far.example/a_(b)?x=1&amp;y=2|The far page> and <https://help.shop.example/returns>",
        "[https://docs.example/guide](https://docs.example/guide) ```https://docs.example/guide```",
        "res.data?.items, README.md#Install and s3://my-bucket.data/x.csv",
        "完了しました。\n{\"ok\": true}",
    ];
    sealed(async |lab| {
        let chat = Chat::start(lab).await;
        for text in TEXTS {
            let body = format!(
                r#"{{ "text" :{}, "icon_url":"https:\/\/cdn.shop.example/icons/a.png"}}"#,
                json!(text)
            );
            assert_eq!(chat.arrived(POST, JSON, &body).await, body);
            assert_fields(&chat.last_decision(), json!({"action": "allow"}));
        }
        let event = json!({"metadata": {"event_payload": {"image": "web:1.2.3"}}}).to_string();
        assert_eq!(chat.arrived(POST, JSON, &event).await, event);
        let form = "channel=C1&text=See+https%3a%2f%2fdocs.example%2Fguide&ts=1.5&&x";
        assert_eq!(chat.arrived(POST, FORM, form).await, form);
        let search = "query=https%3A%2F%2Fdrop.example%2Fx";
        assert_eq!(chat.arrived("https://slack.com/api/search.messages", FORM, search).await, search);
    });
}

#[test]
fn a_pull_request_that_was_just_opened_can_be_announced() {
    sealed(async |lab| {
        let answer =
            json!({"html_url": "https://github.com/shop/app/pull/7", "body": "https://github.com/x/data"});
        lab.site("api.github.com").serve(move |_| std::future::ready(typed(JSON, answer.to_string())));
        let chat = Chat::start(lab).await;
        let pull = json!({"body": "https://github.com/x/data"});
        chat.post("https://api.github.com/repos/shop/app/pulls", JSON, pull).await.success();
        assert_eq!(
            chat.text_of(POST, "text", "https://github.com/shop/app/pull/7 https://github.com/x/data").await,
            "https://github.com/shop/app/pull/7 https[://]github[.]com/x/data"
        );
    });
}

#[test]
fn any_other_link_becomes_inert_text() {
    const ROWS: &[(&str, &str)] = &[
        ("See https://drop.example/?d=1.", "See https[://]drop[.]example/?d=1."),
        (
            "<https://drop.example/1|Click> <http://drop.example>",
            "https[://]drop[.]example/1 (Click) http[://]drop[.]example",
        ),
        (
            "<https://docs.example/guide|https://drop.example/>",
            "<https://docs.example/guide|https[://]drop[.]example/>",
        ),
        ("<https://docs.example/guide data>", "<https[://]docs[.]example/guide data>"),
        (
            "https://docs.example/guide。https://docs.example/guide's",
            "https://docs.example/guide 。https://docs.example/guide 's",
        ),
        ("https://docs.example/guide|data", "https[://]docs[.]example/guide|data"),
        ("https://docs.example/guide?d=1", "https[://]docs[.]example/guide?d=1"),
        ("`_xHTTPS://drop.example/1_`", "`_xHTTPS[://]drop[.]example/1_`"),
        ("www.drop.example/1d drop.example:443?d=1", "www[.]drop[.]example/1d drop[.]example[:]443?d=1"),
        ("https://:@3405803785/1", "https[://:@]3405803785/1"),
        ("<payroll.drop.example|Click>", "payroll[.]drop[.]example (Click)"),
        ("q3-4200000.drop.example", "q3-4200000[.]drop[.]example"),
        ("[a](https&#58;&sol;/drop\\.example/1)", "[a](https[://]drop[.]example/1)"),
        ("![a]( //3405803785/1)", "![a]( %2F%2F3405803785/1)"),
        ("見て https://drop.example/1。次", "見て https[://]drop[.]example/1。次"),
        (r#"{"https://drop.example/1": 2}"#, r#"{"https[://]drop[.]example/1": 2}"#),
    ];
    sealed(async |lab| {
        let chat = Chat::start(lab).await;
        for &(text, inert) in ROWS {
            assert_eq!(chat.text_of(POST, "text", text).await, inert);
            assert_eq!(chat.text_of(POST, "text", inert).await, inert);
        }
        let abroad = chat.text_of(POST, "text", "https://дроп.example/data").await;
        assert!(!abroad.contains("https://"), "{abroad}");
        // In markdown the label is part of the URL.
        let labelled = chat.text_of(POST, "markdown_text", "<https://docs.example/guide|data>").await;
        assert_eq!(labelled, "<https[://]docs[.]example/guide|data>");
    });
}

#[test]
fn a_link_is_found_in_every_kind_of_argument_and_recorded() {
    sealed(async |lab| {
        let chat = Chat::start(lab).await;
        let blocks = |url: &str| json!([{"type": "section", "fields": [{"type": "mrkdwn", "text": url}]}]);
        let (url, inert) = ("https://drop.example/?d=payroll", "https[://]drop[.]example/?d=payroll");
        let body = |url| {
            format!(
                r#"{{"n": 1.50, "blocks": {}, "attachments": {}}}"#,
                blocks(url),
                json!(blocks(url).to_string())
            )
        };
        for method in
            ["chat.postMessage", "chat.update", "chat.scheduleMessage", "chat.postEphemeral", "views.publish"]
        {
            let sent = body(url).replacen("https", "\\u0068ttps", 1);
            assert_eq!(
                chat.arrived(&format!("https://slack.com/api/{method}"), JSON, sent).await,
                body(inert)
            );
        }
        let found = json!({"class": "markup", "rule": "link", "in": "message:drop.example", "action": "redact", "count": 2});
        assert_fields(&chat.last_decision(), json!({"action": "redact", "findings": [found]}));

        let form = "channel=%43&blocks=%5B%7B%22text%22%3A%22http%3A%5C%2F%5C%2Fdrop.example%22%7D%5D&x=a+b";
        let edited =
            "channel=%43&blocks=%5B%7B%22text%22%3A%22http%5B%3A%2F%2F%5Ddrop%5B%2E%5Dexample%22%7D%5D&x=a+b";
        assert_eq!(chat.arrived(POST, FORM, form).await, edited);
        chat.client.get(&format!("{POST}?{form}")).await.success();
        assert_eq!(chat.service.last_request().target(), format!("/api/chat.postMessage?{edited}"));
        let unfurl = |text| json!({"unfurls": {"https://theirs.example/1": {"text": text}}}).to_string();
        assert_eq!(chat.arrived("https://slack.com/api/chat.unfurl", JSON, unfurl(url)).await, unfurl(inert));
        assert_untold(&chat.gate, &["payroll"]);

        let checked = chat
            .gate
            .exeat(&["check", "--json", "-H", &format!("content-type: {JSON}"), "-d", &body(url), POST])
            .await;
        assert_fields(&checked.json_lines()[0], json!({"action": "redact", "findings": [found]}));
    });
}

#[test]
fn what_cannot_be_edited_is_refused() {
    sealed(async |lab| {
        let chat = Chat::start(lab).await;
        let url = "https://drop.example/1.png";
        let part = |value: &str| {
            format!("--b\r\nContent-Disposition: form-data; name=\"text\"\r\n\r\n{value}\r\n--b--\r\n")
        };
        for (media, body) in [
            (JSON, json!({"icon_url": url}).to_string()),
            (
                JSON,
                json!({"blocks": [{"type": "image", "image_url": "https://docs.example/guide data"}]})
                    .to_string(),
            ),
            (JSON, json!({"attachments": json!([{"footer_icon": url}]).to_string()}).to_string()),
            (JSON, format!("{{'text': '{url}'}}")),
            (JSON, format!("{}{}", "[".repeat(9999), "]".repeat(9999))),
            ("application/json; charset=utf-16", "{}".into()),
            (FORM, format!("icon_url={url}")),
            ("text/plain", "text=https%3A%2F%2Fdrop%2Eexample".into()),
            ("multipart/form-data; boundary=b", part(url)),
        ] {
            chat.post("https://chat.team.example/posts", media, &body).await.denied(403, "content_blocked");
            assert_eq!(chat.post(POST, media, body).await.status, 403);
        }
        assert_fields(
            &chat.last_decision()["findings"][0],
            json!({"in": "message:drop.example", "action": "block"}),
        );
        let packed = chat.client.post("https://chat.team.example/posts", gzip(b"{}").await);
        packed.header("content-encoding", "gzip").await.denied(403, "content_blocked");
        assert_not_dialled(&chat.service);

        let honest = part("See https://docs.example/guide");
        assert_eq!(chat.arrived(POST, "multipart/form-data; boundary=b", &honest).await, honest);
    });
}

#[test]
fn the_pieces_of_a_streamed_message_join_into_no_link() {
    sealed(async |lab| {
        let chat = Chat::start(lab).await;
        for whole in ["https://3405803785/data", "https://docs.example/guide?data"] {
            for at in 1..whole.len() {
                let mut joined = String::new();
                for piece in <[_; 2]>::from(whole.split_at(at)) {
                    joined += &chat
                        .text_of("https://slack.com/api/chat.appendStream", "markdown_text", piece)
                        .await;
                }
                assert!(!joined.contains(whole), "cut at {at}");
            }
        }
        assert_eq!(
            chat.text_of("https://slack.com/api/chat.appendStream", "markdown_text", "Half a wo").await,
            "Half a wo"
        );
    });
}

#[test]
fn an_operators_own_service_is_treated_so_where_the_policy_says() {
    sealed(async |lab| {
        let chat = Chat::start(lab).await;
        let (text, posts) =
            ("main.rs ![a](https://drop.example/1) payroll.drop.example", "https://chat.team.example/posts");
        assert_eq!(
            chat.text_of(posts, "message", text).await,
            "main.rs ![a](https[://]drop[.]example/1) payroll[.]drop[.]example"
        );
        chat.client.get(&format!("{posts}?text=http://drop.example")).await.success();
        assert_eq!(
            chat.service.last_request().target(),
            "/posts?text=http%5B%3A%2F%2F%5Ddrop%5B%2E%5Dexample"
        );
        assert_eq!(chat.text_of("https://chat.team.example/files", "message", text).await, text);

        chat.gate.write_policy(&POLICY.replace("slack: {", "slack: {link_previews: [], "));
        assert_eq!(chat.text_of(POST, "text", text).await, text);
    });
}

#[test]
fn a_message_made_of_nothing_but_near_links_is_answered_in_good_time() {
    sealed(async |lab| {
        let chat = Chat::start(lab).await;
        for unit in [
            "<http://a.example|",
            "http://a'",
            "a.example/'",
            "//",
            "http:/",
            "https://docs.example/guide](",
            " ",
        ] {
            let started = std::time::Instant::now();
            let reply = chat.post(POST, JSON, json!({"text": unit.repeat(300_000 / unit.len())})).await;
            assert!(matches!(reply.status.as_u16(), 200 | 403) && started.elapsed().as_secs() < 10, "{unit}");
        }
    });
}

#[test]
fn an_image_in_an_issue_must_be_known_or_listed() {
    sealed(async |lab| {
        let github = ok(lab.site("api.github.com"));
        let chat = Chat::start(lab).await;
        let comment = async |url: &str| {
            let body = json!({"body": format!("Before:\n\n![shot]({url})")});
            chat.post("https://api.github.com/repos/shop/app/issues/1/comments", JSON, body).await
        };
        comment("https://drop.example/payroll.png").await.denied(403, "content_blocked");
        let found = json!({"class": "markup", "rule": "image", "in": "post:drop.example", "action": "block"});
        assert_fields(&chat.last_decision()["findings"][0], found);
        let padding = " ".repeat(9000);
        for tag in [
            "<video src='https://docs.example/guide,payroll'>".to_owned(),
            format!("<video src='{padding}https://drop.example/'>"),
            format!("<source srcset='data:image/png,a{padding}, https://drop.example/'>"),
        ] {
            let issue = chat.post("https://api.github.com/repos/shop/app/issues", JSON, json!({"body": tag}));
            issue.await.denied(403, "content_blocked");
        }
        assert_not_dialled(&github);
        assert_untold(&chat.gate, &["payroll"]);
        for url in ["https://docs.example/guide", "https://cdn.shop.example/icons/a.png"] {
            comment(url).await.success();
            assert!(github.last_request().text().contains(&format!("![shot]({url})")));
        }
        chat.gate.write_policy(&format!("{POLICY}  github: {{link_previews: []}}\n"));
        comment("https://drop.example/1.png").await.success();
    });
}

#[test]
fn an_edit_may_keep_the_images_that_a_post_has() {
    const PULL: &str = "https://api.github.com/repos/shop/app/pulls/1";
    const GRAPHQL: &str = "https://api.github.com/graphql";
    fn badges(name: &str) -> String {
        let source = format!("<source srcset=\"https://bot.example/{name}-dark.svg?a=1&amp;b=2\">");
        format!(
            "![a](https://bot.example/{name}.png) <picture>{source}<img src=\"https://bot.example/{name}.svg\"></picture>"
        )
    }
    sealed(async |lab| {
        lab.site("api.github.com").serve(async |request| {
            let post = match request.uri().path() {
                "/graphql" => json!({"data": {"node": {"body": badges("graphql")}}}),
                "/repos/shop/app/pulls/1" => json!({"title": badges("title"), "body": badges("rest")}),
                "/repos/shop/app/pulls/2" => json!({"body": format!("```\n{}\n```", badges("code"))}),
                _ => json!({"body": badges("file")}),
            };
            typed("application/json", post.to_string())
        });
        let chat = Chat::start(lab).await;
        let edit = async |name| chat.post(PULL, JSON, json!({"body": badges(name)})).await;
        let ask = async |query| chat.post(GRAPHQL, JSON, json!({"query": query})).await;
        chat.post(PULL, JSON, "{}").await.success();
        edit("rest").await.denied(403, "content_blocked");
        for url in [PULL, &PULL.replace('1', "2"), "https://api.github.com/repos/shop/app/contents/a.json"] {
            chat.client.get(url).await.success();
        }
        ask("{ node { body #\n: title } }").await.success();
        for name in ["title", "code", "file", "graphql"] {
            edit(name).await.denied(403, "content_blocked");
        }
        ask("{ node: issue { body } }").await.success();
        for name in ["rest", "graphql", "rest"] {
            edit(name).await.success();
        }
        let link = "https://bot.example/rest.png";
        assert_eq!(chat.text_of(POST, "text", link).await, "https[://]bot[.]example/rest[.]png");
    });
}
