//! An OAuth client.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "oauth_clients")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: String,
    pub kind: Kind,
    /// Whatever the client calls itself, unless an operator added it.
    pub name: String,
    /// Separated by spaces.
    pub redirect_uris: String,
    /// It may come without a secret or an assertion.
    pub public: bool,
    pub secret_hash: Option<Vec<u8>>,
    /// The keys of its assertions: as it gave them, or as last fetched from `jwks_uri`.
    pub jwks: Option<String>,
    pub jwks_uri: Option<String>,
    /// Separated by spaces.
    pub scope_ceiling: Option<String>,
    pub pre_approved: bool,
    /// Where, and as what, a machine client acts.
    pub workspace_id: Option<String>,
    pub role: Option<String>,
    pub created_at: i64,
    pub first_used_at: Option<i64>,
    /// When its metadata document is to be fetched again.
    pub document_due_at: i64,
    pub jwks_fetched_at: i64,
    /// Its metadata document was gone when last asked for.
    pub withdrawn: bool,
    pub disabled: bool,
}

/// How the client became known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumIter, DeriveActiveEnum)]
#[sea_orm(rs_type = "String", db_type = "Text", rename_all = "snake_case")]
pub enum Kind {
    /// It registered itself (RFC 7591).
    #[default]
    Registered,
    /// Its id is the URL of its metadata.
    Document,
    /// An operator added it.
    Added,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
