//! The row of a script that has stopped for a person.

use sea_orm::entity::prelude::*;

/// The `turn` of a script that has run to its end.
pub const ENDED: i64 = -1;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "script_journals")]
pub struct Model {
    /// The handle. Later scripts have greater ids.
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: Uuid,
    pub subject: String,
    /// A digest of the caller, the tool and the arguments, if the script is a tool that has not ended.
    pub fingerprint: Option<String>,
    /// It goes up by one when the script is resumed, and again when that run stops. So it is odd while a replica
    /// runs the script, and for good if that replica dies.
    pub turn: i64,
    /// A `Journal`. It is empty once the script has ended.
    pub sealed: Vec<u8>,
    pub expires_at: i64,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
