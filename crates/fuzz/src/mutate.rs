//! Small changes to an input.

use std::ops::Range;

const LONGEST: usize = 64 << 10;

/// What parsers trip on, whatever their grammar.
#[rustfmt::skip]
const AWKWARD: &[&[u8]] = &[
    b"\0", b"\n", b"\r", b"\r\n", b"\n\n", b"\t", b" ", b"\"", b"'", b"`", b"\\", b"/", b"..", b"%", b"%2", b"%00", b"&", b"&#",
    b";", b":", b",", b"=", b"-", b"+", b"@", b"#", b"?", b"*", b"<", b">", b"(", b")", b"[", b"]", b"{", b"}", b"\\u", b"\\ud83d",
    b"0", b"-1", b"65536", b"4294967296", b"18446744073709551615", b"ffffffffffffffff", b"1e999", b"null",
    b"\x7f", b"\x80", b"\xc3", b"\xff", b"\xff\xff\xff\xff", b"\xff\xff\xff\xff\xff\xff\xff\xff", b"\0\0\0\0",
    "é".as_bytes(), "İ".as_bytes(), "ſ".as_bytes(), "\u{212a}".as_bytes(), "🙂".as_bytes(), "\u{a0}".as_bytes(),
    "\u{200b}".as_bytes(), "\u{2028}".as_bytes(), "\u{feff}".as_bytes(),
];

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    /// 0 if `bound` is.
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ mixed >> 31) as usize % bound.max(1)
    }

    pub fn among<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }

    /// Mostly short.
    fn stretch(&mut self, length: usize) -> Range<usize> {
        let (start, longest) = (self.below(length + 1), *self.among(&[1, 4, 16, 64, length]));
        start..length.min(start + 1 + self.below(longest))
    }
}

/// With `may_be_long`, a stretch is now and then repeated thousands of times, which shows work that is not linear.
pub fn mutated(mut input: Vec<u8>, examples: &[Vec<u8>], random: &mut Random, may_be_long: bool) -> Vec<u8> {
    for _ in 0..*random.among(&[1, 1, 1, 2, 2, 3, 6]) {
        let (stretch, other) = (random.stretch(input.len()), random.among(examples));
        let (at, borrowed) = (stretch.start, other[random.stretch(other.len())].to_vec());
        let one = at..input.len().min(at + 1);
        let (old, new) = match random.below(12) {
            0 => (one.clone(), input[one].iter().map(|byte| byte ^ 1 << random.below(8)).collect()),
            1 => (one, vec![random.below(256) as u8]),
            2 | 3 => (stretch, Vec::new()),
            4 | 5 => (at..at, random.among(AWKWARD).to_vec()),
            6 => {
                let word = random.among(AWKWARD);
                (at..input.len().min(at + word.len()), word.to_vec())
            }
            7 => (at..at, input[random.stretch(input.len())].to_vec()),
            8 => (at..at, borrowed),
            9 => (stretch, borrowed),
            10 => (at..input.len(), other[random.below(other.len())..].to_vec()),
            _ => {
                let most = if may_be_long && random.below(30) == 0 { LONGEST } else { 200 };
                (at..at, input[stretch.clone()].repeat(1 + random.below(most / stretch.len().max(1))))
            }
        };
        input.splice(old, new);
    }
    input.truncate(LONGEST);
    input
}
