//! A person's own account at one source, in one workspace. The row exists from the first call that needs it.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "linked_accounts")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: String,
    pub person_id: String,
    pub workspace_id: String,
    pub source: String,
    /// The source's settings at the last call, for the pages to go by.
    pub sealed_terms: Vec<u8>,
    pub sealed_tokens: Option<Vec<u8>>,
    pub linked_at: Option<i64>,
    /// Names the browser that has been sent to the authorization server and is not back yet.
    pub attempt: Option<Vec<u8>>,
    pub attempt_expires_at: Option<i64>,
    /// When the API refused the credential, if it has since `linked_at`.
    pub rejected_at: Option<i64>,
    /// The authorization server that was discovered for that attempt.
    pub sealed_attempt: Option<Vec<u8>>,
    /// Scopes that a call has been refused for, and that the next attempt asks for too.
    pub wanted_scope: Option<String>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
