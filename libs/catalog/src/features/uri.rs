//! Matches a URI against a URI template (RFC 6570), which the RFC itself defines only the other way round.

use std::str::FromStr;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::{Captures, Regex};
use serde_json::{Map, Value};

const MAX_URI_BYTES: usize = 8 << 10;

#[derive(Debug, Clone)]
pub(crate) struct UriTemplate {
    pattern: Regex,
    /// One for each group of `pattern`, but for the last, which holds the query.
    in_path: Vec<String>,
    in_query: Vec<String>,
    /// Of two templates that match, the one with more fixed text is meant.
    pub fixed_bytes: usize,
}

/// `uri` as a server may read it: normalised as a URL, and with needless escapes undone (RFC 3986, section 6.2.2).
pub(crate) fn normalized(uri: &str) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new("%[[:xdigit:]]{2}").expect("it is valid"));
    let uri = ESCAPE.replace_all(uri, |escape: &Captures<'_>| {
        let letter = percent_decode_str(&escape[0]).decode_utf8_lossy();
        let is_unreserved = letter.chars().all(|it| it.is_ascii_alphanumeric() || "-._~".contains(it));
        if is_unreserved { letter.into_owned() } else { escape[0].to_ascii_uppercase() }
    });
    url::Url::parse(&uri).map_or_else(|_| uri.into_owned(), String::from)
}

impl FromStr for UriTemplate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut pieces = text.split('{');
        let start = pieces.next().unwrap_or_default();
        let (mut pattern, mut fixed_bytes) = (format!("(?s)^{}", regex::escape(start)), start.len());
        let (mut in_path, mut in_query) = (Vec::new(), Vec::new());
        for piece in pieces {
            let (expression, after) = piece.split_once('}').ok_or("a `{` is not closed")?;
            let (operator, names) =
                expression.split_at(usize::from(expression.starts_with(['+', '#', '.', '/', '?', '&'])));
            for (index, name) in names.split(',').enumerate() {
                let (name, explodes) = name.strip_suffix('*').map_or((name, false), |name| (name, true));
                let is_name = !name.is_empty()
                    && name.chars().all(|it| it.is_ascii_alphanumeric() || "_.-".contains(it));
                if !is_name || in_path.iter().chain(&in_query).any(|known| known == name) {
                    return Err(format!(
                        "`{{{expression}}}` cannot be matched; write each variable once, as in `{{id}}` or `{{+path}}`"
                    ));
                }
                let separator = match (operator, index) {
                    ("?" | "&", _) => {
                        in_query.push(name.to_owned());
                        continue;
                    }
                    ("." | "/", _) | ("#", 0) => operator,
                    (_, 0) => "",
                    _ => ",",
                };
                pattern += &regex::escape(separator);
                pattern += if explodes || matches!(operator, "+" | "#") { "(.+?)" } else { "([^/?#]+?)" };
                in_path.push(name.to_owned());
            }
            pattern += &regex::escape(after);
            fixed_bytes += after.len();
        }
        pattern += if in_query.is_empty() { "$" } else { "(?:[?&]([^#]*))?$" };
        let pattern = Regex::new(&pattern).map_err(|_| "the URI template is too long")?;
        Ok(Self { pattern, in_path, in_query, fixed_bytes })
    }
}

impl UriTemplate {
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.in_path.iter().chain(&self.in_query).map(String::as_str)
    }

    /// The decoded value of each variable that `uri` gives.
    pub fn matches(&self, uri: &str) -> Option<Map<String, Value>> {
        let groups = self.pattern.captures(Some(uri).filter(|uri| uri.len() <= MAX_URI_BYTES)?)?;
        let mut groups = groups.iter().skip(1).flatten().map(|group| group.as_str());
        let mut values = Map::new();
        for name in &self.in_path {
            let value = percent_decode_str(groups.next()?).decode_utf8().ok()?;
            // A server that tidies the URI would end up under another template.
            if value.split(['/', '\\']).any(|segment| segment == "..") || value.contains(char::is_control) {
                return None;
            }
            values.insert(name.clone(), value.into());
        }
        for (name, value) in url::form_urlencoded::parse(groups.next().unwrap_or_default().as_bytes()) {
            let name = self.in_query.iter().find(|known| **known == name)?;
            if values.insert(name.clone(), value.into()).is_some() {
                return None;
            }
        }
        Some(values)
    }
}
