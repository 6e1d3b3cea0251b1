//! What is kept from a person's last sign-in at an OpenID provider or the team's app.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "provider_logins")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub person_id: String,
    pub provider: String,
    pub sealed_tokens: Option<Vec<u8>>,
    /// Absent if there is no way to ask about the person again.
    pub recheck_at: Option<i64>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
