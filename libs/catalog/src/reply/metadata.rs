//! What a reply says outside its body: the headers that a model needs, and whether the API has a further page.

use std::borrow::Cow;

use http::HeaderMap;
use serde_json::{Map, Value};
use url::Url;

use super::headers::HeaderKind;
use super::link;
use super::next_page::{self, Parameters, Signature};
use crate::Tool;
use crate::policy::reaches;

const MAX_VALUE_BYTES: usize = 4096;
/// Of all the headers that are passed on.
const MAX_BYTES: usize = 6144;

/// A successful HTTP exchange.
#[derive(Clone, Copy)]
pub struct Exchange<'a> {
    /// A JSON object, as the caller gave it.
    pub arguments: &'a [u8],
    /// What was asked for. Only a `Link` header needs it.
    pub url: Option<&'a Url>,
    pub headers: &'a HeaderMap,
    /// Before redaction.
    pub body: &'a [u8],
}

#[derive(Debug, Default, Clone, PartialEq)]
pub struct ReplyMetadata {
    /// By name, in lower case.
    pub headers: Vec<(String, String)>,
    pub has_more: bool,
    /// All the arguments for the next page, if there is one and they can be told.
    pub next: Option<Map<String, Value>>,
}

impl Tool {
    /// It allocates nothing for a reply that has nothing to say.
    pub fn reply_metadata(&self, exchange: Exchange<'_>) -> ReplyMetadata {
        let (policy, link) = (self.reply(), link::next(exchange.headers));
        let redacts = !policy.redactions.is_empty();
        let mut metadata = ReplyMetadata { has_more: link.is_some(), ..ReplyMetadata::default() };
        let mut position = None;
        for (name, value) in exchange.headers {
            let Some(meaning) = policy.headers.meaning(name, value, !self.is_read_only()) else { continue };
            let value = String::from_utf8_lossy(value.as_bytes());
            metadata.has_more |= matches!(meaning, HeaderKind::NextPage | HeaderKind::HasMore);
            if meaning == HeaderKind::NextPage && is_address(&value) && self.hides_arguments() {
                continue;
            }
            // Any other header can hold a field of a record, under no name.
            if meaning == HeaderKind::Total || !redacts {
                metadata.pass(name.as_str(), &self.without_closed_parameters(&value));
            }
            if meaning == HeaderKind::NextPage {
                position = Some((name.as_str(), value));
            }
        }
        if !metadata.has_more {
            return metadata;
        }
        let signature = self.signature();
        let changed = match (link.zip(exchange.url), position) {
            (Some((link, url)), _) => next_page::changed_by(link, url),
            (None, position) => Parameters::from_iter(position.and_then(|(header, value)| {
                Some((signature.parameter_for(header)?.to_owned(), vec![value.into_owned()]))
            })),
        };
        metadata.next = self.next_arguments(&signature, changed, exchange);
        if let Some(link) = link.filter(|_| metadata.next.is_none() && !redacts && !self.hides_arguments()) {
            metadata.pass("link", &format!("<{link}>; rel=\"next\""));
        }
        metadata
    }

    /// `address` without the query parameters that are bound or hidden, which an API often repeats.
    pub fn without_closed_parameters<'a>(&self, address: &'a str) -> Cow<'a, str> {
        let Some((path, query)) = address.split_once('?') else { return address.into() };
        let closed = self.closed_names();
        let is_open = |pair: &&str| {
            let mut names = url::form_urlencoded::parse(pair.as_bytes()).map(|(name, _)| name);
            !names.any(|name| closed.iter().any(|it| reaches(&name, it)))
        };
        format!("{path}?{}", Vec::from_iter(query.split('&').filter(is_open)).join("&")).into()
    }

    /// The next page's address repeats the request, and so any argument that the caller is not to know.
    fn hides_arguments(&self) -> bool {
        !self.exposure().from_caller.is_empty() || !self.closed_names().is_empty()
    }

    fn signature(&self) -> Signature {
        let mut definition = doorward_json::parse(self.definition()).unwrap_or_default();
        let properties = definition["inputSchema"]["properties"].as_object_mut().map(std::mem::take);
        Signature { infos: self.argument_infos(), properties: properties.unwrap_or_default() }
    }

    /// A write has none, since nobody should be told to repeat one.
    fn next_arguments(
        &self,
        signature: &Signature,
        mut changed: Parameters,
        exchange: Exchange<'_>,
    ) -> Option<Map<String, Value>> {
        if !self.is_read_only() {
            return None;
        }
        let may_be_redacted = self.reply().redactions.detector(exchange.body);
        let is_safe =
            |name: &str, value: &str| next_page::is_counter(name, value) || !may_be_redacted(name, value);
        let count = changed.len();
        changed.retain(|name, values| values.iter().all(|value| is_safe(name, value)));
        let given = if exchange.arguments.is_empty() { b"{}" } else { exchange.arguments };
        let mut given = doorward_json::parse_object(given).ok()?;
        self.correct_case(&mut given);
        signature.apply(given, &changed).filter(|_| changed.len() == count)
    }
}

fn is_address(value: &str) -> bool {
    value.starts_with('/') || value.contains('?') || value.contains("://")
}

impl ReplyMetadata {
    /// A header that comes twice is one list (RFC 9110 section 5.3).
    fn pass(&mut self, name: &str, value: &str) {
        let used: usize = self.headers.iter().map(|(name, value)| name.len() + value.len()).sum();
        if value.len() > MAX_VALUE_BYTES || used + value.len() > MAX_BYTES {
            return;
        }
        match self.headers.iter_mut().find(|(known, _)| known == name) {
            Some((_, list)) => list.extend([", ", value]),
            None => self.headers.push((name.to_owned(), value.to_owned())),
        }
    }
}
