//! An answer's HTTP body. Each event or document is passed on as soon as it is whole.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use http::{Response, StatusCode, header};
use http_body::Body;

use super::documents::{Documents, Stretch};
use super::eventstream::EventStream;
use super::{Answer, Edited, shapes};
use crate::events::{Event, Splitter};
use crate::json::Tree;
use crate::response::{Chunks, decoded_chunks, undecodable};
use crate::{BodyError, Category, Denial, Reply, decide, without_stalling};

/// The largest batch of embeddings takes half of this.
const MAX_DOCUMENT: usize = 256 << 20;

/// An abort throws away what has not been written yet.
const TO_DELIVER_ERROR: Duration = Duration::from_millis(100);

enum Framing {
    /// Some servers name no type for their events.
    Unknown,
    /// A download, which may be a batch's results.
    File,
    Other,
    Events(Splitter),
    Documents(Documents),
    Binary(EventStream),
}

struct Rewriter {
    answer: Box<Answer>,
    framing: Framing,
    has_named_events: bool,
}

pub(crate) async fn rewritten(
    answer: Box<Answer>,
    response: Response<Reply>,
) -> Result<Response<Reply>, Denial> {
    let has_type = response.headers().contains_key(header::CONTENT_TYPE);
    let framing = match decide::media_type(response.headers()).as_deref() {
        _ if response.body().is_end_stream() || response.status() == StatusCode::PARTIAL_CONTENT => None,
        Some("text/event-stream") => Some(Framing::Events(Splitter::keeping_all())),
        Some("application/vnd.amazon.eventstream") => Some(Framing::Binary(EventStream::default())),
        Some(media) if media.contains("json") && answer.has_work() => {
            Some(Framing::Documents(Documents::default()))
        }
        Some("application/octet-stream" | "application/binary") if answer.has_work() => Some(Framing::File),
        _ => (!has_type && answer.expected.is_some()).then_some(Framing::Unknown),
    };
    let Some(framing) = framing else { return Ok(response) };
    let (mut head, body) = response.into_parts();
    let is_sized =
        head.headers.get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
    let is_sized =
        is_sized.is_some_and(|length: usize| length <= 1 << 20) && matches!(framing, Framing::Documents(_));
    let chunks = decoded_chunks(&mut head.headers, body).map_err(|denial| answer.witness.refuse(denial))?;
    let rewriter = Rewriter { answer, framing, has_named_events: false };
    let pieces = stream::unfold(State::Going(rewriter.into(), chunks), State::next);
    let body = match is_sized {
        true => Bytes::from(pieces.try_collect::<Vec<_>>().await?.concat()).into(),
        false => Reply::from_stream(pieces.map_err(BodyError::from)),
    };
    Ok(Response::from_parts(head, body))
}

enum State {
    Going(Box<Rewriter>, Chunks),
    Failing(Denial),
    Ended,
}

impl State {
    async fn next(self) -> Option<(Result<Bytes, Denial>, Self)> {
        let (mut rewriter, mut chunks) = match self {
            Self::Going(rewriter, chunks) => (rewriter, chunks),
            Self::Failing(denial) => {
                tokio::time::sleep(TO_DELIVER_ERROR).await;
                return Some((Err(denial), Self::Ended));
            }
            Self::Ended => return None,
        };
        let mut out = Vec::new();
        let denial = loop {
            let pushed = match chunks.next().await {
                Some(Ok(chunk)) => rewriter.push(&chunk, &mut out),
                Some(Err(error)) => Err(rewriter.cause(error)),
                None => {
                    rewriter.finish(&mut out);
                    return (!out.is_empty()).then(|| (Ok(out.into()), Self::Ended));
                }
            };
            match pushed {
                Ok(()) if out.is_empty() => {}
                Ok(()) => return Some((Ok(out.into()), Self::Going(rewriter, chunks))),
                Err(denial) => break denial,
            }
        };
        rewriter.report(&denial, &mut out);
        Some(if out.is_empty() {
            (Err(denial), Self::Ended)
        } else {
            (Ok(out.into()), Self::Failing(denial))
        })
    }
}

