//! The result does not depend on where an input is cut: by its reads, or by the scanner's own windows.

use std::io::{self, Read};

use exeat_inspect::{Finding, Options};
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::*;
use crate::wrap::{ALL, Wrap, stacked};

/// The scanner's.
const WINDOW: usize = 1 << 20;
const MARGIN: usize = 32 << 10;

struct Dripping<'a>(&'a [u8], usize);

impl Read for Dripping<'_> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        (&mut self.0).take(self.1 as u64).read(room)
    }
}

pub fn streamed(input: &[u8], at_a_time: usize) -> Vec<Finding> {
    SCANNER.scan_reader(&mut Dripping(input, at_a_time), Options::default())
}

fn after_filler(offset: usize, wrapped: &[u8]) -> Vec<u8> {
    [&b"\n".repeat(offset), wrapped, &b"\n".repeat(2 * MARGIN)].concat()
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn reads_of_any_size_give_the_same(seed in 0..8u64, stack in prop::collection::vec(select(ALL), 0..=2), size in 1..64usize) {
        for wrapped in examples(seed).iter().filter_map(|(_, text)| stacked(&stack, text.as_bytes())) {
            prop_assert_eq!(streamed(&wrapped, size), scan(&wrapped));
        }
    }
}

#[test]
fn a_value_is_found_once_with_a_windows_end_at_each_of_its_bytes() {
    for wrapped in
        [&[][..], &[Wrap::Base64(1)], &[Wrap::Gzip]].map(|stack| stacked(stack, SECRET.as_bytes()).unwrap())
    {
        for offset in [WINDOW, WINDOW + MARGIN].into_iter().flat_map(|edge| edge - wrapped.len()..=edge) {
            let input = after_filler(offset, &wrapped);
            assert_eq!(
                streamed(&input, usize::MAX).iter().map(|finding| finding.range.start).collect::<Vec<_>>(),
                [offset]
            );
        }
    }
}

#[test]
fn every_example_is_found_across_a_windows_end_as_in_one_piece() {
    let wraps = ALL.iter().cycle().zip([WINDOW, WINDOW + MARGIN, WINDOW - MARGIN].into_iter().cycle());
    assert_none(examples(0).into_iter().zip(wraps).filter_map(|((rule, text), (wrap, edge))| {
        let wrapped = wrap.apply(text.as_bytes())?;
        let input = after_filler(edge - wrapped.len() / 2, &wrapped);
        let findings = streamed(&input, usize::MAX);
        (!is_found(&rule, &findings) || findings != scan(&input)).then(|| format!("{rule} in {wrap:?}"))
    }));
}

#[test]
fn the_end_of_an_archive_that_spans_many_windows_is_read() {
    let end = stacked(&[Wrap::Hex], SECRET.as_bytes()).unwrap();
    // Noise of six bits a byte is compressed, so nothing shows through.
    let content: Vec<_> =
        noise(1, 4 * WINDOW).into_iter().map(|byte| byte & 0x3f | 0x80).chain(end).collect();
    let archive = Wrap::Gzip.apply(&content).unwrap();
    for stack in [
        &[][..],
        &[Wrap::Base64Glued(1), Wrap::JsonAscii],
        &[Wrap::Base64Lines(76), Wrap::Json],
        &[Wrap::Hex],
        &[Wrap::Percent],
    ] {
        let input = after_filler(WINDOW - 50, &stacked(stack, &archive).unwrap());
        assert!(is_found("registered-secret", &streamed(&input, usize::MAX)), "{stack:?}");
    }
}
