//! Sessions and their revocation, by way of `roster.lua`.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::witness::Stamp;
use super::{Shared, json, millis};
use crate::{Error, Place, Revoked, Selection, Session, Token, Whom};

/// The server does nothing else while it goes through so many.
const PAGE: usize = 500;

/// How far a gate has followed the revocations.
#[derive(Default)]
pub struct Revocations {
    era: String,
    count: u64,
}

impl Shared {
    pub(crate) fn now(&self) -> Result<SystemTime, Error> {
        let (seconds, micros): (u64, u64) = self.call("time", None::<u8>)?;
        Ok(UNIX_EPOCH + Duration::from_secs(seconds) + Duration::from_micros(micros))
    }

    pub(crate) fn add_session(
        &self,
        session: &Session,
        token: &[u8; 32],
        lifetime: Duration,
    ) -> Result<(), Error> {
        let place = sortable(&session.place());
        self.call("add_session", (place, const_hex::encode(token), millis(lifetime), json(session)?))
    }

    /// The live session whose token has this digest.
    pub async fn session(&self, token: &[u8; 32]) -> Result<Option<Session>, Error> {
        let stored: Option<String> = self.link.call("session_by_token", const_hex::encode(token)).await?;
        stored.map(|stored| self.parse(stored)).transpose()
    }

    pub(crate) fn sessions(&self, wanted: &Selection) -> Result<Vec<Session>, Error> {
        let (mut all, mut after) = (Vec::new(), sortable(&wanted.after.clone().unwrap_or_default()));
        while all.len() < wanted.limit.unwrap_or(u32::MAX) as usize {
            let page: Vec<(String, Option<String>)> = match &wanted.id {
                Some(id) => vec![(String::new(), self.call("session", id)?)],
                None => self.call("sessions_after", (&after, PAGE))?,
            };
            for stored in page.iter().filter_map(|(_, stored)| stored.as_ref()) {
                all.extend(Some(self.parse(stored)?).filter(|session| wanted.admits(session)));
            }
            let Some((last, _)) = page.into_iter().nth(PAGE - 1) else { break };
            after = last;
        }
        Ok(all)
    }

    pub(crate) fn marks(&self, session: &str) -> Result<Vec<String>, Error> {
        let entries: Vec<String> = self.call("marks", session)?;
        Ok(entries.iter().flat_map(|names| names.lines()).map(String::from).collect())
    }

    /// `own` are sessions of commands, which have only holds here.
    pub(crate) fn revoke(&self, whom: Whom<'_>, own: &[Session]) -> Result<Revoked, Error> {
        let of = |id: Option<&str>, agent: Option<&str>| {
            self.sessions(&Selection {
                id: id.map(Into::into),
                agent: agent.map(Into::into),
                ..Selection::default()
            })
        };
        let (mut sessions, room) = match whom {
            Whom::Session(id) => match Token::find(id) {
                Some(token) => {
                    (Vec::from_iter(self.link.block_on(self.session(&token.digest()))?), ("session", ""))
                }
                None => (of(Some(id), None)?, ("session", id)),
            },
            Whom::Agent(agent) => (of(None, Some(agent))?, ("agent", agent)),
            Whom::Everyone => (of(None, None)?, ("all", "")),
        };
        let ids: Vec<_> = sessions.iter().chain(own).map(|session| session.id.clone()).collect();
        let (mut ended, mut remains) = (std::collections::HashSet::new(), 0);
        let revoked = ids.chunks(PAGE).try_for_each(|ids| {
            let (some, holds, stamp): (Vec<String>, u64, Stamp) = self.call("revoke", ids)?;
            self.link.witness.hear(stamp);
            ended.extend(some);
            remains += holds;
            Ok(())
        });
        // A full disk must not stop a revocation, and the gates remember it too.
        let _ = self.link.witness.save();
        let voided = revoked.and_then(|()| self.call_durably::<u64>("void_holds", room));
        let failure = voided.map(|holds| remains += holds).err();
        sessions.retain(|session| ended.contains(&session.id));
        Ok(Revoked { sessions, had_remains: remains > 0, failure })
    }

    /// The sessions that were revoked since the last call. `None` if any may have ended, as the server has lost track.
    pub async fn revoked_since(&self, seen: &mut Revocations) -> Result<Option<Vec<String>>, Error> {
        let ((era, count, ids), stamp) = self.link.call("revocations", (&seen.era, seen.count)).await?;
        self.link.witness.hear(stamp);
        *seen = Revocations { era, count };
        Ok(ids)
    }

    pub fn revocations_so_far(&self) -> Result<Revocations, Error> {
        let mut seen = Revocations::default();
        self.link.block_on(self.revoked_since(&mut seen)).map(|_| seen)
    }
}

fn sortable(Place { started, id }: &Place) -> String {
    format!("{:020}.{id}", started.max(&0))
}
