//! What holds for any text.

use exeat_markdown::{Removal, Sanitizer, inert, sanitize};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::oracle::fault;
use crate::support::{Links, prefixes};

#[rustfmt::skip]
const HOSTILE: &[&str] = &[
    "<img src=//leak.example>", "![a](//leak.example)", "[a](javascript:b)", "<javascript:b>", "https://leak.example/a",
    "a@leak.example", "![a]", "[a]: //leak.example",
];

#[rustfmt::skip]
const INLINE: &[&str] = &[
    "`", "``", "```", "*", "_", "~~", "[", "]", "](", ")", "(", "![", "!", "<", ">", "\\", "|", "$", "\"", " ", " ", "a", "é", ":",
    ".", "/", "=", "&", "<b>", "<kbd>", "<img ", "src=//leak.example", "<!--", "-->", "<div>", "<pre>", "</pre>", "<x", "script",
    "https://known.example/page", "](https://known.example/page)", "![a](https://cdn.example/ok/a)", "![](x)", "![`](x)",
    "[a]", "vec![a]", "&#46;", "\t", "\0", "\u{feff}", "\n", "\n\n", "\r", "\n-|-\n",
];

const HEADS: &[&str] =
    &["", "", "", " ", "  ", "   ", "    ", "\t", "> ", ">", "- ", "1. ", "2. ", "  - ", "- [ ] "];

#[rustfmt::skip]
const LEAVES: &[&str] = &[
    "```", "```", "```", "````", "~~~", "```js", "```mermaid", "", "", "a", "---", "===", "# a", "<div>", "<b>", "<!--", "-->",
    "<pre>", "</pre>", "$$", "a|b", "-|-", "[a", "]: a", "a$$", "a <!--", "[^a]:", "[a]: b c",
];

fn markdown() -> impl Strategy<Value = String> {
    let pieces =
        |most| prop::collection::vec(prop_oneof![5 => select(INLINE), 1 => select(HOSTILE)], 0..most);
    let span = (pieces(5), pieces(3), select(HOSTILE), pieces(3), pieces(5))
        .prop_map(|(a, b, hostile, c, d)| [a, vec!["`"], b, vec![hostile], c, vec!["`"], d].concat());
    let line = (select(HEADS), prop_oneof![3 => select(LEAVES), 1 => select(HOSTILE)]);
    let lines = prop::collection::vec(line.prop_map(|(head, leaf)| [head, leaf, "\n"]), 2..8);
    prop_oneof![pieces(12), span, lines.prop_map(|lines| lines.concat())].prop_map(|pieces| pieces.concat())
}

fn cuts(text: &str) -> impl Iterator<Item = (&str, &str)> {
    (0..=text.len()).filter_map(|at| text.split_at_checked(at))
}

fn in_two_pushes((first, second): (&str, &str), links: Links) -> (String, Vec<Removal>) {
    let (mut sanitizer, mut out) = (Sanitizer::default(), String::new());
    sanitizer.push(first, &links, &mut out);
    sanitizer.push(second, &links, &mut out);
    sanitizer.end_part(&links, &mut out);
    (out, sanitizer.take_removals())
}

fn assert_cuts_change_nothing(text: &str, links: Links) {
    let whole = sanitize(text, &links);
    cuts(text).for_each(|cut| assert_eq!(in_two_pushes(cut, links), whole, "{cut:?}"));
    assert_eq!(prefixes(text, links).last(), Some(&whole.0));
}

fn assert_idempotent(text: &str, links: Links) {
    let (once, _) = sanitize(text, &links);
    assert_eq!(sanitize(&once, &links), (once, vec![]), "from {text:?}");
}

fn assert_prefixes_are_safe(text: &str, links: Links) {
    prefixes(text, links).iter().for_each(|prefix| assert_eq!(fault(prefix, links), None, "from {text:?}"));
}

