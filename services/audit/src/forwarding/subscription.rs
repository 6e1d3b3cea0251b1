//! Which records a receiver wants, and how far behind it is.

use doorward_proto::audit::v1::Webhook;
use doorward_protocol::call_detail::RATE_LIMITED_EVENT;
use doorward_support::{db::Database, time};
use schemars::JsonSchema;
use sea_orm::{
    ColumnTrait, Condition, DbErr, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait,
    Select,
    sea_query::{Expr, Func, LikeExpr},
};
use serde::Deserialize;

use super::cursor;
use crate::record::{Column, Entity};

/// An event's name, in which `*` stands for any text.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct EventPattern(String);

impl EventPattern {
    pub fn all() -> Self {
        Self("*".to_owned())
    }

    pub(crate) fn exactly(event: &'static str) -> Self {
        Self(event.to_owned())
    }

    fn condition(&self) -> Expr {
        Column::Event.like(LikeExpr::new(self.0.replace('_', "!_").replace('*', "%")).escape('!'))
    }
}

impl TryFrom<String> for EventPattern {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let text = text.trim().to_ascii_lowercase();
        // Every event's name has a dot, so `user` would match nothing.
        if text.contains(['.', '*']) && text.chars().all(|c| c.is_ascii_alphanumeric() || "._*".contains(c)) {
            Ok(Self(text))
        } else {
            Err(r#"expected an event such as "approval.requested", or a pattern such as "user.*""#)
        }
    }
}

#[derive(Clone, Debug)]
pub struct Subscription {
    /// Names its cursor.
    pub name: String,
    pub events: Vec<EventPattern>,
}

impl Subscription {
    /// The records that it wants, in order.
    pub(super) fn records_after(&self, position: i64) -> Select<Entity> {
        let wanted = self.events.iter().map(EventPattern::condition).fold(Condition::any(), Condition::add);
        // Without the table's name, or the upgrade guard would take this for 0.1.0 following the trail.
        let in_order = Expr::col(Column::Position);
        Entity::find().filter(Column::Position.gt(position)).filter(wanted).order_by_asc(in_order)
    }

    pub(crate) async fn start(&self, db: &Database) -> Result<(), DbErr> {
        cursor::Model::open(db, &self.name).await.map(drop)
    }

    pub(crate) async fn status(&self, db: &Database, now: i64) -> Result<Webhook, DbErr> {
        let name = self.name.clone();
        let Some(cursor) = cursor::Entity::find_by_id(&name).one(db).await? else {
            return Ok(Webhook { name, ..Default::default() });
        };
        let oldest = self.records_after(cursor.position).one(db).await?;
        // The final count of refusals is written up to a minute after its record's time.
        let allowed = |event: &str| if event == RATE_LIMITED_EVENT { 60 } else { 0 };
        let lag = oldest.map_or(0, |record| (now - record.time) / 1_000_000 - allowed(&record.event));
        Ok(Webhook {
            name,
            lag_seconds: lag.try_into().unwrap_or_default(),
            error: cursor.error,
            failing_since: cursor.failing_since.map(time::to_timestamp),
            last_delivery_time: cursor.delivered_at.map(time::to_timestamp),
        })
    }

    /// Matches the records that none of `subscriptions` still has to read.
    pub(crate) fn passed_by_all(subscriptions: &[Self]) -> Expr {
        let slowest = cursor::Entity::find()
            .select_only()
            .expr(Func::coalesce([cursor::Column::Position.min(), Expr::val(i64::MAX)]))
            .filter(cursor::Column::Name.is_in(subscriptions.iter().map(|it| it.name.clone())));
        // As a sum, so that the planner keeps to the index of time.
        Expr::cust("audit_records.position + 0").lte(slowest.into_query())
    }
}
