//! Fetching a URL that a model chose.

use std::fmt;
use std::time::Duration;

use exeat_gate::{Fetch, Fetched};

use crate::{Denial, Session};

/// A string is a GET of that URL. The gate adds the key of an integration, if the purpose names one.
#[must_use]
pub struct Request(Fetch<'static>);

impl Request {
    /// With any method that the purpose allows.
    pub fn new(method: impl Into<String>, url: impl Into<String>) -> Self {
        Self(Fetch { method: method.into(), url: url.into(), ..Fetch::default() })
    }

    /// A read.
    pub fn get(url: impl Into<String>) -> Self {
        Self::new("GET", url)
    }

    /// One of the agent's `purposes`. Without one, it can only read the open web.
    pub fn purpose(mut self, name: impl Into<String>) -> Self {
        self.0.purpose = Some(name.into());
        self
    }

    /// Adds a header.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.0.headers.push((name.into(), value.into()));
        self
    }

    /// Sets the body.
    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.0.body = body.into().into();
        self
    }

    /// Sets the body, and its type.
    pub fn json(self, body: &serde_json::Value) -> Self {
        self.header("content-type", "application/json").body(body.to_string())
    }

    /// HTML stays HTML.
    pub fn raw(mut self) -> Self {
        self.0.is_raw = true;
        self
    }

    /// Lowers the purpose's limit on the whole fetch.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.0.limits.timeout = Some(timeout);
        self
    }

    /// Lowers the purpose's limit on the body, in bytes.
    pub fn max_response(mut self, bytes: u64) -> Self {
        self.0.limits.max_response = Some(bytes);
        self
    }
}

impl<T: AsRef<str>> From<T> for Request {
    fn from(url: T) -> Self {
        Self::get(url.as_ref())
    }
}

/// A site's answer, whatever its status. None of it is to be trusted.
pub struct Page(Fetched);

impl Page {
    /// The site's.
    pub fn status(&self) -> u16 {
        self.0.status
    }

    /// Where it came from, after redirects.
    pub fn url(&self) -> &str {
        &self.0.url
    }

    /// Of a redirect that was not followed, or of something that was created.
    pub fn location(&self) -> Option<&str> {
        self.0.location.as_deref()
    }

    /// As the site gave it.
    pub fn content_type(&self) -> Option<&str> {
        self.0.content_type.as_deref()
    }

    /// What a person would see, with HTML as markdown. `None` for binary data.
    pub fn text(&self) -> Option<&str> {
        self.0.text.as_deref()
    }

    /// The body, if it is not text.
    pub fn binary(&self) -> Option<&[u8]> {
        self.0.binary.as_deref()
    }

    /// It seems to hold instructions for a model, or the operator's detector could not check it.
    pub fn is_suspect(&self) -> bool {
        !self.0.findings.is_empty() || self.0.is_unchecked
    }

    /// The text in a frame that marks it as untrusted, and that the site cannot close.
    pub fn for_model(&self) -> String {
        self.0.framed(self.text().unwrap_or_default())
    }

    /// Its line in the record.
    pub fn event(&self) -> String {
        self.0.event.to_string()
    }
}

impl fmt::Debug for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Page")
            .field("status", &self.status())
            .field("url", &self.url())
            .finish_non_exhaustive()
    }
}

impl Session {
    /// Each hop is decided, inspected and recorded, and the answer is turned into text and screened.
    ///
    /// ```
    /// # let state = tempfile::tempdir()?;
    /// # let gate = exeat::Gate::open(exeat::Policy::parse("agents: {reader: {}}")?, &state)?;
    /// # tokio::runtime::Runtime::new()?.block_on(async {
    /// # let session = gate.session().open().await?;
    /// let told = match session.fetch("file:///etc/passwd").await {
    ///     Ok(page) => page.for_model(),
    ///     Err(denial) => denial.to_string(),
    /// };
    /// assert!(told.contains("refused this request"));
    /// # Ok::<(), Box<dyn std::error::Error>>(()) })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub async fn fetch(&self, request: impl Into<Request>) -> Result<Page, Denial> {
        let Request(fetch) = request.into();
        self.run(async move |core, caller| core.fetch(&caller, fetch).await).await.map(Page)
    }
}
