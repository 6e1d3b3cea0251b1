//! What a client puts into its requests, in each era.

use doorward_protocol::mcp::encode_header;
use http::{HeaderMap, HeaderValue};
use serde_json::{Map, Value, json};

use super::message::VERSION;

pub const MODERN: &str = "2026-07-28";
const LEGACY: &str = "2025-11-25";

fn client_info() -> Value {
    json!({ "name": "doorward", "version": env!("CARGO_PKG_VERSION") })
}

/// A server may offer an MCP App only to a host that declares the extension, and a call must find what was listed.
fn with_apps(mut capabilities: Value) -> Value {
    capabilities["extensions"] =
        json!({ "io.modelcontextprotocol/ui": { "mimeTypes": [doorward_catalog::VIEW_MEDIA_TYPE] } });
    capabilities
}

pub fn initialize_params(capabilities: Value) -> Map<String, Value> {
    Map::from_iter([
        ("protocolVersion".to_owned(), LEGACY.into()),
        ("capabilities".to_owned(), with_apps(capabilities)),
        ("clientInfo".to_owned(), client_info()),
    ])
}

pub fn modern_meta(capabilities: Value) -> Map<String, Value> {
    Map::from_iter([
        ("io.modelcontextprotocol/protocolVersion".to_owned(), MODERN.into()),
        ("io.modelcontextprotocol/clientInfo".to_owned(), client_info()),
        ("io.modelcontextprotocol/clientCapabilities".to_owned(), with_apps(capabilities)),
    ])
}

pub fn modern_headers(method: &'static str, params: &Map<String, Value>) -> HeaderMap {
    let mut headers = HeaderMap::new();
    headers.insert(VERSION, const { HeaderValue::from_static(MODERN) });
    headers.insert("mcp-method", HeaderValue::from_static(method));
    if let Some(name) = params.get("name").or(params.get("uri")).and_then(Value::as_str) {
        headers.insert("mcp-name", encode_header(name));
    }
    headers
}

/// Parameters with one member.
pub fn params(name: &str, value: impl Into<Value>) -> Map<String, Value> {
    Map::from_iter([(name.to_owned(), value.into())])
}
