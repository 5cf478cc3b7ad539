//! The body, whatever type it claims.

use std::cell::LazyCell;
use std::io::Read;

use bytes::Bytes;
use exeat_inspect::{Finding, Format, Options, Rule, Unreadable, Want, unreadable};
use exeat_policy::{Action, Handling, Place};
use http::HeaderMap;
use http::header::CONTENT_ENCODING;
use memchr::memmem;

use super::fields::Fields;
use super::{HURRIED_BYTES, Inspector, Pace, Tally, is_named};
use crate::binary::is_binary;
use crate::decide::{Fill, Outbound};
use crate::{Category, Denial, aws, coding, digests, model};

/// The most that any model provider takes, in a batch.
const MAX_REDACTED: u64 = 256 << 20;

/// A compressed prompt may unpack to this much, and this many times its size.
const FREE_UNPACKING: u64 = 4 << 20;
const MAX_RATIO: u64 = 100;

/// So many of a body's findings are traced to their fields, each at the cost of a walk through it.
const MAX_PLACED: usize = 16;

pub fn place(finding: &Finding) -> Place {
    Place::Body(finding.file.as_deref().map(String::from))
}

/// What is left to do if the request may go.
pub enum Due {
    Nothing,
    Redact(Vec<Finding>),
    /// A prompt has been redacted already, to this.
    Send(String),
}

pub fn inspect(inspector: &Inspector, outbound: &Outbound, pace: Pace, tally: &mut Tally) -> Due {
    if outbound.payload.in_memory().is_some_and(Bytes::is_empty) || outbound.payload.is_pending() {
        return Due::Nothing;
    }
    let as_prompt = inspector.model().and_then(|model| to_model(inspector, model, outbound, pace, tally));
    as_prompt.unwrap_or_else(|| Due::Redact(scan(inspector, outbound, pace, tally)))
}

/// What a body asks of a provider could stand anywhere in it. A plain upload asks nothing.
pub fn check_prompt_length(path: &str, length: u64) -> Result<(), Denial> {
    if length <= MAX_REDACTED || model::hosted::is_upload(path) {
        return Ok(());
    }
    let reason =
        format!("a request to a model provider is read whole, and this one has over {MAX_REDACTED} bytes");
    Err(Denial::new(Category::RequestTooLarge, reason))
}

/// `None` for a body that is no prompt, such as an upload.
fn to_model(
    inspector: &Inspector,
    handling: &Handling,
    Outbound { headers, payload, path_and_query, .. }: &Outbound,
    pace: Pace,
    tally: &mut Tally,
) -> Option<Due> {
    let path = path_and_query.path();
    if payload.len() > MAX_REDACTED {
        if let Err(denial) = check_prompt_length(path, payload.len()) {
            tally.refuse(denial);
        }
        return None;
    }
    let limit = if pace == Pace::Hurried { HURRIED_BYTES } else { MAX_REDACTED };
    let sent = payload.start(limit).unwrap_or_default();
    let room = limit.min(FREE_UNPACKING + MAX_RATIO * payload.len());
    let Some(body) = decoded(headers, sent.clone(), room) else {
        if pace == Pace::Hurried {
            tally.put_off();
            return Some(Due::Nothing);
        }
        // If it is corrupt instead, the scan says so.
        tally.refuse(Denial::new(
            Category::RequestTooLarge,
            format!("the body unpacks to more than {room} bytes"),
        ));
        return None;
    };
    let text = str::from_utf8(&body).ok().filter(|_| !model::hosted::is_upload(path));
    let Some(prompt) = text.and_then(|text| model::inspect(inspector, handling, text, pace, tally)) else {
        match model::hosted::in_other_body(headers, path, &body) {
            Ok(asked) => tally.hosted = asked,
            Err(denial) => tally.refuse(denial),
        }
        return None;
    };
    if prompt.redacted.is_none() && has_room_beside_text(headers, &sent) {
        let wants = |rule: &Rule, _| if is_named(rule) { Want::All } else { Want::None };
        for finding in inspector.scanner.scan(&sent, pace.options(&wants)) {
            if inspector.action(&finding, &place(&finding), || false) >= Action::Redact {
                tally.add_unredactable(&finding, Place::Body(None));
            }
        }
    }
    Some(prompt.redacted.map_or(Due::Nothing, Due::Send))
}

/// A gzip header can hold a name, and anything can follow a stream. One frame of zstd is its text alone.
fn has_room_beside_text(headers: &HeaderMap, coded: &[u8]) -> bool {
    match codings(headers).as_deref() {
        Some([]) => false,
        Some([Format::Zstd]) => zstd::zstd_safe::find_frame_compressed_size(coded) != Ok(coded.len()),
        _ => true,
    }
}

