//! What a client may do for a person, or as a machine. Revoking it deletes the row.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "oauth_grants")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: String,
    /// The same for all grants of one person, workspace and client.
    pub connection_id: String,
    pub client_id: String,
    /// Absent for a machine client.
    pub person_id: Option<String>,
    pub workspace_id: String,
    /// Separated by spaces.
    pub scopes: String,
    pub resource: String,
    /// The host or app to which its code was sent.
    pub destination: String,
    pub created_at: i64,
    pub last_used_at: Option<i64>,
    /// Each refresh moves this on.
    pub expires_at: i64,
    /// Of the secret that all its refresh tokens share.
    pub family_hash: Option<Vec<u8>>,
    /// The number and hash of the one refresh token that is not spent.
    pub generation: i64,
    pub refresh_hash: Option<Vec<u8>>,
    /// That token, sealed with the one before it.
    pub seal: Option<Vec<u8>>,
    pub rotated_at: i64,
    /// When recent tokens were spent.
    pub rotations: Vec<u8>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(
        belongs_to = "super::client::Entity",
        from = "Column::ClientId",
        to = "super::client::Column::Id"
    )]
    Client,
    #[sea_orm(
        belongs_to = "super::person::Entity",
        from = "Column::PersonId",
        to = "super::person::Column::Id"
    )]
    Person,
}

impl ActiveModelBehavior for ActiveModel {}

impl Related<super::client::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::Client.def()
    }
}

impl Related<super::person::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::Person.def()
    }
}
