//! Named limits for the fetch broker, and the operator's own detector.

use std::time::Duration;

use http::Method;
use serde::Deserialize;

use crate::Target;

#[derive(Clone, Debug)]
pub struct Purpose {
    pub name: String,
    /// Without one, the open web and no key.
    pub integration: Option<String>,
    pub methods: Vec<Method>,
    pub limits: FetchLimits,
    /// Such as `text/*`, in lower case. `None` allows all.
    pub types: Option<Vec<String>>,
    /// Without it, the detector's own.
    pub on_detector_failure: Option<OnFailure>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FetchLimits {
    pub max_redirects: usize,
    pub max_response: u64,
    pub connect_timeout: Duration,
    pub idle_timeout: Duration,
    pub timeout: Duration,
}

impl Purpose {
    pub const DEFAULT: &str = "default";

    pub(crate) fn named(name: &str) -> Self {
        Self {
            name: name.into(),
            integration: None,
            methods: vec![Method::GET, Method::HEAD],
            limits: FetchLimits {
                max_redirects: 10,
                max_response: 32 << 20,
                connect_timeout: Duration::from_secs(10),
                idle_timeout: Duration::from_secs(30),
                timeout: Duration::from_mins(1),
            },
            types: None,
            on_detector_failure: None,
        }
    }

    /// `media` is in lower case, and has no parameters.
    pub fn takes(&self, media: &str) -> bool {
        let matches = |pattern: &String| match pattern.strip_suffix('*') {
            Some(start) => start == "*/" || media.starts_with(start),
            None => pattern == media,
        };
        self.types.as_ref().is_none_or(|types| types.iter().any(matches))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum OnInjection {
    #[default]
    Label,
    Block,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum OnFailure {
    #[default]
    Deny,
    Pass,
}

#[derive(Debug)]
pub struct Detector {
    pub url: OperatorUrl,
    pub timeout: Duration,
    pub on_failure: OnFailure,
}

/// Reached with none of an agent's checks, so only the policy file can make one.
#[derive(Clone, Debug)]
pub struct OperatorUrl(pub(crate) Target);

impl OperatorUrl {
    pub fn target(&self) -> &Target {
        &self.0
    }
}

impl Detector {
    /// The rule that its findings have.
    pub const NAME: &str = "detector";
}
