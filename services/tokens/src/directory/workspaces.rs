//! Workspaces: the tenants of a deployment.

use doorward_proto::tokens::v1::*;
use doorward_support::time;
use sea_orm::{
    ActiveModelTrait, ColumnTrait, ConnectionTrait, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder,
    sea_query::{Expr, ExprTrait, Func},
};
use tonic::Status;

use crate::{
    Tokens,
    authority::Authority,
    change::Change,
    entity::{self, workspace},
    error::Result,
    outbox::Event,
    text,
};

pub const DEFAULT: &str = "default";

const MAX_ID_BYTES: usize = 64;

impl From<workspace::Model> for Workspace {
    fn from(row: workspace::Model) -> Self {
        let create_time = Some(time::to_timestamp(row.created_at));
        Self { id: row.id, name: row.name, disabled: row.disabled, create_time }
    }
}

/// Ids and names share one namespace. An identity provider can bring an id that clashes; then the exact id wins.
async fn lookup(db: &impl ConnectionTrait, id_or_name: &str) -> Result<Option<workspace::Model>> {
    let folded = text::fold(id_or_name);
    let has_id = Func::lower(Expr::col(workspace::Column::Id)).eq(&folded);
    let matches = workspace::Entity::find().filter(has_id.or(workspace::Column::FoldedName.eq(&folded)));
    Ok(matches.order_by_desc(workspace::Column::Id.eq(text::searchable(id_or_name))).one(db).await?)
}

pub async fn find(db: &impl ConnectionTrait, id_or_name: &str) -> Result<workspace::Model> {
    Ok(lookup(db, id_or_name).await?.ok_or_else(|| unknown(id_or_name))?)
}

/// Like [`find`], but makes the default workspace if this is its first use.
pub async fn find_or_default(change: &Change<'_>, id_or_name: &str) -> Result<workspace::Model> {
    let id_or_name = if id_or_name.is_empty() { DEFAULT } else { id_or_name };
    match lookup(&change.db, id_or_name).await? {
        Some(workspace) => Ok(workspace),
        None if text::fold(id_or_name) == DEFAULT => create(change, DEFAULT, DEFAULT).await,
        None => Err(unknown(id_or_name).into()),
    }
}

/// The workspace with exactly this id, which an identity provider has named. A name never selects one: whoever
/// can name a workspace there could otherwise join another's here.
pub async fn find_or_create(change: &Change<'_>, id: &str, name: Option<&str>) -> Result<workspace::Model> {
    if let Some(workspace) = workspace::Entity::find_by_id(id).one(&change.db).await? {
        return Ok(workspace);
    }
    let name = name.map(text::clip).filter(|name| !name.trim().is_empty()).unwrap_or_else(|| id.to_owned());
    for name in [name.clone(), format!("{name} ({id})")] {
        if lookup(&change.db, &name).await?.is_none() {
            return create(change, id, name.trim()).await;
        }
    }
    create(change, id, &format!("{name} ({})", entity::new_id("wsp"))).await
}

fn unknown(name: &str) -> Status {
    let argument = if is_id(name) { name.to_owned() } else { format!("{name:?}") };
    Status::not_found(format!(
        "there is no workspace {name:?}; add it with `doorward workspace add {argument}`"
    ))
}

async fn create(change: &Change<'_>, id: &str, name: &str) -> Result<workspace::Model> {
    let workspace = workspace::Model {
        id: id.to_owned(),
        name: name.to_owned(),
        folded_name: text::fold(name),
        disabled: false,
        created_at: change.now,
    };
    entity::insert(&change.db, workspace.clone()).await?;
    change.record(Event::new("workspace.added").in_workspace(id).with("name", name)).await?;
    Ok(workspace)
}

