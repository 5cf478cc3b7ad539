//! The operator's rules: which acts an integration takes, with which arguments.

mod condition;
mod fields;
mod matcher;
mod references;
mod schema;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use condition::Condition;
use fields::{Field, Root};
pub use matcher::{Act, Fit, GraphqlKind, Matcher, Request};
pub(crate) use references::Known;
pub(crate) use schema::Schema;
use serde::Deserialize;
use serde_json::Value;

use crate::{PathPattern, Rate, Readings};

#[derive(Debug)]
pub struct Rule {
    /// Its own, or what it matches. No other rule of the integration has it.
    pub name: String,
    pub matchers: Vec<Matcher>,
    pub(crate) when: Option<Condition>,
    pub(crate) schema: Option<Schema>,
    pub(crate) require: Option<Condition>,
    pub action: RuleAction,
    pub wait: Duration,
    pub rate: Option<Rate>,
}

/// A rule in shadow, and where it would stand.
#[derive(Debug)]
pub struct Trial {
    pub rule: Rule,
    pub(crate) among: Arc<[Rule]>,
    pub(crate) position: usize,
}

impl Trial {
    /// The integration's rules if this one were live.
    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.among.iter().take(self.position).chain([&self.rule]).chain(self.among.iter().skip(self.position))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum RuleAction {
    #[default]
    Allow,
    Hold,
    Deny,
}

/// What a rule is asked about.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    /// `None` for a request without a body.
    pub args: Option<&'a Value>,
    /// The arguments come from a form, in which every value is a string.
    pub is_form: bool,
    /// In a form or a query, `True` and `False` are booleans too.
    pub takes_capitalised_booleans: bool,
    pub query: &'a Value,
    pub path: &'a BTreeMap<String, String>,
    pub claims: &'a BTreeMap<String, String>,
    pub marks: &'a [&'a str],
}

impl Rule {
    pub fn has_conditions(&self) -> bool {
        self.schema.is_some() || self.when.is_some() || self.require.is_some()
    }

    /// Whether it denies whatever earlier rules leave, and so is about no act in particular.
    pub fn closes_the_rest(&self) -> bool {
        self.action == RuleAction::Deny
            && self.when.is_none()
            && self.matchers.iter().all(Matcher::takes_the_rest)
    }

