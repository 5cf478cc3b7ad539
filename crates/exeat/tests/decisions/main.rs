//! What the built binary decides and prints, with a made-up home and no sockets.

#![cfg(test)]

mod addresses;
mod case_files;
mod check;
mod commands;
mod completions;
mod conformance;
mod content;
mod file_forms;
mod fixes;
mod fuzz;
mod home;
mod limits;
mod policy_errors;
mod policy_places;
mod provider_tools;
mod redact;
mod rules;
mod sanitize;
mod scan;
mod sequence;
