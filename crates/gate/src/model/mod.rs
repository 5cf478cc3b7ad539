//! Traffic with a model provider: prompts on the way out, and answers on the way back.
//!
//! ```text
//! prompt  --history-->  new parts  --editor-->  placeholders  --vault-->  restore  <--  answer
//! ```

mod answer;
mod check;
mod editor;
mod history;
pub(crate) mod hosted;
mod known;
mod media;
mod places;
mod prompt;
mod restore;
mod shape;
mod vault;

pub(crate) use answer::{Answer, rewritten};
pub use check::PromptChecker;
pub(crate) use prompt::inspect;
pub(crate) use restore::Syntax;
pub(crate) use vault::Vault;
