//! Whether a GraphQL request can only read. Anything unusual counts as a write.

use apollo_parser::Parser;
use apollo_parser::cst::Definition;
use bytes::Bytes;
use http::Method;
use http::header::CONTENT_ENCODING;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::headers::media_type;
use super::key_names::parameters;
use crate::intent::Intent;

const MAX_BYTES: u64 = 1 << 20;
const MAX_TOKENS: usize = 100_000;
const MAX_DEPTH: usize = 100;

/// Refuses a member given twice, and those by which a server runs a stored document instead.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Envelope {
    query: String,
    #[serde(default, rename = "variables")]
    _variables: IgnoredAny,
    #[serde(default, rename = "operationName")]
    _operation_name: IgnoredAny,
    extensions: Option<serde_json::Map<String, serde_json::Value>>,
}

impl Envelope {
    fn only_queries(&self) -> bool {
        let names_stored_document =
            |name: &String| ["persist", "document"].iter().any(|word| name.to_lowercase().contains(word));
        !self.extensions.iter().flat_map(|members| members.keys()).any(names_stored_document)
            && is_query_document(&self.query)
    }
}

pub fn only_queries(intent: &Intent) -> bool {
    let headers = &intent.head.headers;
    match intent.head.method {
        Method::GET | Method::HEAD if intent.payload.is_empty() => {
            parameters(intent.target.query().unwrap_or_default().as_bytes()).all(|(name, value)| match &*name
            {
                "query" => is_query_document(&value),
                other => matches!(other, "variables" | "operationName"),
            })
        }
        // Some servers prefer a `query` in the URL to the body's, and read a form if told that it is one.
        Method::POST if intent.target.query().is_none() && !headers.contains_key(CONTENT_ENCODING) => {
            // `curl -d` calls JSON a form, which is harmless if read as one it has no second field.
            let is_json = match media_type(headers).as_deref() {
                Some("application/json") => true,
                Some("application/x-www-form-urlencoded") => false,
                _ => return false,
            };
            let is_query = |body: Bytes| {
                body.trim_ascii_start().starts_with(b"{")
                    && (is_json || memchr::memchr2(b'&', b';', &body).is_none())
                    && serde_json::from_slice(&body).is_ok_and(|envelope: Envelope| envelope.only_queries())
            };
            intent.payload.is_pending() || intent.payload.bytes(MAX_BYTES).is_some_and(is_query)
        }
        _ => false,
    }
}

fn is_query_document(text: &str) -> bool {
    let tree = Parser::new(text).token_limit(MAX_TOKENS).recursion_limit(MAX_DEPTH).parse();
    tree.errors().next().is_none()
        && tree.document().definitions().all(|definition| match definition {
            Definition::OperationDefinition(operation) => {
                operation.operation_type().is_none_or(|kind| kind.query_token().is_some())
            }
            Definition::FragmentDefinition(_) => true,
            _ => false,
        })
}
