//! Screening a text response as it passes, and noting its links. Its bytes go on as they came, compressed or not.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use exeat_inspect::{Finding, Screening, Shadowed, Unreadable, unreadable};
use exeat_policy::OnInjection;
use http::response::Parts;
use http::{StatusCode, header};

use super::decode::{Coding, starts_as_zlib};
use crate::binary::starts_as_binary;
use crate::leads::Mentions;
use crate::links::Harvest;
use crate::record::Outcome;
use crate::{Denial, LiveSession, Screen};

/// A response may unpack to this much, and this many times its size.
const FREE_UNPACKING: usize = 16 << 20;
const MAX_RATIO: usize = 100;

/// So much of a response is awaited before its head goes on, to label it there or to withhold all of it.
const AWAITED_TO_LABEL: (usize, Duration) = (256 << 10, Duration::from_millis(25));
const AWAITED_TO_BLOCK: (usize, Duration) = (16 << 20, Duration::from_secs(5));

pub(super) struct Watch {
    session: Arc<LiveSession>,
    is_event_stream: bool,
    /// Part of a compressed body may well not decode, for its reader either.
    is_part: bool,
    has_begun: bool,
    /// `None` once there is no more to learn.
    decoder: Option<Decoder>,
    screen: Screen,
}

enum Decoder {
    Plain(Reader),
    Gzip(flate2::write::MultiGzDecoder<Reader>),
    Deflate(flate2::write::ZlibDecoder<Reader>),
    BareDeflate(flate2::write::DeflateDecoder<Reader>),
    Brotli(Box<brotli::DecompressorWriter<Reader>>),
    Zstd(zstd::stream::write::Decoder<'static, Reader>),
}

/// Takes the decoded bytes. It fails to stop the decoder.
#[derive(Default)]
struct Reader {
    screening: Screening,
    /// A declared character set other than UTF-8. It may be a lie, so the text is read both ways.
    legacy: Option<(encoding_rs::Decoder, Screening)>,
    harvest: Option<Box<Harvest>>,
    mentions: Option<Mentions>,
    has_output: bool,
    /// `None` until the first bytes tell.
    is_text: Option<bool>,
    room: usize,
    findings: Vec<Finding>,
}

impl Watch {
    /// `None` for what no model reads as text.
    pub fn of(
        head: &Parts,
        (session, on_injection, shadowed): (Arc<LiveSession>, OnInjection, Shadowed),
        harvest: Option<Box<Harvest>>,
        mentions: Option<Mentions>,
    ) -> Option<Box<Self>> {
        let media = head.headers.get(header::CONTENT_TYPE).map_or(&[][..], |value| value.as_bytes());
        let starts = |start: &str| {
            media.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start.as_bytes()))
        };
        if starts("application/grpc") || starts("application/x-git-") {
            return None;
        }
        // Any other type may be a lie, so its bytes decide.
        let is_text = (starts("text/") || starts("application/json")).then_some(true);
        let legacy = charset(media).filter(|&named| named != encoding_rs::UTF_8);
        let legacy = legacy.map(|named| (named.new_decoder(), Screening::default()));
        let reader = Reader { legacy, harvest, mentions, is_text, room: FREE_UNPACKING, ..Reader::default() };
        let mut screen = Screen::new(on_injection, &shadowed);
        let decoder = match Coding::of(&head.headers) {
            Ok(None) => Some(Decoder::Plain(reader)),
            Ok(Some(coding)) => Decoder::new(coding, reader),
            Err(_) => None,
        };
        if decoder.is_none() {
            screen.add(vec![unreadable(Unreadable::UnknownCoding, 0..0)], "response");
        }
        let (is_event_stream, is_part) =
            (starts("text/event-stream"), head.status == StatusCode::PARTIAL_CONTENT);
        Some(Box::new(Self { session, is_event_stream, is_part, has_begun: false, decoder, screen }))
    }

    pub fn awaited(&self) -> Option<(usize, Duration)> {
        let awaited =
            if self.screen.on_injection == OnInjection::Block { AWAITED_TO_BLOCK } else { AWAITED_TO_LABEL };
        (!self.is_event_stream && (self.decoder.is_some() || !self.screen.findings.is_empty()))
            .then_some(awaited)
    }

    /// Fails if `data` is to be withheld.
    pub fn push(&mut self, data: &[u8], outcome: &mut Outcome) -> Result<(), Denial> {
        if let Some(decoder) = self.decoder.as_mut().filter(|_| !data.is_empty()) {
            if !std::mem::replace(&mut self.has_begun, true)
                && matches!(decoder, Decoder::Deflate(_))
                && !starts_as_zlib(data)
            {
                *decoder = Decoder::BareDeflate(flate2::write::DeflateDecoder::new(std::mem::take(
                    decoder.reader(),
                )));
            }
            decoder.reader().room += data.len() * MAX_RATIO;
            let (is_going, reader) = (decoder.feed(data).is_ok(), decoder.reader());
            // A body that is not in its coding at all is text to a client that ignores the label.
            if !is_going && !reader.has_output && !self.is_part {
                reader.findings.push(unreadable(Unreadable::UnknownCoding, 0..0));
            }
            self.screen.add(std::mem::take(&mut reader.findings), "response");
            self.decoder.take_if(|_| !is_going);
        }
        self.screen.note_shadow(outcome);
        if self.screen.findings.len() == outcome.findings.len() {
            return Ok(());
        }
        outcome.findings.clone_from(&self.screen.findings);
        self.screen.conclude(&self.session)
    }

    /// A link may end with the text.
    pub fn finish(&mut self) {
        let Some(reader) = self.decoder.as_mut().map(Decoder::reader) else { return };
        reader.harvest.take().iter_mut().for_each(|harvest| harvest.push(&[], true));
        reader.mentions.take().iter_mut().for_each(|mentions| mentions.push(&[], true));
    }
}

