//! Every detector through every wrapping, wherever the input is cut; and the limits.

#![cfg(test)]

#[path = "../credentials/examples.rs"]
#[allow(dead_code, reason = "only the examples are used here")]
mod credentials;
#[path = "../common/example.rs"]
#[allow(dead_code, reason = "a wrapped value has no place to check")]
mod example;
#[path = "../internal/examples.rs"]
#[allow(dead_code, reason = "only the examples are used here")]
mod internal;
#[path = "../pii/examples.rs"]
#[allow(dead_code, reason = "only the examples are used here")]
mod pii;
#[path = "../tokens/examples.rs"]
mod tokens;

mod as_written;
mod cuts;
mod fuzz;
mod hosts;
mod limits;
mod prints;
mod registered;
mod stacks;
mod support;
mod wrap;
