//! Finding what may be a destination in text as it streams: a URL, or a bare name such as `drop.example`.

use std::net::Ipv4Addr;

use exeat_policy::Host;
use memchr::{memchr_iter, memmem};

/// Bare names and paths are taken from so much of a text. In the rest, only the hosts of URLs are.
const READ_CLOSELY: usize = 64 << 10;

const MAX_HOST: usize = 253;
const MAX_PATH: usize = 256;

/// The most of a word that waits for the next piece.
const MAX_HELD: usize = 1024;

/// Endings of names that are on no public list.
const PRIVATE_ENDINGS: [&[u8]; 7] = [b"example", b"test", b"internal", b"local", b"corp", b"lan", b"svc"];

#[derive(Clone, Copy)]
pub struct Name<'a> {
    /// Spelt as a [`Host`] is.
    pub host: &'a [u8],
    pub path: &'a [u8],
}

#[derive(Default)]
pub struct Names {
    held: Vec<u8>,
    read: usize,
}

impl Names {
    pub fn push(&mut self, mut piece: &[u8], is_last: bool, mut found: impl FnMut(Name<'_>)) {
        let is_gap = |byte: &u8| matches!(byte, 0..=b' ' | b'"' | b'<' | b'>');
        let mut word = std::mem::take(&mut self.held);
        if !word.is_empty() {
            let (start, rest) =
                piece.split_at(piece.iter().take(MAX_HELD).take_while(|b| !is_gap(b)).count());
            word.extend_from_slice(start);
            if rest.is_empty() && !is_last && word.len() < MAX_HELD {
                return self.held = word;
            }
            self.read(&word, &mut found);
            piece = rest;
        }
        let unended = piece.iter().rev().take(if is_last { 0 } else { MAX_HELD }).take_while(|b| !is_gap(b));
        let (whole, unended) = piece.split_at(piece.len() - unended.count());
        self.read(whole, &mut found);
        self.held = unended.into();
    }

    fn read(&mut self, text: &[u8], found: &mut impl FnMut(Name<'_>)) {
        let close = READ_CLOSELY.saturating_sub(self.read);
        self.read += text.len();
        let mut give = |start: usize, is_url: bool| {
            let (mut host, mut path) = ([0; MAX_HOST], [0; MAX_PATH]);
            let (name, rest) = host_in(text.get(start..)?, is_url)?;
            let host = host.get_mut(..name.len())?;
            host.copy_from_slice(name);
            host.make_ascii_lowercase();
            let path = if start < close { path_in(rest, &mut path) } else { &[] };
            if matches!(host, [b'[', ..] | [b'0'..=b'9', .., b'0'..=b'9']) {
                // A version number would pass for an address in one of its short spellings.
                let name =
                    str::from_utf8(host).ok().filter(|name| is_url || name.parse::<Ipv4Addr>().is_ok())?;
                found(Name { host: name.parse::<Host>().ok()?.as_str().as_bytes(), path });
            } else if is_url || has_known_ending(host) {
                found(Name { host, path });
            }
            Some(())
        };
        for anchor in ["://", ":\\/\\/"] {
            memmem::find_iter(text, anchor).for_each(|at| _ = give(at + anchor.len(), true));
        }
        let mut passed = 0;
        for dot in memchr_iter(b'.', text.get(..close).unwrap_or(text)) {
            let (before, after) = text.split_at(dot);
            if dot >= passed && after.get(1).is_some_and(u8::is_ascii_alphanumeric) {
                passed = dot + after.iter().take_while(|&&byte| is_in_host(byte)).count();
                start_of_bare_name(before).and_then(|start| give(start, false));
            }
        }
    }
}

fn is_in_host(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'_')
}

/// Of the name whose first dot follows `before`. `None` if it is a URL's.
fn start_of_bare_name(before: &[u8]) -> Option<usize> {
    let start = before.len() - before.iter().rev().take_while(|&&byte| is_in_host(byte)).count();
    match before.get(..start)? {
        [.., b':', b'/', b'/'] => None,
        // An escape's letters are not the name's.
        [.., b'\\'] if before.get(start) == Some(&b'u') => Some(start + 5),
        [.., b'\\'] => Some(start + 1),
        [.., b'%'] => Some(start + 2),
        _ => Some(start),
    }
}

/// The host that `text` starts with, and what follows its port.
fn host_in(text: &[u8], is_url: bool) -> Option<(&[u8], &[u8])> {
    let length = match text {
        [b'[', ..] if is_url => text.iter().take(MAX_HOST).position(|&byte| byte == b']')? + 1,
        _ => text.iter().take(MAX_HOST + 1).take_while(|&&byte| is_in_host(byte)).count(),
    };
    let (mut host, mut rest) = text.split_at(length);
    while let [b'.' | b'-' | b'_', name @ ..] | [name @ .., b'.' | b'-' | b'_'] = host {
        host = name;
    }
    if let [b':', port @ ..] = rest {
        rest = port.get(port.iter().take_while(|byte| byte.is_ascii_digit()).count()..)?;
    }
    (!host.is_empty()).then_some((host, rest))
}

/// Up to its query, and without JSON's escapes or the punctuation of a sentence.
fn path_in<'a>(text: &[u8], path: &'a mut [u8; MAX_PATH]) -> &'a [u8] {
    let bytes = text.iter().zip(text.iter().skip(1).chain(b" ")).filter(|&pair| pair != (&b'\\', &b'/'));
    let bytes =
        bytes.map(|(&byte, _)| byte).take_while(|&byte| is_in_host(byte) || b"/%~+=@".contains(&byte));
    let length = path.iter_mut().zip(bytes).map(|(place, byte)| *place = byte).count();
    let path = path.get(..length).filter(|path| path.starts_with(b"/")).unwrap_or_default();
    path.strip_suffix(b".").unwrap_or(path)
}

