//! An MCP client of the 2026-07-28 revision.

use reqwest::RequestBuilder;
use serde_json::{Value, json};

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    pub url: String,
    pub token: String,
}

impl Client {
    pub fn new(url: &str, token: &str) -> Self {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(super::PATIENCE);
        Self { http: http.build().unwrap(), url: url.to_owned(), token: token.to_owned() }
    }

    pub fn request(&self, method: &str, mut params: Value) -> RequestBuilder {
        params["_meta"]["io.modelcontextprotocol/protocolVersion"] = json!("2026-07-28");
        params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
        let mut request = self.http.post(&self.url).bearer_auth(&self.token);
        if let Some(name) = params["name"].as_str().or(params["uri"].as_str()) {
            request = request.header("Mcp-Name", name);
        }
        request
            .header("MCP-Protocol-Version", "2026-07-28")
            .header("Mcp-Method", method)
            .json(&json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }))
    }

    pub fn call_request(&self, name: &str, arguments: Value) -> RequestBuilder {
        self.request("tools/call", json!({ "name": name, "arguments": arguments }))
    }

    /// The whole JSON-RPC response.
    pub async fn send(request: RequestBuilder) -> Value {
        request.send().await.unwrap().json().await.unwrap()
    }

    /// The result of a call that must have one.
    pub async fn call(&self, name: &str, arguments: Value) -> Value {
        let mut response = Self::send(self.call_request(name, arguments)).await;
        assert!(response["result"].is_object(), "{response}");
        response["result"].take()
    }

    /// Without `read_result`, which every list ends with.
    pub async fn tool_names(&self) -> Vec<String> {
        let response = Self::send(self.request("tools/list", json!({}))).await;
        let tools = response["result"]["tools"].as_array().unwrap_or_else(|| panic!("{response}"));
        let names = tools.iter().map(|tool| tool["name"].as_str().unwrap().to_owned());
        names.filter(|name| name != "read_result").collect()
    }
}

/// The first text block of a result.
pub fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {result}"))
}
