//! The operator's small files, such as a directory's domain-verification challenge.

use std::{fs::File, io::Read, path::Path};

use super::assets::Asset;

const MAX_BYTES: u64 = 256 << 10;
/// How the names of Doorward's own documents under `/.well-known` begin.
const TAKEN: [&str; 3] = ["oauth-", "openid-", "jwks."];

/// `route` is `/.well-known/NAME` or `/NAME.EXTENSION`, so it cannot take the place of a page.
pub fn read(route: &str, file: &Path) -> Result<Asset, String> {
    let is_plain = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
    };
    match route.strip_prefix("/.well-known/") {
        Some(name) if TAKEN.iter().any(|taken| name.starts_with(taken)) => {
            return Err("the OAuth server uses that path".to_owned());
        }
        Some(name) if is_plain(name) => {}
        None if route.strip_prefix('/').is_some_and(|name| is_plain(name) && name.contains('.')) => {}
        _ => return Err("expected a path such as /.well-known/challenge or /robots.txt".to_owned()),
    }
    let mut contents = Vec::new();
    let length = File::open(file).and_then(|opened| opened.take(MAX_BYTES + 1).read_to_end(&mut contents));
    if length.map_err(|cause| format!("cannot read {}: {cause}", file.display()))? as u64 > MAX_BYTES {
        return Err(format!("{} is larger than 256 KiB", file.display()));
    }
    Ok(Asset::new(route, media_type(file).unwrap_or("text/plain; charset=utf-8"), contents))
}

pub fn media_type(file: &Path) -> Option<&'static str> {
    Some(match file.extension()?.to_ascii_lowercase().to_str()? {
        "svg" => "image/svg+xml",
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "webp" => "image/webp",
        "ico" => "image/x-icon",
        "json" => "application/json",
        "xml" => "application/xml",
        "html" => "text/html; charset=utf-8",
        _ => return None,
    })
}
