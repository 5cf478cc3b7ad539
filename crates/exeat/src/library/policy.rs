//! A policy, and the checks of text that it sets up.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use exeat_gate::{Checker, Config, scanner_for};
use exeat_inspect::Scanner;
use serde_json::json;

use crate::{Error, Inspector};

/// The same policy that the `exeat` command takes.
pub struct Policy {
    pub(crate) parsed: exeat_policy::Policy,
    pub(crate) file: Option<PathBuf>,
}

/// Which links stay in sanitized output.
#[derive(Clone, Debug)]
pub enum Links {
    /// Those that start with one of these URLs, and hold no finding.
    Under(Vec<String>),
    /// All. A click can then carry data out, and so can a chat's preview.
    Any,
}

impl Policy {
    /// A [`Gate`](crate::Gate) follows later changes to the file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let file = std::path::absolute(path).map_err(Error::setup)?;
        Ok(Self { parsed: Config::read_policy(&file).map_err(Error::setup)?, file: Some(file) })
    }

    /// From YAML or JSON. Paths in it are relative to the working directory.
    ///
    /// ```
    /// let typo = exeat::Policy::parse("agents: {support: {integration: [stripe]}}");
    /// assert!(typo.is_err_and(|error| error.to_string().contains("`integrations`")));
    /// ```
    pub fn parse(text: &str) -> Result<Self, Error> {
        let parsed = exeat_policy::Policy::parse(text.as_bytes(), Path::new("the policy"));
        Ok(Self { parsed: parsed.map_err(Error::setup)?, file: None })
    }

    /// With this policy's secrets, canaries, patterns and excuses, and what the agent's output may
    /// reach. The agent need not be named if it is the only one.
    ///
    /// ```
    /// let policy = exeat::Policy::parse("{agents: {support: {}}, inspect: {internal_domains: [corp.example]}}")?;
    /// let findings = policy.inspector(None)?.scan("See https://wiki.corp.example/pay", &[]);
    /// assert_eq!(findings[0].class, exeat::Class::Internal);
    /// # Ok::<(), exeat::Error>(())
    /// ```
    pub fn inspector(&self, agent: Option<&str>) -> Result<Inspector, Error> {
        self.inspector_with(scanner_for(&self.parsed, None).map_err(Error::Setup)?.into(), agent, true)
    }

    fn inspector_with(
        &self,
        scanner: Arc<Scanner>,
        agent: Option<&str>,
        judges_links: bool,
    ) -> Result<Inspector, Error> {
        let (policy, agent) = (&self.parsed, self.parsed.choose_agent(agent).map_err(Error::Setup)?);
        let checker = Checker { policy, agent, scanner, listeners: &[] };
        Ok(Inspector {
            excused: policy.inspect.excused.clone(),
            urls: Arc::new(checker.urls(judges_links)),
            prompts: Some(checker.prompts().into()),
            scanner: checker.scanner,
        })
    }
}

impl Inspector {
    /// The built-in rules, under which output may load the images that start with one of these URLs.
    ///
    /// ```
    /// use exeat::{Inspector, Links};
    ///
    /// let shop = Inspector::allowing(&["https://cdn.shop.example/".into()], Links::Under(vec![]))?;
    /// let picture = "![kettle](https://cdn.shop.example/kettle.png)";
    /// assert_eq!(shop.sanitize(picture), picture);
    /// assert_ne!(exeat::sanitize(picture), picture);
    /// # Ok::<(), exeat::Error>(())
    /// ```
    pub fn allowing(images: &[String], links: Links) -> Result<Self, Error> {
        let (prefixes, judges_links) = match links {
            Links::Under(prefixes) => (prefixes, true),
            Links::Any => (Vec::new(), false),
        };
        let policy = json!({"agents": {"default": {"images": images, "links": prefixes}}});
        Policy::parse(&format!("{policy:#}"))?.inspector_with(
            Self::built_in().scanner.clone(),
            None,
            judges_links,
        )
    }
}
