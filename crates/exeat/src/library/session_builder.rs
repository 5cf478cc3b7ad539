//! Who a session is for.

use std::time::Duration;

use exeat_gate::NewSession;

use crate::{Error, Gate, Session};

/// What the program knows about a session, and the model cannot change.
///
/// ```
/// # let state = tempfile::tempdir()?;
/// # let gate = exeat::Gate::open(exeat::Policy::parse("agents: {support: {}}")?, &state)?;
/// # tokio::runtime::Runtime::new()?.block_on(async {
/// let session = gate.session().agent("support").tenant("acme").claim("customer", "cus_1").open().await?;
/// # Ok::<(), Box<dyn std::error::Error>>(()) })?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub struct SessionBuilder {
    gate: Gate,
    wanted: NewSession,
}

impl SessionBuilder {
    pub(crate) fn at(gate: Gate) -> Self {
        Self { gate, wanted: NewSession::default() }
    }

    /// Needed if the policy has several.
    pub fn agent(mut self, name: impl Into<String>) -> Self {
        self.wanted.agent = Some(name.into());
        self
    }

    /// Only these of the agent's integrations, each as `NAME` or `NAME:read`.
    pub fn integrations(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.wanted.integrations = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// For the record, and for credentials that differ by tenant.
    pub fn tenant(mut self, tenant: impl Into<String>) -> Self {
        self.wanted.tenant = Some(tenant.into());
        self
    }

    /// The person for whom the agent acts.
    pub fn actor(mut self, actor: impl Into<String>) -> Self {
        self.wanted.actor = Some(actor.into());
        self
    }

    /// A tag for the record.
    pub fn workflow(mut self, workflow: impl Into<String>) -> Self {
        self.wanted.workflow = Some(workflow.into());
        self
    }

    /// A rule reads it as `session.NAME`.
    pub fn claim(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.wanted.claims.insert(name.into(), value.into());
        self
    }

    /// How long it lasts: a day by default, and up to a year.
    pub fn ttl(mut self, ttl: Duration) -> Self {
        self.wanted.ttl = Some(format!("{}ms", ttl.as_millis()));
        self
    }

    /// Starts it, on the record.
    pub async fn open(self) -> Result<Session, Error> {
        let Self { gate, wanted } = self;
        let (grant, ttl) = wanted.check(&gate.0.core.config().policy).map_err(Error::Setup)?;
        let (_, token) = gate.as_operator(move |operator| operator.start_session(grant, ttl)).await?;
        Session::of(gate, token).await.map_err(|denial| Error::setup(denial.reason()))
    }
}
