//! The cookies of one session, with which a balancer pins it to one server.

use http::{HeaderMap, HeaderValue, header};
use parking_lot::Mutex;

/// RFC 6265, section 6.1.
const MAX_COOKIES: usize = 50;
const MAX_COOKIE_BYTES: usize = 4096;

/// A session has one URL and a short life, so of a cookie's attributes only its removal matters.
#[derive(Default)]
pub struct Cookies(Mutex<Vec<(String, String)>>);

impl Cookies {
    pub fn store(&self, response: &HeaderMap) {
        for line in response.get_all(header::SET_COOKIE).iter().filter_map(|line| line.to_str().ok()) {
            let mut parts = line.split(';').map(str::trim);
            let pair = parts.next().filter(|pair| pair.len() <= MAX_COOKIE_BYTES);
            let Some((name, value)) = pair.and_then(|pair| pair.split_once('=')) else { continue };
            let is_removed = value.is_empty() || parts.any(|part| part.eq_ignore_ascii_case("max-age=0"));
            let mut cookies = self.0.lock();
            cookies.retain(|(known, _)| known != name);
            if !is_removed && cookies.len() < MAX_COOKIES {
                cookies.push((name.to_owned(), value.to_owned()));
            }
        }
    }

    pub fn header(&self) -> Option<HeaderValue> {
        let pairs = Vec::from_iter(self.0.lock().iter().map(|(name, value)| format!("{name}={value}")));
        pairs.first().and_then(|_| pairs.join("; ").try_into().ok())
    }
}
