//! The kinds of `credential` that the gate has to fetch or to sign with.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;

use super::raw::{WordOr, present};
use super::values;
use crate::{GitHubApp, Input, Issuer, KeyCommand, OAuth, OperatorUrl, Recipe, ValueSource};

const DEFAULT_TTL: Duration = Duration::from_mins(15);
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const GOOGLE_SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const OWN_PARAMETERS: [&str; 4] = ["grant_type", "client_id", "client_secret", "refresh_token"];

/// A word is taken, so that the message about it is ours and does not repeat it.
type Kept = Option<WordOr<Place>>;

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct Place {
    /// The variable of the gate's that holds it.
    env: Option<String>,
    /// The file that holds it, relative to the policy.
    file: Option<String>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct RawOAuth {
    /// The server's token endpoint.
    token_url: String,
    /// As the server knows the gate.
    client_id: String,
    /// `{env: NAME}` or `{file: PATH}`.
    #[serde(default, deserialize_with = "present")]
    client_secret: Option<WordOr<Place>>,
    /// `{env: NAME}` or `{file: PATH}`. Without one, the grant is client credentials.
    #[serde(default, deserialize_with = "present")]
    refresh_token: Option<WordOr<Place>>,
    /// What to ask for.
    #[serde(default)]
    scopes: Vec<String>,
    /// More to send, such as `{audience: shop}`.
    #[serde(default)]
    parameters: BTreeMap<String, String>,
    /// Where the secret goes. The default is `basic`.
    client_auth: Option<ClientAuth>,
    /// For a token that names no lifetime. The default is `15m`.
    ttl: Option<String>,
}

#[derive(Deserialize, PartialEq)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
enum ClientAuth {
    Basic,
    Body,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct RawGoogle {
    /// The JSON key, as `{env: NAME}` or `{file: PATH}`.
    key: Kept,
    /// The default is `cloud-platform`.
    scopes: Option<Vec<String>>,
    /// The user, for domain-wide delegation.
    subject: Option<String>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct RawGitHubApp {
    /// From the app's settings.
    app_id: String,
    /// From the installation's URL.
    installation_id: u64,
    /// `{env: NAME}` or `{file: PATH}`.
    private_key: Kept,
    /// The default is `https://api.github.com`.
    api_url: Option<String>,
    /// Narrows the token to these, named without their owner.
    #[serde(default, deserialize_with = "present")]
    repositories: Option<Vec<String>>,
    /// Narrows the token, as in `{contents: read}`.
    #[serde(default, deserialize_with = "present")]
    permissions: Option<BTreeMap<String, String>>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct RawAws {
    /// `{env: NAME}` or `{file: PATH}`.
    access_key_id: Kept,
    /// `{env: NAME}` or `{file: PATH}`.
    secret_access_key: Kept,
    /// `{env: NAME}` or `{file: PATH}`.
    session_token: Kept,
    /// The role to assume with `web_identity_token`.
    role_arn: Option<String>,
    /// `{env: NAME}` or `{file: PATH}`.
    web_identity_token: Kept,
    /// A program that prints keys in `credential_process` format.
    command: Option<Vec<String>>,
    /// For `command`. The default is `10s`.
    timeout: Option<String>,
    /// For `command`. The default is `15m`.
    ttl: Option<String>,
    /// Its name in a signature, for a service of your own.
    pub service: Option<String>,
    /// For a service of your own.
    pub region: Option<String>,
}

fn inputs(given: &[(Input, &str, &Kept)], folder: &Path) -> Result<BTreeMap<Input, ValueSource>, String> {
    let one = |name: &str, kept: &WordOr<Place>| match kept {
        WordOr::Settings(Place { env: Some(name), file: None }) => {
            values::variable(name).map(ValueSource::Env)
        }
        WordOr::Settings(Place { env: None, file: Some(path) }) => Ok(ValueSource::File(folder.join(path))),
        _ => Err(format!("`{name}` is given as `{{env: NAME}}` or `{{file: PATH}}`")),
    };
    let given = given.iter().filter_map(|&(input, name, kept)| Some((input, name, kept.as_ref()?)));
    given.map(|(input, name, kept)| Ok((input, one(name, kept)?))).collect()
}

fn private_key(name: &str, kept: &Kept, folder: &Path) -> Result<BTreeMap<Input, ValueSource>, String> {
    kept.as_ref().ok_or_else(|| format!("`{name}` is missing"))?;
    inputs(&[(Input::PrivateKey, name, kept)], folder)
}

fn time(text: &Option<String>, default: Duration) -> Result<Duration, String> {
    text.as_deref().map_or(Ok(default), values::duration)
}

pub fn command(
    words: &[String],
    (timeout, ttl): (&Option<String>, &Option<String>),
    folder: &Path,
) -> Result<KeyCommand, String> {
    let (program, arguments) = words.split_first().ok_or("`command` is a program and its arguments")?;
    Ok(KeyCommand {
        program: if program.contains('/') { folder.join(program) } else { program.into() },
        arguments: arguments.into(),
        timeout: time(timeout, DEFAULT_TIMEOUT)?,
        ttl: time(ttl, DEFAULT_TTL)?,
        search_path: None,
    })
}

impl RawOAuth {
    pub fn compile(&self, folder: &Path) -> Result<Recipe, String> {
        let given = [
            (Input::ClientSecret, "client_secret", &self.client_secret),
            (Input::RefreshToken, "refresh_token", &self.refresh_token),
        ];
        let inputs = inputs(&given, folder)?;
        if inputs.is_empty() {
            return Err("`oauth` needs a `client_secret`, a `refresh_token` or both".into());
        }
        if let Some(name) = OWN_PARAMETERS.iter().find(|name| self.parameters.contains_key(**name)) {
            return Err(format!("`{name}` cannot be among the `parameters`"));
        }
        let mut parameters = self.parameters.clone();
        parameters.extend((!self.scopes.is_empty()).then(|| ("scope".into(), self.scopes.join(" "))));
        let oauth = OAuth {
            url: OperatorUrl::for_tokens(&self.token_url)?,
            client_id: self.client_id.trim().into(),
            is_secret_in_body: self.client_auth == Some(ClientAuth::Body),
            parameters,
            ttl: time(&self.ttl, DEFAULT_TTL)?,
        };
        Ok(Recipe { issuer: Issuer::OAuth(oauth), inputs })
    }
}

impl RawGoogle {
    pub fn compile(&self, folder: &Path) -> Result<Recipe, String> {
        let scopes = self.scopes.clone().unwrap_or_else(|| vec![GOOGLE_SCOPE.into()]);
        Ok(Recipe {
            issuer: Issuer::Google { scopes, subject: self.subject.clone() },
            inputs: private_key("key", &self.key, folder)?,
        })
    }
}

impl RawGitHubApp {
    pub fn compile(&self, folder: &Path) -> Result<Recipe, String> {
        if self.repositories.as_ref().is_some_and(Vec::is_empty)
            || self.permissions.as_ref().is_some_and(BTreeMap::is_empty)
        {
            return Err("empty `repositories` or `permissions` would narrow nothing".into());
        }
        if self.repositories.iter().flatten().any(|name| name.contains('/')) {
            return Err("a GitHub App's `repositories` are names without their owner".into());
        }
        let api = self.api_url.as_deref().unwrap_or("https://api.github.com").trim().trim_end_matches('/');
        let url = format!("{api}/app/installations/{}/access_tokens", self.installation_id);
        let app = GitHubApp {
            url: OperatorUrl::for_tokens(&url)?,
            app_id: self.app_id.trim().into(),
            repositories: self.repositories.clone(),
            permissions: self.permissions.clone(),
        };
        let inputs = private_key("private_key", &self.private_key, folder)?;
        Ok(Recipe { issuer: Issuer::GitHubApp(app), inputs })
    }
}

impl RawAws {
    /// `None` if it names no keys, and so means the usual variables.
    pub fn compile(&self, region: &str, folder: &Path) -> Result<Option<Recipe>, String> {
        let given = [
            (Input::AccessKeyId, "access_key_id", &self.access_key_id),
            (Input::SecretAccessKey, "secret_access_key", &self.secret_access_key),
            (Input::SessionToken, "session_token", &self.session_token),
            (Input::IdentityToken, "web_identity_token", &self.web_identity_token),
        ];
        let mut inputs = inputs(&given, folder)?;
        let has_pair =
            inputs.contains_key(&Input::AccessKeyId) && inputs.contains_key(&Input::SecretAccessKey);
        let issuer = match (&self.command, &self.role_arn, inputs.remove(&Input::IdentityToken)) {
            (None, ..) if self.timeout.is_some() || self.ttl.is_some() => {
                return Err("`timeout` and `ttl` are for a `command`".into());
            }
            (None, None, None) if inputs.is_empty() => return Ok(None),
            (None, None, None) if has_pair => Issuer::AwsKeys,
            (Some(words), None, None) if inputs.is_empty() => {
                Issuer::AwsCommand(command(words, (&self.timeout, &self.ttl), folder)?)
            }
            (None, Some(role), Some(token)) if inputs.is_empty() => {
                return Recipe::web_identity(region, role.trim().into(), token).map(Some);
            }
            _ => {
                return Err("`aws` takes `access_key_id` with `secret_access_key`, or `role_arn` with \
                            `web_identity_token`, or `command`"
                    .into());
            }
        };
        Ok(Some(Recipe { issuer, inputs }))
    }
}
