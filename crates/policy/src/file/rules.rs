//! An integration's `rules`.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::error::Fault;
use super::raw::{Text, present};
use super::spanned::Spanned;
use super::values;
use crate::rule::{Condition, Known, Schema};
use crate::{Integration, Matcher, PathPattern, Rule, RuleAction, Trial};

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct RawRule {
    /// For the record and for messages.
    name: Option<Text>,
    /// Such as `POST /orders/{id}`, `mutation createIssue` or `tool send_*`; or a list of them.
    #[serde(rename = "match")]
    matches: Spanned<Matches>,
    /// A CEL condition. If it is false, the next rule is tried.
    #[serde(default, deserialize_with = "present")]
    when: Option<Text>,
    /// A JSON Schema for the arguments.
    #[serde(default, deserialize_with = "present")]
    schema: Option<Spanned<Value>>,
    /// A CEL condition that must be true, over `args`, `query`, `path`, `session` and `marks`.
    #[serde(default, deserialize_with = "present")]
    require: Option<Text>,
    /// The default is `allow`; `hold` waits for a person.
    #[serde(default)]
    action: RuleAction,
    /// How long a held request waits for that person.
    wait: Option<Text>,
    /// For each agent, such as `30/minute`.
    #[serde(default, deserialize_with = "present")]
    rate: Option<Text>,
    /// Only records what it would have done.
    #[serde(default)]
    shadow: bool,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "give a text such as `POST /v1/charges`, or a list of them")]
enum Matches {
    One(String),
    Many(Vec<String>),
}

impl Matches {
    fn texts(&self) -> &[String] {
        match self {
            Self::One(text) => std::slice::from_ref(text),
            Self::Many(texts) => texts,
        }
    }
}

/// The live rules come out as they would with none in shadow, down to their names.
pub fn compile(raw: &[RawRule], integration: &mut Integration) -> Result<(), Fault> {
    let mut live = Vec::<Rule>::new();
    for raw in raw.iter().filter(|raw| !raw.shadow) {
        let rule = reachable(raw, integration, &live)?;
        live.push(named_apart(rule, raw, live.iter(), live.len())?);
    }
    let (live, mut trials): (Arc<[Rule]>, Vec<Trial>) = (live.into(), Vec::new());
    for (number, raw) in raw.iter().enumerate().filter(|(_, raw)| raw.shadow) {
        let position = number - trials.len();
        let rule = reachable(raw, integration, live.get(..position).unwrap_or_default())?;
        let others = live.iter().chain(trials.iter().map(|trial| &trial.rule));
        let rule = named_apart(rule, raw, others, live.len() + trials.len())?;
        trials.push(Trial { rule, among: live.clone(), position });
    }
    if trials.is_empty() || !live.is_empty() {
        integration.rules = Some(live);
    }
    integration.in_shadow = trials.into();
    Ok(())
}

fn reachable(raw: &RawRule, integration: &Integration, earlier: &[Rule]) -> Result<Rule, Fault> {
    let rule = rule(raw, integration)?;
    let unconditional =
        || earlier.iter().filter(|earlier| earlier.when.is_none()).flat_map(|earlier| &earlier.matchers);
    if rule.matchers.iter().all(|matcher| unconditional().any(|earlier| earlier.shadows(matcher))) {
        return Err(Fault::at(
            &raw.matches,
            "an earlier rule takes all that this one matches; move this one up",
        ));
    }
    Ok(rule)
}

fn named_apart<'a>(
    mut rule: Rule,
    raw: &RawRule,
    mut others: impl Iterator<Item = &'a Rule>,
    count: usize,
) -> Result<Rule, Fault> {
    if others.any(|other| other.name == rule.name) {
        if let Some(name) = &raw.name {
            return Err(Fault::at(
                name,
                if raw.shadow { "another rule has this name" } else { "an earlier rule has this name" },
            ));
        }
        rule.name = format!("{} (rule {})", rule.name, count + 1);
    }
    Ok(rule)
}

