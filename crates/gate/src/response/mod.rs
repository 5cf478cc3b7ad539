//! The way back: what an origin answered, made fit for the agent.

mod decode;
mod gifts;
mod length;
mod reply;
mod scrub;
mod settling;
mod source;
mod watch;

use std::future::poll_fn;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use decode::Coding;
pub(crate) use decode::{Chunks, accept_only_readable, decoded_chunks};
use exeat_policy::OnInjection;
use futures_util::{StreamExt, stream};
use gifts::UploadWatch;
pub(crate) use gifts::{Asked, cookie_pair, resolved};
use http::response::Parts;
use http::{HeaderMap, HeaderValue, Response, Version, header};
pub use reply::Reply;
use reply::Supply;
pub(crate) use reply::{Streamed, undecodable};
pub(crate) use scrub::{Echoes, Scrubber};
use source::Source;
pub(crate) use source::too_large;
use watch::Watch;

use crate::decide::{Context, end_to_end};
use crate::keys::Key;
use crate::links::Harvest;
use crate::record::Recorded;
use crate::sequence::Reading;
use crate::upstream::Answer;
use crate::{Category, Denial, LiveSession, digests, model};

/// A compressed body of a known length up to this is checked whole, so that it can arrive unchanged.
const CHECKED_WHOLE: u64 = 16 << 20;

/// Events and lines end in a newline, and are never held. A gRPC message can end in anything.
const HOLD: Duration = Duration::from_millis(500);
const HOLD_GRPC: Duration = Duration::from_millis(5);

/// A response whose head has been screened.
pub(crate) struct Screened {
    pub head: Parts,
    pub answer: Answer,
    pub recorded: Recorded,
    pub scrubber: Option<Scrubber>,
    /// How long the origin may stay silent.
    pub patience: Duration,
    pub is_read: bool,
    is_bodiless: bool,
    uploads: Option<UploadWatch>,
    pub harvest: Option<Box<Harvest>>,
    /// Whom the screen works for. `None` for a model's own words.
    pub reader: Option<(Arc<LiveSession>, OnInjection, exeat_inspect::Shadowed)>,
    pub reading: Option<Box<Reading>>,
    /// For a model provider.
    pub model: Option<Box<model::Answer>>,
}

impl Screened {
    pub fn new(
        response: Response<Answer>,
        mut recorded: Recorded,
        asked: Asked<'_>,
        key: Option<Arc<Key>>,
        patience: Duration,
        model: Option<Box<model::Answer>>,
    ) -> Self {
        let (mut head, answer) = response.into_parts();
        let scrubber = key.map(Scrubber::new);
        if scrubber.is_some() {
            head.extensions.remove::<hyper::ext::ReasonPhrase>();
        }
        // The client's connection is ours to keep, whatever the origin spoke.
        head.version = Version::HTTP_11;
        clean_fields(&mut head.headers, scrubber.as_ref(), &mut recorded.outcome.scrubbed);
        length::mend(&mut head);
        let is_bodiless = length::is_bodiless(&asked.intent.head.method, head.status);
        let content_type = head.headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
        recorded.outcome.content_type =
            content_type.and_then(|text| text.split(';').next()).map(str::to_owned);
        recorded.outcome.status = Some(head.status);
        recorded.sequel.answer_head(&head);
        let uploads = gifts::note(asked, &head);
        if let Some(location) =
            head.headers.get(header::LOCATION).and_then(|to| resolved(recorded.target(), to))
        {
            recorded
                .mentions()
                .iter_mut()
                .for_each(|mentions| mentions.push(location.to_string().as_bytes(), true));
        }
        let harvest = Harvest::of(asked, &head).map(Box::new);
        let reader =
            model.is_none().then(|| (asked.session.clone(), asked.on_injection, asked.shadowed.clone()));
        Self {
            head,
            answer,
            recorded,
            scrubber,
            patience,
            is_read: asked.is_read,
            is_bodiless,
            uploads,
            harvest,
            reader,
            reading: None,
            model,
        }
    }

    /// Has the body fingerprinted as it passes, if it is one of those that are.
    pub fn fingerprint(&mut self, context: Context<'_>, Asked { session, route, intent, .. }: Asked<'_>) {
        let source = route.integration().map(|integration| &integration.handling);
        self.reading =
            source.and_then(|source| Reading::of(context, session, source, Some(self.head.status)));
        self.reading.iter().for_each(|reading| reading.note_request(intent));
    }

