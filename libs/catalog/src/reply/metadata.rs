//! What a reply says outside its body: the headers that a model needs, and whether the API has a further page.

use std::cell::Cell;

use http::HeaderMap;
use serde_json::{Map, Value};
use url::Url;

use super::headers::HeaderKind;
use super::link;
use super::next_page::{self, Parameter, Parameters, Signature};
use crate::{Caller, Tool};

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
    pub caller: &'a Caller<'a>,
    /// Makes an opaque token of a cursor, for the argument or field at that path, or else for any that
    /// [`names_cursor`](crate::names_cursor).
    pub seal: &'a dyn Fn(Option<&str>, &str) -> String,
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
        let (mut position, mut cursors) = (None, Vec::new());
        for (name, value) in exchange.headers {
            let Some(meaning) = policy.headers.meaning(name, value, !self.is_read_only()) else { continue };
            let value = String::from_utf8_lossy(value.as_bytes());
            metadata.has_more |= matches!(meaning, HeaderKind::NextPage | HeaderKind::HasMore);
            if meaning == HeaderKind::NextPage && is_address(&value) && self.hides_arguments() {
                continue;
            }
            let is_passed = match meaning {
                HeaderKind::Total => !policy.redactions.names_header(name.as_str()),
                // Any other header can hold a field of a record, under no name.
                _ if redacts => false,
                HeaderKind::NextPage => !self.seals_cursors() || next_page::is_counter(name.as_str(), &value),
                HeaderKind::HasMore | HeaderKind::Other => true,
            };
            match meaning {
                _ if !is_passed => {}
                HeaderKind::Other => {
                    metadata.pass(name.as_str(), &self.without_closed_arguments(&value, exchange.caller));
                }
                _ => metadata.pass(name.as_str(), &value),
            }
            if meaning == HeaderKind::NextPage {
                if !is_passed && !redacts {
                    cursors.push((name.as_str(), value.clone()));
                }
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
        metadata.next = self.next_arguments(&signature, &changed, exchange);
        if metadata.next.is_none() {
            // The model may see which argument these are for.
            for (header, cursor) in cursors {
                metadata.pass(header, &(exchange.seal)(None, &cursor));
            }
            if let Some(link) = link.filter(|_| !redacts && !self.hides_arguments()) {
                metadata.pass("link", &format!("<{link}>; rel=\"next\""));
            }
        }
        metadata
    }

    /// Whether callers get an opaque token in place of the API's cursor, which may hold any argument of the call or
    /// field of a record, in any encoding.
    pub fn seals_cursors(&self) -> bool {
        !self.redactions().is_empty() || self.has_closed_arguments()
    }

    /// The next page's address repeats the request, and so any argument that the caller is not to know.
    fn hides_arguments(&self) -> bool {
        !self.exposure().from_caller.is_empty() || self.has_closed_arguments()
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
        changed: &Parameters,
        exchange: Exchange<'_>,
    ) -> Option<Map<String, Value>> {
        if !self.is_read_only() {
            return None;
        }
        let may_be_redacted = self.reply().redactions.detector(exchange.body);
        let is_withheld = Cell::new(false);
        let show = |Parameter { name, argument, takes_any_text }: Parameter<'_>, value: &str| {
            if self.seals_cursors() && !next_page::is_counter(name, value) {
                if takes_any_text {
                    return (exchange.seal)(Some(argument), value);
                }
                is_withheld.set(is_withheld.get() || may_be_redacted(name, value));
            }
            value.to_owned()
        };
        let given = if exchange.arguments.is_empty() { b"{}" } else { exchange.arguments };
        let mut given = doorward_json::parse_object(given).ok()?;
        self.correct_case(&mut given);
        signature.apply(given, changed, &show).filter(|_| !is_withheld.get())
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
