//! The access token from a person's sign-in, for an API that trusts the same provider.

use doorward_proto::tokens::v1::{ObtainCredentialResponse, upstream_terms::Login};
use sea_orm::EntityTrait;
use tonic::Status;

use super::{CredentialRequest, personal};
use crate::{
    entity::{person, provider_login},
    error::Result,
    sign_in::{ProviderError, login_tokens, token_endpoint::TokenSet},
};

pub(super) async fn obtain(
    request: CredentialRequest<'_>,
    terms: &Login,
) -> Result<ObtainCredentialResponse> {
    let CredentialRequest { tokens, caller, rejected, .. } = request;
    let login = provider_login::Entity::find_by_id(&caller.subject).one(&tokens.db).await?;
    let provider = match &login {
        Some(login) => Some(login.provider.as_str()).filter(|id| tokens.sign_in.has_provider(id)),
        // Someone who came with an ID-JAG or the provider's access token has yet to sign in here.
        None => {
            let person = person::Entity::find_by_id(&caller.subject).one(&tokens.db).await?;
            person.and_then(|person| tokens.sign_in.provider_of(&person.issuer))
        }
    };
    let provider =
        provider.filter(|id| !caller.is_machine() && (terms.provider.is_empty() || terms.provider == *id));
    let provider = provider.ok_or_else(|| {
        Status::failed_precondition("this API is only for people who sign in at the provider that it trusts")
    })?;
    let issued = match login.as_ref().and_then(|login| TokenSet::open(tokens, login)) {
        Some(held) if !request.accepts(&held) && held.refresh_token.is_some() => {
            match login_tokens::refresh(tokens, &caller.subject, Some(rejected)).await? {
                Ok(issued) => Some(issued),
                Err(ProviderError::Refused(_)) => None,
                Err(error) => Some(request.fall_back(held, error)?),
            }
        }
        held => held,
    };
    Ok(personal(issued, request.now(), tokens.site.public().url(&format!("/sign-in/oidc/{provider}"))))
}
