//! Telling binary data from text, by control characters that text does not hold.

/// Of a whole that is to be edited or shown to a person. A terminal's bell and backspace are text.
pub(crate) fn is_binary(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).is_err() || bytes.iter().any(|&byte| is_control(byte) && !matches!(byte, 7 | 8))
}

/// Of a stream that is read for its words, which may be in any charset and have a few stray bytes.
pub(crate) fn starts_as_binary(start: &[u8]) -> bool {
    start.iter().take(512).filter(|&&byte| is_control(byte)).count() > 4
}

/// White space and the escape that starts a colour are not.
pub(crate) fn is_control(byte: u8) -> bool {
    matches!(byte, 0..=8 | 14..=26 | 28..=31)
}
