//! What a client puts into its requests, in each era.

use doorward_protocol::mcp::encode_header;
use http::{HeaderMap, HeaderValue};
use serde_json::{Map, Value, json};

use super::connection::VERSION;

pub const MODERN: &str = "2026-07-28";

pub fn client_info() -> Value {
    json!({ "name": "doorward", "version": env!("CARGO_PKG_VERSION") })
}

pub fn modern_meta(capabilities: Value) -> Map<String, Value> {
    Map::from_iter([
        ("io.modelcontextprotocol/protocolVersion".to_owned(), MODERN.into()),
        ("io.modelcontextprotocol/clientInfo".to_owned(), client_info()),
        ("io.modelcontextprotocol/clientCapabilities".to_owned(), capabilities),
    ])
}

pub fn modern_headers(headers: &mut HeaderMap, method: &'static str, name: Option<&str>) {
    headers.insert(VERSION, const { HeaderValue::from_static(MODERN) });
    headers.insert("mcp-method", HeaderValue::from_static(method));
    if let Some(name) = name {
        headers.insert("mcp-name", encode_header(name));
    }
}
