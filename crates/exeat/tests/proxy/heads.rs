//! Request lines, status lines and header fields, as they cross.

use exeat_lab::*;

use crate::support::*;

#[test]
fn an_integration_gets_the_clients_header_order_and_case() {
    sealed(async |lab| {
        let heads = canned(lab.site(API), OK);
        let (_gate, client) = start(gate(lab, "")).await;
        let request = |key: &str| {
            format!(
                "GET /a HTTP/1.1\r\nHost: {API}\r\nzeta: 1\r\nAUTHORIZATION: Bearer {key}\r\n\
                 X-aMz-Date: a,  b\r\nTwice: 2\r\ntwice: 1\r\nAlpha: é\r\n\r\n"
            )
        };
        let mut stream = wire(&client, API).await;
        send(&mut stream, request("exeat")).await;
        assert_eq!(heads.next().await, request(&key("key-")));
    });
}

#[test]
fn the_open_web_gets_one_order_and_spelling() {
    sealed(async |lab| {
        let heads = canned(lab.site(WEB), OK);
        let (_gate, client) = start(gate(lab, "")).await;
        let expected =
            "GET / HTTP/1.1\r\nHost: docs.example\r\nAccept: */*\r\nUser-Agent: u\r\nX-Tag: t\r\n\r\n";
        for fields in [
            "Host: docs.example\r\nUser-Agent: u\r\nAccept: */*\r\nX-Tag: t",
            "x-tAG:t\r\nACCEPT:   */*  \r\nuSER-aGENT: u\r\nhOST: DOCS.example:443",
        ] {
            let mut stream = wire(&client, WEB).await;
            send(&mut stream, format!("GET / HTTP/1.1\r\n{fields}\r\n\r\n")).await;
            assert_eq!(heads.next().await, expected);
        }
        let mut h2 = client.h2(WEB).await;
        h2.get("/").header("x-tag", "t").header("user-agent", "u").header("accept", "*/*").await.success();
        assert_eq!(heads.next().await, expected);
    });
}

#[test]
fn the_client_gets_the_origins_head_as_it_was_written() {
    const HEAD: &str = "HTTP/1.1 418 Short And Stout\r\nzeta: 1\r\nETag: \"a\"\r\nSet-Cookie: b=2\r\n\
                        Set-Cookie: a=1\r\nX-aMz-Id: é\r\nContent-Length: 0\r\n\r\n";
    sealed(async |lab| {
        canned(lab.site(WEB), HEAD);
        let (_gate, client) = start(gate(lab, "")).await;
        let mut stream = wire(&client, WEB).await;
        send(&mut stream, format!("GET / HTTP/1.1\r\nHost: {WEB}\r\n\r\n")).await;
        assert_eq!(head(&mut stream).await, HEAD);
    });
}

#[test]
fn paths_and_queries_arrive_as_written() {
    const TARGETS: &[&str] = &[
        "/@demo%2fwidget",
        "/@demo%2Fwidget/-/widget-1.0.0.tgz",
        "/a//b/",
        "//a",
        "/%7Ea%41;v=1/b:c,d+e",
        "/a...b/.hidden",
        "/?",
        "/a?b&&c=&=d&b",
        "/a?q=a+b%20c%2B&u=https://x.example/../?y",
        "/a?bad=%zz%&list[]=1;x='y'",
    ];
    sealed(async |lab| {
        let origin = lab.site(API).host(WEB).serve(async |_| text(""));
        let (_gate, client) = start(gate(lab, "")).await;
        for target in TARGETS {
            for (host, version) in
                [API, WEB].into_iter().flat_map(|host| VERSIONS.map(|version| (host, version)))
            {
                connect(&client, version, host).await.get(target).await.success();
                assert_eq!(origin.last_request().target(), *target, "{host} {version:?}");
            }
            client.get(&format!("/to/api{target}")).bearer(client.token()).await.success();
            assert_eq!(origin.last_request().target(), *target, "by base URL");
        }
    });
}

#[test]
fn fields_for_one_hop_or_for_the_gate_cross_in_neither_direction() {
    const FIELDS: &str = "Connection: keep-alive, X-Hop\r\nX-Hop: 1\r\nKeep-Alive: timeout=5\r\nUpgrade: h2c\r\n\
                          Proxy-Connection: keep-alive\r\nProxy-Authorization: Basic YTpi\r\n\
                          Proxy-Authenticate: Basic\r\nExeat-Workflow: w\r\nExeat-Category: unavailable\r\n\
                          EXEAT-Other: 1\r\nX-Kept: 1\r\n";
    sealed(async |lab| {
        let answer = format!("HTTP/1.1 200 OK\r\n{FIELDS}Content-Length: 0\r\n\r\n");
        let heads = canned(lab.site(API).host(WEB), &answer);
        let (_gate, client) = start(gate(lab, "")).await;
        for (host, added) in
            [(WEB, String::new()), (API, format!("Authorization: Bearer {}\r\n", key("key-")))]
        {
            let mut stream = wire(&client, host).await;
            send(&mut stream, format!("GET / HTTP/1.1\r\nHost: {host}\r\n{FIELDS}TE: gzip\r\n\r\n")).await;
            assert_eq!(
                heads.next().await,
                format!("GET / HTTP/1.1\r\nHost: {host}\r\nX-Kept: 1\r\n{added}\r\n")
            );
            assert_eq!(head(&mut stream).await, "HTTP/1.1 200 OK\r\nX-Kept: 1\r\nContent-Length: 0\r\n\r\n");
        }
    });
}

#[test]
fn a_redirect_is_relayed_and_not_followed() {
    sealed(async |lab| {
        const LOCATION: &str = "https://docs.example/next?a=%2f#part";
        let origin = lab
            .site(API)
            .host(WEB)
            .serve(async |request| redirect(request.uri().query().unwrap().parse().unwrap(), LOCATION));
        let (_gate, client) = start(gate(lab, "")).await;
        for status in [301, 302, 303, 307, 308] {
            for (method, host) in [("GET", WEB), ("POST", API)] {
                let reply = client.request(method, &format!("https://{host}/?{status}")).await;
                assert_eq!((reply.status.as_u16(), reply.header("location")), (status, Some(LOCATION)));
            }
        }
        assert_eq!(origin.requests().len(), 10);
    });
}

#[test]
fn an_interim_answer_does_not_hide_the_final_one() {
    sealed(async |lab| {
        canned(
            lab.site(WEB),
            &format!("HTTP/1.1 103 Early Hints\r\nLink: </a.css>; rel=preload\r\n\r\n{OK}"),
        );
        let (_gate, client) = start(gate(lab, "")).await;
        for version in VERSIONS {
            assert_eq!(connect(&client, version, WEB).await.get("/").await.success(), "ok");
        }
    });
}

#[test]
fn plain_http_inside_connect_is_decided_like_any_other() {
    sealed(async |lab| {
        let origin = lab.site(WEB).plain().serve(async |_| text("hello"));
        let (_gate, client) = start(gate(lab, "")).await;
        let mut connection = client.plain(WEB).await;
        assert_eq!(connection.get("/").await.success(), "hello");
        connection.post("/", "data").await.denied(403, "destination_not_allowed");
        assert_eq!(connection.get("/").await.success(), "hello");
        assert_eq!(origin.requests().len(), 2);
    });
}
