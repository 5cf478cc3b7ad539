//! What a `git push` needs, for its pack to be inspected and for a refusal to be seen.

use exeat_policy::{PathPattern, Readings};
use http::{Response, StatusCode, header};
use http_body_util::{BodyExt, Limited};

use crate::intent::Intent;
use crate::{Category, Denial, Reply, coding, digests, git};

/// A line for each ref. The largest repositories have a million.
const MAX_ADVERTISEMENT: usize = 256 << 20;

/// The commands before the pack.
pub(crate) const MAX_COMMANDS: u64 = 1 << 20;

pub(crate) fn is_opening(intent: &Intent) -> bool {
    intent.target.query() == Some("service=git-receive-pack")
}

pub(crate) fn may_be_at(path: &Readings<'_>) -> bool {
    PathPattern::try_from("/**/git-receive-pack".to_owned()).is_ok_and(|pattern| pattern.may_match(path))
}

/// A thin pack leaves out what the server has: the start of an edited line, and the names of files.
pub(crate) async fn ask_for_whole_objects(response: Response<Reply>) -> Result<Response<Reply>, Denial> {
    if response.status() != StatusCode::OK || coding::names(response.headers()).next().is_some() {
        return Ok(response);
    }
    let (mut head, body) = response.into_parts();
    let body = Limited::new(body, MAX_ADVERTISEMENT).collect().await;
    let body =
        body.map_err(|_| Denial::new(Category::UpstreamFailed, "the list of refs broke off"))?.to_bytes();
    let body = git::without_thin_packs(&body).map_or(body, Into::into);
    if !body.is_empty() {
        head.headers.insert(header::CONTENT_LENGTH, body.len().into());
        digests::remove(&mut head.headers);
    }
    Ok(Response::from_parts(head, body.into()))
}

/// git shows nothing of a 403 to its pack, so it is told in its own protocol.
pub(crate) fn reported(intent: &Intent, mut denial: Denial) -> Denial {
    let client = intent.head.headers.get(header::USER_AGENT).and_then(|value| value.to_str().ok());
    let is_git = intent.target.path().ends_with("/git-receive-pack")
        && client.is_some_and(|client| client.to_lowercase().contains("git/"));
    let message = format!("{} {}", denial.message(), denial.reference());
    let is_by_rule = matches!(denial.category, Category::NotAuthorized | Category::HeldForReview);
    if is_git && (is_by_rule || denial.caught.is_some()) {
        denial.caught.get_or_insert_default().git_report = intent
            .payload
            .start(MAX_COMMANDS)
            .and_then(|start| git::rejection(&start, &message))
            .map(Into::into);
    }
    denial
}
