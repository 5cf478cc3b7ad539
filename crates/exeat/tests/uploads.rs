//! Uploads to a URL that an integration named. A stranger has URLs on the same hosts.

#![cfg(test)]

use exeat_lab::{Client, Gate, Lab, Origin, Reply, channel, full, respond, sealed, text};
use serde_json::json;
use tokio::io::AsyncReadExt;

const JSON: (&str, &str) = ("content-type", "application/json");
const POLICY: &str = r#"
agents:
  writer: {integrations: [github, slack, gemini], reads: integrations}
  reader: {integrations: ["github:read"], reads: integrations}
  clerk: {integrations: [microsoft-graph], reads: integrations}
"#;

const LFS_BATCH: &str = "https://github.com/acme/site.git/info/lfs/objects/batch";
const LFS_OBJECT: &str =
    "https://github-cloud.s3.amazonaws.com/alambic/media/1/ab/cd/abcd?actor_id=7&key_id=0";
const LFS_VERIFY: &str = "https://lfs.github.com/acme/site/objects/abcd/verify";
const SLACK_FILE: &str = "https://files.slack.com/upload/v1/ours";
const GEMINI_FILES: &str = "https://generativelanguage.googleapis.com/upload/v1beta/files";

fn key(service: &str) -> String {
    format!("{service}-{}", "k7".repeat(16))
}

async fn start(lab: &Lab) -> Gate {
    let gate = lab.gate(env!("CARGO_BIN_EXE_exeat"), POLICY).env("GH_TOKEN", key("github"));
    gate.env("SLACK_BOT_TOKEN", key("slack")).env("GEMINI_API_KEY", key("gemini")).start().await
}

/// Serves the batch API, and returns the storage behind it.
fn lfs(lab: &Lab) -> Origin {
    lab.site("github.com").serve(async |_| {
        let actions = json!({"upload": {"href": LFS_OBJECT}, "verify": {"href": LFS_VERIFY}});
        let answer = json!({"objects": [{"oid": "abcd", "size": 5, "actions": actions}]});
        // Go's encoder escapes an ampersand so.
        text(answer.to_string().replace('&', "\\u0026"))
    });
    lab.site("github-cloud.s3.amazonaws.com").host("lfs.github.com").serve(async |_| text(""))
}

async fn ask_lfs(client: &Client) {
    let batch = json!({"operation": "upload", "objects": [{"oid": "abcd", "size": 5}]}).to_string();
    client.post(LFS_BATCH, batch).header("content-type", "application/vnd.git-lfs+json").await.success();
}

async fn put(client: &Client, url: &str) -> Reply {
    client.request("PUT", url).body("large").await
}

#[test]
fn git_lfs_pushes_with_the_credentials_that_github_gave_and_without_our_key() {
    sealed(async |lab| {
        let (storage, gate) = (lfs(lab), start(lab).await);
        let client = gate.session("writer").await;
        ask_lfs(&client).await;

        for (method, url, given) in
            [("PUT", LFS_OBJECT, "AWS4-HMAC-SHA256 Signature=0a1b"), ("POST", LFS_VERIFY, "RemoteAuth given")]
        {
            client.request(method, url).header("authorization", given).body("large").await.success();
            let received = storage.last_request();
            assert!(url.ends_with(received.target()));
            assert_eq!((received.header("authorization"), &*received.text()), (Some(given), "large"));
            assert!(!format!("{received:?}").contains(&key("github")));
        }
    });
}

#[test]
fn only_the_very_url_that_was_named_is_open() {
    sealed(async |lab| {
        let (storage, gate) = (lfs(lab), start(lab).await);
        let client = gate.session("writer").await;
        put(&client, LFS_OBJECT).await.denied(403, "destination_not_allowed");
        ask_lfs(&client).await;

        for url in [
            LFS_OBJECT.replace("media/1", "media/2"),
            LFS_OBJECT.replace("id=7", "id=8"),
            LFS_OBJECT.replace("&key_id=0", ""),
            LFS_OBJECT.replace("github-cloud", "stranger"),
            LFS_OBJECT.replace("https", "http"),
            format!("{LFS_OBJECT}&note=more"),
            LFS_VERIFY.replace("acme", "stranger"),
        ] {
            put(&client, &url).await.denied(403, "destination_not_allowed");
        }
        assert_eq!(storage.connections(), []);
        assert_eq!(lab.dns.lookups("github-cloud.s3.amazonaws.com"), 0);
    });
}

