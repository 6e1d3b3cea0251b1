//! Each person's own place in the guides to connecting an assistant.

use doorward_proto::tokens::v1::*;
use sea_orm::{ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter, sea_query::OnConflict};

use crate::{
    Tokens,
    authority::Authority,
    entity::guide_progress::{Column, Entity, Model},
    error, text,
};

pub async fn get(
    tokens: &Tokens,
    authority: &Authority,
    _: GetProgressRequest,
) -> error::Result<GetProgressResponse> {
    let rows = Entity::find().filter(Column::PersonId.eq(authority.name())).all(&tokens.db).await?;
    let steps_done = rows.into_iter().map(|row| (row.guide, row.steps_done.try_into().unwrap_or_default()));
    Ok(GetProgressResponse { steps_done: steps_done.collect() })
}

pub async fn save(
    tokens: &Tokens,
    authority: &Authority,
    request: SaveProgressRequest,
) -> error::Result<SaveProgressResponse> {
    let row = Model {
        person_id: authority.name().to_owned(),
        guide: text::label("a guide's id", &request.guide)?.to_owned(),
        steps_done: request.steps_done.into(),
    };
    let replace =
        OnConflict::columns([Column::PersonId, Column::Guide]).update_column(Column::StepsDone).to_owned();
    Entity::insert(row.into_active_model()).on_conflict(replace).exec_without_returning(&tokens.db).await?;
    Ok(SaveProgressResponse {})
}
