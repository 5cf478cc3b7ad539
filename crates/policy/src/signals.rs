//! Whom the gate tells of what it has seen: the `alerts` and `events` sections.

use std::time::Duration;

use http::HeaderName;
use serde::{Deserialize, Serialize};

use crate::{OperatorUrl, Rate, Secret, UrlError, ValueSource};

#[derive(Debug, Default)]
pub struct Signals {
    pub webhooks: Vec<Webhook>,
    pub otlp: Option<Receiver>,
    pub to_stdout: bool,
}

/// A server of the operator's. Its URL may be a secret.
#[derive(Debug)]
pub struct Receiver {
    pub(crate) url: ValueSource,
    pub headers: Vec<(HeaderName, ValueSource)>,
}

#[derive(Debug)]
pub struct Webhook {
    pub receiver: Receiver,
    pub format: AlertFormat,
    pub signing_key: Option<ValueSource>,
    /// How many in how long make a page. A kind that is not here is off.
    pub thresholds: Vec<(AlertKind, Rate)>,
    /// The least time between two pages of one group.
    pub repeat: Duration,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum AlertFormat {
    #[default]
    Json,
    Slack,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AlertKind {
    Canary,
    Hold,
    Metadata,
    PrivateAddress,
    Redirect,
    ParseFailure,
    DirectEgress,
    Budget,
}

impl AlertKind {
    /// A group keeps the time of each sighting until it has this many.
    pub const MAX_THRESHOLD: usize = 1000;

    /// Each with its name, and how many in ten minutes make a page unless the policy says otherwise.
    pub(crate) const ALL: [(Self, &str, u64); 8] = [
        (Self::Canary, "canary", 1),
        (Self::Hold, "hold", 1),
        (Self::Metadata, "metadata", 3),
        (Self::PrivateAddress, "private_address", 5),
        (Self::Redirect, "redirect", 5),
        (Self::ParseFailure, "parse_failure", 10),
        (Self::DirectEgress, "direct_egress", 10),
        (Self::Budget, "budget", 3),
    ];
}

impl Receiver {
    /// `read` gives the value that a source holds.
    pub fn url(&self, read: impl Fn(&ValueSource) -> Result<String, String>) -> Result<OperatorUrl, String> {
        read(&self.url)?.parse().map(OperatorUrl).map_err(|error: UrlError| error.to_string())
    }
}

impl Webhook {
    pub fn threshold(&self, kind: AlertKind) -> Option<Rate> {
        self.thresholds.iter().find(|(each, _)| *each == kind).map(|&(_, rate)| rate)
    }
}

impl Signals {
    /// The variables and files that hold its URLs, headers and keys.
    pub fn outside_sources(&self) -> impl Iterator<Item = &ValueSource> {
        let receivers = self.webhooks.iter().map(|webhook| &webhook.receiver).chain(&self.otlp);
        let of_receivers =
            receivers.flat_map(|each| each.headers.iter().map(|(_, value)| value).chain([&each.url]));
        let keys = self.webhooks.iter().flat_map(|webhook| &webhook.signing_key);
        of_receivers.chain(keys).filter(|source| !matches!(source, ValueSource::Value(Secret(_))))
    }

    /// The parts of the webhooks' URLs that look drawn at random. Whoever has those can post a false page.
    pub fn keys_in_urls(&self, read: impl Fn(&ValueSource) -> Result<String, String>) -> Vec<String> {
        let is_drawn = |part: &&str| {
            let has = |class: fn(&u8) -> bool| part.as_bytes().iter().any(class);
            part.len() >= 20
                && (has(u8::is_ascii_digit) || has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase))
        };
        let mut keys = Vec::new();
        for url in self.webhooks.iter().filter_map(|webhook| webhook.receiver.url(&read).ok()) {
            let parts = url.target().path_and_query().as_str().split(['/', '?', '&', '=']);
            keys.extend(parts.filter(is_drawn).map(String::from));
        }
        keys
    }
}