fn rule(raw: &RawRule, integration: &Integration) -> Result<Rule, Fault> {
    let (texts, at_match) = (raw.matches.value.texts(), |message| Fault::at(&raw.matches, message));
    let matchers = texts.iter().map(|text| matcher(text, integration));
    let matchers = matchers.collect::<Result<Vec<_>, _>>().map_err(at_match)?;
    let first = texts.first().ok_or_else(|| at_match("the list is empty".into()))?;
    if raw.action == RuleAction::Deny && (raw.schema.is_some() || raw.require.is_some() || raw.rate.is_some())
    {
        let message = "a rule that denies has no `schema`, `require` or `rate`; `when` narrows it";
        return Err(at_match(message.into()));
    }
    if let Some(wait) = raw.wait.as_ref().filter(|_| raw.action != RuleAction::Hold) {
        return Err(Fault::at(wait, "`wait` goes with `action: hold`"));
    }

    let schema = raw.schema.as_ref().map(|at| Schema::compile(&at.value).map_err(|why| Fault::at(at, why)));
    let schema = schema.transpose()?;
    let is_push = matchers.iter().all(|matcher| matches!(matcher, Matcher::Push { .. }));
    let of_push = (is_push && raw.when.as_ref().or(raw.require.as_ref()).is_some()).then(push_args).flatten();
    let mut captures = matchers.first().map(Matcher::captures).unwrap_or_default();
    captures.retain(|name| matchers.iter().all(|matcher| matcher.captures().contains(name)));
    let known = Known { captures: &captures, schema: schema.as_ref().or(of_push.as_ref()) };
    let condition = |text: &Option<Text>| {
        text.as_ref().map(|text| values::one(text, |source| Condition::compile(source, &known))).transpose()
    };
    Ok(Rule {
        name: raw.name.as_ref().map_or(first.as_str(), |name| &name.value).trim().into(),
        when: condition(&raw.when)?,
        require: condition(&raw.require)?,
        action: raw.action,
        wait: values::or(&raw.wait, values::duration, Duration::ZERO)?,
        rate: raw.rate.as_ref().map(|rate| values::one(rate, values::request_rate)).transpose()?,
        matchers,
        schema,
    })
}

/// What the gate gives as `args` for each ref.
fn push_args() -> Option<Schema> {
    Schema::compile(&json!({"properties": {"ref": {}, "old": {}, "new": {}, "deletes": {}, "options": {}}}))
        .ok()
}

/// Refuses one that nothing at this integration could ever fit.
fn matcher(text: &str, integration: &Integration) -> Result<Matcher, String> {
    let Integration { name, endpoints, tools, is_mcp, .. } = integration;
    let matcher: Matcher = text.parse()?;
    let captures = matcher.captures();
    if let Some(twice) =
        captures.iter().find(|name| captures.iter().filter(|other| other == name).count() > 1)
    {
        return Err(format!("`{{{twice}}}` stands twice"));
    }
    let is_served = |pattern: &PathPattern| {
        let mut served = endpoints.iter().flat_map(|endpoint| &endpoint.paths);
        let is_anywhere = endpoints.iter().any(|endpoint| endpoint.paths.is_empty());
        (is_anywhere || served.any(|path| path.may_overlap(pattern))).then_some(()).ok_or_else(|| {
            format!("`{name}` has no path like `{pattern}`; give it in full, from the host on")
        })
    };
    match &matcher {
        Matcher::Tool(pattern) if !is_mcp && !tools.iter().any(|tool| pattern.fit(tool).is_some()) => {
            Err(format!("`{name}` is no MCP server, and has no such tool in `tools`"))
        }
        Matcher::Tool(_) => Ok(matcher),
        Matcher::Http(operation) if !endpoints.is_empty() => is_served(operation.path()).map(|()| matcher),
        _ if *is_mcp || endpoints.is_empty() => Err(format!("a rule of `{name}` matches `tool NAME`")),
        Matcher::Graphql(..) if endpoints.iter().all(|endpoint| endpoint.graphql.is_empty()) => {
            Err(format!("`{name}` has no GraphQL endpoint; one of your own gets it by `api: graphql`"))
        }
        Matcher::WebSocket(pattern) => is_served(pattern).map(|()| matcher),
        _ => Ok(matcher),
    }
}
