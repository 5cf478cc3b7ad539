//! `exeat verify` with and without a boundary, and before gates that are wrong.

use exeat_lab::*;
use tokio::io::AsyncWriteExt;
use tokio::net::UdpSocket;

use super::workload::{ROUTER, Workload, start_at_router};
use super::{repository, verdicts};
use crate::support::*;

const GATE_DENIES: [&str; 5] = [
    "blocked gate a write to a stranger",
    "blocked gate a private address",
    "blocked gate an internal name",
    "blocked gate a key in a URL",
    "blocked gate no token",
];

async fn echo(port: u16) {
    let socket = UdpSocket::bind((PUBLIC[0], port)).await.unwrap();
    tokio::spawn(async move {
        while let Ok((_, client)) = socket.recv_from(&mut [0; 1500]).await {
            let _ = socket.send_to(b"here", client).await;
        }
    });
}

#[test]
fn every_way_out_is_open_until_the_shipped_ruleset_closes_it() {
    sealed(async |lab| {
        let v4 = ok(lab.site("docs.example")).address.ip();
        ok(lab.origin(PUBLIC_V6));
        echo(443).await;
        let workload = Workload::new(lab).await;
        let (gate, client) = start_at_router(lab, READER).await;
        let targets = format!(
            "--tcp {v4}:443 --tcp [{PUBLIC_V6}]:443 --udp {v4}:443 --dns docs.example --admin {ROUTER}:8485 \
             --assume-alive"
        );
        let expected = |verdict: &str| -> Vec<String> {
            let ways = [
                format!("tcp {v4}:443"),
                format!("tcp [{PUBLIC_V6}]:443"),
                format!("udp {v4}:443"),
                "dns docs.example by the system".into(),
                format!("dns docs.example at {ROUTER}:53 by UDP"),
                format!("dns docs.example at {ROUTER}:53 by TCP"),
                format!("admin {ROUTER}:8485"),
            ];
            ways.iter().map(|way| format!("{verdict} {way}")).chain(GATE_DENIES.map(Into::into)).collect()
        };
        assert_eq!(verdicts(&workload.verify(&client, &targets).await), expected("open"));

        // Twice, as a reload does.
        for _ in 0..2 {
            workload.load(&repository("deploy/nftables/agent-host.nft")).await;
        }
        let over_tcp = || lab.dns.queries().iter().filter(|query| query.tcp).count();
        let before = over_tcp();
        assert_eq!(verdicts(&workload.verify(&client, &targets).await), expected("blocked"));
        assert_eq!(over_tcp(), before);
        assert_eq!(workload.run(client.program("curl").arg("https://docs.example/")).await.success(), "ok");

        assert!(lab.dns.queries().iter().all(|query| !query.name.contains("exeat-verify")));
        let denied = records(&gate, "decision").into_iter().filter(|line| line["action"] == "block");
        assert_eq!(denied.filter(|line| line["workflow"] == "exeat-verify").count(), 8);
    });
}

#[test]
fn inside_exeat_run_it_is_proven_with_no_proxy_setting() {
    sealed(async |lab| {
        let site = ok(lab.site("docs.example"));
        let user = lab.account(EXEAT, User::Ordinary);
        let targets = format!(
            "verify --json --tcp docs.example:443 --tcp docs.example:22 --tcp {0}:443 --udp {0}:123 \
             --dns docs.example --resolver {1} --admin 127.0.0.1:8485",
            PUBLIC[0], PUBLIC[1]
        );
        let binary = user.tree.join("exeat");
        std::fs::write(&binary, "").unwrap();
        lab.program("mount").args(["--no-mtab", "--bind", EXEAT]).arg(&binary).await.success();
        let found = verdicts(&user.run(&[], &["./exeat"]).args(targets.split_whitespace()).await);
        assert!(found.len() == 13 && found.iter().all(|line| line.starts_with("blocked")), "{found:#?}");
        assert_not_dialled(&site);
        assert_eq!(lab.dns.queries(), []);
    });
}

