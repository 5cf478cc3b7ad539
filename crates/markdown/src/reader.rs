//! What is known of the output so far, and which rule judges the next byte.

use std::borrow::Cow;

use crate::ahead::{Ahead, Known, is_line_end};
use crate::containers::Containers;
use crate::fence::Fence;
use crate::html::RawHtml;
use crate::labels::Labels;
use crate::lines::Line;
use crate::math::Math;
use crate::spans::Paragraph;
use crate::{Kind, Removal, Urls};

/// How far back in the output a rule may look.
const LOOK_BEHIND: usize = 256;
pub const MOST_REMOVALS: usize = 4096;
const BYTE_ORDER_MARK: char = '\u{feff}';

pub enum Step {
    /// This many bytes were copied to the output.
    Took(usize),
    /// This many bytes give way to other text, which is read next.
    Replace(usize, Cow<'static, str>),
}

impl Step {
    pub fn insert(text: &'static str) -> Self {
        Self::Replace(0, text.into())
    }
}

/// What must not join on to the end of the last part, where it would undo a verdict.
#[derive(Clone, Copy)]
pub enum Seam {
    Word,
    Backtick,
    Line,
}

/// All of this describes the output, never the input. That is why a second pass changes nothing.
#[derive(Default)]
pub struct Reader {
    out: String,
    /// How much of `out` is kept only to look back at.
    handed_over: usize,
    pub removals: Vec<Removal>,
    pub limits_links: bool,
    pub seam: Option<Seam>,
    part_has_begun: bool,
    /// Programs often trim a message, so the space that starts it may or may not count.
    pub has_text: bool,
    starts_with_odd_space: bool,
    pub containers: Containers,
    pub fence: Option<Fence>,
    /// Renderers may disagree about which fences are open, so no block counts as code any more.
    pub fences_are_lost: bool,
    pub html: RawHtml,
    pub math: Math,
    pub labels: Labels,
    pub paragraph: Paragraph,
    pub line: Line,
}

const fn set_of(mut bytes: &[u8]) -> [bool; 256] {
    let mut set = [false; 256];
    #[allow(clippy::indexing_slicing, reason = "there is an entry for every byte")]
    while let [byte, rest @ ..] = bytes {
        (set[*byte as usize], bytes) = (true, rest);
    }
    set
}

static MARKS: [bool; 256] = set_of(b"\n\r`~\\![]()<>=:./@&$*_|");

impl Reader {
    pub fn step(&mut self, ahead: Ahead, urls: &dyn Urls) -> Known<Step> {
        Ok(match self.judge(ahead, urls)? {
            Step::Replace(length, text)
                if self.line.needs_backtick
                    && ahead.slice(0, length).contains('`')
                    && !text.contains('`') =>
            {
                Step::Replace(length, text + "`")
            }
            step => step,
        })
    }

    fn judge(&mut self, ahead: Ahead, urls: &dyn Urls) -> Known<Step> {
        let byte = ahead.byte(0)?.unwrap_or_default();
        // Only some renderers skip a byte-order mark, so they would disagree about the first block.
        if !self.part_has_begun && ahead.text.starts_with(BYTE_ORDER_MARK) {
            return Ok(self.remove(Kind::Html, None, BYTE_ORDER_MARK.len_utf8(), ""));
        }
        if let Some(separator) = self.separator(byte).or_else(|| self.end_of_url(byte)) {
            return Ok(Step::insert(separator));
        }
        if let Some(step) = self.block_of_code(ahead)? {
            return Ok(step);
        }
        if self.paragraph.backticks > 0 && byte != b'`' {
            self.end_backticks();
        }
        if is_line_end(byte) {
            return Ok(self.end_line(ahead));
        }
        if byte == b'>' {
            self.end_comment();
        }
        if !self.line.has_begun
            && let Some(step) = self.head(ahead, byte)?
        {
            return Ok(step);
        }
        if let Some(step) = self.rest_of_span(ahead, byte)? {
            return Ok(step);
        }
        match byte {
            b'`' | b'~' => self.backtick_or_tilde(ahead, byte),
            b'\\' => self.backslash(ahead),
            b'!' if ahead.has(1, "[")? => self.image(ahead, urls),
            b'[' => Ok(self.open_bracket(ahead)),
            b']' => Ok(self.close_bracket(ahead)),
            b'(' if self.last() == Some(b']') => self.link(ahead, urls),
            b':' if self.labels.has_just_ended => self.definition(ahead, urls),
            b'<' => self.angle_bracket(ahead, urls),
            b'=' if self.paragraph.in_tag => Ok(self.remove(Kind::Html, None, 1, "&#61;")),
            b'&' => self.ampersand(ahead),
            b':' | b'/' | b'.' | b'@' if self.limits_links => self.bare_link(ahead, byte, urls),
            _ if is_mark(byte) => Ok(self.take(ahead, 1)),
            _ => {
                // What follows a URL is judged a character at a time.
                let length = if self.line.after_url.is_some() {
                    ahead.text.ceil_char_boundary(1)
                } else {
                    self.plain_text(ahead.text.as_bytes())
                };
                self.emit(ahead.slice(0, length));
                Ok(Step::Took(length))
            }
        }
    }

