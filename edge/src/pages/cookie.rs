//! The one cookie, whose value only the tokens service understands.

use doorward_protocol::Base;
use http::{HeaderMap, HeaderValue, header};

/// Far longer than a session: the cookie also marks a browser that its person has used before.
const MAX_AGE_SECONDS: u32 = 90 * 24 * 3600;

pub struct Cookie<'a> {
    name: &'static str,
    path: &'a str,
    secure: bool,
}

impl<'a> Cookie<'a> {
    /// `__Host-` keeps other hosts of the site from setting the cookie, but under a prefix it would also send
    /// the cookie to the app at the root.
    pub fn at(base: &'a Base) -> Self {
        let secure = base.origin().starts_with("https:");
        let (name, path) = match (secure, base.prefix()) {
            (true, "") => ("__Host-doorward", "/"),
            (true, prefix) => ("__Secure-doorward", prefix),
            (false, "") => ("doorward", "/"),
            (false, prefix) => ("doorward", prefix),
        };
        Self { name, path, secure }
    }

    /// This cookie's value, and the site's other cookies untouched, as a `Cookie` header.
    pub fn split(&self, headers: &HeaderMap) -> (String, Vec<u8>) {
        let lines = headers.get_all(header::COOKIE).into_iter();
        let pairs =
            lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b';')).map(<[u8]>::trim_ascii);
        let start = format!("{}=", self.name);
        let (ours, others): (Vec<_>, Vec<_>) =
            pairs.filter(|pair| !pair.is_empty()).partition(|pair| pair.starts_with(start.as_bytes()));
        let value = ours.first().map(|pair| String::from_utf8_lossy(&pair[start.len()..]).into_owned());
        (value.unwrap_or_default(), others.join(&b"; "[..]))
    }

    /// `Lax`, because a client sends the browser here from another site.
    pub fn set(&self, value: &str, headers: &mut HeaderMap) {
        let Self { name, path, .. } = self;
        let secure = if self.secure { "; Secure" } else { "" };
        let line =
            format!("{name}={value}; Path={path}; Max-Age={MAX_AGE_SECONDS}; HttpOnly; SameSite=Lax{secure}");
        if let Ok(line) = HeaderValue::try_from(line) {
            headers.insert(header::SET_COOKIE, line);
        }
    }
}
