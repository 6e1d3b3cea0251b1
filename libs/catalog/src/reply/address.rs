//! Takes bound and hidden arguments out of an address that the API has given.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

use crate::policy::{fold, reaches};
use crate::{Caller, Tool};

/// A shorter value, such as `1`, is often some record's id too.
const SHORTEST_DISTINCT_VALUE: usize = 4;

impl Tool {
    /// `address` without the query parameters that are bound or hidden, and with `{name}` in place of such an
    /// argument's value in the path.
    pub fn without_closed_arguments<'a>(&self, address: &'a str, caller: &Caller<'_>) -> Cow<'a, str> {
        if !self.has_closed_arguments() {
            return address.into();
        }
        let (path, query) = address.split_once('?').map_or((address, None), |(path, it)| (path, Some(it)));
        let mut shown = mask_segments(path, &self.closed_values(caller));
        if let Some(query) = query {
            let closed = self.closed_names();
            let is_open = |pair: &&str| {
                let mut names = url::form_urlencoded::parse(pair.as_bytes()).map(|(name, _)| name);
                !names.any(|name| closed.iter().any(|it| reaches(&name, it)))
            };
            let open = Vec::from_iter(query.split('&').filter(is_open)).join("&");
            shown.extend((!open.is_empty()).then(|| format!("?{open}")));
        }
        shown.into()
    }
}

fn mask_segments(path: &str, closed: &[(&str, String)]) -> String {
    let previous = std::iter::once("").chain(path.split('/'));
    let segments = previous.zip(path.split('/')).map(|(previous, segment)| {
        let (collection, text) = (fold(previous), percent_decode_str(segment).decode_utf8_lossy());
        // As `/workspaces/1` does for `workspace_id`.
        let follows_its_name = |name: &str| {
            let singular = collection.trim_end_matches('s');
            !singular.is_empty() && fold(name).starts_with(singular)
        };
        let argument = closed.iter().find(|(name, value)| {
            *value == *text && (value.len() >= SHORTEST_DISTINCT_VALUE || follows_its_name(name))
        });
        argument.map_or_else(|| segment.to_owned(), |(name, _)| format!("{{{name}}}"))
    });
    Vec::from_iter(segments).join("/")
}