impl Rewriter {
    fn push(&mut self, mut chunk: &[u8], out: &mut Vec<u8>) -> Result<(), Denial> {
        match (&self.framing, chunk.trim_ascii_start().first()) {
            (Framing::Unknown, Some(b'{' | b'[')) | (Framing::File, Some(b'{')) => {
                self.framing = Framing::Documents(Documents::default());
            }
            (Framing::Unknown, Some(_)) => self.framing = Framing::Events(Splitter::keeping_all()),
            (Framing::File, Some(_)) => self.framing = Framing::Other,
            _ => {}
        }
        let is_too_large = match &mut self.framing {
            Framing::Unknown | Framing::File | Framing::Other => {
                out.extend_from_slice(chunk);
                false
            }
            Framing::Events(splitter) => {
                let events: Vec<_> = std::iter::from_fn(|| splitter.next(&mut chunk)).collect();
                let is_too_large = splitter.is_too_large() || events.iter().any(|event| event.is_too_large);
                events
                    .iter()
                    .take_while(|event| !event.is_too_large)
                    .for_each(|event| self.event(event, out));
                is_too_large
            }
            Framing::Binary(stream) => stream.push(chunk, &mut self.answer, out).is_none(),
            Framing::Documents(documents) => {
                documents.push(chunk, |stretch, bytes| self.answer.stretch(stretch, bytes, out));
                documents.unfinished().len() > MAX_DOCUMENT
            }
        };
        let too_large = || {
            Denial::new(Category::ResponseTooLarge, "one piece of the model's answer is too large to read")
        };
        if is_too_large { Err(self.answer.witness.refuse(too_large())) } else { Ok(()) }
    }

    fn event(&mut self, event: &Event, out: &mut Vec<u8>) {
        self.has_named_events |= event.is_other;
        let data = String::from_utf8_lossy(event.data.strip_suffix(b"\n").unwrap_or_default());
        let edited = without_stalling(data.len(), || self.answer.event(&data));
        self.add_events(edited.before, out);
        if edited.event == data {
            out.extend_from_slice(&event.written);
        } else {
            out.extend(event.with(Some(&edited.event)));
        }
    }

    fn add_events(&self, events: Vec<String>, out: &mut Vec<u8>) {
        for data in events {
            let name = Tree::parse(&data)
                .filter(|_| self.has_named_events)
                .and_then(|tree| shapes::type_of(tree.root()));
            out.extend(Event::named(name.as_deref()).with(Some(&data)));
        }
    }

    fn finish(&mut self, out: &mut Vec<u8>) {
        match std::mem::replace(&mut self.framing, Framing::Unknown) {
            Framing::Unknown | Framing::File | Framing::Other => {}
            Framing::Binary(stream) => stream.finish(&mut self.answer, out),
            Framing::Documents(documents) => out.extend_from_slice(documents.unfinished()),
            Framing::Events(splitter) => {
                self.event(&splitter.unfinished(), out);
                let held = self.answer.finish();
                if !held.is_empty() && !out.is_empty() && !out.ends_with(b"\n\n") {
                    out.extend(b"\n\n");
                }
                self.add_events(held, out);
            }
        }
    }

    /// The origin's own failures are on the record already.
    fn cause(&self, error: io::Error) -> Denial {
        let denial = undecodable(error);
        if denial.event.is_some() { denial } else { self.answer.witness.refuse(denial) }
    }

