//! A value with its place in the file. It is our own type so that it can have a schema.

use serde::{Deserialize, Deserializer};
use serde_saphyr::Location;

#[derive(Clone)]
pub struct Spanned<T> {
    pub value: T,
    /// For an alias, where it is used.
    pub location: Location,
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Spanned<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let serde_saphyr::Spanned { value, referenced, .. } = Deserialize::deserialize(deserializer)?;
        Ok(Self { value, location: referenced })
    }
}
