//! What an operator allows, as plain values: hosts, addresses, URLs, the catalog and the policy file.
//! Nothing here does I/O.

pub mod address;
mod budget;
pub mod catalog;
mod content;
mod credential;
mod embeds;
mod evidence;
mod file;
mod host;
mod host_pattern;
mod hosted;
mod integration;
mod names;
mod operation;
mod parent;
mod path;
mod policy;
mod purpose;
mod rendering;
mod repositories;
mod rule;
mod sequence;
mod signals;
mod slot;
mod store;
mod subset;
mod target;

pub use budget::{Allowance, Budgets, Rate};
pub use content::{Action, Handling, Inspect, Place, ValueSource};
pub use credential::{Aws, ClientCertificate, GitHubApp, Input, Issuer, KeyCommand, OAuth, Recipe, TENANT};
pub use embeds::{Drawn, Embeds};
pub use evidence::{Evidence, EvidenceKeys, Retention, is_private_key};
pub use exeat_inspect::PLACEHOLDER_MARK;
pub use file::{PolicyError, parse_duration, parse_method, parse_name, parse_size};
pub use host::Host;
pub use host_pattern::HostPattern;
pub use hosted::Hosted;
pub use integration::{
    Api, BatchForm, Endpoint, Integration, KeySource, Login, Metering, OwnToken, Secret, Upload, UrlSource,
};
pub use names::{Name, Names};
pub use operation::{Operation, PathPattern};
pub use parent::{ParentProxy, Resolves, Way};
pub use path::Readings;
pub use policy::{Agent, Binding, Limits, Network, Policy, Reads};
pub use purpose::{Detector, FetchLimits, OnFailure, OnInjection, OperatorUrl, Purpose};
pub use rendering::{SanitizeAnswers, UrlPrefix};
pub use repositories::{Repositories, Repository, RepositoryPattern};
pub use rule::{Act, Facts, Fit, GraphqlKind, Matcher, Request, Rule, RuleAction, Trial, quoted};
pub use sequence::{Sharing, WhenSuspect};
pub use signals::{AlertFormat, AlertKind, Receiver, Signals, Webhook};
pub use slot::{KeyField, Slot};
pub use store::SharedStore;
pub use target::{Origin, Scheme, Target, UrlError};
