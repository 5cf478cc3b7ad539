//! Any number of literals, found by hashing four bytes at each offset.

use std::ops::Range;
use std::sync::LazyLock;

use fearless_simd::Simd;
use foldhash::{HashMap, HashSet};

use super::{BLOCKS, CHUNK, Marks};
use crate::blocks::{BLOCK, Block, padded, with_vectors};
use crate::bytes::Around;

type Filter = [u8; 1 << 16];

/// Setting this bit folds letters' case. What else it confuses is sorted out later.
const FOLD: u64 = 0x2020_2020_2020_2020;

/// Literals have these words in them, and so has all other text.
const COMMON_WORDS: &str = "_token _key access secret request password blocked trace table author session support \
    private _api_ client policy match internal .con local rule ffff 0000 site service server account admin \
    the api key token secret access the app auth server session \
    on the in the to the of the application_ version_ entry_ code_ store_ page_ table_ github search mark flow block \
    package instance value output. default .into index string number result error data name type user file test";

#[derive(Clone)]
pub struct Anchor<T> {
    pub literal: Box<[u8]>,
    pub target: T,
}

/// Enough of an anchor to turn most places down without following a pointer.
#[derive(Clone)]
struct Glimpse {
    /// Where in the literal the last three bytes of its gram are.
    offset: usize,
    first_eight: u64,
    mask: u64,
    number: usize,
}

#[derive(Clone)]
pub struct Anchors<T> {
    /// A byte for each hash of a gram's last three bytes, and in it a bit for the first.
    filter: Box<Filter>,
    /// By gram. That of a literal of three bytes starts with a zero, as no other does.
    glimpses: HashMap<u32, Vec<Glimpse>>,
    all: Vec<Anchor<T>>,
}

fn gram(four: u32) -> u32 {
    four | FOLD as u32
}

/// The byte of the filter that has a gram's bit. In sixteen bits, so that a vector holds many.
#[inline(always)]
fn place_of([a, b, c]: [u8; 3]) -> u16 {
    let times = |byte: u8, factor: u16| u16::from(byte | FOLD as u8).wrapping_mul(factor);
    times(a, 0x9e37) ^ times(b, 0x6a4d) ^ times(c, 0xbb67)
}

fn mark_chunk(filter: &Filter, text: &[u8], start: usize) -> Marks {
    with_vectors!(simd => mark_with(simd, filter, text, start))
}

#[inline(always)]
fn mark_with<S: Simd>(simd: S, filter: &Filter, text: &[u8], start: usize) -> Marks {
    let count = text.len().saturating_sub(start).min(CHUNK).div_ceil(BLOCK);
    let (mut places, mut found, mut marks) = ([[0; BLOCK]; BLOCKS], [[0; BLOCK]; BLOCKS], [0; BLOCKS]);
    for (number, places) in places.iter_mut().enumerate().take(count) {
        let (at, last) = (start + number * BLOCK, &mut None);
        let bytes: &[u8; BLOCK + 3] = match text.get(at..).and_then(<[u8]>::first_chunk) {
            Some(whole) => whole,
            None => last.insert(padded(text, at)),
        };
        for (at, place) in places.iter_mut().enumerate() {
            *place = place_of([bytes.at(at + 1), bytes.at(at + 2), bytes.at(at + 3)]);
        }
    }
    gather(filter, places.get(..count).unwrap_or_default(), &mut found);
    for (number, (marks, found)) in marks.iter_mut().zip(&found).enumerate().take(count) {
        *marks = Block::of(simd, found).have_bit(Block::at(simd, text, start + number * BLOCK));
    }
    marks
}

/// Kept from the vector code, whose own ways to load from many places are slower.
#[inline(never)]
fn gather(filter: &Filter, places: &[[u16; BLOCK]], found: &mut [[u8; BLOCK]]) {
    for (places, found) in places.iter().zip(found) {
        for (&place, found) in places.iter().zip(found) {
            *found = filter.at(place.into());
        }
    }
}

