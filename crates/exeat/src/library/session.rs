//! One conversation's way through the gate.

use std::fmt;
use std::sync::Arc;

use exeat_gate::{Caller, Inspected};
use exeat_inspect::locate;
use exeat_store::{Token, Whom};

use crate::{Category, Class, Denial, Error, Finding, Gate};

const ENTRANCE: &str = "library";

/// Everything that it does is decided under its agent's policy, and recorded. It lasts until it is ended,
/// revoked or expires, whether or not it is dropped. Clones are the same session.
#[derive(Clone)]
pub struct Session {
    gate: Gate,
    id: String,
    token: String,
}

impl Session {
    pub(crate) async fn of(gate: Gate, token: String) -> Result<Self, Denial> {
        let session = Self { gate, id: String::new(), token };
        let id = session.run(async |_, caller| Ok(caller.session.id().to_owned())).await?;
        Ok(Self { id, ..session })
    }

    /// As the record and `exeat session list` have it.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// A secret, for [`Gate::resume`]. An `exeat serve` with the same state folder or store takes it too.
    pub fn token(&self) -> &str {
        &self.token
    }

    /// As [`Inspector::scan`](crate::Inspector::scan), with the gate's own keys and canaries too.
    pub async fn scan(&self, text: &str, classes: &[Class]) -> Result<Vec<Finding>, Denial> {
        let Inspected { findings, .. } = self.inspect(text, classes, false).await?;
        Ok(locate(&findings, text.as_bytes()).unwrap_or_default())
    }

    /// The text with a placeholder for each thing that [`scan`](Self::scan) finds.
    pub async fn redact(&self, text: &str, classes: &[Class]) -> Result<String, Denial> {
        Ok(self.inspect(text, classes, true).await?.text)
    }

    /// The markdown with only what the agent may load and link to, and the links that this session has read.
    pub async fn sanitize(&self, markdown: &str) -> Result<String, Denial> {
        let markdown = markdown.to_owned();
        Ok(self.run(async move |core, caller| core.sanitize_text(&caller, markdown).await).await?.0)
    }

    /// Revokes it, with whatever it has under way.
    pub async fn end(self) -> Result<(), Error> {
        let id = self.id().to_owned();
        self.gate.as_operator(move |operator| operator.revoke(Whom::Session(&id)).map(drop)).await
    }

    async fn inspect(&self, text: &str, classes: &[Class], redacts: bool) -> Result<Inspected, Denial> {
        let (text, classes) = (text.to_owned(), classes.to_vec());
        self.run(async move |core, caller| core.inspect_text(&caller, text, classes, redacts).await).await
    }

    /// The token is looked up each time, as for a request: what it finds may have been lost with a shared store.
    pub(crate) async fn run<T, F>(
        &self,
        work: impl FnOnce(Arc<exeat_gate::Gate>, Caller) -> F + Send + 'static,
    ) -> Result<T, Denial>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, exeat_gate::Denial>> + Send + 'static,
    {
        let token = self.token.clone();
        let working = self.gate.run(async move |core| {
            let none = || exeat_gate::Denial::new(Category::Unauthenticated, "that is not a session token");
            let finding = async { core.authenticate(Token::find(&token).ok_or_else(none)?).await };
            let session = finding.await.map_err(|denial| core.refuse(ENTRANCE, None, None, denial))?;
            work(core, Caller { session, entrance: ENTRANCE }).await
        });
        working.await
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("id", &self.id()).finish_non_exhaustive()
    }
}
