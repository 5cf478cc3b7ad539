//! The requests on a pair of pipes that have no answer yet.

use std::collections::BTreeMap;

use super::message::{self, Head, Id, Side};
use crate::{Category, Denial};

/// For each side.
const MAX_UNANSWERED: usize = 10_000;
const MAX_KEPT_BATCHES: usize = 100;

#[derive(Default)]
pub struct Ledger {
    of_client: Requests,
    of_server: Requests,
    closed: Option<Denial>,
}

/// One side's, by the keys of their ids.
#[derive(Default)]
pub struct Requests {
    heads: BTreeMap<String, Head>,
    /// For the rest of a request's batch, which is answered in one array.
    refusals: BTreeMap<String, Vec<String>>,
}

impl Ledger {
    /// The requests of this side, and of the other.
    pub fn sides(&mut self, side: Side) -> (&mut Requests, &mut Requests) {
        match side {
            Side::Client => (&mut self.of_client, &mut self.of_server),
            Side::Server => (&mut self.of_server, &mut self.of_client),
        }
    }

    pub fn request_for(&mut self, head: &Head, side: Side) -> Option<Head> {
        let (id, open) = (head.answers()?, &self.sides(side).1.heads);
        open.get(&id.key).or_else(|| open.get(id.key_as_number()?)).cloned()
    }

    pub fn admit(&mut self, head: &Head, side: Side) -> Result<(), Denial> {
        let Some(id) = head.asks() else { return Ok(()) };
        self.closed.clone().map_or(Ok(()), Err)?;
        let own = &mut self.sides(side).0.heads;
        if own.len() >= MAX_UNANSWERED {
            own.retain(|_, head| !head.is_ended);
        }
        let why = match own.get(&id.key) {
            Some(open) if !open.is_ended => "has the id of a request that is still unanswered",
            _ if own.len() >= MAX_UNANSWERED => "follows too many requests that are still unanswered",
            _ => return Ok(()),
        };
        Err(side.refusal(Category::InvalidRequest, why))
    }

    /// The lines that answer the client's requests with this.
    pub fn close(&mut self, denial: Denial) -> Vec<Vec<u8>> {
        let Requests { heads, mut refusals } = std::mem::take(self).of_client;
        let lines = heads.iter().filter(|(_, head)| !head.is_ended).filter_map(|(key, head)| {
            let kept = refusals.remove(key).unwrap_or_default();
            let is_array = !kept.is_empty();
            let parts = [head.refusal(&denial)].into_iter().chain(kept).map(Into::into).collect();
            Some(message::joined(parts, is_array)?.into_owned().into_bytes())
        });
        let lines = lines.collect();
        self.closed = Some(denial);
        lines
    }
}

impl Requests {
    pub fn add(&mut self, id: &Id, head: &Head) {
        self.heads.insert(id.key.clone(), head.clone());
    }

    /// Returns the refusals that were kept for it.
    pub fn remove(&mut self, id: &Id) -> Vec<String> {
        self.heads.remove(&id.key);
        self.refusals.remove(&id.key).unwrap_or_default()
    }

    pub fn note_cancellation(&mut self, id: &Id) {
        self.heads.get_mut(&id.key).into_iter().for_each(|head| head.note_cancellation(id));
    }

    /// Takes them, to go with this request's answer, if one is to come and there is room.
    pub fn keep_refusals(&mut self, id: &Id, refusals: &mut Vec<String>) {
        if !refusals.is_empty() && self.heads.contains_key(&id.key) && self.refusals.len() < MAX_KEPT_BATCHES
        {
            self.refusals.insert(id.key.clone(), std::mem::take(refusals));
        }
    }
}
