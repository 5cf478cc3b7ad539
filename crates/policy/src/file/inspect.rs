//! The `inspect` section, and what an integration says of findings.

use std::path::Path;
use std::time::Duration;

use exeat_inspect::{Class, Pattern, Rule, Scanner, UNREADABLE};

use super::error::{Fault, nearest};
use super::spanned::Spanned;
use super::{raw, values};
use crate::{Detector, Handling, Inspect, OperatorUrl, Secret, UrlError, ValueSource};

pub fn compile(raw: &raw::Inspect, folder: &Path) -> Result<Inspect, Fault> {
    let sources = |list: &[_]| list.iter().map(|raw| source(raw, folder)).collect::<Result<_, _>>();
    let mut patterns = Vec::<Pattern>::new();
    for raw in &raw.patterns {
        let name = values::one(&raw.name, values::name)?;
        if name.parse::<Class>().is_ok() || rules(&patterns).any(|rule| rule.name == name) {
            return Err(Fault::at(&raw.name, format!("a rule or a class is called `{name}` already")));
        }
        let class = values::one(&raw.class, str::parse)?;
        if class == Class::Injection {
            return Err(Fault::at(&raw.class, "the screen takes no patterns; add a `detector` of your own"));
        }
        let pattern = Pattern::new(name, class, &raw.regex.value);
        patterns
            .push(pattern.map_err(|why| Fault::at(&raw.regex, format!("this is no usable pattern: {why}")))?);
    }
    Ok(Inspect {
        secrets: sources(&raw.secrets)?,
        canaries: sources(&raw.canaries)?,
        internal_domains: values::each(&raw.internal_domains, values::domain)?,
        shadowed: super::shadow::compile(raw, &patterns)?,
        patterns,
        excused: values::each(&raw.excuse, str::parse)?.into(),
        public_texts: raw.public_texts.iter().map(|path| folder.join(path)).collect(),
        detector: raw.detector.as_ref().map(detector).transpose()?,
    })
}

fn detector(raw: &raw::Detector) -> Result<Detector, Fault> {
    Ok(Detector {
        url: OperatorUrl(values::one(&raw.url, |url| {
            url.parse().map_err(|error: UrlError| error.to_string())
        })?),
        timeout: values::or(&raw.timeout, values::duration, Duration::from_secs(10))?,
        on_failure: raw.on_failure,
    })
}

pub fn source(raw: &Spanned<raw::ValueSource>, folder: &Path) -> Result<ValueSource, Fault> {
    let source = match &raw.value {
        raw::ValueSource::Env { env } => values::variable(env).map(ValueSource::Env),
        raw::ValueSource::File { file } => Ok(ValueSource::File(folder.join(file))),
        raw::ValueSource::Value { value } if value.trim().len() < Scanner::MIN_REGISTERED => {
            Err("this is too short to be told from ordinary text".into())
        }
        raw::ValueSource::Value { value } => Ok(ValueSource::Value(Secret(value.trim().into()))),
    };
    source.map_err(|message| Fault::at(raw, message))
}

pub fn rules(patterns: &[Pattern]) -> impl Iterator<Item = &Rule> {
    patterns.iter().map(|pattern| &pattern.rule).chain(Scanner::rules().map(|rule| -> &Rule { rule }))
}

pub fn handling(
    raw: &raw::Integration,
    defaults: &Handling,
    patterns: &[Pattern],
) -> Result<Handling, Fault> {
    let rule_or = |classes: &[Class], typed: &str| {
        let typed = typed.to_lowercase();
        let known = || {
            let rules = rules(patterns).map(|rule| (&*rule.name, rule.class));
            classes.iter().map(|&class| (class.as_str(), class)).chain(rules)
        };
        match known().find(|(name, _)| name.eq_ignore_ascii_case(&typed)) {
            Some((_, Class::Canary)) => Err("a canary is blocked everywhere".to_owned()),
            Some((name, _)) if name == UNREADABLE.name && !classes.is_empty() => {
                Err("what cannot be read is blocked, unless `excuse` names its place".into())
            }
            Some((name, _)) => Ok(name.to_owned()),
            None => {
                let nearest = nearest(&typed, known().map(|(name, _)| name)).unwrap_or_default();
                Err(format!(
                    "`{typed}` is no rule; the nearest is `{nearest}`, and `exeat scan --rules` lists them"
                ))
            }
        }
    };
    let actions = raw
        .findings
        .0
        .iter()
        .map(|(name, action)| Ok((values::one(name, |name| rule_or(&Class::ALL, name))?, *action)));
    let excuses = raw.excuse.iter().map(|excuse| {
        Ok((values::one(&excuse.rule, |name| rule_or(&[], name))?, values::one(&excuse.place, str::parse)?))
    });
    let (actions, excuses) =
        (actions.collect::<Result<Vec<_>, Fault>>()?, excuses.collect::<Result<Vec<_>, Fault>>()?);
    let is_sensitive = raw.sensitive || defaults.is_sensitive;
    if let Some(name) = raw.share_with.first().filter(|_| !is_sensitive) {
        return Err(Fault::at(name, "`share_with` is for an integration with `sensitive: true`"));
    }
    let receivers = raw.share_with.iter().map(|name| &name.value);
    let granted = values::each(&raw.provider_tools, str::parse)?;
    Ok(Handling {
        provider_tools: [defaults.provider_tools.clone(), granted].concat(),
        actions: [actions, defaults.actions.clone()].concat(),
        excuses: [excuses, defaults.excuses.clone()].concat(),
        integration: defaults.integration.clone(),
        is_sensitive,
        share_with: receivers.chain(&defaults.share_with).cloned().collect(),
        ..*defaults
    })
}