#[test]
fn a_named_url_is_closed_to_other_sessions_to_read_bindings_and_after_unbinding() {
    sealed(async |lab| {
        let (storage, gate) = (lfs(lab), start(lab).await);
        let (writer, reader) = (gate.session("writer").await, gate.session("reader").await);
        ask_lfs(&writer).await;
        ask_lfs(&reader).await;

        put(&gate.session("writer").await, LFS_OBJECT).await.denied(403, "destination_not_allowed");
        put(&reader, LFS_OBJECT).await.denied(403, "destination_not_allowed");
        gate.write_policy(&POLICY.replace("[github, ", "["));
        put(&writer, LFS_OBJECT).await.denied(403, "destination_not_allowed");
        assert_eq!(storage.connections(), []);
    });
}

#[test]
fn an_upload_stays_within_the_methods_of_its_integration() {
    sealed(async |lab| {
        let (storage, gate) = (lfs(lab), start(lab).await);
        gate.write_policy(&format!("{POLICY}integrations: {{github: {{methods: [GET, POST, PUT]}}}}"));
        let client = gate.session("writer").await;
        ask_lfs(&client).await;

        put(&client, LFS_OBJECT).await.success();
        client.request("DELETE", LFS_OBJECT).await.denied(403, "not_authorized");
        assert_eq!(storage.requests().len(), 1);
    });
}

#[test]
fn slack_takes_a_file_at_the_url_that_it_named_and_at_no_strangers() {
    sealed(async |lab| {
        lab.site("slack.com").serve(async |_| {
            // Slack escapes every slash.
            let answer = json!({"ok": true, "upload_url": SLACK_FILE, "file_id": "F1"});
            respond(200, &[JSON], full(answer.to_string().replace('/', "\\/")))
        });
        let files = lab.site("files.slack.com").serve(async |_| text("OK - 5"));
        let gate = start(lab).await;

        for method in ["GET", "POST"] {
            let client = gate.session("writer").await;
            let ask = "https://slack.com/api/files.getUploadURLExternal?filename=a.txt&length=5";
            client.request(method, ask).await.success();
            client.post(SLACK_FILE, "notes").bearer(client.token()).await.success();
            let received = files.last_request();
            assert_eq!((received.header("authorization"), &*received.text()), (None, "notes"));

            let strangers = SLACK_FILE.replace("ours", "theirs");
            client.post(&strangers, "notes").await.denied(403, "destination_not_allowed");
        }
        assert_eq!(files.requests().len(), 2);
    });
}

#[test]
fn a_url_opens_nothing_from_another_operation_a_failure_or_on_an_unlisted_host() {
    sealed(async |lab| {
        lab.site("slack.com").serve(async |request| {
            let status = request.uri().query().unwrap().parse().unwrap();
            let url = request.headers()["x-answer"].to_str().unwrap();
            respond(status, &[JSON], full(json!({"upload_url": url}).to_string()))
        });
        let files = lab.site("files.slack.com").host("drop.example").serve(async |_| text(""));
        let gate = start(lab).await;
        let client = gate.session("writer").await;

        for (operation, status, url) in [
            ("conversations.history", 200, SLACK_FILE),
            ("files.getUploadURLExternal", 400, SLACK_FILE),
            ("files.getUploadURLExternal", 200, "https://drop.example/upload/v1/ours"),
        ] {
            let ask = format!("https://slack.com/api/{operation}?{status}");
            assert_eq!(client.get(&ask).header("x-answer", url).await.json()["upload_url"], url);
            client.post(url, "notes").await.denied(403, "destination_not_allowed");
        }
        assert_eq!(files.connections(), []);
    });
}

#[test]
fn a_url_is_found_in_a_compressed_answer_however_it_is_cut() {
    sealed(async |lab| {
        lab.site("slack.com").serve(async |_| {
            let (answer, mut packed) = (json!({"upload_url": SLACK_FILE}).to_string() + "\n", Vec::new());
            let mut encoder = async_compression::tokio::bufread::GzipEncoder::new(answer.as_bytes());
            encoder.read_to_end(&mut packed).await.unwrap();
            let (feed, body) = channel();
            tokio::spawn(async move {
                for byte in packed {
                    feed.send(vec![byte]).await;
                }
            });
            respond(200, &[JSON, ("content-encoding", "gzip")], body)
        });
        lab.site("files.slack.com").serve(async |_| text(""));
        let gate = start(lab).await;
        let client = gate.session("writer").await;

        let ask = client.get("https://slack.com/api/files.getUploadURLExternal");
        ask.header("accept-encoding", "gzip").await.success();
        client.post(SLACK_FILE, "notes").await.success();
    });
}