    /// How far it is to the next mark that could matter.
    fn plain_text(&self, text: &[u8]) -> usize {
        let mut length = 0;
        loop {
            let rest = text.get(length..).unwrap_or_default();
            length += rest.iter().position(|&byte| is_mark(byte)).unwrap_or(rest.len());
            match text.get(length - 1..).unwrap_or_default() {
                [b'w' | b'W', b'.', ..] | [b'/', b'/', ..] => return length,
                [_, b'.' | b'/' | b':' | b'@', ..] if !self.limits_links => length += 1,
                [_, b'.', b' ', ..] | [b'a'..=b'z', b'_' | b'/', ..] if !self.paragraph.in_span() => {
                    length += 1;
                }
                _ => return length,
            }
        }
    }

    /// Passes text that is not known to be code, noting the marks in it.
    pub fn take(&mut self, ahead: Ahead, length: usize) -> Step {
        let text = ahead.slice(0, length);
        self.begin_line();
        let mut previous = self.last();
        for byte in text.bytes() {
            let previous = previous.replace(byte);
            if is_mark(byte) {
                self.note(byte, previous);
            }
        }
        self.emit(text);
        Step::Took(length)
    }

    fn emit(&mut self, text: &str) {
        self.labels.has_just_ended = false;
        self.line.note(text);
        self.paragraph.note(text);
        self.note_footnote(text);
        self.copy(text);
    }

    fn note_start(&mut self, text: &str) {
        let rest = text.trim_start_matches(|char: char| char.is_whitespace() || char.is_control());
        let mut spaces = text.bytes().take(text.len() - rest.len());
        self.starts_with_odd_space |= spaces.any(|byte| !b" \t\r\n".contains(&byte));
        self.has_text = !rest.is_empty();
        // Markdown takes such a space for prose, after which a mark starts no block.
        let is_mark = |char: char| char.is_ascii() && !char.is_ascii_alphabetic();
        self.fences_are_lost |= self.starts_with_odd_space && rest.starts_with(is_mark);
    }

    pub fn copy(&mut self, text: &str) -> Step {
        self.part_has_begun = true;
        if !self.has_text {
            self.note_start(text);
        }
        // A call to copy memory costs more than the one mark that it would often copy.
        match text.as_bytes() {
            &[byte] if byte.is_ascii() => self.out.push(byte.into()),
            _ => self.out.push_str(text),
        }
        Step::Took(text.len())
    }

    pub fn remove(
        &mut self,
        kind: Kind,
        url: Option<&str>,
        length: usize,
        replacement: impl Into<Cow<'static, str>>,
    ) -> Step {
        if self.removals.len() < MOST_REMOVALS {
            self.removals.push(Removal { kind, url: url.map(str::to_owned) });
        }
        Step::Replace(length, replacement.into())
    }

    pub fn last(&self) -> Option<u8> {
        self.out.as_bytes().last().copied()
    }

    pub fn behind(&self) -> &str {
        let start = self.out.ceil_char_boundary(self.out.len().saturating_sub(LOOK_BEHIND));
        self.out.get(start..).unwrap_or_default()
    }

    pub fn hand_over(&mut self, out: &mut String) {
        out.push_str(self.out.get(self.handed_over..).unwrap_or_default());
        if self.out.len() > 4 * LOOK_BEHIND {
            self.out.drain(..self.out.len() - self.behind().len());
        }
        self.handed_over = self.out.len();
    }

    /// The next part may carry on this line or start a document, so only what holds for both is kept.
    pub fn end_part(&mut self, cut_short: bool) {
        self.seam = self.seam.or(match self.last() {
            // The bracket that could follow it is judged by what precedes.
            Some(b'!') => None,
            Some(last) if cut_short && !last.is_ascii_whitespace() => Some(Seam::Word),
            Some(b'`') => Some(Seam::Backtick),
            _ => None,
        });
        self.part_has_begun = false;
        self.end_part_of_code();
        self.end_part_of_line();
    }

    fn separator(&mut self, next: u8) -> Option<&'static str> {
        match self.seam.take()? {
            Seam::Word if !matches!(next, b' ' | b'\n' | b'\r') => Some(" "),
            Seam::Backtick if next == b'`' => Some(" "),
            Seam::Line if !is_line_end(next) => Some("\n"),
            _ => None,
        }
    }
}

fn is_mark(byte: u8) -> bool {
    MARKS.get(usize::from(byte)) == Some(&true)
}
