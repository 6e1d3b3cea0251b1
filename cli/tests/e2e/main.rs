//! The `doorward` binary, driven as its users drive it.
#![cfg(test)]

mod audit;
mod config;
mod credentials;
mod harness;
mod people;
mod permissions;
mod replies;
mod start;