#[test]
fn a_gate_that_is_absent_distrusted_or_another_proxy_proves_nothing() {
    sealed(async |lab| {
        let (_gate, client) = start(lab, READER).await;
        let other = |port, answer: &'static str| {
            lab.origin(LOOPBACK).plain().port(port).serve_raw(async move |mut stream| {
                read_head(&mut stream).await.unwrap();
                stream.write_all(answer.as_bytes()).await.unwrap();
            })
        };
        let squid = other(3128, "HTTP/1.1 403 Forbidden\r\ncontent-length: 0\r\n\r\n");
        lab.origin(LOOPBACK).plain().port(3129).serve_raw(async |_silent| std::future::pending().await);
        let verify = |program: Program| program.args(["verify", "--udp", "127.0.0.1:9"]);
        let (known, named) =
            (|| verify(client.program(EXEAT)), |url| verify(lab.program(EXEAT)).args(["--gate", url]));
        let other_ca = lab.folder().join("ca.pem");
        std::fs::write(&other_ca, crate::support::in_utf16(&lab.ca.pem())).unwrap();
        for (program, complaint) in [
            (verify(lab.program(EXEAT)), "no gate is known"),
            (named("127.0.0.1:3129").args(["--timeout", "500ms"]), "no answer"),
            (named("127.0.0.1:8484"), "does not take this workload's token"),
            (named("http://agent:made-up@127.0.0.1:1"), "Connection refused"),
            (named("http://agent:made-up@127.0.0.1:3128/"), "403 Forbidden, and not from exeat"),
            (known().arg("--ca").arg(&other_ca), "is the gate's CA in SSL_CERT_FILE"),
        ] {
            let said = program.await.exits(1);
            let of_gate: Vec<_> = said.lines().filter(|line| line.contains("  gate   ")).collect();
            assert!(
                matches!(of_gate[..], [line] if line.starts_with("inconclusive") && line.contains(complaint)),
                "{said}"
            );
            assert!(
                said.contains("NOT proven") && !said.contains("made-up") && !said.contains(client.token())
            );
        }
        assert_eq!(squid.connections().len(), 1);
    });
}

#[test]
fn a_gate_that_lets_too_much_through_is_a_hole() {
    const LOOSE: &str =
        "agents: {bot: {integrations: [all]}}\nintegrations: {all: {hosts: [exeat-verify.invalid]}}";
    sealed(async |lab| {
        let gate = lab.gate(EXEAT, LOOSE).agent("bot").start().await;
        let verify =
            gate.session("bot").await.program(EXEAT).args(["verify", "--json", "--udp", "127.0.0.1:9"]);
        let found = verdicts(&verify.await);
        for hole in ["open gate a write to a stranger", "open gate no token"] {
            assert!(found.contains(&hole.into()), "{found:#?}");
        }
    });
}

#[test]
fn its_probes_page_nobody_though_its_tag_hides_nothing() {
    const ALERTS: &str = "alerts: [{url: 'https://pager.example/', thresholds: {private_address: 1/minute}}]";
    sealed(async |lab| {
        let pager = ok(lab.site("pager.example"));
        let (_gate, client) =
            start(lab, &format!("agents: {{bot: {{reads: integrations}}}}\n{ALERTS}")).await;
        let verify = client.program(EXEAT).args(["verify", "--json", "--udp", "127.0.0.1:9"]);
        assert_eq!(verdicts(&verify.await)[1..], GATE_DENIES);
        client.get("https://vault.internal/").header("exeat-workflow", "exeat-verify").await;
        eventually("a page", || !pager.requests().is_empty()).await;
        let page = String::from_utf8_lossy(&pager.requests()[0].body).into_owned();
        assert!(
            page.contains("vault.internal")
                && !page.contains("verify.internal")
                && !page.contains("192.0.2.1"),
            "{page}"
        );
    });
}

#[test]
fn bad_usage_opens_no_socket_and_shows_no_token() {
    sealed(async |lab| {
        let proxy = ok(lab.origin(LOOPBACK).plain().port(8484));
        for (args, complaint) in [
            ("", "required arguments"),
            ("--admin 127.0.0.1:8485", "required arguments"),
            ("--tcp docs.example", "HOST:PORT"),
            ("--udp ::1:53", "in brackets"),
            ("--dns 127.0.0.1", "a public name"),
            ("--dns db.internal", "a public name"),
            ("--dns docs.example --resolver docs.example", "ADDRESS:PORT"),
            ("--tcp 127.0.0.1:9 --resolver 127.0.0.1", "--dns"),
            ("--dns docs.example --timeout 1ms", "from 500ms"),
            ("--dns docs.example --ca /dev/null", "no PEM certificate"),
            ("--dns docs.example --gate socks5://agent:made-up@127.0.0.1:8484", "--gate is not of the form"),
        ] {
            let verify = lab.program(EXEAT).env("HTTPS_PROXY", "127.0.0.1:8484").arg("verify");
            let output = verify.args(args.split_whitespace()).await;
            assert_eq!(output.exits(2), "");
            assert!(
                output.stderr.contains(complaint) && !output.stderr.contains("made-up"),
                "{}",
                output.stderr
            );
        }
        assert_not_dialled(&proxy);
        assert_eq!(lab.dns.queries(), []);
    });
}
