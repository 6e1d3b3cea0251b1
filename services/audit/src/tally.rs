//! Counts of tool calls, as they are stored.

use sea_orm::entity::prelude::*;

pub const HOUR: i64 = 3_600_000_000;
pub const DAY: i64 = 24 * HOUR;

/// What a tally's name is. All but the first are by the day.
pub mod dimension {
    /// A band of durations.
    pub const HOURLY: &str = "hour";
    pub const DAILY: &str = "day";
    pub const TOOL: &str = "tool";
    pub const PERSON: &str = "person";
    pub const CLIENT: &str = "client";
    /// A subject that had the email which is the scope. It counts nothing, and spares the records an index.
    pub const EMAIL: &str = "email";
}

#[derive(Clone, Debug, Default, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "audit_tallies")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub dimension: String,
    /// A workspace's id, or empty for all of them.
    #[sea_orm(primary_key, auto_increment = false)]
    pub scope: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub start: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub name: String,
    pub calls: i64,
    pub errors: i64,
    pub refusals: i64,
    /// The calls that `duration_micros` adds up.
    pub timed: i64,
    pub duration_micros: i64,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}

impl Model {
    pub fn add(&mut self, more: &Self) {
        self.calls += more.calls;
        self.errors += more.errors;
        self.refusals += more.refusals;
        self.timed += more.timed;
        self.duration_micros += more.duration_micros;
    }
}

/// Calls that were counted while their outcome was `unknown`, and must not be again when it is supplied.
pub mod open {
    use sea_orm::entity::prelude::*;

    #[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
    #[sea_orm(table_name = "audit_open_calls")]
    pub struct Model {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: Uuid,
        pub time: i64,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}
