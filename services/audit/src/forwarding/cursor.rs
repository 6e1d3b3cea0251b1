//! A subscription's place in the trail, which is also its lease.

use std::time::Duration;

use doorward_support::{db::Database, time};
use sea_orm::{IntoActiveModel, QuerySelect, entity::prelude::*, sea_query::OnConflict};

use crate::record;

/// The longest that a cursor is held, for a retry's sake.
pub const MAX_HOLD: Duration = Duration::from_mins(5);

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "audit_cursors")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub name: String,
    /// Every record up to here has been delivered, or is not wanted.
    pub position: i64,
    /// Until then a replica is sending, or the receiver is left alone after a failure.
    pub held_until: i64,
    /// Where the batch that failed ends, so that its retry is the same message.
    pub retry_end: Option<i64>,
    /// In a row.
    pub failures: i32,
    pub failing_since: Option<i64>,
    pub error: String,
    pub delivered_at: Option<i64>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}

impl Model {
    /// One that does not exist yet starts at the end of the trail.
    pub async fn open(db: &Database, name: &str) -> Result<Self, DbErr> {
        loop {
            if let Some(cursor) = Entity::find_by_id(name).one(db).await? {
                return Ok(cursor);
            }
            let newest = record::Entity::find().select_only().expr(record::Column::Position.max());
            let position = newest.into_tuple::<Option<i64>>().one(db).await?.flatten().unwrap_or(0);
            let cursor = Self { name: name.to_owned(), position, ..Self::default() };
            let unless_raced = OnConflict::column(Column::Name).do_nothing().to_owned();
            let insert = Entity::insert(cursor.into_active_model().reset_all()).on_conflict(unless_raced);
            insert.exec_without_returning(db).await?;
        }
    }

    /// A time that is too far ahead was written by a clock that has since been corrected.
    pub fn is_held(&self, now: i64) -> bool {
        (now + 1..now + 2 * time::micros(MAX_HOLD)).contains(&self.held_until)
    }

    /// Replaces the row with `next`. False if another replica has changed it since it was read.
    pub async fn save(&mut self, db: &Database, next: Self) -> Result<bool, DbErr> {
        let update = Entity::update_many()
            .set(next.clone().into_active_model().reset_all())
            .filter(Column::Name.eq(&self.name))
            .filter(Column::Position.eq(self.position))
            .filter(Column::HeldUntil.eq(self.held_until));
        let is_saved = update.exec(db).await?.rows_affected == 1;
        *self = next;
        Ok(is_saved)
    }
}
