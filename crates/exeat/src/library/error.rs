//! What can go wrong, apart from a request's being refused.

/// No message holds a value that was found.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text holds something that cannot be taken out, so none of it is given back.
    #[error("{0}")]
    Unredactable(String),
    /// The policy, a key that it names or the state folder cannot be used, or a session cannot be had as asked.
    #[error("{0}")]
    Setup(String),
    /// The messages are not JSON, or there is too much of them.
    #[error("{0}")]
    Messages(String),
}

#[cfg(feature = "gate")]
impl Error {
    pub(crate) fn setup(cause: impl ToString) -> Self {
        Self::Setup(cause.to_string())
    }
}
