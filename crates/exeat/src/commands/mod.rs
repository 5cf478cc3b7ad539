//! One module a subcommand.

pub mod alerts;
pub mod audit;
pub mod canary;
mod cases;
pub mod catalog;
pub mod check;
pub mod completions;
pub mod console;
pub mod fetch;
pub mod hold;
pub mod init;
pub mod learn;
pub mod mcp;
pub mod redact;
mod request;
pub mod run;
pub mod sanitize;
pub mod scan;
pub mod serve;
pub mod session;
pub mod tools;

/// How a command that ran to its end came out. An `Err` is bad usage or a bad policy.
pub enum Status {
    Good,
    Bad,
}

impl Status {
    pub fn of(is_good: bool) -> Self {
        if is_good { Self::Good } else { Self::Bad }
    }
}
