//! The libraries, as programs in each language use them.

#![cfg(test)]
#![cfg(target_os = "linux")]

mod node;
mod python;
mod rust;

const EXEAT: &str = env!("CARGO_BIN_EXE_exeat");
