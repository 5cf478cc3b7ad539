//! Bytes in, findings out: what must not leave, in whatever it is wrapped. Nothing here opens anything.
//!
//! ```text
//! stream  windows of a layer, and the containers in it  --unpack-->  stream
//! job     the limits, and the way down                  --unwrap-->  stream
//! sweep   one pass for triggers, then the detectors
//! ```

mod blocks;
mod bytes;
mod descent;
mod detect;
mod escaped;
mod finding;
mod generations;
mod host;
mod islands;
mod job;
mod located;
mod overlap;
mod prints;
mod quotes;
mod randomness;
mod redact;
mod registered;
mod scanner;
mod screen;
mod shadowed;
mod stream;
mod sweep;
mod text;
mod trigger;
mod unpack;
mod unwrap;

pub use finding::{Class, Evidence, Finding, Fingerprint, Rule, Unreadable};
pub use generations::Generations;
pub use job::{UNREADABLE, unreadable};
pub use located::{Located, locate};
pub use prints::{Full, Learner, Prints, REFUSAL};
pub use quotes::{ends_in_string, string_end};
pub use redact::{Cut, Redactor, masked, redact};
pub use registered::{
    CANARY as REGISTERED_CANARY, GUARDED_WORD, Registered, SECRET as REGISTERED_SECRET, base64_core, is_wordy,
};
pub use scanner::{Options, Pattern, Scanner, Settings, Want};
pub use screen::{Screening, screen};
pub use shadowed::Shadowed;
pub use text::TextScanner;
pub use unpack::{Decoder, Format, decoder};

/// Placeholders and session tokens hold this word, and no real key does.
pub const PLACEHOLDER_MARK: &str = "exeat";
