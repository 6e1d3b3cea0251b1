//! The `tokens` role through its generated clients, on each kind of database.
#![allow(clippy::unwrap_used)]

mod authority;
mod directory;
mod events;
mod expiry;
mod harness;
mod oauth;
mod personal;
mod revocations;
mod sessions;
