//! What the gate must stop, hide and record, through the built binary in a sealed network.

#![cfg(test)]
#![allow(clippy::disallowed_methods, reason = "the tests play the network on both sides of the gate")]

mod admin;
mod audit_show;
mod audit_verify;
mod budgets;
mod canaries;
mod content;
mod cookies;
mod credentials;
mod deploy;
mod dns;
mod echoes;
mod entrances;
mod evidence;
mod fetching;
mod full_disk;
mod holding;
mod identity;
mod keys;
mod learning;
mod limits;
mod links;
mod meter;
mod model;
mod network;
mod parent;
mod parts;
mod policy;
mod pushes;
mod record;
mod redaction;
mod redirects;
mod replicas;
mod retention;
mod rules;
mod screening;
mod sequence;
mod shadow;
mod signals;
mod strangers;
mod supplied_secrets;
mod support;
mod text_api;
mod tool_calls;
mod trace;
mod tunnels;
mod websocket;
