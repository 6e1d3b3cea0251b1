//! The access token from a person's sign-in, for an API that trusts the same provider.

use doorward_proto::tokens::v1::{ObtainCredentialResponse, upstream_terms::Login};
use sea_orm::EntityTrait;
use tonic::Status;

use super::{Need, personal};
use crate::{
    entity::provider_login,
    fault::Result,
    sign_in::{kept, token_endpoint::Issued, vouch::Doubt},
};

pub(super) async fn obtain(need: Need<'_>, terms: &Login) -> Result<ObtainCredentialResponse> {
    let Need { tokens, caller, rejected, .. } = need;
    let login = provider_login::Entity::find_by_id(&caller.subject).one(&tokens.db).await?;
    let login = login.filter(|login| {
        tokens.sign_in.has_provider(&login.provider)
            && (terms.provider.is_empty() || terms.provider == login.provider)
    });
    let login = login.ok_or_else(|| {
        Status::failed_precondition("this API is only for people who sign in at the provider that it trusts")
    })?;
    let issued = match Issued::open(tokens, &login) {
        Some(held) if !held.is_fresh(rejected) && held.refresh_token.is_some() => {
            match kept::refresh(tokens, &caller.subject, Some(rejected)).await? {
                Ok(issued) => Some(issued),
                Err(Doubt::Refused(_)) => None,
                Err(doubt) => Some(need.make_do(held, doubt)?),
            }
        }
        held => held,
    };
    Ok(personal(issued, tokens.site.public().url(&format!("/sign-in/oidc/{}", login.provider))))
}
