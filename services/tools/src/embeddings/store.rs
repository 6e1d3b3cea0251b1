//! Keeps the vectors of definitions, for every replica and across restarts.

use std::{collections::HashMap, time::Duration};

use doorward_support::{Clock, db::Database, housekeeping::Job, time};
use sea_orm::{IntoActiveModel, entity::prelude::*, sea_query::OnConflict};

const KEPT_UNUSED: Duration = Duration::from_hours(90 * 24);

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "embeddings")]
pub struct Model {
    /// Of the provider, the model and the text.
    #[sea_orm(primary_key, auto_increment = false)]
    pub digest: String,
    /// Little-endian `f32`s.
    pub vector: Vec<u8>,
    pub used_at: i64,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}

#[derive(Clone)]
pub struct Store {
    db: Database,
    clock: Clock,
}

impl Store {
    pub fn new(db: Database, clock: Clock) -> Self {
        Self { db, clock }
    }

    /// By digest, those that are stored.
    pub async fn get(&self, digests: &[&str]) -> Result<HashMap<String, Vec<f32>>, DbErr> {
        let (wanted, now) = (Column::Digest.is_in(digests.iter().copied()), self.clock.now());
        let rows = Entity::find().filter(wanted.clone()).all(&self.db).await?;
        if rows.iter().any(|row| row.used_at < now - time::micros(KEPT_UNUSED / 2)) {
            Entity::update_many()
                .col_expr(Column::UsedAt, Expr::value(now))
                .filter(wanted)
                .exec(&self.db)
                .await?;
        }
        let floats = |bytes: &[u8]| bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        Ok(rows.into_iter().map(|row| (row.digest, floats(&row.vector))).collect())
    }

    pub async fn put(&self, vectors: &HashMap<String, Vec<f32>>) -> Result<(), DbErr> {
        let row = |(digest, vector): (&String, &Vec<f32>)| {
            let vector = vector.iter().flat_map(|it| it.to_le_bytes()).collect();
            Model { digest: digest.clone(), vector, used_at: self.clock.now() }.into_active_model()
        };
        let unless_stored = OnConflict::column(Column::Digest).do_nothing().to_owned();
        let insert = Entity::insert_many(vectors.iter().map(row)).on_conflict(unless_stored);
        insert.exec_without_returning(&self.db).await.map(drop)
    }

    pub fn housekeeping(&self) -> Job {
        Job::delete::<Entity>("embeddings", Duration::from_hours(24), &self.db, |now| {
            Column::UsedAt.lt(now - time::micros(KEPT_UNUSED))
        })
    }
}
