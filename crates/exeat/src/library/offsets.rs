//! Offsets for languages that do not count a string in bytes.

use crate::Finding;

/// What a string's index counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// As in Python.
    CodePoint,
    /// As in JavaScript and Java.
    Utf16,
}

/// Turns the byte offsets of the findings in `text` into another unit. A lone surrogate may stand in
/// the text as its three bytes.
///
/// ```
/// use exeat::Unit;
///
/// let text = "🙂 ada@lovelace.org";
/// let mut findings = exeat::scan(text);
/// assert_eq!(findings[0].start, 5);
/// exeat::recount(&mut findings, text.as_bytes(), Unit::Utf16);
/// assert_eq!((findings[0].start, findings[0].end), (3, 19));
/// ```
pub fn recount(findings: &mut [Finding], text: &[u8], unit: Unit) {
    let width = |&byte: &u8| u8::from(byte & 0xc0 != 0x80) + u8::from(unit == Unit::Utf16 && byte >= 0xf0);
    let mut offsets: Vec<_> =
        findings.iter_mut().flat_map(|found| [&mut found.start, &mut found.end]).collect();
    offsets.sort_unstable();
    let (mut bytes, mut units) = (0, 0);
    for offset in offsets {
        // Sums that fit in a byte are made many at a time.
        let between = text.get(bytes..*offset).unwrap_or_default().chunks(64);
        units += between.map(|chunk| usize::from(chunk.iter().map(width).sum::<u8>())).sum::<usize>();
        bytes = std::mem::replace(offset, units);
    }
}
