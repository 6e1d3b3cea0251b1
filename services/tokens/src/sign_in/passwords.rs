//! Signing in to a built-in account.

use doorward_proto::tokens::v1::*;
use doorward_support::db::begin_write;
use sea_orm::QuerySelect;

use super::{
    browser::Browser,
    throttle::{self, Budget},
};
use crate::{
    Tokens,
    directory::{accounts, password},
    error::Result,
    outbox::Event,
    text,
};

pub async fn sign_in(
    tokens: &Tokens,
    browser: Browser,
    request: SignInWithPasswordRequest,
) -> Result<Browser> {
    tokens.sign_in.require_passwords()?;
    let SignInWithPasswordRequest { email, password, address } = request;
    let email = text::fold(&email);
    let account = accounts::with_email(&email);
    let person = account.clone().one(&tokens.db).await?;
    let last_here = browser.session(&tokens.db).await?.map(|session| session.person_id);
    let budgets = if person.as_ref().is_some_and(|person| Some(&person.id) == last_here.as_ref()) {
        // Strangers cannot spend this budget, so they cannot lock someone out of a browser used before.
        vec![Budget::new(10, &["browser", &browser.derive("attempts", "")])]
    } else {
        vec![
            Budget::new(100, &["address", &address]),
            Budget::new(10, &["address and account", &address, &email]),
            Budget::new(50, &["account", &email]),
        ]
    };

    // The permit comes first, so that attempts waiting for one hold no budget.
    let permit = password::HashPermit::acquire().await?;
    throttle::spend(tokens, &budgets).await?;
    let stored = person.as_ref().and_then(|person| person.password_hash.clone());
    let matches = permit.verify(password, stored).await;

    let db = begin_write(&tokens.db).await?;
    let now = tokens.clock.now();
    // Read again under a lock: the password may have been replaced while it was being checked.
    let current = account.lock_shared().one(&db).await?;
    let outcome = match person {
        Some(person) if matches && !person.disabled && current.as_ref() == Some(&person) => {
            throttle::refund(&db, &budgets).await?;
            Ok(tokens.sign_in.start_session(&db, now, &browser, &person, "password").await?)
        }
        Some(person) => {
            let refused = Event::new("user.sign_in_refused").about(&person).refused();
            refused.with("way", "password").with("address", text::clip(&address)).enqueue(&db, now).await?;
            Err(SignInError::WrongPassword.into())
        }
        // Not recorded: what was typed as an email may be a password.
        None => Err(SignInError::WrongPassword.into()),
    };
    db.commit().await?;
    tokens.outbox.wake();
    outcome
}
