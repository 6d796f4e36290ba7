//! The sites whose pages may connect.

use std::fmt;
use std::str::FromStr;

use url::Url;

/// Where a page is served from, such as `https://game.example`. It parses from any address on that site.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WebOrigin(String);

/// Text that names no [`WebOrigin`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not an origin; write one like https://game.example or http://localhost:8080, with no wildcard")]
pub struct BadOrigin(String);

impl FromStr for WebOrigin {
    type Err = BadOrigin;

    fn from_str(text: &str) -> Result<Self, BadOrigin> {
        let is_of_page = |url: &Url| matches!(url.scheme(), "http" | "https") && !url.authority().contains('*');
        let url = Url::parse(text).ok().filter(is_of_page).ok_or_else(|| BadOrigin(text.to_owned()))?;
        Ok(Self(url.origin().ascii_serialization()))
    }
}

impl fmt::Display for WebOrigin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl WebOrigin {
    /// Whether an `Origin` header names it. Browsers write that in one way only.
    pub(in crate::transport) fn is_named_by(&self, header: &[u8]) -> bool {
        self.0.as_bytes() == header
    }
}
