//! Names that no argument may set.

use crate::ParameterPlace;

/// Headers that carry identity, frame the message, steer proxies or change the method.
const HEADERS: [&str; 24] = [
    "accept",
    "accept-encoding",
    "authorization",
    "baggage",
    "connection",
    "content-length",
    "content-type",
    "cookie",
    "expect",
    "forwarded",
    "host",
    "keep-alive",
    "te",
    "traceparent",
    "tracestate",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
    "x-original-url",
    "x-real-ip",
    "x-rewrite-url",
];
const HEADER_PREFIXES: [&str; 2] = ["proxy-", "x-forwarded-"];

/// The names above, and those given.
#[derive(Debug)]
pub(crate) struct Reserved(Vec<(ParameterPlace, String)>);

impl Reserved {
    /// Ignores case, as many servers do. In a header, `_` counts as `-`, as it does to CGI.
    pub fn contains(&self, place: ParameterPlace, name: &str) -> bool {
        let mut given = self.0.iter().filter(|(own, _)| *own == place).map(|(_, name)| name.as_str());
        if place != ParameterPlace::Header {
            return given.any(|reserved| reserved.eq_ignore_ascii_case(name));
        }
        let fold = |name: &str| name.to_lowercase().replace('_', "-");
        let name = fold(name);
        HEADER_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
            || given.chain(HEADERS).any(|reserved| fold(reserved) == name)
    }

    /// Refuses a name that a caller chose. Frameworks read `key[]` as `key`, and take `_method` as the method.
    pub(super) fn check(&self, place: ParameterPlace, name: &str) -> Result<(), String> {
        let stem = name.split('[').next().unwrap_or_default().trim();
        if stem == "_method" || self.contains(place, name) || self.contains(place, stem) {
            return Err(format!("may not set the {place} parameter `{}`", stem.escape_debug()));
        }
        Ok(())
    }

    pub fn iter(&self) -> impl Iterator<Item = &(ParameterPlace, String)> {
        self.0.iter()
    }
}

impl FromIterator<(ParameterPlace, String)> for Reserved {
    fn from_iter<I: IntoIterator<Item = (ParameterPlace, String)>>(names: I) -> Self {
        Self(names.into_iter().collect())
    }
}
