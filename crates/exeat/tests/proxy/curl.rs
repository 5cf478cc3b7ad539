//! curl, with nothing set but the proxy and the CA.

use std::fs;

use exeat_lab::*;
use http::Version;

use crate::support::*;

#[test]
fn curl_reads_the_web_in_both_versions() {
    sealed(async |lab| {
        let origin = lab.site(WEB).serve(async |_| text("hello"));
        let (_gate, client) = start(gate(lab, "")).await;
        for (option, name, version) in
            [("--http1.1", "1.1", Version::HTTP_11), ("--http2", "2", Version::HTTP_2)]
        {
            let curl =
                client.program("curl").args([option, "-w", " %{http_version}", "https://docs.example/a?b=c"]);
            assert_eq!(curl.await.success(), format!("hello {name}"));
            let seen = origin.last_request();
            assert_eq!((seen.version, seen.target()), (version, "/a?b=c"));
        }
    });
}

#[test]
fn curl_reads_plain_http_in_absolute_form_and_inside_connect() {
    sealed(async |lab| {
        let heads = canned(lab.site(WEB).plain(), OK);
        let (_gate, client) = start(gate(lab, "")).await;
        for option in ["--no-proxytunnel", "--proxytunnel", "--http1.0"] {
            let curl = client.program("curl").args([option, "-A", "curl", "http://docs.example/a?b=c"]);
            assert_eq!(curl.await.success(), "ok", "{option}");
            assert_eq!(
                heads.next().await,
                "GET /a?b=c HTTP/1.1\r\nHost: docs.example\r\nAccept: */*\r\nUser-Agent: curl\r\n\r\n"
            );
        }
    });
}

#[test]
fn curl_is_told_to_continue_or_is_denied_before_it_uploads() {
    sealed(async |lab| {
        let origin = lab.site(API).host(WEB).serve(async |_| text("stored"));
        let (_gate, client) = start(gate(lab, "")).await;
        let (file, content) = (lab.folder().join("upload"), noise(2 * MIB));
        fs::write(&file, &content).unwrap();
        for version in ["--http1.1", "--http2"] {
            // Left unanswered, curl would wait longer than the test does.
            let upload = |url: &str| {
                let curl = client.program("curl").args([version, "-H", "Expect: 100-continue"]);
                let curl = curl.args(["--expect100-timeout", "600", "-w", "\n%{http_code} %{size_upload}"]);
                soon("curl", curl.arg("-T").arg(&file).arg(url))
            };
            assert_eq!(upload("https://api.example/f").await.success(), format!("stored\n200 {}", 2 * MIB));
            assert!(origin.last_request().body == content);

            let denied = upload("https://docs.example/f").await.success();
            assert!(denied.contains("destination_not_allowed") && denied.contains("\n403 "), "{denied}");
            // Over HTTP/2, curl does not wait for leave.
            assert!(version == "--http2" || denied.ends_with(" 0"), "{denied}");
        }
        assert_eq!(origin.requests().len(), 2);
    });
}

#[test]
fn curl_follows_a_redirect_and_each_hop_is_decided() {
    sealed(async |lab| {
        let origin = lab.site(API).host(WEB).serve(async |request| match request.uri().path() {
            "/old" => redirect(307, "https://docs.example/new"),
            _ => text("moved"),
        });
        let (_gate, client) = start(gate(lab, "")).await;
        let curl = || client.program("curl").args(["-L", "https://api.example/old"]);
        assert_eq!(curl().await.success(), "moved");
        assert_eq!(origin.last_request().header("authorization"), None);

        assert!(curl().args(["-d", "x"]).await.success().contains("destination_not_allowed"));
        assert_eq!(origin.last_request().target(), "/old");
    });
}

#[test]
fn what_people_type_in_a_query_reaches_the_origin() {
    sealed(async |lab| {
        let heads = canned(lab.site(WEB), OK);
        let (_gate, client) = start(gate(lab, "")).await;
        let mut refused = Vec::new();
        for target in ["/?q=a|b^c", "/?f[a]={b}", "/?q=\"exact\"", "/?q=stars:>100", "/?q=é"] {
            for version in ["--http1.1", "--http2"] {
                let curl = client.program("curl").args(["-sSg", version, "-w", " %{http_code}"]);
                let output = curl.arg(format!("https://{WEB}{target}")).await;
                if output.text() == "ok 200" {
                    let line = heads.next().await;
                    let escaped = target.replace('"', "%22").replace('>', "%3E").replace('é', "%c3%a9");
                    assert!([target, &escaped].contains(&line.split(' ').nth(1).unwrap()), "{line}");
                } else {
                    refused.push(format!("{version} {target}: {}{}", output.text(), output.stderr));
                }
            }
        }
        assert!(refused.is_empty(), "{refused:#?}");
    });
}

/// The gate offers HTTP/2 for every host, and its clients are stricter than those of HTTP/1.1.
#[test]
fn curl_reads_a_sloppy_origin_in_both_versions() {
    const ROWS: [(&str, &str); 5] = [
        ("200 OK\r\nContent-Length: 2\r\nContent-Length: 2\r\n\r\nok", "ok 200"),
        ("200 OK\r\nContent-Length: 2, 2\r\n\r\nok", "ok 200"),
        ("204 No Content\r\nContent-Length: 7\r\n\r\n", " 204"),
        ("200 OK\r\nSet-Cookie: a=\x01b\r\nContent-Length: 2\r\n\r\nok", "ok 200"),
        ("200 OK\r\nPowered By: a\r\nContent-Length: 2\r\n\r\nok", "ok 200"),
    ];
    sealed(async |lab| {
        lab.site(WEB).serve_raw(async |mut stream| {
            while let Ok(head) = read_head(&mut stream).await {
                let row: usize = head.split([' ', '/']).nth(2).unwrap().parse().unwrap();
                send(&mut stream, format!("HTTP/1.1 {}", ROWS[row].0)).await;
            }
        });
        let (_gate, client) = start(gate(lab, "")).await;
        let mut wrong = Vec::new();
        for (row, (answer, expected)) in ROWS.into_iter().enumerate() {
            for version in ["--http1.1", "--http2"] {
                let curl = client.program("curl").args(["-sS", version, "-w", " %{http_code}"]);
                let output = curl.arg(format!("https://{WEB}/{row}")).await;
                if output.text() != expected || !output.status.success() {
                    wrong.push(format!("{version} {answer}: {}{}", output.text(), output.stderr));
                }
            }
        }
        assert!(wrong.is_empty(), "{wrong:#?}");
    });
}
