//! What holds for every input. The seed is fixed, so a failure repeats.

use std::cell::Cell;
use std::path::Path;

use exeat_policy::{HostPattern, Operation, Policy, Readings, Target};
use percent_encoding::percent_decode_str;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use url::Url;

const CASES: u32 = 4000;

/// Pieces that parsers disagree on, with plain ones repeated so that many inputs are accepted.
const HOST: &[&str] = &[
    "a",
    "a",
    "b.",
    "b.",
    "Example",
    ".example",
    ".",
    "-",
    "_",
    "0",
    "1.",
    "127",
    "0x7f",
    "0177",
    "xn--",
    "xn--bcher-kva",
    "[::1]",
    "[::ffff:1.2.3.4]",
    "[",
    "]",
    ":",
    ":443",
    ":080",
    "@",
    "\\",
    "%2e",
    "%",
    "\t",
    " ",
    "。",
    "ⓞ",
    "/",
    "#",
    "?",
];
const PATH: &[&str] = &[
    "/", "/", "/", "a", "a", ".", ".", "..", "%2e", "%2E", "%252e", "%2f", "%252F", "%5c", "\\", ";", "%3b",
    "%", "%25", "2e", " ", "%00", "?", "#", "é",
];
const YAML: &[&str] = &[
    "agents: ",
    "integrations: ",
    "hosts: ",
    "credential: ",
    "a: ",
    "github",
    "\n",
    "\r",
    "\n  ",
    "\t",
    "{",
    "}",
    "[",
    "]",
    ", ",
    "- ",
    "&x ",
    "*x",
    "<<: ",
    "!!binary ",
    "'",
    "\"",
    "|",
    "---",
    "#",
    "é",
    "\u{feff}",
    "\u{2028}",
    "\0",
];

fn joined(pieces: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(select(pieces), 0..=most).prop_map(|pieces| pieces.concat())
}

fn urls() -> impl Strategy<Value = String> {
    let schemes = select(&["https://", "https://", "http://", "HTTPS://", "https:/", "https:\\\\"][..]);
    (schemes, joined(HOST, 4), joined(PATH, 3))
        .prop_map(|(scheme, host, path)| format!("{scheme}{host}/{path}"))
}

fn for_all(inputs: impl Strategy<Value = String>, test: impl Fn(&str)) {
    let config =
        Config { cases: CASES, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let result = TestRunner::new(config).run(&inputs, |input| {
        test(&input);
        Ok(())
    });
    result.unwrap();
}

fn for_all_accepted(urls: impl Strategy<Value = String>, test: impl Fn(&str, Target)) {
    let accepted = Cell::new(0);
    for_all(urls, |typed| {
        if let Ok(target) = typed.parse() {
            accepted.set(accepted.get() + 1);
            test(typed, target);
        }
    });
    assert!(accepted.get() > CASES / 10, "only {} inputs were accepted", accepted.get());
}

#[test]
fn an_accepted_url_has_the_origin_that_the_url_crate_reads() {
    for_all_accepted(urls(), |typed, target| {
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
fn an_accepted_url_reads_the_same_when_written_out() {
    for_all_accepted(urls(), |_, target| assert_eq!(target.to_string().parse(), Ok(target)));
}

#[test]
fn no_accepted_path_climbs_however_often_a_server_decodes_it() {
    let urls = joined(PATH, 8).prop_map(|path| format!("https://a.example/prefix/{path}"));
    for_all_accepted(urls, |_, target| {
        let mut path = target.path().to_owned();
        for _ in 0..6 {
            assert!(path.split(['/', '\\']).all(|segment| segment.split(';').next() != Some("..")), "{path}");
            let resolved = Url::parse(&format!("https://a.example{path}")).unwrap();
            assert!(resolved.path().starts_with("/prefix/"), "{path}");
            path = percent_decode_str(&path).decode_utf8_lossy().into_owned();
        }
    });
}

#[test]
fn parsing_urls_and_patterns_never_panics() {
    let operation = Operation::try_from("* /a*a/**/{b}".to_owned()).unwrap();
    for_all(prop_oneof![urls(), joined(HOST, 6), joined(PATH, 12), any::<String>()], |text| {
        let _ = text.parse::<Target>().map(|target| target.host().is_lookalike());
        let _ = (text.parse::<HostPattern>(), Operation::try_from(format!("GET {text}")));
        operation.may_match(&http::Method::GET, &Readings::of(text));
    });
}

#[test]
fn parsing_a_policy_and_showing_its_error_never_panic() {
    let hosts = joined(HOST, 5)
        .prop_map(|host| format!("agents: {{a: {{}}}}\nintegrations: {{b: {{hosts: ['{host}']}}}}"));
    for_all(prop_oneof![joined(YAML, 14), hosts, any::<String>()], |text| {
        let _ = Policy::parse(text.as_bytes(), Path::new("policy.yaml")).map_err(|error| error.to_string());
    });
}
