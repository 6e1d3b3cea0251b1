//! Decides on tokens of ours, any number of them with the same few statements.

use doorward_proto::identity::v1::{Caller, CredentialKind};
use doorward_support::db::{has_id, padded};
use sea_orm::{ColumnTrait, DbErr, EntityTrait, QueryFilter};

use crate::{
    Tokens,
    activity::{self, Recording},
    directory::members::Members,
    entity::{grant, personal_token},
    oauth::{
        access::{self, Claims},
        machines, signing,
    },
    personal,
    resolve::{ResolvedToken, TokenError, Validation},
    revocations,
};

/// A token that may be one of ours, at its endpoint or at any.
pub struct Presented {
    token: Token<String>,
    resource: Option<String>,
}

enum Token<Access> {
    /// The hash of one whose MAC is good.
    Personal(Vec<u8>),
    Access(Access),
}

impl Presented {
    /// `None` for junk, which costs the database nothing.
    pub fn new(tokens: &Tokens, token: String, resource: Option<String>) -> Option<Self> {
        let token = match personal::secret::verify(&tokens.keys, &token) {
            Some(hash) => Token::Personal(hash),
            None if tokens.oauth.settings.enabled && access::is_plausible(&token) => Token::Access(token),
            None => return None,
        };
        Some(Self { token, resource })
    }
}

/// What a token's own row says of it. Who holds it is still to be checked.
struct Credential<'a> {
    /// The part of a caller that does not depend on the holder.
    rights: Caller,
    holder: Holder<'a>,
    expires_at: Option<i64>,
    is_unused: bool,
}

enum Holder<'a> {
    Member { person_id: &'a str, workspace_id: &'a str },
    Machine(&'a grant::Model),
}

impl<'a> Credential<'a> {
    fn of_personal_token(token: &'a personal_token::Model) -> Self {
        Self {
            rights: Caller {
                scopes: token.scopes(),
                credential_id: token.id.clone(),
                credential_kind: CredentialKind::PersonalToken.into(),
                resource: token.resource.clone(),
                ..Caller::default()
            },
            holder: Holder::Member { person_id: &token.person_id, workspace_id: &token.workspace_id },
            expires_at: token.expires_at,
            is_unused: token.last_used_at.is_none(),
        }
    }

    fn of_grant(grant: &'a grant::Model, claims: &Claims) -> Self {
        Self {
            rights: Caller {
                scopes: claims.scopes_under(grant),
                credential_id: grant.id.clone(),
                credential_kind: CredentialKind::Grant.into(),
                client_id: grant.client_id.clone(),
                resource: grant.resource.clone(),
                ..Caller::default()
            },
            holder: match &grant.person_id {
                Some(person_id) => Holder::Member { person_id, workspace_id: &grant.workspace_id },
                None => Holder::Machine(grant),
            },
            expires_at: Some(claims.expires_at()),
            is_unused: grant.last_used_at.is_none(),
        }
    }
}

/// The verdicts, in the order of the tokens. Each comes with the write of its first use, for its request to wait for.
pub async fn validate_all(
    tokens: &Tokens,
    presented: Vec<Presented>,
) -> Result<Vec<(Validation, Recording)>, DbErr> {
    let (db, now) = (&tokens.db, tokens.clock.now());
    let revision = revocations::current(db).await?;

    let (mut checked, mut hashes, mut grant_ids) = (Vec::new(), Vec::new(), Vec::new());
    for Presented { token, resource } in presented {
        let token = match token {
            Token::Personal(hash) => {
                hashes.push(hash.clone());
                Ok(Token::Personal(hash))
            }
            Token::Access(jwt) => {
                let claims =
                    access::check(tokens, &*signing::at(tokens, revision).await?, &jwt, resource.as_deref());
                claims.inspect(|claims| grant_ids.push(claims.grant_id.clone())).map(Token::Access)
            }
        };
        checked.push((token, resource));
    }
    let (mut personal_tokens, mut grants) = (Vec::new(), Vec::new());
    if !hashes.is_empty() {
        let presented = personal_token::Column::Hash.is_in(padded(hashes));
        personal_tokens = personal_token::Entity::find().filter(presented).all(db).await?;
    }
    if !grant_ids.is_empty() {
        grants = grant::Entity::find().filter(has_id(db, grant::Column::Id, grant_ids)).all(db).await?;
    }

    let credentials = Vec::from_iter(checked.into_iter().map(|(token, resource)| match token? {
        Token::Personal(hash) => {
            let token = personal::live(personal_tokens.iter().find(|token| token.hash == hash), now)?;
            personal::check_resource(token, resource.as_deref())
                .map(|()| Credential::of_personal_token(token))
        }
        Token::Access(claims) => {
            let grant = grants.iter().find(|grant| grant.id == claims.grant_id).ok_or(TokenError::Revoked)?;
            Ok(Credential::of_grant(grant, &claims))
        }
    }));
    let members = credentials.iter().flatten().filter_map(|credential| match credential.holder {
        Holder::Member { person_id, workspace_id } => Some((person_id, workspace_id)),
        Holder::Machine(_) => None,
    });
    let members = Members::load(db, &Vec::from_iter(members)).await?;

    let (mut verdicts, mut first_uses) = (Vec::new(), Vec::new());
    for credential in credentials {
        let verdict = match credential {
            Err(error) => Err(error),
            Ok(Credential { rights, holder, expires_at, is_unused }) => {
                let holder = match holder {
                    Holder::Member { person_id, workspace_id } => {
                        members.get(now, person_id, workspace_id).map(|member| member.into_caller())
                    }
                    Holder::Machine(grant) => machines::caller(db, grant).await?,
                };
                first_uses.extend((holder.is_ok() && is_unused).then(|| rights.credential_id.clone()));
                holder.map(|holder| ResolvedToken { caller: with_rights(holder, rights), expires_at })
            }
        };
        verdicts.push((revision, verdict));
    }
    let recording = activity::record_use(tokens, first_uses);
    Ok(verdicts.into_iter().map(|verdict| (verdict, recording.clone())).collect())
}

/// `holder`, with the credential of `rights`.
pub fn with_rights(holder: Caller, rights: Caller) -> Caller {
    let Caller { scopes, credential_id, credential_kind, client_id, resource, .. } = rights;
    Caller { scopes, credential_id, credential_kind, client_id, resource, ..holder }
}
