//! Applies one client.

use doorward_proto::tokens::v1::{AddClientRequest, ApplyAction};
use sea_orm::{ActiveModelTrait, ColumnTrait, EntityTrait, IntoActiveModel};
use tonic::Status;

use super::plan::{Plan, compare, joined};
use crate::{
    Tokens,
    entity::{applied, client, grant},
    error::Result,
    oauth::{clients::administration, grants},
};

pub async fn client(tokens: &Tokens, plan: &mut Plan<'_>, desired: &AddClientRequest) -> Result<()> {
    if desired.id.is_empty() {
        return Err(Status::invalid_argument("a client needs an id").into());
    }
    let (wanted, secret) = administration::prepare(tokens, &plan.change, desired).await?;
    let found = client::Entity::find_by_id(&wanted.id).one(&plan.change.db).await?;
    let is_new = found.is_none();
    let takes_secret = match found {
        Some(old) => update(plan, old, wanted).await?,
        None => {
            administration::insert(&plan.change, &wanted).await?;
            let place = wanted
                .role
                .zip(wanted.workspace_id)
                .map(|(role, workspace)| format!("{role} of {workspace}"));
            plan.report(ApplyAction::Add, "client", &wanted.id, place.unwrap_or_default());
            true
        }
    };
    if takes_secret && let Some(difference) = plan.differences.last_mut() {
        difference.secret = secret;
    }
    plan.list(applied::Model::client(&desired.id), is_new).await
}

/// Whether it takes the secret of `wanted`. One that has a secret keeps it.
async fn update(plan: &mut Plan<'_>, old: client::Model, wanted: client::Model) -> Result<bool> {
    if old.kind != client::Kind::Added {
        return Err(Status::already_exists("a client that registered itself has this id").into());
    }
    let takes_secret = old.secret_hash.is_none() && wanted.secret_hash.is_some();
    // With a URI, `jwks` holds what was last fetched from it.
    let keeps_keys = wanted.jwks_uri.is_some() && wanted.jwks_uri == old.jwks_uri;
    let new = client::Model {
        secret_hash: wanted.secret_hash.clone().map(|fresh| old.secret_hash.clone().unwrap_or(fresh)),
        jwks: if keeps_keys { old.jwks.clone() } else { wanted.jwks.clone() },
        jwks_fetched_at: if keeps_keys { old.jwks_fetched_at } else { 0 },
        disabled: old.disabled && wanted.workspace_id.is_some(),
        created_at: old.created_at,
        first_used_at: old.first_used_at,
        ..wanted
    };
    let optional = |field, old: &Option<String>, new: &Option<String>| {
        compare(field, old.as_deref().unwrap_or_default(), new.as_deref().unwrap_or_default())
    };
    let access = joined([
        optional("workspace", &old.workspace_id, &new.workspace_id),
        optional("role", &old.role, &new.role),
        optional("scopes", &old.scope_ceiling, &new.scope_ceiling),
        optional("jwks_uri", &old.jwks_uri, &new.jwks_uri),
        compare("public", &old.public, &new.public),
        (old.jwks != new.jwks).then(|| "other keys".to_owned()),
    ]);
    let detail = joined([
        compare("name", &old.name, &new.name),
        compare("redirect_uris", &old.redirect_uris, &new.redirect_uris),
        compare("pre_approved", &old.pre_approved, &new.pre_approved),
        (!access.is_empty()).then(|| format!("{access}; its tokens are revoked")),
    ]);
    if detail.is_empty() {
        return Ok(false);
    }
    let change = &mut plan.change;
    administration::check_pre_approval(change, &new)?;
    if !access.is_empty() {
        grants::revoke(change, grant::Column::ClientId.eq(&new.id), "client_changed").await?;
    }
    change.record(administration::event("client.changed", &new).with("changes", detail.as_str())).await?;
    change.invalidate(&new.id);
    new.into_active_model().reset_all().update(&change.db).await?;
    plan.report(ApplyAction::Change, "client", &old.id, detail);
    Ok(takes_secret)
}
