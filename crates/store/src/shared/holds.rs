//! Holds, by way of `holds.lua`.

use std::io;
use std::time::{Duration, Instant, UNIX_EPOCH};

use super::{Shared, millis};
use crate::holds::{ROOM_IN_ALL, ROOM_PER_AGENT, ROOM_PER_SESSION, VERDICT_LASTS};
use crate::{Case, Error, Hold, HoldState, Standing, random};

/// The longest that a verdict may take to be recorded.
const JUDGING: Duration = Duration::from_secs(10);

/// A case can be a megabyte, and the server does nothing else while it answers.
const TAKEN_AT_ONCE: usize = 16;

/// The id, the state, the expiry and the case.
type Stored = (String, String, u64, String);

impl Shared {
    pub(crate) fn standing(&self, digest: &[u8; 32]) -> Result<Option<Standing>, Error> {
        self.read_standing(self.call("standing", const_hex::encode(digest))?, "")
    }

    /// `texts` are the headers and the case, as JSON.
    pub(crate) fn add_hold(
        &self,
        (id, digest): (&str, &[u8; 32]),
        case: &Case,
        texts: (&str, &str),
        lifetime: Duration,
    ) -> Result<Option<Standing>, Error> {
        let hold = (id, const_hex::encode(digest), &case.session, &case.grant.agent, millis(lifetime));
        let rooms = (ROOM_PER_SESSION, ROOM_PER_AGENT, ROOM_IN_ALL);
        self.read_standing(self.call("add_hold", (hold, texts, rooms))?, id)
    }

    pub async fn hold_state(&self, id: &str) -> Result<Option<HoldState>, Error> {
        let name: Option<String> = self.link.call("hold_state", id).await?;
        name.map(|name| self.read_state(&name)).transpose()
    }

    pub(crate) fn hold(&self, id: &str) -> Result<Option<Hold>, Error> {
        self.call::<Option<Stored>>("hold", id)?.map(|stored| self.read_hold(stored)).transpose()
    }

    /// The id and the state of each, oldest first.
    pub(crate) fn open_holds(&self) -> Result<impl Iterator<Item = (String, String)>, Error> {
        let mut open: Vec<(i64, String, String)> = self.call("open_holds", None::<u8>)?;
        open.sort();
        Ok(open.into_iter().map(|(_, id, state)| (id, state)))
    }

    pub(crate) fn judge_hold(
        &self,
        id: &str,
        verdict: HoldState,
        record: impl FnOnce(&Hold) -> io::Result<()>,
    ) -> Result<bool, Error> {
        let (lock, holder) = (format!("hold {id}"), const_hex::encode(random::<16>()?));
        self.when_free(|| Ok(self.call::<bool>("lock", (&lock, &holder, millis(JUDGING)))?.then_some(())))?;
        let judged = (|| {
            let is_open = |hold: &Hold| ![HoldState::Denied, verdict].contains(&hold.state);
            let Some(hold) = self.hold(id)?.filter(is_open) else { return Ok(false) };
            record(&Hold { state: verdict, ..hold })?;
            self.call("judge_hold", (id, &holder, verdict.as_str(), millis(VERDICT_LASTS)))
        })();
        if !matches!(judged, Ok(true)) {
            let _ = self.call::<()>("unlock", (&lock, &holder));
        }
        judged
    }

    /// No disk is waited for, since a server that may have lost this keeps no approval.
    pub(crate) fn use_approval(&self, id: &str) -> Result<bool, Error> {
        self.when_free(|| {
            let outcome: String = self.call("use_approval", id)?;
            Ok((outcome != "locked").then_some(outcome == "used"))
        })
    }

    pub(crate) fn take_expired_holds(&self) -> Result<Vec<Hold>, Error> {
        let mut taken = Vec::new();
        loop {
            // Those that were taken before a failure are still to be recorded.
            let batch: Vec<Stored> = match self.call("take_expired_holds", TAKEN_AT_ONCE) {
                Err(_) if !taken.is_empty() => Vec::new(),
                batch => batch?,
            };
            if batch.is_empty() {
                return Ok(taken);
            }
            taken.extend(batch.into_iter().filter_map(|stored| self.read_hold(stored).ok()));
        }
    }

    fn when_free<T>(&self, attempt: impl Fn() -> Result<Option<T>, Error>) -> Result<T, Error> {
        let deadline = Instant::now() + self.timeout();
        loop {
            match attempt()? {
                Some(value) => return Ok(value),
                None if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(10)),
                None => return Err(self.link.failed("another verdict on this hold is being recorded")),
            }
        }
    }

    fn read_state(&self, name: &str) -> Result<HoldState, Error> {
        HoldState::named(name).ok_or_else(|| self.damaged())
    }

    fn read_standing(
        &self,
        stored: Option<(String, String, String)>,
        new: &str,
    ) -> Result<Option<Standing>, Error> {
        let Some((id, state, headers)) = stored else { return Ok(None) };
        let (state, per_call_headers) = (self.read_state(&state)?, self.parse(headers)?);
        Ok(Some(Standing { is_new: id == new, id, state, per_call_headers }))
    }

    fn read_hold(&self, (id, state, expires, case): Stored) -> Result<Hold, Error> {
        let expires = UNIX_EPOCH + Duration::from_millis(expires);
        Ok(Hold { id, state: self.read_state(&state)?, expires, case: self.parse(case)? })
    }
}
