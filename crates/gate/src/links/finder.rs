//! Finding links in text as it streams: HTML, markdown, JSON or prose, whatever type it claims.
//!
//! Nothing is parsed. A link that is missed costs the agent a little, and one too many costs nothing.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, Input, Match, MatchKind};

use super::escapes::escape;
use super::resolve::Resolver;

/// Servers refuse longer ones.
const MAX_LINK: usize = 8 << 10;

/// More than an anchor, and than what is read before one.
const CONTEXT: usize = 16;

/// It may end the sentence, and not the link.
const PUNCTUATION: &[u8] = b".,;:!?'*_~";

static ANCHORS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    let anchors = ["://", ":\\/", ":\\u", ":&#", "href=", "HREF=", "src=", "SRC=", "]("];
    AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(anchors).ok()
});

/// The bytes that neither end a link nor start an escape.
static IS_ORDINARY: LazyLock<[bool; 256]> = LazyLock::new(|| {
    std::array::from_fn(|byte| byte > 0x20 && !b"\"'<>`|\\&()[]\x7f".contains(&(byte as u8)))
});

pub struct Finder {
    resolver: Resolver,
    /// The end of the text so far, and where in it the search goes on.
    held: (Vec<u8>, usize),
    reference: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// In an attribute, where only this quote ends it.
    Quoted(u8),
    Bare {
        ends_at_apostrophe: bool,
    },
}

impl Finder {
    pub fn new(resolver: Resolver) -> Self {
        Self { resolver, held: Default::default(), reference: Vec::new() }
    }

    /// Gives `found` each link that has ended, as [`Resolver::resolve`] spells it.
    pub fn push(&mut self, piece: &[u8], is_last: bool, mut found: impl FnMut(&[u8])) {
        let (mut text, mut at) = std::mem::take(&mut self.held);
        text.extend_from_slice(piece);
        let resume = loop {
            let input = Input::new(&text).range(at..);
            let Some(anchor) = ANCHORS.as_ref().and_then(|anchors| anchors.find(input)) else {
                break at.max(text.len().saturating_sub(CONTEXT));
            };
            let Some((start, form)) = opening(&text, anchor) else {
                at = anchor.end();
                continue;
            };
            let (end, has_ended) = self.read(&text, start, form);
            if !has_ended && !is_last {
                break anchor.start();
            }
            if end - start < MAX_LINK {
                let before = text.get(..anchor.start()).unwrap_or_default();
                self.give(form, before.ends_with(b"<base ") || before.ends_with(b"<BASE "), &mut found);
            }
            at = end.max(anchor.end());
        };
        let kept_from = resume.saturating_sub(CONTEXT);
        self.held = (text.get(kept_from..).unwrap_or_default().to_vec(), resume - kept_from);
    }

    /// Fills `self.reference`. Returns where it stopped, and whether more text could change nothing.
    fn read(&mut self, text: &[u8], start: usize, form: Form) -> (usize, bool) {
        let (is_ordinary, mut at, mut depth) = (&*IS_ORDINARY, start, 0_usize);
        self.reference.clear();
        while at - start < MAX_LINK {
            let rest = text.get(at..text.len().min(start + MAX_LINK)).unwrap_or_default();
            let run = rest.iter().take_while(|&&byte| is_ordinary.get(byte as usize) == Some(&true)).count();
            self.reference.extend_from_slice(rest.get(..run).unwrap_or_default());
            at += run;
            let rest = text.get(at..).unwrap_or_default();
            let Some(&byte) = rest.first() else { return (at, false) };
            let (character, length) = escape(rest).unwrap_or((byte.into(), 1));
            let is_end = match (character, form) {
                ('\\', _) => {
                    let may_be_cut = rest.len() < 6 && rest.iter().skip(1).all(u8::is_ascii_alphanumeric);
                    return (at, !may_be_cut);
                }
                ('<' | '>' | '\0'..='\x1f', _) => true,
                (_, Form::Quoted(quote)) => byte == quote,
                ('\'', Form::Bare { ends_at_apostrophe }) => ends_at_apostrophe,
                (')' | ']', _) => depth.checked_sub(1).map(|less| depth = less).is_none(),
                ('(' | '[', _) => {
                    depth += 1;
                    false
                }
                _ => matches!(character, ' ' | '"' | '`' | '|'),
            };
            if is_end {
                break;
            }
            self.reference.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            at += length;
        }
        (at, true)
    }

