//! The broker: one safe way to fetch a URL that a model chose. Each hop goes through the whole pipeline.

mod answer;
mod frame;
mod hop;
mod terms;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use exeat_audit::{EventId, Fix, Found, Setting};
use hop::Hop;
use http::StatusCode;
pub use terms::Lowered;
use terms::Terms;
use tokio::time::{Instant, sleep};

use crate::gate::InForce;
use crate::intent::head_of;
use crate::record::Subject;
use crate::response::Screened;
use crate::{Caller, Category, Denial, Gate};

/// The waits before a read is tried again.
const BACKOFF: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(400)];

/// Takes a body piece by piece, with its whole length where that is known.
pub type Output<'a> = &'a mut (dyn FnMut(&[u8], Option<u64>) -> io::Result<()> + Send);

#[derive(Default)]
pub struct Fetch<'a> {
    pub url: String,
    /// GET if empty.
    pub method: String,
    pub headers: Vec<(String, String)>,
    pub body: Bytes,
    /// Without one, the default purpose.
    pub purpose: Option<String>,
    pub workflow: Option<String>,
    pub limits: Lowered,
    /// HTML is to stay HTML.
    pub is_raw: bool,
    /// The body goes here as it is, and no text is made of it.
    pub output: Option<Output<'a>>,
}

/// All of it is the origin's word, and none of it is to be trusted.
pub struct Fetched {
    pub status: u16,
    /// Where the answer came from.
    pub url: String,
    /// The URLs that redirected, in order.
    pub redirects: Vec<String>,
    /// Of a redirect that was not followed, or of something that was created.
    pub location: Option<String>,
    pub content_type: Option<String>,
    /// After decompression.
    pub bytes: u64,
    /// `None` for binary data, or with an `output`.
    pub text: Option<String>,
    /// Binary data, without an `output`.
    pub binary: Option<Bytes>,
    pub findings: Vec<Found>,
    /// The operator's detector failed, and the purpose lets that pass.
    pub is_unchecked: bool,
    pub event: EventId,
}

impl Gate {
    pub async fn fetch(self: &Arc<Self>, caller: &Caller, fetch: Fetch<'_>) -> Result<Fetched, Denial> {
        let fetched = self.follow(caller, fetch).await;
        self.settled(caller, fetched).await
    }

    async fn follow(self: &Arc<Self>, caller: &Caller, mut fetch: Fetch<'_>) -> Result<Fetched, Denial> {
        caller.session.keep_pace().await;
        let (in_force, mut subject) = (self.in_force(), Subject::of(caller));
        subject.workflow = fetch.workflow.as_deref().and_then(|tag| tag.try_into().ok());
        let start = self.context(&in_force, &caller.session).and_then(|context| {
            let head = head_of(&fetch.method, &fetch.headers)?;
            subject.method = Some(head.method.clone());
            subject.target = fetch.url.parse().ok();
            let terms = Terms::new(context.agent, &fetch)?;
            subject.purpose = Some((terms.purpose.clone(), 0));
            Ok((Hop::first(&mut fetch, head, &terms)?, terms))
        });
        let (mut hop, terms) = start.map_err(|denial| {
            subject.exhibit = self.keeper(&in_force.0, &caller.session).map(|keeper| keeper.fetch(&fetch));
            subject.refuse(&self.recorder, &in_force.0, denial)
        })?;

        let mut redirects = Vec::new();
        loop {
            let in_force = self.in_force();
            subject.target = Some(hop.intent.target.clone());
            subject.purpose = Some((terms.purpose.clone(), redirects.len()));
            subject.exhibit =
                self.keeper(&in_force.0, &caller.session).map(|keeper| keeper.request(&hop.intent));
            let mut answer = self.with_retries(&in_force, caller, &subject, &hop, terms.deadline).await?;
            let Some(next) = hop.after(&answer) else {
                return answer::read(self, &in_force, caller, answer, fetch, &terms)
                    .await
                    .map(|fetched| Fetched { redirects, ..fetched });
            };
            redirects.push(hop.intent.target.to_string());
            let (limit, asked) = (terms.limits.max_redirects as u64, redirects.len() as u64);
            let blocked = |why| Denial::new(Category::RedirectBlocked, why);
            match next {
                Ok(_) if asked > limit => {
                    let fix = Fix::Raise { setting: Setting::MaxRedirects, limit, asked, per_millis: None };
                    let denial = blocked(format!("there are more than {limit} redirects")).with_fix(fix);
                    return Err(answer.recorded.fail(denial));
                }
                Ok(next) => hop = next,
                Err(why) => return Err(answer.recorded.fail(blocked(why))),
            }
            // The next hop is a known link only then.
            caller.session.settle().await.map_err(|denial| answer.recorded.fail(denial))?;
            answer.recorded.succeed();
        }
    }

    /// Each try is decided and recorded afresh. A write is tried once, and so is whatever a rule stopped.
    async fn with_retries(
        &self,
        in_force: &InForce,
        caller: &Caller,
        subject: &Subject,
        hop: &Hop,
        deadline: Instant,
    ) -> Result<Screened, Denial> {
        let mut tried = self.send(in_force, &caller.session, subject, &hop.intent).await;
        for wait in BACKOFF
            .into_iter()
            .take_while(|&wait| hop.is_plain_read() && Instant::now() + 2 * wait < deadline)
        {
            match &mut tried {
                Ok(answer) if answer.is_read && !answer.recorded.was_held() && is_passing_trouble(answer) => {
                    answer.recorded.succeed()
                }
                Err(denial) if denial.may_be_retried => {}
                _ => break,
            }
            sleep(wait).await;
            tried = self.send(&self.in_force(), &caller.session, subject, &hop.intent).await;
        }
        tried
    }
}

/// An origin that says when to come back is taken at its word.
fn is_passing_trouble(answer: &Screened) -> bool {
    matches!(
        answer.head.status,
        StatusCode::BAD_GATEWAY | StatusCode::SERVICE_UNAVAILABLE | StatusCode::GATEWAY_TIMEOUT
    ) && !answer.head.headers.contains_key(http::header::RETRY_AFTER)
}
