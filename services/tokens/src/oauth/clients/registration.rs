//! Dynamic client registration (RFC 7591).

use doorward_proto::tokens::v1::OauthErrorCode::{AccessDenied, InvalidClientMetadata, InvalidRedirectUri};
use doorward_support::{db::begin_write, time};
use serde_json::{Value, json};

use super::{Client, metadata::Metadata};
use crate::{
    Tokens, entity, keys,
    oauth::error::{Result, refuse},
};

/// The answer for the client, which holds the only copy of its secret.
pub async fn register(tokens: &Tokens, json: &[u8]) -> Result<Value> {
    let settings = &tokens.oauth.settings;
    if !settings.enabled || !settings.registration.enabled {
        return Err(refuse(AccessDenied, "Clients cannot register here. Ask whoever runs this server."));
    }
    let invalid =
        |problem: String| refuse(InvalidClientMetadata, format!("The metadata cannot be used: {problem}."));
    let metadata = Metadata::parse(json).map_err(invalid)?;
    let uris = metadata.redirect_uris.as_deref().unwrap_or_default();
    if uris.is_empty() {
        return Err(refuse(InvalidRedirectUri, "List at least one of redirect_uris."));
    }
    let mut client = Client {
        id: entity::new_id("cli"),
        redirect_uris: super::redirect_uris(uris).map_err(|problem| refuse(InvalidRedirectUri, problem))?,
        created_at: tokens.clock.now(),
        ..metadata.client().map_err(invalid)?
    };

    let method = metadata.token_endpoint_auth_method.as_deref().unwrap_or("client_secret_basic");
    let mut answer = json!({
        "client_id": client.id,
        "client_id_issued_at": time::to_timestamp(client.created_at).seconds,
        "client_name": client.name,
        "redirect_uris": uris,
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
    });
    match method {
        "none" => client.public = true,
        "client_secret_basic" | "client_secret_post" => {
            let secret = keys::new_secret(super::SECRET_PREFIX);
            client.secret_hash = Some(keys::hash(&secret));
            answer["client_secret"] = secret.into();
            answer["client_secret_expires_at"] = 0.into();
        }
        "private_key_jwt" if client.has_keys() => {}
        _ => {
            let methods =
                "none, client_secret_basic, client_secret_post, or private_key_jwt with jwks or jwks_uri";
            return Err(invalid(format!("token_endpoint_auth_method must be {methods}")));
        }
    }
    // It is no ceiling: clients register with whatever the first challenge named, and need more later.
    if metadata.scope.is_some_and(|scope| !scope.trim().is_empty()) {
        answer["scope"] = tokens.site.scopes().join(" ").into();
    }

    let db = begin_write(&tokens.db).await?;
    super::make_room(tokens, &db).await?;
    entity::insert(&db, client).await?;
    db.commit().await?;
    Ok(answer)
}
