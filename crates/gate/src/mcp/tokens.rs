//! Tokens that a server hands out to get them back: a session's id, a cursor, a request's state, a task's id.

use exeat_inspect::{Evidence, Options, Rule, Want};

use super::peer::Peer;
use crate::given::Gift;

const MAX_TOKEN: usize = 1 << 20;

/// A token must not excuse a whole list of guesses.
const MAX_VALUES: usize = 16;

impl Peer {
    /// Lets what looks like a secret in this token go back to this server.
    pub async fn note_token(&self, token: Vec<u8>) {
        let Some(scanner) = self.gate.config().scanner().ok().filter(|_| token.len() <= MAX_TOKEN) else {
            return;
        };
        let scan = move || {
            let wants = |_: &Rule, _: Evidence| Want::All;
            scanner.scan(&token, Options { wants: &wants, ..Options::default() })
        };
        let findings = self.caller.session.share.turns.apart(scan).await.unwrap_or_default();
        let values = findings.iter().filter(|finding| finding.unread.is_none()).take(MAX_VALUES);
        let gifts =
            values.map(|value| Gift::Token { integration: &self.server, fingerprint: value.fingerprint });
        self.caller.session.keep(gifts.map(|gift| gift.digest()).collect());
    }
}
