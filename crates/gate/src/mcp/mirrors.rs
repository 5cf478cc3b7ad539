//! The headers in which a client repeats values of its message. A server refuses a request where the two differ.

use std::borrow::Cow;
use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderName, HeaderValue};

use super::MAX_MCP_MESSAGE;
use crate::content;
use crate::decide::Outbound;
use crate::json::{Tree, Value};

fn is_mirror(name: &HeaderName) -> bool {
    name == "mcp-name" || name.as_str().starts_with("mcp-param-")
}

fn in_wrapping(value: &HeaderValue) -> Option<&[u8]> {
    value.as_bytes().strip_prefix(b"=?base64?")?.strip_suffix(b"?=")
}

pub fn unwrapped(value: &HeaderValue) -> Option<Vec<u8>> {
    match in_wrapping(value) {
        Some(coded) => BASE64_STANDARD.decode(coded).ok(),
        None => Some(value.as_bytes().into()),
    }
}

/// Gives each the value that the redacted body has now. Redacting one by itself would cut into its base64,
/// and miss a value that only its name in the body gave away.
pub(crate) fn follow_redaction(before: &Outbound, after: &mut Outbound) -> Option<()> {
    let mut mirrors = before.headers.iter().filter(|(name, _)| is_mirror(name)).peekable();
    mirrors.peek()?;
    let limit = MAX_MCP_MESSAGE as u64;
    let body = |of: &Outbound| content::decoded(&of.headers, of.payload.bytes(limit)?, limit);
    let (old, new) = (body(before)?, body(after)?);
    let [old, new] = [&old, &new].map(|body| Tree::parse(str::from_utf8(body).ok()?));
    let (old, new) = (old?, new?);
    let changes = changes(old.root(), new.root());
    for (name, value) in mirrors {
        let sent = unwrapped(value).and_then(|sent| String::from_utf8(sent).ok());
        let Some(clean) = sent.and_then(|sent| changes.get(sent.as_str())) else { continue };
        let written = match in_wrapping(value) {
            Some(_) => format!("=?base64?{}?=", BASE64_STANDARD.encode(&**clean)),
            None => clean.to_string(),
        };
        after.headers.insert(name, written.try_into().unwrap_or(HeaderValue::from_static("")));
    }
    Some(())
}

/// Each string or number that has changed, and what it is now. No header repeats what is in an array.
fn changes<'t>(old: Value<'t>, new: Value<'t>) -> HashMap<Cow<'t, str>, Cow<'t, str>> {
    let (mut changes, mut pairs) = (HashMap::new(), vec![(old, new)]);
    while let Some((old, new)) = pairs.pop() {
        pairs.extend(old.members().zip(new.members()).map(|((_, old), (_, new))| (old, new)));
        if let Some(clean) = new.string().filter(|_| old.text() != new.text()) {
            changes.insert(old.string().unwrap_or(old.text().into()), clean);
        }
    }
    changes
}