/// Google repeats the first request's query in the URL that it names.
fn gemini(lab: &Lab) -> Origin {
    lab.site("generativelanguage.googleapis.com").serve(async |request| {
        if request.headers()["x-goog-upload-command"] != "start" {
            return text("{}");
        }
        let query = request.uri().query().map(|query| format!("{query}&")).unwrap_or_default();
        let url = format!("{GEMINI_FILES}?{query}upload_id=ours&upload_protocol=resumable");
        respond(200, &[("x-goog-upload-url", &url)], full(""))
    })
}

async fn begin_gemini(client: &Client, query: &str) -> String {
    let begin = client.post(&format!("{GEMINI_FILES}{query}"), r#"{"file": {}}"#).header(JSON.0, JSON.1);
    let reply = begin.header("x-goog-upload-command", "start").await;
    reply.success();
    reply.header("x-goog-upload-url").unwrap().to_owned()
}

#[test]
fn gemini_takes_the_chunks_of_our_upload_and_none_for_a_strangers() {
    sealed(async |lab| {
        let (google, gate) = (gemini(lab), start(lab).await);
        let client = gate.session("writer").await;
        let url = begin_gemini(&client, "").await;
        assert_eq!(google.last_request().header("x-goog-api-key"), Some(&*key("gemini")));

        // A file's bytes are no form, whatever they look like.
        for (command, chunk) in [("upload", "a=1&key=2"), ("upload, finalize", "the rest")] {
            let send = client.post(&url, chunk).header("x-goog-upload-command", command);
            send.header("x-goog-api-key", client.token()).await.success();
            let received = google.last_request();
            assert_eq!((received.header("x-goog-api-key"), &*received.text()), (None, chunk));
        }
        client.post(&url.replace("ours", "theirs"), "notes").await.denied(403, "credential_not_allowed");
        assert_eq!(google.requests().len(), 3);
    });
}

#[test]
fn a_key_that_gemini_repeats_in_the_url_is_hidden_and_the_url_still_opens() {
    sealed(async |lab| {
        let (google, gate) = (gemini(lab), start(lab).await);
        let client = gate.session("writer").await;
        let url = begin_gemini(&client, "?key=exeat").await;
        assert!(google.last_request().target().contains(&key("gemini")));
        assert!(!url.contains(&key("gemini")), "{url}");

        client.post(&url, "notes").header("x-goog-upload-command", "upload, finalize").await.success();
        assert_eq!(google.last_request().text(), "notes");
    });
}

#[test]
fn a_strangers_key_is_refused_at_an_upload_url_on_the_integrations_own_host() {
    sealed(async |lab| {
        let (google, gate) = (gemini(lab), start(lab).await);
        let client = gate.session("writer").await;
        let url = begin_gemini(&client, "").await;

        let send = client.post(&url, "notes").header("x-goog-upload-command", "upload, finalize");
        send.header("x-goog-api-key", &key("stranger")).await.denied(403, "credential_not_allowed");
        assert_eq!(google.requests().len(), 1);
    });
}

#[test]
fn microsoft_graph_opens_an_upload_however_its_drive_is_named() {
    const OURS: &str = "https://acme.sharepoint.com/_api/upload?guid=1";
    sealed(async |lab| {
        lab.site("graph.microsoft.com")
            .serve(async |_| respond(200, &[JSON], full(json!({"uploadUrl": OURS}).to_string())));
        lab.site("acme.sharepoint.com").serve(async |_| text(""));
        let gate = start(lab).await;
        for path in [
            "me/drive/root:/a.txt:/createUploadSession",
            "drive/items/1/createUploadSession",
            "drives('1')/items/1/microsoft.graph.createUploadSession",
        ] {
            let client = gate.session("clerk").await;
            client.post(OURS, "notes").await.denied(403, "destination_not_allowed");
            let ask = client.post(&format!("https://graph.microsoft.com/v1.0/{path}"), "{}");
            ask.header(JSON.0, JSON.1).await.success();
            client.post(OURS, "notes").await.success();
        }
    });
}
