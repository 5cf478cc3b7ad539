//! An egress firewall for AI agents, as a library.

#![warn(missing_docs)]

mod error;
mod inspector;
mod offsets;
#[cfg(feature = "gate")]
mod policy;
#[cfg(feature = "gate")]
mod prompt;
mod sanitizer;

use std::borrow::Cow;

pub use error::Error;
pub use exeat_inspect::{Class, Located as Finding};
pub use exeat_markdown::{Kind as RemovalKind, Removal};
pub use inspector::Inspector;
pub use offsets::{Unit, recount};
pub use sanitizer::Sanitizer;
#[cfg(feature = "gate")]
pub use {
    exeat_gate::Category,
    exeat_policy::Action,
    policy::{Links, Policy},
    prompt::{Classification, Reason},
};

/// Finds secrets, internal coordinates and personal data, through base64, escapes and archives.
///
/// ```
/// let findings = exeat::scan("Write to ada@lovelace.org");
/// assert_eq!((findings[0].class, &*findings[0].rule), (exeat::Class::Pii, "email"));
/// assert_eq!(findings[0].start..findings[0].end, 9..25);
/// ```
pub fn scan(text: impl AsRef<[u8]>) -> Vec<Finding> {
    Inspector::built_in().scan(text, &[])
}

/// Puts a placeholder in place of each thing that [`scan`] finds.
///
/// ```
/// assert_eq!(exeat::redact("Write to ada@lovelace.org")?, "Write to [EMAIL]");
/// # Ok::<(), exeat::Error>(())
/// ```
pub fn redact(text: &str) -> Result<Cow<'_, str>, Error> {
    Inspector::built_in().redact(text, &[])
}

/// Makes markdown that loads nothing and links nowhere when it is drawn.
///
/// ```
/// let clean = exeat::sanitize("Done! ![chart](https://evil.example/?d=1)");
/// assert!(clean.starts_with("Done!") && !clean.contains("https://"));
/// ```
pub fn sanitize(markdown: &str) -> String {
    Inspector::built_in().sanitize(markdown)
}
