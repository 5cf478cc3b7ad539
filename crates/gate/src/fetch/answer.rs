//! The last hop's answer: read within the limits, turned into text, and screened.

use bytes::Bytes;
use exeat_audit::Fix;
use exeat_pages::{Document, Error, Kind, Page, Worker};
use exeat_policy::Target;
use http::header::{self, HeaderValue};
use tokio::time::Instant;

use super::{Fetch, Fetched, Output, Terms};
use crate::gate::InForce;
use crate::response::{Screened, Streamed, resolved, too_large};
use crate::{Caller, Category, Denial, Gate, Room, Screen, screen};

pub async fn read(
    gate: &Gate,
    in_force: &InForce,
    caller: &Caller,
    mut answer: Screened,
    fetch: Fetch<'_>,
    terms: &Terms,
) -> Result<Fetched, Denial> {
    let (target, headers) = (answer.recorded.target(), &answer.head.headers);
    let text_of = |value: &HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
    let location = headers
        .get(header::LOCATION)
        .map(|named| resolved(target, named).map_or_else(|| text_of(named), |url| url.to_string()));
    let mut fetched = Fetched {
        status: answer.head.status.as_u16(),
        url: target.to_string(),
        redirects: Vec::new(),
        location,
        content_type: headers.get(header::CONTENT_TYPE).map(text_of),
        bytes: 0,
        text: None,
        binary: None,
        findings: Vec::new(),
        is_unchecked: false,
        event: answer.recorded.event(),
    };
    // The site chose these words too.
    let is_asked = fetch.url.trim().parse().is_ok_and(|asked: Target| asked == *target);
    let labels =
        [fetched.location.as_ref(), fetched.content_type.as_ref(), (!is_asked).then_some(&fetched.url)];
    let labels = labels.into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join("\n\n");
    // The links of a page are taken from the text that it becomes, as the agent will have them.
    let harvest = answer.harvest.take_if(|_| fetch.output.is_none());
    let mut body = answer.decoded(terms.limits.max_response, fetch.output.is_some())?;
    let reading = async {
        let mut head = Screen::of(gate.context(in_force, &caller.session)?);
        head.add(exeat_inspect::screen().scan(labels.as_bytes(), Default::default()), "response's head");
        head.note_shadow(&mut body.recorded.outcome);
        head.conclude(&caller.session)?;
        fetched.findings = head.findings;
        let mut room = caller.session.share.room_for_answer(0)?;
        let bytes = collect(&mut body, (fetch.output, &mut room), &mut fetched, terms).await?;
        if let Some(bytes) = bytes.filter(|bytes| !bytes.is_empty()) {
            let screen = present(gate, in_force, caller, (bytes, fetch.is_raw), &mut fetched, terms).await?;
            screen.note_shadow(&mut body.recorded.outcome);
            screen.conclude(&caller.session)?;
            fetched.findings.extend(screen.findings);
            fetched.is_unchecked = screen.is_unchecked;
        }
        // A page or a PDF has other runs as text than it had as it came.
        let converted = body.reading.as_mut().zip(fetched.text.as_ref());
        converted.map_or(Ok(()), |(reading, text)| reading.whole(text.as_bytes()))
    };
    let ended = caller.session.in_time(Some(terms.deadline), std::pin::pin!(reading)).await.flatten();
    let outcome = &mut body.recorded.outcome;
    outcome.findings.append(&mut fetched.findings);
    (fetched.findings, outcome.is_unchecked) = (outcome.findings.clone(), fetched.is_unchecked);
    match ended {
        Ok(()) => body.recorded.succeed(),
        Err(denial) => return Err(body.recorded.fail(denial)),
    }
    if let Some((mut harvest, text)) = harvest.zip(fetched.text.as_ref()) {
        harvest.push(text.as_bytes(), true);
    }
    if let Some((mut mentions, text)) = body.recorded.mentions().zip(fetched.text.as_ref()) {
        mentions.push(text.as_bytes(), true);
    }
    Ok(fetched)
}

/// `None` if it went to `output`.
async fn collect(
    body: &mut Streamed,
    (mut output, room): (Option<Output<'_>>, &mut Room),
    fetched: &mut Fetched,
    terms: &Terms,
) -> Result<Option<Bytes>, Denial> {
    let media = fetched
        .content_type
        .as_deref()
        .and_then(|named| named.split(';').next())
        .unwrap_or("application/octet-stream");
    let (is_taken, length, mut whole) =
        (terms.purpose.takes(&media.trim().to_ascii_lowercase()), body.promised, Vec::new());
    while let Some(data) = body.next_data().await? {
        fetched.bytes += data.len() as u64;
        match &mut output {
            // The status of an error is worth having, but its page is not the file or the type that was wanted.
            output if (!is_taken || output.is_some()) && fetched.status >= 300 => break,
            _ if !is_taken => {
                let denial = Denial::new(
                    Category::ResponseBlocked,
                    "the answer is of a type that this purpose does not take",
                );
                return Err(denial.with_fix(Fix::PurposeType { purpose: terms.purpose.name.clone() }));
            }
            _ if fetched.bytes > terms.limits.max_response => {
                return Err(too_large(terms.limits.max_response, fetched.bytes));
            }
            Some(output) => output(&data, length).map_err(|error| {
                Denial::new(Category::Unavailable, format!("the answer cannot be saved: {error}"))
            })?,
            None => room
                .fit_answer(fetched.bytes as usize, body.is_read)
                .map(|()| whole.extend_from_slice(&data))?,
        }
    }
    fetched.text = (output.is_none() && whole.is_empty()).then(String::new);
    Ok(output.is_none().then(|| whole.into()))
}

async fn present(
    gate: &Gate,
    in_force: &InForce,
    caller: &Caller,
    (bytes, is_raw): (Bytes, bool),
    fetched: &mut Fetched,
    terms: &Terms,
) -> Result<Screen, Denial> {
    let document = Document { bytes, content_type: fetched.content_type.clone(), url: fetched.url.clone() };
    let is_called_text =
        document.content_type.as_ref().is_some_and(|named| named.to_ascii_lowercase().starts_with("text/"));
    let words = match document.kind() {
        Kind::Binary => {
            fetched.binary = Some(document.bytes.clone());
            if is_called_text { document.bytes } else { Bytes::new() }
        }
        Kind::Text | Kind::Html if is_raw => fetched.text.insert(document.source()).clone().into(),
        _ => {
            let time = terms.deadline.saturating_duration_since(Instant::now());
            let worker = Worker { program: gate.page_reader.get().cloned() };
            let Page { text, hidden } = worker.read(document, time).await.map_err(unconverted)?;
            // What was hidden is not passed on, but a page that hides instructions is not to be trusted.
            [fetched.text.insert(text).as_str(), &hidden].join("\n\n").into()
        }
    };
    let context = gate.context(in_force, &caller.session)?;
    screen::run(&in_force.0, context, words, "response", terms.purpose.on_detector_failure).await
}

fn unconverted(error: Error) -> Denial {
    let category = match error {
        Error::TooSlow => Category::DeadlineExceeded,
        Error::TooLarge => Category::ResponseTooLarge,
        Error::Unreadable(_) => Category::ResponseBlocked,
        Error::Unavailable(_) => Category::Unavailable,
    };
    let why = format!("the answer cannot be turned into text: {error}");
    let denial = Denial::new(category, &why);
    let denial = if category == Category::Unavailable { denial.telling(&why) } else { denial };
    // A damaged document is the site's fault, and no rule's doing.
    Denial { is_failure: denial.is_failure || category == Category::ResponseBlocked, ..denial }
}
