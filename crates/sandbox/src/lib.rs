//! Runs a program in Linux namespaces from which nothing leads out but the sockets that its parent holds.
//!
//! ```text
//! parent ── helper ── init (process 1) ── the program
//! ```
//!
//! The helper is this same binary started afresh, so that nothing inside was ever in one address space
//! with a key. It makes the namespaces and waits. Init builds the view, gives up every privilege, and
//! then takes the parent's orders. When the parent goes, init ends, and the kernel kills the rest.

#![cfg(target_os = "linux")]

mod channel;
mod confine;
mod handle;
mod init;
mod input;
mod mounts;
mod network;
mod plan;
mod refusals;
mod sys;
mod terminal;

pub use handle::{Pipes, Sandbox, SocketKind};
pub use init::run_if_helper;
pub use network::OWN_ADDRESS;
pub use plan::{Access, Event, Failure, Mount, Order, Plan, Protections};
pub use refusals::{Refusal, Refusals};
pub use terminal::{Terminal, die_of};
