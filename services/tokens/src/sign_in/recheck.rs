//! Ends the access of people whom their provider or the team's app no longer confirms.

use std::time::Duration;

use doorward_support::db::Database;
use futures_util::{StreamExt, stream};
use sea_orm::{
    ColumnTrait, DbErr, EntityTrait, QueryFilter, QueryOrder, QuerySelect, UpdateMany, sea_query::Expr,
};

use super::{
    ProviderError, login_tokens,
    oidc::Record,
    provisioning::{self, ExternalIdentity},
};
use crate::{
    Tokens,
    change::Change,
    entity::{
        person,
        provider_login::{Column, Entity, Model},
    },
    error::Result,
};

const TICK: Duration = Duration::from_secs(5);
const BATCH: u64 = 500;
const AT_ONCE: usize = 8;
const ACTOR: &str = "recheck";

/// Runs until it is dropped. The two jobs run apart, so that a slow provider delays nobody's lapse.
pub async fn run(tokens: &Tokens) {
    let tick = TICK.min(tokens.sign_in.settings.recheck_interval);
    tokio::join!(repeat(tick, || expire(tokens)), repeat(tick, || recheck_due(tokens)));
}

async fn repeat<F: Future<Output = Result<()>>>(pause: Duration, job: impl Fn() -> F) {
    loop {
        tokio::time::sleep(pause).await;
        if let Err(cause) = job().await {
            tracing::warn!(%cause, "could not recheck people; trying again");
        }
    }
}

/// Lookups refuse an overdue person anyway. This tells the caches and the audit trail.
async fn expire(tokens: &Tokens) -> Result<()> {
    let overdue = person::Column::VouchedUntil.between(person::LAPSED + 1, tokens.clock.now());
    let overdue = person::Entity::find().filter(overdue).limit(BATCH);
    if overdue.clone().one(&tokens.db).await?.is_none() {
        return Ok(());
    }
    let mut change = Change::begin(tokens, ACTOR).await?;
    for person in overdue.all(&change.db).await? {
        provisioning::lapse(&mut change, person, "not confirmed within sign_in.max_age", None).await?;
    }
    Ok(change.commit().await?)
}

async fn recheck_due(tokens: &Tokens) -> Result<()> {
    let due =
        Entity::find().filter(Column::RecheckAt.lte(tokens.clock.now())).order_by_asc(Column::RecheckAt);
    let due = stream::iter(due.limit(BATCH).all(&tokens.db).await?);
    let outcomes = due.map(|login| recheck(tokens, login)).buffer_unordered(AT_ONCE);
    outcomes.collect::<Vec<_>>().await.into_iter().collect()
}

/// Updates the login unless another replica, or a new sign-in, has touched it since it was read.
fn if_untouched(login: &Model) -> UpdateMany<Entity> {
    Entity::update_many()
        .filter(Column::PersonId.eq(&login.person_id))
        .filter(Column::RecheckAt.eq(login.recheck_at))
}

/// Moves the next check to `until`, which keeps other replicas from making it too.
async fn claim(db: &Database, login: Model, until: i64) -> std::result::Result<Option<Model>, DbErr> {
    let claimed = if_untouched(&login).col_expr(Column::RecheckAt, Expr::value(until)).exec(db).await?;
    Ok((claimed.rows_affected == 1).then_some(Model { recheck_at: Some(until), ..login }))
}

async fn recheck(tokens: &Tokens, login: Model) -> Result<()> {
    /// Longer than asking can take. A check that fails is repeated after it.
    const LEASE: Duration = Duration::from_mins(2);

    let Some(login) = claim(&tokens.db, login, super::after(tokens.clock.now(), LEASE)).await? else {
        return Ok(());
    };
    let Some(person) = person::Entity::find_by_id(&login.person_id).one(&tokens.db).await? else {
        return Ok(());
    };
    let answer = match ask(tokens, &login, &person).await? {
        Ok(identity) if identity.issuer == person.issuer && identity.subject == person.subject => {
            Ok(identity)
        }
        Err(ProviderError::Refused(reason)) => Err(reason),
        outcome => {
            let cause =
                outcome.err().map_or("the answer is about someone else".to_owned(), |it| it.to_string());
            tracing::warn!(cause, person = person.id, "a person could not be rechecked");
            return Ok(());
        }
    };

    let mut change = Change::begin(tokens, ACTOR).await?;
    let now = change.now;
    let next = Expr::value(tokens.sign_in.next_recheck(now));
    if if_untouched(&login).col_expr(Column::RecheckAt, next).exec(&change.db).await?.rows_affected == 0 {
        return Ok(());
    }
    match answer {
        Ok(identity) => drop(provisioning::accept(&mut change, &tokens.sign_in, identity, now).await?),
        Err(reason) => provisioning::lapse(&mut change, person, &reason, Some(now)).await?,
    }
    Ok(change.commit().await?)
}

async fn ask(
    tokens: &Tokens,
    login: &Model,
    person: &person::Model,
) -> Result<std::result::Result<ExternalIdentity, ProviderError>> {
    if let Some(app) = tokens.sign_in.app.as_ref().filter(|_| person.issuer == super::app::ISSUER) {
        return Ok(app.recheck(&person.subject).await);
    }
    let Some(provider) = tokens.sign_in.providers.get(&login.provider) else {
        return Ok(Err(ProviderError::Failed("their provider is no longer configured".to_owned())));
    };
    let claims = match login_tokens::refresh(tokens, &person.id, None).await? {
        Ok(issued) => provider.recheck(&tokens.clock, person, &issued).await,
        Err(error) => Err(error),
    };
    Ok(match claims {
        Ok(claims) => {
            provider.settings.identity(&claims, &Record::load(&tokens.db, tokens.clock.now(), &claims).await?)
        }
        Err(error) => Err(error),
    })
}
