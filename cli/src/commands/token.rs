//! `doorward token`.

use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;
use doorward_channel::Channel;
use doorward_proto::{
    scope,
    tokens::v1::{
        CreatePersonalTokenRequest, ListPersonalTokensRequest, PersonalToken, RevokePersonalTokenRequest,
    },
};
use doorward_support::{Clock, time};
use serde_json::{Value, json};

use super::{source_flags::misuse, workspace::Choice};
use crate::{
    config::Config,
    output::{self, List},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a personal token, and print it this once
    Create {
        /// Its owner's email or id
        #[arg(long, value_name = "EMAIL")]
        user: String,
        /// What it may do: mcp:read, mcp:write (which includes it), and any scope that a tool asks for; or
        /// only admin, for the admin API
        #[arg(long, value_delimiter = ',', default_value = scope::READ)]
        scope: Vec<String>,
        #[command(flatten)]
        workspace: Choice,
        /// The named endpoint that it is for [default: the main one]
        #[arg(long, value_name = "NAME")]
        endpoint: Option<String>,
        /// How long it lasts (12h, 30d, 1y), or `never`
        #[arg(long, value_name = "AFTER", value_parser = parse_expiry, default_value = "90d")]
        expires: Expiry,
        /// A label to tell it apart in lists
        #[arg(long)]
        name: Option<String>,
    },
    /// List personal tokens, newest first
    List {
        /// Only this person's, by email or id
        #[arg(long, value_name = "EMAIL", value_parser = NonEmptyStringValueParser::new())]
        user: Option<String>,
        #[command(flatten)]
        workspace: Choice,
        /// Include revoked tokens
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        list: List,
    },
    /// Stop a token from working, for good
    Revoke {
        /// Its id from `token list`, or the token itself
        id: String,
    },
}

#[derive(Clone, Copy)]
pub struct Expiry(Option<Duration>);

fn parse_expiry(text: &str) -> Result<Expiry, &'static str> {
    match humantime::parse_duration(text) {
        Ok(after) if !after.is_zero() => Ok(Expiry(Some(after))),
        _ if text.eq_ignore_ascii_case("never") => Ok(Expiry(None)),
        _ => Err("expected a duration such as 12h or 90d, or `never`"),
    }
}

/// Not left to clap, since the configuration adds scopes.
pub fn check_scopes(config: &Config, asked: &[String]) -> anyhow::Result<()> {
    let known = config.scopes();
    let is_known =
        |name: &&String| known.contains(name) || [scope::READ, scope::WRITE].contains(&name.as_str());
    match asked.iter().find(|name| !is_known(name)) {
        Some(name) => Err(misuse(&format!("there is no scope {name:?}; there are {}", known.join(", ")))),
        None => Ok(()),
    }
}

impl Command {
    pub async fn run(self, tokens: Channel, config: &Config) -> anyhow::Result<()> {
        let mut tokens = tokens.personal_tokens();
        match self {
            Self::Create { user, scope, workspace, endpoint, expires: Expiry(lifetime), name } => {
                if config.remote.is_none() && !scope.iter().any(|name| name == scope::ADMIN) {
                    check_scopes(config, &scope)?;
                }
                let request = CreatePersonalTokenRequest {
                    user,
                    scopes: scope,
                    resource: endpoint
                        .map(|name| config.resource(Some(&name)))
                        .transpose()?
                        .unwrap_or_default(),
                    workspace: workspace.into(),
                    name: name.unwrap_or_default(),
                    lifetime: lifetime.map(TryInto::try_into).transpose()?,
                    never_expires: lifetime.is_none(),
                };
                let created = tokens.create_personal_token(request).await?.into_inner();
                let token = created.personal_token.unwrap_or_default();
                let expiry = output::time(token.expire_time).unwrap_or_else(|| "never".to_owned());
                eprintln!("Created {}, which expires {expiry}. It will not be shown again.", summary(&token));
                output::print(created.token)
            }
            Self::List { user, workspace, all, list } => {
                let request = ListPersonalTokensRequest {
                    user: user.unwrap_or_default(),
                    workspace: workspace.into(),
                    include_revoked: all,
                    ..Default::default()
                };
                let listed = tokens.list_personal_tokens(request).await?.into_inner().personal_tokens;
                let columns =
                    ["id", "name", "email", "workspace_id", "scopes", "status", "expires", "last_used"];
                list.print(&columns, listed.iter().map(row))
            }
            Self::Revoke { id } => {
                let reply = tokens.revoke_personal_token(RevokePersonalTokenRequest { id }).await?;
                eprintln!("Revoked {}.", summary(&reply.into_inner().personal_token.unwrap_or_default()));
                Ok(())
            }
        }
    }
}

fn summary(token: &PersonalToken) -> String {
    let PersonalToken { id, scopes, email, workspace_id, .. } = token;
    format!("{id} ({} for {} in {workspace_id})", scopes.join(" "), output::printable(email))
}

fn row(token: &PersonalToken) -> Value {
    let status = match (token.revoke_time, token.expire_time) {
        (Some(_), _) => "revoked",
        (_, Some(expiry)) if time::from_timestamp(expiry) <= Clock::default().now() => "expired",
        _ => "active",
    };
    json!({
        "id": token.id,
        "name": (!token.name.is_empty()).then_some(&token.name),
        "subject": token.person_id,
        "email": token.email,
        "workspace_id": token.workspace_id,
        "scopes": token.scopes,
        "resource": token.resource,
        "status": status,
        "created": output::time(token.create_time),
        "expires": output::time(token.expire_time),
        "last_used": output::time(token.last_use_time),
        "revoked": output::time(token.revoke_time),
    })
}
