//! The `tokens` role through its generated clients, on each kind of database.
#![allow(clippy::unwrap_used)]

#[macro_use(on_each_database)]
extern crate doorward_support;

mod authority;
mod directory;
mod events;
mod expiry;
mod harness;
mod lists;
mod oauth;
mod personal;
mod revocations;
mod sessions;
