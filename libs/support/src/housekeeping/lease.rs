//! The right to do one job. It is a row, because a pooler in transaction mode breaks session locks.

use std::time::Duration;

use sea_orm::{IntoActiveModel, entity::prelude::*, sea_query::OnConflict};

use crate::{Clock, db::Database, time};

/// How long a holder that has died keeps others from the job.
const TERM: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "leases")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub job: String,
    pub holder: Uuid,
    pub held_until: i64,
    pub finished_at: i64,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}

pub struct Lease<'a> {
    db: &'a Database,
    clock: &'a Clock,
    holder: Uuid,
}

impl<'a> Lease<'a> {
    /// `None` if the job is held, or was finished less than `every` ago.
    pub async fn acquire(
        db: &'a Database,
        clock: &'a Clock,
        job: &str,
        every: Duration,
    ) -> Result<Option<Self>, DbErr> {
        let (now, holder) = (clock.now(), Uuid::new_v4());
        // A later time than this was written by a clock that has since been corrected.
        let plausible = now + 2 * time::micros(TERM);
        let mut if_due = OnConflict::column(Column::Job);
        if_due
            .update_columns([Column::Holder, Column::HeldUntil])
            .action_and_where(Column::HeldUntil.not_between(now + 1, plausible))
            .action_and_where(
                Column::FinishedAt.not_between((now - time::micros(every)).max(0) + 1, plausible),
            );
        let row = Model { job: job.to_owned(), holder, held_until: now + time::micros(TERM), finished_at: 0 };
        let changed =
            Entity::insert(row.into_active_model()).on_conflict(if_due).exec_without_returning(db).await?;
        Ok((changed == 1).then_some(Self { db, clock, holder }))
    }

    /// False if the lease lapsed and another replica has taken it.
    pub async fn renew(&self) -> Result<bool, DbErr> {
        let held_until = Expr::value(self.clock.now() + time::micros(TERM));
        Ok(self.update().col_expr(Column::HeldUntil, held_until).exec(self.db).await?.rows_affected == 1)
    }

    pub async fn finish(self) -> Result<(), DbErr> {
        let release = self.update().col_expr(Column::HeldUntil, Expr::value(0_i64));
        release.col_expr(Column::FinishedAt, Expr::value(self.clock.now())).exec(self.db).await.map(drop)
    }

    /// Ends a job that has no schedule, and leaves no row behind.
    pub async fn discard(self) -> Result<(), DbErr> {
        Entity::delete_many().filter(Column::Holder.eq(self.holder)).exec(self.db).await.map(drop)
    }

    fn update(&self) -> sea_orm::UpdateMany<Entity> {
        Entity::update_many().filter(Column::Holder.eq(self.holder))
    }
}
