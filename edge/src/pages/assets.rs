//! The stylesheet and the logo. Their paths name their contents, so browsers may keep them for good.

use aws_lc_rs::digest;
use axum::{Router, routing::get};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use bytes::Bytes;
use http::header;

use super::Branding;

#[derive(Clone, Debug)]
pub struct Asset {
    route: &'static str,
    /// The route, and a query that changes with the contents.
    pub path: String,
    media_type: &'static str,
    contents: Bytes,
}

impl Asset {
    pub fn new(route: &'static str, media_type: &'static str, contents: impl Into<Bytes>) -> Self {
        let contents = contents.into();
        let version =
            BASE64_URL_SAFE_NO_PAD.encode(&digest::digest(&digest::SHA256, &contents).as_ref()[..9]);
        Self { route, path: format!("{route}?v={version}"), media_type, contents }
    }
}

pub fn routes(branding: &Branding) -> Router {
    [&branding.stylesheet, &branding.logo].into_iter().fold(Router::new(), |router, asset| {
        let headers = [
            (header::CONTENT_TYPE, asset.media_type),
            (header::CACHE_CONTROL, "public, max-age=31536000, immutable"),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            // An SVG that is opened by itself is a page, and could hold a script.
            (header::CONTENT_SECURITY_POLICY, "default-src 'none'; style-src 'unsafe-inline'; sandbox"),
        ];
        router.route(asset.route, get((headers, asset.contents.clone())))
    })
}
