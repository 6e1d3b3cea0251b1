//! Tells a client what a token stands for (RFC 7662).

use doorward_proto::{
    identity::v1::Caller,
    tokens::v1::{IntrospectTokenRequest, Introspection, OauthErrorCode::InvalidClient},
};
use doorward_support::time;
use serde_json::{Value, json};

use super::{
    access,
    clients::{self, Authenticated, Client, Kind},
    error::{Result, refuse},
    refresh,
};
use crate::{
    Tokens,
    directory::members::Member,
    revocations,
    validation::{Presented, validate_all},
};

pub async fn introspect(tokens: &Tokens, request: &IntrospectTokenRequest) -> Result<Introspection> {
    let revision = revocations::current(&tokens.db).await?;
    let Authenticated { client, proved } =
        clients::authenticate(tokens, request.client.as_ref(), None).await?;
    if !proved {
        return Err(refuse(InvalidClient, "Introspection needs a client secret or assertion."));
    }
    let once =
        |document: Value| Introspection { document: document.to_string().into(), ..Default::default() };
    let inactive = || once(json!({"active": false}));
    if let Some(token) = refresh::Token::parse(&request.token) {
        return Ok(describe_refresh_token(tokens, &client, &token).await?.map_or_else(inactive, once));
    }
    let Some(presented) = Presented::new(tokens, request.token.clone(), None) else { return Ok(inactive()) };
    let Some(((_, verdict), first_use)) = validate_all(tokens, vec![presented]).await?.pop() else {
        return Ok(inactive());
    };
    first_use.await;
    let Some(resolved) = verdict.ok().filter(|resolved| may_see(&client, &resolved.caller)) else {
        return Ok(inactive());
    };

    let caller = resolved.caller;
    let claims = jsonwebtoken::dangerous::insecure_decode_claims::<access::Claims>(&request.token).ok();
    let base = claims.as_ref().map_or(tokens.site.public(), |claims| tokens.site.base(&claims.iss));
    let mut document = json!({
        "active": true,
        "token_type": "Bearer",
        "scope": caller.scopes.join(" "),
        "client_id": caller.client_id,
        "sub": caller.subject,
        // A client learns no more about a person than its own tokens say.
        "username": (client.kind == Kind::Added).then_some(&caller.email),
        "iss": base.issuer(),
        "aud": base.url(&caller.resource),
        "iat": claims.map(|claims| claims.iat),
        "exp": resolved.expires_at.map(seconds),
        "workspace_id": caller.workspace_id,
        "role": caller.role().to_string(),
    });
    if let Some(members) = document.as_object_mut() {
        members.retain(|_, value| !value.is_null() && value != "");
    }
    // An assertion is good only once.
    let is_repeatable = request.client.as_ref().is_some_and(|proof| proof.assertion.is_empty());
    Ok(Introspection {
        expire_time: resolved.expires_at.filter(|_| is_repeatable).map(time::to_timestamp),
        depends_on: vec![client.id, caller.subject, caller.workspace_id, caller.credential_id],
        revision,
        ..once(document)
    })
}

/// Anyone can register a client, so such a client sees only its own tokens (section 4).
fn may_see(client: &Client, caller: &Caller) -> bool {
    let in_reach = client.workspace_id.as_ref().is_none_or(|workspace| *workspace == caller.workspace_id);
    client.id == caller.client_id || (client.kind == Kind::Added && in_reach)
}

/// Only to its own client, so that an API cannot mistake it for an access token.
async fn describe_refresh_token(
    tokens: &Tokens,
    client: &Client,
    token: &refresh::Token,
) -> Result<Option<Value>> {
    let grant = refresh::find(tokens, token).await?.map(|(grant, _)| grant);
    let Some(grant) =
        grant.filter(|grant| grant.client_id == client.id && grant.refresh_hash == Some(token.hash()))
    else {
        return Ok(None);
    };
    let member = Member::load(
        &tokens.db,
        tokens.clock.now(),
        &grant.person_id.unwrap_or_default(),
        &grant.workspace_id,
    )
    .await?;
    Ok(member.ok().map(|member| {
        json!({
            "active": true,
            "scope": grant.scopes,
            "client_id": grant.client_id,
            "sub": member.person.id,
            "exp": seconds(grant.expires_at),
        })
    }))
}

fn seconds(micros: i64) -> i64 {
    time::to_timestamp(micros).seconds
}
