//! The authorization server, driven with the requests that real clients make.

mod assistants;
mod codes;
mod connections;
pub mod deployment;
mod discovery;
mod documents;
mod faults;
mod keys;
mod machines;
mod races;
mod refresh;
mod registration;
mod secrecy;
