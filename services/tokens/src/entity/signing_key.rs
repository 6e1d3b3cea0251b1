//! A key that signs JWTs, or did.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "signing_keys")]
pub struct Model {
    /// Its `kid`.
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: String,
    /// PKCS#8, sealed with `secrets.key`.
    pub sealed: Vec<u8>,
    pub created_at: i64,
    /// Absent for the one key that signs.
    pub retires_at: Option<i64>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