/// Returns the findings that are to be redacted.
fn scan(
    inspector: &Inspector,
    Outbound { headers, payload, .. }: &Outbound,
    pace: Pace,
    tally: &mut Tally,
) -> Vec<Finding> {
    let (wants, codings) = (|rule: &Rule, evidence| inspector.wants(rule, evidence), codings(headers));
    let options = Options { codings: codings.as_deref().unwrap_or_default(), ..pace.options(&wants) };
    let mut findings = inspector.with_each(|scanner| match payload.in_memory() {
        Some(bytes) => scanner.scan(bytes, options),
        None => scanner.scan_reader(&mut payload.reader(), options),
    });
    findings.extend(codings.is_none().then(|| unreadable(Unreadable::UnknownCoding, 0..0)));
    let plain = payload.in_memory().filter(|_| options.codings.is_empty());
    let (fields, mut room) = (LazyCell::new(|| Fields::of(headers, plain?)), MAX_PLACED);
    findings.retain(|finding| {
        let is_shadowed = inspector.is_shadowed(&finding.rule);
        let (action, tally) =
            (inspector.action_if_live(finding, &place(finding), || false), tally.side(is_shadowed));
        tally.add(finding, action, place(finding));
        if action != Action::Allow && finding.unread.is_none() && room > 0 {
            room -= 1;
            let name = fields.as_ref().and_then(|fields| fields.name_at(finding.range.start));
            name.into_iter().for_each(|name| tally.add_field(finding, action, name));
        }
        action == Action::Redact && !is_shadowed
    });
    findings
}

/// In the order in which they were applied. `None` if one is unknown.
fn codings(headers: &HeaderMap) -> Option<Vec<Format>> {
    let mut codings = coding::names(headers).map(coding::format).collect::<Option<Vec<_>>>()?;
    // Clients list it first or last, and always apply it last.
    codings.sort_by_key(|&coding| coding == Format::AwsChunked);
    Some(codings)
}

/// The body with its content codings undone, if it has no more than `limit` bytes then.
pub fn decoded(headers: &HeaderMap, body: Bytes, limit: u64) -> Option<Bytes> {
    codings(headers)?.into_iter().rev().try_fold(body, |coded, coding| {
        let mut plain = Vec::new();
        exeat_inspect::decoder(coding, &*coded)?.take(limit + 1).read_to_end(&mut plain).ok()?;
        (plain.len() as u64 <= limit).then(|| plain.into())
    })
}

pub fn redact(inspector: &Inspector, outbound: &mut Outbound, due: Due, pace: Pace, tally: &mut Tally) {
    let clean = match due {
        Due::Nothing => None,
        Due::Redact(found) => redacted(inspector, outbound, found, pace, tally),
        Due::Send(prompt) => Some(prompt.into()),
    };
    let (Some(clean), Outbound { headers, payload, fills, .. }) = (clean, outbound) else { return };
    // Its chunks and trailers are signed, or hold a checksum. Only the signer can make those anew.
    let is_vouched_for = match fills.contains(&Fill::Signature) {
        true => aws::vouch_for(&clean, headers).is_some(),
        false => !headers.keys().any(|name| name.as_str().starts_with("x-amz-")),
    };
    if !is_vouched_for {
        return tally.give_up_redacting();
    }
    *payload = payload.with_content(clean.into());
    headers.remove(CONTENT_ENCODING);
    digests::STANDARD.iter().for_each(|&name| drop(headers.remove(name)));
}

fn redacted(
    inspector: &Inspector,
    Outbound { headers, payload, .. }: &Outbound,
    found: Vec<Finding>,
    pace: Pace,
    tally: &mut Tally,
) -> Option<Vec<u8>> {
    let first = found.first().cloned()?;
    let is_coded = coding::names(headers).next().is_some();
    if let Some(text) = payload.bytes(MAX_REDACTED).and_then(|body| decoded(headers, body, MAX_REDACTED)) {
        let clean = inspector.redacted(&text, (!is_coded).then_some(found), place, pace, tally)?;
        // If nothing changed, what was found in the coded body was in none of its text.
        if clean != text && has_only_text_changed(&text, &clean) {
            return Some(clean);
        }
    }
    tally.add_unredactable(&first, place(&first));
    None
}

/// A binary format counts its bytes, and would break. A multipart body is judged part by part.
fn has_only_text_changed(before: &[u8], after: &[u8]) -> bool {
    fn binary_parts(body: &[u8]) -> impl Iterator<Item = &[u8]> {
        let mut start = 0;
        let parts = memmem::find_iter(body, b"\r\n--")
            .chain([body.len()])
            .map(move |end| body.get(std::mem::replace(&mut start, end)..end));
        parts.flatten().filter(|part| is_binary(part))
    }

    binary_parts(before).eq(binary_parts(after))
}