    pub async fn relay(mut self) -> Result<Response<Reply>, Denial> {
        let model = self.model.take();
        let Self {
            mut head,
            answer,
            mut recorded,
            mut scrubber,
            patience,
            uploads,
            harvest,
            reader,
            reading,
            is_bodiless,
            ..
        } = self;
        let mut source = Source::new(answer, patience);
        if is_bodiless || source.is_ended() {
            // In HTTP/2 its end may follow in a frame of its own, and to leave before that is to cancel.
            poll_fn(|cx| source.poll_data(cx)).await;
            recorded.succeed();
            return Ok(Response::from_parts(head, Bytes::new().into()));
        }
        let length = source.declared_length();
        let needs_text = uploads.is_some() || reading.is_some();
        let (is_part, is_short) =
            (length::is_part(&head), length.is_some_and(|length| length <= CHECKED_WHOLE));
        // Part of a compressed object cannot be passed on decoded, so a long one is only searched as it is.
        let must_read = scrubber.is_some() && (is_short || !is_part) || needs_text;
        let coding =
            if must_read { Coding::of(&head.headers).map_err(|denial| recorded.fail(denial))? } else { None };
        let late_trailers = source.late_trailers(coding.is_some());
        let chunks = match (coding, &scrubber) {
            (Some(coding), Some(checker)) if !needs_text && is_short => {
                let whole =
                    Box::pin(read_whole(&mut source)).await.map_err(|denial| recorded.fail(denial))?;
                if (is_part || late_trailers.iter().all(|late| late.get().is_none()))
                    && Box::pin(is_clean(whole.clone(), coding, checker.afresh(), is_part)).await
                {
                    scrubber = scrubber.filter(|_| is_part);
                    Supply::Whole(whole)
                } else if is_part {
                    let reason = "this part of a compressed object holds the key; ask for the whole";
                    return Err(recorded.fail(Denial::new(Category::ResponseBlocked, reason)));
                } else {
                    Supply::Decoded(coding.decode(stream::iter([Ok(whole)])))
                }
            }
            _ => Supply::of(source, coding),
        };
        let is_decoded = matches!(chunks, Supply::Decoded(_));
        if is_decoded {
            head.headers.remove(header::CONTENT_ENCODING);
            head.headers.remove(header::CONTENT_LENGTH);
            recorded.sequel.answer_head(&head);
        }
        let is_grpc =
            recorded.outcome.content_type.as_ref().is_some_and(|media| media.starts_with("application/grpc"));
        let mut body = Box::new(Streamed::new(chunks, recorded, self.is_read));
        (body.scrubber, body.uploads, body.late_trailers) = (scrubber, uploads, late_trailers);
        (body.hold_for, body.promised) =
            (if is_grpc { HOLD_GRPC } else { HOLD }, length.filter(|_| !is_decoded));
        body.watch = reader.and_then(|reader| Watch::of(&head, reader, harvest, body.recorded.mentions()));
        body.reading = reading;
        body.await_start().await?;
        body.await_agent().map_err(|denial| body.recorded.fail(denial))?;
        if body.is_changed() {
            digests::remove(&mut head.headers);
        }
        if !body.recorded.outcome.findings.is_empty() {
            head.headers.insert("exeat-findings", HeaderValue::from_static("injection"));
        }
        let response = Response::from_parts(head, body.into());
        match model {
            Some(answer) => Box::pin(model::rewritten(answer, response)).await,
            None => Ok(response),
        }
    }

    /// For the broker: the body with its coding undone, of which no more than `limit` bytes may arrive.
    /// A file is screened on its way, and stays as it was stored unless its text has to be read.
    pub fn decoded(self, limit: u64, is_file: bool) -> Result<Streamed, Denial> {
        let Self { mut head, answer, mut recorded, scrubber, patience, harvest, reader, reading, .. } = self;
        let mut source = Source::new(answer, patience);
        let length = source.declared_length();
        if let Some(length) = length.filter(|&length| length > limit) {
            return Err(recorded.fail(too_large(limit, length)));
        }
        source.limit = limit;
        let coding = if source.is_ended() || is_file && scrubber.is_none() && reading.is_none() {
            None
        } else {
            Coding::of(&head.headers).map_err(|denial| recorded.fail(denial))?
        };
        if coding.is_some() {
            head.headers.remove(header::CONTENT_ENCODING);
            recorded.sequel.answer_head(&head);
        }
        let mut body = Streamed::new(Supply::of(source, coding), recorded, self.is_read);
        (body.scrubber, body.hold_for, body.ends_record) = (scrubber, HOLD, false);
        body.reading = reading;
        body.promised = length.filter(|_| coding.is_none());
        body.watch = reader
            .filter(|_| is_file)
            .and_then(|reader| Watch::of(&head, reader, harvest, body.recorded.mentions()));
        Ok(body)
    }
}

impl Supply {
    fn of(mut source: Source, coding: Option<Coding>) -> Self {
        match coding {
            Some(coding) => Self::Decoded(
                coding.decode(stream::poll_fn(move |cx| source.poll_data(cx).map_err(io::Error::other))),
            ),
            None => Self::AsSent(source),
        }
    }
}

/// For headers and trailers alike.
fn clean_fields(fields: &mut HeaderMap, scrubber: Option<&Scrubber>, scrubbed: &mut u64) {
    // `Alt-Svc` would invite the client to try another route, and chunks overrule a length.
    let is_chunked = fields.contains_key(header::TRANSFER_ENCODING);
    *fields = end_to_end(std::mem::take(fields), |name| {
        name != header::ALT_SVC && !(is_chunked && name == header::CONTENT_LENGTH)
    });
    if let Some(scrubber) = scrubber {
        scrubber.echoes().replace_in_headers(fields, scrubbed);
    }
}

async fn read_whole(source: &mut Source) -> Result<Bytes, Denial> {
    let mut whole = Vec::new();
    while let Some(data) = poll_fn(|cx| source.poll_data(cx)).await {
        whole.extend_from_slice(&data?);
    }
    Ok(whole.into())
}

/// A part is decoded as far as it goes.
async fn is_clean(coded: Bytes, coding: Coding, mut scrubber: Scrubber, is_part: bool) -> bool {
    // A gzip header can hold text, which decoding would skip.
    let mut found = 0;
    scrubber.push(coded.clone(), true, &mut found);
    let mut decoded = coding.decode(stream::iter([Ok(coded)]));
    while found == 0
        && let Some(data) = decoded.next().await
    {
        let Ok(data) = data else { return is_part };
        scrubber.push(data, false, &mut found);
    }
    found == 0
}
