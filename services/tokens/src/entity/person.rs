//! A person, known by who identifies them (`issuer`) and what that party calls them (`subject`).

use std::collections::{BTreeMap, BTreeSet};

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
    /// When the issuer made its latest statement about the person. A token from before then changes nothing.
    pub asserted_at: Option<i64>,
    /// A [`Profile`] as JSON.
    pub profile: Option<String>,
    /// When access ends unless the issuer confirms the person again. Absent for a built-in account.
    pub vouched_until: Option<i64>,
    /// The workspace admin through whose link the password was set, and who may therefore know it.
    pub invited_by: Option<String>,
    /// That link was made with an admin token, whose holder may therefore know the password.
    pub invited_by_token: bool,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}

/// What the issuer last said about a person.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    pub groups: Vec<String>,
    pub claims: BTreeMap<String, String>,
    /// The issuer did not list the groups, so an empty list does not mean none.
    pub groups_unknown: bool,
    /// The email only labels the person, and is no fact about them.
    pub email_unverified: bool,
    /// A program that acts for itself, with the issuer's access tokens.
    pub is_workload: bool,
    /// For an issuer whose subjects are unique only within a tenant.
    pub tenant: Option<String>,
    /// Where each claim was found, which tells one that is gone from one whose source was not returned.
    pub sources: BTreeMap<String, BTreeSet<ClaimSource>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClaimSource {
    IdToken,
    UserInfo,
    IdJag,
    AccessToken,
}

impl Model {
    pub fn profile(&self) -> Profile {
        self.profile.as_deref().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }

    pub fn has_lapsed(&self, now: i64) -> bool {
        self.vouched_until.is_some_and(|until| until <= now)
    }
}
