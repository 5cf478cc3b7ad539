//! What holds for every input.

use std::path::Path;

use exeat_fuzz::{fuzz, fuzz_text};
use exeat_policy::{Host, HostPattern, Operation, PathPattern, Policy, Readings, Target};
use percent_encoding::percent_decode_str;
use url::Url;

const URLS: [&str; 8] = [
    "https://a.Example/prefix/a/b?c=%2e#d",
    "HTTP://xn--bcher-kva.example.:080/prefix/%252e%252E;/a",
    "https://0x7f.0177.1:443/prefix/.%2e%2fa",
    "https://[::ffff:1.2.3.4]/prefix/..%5c%3b/é",
    "https://127.1/prefix/a/%25%32%65./%252F",
    "https:\\\\a@b_c.example\\prefix/",
    "https://ⓞ。example/prefix/ %00",
    "https://a.example/prefix/a/b.c/.d/e..;f",
];

const POLICIES: [&str; 2] = [
    "\u{feff}---\nagents:\n  a: &x {integrations: [github, 'b:read'], deny_hosts: [\"*.c.example\"]}\n  d:\n    <<: *x\n\
     integrations:\n  b:\n    hosts: ['http://b.example:8080'] # e\n    credential: {env: KEY}\n    private_addresses:\n      - 10.0.0.0/8\n\
     limits: {request_body: 2MiB, client_idle: 5m}\n",
    "agents: {a: {integrations: [b], budgets: {requests: 30/minute}}}\nintegrations:\n  b:\n    hosts: [b.example]\n    rules:\n\
     \x20     - name: c\n        match: POST /d/{e}\n        require: |\n          path.e == session.e && args.f.all(g, g < 3)\n\
     \x20       schema: {type: object, properties: {f: {type: array}}}\n",
];

#[track_caller]
fn for_all_accepted(test: impl Fn(&str, Target)) {
    fuzz_text(4000, URLS, |typed| typed.parse().map(|target| test(typed, target)).is_ok());
}

#[test]
fn fuzz_an_accepted_url_has_the_origin_that_the_url_crate_reads() {
    for_all_accepted(|typed, target| {
        let (theirs, ours) = (Url::parse(typed).unwrap(), target.origin());
        let host = theirs.host_str().unwrap();
        assert_eq!(ours.host.as_str(), host.strip_suffix('.').unwrap_or(host));
        assert_eq!(
            (ours.scheme.as_str(), Some(ours.port)),
            (theirs.scheme(), theirs.port_or_known_default())
        );
        assert_eq!((theirs.username(), theirs.password()), ("", None));
    });
}

#[test]
fn fuzz_an_accepted_url_reads_the_same_when_written_out() {
    for_all_accepted(|_, target| assert_eq!(target.to_string().parse(), Ok(target)));
}

#[test]
fn fuzz_no_accepted_path_climbs_however_often_a_server_decodes_it() {
    for_all_accepted(|_, target| {
        let mut path = format!("/prefix{}", target.path());
        for _ in 0..6 {
            assert!(path.split(['/', '\\']).all(|segment| segment.split(';').next() != Some("..")), "{path}");
            let resolved = Url::parse(&format!("https://a.example{path}")).unwrap();
            assert!(resolved.path().starts_with("/prefix/"), "{path}");
            path = percent_decode_str(&path).decode_utf8_lossy().into_owned();
        }
    });
}

#[test]
fn fuzz_a_path_that_surely_matches_a_pattern_may_match_it() {
    fuzz_text(2000, ["/a*a/**/{b} /aba/c/d", "/a/{b}/*.c /A/%2f/d.c;e", "/** //a/"], |text| {
        let (pattern, path) = text.split_once(' ').unwrap_or((text, text));
        let (operation, path) = (Operation::try_from(format!("GET|PUT {pattern}")), Readings::of(path));
        let (Ok(operation), Ok(pattern)) = (operation, PathPattern::try_from(pattern.to_owned())) else {
            return false;
        };
        assert!(operation.may_match(&http::Method::GET, &path) || !pattern.surely_matches(&path));
        true
    });
}

#[test]
fn fuzz_a_host_reads_the_same_when_written_out() {
    fuzz_text(
        2000,
        ["*.a.Example.", "xn--bcher-kva.example", "0x7f.1", "[::ffff:1.2.3.4]", "ⓞ。a_b-c"],
        |text| {
            let _ = text.parse::<HostPattern>();
            let Ok(host) = text.parse::<Host>() else { return false };
            let again: Host = host.as_str().parse().unwrap();
            assert!(again == host && again.is_lookalike() == host.is_lookalike());
            true
        },
    );
}

#[test]
fn fuzz_a_policy_is_read_or_its_error_can_be_shown() {
    // Unoptimized, the parsers need more than a test's stack at their own limits of depth.
    let thread = std::thread::Builder::new().stack_size(32 << 20).spawn(|| {
        fuzz(400, POLICIES, |file| {
            Policy::parse(file, Path::new("policy.yaml"))
                .map_err(|error| assert_ne!(error.to_string(), ""))
                .is_ok()
        });
    });
    thread.unwrap().join().unwrap();
}
