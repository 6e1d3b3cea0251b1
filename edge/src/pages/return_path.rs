//! Where a person was going when they were asked to sign in.

use std::fmt;

use axum::response::Redirect;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use percent_encoding::{CONTROLS, utf8_percent_encode};

use super::{path, view::View};

/// A path and query of this deployment, without its prefix. It travels in base64url, which survives any
/// number of forms and redirects unchanged.
pub struct ReturnPath(String);

impl ReturnPath {
    /// Anything that could lead to another site becomes the home page.
    pub fn new(path: &str) -> Self {
        let is_local = path.starts_with('/') && !path[1..].starts_with(['/', '\\']);
        let path = if is_local && !path.contains(char::is_control) { path } else { path::HOME };
        // A `Location` header holds only ASCII.
        Self(utf8_percent_encode(path, CONTROLS).to_string())
    }

    pub fn decode(text: &str) -> Self {
        let path = BASE64_URL_SAFE_NO_PAD.decode(text).ok().and_then(|path| String::from_utf8(path).ok());
        Self::new(&path.unwrap_or_default())
    }

    pub fn path(&self) -> &str {
        &self.0
    }

    pub fn query(&self) -> &str {
        self.0.split_once('?').map_or("", |(_, query)| query)
    }

    pub fn redirect(&self, view: &View) -> Redirect {
        Redirect::to(&view.href(&self.0))
    }
}

impl fmt::Display for ReturnPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&BASE64_URL_SAFE_NO_PAD.encode(&self.0))
    }
}
