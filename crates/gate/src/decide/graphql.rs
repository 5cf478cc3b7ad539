//! A GraphQL request, and whether it can only read. Anything unusual counts as a write.

use apollo_parser::Parser;
use apollo_parser::cst::{Alias, CstNode, Definition, Document, OperationDefinition};
use bytes::Bytes;
use exeat_policy::GraphqlKind;
use http::Method;
use http::header::CONTENT_ENCODING;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::body_fields::is_one_form_field;
use super::headers::media_type;
use super::key_names::parameters;
use crate::intent::Intent;

const MAX_BYTES: u64 = 1 << 20;
const MAX_TOKENS: usize = 100_000;
const MAX_DEPTH: usize = 100;

/// Refuses a member given twice, and those by which a server runs a stored document instead.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Envelope {
    pub query: String,
    pub variables: Option<serde_json::Value>,
    #[serde(default, rename = "operationName")]
    _operation_name: IgnoredAny,
    extensions: Option<serde_json::Map<String, serde_json::Value>>,
}

impl Envelope {
    pub fn of(value: serde_json::Value) -> Result<Self, &'static str> {
        let envelope = value.is_object().then(|| serde_json::from_value::<Self>(value).ok()).flatten();
        // Some servers read variables from JSON in a string.
        let is_plain =
            |it: &Self| !it.is_stored() && it.variables.as_ref().is_none_or(|given| given.is_object());
        envelope
            .filter(is_plain)
            .ok_or("it needs a `query` and an object of `variables`, and may name no stored document")
    }

    fn is_stored(&self) -> bool {
        let names_stored_document =
            |name: &String| ["persist", "document"].iter().any(|word| name.to_lowercase().contains(word));
        self.extensions.iter().flat_map(|members| members.keys()).any(names_stored_document)
    }

    fn only_queries(&self) -> bool {
        !self.is_stored() && is_query_document(&self.query)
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
            let is_json = match media_type(headers).as_deref() {
                Some("application/json") => true,
                Some("application/x-www-form-urlencoded") => false,
                _ => return false,
            };
            let is_query = |body: Bytes| {
                body.trim_ascii_start().starts_with(b"{")
                    && (is_json || is_one_form_field(&body))
                    && serde_json::from_slice(&body).is_ok_and(|envelope: Envelope| envelope.only_queries())
            };
            intent.payload.is_pending() || intent.payload.bytes(MAX_BYTES).is_some_and(is_query)
        }
        _ => false,
    }
}

/// The names that a POST gives to the fields of its answer.
pub(crate) fn aliases(intent: &Intent) -> Option<Vec<String>> {
    let envelope: Envelope = serde_json::from_slice(&intent.payload.bytes(MAX_BYTES)?).ok()?;
    let aliases = document(&envelope.query)?.syntax().descendants().filter_map(Alias::cast);
    aliases.map(|alias| Some(alias.name()?.text().to_string())).collect()
}

pub fn document(text: &str) -> Option<Document> {
    let tree = Parser::new(text).token_limit(MAX_TOKENS).recursion_limit(MAX_DEPTH).parse();
    tree.errors().next().is_none().then(|| tree.document())
}

pub fn kind(operation: &OperationDefinition) -> GraphqlKind {
    match operation.operation_type() {
        Some(kind) if kind.subscription_token().is_some() => GraphqlKind::Subscription,
        Some(kind) if kind.query_token().is_none() => GraphqlKind::Mutation,
        _ => GraphqlKind::Query,
    }
}

fn is_query_document(text: &str) -> bool {
    document(text).is_some_and(|document| {
        document.definitions().all(|definition| match definition {
            Definition::OperationDefinition(operation) => kind(&operation) == GraphqlKind::Query,
            Definition::FragmentDefinition(_) => true,
            _ => false,
        })
    })
}
