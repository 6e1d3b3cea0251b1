//! `doorward init` for an MCP server.

use std::path::Path;

use serde_json::Value;
use url::Url;

use super::import::{Server, Source, Variables, source_name};
use crate::config::{Config, SCHEMA_FILE};

#[derive(clap::Args)]
pub struct McpFlags {
    /// The URL of an MCP server, in place of an OpenAPI document
    #[arg(long, value_name = "URL", conflicts_with_all = ["openapi", "command"], value_parser = crate::config::parse_url)]
    mcp: Option<Url>,
    /// A program that is an MCP server, and its arguments
    #[arg(last = true, conflicts_with = "openapi")]
    command: Vec<String>,
}

impl McpFlags {
    /// The configuration's text, and the variables that it needs. `None` if the flags name no server.
    pub async fn configuration(&self) -> anyhow::Result<Option<(String, Variables)>> {
        let (name, server) = match (&self.mcp, self.command.split_first()) {
            (Some(url), _) => (name_in(url), Server { url: Some(url.to_string()), ..Server::default() }),
            (None, Some((program, arguments))) => {
                let args = arguments.iter().map(|it| Value::from(it.as_str())).collect();
                (self.program_name(), Server { command: Some(program.clone()), args, ..Server::default() })
            }
            (None, None) => return Ok(None),
        };
        let mut variables = Variables::default();
        let mut source = Source::new(source_name(name), server, Path::new("."), &mut variables)
            .map_err(anyhow::Error::msg)?;
        source.detect_oauth(&Config::without_file()?).await?;
        source.notes.iter().for_each(|note| eprintln!("{}: {note}", source.name));
        let title = toml::Value::from(source.name.as_str());
        let head = format!(include_str!("init_head.toml.in"), name = title, schema_file = SCHEMA_FILE);
        Ok(Some((format!("{head}{source}"), variables)))
    }

    /// `time` for `uvx mcp-server-time`.
    fn program_name(&self) -> &str {
        let names = self.command.iter().filter(|word| !word.starts_with('-')).filter_map(|word| {
            let name = word.rsplit('/').next()?.split(['@', '.']).next()?;
            let prefixes = ["mcp-server-", "mcp_server_", "server-"];
            prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)).or(name.strip_suffix("-mcp"))
        });
        names.into_iter().next().unwrap_or("server")
    }
}

/// `example` for `https://mcp.example.com`.
fn name_in(url: &Url) -> &str {
    url.domain().and_then(|domain| domain.rsplit('.').nth(1)).unwrap_or("server")
}
