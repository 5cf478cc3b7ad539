//! What a prompt holds, and what the gate would do about it.

use std::borrow::Cow;
use std::fmt;
use std::sync::OnceLock;

use exeat_audit::Found;
use serde::Serialize;

use crate::{Action, Error, Inspector, Links};

/// What a gate would do with a prompt on its way to a model provider. It never holds a value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Classification {
    /// `Allow`, `Redact` or `Block`, or `Hold` where a policy says so.
    pub action: Action,
    /// The gravest first.
    pub reasons: Vec<Reason>,
}

/// The findings of one rule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Reason {
    /// As [`Class::as_str`](crate::Class::as_str) has it.
    pub class: Cow<'static, str>,
    /// Such as `github-token`.
    pub rule: Cow<'static, str>,
    /// `label`, which stops nothing, or `redact`, `hold` or `block`.
    pub action: Cow<'static, str>,
    /// How many there are.
    pub count: u64,
}

impl From<Found> for Reason {
    fn from(Found { class, rule, action, count, .. }: Found) -> Self {
        Self { class, rule, action, count }
    }
}

impl Classification {
    /// Whether it may be sent as it is.
    pub fn is_allowed(&self) -> bool {
        self.action == Action::Allow
    }

    /// The reasons for which it may not be.
    pub fn objections(&self) -> impl Iterator<Item = &Reason> {
        self.reasons.iter().filter(|reason| reason.action != Action::Label.as_str())
    }
}

impl fmt::Display for Classification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let held: Vec<_> =
            self.objections().map(|reason| format!("{} ({})", reason.class, reason.rule)).collect();
        match self.is_allowed() {
            true => f.write_str("the prompt may be sent as it is"),
            false => write!(f, "the prompt may not be sent as it is, since it holds: {}", held.join(", ")),
        }
    }
}

impl Inspector {
    /// Takes the messages of any provider's API, or a whole request.
    ///
    /// ```
    /// use exeat::{Action, Inspector};
    /// use serde_json::json;
    ///
    /// let messages = json!([{"role": "user", "content": "Why is db.prod.internal:5432 down?"}]);
    /// let found = Inspector::built_in().classify_messages(&messages)?;
    /// assert_eq!((found.action, &*found.reasons[0].class), (Action::Redact, "internal"));
    /// # Ok::<(), exeat::Error>(())
    /// ```
    pub fn classify_messages(&self, messages: &(impl Serialize + ?Sized)) -> Result<Classification, Error> {
        let unfit = || Error::Messages("the messages cannot be written as JSON".into());
        self.classify_json(crate::json::of(messages).ok_or_else(unfit)?.into())
    }

    /// The same for messages that are JSON already.
    pub fn classify_json(&self, mut json: Vec<u8>) -> Result<Classification, Error> {
        static BUILT_IN: OnceLock<Inspector> = OnceLock::new();
        let Some(prompts) = &self.prompts else {
            return match BUILT_IN.get() {
                Some(built_in) => built_in.classify_json(json),
                None => {
                    let made = Self::allowing(&[], Links::Any)?;
                    BUILT_IN.get_or_init(|| made).classify_json(json)
                }
            };
        };
        if !json.trim_ascii_start().starts_with(b"{") {
            json.splice(..0, *br#"{"messages":"#);
            json.push(b'}');
        }
        let (action, found) = prompts.check(json.into()).map_err(|denial| Error::Messages(denial.reason))?;
        let action = if action == Action::Label { Action::Allow } else { action };
        Ok(Classification { action, reasons: found.into_iter().map(Reason::from).collect() })
    }
}
