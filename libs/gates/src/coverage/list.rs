//! Reads a list of routes: `METHOD /path` on each line.

use super::App;
use super::route::{ANY, Route};
use crate::Finding;
use crate::finding::Place;
use doorward_catalog::decode_text;
use doorward_catalog::text::shorten;

pub(super) const METHODS: [&str; 10] =
    ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "QUERY", "TRACE", "CONNECT"];
const MAX_PATH_BYTES: usize = 2048;

impl App {
    /// Adds the routes of a list. `file` names it in findings.
    pub fn add_list(&mut self, file: &str, bytes: &[u8]) {
        let text = match decode_text(bytes) {
            Ok(text) => text,
            Err(cause) => return self.errors.push(Finding::error("unreadable", cause).in_file(file)),
        };
        let text = text.replace("\r\n", "\n");
        let lines = text.split(['\n', '\r']).map(str::trim).zip(1..);
        for (text, line) in lines.filter(|(text, _)| !text.is_empty() && !text.starts_with('#')) {
            let place = Place { file: file.into(), line };
            match routes(text, &place) {
                Some(routes) => self.routes.extend(routes),
                None => {
                    let message = format!("expected `METHOD /path`, found `{}`", shorten(text, 200));
                    self.errors.push(Finding::error("unreadable", message).at(Some(&place)));
                }
            }
        }
    }
}

/// Methods, then a path, then anything, such as the handler's name.
fn routes(line: &str, place: &Place) -> Option<Vec<Route>> {
    let mut methods = Vec::new();
    let mut words = line.split_whitespace();
    let path = loop {
        let word = words.next()?;
        match word.split([',', '|']).filter(|name| !name.is_empty()).map(method).collect::<Option<Vec<_>>>() {
            // Laravel prints no leading slash, so `options` after a method is a path.
            Some(more) if methods.is_empty() || word != word.to_lowercase() => methods.extend(more),
            _ => break word,
        }
    };
    if methods.is_empty() || path.len() > MAX_PATH_BYTES || path.contains("://") {
        return None;
    }
    let is_automatic = |method: &String| method == "HEAD" || method == "OPTIONS";
    let has_own = !methods.iter().all(is_automatic);
    let route = |method| Route {
        implied: has_own && is_automatic(method),
        ..Route::new(method, path, Some(place.clone()))
    };
    Some(methods.iter().map(route).collect())
}

pub(super) fn method(word: &str) -> Option<String> {
    match word.to_ascii_uppercase() {
        any if ["ANY", "ALL", ANY].contains(&any.as_str()) => Some(ANY.into()),
        method => METHODS.contains(&method.as_str()).then_some(method),
    }
}
