//! The pipeline that every entrance feeds, and the only sockets that carry an agent's traffic.
//!
//! ```text
//! Intent --decide--> Cleared --inspect--> Decision --record--> Recorded --resolve--> Permit --send--> Reply
//! ```
//!
//! Each arrow can end in a [`Denial`], and each value can be made only by the step before it.

mod attempt;
mod aws;
mod binary;
mod budget;
mod cause;
mod check;
mod coding;
mod config;
mod content;
mod decide;
mod denial;
mod digests;
mod events;
mod evidence;
mod fairness;
mod fetch;
mod forward;
mod gate;
mod git;
mod given;
mod holds;
mod intent;
mod json;
mod keys;
mod leads;
mod links;
mod login;
mod mcp;
mod model;
mod operator;
mod own;
mod parent;
mod payload;
mod pem;
mod permit;
mod pipeline;
mod post;
mod push;
mod read_ahead;
mod ready;
mod record;
pub mod reserved;
mod resolve;
mod response;
mod runtime;
mod screen;
mod sequence;
mod sessions;
mod signals;
mod store;
mod stream;
mod text;
mod upkeep;
mod upstream;
mod watched;
mod websocket;
mod whereabouts;
mod wire;

pub use budget::composed_in_use;
pub use cause::Cause;
pub use check::{Allowed, Checker, Question, Verdict};
pub use config::{Config, ConfigError, LiveConfig};
pub use content::{CANARY_DELAY, parent_secret, scanner_for};
pub use decide::{MAX_HEADER_BYTES, MAX_HEADER_FIELDS};
pub use denial::{Category, Denial};
pub use evidence::evidence_body;
pub use fairness::{Room, Seat, Seats, Share, affordable_connections};
pub use fetch::{Fetch, Fetched, Lowered, Output};
pub use gate::Gate;
pub use given::site_of;
pub use holds::{Client, Judgement, NotJudged, note_caller, serving};
pub use intent::{Address, Caller, head_of};
pub use keys::{key_inputs, key_values};
pub use login::stand_in_for_login;
pub use mcp::{GuardedCall, GuardedResult, MAX_MCP_MESSAGE, McpLink, Relayed, ToolUse, WaitingCall};
pub use model::PromptChecker;
pub use operator::Operator;
pub use parent::Obstacle;
pub use payload::discard;
pub use pem::certificates_in;
pub use read_ahead::ReadAhead;
pub use record::Observer;
pub use response::Reply;
use runtime::without_stalling;
pub use screen::Screen;
pub use sequence::Mark;
pub use sessions::{DEFAULT_TTL, LiveSession, NewSession};
pub use signals::send_test_alerts;
pub use store::open_store;
pub use text::Inspected;
pub use wire::Wire;

/// What a streamed body fails with.
pub type BodyError = Box<dyn std::error::Error + Send + Sync>;
