//! Parses and changes a URL, as the WHATWG standard says, for the class `URL`.

use serde_json::json;
use url::{Url, quirks};

/// The parts as a JSON object, or `None` if it is no URL.
pub fn parse(input: String, base: Option<String>) -> Option<String> {
    let base = base.map(|base| Url::parse(&base)).transpose().ok()?;
    Url::options().base_url(base.as_ref()).parse(&input).ok().as_ref().map(parts)
}

/// A value that does not fit changes nothing.
pub fn with(href: String, part: String, value: String) -> Option<String> {
    let url = &mut Url::parse(&href).ok()?;
    match part.as_str() {
        "href" => quirks::set_href(url, &value).ok()?,
        "protocol" => _ = quirks::set_protocol(url, &value),
        "username" => _ = quirks::set_username(url, &value),
        "password" => _ = quirks::set_password(url, &value),
        "host" => _ = quirks::set_host(url, &value),
        "hostname" => _ = quirks::set_hostname(url, &value),
        "port" => _ = quirks::set_port(url, &value),
        "pathname" => quirks::set_pathname(url, &value),
        "search" => quirks::set_search(url, &value),
        "hash" => quirks::set_hash(url, &value),
        _ => {}
    }
    Some(parts(url))
}

/// Names and values, in turn.
pub fn parse_query(query: String) -> Vec<String> {
    url::form_urlencoded::parse(query.as_bytes())
        .flat_map(|(name, value)| [name.into(), value.into()])
        .collect()
}

pub fn encode_query_part(text: String) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

fn parts(url: &Url) -> String {
    json!({
        "href": quirks::href(url),
        "origin": quirks::origin(url),
        "protocol": quirks::protocol(url),
        "username": quirks::username(url),
        "password": quirks::password(url),
        "host": quirks::host(url),
        "hostname": quirks::hostname(url),
        "port": quirks::port(url),
        "pathname": quirks::pathname(url),
        "search": quirks::search(url),
        "hash": quirks::hash(url),
    })
    .to_string()
}