    /// Those that count for an act of this kind.
    pub fn matchers_for<'r>(&'r self, act: &Act) -> impl Iterator<Item = &'r Matcher> {
        self.matchers.iter().filter(move |matcher| match (matcher, act) {
            // A rule for requests can close a WebSocket, but what it checks would not hold of the messages.
            (Matcher::Http(_), Act::WebSocket) => self.action == RuleAction::Deny,
            // Leaving an MCP server's path open allows none of its tools.
            (Matcher::Http(_), Act::Tool(_)) => false,
            _ => true,
        })
    }

    pub fn reads_args(&self) -> bool {
        self.schema.is_some() || self.fields().any(|field| field.root == Root::Args)
    }

    pub fn reads_query(&self) -> bool {
        self.fields().any(|field| field.root == Root::Query)
    }

    fn fields(&self) -> impl Iterator<Item = &Field> + Clone {
        self.when.iter().chain(&self.require).flat_map(Condition::fields)
    }

    /// Whether the rule decides an act that it matches. An error ends the sentence "the rule …", and
    /// quotes no value.
    pub fn applies(&self, facts: &Facts<'_>) -> Result<bool, String> {
        let mut args = facts.args.map_or_else(|| Cow::Owned(serde_json::Map::new().into()), Cow::Borrowed);
        fields::check(self.fields(), &args, facts.query)?;
        if let Some(schema) = self.schema.as_ref().filter(|_| facts.is_form) {
            schema.give_types(args.to_mut(), facts);
        }
        if let Some(when) = &self.when
            && !self
                .is_selected(when, &args, facts)
                .map_err(|why| format!("cannot tell whether {when}: {why}"))?
        {
            return Ok(false);
        }
        if let Some(schema) = &self.schema {
            self.check_schema(schema, &args, facts)?;
        }
        let Some(require) = &self.require else { return Ok(true) };
        match require.holds(&args, facts) {
            Ok(true) => Ok(true),
            Ok(false) => Err(format!("requires {require}")),
            Err(why) => Err(format!("requires {require}, and {why}")),
        }
    }

    /// For the `request` that announces a push to `path`: true if this rule could allow some such push,
    /// false if it denies them all, and `None` if it leaves that to later rules.
    pub fn foresees_push(
        &self,
        path: &Readings<'_>,
        request: Request<'_>,
        facts: &Facts<'_>,
    ) -> Option<bool> {
        if self.action == RuleAction::Deny {
            let for_every_ref =
                |matcher: &&Matcher| matcher.reference().is_none_or(PathPattern::is_catch_all);
            let fits = self.matchers.iter().filter(for_every_ref);
            let mut fits = fits
                .flat_map(|it| [it.fit_of_push(path), it.fit(&Act::PushPrelude, Some(request))])
                .flatten();
            let denies = |fit| match (fit, &self.when) {
                (Fit::Sure(path), Some(when)) => [&path, &lower_cased(&path)]
                    .into_iter()
                    .any(|path| when.foretold(&Facts { path, ..*facts }).unwrap_or(when.fields().is_empty())),
                _ => true,
            };
            return fits.any(denies).then_some(false);
        }
        let may_allow = |matcher: &Matcher| {
            let Some(Fit::Sure(path)) = matcher.fit_of_push(path) else { return false };
            let captures_ref = matcher.reference().is_some_and(|pattern| pattern.names().next().is_some());
            self.when.iter().chain(&self.require).all(|condition| {
                let is_still_open = captures_ref || !condition.fields().is_empty();
                condition.foretold(&Facts { path: &path, ..*facts }).unwrap_or(is_still_open)
            })
        };
        self.matchers.iter().filter(|matcher| matcher.is_for_pushes()).any(may_allow).then_some(true)
    }

    /// A rule that restricts is not passed by with another type, nor with capitals in the path.
    fn is_selected(&self, when: &Condition, args: &Value, facts: &Facts<'_>) -> Result<bool, String> {
        let only_allows = self.schema.is_none() && self.require.is_none() && self.rate.is_none();
        if self.action == RuleAction::Allow && only_allows {
            return when.holds(args, facts);
        }
        let args = fields::as_compared(when.fields(), Root::Args, args, facts)?;
        let query = fields::as_compared(when.fields(), Root::Query, facts.query, facts)?;
        let (facts, path) = (Facts { query: &query, ..*facts }, lower_cased(facts.path));
        let has_capitals = self.action != RuleAction::Allow && path != *facts.path;
        Ok(when.holds(&args, &facts)?
            || has_capitals && when.holds(&args, &Facts { path: &path, ..facts })?)
    }

    /// A closed body is no use beside an open query.
    fn check_schema(&self, schema: &Schema, args: &Value, facts: &Facts<'_>) -> Result<(), String> {
        let is_left_to_condition = |name: &str| {
            self.fields().any(|field| field.root == Root::Query && field.top() == Some(name))
                && (facts.args.is_some() || !schema.names(name))
        };
        let mut rest = facts.query.as_object().cloned().unwrap_or_default();
        rest.retain(|name, _| !is_left_to_condition(name));
        match (facts.args, rest.keys().next()) {
            (Some(_), Some(name)) => Err(format!("does not take the query parameter {}", quoted(name))),
            (Some(_), None) => schema.check(args),
            (None, _) => {
                let mut query = rest.into();
                schema.give_types(&mut query, facts);
                schema.check(&query)
            }
        }
    }
}

fn lower_cased(captures: &BTreeMap<String, String>) -> BTreeMap<String, String> {
    captures.iter().map(|(name, text)| (name.clone(), text.to_lowercase())).collect()
}

/// A name of the agent's, for a reason. It is never cut, since part of a secret could not be masked.
pub fn quoted(name: &str) -> String {
    if name.len() <= 64 { format!("`{name}`") } else { "with a long name".into() }
}
