//! The life of a request, from an entrance's hands back into them.

use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use exeat_policy::{Endpoint, KeySource, Login, Readings, Target};
use http::request::Parts;
use http::{Request, Response, StatusCode, header};
use http_body::Body;
use hyper::upgrade::OnUpgrade;

use crate::content::canaries_in;
use crate::decide::{self, decide, inspect_refused};
use crate::evidence::{Exhibit, Tap};
use crate::fairness::Room;
use crate::gate::{InForce, agent_of};
use crate::intent::Intent;
use crate::payload::{self, Payload};
use crate::record::Subject;
use crate::response::Reply;
use crate::{Address, BodyError, Caller, Category, Denial, Gate, LiveSession, login, push, websocket};

/// The head of a request with a longer body is decided once before the body is read.
const READ_UNASKED: u64 = 128 << 10;

impl Gate {
    /// Decides a request, records it and, if it is allowed, sends it. The request's own URI is not used.
    pub async fn exchange<B>(
        self: &Arc<Self>,
        caller: &Caller,
        address: Address,
        request: Request<B>,
    ) -> Result<Response<Reply>, Denial>
    where
        B: Body<Data = Bytes, Error: Into<BodyError> + Send> + Send + Unpin + 'static,
    {
        let answered = self.carry(caller, address, request).await;
        if !caller.session.is_shared() {
            return answered;
        }
        Ok(Box::pin(self.settled(caller, answered)).await?.map(|body| body.settling(&caller.session)))
    }

    async fn carry<B>(
        self: &Arc<Self>,
        caller: &Caller,
        address: Address,
        request: Request<B>,
    ) -> Result<Response<Reply>, Denial>
    where
        B: Body<Data = Bytes, Error: Into<BodyError> + Send> + Send + Unpin + 'static,
    {
        caller.session.keep_pace().await;
        let (mut head, body) = request.into_parts();
        let upgrade = head.extensions.remove::<OnUpgrade>();
        let mut subject = Subject {
            workflow: head.headers.get("exeat-workflow").cloned(),
            method: Some(head.method.clone()),
            ..Subject::of(caller)
        };
        let (intent, in_force, _room) = self.gather(caller, &mut subject, address, head, body).await?;
        let context = self.context(&in_force, &caller.session);
        if let Some(server) = context.ok().and_then(|context| crate::mcp::server_at(context, &intent)) {
            return Box::pin(self.exchange_mcp(caller, server, &in_force, subject, intent)).await;
        }
        if let Some((path, login)) = login_at(&in_force, &caller.session, &intent.target) {
            let (gate, session) = (self.clone(), caller.session.clone());
            subject.exhibit = subject.exhibit.map(Exhibit::with_secret_answer);
            // On a task of its own, so that the new tokens are saved even if the client goes.
            let refreshing = self.refreshes.spawn(async move {
                let _turn = login::take_turn(&path).await;
                let response = gate.send_now(&in_force, &session, &subject, &intent).await?.relay().await?;
                login::absorb(response, &path, &login).await
            });
            return refreshing
                .await
                .unwrap_or_else(|error| Err(Denial::new(Category::Unavailable, error.to_string())));
        }
        let screened = self.send(&in_force, &caller.session, &subject, &intent).await?;
        if screened.head.status != StatusCode::SWITCHING_PROTOCOLS {
            let response = screened.relay().await?;
            return if push::is_opening(&intent) {
                push::ask_for_whole_objects(response).await
            } else {
                Ok(response)
            };
        }
        let (gate, session) = (self.clone(), caller.session.clone());
        let upgrade = upgrade.filter(|_| decide::wants_websocket(&intent.head.headers));
        websocket::relay(screened, upgrade, websocket::Opening { gate, session, intent })
    }

    /// The whole request, the policy that was in force when its last byte came, and the room that it takes.
    async fn gather<B>(
        &self,
        caller: &Caller,
        subject: &mut Subject,
        address: Address,
        head: Parts,
        body: B,
    ) -> Result<(Intent, InForce, Option<Room>), Denial>
    where
        B: Body<Data = Bytes, Error: Into<BodyError> + Send> + Send + Unpin + 'static,
    {
        let in_force = self.in_force();
        let keeper = self.keeper(&in_force.0, &caller.session);
        let mut body = Tap::new(body, keeper.map(|keeper| keeper.head(address.as_sent(&head), &head)));
        let mut awaits_leave = head.headers.contains_key(header::EXPECT);
        let (share, mut room) = (&caller.session.share, None);
        let gathered = async {
            let context = self.context(&in_force, &caller.session)?;
            let located = address.locate(context.agent);
            let (target, scope) = located.map_err(|denial| {
                denial.with_findings(canaries_in(context.scanner, &head.uri.to_string()))
            })?;
            subject.target = Some(target.clone());
            let mut intent = Intent { scope, ..Intent::new(target, head, Bytes::new().into()) };
            if body.is_end_stream() {
                return Ok((intent, None));
            }
            let size = body.size_hint();
            let room =
                room.insert(share.room_for_body(payload::in_memory(size.upper().unwrap_or(u64::MAX)))?);
            if awaits_leave || size.upper().is_none_or(|length| length > READ_UNASKED) {
                intent.payload = Payload::pending(size.lower());
                caller.session.catch_up().await?;
                if let Err(denial) = decide(context, &intent) {
                    if (context.scanner.has_canaries() || body.is_kept()) && !awaits_leave {
                        let reading =
                            Payload::read_if_small(&mut body, &context.policy.limits, &self.disk, share);
                        intent.payload = Box::pin(reading).await.unwrap_or(intent.payload);
                        body.note_whole(&intent.payload);
                    }
                    return Err(Box::pin(inspect_refused(context, &intent, denial)).await);
                }
            }
            awaits_leave = false;
            let reading = pin!(Payload::read(&mut body, &context.policy.limits, &self.disk, share));
            intent.payload = caller.session.unless_ended(reading).await??;
            room.resize(payload::in_memory(intent.payload.len()))?;
            // An upload can outlast the policy that it began under.
            Ok((intent, Some(self.in_force())))
        };
        match gathered.await {
            Ok((intent, later)) => {
                subject.exhibit = body.into_whole(&intent.payload);
                Ok((intent, later.unwrap_or(in_force), room))
            }
            Err(denial) => {
                subject.exhibit = body.refused(awaits_leave).await;
                if !awaits_leave {
                    payload::discard(body, share);
                }
                Err(subject.refuse(&self.recorder, &in_force.0, denial))
            }
        }
    }
}

/// The login whose token endpoint is on this origin and path. It errs on the wide side, as only the
/// decision lets a request through, and whatever comes back from there may hold tokens.
fn login_at(in_force: &InForce, session: &LiveSession, target: &Target) -> Option<(PathBuf, Box<Login>)> {
    agent_of(in_force, session)?.bindings.iter().find_map(|binding| {
        let Some(KeySource::Login(path, login)) = &binding.integration.key else { return None };
        let is_it = |endpoint: &Endpoint| {
            endpoint.refreshes_login
                && endpoint.serves(target.origin())
                && endpoint.may_hold(&Readings::of(target.path()))
        };
        binding.integration.endpoints.iter().any(is_it).then(|| (path.clone(), login.clone()))
    })
}
