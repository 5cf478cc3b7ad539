//! `exeat run` as its users meet it: real coding agents, their logins, and a shell that notices nothing.

#![cfg(test)]
#![cfg(target_os = "linux")]

mod agents;
mod bindings;
mod job_control;
mod logins;
mod models;
mod process;
mod provider;
mod pty;
mod recipes;
mod servers;
mod summary;
mod support;
mod terminal;
#[path = "../models/wire/mod.rs"]
mod wire;
