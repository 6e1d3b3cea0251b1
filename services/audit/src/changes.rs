//! Reads the trail in the order of its commits.

use doorward_proto::audit::v1::ListChangesResponse;
use sea_orm::{ColumnTrait, DatabaseConnection, DbErr, EntityTrait, QueryFilter, QueryOrder, QuerySelect};

use crate::{
    filter::Filter,
    record::{Column, Entity},
};

const STRETCH: i64 = 1_000;

pub async fn after(
    db: &DatabaseConnection,
    filter: Filter,
    after: Option<i64>,
) -> Result<ListChangesResponse, DbErr> {
    let Some(after) = after else {
        return Ok(ListChangesResponse { records: Vec::new(), position: newest(db).await? });
    };
    let position = end_of_stretch(db, after, STRETCH).await?.map_or(after, |(end, _)| end);
    let stretch = Entity::find().filter(Column::Position.gt(after)).filter(Column::Position.lte(position));
    let rows = stretch
        .filter(filter.besides(None))
        .filter(filter.period)
        .order_by_asc(Column::Position)
        .all(db)
        .await?;
    Ok(ListChangesResponse { records: rows.into_iter().map(Into::into).collect(), position })
}

/// Every record up to this position has been committed.
async fn newest(db: &DatabaseConnection) -> Result<i64, DbErr> {
    let positions = Entity::find().select_only().column(Column::Position);
    Ok(positions.order_by_desc(Column::Position).into_tuple::<i64>().one(db).await?.unwrap_or_default())
}

/// A committed position that takes in at least one record past `after`, and at most `length`; and whether more follow.
pub async fn end_of_stretch(
    db: &DatabaseConnection,
    after: i64,
    length: i64,
) -> Result<Option<(i64, bool)>, DbErr> {
    let later = Entity::find().select_only().column(Column::Position).filter(Column::Position.gt(after));
    let Some(first) = later.order_by_asc(Column::Position).into_tuple::<i64>().one(db).await? else {
        return Ok(None);
    };
    let newest = newest(db).await?;
    let end = newest.clamp(first, first + length - 1);
    Ok(Some((end, end < newest)))
}
