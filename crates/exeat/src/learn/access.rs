//! What lets an agent do something at an integration that exists: a binding and a method.

use exeat_audit::Deed;
use exeat_policy::{Integration, catalog};

use super::edit::Edit;
use super::risk::{Kind, Risk};
use super::want::{Bind, Want, Wants};
use super::{Case, Why, literal};

pub fn methods(deed: &Deed) -> Result<Vec<&str>, Why> {
    Ok(match deed {
        Deed::Request { method, .. } => vec![literal::method(method)?],
        Deed::WebSocket => vec!["GET"],
        Deed::Push { .. } => vec!["GET", "POST"],
        Deed::Field { .. } | Deed::Tool { .. } => Vec::new(),
    })
}

impl<'a> Case<'a> {
    pub(super) fn integration(self, name: &str) -> Option<&'a Integration> {
        let bound =
            self.agent?.bindings.iter().map(|binding| &binding.integration).find(|it| it.name == name);
        bound.or(self.policy?.defined.get(name)).map(|it| &**it)
    }

    /// With the method and the rule that it would lack next.
    pub(super) fn bind(
        self,
        name: &str,
        tenant: Option<&str>,
        reads_only: bool,
        deed: Option<&Deed>,
    ) -> Wants {
        let tenant = tenant.map(literal::name).transpose()?;
        let (known, mut wants) = (self.integration(name), Vec::new());
        if let Some((known, tenant)) = known.zip(tenant) {
            // Another tenant would take this one's place, and its key.
            let is_ours = |host: String| host.strip_prefix(tenant).is_some_and(|rest| rest.starts_with('.'));
            known.endpoints.iter().find(|endpoint| is_ours(endpoint.host.to_string())).ok_or(Why::Never)?;
        }
        let bound = self.agent.and_then(|agent| agent.binding(name));
        if bound.is_none_or(|bound| bound.read_only && !reads_only) {
            let integration = bound.map_or(name, |bound| &bound.integration.name).into();
            let tenant = tenant.filter(|_| known.is_none()).map(String::from);
            let risks = self.of_binding(name, known, tenant.is_some(), reads_only);
            let bind = Bind {
                agent: self.agent_name.into(),
                integration,
                tenant,
                reads_only,
                replaces: bound.is_some(),
            };
            wants.push((Want::Bind(bind), risks));
        }
        if let Some((known, deed)) = bound.map(|bound| &*bound.integration).or(known).zip(deed) {
            wants.extend(self.next_obstacles(known, deed)?);
        }
        Ok(wants)
    }

    fn of_binding(
        self,
        name: &str,
        known: Option<&Integration>,
        is_new_tenant: bool,
        reads_only: bool,
    ) -> Vec<Risk> {
        let service = known.map_or(name, |known| &known.service);
        let is_unlimited =
            !reads_only && known.is_none_or(|known| known.rules.is_none() && known.repositories.is_none());
        // Under `exeat run`, the working tree's own are the default.
        let is_open_forge = service == "github" && is_unlimited && !self.has_no_policy;
        let is_own = !catalog::names().any(|listed| listed == service);
        let all = [
            is_new_tenant.then(|| self.risk(Kind::AnyoneCanReceive, "anyone can own a tenant of this service, and your key would go there; make sure that this one is yours")),
            is_open_forge.then(|| self.risk(Kind::AnyoneCanReceive, "anyone can receive data in a repository or an issue of their own, until `repositories` names yours")),
            (!reads_only && !is_own && service != "github" && catalog_is_public(service)).then(|| self.risk(Kind::AnyoneCanReceive, "anyone can read what is published there")),
            known.is_some_and(|known| known.private_addresses.is_some()).then(|| self.private_address()),
            (is_own && !reads_only).then(|| self.risk(Kind::OutsideCatalog, "it lets the agent write to a service outside the catalog")),
            (reads_only && known.is_some_and(|known| known.key.is_some() && known.rules.is_none())).then(|| self.risk(Kind::Wider, "it allows every read that the key can make, until `rules` narrow that")),
            is_unlimited.then(|| self.risk(Kind::Wider, "it allows every write that the key can make, until `rules` narrow that")),
        ];
        all.into_iter().flatten().collect()
    }

    pub(super) fn method(self, name: &str, method: &str, deed: Option<&Deed>) -> Wants {
        let known = self.integration(name);
        let mut wants = Vec::from_iter(self.lacking_method(name, literal::method(method)?));
        if let Some((known, deed)) = known.zip(deed) {
            // At a service that the catalog knows, a POST may be a read.
            let is_surely_write = !deed.is_read()
                && known.endpoints.iter().all(|it| it.reads.is_empty() && it.graphql.is_empty());
            wants.extend(self.bind(name, None, !is_surely_write, Some(deed))?);
        }
        Ok(wants)
    }

    pub(super) fn lacking_method(self, name: &str, method: &str) -> Option<(Want, Vec<Risk>)> {
        let known = self.integration(name);
        if known
            .is_some_and(|known| known.methods.as_ref().is_none_or(|all| all.iter().any(|it| it == method)))
        {
            return None;
        }
        let is_anywhere = method == "GET" || known.is_none_or(|known| known.rules.is_none());
        let risk = is_anywhere
            .then(|| self.risk(Kind::Wider, "it allows this method at every path that no rule closes"));
        let edit = Edit::add(&["integrations", name, "methods"], method);
        let risks = risk.into_iter().chain(self.if_inherited(name)).collect();
        Some((Want::plain(format!("Let `{name}` take {method}"), vec![edit]), risks))
    }

    pub(super) fn if_inherited(self, name: &str) -> Option<Risk> {
        let words = "a list here replaces that of the integration which this one extends; if it has none yet, copy that one first";
        self.integration(name).filter(|known| known.service != name).map(|_| self.risk(Kind::Wider, words))
    }
}

/// The catalog meters the services where anyone can publish.
fn catalog_is_public(service: &str) -> bool {
    static PUBLIC: std::sync::LazyLock<Vec<&str>> = std::sync::LazyLock::new(|| {
        catalog::entries().filter(|entry| entry.composed.is_some()).map(|entry| entry.name).collect()
    });
    PUBLIC.contains(&service)
}