    fn give(&mut self, form: Form, is_base: bool, found: &mut impl FnMut(&[u8])) {
        let reference = self.reference.trim_ascii();
        if is_base {
            return self.resolver.move_to(reference);
        }
        self.resolver.resolve(reference).map(&mut *found);
        let marks = reference.iter().rev().take_while(|byte| PUNCTUATION.contains(byte)).count();
        // Any of them may be the link's own, but more than the first hardly ever is.
        for cut in [marks, marks.saturating_sub(1)].into_iter().filter(|&cut| cut > 0) {
            let shorter =
                reference.get(..reference.len() - cut).filter(|_| matches!(form, Form::Bare { .. }));
            shorter.and_then(|shorter| self.resolver.resolve(shorter)).map(&mut *found);
        }
    }
}

/// Where the link at this anchor starts, if there is one.
fn opening(text: &[u8], anchor: Match) -> Option<(usize, Form)> {
    let (before, from_anchor) = text.split_at_checked(anchor.start())?;
    if from_anchor.starts_with(b":") {
        let start = ["https", "http"].into_iter().find_map(|scheme| {
            let start = before.len().checked_sub(scheme.len())?;
            before.get(start..)?.eq_ignore_ascii_case(scheme.as_bytes()).then_some(start)
        })?;
        return Some((start, Form::Bare { ends_at_apostrophe: before.get(..start)?.ends_with(b"'") }));
    }
    Some(match text.get(anchor.end()) {
        Some(&quote @ (b'"' | b'\'')) => (anchor.end() + 1, Form::Quoted(quote)),
        _ => (anchor.end(), Form::Bare { ends_at_apostrophe: false }),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = r#"<a href="../up?a=1&amp;b=2#top">x</a> <IMG SRC='//CDN.example:443/it is.png'>
        <a href=next>n</a> <a href="mailto:a@mail.example">m</a> <a href="?page=2">2</a> <a href="">e</a>
        [https://a.example](https://b.example/Rust_(language)), see HTTP://c.example/x. Or [this](./é)
        {"u":"https:\/\/d.example\/?q=1\u0026r=2\nmore","v":"&quot;https:&#x2F;&#47;e.example/&quot;"}
        f('https://f.example/a','https://g.example/b') <https://h.example/it's|label> ftp://i.example/
        <base href="https://j.example/v2/"><a href="a/../b">b</a> https://k.example/end"#;

    const LINKS: &[&str] = &[
        "https://docs.example/up?a=1&b=2#top",
        "https://cdn.example/it%20is.png",
        "https://docs.example/guide/next",
        "https://docs.example/guide/start?page=2",
        "https://a.example/",
        "https://b.example/Rust_(language)",
        "http://c.example/x.",
        "http://c.example/x",
        "https://docs.example/guide/%C3%A9",
        "https://d.example/?q=1&r=2",
        "https://e.example/",
        "https://f.example/a",
        "https://g.example/b",
        "https://h.example/it's",
        "https://j.example/v2/b",
        "https://k.example/end",
    ];

    fn links_in(pieces: &[&[u8]]) -> Vec<String> {
        let page = "https://docs.example/guide/start?page=1".parse().unwrap();
        let (mut finder, mut links) = (Finder::new(Resolver::at(&page)), Vec::new());
        let mut keep = |link: &[u8]| links.push(String::from_utf8_lossy(link).into_owned());
        pieces.iter().for_each(|piece| finder.push(piece, false, &mut keep));
        finder.push(b"", true, keep);
        links
    }

    #[test]
    fn links_are_found_wherever_the_text_is_cut() {
        for at in 0..TEXT.len() {
            assert_eq!(links_in(&<[_; 2]>::from(TEXT.as_bytes().split_at(at))), LINKS, "cut at {at}");
        }
        assert_eq!(links_in(&TEXT.as_bytes().chunks(1).collect::<Vec<_>>()), LINKS);
    }

    #[test]
    fn an_endless_link_is_passed_over() {
        let text = format!("https://a.example/{} https://b.example/", "x".repeat(3 * MAX_LINK));
        assert_eq!(links_in(&text.as_bytes().chunks(1000).collect::<Vec<_>>()), ["https://b.example/"]);
    }

    #[test]
    fn fuzz_the_links_do_not_depend_on_the_cuts() {
        exeat_fuzz::fuzz(300, [TEXT], |text| {
            let whole = links_in(&[text]);
            // One that is too long is passed over only if it has to be held.
            assert!(text.len() > MAX_LINK || links_in(&exeat_fuzz::pieces(text)) == whole);
            !whole.is_empty()
        });
    }
}
