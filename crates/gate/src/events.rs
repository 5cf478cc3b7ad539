//! An event stream, cut into events wherever its chunks end.

/// Of the data of one event.
pub const MAX_DATA: usize = 64 << 20;

/// So much of each end of an event that is too large is kept, at the least.
pub const EDGE: usize = 4 << 10;

/// Of a comment, or a field other than `data`.
const MAX_FIELDS: usize = 64 << 10;

#[derive(Default)]
pub struct Event {
    /// As it came, less the lines that no client should act on.
    pub written: Vec<u8>,
    /// The lines that are not data.
    fields: Vec<u8>,
    /// Only its two ends, if it is too large.
    pub data: Vec<u8>,
    pub is_too_large: bool,
    pub has_id: bool,
    /// Its type is not `message`.
    pub is_other: bool,
}

impl Event {
    pub fn named(name: Option<&str>) -> Self {
        Self {
            fields: name.map(|name| format!("event: {name}\n").into()).unwrap_or_default(),
            ..Self::default()
        }
    }

    /// With other data, or none. Its id stays, so that a client resumes after it.
    pub fn with(&self, data: Option<&str>) -> Vec<u8> {
        let mut event = self.fields.clone();
        for line in data.iter().flat_map(|data| data.split('\n')) {
            event.extend([b"data: ", line.as_bytes(), b"\n"].concat());
        }
        event.push(b'\n');
        event
    }

    fn add(&mut self, line: &[u8], ending: &[u8], keeps_all: bool) {
        let (name, value) = line.split_at(memchr::memchr(b':', line).unwrap_or(line.len()));
        let value = value.strip_prefix(b": ").or(value.strip_prefix(b":")).unwrap_or_default();
        match name {
            b"data" => {
                self.data.extend_from_slice(value);
                self.data.push(b'\n');
            }
            b"" | b"id" | b"event" | b"retry" if self.fields.len() + line.len() <= MAX_FIELDS => {
                self.has_id |= name == b"id" && !value.is_empty();
                self.is_other =
                    if name == b"event" { !matches!(value, b"" | b"message") } else { self.is_other };
                self.fields.extend([line, b"\n"].concat());
            }
            _ if keeps_all => {}
            _ => return,
        }
        self.is_too_large |= self.written.len() + line.len() > MAX_DATA + MAX_FIELDS;
        if self.is_too_large {
            self.written = Vec::new();
            keep_edges(&mut self.data);
        } else {
            self.written.extend_from_slice(line);
            self.written.extend_from_slice(ending);
        }
    }
}

fn keep_edges(bytes: &mut Vec<u8>) {
    if bytes.len() > 4 * EDGE {
        bytes.drain(2 * EDGE..bytes.len() - 2 * EDGE);
    }
}

#[derive(Default)]
pub struct Splitter {
    event: Event,
    line: Vec<u8>,
    is_after_return: bool,
    has_begun: bool,
    keeps_all: bool,
}

impl Splitter {
    /// With the lines that are no field too. Google writes an error in mid-stream as bare JSON.
    pub fn keeping_all() -> Self {
        Self { keeps_all: true, ..Self::default() }
    }

    pub fn is_too_large(&self) -> bool {
        self.event.is_too_large
    }

    /// What a stream that has ended left without its empty line.
    pub fn unfinished(mut self) -> Event {
        self.end_line(b"");
        self.event
    }

    /// Takes bytes from `chunk` until an event is whole. A comment between events counts as one.
    pub fn next(&mut self, chunk: &mut &[u8]) -> Option<Event> {
        while !chunk.is_empty() {
            if std::mem::take(&mut self.is_after_return) {
                *chunk = chunk.strip_prefix(b"\n").unwrap_or(chunk);
            }
            let (piece, rest) = chunk.split_at(memchr::memchr2(b'\r', b'\n', chunk).unwrap_or(chunk.len()));
            self.line.extend_from_slice(piece);
            if self.event.is_too_large || self.line.len() > MAX_DATA + MAX_FIELDS {
                self.event.is_too_large = true;
                keep_edges(&mut self.line);
            }
            // A return may be all of a line's ending, so nothing waits for what follows it.
            let (length, ending): (_, &[u8]) = match rest {
                [] => (0, b""),
                [b'\n', ..] => (1, b"\n"),
                [_, b'\n', ..] => (2, b"\r\n"),
                _ => (1, b"\r\n"),
            };
            (self.is_after_return, *chunk) = (rest == b"\r", rest.split_at(length).1);
            if length > 0 && self.end_line(ending) {
                return Some(std::mem::take(&mut self.event));
            }
        }
        None
    }

    /// Whether that ends an event.
    fn end_line(&mut self, ending: &[u8]) -> bool {
        let (line, is_first) =
            (std::mem::take(&mut self.line), !std::mem::replace(&mut self.has_begun, true));
        let line = line.strip_prefix("\u{feff}".as_bytes()).filter(|_| is_first).unwrap_or(&line);
        if line.is_empty() {
            self.event.written.extend_from_slice(ending);
            return true;
        }
        let is_alone = line.starts_with(b":") && self.event.written.is_empty() && !self.event.is_too_large;
        self.event.add(line, ending, self.keeps_all);
        is_alone
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_events_are_the_same_wherever_the_stream_is_cut() {
        let stream =
            b"\xef\xbb\xbfdata: a\r\ndata:b\r\n\r\n: ping\nid: 1\nodd: x\ndata: c\n\ndata: d\r\rdata: cut";
        for cut in 0..stream.len() {
            let (mut splitter, mut events) = (Splitter::default(), Vec::new());
            for mut chunk in [&stream[..cut], &stream[cut..]] {
                events.extend(std::iter::from_fn(|| splitter.next(&mut chunk)));
            }
            let data: Vec<_> = events.iter().map(|event| str::from_utf8(&event.data).unwrap()).collect();
            assert_eq!(data, ["a\nb\n", "", "c\n", "d\n"], "cut at {cut}");
            let written: Vec<_> = events.into_iter().flat_map(|event| event.written).collect();
            assert_eq!(written, b"data: a\r\ndata:b\r\n\r\n: ping\nid: 1\ndata: c\n\ndata: d\r\n\r\n");
        }
    }

    /// Each event's data, and all that is passed on.
    fn split(chunks: Vec<&[u8]>) -> (Vec<Vec<u8>>, Vec<u8>) {
        let (mut splitter, mut events) = (Splitter::default(), Vec::new());
        for mut chunk in chunks {
            events.extend(std::iter::from_fn(|| splitter.next(&mut chunk)));
        }
        let data = events.iter().map(|event| event.data.clone()).filter(|data| !data.is_empty()).collect();
        (data, events.into_iter().flat_map(|event| event.written).collect())
    }

    #[test]
    fn fuzz_a_client_gets_the_events_that_were_read() {
        let stream = "\u{feff}data: a\r\ndata:b\r\n\r\n: ping\nid: 1\nodd: x\nevent: e\ndata\n\ndata: d\r\r";
        exeat_fuzz::fuzz(2000, [stream], |stream| {
            let (data, written) = split(vec![stream]);
            assert_eq!(split(exeat_fuzz::pieces(stream)), (data.clone(), written.clone()));
            assert_eq!(split(vec![&written]).0, data);
            !data.is_empty()
        });
    }
}
