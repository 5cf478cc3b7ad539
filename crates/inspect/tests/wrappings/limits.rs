//! Past a limit an input is reported as unread, and harmless input comes nowhere near one.

use std::io::{self, Read};

use exeat_inspect::{Finding, Format, Options, Unreadable};

use crate::support::*;
use crate::wrap::{ALL, Wrap, stacked};

fn unread(findings: Vec<Finding>) -> Vec<Unreadable> {
    let mut reasons: Vec<_> = findings.into_iter().filter_map(|finding| finding.unread).collect();
    reasons.dedup();
    reasons
}

#[test]
fn sixteen_layers_are_read_and_a_seventeenth_is_not() {
    for wrap in [Wrap::Base64(0), Wrap::Gzip, Wrap::Percent] {
        let wrapped = |depth: usize| {
            stacked(&[&[Wrap::PercentAll][..], &vec![wrap; depth - 1]].concat(), SECRET.as_bytes()).unwrap()
        };
        assert!(scan(wrapped(16)).iter().any(|finding| finding.rule.name == "registered-secret"), "{wrap:?}");
        assert_eq!(unread(scan(wrapped(17))), [Unreadable::TooDeep], "{wrap:?}");
    }
}

#[test]
fn a_bomb_is_unread_and_what_came_before_it_is_still_found() {
    let bomb = Wrap::Zstd.apply(&vec![0; 64 << 20]).unwrap().repeat(100);
    let findings = scan([SECRET.as_bytes(), &bomb].concat());
    assert!(findings.iter().any(|finding| finding.rule.name == "registered-secret"));
    assert_eq!(unread(findings), [Unreadable::TooLarge]);
}

#[test]
fn a_hurried_scan_says_that_it_gave_up() {
    let hurried =
        |input: &[u8]| unread(SCANNER.scan(input, Options { is_hurried: true, ..Options::default() }));
    assert_eq!(hurried(&b"plain words ".repeat(20_000)), []);
    assert_eq!(
        hurried(&Wrap::Gzip.apply(&b"plain words ".repeat(200_000)).unwrap()),
        [Unreadable::TooMuchWork]
    );
}

#[test]
fn a_flood_of_archive_headers_is_refused_before_any_is_opened() {
    assert_eq!(unread(scan(b"\x1f\x8b\x08".repeat(100_000))), [Unreadable::TooMuchWork]);
}

#[test]
fn a_declared_coding_must_be_whole() {
    let (packed, options) =
        (Wrap::Gzip.apply(b"harmless").unwrap(), Options { codings: &[Format::Gzip], ..Options::default() });
    assert_eq!(SCANNER.scan(&packed, options), []);
    assert_eq!(unread(SCANNER.scan(&packed[..12], options)), [Unreadable::Corrupt]);
    assert_eq!(scan(&packed[..12]), []);
}

#[test]
fn a_failed_read_is_not_an_end() {
    struct Broken;

    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::ErrorKind::TimedOut.into())
        }
    }

    let findings = SCANNER.scan_reader(&mut b"a start".chain(Broken), Options::default());
    assert_eq!(unread(findings), [Unreadable::Io(io::ErrorKind::TimedOut)]);
}

#[test]
fn noise_and_monotony_give_nothing_in_any_wrapping() {
    let inputs = [
        noise(7, 300_000),
        vec![0; 300_000],
        b"3".repeat(1 << 20),
        b"abcdefghijklmnopqrstuvwxyz".repeat(20_000),
        b"1.5, 22, ".repeat(50_000),
    ];
    let cases = inputs
        .iter()
        .enumerate()
        .flat_map(|(number, input)| ALL.iter().map(move |wrap| (number, input, wrap)));
    assert_none(cases.filter_map(|(number, input, wrap)| {
        scan(wrap.apply(input)?).first().map(|first| format!("{number} in {wrap:?}: {first:?}"))
    }));
}