/// Roughly, how often these bytes turn up in prose and code.
pub(super) fn commonness(four: [u8; 4]) -> usize {
    static COMMON: LazyLock<HashSet<u32>> = LazyLock::new(|| {
        COMMON_WORDS.as_bytes().array_windows().map(|&four| gram(u32::from_le_bytes(four))).collect()
    });
    let of_byte = |byte: u8| match byte.to_ascii_lowercase() {
        b' ' | 0 => 5,
        b'e' | b't' | b'a' | b'o' | b'i' | b'n' | b's' | b'r' => 4,
        b'l' | b'c' | b'd' | b'u' | b'p' | b'm' | b'0' => 3,
        b'f' | b'h' | b'g' | b'b' | b'_' | b'.' | b'1' => 2,
        _ => 1,
    };
    four.map(of_byte).iter().sum::<usize>()
        + 8 * usize::from(COMMON.contains(&gram(u32::from_le_bytes(four))))
}

impl<T> Anchors<T> {
    pub fn new() -> Self {
        Self { filter: Box::new([0; _]), glimpses: HashMap::default(), all: Vec::new() }
    }

    /// A literal of under three bytes is never found.
    pub fn add(&mut self, literal: &[u8], target: T) {
        self.add_by(literal, 0..literal.len(), target);
    }

    /// With a gram that starts at one of `starts`.
    pub(super) fn add_by(&mut self, literal: &[u8], starts: Range<usize>, target: T) {
        let crowd = |four: [u8; 4]| self.glimpses.get(&gram(u32::from_le_bytes(four))).map_or(0, Vec::len);
        let rarest = literal
            .array_windows()
            .enumerate()
            .filter(|(at, _)| starts.contains(at))
            .min_by_key(|&(_, &four)| commonness(four) + crowd(four) / 2);
        // Any byte may stand before a literal of three.
        let (offset, bits, key, [a, b, c]) = match (rarest, literal) {
            (Some((at, &four @ [first, rest @ ..])), _) => {
                (at + 1, 1 << (first & 7), gram(u32::from_le_bytes(four)), rest)
            }
            (None, &[a, b, c]) => (0, !0, gram(literal.word(0) as u32) << 8, [a, b, c]),
            (None, _) => return,
        };
        self.filter.get_mut(usize::from(place_of([a, b, c]))).into_iter().for_each(|known| *known |= bits);
        let mask = !0 >> (64 - 8 * literal.len().min(8));
        let glimpse =
            Glimpse { offset, first_eight: (literal.word(0) | FOLD) & mask, mask, number: self.all.len() };
        self.glimpses.entry(key).or_default().push(glimpse);
        self.all.push(Anchor { literal: literal.into(), target });
    }

    /// Where, in the chunk at `start`, a gram may start.
    pub(super) fn mark(&self, text: &[u8], start: usize) -> Marks {
        mark_chunk(&self.filter, text, start)
    }

    #[inline(always)]
    pub(super) fn may_have(&self, [first, rest @ ..]: [u8; 4]) -> bool {
        self.filter.at(place_of(rest).into()) >> (first & 7) & 1 != 0
    }

    /// Each anchor whose gram ends in the three bytes at `at`, and where it starts. Returns how many were tried.
    #[inline]
    pub fn find(&self, text: &[u8], at: usize, mut found: impl FnMut(&Anchor<T>, usize)) -> usize {
        let (three, mut tried) = (gram(text.word(at) as u32) << 8, 0);
        let [_, last_three @ ..] = three.to_le_bytes();
        if self.filter.at(place_of(last_three).into()) == !0 {
            tried += self.try_each(three, text, at, &mut found);
        }
        tried + self.try_each(gram(three | u32::from(text.before(at))), text, at, &mut found)
    }

    #[inline(always)]
    fn try_each(
        &self,
        gram: u32,
        text: &[u8],
        at: usize,
        found: &mut impl FnMut(&Anchor<T>, usize),
    ) -> usize {
        let Some(glimpses) = self.glimpses.get(&gram) else { return 0 };
        for glimpse in glimpses {
            if let Some(start) = at.checked_sub(glimpse.offset)
                && (text.word(start) | FOLD) & glimpse.mask == glimpse.first_eight
                && let Some(anchor) = self.all.get(glimpse.number)
                && text.part(start..start + anchor.literal.len()).eq_ignore_ascii_case(&anchor.literal)
            {
                found(anchor, start);
            }
        }
        glimpses.len().div_ceil(4)
    }
}