fn assert_parts_are_safe(cut: (&str, &str), links: Links) {
    let mut sanitizer = Sanitizer::default();
    let parts = [cut.0, cut.1].map(|part| {
        let mut out = String::new();
        sanitizer.push(part, &links, &mut out);
        sanitizer.end_part(&links, &mut out);
        out
    });
    for drawn in [parts.concat(), parts.join("\n\n")].iter().chain(&parts) {
        assert_eq!(fault(drawn, links), None, "from {cut:?}");
    }
}

#[test]
fn the_hostile_cases_have_every_property() {
    for links in Links::BOTH {
        for case in links.hostile_cases() {
            assert_cuts_change_nothing(&case, links);
            assert_idempotent(&case, links);
            assert_prefixes_are_safe(&case, links);
            cuts(&case).for_each(|cut| assert_parts_are_safe(cut, links));
        }
    }
}

#[test]
fn the_oracle_finds_most_hostile_cases_when_they_are_not_sanitized() {
    let cases = Links::Limited.hostile_cases();
    let found = cases.iter().filter(|case| fault(case, Links::Limited).is_some()).count();
    // The rest are for other renderers, or only form once something is removed.
    assert!(found * 4 >= cases.len() * 3, "{found} of {}", cases.len());
}

#[test]
fn every_byte_prefix_is_safe_unless_it_ends_in_a_code_span() {
    for case in Links::Free.hostile_cases().iter().filter(|case| !case.contains('`')) {
        let (out, _) = sanitize(case, &Links::Free);
        cuts(&out).for_each(|(prefix, _)| assert_eq!(fault(prefix, Links::Free), None));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_output_does_not_depend_on_the_cuts(text in markdown(), links in select(&Links::BOTH[..])) {
        assert_cuts_change_nothing(&text, links);
    }

    #[test]
    fn a_second_pass_changes_nothing(text in markdown(), links in select(&Links::BOTH[..])) {
        assert_idempotent(&text, links);
    }

    #[test]
    fn what_has_gone_out_is_always_safe(text in markdown(), links in select(&Links::BOTH[..])) {
        assert_prefixes_are_safe(&text, links);
    }

    #[test]
    fn parts_are_safe_joined_or_apart(first in markdown(), second in markdown(), links in select(&Links::BOTH[..])) {
        assert_parts_are_safe((&first, &second), links);
    }

    #[test]
    fn every_change_is_reported(text in markdown()) {
        let (out, removals) = sanitize(&text, &Links::Free);
        assert_eq!(out == text, removals.is_empty());
    }

    #[test]
    fn an_inert_url_is_text_wherever_it_stands(url in markdown(), before in select(&["", "!", "a.", "["][..])) {
        let text = format!("{before}{}(b)", inert(&format!("https://www.leak.example/{url}")));
        assert_eq!(fault(&text, Links::Limited), None);
    }
}

#[test]
fn fuzz_what_comes_out_is_safe_final_and_the_same_however_it_is_cut() {
    let pieces = [HOSTILE, INLINE, LEAVES].concat().into_iter().map(String::from);
    let examples: Vec<_> = Links::Limited.hostile_cases().into_iter().chain(pieces).collect();
    for links in Links::BOTH {
        exeat_fuzz::fuzz_text(500, &examples, |text| {
            let (mut sanitizer, mut out) = (Sanitizer::default(), String::new());
            exeat_fuzz::text_pieces(text)
                .into_iter()
                .for_each(|piece| sanitizer.push(piece, &links, &mut out));
            sanitizer.end_part(&links, &mut out);
            assert_eq!(out, sanitize(text, &links).0);
            // docs/sanitizing.md states this limit.
            let has_footnote = links == Links::Limited && text.contains("[^");
            assert_eq!(fault(&out, links).filter(|fault| !(has_footnote && fault.starts_with("<a "))), None);
            assert_idempotent(text, links);
            out != text
        });
    }
}
