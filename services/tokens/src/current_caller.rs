//! Reads a caller's rights anew, for a call that goes on long after its token was checked.

use doorward_proto::identity::v1::{Caller, CredentialKind};
use sea_orm::{DbErr, EntityTrait};

use crate::{
    Tokens,
    directory::members::Member,
    entity::{grant, personal_token},
    oauth::{machines, parameters},
    personal,
    resolve::TokenError,
    validation::with_rights,
};

/// The credential's scopes can only narrow. An access token that has expired since does not matter: its grant does.
pub async fn read(tokens: &Tokens, mut was: Caller) -> Result<Result<Caller, TokenError>, DbErr> {
    let (db, now) = (&tokens.db, tokens.clock.now());
    let mut machine = None;
    match was.credential_kind() {
        CredentialKind::PersonalToken => {
            let token = personal_token::Entity::find_by_id(&was.credential_id).one(db).await?;
            if let Err(error) = personal::live(token, now) {
                return Ok(Err(error));
            }
        }
        CredentialKind::Grant => match grant::Entity::find_by_id(&was.credential_id).one(db).await? {
            None => return Ok(Err(TokenError::Revoked)),
            Some(grant) if grant.person_id.is_none() => machine = Some(machines::caller(db, &grant).await?),
            Some(grant) => was.scopes = parameters::remaining(&was.scopes.join(" "), &grant.scopes),
        },
        CredentialKind::Unspecified | CredentialKind::Trial | CredentialKind::ProviderToken => {}
    }
    let holder = match machine {
        Some(machine) => machine,
        None => Member::load(db, now, &was.subject, &was.workspace_id).await?.map(Member::into_caller),
    };
    Ok(holder.map(|holder| with_rights(holder, was)))
}
