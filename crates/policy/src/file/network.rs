//! The `network` section.

use std::path::Path;

use super::error::Fault;
use super::raw::{self, WordOr};
use super::spanned::Spanned;
use super::{inspect, values};
use crate::{Network, ParentProxy};

pub fn compile(raw: raw::Network, folder: &Path) -> Result<Network, Fault> {
    let resolvers = match &raw.resolvers {
        Some(list) if list.value.is_empty() => {
            return Err(Fault::at(list, "name a resolver, or leave `resolvers` out to use the system's"));
        }
        Some(list) => values::each(&list.value, values::resolver)?,
        None => Vec::new(),
    };
    Ok(Network {
        resolvers,
        extra_roots: raw.extra_roots.map(|path| folder.join(path)),
        fake_ip_ranges: values::each(&raw.fake_ip_ranges, values::private_range)?,
        parent_proxy: raw.parent_proxy.map(|raw| parent_proxy(&raw, folder)).transpose()?,
    })
}

fn parent_proxy(raw: &Spanned<WordOr<raw::ParentProxy>>, folder: &Path) -> Result<ParentProxy, Fault> {
    let settings = match &raw.value {
        WordOr::Word(url) => return url.trim().parse().map_err(|why: String| Fault::at(raw, why)),
        WordOr::Settings(settings) => settings,
    };
    let mut parent: ParentProxy = values::one(&settings.url, str::parse)?;
    if let Some(user) = &settings.user {
        if parent.user.replace(user.value.clone()).is_some() {
            return Err(Fault::at(user, "`url` has a user already"));
        }
        if user.value.contains(':') {
            return Err(Fault::at(user, "a user holds no colon; give `password` apart"));
        }
    }
    if let Some(password) = &settings.password {
        if parent.password.replace(inspect::source(password, folder)?).is_some() {
            return Err(Fault::at(password, "`url` has a password already"));
        }
        if parent.user.is_none() {
            return Err(Fault::at(password, "a password needs a `user`"));
        }
    }
    Ok(ParentProxy {
        resolves: settings.resolves,
        direct: values::each(&settings.direct, str::parse)?,
        ..parent
    })
}
