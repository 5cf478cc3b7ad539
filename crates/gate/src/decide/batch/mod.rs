//! A request that holds others. Each is decided as if it had come alone, and the batch is then written
//! anew, so that the service reads no other requests in it than the gate did.

mod json;
mod multipart;

use bytes::Bytes;
use exeat_audit::Fix;
use exeat_policy::{BatchForm, Endpoint, Target};
use http::header::CONTENT_ENCODING;
use http::request::Parts;

use super::body_fields::MAX_INFLATED;
use super::destination::Leave;
use super::{Cleared, Context, Outbound, Route, Terms};
use crate::intent::Intent;
use crate::{Category, Denial, content, without_stalling};

/// Google takes up to 1,000, and Microsoft 20.
const MAX_REQUESTS: usize = 1000;

/// One request of a batch.
struct Inner {
    head: Parts,
    /// From the root of the batch's host.
    path_and_query: String,
    body: Bytes,
}

/// Gives a request as it may leave.
type Decide<'a> = dyn FnMut(Inner) -> Result<Outbound, Denial> + 'a;

/// The batch is a read if all of it is, and it needs no rule of its own.
pub fn decide(
    context: Context<'_>,
    intent: &Intent,
    form: BatchForm,
    leave: &mut Leave<'_>,
    outbound: &mut Outbound,
) -> Result<Terms, Denial> {
    let (mut terms, mut count) = (Terms::default(), 0);
    if outbound.payload.is_pending() {
        return Ok(terms);
    }
    if intent.target.query().is_some() {
        return Err(unreadable("it has a query, which would apply to every request in it"));
    }
    let body = outbound.payload.bytes(MAX_INFLATED);
    let body = body.and_then(|body| content::decoded(&outbound.headers, body, MAX_INFLATED));
    let body = body.ok_or_else(|| unreadable("it does not unpack, or is more than 16 MiB"))?;
    let mut decide = |inner| {
        count += 1;
        if count > MAX_REQUESTS {
            return Err(unreadable("it has more than 1,000 requests"));
        }
        let cleared = one(context, intent, leave.route, inner).map_err(|denial| within(denial, count))?;
        leave.is_read &= cleared.leave.is_read;
        leave.is_irreversible |= cleared.leave.is_irreversible;
        terms.rules.extend(cleared.terms.rules);
        terms.shadow.extend(cleared.terms.shadow);
        terms.rates_in_shadow.extend(cleared.terms.rates_in_shadow);
        let is_news = |hold: &super::Hold| terms.hold.iter().all(|held| !held.reason.contains(&hold.reason));
        terms.hold_for(cleared.terms.hold.filter(is_news));
        let mut outbound = cleared.outbound;
        // The batch's own key serves for all.
        super::attach_key(&mut outbound, None)?;
        Ok(outbound)
    };
    let written = without_stalling(body.len(), || match form {
        BatchForm::Json => json::rewrite(intent.target.path(), &outbound.headers, &body, &mut decide),
        BatchForm::Multipart => multipart::rewrite(&mut outbound.headers, &body, &mut decide),
    })?;
    outbound.headers.remove(CONTENT_ENCODING);
    outbound.payload = outbound.payload.with_content(written.into());
    Ok(terms)
}

fn one<'a>(
    context: Context<'a>,
    batch: &Intent,
    route: Route<'_>,
    Inner { head, path_and_query, body }: Inner,
) -> Result<Cleared<'a>, Denial> {
    if !path_and_query.starts_with('/') || path_and_query.starts_with("//") {
        return Err(unreadable("a URL in it is not a path"));
    }
    let target: Target = format!("{}{path_and_query}", batch.target.origin()).parse()?;
    let intent = Intent { scope: batch.scope.clone(), ..Intent::new(target, head, body.into()) };
    super::headers::check(&intent)?;
    let leave = super::destination::decide(context, &intent)?;
    match leave.route {
        Route::Bound { integration, endpoint: Endpoint { batch: None, .. } }
            if route.integration().is_some_and(|ours| ours.name == integration.name) =>
        {
            super::clear(context, &intent, leave)
        }
        _ => Err(Denial::new(Category::NotAuthorized, "it is not one of this integration's operations")),
    }
}

/// A fix that is about a path would be taken for one about the batch's own.
fn within(mut denial: Denial, number: usize) -> Denial {
    denial.reason = format!("request {number} of the batch is refused: {}", denial.reason);
    denial.fixes.retain(|fix| matches!(fix, Fix::ProviderTools { .. }));
    denial
}

fn unreadable(why: &str) -> Denial {
    Denial::new(Category::InvalidRequest, format!("the batch cannot be checked, as {why}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    use http::HeaderMap;
    use http::header::CONTENT_TYPE;

    const PARTS: &str = "--b\r\nContent-Type: application/http\r\nContent-ID: <a\r\n + 1>\r\n\r\nGET /a?b=c HTTP/1.1\r\n\r\n\r\n\
        --b\n\nPOST https://a.example/d HTTP/1.1\nContent-Type: application/json\n\n{\"e\": 1}\n--b--\n";
    const JSON: &str = r#"{"requests":[{"id":"1","method":"get","url":"/me?$filter=a b"},
        {"id":2,"method":"PUT","url":"me/f","headers":{"If-Match":"*"},"body":"aGk=","dependsOn":["1"]}]}"#;

    /// The requests that were decided, and the batch as it is written anew.
    fn rewritten(form: BatchForm, headers: &mut HeaderMap, body: &[u8]) -> Option<(Vec<String>, Vec<u8>)> {
        let mut seen = Vec::new();
        let mut decide = |Inner { head, path_and_query, body }| {
            let target: Target = format!("https://a.example{path_and_query}").parse()?;
            path_and_query.starts_with('/').then_some(()).ok_or_else(|| unreadable("it is no path"))?;
            seen.push(format!("{} {target} {body:?}", head.method));
            let (path_and_query, (fills, own_parts)) = (target.path_and_query().clone(), Default::default());
            Ok(Outbound { headers: head.headers, path_and_query, payload: body.into(), fills, own_parts })
        };
        let written = match form {
            BatchForm::Json => json::rewrite("/v1/$batch", headers, body, &mut decide),
            BatchForm::Multipart => multipart::rewrite(headers, body, &mut decide),
        };
        Some((seen, written.ok()?))
    }

    #[test]
    fn fuzz_a_batch_that_is_written_anew_holds_the_requests_that_were_decided() {
        for (form, media, example) in [
            (BatchForm::Json, "application/json", JSON),
            (BatchForm::Multipart, "multipart/mixed; boundary=b", PARTS),
        ] {
            exeat_fuzz::fuzz(1000, [example], |body| {
                let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, media.parse().unwrap())]);
                let Some((decided, written)) = rewritten(form, &mut headers, body) else { return false };
                assert_eq!(rewritten(form, &mut headers, &written).unwrap().0, decided);
                true
            });
        }
    }
}