/// An id may be sent to an API in a path or header, so it is kept plain.
pub fn is_id(text: &str) -> bool {
    text.len() <= MAX_ID_BYTES
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

/// `acme` stays `acme`, `Acme Inc.` becomes `acme-inc`, and what ASCII cannot spell gets a random id.
fn id_from(name: &str) -> String {
    if is_id(name) {
        return name.to_owned();
    }
    let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    Some(words.join("-").to_lowercase()).filter(|id| is_id(id)).unwrap_or_else(|| entity::new_id("wsp"))
}

fn name(text: &str) -> Result<&str> {
    let name = Some(text::label("a workspace's name", text)?).filter(|name| !name.is_empty());
    Ok(name.ok_or_else(|| Status::invalid_argument("a workspace needs a name"))?)
}

/// Fails if a workspace other than the one with the id `except` goes by this id or name.
async fn require_free(change: &Change<'_>, wanted: &str, except: Option<&str>) -> Result<()> {
    match lookup(&change.db, wanted).await?.filter(|other| Some(other.id.as_str()) != except) {
        Some(workspace::Model { id, name, .. }) => {
            let advice =
                format!("the workspace {name:?} (id {id}) already exists; choose another name or id");
            Err(Status::already_exists(advice).into())
        }
        None => Ok(()),
    }
}

pub async fn add(
    tokens: &Tokens,
    authority: &Authority,
    request: AddWorkspaceRequest,
) -> Result<AddWorkspaceResponse> {
    authority.require_operator()?;
    let id = if request.id.is_empty() { id_from(name(&request.name)?) } else { request.id };
    let change = authority.begin(tokens).await?;
    let workspace = insert(&change, &id, &request.name).await?;
    change.commit().await?;
    Ok(AddWorkspaceResponse { workspace: Some(workspace.into()) })
}

pub async fn insert(change: &Change<'_>, id: &str, written_name: &str) -> Result<workspace::Model> {
    let name = name(written_name)?;
    if !is_id(id) {
        return Err(Status::invalid_argument(format!(
            "a workspace's id has up to {MAX_ID_BYTES} letters, digits, '.', '_' and '-', and starts with a \
             letter or digit"
        ))
        .into());
    }
    for wanted in [name, id] {
        require_free(change, wanted, None).await?;
    }
    create(change, id, name).await
}

pub async fn list(
    tokens: &Tokens,
    authority: &Authority,
    _: ListWorkspacesRequest,
) -> Result<ListWorkspacesResponse> {
    let visible = workspace::Entity::find().filter(authority.administered(workspace::Column::Id));
    let workspaces = visible.order_by_asc(workspace::Column::FoldedName).all(&tokens.db).await?;
    Ok(ListWorkspacesResponse { workspaces: workspaces.into_iter().map(Workspace::from).collect() })
}

pub async fn update(
    tokens: &Tokens,
    authority: &Authority,
    request: UpdateWorkspaceRequest,
) -> Result<UpdateWorkspaceResponse> {
    authority.require_operator()?;
    let mut change = authority.begin(tokens).await?;
    let old = find(&change.db, &request.workspace).await?;
    let workspace = modify(&mut change, &old, request.name.as_deref(), request.disabled).await?;
    change.commit().await?;
    Ok(UpdateWorkspaceResponse { workspace: Some(workspace.into()) })
}

/// What is `None` stays as it is.
pub async fn modify(
    change: &mut Change<'_>,
    old: &workspace::Model,
    new_name: Option<&str>,
    disabled: Option<bool>,
) -> Result<workspace::Model> {
    let name = new_name.map_or(Ok(old.name.as_str()), name)?;
    let workspace = workspace::Model {
        name: name.to_owned(),
        folded_name: text::fold(name),
        disabled: disabled.unwrap_or(old.disabled),
        ..old.clone()
    };
    let event = |name| Event::new(name).in_workspace(&old.id);
    if workspace.name != old.name {
        require_free(change, name, Some(&old.id)).await?;
        change
            .record(event("workspace.renamed").with("name", name).with("previous", old.name.as_str()))
            .await?;
    }
    if workspace.disabled != old.disabled {
        change
            .record(event(if workspace.disabled { "workspace.disabled" } else { "workspace.enabled" }))
            .await?;
    }
    if workspace != *old {
        workspace.clone().into_active_model().reset_all().update(&change.db).await?;
        change.invalidate(&workspace.id);
    }
    Ok(workspace)
}
