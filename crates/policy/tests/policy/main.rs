//! The policy crate against IANA's tables, its own catalog, and generated input.

#![cfg(test)]

mod catalog;
mod iana;
mod prefixes;
mod properties;
mod schema;
mod shared;
