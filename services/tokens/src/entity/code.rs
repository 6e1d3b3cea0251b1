//! An authorization code, without its secret.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "oauth_codes")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub hash: Vec<u8>,
    pub client_id: String,
    pub person_id: String,
    pub workspace_id: String,
    pub scopes: String,
    pub resource: String,
    pub redirect_uri: String,
    pub challenge: String,
    /// The grant that redeeming it makes.
    pub grant_id: String,
    pub expires_at: i64,
    pub redeemed_at: Option<i64>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
