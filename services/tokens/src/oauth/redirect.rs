//! Where a client may have the browser sent.

use doorward_support::address;
use url::Url;

const MAX_BYTES: usize = 2_000;

/// Schemes that a browser acts on by itself, or that cross a network in the clear, rather than naming an app.
const NOT_APPS: [&str; 15] = [
    "about",
    "blob",
    "content",
    "data",
    "file",
    "filesystem",
    "ftp",
    "intent",
    "jar",
    "javascript",
    "mailto",
    "vbscript",
    "view-source",
    "ws",
    "wss",
];

/// A redirect URI of a form that can be safe: https, loopback http, or an app's own scheme (RFC 8252).
#[derive(Clone, Debug)]
pub struct Redirect {
    /// As the client wrote it, which is how it is compared and used.
    text: String,
    url: Url,
}

impl Redirect {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        if text.len() > MAX_BYTES || !text.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\') {
            return Err("must be at most 2,000 characters of ASCII, without spaces or backslashes");
        }
        let url = Url::parse(text).map_err(|_| "must be an absolute URL")?;
        if url.fragment().is_some() || !url.username().is_empty() || url.password().is_some() {
            return Err("cannot have a fragment or a user name");
        }
        let redirect = Self { text: text.to_owned(), url };
        match redirect.url.scheme() {
            "http" if !redirect.is_loopback() => Err("must be https, unless it is loopback"),
            // A browser reads `https:path` relative to the page that it is on.
            scheme @ ("http" | "https") if !text[scheme.len()..].starts_with("://") => {
                Err("must be an absolute URL")
            }
            scheme if NOT_APPS.contains(&scheme) => {
                Err("must be https, loopback http or an app's own scheme")
            }
            _ => Ok(redirect),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The host, or for an app its scheme with the colon: any app can claim any host.
    pub fn destination(&self) -> String {
        match (self.url.scheme(), self.url.host_str()) {
            ("http" | "https", Some(host)) => host.to_owned(),
            (scheme, _) => format!("{scheme}:"),
        }
    }

    pub fn is_loopback(&self) -> bool {
        matches!(self.url.scheme(), "http" | "https") && address::is_loopback(&self.url)
    }

    /// Exactly, except that a program on the person's machine takes whichever port is free (RFC 8252, section 7.3).
    pub fn matches(&self, registered: &Self) -> bool {
        let portless = |redirect: &Self| {
            let mut url = redirect.url.clone();
            url.set_port(None).map(|()| url)
        };
        self.text == registered.text || (self.is_loopback() && portless(self) == portless(registered))
    }

    /// The URI with more parameters after its own.
    pub fn with<'a>(&self, parameters: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
        let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish();
        let separator = if self.url.query().is_some() { '&' } else { '?' };
        // Not every client reads `+` as a space.
        format!("{}{separator}{}", self.text, query.replace('+', "%20"))
    }
}
