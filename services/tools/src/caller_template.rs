//! Headers and parts of the base URL that are filled with facts about the caller.

use doorward_catalog::{Caller, CallerAttribute, HttpRequest, PolicyError};
use doorward_support::Secret;
use http::{HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use secrecy::ExposeSecret;
use url::Url;

use crate::settings::{SetupError, SourceSettings};

const IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// What would end a value, or start another in a list. An email address is left as it is.
const IN_HEADERS: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b',').add(b';').add(b'"').add(b'\\');

/// Text with `{caller.…}` in it.
pub struct Template {
    /// Each fact, with the text before it.
    facts: Vec<(String, CallerAttribute)>,
    end: String,
}

impl Template {
    /// A header's value is one fact, as in `bind`, or text with facts in braces. Any other is a secret.
    pub fn in_header(value: &Secret) -> Result<Option<Self>, String> {
        let Secret::Literal(text) = value else { return Ok(None) };
        match text.expose_secret() {
            text if text.contains('{') => Self::parse(text),
            text if CallerAttribute::is_meant_by(text) => Self::parse(&format!("{{{text}}}")),
            _ => Ok(None),
        }
    }

    /// `None` if it names no fact.
    fn parse(text: &str) -> Result<Option<Self>, String> {
        let mut pieces = text.split('{');
        let (mut facts, mut end) = (Vec::new(), pieces.next().unwrap_or_default().to_owned());
        for piece in pieces {
            if !CallerAttribute::is_meant_by(piece) {
                end.extend(["{", piece]);
                continue;
            }
            let (fact, after) = piece.split_once('}').ok_or("a `{caller.` is not closed")?;
            facts.push((std::mem::replace(&mut end, after.to_owned()), fact.trim().parse()?));
        }
        Ok((!facts.is_empty()).then_some(Self { facts, end }))
    }

    /// `encode` gives `None` for a value that cannot stand there.
    fn fill(&self, caller: &Caller<'_>, encode: fn(&str) -> Option<String>) -> Result<String, PolicyError> {
        let mut text = String::new();
        for (before, fact) in &self.facts {
            text.extend(
                [before, &encode(fact.of(caller)?).ok_or_else(|| unusable(fact))?].map(String::as_str),
            );
        }
        Ok(text + &self.end)
    }

    fn refusal(&self) -> PolicyError {
        unusable(&self.facts[0].1)
    }
}

fn unusable(fact: &CallerAttribute) -> PolicyError {
    PolicyError::Attribute(fact.clone(), "cannot be put into the API's address")
}

/// The settings of `source` that name facts, as they are written.
pub fn templates(source: &SourceSettings) -> Vec<String> {
    let headers = source.headers.iter().filter_map(|(name, value)| {
        let facts = Template::in_header(value).ok()??.facts;
        Some(format!(
            "header {name}: {}",
            Vec::from_iter(facts.iter().map(|(_, it)| it.to_string())).join(", ")
        ))
    });
    // The rest of the URL differs from one deployment to the next.
    let in_url = source.address().and_then(|url| Template::parse(&with_braces(url.as_str())).ok()?);
    let in_url = in_url.into_iter().flat_map(|url| url.facts).map(|(_, fact)| format!("base_url: {fact}"));
    headers.chain(in_url).collect()
}

/// A URL's path holds braces encoded.
fn with_braces(text: &str) -> String {
    text.replace("%7B", "{").replace("%7D", "}")
}

/// The start of one part of the base URL, as requests have it, and the template that it spells.
type UrlPrefix = Option<(String, Template)>;

#[derive(Default)]
pub struct CallerTemplates {
    headers: Vec<(HeaderName, Template)>,
    host: UrlPrefix,
    path: UrlPrefix,
    query: UrlPrefix,
}

impl CallerTemplates {
    pub fn new(source: &SourceSettings) -> Result<Self, SetupError> {
        let name = &source.name;
        let mut templates = match source.address() {
            Some(url) => Self::in_url(url).map_err(|problem| SetupError::at(name, "base_url", problem))?,
            None => Self::default(),
        };
        for (header, value) in &source.headers {
            let error = |problem: &str| SetupError::at(name, &format!("headers.{header}"), problem);
            if let Some(template) = Template::in_header(value).map_err(|problem| error(&problem))? {
                templates.headers.push((header.parse().map_err(|_| error("not a header name"))?, template));
            }
        }
        Ok(templates)
    }

    fn in_url(url: &Url) -> Result<Self, String> {
        let start = |text: &str| {
            Ok::<_, String>(Template::parse(&with_braces(text))?.map(|it| (text.to_owned(), it)))
        };
        let host = start(url.host_str().unwrap_or_default())?;
        if host.as_ref().is_some_and(|(_, host)| !host.end.contains('.')) {
            return Err(
                "a fact in the host needs a fixed domain after it, as in {caller.workspace}.example.com"
                    .into(),
            );
        }
        let (path, query) =
            (start(url.path().trim_end_matches('/'))?, start(url.query().unwrap_or_default())?);
        Ok(Self { headers: Vec::new(), host, path, query })
    }

    /// Only the base URL's own part of a request is filled, so an argument that spells a fact stays text.
    pub fn fill(&self, request: &mut HttpRequest, caller: &Caller<'_>) -> Result<(), PolicyError> {
        for (name, template) in &self.headers {
            let value =
                template.fill(caller, |fact| Some(utf8_percent_encode(fact, IN_HEADERS).to_string()))?;
            request.headers.insert(name, HeaderValue::try_from(value).map_err(|_| template.refusal())?);
        }
        // An operation that is served from elsewhere would lose the fact, and is refused.
        let filled = |(start, template): &(String, Template), whole: &str, encode| {
            let rest = whole.strip_prefix(start).ok_or_else(|| template.refusal())?;
            Ok::<_, PolicyError>(template.fill(caller, encode)? + rest)
        };
        let url = &mut request.url;
        if let Some(host) = &self.host {
            let name = filled(host, url.host_str().unwrap_or_default(), as_label)?;
            url.set_host(Some(&name)).map_err(|_| host.1.refusal())?;
        }
        if let Some(path) = &self.path {
            url.set_path(&filled(path, url.path(), as_segment)?);
        }
        if let Some(query) = &self.query {
            let encode = |fact: &str| Some(utf8_percent_encode(fact, IN_URLS).to_string());
            url.set_query(Some(&filled(query, url.query().unwrap_or_default(), encode)?));
        }
        Ok(())
    }
}

/// Capitals are refused, since `Acme` would reach the host of `acme`.
fn as_label(fact: &str) -> Option<String> {
    let is_label =
        fact.len() <= 63 && fact.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'));
    is_label.then(|| fact.to_owned())
}

/// Some servers decode a path, even twice, before they split it.
fn as_segment(fact: &str) -> Option<String> {
    let decoded = percent_decode_str(fact).decode_utf8_lossy();
    let is_segment = !decoded.contains(['/', '\\', ';']) && !decoded.trim_matches('.').is_empty();
    is_segment.then(|| utf8_percent_encode(fact, IN_URLS).to_string())
}
