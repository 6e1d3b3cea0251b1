//! Budgets of attempts, which all replicas share.

use std::time::Duration;

use doorward_proto::tokens::v1::SignInError;
use doorward_support::db::begin_write;
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, IntoActiveModel, QueryFilter,
    sea_query::{Expr, ExprTrait, OnConflict},
};

use crate::{
    Tokens,
    entity::sign_in_attempt::{Column, Entity, Model},
    error::Result,
    keys::hash,
};

const WINDOW: Duration = Duration::from_mins(15);
const CLOCK_TOLERANCE: Duration = Duration::from_mins(1);

pub struct Budget {
    key: Vec<u8>,
    attempts: i64,
    window: Duration,
    exhausted: SignInError,
}

impl Budget {
    /// So many attempts in each [`WINDOW`] for whatever `owner` names.
    pub fn new(attempts: i64, owner: &[&str]) -> Self {
        Self {
            key: hash(format!("{owner:?}")),
            attempts,
            window: WINDOW,
            exhausted: SignInError::TooManyAttempts,
        }
    }

    pub fn lasting(self, window: Duration) -> Self {
        Self { window, ..self }
    }

    pub fn or_else(self, exhausted: SignInError) -> Self {
        Self { exhausted, ..self }
    }
}

/// Takes an attempt from every budget, or from none if one is spent: refused attempts prolong nothing.
pub async fn spend(tokens: &Tokens, budgets: &[Budget]) -> Result<()> {
    let db = begin_write(&tokens.db).await?;
    let now = tokens.clock.now();
    for Budget { key, attempts, window, exhausted } in budgets {
        // A later end was set by a clock that has since been corrected.
        let is_over = Column::ExpiresAt.not_between(now + 1, super::after(now, *window + CLOCK_TOLERANCE));
        Entity::delete_by_id(key.clone()).filter(is_over).exec(&db).await?;
        let first = Model { key: key.clone(), count: 1, expires_at: super::after(now, *window) };
        let one_more = OnConflict::column(Column::Key)
            .value(Column::Count, Expr::col(Column::Count.as_column_ref()).add(1))
            .to_owned();
        let row = Entity::insert(first.into_active_model()).on_conflict(one_more).exec_with_returning(&db);
        if row.await?.count > *attempts {
            return Err((*exhausted).into());
        }
    }
    Ok(db.commit().await?)
}

/// Gives back an attempt that turned out to be honest.
pub async fn refund(db: &impl ConnectionTrait, budgets: &[Budget]) -> Result<()> {
    // One at a time, in the order of `spend`, so that the two cannot deadlock.
    for budget in budgets {
        let row =
            Entity::update_many().filter(Column::Key.eq(budget.key.clone())).filter(Column::Count.gt(0));
        row.col_expr(Column::Count, Expr::col(Column::Count).sub(1)).exec(db).await?;
    }
    Ok(())
}
