//! An agent's words may hold controls that a terminal obeys.

use std::borrow::Cow;
use std::fmt::Write;

/// The same JSON, with C1 controls, line separators and marks of direction as escapes.
pub fn inert_json(json: &[u8]) -> Cow<'_, [u8]> {
    if json.is_ascii() {
        return json.into();
    }
    let mut inert = String::with_capacity(json.len());
    for c in String::from_utf8_lossy(json).chars() {
        match c as u32 {
            code @ (0x80..=0x9f | 0x61c | 0x200e | 0x200f | 0x2028..=0x202e | 0x2066..=0x2069) => {
                let _ = write!(inert, "\\u{code:04x}");
            }
            _ => inert.push(c),
        }
    }
    inert.into_bytes().into()
}

/// With whatever could move the cursor, start a line or reverse the text spelt out.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            ' '..='~' => shown.push(c),
            _ => shown.extend(c.escape_debug()),
        }
    }
    shown
}
