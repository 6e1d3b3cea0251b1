//! Plumbing that several Doorward services need.

pub mod address;
mod batch;
pub mod db;
pub mod duration;
pub mod housekeeping;
mod keyring;
pub mod outbound;
mod private_url;
mod secret;
#[cfg(feature = "testing")]
pub mod testing;
pub mod time;

pub use batch::{BatchError, Batcher};
pub use keyring::{KeyId, Keyring, RootKey};
pub use private_url::PrivateUrl;
pub use secret::{Secret, SecretError};
pub use time::Clock;
