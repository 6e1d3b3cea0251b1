//! Signing in to a built-in account, and changing its password.

use doorward_proto::tokens::v1::*;
use doorward_support::db::begin_write;
use sea_orm::QuerySelect;

use super::{
    browser::Browser,
    throttle::{self, Budget},
};
use crate::{
    Tokens,
    change::Change,
    directory::{accounts, password},
    entity::person,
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
    let stored = person.as_ref().and_then(|person| person.password_hash.clone());
    // Attempts count against one password, so a reset lifts a lock-out.
    let target = stored.as_deref().unwrap_or_default();
    let budgets = if person.as_ref().is_some_and(|person| Some(&person.id) == last_here.as_ref()) {
        // Strangers cannot spend this budget, so they cannot lock someone out of a browser used before.
        vec![own_budget(&browser, target)]
    } else {
        vec![
            Budget::new(100, &["address", &address]),
            Budget::new(10, &["address and account", &address, &email, target]),
            Budget::new(50, &["account", &email, target]),
        ]
    };

    // The permit comes first, so that attempts waiting for one hold no budget.
    let permit = password::HashPermit::acquire().await?;
    throttle::spend(tokens, &budgets).await?;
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

pub async fn change(tokens: &Tokens, browser: Browser, request: ChangePasswordRequest) -> Result<Browser> {
    tokens.sign_in.require_passwords()?;
    let signed_in = browser.person(&tokens.db, tokens.clock.now()).await?.ok_or(SignInError::SignedOut)?;
    password::check(&request.new_password).map_err(|_| SignInError::UnfitPassword)?;
    let permit = password::HashPermit::acquire().await?;
    throttle::spend(tokens, &[own_budget(&browser, signed_in.password_hash.as_deref().unwrap_or_default())])
        .await?;
    if !permit.verify(request.current_password, signed_in.password_hash).await {
        return Err(SignInError::WrongPassword.into());
    }
    let password_hash = Some(password::hash(request.new_password).await?);

    let mut change = Change::begin(tokens, &signed_in.id).await?;
    // Any other change of the password since it was checked has ended this session.
    let old = browser.person(&change.db, change.now).await?.ok_or(SignInError::SignedOut)?;
    let person = person::Model { password_hash, ..old.clone() };
    accounts::update(&mut change, &old, &person).await?;
    let browser =
        browser.sign_in(&change.db, change.now, &person, tokens.sign_in.settings.session_lifetime).await?;
    change.commit().await?;
    Ok(browser)
}

/// For a browser in which the person has signed in before.
fn own_budget(browser: &Browser, password_hash: &str) -> Budget {
    let owner = ["browser", &browser.derive("attempts", ""), password_hash];
    Budget::new(10, &owner).or_else(SignInError::TooManyAttemptsHere)
}
