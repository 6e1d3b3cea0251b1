//! `doorward tools`.

use std::io::Write;

use anyhow::bail;
use doorward_catalog::Tool;
use doorward_channel::Channel;
use doorward_proto::{
    identity::v1::{Caller, Role},
    tokens::v1::FindCallerRequest,
    tools::v1::{CallToolRequest, Client, ToolResult, call_tool_response::Answer, content::Kind},
};
use opentelemetry::{
    Context,
    context::FutureExt,
    global,
    trace::{TraceContextExt, Tracer},
};
use serde_json::{Map, Value, json};

use super::{source_flags::SourceFlags, token::check_scopes, workspace::Choice};
use crate::{
    catalog,
    config::Config,
    output::{List, print, printable},
    server::{self, Stores},
};

/// The subject in the audit row of a call that names no person.
const CONSOLE: &str = "console";

#[derive(clap::Subcommand)]
pub enum Command {
    /// List every tool, or those that one person sees; with --json, as MCP tool objects
    List {
        /// Only the tools that this person sees, by email or id
        #[arg(long, value_name = "EMAIL")]
        user: Option<String>,
        #[command(flatten)]
        token: Token,
        #[command(flatten)]
        source: SourceFlags,
        #[command(flatten)]
        list: List,
    },
    /// Call a tool as a person, with their permissions and an audit row
    Call(Call),
}

#[derive(clap::Args)]
pub struct Call {
    /// The tool's name, as `tools list` shows it
    name: String,
    /// The person, by email or id [default with --openapi: the console, as an admin]
    #[arg(long, value_name = "EMAIL", required_unless_present = "openapi")]
    user: Option<String>,
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    token: Token,
    /// The arguments, as a JSON object
    #[arg(long, value_name = "JSON", default_value = "{}", value_parser = parse_arguments)]
    args: Map<String, Value>,
}

/// The token that a person is taken to hold.
#[derive(clap::Args)]
pub struct Token {
    #[command(flatten)]
    workspace: Choice,
    /// The named endpoint [default: the main one]
    #[arg(long, value_name = "NAME")]
    endpoint: Option<String>,
    /// The scopes of the person's token [default: all]
    #[arg(long, value_delimiter = ',', requires = "user")]
    scope: Vec<String>,
}

impl Token {
    async fn caller(self, user: Option<String>, config: &Config, stores: &Stores) -> anyhow::Result<Caller> {
        check_scopes(config, &self.scope)?;
        let resource = config.resource(self.endpoint.as_deref())?;
        let Some(user) = user else {
            let (subject, role) = (CONSOLE.to_owned(), Role::Admin.into());
            return Ok(Caller { subject, role, scopes: config.scopes(), resource, ..Caller::default() });
        };
        let person = FindCallerRequest { user, workspace: self.workspace.into() };
        let caller = stores.console().directory().find_caller(person).await?.into_inner().caller;
        let caller = caller.unwrap_or_default();
        let scopes =
            if self.scope.is_empty() { [caller.scopes, config.scopes()].concat() } else { self.scope };
        Ok(Caller { scopes, resource, ..caller })
    }
}

fn parse_arguments(json: &str) -> serde_json::Result<Map<String, Value>> {
    doorward_json::parse_object(json)
}

impl Command {
    pub async fn run(self, config: Config) -> anyhow::Result<()> {
        let (Self::List { source, .. } | Self::Call(Call { source, .. })) = &self;
        let config = &source.apply(config)?;
        match self {
            Self::List { user: Some(user), token, list, .. } => {
                let catalog = catalog::for_command(config)?;
                let stores = Stores::open(config).await?;
                let caller = token.caller(Some(user), config, &stores).await?;
                let catalog =
                    match config.tool_settings()?.sources.values().any(|it| it.takes_personal_accounts()) {
                        true => {
                            stores
                                .able_to_refresh_logins(config)?
                                .tools(config, catalog)?
                                .catalog_for(&caller)
                                .await
                        }
                        false => catalog.into(),
                    };
                print_tools(list, catalog.visible_to(doorward_tools::facts(&caller, config.mcp.path())))
            }
            Self::List { user: None, token: Token { endpoint, .. }, list, .. } => {
                config.resource(endpoint.as_deref())?;
                let is_served =
                    |tool: &&Tool| endpoint.as_ref().is_none_or(|name| tool.exposure().is_served_at(name));
                print_tools(list, catalog::whole(config)?.tools().iter().filter(is_served))
            }
            Self::Call(call) => call.run(config).await,
        }
    }
}

fn print_tools<'a>(list: List, tools: impl Iterator<Item = &'a Tool>) -> anyhow::Result<()> {
    if list.json {
        let definitions = tools.map(|tool| doorward_json::parse(tool.definition()));
        return list.print(&[], definitions.collect::<Result<Vec<_>, _>>()?);
    }
    let row = |tool: &Tool| {
        let access = if tool.is_read_only() { "read" } else { "write" };
        let operation = format!("{} {}", tool.kind(), tool.path());
        json!({ "name": tool.name(), "access": access, "operation": operation })
    };
    list.print(&["name", "access", "operation"], tools.map(row))
}

impl Call {
    async fn run(self, config: &Config) -> anyhow::Result<()> {
        let catalog = catalog::for_command(config)?;
        let stores = Stores::open(config).await?.able_to_refresh_logins(config)?;
        let caller = Some(self.token.caller(self.user, config, &stores).await?);

        let tools = stores.tools(config, catalog)?;
        let deadline = server::call_deadline(config);
        let mut client = Channel::local(tools.routes()).with_deadline(deadline).tools();
        let trace =
            Context::current_with_span(global::tracer("doorward").start(format!("tools/call {}", self.name)));
        let request = CallToolRequest {
            caller,
            name: self.name,
            arguments: serde_json::to_vec(&self.args)?.into(),
            client: Some(Client { wants_trace: true, ..Client::default() }),
            ..Default::default()
        };
        let answer = async {
            let mut answers = client.call_tool(request).await?.into_inner();
            loop {
                match answers.message().await?.and_then(|it| it.answer) {
                    Some(Answer::Message(steps)) => {
                        String::from_utf8_lossy(&steps)
                            .lines()
                            .for_each(|line| eprintln!("{}", printable(line)));
                    }
                    last => return anyhow::Ok(last),
                }
            }
        };
        let answer = answer.with_context(trace).await;
        tools.drain(deadline).await;
        match answer? {
            Some(Answer::Result(result)) => print_result(result),
            Some(Answer::Rejection(rejection)) => bail!("{}", rejection.message),
            Some(Answer::Link(link)) => {
                bail!("{}\n{}", link.message, stores.tokens.site().public().resolve(link.url))
            }
            Some(Answer::Fault(fault)) => bail!("{}", fault.message),
            _ => bail!("the tools service gave no answer"),
        }
    }
}

fn print_result(result: ToolResult) -> anyhow::Result<()> {
    for kind in result.content.into_iter().filter_map(|content| content.kind) {
        match kind {
            Kind::Text(text) => print(text)?,
            Kind::Json(json) => print(String::from_utf8_lossy(&json))?,
            Kind::Block(block) => print(String::from_utf8_lossy(&block.json))?,
            Kind::Structured(_) => {}
            Kind::Blob(blob) => std::io::stdout().write_all(&blob.data)?,
        }
    }
    anyhow::ensure!(!result.is_error, "the call failed");
    Ok(())
}
