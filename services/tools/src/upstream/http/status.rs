//! What an HTTP status says about the request that it answers.

use http::{HeaderMap, StatusCode, header};
use reqwest::Response;
use url::Url;

use crate::upstream::reply::{Delivery, may_be_from_a_proxy};

pub fn delivery(status: StatusCode, headers: &HeaderMap) -> Delivery {
    match status {
        _ if status.is_success() || status == StatusCode::NOT_MODIFIED => Delivery::Succeeded,
        // Many frameworks answer this once a POST is done, and others to send it to a sign-in page.
        StatusCode::FOUND => Delivery::InDoubt,
        // Whoever says when to come back has turned the request away on purpose.
        StatusCode::SERVICE_UNAVAILABLE if headers.contains_key(header::RETRY_AFTER) => Delivery::Failed,
        _ if may_be_from_a_proxy(status) => Delivery::InDoubt,
        _ => Delivery::Failed,
    }
}

pub fn summary(status: StatusCode) -> String {
    let is_redirect = status.is_redirection() && status != StatusCode::NOT_MODIFIED;
    format!("The API answered {status}.{}", if is_redirect { " The redirect was not followed." } else { "" })
}

/// Where a redirect points, what was created, or when to try again.
pub fn hints(headers: &HeaderMap) -> String {
    let line = |name| Some(format!("\n{name}: {}", String::from_utf8_lossy(headers.get(&name)?.as_bytes())));
    [header::LOCATION, header::RETRY_AFTER].into_iter().filter_map(line).collect()
}

/// Where to send a GET next, if that is within the origin. After a 301 or 302, a GET in place of another method would
/// report a write that may never have happened.
pub fn redirect_to_get(response: &Response, was_get: bool) -> Option<Url> {
    match response.status() {
        StatusCode::SEE_OTHER => {}
        StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND if was_get => {}
        _ => return None,
    }
    let location = str::from_utf8(response.headers().get(header::LOCATION)?.as_bytes()).ok()?;
    response.url().join(location).ok().filter(|url| url.origin() == response.url().origin())
}
