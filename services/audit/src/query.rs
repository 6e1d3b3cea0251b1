//! Reads the trail, newest first, a page at a time.

use doorward_proto::audit::v1::{QueryRequest, QueryResponse};
use doorward_support::{db, time};
use sea_orm::{
    ColumnTrait, Condition, DatabaseConnection, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect,
    sea_query::{Expr, Func},
};
use tonic::Status;
use uuid::Uuid;

use crate::record::{self, Column, Entity};

pub async fn page(
    db: &DatabaseConnection,
    visible: Condition,
    request: QueryRequest,
) -> Result<QueryResponse, Status> {
    let size = match request.page_size {
        0 => 100,
        size => Ord::min(size, 1_000) as usize,
    };
    let mut select = Entity::find().filter(visible).order_by_desc(Column::Time).order_by_desc(Column::Id);
    let filters = [
        (Column::WorkspaceId, request.workspace_id),
        (Column::Tool, request.tool),
        (Column::Subject, request.subject),
    ];
    for (column, wanted) in filters.into_iter().filter(|(_, wanted)| !wanted.is_empty()) {
        select = select.filter(column.eq(record::name(wanted)));
    }
    if !request.email.is_empty() {
        let wanted = Func::lower(Expr::val(record::name(request.email)));
        select = select.filter(Func::lower(Expr::col(Column::Email)).eq(wanted));
    }
    if let Some(since) = request.since {
        select = select.filter(Column::Time.gte(time::from_timestamp(since)));
    }
    if !request.page_token.is_empty() {
        let (time, id) = position(&request.page_token).ok_or(Status::invalid_argument("bad page token"))?;
        let key = Expr::tuple([Expr::col(Column::Time), Expr::col(Column::Id)]);
        select = select.filter(key.lt(Expr::tuple([Expr::val(time), Expr::val(id)])));
    }

    let mut rows = select.limit(size as u64 + 1).all(db).await.map_err(db::unavailable)?;
    let more = rows.len() > size;
    rows.truncate(size);
    let next_page_token = rows.last().filter(|_| more).map(|last| format!("{}_{}", last.time, last.id));
    Ok(QueryResponse {
        records: rows.into_iter().map(Into::into).collect(),
        next_page_token: next_page_token.unwrap_or_default(),
    })
}

fn position(page_token: &str) -> Option<(i64, Uuid)> {
    let (time, id) = page_token.split_once('_')?;
    Some((time.parse().ok()?, id.parse().ok()?))
}