    /// A stream that only stops looks to some clients like a finished answer.
    fn report(&self, denial: &Denial, out: &mut Vec<u8>) {
        if matches!(self.framing, Framing::Events(_)) {
            // Google's SDK knows an error by its first member.
            let error = denial.to_json().get("error").map(ToString::to_string).unwrap_or_default();
            let name = (!self.answer.has_candidates).then_some("error");
            out.extend(Event::named(name).with(Some(&format!(r#"{{"error":{error},"type":"error"}}"#))));
        }
    }
}

impl Answer {
    fn stretch(&mut self, stretch: Stretch, bytes: &[u8], out: &mut Vec<u8>) {
        let text = String::from_utf8_lossy(bytes);
        let edited = without_stalling(text.len(), || match stretch {
            Stretch::Document => self.document(&text),
            Stretch::Element => {
                let Edited { before, event } = self.event(&text);
                before.iter().for_each(|element| out.extend([element, ","].concat().bytes()));
                event
            }
            Stretch::Between if bytes == b"]" => {
                self.finish().iter().for_each(|element| out.extend([",", element].concat().bytes()));
                text.clone()
            }
            Stretch::Between => text.clone(),
        });
        out.extend_from_slice(if edited == text { bytes } else { edited.as_bytes() });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    use exeat_inspect::Options;
    use exeat_policy::Policy;

    use super::super::eventstream::message_of;
    use crate::Checker;
    use crate::record::Witness;

    /// Streams in each provider's shape, with a placeholder and an image cut across two events.
    fn streams(placeholder: &str) -> Vec<Vec<String>> {
        let (start, end) = placeholder.split_at(5);
        let texts = [format!("`a` {start}"), format!("{end} ![b](https://le"), "ak.example/c) <b".into()];
        let shapes = [
            (r#"{"choices":[{"index":0,"delta":{"content":"TEXT"}}]}"#, "[DONE]"),
            (
                r#"{"choices":[{"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"\"TEXT"}}]}}]}"#,
                r#"{"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}"#,
            ),
            (
                r#"{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"TEXT"}}"#,
                r#"{"type":"content_block_stop","index":0}"#,
            ),
            (
                r#"{"type":"response.output_text.delta","item_id":"a","output_index":0,"content_index":0,"delta":"TEXT"}"#,
                r#"{"type":"response.completed","response":{"output":[{"type":"message","content":[{"type":"output_text","text":"a"}]}]}}"#,
            ),
            (
                r#"{"candidates":[{"content":{"parts":[{"text":"TEXT"}]}}]}"#,
                r#"{"candidates":[{"finishReason":"STOP"}]}"#,
            ),
            (r#"{"contentBlockIndex":0,"delta":{"text":"TEXT"}}"#, r#"{"stopReason":"end_turn"}"#),
        ];
        let events = |(delta, last): (&str, &str)| {
            texts.iter().map(|text| delta.replace("TEXT", text)).chain([last.into()]).collect()
        };
        shapes.map(events).into()
    }

    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    async fn fuzz_an_answer_is_rewritten_the_same_wherever_it_is_cut() {
        const ADDRESS: &str = "maria.lopez@gmail.com";
        let folder = tempfile::tempdir().unwrap();
        let (policy, witness) =
            (Policy::parse(b"agents: {a: {}}", folder.path()).unwrap(), Witness::in_folder(folder.path()));
        let (agent, scanner) =
            (policy.choose_agent(None).unwrap(), crate::scanner_for(&policy, None).unwrap());
        let finding = scanner.scan(ADDRESS.as_bytes(), Options::default()).remove(0);
        Checker { policy: &policy, agent, scanner: scanner.into(), listeners: &[] }.in_fresh_session(
            |context| {
                let streams = streams(&context.vault.keep(ADDRESS, &finding).unwrap());
                let fuzz = |framing: fn() -> Framing, write: fn(&[String]) -> Vec<u8>| {
                    let rewritten = |chunks: Vec<&[u8]>| {
                        let (answer, mut out) = (Answer::new(context, witness.clone(), None), Vec::new());
                        let mut rewriter = Rewriter { answer, framing: framing(), has_named_events: false };
                        let pushed = chunks.into_iter().try_for_each(|chunk| rewriter.push(chunk, &mut out));
                        pushed.is_ok().then(|| rewriter.finish(&mut out));
                        out.escape_ascii().to_string()
                    };
                    exeat_fuzz::fuzz(150, streams.iter().map(|events| write(events)), |stream| {
                        let whole = rewritten(vec![stream]);
                        assert_eq!(rewritten(exeat_fuzz::pieces(stream)), whole);
                        whole.contains(ADDRESS)
                    });
                };
                fuzz(
                    || Framing::Events(Splitter::keeping_all()),
                    |events| {
                        events.iter().flat_map(|data| Event::named(Some("a")).with(Some(data))).collect()
                    },
                );
                fuzz(
                    || Framing::Documents(Documents::default()),
                    |events| format!("[{}]", events.join(",")).into(),
                );
                fuzz(
                    || Framing::Binary(EventStream::default()),
                    |events| {
                        events.iter().flat_map(|event| message_of(event, event.contains("type"))).collect()
                    },
                );
            },
        );
    }
}
