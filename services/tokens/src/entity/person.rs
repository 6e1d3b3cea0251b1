//! A person, known by who vouches for them (`issuer`) and what that party calls them (`subject`).

use std::collections::BTreeMap;

use sea_orm::entity::prelude::*;
use serde::{Deserialize, Serialize};

/// The `vouched_until` of someone whose lapse has been announced.
pub const LAPSED: i64 = 0;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "people")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: String,
    pub issuer: String,
    pub subject: String,
    pub email: String,
    pub folded_email: String,
    pub password_hash: Option<String>,
    pub operator: bool,
    pub disabled: bool,
    pub created_at: i64,
    /// A [`Profile`] as JSON.
    pub profile: Option<String>,
    /// When access ends unless the issuer vouches for the person again. Absent for a built-in account.
    pub vouched_until: Option<i64>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}

/// What the issuer last said about a person.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Profile {
    pub groups: Vec<String>,
    pub claims: BTreeMap<String, String>,
}

impl Model {
    pub fn profile(&self) -> Profile {
        self.profile.as_deref().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }

    pub fn has_lapsed(&self, now: i64) -> bool {
        self.vouched_until.is_some_and(|until| until <= now)
    }
}
