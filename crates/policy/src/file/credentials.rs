//! An integration's `credential` and `client_certificate`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use super::raw::{self, WordOr};
use super::recipes::{self, RawAws, RawGitHubApp, RawGoogle, RawOAuth};
use super::values;
use crate::slot::Spelling;
use crate::{Aws, ClientCertificate, Integration, Issuer, KeySource, Recipe, Scheme, Slot};

const ONE_SOURCE: &str = "a credential comes from either `env` or `file`, or from one of `command`, `oauth`, \
                          `google_service_account`, `github_app`, `aws` and `per_tenant`";

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Key {
    /// The variable of the gate's that holds it.
    env: Option<String>,
    /// The file that holds it, relative to the policy.
    file: Option<String>,
    /// A program that prints it, and its arguments.
    command: Option<Vec<String>>,
    /// For `command`. The default is `10s`.
    timeout: Option<String>,
    /// How long what `command` prints is used. The default is `15m`.
    ttl: Option<String>,
    /// Tokens from an OAuth server.
    oauth: Option<RawOAuth>,
    /// Tokens for a Google service account.
    google_service_account: Option<RawGoogle>,
    /// Tokens for an installation of a GitHub App.
    github_app: Option<RawGitHubApp>,
    /// AWS signatures. With no settings, the keys are in the usual variables.
    aws: Option<RawAws>,
    /// A source for each tenant, chosen by the session's.
    per_tenant: Option<BTreeMap<String, raw::Credential>>,
    /// Sends it in `Authorization` after this word. The default is `Bearer`.
    scheme: Option<String>,
    /// Sends it as the Basic password of this user.
    basic: Option<String>,
    /// Sends it in this header.
    header: Option<String>,
    /// Sends it in this query parameter.
    query: Option<String>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Certificate {
    /// A PEM file.
    cert: String,
    /// A PEM file, if the key is not in `cert`.
    key: Option<String>,
}

pub fn set_certificate(
    integration: &mut Integration,
    raw: &Certificate,
    folder: &Path,
) -> Result<(), String> {
    let mut ports = integration.endpoints.iter().flat_map(|endpoint| &endpoint.ports);
    if !ports.any(|&(scheme, _)| scheme == Scheme::Https) {
        return Err("a client certificate needs an HTTPS host".into());
    }
    let (cert, key) = (folder.join(&raw.cert), folder.join(raw.key.as_ref().unwrap_or(&raw.cert)));
    integration.client_certificate = Some(ClientCertificate { cert, key });
    Ok(())
}

pub fn set(integration: &mut Integration, raw: &raw::Credential, folder: &Path) -> Result<(), String> {
    let key = match raw {
        WordOr::Settings(key) => key,
        WordOr::Word(word) if word == "none" => {
            integration.key = None;
            return Ok(());
        }
        // The text is not repeated, as it may be a pasted key.
        WordOr::Word(_) => return Err("a credential is `{env: NAME}`, `{file: PATH}` or `none`".into()),
    };
    if integration.from_catalog && integration.key.is_none() {
        return Err(format!("`{}` takes no credential", integration.name));
    }
    let source = key.source(integration, folder)?;
    let is_bearer = are_bearer_tokens(&source);
    integration.key = Some(source);

    let bearer = Slot::Scheme("Bearer".into());
    let chosen = match key.slot()? {
        Some(_) if integration.aws.is_some() => {
            return Err("a signature has its own place in a request".into());
        }
        Some(slot) => slot,
        None if !integration.from_catalog => bearer,
        None => {
            // A service that also takes API keys would not take such a token in their place.
            let takers =
                integration.endpoints.iter_mut().filter(|it| is_bearer && it.slots.contains(&bearer));
            takers.for_each(|endpoint| {
                let (slots, fields) = (&mut endpoint.slots, &mut endpoint.key_fields);
                slots.retain(|slot| slot.as_field().map(|field| fields.push(field)).is_none());
            });
            return Ok(());
        }
    };
    // An endpoint that the catalog gives no key stays without one.
    let is_own = !integration.from_catalog;
    for endpoint in integration.endpoints.iter_mut().filter(|endpoint| is_own || !endpoint.slots.is_empty()) {
        endpoint.slots.insert(0, chosen.clone());
    }
    Ok(())
}

fn are_bearer_tokens(source: &KeySource) -> bool {
    match source {
        KeySource::Recipe(recipe) => matches!(recipe.issuer, Issuer::OAuth(_) | Issuer::Google { .. }),
        KeySource::PerTenant(sources) => sources.values().all(are_bearer_tokens),
        _ => false,
    }
}

impl Key {
    fn slot(&self) -> Result<Option<Slot>, String> {
        if [&self.scheme, &self.basic, &self.header, &self.query].iter().all(|given| given.is_none()) {
            return Ok(None);
        }
        let (scheme, basic, header, query) =
            (self.scheme.clone(), self.basic.clone(), self.header.clone(), self.query.clone());
        Ok(Some(match (Spelling { scheme, basic, header, query }).try_into()? {
            Slot::Basic { user, .. } => Slot::Basic { user, fixed: true },
            slot => slot,
        }))
    }

    fn source(&self, integration: &mut Integration, folder: &Path) -> Result<KeySource, String> {
        if self.command.is_none() && (self.timeout.is_some() || self.ttl.is_some()) {
            return Err("`timeout` and `ttl` are for a `command`".into());
        }
        let made = |recipe: Result<Recipe, String>| recipe.map(|recipe| KeySource::Recipe(recipe.into()));
        let command = |words: &Vec<String>| {
            let command = recipes::command(words, (&self.timeout, &self.ttl), folder)?;
            Ok(Recipe { issuer: Issuer::Command(command), inputs: BTreeMap::new() })
        };
        let given = [
            self.env.as_ref().map(|name| values::variable(name).map(KeySource::Env)),
            self.file.as_ref().map(|path| Ok(KeySource::File(folder.join(path)))),
            self.command.as_ref().map(|words| made(command(words))),
            self.oauth.as_ref().map(|raw| made(raw.compile(folder))),
            self.google_service_account.as_ref().map(|raw| made(raw.compile(folder))),
            self.github_app.as_ref().map(|raw| made(raw.compile(folder))),
            self.aws.as_ref().map(|raw| signing(raw, integration, folder)),
            self.per_tenant.as_ref().map(|all| per_tenant(all, integration, folder)),
        ];
        let mut given = given.into_iter().flatten();
        let (Some(source), None) = (given.next(), given.next()) else { return Err(ONE_SOURCE.into()) };
        // Bedrock also takes an API key.
        let needs_signature = integration.aws.as_ref().is_some_and(|aws| aws.service != "bedrock");
        if needs_signature && self.aws.is_none() && self.per_tenant.is_none() {
            return Err("this service takes signatures, so give `credential: {aws: {...}}`".into());
        }
        source
    }
}

fn per_tenant(
    all: &BTreeMap<String, raw::Credential>,
    integration: &mut Integration,
    folder: &Path,
) -> Result<KeySource, String> {
    let one = |(tenant, raw): (&String, &raw::Credential)| {
        let source = match raw {
            WordOr::Settings(key) if key.per_tenant.is_none() && key.slot() == Ok(None) => {
                key.source(integration, folder)
            }
            _ => Err("give only where the key comes from, such as `{env: NAME}`".into()),
        };
        let source = source.and_then(|source| match source {
            KeySource::Usual(_) => Err("name this tenant's own keys".into()),
            source if !source.is_template() => Ok(source),
            source => source.for_tenant(tenant).ok_or_else(|| "this name cannot stand in a path".into()),
        });
        Ok((tenant.clone(), source.map_err(|problem: String| format!("tenant `{tenant}`: {problem}"))?))
    };
    all.iter().map(one).collect::<Result<_, String>>().map(KeySource::PerTenant)
}

fn signing(raw: &RawAws, integration: &mut Integration, folder: &Path) -> Result<KeySource, String> {
    if integration.from_catalog && integration.aws.is_none() {
        return Err(format!("`{}` takes no AWS signatures", integration.name));
    }
    let aws = match (&integration.aws, &raw.service, &raw.region) {
        (Some(aws), None, None) => aws.clone(),
        (Some(aws), Some(service), Some(region)) if (service, region) == (&aws.service, &aws.region) => {
            aws.clone()
        }
        (Some(_), ..) => return Err("this integration has its `service` and `region` already".into()),
        (None, Some(service), Some(region)) => {
            let (service, region) = (values::name(service)?, values::name(region)?);
            Aws { service, region, account: None, buckets: Vec::new() }
        }
        (None, ..) => return Err("for a service of your own, `aws` needs `service` and `region`".into()),
    };
    let recipe = raw.compile(&aws.region, folder)?;
    integration.aws = Some(aws);
    Ok(recipe.map_or_else(|| KeySource::Usual(vec![Aws::KEY_ID.into()]), |it| KeySource::Recipe(it.into())))
}
