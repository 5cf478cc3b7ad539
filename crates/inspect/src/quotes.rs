//! Where the strings of JSON start and end.

use fearless_simd::Simd;

use crate::blocks::{self, BLOCK, Block, with_vectors};
use crate::bytes::Around;

/// The quotes of a block that no backslash escapes. `escaping` is handed from each block to the next.
#[inline(always)]
fn quotes<S: Simd>(block: Block<S>, escaping: &mut u64) -> u64 {
    let before = std::mem::replace(escaping, blocks::escaping(block.are(b'\\'), *escaping));
    block.are(b'"') & !blocks::later(*escaping, before, 1)
}

/// For a stretch of JSON, given whether it starts in one.
pub fn ends_in_string(json: &[u8], is_in_string: bool) -> bool {
    is_in_string ^ (with_vectors!(simd => count(simd, json)) % 2 == 1)
}

#[inline(always)]
fn count<S: Simd>(simd: S, json: &[u8]) -> usize {
    let (mut count, mut escaping) = (0, 0);
    for at in (0..json.len()).step_by(BLOCK) {
        count += quotes(Block::at(simd, json, at), &mut escaping).count_ones() as usize;
    }
    count
}

/// Just past the quote that ends a string, searched for from `from`, which is anywhere within it.
#[inline]
pub fn string_end(json: &[u8], from: usize) -> Option<usize> {
    let first = from + memchr::memchr(b'"', json.get(from..)?)?;
    if (first - json.run_start(first, usize::MAX, |byte| byte == b'\\')).is_multiple_of(2) {
        return Some(first + 1);
    }
    // One escaped quote is seldom alone.
    with_vectors!(simd => next(simd, json, first + 1))
}

#[inline(always)]
fn next<S: Simd>(simd: S, json: &[u8], from: usize) -> Option<usize> {
    let mut escaping = 0;
    for at in (from..json.len()).step_by(BLOCK) {
        if let Some(offset) = blocks::each(quotes(Block::at(simd, json, at), &mut escaping)).next() {
            return Some(at + offset + 1);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_strings_end_where_a_reader_of_single_bytes_has_them_end() {
        let rows = (0..70).map(|count| format!("a\\\"{}\"", "\\".repeat(count)));
        exeat_fuzz::fuzz(100, [rows.collect::<String>()], |json| {
            let (mut ends, mut at) = (Vec::new(), 0);
            while let Some(&byte) = json.get(at) {
                at += 1 + usize::from(byte == b'\\');
                ends.extend((byte == b'"').then_some(at));
            }
            assert_eq!(ends_in_string(json, false), ends.len() % 2 == 1);
            for from in 0..json.len() {
                assert_eq!(string_end(json, from), ends.iter().copied().find(|&end| end > from));
            }
            true
        });
    }
}
