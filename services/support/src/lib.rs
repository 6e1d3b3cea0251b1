//! Plumbing that several Doorward services need.

pub mod db;
pub mod outbound;
mod secret;
#[cfg(feature = "testing")]
pub mod testing;
pub mod time;

pub use secret::{Secret, SecretError};
