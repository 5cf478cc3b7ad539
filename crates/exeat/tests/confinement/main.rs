//! Each way out of `exeat run` is shut, and the same attempt succeeds with no sandbox.

#![cfg(test)]
#![cfg(target_os = "linux")]
#![allow(clippy::disallowed_methods, reason = "the tests play the world outside the sandbox")]

mod agent_settings;
mod api;
mod authority;
mod environment;
mod git;
mod mounts;
mod network;
mod processes;
mod refusal;
mod secret_files;
mod services;
mod sockets;
mod support;
mod writes;
