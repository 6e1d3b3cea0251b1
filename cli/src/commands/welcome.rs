//! What gets a newcomer connected: an account, a token, and the commands to paste.

use doorward_proto::tokens::v1::{
    AddPersonRequest, CreatePersonalTokenRequest, ListPeopleRequest, RevokePersonalTokenRequest,
};
use serde_json::json;
use tonic::Code;

use crate::server::Stores;

pub const DEMO_PERSON: &str = "demo@localhost";

pub async fn is_first_run(stores: &Stores) -> anyhow::Result<bool> {
    let people = stores.console().directory().list_people(ListPeopleRequest::default()).await?;
    Ok(people.into_inner().people.iter().all(|person| person.email == DEMO_PERSON))
}

/// Makes the token that `request` describes, and first its person if they are new.
pub async fn issue_token(stores: &Stores, request: CreatePersonalTokenRequest) -> anyhow::Result<String> {
    let person = AddPersonRequest { email: request.user.clone(), ..Default::default() };
    if let Err(status) = stores.console().directory().add_person(person).await
        && status.code() != Code::AlreadyExists
    {
        return Err(status.into());
    }
    Ok(stores.console().personal_tokens().create_personal_token(request).await?.into_inner().token)
}

pub async fn revoke_token(stores: &Stores, token: String) -> anyhow::Result<()> {
    let request = RevokePersonalTokenRequest { id: token, ..Default::default() };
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
