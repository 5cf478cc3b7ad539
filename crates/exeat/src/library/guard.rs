//! Tools that are not HTTP.

use exeat_gate::ToolUse;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Action, Category, Denial, Session};

/// A tool's result that the model may see.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Guarded<T> {
    /// As the tool gave it.
    pub result: T,
    /// To be put before it, if it seems to hold instructions or could not be checked.
    pub warning: Option<&'static str>,
}

impl Session {
    /// Runs the tool only if its arguments are allowed, and screens its result.
    ///
    /// Both are checked as JSON, with bytes in base64. A tool that can fail returns `Result<T, String>`,
    /// so that its error is screened too. Redacted arguments are read back from that JSON, and a field
    /// that serde skips then has its default.
    ///
    /// ```
    /// # let state = tempfile::tempdir()?;
    /// use exeat::{Category, Gate, Policy};
    /// use serde_json::{Value, json};
    ///
    /// let policy = Policy::parse("
    ///     agents: {support: {integrations: [database]}}
    ///     integrations:
    ///       database:
    ///         tools: [read_order]
    ///         rules: [{match: tool read_order, require: args.customer == session.customer}]
    /// ")?;
    /// let gate = Gate::open(policy, &state)?;
    /// # tokio::runtime::Runtime::new()?.block_on(async {
    /// let session = gate.session().claim("customer", "cus_1").open().await?;
    /// let read_order = async |_: Value| "one kettle";
    ///
    /// let own = session.guard("read_order", json!({"customer": "cus_1"}), read_order).await?;
    /// assert_eq!(own.result, "one kettle");
    /// let anothers = session.guard("read_order", json!({"customer": "cus_2"}), read_order).await;
    /// assert_eq!(anothers.unwrap_err().category(), Category::NotAuthorized);
    /// # Ok::<(), Box<dyn std::error::Error>>(()) })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub async fn guard<A, F>(
        &self,
        tool: &str,
        args: A,
        run: impl FnOnce(A) -> F,
    ) -> Result<Guarded<F::Output>, Denial>
    where
        A: Serialize + DeserializeOwned,
        F: Future<Output: Serialize>,
    {
        let result = run(self.guard_call(tool, args).await?).await;
        self.guard_result(tool, result).await
    }

    /// The first half of [`guard`](Self::guard). Call the tool with what this returns, which may be redacted.
    pub async fn guard_call<A: Serialize + DeserializeOwned>(
        &self,
        tool: &str,
        args: A,
    ) -> Result<A, Denial> {
        let (tool, json) = (tool.to_owned(), as_json(&args)?);
        let deciding = self.run(async move |core, caller| {
            core.guard_call(&caller, ToolUse { tool: &tool, workflow: None }, &json).await
        });
        match deciding.await? {
            call if call.action == Action::Redact => serde_json::from_str(&call.args).map_err(|_| {
                Denial::new(
                    Category::ContentBlocked,
                    "the tool cannot take the arguments once they are redacted",
                )
            }),
            _ => Ok(args),
        }
    }

    /// The second half, before the model sees the result.
    pub async fn guard_result<T: Serialize>(&self, tool: &str, result: T) -> Result<Guarded<T>, Denial> {
        let (tool, json) = (tool.to_owned(), as_json(&result)?);
        let screening = self.run(async move |core, caller| {
            core.guard_result(&caller, ToolUse { tool: &tool, workflow: None }, &json).await
        });
        Ok(Guarded { warning: screening.await?.warning, result })
    }
}

fn as_json(value: &impl Serialize) -> Result<String, Denial> {
    let why = "the arguments or the result cannot be written as JSON";
    crate::json::of(value).ok_or_else(|| Denial::new(Category::InvalidRequest, why))
}
