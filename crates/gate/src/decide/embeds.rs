//! A post whose images the service would fetch, where the gate cannot see it. It is refused and not edited, as
//! an issue or a page that silently lost an image would be worse than one that has to be sent again.

use exeat_audit::{Fix, Found};
use exeat_markdown::Removal;
use exeat_policy::{Action, Drawn, Embeds, Endpoint, Readings};
use http::header::{CONTENT_TYPE, HeaderValue};

use super::access::Access;
use super::body_fields::{self, MAX_BYTES, MAX_INFLATED};
use super::destination::Leave;
use super::key_names::squeezed;
use super::rules::Carrier;
use super::{Context, Outbound, Route, media_type};
use crate::intent::Intent;
use crate::json::Tree;
use crate::links::{self, Loads};
use crate::{Category, Denial, content, without_stalling};

/// Longer than any that the catalog lists. A name is copied for each item of its list.
const MAX_PARENT: usize = 32;

enum Refusal {
    Loads(Removal),
    Unreadable(String),
}

struct Search<'a> {
    embeds: &'a Embeds,
    loads: Loads<'a>,
}

/// What cannot be read passes only if it `is_held` for a person anyway.
pub fn judge(
    context: Context<'_>,
    intent: &Intent,
    leave: &Leave<'_>,
    outbound: &Outbound,
    is_held: bool,
) -> Result<(), Denial> {
    let Route::Bound { integration, endpoint } = leave.route else { return Ok(()) };
    let (embeds, name) = (&endpoint.embeds, &integration.name);
    if leave.is_read || embeds.operations.is_empty() || outbound.payload.is_pending() {
        return Ok(());
    }
    let path = Readings::of(intent.target.path());
    if !Access::of(intent).may_be_any(&embeds.operations, &path) {
        return Ok(());
    }
    let searched = without_stalling(outbound.payload.len() as usize, || {
        let search = Search { embeds, loads: Loads::new(context, integration, embeds) };
        match endpoint.graphql.iter().any(|pattern| pattern.may_match(&path)) {
            true => search.graphql(&Carrier::new(intent, &as_json(outbound), false), endpoint),
            false => search.request(outbound),
        }
    });
    match searched {
        Ok(()) => Ok(()),
        Err(Refusal::Unreadable(_)) if is_held => Ok(()),
        Err(Refusal::Unreadable(why)) => Err(Denial::new(
            Category::InvalidRequest,
            format!("`{name}` fetches the images in a post, and this one cannot be searched for them: {why}"),
        )),
        Err(Refusal::Loads(removal)) => {
            let reason = format!(
                "`{name}` would fetch an image or an embed whose URL is not known; a plain link passes"
            );
            let found = links::found(&[removal], "post", &context.inspector(None).scanner).into_iter();
            let found = found.map(|found| Found { action: Action::Block.as_str().into(), ..found });
            Err(Denial::new(Category::ContentBlocked, reason)
                .with_fix(Fix::LinkPrefix)
                .with_findings(found.collect()))
        }
    }
}

/// `curl -d` calls JSON a form. GitHub reads JSON whatever it is called, and where a service has `root_fields`,
/// a body that reads in two ways has been refused by now.
fn as_json(Outbound { headers, path_and_query, payload, .. }: &Outbound) -> Outbound {
    let (mut headers, path_and_query, payload) = (headers.clone(), path_and_query.clone(), payload.clone());
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    Outbound { headers, path_and_query, payload, fills: Vec::new(), own_parts: Vec::new() }
}

fn unreadable(why: &str) -> Refusal {
    Refusal::Unreadable(why.into())
}

impl Search<'_> {
    /// Variables can have any names, so it is the arguments that are searched.
    fn graphql(&self, carrier: &Carrier<'_>, endpoint: &Endpoint) -> Result<(), Refusal> {
        let mut fields = carrier.root_fields(endpoint).map_err(Refusal::Unreadable)?.into_iter();
        fields.try_for_each(|field| self.json(&field.args.map_err(Refusal::Unreadable)?.to_string(), false))
    }

    /// Some services read JSON whatever its declared type.
    fn request(
        &self,
        Outbound { headers, path_and_query: url, payload, .. }: &Outbound,
    ) -> Result<(), Refusal> {
        let body = payload.bytes(MAX_BYTES).and_then(|body| content::decoded(headers, body, MAX_INFLATED));
        let body = body.ok_or_else(|| unreadable("it does not unpack, or is too large"))?;
        let is_json = body.trim_ascii_start().starts_with(b"[") || body_fields::may_be_json(&body);
        if is_json && !body.trim_ascii().is_empty() {
            self.json(str::from_utf8(&body).map_err(|_| unreadable("it is not UTF-8"))?, false)?;
        }
        if !is_json && self.embeds.takes_html() {
            self.document(&String::from_utf8_lossy(&body))?;
        }
        let drawn = |name: &str| self.embeds.drawn("", &squeezed(name));
        let is_drawn = |name: &str| drawn(name) != Drawn::default();
        let mut fields = body_fields::in_form(url.query().unwrap_or_default().as_bytes(), is_drawn);
        if media_type(headers).is_none_or(|media| media != "application/json") {
            fields.extend(body_fields::find(headers, &body, is_drawn).map_err(unreadable)?);
        }
        fields.iter().try_for_each(|field| match field.is_unclear() {
            true => Err(unreadable("one of its parts is unclear")),
            false => self.string(&field.value, drawn(&field.name), false),
        })
    }

    /// HTML, or parts that are each HTML or JSON.
    fn document(&self, text: &str) -> Result<(), Refusal> {
        let as_html = Drawn { as_html: true, ..Drawn::default() };
        text.split("\r\n--").try_for_each(|part| match part.split_once("\r\n\r\n") {
            Some((head, json)) if head.to_ascii_lowercase().contains("json") => self.json(json, true),
            _ => self.string(part, as_html, true),
        })
    }

    fn json(&self, text: &str, is_inner: bool) -> Result<(), Refusal> {
        let tree = Tree::parse(text).ok_or_else(|| unreadable("it is not plain JSON"))?;
        // A list and not the call stack, as the agent chooses the depth.
        let mut ahead = vec![(tree.root(), String::new(), Drawn::default())];
        while let Some((value, name, drawn)) = ahead.pop() {
            if drawn != Drawn::default()
                && let Some(text) = value.string()
            {
                self.string(&text, drawn, is_inner)?;
            }
            ahead.extend(value.items().map(|item| (item, name.clone(), drawn)));
            for (key, member) in value.members() {
                let mut key = squeezed(&key.string().unwrap_or_default());
                let drawn = self.embeds.drawn(&name, &key);
                key.truncate(key.floor_char_boundary(MAX_PARENT));
                ahead.push((member, key, drawn));
            }
        }
        Ok(())
    }

    fn string(&self, text: &str, drawn: Drawn, is_inner: bool) -> Result<(), Refusal> {
        if let Some(removal) = self.loads.first_unknown(text, drawn) {
            return Err(Refusal::Loads(removal));
        }
        if drawn.as_json && !is_inner && text.contains('{') { self.json(text, true) } else { Ok(()) }
    }
}
