//! What gets a newcomer connected: an account, a link, a token, and the commands to paste.

use std::time::Duration;

use doorward_proto::tokens::v1::{
    AddPersonRequest, CreatePersonalTokenRequest, ListPeopleRequest, RevokePersonalTokenRequest,
    UpdatePersonRequest,
};
use doorward_tokens::DEMO_PERSON;
use serde_json::json;
use tonic::Code;

use super::links::Links;
use crate::{
    output::print,
    server::{Server, Stores},
};

const LINK_LIFETIME: Duration = Duration::from_hours(24);

pub async fn is_first_run(stores: &Stores) -> anyhow::Result<bool> {
    let people = stores
        .console()
        .directory()
        .list_people(ListPeopleRequest { page_size: 1, ..Default::default() })
        .await?;
    Ok(people.into_inner().people.is_empty())
}

/// Makes the newcomer's account, unless an earlier run has.
pub async fn add_operator(stores: &Stores, email: &str) -> anyhow::Result<()> {
    let person = AddPersonRequest { email: email.to_owned(), operator: true, ..Default::default() };
    match stores.console().directory().add_person(person).await {
        Err(status) if status.code() != Code::AlreadyExists => Err(status.into()),
        _ => Ok(()),
    }
}

pub async fn enable_demo_person(stores: &Stores, enabled: bool) -> anyhow::Result<()> {
    let change =
        UpdatePersonRequest { user: DEMO_PERSON.to_owned(), disabled: Some(!enabled), ..Default::default() };
    stores.console().directory().update_person(change).await?;
    Ok(())
}

/// Prints the link with which the newcomer chooses the password that OAuth's sign-in asks for.
pub async fn print_link(server: &Server, email: &str) -> anyhow::Result<()> {
    let links = Links { base: server.site().public().clone(), lifetime: LINK_LIFETIME };
    let link = links.create(server.stores.console(), email.to_owned()).await?;
    let (url, home) = (server.mcp_url(), links.base.url("/"));
    print(format_args!(
        "To connect with OAuth, which needs no token:
  1. Choose a password for {email}. The link works once, within a day:
     {link}
  2. Give your assistant {url} and sign in when it asks.
     The steps for each assistant are at {home}
"
    ))
}

pub async fn issue_token(stores: &Stores, request: CreatePersonalTokenRequest) -> anyhow::Result<String> {
    Ok(stores.console().personal_tokens().create_personal_token(request).await?.into_inner().token)
}

pub async fn revoke_token(stores: &Stores, token: String) -> anyhow::Result<()> {
    let request = RevokePersonalTokenRequest { id: token };
    stores.console().personal_tokens().revoke_personal_token(request).await?;
    Ok(stores.tokens.flush_events().await?)
}

pub fn instructions(url: &str, token: &str) -> String {
    let cursor = json!({ "mcpServers": { "doorward": { "url": url, "headers": { "Authorization": format!("Bearer {token}") } } } });
    format!(
        "
URL:    {url}
Token:  {token}

Claude Code:
  claude mcp add --transport http doorward {url} --header \"Authorization: Bearer {token}\"

Codex:
  export DOORWARD_TOKEN={token}
  codex mcp add doorward --url {url} --bearer-token-env-var DOORWARD_TOKEN

Cursor, in .cursor/mcp.json:
  {cursor}
"
    )
}
