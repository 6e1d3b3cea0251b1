//! Drives the edge over real HTTP on loopback, with fake services behind it.
#![allow(clippy::unwrap_used, reason = "a fixture that fails should fail its test")]

mod authorization;
mod bad_input;
mod browsers;
mod caching;
mod connections;
mod fakes;
mod harness;
mod legacy;
mod limits;
mod links;
mod modern;
mod results;
mod settings;
mod traces;
