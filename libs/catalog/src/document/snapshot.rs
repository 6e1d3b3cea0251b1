//! Copies of remote documents, kept in the manifest so that the gates need no network.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};
use url::{Position, Url};

use crate::digest::Digest;
use crate::{Location, SourceSpec, document};

/// Stands in for a deployment's host (RFC 2606).
const NOWHERE: &str = "api.invalid";
/// How deep in the manifest a document starts.
const NEW_LINE: &str = "\n      ";

/// By source, then by a digest of the address, which may itself hold a secret or a deployment's host.
#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct Snapshots(BTreeMap<String, BTreeMap<String, Box<RawValue>>>);

impl Snapshots {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, source: &SourceSpec, url: &Url) -> Option<Vec<u8>> {
        let json = self.0.get(&source.name)?.get(&key(source, url))?.get();
        Some(serde_json::from_str::<String>(json).map_or_else(|_| json.into(), String::into_bytes))
    }

    /// Keeps what `url` answered. What does not parse is left for the catalogue to report.
    pub fn insert(&mut self, source: &SourceSpec, url: &Url, bytes: &[u8]) {
        let Ok(mut document) = document::parse(&Location::Url(url.clone()), bytes) else { return };
        hide_deployment(&mut document);
        let inline = RawValue::from_string(format!("{document:#}").replace('\n', NEW_LINE));
        // A `RawValue` refuses a document that has `serde_json`'s own key for one, so that is kept as a string.
        if let Ok(text) = inline.or_else(|_| to_raw_value(&document.to_string())) {
            self.0.entry(source.name.clone()).or_default().insert(key(source, url), text);
        }
    }
}

fn key(source: &SourceSpec, url: &Url) -> String {
    let address = match &source.document {
        Location::Url(main) if main == url => url.path(),
        Location::Url(main) if main.origin() == url.origin() => &url[Position::BeforePath..],
        _ => &url[Position::BeforeHost..],
    };
    Digest::of(&json!(address)).short().into()
}

/// Removes the API's own hosts, which many frameworks fill in from the request for the document.
fn hide_deployment(document: &mut Value) {
    let own: Vec<String> = server_urls(document).filter_map(|url| Some(split_host(url)?.0.into())).collect();
    let hide = |owner: &mut Value| {
        for url in server_urls(owner) {
            if let Some((_, path)) = split_host(url).filter(|(host, _)| own.iter().any(|own| own == host)) {
                *url = format!("https://{NOWHERE}{path}");
            }
        }
    };
    hide(document);
    for key in ["paths", "x-ms-paths"] {
        for item in fields(document.get_mut(key)) {
            hide(item);
            fields(Some(item)).for_each(hide);
        }
    }
    if let Some(host) = document.get_mut("host") {
        *host = NOWHERE.into();
    }
    for pointer in ["/components/securitySchemes", "/securityDefinitions"] {
        for scheme in fields(document.pointer_mut(pointer)).filter_map(Value::as_object_mut) {
            scheme.retain(|key, _| key != "flows" && !key.ends_with("Url"));
        }
    }
}

fn fields(object: Option<&mut Value>) -> impl Iterator<Item = &mut Value> {
    object.and_then(Value::as_object_mut).into_iter().flat_map(Map::values_mut)
}

fn server_urls(owner: &mut Value) -> impl Iterator<Item = &mut String> {
    let servers = owner.get_mut("servers").and_then(Value::as_array_mut).into_iter().flatten();
    servers.filter_map(|server| match server.get_mut("url") {
        Some(Value::String(url)) => Some(url),
        _ => None,
    })
}

/// The scheme and host, and the rest. A template names no one deployment, so it has none.
fn split_host(url: &str) -> Option<(&str, &str)> {
    let start = url.find("//")? + 2;
    let (host, path) = url.split_at(url[start..].find('/').map_or(url.len(), |end| start + end));
    (!host.contains('{')).then_some((host, path))
}
