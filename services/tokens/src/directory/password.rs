//! The passwords of built-in accounts.

use argon2::{Argon2, PasswordHasher};
use tonic::Status;

const MIN_CHARS: usize = 8;
const MAX_CHARS: usize = 1_024;

/// An Argon2id hash in PHC form, which carries its own salt and cost.
pub async fn hash(password: String) -> Result<String, Status> {
    if !(MIN_CHARS..=MAX_CHARS).contains(&password.chars().count()) {
        return Err(Status::invalid_argument(format!(
            "a password must have from {MIN_CHARS} to {MAX_CHARS} characters"
        )));
    }
    if password.contains(['\r', '\n']) {
        return Err(Status::invalid_argument("a password must be one line, or nobody could type it in"));
    }
    let work = move || Argon2::default().hash_password(password.as_bytes()).ok().map(|hash| hash.to_string());
    let hash = tokio::task::spawn_blocking(work).await.ok().flatten();
    hash.ok_or_else(|| Status::internal("the password could not be hashed; try again"))
}
