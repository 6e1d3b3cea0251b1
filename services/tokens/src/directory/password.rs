//! The passwords of built-in accounts.

use std::time::Duration;

use argon2::{Argon2, PasswordHasher, PasswordVerifier};
use tokio::sync::{Semaphore, SemaphorePermit};
use tonic::Status;

const MIN_CHARS: usize = 8;
const MAX_CHARS: usize = 1_024;

/// Each hash takes a core and 19 MiB, which a flood of sign-ins must not take from tool calls.
static PERMITS: Semaphore = Semaphore::const_new(2);
const MAX_WAIT: Duration = Duration::from_secs(15);

/// The right to compute one hash.
pub struct HashPermit(SemaphorePermit<'static>);

impl HashPermit {
    pub async fn acquire() -> Result<Self, Status> {
        let permit = tokio::time::timeout(MAX_WAIT, PERMITS.acquire()).await.ok().and_then(Result::ok);
        permit.map(Self).ok_or_else(|| Status::unavailable("too many passwords are being checked; try again"))
    }

    /// The permit is released with the work, even if the caller has hung up by then.
    async fn run<T: Send + 'static>(self, work: impl FnOnce() -> Option<T> + Send + 'static) -> Option<T> {
        let work = move || {
            let _permit = self.0;
            work()
        };
        tokio::task::spawn_blocking(work).await.ok().flatten()
    }

    /// Takes as long without a `stored` hash, so that the time does not tell who has an account.
    pub async fn verify(self, password: String, stored: Option<String>) -> bool {
        let work = move || match stored {
            Some(stored) => Argon2::default().verify_password(password.as_bytes(), stored.as_str()).ok(),
            None => std::hint::black_box(compute(&password)).and(None),
        };
        self.run(work).await.is_some()
    }
}

pub fn check(password: &str) -> Result<(), Status> {
    if !(MIN_CHARS..=MAX_CHARS).contains(&password.chars().count()) {
        return Err(Status::invalid_argument(format!(
            "a password must have from {MIN_CHARS} to {MAX_CHARS} characters"
        )));
    }
    if password.contains(['\r', '\n']) {
        return Err(Status::invalid_argument("a password must be one line, or nobody could type it in"));
    }
    Ok(())
}

/// An Argon2id hash in PHC form, which carries its own salt and cost.
pub async fn hash(password: String) -> Result<String, Status> {
    check(&password)?;
    let hash = HashPermit::acquire().await?.run(move || compute(&password)).await;
    hash.ok_or_else(|| Status::internal("the password could not be hashed; try again"))
}

fn compute(password: &str) -> Option<String> {
    Argon2::default().hash_password(password.as_bytes()).ok().map(|hash| hash.to_string())
}
