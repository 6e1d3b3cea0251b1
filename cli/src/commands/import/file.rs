//! Reads the servers of an assistant's configuration: Claude's, Cursor's, VS Code's or Codex's.

use std::collections::BTreeMap;

use anyhow::{anyhow, ensure};
use serde::Deserialize;
use serde_json::Value;

/// The keys of all four. Others are ignored.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Server {
    pub command: Option<String>,
    pub args: Vec<Value>,
    pub env: BTreeMap<String, Value>,
    /// Variables that are passed on as they are.
    pub env_vars: Vec<String>,
    #[serde(rename = "envFile")]
    pub env_file: Option<String>,
    pub cwd: Option<String>,
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    pub url: Option<String>,
    #[serde(alias = "http_headers")]
    pub headers: BTreeMap<String, Value>,
    pub env_http_headers: BTreeMap<String, String>,
    pub bearer_token_env_var: Option<String>,
    pub enabled_tools: Vec<String>,
    #[serde(alias = "disabledTools")]
    pub disabled_tools: Vec<String>,
    pub tool_timeout_sec: Option<f64>,
    pub enabled: Option<bool>,
    pub disabled: bool,
}

/// Each server's name, and the server or why it cannot be read. No error quotes the file, which holds secrets.
pub fn servers(text: &str) -> anyhow::Result<Vec<(String, Result<Server, &'static str>)>> {
    let plain = without_comments(text);
    let root: Value = if plain.trim_start().starts_with('{') {
        doorward_json::parse(&plain)
            .map_err(|error| anyhow!("it is not valid JSON: see line {}", error.line()))?
    } else {
        let table = text.parse::<toml::Table>().map_err(|error| {
            let line = error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
            anyhow!("it is neither JSON nor valid TOML: see line {line}")
        })?;
        serde_json::to_value(table)?
    };
    // Claude Code keeps a table for each project too.
    let projects = root["projects"].as_object().into_iter().flat_map(|projects| projects.values());
    let tables = [&root["mcpServers"], &root["servers"], &root["mcp"]["servers"], &root["mcp_servers"]];
    let tables = tables.into_iter().chain(projects.map(|project| &project["mcpServers"]));
    let read = |(name, server): (&String, &Value)| {
        (
            name.clone(),
            serde_json::from_str(&server.to_string())
                .map_err(|_| "one of its keys has a value of the wrong type"),
        )
    };
    let servers = Vec::from_iter(tables.filter_map(Value::as_object).flatten().map(read));
    ensure!(!servers.is_empty(), "it has no server under `mcpServers`, `servers` or `mcp_servers`");
    Ok(servers)
}

/// Editors allow comments and final commas in JSON. Lines stay where they are.
fn without_comments(text: &str) -> String {
    let (mut plain, mut rest, mut comma) = (String::new(), text, None);
    while let Some(first) = rest.chars().next() {
        let end_of = |mark: &str, after: usize| rest[2..].find(mark).map_or(rest.len(), |at| 2 + at + after);
        let (length, is_comment) = match first {
            '/' if rest.starts_with("//") => (end_of("\n", 0), true),
            '/' if rest.starts_with("/*") => (end_of("*/", 2), true),
            '"' => (string_length(rest), false),
            _ => (first.len_utf8(), false),
        };
        let piece;
        (piece, rest) = rest.split_at(length);
        if is_comment || first.is_whitespace() {
            plain.extend(piece.chars().map(|letter| if letter == '\n' { '\n' } else { ' ' }));
            continue;
        }
        if let Some(at) = comma.filter(|_| matches!(first, '}' | ']')) {
            plain.replace_range(at..=at, " ");
        }
        comma = (first == ',').then_some(plain.len());
        plain.push_str(piece);
    }
    plain
}

/// Of the JSON string with which `text` begins, quotes included.
fn string_length(text: &str) -> usize {
    let mut is_escaped = false;
    let is_end = |byte: u8| {
        let was_escaped = is_escaped;
        is_escaped = !was_escaped && byte == b'\\';
        !was_escaped && byte == b'"'
    };
    text.bytes().skip(1).position(is_end).map_or(text.len(), |at| at + 2)
}
