//! Real clients and servers on loopback.
#![cfg(test)]

mod access;
mod balancing;
mod harness;
