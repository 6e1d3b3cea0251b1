//! Files that are served from memory.

use axum::{Router, routing::get};
use bytes::Bytes;
use doorward_protocol::Site;
use http::header;

use super::Branding;
use crate::fingerprint::fingerprint;

#[derive(Clone, Debug)]
pub struct Asset {
    route: String,
    /// The route, and a query that changes with the contents.
    pub path: String,
    media_type: &'static str,
    contents: Bytes,
}

impl Asset {
    pub fn new(route: &str, media_type: &'static str, contents: impl Into<Bytes>) -> Self {
        let contents = contents.into();
        let version = &fingerprint(&contents)[..12];
        Self { route: route.to_owned(), path: format!("{route}?v={version}"), media_type, contents }
    }
}

pub fn routes(branding: &Branding, site: &Site) -> Router {
    // Pages link to these by paths that name their contents, so browsers may keep them for good.
    let linked = [&branding.stylesheet, &branding.script, &branding.logo];
    let linked = linked.map(|asset| (asset, "public, max-age=31536000, immutable"));
    let files = branding.files.iter().filter(|file| !site.resources().contains(&file.route));
    let assets = linked.into_iter().chain(files.map(|file| (file, "no-cache")));
    assets.fold(Router::new(), |router, (asset, caching)| {
        let headers = [
            (header::CONTENT_TYPE, asset.media_type),
            (header::CACHE_CONTROL, caching),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            // An SVG that is opened by itself is a page, and could hold a script.
            (header::CONTENT_SECURITY_POLICY, "default-src 'none'; style-src 'unsafe-inline'; sandbox"),
        ];
        router.route(&asset.route, get((headers, asset.contents.clone())))
    })
}
