//! The Model Context Protocol: what a client and a server say to each other, message by message.
//!
//! A [`peer::Peer`] judges messages. `link` and `http` carry them, and see that each request gets one answer.

mod definitions;
mod guard;
mod held;
mod http;
mod json;
mod ledger;
mod link;
mod memory;
mod message;
mod mirrors;
mod peer;
mod replies;
mod results;
mod stream;
mod tokens;

pub use guard::{GuardedCall, GuardedResult, ToolUse};
pub(crate) use held::per_call_values;
pub(crate) use http::{confirm_read, server_at};
pub use link::{McpLink, Relayed, WaitingCall};
pub(crate) use memory::Memory;
pub(crate) use message::each_call;
pub(crate) use mirrors::follow_redaction;
pub(crate) use peer::Call;

pub const MAX_MCP_MESSAGE: usize = crate::events::MAX_DATA;