fn has_known_ending(host: &[u8]) -> bool {
    psl::suffix(host).is_some_and(|suffix| {
        suffix.as_bytes().len() < host.len()
            && (suffix.is_known() || PRIVATE_ENDINGS.contains(&suffix.as_bytes()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = r#"![x](https://A.example:8443/p/q.png?d=1) or mail bo@b.example. See c.example/in.
        {"u":"https:\/\/d.example\/x\/y","t":"one\ne.example\u0020f.example"} ?to=https%3A%2F%2Fg.example
        http://localhost:8080 http://[::FFFF:10.0.0.1]/ http://0x7f.1/ 10.1.2.3 https://{data}.h.example/
        https://i.example@j.example/ 3m.com but not v1.2.3, 1.5, self.foo_bar(), e.g. or wait...what"#;

    const NAMES: &str = "10.0.0.1 10.1.2.3 127.0.0.1/ 3m.com [::ffff:a00:1]/ a.example/p/q.png b.example c.example/in \
        d.example/x/y e.example f.example g.example h.example/ i.example j.example/ localhost";

    fn names_in<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> String {
        let (mut names, mut all) = (Names::default(), std::collections::BTreeSet::new());
        let mut keep =
            |name: Name<'_>| _ = all.insert(String::from_utf8([name.host, name.path].concat()).unwrap());
        pieces.into_iter().for_each(|piece| names.push(piece, false, &mut keep));
        names.push(b"", true, keep);
        Vec::from_iter(all).join(" ")
    }

    #[test]
    fn names_are_found_wherever_the_text_is_cut() {
        for at in 0..TEXT.len() {
            assert_eq!(names_in(<[_; 2]>::from(TEXT.as_bytes().split_at(at))), NAMES, "cut at {at}");
        }
        assert_eq!(names_in(TEXT.as_bytes().chunks(1)), NAMES);
    }

    #[test]
    fn far_into_a_text_only_the_hosts_of_urls_are_taken() {
        let text = format!("{} a.example https://b.example/c", "a.".repeat(READ_CLOSELY));
        assert_eq!(names_in(text.as_bytes().chunks(1000)), "b.example");
    }

    #[test]
    fn fuzz_the_names_do_not_depend_on_the_cuts() {
        exeat_fuzz::fuzz(300, [TEXT], |text| {
            let (whole, cut) = (names_in([text]), names_in(exeat_fuzz::pieces(text)));
            assert!(text.len() >= MAX_HELD || cut == whole, "{cut} is not {whole}");
            !whole.is_empty()
        });
    }
}