fn charset(content_type: &[u8]) -> Option<&'static encoding_rs::Encoding> {
    // Most have no parameters, and parsing allocates.
    let media: mime::Mime =
        str::from_utf8(content_type).ok().filter(|text| text.contains(';'))?.parse().ok()?;
    encoding_rs::Encoding::for_label_no_replacement(media.get_param(mime::CHARSET)?.as_str().as_bytes())
}

impl Decoder {
    fn new(coding: Coding, reader: Reader) -> Option<Self> {
        Some(match coding {
            Coding::Gzip => Self::Gzip(flate2::write::MultiGzDecoder::new(reader)),
            Coding::Deflate => Self::Deflate(flate2::write::ZlibDecoder::new(reader)),
            Coding::Brotli => Self::Brotli(brotli::DecompressorWriter::new(reader, 32 << 10).into()),
            Coding::Zstd => Self::Zstd(zstd::stream::write::Decoder::new(reader).ok()?),
        })
    }

    fn reader(&mut self) -> &mut Reader {
        match self {
            Self::Plain(reader) => reader,
            Self::Gzip(decoder) => decoder.get_mut(),
            Self::Deflate(decoder) => decoder.get_mut(),
            Self::BareDeflate(decoder) => decoder.get_mut(),
            Self::Brotli(decoder) => decoder.get_mut(),
            Self::Zstd(decoder) => decoder.get_mut(),
        }
    }

    fn feed(&mut self, data: &[u8]) -> io::Result<()> {
        let writer: &mut dyn Write = match self {
            Self::Plain(reader) => reader,
            Self::Gzip(decoder) => decoder,
            Self::Deflate(decoder) => decoder,
            Self::BareDeflate(decoder) => decoder,
            Self::Brotli(decoder) => decoder,
            Self::Zstd(decoder) => decoder,
        };
        // Flushed, so that nothing goes on to the client that the screen has not seen.
        writer.write_all(data).and_then(|()| writer.flush())
    }
}

impl Write for Reader {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        self.has_output |= !text.is_empty();
        if !text.is_empty() && !*self.is_text.get_or_insert_with(|| !starts_as_binary(text)) {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let Some(room) = self.room.checked_sub(text.len()) else {
            self.findings.push(unreadable(Unreadable::TooLarge, 0..0));
            return Err(io::ErrorKind::FileTooLarge.into());
        };
        self.room = room;
        self.findings.extend(self.screening.push(text));
        self.harvest.iter_mut().for_each(|harvest| harvest.push(text, false));
        self.mentions.iter_mut().for_each(|mentions| mentions.push(text, false));
        if let Some((decoder, screening)) = &mut self.legacy {
            let mut decoded = String::with_capacity(decoder.max_utf8_buffer_length(text.len()).unwrap_or(0));
            let _ = decoder.decode_to_string(text, &mut decoded, false);
            self.findings.extend(screening.push(decoded.as_bytes()));
        }
        Ok(text.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
